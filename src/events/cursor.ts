// A cursor names an installation, a position, and the time of the event there. The time matters after a restore from
// a backup: positions are then given out a second time, and an old cursor would silently skip the new events.
import type { Queryable } from '../db/database.js';
import { invalid, LakewardenError } from '../model/errors.js';
import type { FeedState } from './positions.js';

const CURSOR = /^([0-9a-f]{8})-(0|[1-9]\d{0,14})-(\d{1,15})$/;
const START_AGAIN = 'Read from the oldest event, from a time, or from now';

export function formatCursor(feedId: string, { position, at }: { position: number; at: number }): string {
  return `${feedId}-${position}-${at}`;
}

async function timeAt(db: Queryable, position: number): Promise<number | undefined> {
  return (await db.sql.selectFrom('audit').select('at').where('position', '=', position).executeTakeFirst())?.at;
}

export async function cursorAt(db: Queryable, feedId: string, position: number): Promise<string> {
  return formatCursor(feedId, { position, at: (await timeAt(db, position)) ?? 0 });
}

export function expiredCursor(cursor: string): LakewardenError {
  return new LakewardenError(
    'expired',
    `The cursor '${cursor}' has expired: events after it were older than audit.retention, and are gone. ${START_AGAIN}`,
  );
}

/** The position of a cursor from which no event would be skipped. Any other is refused. */
export async function readCursor(db: Queryable, { id, trimmed, end }: FeedState, cursor: string): Promise<number> {
  const [, feedId, digits, at] = CURSOR.exec(cursor.trim()) ?? [];
  if (!feedId) throw invalid(`'${cursor}' is not a cursor. Pass the next of a reply, the id of an event, or now`);
  if (feedId !== id) throw invalid(`The cursor '${cursor}' is from another installation of Lakewarden. ${START_AGAIN}`);
  const position = Number(digits);
  if (position < trimmed) throw expiredCursor(cursor);
  // With no event there, the retention has just removed it.
  if (position > end || ((await timeAt(db, position)) ?? Number(at)) !== Number(at)) {
    throw invalid(
      `The cursor '${cursor}' names an event that this database does not have. ` +
        `It is damaged, or the database was restored from an earlier backup. ${START_AGAIN}`,
    );
  }
  return position;
}

/** The position just before the first event at or after a time. */
export async function positionBefore(db: Queryable, { trimmed, end }: FeedState, time: number): Promise<number> {
  // An event's time is taken before its commit, so the feed is in the order of time only roughly.
  const earliest = await db.sql
    .selectFrom('audit')
    .select('position')
    .where('at', '>=', time)
    .orderBy('at')
    .limit(1000)
    .execute();
  return Math.max(trimmed, Math.min(end, ...earliest.map(({ position }) => (position ?? Infinity) - 1)));
}
