import { type RawBuilder, sql } from 'kysely';
import type { Queryable, Transaction } from '../db/database.js';
import { holdAgainstDrop } from '../db/entity-rows.js';
import { addReferences, removeReferences } from '../ledger/references/borrowings.js';
import type { Table } from '../model/entity.js';
import { conflict } from '../model/errors.js';
import { contains, normalizeLocation } from '../model/location.js';
import { formatName } from '../model/names.js';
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

/** Selects the given rows. They travel as one parameter, so one statement serves a batch of any size. */
function selectRows(
  db: Queryable,
  types: readonly ('text' | 'bigint')[],
  rows: readonly unknown[][],
): RawBuilder<unknown> {
  const columns = sql.raw(types.map((type, i) => `cast(value ->> ${i} as ${type})`).join(', '));
  const json = JSON.stringify(rows);
  return sql`${columns} from ${db.dialect === 'sqlite' ? sql`json_each(${json})` : sql`jsonb_array_elements(${json}::jsonb)`}`;
}

export function isAmong(db: Queryable, column: string, values: readonly string[]): RawBuilder<unknown> {
  return db.dialect === 'sqlite'
    ? sql`${sql.ref(column)} in (select value from json_each(${JSON.stringify(values)}))`
    : sql`${sql.ref(column)} = any(${values}::text[])`;
}

function identityColumns({ key, directory, name }: PartitionIdentity): unknown[] {
  return [key, directory, name === directory ? null : name];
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

/** Deletes a batch of the partitions of tables that are gone for good. Returns whether any may be left. */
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

/** Changes the partitions of one table. Only one exists at a time, so what it reads stays true until it commits. */
export class PartitionWriter {
  readonly revision: number;
  readonly #tx: Transaction;
  readonly #tableId: number;
  readonly #location: string;

  private constructor(tx: Transaction, table: Table, revision: number) {
    this.#tx = tx;
    this.#tableId = table.id;
    this.#location = normalizeLocation(table.location);
    this.revision = revision;
  }

  /** Waits for the table's other writers, and refuses a table that was dropped or moved since it was loaded. */
  static async open(tx: Transaction, table: Table): Promise<PartitionWriter> {
    await holdAgainstDrop(tx, table);
    const { revision } = await tx.sql
      .insertInto('partition_sets')
      .values({ table_id: table.id, revision: 1 })
      .onConflict((clash) => clash.column('table_id').doUpdateSet({ revision: sql`partition_sets.revision + 1` }))
      .returning('revision')
      .executeTakeFirstOrThrow();
    const now = await tx.sql
      .selectFrom('entities')
      .select('location')
      .where('id', '=', table.id)
      .executeTakeFirstOrThrow();
    if (now.location !== table.location)
      throw conflict(`The location of ${formatName(table.name)} has changed. Try again`);
    return new PartitionWriter(tx, table, revision);
  }

  find(keys: readonly string[]): Promise<Map<string, StoredPartition>> {
    return findPartitions(this.#tx, this.#tableId, keys);
  }

  /** Registers up to a batch of partitions, and returns the keys of those that were there already. */
  async insert(partitions: readonly PartitionIdentity[]): Promise<string[]> {
    if (partitions.length === 0) return [];
    const rows = selectRows(this.#tx, ['text', 'text', 'text'], partitions.map(identityColumns));
    // SQLite needs a WHERE to tell this ON from that of a join.
    const { numAffectedRows } =
      await sql`insert into partitions (table_id, revision, created_at, sort_key, directory, name)
      select ${this.#tableId}, ${this.revision}, ${Date.now()}, ${rows} where true
      on conflict do nothing`.execute(this.#tx.sql);
    if (Number(numAffectedRows) === partitions.length) return [];
    const stored = await this.find(partitions.map(({ key }) => key));
    return [...stored.values()].filter(({ revision }) => revision !== this.revision).map(({ key }) => key);
  }

  /** Writes whole rows, new or not. They keep their revisions unless one is given. */
  async put(partitions: readonly StoredPartition[], revision?: number): Promise<void> {
    for (const some of chunks(partitions, BATCH_SIZE)) {
      await this.#letGo(some.map(({ key }) => key));
      const elsewhere = some.flatMap(({ name, resolved }) =>
        resolved === null || contains(this.#location, resolved) ? [] : { source: name, directory: resolved },
      );
      await addReferences(this.#tx, this.#tableId, elsewhere);
      const rows = selectRows(
        this.#tx,
        [...Array(8).fill('text'), ...Array(7).fill('bigint')],
        some.map((row) => [
          ...identityColumns(row),
          row.location,
          row.resolved,
          row.format,
          row.properties,
          row.data,
          revision ?? row.revision,
          row.createdAt,
          row.files,
          row.bytes,
          row.rows,
          row.lastFileAt,
          row.done,
        ]),
      );
      await sql`insert into partitions
        (table_id, sort_key, directory, name, location, resolved, format, properties, data,
          revision, created_at, file_count, byte_count, row_count, last_file_at, done)
        select ${this.#tableId}, ${rows} where true
        on conflict (table_id, sort_key) do update set directory = excluded.directory, name = excluded.name,
          location = excluded.location, resolved = excluded.resolved, format = excluded.format,
          properties = excluded.properties, data = excluded.data,
          revision = excluded.revision, file_count = excluded.file_count, byte_count = excluded.byte_count,
          row_count = excluded.row_count, last_file_at = excluded.last_file_at, done = excluded.done`.execute(
        this.#tx.sql,
      );
    }
  }

  async remove(keys: readonly string[]): Promise<void> {
    for (const some of chunks(keys, BATCH_SIZE)) {
      await this.#letGo(some);
      await sql`delete from partitions
        where table_id = ${this.#tableId} and ${isAmong(this.#tx, 'sort_key', some)}`.execute(this.#tx.sql);
      await sql`delete from column_statistics
        where table_id = ${this.#tableId} and ${isAmong(this.#tx, 'partition_key', some)}`.execute(this.#tx.sql);
    }
  }

  /** A partition that lies outside its table is a reference, which keeps other tables from deleting its files. */
  async #letGo(keys: readonly string[]): Promise<void> {
    if (!(await hasOwnLocations(this.#tx, this.#tableId))) return;
    const names = [...(await this.find(keys)).values()].flatMap(({ name, resolved }) =>
      resolved === null ? [] : name,
    );
    await removeReferences(this.#tx, this.#tableId, names);
  }
}
