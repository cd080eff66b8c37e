import { hasType, LakewardenError } from '../../model/errors.js';
import type { RunResult, TableWork } from '../../model/table-work.js';
import { readMetadataOf } from '../current-metadata.js';
import { refuseIfOutdated } from '../outdated.js';
import type { UpkeepServices } from './services.js';
import { surveyLocations } from './survey.js';

export interface CleanOptions {
  /** Only files that were written before this time go. */
  readonly cutoff: number;
  readonly dryRun: boolean;
}

/** Finds the files in a table's locations that nothing reaches. They go to the gate only once all have been seen. */
export async function cleanOrphans(
  services: UpkeepServices,
  { table, caller, options: { cutoff, dryRun }, log }: TableWork<CleanOptions>,
): Promise<RunResult> {
  const { catalog, db, storage } = services;
  const { signal } = caller;
  const draft = catalog.deletions.draft(caller, table, 'orphans');
  const metadata = await readMetadataOf(storage, table, signal);
  const onOrphans = dryRun ? undefined : draft.add.bind(draft);
  const { orphans, recentOrphans, borrowed } = await surveyLocations(services, table, metadata, {
    cutoff,
    signal,
    onOrphans,
  }).catch((error: unknown) => {
    if (!hasType(error, 'invalid', 'not-found', 'unavailable', 'conflict')) throw error;
    throw new LakewardenError(error.type, `${error.message}. Nothing was deleted`, { cause: error });
  });

  log(`Orphans from before ${new Date(cutoff).toISOString()}: ${orphans}`);
  orphans.list(dryRun ? 'Would delete' : 'Deleting', log);
  if (recentOrphans.files > 0) log(`Kept, as a writer may still commit them: ${recentOrphans} written since then`);
  borrowed.list('Kept, as another table needs it', log);
  const found = { orphanFiles: orphans.files, orphanBytes: orphans.bytes };
  if (dryRun) return { ...found, dryRun };

  // Files that another catalog has committed during the listing would be among them.
  await refuseIfOutdated(services, caller, table);
  await db.transaction(async (tx) => {
    signal.throwIfAborted();
    await draft.queue(tx);
  });
  const { files, bytes, kept, heldUp } = await catalog.deletions.wait(draft.id, signal);
  if (kept > 0) log(`Of those, kept as they were committed or written anew meanwhile: ${kept}`);
  if (heldUp) log(`The deletion is held up, and will be tried again until it is done: ${heldUp}`);
  return { ...found, deletedFiles: files, deletedBytes: bytes, ...(heldUp !== undefined && { deletionPending: true }) };
}
