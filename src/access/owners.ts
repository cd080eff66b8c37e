import type { Database } from '../db/database.js';
import type { Caller, Identity } from '../model/caller.js';
import { LakewardenError } from '../model/errors.js';
import { readGrants } from './grants.js';

/** Someone for whom the server acts later, with no token at hand. It is stored as JSON. */
export interface Owner {
  readonly principal: string;
  /** As they were at the last sign-in that we saw, since an identity provider cannot be asked. */
  readonly groups: readonly string[];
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

  of({ principal, groups = [], grants, isJob }: Caller): Owner {
    if (isJob) throw new LakewardenError('forbidden', "A job's token ends with its run, so it cannot own a schedule");
    return { principal, groups, wasAdmin: grants === 'all' };
  }

  /** With the roles that the owner has now. */
  async identify(owner: Owner): Promise<Identity> {
    const { principal, groups, wasAdmin } = owner;
    if (!this.#authEnabled || (wasAdmin && (await this.#isAdmin(owner)))) return { principal, grants: 'all' };
    return { principal, grants: await readGrants(this.#db, [principal, ...groups]) };
  }

  async #isAdmin({ principal, groups }: Owner): Promise<boolean> {
    if ([principal, ...groups].some((each) => this.#admins.includes(each))) return true;
    const token = await this.#db.sql
      .selectFrom('tokens')
      .select('id')
      .where('principal', '=', principal)
      .where('kind', '=', 'api')
      .where('is_admin', '=', 1)
      .where((is) => is('expires_at', 'is', null).or('expires_at', '>', Date.now()))
      .executeTakeFirst();
    return token !== undefined;
  }
}
