import { readManifestList } from '../../formats/iceberg/files/manifests.js';
import { visitManifests } from '../../formats/iceberg/files/reachable.js';
import {
  currentSnapshot,
  findSnapshot,
  MAIN_BRANCH,
  type Snapshot,
  type TableMetadata,
} from '../../formats/iceberg/metadata.js';
import type { Table } from '../../model/entity.js';
import { conflict, hasType, invalid } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { RunResult, TableWork } from '../../model/table-work.js';
import { FileLocator, liesBelow } from '../../storage/file-set.js';
import { parseAge } from '../../support/duration.js';
import { forEachInParallel } from '../../support/parallel.js';
import { shellWord } from '../../support/shell-word.js';
import { readMetadataOf } from '../current-metadata.js';
import type { UpkeepServices } from './services.js';

const PARALLEL_LOOKS = 4;

type RollbackTarget = { readonly snapshotId: string } | { readonly time: number };

export interface RollbackOptions {
  readonly to: RollbackTarget;
  /** The snapshot that must still be the current one. */
  readonly from?: string;
  readonly dryRun: boolean;
}

export function parseTarget(text: string, now: number): RollbackTarget {
  if (/^-?\d+$/.test(text.trim())) return { snapshotId: String(BigInt(text)) };
  return { time: now - parseAge(text, "to, if it is not a snapshot's id,", now) };
}

/** For a time, the snapshot that a reader saw then. */
export function findTarget(metadata: TableMetadata, to: RollbackTarget): Snapshot {
  if ('snapshotId' in to) {
    const snapshot = metadata.snapshots.find((each) => String(each['snapshot-id']) === to.snapshotId);
    if (snapshot) return snapshot;
    throw invalid(
      `The table has no snapshot ${to.snapshotId}. It may have expired: table history shows which are kept`,
    );
  }
  const log = metadata['snapshot-log'];
  const snapshot = findSnapshot(metadata, log.findLast((entry) => entry['timestamp-ms'] <= to.time)?.['snapshot-id']);
  if (snapshot) return snapshot;
  const earliest = log[0] ? `. Its history begins at ${new Date(log[0]['timestamp-ms']).toISOString()}` : '';
  throw invalid(`The table has no snapshot from ${new Date(to.time).toISOString()}${earliest}`);
}

/** Throws unless the snapshot can be read. Files that the table borrows from elsewhere are not looked at. */
async function checkWhole(
  { catalog, storage }: UpkeepServices,
  table: Table,
  target: Snapshot,
  current: Snapshot | undefined,
  signal: AbortSignal,
): Promise<void> {
  // The current snapshot may be the damaged one, which is a good reason to leave it.
  const inUse = current ? await readManifestList(storage, current, { signal }).catch(() => []) : [];
  const shared = new Set(inUse.map(({ path }) => path));
  const own = (await catalog.tables.locations(table)).map(({ resolved }) => resolved);
  const locator = new FileLocator(storage);
  try {
    const manifests = (await readManifestList(storage, target, { signal })).filter(({ path }) => !shared.has(path));
    await visitManifests(storage, manifests, { signal }, async (files) => {
      await forEachInParallel(await locator.locate(files.map(({ path }) => path)), PARALLEL_LOOKS, async (file) => {
        if (!file || !own.some((location) => liesBelow(location, file))) return;
        if (!(await storage.stat(file, { signal }))) throw invalid(`The file ${file} is missing`);
      });
    });
  } catch (error) {
    if (!hasType(error, 'invalid', 'not-found')) throw error;
    throw invalid(`The snapshot ${target['snapshot-id']} cannot be read, so nothing was changed. ${error.message}`);
  }
}

export function rollbackCommand(table: Table, snapshotId: string): string {
  return `lakewarden table rollback ${shellWord(formatName(table.name))} --to ${snapshotId}`;
}

/** Makes another snapshot the current one. It removes no snapshot and no file, so it can be undone in the same way. */
export async function rollBack(
  services: UpkeepServices,
  { table, caller, options: { to, from, dryRun }, log }: TableWork<RollbackOptions>,
): Promise<RunResult> {
  const metadata = await readMetadataOf(services.storage, table, caller.signal);
  const target = findTarget(metadata, to);
  const current = currentSnapshot(metadata);
  const [snapshotId, fromSnapshotId] = [String(target['snapshot-id']), current?.['snapshot-id'].toString() ?? ''];
  const checkUnchanged = (expected: string, latest: TableMetadata): void => {
    const now = currentSnapshot(latest)?.['snapshot-id'].toString() ?? '';
    if (now === expected) return;
    throw conflict(
      `The current snapshot is ${now}, not ${expected}: a commit has come in between, and a rollback would discard it unseen. Nothing was changed. Stop the table's writers, and try again`,
    );
  };
  if (from !== undefined) checkUnchanged(from, metadata);
  const result = { snapshotId, fromSnapshotId, ...(dryRun && { dryRun }) };
  if (target === current) {
    log(`The snapshot ${snapshotId} is the current one already`);
    return result;
  }
  await checkWhole(services, table, target, current, caller.signal);
  const described = `the snapshot ${snapshotId} of ${new Date(target['timestamp-ms']).toISOString()}`;
  if (dryRun) {
    log(`Would go to ${described}`);
    return result;
  }
  await services.iceberg.commitOnNewest(caller, table.name, async (latest) => {
    caller.signal.throwIfAborted();
    if (latest.entity.id !== table.id) throw conflict(`${formatName(table.name)} is now another table`);
    checkUnchanged(fromSnapshotId, latest.metadata);
    // The branch keeps its own limits on retention.
    const ref = { ...latest.metadata.refs[MAIN_BRANCH], type: 'branch', 'snapshot-id': target['snapshot-id'] } as const;
    return [{ action: 'set-snapshot-ref', 'ref-name': MAIN_BRANCH, ...ref }];
  });
  log(`The table is now at ${described}`);
  if (current) log(`To undo this: ${rollbackCommand(table, fromSnapshotId)}`);
  return result;
}
