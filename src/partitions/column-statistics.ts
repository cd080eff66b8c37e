// What engines have measured of the columns of a table or a partition. Lakewarden keeps it, and does not read it.
import { sql } from 'kysely';
import type { Catalog } from '../catalog/catalog.js';
import type { Database, Transaction } from '../db/database.js';
import { holdAgainstDrop } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { notFound } from '../model/errors.js';
import type { Name } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import { pacer } from '../support/pacing.js';
import { requireManaged } from './managed.js';
import { completeValues } from './registration.js';
import { sortKeyOf } from './spec.js';
import { BATCH_SIZE, isAmong } from './store.js';
import { PartitionWriter } from './writer.js';

declare module '../db/tables.js' {
  interface Tables {
    /** `partition_key` is a partition's sort key, or empty for the whole table. */
    column_statistics: { table_id: number; partition_key: string; column_name: string; data: string };
  }
}

declare module '../events/record.js' {
  interface EventDetails {
    /** How many columns' statistics changed. `partition` is the first that they are of. */
    'table.statistics': { stored?: number; removed?: number; partition?: string };
  }
}

/** The statistics of one column. `partition` is a partition's name, and absent for the whole table. */
export interface ColumnEntry {
  readonly partition?: string;
  readonly column: string;
  readonly data: string;
}

/** Each may be a few kilobytes, and a read has one for each column of each partition. */
const ENTRIES_AT_ONCE = 200;

export async function moveColumnStatistics(tx: Transaction, tableId: number, from: string, to: string): Promise<void> {
  await tx.sql
    .updateTable('column_statistics')
    .set({ partition_key: to })
    .where('table_id', '=', tableId)
    .where('partition_key', '=', from)
    .execute();
}

/** The `partition_key` of each name. No partition has the key that a value of the wrong type gets. */
function keysOf(table: Table, partitions: readonly (string | undefined)[]): Map<string | undefined, string> {
  const managed = partitions.some((name) => name !== undefined) ? requireManaged(table) : undefined;
  const keyOf = (name: string | undefined): string =>
    managed && name !== undefined ? (sortKeyOf(managed.scheme, completeValues(managed, name)) ?? '?') : '';
  return new Map([...new Set(partitions)].map((name) => [name, keyOf(name)]));
}

export class ColumnStatistics {
  readonly #db: Database;
  readonly #catalog: Catalog;

  constructor(db: Database, catalog: Catalog) {
    this.#db = db;
    this.#catalog = catalog;
  }

  /** Those that exist. An undefined partition stands for the whole table. */
  async get(
    caller: Caller,
    name: Name,
    partitions: readonly (string | undefined)[],
    columns: readonly string[],
  ): Promise<ColumnEntry[]> {
    const db = this.#db;
    const table = await this.#catalog.entities.resolveTable(caller, name, 'read');
    const pause = pacer(caller.signal);
    const entries: ColumnEntry[] = [];
    for (const some of chunks([...new Set(partitions)], Math.ceil(BATCH_SIZE / Math.max(1, columns.length)))) {
      const names = new Map([...keysOf(table, some)].map(([partition, key]) => [key, partition]));
      const { rows } = await sql<{ key: string; column: string; data: string }>`
        select partition_key as "key", column_name as "column", data from column_statistics
        where table_id = ${table.id} and ${isAmong(db, 'partition_key', [...names.keys()])}
          and ${isAmong(db, 'column_name', columns)}
        order by partition_key, column_name`.execute(db.sql);
      for (const { key, column, data } of rows) entries.push({ partition: names.get(key), column, data });
      await pause();
    }
    return entries;
  }

  /** One transaction. Other columns keep what they have. A partition that does not exist is `not-found`. */
  async put(caller: Caller, name: Name, entries: readonly ColumnEntry[]): Promise<void> {
    const table = await this.#catalog.entities.resolveTable(caller, name, 'write');
    if (entries.length === 0) return;
    const pause = pacer(caller.signal);
    await this.#db.transaction(async (tx) => {
      for (const some of chunks(entries, ENTRIES_AT_ONCE)) {
        const keys = await holdPartitions(
          tx,
          table,
          some.map(({ partition }) => partition),
        );
        const rows = new Map(
          some.map(({ partition, column, data }) => {
            const key = keys.get(partition) ?? '';
            return [`${key}\0${column}`, { table_id: table.id, partition_key: key, column_name: column, data }];
          }),
        );
        await tx.sql
          .insertInto('column_statistics')
          .values([...rows.values()])
          .onConflict((clash) =>
            clash.columns(['table_id', 'partition_key', 'column_name']).doUpdateSet({ data: sql`excluded.data` }),
          )
          .execute();
        await pause();
      }
      const detail = { stored: entries.length, partition: entries[0]?.partition };
      await record(tx, { caller, action: 'table.statistics', subject: table, detail });
    });
  }

  /** Of one column, or of all. Returns whether there were any. */
  async remove(caller: Caller, name: Name, partition: string | undefined, column?: string): Promise<boolean> {
    const table = await this.#catalog.entities.resolveTable(caller, name, 'write');
    return this.#db.transaction(async (tx) => {
      const keys = await holdPartitions(tx, table, [partition]);
      const { numDeletedRows } = await tx.sql
        .deleteFrom('column_statistics')
        .where('table_id', '=', table.id)
        .where('partition_key', '=', keys.get(partition) ?? '')
        .$if(column !== undefined, (query) => query.where('column_name', '=', column ?? ''))
        .executeTakeFirstOrThrow();
      const removed = Number(numDeletedRows);
      if (removed === 0) return false;
      await record(tx, { caller, action: 'table.statistics', subject: table, detail: { removed, partition } });
      return true;
    });
  }
}

/** Keeps the table and these partitions from being dropped until the transaction ends, and gives their keys. */
async function holdPartitions(
  tx: Transaction,
  table: Table,
  partitions: readonly (string | undefined)[],
): Promise<Map<string | undefined, string>> {
  const keys = keysOf(table, partitions);
  const named = [...keys].filter(([, key]) => key !== '');
  if (named.length === 0) {
    await holdAgainstDrop(tx, table);
    return keys;
  }
  const stored = await (await PartitionWriter.open(tx, table)).find(named.map(([, key]) => key));
  const missing = named.find(([, key]) => !stored.has(key));
  if (missing) throw notFound('partition', missing[0] ?? '');
  return keys;
}
