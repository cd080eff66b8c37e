import { z } from 'zod';
import { isNullName } from '../../formats/hive/names.js';
import type { PartitionKey, PartitionScheme } from '../../formats/hive/scheme.js';
import { quote } from '../../model/names.js';
import { parseJson } from '../../support/json.js';

const compoundSchema = z.object({
  kind: z.literal('COMPOUND'),
  function: z.enum(['AND', 'OR']),
  children: z.array(z.unknown()).min(1),
});

const leafSchema = z.object({
  kind: z.literal('LEAF'),
  transform: z.object({ name: z.literal('FIELD_REF'), fieldRef: z.object({ name: z.string() }) }),
  function: z.string(),
  literals: z.array(z.unknown()).nullish(),
});

const OPERATORS = new Map([
  ['EQUAL', '='],
  ['NOT_EQUAL', '<>'],
  ['LESS_THAN', '<'],
  ['LESS_OR_EQUAL', '<='],
  ['GREATER_THAN', '>'],
  ['GREATER_OR_EQUAL', '>='],
]);

const MAX_DEPTH = 32;
const MAX_FILTER_LENGTH = 500_000;

/** Only where Paimon and the catalog surely compare alike: not for fractions, times or padded text. */
function literalOf(scheme: PartitionScheme, key: PartitionKey, value: unknown): string | undefined {
  if (/^(byte|short|integer|long)$/.test(key.type)) {
    return typeof value === 'bigint' || Number.isSafeInteger(value) ? String(value) : undefined;
  }
  if (key.type === 'boolean') return typeof value === 'boolean' ? String(value) : undefined;
  if (key.type === 'date' && Array.isArray(value) && value.length === 3) {
    const date = key.token(value.join('-'));
    return date && `DATE '${date}'`;
  }
  if (!/^(string|varchar)/.test(key.type) || typeof value !== 'string') return undefined;
  return value.trim() === '' || isNullName(value, scheme.nullName) ? undefined : `'${value.replaceAll("'", "''")}'`;
}

function leafToSql(scheme: PartitionScheme, leaf: z.output<typeof leafSchema>): string | undefined {
  const key = scheme.keys.find(({ name }) => name === leaf.transform.fieldRef.name);
  if (!key) return undefined;
  const column = quote(key.name);
  if (leaf.function === 'IS_NOT_NULL') return `${column} IS NOT NULL`;
  // Paimon takes blank text for null.
  if (leaf.function === 'IS_NULL') return key.kind === 'text' ? undefined : `${column} IS NULL`;
  const literals = (leaf.literals ?? []).map((value) => literalOf(scheme, key, value));
  if (literals.length === 0 || literals.includes(undefined)) return undefined;
  const words = leaf.function.replace('_', ' ');
  if (/^(NOT )?IN$/.test(words)) return `${column} ${words} (${literals.join(', ')})`;
  if (/^(NOT )?BETWEEN$/.test(words) && literals.length === 2) return `${column} ${words} ${literals.join(' AND ')}`;
  const operator = OPERATORS.get(leaf.function);
  return operator && literals.length === 1 ? `${column} ${operator} ${literals[0]}` : undefined;
}

/** Undefined stands for true. There is no NOT node, so that can only let more through. */
function toSql(scheme: PartitionScheme, node: unknown, depth: number): string | undefined {
  const leaf = leafSchema.safeParse(node).data;
  if (leaf) return leafToSql(scheme, leaf);
  const compound = compoundSchema.safeParse(node).data;
  if (!compound || depth > MAX_DEPTH) return undefined;
  const parts = compound.children.map((child) => toSql(scheme, child, depth + 1));
  const known = parts.filter((part) => part !== undefined);
  if (known.length === 0 || (compound.function === 'OR' && known.length < parts.length)) return undefined;
  return `(${known.join(` ${compound.function} `)})`;
}

/**
 * A `where` that keeps at least the partitions which a Paimon predicate keeps. The client applies the predicate
 * again, so a part that cannot be translated exactly is left out.
 */
export function filterToWhere(scheme: PartitionScheme, filter: string): string | undefined {
  if (filter.length > MAX_FILTER_LENGTH) return undefined;
  let predicate: unknown;
  try {
    predicate = parseJson(filter);
  } catch {
    return undefined;
  }
  return toSql(scheme, predicate, 0);
}
