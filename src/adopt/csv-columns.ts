import { sameKey } from '../formats/hive/scheme.js';
import { type CsvRows, hasLabel, isWord, readCsv } from '../formats/text/csv.js';
import { inferNotation, type SampledColumn } from '../formats/text/csv-notation.js';
import {
  CSV_DELIMITER,
  CSV_ENCODING,
  CSV_ESCAPE,
  CSV_HEADER,
  CSV_SKIP_LINES,
  type CsvNotation,
  csvOptionsOf,
} from '../formats/text/csv-options.js';
import { columnType } from '../formats/text/csv-values.js';
import type { TextHead } from '../formats/text/head.js';
import type { Field } from '../model/columns.js';
import { invalid } from '../model/errors.js';
import { isFalse, isTrue, type Properties } from '../model/properties.js';
import { headerWarnings, rowWarnings, valueWarnings } from './csv-warnings.js';
import { csvHints } from './engine-hints.js';
import { combine, type FileColumns, sampled, withoutKeys } from './file-columns.js';
import type { Shape, Target } from './shape.js';

function findHeader(files: readonly CsvRows[], given: readonly Field[] | undefined): boolean {
  const startsWithData = files.find(({ rows: [first = []] }) => !first.every(isWord));
  if (given) {
    const named = (cell: string): boolean => given.some(({ name }) => sameKey(name, cell));
    if (files.every(({ rows: [first = []] }) => first.every(named))) return true;
    return !startsWithData && files.some(({ rows }) => hasLabel(rows));
  }
  if (!startsWithData) return true;
  const cell = startsWithData.rows[0]?.find((each) => !isWord(each));
  throw invalid(
    `${startsWithData.file} seems to have no header, since its first line holds the value ${cell}. Give the columns ` +
      `with --columns 'id long, name string', or, if that line is the header, add --property ${CSV_HEADER}=true`,
  );
}

/** Works out what the user's properties leave open: the separator, the escape, and where the header is, if anywhere. */
async function examine(heads: readonly TextHead[], { properties: stated, columns }: Target) {
  if (!/^(true|false)$/i.test(stated[CSV_HEADER] ?? 'true')) throw invalid(`${CSV_HEADER} must be true or false`);
  const encoding = heads[0]?.encoding ?? 'utf-8';
  const other = heads.find((head) => head.encoding !== encoding);
  if (other)
    throw invalid(`${other.file} is ${other.encoding}, but ${heads[0]?.file} is ${encoding}. Save all as UTF-8`);
  const { dialect, files } = await readCsv(heads, {
    delimiter: stated[CSV_DELIMITER],
    escape: stated[CSV_ESCAPE],
    skipLines: CSV_SKIP_LINES in stated || isFalse(stated[CSV_HEADER]) ? csvOptionsOf(stated).skipLines : undefined,
    maybeHeadless: columns !== undefined && !isTrue(stated[CSV_HEADER]),
  });
  const header = CSV_HEADER in stated ? isTrue(stated[CSV_HEADER]) : findHeader(files, columns);
  if (!header && !columns) throw invalid('CSV files without a header need --columns');
  const skipLines = files[0]?.skipLines;
  const properties: Properties = {
    [CSV_HEADER]: String(header),
    [CSV_DELIMITER]: dialect.delimiter,
    ...(encoding === 'utf-8' ? {} : { [CSV_ENCODING]: encoding }),
    ...(dialect.escape === '"' ? {} : { [CSV_ESCAPE]: dialect.escape }),
    ...(skipLines ? { [CSV_SKIP_LINES]: String(skipLines) } : {}),
  };
  return { properties, files, header };
}

function headerNames({ file, rows: [header = [], ...rest] }: CsvRows): string[] {
  const seen = new Set<string>();
  return header.map((cell, i) => {
    // pandas leaves its index unnamed, and a spreadsheet its empty columns. Spark calls these `_c0`, `_c1` and so on.
    const name = cell.trim() || (i === 0 || rest.every((row) => !row[i]?.trim()) ? `_c${i}` : '');
    if (!name) {
      throw invalid(
        `The first line of ${file} has no name for column ${i + 1}. If it is a title, add --property ` +
          `${CSV_SKIP_LINES}=N for the lines above the header. Otherwise give --columns`,
      );
    }
    if (seen.has(name.toLowerCase())) throw invalid(`The header of ${file} names '${name}' twice. Give --columns`);
    seen.add(name.toLowerCase());
    return name;
  });
}

function headerFields(file: CsvRows, notation: CsvNotation): Field[] {
  const cellsOf = (i: number): string[] => file.rows.slice(1).map((row) => row[i] ?? '');
  return headerNames(file).map((name, i) => ({ name, type: columnType(cellsOf(i), notation), nullable: true }));
}

/** The columns that the user gave may or may not include the partition keys. */
function givenFields(files: readonly CsvRows[], columns: readonly Field[], shape: Shape): readonly Field[] {
  const fields = files[0]?.rows[0]?.length === columns.length ? columns : withoutKeys(columns, shape);
  const odd = files.find(({ rows }) => rows[0]?.length !== fields.length);
  if (odd) throw invalid(`${odd.file} has ${odd.rows[0]?.length} columns, but --columns gives ${fields.length}`);
  return fields;
}

function sampleColumns(files: readonly CsvRows[], header: boolean, given?: readonly Field[]): SampledColumn[] {
  const columns = new Map<string, Omit<SampledColumn, 'cells'> & { cells: Set<string> }>();
  for (const file of files) {
    const rows = file.rows.slice(Number(header));
    for (const [i, name] of (given?.map((field) => field.name) ?? headerNames(file)).entries()) {
      const column = columns.get(name.toLowerCase()) ?? { name, type: given?.[i]?.type, cells: new Set() };
      columns.set(name.toLowerCase(), column);
      for (const row of rows) column.cells.add(row[i]?.trim() ?? '');
    }
  }
  return [...columns.values()].map((column) => ({ ...column, cells: [...column.cells].filter(Boolean) }));
}

export async function csvColumns(heads: readonly TextHead[], target: Target, shape: Shape): Promise<FileColumns> {
  const { properties: found, files, header } = await examine(heads, target);
  const given = target.columns && givenFields(files, target.columns, shape);
  const columns = sampleColumns(files, header, given);
  const { properties: formats, doubts } = inferNotation(columns, { ...found, ...target.properties });
  const properties = { ...found, ...formats };
  const options = csvOptionsOf({ ...properties, ...target.properties });
  const describe = (rows: CsvRows) => ({ file: sampled(shape, rows.file), fields: headerFields(rows, options) });
  const { fields, vary } = given ? { fields: given, vary: false } : combine(target, shape, files.map(describe));
  const warnings = [
    ...valueWarnings(columns, doubts, options),
    ...headerWarnings(files, header, given, target.properties),
    ...rowWarnings(files, target.properties),
    ...(vary ? ['The headers of the files differ. An engine that reads CSV by position will mix up columns'] : []),
  ];
  const hinted = { ...properties, ...csvHints(files, header, { fields, vary }, shape) };
  return { fields, vary, properties: hinted, warnings, quirks: new Set(files.flatMap(({ quirks }) => quirks)) };
}
