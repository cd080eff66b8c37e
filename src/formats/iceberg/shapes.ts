// The JSON shapes that metadata files and requests share.
import { z } from 'zod';
import { optional, propertiesSchema } from '../../support/validate.js';
import {
  type EncryptedKey,
  FIRST_PARTITION_FIELD_ID,
  type PartitionField,
  type PartitionSpec,
  type Schema,
  type Snapshot,
  type SortOrder,
  type StatisticsFile,
  type StructField,
  type Type,
} from './metadata.js';
import { canonicalType } from './primitives.js';
import { int, long, timestamp } from './values.js';

const lowerCase = z.string().toLowerCase();

// A plain union would answer any flaw in a nested type with "invalid input".
const typeShape: z.ZodType<Type> = z.unknown().transform((value, context) => {
  if (typeof value === 'string') return canonicalType(value);
  const result = nestedTypeShape.safeParse(value);
  if (result.success) return result.data;
  for (const issue of result.error.issues) context.addIssue({ ...issue });
  return z.NEVER;
});

const fieldShape: z.ZodType<StructField> = z.object({
  id: int,
  name: z.string(),
  required: z.boolean(),
  type: typeShape,
  doc: optional(z.string()),
  'initial-default': optional(z.unknown()),
  'write-default': optional(z.unknown()),
});

const nestedTypeShape = z.discriminatedUnion('type', [
  z.object({ type: z.literal('struct'), fields: z.array(fieldShape) }),
  z.object({ type: z.literal('list'), 'element-id': int, element: typeShape, 'element-required': z.boolean() }),
  z.object({
    type: z.literal('map'),
    'key-id': int,
    key: typeShape,
    'value-id': int,
    value: typeShape,
    'value-required': z.boolean(),
  }),
]);

export const schemaShape: z.ZodType<Schema> = z.object({
  type: z.literal('struct').default('struct'),
  'schema-id': int.nullish().transform((id) => id ?? 0),
  'identifier-field-ids': optional(z.array(int).transform((ids) => (ids.length > 0 ? ids : undefined))),
  fields: z.array(fieldShape),
});

/** Format version 3 may name a transform's one source in a list. */
function withSourceId(field: unknown): unknown {
  const ids = field instanceof Object && 'source-ids' in field ? field['source-ids'] : undefined;
  return Array.isArray(ids) && ids.length === 1 ? Object.assign({ 'source-id': ids[0] }, field) : field;
}

export const partitionFieldsShape: z.ZodType<PartitionField[]> = z
  .array(
    z.preprocess(
      withSourceId,
      z.object({ name: z.string(), transform: z.string(), 'source-id': int, 'field-id': optional(int) }),
    ),
  )
  .transform((fields) =>
    fields.map((field, i) => ({ ...field, 'field-id': field['field-id'] ?? FIRST_PARTITION_FIELD_ID + i })),
  );

export const specShape: z.ZodType<PartitionSpec> = z.object({
  'spec-id': int.nullish().transform((id) => id ?? 0),
  fields: partitionFieldsShape,
});

export const sortOrderShape: z.ZodType<SortOrder> = z.object({
  'order-id': int.nullish().transform((id) => id ?? 0),
  fields: z.array(
    z.preprocess(
      withSourceId,
      z.object({
        transform: z.string(),
        'source-id': int,
        direction: lowerCase.pipe(z.enum(['asc', 'desc'])),
        'null-order': lowerCase.pipe(z.enum(['nulls-first', 'nulls-last'])),
      }),
    ),
  ),
});

export const snapshotShape: z.ZodType<Snapshot> = z
  .object({
    'sequence-number': optional(long),
    'snapshot-id': long,
    'parent-snapshot-id': optional(long),
    'timestamp-ms': timestamp,
    summary: optional(propertiesSchema),
    'manifest-list': optional(z.string().min(1)),
    manifests: optional(z.array(z.string())),
    'schema-id': optional(int),
    'first-row-id': optional(long),
    'added-rows': optional(long),
    'key-id': optional(z.string()),
  })
  .refine((snapshot) => snapshot['manifest-list'] ?? snapshot.manifests, 'manifest-list is missing');

export const refShape = z.object({
  'snapshot-id': long,
  type: lowerCase.pipe(z.enum(['branch', 'tag'])),
  'min-snapshots-to-keep': optional(int),
  'max-snapshot-age-ms': optional(long),
  'max-ref-age-ms': optional(long),
});

export const partitionStatisticsShape = z.object({
  'snapshot-id': long,
  'statistics-path': z.string(),
  'file-size-in-bytes': long,
});

export const statisticsShape: z.ZodType<StatisticsFile> = partitionStatisticsShape.extend({
  'file-footer-size-in-bytes': long,
  'key-metadata': optional(z.string()),
  'blob-metadata': z.array(
    z.object({
      type: z.string(),
      'snapshot-id': long,
      'sequence-number': long,
      fields: z.array(int),
      properties: optional(propertiesSchema),
    }),
  ),
});

export const encryptedKeyShape: z.ZodType<EncryptedKey> = z.object({
  'key-id': z.string(),
  'encrypted-key-metadata': z.base64(),
  'encrypted-by-id': optional(z.string()),
  properties: optional(propertiesSchema),
});

/** A union told apart by `tag`, whose error names the value that it does not know. */
export function oneOf<Options extends readonly [z.ZodObject, ...z.ZodObject[]]>(
  tag: string,
  what: string,
  options: Options,
): z.ZodDiscriminatedUnion<Options> {
  return z.discriminatedUnion(tag, options, {
    error: ({ code, input }) =>
      code === 'invalid_union'
        ? `unknown ${what} '${String(Reflect.get(Object(input), tag)).slice(0, 100)}'`
        : undefined,
  });
}
