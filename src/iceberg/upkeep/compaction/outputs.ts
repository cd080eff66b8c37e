// Reads back what DuckDB wrote: to prove that it holds the rows, and to describe it for the manifest.
import { stat } from 'node:fs/promises';
import type { Bound } from '../../../formats/iceberg/files/bounds.js';
import { detailsOf, type LeafStatistics, leafStatistics } from '../../../formats/iceberg/files/column-statistics.js';
import { currentSchema, type StructField } from '../../../formats/iceberg/metadata.js';
import { childrenOf, liesInStructs } from '../../../formats/iceberg/schema.js';
import { type ParquetColumn, type ParquetLayout, readParquetLayout } from '../../../formats/parquet/layout.js';
import { LakewardenError } from '../../../model/errors.js';
import type { Input, Workshop } from './inputs.js';
import { Projection } from './projection.js';
import { scratchFiles } from './scratch.js';
import { storedFields } from './sql.js';

/** Longer bounds than this are of no use for skipping files, whatever the table asks for. */
const MAX_BOUND_LENGTH = 1024;

export interface Output {
  readonly copy: string;
  readonly size: number;
  readonly layout: ParquetLayout;
  readonly leaves: readonly LeafStatistics[];
  readonly checksum: bigint;
}

export function failedCheck(problem: string): LakewardenError {
  return new LakewardenError('internal', `The rewritten files failed a check, and were thrown away: ${problem}`);
}

/** The same for the same rows in any order, and it adds up over files. */
export const checksumOf = (columns: readonly string[]): string => `coalesce(sum(hash(${columns})), 0)`;

function checkIds(fields: readonly StructField[], columns: readonly ParquetColumn[]): void {
  if (fields.length !== columns.length) throw failedCheck(`${columns.length} columns stand for ${fields.length}`);
  for (const [i, { id, name, type }] of fields.entries()) {
    const column = columns[i];
    if (column?.id !== id) throw failedCheck(`${name} has the field id ${column?.id}, and not ${id}`);
    checkIds(storedFields(childrenOf(type)), column.kind === 'leaf' ? [] : column.children);
  }
}

interface Measurement {
  /** The count of NaNs, the lowest value and the highest. */
  readonly sql: readonly [string, string, string];
  parse(text: string): Bound;
}

/** A footer has no count of NaNs, and DuckDB leaves out the bounds of a column with a NaN or a long value. */
function measurement(
  { field, range }: LeafStatistics,
  projection: Projection,
  length: number,
): Measurement | undefined {
  if (!liesInStructs(field)) return undefined;
  const value = projection.nested(field);
  if (field.type === 'float' || field.type === 'double') {
    const end = (of: string): string => `CAST(CAST(${of}(${value}) FILTER (NOT isnan(${value})) AS DOUBLE) AS VARCHAR)`;
    const sql = [`count(*) FILTER (isnan(${value}))`, end('min'), end('max')] as const;
    return { sql, parse: (text) => Number(text.replace('inf', 'Infinity')) };
  }
  if (range || (field.type !== 'string' && field.type !== 'binary')) return undefined;
  // One more than is kept, so that a longer value is seen to be cut, and its upper bound is rounded up.
  const start = `${value}[1:${length + 1}]`;
  return { sql: ['NULL', `hex(min(${start}))`, `hex(max(${start}))`], parse: (text) => Buffer.from(text, 'hex') };
}

export async function readOutput(shop: Workshop, copy: string, fields: readonly StructField[]): Promise<Output> {
  const { size } = await stat(copy);
  const layout = await readParquetLayout(scratchFiles, copy, { size, bounds: true, signal: shop.signal });
  checkIds(fields, layout.columns);
  const projection = new Projection(layout.columns);
  const detailOf = detailsOf(shop.metadata);
  const planned = leafStatistics(layout, { ...currentSchema(shop.metadata), fields }).map((leaf) => {
    const detail = detailOf(leaf.field);
    const length = typeof detail === 'number' ? detail : 0;
    return { leaf, length, how: measurement(leaf, projection, Math.min(length, MAX_BOUND_LENGTH)) };
  });
  const aggregates = [
    checksumOf(fields.map((field) => projection.column(field))),
    ...planned.flatMap(({ how }) => how?.sql ?? []),
  ];
  const [[checksum, ...measured] = []] = await shop.duckdb.query(
    `SELECT ${aggregates} FROM ${projection.from([copy])}`,
  );
  const leaves = planned.map(({ leaf, length, how }): LeafStatistics => {
    if (!how) return leaf;
    const [nans, low, high] = measured.splice(0, 3);
    const range =
      typeof low === 'string' && typeof high === 'string'
        ? { lower: how.parse(low), upper: how.parse(high) }
        : undefined;
    const isCutUnseen =
      length > MAX_BOUND_LENGTH && Buffer.isBuffer(range?.upper) && range.upper.length > MAX_BOUND_LENGTH;
    return { ...leaf, nans: nans ? Number(nans) : undefined, range: isCutUnseen ? undefined : range };
  });
  return { copy, size, layout, leaves, checksum: BigInt(checksum ?? 0) };
}

/**
 * A column that was matched wrongly turns to nulls, and a checksum of the same query cannot show that. The footers can:
 * no column may lose more values than there were deleted rows.
 */
export function checkValueCounts(
  shop: Workshop,
  inputs: readonly Input[],
  outputs: readonly Output[],
  deleted: number,
): void {
  const schema = currentSchema(shop.metadata);
  const missing = new Map<number, number>();
  const tally = (leaves: readonly LeafStatistics[], sign: number): void => {
    for (const { field, values, nulls = sign > 0 ? values : 0 } of leaves) {
      if (!liesInStructs(field)) continue;
      const count = (missing.get(field.id) ?? 0) + sign * (values - nulls);
      missing.set(field.id, count);
    }
  };
  for (const { layout } of inputs) tally(leafStatistics(layout, schema), 1);
  for (const { leaves } of outputs) tally(leaves, -1);
  for (const [id, count] of missing) {
    if (count > deleted) throw failedCheck(`the column with the id ${id} has lost ${count - deleted} values`);
  }
}
