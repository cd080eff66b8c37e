import { z } from 'zod';
import { formatType } from '../../model/column-text.js';
import type { Column, ColumnType, Expression, Field } from '../../model/columns.js';
import { invalid, unsupported } from '../../model/errors.js';

/** An atomic type is SQL text such as `INT NOT NULL`. A nested one is an object, whose `type` starts with its kind. */
type WireType =
  | string
  | {
      readonly type: string;
      /** Only pypaimon sends it, and for a map it may be the only sign of NOT NULL. */
      readonly nullable?: boolean | null;
      readonly element?: WireType;
      readonly length?: number;
      readonly key?: WireType;
      readonly value?: WireType;
      readonly fields?: readonly WireField[];
    };

export interface WireField {
  readonly id?: number | null;
  readonly name: string;
  readonly type: WireType;
  readonly description?: string | null;
  readonly defaultValue?: string | null;
}

export const wireTypeSchema: z.ZodType<WireType> = z.lazy(() =>
  z.union([
    z.string(),
    z.object({
      type: z.string(),
      nullable: z.boolean().nullish(),
      element: wireTypeSchema.optional(),
      length: z.int().positive().optional(),
      key: wireTypeSchema.optional(),
      value: wireTypeSchema.optional(),
      fields: z.array(wireFieldSchema).optional(),
    }),
  ]),
);

export const wireFieldSchema: z.ZodType<WireField> = z.object({
  name: z.string(),
  type: wireTypeSchema,
  description: z.string().nullish(),
  defaultValue: z.string().nullish(),
});

const NOT_NULL = ' NOT NULL';
const ZONED = ' WITH LOCAL TIME ZONE';
const MAX_LENGTH = 2 ** 31 - 1;

/** Paimon's name and the catalog's, for the types that both have. */
const PAIRS = Object.entries({
  BOOLEAN: 'boolean',
  TINYINT: 'byte',
  SMALLINT: 'short',
  INT: 'integer',
  BIGINT: 'long',
  FLOAT: 'float',
  DOUBLE: 'double',
  DATE: 'date',
  STRING: 'string',
  BYTES: 'binary',
  VARIANT: 'variant',
  DECIMAL: 'decimal',
  CHAR: 'char',
  VARCHAR: 'varchar',
  BINARY: 'fixed',
  TIME: 'time',
  TIMESTAMP: 'timestamp',
  TIMESTAMP_LTZ: 'timestamp_tz',
});
const FROM_PAIMON = new Map([...PAIRS, ['INTEGER', 'integer'], ['NUMERIC', 'decimal'], ['DEC', 'decimal']]);
const TO_PAIMON = new Map(PAIRS.map(([paimon, ours]) => [ours, paimon]));

/** What a type's numbers are when it gives none, and the range of the first. */
const SIZES: Readonly<Record<string, { usual: readonly number[]; min: number; max: number }>> = {
  decimal: { usual: [10, 0], min: 1, max: 38 },
  char: { usual: [1], min: 1, max: MAX_LENGTH },
  varchar: { usual: [1], min: 1, max: MAX_LENGTH },
  fixed: { usual: [1], min: 1, max: MAX_LENGTH },
  time: { usual: [0], min: 0, max: 9 },
  timestamp: { usual: [6], min: 0, max: 9 },
  timestamp_tz: { usual: [6], min: 0, max: 9 },
};

/** The Paimon types that hold every value of a type which Paimon lacks. */
const STAND_INS = new Map([
  ['byte unsigned', 'SMALLINT'],
  ['short unsigned', 'INT'],
  ['integer unsigned', 'BIGINT'],
  ['long unsigned', 'DECIMAL(20, 0)'],
  ['uuid', 'BINARY(16)'],
  ['geometry', 'BYTES'],
  ['geography', 'BYTES'],
  ['null', 'STRING'],
]);

/** Paimon types that the catalog lacks are kept as `external`, with this text. */
const EXTERNAL = /^(?:BLOB|VARBINARY\(\d+\)|(MULTISET|VECTOR)<(.+?)(?:; (\d+))?>)$/;

function atomicFromWire(written: string): ColumnType {
  const text = written.endsWith(ZONED) ? written.slice(0, -ZONED.length).replace('TIMESTAMP', '$&_LTZ') : written;
  if (text === `VARCHAR(${MAX_LENGTH})`) return 'string';
  if (text === `VARBINARY(${MAX_LENGTH})`) return 'binary';
  if (/^(BLOB|VARBINARY\(\d+\))$/.test(text)) return { type: 'external', catalogString: text };
  const [, word = '', numbers] = /^(\w+) ?(?:\( ?(\d+(?: ?, ?\d+)?) ?\))?$/.exec(text) ?? [];
  const name = FROM_PAIMON.get(word);
  const given = numbers?.split(',').map(Number) ?? [];
  const { usual = [], min = 0, max = 0 } = SIZES[name ?? ''] ?? {};
  if (name === undefined || given.length > usual.length) throw invalid(`'${written}' is not a Paimon type`);
  const [size, scale = 0] = usual.map((fallback, i) => given[i] ?? fallback);
  if (size === undefined) return name;
  if (size < min || size > max || scale > size) throw invalid(`The size of the type '${written}' is out of range`);
  return usual.length > 1 ? `${name}(${size},${scale})` : `${name}(${size})`;
}

export function typeFromWire(wire: WireType): Pick<Field, 'type' | 'nullable'> {
  const node = typeof wire === 'string' ? { type: wire } : wire;
  const text = node.type.trim().replace(/\s+/g, ' ').toUpperCase();
  const nullable = node.nullable ?? !text.endsWith(NOT_NULL);
  const kind = /^(ARRAY|MAP|ROW|MULTISET|VECTOR)\b/.exec(text)?.[1];
  const part = <T>(name: string, value: T | undefined): T => {
    if (value === undefined) throw invalid(`The type ${kind} needs its '${name}'`);
    return value;
  };
  switch (kind) {
    case undefined:
      return { type: atomicFromWire(text.replace(/( NOT)? NULL$/, '')), nullable };
    case 'ARRAY': {
      const element = typeFromWire(part('element', node.element));
      return { type: { type: 'list', elementType: element.type, containsNull: element.nullable }, nullable };
    }
    case 'MAP': {
      const keyType = typeFromWire(part('key', node.key)).type;
      const value = typeFromWire(part('value', node.value));
      return { type: { type: 'map', keyType, valueType: value.type, valueContainsNull: value.nullable }, nullable };
    }
    case 'ROW':
      return { type: { type: 'struct', fields: part('fields', node.fields).map(fieldFromWire) }, nullable };
    default: {
      const inner = typeFromWire(part('element', node.element));
      if (typeof inner.type !== 'string') throw invalid(`The elements of a ${kind} must have a simple type`);
      const element = atomicToWire(inner.type) + (inner.nullable ? '' : NOT_NULL);
      const length = kind === 'VECTOR' ? `; ${part('length', node.length)}` : '';
      return { type: { type: 'external', catalogString: `${kind}<${element}${length}>` }, nullable };
    }
  }
}

function fieldFromWire({ name, type, description }: WireField): Field {
  return { name, ...typeFromWire(type), comment: description ?? undefined };
}

export function defaultFromWire(text: string | null | undefined): Expression | undefined {
  return typeof text === 'string' ? { type: 'unparsed', unparsedExpression: text } : undefined;
}

export function columnFromWire(field: WireField): Column {
  return { ...fieldFromWire(field), defaultValue: defaultFromWire(field.defaultValue) };
}

function atomicToWire(type: string): string {
  const [, name = '', numbers] = /^([^(]*)(?:\((.*)\))?$/.exec(type) ?? [];
  const standIn = STAND_INS.get(name);
  if (standIn) return standIn;
  const word = TO_PAIMON.get(name);
  const range = SIZES[name];
  const sizes = numbers?.split(',').map(Number) ?? range?.usual;
  if (word === undefined || (sizes?.[0] ?? 0) > (range?.max ?? 0)) throw unsupported(`Paimon has no type for ${type}`);
  const sized = sizes ? `(${sizes.join(', ')})` : '';
  return name === 'timestamp_tz' ? `TIMESTAMP${sized}${ZONED}` : word + sized;
}

function typeToWire(type: ColumnType, nullable: boolean, nextId: () => number): WireType {
  const suffix = nullable ? '' : NOT_NULL;
  if (typeof type === 'string') return atomicToWire(type) + suffix;
  if (type.type === 'struct') return { type: `ROW${suffix}`, fields: fieldsToWire(type.fields, nextId) };
  if (type.type === 'list') {
    return { type: `ARRAY${suffix}`, element: typeToWire(type.elementType, type.containsNull, nextId) };
  }
  if (type.type === 'map') {
    const key = typeToWire(type.keyType, false, nextId);
    return { type: `MAP${suffix}`, key, value: typeToWire(type.valueType, type.valueContainsNull, nextId) };
  }
  const [text, kind, element, length] = (type.type === 'external' && EXTERNAL.exec(type.catalogString)) || [];
  if (text === undefined) throw unsupported(`Paimon has no type for ${formatType(type)}`);
  return kind ? { type: kind + suffix, element, length: length ? Number(length) : undefined } : text + suffix;
}

function defaultToWire(expression: Expression | undefined): string | undefined {
  if (expression?.type === 'unparsed') return expression.unparsedExpression;
  return expression?.type === 'literal' && expression.dataType !== 'null' ? (expression.value ?? undefined) : undefined;
}

function counter(): () => number {
  let next = 0;
  return () => next++;
}

/**
 * Files of a format table are read by column name, so ids need only be distinct. Whatever is absent is left out,
 * because Java reads a JSON null there as the text "null".
 */
export function fieldsToWire(columns: readonly Column[], nextId = counter()): WireField[] {
  return columns.map(({ name, type, nullable, comment, defaultValue }) => ({
    id: nextId(),
    name,
    type: typeToWire(type, nullable, nextId),
    description: comment ?? undefined,
    defaultValue: defaultToWire(defaultValue),
  }));
}
