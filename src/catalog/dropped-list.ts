import { isAllowed } from '../access/authorize.js';
import type { Queryable } from '../db/database.js';
import { withParents } from '../db/entity-rows.js';
import { readFlag } from '../db/flags.js';
import type { Caller } from '../model/caller.js';
import { asTable, type Table } from '../model/entity.js';
import { leafOf, type Name } from '../model/names.js';
import { giveWay, pacer } from '../support/pacing.js';
import { dropIsFinished, waitForCascades } from './cascades.js';

const ROWS_AT_ONCE = 200;

export interface DroppedTable {
  readonly table: Table;
  readonly droppedBy: string;
  readonly droppedAt: number;
  readonly restorableUntil: number;
}

/** Where a list of dropped tables has got to. */
export type DroppedPosition = readonly [droppedAt: number, id: number];

/**
 * A dropped table can no longer be restored if its retention ended by this time. While deletions are paused, as after a
 * restore from a backup, it is 0, so that no retention runs out.
 */
export async function expiryHorizon(db: Queryable): Promise<number> {
  return (await readFlag(db, 'deletions-paused')) === undefined ? Date.now() : 0;
}

/** The tables at or below a name, which may itself be dropped, that can be restored. The latest drop comes first. */
export async function* restorableTables(
  db: Queryable,
  caller: Caller,
  within: Name | undefined,
  after: DroppedPosition = [Number.MAX_SAFE_INTEGER, 0],
): AsyncIterable<DroppedTable> {
  await waitForCascades(db, caller.signal, within);
  const exact = within?.kind === 'table';
  const matches = (path: readonly string[]): boolean =>
    !within ||
    ((exact ? path.length === within.path.length : path.length > within.path.length) &&
      within.path.every((part, i) => part === path[i]));
  const horizon = await expiryHorizon(db);
  const pause = pacer(caller.signal, giveWay);
  // Rows are passed over here and not in the query, which could otherwise read any number of them in one go.
  const latest = db.sql
    .selectFrom('entities')
    .selectAll()
    .select(dropIsFinished.as('finished'))
    .where('restorable_until', 'is not', null)
    .$if(exact, (query) => query.where('name', '=', within ? leafOf(within) : ''))
    .orderBy('dropped_at', 'desc')
    .orderBy('id', 'desc')
    .limit(ROWS_AT_ONCE);
  for (let [at, id] = after; ; await pause()) {
    const read = await latest.where((is) => is(is.refTuple('dropped_at', 'id'), '<', is.tuple(at, id))).execute();
    const rows = read.filter((row) => row.finished && (row.restorable_until ?? 0) > horizon);
    const entities = await withParents(db, rows);
    for (const row of rows) {
      const entity = entities.get(row.id);
      if (!entity || !matches(entity.name.path) || !isAllowed(caller, entity, 'read')) continue;
      const times = { droppedAt: row.dropped_at ?? 0, restorableUntil: row.restorable_until ?? 0 };
      yield { table: asTable(entity), droppedBy: row.dropped_by ?? '', ...times };
    }
    const last = read[ROWS_AT_ONCE - 1];
    if (!last) return;
    [at, id] = [last.dropped_at ?? 0, last.id];
  }
}
