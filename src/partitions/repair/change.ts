import type { PartitionIdentity } from '../spec.js';
import { type StoredPartition, UNKNOWN_STATISTICS } from '../store.js';
import type { PartitionStatistics } from '../types.js';
import type { PartitionWriter } from '../writer.js';

/** One step of a repair. `name` is what its row shows. */
export type Change = { readonly name: string; readonly detail: string | null } & (
  | { readonly action: 'SKIP' }
  | { readonly action: 'ADD'; readonly partition: PartitionIdentity }
  | { readonly action: 'DROP'; readonly key: string }
  | {
      readonly action: 'UPDATE';
      readonly key: string;
      readonly set: { readonly directory: string } | PartitionStatistics;
    }
);

export function skip(name: string, detail: string): Change {
  return { action: 'SKIP', name, detail };
}

/**
 * Applies a batch, and returns it with a SKIP in place of each change that a writer overtook. `scannedAt` is the
 * revision from before the scan began: what was registered later may have been missed by it.
 */
export async function applyChanges(
  writer: PartitionWriter,
  changes: readonly Change[],
  scannedAt: number,
): Promise<Change[]> {
  const existed = new Set(
    await writer.insert(changes.filter((change) => change.action === 'ADD').map(({ partition }) => partition)),
  );
  const stored = await writer.find(changes.filter((change) => 'key' in change).map(({ key }) => key));
  const dropped: string[] = [];
  const updated: StoredPartition[] = [];
  const overtaken = 'A writer registered it while the repair ran';
  const applied = changes.map((change) => {
    if (change.action === 'SKIP') return change;
    if (change.action === 'ADD')
      return existed.size > 0 && existed.has(change.partition.key) ? skip(change.name, overtaken) : change;
    const row = stored.get(change.key);
    if (!row) return skip(change.name, 'It was unregistered while the repair ran');
    if (row.revision > scannedAt) return skip(change.name, overtaken);
    if (change.action === 'DROP') dropped.push(row.key);
    else updated.push({ ...row, ...UNKNOWN_STATISTICS, ...change.set });
    return change;
  });
  await writer.remove(dropped);
  await writer.put(updated);
  return applied;
}
