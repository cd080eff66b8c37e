import type { FastifyRequest } from 'fastify';
import { Authenticator } from '../access/authenticator.js';
import { type Tokens, unauthenticated } from '../access/tokens.js';
import type { Database } from '../db/database.js';
import type { Identity } from '../model/caller.js';
import { hasType, LakewardenError } from '../model/errors.js';
import { isPrintable, MAX_NAME_LENGTH } from '../model/names.js';
import { basicCredentials, tokenOf } from '../protocols/credentials.js';
import type { Config } from './config.js';
import { isLoopback } from './loopback.js';
import { RateLimit } from './rate-limit.js';

/** Says who sent a request, or throws. */
export type Identify = (request: FastifyRequest) => Identity | Promise<Identity>;

const nobody: Identity = { principal: 'anonymous', grants: { roles: new Map(), ancestors: new Set() } };

/**
 * Without authentication, a web page must not be able to reach the server, which runs shell jobs: neither from its own
 * origin nor through a name that it has pointed at this machine.
 */
function refuseForeignRequest({ headers: { host = '', origin } }: FastifyRequest): void {
  const foreignHost = !isLoopback(host.replace(/:\d+$/, ''));
  if (!foreignHost && (origin === undefined || origin.replace(/^https?:\/\//, '') === host)) return;
  const header = foreignHost ? `Host '${host}'` : `Origin '${origin}'`;
  throw new LakewardenError(
    'forbidden',
    `The ${header} is foreign. Without authentication, only this machine is served`,
  );
}

/** The user that a client names, as Gravitino's do, serves the audit trail and no more. */
export function localUser(user: string | undefined): Identity {
  const usable = user && user.length <= MAX_NAME_LENGTH && isPrintable(user) && !user.includes('\ufffd');
  return { principal: usable ? user : nobody.principal, grants: 'all' };
}

function trustLocalUser(request: FastifyRequest): Identity {
  refuseForeignRequest(request);
  return localUser(basicCredentials(request)?.user);
}

export function createIdentify({ auth, limits }: Config, db: Database, tokens: Tokens): Identify {
  if (!auth.enabled) return trustLocalUser;
  const { issuer, audience } = auth.oidc;
  const oidc = issuer && audience ? { ...auth.oidc, issuer, audience } : undefined;
  const authenticator = new Authenticator(db, tokens, oidc, auth.oidc.admins);
  const [users, strangers] = [new RateLimit(limits.requestRate), new RateLimit(limits.requestRate)];
  return async (request) => {
    if (request.routeOptions.config?.public) {
      strangers.take(request.ip);
      return nobody;
    }
    try {
      const token = tokenOf(request);
      if (!token) throw unauthenticated('This server needs a token, in an Authorization: Bearer header');
      const identity = await authenticator.authenticate(token);
      users.take(identity.principal);
      return identity;
    } catch (error) {
      if (hasType(error, 'unauthenticated')) strangers.take(request.ip);
      throw error;
    }
  };
}
