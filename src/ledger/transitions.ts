// What can happen to a ledger row once it belongs to a table. Each change is a compare-and-swap on its state.
import { sql } from 'kysely';
import type { Queryable, Transaction } from '../db/database.js';
import { record } from '../events/record.js';
import { systemCaller } from '../model/caller.js';
import { blocksDeletion, enclosing, lineage, type Table } from '../model/entity.js';
import { conflict } from '../model/errors.js';
import { formatName, identifierOf, type Name, tableNameOf } from '../model/names.js';
import type { Task } from '../tasks/task.js';
import { deletionOfRow, NOTHING, readDeletion, report, type Subject, totalsOf } from './gate/queue.js';
import type { Reclaimer } from './reclaimer.js';
import type { Site } from './reservations.js';
import { contextOf, hasFilesToDelete, type LedgerContext, type LedgerRow, rowsOfTable, transition } from './rows.js';

export function subjectOf(row: LedgerRow): Subject {
  const table =
    row.table_id === null ? row.table_name : { id: row.table_id, name: tableNameOf(contextOf(row).tableIdentifier) };
  return { table, location: row.location ?? undefined };
}

/** Ends the deletion of a row's files, with an event for those that went. */
async function endDeletion(tx: Transaction, row: LedgerRow): Promise<void> {
  const deletion = await readDeletion(tx, 'ledger_id', row.id);
  if (deletion) await report(tx, deletion.id, subjectOf(row));
}

export interface Drop {
  readonly id: string;
  readonly at: number;
  readonly by: string;
  readonly retention: number;
  readonly keepFiles: boolean;
}

/** Its table was dropped. Returns false if the row was not live. */
export async function markDropped(
  tx: Transaction,
  reclaimer: Reclaimer,
  row: LedgerRow,
  table: Table,
  drop: Drop,
): Promise<boolean> {
  const context: LedgerContext = {
    ...contextOf(row),
    tableIdentifier: identifierOf(table.name),
    tableProperties: { ...table.properties, location: row.location ?? table.location },
    schemaProperties: table.parent.properties,
    deletionBlocked: blocksDeletion(table),
    dropped: {
      ancestors: lineage(table.parent).map(({ id }) => id),
      catalogProperties: enclosing(table, 'catalog').properties,
      location: table.location,
    },
  };
  const ended = await transition(tx, row.id, 'live', {
    state: drop.keepFiles ? 'kept' : drop.retention > 0 ? 'restorable' : 'reclaiming',
    purge: Number(!drop.keepFiles),
    reason: 'dropped',
    drop_id: drop.id,
    table_name: formatName(table.name),
    context: JSON.stringify(context),
    ended_at: drop.at,
    ended_by: drop.by,
    due_at: drop.at + drop.retention,
  });
  if (ended) await reclaimer.schedule(tx, ended, drop.retention);
  return ended !== undefined;
}

/** Its table was restored under `name`. Returns false if the reclaim has begun; the transaction must then fail. */
export async function markRestored(
  tx: Transaction,
  reclaimer: Reclaimer,
  row: LedgerRow,
  name: Name,
): Promise<boolean> {
  const notEnded = { reason: null, drop_id: null, ended_at: null, ended_by: null, due_at: null, purge: 0 };
  const revived = await transition(tx, row.id, row.state, { ...notEnded, state: 'live', table_name: formatName(name) });
  if (!revived || !(await reclaimer.cancel(tx, row.id))) return false;
  await endDeletion(tx, row);
  return true;
}

/** Its table has another format now. `identities` come from `identifyAgain`. */
export async function markConverted(
  tx: Transaction,
  tableId: number,
  format: string,
  identities: ReadonlyMap<string, string>,
): Promise<void> {
  for (const row of await rowsOfTable(tx, tableId)) {
    const context = JSON.stringify({ ...contextOf(row), format } satisfies LedgerContext);
    await transition(tx, row.id, 'live', { context, identity: identities.get(row.id) });
  }
}

/** The retention is over. An undrop that came first has ended the task's lease, or changed the row's state. */
export async function beginDeleting(tx: Transaction, id: string, task: Task<null>): Promise<LedgerRow | undefined> {
  const moved = await transition(tx, id, 'restorable', { state: 'reclaiming' });
  await task.confirm(tx);
  return moved;
}

/** A deletion may still arrive there, from a worker that lost its lease or a request that timed out. */
export async function markUncertain(db: Queryable, id: string): Promise<void> {
  await transition(db, id, 'reclaiming', { taken_over: 1 });
}

export async function finishDeleting(
  tx: Transaction,
  reclaimer: Reclaimer,
  row: LedgerRow,
  task: Task<null>,
): Promise<void> {
  const deleted = hasFilesToDelete(row);
  // The provider is told these counts, perhaps long after the deletion's own row has been removed.
  const deletion = deleted ? await readDeletion(tx, 'ledger_id', row.id) : undefined;
  const { files, bytes } = deletion ? totalsOf(deletion) : NOTHING;
  const context = JSON.stringify({ ...contextOf(row), deleted: { files, bytes } } satisfies LedgerContext);
  const change = deleted ? { data_deleted: 1, context } : { data_deleted: row.data_deleted };
  const moved = await transition(tx, row.id, 'reclaiming', change);
  if (!moved) throw conflict('The reclaim was given up');
  await task.confirm(tx);
  if (deleted) await endDeletion(tx, row);
  await reclaimer.schedule(tx, moved);
}

/**
 * The provider has accepted the release. If the row has changed since it was read, the release had outdated facts, so
 * the row stays as it is: whatever changed it has queued another release.
 */
export async function markProviderTold(tx: Transaction, row: LedgerRow): Promise<void> {
  const told = await tx.sql
    .updateTable('ledger')
    .set({ told: 1, state: sql`case when state = 'reclaiming' then 'released' else state end` })
    .where('id', '=', row.id)
    .where('purge', '=', row.purge)
    .where('location', row.location === null ? 'is' : '=', row.location)
    .where('state', 'in', ['reclaiming', 'kept', 'released'])
    .returning('id')
    .executeTakeFirst();
  if (!told || !row.deletes_data || !row.purge) return;
  await endDeletion(tx, row);
  const { table, location } = subjectOf(row);
  const reason = row.reason === 'abandoned' ? 'abandoned-create' : 'drop';
  const detail = { reason, location, byProvider: row.provider ?? undefined } as const;
  await record(tx, { caller: systemCaller(row.id), action: 'files.delete', subject: table, detail });
}

/** An operator wants a dropped table's files deleted now. Returns false if the row has changed since it was read. */
export async function reclaimNow(tx: Transaction, reclaimer: Reclaimer, row: LedgerRow): Promise<boolean> {
  const moved = await transition(tx, row.id, row.state, { state: 'reclaiming', purge: 1, told: 0, due_at: Date.now() });
  if (moved) await reclaimer.schedule(tx, moved);
  return moved !== undefined;
}

/** An operator wants even those files deleted that other tables need. */
export async function forceReclaim(tx: Transaction, row: LedgerRow): Promise<void> {
  const { id } = await deletionOfRow(tx, row);
  await tx.sql.updateTable('deletions').set({ forced: 1 }).where('id', '=', id).execute();
}

/** An operator gave up: a deletion leaves its files, and a release is no longer tried. False while one is running. */
export async function giveUp(tx: Transaction, reclaimer: Reclaimer, row: LedgerRow): Promise<boolean> {
  // Read again under the row's lock, since the reclaim may have moved on.
  const current = await transition(tx, row.id, row.state, { state: row.state });
  if (!current || !(await reclaimer.cancel(tx, row.id))) return false;
  await endDeletion(tx, current);
  if (row.state === 'restorable' || (row.state === 'reclaiming' && hasFilesToDelete(current))) {
    const kept = await transition(tx, row.id, row.state, { state: 'kept', purge: 0 });
    if (kept) await reclaimer.schedule(tx, kept, Math.max(0, (kept.due_at ?? 0) - Date.now()));
  } else if (row.state === 'reclaiming') {
    await transition(tx, row.id, 'reclaiming', { state: 'released' });
  }
  return true;
}

/** An operator vouches that what lies at the path now is the table's. Returns false if the row has changed. */
export async function confirmStorage(tx: Transaction, row: LedgerRow, found: Site): Promise<boolean> {
  return (await transition(tx, row.id, row.state, found)) !== undefined;
}
