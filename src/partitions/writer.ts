import { type RawBuilder, sql } from 'kysely';
import type { Queryable, Transaction } from '../db/database.js';
import { holdAgainstDrop } from '../db/entity-rows.js';
import { addReferences, removeReferences } from '../ledger/references/borrowings.js';
import type { Table } from '../model/entity.js';
import { conflict } from '../model/errors.js';
import { contains, normalizeLocation } from '../model/location.js';
import { formatName } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import type { PartitionIdentity } from './spec.js';
import { BATCH_SIZE, findPartitions, hasOwnLocations, isAmong, type StoredPartition } from './store.js';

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

function identityColumns({ key, directory, name }: PartitionIdentity): unknown[] {
  return [key, directory, name === directory ? null : name];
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

  /** Waits for the table's other writers, and refuses a table that was dropped, moved or converted meanwhile. */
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
      .select(['location', 'format'])
      .where('id', '=', table.id)
      .executeTakeFirstOrThrow();
    if (now.location !== table.location)
      throw conflict(`The location of ${formatName(table.name)} has changed. Try again`);
    if (now.format !== table.format) throw conflict(`${formatName(table.name)} now has the format ${now.format}`);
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
