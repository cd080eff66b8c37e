// A reference says that a table needs files in a location that it does not own. They are stored by borrowing: all that
// one source, such as a manifest or a partition, names outside its table's locations.

import { type Generated, type SqlBool, sql } from 'kysely';
import type { Queryable, Transaction } from '../../db/database.js';
import { contains, parentLocation, selfAndAncestors } from '../../model/location.js';
import { chunks } from '../../support/chunks.js';
import { giveWay } from '../../support/pacing.js';
import { isBelow } from '../overlaps.js';

declare module '../../db/tables.js' {
  interface Tables {
    borrowings: {
      id: Generated<number>;
      /** Null once the table has let go. The row and its files are then removed in steps. */
      table_id: number | null;
      source: string;
      /** The deepest directory that holds all of its files. Empty if they lie on several storages. */
      folder: string;
      /** All that lies in the folder is needed, and no files are listed. */
      whole: number;
    };
    borrowed_files: { borrowing_id: number; location: string };
  }
}

const ROWS_AT_ONCE = 1000;

/**
 * Whether a row of `entities` is a table that is live or may be restored. One whose retention is over counts until it
 * is forgotten, since a pause of deletions would let it be restored. One that has lost a location never can be, as when
 * its files have been registered as another table.
 */
export const needsItsFiles = sql<SqlBool>`(
  entities.drop_id is null or entities.restorable_until is null or (entities.restorable_until > entities.dropped_at
    and not exists (select 1 from ledger where ledger.table_id = entities.id and ledger.state = 'released')))`;

/** Makes a table need all that lies in some resolved directories. A source that it has already gets the new one. */
export async function addReferences(
  tx: Transaction,
  tableId: number,
  references: readonly { readonly source: string; readonly directory: string }[],
): Promise<void> {
  for (const some of chunks(references, ROWS_AT_ONCE)) {
    const sources = some.map(({ source }) => source);
    await removeReferences(tx, tableId, sources);
    const rows = some.map(({ source, directory }) => ({ table_id: tableId, source, folder: directory, whole: 1 }));
    await tx.sql.insertInto('borrowings').values(rows).execute();
  }
}

export async function removeReferences(tx: Transaction, tableId: number, sources: readonly string[]): Promise<void> {
  const ofTable = tx.sql.deleteFrom('borrowings').where('table_id', '=', tableId).where('whole', '=', 1);
  for (const some of chunks(sources, ROWS_AT_ONCE)) await ofTable.where('source', 'in', some).execute();
}

function referencesOf(db: Queryable, tableId: number, limit: number): Promise<{ id: number }[]> {
  const ofTable = db.sql.selectFrom('borrowings').where('table_id', '=', tableId).where('whole', '=', 1);
  return ofTable.select('id').limit(limit).execute();
}

/** Whether a table has any that `addReferences` made. */
export async function hasReferences(db: Queryable, tableId: number): Promise<boolean> {
  return (await referencesOf(db, tableId, 1)).length > 0;
}

/** Removes some of those that `addReferences` made. Returns whether any may be left. */
export async function removeSomeReferences(db: Queryable, tableId: number): Promise<boolean> {
  const ids = (await referencesOf(db, tableId, ROWS_AT_ONCE)).map(({ id }) => id);
  if (ids.length > 0) await db.sql.deleteFrom('borrowings').where('id', 'in', ids).execute();
  return ids.length === ROWS_AT_ONCE;
}

function commonFolder(files: readonly string[]): string {
  let folder = files[0] && parentLocation(files[0]);
  for (const file of files) while (folder && !contains(folder, file)) folder = parentLocation(folder);
  return folder ?? '';
}

/** Stores the files that a source borrows, in their comparable form. It is safe to repeat. */
export async function borrowFiles(
  db: Queryable,
  tableId: number,
  source: string,
  files: readonly string[],
): Promise<void> {
  const folder = commonFolder(files);
  const { id } = await db.sql
    .insertInto('borrowings')
    .values({ table_id: tableId, source, folder, whole: 0 })
    .onConflict((clash) => clash.columns(['table_id', 'whole', 'source']).doUpdateSet({ folder }))
    .returning('id')
    .executeTakeFirstOrThrow();
  for (const some of chunks(files, ROWS_AT_ONCE)) {
    await db.sql
      .insertInto('borrowed_files')
      .values(some.map((location) => ({ borrowing_id: id, location })))
      .onConflict((clash) => clash.doNothing())
      .execute();
    await giveWay();
  }
}

/** Lets go of the files of every source that a table no longer has. */
export async function keepOnlySources(tx: Transaction, tableId: number, sources: ReadonlySet<string>): Promise<void> {
  const ofTable = tx.sql.selectFrom('borrowings').where('table_id', '=', tableId).where('whole', '=', 0);
  const gone = (await ofTable.select(['id', 'source']).execute()).flatMap(({ id, source }) =>
    sources.has(source) ? [] : id,
  );
  for (const some of chunks(gone, ROWS_AT_ONCE)) {
    await tx.sql.updateTable('borrowings').set({ table_id: null }).where('id', 'in', some).execute();
  }
}

/** Removes some of what tables have let go of. Returns whether there was any. */
export async function removeEndedBorrowings(db: Queryable): Promise<boolean> {
  const ended = await db.sql.selectFrom('borrowings').select('id').where('table_id', 'is', null).limit(100).execute();
  if (ended.length === 0) return false;
  const ids = ended.map(({ id }) => id);
  const { numAffectedRows = 0n } = await sql`
    delete from borrowed_files where (borrowing_id, location) in (
      select borrowing_id, location from borrowed_files where borrowing_id in (${sql.join(ids)}) limit ${ROWS_AT_ONCE})
  `.execute(db.sql);
  if (numAffectedRows < ROWS_AT_ONCE) await db.sql.deleteFrom('borrowings').where('id', 'in', ids).execute();
  return true;
}

export interface Borrower {
  readonly tableId: number;
  /** Changes whenever the table takes or lets go of something there. */
  readonly stamp: string;
}

export async function hasBorrowings(db: Queryable): Promise<boolean> {
  const any = db.sql.selectFrom('borrowings').select('id').where('table_id', 'is not', null).limit(1);
  return (await any.executeTakeFirst()) !== undefined;
}

/** The tables, other than `owner`, that need files at or below a resolved location. */
export async function borrowersAt(db: Queryable, resolved: string, owner: number | null): Promise<Borrower[]> {
  const { rows } = await sql<{ table_id: number; count: number; total: number | string }>`
    select found.table_id, count(*) as count, sum(found.id) as total from (
      select id, table_id from borrowings where ${isBelow('folder', resolved)}
      union all
      select id, table_id from borrowings above where folder in (${sql.join(['', ...selfAndAncestors(resolved)])})
      and (whole = 1 or exists (
        select 1 from borrowed_files where borrowing_id = above.id and ${isBelow('location', resolved)}))
    ) as found join entities on entities.id = found.table_id
    where found.table_id != ${owner ?? 0} and ${needsItsFiles}
    group by found.table_id order by found.table_id
  `.execute(db.sql);
  return rows.map(({ table_id, count, total }) => ({ tableId: table_id, stamp: `${count}:${total}` }));
}

/** Those of some files, given in their comparable form, that a table other than `owner` needs. */
export async function findBorrowed(
  db: Queryable,
  files: readonly string[],
  owner: number | null,
): Promise<Set<string>> {
  const inUse = db.sql
    .selectFrom('borrowings')
    .innerJoin('entities', 'entities.id', 'borrowings.table_id')
    .where('borrowings.table_id', '!=', owner ?? 0)
    .where(needsItsFiles);
  const folders = new Set<string>();
  for (const some of chunks([...new Set(files.flatMap(selfAndAncestors))], ROWS_AT_ONCE)) {
    const whole = inUse.select('folder').where('whole', '=', 1).where('folder', 'in', some);
    for (const { folder } of await whole.execute()) folders.add(folder);
  }
  const borrowed = new Set(files.filter((file) => selfAndAncestors(file).some((path) => folders.has(path))));
  for (const some of chunks(files, ROWS_AT_ONCE)) {
    const listed = inUse
      .innerJoin('borrowed_files', 'borrowed_files.borrowing_id', 'borrowings.id')
      .select('borrowed_files.location')
      .where('borrowed_files.location', 'in', some);
    for (const { location } of await listed.execute()) borrowed.add(location);
  }
  return borrowed;
}
