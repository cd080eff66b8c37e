import { sql } from 'kysely';
import type { Database } from '../db/database.js';
import type { TaskOutcome } from '../tasks/task.js';

const BATCH_SIZE = 100;

/** Deletes one batch of the rows that a feature keeps for some tables. Returns whether any may be left. */
export type ForgetHook = (tableIds: readonly number[]) => Promise<boolean>;

/**
 * Removes the records of a drop once nothing of it can be restored. Rows of other tables that refer to an entity go
 * with it, after `hooks` have taken those that are too many for one statement. The ledger keeps its history.
 */
export async function forgetDropped(db: Database, dropId: string, hooks: readonly ForgetHook[]): Promise<TaskOutcome> {
  const tables = db.sql.selectFrom('entities').where('drop_id', '=', dropId).where('is_relation', '=', 1);
  const due = tables.select('id').where('restorable_until', '<=', Date.now()).limit(BATCH_SIZE);
  // A pause lets an undrop outlast any retention but this one, and a table must not come back with half its rows.
  const ended = await db.sql
    .updateTable('entities')
    .set({ restorable_until: 0 })
    .where('id', 'in', due)
    .where('drop_id', '=', dropId)
    .returning('id')
    .execute();
  const ids = ended.map(({ id }) => id);
  if (ids.length > 0) {
    for (const hook of hooks) if (await hook(ids)) return { runAgainIn: 0 };
    await db.sql.deleteFrom('entities').where('id', 'in', ids).execute();
  }
  if (ids.length === BATCH_SIZE) return { runAgainIn: 0 };

  // A dropped container is kept only for the tables in it, which may be from another drop.
  for (let pruned = 1n; pruned > 0n; ) {
    const result = await sql`
      delete from entities where drop_id is not null and is_relation = 0
      and not exists (select 1 from entities child where child.parent_id = entities.id and child.drop_id is not null)
    `.execute(db.sql);
    pruned = result.numAffectedRows ?? 0n;
  }
  const next = await tables.select('restorable_until').orderBy('restorable_until').limit(1).executeTakeFirst();
  return next && { runAgainIn: Math.max(0, (next.restorable_until ?? 0) - Date.now()) };
}
