import { sameKey } from '../formats/hive/scheme.js';
import { readParquetFooter } from '../formats/parquet/footer.js';
import { widenFields, widenType } from '../formats/widen.js';
import { formatType } from '../model/column-text.js';
import type { ColumnType, Field } from '../model/columns.js';
import { hasType, invalid } from '../model/errors.js';
import { duckType } from './duckdb-text.js';
import { combine, type Described, type FileColumns, GIVE_COLUMNS, named, withoutKeys } from './file-columns.js';
import type { Source } from './folder.js';
import type { SampledFile } from './sample.js';
import type { Shape, Target } from './shape.js';

/** Whether a column of the type `given` can hold every value of the type `stored`. Precision of time is left aside. */
function holds(given: ColumnType, stored: ColumnType): boolean {
  let clash = false;
  const wider = widenType(given, stored, (_, a, b) => {
    clash ||= duckType(a) !== duckType(b);
    return a;
  });
  return !clash && duckType(wider) === duckType(given);
}

/** The user's columns stand, and the warnings say where the files disagree with them. */
function compare(
  columns: readonly Field[],
  shape: Shape,
  described: readonly Described[],
): Omit<FileColumns, 'properties'> {
  const all = described.flatMap(({ file, fields }) => fields.map((field) => ({ ...field, file })));
  const stored = widenFields(all, [], () => 'string');
  const values = withoutKeys(columns, shape);
  const lacking = values.filter(({ name }) => !named(stored, name)).map(({ name }) => name);
  const omitted = withoutKeys(stored, shape).flatMap(({ name }) => (named(columns, name) ? [] : name));
  const clashes = values.flatMap(({ name, type }) => {
    const other = all.find((field) => sameKey(field.name, name) && !holds(type, field.type));
    if (!other) return [];
    return `The column ${name} is given as ${formatType(type)}, but is ${formatType(other.type)} in ${other.file.location}. Engines may fail on it`;
  });
  const warnings = [
    ...(lacking.length > 0 ? [`No sampled file has these columns, so they will be null: ${lacking.join(', ')}`] : []),
    ...(omitted.length > 0 ? [`The files have columns that the table leaves out: ${omitted.join(', ')}`] : []),
    ...clashes,
  ];
  const signatures = described.map(({ fields }) => JSON.stringify(fields.map(({ name, type }) => [name, type])));
  return { fields: columns, stored, vary: new Set(signatures).size > 1, warnings };
}

export async function parquetColumns({ storage, signal }: Source, target: Target, shape: Shape): Promise<FileColumns> {
  const problems: string[] = [];
  const read = async (file: SampledFile): Promise<Described[]> => {
    try {
      return [{ file, fields: (await readParquetFooter(storage, file.location, { size: file.size, signal })).columns }];
    } catch (error) {
      if (!hasType(error, 'invalid')) throw error;
      problems.push(error.message);
      return [];
    }
  };
  const described = (await Promise.all(shape.files.map(read))).flat();
  const warnings = problems.sort().map((problem) => `${problem}. Queries that reach it will fail`);
  const { columns } = target;
  if (described.length === 0) {
    if (!columns) throw invalid(problems[0] ?? GIVE_COLUMNS);
    return { fields: columns, vary: false, properties: {}, warnings };
  }
  if (!columns) return { ...combine(target, shape, described), properties: {}, warnings };
  const compared = compare(columns, shape, described);
  return { ...compared, properties: {}, warnings: [...warnings, ...compared.warnings] };
}
