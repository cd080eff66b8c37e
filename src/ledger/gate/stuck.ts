import type { Database, Queryable } from '../../db/database.js';
import { readRows, withParents } from '../../db/entity-rows.js';
import { readFlag } from '../../db/flags.js';
import { record } from '../../events/record.js';
import { systemCaller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { messageOf } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { maskPatterns } from '../../support/secrets.js';
import type { Task } from '../../tasks/task.js';
import type { Phase } from '../reclaimer.js';
import type { LedgerRow } from '../rows.js';
import { readDeletion } from './queue.js';

declare module '../../events/record.js' {
  interface EventDetails {
    /** `id` and `location` are absent for files that a live table no longer needs. */
    'location.stuck': { id?: string; location?: string | null; phase: Phase; error: string };
  }
}

async function tableOfDeletion(db: Queryable, id: string): Promise<Entity | undefined> {
  const tableId = (await readDeletion(db, 'id', id))?.table_id ?? 0;
  return (await withParents(db, await readRows(db, [tableId]))).get(tableId);
}

/** Records that a deletion or a release has failed: once, however often it is retried. */
export async function recordStuck(
  db: Database,
  task: Task<null>,
  phase: Phase,
  row: LedgerRow | undefined,
  error: unknown,
): Promise<void> {
  // Neither a server that stops nor a pause is a fault of the storage or the provider.
  if (task.signal.aborted || (await readFlag(db, 'deletions-paused')) !== undefined) return;
  const subject = row?.table_name ?? (await tableOfDeletion(db, task.key));
  if (!subject) return;
  const caller = systemCaller(`${task.key}/${phase}`);
  const earlier = db.sql
    .selectFrom('audit')
    .select('id')
    .where('name', '=', typeof subject === 'string' ? subject : formatName(subject.name))
    .where('action', '=', 'location.stuck')
    .where('request_id', '=', caller.requestId)
    .orderBy('id', 'desc')
    .limit(1);
  if (task.attempts > 0 && (await earlier.executeTakeFirst())) return;
  const detail = { id: row?.id, location: row?.location, phase, error: maskPatterns(messageOf(error)).slice(0, 500) };
  await db.transaction(async (tx) => {
    await task.confirm(tx);
    await record(tx, { caller, action: 'location.stuck', subject, within: row?.catalog_id, detail });
  });
}
