import { fileKey, type TableFile } from '../../../formats/iceberg/files/entries.js';
import { packManifests, type SnapshotChange } from '../../../formats/iceberg/files/snapshot-writer.js';
import { currentSnapshot, type TableMetadata } from '../../../formats/iceberg/metadata.js';
import type { Caller } from '../../../model/caller.js';
import type { LoadedTable } from '../../iceberg.js';
import { commitSnapshot, type SnapshotCommitter } from '../commit-snapshot.js';
import { type Group, stillHolds } from './groups.js';
import type { LiveFileReader } from './live-files.js';

/** A commit that only merges manifests must save at least this many. */
const MANIFESTS_WORTH_A_COMMIT = 4;

export interface Rewritten extends Group {
  readonly outputs: readonly TableFile[];
}

export interface Committed {
  /** The groups that went in. Another commit has changed the rows of the others. */
  readonly groups: readonly Rewritten[];
  readonly removedDeleteFiles: number;
  readonly manifests: { readonly before: number; readonly after: number };
  readonly snapshotId: string;
}

class NothingToCommit extends Error {}

/**
 * Commits those of the groups that still hold when the pointer is swapped, drops the delete files that then apply to
 * nothing, and merges small manifests. Undefined if that came to nothing. `table` is what the groups were planned on.
 */
export async function commitRewrites(
  context: SnapshotCommitter,
  caller: Caller,
  table: LoadedTable,
  reader: LiveFileReader,
  rewritten: readonly Rewritten[],
): Promise<Committed | undefined> {
  const planned = currentSnapshot(table.metadata)?.['sequence-number'] ?? 0;
  let latest = { groups: rewritten, manifests: 0 };
  const revise = async (metadata: TableMetadata): Promise<SnapshotChange> => {
    const now = await reader.read(metadata);
    // Files that were written for format version 2 lack the row ids that version 3 has given out since.
    const sameVersion = metadata['format-version'] === table.metadata['format-version'];
    const groups = rewritten.filter((group) => sameVersion && stillHolds(group, planned, now));
    const replaced = new Set(groups.flatMap(({ files }) => files.map(({ path }) => path)));
    const removed = new Set([...replaced, ...now.needlessDeletes(replaced, planned).map(fileKey)]);
    const live = now.manifests.filter(({ liveFiles }) => liveFiles !== 0);
    const worthMerging = live.length - packManifests(live).length >= MANIFESTS_WORTH_A_COMMIT;
    if (removed.size === 0 && (rewritten.length > 0 || !worthMerging)) throw new NothingToCommit();
    latest = { groups, manifests: now.manifests.length };
    const added = groups.flatMap(({ outputs }) => outputs);
    return { operation: 'replace', added, removed, dataSequence: planned, mergeManifests: true };
  };
  try {
    const next = await commitSnapshot(context, caller, table, { operation: 'replace', revise });
    return {
      groups: latest.groups,
      removedDeleteFiles: next.removed.filter(({ file }) => file.content !== 'data').length,
      manifests: { before: latest.manifests, after: next.manifests.length },
      snapshotId: String(next.snapshot['snapshot-id']),
    };
  } catch (error) {
    if (error instanceof NothingToCommit) return undefined;
    throw error;
  }
}
