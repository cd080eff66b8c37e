// A cascade marks its top entity as dropped, which hides all that lies below, and then drops those entities in steps.
// It is unfinished for as long as it has a task. The few operations that could tell the difference wait here.
import { setTimeout as sleep } from 'node:timers/promises';
import { type SqlBool, sql } from 'kysely';
import type { Queryable, Transaction } from '../db/database.js';
import { readRows, withParents } from '../db/entity-rows.js';
import { statement } from '../db/statement.js';
import { findOverlaps } from '../ledger/overlaps.js';
import { readRow } from '../ledger/rows.js';
import { type Entity, lineage } from '../model/entity.js';
import { unavailable } from '../model/errors.js';
import { contains } from '../model/location.js';
import type { Name } from '../model/names.js';

/** A task's key is the id of its drop, and its payload has the top entity as `top`. */
export const CASCADE_TASK = 'entity.cascade';
const POLL_INTERVAL = 100;

/** Whether a dropped row of `entities` belongs to a drop that has finished. */
export const dropIsFinished = sql<SqlBool>`drop_id not in (select key from tasks where kind = ${CASCADE_TASK})`;

const selectUnfinished = statement((db, { kind }: { kind: string }) =>
  db.sql.selectFrom('tasks').select(['payload', 'last_error']).where('kind', '=', kind),
);

export async function isUnfinished(db: Queryable, dropId: string): Promise<boolean> {
  const task = db.sql.selectFrom('tasks').select('id').where('kind', '=', CASCADE_TASK).where('key', '=', dropId);
  return (await task.executeTakeFirst()) !== undefined;
}

/** Removes the task even if a worker has it, so that the last step and the cascade's end are one transaction. */
export async function markFinished(tx: Transaction, dropId: string): Promise<void> {
  await tx.sql.deleteFrom('tasks').where('kind', '=', CASCADE_TASK).where('key', '=', dropId).execute();
}

async function load(db: Queryable, ids: readonly number[]): Promise<Entity[]> {
  return [...(await withParents(db, await readRows(db, ids))).values()];
}

/** Waits until none of the unfinished cascades, known by their top entities, is one that `matters`. */
async function waitFor(db: Queryable, signal: AbortSignal, matters: (top: Entity) => Promise<boolean>): Promise<void> {
  for (;;) {
    let waiting = false;
    for (const { payload, last_error } of (await selectUnfinished(db, { kind: CASCADE_TASK })).rows) {
      const [top] = await load(db, [JSON.parse(payload).top.id]);
      if (!top || !(await matters(top))) continue;
      if (last_error)
        throw unavailable(`The drop of a ${top.name.kind} is held up, and will be retried: ${last_error}`);
      waiting = true;
    }
    if (!waiting) return;
    await sleep(POLL_INTERVAL, undefined, { signal });
  }
}

/** Waits for the cascades above or below a name, or for all of them. */
export function waitForCascades(db: Queryable, signal: AbortSignal, name: Name | undefined): Promise<void> {
  return waitFor(db, signal, async (top) => top.name.path.every((part, i) => part === (name?.path[i] ?? part)));
}

/** Waits for the cascades that have yet to let go of a location at, above or below a resolved path. */
export function waitForCascadesAt(
  db: Queryable,
  signal: AbortSignal,
  resolved: string,
  claimant: 'table' | 'container' = 'table',
): Promise<void> {
  return waitFor(db, signal, async (top) => {
    const ids: number[] = [];
    for (const { what, kind, id, path } of await findOverlaps(db, resolved, '')) {
      // A catalog's or schema's location is refused only if it lies inside a table's, so no other overlap is waited
      // for.
      if (claimant === 'container' && (what === 'base' || !contains(path, resolved))) continue;
      if (kind === 'live') ids.push((await readRow(db, id))?.table_id ?? 0);
      if (what !== 'base') continue;
      const containers = db.sql.selectFrom('entities').select('id').where('base', '=', path);
      for (const row of await containers.where('drop_id', 'is', null).execute()) ids.push(row.id);
    }
    return (await load(db, ids)).some((holder) => lineage(holder).some(({ id }) => id === top.id));
  });
}
