// Gravitino's file statistics. assets/spark/iceberg_maintenance.py computes the same ones.
import { FileTally, type PartitionFiles } from '../../formats/iceberg/files/measure.js';
import { valueText } from '../../formats/iceberg/files/partition-values.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';

const MSE_TARGET_BYTES = 128 * 1024 * 1024;

/** The mean squared shortfall of the data files from 128 MiB. With `ideal`, a file of that size counts as 128 MiB. */
export function dataFileMse({ dataFileSizes: sizes }: FileTally, ideal = MSE_TARGET_BYTES): number {
  const shortfall = (size: number): number =>
    Math.max(0, MSE_TARGET_BYTES - Math.round(size * (MSE_TARGET_BYTES / ideal)));
  const sum = sizes.reduce((total, size) => total + BigInt(shortfall(size)) ** 2n, 0n);
  return sizes.length === 0 ? 0 : Number(sum) / sizes.length;
}

export function fileStatistics(files: FileTally): Record<string, number> {
  const count = files.dataFiles + files.deleteFiles;
  return {
    'custom-file-number': count,
    'custom-data-file-number': files.dataFiles,
    'custom-position-delete-file-number': files.positionDeleteFiles,
    'custom-equality-delete-file-number': files.equalityDeleteFiles,
    'custom-delete-file-number': files.deleteFiles,
    'custom-small-file-number': files.smallFiles,
    'custom-data-file-mse': dataFileMse(files),
    'custom-avg-file-size': count === 0 ? 0 : files.bytes / count,
    'custom-total-file-size': files.bytes,
  };
}

/** Every partition field that the table has ever had, by id, under its latest name. */
function partitionFieldNames(metadata: TableMetadata): Map<number, string> {
  const fields = metadata['partition-specs']
    .toSorted((a, b) => a['spec-id'] - b['spec-id'])
    .flatMap((spec) => spec.fields)
    .sort((a, b) => a['field-id'] - b['field-id']);
  return new Map(fields.map((field) => [field['field-id'], field.name]));
}

/** A partition's name on the statistics routes, such as `[{"region":"eu"},{"day":"2026-01-31"}]`. */
function statisticsName(fields: ReadonlyMap<number, string>, { values }: PartitionFiles): string {
  const entries = [...fields].map(([id, name]) => {
    const value = values.find(({ column }) => column.id === id);
    return { [name]: value ? valueText(value) : null };
  });
  return JSON.stringify(entries);
}

/** By name. Partitions of different specs share one where a field that only one of them has is null. */
export function partitionStatistics(
  metadata: TableMetadata,
  partitions: readonly PartitionFiles[],
): [string, Record<string, number>][] {
  const fields = partitionFieldNames(metadata);
  if (fields.size === 0) return [];
  const tallies = new Map<string, FileTally>();
  for (const partition of partitions) {
    const name = statisticsName(fields, partition);
    tallies.set(name, (tallies.get(name) ?? new FileTally()).merge(partition.files));
  }
  return [...tallies].map(([name, files]) => [name, fileStatistics(files)]);
}
