// From a Parquet footer to the column statistics of a manifest entry. Readers skip files by these, so one that is in
// doubt is left out.
import { invalid } from '../../../model/errors.js';
import { type Chunk, leavesOf, type ParquetLayout, type ParquetLeaf } from '../../parquet/layout.js';
import { currentSchema, defaultSortOrder, type Schema, type TableMetadata } from '../metadata.js';
import { primitiveType } from '../primitives.js';
import { allFields, liesInStructs, type NestedField } from '../schema.js';
import { type Bound, encodeBound, integerOf, rangeOf, storedAs } from './bounds.js';
import type { ByColumn, ColumnStatistics, TableFile } from './entries.js';
import { nameMappingOf, withMappedIds } from './name-mapping.js';
import { wholeNumberProperty } from './retention.js';

export interface LeafStatistics {
  readonly field: NestedField & { readonly type: string };
  readonly size: number;
  readonly values: number;
  readonly nulls?: number;
  /** A footer does not have this. */
  readonly nans?: number;
  readonly range?: { readonly lower: Bound; readonly upper: Bound };
}

const digitsOf = (type: string): number => Number(/\((\d)\)/.exec(type)?.[1]);

function integerBound(leaf: ParquetLeaf, type: string, value: bigint): Bound | undefined {
  if (type.startsWith('time')) {
    if (!leaf.type.startsWith('time')) return undefined;
    const finer = (type.endsWith('_ns') ? 9 : 6) - digitsOf(leaf.type);
    const scaled = finer < 0 ? undefined : value * 10n ** BigInt(finer);
    return scaled !== undefined && BigInt.asIntN(64, scaled) === scaled ? scaled : undefined;
  }
  if (storedAs(type) === 'decimal')
    return leaf.type.endsWith(`,${primitiveType(type)?.parameters[1]})`) ? value : undefined;
  // Early writers ordered unsigned numbers as signed ones.
  if (leaf.type.includes('unsigned')) return undefined;
  return storedAs(type) === 'long' || (storedAs(type) === 'int' && leaf.physical === 'INT32') ? value : undefined;
}

/** A footer's bound as a value of the table's type; undefined if it does not carry over exactly. */
function boundOf(leaf: ParquetLeaf, type: string, bytes: Buffer): Bound | undefined {
  const stored = storedAs(type);
  const isFloat = stored === 'float' || stored === 'double';
  switch (`${leaf.physical} ${bytes.length}`) {
    case 'BOOLEAN 1':
      return stored === 'boolean' ? bytes[0] !== 0 : undefined;
    case 'INT32 4':
      return integerBound(leaf, type, BigInt(bytes.readInt32LE()));
    case 'INT64 8':
      return integerBound(leaf, type, bytes.readBigInt64LE());
    case 'FLOAT 4':
      return isFloat ? bytes.readFloatLE() : undefined;
    case 'DOUBLE 8':
      return stored === 'double' ? bytes.readDoubleLE() : undefined;
  }
  if (!leaf.physical.includes('BYTE_ARRAY')) return undefined;
  if (stored === 'decimal') return integerBound(leaf, type, integerOf(bytes));
  return /^(string|binary|uuid|fixed)/.test(type) ? bytes : undefined;
}

function rangeOfChunks(leaf: ParquetLeaf, type: string, chunks: readonly Chunk[]): LeafStatistics['range'] {
  const bounds = chunks
    .filter(({ values, nulls }) => values !== nulls)
    .flatMap(({ min, max }) => [min, max].map((bytes) => bytes && boundOf(leaf, type, bytes)));
  const known = bounds.filter((bound): bound is Bound => bound !== undefined && !Number.isNaN(bound));
  return known.length === bounds.length ? rangeOf(known) : undefined;
}

/** What a footer says of each primitive field of the schema that the file has. */
export function leafStatistics(layout: ParquetLayout, schema: Schema): LeafStatistics[] {
  const leaves = new Map(leavesOf(layout.columns).map((leaf) => [leaf.id, leaf]));
  return allFields(schema).flatMap((field) => {
    const { type } = field;
    const leaf = leaves.get(field.id);
    if (!leaf || typeof type !== 'string') return [];
    const chunks = layout.rowGroups.flatMap((group) => group.chunks[leaf.index] ?? []);
    const sum = (of: (chunk: Chunk) => number): number => chunks.reduce((total, chunk) => total + of(chunk), 0);
    return {
      field: { ...field, type },
      size: sum(({ size }) => size),
      values: sum(({ values }) => values),
      nulls: chunks.every(({ nulls }) => nulls !== undefined) ? sum(({ nulls = 0 }) => nulls) : undefined,
      range: liesInStructs(field) ? rangeOfChunks(leaf, type, chunks) : undefined,
    };
  });
}

/** How much a table wants recorded of a column: nothing, its counts, or bounds of up to this length too. */
export type Detail = 'none' | 'counts' | number;

const METRICS = 'write.metadata.metrics';
const USUAL_LENGTH = 16;

function parseDetail(key: string, text: string): Detail {
  const mode = text.trim().toLowerCase();
  if (mode === 'none' || mode === 'counts') return mode;
  if (mode === 'full') return Number.POSITIVE_INFINITY;
  const length = /^truncate\(([1-9]\d*)\)$/.exec(mode)?.[1];
  if (!length) throw invalid(`The property ${key} must be none, counts, truncate(N) or full, not '${text}'`);
  return Number(length);
}

/** By Iceberg's `write.metadata.metrics.*` properties. */
export function detailsOf(metadata: TableMetadata): (field: NestedField) => Detail {
  const { properties } = metadata;
  const setting = (name: string): Detail | undefined => {
    const text = properties[`${METRICS}.${name}`];
    return text === undefined ? undefined : parseDetail(`${METRICS}.${name}`, text);
  };
  const most = wholeNumberProperty(properties, `${METRICS}.max-inferred-column-defaults`, 100);
  const leading = new Set(
    currentSchema(metadata)
      .fields.slice(0, most)
      .map(({ id }) => id),
  );
  const sorted = new Set(defaultSortOrder(metadata).fields.map((field) => field['source-id']));
  return (field) => {
    const usual = setting('default') ?? (leading.has((field.ancestors[0] ?? field).id) ? USUAL_LENGTH : 'none');
    return (
      setting(`column.${field.path.join('.')}`) ??
      (sorted.has(field.id) && typeof usual !== 'number' ? USUAL_LENGTH : usual)
    );
  };
}

/** The first value above all that begin with `units`, which are bytes or code points. */
function successor(units: readonly number[], highest: number): number[] | undefined {
  const last = units.findLastIndex((unit) => unit < highest);
  const next = (units[last] ?? 0) + 1;
  return last < 0 ? undefined : [...units.slice(0, last), next === 0xd800 ? 0xe000 : next];
}

/** Text and binary, cut to a length. An upper bound is rounded up, and is lost if nothing is above it. */
function shorten(type: string, bytes: Buffer, length: number, upper: boolean): Buffer | undefined {
  if (type === 'binary') {
    const kept = [...bytes.subarray(0, length)];
    const units = upper && bytes.length > length ? successor(kept, 0xff) : kept;
    return units && Buffer.from(units);
  }
  const text = bytes.toString();
  // A writer may have cut its own bound in the middle of a character.
  const whole = Buffer.from(text).equals(bytes) ? text : text.slice(0, text.indexOf('\uFFFD'));
  const kept = Array.from(whole, (character) => character.codePointAt(0) ?? 0).slice(0, length);
  const encode = (units: number[]): Buffer => Buffer.from(units.map((unit) => String.fromCodePoint(unit)).join(''));
  const units = upper && !encode(kept).equals(bytes) ? successor(kept, 0x10ffff) : kept;
  return units && encode(units);
}

function boundBytes(
  { field: { type }, range }: LeafStatistics,
  detail: Detail,
  end: 'lower' | 'upper',
): Buffer | undefined {
  if (!range || typeof detail !== 'number') return undefined;
  const value = range[end];
  // Parquet's writers do not tell the two zeros apart, and Iceberg's readers do.
  if (value === 0 && (type === 'float' || type === 'double')) return encodeBound(type, end === 'lower' ? -0 : 0);
  const bytes = encodeBound(type, value);
  return type === 'string' || type === 'binary' ? shorten(type, bytes, detail, end === 'upper') : bytes;
}

function toColumnStatistics(leaves: readonly LeafStatistics[], metadata: TableMetadata): ColumnStatistics {
  const detailOf = detailsOf(metadata);
  const wanted = leaves
    .map((leaf) => ({ leaf, detail: detailOf(leaf.field) }))
    .filter(({ detail }) => detail !== 'none');
  const byColumn = <T>(of: (leaf: LeafStatistics, detail: Detail) => T | undefined): ByColumn<T> =>
    wanted.flatMap(({ leaf, detail }) => {
      const value = of(leaf, detail);
      return value === undefined ? [] : [[leaf.field.id, value] as const];
    });
  return {
    columnSizes: byColumn(({ size }) => size),
    valueCounts: byColumn(({ values }) => values),
    nullCounts: byColumn(({ nulls }) => nulls),
    nanCounts: byColumn(({ nans }) => nans),
    lowerBounds: byColumn((leaf, detail) => boundBytes(leaf, detail, 'lower')),
    upperBounds: byColumn((leaf, detail) => boundBytes(leaf, detail, 'upper')),
  };
}

/**
 * All of a data file's entry that its footer can tell. Read `layout` with `bounds`. A file without field ids is
 * matched by the table's name mapping. `leaves` replaces what the footer says, for a writer that knows more.
 */
export function describeParquetFile(
  layout: ParquetLayout,
  metadata: TableMetadata,
  leaves: readonly LeafStatistics[] = leafStatistics(
    withMappedIds(layout, nameMappingOf(metadata.properties)),
    currentSchema(metadata),
  ),
): Omit<TableFile, 'path' | 'size' | 'specId' | 'partition'> {
  return {
    content: 'data',
    format: 'PARQUET',
    records: layout.rows,
    splitOffsets: layout.rowGroups.map(({ offset }) => offset).sort((a, b) => a - b),
    ...toColumnStatistics(leaves, metadata),
  };
}
