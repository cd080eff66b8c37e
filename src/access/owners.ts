import type { Database } from '../db/database.js';
import type { Caller, Identity } from '../model/caller.js';
import { LakewardenError } from '../model/errors.js';
import { readGrants } from './grants.js';
import { asPrincipal } from './principals.js';
import { groupsOf, type TokenRow } from './tokens.js';

/** Someone for whom the server acts later, with no token at hand. It is stored as JSON. */
export interface Owner {
  readonly principal: string;
  /** As they were at the last sign-in that we saw, since an identity provider cannot be asked. */
  readonly groups: readonly string[];
  /** Those are an API token's, and count only while a token of the user names them. */
  readonly hasTokenGroups?: boolean;
  /** A user may hold both an ordinary token and an administrator's, and the first must not gain the rights of the second. */
  readonly wasAdmin: boolean;
}

export class Owners {
  readonly #db: Database;
  readonly #authEnabled: boolean;
  readonly #admins: readonly string[];

  /** `admins` are the users and groups of the identity provider that administer the server. */
  constructor(db: Database, authEnabled: boolean, admins: readonly string[]) {
    this.#db = db;
    this.#authEnabled = authEnabled;
    this.#admins = admins;
  }

  of({ principal, groups = [], hasTokenGroups, grants, isJob }: Caller): Owner {
    if (isJob) throw new LakewardenError('forbidden', "A job's token ends with its run, so it cannot own a schedule");
    return { principal, groups, hasTokenGroups, wasAdmin: grants === 'all' };
  }

  /** With the roles that the owner has now. */
  async identify(owner: Owner): Promise<Identity> {
    const { principal, hasTokenGroups, wasAdmin } = owner;
    if (!this.#authEnabled) return { principal, grants: 'all' };
    const tokens = wasAdmin || hasTokenGroups ? await this.#validTokensOf(principal) : [];
    const named = hasTokenGroups ? [principal] : [principal, ...owner.groups];
    const isAdmin = named.some((each) => this.#admins.includes(each)) || tokens.some(({ is_admin }) => is_admin === 1);
    if (wasAdmin && isAdmin) return { principal, grants: 'all' };
    // Revoking a token is how someone leaves its groups.
    const present = new Set(tokens.flatMap((token) => groupsOf(token) ?? []).map(asPrincipal));
    const groups = owner.groups.filter((group) => !hasTokenGroups || present.has(group));
    return { principal, grants: await readGrants(this.#db, [principal, ...groups]) };
  }

  #validTokensOf(principal: string): Promise<Pick<TokenRow, 'is_admin' | 'group_names'>[]> {
    return this.#db.sql
      .selectFrom('tokens')
      .select(['is_admin', 'group_names'])
      .where('principal', '=', principal)
      .where('kind', '=', 'api')
      .where((is) => is('expires_at', 'is', null).or('expires_at', '>', Date.now()))
      .execute();
  }
}
