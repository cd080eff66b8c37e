// Spark SQL that selects partitions by their source columns, since a rewrite cannot filter on partition fields.
import {
  formatInstant,
  type PartitionValue,
  periodStart,
  valueText,
} from '../../../formats/iceberg/files/partition-values.js';
import { quote } from '../../../model/names.js';

/** Pure ASCII, so it survives any locale. `$` is escaped because Spark expands `${...}` even inside a literal. */
function stringLiteral(text: string): string {
  const escaped = text.replace(/[^ -~]|['\\$]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
  return `'${escaped}'`;
}

function literal(type: string, text: string | null | undefined): string | undefined {
  if (text === null || text === undefined) return undefined;
  if (type === 'string') return stringLiteral(text);
  if (type === 'int' || type === 'boolean') return text;
  if (type === 'long') return `${text}L`;
  if (type.startsWith('decimal')) return `${text}BD`;
  if (!/^\d{4}-/.test(text)) return undefined;
  if (type === 'date') return `DATE '${text.slice(0, 10)}'`;
  if (type === 'timestamp') return `TIMESTAMP_NTZ '${text}'`;
  return type === 'timestamptz' ? `TIMESTAMP '${text}Z'` : undefined;
}

function range(column: string, from: string | undefined, to: string | undefined): string | undefined {
  return from && to ? `${column} >= ${from} AND ${column} < ${to}` : undefined;
}

/** Undefined where SQL cannot say it, as for a bucket. */
function condition(partition: PartitionValue): string | undefined {
  const { source, sourceType: type, transform } = partition.column;
  const { value } = partition;
  if (!source || source.some((name) => name.includes('${'))) return undefined;
  const column = source.map(quote).join('.');
  if (value === null) return `${column} IS NULL`;
  if (transform === 'identity') {
    const text = literal(type, valueText(partition));
    return text && `${column} = ${text}`;
  }
  const width = /^truncate\[(\d+)]$/.exec(transform)?.[1];
  if (width && typeof value === 'string') return `startswith(${column}, ${stringLiteral(value)})`;
  if (typeof value !== 'number') return undefined;
  if (width) return range(column, literal(type, `${value}`), literal(type, `${BigInt(value) + BigInt(width)}`));
  const start = (ordinal: number): string | undefined => {
    const time = periodStart(transform, ordinal);
    return time === undefined ? undefined : literal(type, formatInstant(time)?.slice(0, 19));
  };
  return range(column, start(value), start(value + 1));
}

/**
 * Selects at least these partitions; empty text is the whole table. Selecting more is harmless, because a rewrite
 * leaves alone the files that it cannot improve.
 */
export function whereClause(partitions: readonly (readonly PartitionValue[])[]): string {
  const terms = new Set(partitions.map((values) => values.flatMap((value) => condition(value) ?? []).join(' AND ')));
  return terms.has('') ? '' : [...terms].map((term) => `(${term})`).join(' OR ');
}
