import { setImmediate } from 'node:timers/promises';
import { type RawBuilder, type Selectable, type SqlBool, sql } from 'kysely';
import { type Entity, lineage } from '../model/entity.js';
import { LakewardenError, notFound } from '../model/errors.js';
import { formatName } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import { parseJson } from '../support/json.js';
import type { Queryable, Transaction } from './database.js';
import { deferred } from './statement.js';
import type { EntitiesTable } from './tables.js';

export type EntityRow = Selectable<EntitiesTable>;

/** The `parent_id` of a metalake. */
export const ROOT_ID = 0;
export const IDS_PER_QUERY = 500;

export function toEntity(row: EntityColumns, parent: Entity | undefined): Entity {
  const entity: Entity = {
    id: row.id,
    name: { kind: row.kind, path: [...(parent?.name.path ?? []), row.name] },
    parent,
    comment: row.comment ?? undefined,
    properties: JSON.parse(row.properties),
    version: row.version,
    inUse: row.in_use === 1,
    protected: row.is_protected === 1 || undefined,
    origin: row.origin ? JSON.parse(row.origin) : undefined,
    audit: {
      createdBy: row.created_by,
      createdAt: row.created_at,
      modifiedBy: row.modified_by ?? undefined,
      modifiedAt: row.modified_at ?? undefined,
    },
  };
  if (!row.is_relation) return entity;
  const { format, location } = row;
  return Object.assign(entity, {
    format,
    location,
    layout: parseJson(row.layout ?? ''),
    data: parseJson(row.data ?? ''),
  });
}

/** Named one by one, since a prepared `select *` fails once a newer server has added a column. */
export const ENTITY_COLUMNS = [
  'id',
  'parent_id',
  'is_relation',
  'name',
  'kind',
  'format',
  'comment',
  'properties',
  'location',
  'layout',
  'data',
  'in_use',
  'is_protected',
  'origin',
  'version',
  'created_by',
  'created_at',
  'modified_by',
  'modified_at',
] as const;

export type EntityColumns = Pick<EntityRow, (typeof ENTITY_COLUMNS)[number]>;

/** Gives rows their parents, dropped ones included. Rows whose parents are gone are left out. */
export function withParents(db: Queryable, rows: readonly EntityRow[]): Promise<Map<number, Entity>> {
  return attach(db, rows, withParents);
}

/** Like `withParents`, but leaves out what is dropped. During a cascade, only a row above may say that it is. */
export function withLiveParents(db: Queryable, rows: readonly EntityRow[]): Promise<Map<number, Entity>> {
  return attach(
    db,
    rows.filter((row) => row.drop_id === null),
    withLiveParents,
  );
}

async function attach(
  db: Queryable,
  rows: readonly EntityRow[],
  load: typeof withParents,
): Promise<Map<number, Entity>> {
  const parentIds = [...new Set(rows.map((row) => row.parent_id))].filter((id) => id !== ROOT_ID);
  const parents = parentIds.length > 0 ? await load(db, await readRows(db, parentIds)) : new Map();
  const attached = rows.filter((row) => row.parent_id === ROOT_ID || parents.has(row.parent_id));
  return new Map(attached.map((row) => [row.id, toEntity(row, parents.get(row.parent_id))]));
}

export async function readRows(db: Queryable, ids: readonly number[]): Promise<EntityRow[]> {
  const rows: EntityRow[] = [];
  for (const some of chunks(ids, IDS_PER_QUERY)) {
    // SQLite answers without I/O, so a long list would otherwise keep requests waiting.
    if (rows.length > 0) await setImmediate();
    rows.push(...(await db.sql.selectFrom('entities').selectAll().where('id', 'in', some).execute()));
  }
  return rows;
}

/** For any number of ids, since they are bound as one value. */
export function idIsAmong({ dialect }: Queryable, ids: readonly number[]): RawBuilder<SqlBool> {
  return dialect === 'sqlite'
    ? sql`id in (select value from json_each(${JSON.stringify(ids)}))`
    : sql`id = any(${ids}::bigint[])`;
}

export function notInUse({ name }: Entity): LakewardenError {
  const subject = { kind: name.kind, name: formatName(name) };
  return new LakewardenError('not-in-use', `The ${subject.kind} ${subject.name} is not in use. Enable it first`, {
    subject,
  });
}

const lockLiveRow = deferred((db, { id }: { id: number }) =>
  db.sql
    .selectFrom('entities')
    .select('id')
    .where('id', '=', id)
    .where('drop_id', 'is', null)
    .$if(db.dialect === 'postgres', (query) => query.forShare()),
);

/**
 * Keeps an entity and those above it from being dropped until the transaction ends, or fails it if one already is. Rows
 * are locked from the top down, as a cascade locks them. Call it before storing anything below an entity. It is `deferred`.
 */
export async function holdAgainstDrop(tx: Transaction, entity: Entity): Promise<void> {
  for (const { id, name } of lineage(entity).reverse()) {
    await lockLiveRow(tx, { id }, { noRow: () => notFound(name.kind, formatName(name)) });
  }
}
