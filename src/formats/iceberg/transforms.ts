import { invalid } from '../../model/errors.js';
import { firstRepeat } from '../../support/first-repeat.js';
import {
  FIRST_PARTITION_FIELD_ID,
  type FormatVersion,
  type PartitionSpec,
  type Schema,
  type SortOrder,
} from './metadata.js';
import { primitiveType } from './primitives.js';
import { fieldsById, liesInStructs, type NestedField } from './schema.js';

export type Transform =
  | { readonly name: 'identity' | 'year' | 'month' | 'day' | 'hour' | 'void' }
  | { readonly name: 'bucket' | 'truncate'; readonly width: number };

/** Undefined for a transform that this version of the format does not know, which readers must tolerate. */
export function parseTransform(text: string): Transform | undefined {
  const lower = text.toLowerCase();
  const [, sized, width] = /^(bucket|truncate)\[(\d+)\]$/.exec(lower) ?? [];
  if (sized === 'bucket' || sized === 'truncate') return { name: sized, width: Number(width) };
  const name = (['identity', 'year', 'month', 'day', 'hour', 'void'] as const).find((each) => each === lower);
  return name && { name };
}

function checkSource(what: string, text: string, id: number, source: NestedField | undefined): void {
  const transform = parseTransform(text);
  if (transform?.name === 'void') return;
  if (!source) throw invalid(`Cannot find source column for ${what}: ${text}(${id})`);
  const column = source.path.join('.');
  if (typeof source.type !== 'string' || !liesInStructs(source)) {
    throw invalid(`Invalid ${what}: ${column} is not a primitive column, or lies in a list or a map`);
  }
  if (!transform) return;
  if ('width' in transform && (transform.width < 1 || transform.width >= 2 ** 31)) {
    throw invalid(`Invalid ${what}: the size in ${text} must be a positive 32-bit integer`);
  }
  if (!primitiveType(source.type)?.transforms.includes(transform.name)) {
    throw invalid(`Invalid source type ${source.type} for transform: ${text}(${column})`);
  }
}

export function checkSpec({ fields }: PartitionSpec, schema: Schema): void {
  if (fields.length === 0) return;
  const columns = fieldsById(schema);
  const idsByName = new Map([...columns.values()].map(({ path, id }) => [path.join('.'), id]));
  for (const { name, transform, 'source-id': id } of fields) {
    checkSource('partition field', transform, id, columns.get(id));
    if (name === '') throw invalid('Cannot use an empty partition name');
    if (columns.has(id) && (idsByName.get(name) ?? id) !== id) {
      throw invalid(`Cannot name a partition field ${name}: another column of the schema has that name`);
    }
  }
  const name = firstRepeat(fields.map((field) => field.name));
  if (name !== undefined) throw invalid(`Cannot use partition name more than once: ${name}`);
  const id = firstRepeat(fields.map((field) => field['field-id']));
  if (id !== undefined) throw invalid(`Cannot use partition field id more than once: ${id}`);
}

/** Rules for a spec that is being added, which one in a registered file need not meet. */
export function checkNewSpec(spec: PartitionSpec, schema: Schema, version: FormatVersion): void {
  checkSpec(spec, schema);
  checkKnown(spec.fields);
  if (version === 1 && spec.fields.some((field, i) => field['field-id'] !== FIRST_PARTITION_FIELD_ID + i)) {
    throw invalid(
      `Spec does not use sequential IDs that are required in v1: they must run from ${FIRST_PARTITION_FIELD_ID}`,
    );
  }
}

export function checkSortOrder({ fields }: SortOrder, schema: Schema): void {
  if (fields.length === 0) return;
  const columns = fieldsById(schema);
  for (const { transform, 'source-id': id } of fields) checkSource('sort field', transform, id, columns.get(id));
}

/** No engine writes to a table through a transform that it does not know. */
export function checkKnown(fields: readonly { readonly transform: string }[]): void {
  const unknown = fields.find(({ transform }) => !parseTransform(transform));
  if (!unknown) return;
  throw invalid(
    `Unknown transform '${unknown.transform}'. Use identity, bucket[N], truncate[N], year, month, day, hour or void`,
  );
}
