import type { Cell } from './output.js';

/**
 * A spreadsheet runs a cell that starts with `=`, `+`, `-` or `@` as a formula, and turns `007`, `3/4`, `Dec-1` or
 * `TRUE` into a number, a date or a truth value. Quotes prevent none of that, but a leading apostrophe does.
 */
const NOT_READ_AS_TEXT =
  /^(?:[^\p{L}_]|(?:true|false)$|(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ ./-]*\d)/iu;

/** For text that other people chose, such as a name. */
export function asText(text: string): string {
  return NOT_READ_AS_TEXT.test(text) ? `'${text}` : text;
}

/** As in RFC 4180. Semicolons and tabs are quoted too, since some spreadsheets split on them. */
export function formatCsv(rows: readonly (readonly Cell[])[]): string {
  const quote = (text: string): string => (/[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  return rows.map((row) => row.map((cell) => quote(String(cell ?? ''))).join(',')).join('\n');
}
