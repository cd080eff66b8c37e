import type { SchemaElement, SchemaTree } from 'hyparquet';
import type { ColumnType, Field } from '../../model/columns.js';

const precisions = { MILLIS: 3, MICROS: 6, NANOS: 9 } as const;
const integers: Readonly<Record<number, string>> = { 8: 'byte', 16: 'short', 32: 'integer', 64: 'long' };

const annotatedTypes: Readonly<Record<string, string>> = {
  STRING: 'string',
  UTF8: 'string',
  ENUM: 'string',
  JSON: 'string',
  DATE: 'date',
  UUID: 'uuid',
  NULL: 'null',
  FLOAT16: 'float',
  GEOMETRY: 'geometry',
  GEOGRAPHY: 'geography',
  TIME_MILLIS: 'time(3)',
  TIME_MICROS: 'time(6)',
  TIMESTAMP_MILLIS: 'timestamp_tz(3)',
  TIMESTAMP_MICROS: 'timestamp_tz(6)',
  INT_8: 'byte',
  INT_16: 'short',
  UINT_8: 'byte unsigned',
  UINT_16: 'short unsigned',
  UINT_32: 'integer unsigned',
  UINT_64: 'long unsigned',
};

const physicalTypes: Readonly<Record<string, string>> = {
  BOOLEAN: 'boolean',
  INT32: 'integer',
  INT64: 'long',
  // Spark and Hive write their timestamps, which are instants, in this form.
  INT96: 'timestamp_tz(6)',
  FLOAT: 'float',
  DOUBLE: 'double',
};

/** Newer writers give a logical type, older ones a converted type, and many give both. */
export function annotation(element: SchemaElement): string {
  return element.logical_type?.type ?? element.converted_type ?? '';
}

export function leafType(element: SchemaElement): string {
  const logical = element.logical_type;
  switch (logical?.type) {
    case 'DECIMAL':
      return `decimal(${logical.precision},${logical.scale})`;
    case 'TIME':
      return `time(${precisions[logical.unit]})`;
    case 'TIMESTAMP':
      return `${logical.isAdjustedToUTC ? 'timestamp_tz' : 'timestamp'}(${precisions[logical.unit]})`;
    case 'INTEGER':
      return `${integers[logical.bitWidth] ?? 'long'}${logical.isSigned ? '' : ' unsigned'}`;
  }
  if (element.converted_type === 'DECIMAL') return `decimal(${element.precision},${element.scale ?? 0})`;
  const bytes = element.type === 'FIXED_LEN_BYTE_ARRAY' ? `fixed(${element.type_length})` : 'binary';
  return annotatedTypes[annotation(element)] ?? physicalTypes[element.type ?? ''] ?? bytes;
}

/** Undefined where the repeated node is the element itself, as older writers made it. The standard wraps the element. */
export function wrappedElement(list: SchemaTree, repeated: SchemaTree): SchemaTree | undefined {
  const [item, second] = repeated.children;
  return second || ['array', `${list.element.name}_tuple`].includes(repeated.element.name) ? undefined : item;
}

function listType(list: SchemaTree, repeated: SchemaTree): ColumnType {
  const item = wrappedElement(list, repeated);
  if (!item) return { type: 'list', elementType: valueType(repeated), containsNull: false };
  const { type, nullable } = fieldOf(item);
  return { type: 'list', elementType: type, containsNull: nullable };
}

/** The type of one value of a node, leaving aside whether the node repeats. */
function valueType(node: SchemaTree): ColumnType {
  const [first] = node.children;
  if (!first) return leafType(node.element);
  const kind = annotation(node.element);
  const [key, value] = first.children;
  if (kind === 'VARIANT') return 'variant';
  if (kind === 'LIST') return listType(node, first);
  if ((kind === 'MAP' || kind === 'MAP_KEY_VALUE') && key && value) {
    const { type, nullable } = fieldOf(value);
    return { type: 'map', keyType: fieldOf(key).type, valueType: type, valueContainsNull: nullable };
  }
  return { type: 'struct', fields: parquetFields(node) };
}

function fieldOf(node: SchemaTree): Field {
  const { name, repetition_type: repetition } = node.element;
  const type = valueType(node);
  if (repetition !== 'REPEATED') return { name, type, nullable: repetition !== 'REQUIRED' };
  return { name, type: { type: 'list', elementType: type, containsNull: false }, nullable: false };
}

export function parquetFields(group: SchemaTree): Field[] {
  return group.children.map(fieldOf);
}
