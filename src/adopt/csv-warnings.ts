// What a user should hear about CSV files before a table is made of them. Each warning says what to set or mend.
import { sameKey } from '../formats/hive/scheme.js';
import { type CsvRows, hasLabel, isWord } from '../formats/text/csv.js';
import type { Doubt, SampledColumn } from '../formats/text/csv-notation.js';
import {
  CSV_DATE_FORMAT,
  CSV_HEADER,
  CSV_NULL,
  CSV_NUMBER_FORMAT,
  CSV_SKIP_LINES,
  CSV_TIMESTAMP_FORMAT,
  type CsvNotation,
} from '../formats/text/csv-options.js';
import { cellKind, cellType, columnType } from '../formats/text/csv-values.js';
import { formatType } from '../model/column-text.js';
import type { Field } from '../model/columns.js';
import type { Properties } from '../model/properties.js';
import { plural } from '../support/plural.js';
import { shellWord } from '../support/shell-word.js';

const NULL_WORD = /^(n\/?a|null|none|nil|\\N|-+|\?|#[a-z/0]+[!?]?)$/i;
const DATE_LIKE = /^(\d{1,4}[./ -]+(\d\d?|\p{L}{3,10})[./ -]+\d{2,4}|\p{L}{3,10}\.? \d\d?,? \d{4})(?<time>[ T]\d.*)?$/u;
/** A number with a sign, a currency or a unit that no engine reads: `(3.25)`, `3.25-`, `$12`, `12.5 kg`. */
const NUMBER_LIKE = /^[(+\u2212\p{Sc}-]*\s?\p{Nd}[\p{Nd}.,\uff0e'\s]*(?:[)%\p{Sc}-]|\s\p{L}{1,3})?$/u;

const DATE_NAME = /(^|[ _])(date|day|at|time)$/i;
/** Days since 1900, from 1982 to 2064. */
const DAY_NUMBER = /^[345]\d{4}(\.\d+)?$/;

const setting = (property: string, value: string): string => `--property ${shellWord(`${property}=${value}`)}`;
const quoted = (cell: string): string => `'${cell.slice(0, 40)}'`;

function remedy(odd: readonly string[]): string {
  const [example = ''] = odd;
  if (odd.length === 1 && NULL_WORD.test(example)) return `If that means null, add ${setting(CSV_NULL, example)}`;
  const date = DATE_LIKE.exec(example);
  if (date) {
    const property = date.groups?.time ? CSV_TIMESTAMP_FORMAT : CSV_DATE_FORMAT;
    return `All dates of a table must be in the ISO form, or all fit the pattern in ${property}`;
  }
  if (/^-?[\d.,'\s]+$/.test(example)) return `All numbers of a table must be plain, or all fit ${CSV_NUMBER_FORMAT}`;
  return 'No property reads these, so mend them, or remove a row of totals or units';
}

/** Text loses nothing, but the user should hear of a column that was probably meant to be numbers or dates. */
export function valueWarnings(
  columns: readonly SampledColumn[],
  doubts: readonly Doubt[],
  notation: CsvNotation,
): string[] {
  return columns.flatMap(({ name, cells, type: given }) => {
    if (!given && /^_c\d+$/.test(name) && cells.length === 0) {
      return `The column ${name} has no name and no values, as when each line ends with a separator`;
    }
    if (!given && DATE_NAME.test(name) && cells.length > 0 && cells.every((cell) => DAY_NUMBER.test(cell))) {
      return `The column ${name} is a number, but ${cells[0]} may be a spreadsheet's count of days. If so, export it as dates`;
    }
    const kind = given && cellKind(given);
    if (given ? kind !== 'number' && kind !== 'date' && kind !== 'timestamp' : columnType(cells, notation) !== 'string')
      return [];
    // Digits that start with a zero are rightly text, and are still a number where the user says so.
    const odd = cells.filter(
      (cell) => cellType(cell, notation) === 'string' && !(/^\d+$/.test(cell) && kind !== 'date'),
    );
    const [example] = odd;
    if (example === undefined) return [];
    const opening = given
      ? `The column ${name} is given as ${formatType(given)}, but queries will fail on values such as ${quoted(example)}`
      : `The column ${name} is text, because of values such as ${quoted(example)}`;
    const doubt = doubts.find(({ column }) => column.name === name);
    if (doubt) {
      const choices = doubt.choices.map((choice) => setting(doubt.property, choice)).join(' or ');
      const cause =
        doubt.choices.length > 1 ? 'They can be read in more than one way' : 'They are not in the plain form';
      return `${opening}. ${cause}. To say how, add ${choices}`;
    }
    const words = odd.filter((cell) => !DATE_LIKE.test(cell) && !NUMBER_LIKE.test(cell));
    const typed =
      cells.length > words.length && (words.length * 2 < cells.length || words.every((w) => NULL_WORD.test(w)));
    return given || typed ? `${opening}. ${remedy(odd)}` : [];
  });
}

/** Says so where nothing in the files shows whether the first line is a header, or where it contradicts the user. */
export function headerWarnings(
  files: readonly CsvRows[],
  header: boolean,
  given: readonly Field[] | undefined,
  stated: Properties,
): string[] {
  const firsts = files.map(({ rows: [first = []] }) => first);
  const [first = []] = firsts;
  const shown = (row: readonly string[]): string => row.slice(0, 6).join(', ').slice(0, 120);
  if (given && header) {
    const misplaced = (cell: string, i: number): boolean => given.some(({ name }, j) => j !== i && sameKey(name, cell));
    const other = firsts.find((row) => row.some(misplaced));
    return other ? [`--columns is matched by position, but a header has them in another order: ${shown(other)}`] : [];
  }
  if (CSV_HEADER in stated || files.length === 0) return [];
  if (!header) {
    if (!firsts.every((row) => row.every(isWord))) return [];
    return [
      `The first line was taken for data: ${shown(first)}. If it is a header, add ${setting(CSV_HEADER, 'true')}`,
    ];
  }
  const repeated = new Set(firsts.map((row) => JSON.stringify(row))).size < files.length;
  if (repeated || files.some(({ rows }) => hasLabel(rows))) return [];
  return [`The first line was taken for a header. If it is data, give --columns and ${CSV_HEADER}=false`];
}

/** Names the lines of the files that are not rows of the table. */
export function rowWarnings(files: readonly CsvRows[], stated: Properties): string[] {
  const titled = CSV_SKIP_LINES in stated ? undefined : files.find((file) => file.titled);
  const gappy = files.find(({ quirks }) => quirks.includes('empty-rows'));
  return [
    titled &&
      `The header was found below a title of ${plural(titled.skipLines, 'line')} in ${titled.file}. ` +
        `If it is elsewhere, set ${CSV_SKIP_LINES}`,
    gappy &&
      `${gappy.file} has rows of separators only. The query leaves them out, and other engines give rows of nulls`,
  ].filter((warning) => warning !== undefined);
}
