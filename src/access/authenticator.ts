import type { Database } from '../db/database.js';
import { ReadCache } from '../db/read-cache.js';
import type { Grants, Identity } from '../model/caller.js';
import { readGrants, toGrants } from './grants.js';
import { type OidcSettings, OidcVerifier } from './oidc.js';
import { isOwnToken, type Tokens } from './tokens.js';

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
      const principals = await this.#oidc.verify(token);
      const admin = principals.some((principal) => this.#admins.includes(principal));
      const [principal, ...groups] = principals;
      return { principal, groups, grants: admin ? 'all' : await this.#grantsOf(principals) };
    }
    const { principal, is_admin, table_id } = await this.#tokens.verify(token);
    if (table_id !== null)
      return { principal, isJob: true, grants: await toGrants(this.#db, [{ entity_id: table_id, role: 'writer' }]) };
    return { principal, grants: is_admin ? 'all' : await this.#grantsOf([principal]) };
  }

  /** A user with the roles that were granted, and no more. */
  async identityOf(principal: string): Promise<Identity> {
    return { principal, grants: await this.#grantsOf([principal]) };
  }

  #grantsOf(principals: readonly string[]): Promise<Grants> {
    return this.#grants.get(JSON.stringify(principals), () => readGrants(this.#db, principals));
  }
}
