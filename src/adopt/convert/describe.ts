// From a data file's footer to its entry in a manifest.
import type { AvroValue } from '../../formats/iceberg/files/avro-schema.js';
import { type Bound, bytesOfInteger, compareBounds, storedAs } from '../../formats/iceberg/files/bounds.js';
import {
  describeParquetFile,
  type LeafStatistics,
  leafStatistics,
} from '../../formats/iceberg/files/column-statistics.js';
import type { TableFile } from '../../formats/iceberg/files/entries.js';
import { currentSchema, defaultSpec, type TableMetadata } from '../../formats/iceberg/metadata.js';
import type { ParquetLayout } from '../../formats/parquet/layout.js';
import { invalid } from '../../model/errors.js';
import type { ColumnMatcher } from './columns.js';
import type { DataFile } from './listing.js';

function toAvro(type: unknown, value: Bound | null): AvroValue {
  if (Buffer.isBuffer(value)) return type === 'string' ? value.toString() : value;
  return value !== null && storedAs(String(type)) === 'decimal' ? bytesOfInteger(BigInt(value)) : value;
}

function holdsOthers({ values, nulls, range }: LeafStatistics, value: Bound | null): boolean {
  if (value === null) return range !== undefined || (nulls ?? values) < values;
  return (
    Boolean(nulls) || [range?.lower, range?.upper].some((end) => end !== undefined && compareBounds(end, value) !== 0)
  );
}

/** Throws `invalid` if the file disagrees with the table. The message does not name the file. */
export function describeFile(
  metadata: TableMetadata,
  columns: ColumnMatcher,
  { path, size, folder }: DataFile,
  layout: ParquetLayout,
): TableFile {
  const schema = currentSchema(metadata);
  const spec = defaultSpec(metadata);
  const leaves = leafStatistics({ ...layout, columns: columns.match(layout.columns) }, schema);
  const partition = spec.fields.map(({ name, 'source-id': id }, i) => {
    const value = folder.values[i] ?? null;
    const stored = leaves.find(({ field }) => field.id === id);
    // Where a file has a partition key as a column, some engines read that, and others the partition's value.
    if (stored && holdsOthers(stored, value)) {
      throw invalid(`its column ${name} has values that differ from its partition, ${folder.name}`);
    }
    return toAvro(schema.fields.find((field) => field.id === id)?.type, value);
  });
  return { path, size, specId: spec['spec-id'], partition, ...describeParquetFile(layout, metadata, leaves) };
}
