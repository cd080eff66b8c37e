import { authorize, isAllowed } from '../access/authorize.js';
import type { Entities } from '../catalog/entities.js';
import { POLICY_KINDS, type PolicyKind, RETENTION } from '../client/policy-content.js';
import type { Database, Queryable } from '../db/database.js';
import { holdAgainstDrop, readRows, withLiveParents } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import type { Caller } from '../model/caller.js';
import { type Entity, enclosing, isTable, lineage, type Table } from '../model/entity.js';
import { hasType, invalid, LakewardenError } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import { type Offer, offerIf } from '../model/offer.js';
import type { Storage } from '../storage/storage.js';
import { findPolicy, type Policy, requirePolicy, toPolicy, type Wake } from './policies.js';
import { isScheduled, kindOf } from './policy-kinds.js';
import { checkTrimColumn } from './templates/trim.js';

declare module '../events/record.js' {
  interface EventDetails {
    'policy.attach': { policy: string };
    'policy.detach': { policy: string };
  }
}

type ScheduledType = keyof typeof POLICY_KINDS;

export type AttachedPolicy = Policy & { readonly inherited: boolean };

/** The policies on some entities, in the order of the entities and then by name. */
async function attachedTo(db: Queryable, entities: readonly Entity[]): Promise<AttachedPolicy[]> {
  const ids = entities.map(({ id }) => id);
  const rows = await db.sql
    .selectFrom('policy_attachments')
    .innerJoin('policies', 'policies.id', 'policy_id')
    .selectAll()
    .where('entity_id', 'in', ids)
    .orderBy('name')
    .execute();
  rows.sort((a, b) => ids.indexOf(a.entity_id) - ids.indexOf(b.entity_id));
  return rows.map((row) => ({ ...toPolicy(row), inherited: row.entity_id !== ids[0] }));
}

/** An entity's own policies and those that it inherits, nearest first. */
export async function policiesOf(db: Queryable, entity: Entity): Promise<AttachedPolicy[]> {
  const all = await attachedTo(db, lineage(entity));
  return all.filter((policy, i) => all.findIndex(({ id }) => id === policy.id) === i);
}

/** The nearest policy of a type, unless that one is disabled. */
export function inForce(policies: readonly Policy[], type: Policy['policyType']): Policy | undefined {
  const nearest = policies.find(({ policyType }) => policyType === type);
  return nearest?.enabled ? nearest : undefined;
}

function checkFits(policy: Policy, entity: Entity, attached: readonly Policy[]): void {
  const { kind } = entity.name;
  const name = formatName(entity.name);
  if (attached.some(({ id }) => id === policy.id)) {
    const subject = { kind: 'policy association', name: policy.name };
    throw new LakewardenError('already-exists', `The policy ${policy.name} is already attached to ${name}`, {
      subject,
    });
  }
  if (!isScheduled(policy)) {
    if (policy.content.supportedObjectTypes.includes(kind)) return;
    throw invalid(`The policy ${policy.name} does not have ${kind} among its supportedObjectTypes`);
  }
  checkTypeFits(policy.policyType, `The policy ${policy.name}`, entity, attached);
}

/** `what` names the policy in the refusal. */
function checkTypeFits(type: ScheduledType, what: string, entity: Entity, attached: readonly Policy[]): void {
  const name = formatName(entity.name);
  const { formats } = kindOf({ policyType: type });
  if (isTable(entity) && !formats.includes(entity.format)) {
    throw invalid(`${what} is for ${formats.join(', ')} tables, but ${name} is ${entity.format}`);
  }
  const rival = attached.find(({ policyType }) => policyType === type);
  if (rival) throw invalid(`${name} already has the policy ${rival.name} of the same type. Detach that one first`);
}

interface PolicyChoices {
  readonly id: number;
  readonly actions: Record<'changePolicies' | 'createPolicy', Offer>;
  readonly types: readonly { type: PolicyKind; deletes: boolean; attach: Offer }[];
  offerOf(policy: Policy): Promise<Offer>;
}

/** Which policies are on which catalogs, schemas and tables. */
export class Attachments {
  readonly #db: Database;
  readonly #entities: Entities;
  readonly #storage: Storage;
  readonly #wake: Wake;

  constructor(db: Database, entities: Entities, storage: Storage, wake: Wake) {
    this.#storage = storage;
    this.#db = db;
    this.#entities = entities;
    this.#wake = wake;
  }

  async list(caller: Caller, name: Name): Promise<AttachedPolicy[]> {
    return policiesOf(this.#db, await this.#entities.resolve(caller, name, 'see'));
  }

  /** What `change` would accept from the caller now. */
  async choices(caller: Caller, name: Name): Promise<PolicyChoices> {
    const entity = await this.#entities.resolve(caller, name, 'see');
    const attached = await attachedTo(this.#db, [entity]);
    const types = (Object.keys(POLICY_KINDS) as ScheduledType[]).map(async (policyType) => ({
      type: POLICY_KINDS[policyType],
      deletes: kindOf({ policyType }).deletes === true,
      attach: await offerIf(() => checkTypeFits(policyType, 'It', entity, attached)),
    }));
    return {
      id: entity.id,
      actions: {
        changePolicies: await offerIf(() => authorize(caller, entity, 'admin')),
        createPolicy: await offerIf(() => authorize(caller, enclosing(entity, 'metalake'), 'admin')),
      },
      types: await Promise.all(types),
      offerOf: (policy) => offerIf(() => checkFits(policy, entity, attached)),
    };
  }

  /** All or nothing. Answers with the policies that are now on the entity itself. */
  async change(
    caller: Caller,
    name: Name,
    add: readonly string[],
    remove: readonly string[],
    id?: number,
  ): Promise<Policy[]> {
    const entity = await this.#entities.resolve(caller, name, 'admin', { id });
    const metalake = enclosing(entity, 'metalake');
    // As in Gravitino, a name in both lists is left as it is.
    const adding = new Set(add.filter((policy) => !remove.includes(policy)));
    const removing = remove.filter((policy) => !add.includes(policy));
    // This reads storage, so it comes before the transaction.
    for (const policyName of adding) {
      if (isTable(entity))
        await this.#checkColumn(caller, await requirePolicy(this.#db, metalake, policyName, true), entity);
    }
    return this.#db.transaction(async (tx) => {
      await holdAgainstDrop(tx, entity);
      await tx.lock('policy attachments');
      for (const policyName of removing) {
        const policy = await findPolicy(tx, metalake, policyName);
        const { numDeletedRows } = await tx.sql
          .deleteFrom('policy_attachments')
          .where('entity_id', '=', entity.id)
          .where('policy_id', '=', policy?.id ?? 0)
          .executeTakeFirstOrThrow();
        if (numDeletedRows > 0)
          await record(tx, { caller, action: 'policy.detach', subject: entity, detail: { policy: policyName } });
      }
      for (const policyName of adding) {
        const policy = await requirePolicy(tx, metalake, policyName, true);
        checkFits(policy, entity, await attachedTo(tx, [entity]));
        await tx.sql.insertInto('policy_attachments').values({ entity_id: entity.id, policy_id: policy.id }).execute();
        await record(tx, { caller, action: 'policy.attach', subject: entity, detail: { policy: policyName } });
      }
      await this.#wake(tx);
      return attachedTo(tx, [entity]);
    });
  }

  /** A retention policy with a mistyped column would keep the table's data for ever, and nobody would be told. */
  async #checkColumn({ signal }: Caller, policy: Policy, table: Table): Promise<void> {
    if (policy.policyType !== RETENTION || !kindOf(policy).formats.includes(table.format)) return;
    await checkTrimColumn(this.#storage, table, policy.content.column, signal).catch((error) => {
      if (!hasType(error, 'unsupported')) throw error;
      throw invalid(`The policy ${policy.name} cannot trim ${formatName(table.name)}: ${error.message}`);
    });
  }

  /** What a policy is attached to, as far as the caller may see. */
  async objects(caller: Caller, metalakeName: string, policyName: string): Promise<Name[]> {
    const db = this.#db;
    const metalake = await this.#entities.resolveInUse(caller, { kind: 'metalake', path: [metalakeName] }, 'see');
    const { id } = await requirePolicy(db, metalake, policyName);
    const attached = await db.sql
      .selectFrom('policy_attachments')
      .select('entity_id')
      .where('policy_id', '=', id)
      .execute();
    const rows = await readRows(
      db,
      attached.map((row) => row.entity_id),
    );
    const entities = await withLiveParents(db, rows);
    return [...entities.values()].filter((entity) => isAllowed(caller, entity, 'see')).map(({ name }) => name);
  }
}
