// How engines are told to read the files of a table that no Hive client described. Spark goes by its provider and
// options, and every other engine by the serde. An engine that would give wrong rows is made to fail.
import { formatType } from '../../model/column-text.js';
import type { Field } from '../../model/columns.js';
import type { Table } from '../../model/entity.js';
import { type LakewardenError, unsupported } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { isFalse, isTrue, nonBlank, type Properties } from '../../model/properties.js';
import {
  CSV_CHECK_HEADER,
  CSV_COLUMNS_VARY,
  CSV_DATE_FORMAT,
  CSV_MULTI_LINE,
  CSV_NUMBER_FORMAT,
  CSV_QUIRKS,
  CSV_SKIP_LINES,
  CSV_TIMESTAMP_FORMAT,
  csvOptionsOf,
} from '../text/csv-options.js';
import { hasRenamedField, isKnownToEngines, typesIn } from './column-types.js';
import { FILES_GLOB, FILES_NESTED } from './file-selection.js';
import { type FileFormat, isManaged, MANAGED_PROPERTY, schemeOf } from './scheme.js';
import { CLASSES, type StorageClasses } from './storage.js';

export interface Reader {
  readonly classes: StorageClasses;
  /** The serde's parameters, which are also Spark's options. */
  readonly options: Properties;
  readonly parameters?: Properties;
}

/** Without it, Spark turns a value that does not fit its column into null. */
const STRICT = { mode: 'FAILFAST' };

function unreadable({ name }: Table, reason: string): LakewardenError {
  return unsupported(`Engines would misread ${formatName(name)}, so it is not served through the Metastore: ${reason}`);
}

function csvReader(table: Table): Reader {
  const { properties } = table;
  const { header, delimiter, escape: escapeChar, encoding, nullLiteral, ...notation } = csvOptionsOf(properties);
  if (notation.skipLines > 0) throw unreadable(table, `they have nothing like ${CSV_SKIP_LINES}`);
  if (notation.numberFormat) throw unreadable(table, `they have nothing like ${CSV_NUMBER_FORMAT}`);
  if (isTrue(properties[CSV_COLUMNS_VARY])) {
    throw unreadable(table, `they read CSV by position, and its files differ in their columns (${CSV_COLUMNS_VARY})`);
  }
  const quirks = nonBlank(properties[CSV_QUIRKS])?.split(',') ?? [];
  const multiLine = isTrue(properties[CSV_MULTI_LINE]);
  // Spark copes with these only when it takes each line for a row.
  const byLine = quirks.includes('mixed-line-ends') || quirks.includes('space-lines');
  if (quirks.includes('empty-rows') || (byLine && multiLine)) {
    throw unreadable(table, `they would take rows from what is only layout (${CSV_QUIRKS}=${quirks.join()})`);
  }
  const spark = {
    ...STRICT,
    header: String(header),
    sep: delimiter.replaceAll('\\', '\\\\'),
    escape: escapeChar,
    encoding: encoding === 'latin1' ? 'iso-8859-1' : encoding,
    multiLine: String(!byLine && !isFalse(properties[CSV_MULTI_LINE])),
    ...(quirks.includes('padded-lines') && { ignoreLeadingWhiteSpace: 'true', ignoreTrailingWhiteSpace: 'true' }),
    enforceSchema: String(isFalse(properties[CSV_CHECK_HEADER])),
    ...(nullLiteral && { nullValue: nullLiteral }),
    ...(notation.dateFormat && { dateFormat: properties[CSV_DATE_FORMAT] }),
    ...(notation.timestampFormat && { timestampNTZFormat: properties[CSV_TIMESTAMP_FORMAT] }),
  };
  const plain = encoding === 'utf-8' && delimiter.length === 1 && !nullLiteral && !multiLine && quirks.length === 0;
  if (!plain) return { classes: CLASSES.sparkOnly, options: spark };
  // The serde always takes a doubled quote for one. Told that the quote is the escape, it would eat backslashes.
  const serde = { separatorChar: delimiter, quoteChar: '"', escapeChar: escapeChar === '"' ? '\0' : escapeChar };
  return {
    classes: CLASSES.csv,
    options: { ...spark, ...serde },
    parameters: header ? { 'skip.header.line.count': '1' } : {},
  };
}

function readerOfFormat(table: Table, format: FileFormat): Reader {
  switch (format) {
    case 'csv':
      return csvReader(table);
    case 'json':
      return { classes: CLASSES.json, options: STRICT };
    case 'text':
      // Each line is one value, and none is null.
      return {
        classes: CLASSES.text,
        options: { 'serialization.last.column.takes.rest': 'true', 'serialization.null.format': '\0' },
      };
    default:
      return { classes: CLASSES[format], options: {} };
  }
}

/**
 * Trino takes the bits of an unsigned number for those of a signed one, and a variant for bytes. It would read a renamed
 * field as null.
 */
function isSparkOnly({ type }: Field): boolean {
  return (
    hasRenamedField(type) || typesIn(type).some((each) => typeof each === 'string' && /^variant$|unsigned$/.test(each))
  );
}

/** Throws if no engine would read the table right. */
export function readerOf(table: Table, format: FileFormat): Reader {
  const { layout, properties } = table;
  const odd = layout.columns.find(({ type }) => !isKnownToEngines(type));
  if (odd) throw unreadable(table, `they have no type like ${formatType(odd.type)}, of the column ${odd.name}`);
  const scheme = schemeOf(layout, properties);
  if (scheme.keys.length > 0 && !isManaged(properties)) {
    const odd = scheme.valueOnly || (scheme.epochDays && scheme.keys.some(({ kind }) => kind === 'date'));
    if (odd) throw unreadable(table, `they cannot find its partitions by themselves. Set ${MANAGED_PROPERTY}=true`);
  }
  const [glob, nested] = [nonBlank(properties[FILES_GLOB]), isTrue(properties[FILES_NESTED])];
  if (nested && scheme.keys.length > 0) {
    throw unreadable(table, `they do not look into folders below a partition, and it has some (${FILES_NESTED})`);
  }
  const reader = readerOfFormat(table, format);
  if (!glob && !nested && !layout.columns.some(isSparkOnly)) return reader;
  const selection = { ...(glob && { pathGlobFilter: glob }), ...(nested && { recursiveFileLookup: 'true' }) };
  return { classes: CLASSES.sparkOnly, options: { ...reader.options, ...selection } };
}
