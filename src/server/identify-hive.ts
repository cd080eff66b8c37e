import { Authenticator } from '../access/authenticator.js';
import { unauthenticated } from '../access/tokens.js';
import type { ConnectionOptions } from '../protocols/hive/connection.js';
import type { Config } from './config.js';
import type { Core } from './core.js';
import { localUser } from './identify.js';

/** A port that lets anyone in as `hive.user` is opened to other machines only on purpose. */
export function hiveHost({ hive, host }: Config): string {
  return hive.host ?? (hive.user === undefined ? host : '127.0.0.1');
}

/** Says who is behind a connection to the Hive port. */
export function createAdmit({ config, db, tokens }: Core): ConnectionOptions['admit'] {
  const { auth, hive } = config;
  const authenticator = new Authenticator(db, tokens, undefined, []);
  return async () => {
    if (!auth.enabled) return ({ claimedUser }) => localUser(hive.user ?? claimedUser);
    return () => {
      if (hive.user !== undefined) return authenticator.identityOf(hive.user);
      throw unauthenticated('This server needs a sign-in');
    };
  };
}
