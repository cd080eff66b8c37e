// Loads a group's delete files into DuckDB, and says which rows of the data files they remove.
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { readDeletionVector } from '../../../formats/iceberg/files/deletion-vectors.js';
import { DELETED_PATH_ID, DELETED_POSITION_ID } from '../../../formats/iceberg/files/entries.js';
import { currentSchema, type TableMetadata } from '../../../formats/iceberg/metadata.js';
import { fieldsById, liesInStructs, type NestedField } from '../../../formats/iceberg/schema.js';
import { leavesOf } from '../../../formats/parquet/layout.js';
import { invalid, unsupported } from '../../../model/errors.js';
import { groupBy } from '../../../support/group-by.js';
import type { Group } from './groups.js';
import { fetchInputs, type Input, scan, type Workshop } from './inputs.js';
import { isVector, type LiveFile } from './live-files.js';
import { quoteText } from './sql.js';

/**
 * Each condition is a table and the ON clause that joins it to a relation `source`, which has the columns `file` (the place in the group), `position`, `sequence`,
 * and `key<id>` for each of `keys`. A row that finds a match is deleted.
 */
export interface Deletes {
  readonly byPosition: readonly string[];
  readonly byEquality: readonly string[];
  readonly keys: readonly NestedField[];
  /** How many rows `byPosition` removes, counted without the data files. */
  readonly positions: number;
}

const deletedPath = { id: DELETED_PATH_ID, name: 'file_path', required: true, type: 'string' };
const deletedPosition = { id: DELETED_POSITION_ID, name: 'pos', required: true, type: 'long' };

/** A column that a delete file lacks would be read as null, and the wrong rows would go. */
function requireColumns(inputs: readonly Input[], ids: readonly number[]): void {
  for (const { file, layout } of inputs) {
    const missing = ids.find((id) => !leavesOf(layout.columns).some((leaf) => leaf.id === id));
    if (missing !== undefined) throw invalid(`The delete file ${file.path} lacks the column with the id ${missing}`);
  }
}

async function vectorPositions(
  shop: Workshop,
  vectors: readonly LiveFile[],
  files: readonly LiveFile[],
): Promise<string> {
  const places = new Map(files.map(({ path }, i) => [path, i]));
  const path = join(shop.folder, 'vectors.csv');
  const csv = await open(path, 'w');
  try {
    await csv.write('file,first,last\n');
    for (const vector of vectors) {
      const place = places.get(vector.target ?? '');
      if (place === undefined) throw invalid(`A deletion vector in ${vector.path} names no data file`);
      const write = (runs: readonly (readonly number[])[]): Promise<void> =>
        csv.appendFile(runs.map((run) => `${place},${run}\n`).join(''));
      await readDeletionVector(shop.storage, vector, write, { signal: shop.signal });
    }
  } finally {
    await csv.close();
  }
  const options = "header = true, auto_detect = false, columns = {file: 'BIGINT', first: 'BIGINT', last: 'BIGINT'}";
  return `SELECT file, unnest(range(first, last)) AS position FROM read_csv(${quoteText(path)}, ${options})`;
}

/** Fills the table `deleted` with distinct positions that exist, and returns how many there are. */
async function loadPositions(
  shop: Workshop,
  files: readonly LiveFile[],
  deletes: readonly LiveFile[],
): Promise<number> {
  const vectors = deletes.filter(isVector);
  const inputs = await fetchInputs(
    shop,
    deletes.filter((each) => !isVector(each)),
    'positions',
  );
  requireColumns(inputs, [DELETED_PATH_ID, DELETED_POSITION_ID]);
  // A vector takes the place of all earlier position deletes of its data file.
  const covered = new Set(vectors.map(({ target }) => target));
  const rows = files.map(
    ({ path, sequence, records }, i) => `(${[i, covered.has(path) ? 'NULL' : quoteText(path), sequence, records]})`,
  );
  const sources = vectors.length > 0 ? [await vectorPositions(shop, vectors, files)] : [];
  if (inputs.length > 0) {
    const named = scan(inputs, ({ projection, perFile }) => [
      `${projection.column(deletedPath)} AS path`,
      `${projection.column(deletedPosition)} AS position`,
      `${perFile(({ file }) => file.sequence)} AS sequence`,
    ]);
    sources.push(`SELECT file, position FROM (${named}) AS named
      JOIN files ON named.path = files.path AND named.sequence >= files.sequence`);
  }
  const [[count] = []] = await shop.duckdb.query(`
    CREATE OR REPLACE TABLE deleted AS
    WITH files(file, path, sequence, records) AS (VALUES ${rows})
    SELECT DISTINCT file, position FROM (${sources.join(' UNION ALL ')}) JOIN files USING (file)
    WHERE position >= 0 AND position < records`);
  return Number(count);
}

/** An equality delete goes on applying after its column has been dropped. */
function keyField(metadata: TableMetadata, id: number): NestedField {
  for (const schema of [currentSchema(metadata), ...metadata.schemas.toReversed()]) {
    const field = fieldsById(schema).get(id);
    if (!field) continue;
    if (typeof field.type === 'string' && liesInStructs(field) && !/^(float|double)$/.test(field.type)) return field;
    throw unsupported(`it has equality deletes by ${field.path.join('.')}, which is nested or a floating-point number`);
  }
  throw invalid(`An equality delete is by the column with the id ${id}, which none of the table's schemas has`);
}

export async function loadDeletes(shop: Workshop, { files, deletes }: Group): Promise<Deletes> {
  const positional = deletes.filter(({ content }) => content === 'position-deletes');
  const positions = positional.length > 0 ? await loadPositions(shop, files, positional) : 0;
  const equal = await fetchInputs(
    shop,
    deletes.filter(({ content }) => content === 'equality-deletes'),
    'equal',
  );
  const keys: NestedField[] = [];
  const byEquality: string[] = [];
  for (const [i, inputs] of groupBy(equal, ({ file }) => String(file.equalityIds)).entries()) {
    const ids = inputs[0]?.file.equalityIds ?? [];
    if (ids.length === 0) throw invalid(`The equality delete file ${inputs[0]?.file.path} names no columns`);
    requireColumns(inputs, ids);
    const fields = ids.map((id) => keyField(shop.metadata, id));
    const rows = scan(inputs, ({ projection, perFile }) => [
      ...fields.map((field) => `${projection.nested(field)} AS key${field.id}`),
      `${perFile(({ file }) => file.sequence)} AS sequence`,
    ]);
    const columns = ids.map((id) => `key${id}`);
    await shop.duckdb.query(
      `CREATE OR REPLACE TABLE equal${i} AS SELECT ${columns}, max(sequence) AS sequence FROM (${rows}) GROUP BY ALL`,
    );
    const same = columns.map((column) => `other.${column} IS NOT DISTINCT FROM source.${column}`);
    byEquality.push(`equal${i} AS other ON ${same.join(' AND ')} AND other.sequence > source.sequence`);
    keys.push(...fields);
  }
  const byPosition =
    positions > 0 ? ['deleted AS other ON other.file = source.file AND other.position = source.position'] : [];
  return { byPosition, byEquality, keys, positions };
}

/** The rows of `source` that none of the conditions matches. */
export function without(source: string, conditions: readonly string[]): string {
  return conditions.reduce(
    (rows, condition) => `SELECT source.* FROM (${rows}) AS source ANTI JOIN ${condition}`,
    source,
  );
}

/** How many rows the deletes remove, worked out apart from the query that leaves them out. */
export async function countDeleted({ duckdb }: Workshop, source: string, deletes: Deletes): Promise<number> {
  if (deletes.byEquality.length === 0) return deletes.positions;
  const rest = without(source, deletes.byPosition);
  const matches = deletes.byEquality.map((on) => `SELECT file, position FROM (${rest}) AS source SEMI JOIN ${on}`);
  const [[count] = []] = await duckdb.query(`SELECT count(*) FROM (${matches.join(' UNION ')})`);
  return deletes.positions + Number(count);
}
