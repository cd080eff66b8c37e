// What is remembered of trimmed partitions: enough to bring them back, and to keep a repair from doing so.
import { sql } from 'kysely';
import type { Catalog } from '../../catalog/catalog.js';
import type { Database, Queryable } from '../../db/database.js';
import { MAX_LISTED } from '../../events/record.js';
import { selfAndAncestors } from '../../model/location.js';
import type { Storage } from '../../storage/storage.js';
import { ownLocationsAt } from '../locations.js';
import { type Change, skip } from '../repair/change.js';
import { BATCH_SIZE, isAmong } from '../store.js';

export interface TrimServices {
  readonly db: Database;
  readonly storage: Storage;
  readonly catalog: Catalog;
}

interface TrimmedPartition {
  table_id: number;
  sort_key: string;
  /** The job run that trimmed it. */
  run: string;
  /** Shared by the partitions of one transaction. It is also the id of their deletion, if they have one. */
  batch: string;
  trimmed_at: number;
  /** The resolved directory whose files were queued for deletion. Null if none were. */
  deletes_in: string | null;
  /** JSON of its row in `partitions`. */
  stored: string;
}

declare module '../../db/tables.js' {
  interface Tables {
    trimmed_partitions: TrimmedPartition;
  }
}

export function namesForEvent(rows: readonly { readonly name: string }[]): string[] {
  return rows.slice(0, MAX_LISTED).map(({ name }) => name);
}

/** Puts a SKIP in place of each ADD of a trimmed partition. */
export async function skipTrimmed(
  db: Queryable,
  tableId: number,
  changes: readonly Change[],
): Promise<readonly Change[]> {
  const keys = changes.flatMap((change) => (change.action === 'ADD' ? change.partition.key : []));
  if (keys.length === 0) return changes;
  const { rows } = await sql<Pick<TrimmedPartition, 'sort_key' | 'run'>>`select sort_key, run from trimmed_partitions
    where table_id = ${tableId} and ${isAmong(db, 'sort_key', keys)}`.execute(db.sql);
  const runs = new Map(rows.map((row) => [row.sort_key, row.run]));
  return changes.map((change) => {
    const run = change.action === 'ADD' && runs.get(change.partition.key);
    return run ? skip(change.name, `It was trimmed by ${run}. To have it back, add it by name`) : change;
  });
}

/**
 * Those of a trim's files that their table needs again: a writer has registered the partition anew, or another
 * partition has its location there, or a later trim has taken it over, and can still be undone.
 */
export async function neededAgain(
  db: Queryable,
  tableId: number,
  batch: string,
  files: readonly string[],
): Promise<Set<string>> {
  const { rows } = await sql<{ deletes_in: string }>`select deletes_in from trimmed_partitions trimmed
    where batch = ${batch} and deletes_in is not null and not exists (
      select 1 from partitions where table_id = trimmed.table_id and sort_key = trimmed.sort_key)`.execute(db.sql);
  const going = new Set(rows.map((row) => row.deletes_in));
  const holders = await ownLocationsAt(db, tableId, [...new Set(files.flatMap(selfAndAncestors))]);
  const taken = new Set(holders.map(({ resolved }) => resolved));
  const mayGo = (paths: readonly string[]): boolean =>
    paths.some((path) => going.has(path)) && !paths.some((path) => taken.has(path));
  return new Set(files.filter((file) => !mayGo(selfAndAncestors(file))));
}

/** The resolved directories of a table whose files a trim has queued, and that are still to go. */
export async function trimmedDirectories(db: Queryable, tableId: number): Promise<Set<string>> {
  const { rows } = await sql<{ deletes_in: string }>`select deletes_in from trimmed_partitions trimmed
    join deletions on deletions.id = trimmed.batch and deletions.state in ('queued', 'begun')
    where trimmed.table_id = ${tableId} and deletes_in is not null`.execute(db.sql);
  return new Set(rows.map((row) => row.deletes_in));
}

/** Deletes some of what is remembered for tables that are gone for good. Returns whether any may be left. */
export async function forgetTrimmed(db: Queryable, tableIds: readonly number[]): Promise<boolean> {
  const { numAffectedRows } = await sql`delete from trimmed_partitions where (table_id, sort_key) in (
    select table_id, sort_key from trimmed_partitions where table_id in (${sql.join(tableIds)}) limit ${BATCH_SIZE}
  )`.execute(db.sql);
  return Number(numAffectedRows) === BATCH_SIZE;
}
