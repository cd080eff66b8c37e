import type { JWTVerifyGetKey } from 'jose';
import { codeOf, messageOf, unavailable } from '../model/errors.js';
import { checkUserName } from './principals.js';
import { unauthenticated } from './tokens.js';

export interface OidcSettings {
  readonly issuer: string;
  readonly audience: string;
  /** The claim that must hold `audience`. */
  readonly audienceClaim: string;
  /** Found through the issuer's discovery document unless given. */
  readonly jwksUrl?: string;
  readonly userClaim: string;
  readonly groupsClaim: string;
}

const FETCH_LIMIT = 5000;
/** Signatures that only the issuer can make. A shared-secret algorithm would let a public key pass for the secret. */
const ALGORITHMS = ['RS256', 'RS384', 'RS512', 'PS256', 'PS384', 'PS512', 'ES256', 'ES384', 'ES512', 'EdDSA'];
const KEYS_UNAVAILABLE = ['ERR_JWKS_TIMEOUT', 'ERR_JWKS_INVALID', 'ERR_JOSE_GENERIC'];

/** A claim by its name, or by a path such as `realm_access.roles`. Names may hold dots themselves, as URLs do. */
function claimAt(claims: unknown, path: string): unknown {
  if (typeof claims !== 'object' || claims === null) return undefined;
  if (Object.hasOwn(claims, path)) return Reflect.get(claims, path);
  return Object.entries(claims)
    .filter(([name]) => path.startsWith(`${name}.`))
    .map(([name, inner]) => claimAt(inner, path.slice(name.length + 1)))
    .find((found) => found !== undefined);
}

/** Checks bearer tokens against the keys that an OpenID Connect issuer publishes. */
export class OidcVerifier {
  readonly #settings: OidcSettings;
  #keys: Promise<JWTVerifyGetKey> | undefined;

  constructor(settings: OidcSettings) {
    this.#settings = settings;
  }

  async verify(token: string): Promise<{ user: string; groups: string[] }> {
    const { issuer, audience, audienceClaim, userClaim, groupsClaim } = this.#settings;
    const { jwtVerify } = await import('jose');
    const getKey: JWTVerifyGetKey = async (...header) => (await this.#loadKeys())(...header);
    const options = { issuer, algorithms: ALGORITHMS, requiredClaims: ['exp'], clockTolerance: 30 };
    const { payload } = await jwtVerify(token, getKey, options).catch((error) => {
      const code = codeOf(error) ?? '';
      if (/^ERR_J/.test(code) && !KEYS_UNAVAILABLE.includes(code))
        throw unauthenticated(`The token was refused: ${messageOf(error)}`);
      throw unavailable(`The keys of ${issuer} cannot be fetched: ${messageOf(error)}`, error);
    });
    const audiences = claimAt(payload, audienceClaim);
    if (audiences === undefined) {
      throw unauthenticated(
        `The token has no claim '${audienceClaim}' to name its audience. The server's auth.oidc.audienceClaim can choose another, such as client_id`,
      );
    }
    if (![audiences].flat().includes(audience))
      throw unauthenticated(`The token was refused: its claim '${audienceClaim}' names another audience`);
    const user = claimAt(payload, userClaim);
    if (typeof user !== 'string') throw unauthenticated(`The token has no claim '${userClaim}' to name its user`);
    try {
      checkUserName(user);
    } catch (error) {
      throw unauthenticated(messageOf(error));
    }
    const groups = [claimAt(payload, groupsClaim)]
      .flat()
      .filter((group): group is string => typeof group === 'string' && !group.includes('\0'));
    return { user, groups };
  }

  #loadKeys(): Promise<JWTVerifyGetKey> {
    this.#keys ??= this.#discover().catch((error) => {
      this.#keys = undefined;
      throw error;
    });
    return this.#keys;
  }

  async #discover(): Promise<JWTVerifyGetKey> {
    const { issuer } = this.#settings;
    let url = this.#settings.jwksUrl;
    if (url === undefined) {
      const address = `${issuer.replace(/\/$/, '')}/.well-known/openid-configuration`;
      const response = await fetch(address, { signal: AbortSignal.timeout(FETCH_LIMIT), redirect: 'error' });
      if (!response.ok) throw new Error(`${address} answered ${response.status}`);
      const found = (await response.json()) as { issuer?: unknown; jwks_uri?: unknown };
      if (found.issuer !== issuer) throw new Error(`${address} names the issuer ${found.issuer}`);
      url = String(found.jwks_uri);
      if (issuer.startsWith('https:') && !url.startsWith('https:')) throw new Error(`${url} is not an https URL`);
    }
    return (await import('jose')).createRemoteJWKSet(new URL(url), { timeoutDuration: FETCH_LIMIT });
  }
}
