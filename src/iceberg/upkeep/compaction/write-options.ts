// How the table wants its Parquet files written, and where.
import { createHash, randomUUID } from 'node:crypto';
import { withoutTrailingSlash } from '../../../formats/iceberg/edit.js';
import type { TableFile } from '../../../formats/iceberg/files/entries.js';
import { typedPartitionColumns } from '../../../formats/iceberg/files/partition-fields.js';
import { type PartitionValue, partitionLabel } from '../../../formats/iceberg/files/partition-values.js';
import { wholeNumberProperty } from '../../../formats/iceberg/files/retention.js';
import type { TableMetadata } from '../../../formats/iceberg/metadata.js';
import { unsupported } from '../../../model/errors.js';
import { joinLocation } from '../../../model/location.js';
import { isTrue, nonBlank, type Properties } from '../../../model/properties.js';
import { MIN_ROW_GROUP_ROWS } from './groups.js';
import type { Input, Workshop } from './inputs.js';

const CODECS = ['zstd', 'gzip', 'snappy', 'lz4', 'lz4_raw', 'brotli', 'uncompressed'];
const DEFAULT_ROW_GROUP_BYTES = 128 * 1024 * 1024;
/** What DuckDB takes to hold one value, besides the bytes of a long string. */
const BYTES_PER_VALUE = 16;
const MAX_ROW_GROUP_ROWS = 4_000_000;
const MAX_FOLDER_NAME = 100;

export function codecOptions(properties: Properties): string[] {
  const codec = properties['write.parquet.compression-codec']?.trim().toLowerCase() ?? 'zstd';
  if (!CODECS.includes(codec)) throw unsupported(`it is to be compressed with ${codec}`);
  const level = properties['write.parquet.compression-level']?.trim();
  const wantsBloomFilters = Object.entries(properties).some(
    ([key, value]) => key.startsWith('write.parquet.bloom-filter-enabled.') && isTrue(value),
  );
  return [
    `COMPRESSION ${codec}`,
    ...(codec === 'zstd' && level && /^-?\d+$/.test(level) ? [`COMPRESSION_LEVEL ${level}`] : []),
    `WRITE_BLOOM_FILTER ${wantsBloomFilters}`,
  ];
}

/** As many rows as the table's row group size, the target size and the memory all allow. */
export function rowGroupRows(
  { metadata, rules, settings }: Workshop,
  inputs: readonly Input[],
  isSplit: boolean,
): number {
  const sum = { rows: 0, stored: 0, inMemory: 0 };
  for (const { layout } of inputs) {
    sum.rows += layout.rows;
    for (const { size, uncompressedSize, values } of layout.rowGroups.flatMap(({ chunks }) => chunks)) {
      sum.stored += size;
      sum.inMemory += uncompressedSize + values * BYTES_PER_VALUE;
    }
  }
  const wanted = wholeNumberProperty(
    metadata.properties,
    'write.parquet.row-group-size-bytes',
    DEFAULT_ROW_GROUP_BYTES,
  );
  // A file can end only between row groups, and each thread holds about three of them.
  const stored = isSplit ? Math.min(wanted, rules.target / 8) : wanted;
  const share = Math.min(stored / sum.stored, settings.memory / settings.threads / 8 / sum.inMemory);
  return Math.max(MIN_ROW_GROUP_ROWS, Math.min(MAX_ROW_GROUP_ROWS, Math.ceil(share * sum.rows) || 0));
}

export function partitionValues(metadata: TableMetadata, { specId, partition }: TableFile): PartitionValue[] {
  const values = typedPartitionColumns(metadata, specId).map((column, i) => ({ column, value: partition[i] ?? null }));
  return values.filter(({ column }) => column.transform !== 'void');
}

/** A new path beside the partition's other files. The folders are for people: readers go by the manifest. */
export function newDataPath(metadata: TableMetadata, like: TableFile): string {
  const { properties, location } = metadata;
  const spread = isTrue(properties['write.object-storage.enabled']);
  const keys = ['write.data.path', ...(spread ? ['write.object-storage.path'] : []), 'write.folder-storage.path'];
  const custom = keys.map((key) => nonBlank(properties[key])).find(Boolean);
  // Engines disagree on what a percent escape in a path means, so other signs are replaced and not escaped.
  const folders = partitionValues(metadata, like).map((value) =>
    partitionLabel([value])
      .replace(/[^\w=.-]/g, '_')
      .slice(0, MAX_FOLDER_NAME),
  );
  const name = `${randomUUID()}.parquet`;
  const prefix = spread ? [createHash('sha256').update(name).digest('hex').slice(0, 8)] : [];
  return joinLocation(
    custom ? withoutTrailingSlash(custom) : joinLocation(location, 'data'),
    ...prefix,
    ...folders,
    name,
  );
}
