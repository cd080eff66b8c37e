import { z } from 'zod';
import { isNullLiteral } from '../../catalog/layout-rules.js';
import type { ColumnType, Expression } from '../../model/columns.js';
import { optional, orElse } from '../../support/validate.js';
import { nonBlankSchema, tagInAnyCase } from './wire.js';

const plainTypes = new Set([
  ...['byte', 'short', 'integer', 'long'].flatMap((name) => [name, `${name} unsigned`]),
  ...['boolean', 'float', 'double', 'date', 'time', 'timestamp', 'timestamp_tz', 'interval_year', 'interval_day'],
  ...['string', 'uuid', 'binary', 'variant', 'geometry', 'geography', 'null'],
]);

const MAX_INT = 2 ** 31 - 1;

/** What is wrong with the numbers of a lower-case type such as `decimal(99,2)`. Clients raise on reading one. */
function sizeProblem(type: string): string | undefined {
  const [, name, first, second] = /^(\w+)\((\d+)(?:,(\d+))?\)$/.exec(type) ?? [];
  const size = Number(first);
  if (name === 'decimal' && (size < 1 || size > 38 || Number(second) > size)) {
    return `${type} needs a precision from 1 to 38, and a scale no larger than that`;
  }
  if (name?.startsWith('time') && size > 12) return `${type} needs a precision from 0 to 12`;
  if (/char|fixed/.test(name ?? '') && (size < 1 || size > MAX_INT))
    return `${type} needs a length from 1 to ${MAX_INT}`;
  return undefined;
}

/** The one spelling of a simple type. As in Gravitino, a name that is not known is kept as `unparsed`. */
function parseSimpleType(text: string): ColumnType {
  const words = text.trim().replace(/\s+/g, ' ');
  const tight = words.replace(/ ?([(,)]) ?/g, '$1');
  const type = tight.toLowerCase().replace(/\b0+(?=\d)/g, '');
  if (plainTypes.has(type)) return type;
  if (/^(decimal\(\d+,\d+\)|(time|timestamp|timestamp_tz|char|varchar|fixed)\(\d+\))$/.test(type)) return type;
  // The letter case of a coordinate system's name matters.
  if (/^(geometry|geography)\(.+\)$/.test(type)) return tight.replace(/^\w+/, (name) => name.toLowerCase());
  return { type: 'unparsed', unparsedType: text };
}

const simpleTypeSchema = nonBlankSchema.transform((text, context) => {
  const type = parseSimpleType(text);
  const problem = typeof type === 'string' && sizeProblem(type);
  if (problem) context.addIssue(problem);
  return type;
});

// A union of the two forms would answer every mistake inside them with only "Invalid input".
export const columnTypeSchema: z.ZodType<ColumnType> = z.unknown().transform((value, context) => {
  const isObject = typeof value === 'object' && value !== null;
  const result = (isObject ? complexTypeSchema : simpleTypeSchema).safeParse(value);
  for (const issue of result.error?.issues ?? []) context.addIssue({ ...issue });
  return result.data ?? z.NEVER;
});

export const fieldShape = {
  name: z.string(),
  type: columnTypeSchema,
  nullable: orElse(z.boolean(), true),
  comment: optional(z.string()),
};

const complexTypeSchema: z.ZodType<ColumnType> = tagInAnyCase(
  'type',
  z.discriminatedUnion('type', [
    z.strictObject({ type: z.literal('struct'), fields: z.array(z.strictObject(fieldShape)).min(1) }),
    z.strictObject({ type: z.literal('list'), elementType: columnTypeSchema, containsNull: orElse(z.boolean(), true) }),
    z.strictObject({
      type: z.literal('map'),
      keyType: columnTypeSchema,
      valueType: columnTypeSchema,
      valueContainsNull: orElse(z.boolean(), true),
    }),
    z.strictObject({ type: z.literal('union'), types: z.array(columnTypeSchema) }),
    z.strictObject({ type: z.literal('external'), catalogString: nonBlankSchema }),
    z.strictObject({ type: z.literal('unparsed'), unparsedType: nonBlankSchema }),
  ]),
);

export const fieldNameSchema = z.array(nonBlankSchema).min(1);

export const expressionSchema: z.ZodType<Expression> = z.lazy(() =>
  tagInAnyCase(
    'type',
    z.discriminatedUnion('type', [
      z.strictObject({ type: z.literal('literal'), dataType: columnTypeSchema, value: z.string().nullable() }),
      z.strictObject({ type: z.literal('field'), fieldName: fieldNameSchema }),
      z.strictObject({ type: z.literal('function'), funcName: nonBlankSchema, funcArgs: z.array(expressionSchema) }),
      z.strictObject({ type: z.literal('unparsed'), unparsedExpression: z.string() }),
    ]),
  ),
);

/** Files can hold types that clients raise on, such as `decimal(76,0)`. Those are sent as `external`. */
export function typeToWire(type: ColumnType): ColumnType {
  if (typeof type === 'string') return sizeProblem(type) ? { type: 'external', catalogString: type } : type;
  switch (type.type) {
    case 'struct':
      if (type.fields.length === 0) return { type: 'external', catalogString: 'struct<>' };
      return { ...type, fields: type.fields.map((field) => ({ ...field, type: typeToWire(field.type) })) };
    case 'list':
      return { ...type, elementType: typeToWire(type.elementType) };
    case 'map':
      return { ...type, keyType: typeToWire(type.keyType), valueType: typeToWire(type.valueType) };
    case 'union':
      return { ...type, types: type.types.map(typeToWire) };
    default:
      return type;
  }
}

/** The Python client cannot read a literal whose value is null. This is the clients' own spelling of one. */
export const NULL_LITERAL: Expression = { type: 'literal', dataType: 'null', value: 'NULL' };

export function expressionToWire(expression: Expression): Expression {
  if (isNullLiteral(expression)) return NULL_LITERAL;
  if (expression.type === 'literal') return { ...expression, dataType: typeToWire(expression.dataType) };
  if (expression.type === 'function') return { ...expression, funcArgs: expression.funcArgs.map(expressionToWire) };
  return expression;
}
