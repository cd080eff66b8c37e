import type { Selectable } from 'kysely';
import type { Database, Queryable } from '../db/database.js';
import type { Tables } from '../db/tables.js';
import { HOUR } from '../support/duration.js';
import type { TaskOutcome } from '../tasks/task.js';
import { placeEvents } from './positions.js';

export type EventRow = Selectable<Tables['audit']>;

export interface EventFilter {
  /** Only the events of this entity. With `name`, those of either. */
  readonly entityId?: number;
  /** Only the events of whatever has had this name, through its renames. */
  readonly name?: string;
  readonly principal?: string;
  /** Such as `table.drop`. */
  readonly action?: string;
  /** Times in milliseconds. `since` is included, and `until` is not. */
  readonly since?: number;
  readonly until?: number;
  /** Only events with a lower id. */
  readonly before?: number;
  readonly limit: number;
}

const BATCH_SIZE = 5000;

/** Newest first. It checks no access. */
export async function searchEvents(db: Queryable, filter: EventFilter): Promise<EventRow[]> {
  const { entityId, name, principal, action, since, until, before, limit } = filter;
  let query = db.sql.selectFrom('audit').selectAll().orderBy('id', 'desc').limit(limit);
  if (name !== undefined) {
    const named = await db.sql.selectFrom('audit').select('entity_id').distinct().where('name', '=', name).execute();
    const ids = [entityId ?? 0, ...named.flatMap((row) => row.entity_id ?? [])];
    query = query.where((is) => is('entity_id', 'in', ids).or('name', '=', name));
  } else if (entityId !== undefined) query = query.where('entity_id', '=', entityId);
  if (principal !== undefined) query = query.where('principal', '=', principal);
  if (action !== undefined) query = query.where('action', '=', action);
  if (since !== undefined) query = query.where('at', '>=', since);
  if (until !== undefined) query = query.where('at', '<', until);
  if (before !== undefined) query = query.where('id', '<', before);
  return query.execute();
}

/**
 * Removes a batch of events that are older than the retention. Only the start of the feed is looked at, so an event
 * from a server with a wrong clock does not make the cursors before it expire.
 */
export async function trimEvents(db: Database, retention: number): Promise<TaskOutcome> {
  await placeEvents(db);
  return db.transaction(async (tx) => {
    const oldest = tx.sql
      .selectFrom('audit')
      .select('id')
      .where('position', '>', 0)
      .orderBy('position')
      .limit(BATCH_SIZE);
    const removed = await tx.sql
      .deleteFrom('audit')
      .where('id', 'in', oldest)
      .where('at', '<', Date.now() - retention)
      .returning('position')
      .execute();
    if (removed.length === 0) return { runAgainIn: HOUR };
    const trimmed = Math.max(...removed.map(({ position }) => position ?? 0));
    await tx.sql.updateTable('feed').set({ trimmed }).where('trimmed', '<', trimmed).execute();
    return { runAgainIn: 0 };
  });
}
