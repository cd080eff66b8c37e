import { setImmediate } from 'node:timers/promises';
import { type Insertable, sql } from 'kysely';
import type { Entities } from '../catalog/entities.js';
import type { Database, Queryable, Transaction } from '../db/database.js';
import { holdAgainstDrop } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import { auditOfRow } from '../model/audit.js';
import type { Caller } from '../model/caller.js';
import type { Audit, Entity } from '../model/entity.js';
import { invalid, LakewardenError } from '../model/errors.js';
import { checkName, isPrintable, type Name } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import { parseJson, stringifyJson } from '../support/json.js';
import type { StatisticsTable } from './tables.js';

declare module '../events/record.js' {
  interface EventDetails {
    'statistics.update': undefined;
    'statistics.drop': undefined;
  }
}

/** Stands for the whole table where a partition's name would. */
export const WHOLE_TABLE = '';
const PREFIX = 'custom-';
const FORGET_BATCH_SIZE = 5000;
const ROWS_PER_INSERT = 1000;
const PARTITIONS_PER_TRANSACTION = 500;
/** With the statistic's name, it must fit an index entry on PostgreSQL. */
const MAX_PARTITION_NAME_BYTES = 1500;

export interface Statistic {
  readonly partition: string;
  readonly name: string;
  readonly value: unknown;
  readonly audit: Audit;
}

/** Values by partition, and then by name. */
type StatisticUpdates = readonly (readonly [partition: string, values: Readonly<Record<string, unknown>>])[];

interface PartitionRange {
  readonly from?: string;
  readonly to?: string;
  readonly fromInclusive: boolean;
  readonly toInclusive: boolean;
}

export function isStorablePartition(name: string): boolean {
  return isPrintable(name) && Buffer.byteLength(name) <= MAX_PARTITION_NAME_BYTES;
}

function checkNames(partition: string, names: readonly string[], refusal: 'invalid' | 'unsupported'): void {
  if (!isStorablePartition(partition)) {
    throw invalid(`A partition's name must be printable, and at most ${MAX_PARTITION_NAME_BYTES} bytes long`);
  }
  for (const name of names) {
    checkName('statistic', name);
    if (name.startsWith(PREFIX)) continue;
    const message = `Only statistics whose names start with ${PREFIX} can be changed, not '${name}'`;
    throw new LakewardenError(refusal, message, { subject: { kind: 'statistic', name } });
  }
}

const hasNull = (value: unknown): boolean =>
  typeof value === 'object' && (!value || Object.values(value).some(hasNull));

async function upsert(tx: Transaction, caller: Caller, table: Entity, updates: StatisticUpdates): Promise<void> {
  const rows = new Map<string, Insertable<StatisticsTable>>();
  const common = { table_id: table.id, created_by: caller.principal, created_at: Date.now() };
  for (const [partition, values] of updates) {
    for (const [name, value] of Object.entries(values)) {
      rows.set(`${partition}\0${name}`, { ...common, partition_name: partition, name, value: stringifyJson(value) });
    }
  }
  await holdAgainstDrop(tx, table);
  for (const some of chunks([...rows.values()], ROWS_PER_INSERT)) {
    await tx.sql
      .insertInto('statistics')
      .values(some)
      .onConflict((conflict) =>
        conflict.columns(['table_id', 'partition_name', 'name']).doUpdateSet(({ ref }) => ({
          value: ref('excluded.value'),
          modified_by: ref('excluded.created_by'),
          modified_at: ref('excluded.created_at'),
        })),
      )
      .execute();
  }
}

/** Named values kept for a table and its partitions, for other tools to read. The scheduler measures for itself. */
export class Statistics {
  readonly #db: Database;
  readonly #entities: Entities;

  constructor(db: Database, entities: Entities) {
    this.#db = db;
    this.#entities = entities;
  }

  /** The table's own, or with a range those of its partitions, in the order of their names' UTF-8 bytes. */
  async list(caller: Caller, name: Name, range?: PartitionRange): Promise<Statistic[]> {
    const table = await this.#entities.resolve(caller, name, 'read');
    let query = this.#db.sql
      .selectFrom('statistics')
      .selectAll()
      .where('table_id', '=', table.id)
      .where('partition_name', range ? '>' : '=', WHOLE_TABLE)
      .orderBy('partition_name')
      .orderBy('name');
    for (const bound of [range?.from, range?.to]) checkNames(bound ?? '', [], 'invalid');
    if (range?.from !== undefined) query = query.where('partition_name', range.fromInclusive ? '>=' : '>', range.from);
    if (range?.to !== undefined) query = query.where('partition_name', range.toInclusive ? '<=' : '<', range.to);
    return (await query.execute()).map((row) => ({
      partition: row.partition_name,
      name: row.name,
      value: parseJson(row.value),
      audit: auditOfRow(row),
    }));
  }

  /** All or nothing. */
  async update(caller: Caller, name: Name, updates: StatisticUpdates): Promise<void> {
    const table = await this.#entities.resolve(caller, name, 'write');
    for (const [partition, values] of updates) {
      checkNames(partition, Object.keys(values), 'invalid');
      // Gravitino's clients could not list the table's statistics afterwards.
      if (hasNull(values)) throw invalid("A statistic's value must not be or hold null");
    }
    await this.#db.transaction(async (tx) => {
      await upsert(tx, caller, table, updates);
      await record(tx, { caller, action: 'statistics.update', subject: table });
    });
  }

  /** Whether any of them existed. */
  async drop(
    caller: Caller,
    name: Name,
    drops: readonly (readonly [partition: string, names: readonly string[]])[],
  ): Promise<boolean> {
    const table = await this.#entities.resolve(caller, name, 'write');
    for (const [partition, names] of drops) checkNames(partition, names, 'unsupported');
    return this.#db.transaction(async (tx) => {
      let dropped = false;
      for (const [partition, names] of drops) {
        for (const some of chunks(names, ROWS_PER_INSERT)) {
          const { numDeletedRows } = await tx.sql
            .deleteFrom('statistics')
            .where('table_id', '=', table.id)
            .where('partition_name', '=', partition)
            .where('name', 'in', some)
            .executeTakeFirstOrThrow();
          dropped ||= numDeletedRows > 0;
        }
      }
      if (dropped) await record(tx, { caller, action: 'statistics.drop', subject: table });
      return dropped;
    });
  }

  /** Stores a whole measurement in short transactions, and drops those `names` from partitions that it lacks. */
  async replace(caller: Caller, table: Entity, names: readonly string[], updates: StatisticUpdates): Promise<void> {
    const started = Date.now();
    for (const some of chunks(updates, PARTITIONS_PER_TRANSACTION)) {
      caller.signal.throwIfAborted();
      await this.#db.transaction((tx) => upsert(tx, caller, table, some));
      await setImmediate();
    }
    await this.#db.transaction(async (tx) => {
      await tx.sql
        .deleteFrom('statistics')
        .where('table_id', '=', table.id)
        .where('name', 'in', names)
        .where((where) => where(where.fn.coalesce('modified_at', 'created_at'), '<', started))
        .execute();
      await record(tx, { caller, action: 'statistics.update', subject: table });
    });
  }
}

/** Deletes one batch of the statistics of tables that are gone. Returns whether any may be left. */
export async function forgetStatistics(db: Queryable, tableIds: readonly number[]): Promise<boolean> {
  const { numAffectedRows } = await sql`delete from statistics where (table_id, partition_name, name) in (
    select table_id, partition_name, name from statistics where table_id in (${sql.join(tableIds)}) limit ${FORGET_BATCH_SIZE}
  )`.execute(db.sql);
  return Number(numAffectedRows) === FORGET_BATCH_SIZE;
}
