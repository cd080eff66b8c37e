// Finds the tables that policies govern. A table that needs no look is passed over inside the database.

import type { Queryable } from '../db/database.js';
import { IDS_PER_QUERY, readRows, toEntity, withLiveParents } from '../db/entity-rows.js';
import { blocksDeletion, type Entity, lineage } from '../model/entity.js';
import { chunks } from '../support/chunks.js';
import { toPolicy } from './policies.js';
import { isScheduled, kindOf, type ScheduledPolicy } from './policy-kinds.js';

/** The policies in force, at most one of each type. */
interface PolicySet {
  readonly policies: readonly ScheduledPolicy[];
  /** Changes whenever anything outside the table changes what should be done to it. */
  readonly stamp: string;
}

export interface Target {
  readonly id: number;
  readonly schema: Entity;
  readonly policySet: PolicySet;
}

export interface Selection {
  /** Only tables at or below this. */
  readonly scope?: Entity;
  /** Only tables that are due by this time, or have changed since the last look. */
  readonly dueBy?: number;
  readonly deletionsPaused: boolean;
}

interface Attached {
  /** By entity id. */
  readonly policies: Map<number, ScheduledPolicy[]>;
  readonly containers: Set<number>;
  /** The schema of each table that has policies of its own. */
  readonly tables: Map<number, number>;
}

async function readAttached(db: Queryable): Promise<Attached> {
  const all = (await db.sql.selectFrom('policies').selectAll().execute()).map(toPolicy).filter(isScheduled);
  const byId = new Map(all.map((policy) => [policy.id, policy]));
  const rows = await db.sql
    .selectFrom('policy_attachments')
    .innerJoin('entities', 'entities.id', 'entity_id')
    .select(['entity_id', 'policy_id', 'parent_id', 'is_relation'])
    .where('drop_id', 'is', null)
    .execute();
  const attached: Attached = { policies: new Map(), containers: new Set(), tables: new Map() };
  for (const row of rows) {
    const policy = byId.get(row.policy_id);
    if (!policy) continue;
    attached.policies.set(row.entity_id, [...(attached.policies.get(row.entity_id) ?? []), policy]);
    if (row.is_relation) attached.tables.set(row.entity_id, row.parent_id);
    else attached.containers.add(row.entity_id);
  }
  return attached;
}

/** Some catalogs and schemas, and every schema below them. */
async function withDescendants(db: Queryable, roots: Map<number, Entity>): Promise<Entity[]> {
  const found = new Map(roots);
  for (let level = [...roots.keys()]; level.length > 0; ) {
    const next: number[] = [];
    for (const ids of chunks(level, IDS_PER_QUERY)) {
      const rows = await db.sql
        .selectFrom('entities')
        .selectAll()
        .where('parent_id', 'in', ids)
        .where('is_relation', '=', 0)
        .where('drop_id', 'is', null)
        .execute();
      for (const row of rows.filter(({ id }) => !found.has(id))) {
        found.set(row.id, toEntity(row, found.get(row.parent_id)));
        next.push(row.id);
      }
    }
    level = next;
  }
  return [...found.values()];
}

/** The nearest of each type wins even when it is disabled, so that disabling one never brings in a harsher one. */
function policySetOf(nearestFirst: readonly ScheduledPolicy[], deletionState: string): PolicySet {
  const policies = nearestFirst.filter(
    (policy, i) => nearestFirst.findIndex(({ policyType }) => policyType === policy.policyType) === i,
  );
  const stamps = policies.map(
    (policy) => `${policy.id}.${policy.revision}${kindOf(policy).deletes ? deletionState : ''}`,
  );
  return { policies, stamp: stamps.join() };
}

function selectTables(
  db: Queryable,
  { policies, stamp }: PolicySet,
  [column, ids]: ['entities.parent_id' | 'entities.id', number[]],
  dueBy: number | undefined,
): Promise<{ id: number; parent_id: number }[]> {
  const query = db.sql
    .selectFrom('entities')
    .select(['entities.id', 'entities.parent_id'])
    .where(column, 'in', ids)
    .where('is_relation', '=', 1)
    .where('drop_id', 'is', null)
    .where('kind', '=', 'table')
    .where('format', 'in', [...new Set(policies.flatMap((policy) => kindOf(policy).formats))]);
  if (dueBy === undefined) return query.execute();
  return query
    .leftJoin('maintenance_states as known', 'known.table_id', 'entities.id')
    .where((where) =>
      where.or([
        where('known.table_id', 'is', null),
        where('known.table_version', '!=', where.ref('entities.version')),
        where('known.stamp', '!=', stamp),
        where('known.due_at', '<=', dueBy),
      ]),
    )
    .execute();
}

export async function findTargets(db: Queryable, { scope, dueBy, deletionsPaused }: Selection): Promise<Target[]> {
  const attached = await readAttached(db);
  const load = async (ids: Iterable<number>): Promise<Map<number, Entity>> =>
    withLiveParents(db, await readRows(db, [...new Set(ids)]));
  const governed = await withDescendants(db, await load(attached.containers));
  const schemas = new Map([
    ...(await load(attached.tables.values())),
    ...governed.map((each) => [each.id, each] as const),
  ]);
  const scopeIsTable = scope?.name.kind === 'table';
  const container = scopeIsTable ? scope.parent : scope;

  // Tables with the same policies are fetched together: by their schemas or, if they have policies of their own, by id.
  const groups = new Map<string, { policySet: PolicySet; schemaIds: number[]; tableIds: number[] }>();
  const join = (schema: Entity | undefined, tableId?: number): void => {
    const above = lineage(schema);
    if (schema?.name.kind !== 'schema' || above.some(({ inUse }) => !inUse)) return;
    if (container && !above.some(({ id }) => id === container.id)) return;
    const policies = [tableId ?? 0, ...above.map(({ id }) => id)].flatMap((id) => attached.policies.get(id) ?? []);
    const policySet = policySetOf(policies, `${deletionsPaused ? 'p' : ''}${blocksDeletion(schema) ? 'b' : ''}`);
    const group = groups.get(policySet.stamp) ?? { policySet, schemaIds: [], tableIds: [] };
    groups.set(policySet.stamp, group);
    if (tableId === undefined) group.schemaIds.push(schema.id);
    else group.tableIds.push(tableId);
  };
  for (const schema of governed) join(schema);
  for (const [tableId, schemaId] of attached.tables) join(schemas.get(schemaId), tableId);

  const targets: Target[] = [];
  for (const { policySet, schemaIds, tableIds } of groups.values()) {
    for (const [column, all] of [
      ['entities.parent_id', schemaIds],
      ['entities.id', tableIds],
    ] as const) {
      for (const ids of chunks(all, IDS_PER_QUERY)) {
        for (const { id, parent_id } of await selectTables(db, policySet, [column, ids], dueBy)) {
          const schema = schemas.get(parent_id);
          const belongsHere = attached.tables.has(id) === (column === 'entities.id');
          if (schema && belongsHere && (!scopeIsTable || id === scope.id)) targets.push({ id, schema, policySet });
        }
      }
    }
  }
  return targets;
}
