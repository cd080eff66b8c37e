import { conflict } from '../../model/errors.js';
import type { TableMetadata } from './metadata.js';
import type { TableUpdate } from './updates.js';

/**
 * Refuses a new snapshot that builds on one which the table no longer has. It names files of its parent, and of the
 * snapshot that it was cherry-picked from, and an expiry may have deleted those. No requirement of a client covers that.
 */
export function refuseExpiredSources(base: TableMetadata, updates: readonly TableUpdate[]): void {
  const added = updates.flatMap((update) => (update.action === 'add-snapshot' ? update.snapshot : []));
  if (added.length === 0) return;
  // Nothing has expired from a table that never had a snapshot. It may be given a history whose start lies elsewhere.
  if (base.snapshots.length === 0 && base['last-sequence-number'] === 0) return;
  const has = (id: string): boolean =>
    [added, base.snapshots].some((all) => all.findLast((each) => String(each['snapshot-id']) === id));
  for (const snapshot of added) {
    const sources = { parent: snapshot['parent-snapshot-id'], source: snapshot.summary?.['source-snapshot-id'] };
    for (const [role, id] of Object.entries(sources)) {
      // Some writers send -1 for "none".
      if (id === undefined || String(id) === '-1' || has(String(id))) continue;
      throw conflict(
        `Cannot add snapshot ${snapshot['snapshot-id']}: its ${role} snapshot ${id} has expired, and its files may be gone`,
      );
    }
  }
}
