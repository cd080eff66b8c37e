import { type SqlBool, sql } from 'kysely';
import type { Database } from '../db/database.js';
import { giveWay, pacer } from '../support/pacing.js';
import type { Task, TaskOutcome } from '../tasks/task.js';

const BATCH_SIZE = 100;

/** Deletes one batch of the rows that a feature keeps for some tables. Returns whether any may be left. */
export type ForgetHook = (tableIds: readonly number[]) => Promise<boolean>;

/**
 * Removes the records of a drop once nothing of it can be restored. Rows of other tables that refer to an entity go
 * with it, after `hooks` have taken those that are too many for one statement. The ledger keeps its history.
 */
export async function forgetDropped(
  db: Database,
  task: Task<null>,
  hooks: readonly ForgetHook[],
): Promise<TaskOutcome> {
  const tables = db.sql.selectFrom('entities').where('drop_id', '=', task.key);
  const soonest = tables.where('restorable_until', 'is not', null).orderBy('restorable_until');
  const due = soonest.select('id').where('restorable_until', '<=', Date.now()).limit(BATCH_SIZE);
  // While deletions are paused, a table can be restored even after its retention. A `restorable_until` of 0 forbids
  // that too, so that no table comes back after some of its rows have been removed below.
  const ended = await db.sql
    .updateTable('entities')
    .set({ restorable_until: 0 })
    .where('id', 'in', due)
    .where('drop_id', '=', task.key)
    .returning('id')
    .execute();
  const ids = ended.map(({ id }) => id);
  if (ids.length > 0) {
    for (const hook of hooks) if (await hook(ids)) return { runAgainIn: 0 };
    await db.sql.deleteFrom('entities').where('id', 'in', ids).execute();
  }
  if (ids.length === BATCH_SIZE) return { runAgainIn: 0 };

  await removeEmptyContainers(db, task.signal);
  const next = await soonest.select('restorable_until').limit(1).executeTakeFirst();
  return next && { runAgainIn: Math.max(0, (next.restorable_until ?? 0) - Date.now()) };
}

/** A child that is not marked as dropped belongs to a cascade that is still under way. Each sort has its own index. */
const isEmpty = sql<SqlBool>`
  not exists (select 1 from entities child where child.parent_id = entities.id and child.drop_id is not null)
  and not exists (select 1 from entities child where child.parent_id = entities.id and child.drop_id is null)`;
const isDroppedContainer = sql<SqlBool>`drop_id is not null and is_relation = 0`;

/** A dropped container is kept only for the tables in it, which may be from another drop. */
async function removeEmptyContainers(db: Database, signal: AbortSignal): Promise<void> {
  const pause = pacer(signal, giveWay);
  const containers = db.sql
    .selectFrom('entities')
    .select(['id', isEmpty.as('empty')])
    .where(isDroppedContainer);
  // Each pass may leave the parents of those that it removed empty.
  for (let removed = true; removed; ) {
    removed = false;
    for (let after: number | undefined = 0; after !== undefined; await pause()) {
      const rows = await containers.where('id', '>', after).orderBy('id').limit(BATCH_SIZE).execute();
      const ids = rows.flatMap(({ id, empty }) => (empty ? id : []));
      if (ids.length > 0)
        await db.sql.deleteFrom('entities').where('id', 'in', ids).where(isDroppedContainer).execute();
      removed ||= ids.length > 0;
      after = rows[BATCH_SIZE - 1]?.id;
    }
  }
}
