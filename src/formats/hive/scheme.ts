import type { TableLayout } from '../../model/columns.js';
import { invalid } from '../../model/errors.js';
import { isFalse, isTrue, nonBlank, type Properties } from '../../model/properties.js';
import {
  escapePart,
  FOLDER_MARKER,
  formatSegment,
  HIVE_NULL_NAME,
  isIgnored,
  isNullName,
  type PartitionValue,
  splitSegment,
  unescapePart,
} from './names.js';
import { isEpochDay, type ValueType, valueTypeOf } from './values.js';

/** Formats whose tables are plain files in partition directories. */
export const FILE_FORMATS = ['parquet', 'orc', 'csv', 'json', 'text'] as const;
export type FileFormat = (typeof FILE_FORMATS)[number];
/** The formats whose partitions the catalog can keep. The files of a `hive` table are for its serde alone. */
export const PARTITIONED_FORMATS: readonly string[] = [...FILE_FORMATS, 'hive'];

/** The catalog keeps the table's partitions, unless this is `false`. */
export const MANAGED_PROPERTY = 'metastore.partitioned-table';
/** `true` for directories such as `2026/07` in place of `year=2026/month=07`. */
export const VALUE_ONLY_PROPERTY = 'format-table.partition-path-only-value';
/** What writers call the directory of a null value. */
export const NULL_NAME_PROPERTY = 'partition.default-name';
/** `true` if a date may be written as days since 1970. */
export const EPOCH_DAYS_PROPERTY = 'partition.legacy-name';

export interface PartitionKey extends ValueType {
  readonly name: string;
  readonly type: string;
}

/** How a table's partitions map to directories. */
export interface PartitionScheme {
  readonly keys: readonly PartitionKey[];
  readonly valueOnly: boolean;
  readonly nullName: string;
  readonly epochDays: boolean;
}

export function isFileFormat(format: string): format is FileFormat {
  return FILE_FORMATS.some((known) => known === format);
}

export function isManaged(properties: Properties): boolean {
  return !isFalse(properties[MANAGED_PROPERTY]);
}

export function sameKey(a: string, b: string): boolean {
  return a === b || a.toLowerCase() === b.toLowerCase();
}

/** Refuses partitioning that directories cannot express. An unpartitioned table has no keys. */
export function schemeOf({ columns, partitioning }: TableLayout, properties: Properties): PartitionScheme {
  const keys: PartitionKey[] = [];
  for (const part of partitioning) {
    if (part.strategy !== 'identity') {
      throw invalid(`A format table takes only identity partitioning, not ${part.strategy}`);
    }
    const wanted = part.fieldName.join('.');
    const column = columns.find(({ name }) => name === wanted) ?? columns.find(({ name }) => sameKey(name, wanted));
    if (!column) throw invalid(`The partition key '${wanted}' is not a top-level column of the table`);
    const { name, type } = column;
    if (typeof type !== 'string')
      throw invalid(`The partition key '${name}' must have a simple type, not ${type.type}`);
    if (keys.some((key) => sameKey(key.name, name))) throw invalid(`The partition key '${name}' is given twice`);
    keys.push({ name, type, ...valueTypeOf(type) });
  }
  return {
    keys,
    valueOnly: isTrue(properties[VALUE_ONLY_PROPERTY]),
    nullName: nonBlank(properties[NULL_NAME_PROPERTY]) ?? HIVE_NULL_NAME,
    epochDays: isTrue(properties[EPOCH_DAYS_PROPERTY]),
  };
}

/** The sort token of a value, or undefined if the key cannot hold it. */
export function tokenOf(scheme: PartitionScheme, key: PartitionKey, raw: string): string | undefined {
  return key.kind === 'date' && !scheme.epochDays && isEpochDay(raw) ? undefined : key.token(raw);
}

/** One level of the directory that a writer would make for a value. */
export function directorySegment(scheme: PartitionScheme, key: PartitionKey, value: PartitionValue): string {
  return scheme.valueOnly ? escapePart(value ?? scheme.nullName) : formatSegment(key.name, value, scheme.nullName);
}

type SegmentReading =
  | { readonly kind: 'value'; readonly value: PartitionValue; readonly token: string }
  | { readonly kind: 'ignored' }
  | { readonly kind: 'misfit'; readonly reason: string };

/** What the name of a directory means at the level of one key. */
export function readSegment(scheme: PartitionScheme, key: PartitionKey, segment: string): SegmentReading {
  if (segment.endsWith(FOLDER_MARKER)) return { kind: 'ignored' };
  let raw: string;
  if (scheme.valueOnly) {
    raw = unescapePart(segment);
    if (isIgnored(segment) && !isNullName(raw, scheme.nullName)) return { kind: 'ignored' };
  } else {
    const pair = splitSegment(segment);
    if (!pair || !sameKey(pair.key, key.name)) {
      if (isIgnored(segment)) return { kind: 'ignored' };
      const misplaced = pair && scheme.keys.some(({ name }) => sameKey(name, pair.key));
      const order = misplaced ? `; the keys go in the order ${scheme.keys.map(({ name }) => name).join(', ')}` : '';
      return { kind: 'misfit', reason: `Expected a directory named ${key.name}=<value> at this level${order}` };
    }
    raw = pair.value;
  }
  if (isNullName(raw, scheme.nullName)) return { kind: 'value', value: null, token: '' };
  const token = tokenOf(scheme, key, raw);
  if (token === undefined) return { kind: 'misfit', reason: notOfType(key, raw) };
  return { kind: 'value', value: raw, token };
}

export function notOfType(key: PartitionKey, raw: string): string {
  return `'${raw}' is not a valid ${key.type} for the partition key ${key.name}`;
}
