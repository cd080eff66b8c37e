// What a drop writes, in steps that each fit in a short transaction.
import { sql } from 'kysely';
import type { Transaction } from '../db/database.js';
import { ENTITY_COLUMNS, holdAgainstDrop, toEntity } from '../db/entity-rows.js';
import { statement } from '../db/statement.js';
import { record } from '../events/record.js';
import { retentionOf } from '../ledger/retention.js';
import { type LedgerRow, rowsOfTable } from '../ledger/rows.js';
import { markDropped } from '../ledger/transitions.js';
import type { Caller } from '../model/caller.js';
import { asTable, type Entity, enclosing, isTable, type Table } from '../model/entity.js';
import { LakewardenError } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import { isTrue } from '../model/properties.js';
import { type FileMode, type KeepReason, type Proof, reasonToKeep } from './drop-plan.js';
import { LostRace } from './entity-writes.js';
import type { CatalogServices } from './services.js';

export interface Drop {
  readonly id: string;
  readonly at: number;
  /** The named entity and those above it, as they were. Later changes to their properties do not reach the drop. */
  readonly top: Entity;
  readonly files: FileMode;
  readonly now: boolean;
  readonly caller: Caller;
  readonly proof: Proof;
}

export interface DroppedLocation extends Pick<LedgerRow, 'id' | 'table_id' | 'resolved'> {
  readonly table: Name;
  readonly location: string;
  /** Undefined when the files are to be deleted. */
  readonly keptBecause: KeepReason | undefined;
  /** Until then the table can be restored. */
  readonly dueAt: number;
}

export interface Step {
  readonly locations: readonly DroppedLocation[];
  readonly done: boolean;
}

const markRow = statement(
  (
    db,
    {
      id,
      ...drop
    }: { id: number; drop_id: string; dropped_by: string; dropped_at: number; restorable_until: number | null },
  ) =>
    db.sql
      .updateTable('entities')
      .set({ ...drop, version: sql`version + 1` })
      .where('id', '=', id)
      .where('drop_id', 'is', null)
      .returning(ENTITY_COLUMNS),
);

const selectFirstChild = statement((db, { parentId, isRelation }: { parentId: number; isRelation: number }) =>
  db.sql
    .selectFrom('entities')
    .select(ENTITY_COLUMNS)
    .where('parent_id', '=', parentId)
    .where('is_relation', '=', isRelation)
    .where('drop_id', 'is', null)
    .orderBy('name')
    .limit(sql.lit(1)),
);

/** Tables come before containers. */
async function firstChild(tx: Transaction, parent: Entity): Promise<Entity | undefined> {
  for (const isRelation of [1, 0]) {
    const [row] = (await selectFirstChild(tx, { parentId: parent.id, isRelation })).rows;
    if (row) return toEntity(row, parent);
  }
  return undefined;
}

function retentionIn(drop: Drop, table: Table): number {
  return drop.now ? 0 : retentionOf(enclosing(table, 'catalog').properties);
}

/** Returns the entity as it was when it was marked, which a commit may have changed since it was read. */
async function mark(tx: Transaction, drop: Drop, entity: Entity): Promise<Entity> {
  const { rows } = await markRow(tx, {
    id: entity.id,
    drop_id: drop.id,
    dropped_by: drop.caller.principal,
    dropped_at: drop.at,
    restorable_until: isTable(entity) ? drop.at + retentionIn(drop, entity) : null,
  });
  if (!rows[0]) throw new LostRace(entity);
  return toEntity(rows[0], entity.parent);
}

/** Once this commits, nothing at or below the top entity can be found, and nothing can be added there. */
export async function markTop(tx: Transaction, drop: Drop): Promise<void> {
  const { top } = drop;
  if (top.parent) await holdAgainstDrop(tx, top.parent);
  // What happens to the files was decided on this version.
  if ((await mark(tx, drop, top)).version !== top.version + 1) throw new LostRace(top);
}

/** Ends the locations of a table that has been marked, and records its drop. */
export async function dropTable(
  { formats, reclaimer }: CatalogServices,
  tx: Transaction,
  drop: Drop,
  table: Table,
): Promise<DroppedLocation[]> {
  const { caller, proof } = drop;
  const retention = retentionIn(drop, table);
  const dueAt = drop.at + retention;
  const spared = table.id !== drop.top.id && drop.files === 'purge' && isTrue(table.properties.external);
  const mode = spared ? 'auto' : drop.files;
  const format = formats.get(table.format);
  const locations: DroppedLocation[] = [];
  for (const row of await rowsOfTable(tx, table.id)) {
    const draft = proof.drafts.get(row.id);
    const keptBecause = reasonToKeep(table, row, { mode, format, proven: draft !== undefined });
    const end = { id: drop.id, at: drop.at, by: caller.principal, retention, keepFiles: keptBecause !== undefined };
    if (!(await markDropped(tx, reclaimer, row, table, end))) continue;
    if (!keptBecause) await draft?.attachTo(tx, row.id);
    const { id, table_id, resolved } = row;
    locations.push({ id, table_id, resolved, table: table.name, location: row.location ?? '', keptBecause, dueAt });
  }
  const detail = { locations: locations.map(({ location, keptBecause }) => ({ location, keptBecause })), dueAt };
  const action = `${table.name.kind}.${mode === 'purge' ? 'purge' : 'drop'}` as const;
  await record(tx, { caller, action, subject: table, detail });
  return locations;
}

/**
 * Drops entities below the top for as long as `goOn` says. A container is marked only once it is empty, so the next
 * step finds where to go on by walking down from the top.
 */
export async function dropBelow(
  services: CatalogServices,
  tx: Transaction,
  drop: Drop,
  goOn: (dropped: number) => boolean,
): Promise<Step> {
  const locations: DroppedLocation[] = [];
  let container = drop.top;
  for (let dropped = 0; dropped === 0 || goOn(dropped); ) {
    const child = await firstChild(tx, container);
    if (child && !isTable(child)) {
      container = child;
      continue;
    }
    dropped++;
    if (child) {
      locations.push(...(await dropTable(services, tx, drop, asTable(await mark(tx, drop, child)))));
      continue;
    }
    const emptied = container;
    await record(tx, { caller: drop.caller, action: `${emptied.name.kind}.drop`, subject: emptied });
    if (emptied.name.kind === 'catalog') {
      // The catalog's provider is closed only after the releases that this drop has made due, since they need it.
      tx.afterCommit(() => void services.reclaimer.settle(drop.id).then(() => services.providers.retire(emptied.id)));
    }
    if (emptied === drop.top || !emptied.parent) return { locations, done: true };
    await mark(tx, drop, emptied);
    container = emptied.parent;
  }
  return { locations, done: false };
}

function notEmpty({ name }: Entity, content: string): LakewardenError {
  const subject = { kind: name.kind, name: formatName(name) };
  return new LakewardenError('not-empty', `The ${name.kind} ${subject.name} is not empty: it holds ${content}`, {
    subject,
  });
}

export async function refuseIfNotEmpty(tx: Transaction, container: Entity): Promise<void> {
  const child = await firstChild(tx, container);
  if (child) throw notEmpty(container, `the ${child.name.kind} ${child.name.path.at(-1)}`);
}

/** A cascade cannot be taken back after its first step, so this looks at all that it would reach. */
export async function refuseOtherFormats(tx: Transaction, top: Entity, formats: readonly string[]): Promise<void> {
  const { rows } = await sql<{ format: string; kind: string; name: string }>`
    with recursive containers (id) as (
      select id from entities where id = ${top.id}
      union all
      select child.id from containers
      join entities child on child.parent_id = containers.id and child.is_relation = 0 and child.drop_id is null
    )
    select format, kind, name from entities
    where parent_id in (select id from containers) and is_relation = 1 and drop_id is null
    and format not in (${sql.join(formats)}) limit 1
  `.execute(tx.sql);
  if (rows[0]) throw notEmpty(top, `the ${rows[0].format} ${rows[0].kind} ${rows[0].name}`);
}
