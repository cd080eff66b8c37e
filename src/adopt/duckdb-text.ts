import type { ColumnType, Field } from '../model/columns.js';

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

export function literal(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}

export function identifier(name: string): string {
  return `"${name.replaceAll('"', '""')}"`;
}

export function duckType(type: ColumnType): string {
  if (typeof type === 'string') {
    if (type.startsWith('decimal')) return type.toUpperCase();
    return (type.endsWith(' unsigned') ? 'U' : '') + (TYPES.get(type.replace(/[ (].*/, '')) ?? 'VARCHAR');
  }
  if (type.type === 'list') return `${duckType(type.elementType)}[]`;
  if (type.type === 'map') return `MAP(${duckType(type.keyType)}, ${duckType(type.valueType)})`;
  if (type.type !== 'struct') return 'VARCHAR';
  return `STRUCT(${type.fields.map((field) => `${identifier(field.name)} ${duckType(field.type)}`).join(', ')})`;
}

export function typeMap(fields: readonly Field[]): string {
  return `{${fields.map(({ name, type }) => `${literal(name)}: ${literal(duckType(type))}`).join(', ')}}`;
}
