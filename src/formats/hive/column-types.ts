// Column types as Hive and Spark write them.
import { parseColumns } from '../../model/column-text.js';
import type { ColumnType, Field } from '../../model/columns.js';
import { hasType } from '../../model/errors.js';
import type { HiveColumn } from '../../thrift/structs.js';

/** Hive's name and Spark's, for the simple types where either differs from ours. */
const NAMES = new Map<string, readonly [hive: string, spark: string]>([
  ['byte', ['tinyint', 'byte']],
  ['short', ['smallint', 'short']],
  ['integer', ['int', 'integer']],
  ['long', ['bigint', 'long']],
  ['byte unsigned', ['smallint', 'short']],
  ['short unsigned', ['int', 'integer']],
  ['integer unsigned', ['bigint', 'long']],
  ['long unsigned', ['decimal(20,0)', 'decimal(20,0)']],
  ['timestamp', ['timestamp', 'timestamp_ntz']],
  ['timestamp_tz', ['timestamp', 'timestamp']],
  ['fixed', ['binary', 'binary']],
  ['uuid', ['binary', 'binary']],
  ['null', ['void', 'void']],
  ['variant', ['binary', 'variant']],
]);
const SAME = /^(boolean|float|double|string|binary|date|(decimal|char|varchar)\(.*\))$/;
/** Hive's type text has no way to quote a field's name. Spark 4 adds quotes itself, and fails on any that are there. */
const TYPE_SYNTAX = /[,:<>`]/g;

function namesOf(type: string): readonly [string, string] | undefined {
  return SAME.test(type) ? [type, type] : NAMES.get(type.replace(/\(\d+\)$/, ''));
}

/** A type and all the types inside it. */
export function typesIn(type: ColumnType): ColumnType[] {
  if (typeof type === 'string') return [type];
  if (type.type === 'struct') return [type, ...type.fields.flatMap((field) => typesIn(field.type))];
  if (type.type === 'list') return [type, ...typesIn(type.elementType)];
  return type.type === 'map' ? [type, ...typesIn(type.keyType), ...typesIn(type.valueType)] : [type];
}

/** Whether Hive and Spark have a type for it. They have none for a time of day, for one. */
export function isKnownToEngines(type: ColumnType): boolean {
  return typesIn(type).every((each) =>
    typeof each === 'string' ? namesOf(each) : ['struct', 'list', 'map'].includes(each.type),
  );
}

/** Whether `hiveType` has to change the name of a field inside it. */
export function hasRenamedField(type: ColumnType): boolean {
  const fields = typesIn(type).flatMap((each) =>
    typeof each !== 'string' && each.type === 'struct' ? each.fields : [],
  );
  return fields.some(({ name }) => name.search(TYPE_SYNTAX) >= 0);
}

/** What Hive has no type for becomes `string`, as in Iceberg's own Hive catalog. */
export function hiveType(type: ColumnType): string {
  if (typeof type === 'string') return namesOf(type)?.[0] ?? 'string';
  switch (type.type) {
    case 'struct':
      return `struct<${type.fields.map((field) => `${field.name.replace(TYPE_SYNTAX, '_')}:${hiveType(field.type)}`).join(',')}>`;
    case 'list':
      return `array<${hiveType(type.elementType)}>`;
    case 'map':
      return `map<${hiveType(type.keyType)},${hiveType(type.valueType)}>`;
    case 'union':
      return `uniontype<${type.types.map(hiveType).join(',')}>`;
    case 'external':
      return type.catalogString;
    case 'unparsed':
      return type.unparsedType;
  }
}

/** The JSON in which Spark keeps a table's true columns. */
export function sparkType(type: ColumnType): unknown {
  if (typeof type === 'string') return namesOf(type)?.[1] ?? 'string';
  switch (type.type) {
    case 'struct': {
      const fields = type.fields.map(({ name, type, nullable, comment }) => {
        return { name, type: sparkType(type), nullable, metadata: { comment } };
      });
      return { type: 'struct', fields };
    }
    case 'list':
      return { type: 'array', elementType: sparkType(type.elementType), containsNull: type.containsNull };
    case 'map':
      return { ...type, keyType: sparkType(type.keyType), valueType: sparkType(type.valueType) };
    default:
      return hiveType(type);
  }
}

export function toHiveColumn({ name, type, comment }: Field): HiveColumn {
  return { name: name.toLowerCase(), type: hiveType(type), comment };
}

/** A type that the catalog has no name for is kept as Hive's text. */
export function fromHiveColumn({ name, type, comment }: HiveColumn): Field {
  const field = { name: name.toLowerCase(), nullable: true, ...(comment ? { comment } : {}) };
  try {
    const [parsed, ...more] = parseColumns(`c ${type}`);
    if (parsed && more.length === 0) return { ...field, type: parsed.type };
  } catch (error) {
    if (!hasType(error, 'invalid')) throw error;
  }
  return { ...field, type: { type: 'external', catalogString: type } };
}
