import type { Queryable } from '../db/database.js';
import { giveWay, pacer } from '../support/pacing.js';
import { TASK_KINDS } from './reclaimer.js';

const ROWS_AT_ONCE = 200;
/**
 * Two sorts of released row still guard files. A new path avoids one where a worker that lost its lease may be deleting,
 * and the commit of a staged create is refused if its row was abandoned. No worker or client waits for this long.
 */
const GUARD_TIME = 365 * 86_400_000;

/** Removes the released rows whose retention ended more than `retention` ago, and that nothing consults any more. */
export async function trimReleasedRows(db: Queryable, retention: number, signal: AbortSignal): Promise<void> {
  const now = Date.now();
  const pause = pacer(signal, giveWay);
  const oldest = db.sql
    .selectFrom('ledger')
    .select(['id', 'created_at', 'state'])
    .where('created_at', '<', now - retention)
    .orderBy('created_at')
    .orderBy('id')
    .limit(ROWS_AT_ONCE);
  const needless = db.sql
    .deleteFrom('ledger')
    .where('due_at', '<', now - retention)
    .where((is) => is('due_at', '<', now - GUARD_TIME).or(is('taken_over', '=', 0).and('reason', '!=', 'abandoned')))
    // An undrop must learn that a location has gone to another table, and a provider may have yet to be told.
    .where((is) => is.not(is.exists(is.selectFrom('entities').select('id').whereRef('id', '=', 'ledger.table_id'))))
    .where((is) =>
      is.not(
        is.exists(
          is.selectFrom('tasks').select('id').where('kind', 'in', TASK_KINDS).whereRef('key', '=', 'ledger.id'),
        ),
      ),
    );
  for (let query = oldest; ; await pause()) {
    const rows = await query.execute();
    // A released row never takes another state.
    const ids = rows.flatMap(({ id, state }) => (state === 'released' ? id : []));
    if (ids.length > 0) await needless.where('id', 'in', ids).execute();
    const last = rows[ROWS_AT_ONCE - 1];
    if (!last) return;
    query = oldest.where((is) => is(is.refTuple('created_at', 'id'), '>', is.tuple(last.created_at, last.id)));
  }
}
