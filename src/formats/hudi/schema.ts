// Hudi describes its columns with an Avro schema.
import { z } from 'zod';
import type { ColumnType, Field } from '../../model/columns.js';
import { invalid } from '../../model/errors.js';
import { parseJson } from '../../support/json.js';
import { validate } from '../../support/validate.js';

const SIMPLE = new Map([
  ['int', 'integer'],
  ['bytes', 'binary'],
  ['enum', 'string'],
  ...['null', 'boolean', 'long', 'float', 'double', 'string'].map((name) => [name, name] as const),
]);

const LOGICAL = new Map([
  ['date', 'date'],
  ['uuid', 'string'],
  ['time-millis', 'time(3)'],
  ['time-micros', 'time(6)'],
  ['timestamp-millis', 'timestamp_tz(3)'],
  ['timestamp-micros', 'timestamp_tz(6)'],
  ['local-timestamp-millis', 'timestamp(3)'],
  ['local-timestamp-micros', 'timestamp(6)'],
]);

const nodeSchema = z.object({
  type: z.string(),
  name: z.string().optional(),
  namespace: z.string().nullish(),
  logicalType: z.string().optional(),
  precision: z.int().optional(),
  scale: z.int().default(0),
  size: z.int().optional(),
  items: z.unknown().optional(),
  values: z.unknown().optional(),
  fields: z.array(z.object({ name: z.string(), type: z.unknown(), doc: z.string().nullish() })).default([]),
});

/** The columns in the text of a schema, which `file` holds. */
export function hudiFields(text: string, file: string): readonly Field[] {
  const what = `schema in ${file}`;
  const defined = new Map<string, ColumnType>();

  function slotOf(avro: unknown): { type: ColumnType; nullable: boolean } {
    const branches: unknown[] = Array.isArray(avro) ? avro : [avro];
    const [only = 'null', ...others] = branches.filter((branch) => branch !== 'null');
    const type: ColumnType =
      others.length > 0 ? { type: 'external', catalogString: JSON.stringify(avro) } : typeOf(only);
    return { type, nullable: branches.includes('null') };
  }

  function typeOf(avro: unknown): ColumnType {
    const node = validate(nodeSchema, typeof avro === 'string' ? { type: avro } : avro, what);
    const type = LOGICAL.get(node.logicalType ?? '') ?? builtType(node);
    // A record or a fixed is written out once, and named from then on, with or without its namespace.
    if (node.name) defined.set(node.name, type).set(`${node.namespace}.${node.name}`, type);
    return type;
  }

  function builtType(node: z.output<typeof nodeSchema>): ColumnType {
    if (node.logicalType === 'decimal' && node.precision) return `decimal(${node.precision},${node.scale})`;
    if (node.type === 'fixed') return `fixed(${node.size})`;
    if (node.type === 'record') {
      const fields = node.fields.map(({ name, type, doc }) => ({
        name,
        ...slotOf(type),
        ...(doc && { comment: doc }),
      }));
      return { type: 'struct', fields };
    }
    if (node.type === 'array' || node.type === 'map') {
      const { type, nullable } = slotOf(node.items ?? node.values);
      if (node.type === 'array') return { type: 'list', elementType: type, containsNull: nullable };
      return { type: 'map', keyType: 'string', valueType: type, valueContainsNull: nullable };
    }
    const type = SIMPLE.get(node.type) ?? defined.get(node.type) ?? defined.get(node.type.replace(/.*\./, ''));
    if (!type) throw invalid(`The ${what} has the unknown or recursive type '${node.type}'`);
    return type;
  }

  const { type } = slotOf(parseJson(text, `The ${what}`));
  return typeof type !== 'string' && type.type === 'struct' ? type.fields : [];
}
