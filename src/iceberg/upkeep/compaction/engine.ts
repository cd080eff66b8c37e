// Whether the server can compact a table, and whether it or Spark should.
import { createRequire } from 'node:module';
import type { FileTally } from '../../../formats/iceberg/files/measure.js';
import { currentSchema, defaultSortOrder, type TableMetadata } from '../../../formats/iceberg/metadata.js';
import { allFields } from '../../../formats/iceberg/schema.js';
import { parseTransform } from '../../../formats/iceberg/transforms.js';
import type { Properties } from '../../../model/properties.js';
import { formatBytes } from '../../../support/bytes.js';
import { firstRepeat } from '../../../support/first-repeat.js';
import { type RewriteRules, SERVER_OPTIONS } from './rules.js';

/** DuckDB would write these so that other engines fail on them, or read other values. */
const UNSAFE_TYPES = /^(fixed|variant|geometry|geography)/;

function isDuckDbInstalled(): boolean {
  try {
    return Boolean(createRequire(import.meta.url).resolve('@duckdb/node-api'));
  } catch {
    return false;
  }
}

/** Why the server cannot rewrite this table's files, whichever they are. */
export function tableObstacle(metadata: TableMetadata): string | undefined {
  const { properties } = metadata;
  const fields = allFields(currentSchema(metadata));
  const unsafe = fields.find(({ type }) => typeof type === 'string' && UNSAFE_TYPES.test(type));
  if (unsafe) return `the column ${unsafe.path.join('.')} has the type ${unsafe.type}`;
  const twin = firstRepeat(fields.map(({ path }) => path.join('.').toLowerCase()));
  if (twin !== undefined) return `two columns are named ${twin}, in different cases`;
  if (properties['encryption.key-id']) return 'it is encrypted';
  const format = properties['write.format.default']?.trim().toUpperCase() ?? 'PARQUET';
  if (format !== 'PARQUET') return `it is to be written as ${format}, and the server writes Parquet`;
  const unknown = defaultSortOrder(metadata).fields.find(({ transform }) => !parseTransform(transform));
  if (unknown) return `its sort order has the unknown transform ${unknown.transform}`;
  return isDuckDbInstalled() ? undefined : 'the optional package @duckdb/node-api is not installed';
}

/** At most this much of a partition would be rewritten. */
export function bytesToRewrite(files: FileTally, { min, max, rewriteAll }: RewriteRules): number {
  if (rewriteAll || files.deleteFiles > 0) return files.bytes;
  return files.dataFileSizes.reduce((sum, size) => sum + (size < min || size > max ? size : 0), 0);
}

interface Workload {
  readonly metadata: TableMetadata;
  readonly partitions: readonly FileTally[];
  readonly options: Properties;
  readonly rules: RewriteRules;
}

export interface Engines {
  readonly hasSpark: boolean;
  /** The most that the server rewrites in one run. */
  readonly maxSize: number;
}

/**
 * Why this work is Spark's, or undefined if it is the server's. Without Spark the server takes all that it can: the
 * options that it shares with Spark, and a large table over several runs.
 */
export function whySpark({ metadata, partitions, options, rules }: Workload, engines: Engines): string | undefined {
  const option = Object.keys(options).find((key) => engines.hasSpark || !SERVER_OPTIONS.includes(key));
  if (option) return `it has Spark's option ${option}`;
  const obstacle = tableObstacle(metadata);
  if (obstacle) return obstacle;
  if (partitions.some(({ otherFormats }) => otherFormats > 0)) return 'it has ORC or Avro files';
  const bytes = partitions.reduce((sum, files) => sum + bytesToRewrite(files, rules), 0);
  if (!engines.hasSpark || bytes <= engines.maxSize) return undefined;
  return `${formatBytes(bytes)} is more than compaction.maxSize, ${formatBytes(engines.maxSize)}`;
}
