import { z } from 'zod';
import type { ColumnType, Field } from '../../model/columns.js';
import { invalid } from '../../model/errors.js';
import { parseJson } from '../../support/json.js';
import { validate } from '../../support/validate.js';
import { type ArrowField, arrowFieldOf, TIME_UNITS } from './arrow-schema.js';

const integers = new Map([
  [8, 'byte'],
  [16, 'short'],
  [32, 'integer'],
  [64, 'long'],
]);
const plainTypes = new Map([
  ['null', 'null'],
  ['bool', 'boolean'],
  ['utf8', 'string'],
  ['largeutf8', 'string'],
  ['binary', 'binary'],
  ['largebinary', 'binary'],
  ['date', 'date'],
]);
const MAX_DECIMAL_PRECISION = 38;
const EXTENSION = 'ARROW:extension:name';
const UUID = 'arrow.uuid';

function columnTypeOf({ type, children, metadata }: ArrowField): ColumnType | undefined {
  const digits = 3 * [...TIME_UNITS.values()].indexOf(type.unit ?? '');
  const [child] = children;
  switch (type.name) {
    case 'int':
      return integers.get(type.bitWidth ?? 0)?.concat(type.isSigned ? '' : ' unsigned');
    case 'floatingpoint':
      return type.precision === 'HALF' ? undefined : type.precision === 'SINGLE' ? 'float' : 'double';
    case 'decimal': {
      const [precision, scale] = [Number(type.precision), Number(type.scale)];
      return precision <= MAX_DECIMAL_PRECISION && scale >= 0 ? `decimal(${precision},${scale})` : undefined;
    }
    case 'fixedsizebinary':
      return metadata?.[EXTENSION] === UUID ? 'uuid' : `fixed(${type.byteWidth})`;
    case 'time':
      return `time(${digits})`;
    case 'timestamp':
      return `timestamp${type.timezone ? '_tz' : ''}(${digits})`;
    case 'struct':
      return { type: 'struct', fields: children.map(columnOf) };
    case 'list':
    case 'largelist':
      return child && { type: 'list', elementType: columnOf(child).type, containsNull: child.nullable };
    case 'map': {
      const [key, value] = child?.children.map(columnOf) ?? [];
      return (
        key && value && { type: 'map', keyType: key.type, valueType: value.type, valueContainsNull: value.nullable }
      );
    }
    default:
      return plainTypes.get(type.name);
  }
}

function withoutMetadata({ name, nullable, type, children }: ArrowField): ArrowField {
  return { name, nullable, type, children: children.map(withoutMetadata) };
}

/** A type that the catalog has no name for, such as a vector, is `external` and holds Arrow's JSON, as in Gravitino. */
export function columnOf(field: ArrowField): Field {
  const type = columnTypeOf(field) ?? { type: 'external', catalogString: JSON.stringify(withoutMetadata(field)) };
  return { name: field.name, type, nullable: field.nullable };
}

const arrowFieldSchema: z.ZodType<ArrowField> = z.object({
  name: z.string().default(''),
  nullable: z.boolean().default(true),
  type: z.looseObject({ name: z.string() }),
  children: z.lazy(() => z.array(arrowFieldSchema).default([])),
});

const logicalTypes = new Map([
  ...['null', 'float', 'double', 'string', 'binary'].map((name): [string, string] => [name, name]),
  ...[...integers].flatMap(([bits, name]): [string, string][] => [
    [name, `int${bits}`],
    [`${name} unsigned`, `uint${bits}`],
  ]),
  ['boolean', 'bool'],
  ['char', 'string'],
  ['varchar', 'string'],
  ['date', 'date32:day'],
]);

/** Lance's name for a simple type. */
function logicalTypeOf(type: string): string | undefined {
  const [, name = '', first, second = '0'] = /^([^(]*)(?:\((\d+)(?:,(\d+))?\))?$/.exec(type) ?? [];
  const unit = [...TIME_UNITS.keys()][Math.ceil(Number(first ?? 6) / 3)];
  if (name === 'decimal') return `decimal:128:${first}:${second}`;
  if (name === 'fixed') return `fixed_size_binary:${first}`;
  if (name === 'time') return unit && `time${unit === 's' || unit === 'ms' ? 32 : 64}:${unit}`;
  if (name === 'timestamp') return unit && `timestamp:${unit}:-`;
  if (name === 'timestamp_tz') return unit && `timestamp:${unit}:UTC`;
  return logicalTypes.get(name);
}

/** The Arrow field that stores a column. A type that Lance cannot store is `invalid`. */
export function fieldOfColumn({ name, type, nullable }: Field): ArrowField {
  const field = (logicalType: string, ...children: Field[]): ArrowField =>
    arrowFieldOf({ name, nullable, children: children.map(fieldOfColumn) }, logicalType);
  if (type === 'uuid') return { ...field('fixed_size_binary:16'), metadata: { [EXTENSION]: UUID } };
  if (typeof type === 'string') {
    const logicalType = logicalTypeOf(type);
    if (logicalType) return field(logicalType);
  } else if (type.type === 'struct') {
    return field('struct', ...type.fields);
  } else if (type.type === 'list') {
    return field('list', { name: 'item', type: type.elementType, nullable: type.containsNull });
  } else if (type.type === 'map') {
    const key = { name: 'key', type: type.keyType, nullable: false };
    const value = { name: 'value', type: type.valueType, nullable: type.valueContainsNull };
    return field('map', { name: 'entries', type: { type: 'struct', fields: [key, value] }, nullable: false });
  } else if (type.type === 'external') {
    const json = parseJson(type.catalogString, `The Arrow field of the column ${name}`);
    return { ...validate(arrowFieldSchema, json, `Arrow field of the column ${name}`), name, nullable };
  }
  const shown = typeof type === 'string' ? type : type.type === 'unparsed' ? type.unparsedType : type.type;
  throw invalid(`A Lance table cannot have the column ${name} of type ${shown}`);
}
