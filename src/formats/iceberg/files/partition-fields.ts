// How a spec's values are written in manifests and summed up in their lists.
import { invalid } from '../../../model/errors.js';
import type { PartitionSpec, TableMetadata } from '../metadata.js';
import { primitiveType } from '../primitives.js';
import { parseTransform } from '../transforms.js';
import type { AvroValue } from './avro-schema.js';
import { type Bound, bytesOfInteger, decimalLength, encodeBound, integerOf, rangeOf, storedAs } from './bounds.js';
import type { PartitionSummary, TableFile } from './entries.js';
import { type PartitionColumn, partitionColumns } from './partition-values.js';

interface TypedPartitionColumn extends PartitionColumn {
  /** The type of the values that the transform gives. */
  readonly type: string;
}

export function findSpec(metadata: TableMetadata, specId: number): PartitionSpec {
  const spec = metadata['partition-specs'].find((each) => each['spec-id'] === specId);
  if (!spec) throw invalid(`A manifest has the partition spec ${specId}, which the table does not have`);
  return spec;
}

function resultType({ name, transform: text, sourceType }: PartitionColumn): string {
  const transform = parseTransform(text)?.name;
  if (!transform) throw invalid(`The partition field ${name} has the unknown transform '${text}'`);
  if (transform === 'day') return 'date';
  return transform === 'identity' || transform === 'truncate' || transform === 'void' ? sourceType : 'int';
}

export function typedPartitionColumns(metadata: TableMetadata, specId: number): TypedPartitionColumn[] {
  return partitionColumns(metadata, findSpec(metadata, specId)).map((each) => ({ ...each, type: resultType(each) }));
}

export function avroTypeOf({ id, type }: TypedPartitionColumn): unknown {
  const { name, parameters: [first, scale] = [] } = primitiveType(type) ?? {};
  const fixed = { type: 'fixed', name: `fixed_${id}` };
  if (name === 'date') return { type: 'int', logicalType: 'date' };
  if (name === 'time') return { type: 'long', logicalType: 'time-micros' };
  if (name?.startsWith('timestamp')) {
    const logicalType = name.endsWith('_ns') ? 'timestamp-nanos' : 'timestamp-micros';
    return { type: 'long', logicalType, 'adjust-to-utc': name.startsWith('timestamptz') };
  }
  if (name === 'decimal') return { ...fixed, size: decimalLength(type), logicalType: name, precision: first, scale };
  if (name === 'uuid') return { ...fixed, size: 16, logicalType: name };
  if (name === 'fixed') return { ...fixed, size: first };
  if (name === 'binary') return 'bytes';
  // A column that no schema has any more leaves only nulls, which fit any type.
  return name === 'unknown' ? 'int' : type;
}

/** A file's partition in one form, whichever writer recorded it and whatever the columns' types were then. */
export function partitionOf(columns: readonly TypedPartitionColumn[], file: TableFile): AvroValue[] {
  if (file.partition.length !== columns.length) {
    throw invalid(`${file.path} has ${file.partition.length} partition values, but its spec has ${columns.length}`);
  }
  return columns.map(({ type }, i) => {
    const value = file.partition[i] ?? null;
    if (type === 'uuid' && typeof value === 'string') return Buffer.from(value.replaceAll('-', ''), 'hex');
    const isDecimal = storedAs(type) === 'decimal' && Buffer.isBuffer(value);
    return isDecimal ? bytesOfInteger(integerOf(value), decimalLength(type)) : value;
  });
}

/** Equal for the files of one partition of one spec. */
export function partitionKey(columns: readonly TypedPartitionColumn[], file: TableFile): string {
  const texts = partitionOf(columns, file).map((value, i) => {
    // A decimal's length changes when its column is widened.
    if (Buffer.isBuffer(value))
      return columns[i]?.type.startsWith('decimal') ? String(integerOf(value)) : value.toString('hex');
    // JSON would write NaN and the infinities as null, and -0 as 0.
    return value === null ? null : Object.is(value, -0) ? '-0' : String(value);
  });
  return `${file.specId}${JSON.stringify(texts)}`;
}

function toBound(type: string, value: AvroValue): Bound {
  if (typeof value === 'string') return Buffer.from(value);
  if (Buffer.isBuffer(value)) return storedAs(type) === 'decimal' ? integerOf(value) : value;
  if (typeof value === 'object') throw invalid(`A partition value is not a ${type}`);
  return value;
}

export function summarize({ type }: TypedPartitionColumn, values: readonly AvroValue[]): PartitionSummary {
  const ordered = values.filter((value) => value !== null && !Number.isNaN(value));
  const range = rangeOf(ordered.map((value) => toBound(type, value)));
  return {
    containsNull: values.includes(null),
    containsNan: values.includes(Number.NaN),
    lower: range && encodeBound(type, range.lower),
    upper: range && encodeBound(type, range.upper),
  };
}
