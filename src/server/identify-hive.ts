import { Authenticator } from '../access/authenticator.js';
import { type TokenInUse, unauthenticated } from '../access/tokens.js';
import type { Identity } from '../model/caller.js';
import type { ConnectionOptions } from '../protocols/hive/connection.js';
import { acceptSignIn, SASL } from '../thrift/sasl.js';
import { tokenIdOf } from '../thrift/token-file.js';
import type { Config } from './config.js';
import type { Core } from './core.js';
import { localUser } from './identify.js';
import { RateLimit } from './rate-limit.js';

/** Enough to read a stranger's call, so as to answer it with the reason. */
const STRANGER_LIMITS = { bytes: 64 * 1024, values: 10_000 };
const NEEDS_TLS = 'This server takes Hive clients only over TLS, since it has hive.requireTls';
const NEEDS_SIGN_IN =
  'This server needs a sign-in. Give the client a file from `lakewarden token create USER --hive-file FILE` and set ' +
  'hive.metastore.sasl.enabled=true, or set hive.user on the server';

/** A port that lets anyone in as `hive.user` is opened to other machines only on purpose. */
export function hiveHost({ hive, host }: Config): string {
  return hive.host ?? (hive.user === undefined ? host : '127.0.0.1');
}

/** Says who is behind a connection to the Hive port. */
export function createAdmit({ config, db, tokens }: Core): ConnectionOptions['admit'] {
  const { auth, hive, limits } = config;
  const authenticator = new Authenticator(db, tokens, undefined, []);
  const [users, strangers] = [new RateLimit(limits.requestRate), new RateLimit(limits.requestRate)];
  const identityOf = (principal: string, token?: TokenInUse): Identity | Promise<Identity> => {
    if (!auth.enabled) return localUser(principal);
    users.take(principal);
    return token ? authenticator.identityOfToken(token) : authenticator.identityOf(principal);
  };

  return async (channel, { address, encrypted }) => {
    const lacksTls = hive.requireTls && !encrypted;
    if ((await channel.peek()) === SASL.start) {
      const { id } = await acceptSignIn(channel, async (user) => {
        strangers.take(address);
        if (lacksTls) throw unauthenticated(NEEDS_TLS);
        const row = await tokens.findForHive(tokenIdOf(user));
        return row && { id: row.id, digest: row.hash };
      });
      return async () => {
        const row = await tokens.findForHive(id);
        if (!row) throw unauthenticated('The token has expired, or has been revoked');
        return identityOf(row.principal, row);
      };
    }
    const { user } = hive;
    if (!lacksTls && user !== undefined) return () => identityOf(user);
    if (!lacksTls && !auth.enabled) return ({ claimedUser }) => localUser(claimedUser);
    channel.limits = STRANGER_LIMITS;
    return () => {
      strangers.take(address);
      throw unauthenticated(lacksTls ? NEEDS_TLS : NEEDS_SIGN_IN);
    };
  };
}
