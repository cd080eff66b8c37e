import { sameKey } from '../formats/hive/scheme.js';
import { type CsvRows, cellType, columnType, readCsv } from '../formats/text/csv.js';
import type { TextHead } from '../formats/text/head.js';
import type { Field } from '../model/columns.js';
import { invalid } from '../model/errors.js';
import { isTrue, type Properties } from '../model/properties.js';

/** The names are Paimon's, so that its clients read the files in the same way. */
export const CSV_HEADER = 'csv.include-header';
export const CSV_DELIMITER = 'csv.field-delimiter';
export const CSV_ESCAPE = 'csv.escape-character';
export const CSV_ENCODING = 'csv.encoding';

export interface CsvFindings {
  readonly properties: Properties;
  readonly files: readonly CsvRows[];
  readonly header: boolean;
  /** Nothing in the files shows whether the first line is a header. */
  readonly assumed: boolean;
}

const isText = (cell: string): boolean => ['string', 'null'].includes(cellType(cell)) || /^(nan|inf)/i.test(cell);

/** A word stands above a column of numbers or dates. */
function hasLabel({ rows: [first = [], ...rest] }: CsvRows): boolean {
  return first.some((cell, i) => {
    const type = columnType(rest, i);
    return cell.trim() !== '' && isText(cell) && type !== 'string' && type !== 'null';
  });
}

function findHeader(files: readonly CsvRows[], given: readonly Field[] | undefined): boolean {
  const startsWithData = files.find(({ rows: [first = []] }) => !first.every(isText));
  if (given) {
    const named = (cell: string): boolean => given.some(({ name }) => sameKey(name, cell));
    return files.every(({ rows: [first = []] }) => first.every(named)) || (!startsWithData && files.some(hasLabel));
  }
  if (!startsWithData) return true;
  const cell = startsWithData.rows[0]?.find((each) => !isText(each));
  throw invalid(
    `${startsWithData.file} seems to have no header, since its first line holds the value ${cell}. Give the columns ` +
      `with --columns 'id long, name string', or, if that line is the header, add --property ${CSV_HEADER}=true`,
  );
}

/** Works out what the user's properties leave open: the separator, the escape and whether there is a header. */
export async function examineCsv(
  heads: readonly TextHead[],
  stated: Properties,
  given: readonly Field[] | undefined,
): Promise<CsvFindings> {
  if (!/^(true|false)$/i.test(stated[CSV_HEADER] ?? 'true')) throw invalid(`${CSV_HEADER} must be true or false`);
  const encoding = heads[0]?.encoding ?? 'utf-8';
  const other = heads.find((head) => head.encoding !== encoding);
  if (other)
    throw invalid(`${other.file} is ${other.encoding}, but ${heads[0]?.file} is ${encoding}. Save all as UTF-8`);
  const read = await readCsv(heads, { delimiter: stated[CSV_DELIMITER], escape: stated[CSV_ESCAPE] });
  const files = read.files.filter(({ rows }) => rows.length > 0);
  const header = CSV_HEADER in stated ? isTrue(stated[CSV_HEADER]) : findHeader(files, given);
  if (!header && !given) throw invalid('CSV files without a header need --columns');
  const repeated = files.length > 1 && new Set(files.map(({ rows }) => JSON.stringify(rows[0]))).size < files.length;
  const { delimiter, escape: escapeCharacter } = read.dialect;
  return {
    properties: {
      [CSV_HEADER]: String(header),
      [CSV_DELIMITER]: delimiter,
      ...(encoding === 'utf-8' ? {} : { [CSV_ENCODING]: encoding }),
      ...(escapeCharacter === '"' ? {} : { [CSV_ESCAPE]: escapeCharacter }),
    },
    files,
    header,
    assumed: !given && !(CSV_HEADER in stated) && !repeated && !files.some(hasLabel),
  };
}

export function headerFields({ file, rows: [header = [], ...rest] }: CsvRows): Field[] {
  const seen = new Set<string>();
  return header.map((cell, i) => {
    const type = columnType(rest, i);
    // pandas leaves its index unnamed, and a spreadsheet its empty columns. Spark calls these `_c0`, `_c1` and so on.
    const name = cell.trim() || (i === 0 || type === 'null' ? `_c${i}` : '');
    if (!name) {
      throw invalid(
        `The first line of ${file} has no name for column ${i + 1}. Remove any title above the header, or give --columns`,
      );
    }
    if (seen.has(name.toLowerCase())) throw invalid(`The header of ${file} names '${name}' twice. Give --columns`);
    seen.add(name.toLowerCase());
    return { name, type, nullable: true };
  });
}

/** Numbers and dates as a locale writes them: `1.234,5`, `31/01/2026`. */
const LOCAL_NOTATION = /^-?(\d{1,3}([., ']\d{3})+([.,]\d+)?|\d+,\d+|\d\d?([./-])\d\d?\4\d{4}|\d{4}\/\d\d\/\d\d)$/;

/** Text loses nothing, but the user should hear of a column that was probably meant to be numbers or dates. */
export function textColumnWarnings(files: readonly CsvRows[], fields: readonly Field[]): string[] {
  return fields.flatMap(({ name, type }) => {
    if (type !== 'string') return [];
    const cells = files.flatMap(({ rows: [header = [], ...rest] }) => {
      const index = header.findIndex((cell) => sameKey(cell.trim(), name));
      return rest.map((row) => row[index]?.trim() ?? '').filter(Boolean);
    });
    const text = cells.filter((cell) => cellType(cell) === 'string');
    const words = text.filter((cell) => !LOCAL_NOTATION.test(cell));
    // Digits that start with a zero are a code, which is rightly text.
    const example = text.find((cell) => !/^\d+$/.test(cell));
    if (example === undefined || words.length * 2 >= cells.length) return [];
    return `The column ${name} is text, because of values such as '${example.slice(0, 40)}'`;
  });
}
