import { setImmediate } from 'node:timers/promises';
import { codeOf, invalid, messageOf } from '../../model/errors.js';
import { CSV_SKIP_LINES } from './csv-options.js';
import { cellType } from './csv-values.js';
import { hasMixedLineEnds, type TextHead } from './head.js';

interface CsvDialect {
  readonly delimiter: string;
  /** What comes before a quote inside a quoted field. Spark writes a backslash. */
  readonly escape: string;
}

type Row = readonly string[];

/** What people and spreadsheets leave in a file, and a strict reader stumbles over. */
export type CsvQuirk = 'padded-fields' | 'padded-lines' | 'empty-rows' | 'space-lines' | 'mixed-line-ends';

export interface CsvRows {
  readonly file: string;
  /** The first rows, all of one length, from the header on. */
  readonly rows: readonly Row[];
  /** The number of lines above those rows. */
  readonly skipLines: number;
  /** Some of those lines say something, and are more than blank or Excel's `sep=;`. */
  readonly titled: boolean;
  readonly quirks: readonly CsvQuirk[];
}

interface Reading extends CsvRows {
  /** The most common number of fields in a row. */
  readonly width: number;
  readonly problem?: string;
}

interface CsvHints extends Partial<CsvDialect> {
  /** Unless it is given, a title is looked for. */
  readonly skipLines?: number;
  /** The files may have no header, so a short first row may be data and not a title. */
  readonly maybeHeadless?: boolean;
}

type Parse = typeof import('csv-parse/sync').parse;

const DELIMITERS = [',', ';', '\t', '|', '\x01'];
const MAX_ROWS = 1000;
const MAX_TITLE_ROWS = 20;
const SEPARATOR_LINE = /^"?sep=(.)"?[\r\n]/i;

export function isWord(cell: string): boolean {
  return (['string', 'null'].includes(cellType(cell)) && !isLocalValue(cell)) || /^(nan|inf)/i.test(cell);
}

/** Digits with marks between them, or a date with the name of a month: `12,50`, `31.01.2026`, `31 Jan 2026`. */
function isLocalValue(cell: string): boolean {
  return /^-?(\d+,\d+|\d{1,3}([.,]\d{3})+[.,]\d+|(\d\d?[./ -](\d\d?|[a-z]{3,9})[./ -]\d{4}|\d{4}\/\d\d?\/\d\d?)( [\d:]+)?)$/i.test(
    cell,
  );
}

/** A word stands above a column of numbers or dates. */
export function hasLabel([first = [], ...rest]: readonly Row[]): boolean {
  return first.some((label, i) => {
    const cells = rest.map((row) => row[i]?.trim() ?? '').filter(Boolean);
    const isValue = (cell: string): boolean => !isWord(cell) || cellType(cell) === 'double';
    return label.trim() !== '' && isWord(label) && cells.length > 0 && cells.every(isValue);
  });
}

const filled = (row: Row): number => row.filter((cell) => cell.trim() !== '').length;

/** The number of rows above the header. A title leaves most of the table's columns empty, and a header fills them. */
function titleRows(rows: readonly Row[], width: number, maybeHeadless = false): number | undefined {
  const used = (i: number): boolean => rows.some((row) => row[i]?.trim());
  // pandas leaves its first column unnamed.
  const isFull = (row: Row): boolean =>
    row.length === width &&
    filled(row) > 0 &&
    row.every((cell, i) => cell.trim() || (i === 0 && width > 1) || !used(i));
  const at = rows.slice(0, MAX_TITLE_ROWS).findIndex(isFull);
  const header = rows[at];
  if (!header || (maybeHeadless && !header.every(isWord))) return undefined;
  const most = Math.max(0, ...rows.slice(0, at).map(filled));
  if (at === 0 || (hasLabel(rows.slice(at)) && header.every(isWord))) return at;
  return !maybeHeadless && (most === 0 || (most === 1 && header.every(isWord))) ? at : undefined;
}

function parseRows(parse: Parse, text: string, cut: boolean, dialect: CsvDialect, looseQuotes = false) {
  const rows: string[][] = [];
  /** The line that each row ends on. */
  const lines: number[] = [];
  try {
    parse(text, {
      ...dialect,
      record_delimiter: ['\r\n', '\n', '\r'],
      to: MAX_ROWS,
      relax_column_count: true,
      relax_quotes: looseQuotes,
      skip_empty_lines: true,
      trim: dialect.delimiter !== '\t',
      on_record: (row, context) => {
        if (row.length === 1 && row[0]?.trim() === '') return null;
        rows.push(row);
        lines.push(context.lines);
        return null;
      },
    });
  } catch (error) {
    // Engines accept a quote inside an unquoted field, as in `12" pipe`.
    if (codeOf(error) === 'INVALID_OPENING_QUOTE' && !looseQuotes) return parseRows(parse, text, cut, dialect, true);
    // The head may end inside a quoted field.
    if (!cut || codeOf(error) !== 'CSV_QUOTE_NOT_CLOSED') return { rows, lines, problem: messageOf(error) };
  }
  return { rows, lines, problem: undefined };
}

function quirksOf(above: string, text: string, rows: readonly Row[], { delimiter }: CsvDialect): CsvQuirk[] {
  const unquoted = text.replace(/"[^"]*"/g, '""');
  const isPadded = (line: string): boolean => line.split(delimiter).some((field) => /^ | $/.test(field));
  const lines = unquoted.split(/[\r\n]/).filter((line) => line.trim());
  const found: Record<CsvQuirk, boolean> = {
    'padded-fields': lines.some(isPadded),
    // Spaces on every line are the file's layout. Spaces on some may be part of a text.
    'padded-lines': lines.length > 1 && lines.every(isPadded),
    'empty-rows': rows.some((row) => filled(row) === 0),
    'space-lines': /^ +$/m.test(unquoted),
    'mixed-line-ends': hasMixedLineEnds(above + unquoted),
  };
  return (Object.keys(found) as CsvQuirk[]).filter((quirk) => found[quirk]);
}

function read(parse: Parse, head: TextHead, dialect: CsvDialect, hints: CsvHints): Reading {
  const { file, cut } = head;
  const skipLines = hints.skipLines ?? Number(SEPARATOR_LINE.test(head.text));
  const above = new RegExp(`^(?:[^\\r\\n]*(?:\\r\\n|\\r(?!\\n)|\\n|$)){${skipLines}}`).exec(head.text)?.[0] ?? '';
  const text = head.text.slice(above.length);
  const { rows, lines, problem: broken } = parseRows(parse, text, cut, dialect);
  const counts = new Map<number, number>();
  for (const { length } of rows) counts.set(length, (counts.get(length) ?? 0) + 1);
  const [width = 0] = [...counts].sort(([a, x], [b, y]) => y - x || b - a)[0] ?? [];

  const at = hints.skipLines === undefined ? titleRows(rows, width, hints.maybeHeadless) : undefined;
  const more = at === undefined ? 0 : (lines[at] ?? 1) - (rows[at]?.join().split(/[\r\n]/).length ?? 1);
  if (more > 0) return read(parse, head, dialect, { skipLines: skipLines + more });

  const blank = /^(?: *(?:\r\n?|\n))+/.exec(text)?.[0].match(/\r\n?|\n/g)?.length;
  // DuckDB would take the blank line for the header, and the header for a row.
  const early =
    hints.skipLines && blank && rows.length > 0
      ? `line ${skipLines + 1} is blank. Set ${CSV_SKIP_LINES}=${skipLines + blank}`
      : undefined;
  const odd = rows.findIndex(({ length }) => length !== width);
  const advice =
    odd === 0
      ? `. If it is a title, add --property ${CSV_SKIP_LINES}=N for the lines above the header`
      : '. Engines would misread that line, so mend or remove it';
  const ragged = `most lines have ${width} fields, but line ${(lines[odd] ?? 0) + skipLines} has ${rows[odd]?.length}`;
  const titled = /[\p{L}\p{N}]/u.test(above.replace(SEPARATOR_LINE, ''));
  const quirks = quirksOf(above, text, rows, dialect);
  return { file, rows, width, skipLines, titled, quirks, problem: odd >= 0 ? ragged + advice : (broken ?? early) };
}

/** Finds the one dialect that reads every file as a rectangle, and gives the files' first rows. */
export async function readCsv(
  heads: readonly TextHead[],
  hints: CsvHints = {},
): Promise<{ dialect: CsvDialect; files: CsvRows[] }> {
  const { parse } = await import('csv-parse/sync');
  const seen = (character: string): boolean => heads.some(({ text }) => text.includes(character));
  const named = hints.delimiter || SEPARATOR_LINE.exec(heads[0]?.text ?? '')?.[1];
  const delimiters = named ? [named] : DELIMITERS.filter((each) => each === ',' || seen(each));
  const escapes = hints.escape ? [hints.escape] : seen('\\"') ? ['"', '\\'] : ['"'];
  const attempts: { dialect: CsvDialect; files: Reading[]; split: number; clean: number; width: number }[] = [];
  for (const dialect of delimiters.flatMap((delimiter) => escapes.map((each) => ({ delimiter, escape: each })))) {
    const files: Reading[] = [];
    for (const head of heads) files.push(await setImmediate(read(parse, head, dialect, hints)));
    const split = files.filter(({ width }) => width > 1).length;
    const clean = files.filter(({ problem }) => !problem).length;
    attempts.push({ dialect, files, split, clean, width: Math.max(...files.map(({ width }) => width)) });
  }
  const skipped = ({ files }: { files: Reading[] }): number => files.filter(({ skipLines }) => skipLines > 0).length;
  // A separator that a file does not use reads it cleanly too, as one column, so splitting counts first. And the
  // wrong separator can make the header look like a title.
  const [best] = attempts.sort(
    (a, b) => b.split - a.split || b.clean - a.clean || skipped(a) - skipped(b) || b.width - a.width,
  );
  if (!best) throw invalid('There is no CSV dialect to try');
  const bad = best.files.find(({ problem }) => problem);
  if (bad) throw invalid(`${bad.file} cannot be read as CSV: ${bad.problem}`);
  const narrow = best.files.find(({ width }) => width === 1);
  if (narrow && best.split > 0) {
    throw invalid(
      `${narrow.file} does not use the separator ${JSON.stringify(best.dialect.delimiter)} of the other files`,
    );
  }
  const files = best.files.filter(({ rows }) => rows.length > 0);
  const other = files.find(({ skipLines }) => skipLines !== files[0]?.skipLines);
  if (other) {
    throw invalid(
      `The header is on line ${other.skipLines + 1} of ${other.file}, but on line ${(files[0]?.skipLines ?? 0) + 1} ` +
        `of ${files[0]?.file}. A table has one ${CSV_SKIP_LINES}, so give all its files the same lines above the header`,
    );
  }
  return { dialect: best.dialect, files };
}
