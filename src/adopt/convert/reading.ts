// Reads the footer of every data file, and finds all that stands in the way of a conversion.
import type { TableFile } from '../../formats/iceberg/files/entries.js';
import { currentSchema, type TableMetadata } from '../../formats/iceberg/metadata.js';
import { readParquetLayout } from '../../formats/parquet/layout.js';
import { hasType, invalid } from '../../model/errors.js';
import { selfAndAncestors } from '../../model/location.js';
import type { Storage } from '../../storage/storage.js';
import { FileCount } from '../../support/file-count.js';
import { pacer } from '../../support/pacing.js';
import { forEachInParallel } from '../../support/parallel.js';
import { plural } from '../../support/plural.js';
import { ColumnMatcher } from './columns.js';
import { describeFile } from './describe.js';
import type { DataFile, DataFolder, TableFolders } from './listing.js';

const PARALLEL_FOOTERS = 32;

interface ReadingOptions {
  readonly signal: AbortSignal;
  /** The resolved directories whose files a trim has queued for deletion. */
  readonly trimmed: ReadonlySet<string>;
  /** The values in these folders must not show in the manifests. */
  readonly withoutBounds: ReadonlySet<DataFolder>;
  log(line: string): void;
  onFile(file: TableFile): Promise<void> | undefined;
}

export interface Reading {
  readonly files: FileCount;
  readonly rows: number;
  /** Those that have files. */
  readonly folders: number;
  readonly unregistered: FileCount;
  readonly trimmed: FileCount;
  readonly columns: ColumnMatcher;
  readonly digest: bigint;
}

/** Logs the files that disagree with the table, and then throws. */
export async function readFiles(
  storage: Storage,
  folders: TableFolders,
  metadata: TableMetadata,
  options: ReadingOptions,
): Promise<Reading> {
  const { signal, log, onFile, withoutBounds } = options;
  const columns = new ColumnMatcher(currentSchema(metadata));
  const [files, unregistered, trimmed, misfits] = [new FileCount(), new FileCount(), new FileCount(), new FileCount()];
  const filled = new Set<DataFolder>();
  const pause = pacer(signal);
  let rows = 0;
  let firstProblem: string | undefined;

  const describe = async (file: DataFile): Promise<TableFile | undefined> => {
    const { path, size, folder } = file;
    try {
      const layout = await readParquetLayout(storage, path, { size, signal, bounds: !withoutBounds.has(folder) });
      await pause();
      return describeFile(metadata, columns, file, layout);
    } catch (error) {
      if (!hasType(error, 'invalid')) throw error;
      const problem = error.message.startsWith(path) ? error.message : `${path}: ${error.message}`;
      firstProblem ??= problem;
      misfits.add(problem);
      return undefined;
    }
  };
  const digest = await folders.walk({
    onData: (batch) =>
      forEachInParallel(batch, PARALLEL_FOOTERS, async (file) => {
        const described = await describe(file);
        if (!described || firstProblem) return;
        files.add(file.path, file.size);
        filled.add(file.folder);
        rows += described.records;
        await onFile(described);
      }),
    onOther({ location, size }) {
      const isTrimmed = selfAndAncestors(location).some((folder) => options.trimmed.has(folder));
      (isTrimmed ? trimmed : unregistered).add(location, size);
    },
  });
  if (firstProblem) {
    misfits.list('Does not fit', log);
    throw invalid(`${plural(misfits.files, 'file')} cannot be part of the Iceberg table. ${firstProblem}`);
  }
  return { files, rows, folders: filled.size, unregistered, trimmed, columns, digest };
}
