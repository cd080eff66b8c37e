import { HIVE_NULL_NAME, isIgnored } from '../formats/hive/names.js';
import { sameKey } from '../formats/hive/scheme.js';
import type { ColumnType, Field } from '../model/columns.js';
import { isTrue, type Properties } from '../model/properties.js';
import type { FileColumns } from './columns.js';
import { CSV_DELIMITER, CSV_ENCODING, CSV_ESCAPE, CSV_HEADER } from './csv-columns.js';
import { suffixOf } from './file-formats.js';
import type { KeyEvidence } from './keys.js';
import { groupBy, type Shape } from './shape.js';

export interface QueryKey extends Field {
  readonly evidence: KeyEvidence;
  /** Some directories of its level were skipped, perhaps because they do not fit the type that the user gave. */
  readonly hasMisfits: boolean;
}

export interface QueryFacts {
  /** Normalized. */
  readonly root: string;
  readonly shape: Shape;
  readonly keys: readonly QueryKey[];
  readonly inFiles: FileColumns;
  readonly properties: Properties;
  readonly hiddenFiles: readonly string[];
}

const TYPES = new Map([
  ['byte', 'TINYINT'],
  ['short', 'SMALLINT'],
  ['long', 'BIGINT'],
  ['timestamp_tz', 'TIMESTAMPTZ'],
  ['binary', 'BLOB'],
  ['fixed', 'BLOB'],
  ...['boolean', 'integer', 'float', 'double', 'date', 'time', 'timestamp', 'uuid'].map(
    (type) => [type, type.toUpperCase()] as const,
  ),
]);

function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

function duckType(type: ColumnType): string {
  if (typeof type === 'string') {
    if (type.startsWith('decimal')) return type.toUpperCase();
    return (type.endsWith(' unsigned') ? 'U' : '') + (TYPES.get(type.replace(/[ (].*/, '')) ?? 'VARCHAR');
  }
  if (type.type === 'list') return `${duckType(type.elementType)}[]`;
  if (type.type === 'map') return `MAP(${duckType(type.keyType)}, ${duckType(type.valueType)})`;
  if (type.type !== 'struct') return 'VARCHAR';
  return `STRUCT(${type.fields.map((field) => `${identifier(field.name)} ${duckType(field.type)}`).join(', ')})`;
}

function typeMap(fields: readonly Field[]): string {
  return `{${fields.map(({ name, type }) => `${literal(name)}: ${literal(duckType(type))}`).join(', ')}}`;
}

function globText(text: string): string {
  return text.replace(/[*?[]/g, '[$&]');
}

/** A value-only level whose null name looks like bookkeeping, which no one pattern can tell from it. */
function hasHiddenNull({ valueOnly }: Shape, { evidence }: QueryKey): boolean {
  return valueOnly && [...evidence.nullNames].some(isIgnored);
}

function levelGlob(shape: Shape, key: QueryKey): string {
  if (shape.valueOnly) return hasHiddenNull(shape, key) ? '*' : '[!._]*';
  const [prefix = `${key.name}=`, ...others] = key.evidence.prefixes;
  if (others.length === 0) return `${globText(prefix)}*`;
  if (!others.every((other) => sameKey(other, prefix)) || !/^[\w-]+=$/.test(prefix)) return '*=*';
  return `${prefix.replace(/[a-z]/gi, (letter) => `[${letter.toLowerCase()}${letter.toUpperCase()}]`)}*`;
}

/** Patterns for the table's files and none of its writers' bookkeeping. DuckDB refuses one that matches nothing. */
function globs({ root, shape, keys, hiddenFiles }: QueryFacts): string {
  const tails = groupBy(shape.files, ({ path }) => String(path.length)).flatMap((files) => {
    const folders = '[!._]*/'.repeat((files[0]?.path.length ?? 0) - keys.length);
    const suffixes = new Set(files.map(({ name }) => suffixOf(name)));
    return [...(suffixes.has('') ? [''] : suffixes)].map((suffix) => {
      const ambiguous = suffix === '' || hiddenFiles.some((name) => name.endsWith(suffix));
      return `${folders}${ambiguous ? '[!._]' : ''}*${suffix}`;
    });
  });
  const start = [globText(root), ...keys.map((key) => levelGlob(shape, key))].join('/');
  const patterns = (tails.length > 0 ? tails : ['[!._]*']).map((tail) => literal(`${start}/${tail}`));
  return patterns.length === 1 ? patterns.join() : `[${patterns.join(', ')}]`;
}

function character(text: string): string {
  return text === '\t' ? "'\\t'" : text.length === 1 && text < ' ' ? `chr(${text.charCodeAt(0)})` : literal(text);
}

function reader({ shape, inFiles, properties, keys }: QueryFacts): readonly string[] | undefined {
  const columns = `columns = ${typeMap(inFiles.fields)}`;
  switch (shape.format) {
    case 'parquet':
      return ['read_parquet', ...(inFiles.vary ? ['union_by_name = true'] : [])];
    case 'json': {
      const own = inFiles.fields.filter(({ name }) => !keys.some((key) => sameKey(key.name, name)));
      return ['read_ndjson', `columns = ${typeMap(own)}`];
    }
    case 'text':
      return ['read_csv', 'auto_detect = false', 'header = false', "delim = ''", "quote = ''", "escape = ''", columns];
    case 'csv': {
      const { [CSV_DELIMITER]: delimiter = ',', [CSV_ESCAPE]: escapeText = '"', [CSV_ENCODING]: encoding } = properties;
      // DuckDB's own detection looks at one file, and misreads the others if only they have quotes.
      const dialect = [
        `header = ${isTrue(properties[CSV_HEADER])}`,
        ...(delimiter === ',' && !inFiles.vary ? [] : [`delim = ${character(delimiter)}`]),
        ...(escapeText === '"' && !inFiles.vary ? [] : [`quote = '"'`, `escape = ${character(escapeText)}`]),
        ...(encoding ? [`encoding = ${literal(encoding.toLowerCase().replace('latin1', 'latin-1'))}`] : []),
        inFiles.vary ? 'union_by_name = true' : 'auto_detect = false',
      ];
      return ['read_csv', dialect.join(', '), inFiles.vary ? `types = ${typeMap(inFiles.fields)}` : columns];
    }
    case 'orc':
      return undefined;
  }
}

/** Whether DuckDB's own reading of `k=v` directories gives the values that the catalog has. */
function readsLikeHive({ root, shape, keys }: QueryFacts): boolean {
  const usual = ({ name, evidence: { prefixes, nullNames, hasNullWord }, hasMisfits }: QueryKey): boolean =>
    !hasNullWord &&
    !hasMisfits &&
    [...prefixes].every((prefix) => prefix === `${name}=`) &&
    [...nullNames].every((nullName) => nullName === HIVE_NULL_NAME);
  const deeperKeys = shape.files.some(({ path }) => path.slice(keys.length).some((segment) => segment.includes('=')));
  return !shape.valueOnly && !root.includes('=') && !deeperKeys && keys.every(usual);
}

/** The text of a key's value, or null. */
function keyFromPath({ root, shape }: QueryFacts, { evidence }: QueryKey, level: number): string {
  const segment = `split_part(_file, '/', ${root.split('/').length + level + 1})`;
  const text = `url_decode(${shape.valueOnly ? segment : `regexp_replace(${segment}, '^[^=]*=', '')`})`;
  return [...evidence.nullNames].reduce((inner, nullName) => `nullif(${inner}, ${literal(nullName)})`, text);
}

/** A query that reads a table of plain files with the catalog's columns. DuckDB has no reader for ORC. */
export function filesQuery(facts: QueryFacts): string | undefined {
  const [call, ...options] = reader(facts) ?? [];
  if (call === undefined) return undefined;
  const from = (...more: string[]): string => {
    const parts = [globs(facts), ...options, ...more];
    return `${call}(${parts.join(parts.join().length > 60 ? ',\n  ' : ', ')})`;
  };
  const { keys } = facts;
  if (readsLikeHive(facts)) return `SELECT * FROM ${keys.length > 0 ? from(`hive_types = ${typeMap(keys)}`) : from()};`;
  if (keys.length === 0) return `SELECT * FROM ${from('hive_partitioning = false')};`;
  const hidden = ['_file', ...keys.map(({ name }) => name.toLowerCase())].map(literal).join(', ');
  const selected = [
    `COLUMNS(lambda c: lower(c) NOT IN (${hidden}))`,
    ...keys.map((key, i) => `${keyFromPath(facts, key, i)}::${duckType(key.type)} AS ${identifier(key.name)}`),
  ];
  const fitting = keys.flatMap((key, i) => {
    const value = keyFromPath(facts, key, i);
    if (key.hasMisfits) return `(${value} IS NULL OR TRY_CAST(${value} AS ${duckType(key.type)}) IS NOT NULL)`;
    return hasHiddenNull(facts.shape, key) ? `(${value} IS NULL OR ${value} NOT SIMILAR TO '[._].*')` : [];
  });
  const where = fitting.length > 0 ? `\nWHERE ${fitting.join('\n  AND ')}` : '';
  return `SELECT ${selected.join(',\n  ')}\nFROM ${from('hive_partitioning = false', "filename = '_file'")}${where};`;
}

const SCANS = new Map([
  ['delta', 'delta_scan'],
  ['iceberg', 'iceberg_scan'],
  ['lance', '__lance_scan'],
]);

/** A query through DuckDB's extension for the format. There is none for Hudi. */
export function tableQuery(format: string, location: string): string | undefined {
  const scan = SCANS.get(format);
  return (
    scan && `${format === 'lance' ? 'INSTALL lance; LOAD lance;\n' : ''}SELECT * FROM ${scan}(${literal(location)});`
  );
}
