import { MAIN_BRANCH, type Snapshot, type TableMetadata } from './metadata.js';

/** The counts of an event, and the keys of a snapshot's summary that hold them. */
const COUNTS = {
  addedRows: 'added-records',
  removedRows: 'deleted-records',
  addedFiles: 'added-data-files',
  removedFiles: 'deleted-data-files',
  addedDeleteFiles: 'added-delete-files',
  removedDeleteFiles: 'removed-delete-files',
  addedPositionDeletes: 'added-position-deletes',
  addedEqualityDeletes: 'added-equality-deletes',
} as const;

/** The counts are the writer's own. One that it left out is absent. Ids are text, since they need all 64 bits. */
export type AddedSnapshot = { snapshotId: string; operation?: string } & {
  -readonly [Count in keyof typeof COUNTS]?: number;
};

/** Each field is present only if there was such a change. */
export interface SnapshotChanges {
  /** The last few that were added, oldest first. */
  readonly snapshots?: readonly AddedSnapshot[];
  readonly unlistedSnapshots?: number;
  readonly removedSnapshots?: number;
  /** Where the main branch was and is. A rollback changes only this. */
  readonly currentSnapshotId?: { readonly before?: string; readonly after?: string };
}

const MAX_SNAPSHOTS = 10;

export function describeSnapshot({ 'snapshot-id': id, summary = {} }: Snapshot): AddedSnapshot {
  const added: AddedSnapshot = { snapshotId: String(id), operation: summary.operation?.slice(0, 50) };
  for (const count of Object.keys(COUNTS) as (keyof typeof COUNTS)[]) {
    const text = summary[COUNTS[count]] ?? '';
    if (/^\d{1,15}$/.test(text)) added[count] = Number(text);
  }
  return added;
}

function addedTo(before: readonly Snapshot[], after: readonly Snapshot[]): readonly Snapshot[] {
  // New snapshots go at the end, so they are those after the last old one, if that is still there.
  const last = before.at(-1);
  const place = last ? after.lastIndexOf(last) : -1;
  if (place >= 0) return after.slice(place + 1);
  const known = new Set(before.map((snapshot) => snapshot['snapshot-id']));
  return after.filter((snapshot) => !known.has(snapshot['snapshot-id']));
}

/** What a commit did to a table's snapshots. It opens no file. `before` is undefined for a new table. */
export function snapshotChanges(before: TableMetadata | undefined, after: TableMetadata): SnapshotChanges {
  const old = before?.snapshots ?? [];
  const added = addedTo(old, after.snapshots);
  const [was, is] = [before, after].map((table) => table?.refs[MAIN_BRANCH]?.['snapshot-id'].toString());
  return {
    snapshots: added.length > 0 ? added.slice(-MAX_SNAPSHOTS).map(describeSnapshot) : undefined,
    unlistedSnapshots: added.length > MAX_SNAPSHOTS ? added.length - MAX_SNAPSHOTS : undefined,
    removedSnapshots: old.length + added.length - after.snapshots.length || undefined,
    currentSnapshotId: was === is ? undefined : { before: was, after: is },
  };
}
