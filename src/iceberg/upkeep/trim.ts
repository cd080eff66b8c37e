// Removes the data files whose rows are all past an age, by a commit. Expiry deletes them later.
import { readListedManifests, readLiveEntries, type TableFile } from '../../formats/iceberg/files/entries.js';
import { type Age, FileAges } from '../../formats/iceberg/files/file-age.js';
import { PlanOutdated } from '../../formats/iceberg/files/snapshot-writer.js';
import { currentSnapshot, type TableMetadata } from '../../formats/iceberg/metadata.js';
import { conflict, unsupported } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { RunResult, TableWork } from '../../model/table-work.js';
import type { Storage } from '../../storage/storage.js';
import { FileCount } from '../../support/file-count.js';
import { forEachInParallel } from '../../support/parallel.js';
import { plural } from '../../support/plural.js';
import { ancestry } from '../history.js';
import { commitSnapshot } from './commit-snapshot.js';
import { rollbackCommand } from './rollback.js';
import type { UpkeepServices } from './services.js';

/** A commit holds the entries that it removes in memory, with their statistics. */
const FILES_PER_COMMIT = 50_000;
const MAX_REPLANS = 10;
const PARALLEL_READS = 4;

const WHY_LEFT = {
  mixed: 'that may also hold newer rows',
  null: 'that has rows with no value in the column',
  unknown: 'whose age is not recorded as a date',
} as const;

export interface TrimOptions {
  readonly column: string;
  /** Rows from before this time go. */
  readonly cutoff: number;
  readonly dryRun: boolean;
}

interface TrimPlan {
  /** The data files of each age. */
  readonly files: Record<Age, FileCount>;
  readonly rows: number;
  /** What the next commit removes, and how much data that is. */
  readonly step: { readonly removed: Set<string>; readonly data: FileCount; rows: number };
}

/** Throws `unsupported` if the table cannot be trimmed by this column. */
export async function planTrim(
  storage: Storage,
  metadata: TableMetadata,
  { column, cutoff }: Omit<TrimOptions, 'dryRun'>,
  signal: AbortSignal,
  filesPerCommit = FILES_PER_COMMIT,
): Promise<TrimPlan> {
  const ages = new FileAges(metadata, column, cutoff);
  const [old, recent, mixed, nulls, unknown] = [
    new FileCount(),
    new FileCount(),
    new FileCount(),
    new FileCount(),
    new FileCount(),
  ];
  const files = { old, recent, mixed, null: nulls, unknown };
  const step = { removed: new Set<string>(), data: new FileCount(), rows: 0 };
  const deleteFiles: string[] = [];
  let rows = 0;
  const take = (file: TableFile): void => {
    if (file.content !== 'data') {
      // A deletion vector goes with its data file by itself.
      const goes = file.vectorOffset === undefined && ages.ofPartition(file) === 'old';
      if (goes && deleteFiles.length < filesPerCommit) deleteFiles.push(file.path);
      return;
    }
    const age = ages.ofDataFile(file);
    files[age].add(file.path, file.size);
    if (age !== 'old') return;
    rows += file.records;
    if (step.removed.size >= filesPerCommit) return;
    step.removed.add(file.path);
    step.data.add(file.path, file.size);
    step.rows += file.records;
  };
  const snapshot = currentSnapshot(metadata);
  const manifests = snapshot ? await readListedManifests(storage, snapshot, { signal }) : [];
  await forEachInParallel(manifests, PARALLEL_READS, async (manifest) => {
    for (const { file } of await readLiveEntries(storage, manifest, { signal })) take(file);
  });
  // Deletes go only with the last data file that they could apply to, or deleted rows would come back.
  if (step.data.files === old.files) for (const path of deleteFiles) step.removed.add(path);
  if (unknown.files > 0 && old.files + recent.files + mixed.files === 0) {
    throw unsupported(
      `No file of the table has a date or a time, such as 2026-01-31, recorded for the column ${column}`,
    );
  }
  return { files, rows, step };
}

export async function trim(
  services: UpkeepServices,
  { table, caller, options, log }: TableWork<TrimOptions>,
  filesPerCommit = FILES_PER_COMMIT,
): Promise<RunResult> {
  const { column, cutoff, dryRun } = options;
  const before = `${column} before ${new Date(cutoff).toISOString()}`;
  const done = { files: 0, bytes: 0, rows: 0 };
  let parent: string | undefined;
  const report = ({ files }: TrimPlan): RunResult => {
    log(
      `${dryRun ? 'Would remove' : 'Removed'} ${plural(done.files, 'data file')} with ${plural(done.rows, 'row')}: ${before}`,
    );
    if (dryRun) files.old.list('Would remove', log);
    for (const age of ['mixed', 'null', 'unknown'] as const) files[age].list(`Left a file ${WHY_LEFT[age]}`, log);
    if (parent) log(`To undo this: ${rollbackCommand(table, parent)}`);
    return {
      ...done,
      filesLeft: files.mixed.files + files.null.files + files.unknown.files,
      ...(dryRun && { dryRun }),
    };
  };

  for (let replans = 0; ; ) {
    const loaded = await services.iceberg.tables.load(caller, table.name, 'write');
    if (loaded.entity.id !== table.id) throw conflict(`${formatName(table.name)} is now another table`);
    const plan = await planTrim(services.storage, loaded.metadata, options, caller.signal, filesPerCommit);
    const { step, files } = plan;
    if (dryRun) Object.assign(done, { files: files.old.files, bytes: files.old.bytes, rows: plan.rows });
    if (dryRun || step.removed.size === 0) return report(plan);
    const planned = String(currentSnapshot(loaded.metadata)?.['snapshot-id']);
    try {
      const { snapshot } = await commitSnapshot(services, caller, loaded, {
        operation: 'delete',
        removed: step.removed,
        summary: { 'lakewarden.trim': before },
        async check(latest) {
          if (ancestry(latest, String(currentSnapshot(latest)?.['snapshot-id'])).has(planned)) return;
          throw new PlanOutdated('the table was rolled back');
        },
      });
      parent ??= String(snapshot['parent-snapshot-id']);
    } catch (error) {
      if (!(error instanceof PlanOutdated) || ++replans > MAX_REPLANS) throw error;
      log(`${error.message}. Planning again`);
      continue;
    }
    done.files += step.data.files;
    done.bytes += step.data.bytes;
    done.rows += step.rows;
    if (step.data.files === files.old.files) return report(plan);
  }
}
