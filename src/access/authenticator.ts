import type { Database } from '../db/database.js';
import { ReadCache } from '../db/read-cache.js';
import type { Grants, Identity } from '../model/caller.js';
import { readGrants } from './grants.js';
import { type OidcSettings, OidcVerifier } from './oidc.js';
import { asPrincipal } from './principals.js';
import { groupsOf, isOwnToken, type TokenInUse, type Tokens } from './tokens.js';

/** Turns a bearer token into who it stands for, and what they may do. */
export class Authenticator {
  readonly #db: Database;
  readonly #tokens: Tokens;
  readonly #oidc: OidcVerifier | undefined;
  readonly #admins: readonly string[];
  readonly #grants: ReadCache<Grants>;

  /** `admins` are the users and groups of the identity provider that administer the server. */
  constructor(db: Database, tokens: Tokens, oidc: OidcSettings | undefined, admins: readonly string[]) {
    this.#db = db;
    this.#tokens = tokens;
    this.#oidc = oidc && new OidcVerifier(oidc);
    this.#admins = admins;
    this.#grants = new ReadCache(db);
  }

  async authenticate(token: string): Promise<Identity> {
    if (this.#oidc && !isOwnToken(token)) {
      const { user, groups } = await this.#oidc.verify(token);
      const admin = [user, ...groups.map(asPrincipal)].some((principal) => this.#admins.includes(principal));
      return this.identityOf(user, groups, admin);
    }
    return this.identityOfToken(await this.#tokens.verify(token));
  }

  identityOfToken(token: TokenInUse): Identity {
    const { principal, is_admin, table_id, grants } = token;
    if (table_id !== null) return { principal, isJob: true, grants };
    const groups = groupsOf(token)?.map(asPrincipal);
    const identity: Identity = { principal, groups: groups ?? [], grants: is_admin === 1 ? 'all' : grants };
    return groups ? { ...identity, hasTokenGroups: true } : identity;
  }

  /** A user with the roles that were granted to it and to its groups. */
  async identityOf(principal: string, groupNames: readonly string[] = [], admin = false): Promise<Identity> {
    const groups = groupNames.map(asPrincipal);
    if (admin) return { principal, groups, grants: 'all' };
    const principals = [principal, ...groups];
    const grants = await this.#grants.get(JSON.stringify(principals), () => readGrants(this.#db, principals));
    return { principal, groups, grants };
  }
}
