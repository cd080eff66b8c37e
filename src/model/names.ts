import { invalid } from './errors.js';

export type EntityKind = 'metalake' | 'catalog' | 'schema' | 'table' | 'view';

/** `path` is the metalake, the catalog, each schema level and the table or view, as far as `kind` goes. */
export interface Name {
  readonly kind: EntityKind;
  readonly path: readonly string[];
}

export interface TableIdentifier {
  readonly metalake: string;
  readonly catalog: string;
  readonly schema: readonly string[];
  readonly table: string;
}

export const DEFAULT_METALAKE = 'default';
export const DEFAULT_CATALOG = 'main';
export const DEFAULT_SCHEMA = 'default';
export const MAX_NAME_LENGTH = 255;
export const MAX_SCHEMA_LEVELS = 16;

const partCounts = { metalake: 1, catalog: 2, schema: 3, table: 4, view: 4 } as const;

/** Tables and views share one name space in their schema. */
export function isRelation(kind: EntityKind): kind is 'table' | 'view' {
  return kind === 'table' || kind === 'view';
}

/** The metalake, catalog or schema that a path of this length names. */
export function containerName(path: readonly string[]): Name {
  return { kind: path.length === 1 ? 'metalake' : path.length === 2 ? 'catalog' : 'schema', path };
}

export function parentName(name: Name): Name | undefined {
  return name.path.length > 1 ? containerName(name.path.slice(0, -1)) : undefined;
}

export function leafOf(name: Name): string {
  return name.path.at(-1) ?? '';
}

export function identifierOf(name: Name): TableIdentifier {
  const [metalake = '', catalog = ''] = name.path;
  return { metalake, catalog, schema: name.path.slice(2, -1), table: leafOf(name) };
}

export function tableNameOf({ metalake, catalog, schema, table }: TableIdentifier): Name {
  return { kind: 'table', path: [metalake, catalog, ...schema, table] };
}

export function isPrintable(text: string): boolean {
  return !/[\p{Cc}\p{Cs}\u2028\u2029]/u.test(text);
}

/** Refuses a name that is about to be stored. */
export function checkName(kind: string, name: string): void {
  if (name.trim() === '') throw invalid(`The ${kind} name must not be blank`);
  if (name.length > 2 * MAX_NAME_LENGTH || [...name].length > MAX_NAME_LENGTH) {
    throw invalid(`The ${kind} name '${name.slice(0, 40)}…' is longer than ${MAX_NAME_LENGTH} characters`);
  }
  if (!isPrintable(name)) throw invalid(`The ${kind} name ${JSON.stringify(name)} holds an unprintable character`);
}

export function quote(part: string): string {
  return `\`${part.replaceAll('`', '``')}\``;
}

function quoteIfNeeded(part: string): string {
  return /^[\p{L}\p{N}_-]+$/u.test(part) ? part : quote(part);
}

/** The full dotted name, which `parseName` reads back. */
export function formatName({ kind, path }: Name): string {
  const parts = path.map(quoteIfNeeded);
  const end = isRelation(kind) ? -1 : parts.length;
  return [...parts.slice(0, 2), parts.slice(2, end).join(':'), ...parts.slice(end)].filter(Boolean).join('.');
}

/** Splits on dots, then on colons, outside backticks. */
function splitName(text: string): string[][] {
  const token = /(?:`((?:[^`]|``)+)`|([^.:`]+))([.:]|$)/y;
  const parts: string[][] = [];
  let levels: string[] = [];
  for (;;) {
    const match = token.exec(text);
    if (!match) {
      throw invalid(`'${text}' is not a name. Join its parts with dots, and put backticks around a part that has one`);
    }
    levels.push(match[1]?.replaceAll('``', '`') ?? match[2] ?? '');
    if (match[3] === ':') continue;
    parts.push(levels);
    levels = [];
    if (match[3] === '') return parts;
  }
}

/**
 * Reads a dotted name as people type it. Missing leading parts are those of `beside`, or else `default`, `main` and
 * `default`.
 */
export function parseName(kind: EntityKind, text: string, beside?: Name): Name {
  const given = splitName(text);
  const count = partCounts[kind];
  if (given.length > count) {
    throw invalid(`'${text}' has ${given.length} parts, but a ${kind} name has at most ${count}`);
  }
  const [metalake = DEFAULT_METALAKE, catalog = DEFAULT_CATALOG] = beside?.path ?? [];
  const schema = beside?.path.slice(2, -1) ?? [DEFAULT_SCHEMA];
  const defaults = [[metalake], [catalog], schema].slice(0, count - given.length);
  const parts = [...defaults, ...given];
  // A colon separates levels in the schema part only.
  return { kind, path: parts.flatMap((levels, i) => (i === 2 ? levels : [levels.join(':')])) };
}

/** Like `parseName`, but a name without a metalake lies in this one. */
export function parseNameIn(metalake: string, kind: EntityKind, text: string): Name {
  return parseName(kind, text, { kind: 'table', path: [metalake, DEFAULT_CATALOG, DEFAULT_SCHEMA, ''] });
}

/** For a name that routes take unquoted, as a segment of their path. */
export function checkSegmentName(kind: string, name: string): void {
  checkName(kind, name);
  if (/^\.\.?$/.test(name)) throw invalid(`A ${kind} cannot be named '${name}', since no URL could name it`);
}
