import type { SortField } from '../../../formats/iceberg/metadata.js';
import { primitiveType } from '../../../formats/iceberg/primitives.js';
import { parseTransform } from '../../../formats/iceberg/transforms.js';

/** A decimal's digits as an integer. Multiplying could overflow. */
const unscaled = (sql: string): string => `CAST(replace(CAST(${sql} AS VARCHAR), '.', '') AS HUGEINT)`;

function truncated(sql: string, type: string, width: number): string {
  if (type === 'string') return `left(${sql}, ${width})`;
  if (type === 'binary') return `${sql}[1:${width}]`;
  const number = type.startsWith('decimal') ? unscaled(sql) : `CAST(${sql} AS HUGEINT)`;
  return `${number} - ((${number} % ${width}) + ${width}) % ${width}`;
}

/** The hash of a value as Iceberg defines it, by the function that the DuckDB process registers. */
function hash(sql: string, type: string): string {
  const name = primitiveType(type)?.name ?? '';
  const of = (kind: string, value: string): string => `iceberg_hash('${kind}', CAST(${value} AS VARCHAR))`;
  if (name === 'string' || name === 'binary') return of('hex', `hex(${sql})`);
  if (name === 'uuid') return of('hex', `hex(CAST(${sql} AS BLOB))`);
  if (name === 'decimal') return of('decimal', unscaled(sql));
  if (name === 'date') return of('long', `${sql} - DATE '1970-01-01'`);
  // Nanoseconds are hashed as the microsecond that they fall in.
  if (name.endsWith('_ns')) return of('long', `(${truncated(`epoch_ns(${sql})`, 'long', 1000)}) // 1000`);
  return of('long', name.startsWith('time') ? `epoch_us(${sql})` : sql);
}

/** One term of an ORDER BY, for the source column `sql`; none for a transform that orders nothing. */
export function sortTerms(field: SortField, sql: string, type: string): string[] {
  const transform = parseTransform(field.transform);
  if (!transform || transform.name === 'void') return [];
  const term = (key: string): string[] => [`${key} ${field.direction} ${field['null-order'].replace('-', ' ')}`];
  if (transform.name === 'identity') return term(sql);
  if (transform.name === 'truncate') return term(truncated(sql, type, transform.width));
  if (transform.name === 'bucket') return term(`(${hash(sql, type)} & 2147483647) % ${transform.width}`);
  const instant = type.endsWith('_ns')
    ? `make_timestamp(CAST((${truncated(`epoch_ns(${sql})`, 'long', 1000)}) // 1000 AS BIGINT))`
    : `CAST(${sql} AS TIMESTAMP)`;
  return term(`date_trunc('${transform.name}', ${instant})`);
}
