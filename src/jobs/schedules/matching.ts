// Which of a table's events set a schedule off.
import type { Queryable } from '../../db/database.js';
import type { FeedEvent } from '../../events/feed.js';
import type { SnapshotChanges } from '../../formats/iceberg/snapshot-changes.js';
import { runIdOf } from '../run-store.js';
import type { EventTrigger, Schedule } from './schedule.js';

type Detail = SnapshotChanges & Partial<Record<'created' | 'added' | 'dropped' | 'updated', number>>;

/** A repair also counts as what it did, and a request that changed no partition as nothing. */
function typesOf(action: string, { created, added, dropped, updated }: Detail): string[] {
  if (action === 'partition.add') return created ? [action] : [];
  if (action === 'partition.drop') return dropped ? [action] : [];
  if (action !== 'partition.repair') return [action];
  const done = { 'partition.add': added, 'partition.drop': dropped, 'partition.alter': updated };
  const types = Object.entries(done).flatMap(([type, count]) => (count ? type : []));
  return types.length > 0 ? [action, ...types] : [];
}

/** A compaction's snapshot, whose operation is `replace`, holds the same rows as the one before. */
function changesRows({ snapshots, unlistedSnapshots, currentSnapshotId }: Detail): boolean {
  if (!snapshots) return currentSnapshotId !== undefined;
  return unlistedSnapshots !== undefined || snapshots.some(({ operation }) => operation !== 'replace');
}

export function matches({ events }: EventTrigger, event: Pick<FeedEvent, 'action' | 'detail'>): boolean {
  const detail: Detail = JSON.parse(event.detail ?? '{}');
  const types = typesOf(event.action, detail);
  if (events.length > 0) return events.some((type) => types.includes(type));
  return types.includes('partition.add') || changesRows(detail);
}

/**
 * Tells the events that a schedule's own runs made. Work inside the server, and a request to a run's `LAKEWARDEN_URL`,
 * carry the run's id. A process may also come by another way, so one that holds the watched table's lock is taken to
 * have made all that its owner did meanwhile.
 */
export async function ownEventsOf(
  db: Queryable,
  schedule: Schedule,
  inServer: boolean,
): Promise<(event: FeedEvent) => boolean> {
  const runs = await db.sql
    .selectFrom('schedule_runs')
    .innerJoin('job_runs as job', 'job.id', 'run_id')
    .select(['job.id', 'job.creator', 'job.table_id', 'job.started_at', 'job.finished_at'])
    .where('schedule_id', '=', schedule.id)
    .execute();
  const ids = new Set(runs.map(({ id }) => runIdOf(id)));
  const locking = inServer ? [] : runs.filter((run) => run.table_id === schedule.watched?.id);
  return ({ request_id, principal, at }) =>
    ids.has(request_id?.split(':')[0] ?? '') ||
    locking.some(
      (run) =>
        run.creator === principal &&
        at >= (run.started_at ?? run.finished_at ?? Infinity) &&
        at <= (run.finished_at ?? Infinity),
    );
}
