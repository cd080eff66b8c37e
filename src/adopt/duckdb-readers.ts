// How DuckDB reads one format's files. Where its reader cannot give the table's columns, a SELECT converts them.
import { type CsvOptions, csvOptionsOf } from '../formats/text/csv-options.js';
import { cellKind } from '../formats/text/csv-values.js';
import type { KeySpellings } from '../formats/text/json-lines.js';
import type { ColumnType, Field } from '../model/columns.js';
import type { Properties } from '../model/properties.js';
import { duckType, identifier, literal, typeMap } from './duckdb-text.js';
import { type FileColumns, named, withoutKeys } from './file-columns.js';
import type { Shape } from './shape.js';

export interface Reader {
  readonly call: string;
  readonly options: readonly string[];
  /** The expression for each column that is no partition key. Absent if the reader gives them as they should be. */
  readonly convert?: (field: Field) => string;
  /** The rows of the reader that are rows of the table. */
  readonly where?: string;
}

const AS_LINES = ['auto_detect = false', 'header = false', "delim = ''", "quote = ''", "escape = ''"];
/** In its strict mode, DuckDB takes the first line's end for that of all. */
const ANY_LINE_END = 'strict_mode = false';

function character(text: string): string {
  return text === '\t' ? "'\\t'" : text.length === 1 && text < ' ' ? `chr(${text.charCodeAt(0)})` : literal(text);
}

function parquetReader({ fields, stored, vary }: FileColumns, shape: Shape): Reader {
  const reader = { call: 'read_parquet', options: vary ? ['union_by_name = true'] : [] };
  const signature = (columns: readonly Field[]): string => typeMap(withoutKeys(columns, shape));
  if (!stored || signature(stored) === signature(fields)) return reader;
  const convert = ({ name, type }: Field): string => {
    const found = named(stored, name);
    if (found && duckType(found.type) === duckType(type)) return identifier(name);
    return `${found ? identifier(name) : 'NULL'}::${duckType(type)}`;
  };
  return { ...reader, convert };
}

/** A value of the given type out of JSON text, with the keys of its objects in any of their spellings. */
function fromJson(text: string, type: ColumnType, path: readonly string[], spellings: KeySpellings): string {
  if (typeof type === 'string') return type === 'string' ? text : `${text}::${duckType(type)}`;
  if (type.type === 'list') {
    const item = `item${path.length}`;
    const each = fromJson(item, type.elementType, path, spellings);
    return `CASE WHEN ${text} IS NOT NULL THEN list_transform(json_extract_string(${text}, '$[*]'), lambda ${item}: ${each}) END`;
  }
  if (type.type !== 'struct') return `${text}::JSON::${duckType(type)}`;
  const members = type.fields.map((field) => `${literal(field.name)}: ${jsonMember(text, field, path, spellings)}`);
  return `CASE WHEN ${text} IS NOT NULL THEN {${members.join(', ')}} END`;
}

function jsonMember(object: string, { name, type }: Field, above: readonly string[], spellings: KeySpellings): string {
  const path = [...above, name];
  const pointer = (key: string): string => literal(`/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`);
  const texts = spellings.of(path).map((key) => `json_extract_string(${object}, ${pointer(key)})`);
  return fromJson(texts.length > 1 ? `coalesce(${texts.join(', ')})` : texts.join(), type, path, spellings);
}

function jsonReader({ fields, vary, json, quirks }: FileColumns, shape: Shape): Reader {
  if (!json || !(vary || json.needsLines)) {
    return { call: 'read_ndjson', options: [`columns = ${typeMap(withoutKeys(fields, shape))}`] };
  }
  const convert = (field: Field): string => jsonMember('json', field, [], json.spellings);
  if (!json.needsLines) return { call: 'read_ndjson_objects', options: [], convert };
  const options = [...AS_LINES, ...(quirks?.has('mixed-line-ends') ? [ANY_LINE_END] : [])];
  return {
    call: 'read_csv',
    options: [options.join(', '), "columns = {'json': 'VARCHAR'}"],
    convert,
    where: "trim(json) <> ''",
  };
}

/** The value that a field's text stands for in the table's notation. */
function fromCsv(text: string, type: ColumnType, { numberFormat, dateFormat, timestampFormat }: CsvOptions): string {
  const kind = cellKind(type);
  const pattern = kind === 'date' ? dateFormat : kind === 'timestamp' ? timestampFormat : undefined;
  let value = pattern ? `strptime(${text}, ${literal(pattern.strptime)})` : text;
  if (kind === 'number' && numberFormat) {
    const { decimal, thousands } = numberFormat;
    // `translate` removes the characters that it has no replacement for.
    value = `translate(${text}, ${literal(decimal + thousands)}, '.')`;
  }
  return type === 'string' ? value : `${value}::${duckType(type)}`;
}

function csvReader({ fields, vary, quirks = new Set() }: FileColumns, shape: Shape, csv: CsvOptions): Reader {
  const padded = quirks.has('padded-fields') || quirks.has('space-lines');
  const gappy = quirks.has('empty-rows') || quirks.has('space-lines');
  const converts = padded || gappy || csv.numberFormat || csv.dateFormat || csv.timestampFormat;
  const values = withoutKeys(fields, shape);
  const types = typeMap(
    fields.map((field) => (converts && values.includes(field) ? { ...field, type: 'string' } : field)),
  );
  // DuckDB's own detection looks at one file, and misreads the others if only they have quotes.
  const dialect = [
    `header = ${csv.header}`,
    ...(csv.skipLines > 0 ? [`skip = ${csv.skipLines}`] : []),
    ...(csv.delimiter === ',' && !vary ? [] : [`delim = ${character(csv.delimiter)}`]),
    ...(csv.escape === '"' && !vary && !quirks.has('mixed-line-ends')
      ? []
      : [`quote = '"'`, `escape = ${character(csv.escape)}`]),
    ...(csv.encoding === 'utf-8' ? [] : [`encoding = ${literal(csv.encoding.replace('latin1', 'latin-1'))}`]),
    ...(csv.nullLiteral ? [`nullstr = ['', ${literal(csv.nullLiteral)}]`] : []),
    ...(quirks.has('mixed-line-ends') ? [ANY_LINE_END] : []),
    // DuckDB cannot pad short lines in parallel if any field holds a line break.
    ...(quirks.has('space-lines') ? ['null_padding = true', 'parallel = false'] : []),
    vary ? 'union_by_name = true' : 'auto_detect = false',
  ];
  const reader = { call: 'read_csv', options: [dialect.join(', '), `${vary ? 'types' : 'columns'} = ${types}`] };
  if (!converts) return reader;
  const nulls = ['', ...(csv.nullLiteral ? [csv.nullLiteral] : [])];
  const textOf = ({ name, type }: Field): string => {
    if (type === 'string' ? !quirks.has('padded-lines') : !padded) return identifier(name);
    return nulls.reduce((text, word) => `nullif(${text}, ${literal(word)})`, `trim(${identifier(name)})`);
  };
  return {
    ...reader,
    convert: (field) => fromCsv(textOf(field), field.type, csv),
    where: gappy ? `trim(concat(${values.map(({ name }) => identifier(name)).join(', ')})) <> ''` : undefined,
  };
}

/** DuckDB has no reader for ORC. */
export function readerOf(inFiles: FileColumns, shape: Shape, properties: Properties): Reader | undefined {
  switch (shape.format) {
    case 'parquet':
      return parquetReader(inFiles, shape);
    case 'json':
      return jsonReader(inFiles, shape);
    case 'text':
      return { call: 'read_csv', options: [...AS_LINES, `columns = ${typeMap(inFiles.fields)}`] };
    case 'csv':
      return csvReader(inFiles, shape, csvOptionsOf(properties));
    case 'orc':
      return undefined;
  }
}
