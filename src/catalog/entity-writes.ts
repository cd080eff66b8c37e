import type { Insertable, Updateable, UpdateQueryBuilder, UpdateResult } from 'kysely';
import { isUniqueViolation, type Queryable, type Transaction } from '../db/database.js';
import { ENTITY_COLUMNS, holdAgainstDrop, ROOT_ID, toEntity } from '../db/entity-rows.js';
import { deferred, statement } from '../db/statement.js';
import type { EntitiesTable, Tables } from '../db/tables.js';
import type { Caller } from '../model/caller.js';
import type { Entity, Table } from '../model/entity.js';
import { alreadyExists, invalid, LakewardenError } from '../model/errors.js';
import { checkName, formatName, isRelation, leafOf, MAX_SCHEMA_LEVELS, type Name } from '../model/names.js';
import type { Properties } from '../model/properties.js';
import { backOff, sleep } from '../support/back-off.js';
import { stringifyJson } from '../support/json.js';

type Columns = Pick<
  Updateable<EntitiesTable>,
  'format' | 'comment' | 'properties' | 'location' | 'layout' | 'data' | 'base' | 'in_use' | 'is_protected' | 'origin'
>;

const MAX_PROPERTIES = 10_000;
const MAX_PROPERTIES_BYTES = 4 * 1024 * 1024;
const MAX_ATTEMPTS = 50;

/** The entity changed, or was dropped, after it was read. Nothing was written. */
export class LostRace extends LakewardenError {
  constructor({ name }: Entity) {
    super('conflict', `The ${name.kind} ${formatName(name)} was changed at the same time. Try again`);
  }
}

/** Runs a read, change and write again for as long as someone else gets in between. */
export async function retryLostRaces<T>(work: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof LostRace) || attempt === MAX_ATTEMPTS) throw error;
      await sleep(backOff(attempt, 1, 50, 1));
    }
  }
}

export function checkNewName(name: Name): void {
  checkName(name.kind, leafOf(name));
  if (name.kind === 'schema' && name.path.length - 2 > MAX_SCHEMA_LEVELS) {
    throw invalid(`Schemas can be nested ${MAX_SCHEMA_LEVELS} levels deep, and no deeper`);
  }
}

/** A table's locations belong to its catalog's provider. */
export function checkSameCatalog(from: Name, to: Name): void {
  if (from.path[0] !== to.path[0] || from.path[1] !== to.path[1]) {
    throw invalid(`${formatName(from)} cannot become ${formatName(to)}: a ${from.kind} stays in its catalog`);
  }
}

export function encodeProperties(properties: Properties): string {
  const keys = Object.keys(properties);
  if (keys.some((key) => key.trim() === '')) throw invalid('The name of a property must not be blank');
  const text = JSON.stringify(properties);
  if (keys.length > MAX_PROPERTIES || Buffer.byteLength(text) > MAX_PROPERTIES_BYTES) {
    throw invalid(`Properties are limited to ${MAX_PROPERTIES} keys and ${MAX_PROPERTIES_BYTES / 2 ** 20} MiB in all`);
  }
  return text;
}

function nameTaken(name: Name): (error: unknown) => never {
  return (error) => {
    throw isUniqueViolation(error) ? alreadyExists(name.kind, formatName(name)) : error;
  };
}

const insertRow = statement((db, row: Insertable<EntitiesTable>) =>
  db.sql.insertInto('entities').values(row).returning(ENTITY_COLUMNS),
);

type Swap = Updateable<EntitiesTable> & { id: number; from: number };

function swap(
  db: Queryable,
  { id, from, ...columns }: Swap,
): UpdateQueryBuilder<Tables, 'entities', 'entities', UpdateResult> {
  return db.sql
    .updateTable('entities')
    .set(columns)
    .where('id', '=', id)
    .where('version', '=', from)
    .where('drop_id', 'is', null);
}

const swapRow = statement((db, values: Swap) => swap(db, values).returning(ENTITY_COLUMNS));
const swapRowLater = deferred(swap);

function nextVersion(caller: Caller, { id, version }: Entity, columns: Columns, now: number): Swap {
  const unread = columns.data === undefined ? undefined : 1;
  return {
    id,
    from: version,
    version: version + 1,
    modified_by: caller.principal,
    modified_at: now,
    unread,
    ...columns,
  };
}

export async function insertEntity(
  tx: Transaction,
  caller: Caller,
  parent: Entity | undefined,
  name: Name,
  columns: Columns & { properties: string },
): Promise<Entity> {
  if (parent) await holdAgainstDrop(tx, parent);
  const { rows } = await insertRow(tx, {
    parent_id: parent?.id ?? ROOT_ID,
    is_relation: Number(isRelation(name.kind)),
    name: leafOf(name),
    kind: name.kind,
    created_by: caller.principal,
    created_at: Date.now(),
    ...columns,
  }).catch(nameTaken(name));
  if (!rows[0]) throw new Error(`The database returned no row for ${formatName(name)}`);
  return toEntity(rows[0], parent);
}

/** A compare-and-swap on the version. `move` gives the entity another name, and perhaps another parent. */
export async function updateEntity(
  tx: Transaction,
  caller: Caller,
  entity: Entity,
  columns: Columns,
  move?: { readonly name: Name; readonly parent: Entity | undefined },
): Promise<Entity> {
  if (move?.parent) await holdAgainstDrop(tx, move.parent);
  // A running cascade may not have reached this row yet. Moving the entity out of its parent would let it escape the
  // drop.
  if (move && entity.parent && entity.parent.id !== move.parent?.id) await holdAgainstDrop(tx, entity.parent);
  const { rows } = await swapRow(tx, {
    ...nextVersion(caller, entity, columns, Date.now()),
    name: move && leafOf(move.name),
    parent_id: move && (move.parent?.id ?? ROOT_ID),
  }).catch(nameTaken(move?.name ?? entity.name));
  if (!rows[0]) throw new LostRace(entity);
  return toEntity(rows[0], move ? move.parent : entity.parent);
}

/** What is undefined stays as it is. */
interface TableContent extends Partial<Pick<Table, 'format' | 'location' | 'properties' | 'layout' | 'data'>> {
  readonly comment?: string | null;
}

export function encodeContent({ format, comment, location, properties, layout, data }: TableContent): Columns {
  return {
    format,
    comment,
    location,
    properties: properties && encodeProperties(properties),
    layout: layout && stringifyJson(layout),
    data: data && stringifyJson(data),
  };
}

/**
 * `updateEntity` for a table that keeps its name. The write is `deferred`, so a lost race may be thrown by the
 * transaction's next query or its commit. Nothing is read back: the swap proves that the rest is as `table` has it.
 */
export async function updateTable(
  tx: Transaction,
  caller: Caller,
  table: Table,
  content: TableContent,
): Promise<Table> {
  const now = Date.now();
  await swapRowLater(tx, nextVersion(caller, table, encodeContent(content), now), { noRow: () => new LostRace(table) });
  return {
    ...table,
    format: content.format ?? table.format,
    comment: content.comment === undefined ? table.comment : (content.comment ?? undefined),
    location: content.location ?? table.location,
    properties: content.properties ?? table.properties,
    layout: content.layout ?? table.layout,
    data: content.data ?? table.data,
    version: table.version + 1,
    audit: { ...table.audit, modifiedBy: caller.principal, modifiedAt: now },
  };
}
