// What is known from the last reading of each table, and which tables have changed since.
import { type SqlBool, sql } from 'kysely';
import type { Queryable, Transaction } from '../../db/database.js';
import type { EntityRow } from '../../db/entity-rows.js';
import { keepOnlySources, needsItsFiles } from './borrowings.js';

declare module '../../db/tables.js' {
  interface Tables {
    table_reads: {
      table_id: number;
      /** Rises with each reading, so that of two servers that read one table at once only one stores its result. */
      revision: number;
      /** The sources that need not be read again, with blanks between them. */
      sources: string;
      /** Why a part of the table could not be read. */
      problem: string | null;
    };
  }
}

export interface TableRead {
  readonly revision: number;
  readonly sources: ReadonlySet<string>;
  readonly problem?: string;
}

/** Written out, since the database uses the partial index only for a literal. */
const isUnread = sql<SqlBool>`unread = 1`;

/** The next tables of a format that have changed since they were read, by id. */
export async function unreadTables(db: Queryable, format: string, after: number, limit: number): Promise<number[]> {
  const rows = await db.sql
    .selectFrom('entities')
    .select(['id', sql<number>`case when ${needsItsFiles} then 1 else 0 end`.as('needs')])
    .where(isUnread)
    .where('format', '=', format)
    .where('id', '>', after)
    .orderBy('id')
    .limit(limit)
    .execute();
  // Tables that are gone for good would otherwise be met again on every pass.
  const ended = rows.flatMap(({ id, needs }) => (needs ? [] : id));
  if (ended.length > 0) {
    await db.sql
      .updateTable('entities')
      .set({ unread: 0 })
      .where('id', 'in', ended)
      .where(sql<SqlBool>`not ${needsItsFiles}`)
      .execute();
  }
  return rows.map(({ id }) => id);
}

/** A table's record, if it is still to be read. */
export function unreadRow(db: Queryable, id: number): Promise<EntityRow | undefined> {
  return db.sql
    .selectFrom('entities')
    .selectAll()
    .where('id', '=', id)
    .where(isUnread)
    .where(needsItsFiles)
    .executeTakeFirst();
}

export async function lastRead(db: Queryable, tableId: number): Promise<TableRead> {
  const row = await db.sql.selectFrom('table_reads').selectAll().where('table_id', '=', tableId).executeTakeFirst();
  return {
    revision: row?.revision ?? 0,
    sources: new Set(row?.sources.split(' ')),
    problem: row?.problem ?? undefined,
  };
}

/** Stores a reading of one version of a table. Returns false if another was stored since `read.revision`. */
export async function saveRead(
  tx: Transaction,
  table: Pick<EntityRow, 'id' | 'version'>,
  read: TableRead,
): Promise<boolean> {
  const next = { revision: read.revision + 1, sources: [...read.sources].join(' '), problem: read.problem ?? null };
  const saved = await tx.sql
    .insertInto('table_reads')
    .values({ table_id: table.id, ...next })
    .onConflict((clash) => clash.column('table_id').doUpdateSet(next).where('table_reads.revision', '=', read.revision))
    .returning('table_id')
    .executeTakeFirst();
  if (!saved) return false;
  // A source that could not be read may name anything that is known so far.
  if (read.problem === undefined) await keepOnlySources(tx, table.id, read.sources);
  await tx.sql
    .updateTable('entities')
    .set({ unread: 0 })
    .where('id', '=', table.id)
    .where('version', '=', table.version)
    .execute();
  return true;
}

/** A file that was missing or damaged may have been put back since. */
export async function retryFailedReads(db: Queryable): Promise<void> {
  const failed = db.sql.selectFrom('table_reads').select('table_id').where('problem', 'is not', null);
  await db.sql.updateTable('entities').set({ unread: 1 }).where('id', 'in', failed).execute();
}
