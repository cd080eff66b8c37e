import {
  formatPartitionName,
  isNullName,
  type PartitionValue,
  splitSegment,
  unescapePart,
  valuesOfName,
} from '../formats/hive/names.js';
import {
  directorySegment,
  notOfType,
  type PartitionKey,
  type PartitionScheme,
  sameKey,
  tokenOf,
} from '../formats/hive/scheme.js';
import { invalid } from '../model/errors.js';
import { endOfQuoted } from '../support/sql-tokenizer.js';
import { unknownKey } from './predicate/parse.js';
import { allOf, type Predicate } from './predicate/predicate.js';
import { componentOf, tieBreakOf } from './sort-key.js';
import type { PartitionSpec } from './types.js';

/** The longest key that S3 allows. It also keeps a sort key within what PostgreSQL can index. */
export const MAX_PARTITION_NAME_BYTES = 1024;

export interface PartitionIdentity {
  readonly key: string;
  readonly name: string;
  readonly directory: string;
}

/** A value for some of a table's keys, by position. */
export type PartialValues = readonly (PartitionValue | undefined)[];

export function isTooLong(name: string): boolean {
  return name.length > MAX_PARTITION_NAME_BYTES / 3 && Buffer.byteLength(name) > MAX_PARTITION_NAME_BYTES;
}

function valuesOfPairs(scheme: PartitionScheme, pairs: readonly (readonly [string, PartitionValue])[]): PartialValues {
  const values: (PartitionValue | undefined)[] = scheme.keys.map(() => undefined);
  for (const [name, value] of pairs) {
    const index = scheme.keys.findIndex((key) => sameKey(key.name, name));
    if (index < 0) throw invalid(unknownKey(name, scheme.keys));
    if (values[index] !== undefined) throw invalid(`The partition key ${name} is given twice`);
    if (value !== null && /\p{Cs}/u.test(value)) throw invalid(`The value of ${name} is not valid Unicode`);
    values[index] = value === null || isNullName(value, scheme.nullName) ? null : value;
  }
  return values;
}

/** Reads a spec, or a partition's name. */
export function valuesOfSpec(scheme: PartitionScheme, spec: PartitionSpec | string): PartialValues {
  if (typeof spec !== 'string') return valuesOfPairs(scheme, Object.entries(spec));
  const pairs = spec.split('/').map((segment): [string, string] => {
    const pair = splitSegment(segment);
    if (!pair) throw invalid(`'${spec}' is not a partition name, which looks like ${example(scheme)}`);
    return [pair.key, pair.value];
  });
  return valuesOfPairs(scheme, pairs);
}

function example({ keys }: PartitionScheme): string {
  return keys.map(({ name }) => `${name}=<value>`).join('/');
}

/** Reads `dt=2026-01-01/hour=3` or `dt='2026-01-01', hour=3`. A value outside quotes is unescaped and trimmed. */
export function parseScope(scheme: PartitionScheme, scope: string): PartialValues {
  const pairs: [string, string][] = [];
  const malformed = (): Error =>
    invalid(`The scope '${scope}' must give values for some keys, as in ${example(scheme)}`);
  let rest = scope.trim();
  while (rest !== '') {
    const cut = rest.indexOf('=');
    if (cut < 1 || pairs.length === scheme.keys.length) throw malformed();
    const key = unescapePart(rest.slice(0, cut).trim()).replace(/^`(.*)`$/s, '$1');
    rest = rest.slice(cut + 1).trimStart();
    const quote = /^['"]/.exec(rest)?.[0];
    // A comma ends a bare value only where another key follows.
    const end = quote ? endOfQuoted(rest, 0) : rest.search(/\/|,[^,/=]*=|$/);
    if (end < 0) throw malformed();
    pairs.push([
      key,
      quote ? rest.slice(1, end - 1).replaceAll(quote + quote, quote) : unescapePart(rest.slice(0, end).trim()),
    ]);
    rest = rest.slice(end).trimStart();
    if (/^[^,/]/.test(rest)) throw malformed();
    rest = rest.slice(1).trimStart();
  }
  return valuesOfPairs(scheme, pairs);
}

/** Whether the partition of this name has the given values as they are written, and not only by type. */
export function hasExactly(name: string, values: PartialValues): boolean {
  return valuesOfName(name).every((value, i) => values[i] === undefined || values[i] === value);
}

export function isComplete(values: PartialValues): values is readonly PartitionValue[] {
  return !values.includes(undefined);
}

export function requireComplete(scheme: PartitionScheme, values: PartialValues): readonly PartitionValue[] {
  if (isComplete(values)) return values;
  const missing = scheme.keys.filter((_, i) => values[i] === undefined).map(({ name }) => name);
  throw invalid(`A partition needs a value for every key, and this one has none for ${missing.join(', ')}`);
}

/** The values as they would appear in a partition's name. */
export function describeValues({ keys }: PartitionScheme, values: PartialValues): string {
  const names = keys.filter((_, i) => values[i] !== undefined).map(({ name }) => name);
  return formatPartitionName(
    names,
    values.filter((value) => value !== undefined),
  );
}

/** Undefined if a value does not fit its key, so that no such partition can exist. */
export function sortKeyOf({ keys }: PartitionScheme, values: readonly PartitionValue[]): string | undefined {
  let [components, tieBreaks] = ['', ''];
  for (const [i, key] of keys.entries()) {
    const value = values[i] ?? null;
    const token = value === null ? null : key.token(value);
    if (token === undefined) return undefined;
    components += componentOf(token);
    tieBreaks += tieBreakOf(key, value, token ?? '');
  }
  return components + tieBreaks;
}

function requireToken(scheme: PartitionScheme, key: PartitionKey, value: string): string {
  const token = tokenOf(scheme, key, value);
  if (token === undefined) throw invalid(notOfType(key, value));
  return token;
}

/** A partition that is about to be registered, with the directory that a writer would give it. */
export function identify(scheme: PartitionScheme, values: readonly PartitionValue[]): PartitionIdentity {
  const name = describeValues(scheme, values);
  if (isTooLong(name)) {
    throw invalid(`The partition name '${name.slice(0, 60)}…' is longer than ${MAX_PARTITION_NAME_BYTES} bytes`);
  }
  const segments = scheme.keys.map((key, i) => {
    const value = values[i] ?? null;
    if (value !== null) requireToken(scheme, key, value);
    const segment = directorySegment(scheme, key, value);
    if (/^\.{0,2}$/.test(segment))
      throw invalid(`The value '${value}' of ${key.name} cannot be the name of a directory`);
    return segment;
  });
  return { key: sortKeyOf(scheme, values) ?? '', name, directory: segments.join('/') };
}

/** The sort token of each given value. */
export function tokensOfValues(scheme: PartitionScheme, values: PartialValues): PartialValues {
  return scheme.keys.map((key, i) => {
    const value = values[i];
    return typeof value === 'string' ? requireToken(scheme, key, value) : value;
  });
}

/** Matches the partitions whose values equal the given ones by type. */
export function predicateOfValues(scheme: PartitionScheme, values: PartialValues): Predicate {
  return allOf(
    tokensOfValues(scheme, values).flatMap((token, key): Predicate[] => {
      if (token === undefined) return [];
      return [token === null ? { kind: 'null', key } : { kind: 'compare', key, operator: '=', token }];
    }),
  );
}

/** The segments that a prefix holds whole also become conditions on their keys, which the index can serve. */
export function predicateOfNamePrefix(scheme: PartitionScheme, prefix: string): Predicate {
  const whole = prefix.split('/').slice(0, -1);
  const conditions = scheme.keys.flatMap((key, i): Predicate[] => {
    const value = splitSegment(whole[i] ?? '')?.value;
    const token = value === undefined || isNullName(value) ? undefined : key.token(value);
    return token === undefined ? [] : [{ kind: 'compare', key: i, operator: '=', token }];
  });
  return allOf([...conditions, { kind: 'name-prefix', prefix }]);
}
