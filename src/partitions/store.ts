import { type RawBuilder, sql } from 'kysely';
import type { Queryable } from '../db/database.js';
import { chunks } from '../support/chunks.js';
import { after, type KeyRange } from './sort-key.js';
import type { PartitionIdentity } from './spec.js';
import type { PartitionStatistics } from './types.js';

declare module '../db/tables.js' {
  interface Tables {
    /** `revision` rises with every transaction that changes the table's partitions. */
    partition_sets: { table_id: number; revision: number };
    partitions: {
      table_id: number;
      sort_key: string;
      directory: string;
      /** Null where it equals the directory, as it mostly does. */
      name: string | null;
      /** The revision that last registered the partition. */
      revision: number;
      created_at: number;
      file_count: number | null;
      byte_count: number | null;
      row_count: number | null;
      last_file_at: number | null;
      done: number;
      /** Null unless the partition has one of its own, in place of `directory`. `resolved` is where it led then. */
      location: string | null;
      resolved: string | null;
      /** Null unless its files are written differently from the table's. */
      format: string | null;
      /** JSON, or null for none. */
      properties: string | null;
      data: string | null;
    };
  }
}

export interface PlacedPartition extends PartitionIdentity {
  readonly location: string | null;
  readonly resolved: string | null;
  readonly format: string | null;
}

export interface StoredPartition extends PlacedPartition, PartitionStatistics {
  readonly properties: string | null;
  readonly data: string | null;
  readonly revision: number;
  readonly createdAt: number;
  readonly done: 0 | 1;
}

export const BATCH_SIZE = 1000;
const FORGET_BATCH_SIZE = 5000;
export const UNKNOWN_STATISTICS: PartitionStatistics = { files: null, bytes: null, rows: null, lastFileAt: null };
export const NO_DETAILS = { location: null, resolved: null, format: null, properties: null, data: null };

const IDENTITY = sql`sort_key as "key", directory, coalesce(name, directory) as name, location, resolved, format`;
const EVERYTHING = sql`${IDENTITY}, revision, created_at as "createdAt", file_count as files, byte_count as bytes,
  row_count as "rows", last_file_at as "lastFileAt", done, properties, data`;

export function isAmong(db: Queryable, column: string, values: readonly string[]): RawBuilder<unknown> {
  return db.dialect === 'sqlite'
    ? sql`${sql.ref(column)} in (select value from json_each(${JSON.stringify(values)}))`
    : sql`${sql.ref(column)} = any(${values}::text[])`;
}

export async function revisionOf(db: Queryable, tableId: number): Promise<number> {
  const row = await db.sql
    .selectFrom('partition_sets')
    .select('revision')
    .where('table_id', '=', tableId)
    .executeTakeFirst();
  return row?.revision ?? 0;
}

/** Reads ranges in order. The first chunk has the given size, and later ones grow, for filters that match little. */
async function* read<Row extends { key: string }>(
  db: Queryable,
  columns: RawBuilder<unknown>,
  tableId: number,
  ranges: readonly KeyRange[],
  firstSize: number,
): AsyncGenerator<Row[]> {
  let size = Math.min(firstSize, 4 * BATCH_SIZE);
  for (const range of ranges) {
    for (let from = range.from; from < range.to; size = Math.min(size * 4, 4 * BATCH_SIZE)) {
      const { rows } = await sql<Row>`select ${columns} from partitions
        where table_id = ${tableId} and sort_key >= ${from} and sort_key < ${range.to}
        order by sort_key limit ${size}`.execute(db.sql);
      const last = rows.length === size ? rows.at(-1) : undefined;
      yield rows;
      if (!last) break;
      from = after(last.key);
    }
  }
}

export function readIdentities(
  db: Queryable,
  tableId: number,
  ranges: readonly KeyRange[],
  firstSize = Infinity,
): AsyncGenerator<PlacedPartition[]> {
  return read(db, IDENTITY, tableId, ranges, firstSize);
}

export function readPartitions(
  db: Queryable,
  tableId: number,
  ranges: readonly KeyRange[],
  firstSize = Infinity,
): AsyncGenerator<StoredPartition[]> {
  return read(db, EVERYTHING, tableId, ranges, firstSize);
}

/** Those that exist, by sort key. */
export async function findPartitions(
  db: Queryable,
  tableId: number,
  keys: readonly string[],
): Promise<Map<string, StoredPartition>> {
  const found = new Map<string, StoredPartition>();
  for (const some of chunks(keys, BATCH_SIZE)) {
    const { rows } = await sql<StoredPartition>`select ${EVERYTHING} from partitions
      where table_id = ${tableId} and ${isAmong(db, 'sort_key', some)}`.execute(db.sql);
    for (const row of rows) found.set(row.key, row);
  }
  return found;
}

export async function hasOwnLocations(db: Queryable, tableId: number): Promise<boolean> {
  const query = sql`select 1 from partitions where table_id = ${tableId} and resolved > '' order by resolved limit 1`;
  return (await query.execute(db.sql)).rows.length > 0;
}

/** Deletes a batch of the partitions of tables that are converted, or gone for good. Returns whether any may be left. */
export async function forgetPartitions(db: Queryable, tableIds: readonly number[]): Promise<boolean> {
  for (const [table, key] of [
    [sql`column_statistics`, sql`table_id, partition_key, column_name`],
    [sql`partitions`, sql`table_id, sort_key`],
  ]) {
    const { numAffectedRows } = await sql`delete from ${table} where (${key}) in (
      select ${key} from ${table} where table_id in (${sql.join(tableIds)}) limit ${FORGET_BATCH_SIZE}
    )`.execute(db.sql);
    if (Number(numAffectedRows) === FORGET_BATCH_SIZE) return true;
  }
  return false;
}
