import { suffixOf } from '../formats/hive/file-kinds.js';
import { HIVE_NULL_NAME, isIgnored, type PartitionValue } from '../formats/hive/names.js';
import { sameKey } from '../formats/hive/scheme.js';
import type { Field } from '../model/columns.js';
import type { Properties } from '../model/properties.js';
import { groupBy } from '../support/group-by.js';
import { type Reader, readerOf } from './duckdb-readers.js';
import { duckType, identifier, literal, typeMap } from './duckdb-text.js';
import { type FileColumns, named } from './file-columns.js';
import type { KeyEvidence } from './keys.js';
import type { Shape } from './shape.js';

interface QueryKey extends Field {
  readonly evidence: KeyEvidence;
  /** Some directories of its level were skipped, perhaps because they do not fit the type that the user gave. */
  readonly hasMisfits: boolean;
}

interface QueryFacts {
  /** Normalized. */
  readonly root: string;
  readonly shape: Shape;
  readonly keys: readonly QueryKey[];
  readonly inFiles: FileColumns;
  readonly properties: Properties;
  readonly hiddenFiles: readonly string[];
  readonly excluded?: readonly string[];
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

function columnsBut(names: readonly string[]): string {
  return `COLUMNS(lambda c: lower(c) NOT IN (${names.map((name) => literal(name.toLowerCase())).join(', ')}))`;
}

/** Gives the rows of one partition, which `query` reads, the values of its keys. */
export function withKeyValues(
  query: string,
  keys: readonly Pick<Field, 'name' | 'type'>[],
  values: readonly PartitionValue[],
): string {
  const constants = keys.map(({ name, type }, i) => {
    const value = values[i] ?? null;
    return `${value === null ? 'NULL' : literal(value)}::${duckType(type)} AS ${identifier(name)}`;
  });
  return `SELECT ${[columnsBut(keys.map(({ name }) => name)), ...constants].join(', ')}\nFROM (${query.slice(0, -1)});`;
}

export function unionOf(queries: readonly string[]): string {
  return `${queries.map((query) => query.slice(0, -1)).join('\nUNION ALL BY NAME\n')};`;
}

/** What the reader gives, with the partition keys. */
function readerQuery(facts: QueryFacts, { call, options }: Reader): string {
  const from = (...more: string[]): string => {
    const parts = [globs(facts), ...options, ...more];
    return `${call}(${parts.join(parts.join().length > 60 ? ',\n  ' : ', ')})`;
  };
  const { root, keys, excluded = [] } = facts;
  if (excluded.length === 0 && readsLikeHive(facts))
    return `SELECT * FROM ${keys.length > 0 ? from(`hive_types = ${typeMap(keys)}`) : from()}`;
  if (keys.length === 0) return `SELECT * FROM ${from('hive_partitioning = false')}`;
  const selected = [
    columnsBut(['_file', ...keys.map(({ name }) => name)]),
    ...keys.map((key, i) => `${keyFromPath(facts, key, i)}::${duckType(key.type)} AS ${identifier(key.name)}`),
  ];
  const fitting = keys.flatMap((key, i) => {
    const value = keyFromPath(facts, key, i);
    if (key.hasMisfits) return `(${value} IS NULL OR TRY_CAST(${value} AS ${duckType(key.type)}) IS NOT NULL)`;
    return hasHiddenNull(facts.shape, key) ? `(${value} IS NULL OR ${value} NOT SIMILAR TO '[._].*')` : [];
  });
  fitting.push(...excluded.map((directory) => `NOT starts_with(_file, ${literal(`${root}/${directory}/`)})`));
  const where = fitting.length > 0 ? `\nWHERE ${fitting.join('\n  AND ')}` : '';
  return `SELECT ${selected.join(',\n  ')}\nFROM ${from('hive_partitioning = false', "filename = '_file'")}${where}`;
}

/** A query that reads a table of plain files with the catalog's columns. */
export function filesQuery(facts: QueryFacts): string | undefined {
  const { inFiles, shape, keys, properties } = facts;
  const reader = readerOf(inFiles, shape, properties);
  if (!reader) return undefined;
  const { convert, where } = reader;
  const query = readerQuery(facts, reader);
  if (!convert) return `${query};`;
  const selected = [...inFiles.fields, ...keys.filter(({ name }) => !named(inFiles.fields, name))].map((field) => {
    const name = identifier(field.name);
    const value = named(keys, field.name) ? name : convert(field);
    return value === name ? name : `${value} AS ${name}`;
  });
  const source = query.startsWith('SELECT * FROM ') ? query.slice('SELECT * FROM '.length) : `(${query})`;
  return `SELECT ${selected.join(',\n  ')}\nFROM ${source}${where ? `\nWHERE ${where}` : ''};`;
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
