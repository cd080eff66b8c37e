// A table's commits: the record of events says who made them, and the metadata has those from before the record.
import type { Queryable } from '../db/database.js';
import type { EventDetails } from '../events/record.js';
import { type EventRow, searchEvents } from '../events/trail.js';
import { currentSnapshot, type TableMetadata } from '../formats/iceberg/metadata.js';
import { type AddedSnapshot, describeSnapshot } from '../formats/iceberg/snapshot-changes.js';
import type { LoadedTable } from './iceberg.js';

const EVENTS_AT_ONCE = 500;
const COMMITS = /^table\.(create|convert|register|commit|alter|rename)$/;

export interface Commit extends Partial<AddedSnapshot> {
  readonly at: number;
  /** Unknown for a commit from before the table came here, and once its event is past `audit.retention`. */
  readonly user?: string;
  readonly operation: string;
  /** Where a rollback came from. */
  readonly fromSnapshotId?: string;
  /** What has become of the snapshot. A rollback can go to any that has not expired. */
  readonly state?: 'current' | 'kept' | 'expired';
}

function commitsOf({ at, principal: user, action, detail }: EventRow): Commit[] {
  const verb = COMMITS.exec(action)?.[1];
  if (!verb) return [];
  const changes: EventDetails['table.commit'] = JSON.parse(detail ?? '{}');
  const { snapshots = [], currentSnapshotId: moved, removedSnapshots, properties, comment } = changes;
  // Whoever registers a table did not make the snapshots that come with it.
  if (verb === 'register' || verb === 'rename') return [{ at, user, operation: verb }];
  const added = snapshots.map((each) => ({ ...each, at, user, operation: each.operation ?? 'commit' })).reverse();
  if (verb === 'create' || verb === 'convert') return [...added, { at, user, operation: verb }];
  if (added.length > 0) return added;
  if (moved) return [{ at, user, operation: 'set-current', snapshotId: moved.after, fromSnapshotId: moved.before }];
  if (removedSnapshots) return [{ at, user, operation: 'expire' }];
  return [{ at, user, operation: properties || comment || changes.moved ? 'alter' : 'commit' }];
}

/** The ids of a snapshot and of its ancestors that have not expired, newest first. */
export function ancestry({ snapshots }: TableMetadata, id: string | undefined): Set<string> {
  const parents = new Map(snapshots.map((each) => [String(each['snapshot-id']), each['parent-snapshot-id']]));
  const line = new Set<string>();
  for (let at = id; at !== undefined && parents.has(at) && !line.has(at); at = parents.get(at)?.toString())
    line.add(at);
  return line;
}

/** The snapshots that no event told of. `recorded` is all that the record has from before `until`. */
function unrecorded({ snapshots }: TableMetadata, recorded: readonly Commit[], until: number | undefined): Commit[] {
  const known = new Set(recorded.flatMap((each) => (each.operation === 'set-current' ? [] : (each.snapshotId ?? []))));
  const isKnown = (snapshot: TableMetadata['snapshots'][number]): boolean => known.has(String(snapshot['snapshot-id']));
  // A writer dates its snapshot before the commit, so the event of one just before `until` may lie just after it.
  const last = until === undefined ? -1 : snapshots.findLastIndex(isKnown);
  return (last < 0 ? snapshots : snapshots.slice(0, last))
    .filter((snapshot) => !isKnown(snapshot) && snapshot['timestamp-ms'] < (until ?? Number.POSITIVE_INFINITY))
    .map((snapshot) => {
      const described = describeSnapshot(snapshot);
      return { ...described, at: snapshot['timestamp-ms'], operation: described.operation ?? 'commit' };
    })
    .reverse();
}

/** Newest first. With `until`, only those before that time. */
export async function tableHistory(
  db: Queryable,
  { entity, metadata }: LoadedTable,
  { limit, until }: { readonly limit: number; readonly until?: number },
): Promise<Commit[]> {
  let commits: Commit[] = [];
  for (let before: number | undefined; commits.length < limit; ) {
    const events = await searchEvents(db, { entityId: entity.id, until, before, limit: EVENTS_AT_ONCE });
    commits.push(...events.flatMap(commitsOf));
    before = events[EVENTS_AT_ONCE - 1]?.id;
    if (before !== undefined) continue;
    commits = [...commits, ...unrecorded(metadata, commits, until)].sort((a, b) => b.at - a.at);
    break;
  }
  const kept = new Set(metadata.snapshots.map((snapshot) => String(snapshot['snapshot-id'])));
  const current = currentSnapshot(metadata)?.['snapshot-id'].toString();
  return commits.slice(0, limit).map((commit) => {
    const { snapshotId: id, fromSnapshotId: from } = commit;
    if (id === undefined) return commit;
    const operation = from !== undefined && ancestry(metadata, from).has(id) ? 'rollback' : commit.operation;
    return { ...commit, operation, state: id === current ? 'current' : kept.has(id) ? 'kept' : 'expired' };
  });
}
