// Iceberg's types and values in DuckDB's SQL.
import type { AvroValue } from '../../../formats/iceberg/files/avro-schema.js';
import { integerOf } from '../../../formats/iceberg/files/bounds.js';
import type { StructField, Type } from '../../../formats/iceberg/metadata.js';
import { primitiveType } from '../../../formats/iceberg/primitives.js';
import { childrenOf } from '../../../formats/iceberg/schema.js';
import { unsupported } from '../../../model/errors.js';

export const quoteName = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** The parser stops at a NUL, so text that holds one is given in hexadecimal. */
export function quoteText(text: string): string {
  return text.includes('\0') ? `decode(${blob(Buffer.from(text))})` : `'${text.replaceAll("'", "''")}'`;
}

const blob = (bytes: Buffer): string => `from_hex('${bytes.toString('hex')}')`;

const primitives: Readonly<Record<string, string>> = {
  boolean: 'BOOLEAN',
  int: 'INTEGER',
  long: 'BIGINT',
  float: 'FLOAT',
  double: 'DOUBLE',
  date: 'DATE',
  time: 'TIME',
  timestamp: 'TIMESTAMP',
  timestamptz: 'TIMESTAMPTZ',
  timestamp_ns: 'TIMESTAMP_NS',
  timestamptz_ns: 'TIMESTAMPTZ_NS',
  string: 'VARCHAR',
  uuid: 'UUID',
  binary: 'BLOB',
};

/** A field of the type `unknown` is always null, and is in no file. */
export const storedFields = (fields: readonly StructField[]): StructField[] =>
  fields.filter(({ type }) => type !== 'unknown');

function sqlType(type: Type): string {
  if (typeof type === 'string') {
    const { name = '', parameters = [] } = primitiveType(type) ?? {};
    const sql = name === 'decimal' ? `DECIMAL(${parameters.join(', ')})` : primitives[name];
    if (!sql) throw unsupported(`it has a column of the type ${type}`);
    return sql;
  }
  if (type.type === 'list') return `${sqlType(type.element)}[]`;
  if (type.type === 'map') return `MAP(${sqlType(type.key)}, ${sqlType(type.value)})`;
  const fields = storedFields(type.fields);
  if (fields.length === 0) throw unsupported('it has a struct with no fields');
  return `STRUCT(${fields.map((field) => `${quoteName(field.name)} ${sqlType(field.type)}`).join(', ')})`;
}

export const cast = (sql: string, type: Type): string => `CAST(${sql} AS ${sqlType(type)})`;

const scalarText = (value: unknown): string => quoteText(Object.is(value, -0) ? '-0' : String(value));

/** A partition value, as a manifest holds it. */
export function partitionLiteral(type: string, value: AvroValue): string {
  if (value === null) return cast('NULL', type);
  if (Buffer.isBuffer(value)) {
    const scale = type.startsWith('decimal') ? primitiveType(type)?.parameters[1] : undefined;
    return cast(scale === undefined ? blob(value) : `'${integerOf(value)}e-${scale}'`, type);
  }
  const count = cast(scalarText(value), 'long');
  if (type === 'date') return `DATE '1970-01-01' + ${cast(count, 'int')}`;
  if (type === 'time') return `TIME '00:00' + to_microseconds(${count})`;
  if (type.startsWith('timestamp')) return cast(`make_timestamp${type.endsWith('_ns') ? '_ns' : ''}(${count})`, type);
  return cast(scalarText(value), type);
}

/** A default, as a schema's JSON holds it. */
export function defaultLiteral(type: string, value: unknown): string {
  return cast(type === 'binary' ? `from_hex(${scalarText(value)})` : scalarText(value), type);
}

/** The option by which DuckDB writes field ids. */
export function fieldIdsOption(fields: readonly Pick<StructField, 'id' | 'name' | 'type'>[]): string {
  const entries = fields.map(({ id, name, type }) => {
    if (typeof type === 'string') return `${quoteName(name)}: ${id}`;
    return `${quoteName(name)}: {__duckdb_field_id: ${id}, ${fieldIdsOption(storedFields(childrenOf(type))).slice(1)}`;
  });
  return `{${entries.join(', ')}}`;
}
