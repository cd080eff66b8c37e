// What the rest of the server asks the ledger.
import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { Queryable } from '../db/database.js';
import type { LedgerState } from '../db/tables.js';
import { selfAndAncestors, withSlash } from '../model/location.js';
import { giveWay } from '../support/pacing.js';
import { isBelow } from './overlaps.js';
import { DELETE_TASK, TASK_KINDS } from './reclaimer.js';
import type { LedgerRow } from './rows.js';

interface RowFilter {
  readonly catalogId?: number;
  readonly states?: readonly LedgerState[];
  /** Only rows whose last attempt failed. */
  readonly stuck?: boolean;
  /** The rows of the live table with this id, and of dropped tables that had this name. */
  readonly table?: { readonly id: number | undefined; readonly name: string };
  /** Rows at, above or below this resolved path. */
  readonly around?: string;
  readonly after?: Pick<LedgerRow, 'created_at' | 'id'>;
  readonly limit: number;
}

/** Oldest first. */
export function searchRows(db: Queryable, filter: RowFilter): Promise<LedgerRow[]> {
  const { catalogId, states, stuck, table, around, after, limit } = filter;
  let query = db.sql.selectFrom('ledger').selectAll().orderBy('created_at').orderBy('id').limit(limit);
  if (catalogId !== undefined) query = query.where('catalog_id', '=', catalogId);
  if (states) query = query.where('state', 'in', states);
  if (stuck) {
    const failing = db.sql.selectFrom('tasks').select('key').where('kind', 'in', TASK_KINDS).where('attempts', '>', 0);
    query = query.where('id', 'in', failing);
  }
  if (table) {
    query = query.where((is) =>
      is.or([is('table_id', '=', table.id ?? -1), is('table_name', '=', table.name).and('state', '!=', 'live')]),
    );
  }
  if (around)
    query = query.where((is) => is.or([is('resolved', 'in', selfAndAncestors(around)), isBelow('resolved', around)]));
  if (after)
    query = query.where((is) => is(is.refTuple('created_at', 'id'), '>', is.tuple(after.created_at, after.id)));
  return query.execute();
}

/** At most two, which is enough to tell whether the start of an id is ambiguous. */
export function rowsStartingWith(db: Queryable, start: string): Promise<LedgerRow[]> {
  return db.sql
    .selectFrom('ledger')
    .selectAll()
    .where('id', '>=', start)
    .where('id', '<', `${start}g`)
    .limit(2)
    .execute();
}

export function countByState(
  db: Queryable,
  states: readonly LedgerState[],
  catalogId?: number,
): Promise<{ state: LedgerState; count: number }[]> {
  return db.sql
    .selectFrom('ledger')
    .select(({ fn }) => ['state', fn.countAll<number>().as('count')])
    .where('state', 'in', states)
    .$if(catalogId !== undefined, (query) => query.where('catalog_id', '=', catalogId ?? 0))
    .groupBy('state')
    .execute();
}

/** The resolved paths of the rows in some states, a batch at a time. */
export async function* pathsIn(db: Queryable, states: readonly LedgerState[]): AsyncIterable<string[]> {
  for (const state of states) {
    const next = db.sql
      .selectFrom('ledger')
      .select('resolved')
      .where('state', '=', state)
      .orderBy('resolved')
      .limit(1000);
    for (let after: string | undefined = ''; after !== undefined; await giveWay()) {
      const paths: string[] = (await next.where('resolved', '>', after).execute()).flatMap(
        ({ resolved }) => resolved ?? [],
      );
      yield paths;
      after = paths.at(-1);
    }
  }
}

/** The live table that has one of these resolved paths as a location. */
export async function tableAt(db: Queryable, paths: readonly string[]): Promise<number | undefined> {
  const live = db.sql
    .selectFrom('ledger')
    .select('table_id')
    .where('state', '=', 'live')
    .where('resolved', 'in', paths);
  return (await live.executeTakeFirst())?.table_id ?? undefined;
}

/** Those of some rows whose files are gone by now. */
export async function deletedAmong(db: Queryable, ids: readonly string[]): Promise<Set<string>> {
  if (ids.length === 0) return new Set();
  const gone = db.sql
    .selectFrom('ledger')
    .select('id')
    .where('id', 'in', ids)
    .where((is) => is('data_deleted', '=', 1).or(is('deletes_data', '=', 1).and('purge', '=', 1).and('told', '=', 1)));
  return new Set((await gone.execute()).map(({ id }) => id));
}

export async function countOfDrop(db: Queryable, dropId: string): Promise<number> {
  const rows = db.sql.selectFrom('ledger').where('drop_id', '=', dropId);
  return (await rows.select(({ fn }) => fn.countAll<number>().as('count')).executeTakeFirstOrThrow()).count;
}

/** The last error of each live table whose queued files could not be deleted, by the table's id. */
export async function heldUpDeletions(db: Queryable): Promise<Map<number | null, string | null>> {
  const rows = await db.sql
    .selectFrom('tasks')
    .innerJoin('deletions', 'deletions.id', 'tasks.key')
    .select(['table_id', 'last_error'])
    .where('kind', '=', DELETE_TASK)
    .where('attempts', '>', 0)
    .execute();
  return new Map(rows.map(({ table_id, last_error }) => [table_id, last_error]));
}

/** The ids of the tables with a trim whose files have not begun to go. */
export async function tablesWithQueuedTrims(db: Queryable): Promise<Set<number | null>> {
  const rows = await db.sql
    .selectFrom('deletions')
    .select('table_id')
    .distinct()
    .where('reason', '=', 'retention')
    .where('state', '=', 'queued')
    .execute();
  return new Set(rows.map(({ table_id }) => table_id));
}

/** `hasRowBelow` as a condition, for a query that computes the folder itself. */
export function anyRowBelow(folder: RawBuilder<unknown>, states: readonly LedgerState[]): RawBuilder<SqlBool> {
  return sql`exists (select 1 from ledger where state in (${sql.join(states.map(sql.lit))})
    and resolved >= ${folder} || '/' and resolved < ${folder} || '0')`;
}

export async function hasRowBelow(db: Queryable, resolved: string, states: readonly LedgerState[]): Promise<boolean> {
  const below = db.sql
    .selectFrom('ledger')
    .select('id')
    .where('state', 'in', states)
    .where(isBelow('resolved', resolved));
  return (await below.limit(1).executeTakeFirst()) !== undefined;
}

/** Whether a dropped table's files were left at, above or below a path. */
export async function hasKeptAround(db: Queryable, resolved: string): Promise<boolean> {
  const above = db.sql
    .selectFrom('ledger')
    .select('id')
    .where('state', '=', 'kept')
    .where('resolved', 'in', selfAndAncestors(resolved));
  return (await above.limit(1).executeTakeFirst()) !== undefined || hasRowBelow(db, resolved, ['kept']);
}

/** Whether a live table lies below a folder other than as a table of this schema, under its own name in any letter case. */
export async function hasStrayTableBelow(db: Queryable, folder: string, schemaId: number): Promise<boolean> {
  const stray = db.sql
    .selectFrom('ledger')
    .innerJoin('entities', 'entities.id', 'table_id')
    .select('ledger.id')
    .where('state', '=', 'live')
    .where(isBelow('resolved', folder))
    .where(sql<SqlBool>`not (parent_id = ${schemaId} and lower(resolved) = lower(${withSlash(folder)} || name))`);
  return (await stray.limit(1).executeTakeFirst()) !== undefined;
}
