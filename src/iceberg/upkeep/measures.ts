// The counts that `table health` shows of an Iceberg table.
import type { FileCounts, TableHealth } from '../../client/endpoints/maintenance.js';
import { toTime } from '../../client/fields.js';
import type { FileTally, TableFiles } from '../../formats/iceberg/files/measure.js';
import { partitionLabel } from '../../formats/iceberg/files/partition-values.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';

/** It ends where the next begins. */
export interface SizeRange {
  readonly fromBytes: number;
  readonly files: number;
}

const RANGE_STARTS = [0, 1, 4, 16, 32, 64, 128, 256, 512, 1024].map((mebibytes) => mebibytes * 1024 * 1024);

/** Counts data files by size. */
export function sizeRanges({ dataFileSizes }: FileTally): SizeRange[] {
  return RANGE_STARTS.map((fromBytes, i) => {
    const end = RANGE_STARTS[i + 1] ?? Number.POSITIVE_INFINITY;
    return { fromBytes, files: dataFileSizes.filter((size) => size >= fromBytes && size < end).length };
  });
}

function countsOf(files: FileTally): FileCounts {
  const { dataFiles, positionDeleteFiles, equalityDeleteFiles, smallFiles, bytes, records } = files;
  return { dataFiles, positionDeleteFiles, equalityDeleteFiles, smallFiles, bytes, rows: records };
}

function snapshotsOf({ snapshots, refs }: TableMetadata): TableHealth['snapshots'] {
  const times = snapshots.map((snapshot) => snapshot['timestamp-ms']).sort((a, b) => a - b);
  const named = (type: string): string[] =>
    Object.keys(refs)
      .filter((name) => refs[name]?.type === type)
      .sort();
  return {
    count: times.length,
    oldestAt: toTime(times[0]),
    newestAt: toTime(times.at(-1)),
    branches: named('branch'),
    tags: named('tag'),
  };
}

/** `limit` is how many partitions to show. */
export function describeFiles(
  metadata: TableMetadata,
  files: TableFiles,
  limit: number,
): Omit<TableHealth, 'table' | 'advice' | 'storage'> {
  const partitions = files.partitions.some(({ values }) => values.length > 0) ? files.partitions : [];
  const fileCount = (tally: FileTally): number => tally.dataFiles + tally.deleteFiles;
  return {
    total: countsOf(files.total),
    manifests: files.manifests,
    partitionCount: partitions.length,
    partitions: partitions
      .toSorted((a, b) => fileCount(b.files) - fileCount(a.files))
      .slice(0, limit)
      .map((each) => ({ partition: partitionLabel(each.values), ...countsOf(each.files) })),
    snapshots: snapshotsOf(metadata),
  };
}
