import type { Selectable } from 'kysely';
import type { Action } from '../access/authorize.js';
import type { Entities } from '../catalog/entities.js';
import { type PolicyRules, parsePolicyRules, parsePolicyType } from '../client/policy-content.js';
import { type Database, isUniqueViolation, type Queryable, type Transaction } from '../db/database.js';
import { holdAgainstDrop } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import { auditOfRow } from '../model/audit.js';
import type { Caller } from '../model/caller.js';
import type { Audit, Entity } from '../model/entity.js';
import { alreadyExists, invalid, notFound } from '../model/errors.js';
import { checkSegmentName, isPrintable } from '../model/names.js';
import { parseJson, stringifyJson } from '../support/json.js';
import type { PoliciesTable } from './tables.js';

declare module '../events/record.js' {
  interface EventDetails {
    'policy.create': { policy: string; policyType: string };
    'policy.alter': { policy: string; newName?: string; enabled?: boolean };
    'policy.delete': { policy: string };
  }
}

export type Policy = PolicyRules & {
  readonly id: number;
  readonly name: string;
  readonly comment?: string;
  readonly enabled: boolean;
  readonly revision: number;
  readonly audit: Audit;
};

type Content = Readonly<Record<string, unknown>>;

interface NewPolicy {
  readonly name: string;
  readonly comment?: string;
  readonly policyType: string;
  readonly enabled: boolean;
  readonly content: Content;
}

export interface PolicyChanges {
  readonly name?: string;
  readonly comment?: string | null;
  readonly enabled?: boolean;
  readonly content?: Content;
  /** If given, it must be the type that the policy has. */
  readonly policyType?: string;
}

/** Called in the transaction of a change that may give the scheduler work. */
export type Wake = (tx: Transaction) => Promise<void>;

export function toPolicy(row: Selectable<PoliciesTable>): Policy {
  return {
    ...parsePolicyRules(row.type, parseJson(row.content) as Content),
    id: row.id,
    name: row.name,
    comment: row.comment ?? undefined,
    enabled: row.enabled === 1,
    revision: row.revision,
    audit: auditOfRow(row),
  };
}

/** With `lock`, the policy stays as it is until the transaction ends. */
export async function findPolicy(
  db: Queryable,
  metalake: Entity,
  name: string,
  lock = false,
): Promise<Policy | undefined> {
  if (!isPrintable(name)) return undefined;
  const row = await db.sql
    .selectFrom('policies')
    .selectAll()
    .where('metalake_id', '=', metalake.id)
    .where('name', '=', name)
    .$if(lock && db.dialect === 'postgres', (query) => query.forUpdate())
    .executeTakeFirst();
  return row && toPolicy(row);
}

export async function requirePolicy(db: Queryable, metalake: Entity, name: string, lock = false): Promise<Policy> {
  const policy = await findPolicy(db, metalake, name, lock);
  if (!policy) throw notFound('policy', name);
  return policy;
}

function nameTaken(name: string): (error: unknown) => never {
  return (error) => {
    throw isUniqueViolation(error) ? alreadyExists('policy', name) : error;
  };
}

function checkComment(comment: string | null | undefined): void {
  if (comment?.includes('\0')) throw invalid("A policy's comment must not hold a NUL character");
}

/** A metalake's policies. Anyone who can see the metalake reads them; its administrators change them. */
export class Policies {
  readonly #db: Database;
  readonly #entities: Entities;
  readonly #wake: Wake;

  constructor(db: Database, entities: Entities, wake: Wake) {
    this.#db = db;
    this.#entities = entities;
    this.#wake = wake;
  }

  async list(caller: Caller, metalake: string): Promise<Policy[]> {
    const { id } = await this.#open(caller, metalake, 'see');
    const query = this.#db.sql.selectFrom('policies').selectAll().where('metalake_id', '=', id).orderBy('name');
    return (await query.execute()).map(toPolicy);
  }

  async get(caller: Caller, metalake: string, name: string): Promise<Policy> {
    return requirePolicy(this.#db, await this.#open(caller, metalake, 'see'), name);
  }

  async create(caller: Caller, metalakeName: string, policy: NewPolicy): Promise<Policy> {
    const metalake = await this.#open(caller, metalakeName, 'admin');
    checkSegmentName('policy', policy.name);
    checkComment(policy.comment);
    const { policyType, content } = parsePolicyRules(policy.policyType, policy.content);
    return this.#db.transaction(async (tx) => {
      await holdAgainstDrop(tx, metalake);
      const row = await tx.sql
        .insertInto('policies')
        .values({
          metalake_id: metalake.id,
          name: policy.name,
          comment: policy.comment,
          type: policyType,
          enabled: Number(policy.enabled),
          content: stringifyJson(content),
          created_by: caller.principal,
          created_at: Date.now(),
        })
        .returningAll()
        .executeTakeFirstOrThrow()
        .catch(nameTaken(policy.name));
      await record(tx, {
        caller,
        action: 'policy.create',
        subject: metalake,
        detail: { policy: policy.name, policyType },
      });
      return toPolicy(row);
    });
  }

  async alter(caller: Caller, metalakeName: string, name: string, changes: PolicyChanges): Promise<Policy> {
    const metalake = await this.#open(caller, metalakeName, 'admin');
    const { content, policyType, enabled, comment } = changes;
    if (changes.name !== undefined) checkSegmentName('policy', changes.name);
    checkComment(comment);
    return this.#db.transaction(async (tx) => {
      const policy = await requirePolicy(tx, metalake, name, true);
      if (policyType !== undefined && parsePolicyType(policyType) !== policy.policyType) {
        throw invalid(`The policy ${name} has the type ${policy.policyType}, which cannot change`);
      }
      const reschedules = content !== undefined || enabled !== undefined;
      const row = await tx.sql
        .updateTable('policies')
        .set({
          name: changes.name,
          comment,
          enabled: Number(enabled ?? policy.enabled),
          content: content && stringifyJson(parsePolicyRules(policy.policyType, content).content),
          revision: policy.revision + Number(reschedules),
          modified_by: caller.principal,
          modified_at: Date.now(),
        })
        .where('id', '=', policy.id)
        .returningAll()
        .executeTakeFirstOrThrow()
        .catch(nameTaken(changes.name ?? name));
      await record(tx, {
        caller,
        action: 'policy.alter',
        subject: metalake,
        detail: { policy: name, newName: changes.name, enabled },
      });
      if (reschedules) await this.#wake(tx);
      return toPolicy(row);
    });
  }

  /** Its attachments go with it. False if there is no such policy. */
  async delete(caller: Caller, metalakeName: string, name: string): Promise<boolean> {
    const metalake = await this.#open(caller, metalakeName, 'admin');
    return this.#db.transaction(async (tx) => {
      const policy = await findPolicy(tx, metalake, name, true);
      if (!policy) return false;
      await tx.sql.deleteFrom('policies').where('id', '=', policy.id).execute();
      await record(tx, { caller, action: 'policy.delete', subject: metalake, detail: { policy: name } });
      return true;
    });
  }

  #open(caller: Caller, metalake: string, action: Action): Promise<Entity> {
    return this.#entities.resolveInUse(caller, { kind: 'metalake', path: [metalake] }, action);
  }
}
