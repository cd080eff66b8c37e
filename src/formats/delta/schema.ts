import { z } from 'zod';
import type { ColumnType, Field } from '../../model/columns.js';
import { JSON_LIMITS, parseJson } from '../../support/json.js';
import { validate } from '../../support/validate.js';

/** The simple types that Delta names differently from the catalog. */
const RENAMED = new Map([
  ['timestamp', 'timestamp_tz(6)'],
  ['timestamp_ntz', 'timestamp(6)'],
  ['void', 'null'],
]);
const SAME =
  /^(string|long|integer|short|byte|float|double|boolean|binary|date|variant|decimal\(\d+,\d+\)|(var)?char\(\d+\))$/;

function simpleType(written: string): ColumnType {
  const name = written.replace(/\s/g, '');
  return RENAMED.get(name) ?? (SAME.test(name) ? name : { type: 'external', catalogString: written });
}

const typeSchema: z.ZodType<ColumnType> = z.lazy(() =>
  z.union([
    z.string().transform(simpleType),
    structSchema,
    z
      .object({ type: z.literal('array'), elementType: typeSchema, containsNull: z.boolean() })
      .transform((array) => ({ ...array, type: 'list' as const })),
    z.object({ type: z.literal('map'), keyType: typeSchema, valueType: typeSchema, valueContainsNull: z.boolean() }),
  ]),
);

const fieldSchema = z
  .object({
    name: z.string(),
    type: typeSchema,
    nullable: z.boolean(),
    metadata: z.object({ comment: z.string().nullish() }).nullish(),
  })
  .transform(({ metadata, ...field }): Field => (metadata?.comment ? { ...field, comment: metadata.comment } : field));

const structSchema = z.object({ type: z.literal('struct'), fields: z.array(fieldSchema) });

/** The columns in the `schemaString` of a metadata action in `file`. */
export function deltaFields(schemaString: string, file: string): Field[] {
  return validate(structSchema, parseJson(schemaString, `The schema in ${file}`, JSON_LIMITS), `schema in ${file}`)
    .fields;
}
