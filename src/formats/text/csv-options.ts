import { invalid } from '../../model/errors.js';
import { isTrue, nonBlank, type Properties } from '../../model/properties.js';
import { type DatePattern, parseDatePattern } from './date-pattern.js';
import { type NumberFormat, parseNumberFormat } from './number-format.js';

// These names are Paimon's, so that its clients read the files in the same way.
export const CSV_HEADER = 'csv.include-header';
export const CSV_DELIMITER = 'csv.field-delimiter';
export const CSV_ESCAPE = 'csv.escape-character';
export const CSV_NULL = 'csv.null-literal';

export const CSV_ENCODING = 'csv.encoding';
export const CSV_SKIP_LINES = 'csv.skip-lines';
/** `true` if a value holds a line break, and `false` if none ever will. */
export const CSV_MULTI_LINE = 'csv.multi-line';
/** `true` if the files' columns are not simply the table's, in order and without its partition keys. */
export const CSV_COLUMNS_VARY = 'csv.columns-vary';
/** `false` if the header calls the columns by other names than the table does. */
export const CSV_CHECK_HEADER = 'csv.check-header';
/** What a strict reader stumbles over in the files, as `CsvQuirk`s joined by commas. */
export const CSV_QUIRKS = 'csv.quirks';
export const CSV_DATE_FORMAT = 'csv.date-format';
export const CSV_TIMESTAMP_FORMAT = 'csv.timestamp-format';
export const CSV_NUMBER_FORMAT = 'csv.number-format';

/** How values are written. Where a format is absent, they are in the plain or ISO form. */
export interface CsvNotation {
  /** Means null, as an empty field does. */
  readonly nullLiteral?: string;
  readonly dateFormat?: DatePattern;
  /** For columns of the type `timestamp`. One with a time zone is always in the ISO form. */
  readonly timestampFormat?: DatePattern;
  readonly numberFormat?: NumberFormat;
}

/** How a table's CSV files are read. An engine that cannot honour one of these would give wrong rows. */
export interface CsvOptions extends CsvNotation {
  readonly header: boolean;
  readonly delimiter: string;
  readonly escape: string;
  /** In lower case. */
  readonly encoding: string;
  /** Lines at the top of each file that come before the header, such as a title. */
  readonly skipLines: number;
}

/** Reads the options off a table's properties. A value that cannot be understood is `invalid`. */
export function csvOptionsOf(properties: Properties): CsvOptions {
  const parsed = <T>(property: string, parse: (text: string, property: string) => T): T | undefined => {
    const text = nonBlank(properties[property]);
    return text === undefined ? undefined : parse(text, property);
  };
  const skipLines = nonBlank(properties[CSV_SKIP_LINES]) ?? '0';
  if (!/^\d{1,3}$/.test(skipLines)) {
    throw invalid(`${CSV_SKIP_LINES} must be a number of lines from 0 to 999, not '${skipLines}'`);
  }
  return {
    header: isTrue(properties[CSV_HEADER]),
    delimiter: properties[CSV_DELIMITER] || ',',
    escape: properties[CSV_ESCAPE] || '"',
    encoding: nonBlank(properties[CSV_ENCODING])?.toLowerCase() ?? 'utf-8',
    skipLines: Number(skipLines),
    nullLiteral: nonBlank(properties[CSV_NULL]),
    dateFormat: parsed(CSV_DATE_FORMAT, parseDatePattern),
    timestampFormat: parsed(CSV_TIMESTAMP_FORMAT, parseDatePattern),
    numberFormat: parsed(CSV_NUMBER_FORMAT, parseNumberFormat),
  };
}
