import { isAllowed, requireServerAdmin } from '../access/authorize.js';
import type { GrantRow } from '../access/grants.js';
import type { Database } from '../db/database.js';
import { holdAgainstDrop, readRows, withLiveParents } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import type { Caller, Role } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { invalid, LakewardenError } from '../model/errors.js';
import { checkName, formatName, type Name } from '../model/names.js';
import type { Entities } from './entities.js';

declare module '../events/record.js' {
  interface EventDetails {
    'role.grant': { principal: string; role: Role };
    'role.revoke': { principal: string; role: Role };
  }
}

interface RoleOn {
  readonly principal: string;
  readonly role: Role;
  readonly name: Name;
}

/** Grants and revokes roles. An entity's administrators do that for it and for all below it. */
export class Roles {
  readonly #db: Database;
  readonly #entities: Entities;

  constructor(db: Database, entities: Entities) {
    this.#db = db;
    this.#entities = entities;
  }

  async grant(caller: Caller, { principal, role, name }: RoleOn): Promise<void> {
    checkName('user', principal);
    if (role === 'job-runner' && name.kind !== 'metalake')
      throw invalid('Jobs belong to a metalake, so job-runner is granted on one');
    const entity = await this.#resolve(caller, role, name);
    await this.#db.transaction(async (tx) => {
      await holdAgainstDrop(tx, entity);
      await tx.sql
        .insertInto('grants')
        .values({ principal, role, entity_id: entity.id, created_by: caller.principal, created_at: Date.now() })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      await record(tx, { caller, action: 'role.grant', subject: entity, detail: { principal, role } });
    });
  }

  async revoke(caller: Caller, { principal, role, name }: RoleOn): Promise<void> {
    const entity = await this.#resolve(caller, role, name);
    await this.#db.transaction(async (tx) => {
      const grant = tx.sql.deleteFrom('grants').where('principal', '=', principal).where('entity_id', '=', entity.id);
      // A mistyped name must not pass for a revocation.
      if ((await grant.where('role', '=', role).executeTakeFirstOrThrow()).numDeletedRows === 0n) {
        throw new LakewardenError(
          'not-found',
          `${principal} was not granted ${role} on the ${name.kind} ${formatName(name)}`,
        );
      }
      await record(tx, { caller, action: 'role.revoke', subject: entity, detail: { principal, role } });
    });
  }

  /** The grants of the caller and its groups, and those on what it administers. */
  async list(caller: Caller, principal?: string): Promise<(GrantRow & { readonly entity: Entity })[]> {
    const all = this.#db.sql.selectFrom('grants').selectAll().orderBy('principal').orderBy('entity_id').orderBy('role');
    const grants = await (principal === undefined ? all : all.where('principal', '=', principal)).execute();
    const rows = await readRows(this.#db, [...new Set(grants.map((grant) => grant.entity_id))]);
    const entities = await withLiveParents(this.#db, rows);
    const holds = ({ entity_id, role }: GrantRow): boolean =>
      caller.grants !== 'all' && caller.grants.roles.get(entity_id)?.includes(role) === true;
    const principals = [caller.principal, ...(caller.groups ?? [])];
    return grants.flatMap((grant) => {
      const entity = entities.get(grant.entity_id);
      const own = principals.includes(grant.principal) && holds(grant);
      return entity && (own || isAllowed(caller, entity, 'admin')) ? { ...grant, entity } : [];
    });
  }

  #resolve(caller: Caller, role: Role, name: Name): Promise<Entity> {
    // Jobs execute code on the server, which no metalake's administrator owns.
    if (role === 'job-runner') requireServerAdmin(caller, 'grant or revoke job-runner');
    return this.#entities.resolve(caller, name, 'admin');
  }
}
