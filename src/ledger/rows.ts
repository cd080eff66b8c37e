import type { Selectable, Updateable } from 'kysely';
import type { Queryable } from '../db/database.js';
import type { LedgerState, LedgerTable } from '../db/tables.js';
import type { TableIdentifier } from '../model/names.js';
import type { Properties } from '../model/properties.js';

export type LedgerRow = Selectable<LedgerTable>;

/** What a row knows about its table, whose catalog may be gone by the time of the reclaim. */
export interface LedgerContext {
  readonly tableIdentifier: TableIdentifier;
  readonly format: string;
  readonly tableProperties: Properties;
  readonly schemaProperties: Properties;
  /** As they were when the location was issued, so that the release reaches whoever issued it. */
  readonly catalogProperties: Properties;
  readonly existingData: boolean;
  readonly principal: string;
  /** By `gc.enabled=false`. */
  readonly deletionBlocked: boolean;
  /** Once a create has ended unfinished: the ids of the catalog and the schemas that its table was to be in. */
  readonly ancestors?: readonly number[];
  /** What Lakewarden deleted there, once it has finished. */
  readonly deleted?: { readonly files: number; readonly bytes: number };
  /** Present from the drop on. */
  readonly dropped?: {
    readonly catalogProperties: Properties;
    /** The ids of the entities above the table. */
    readonly ancestors: readonly number[];
    /** The table's last location, which its lock is derived from. */
    readonly location: string;
  };
}

export const RESERVING_STATES: readonly LedgerState[] = ['pending', 'live', 'restorable', 'reclaiming'];

export function contextOf(row: Pick<LedgerRow, 'context'>): LedgerContext {
  return JSON.parse(row.context);
}

export function readRow(db: Queryable, id: string): Promise<LedgerRow | undefined> {
  return db.sql.selectFrom('ledger').selectAll().where('id', '=', id).executeTakeFirst();
}

export function rowsOfTable(db: Queryable, tableId: number): Promise<LedgerRow[]> {
  return db.sql.selectFrom('ledger').selectAll().where('table_id', '=', tableId).orderBy('created_at').execute();
}

export async function liveRowsOfTable(db: Queryable, tableId: number): Promise<LedgerRow[]> {
  return (await rowsOfTable(db, tableId)).filter(({ state }) => state === 'live');
}

/** The only way a row changes: a compare-and-swap on its state. Undefined if it was in another state. */
export function transition(
  db: Queryable,
  id: string,
  from: LedgerState,
  change: Updateable<LedgerTable>,
): Promise<LedgerRow | undefined> {
  return db.sql
    .updateTable('ledger')
    .set(change)
    .where('id', '=', id)
    .where('state', '=', from)
    .returningAll()
    .executeTakeFirst();
}

/** Whether Lakewarden itself still has files to delete there. */
export function hasFilesToDelete(row: LedgerRow): boolean {
  return row.purge === 1 && row.deletes_data === 0 && row.data_deleted === 0 && row.resolved !== null;
}
