import { z } from 'zod';
import type { Column, Distribution, Index, Partitioning, SortOrder, TableLayout } from '../../model/columns.js';
import { optional, orElse, propertiesSchema } from '../../support/validate.js';
import {
  columnTypeSchema,
  expressionSchema,
  expressionToWire,
  fieldNameSchema,
  fieldShape,
  typeToWire,
} from './column-types.js';
import { anyCase, nonBlankSchema, tagInAnyCase } from './wire.js';

const NO_DISTRIBUTION: Distribution = { strategy: 'none', number: 0, funcArgs: [] };

export const columnShape = {
  ...fieldShape,
  autoIncrement: optional(z.boolean()),
  defaultValue: optional(expressionSchema),
};

const fieldNames = z.array(fieldNameSchema).min(1);
const funcArgs = z.array(expressionSchema);

const literalSchema = z
  .strictObject({ type: anyCase(['literal']), dataType: columnTypeSchema, value: z.string().nullable() })
  .transform(expressionToWire);
const assignmentShape = { name: nonBlankSchema, properties: optional(propertiesSchema) };
const listAssignment = z.strictObject({
  type: anyCase(['list']),
  ...assignmentShape,
  lists: z.array(z.array(literalSchema)),
});
const rangeAssignment = z.strictObject({
  type: anyCase(['range']),
  ...assignmentShape,
  lower: literalSchema,
  upper: literalSchema,
});

const partitioningSchema: z.ZodType<Partitioning> = tagInAnyCase(
  'strategy',
  z.discriminatedUnion('strategy', [
    z.strictObject({ strategy: z.enum(['identity', 'year', 'month', 'day', 'hour']), fieldName: fieldNameSchema }),
    z.strictObject({ strategy: z.literal('bucket'), numBuckets: z.int32().positive(), fieldNames }),
    z.strictObject({ strategy: z.literal('truncate'), width: z.int32().positive(), fieldName: fieldNameSchema }),
    z.strictObject({ strategy: z.literal('list'), fieldNames, assignments: optional(z.array(listAssignment)) }),
    z.strictObject({
      strategy: z.literal('range'),
      fieldName: fieldNameSchema,
      assignments: optional(z.array(rangeAssignment)),
    }),
    z.strictObject({ strategy: z.literal('function'), funcName: nonBlankSchema, funcArgs }),
  ]),
);

const distributionSchema: z.ZodType<Distribution | undefined> = z
  .strictObject({
    strategy: orElse(anyCase(['none', 'hash', 'range', 'even', 'random']), 'hash'),
    number: z.int32().min(-1),
    funcArgs: orElse(funcArgs, []),
  })
  .transform(({ strategy, ...rest }) =>
    strategy === 'none' ? undefined : { strategy: strategy === 'random' ? 'even' : strategy, ...rest },
  );

const sortOrderSchema: z.ZodType<SortOrder> = z
  .strictObject({
    sortTerm: expressionSchema,
    direction: orElse(anyCase(['asc', 'desc']), 'asc'),
    nullOrdering: optional(anyCase(['nulls_first', 'nulls_last'])),
  })
  .transform((order) => ({
    ...order,
    nullOrdering: order.nullOrdering ?? (order.direction === 'asc' ? 'nulls_first' : 'nulls_last'),
  }));

// The catalog records keys. It builds no search index, so it does not accept the name of one.
export const indexSchema: z.ZodType<Index> = z.strictObject({
  indexType: z
    .string()
    .trim()
    .toUpperCase()
    .pipe(z.enum(['PRIMARY_KEY', 'UNIQUE_KEY'])),
  name: optional(z.string()),
  fieldNames,
  properties: optional(propertiesSchema),
});

/** The fields of a create request that make up a `TableLayout`. */
export const layoutShape = {
  columns: orElse(z.array(z.strictObject(columnShape)), []),
  partitioning: orElse(z.array(partitioningSchema), []),
  distribution: optional(distributionSchema),
  sortOrders: optional(z.array(sortOrderSchema)),
  indexes: optional(z.array(indexSchema)),
};

function columnToWire({ name, type, comment, nullable, autoIncrement = false, defaultValue }: Column): Column {
  const wire = { name, type: typeToWire(type), comment, nullable, autoIncrement };
  return defaultValue ? { ...wire, defaultValue: expressionToWire(defaultValue) } : wire;
}

function argumentsToWire<T extends Pick<Distribution, 'funcArgs'>>(owner: T): T {
  return { ...owner, funcArgs: owner.funcArgs.map(expressionToWire) };
}

/** Every part is present, since the Python client takes none of them as optional. */
export function layoutToWire(layout: TableLayout): Required<TableLayout> {
  return {
    columns: layout.columns.map(columnToWire),
    partitioning: layout.partitioning.map((part) => (part.strategy === 'function' ? argumentsToWire(part) : part)),
    distribution: argumentsToWire(layout.distribution ?? NO_DISTRIBUTION),
    sortOrders: (layout.sortOrders ?? []).map((order) => ({ ...order, sortTerm: expressionToWire(order.sortTerm) })),
    indexes: (layout.indexes ?? []).map((index) => ({ ...index, properties: index.properties ?? {} })),
  };
}
