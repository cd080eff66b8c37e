import { invalid } from '../../model/errors.js';
import { firstRepeat } from '../../support/first-repeat.js';
import { stringifyJson } from '../../support/json.js';
import type { FormatVersion, Schema, StructField, Type } from './metadata.js';
import { primitiveType } from './primitives.js';
import { highest, remembered } from './values.js';

/** A field at any depth. A list's element and a map's key and value count as fields. */
export interface NestedField extends StructField {
  readonly path: readonly string[];
  readonly ancestors: readonly StructField[];
}

export function childrenOf(type: Type): readonly StructField[] {
  if (typeof type === 'string') return [];
  switch (type.type) {
    case 'struct':
      return type.fields;
    case 'list':
      return [{ id: type['element-id'], name: 'element', type: type.element, required: type['element-required'] }];
    case 'map':
      return [
        { id: type['key-id'], name: 'key', type: type.key, required: true },
        { id: type['value-id'], name: 'value', type: type.value, required: type['value-required'] },
      ];
  }
}

export function allFields(type: Type): NestedField[] {
  const found: NestedField[] = [];
  const visit = (parent: Type, above: readonly string[], ancestors: readonly StructField[]): void => {
    for (const field of childrenOf(parent)) {
      const path = [...above, field.name];
      // The spread comes last, since V8 is slow to add keys to a copy.
      found.push({ path, ancestors, ...field });
      if (typeof field.type !== 'string') visit(field.type, path, [...ancestors, field]);
    }
  };
  visit(type, [], []);
  return found;
}

export function fieldsById(schema: Schema): Map<number, NestedField> {
  return new Map(allFields(schema).map((field) => [field.id, field]));
}

export function highestFieldId(schema: Schema): number {
  return highest([...fieldsById(schema).keys()], 0);
}

/** Whether a field has one value for each row, which one in a list or a map has not. */
export function liesInStructs(field: NestedField): boolean {
  return field.ancestors.every(({ type }) => typeof type !== 'string' && type.type === 'struct');
}

function fieldProblem(field: NestedField, version: FormatVersion): string | undefined {
  const name = field.path.join('.');
  if (field['initial-default'] !== undefined && version < 3) {
    const value = stringifyJson(field['initial-default']);
    return `Invalid initial default for ${name}: non-null default (${value}) is not supported until v3`;
  }
  if (typeof field.type !== 'string') {
    const hasDefault = field['initial-default'] !== undefined || field['write-default'] !== undefined;
    return hasDefault ? `Invalid default for ${name}: a ${field.type.type} can have none but null` : undefined;
  }
  const primitive = primitiveType(field.type);
  if (!primitive) return `Invalid type for ${name}: '${field.type}' is not an Iceberg type`;
  if (version < primitive.since)
    return `Invalid type for ${name}: ${field.type} is not supported until v${primitive.since}`;
  if (primitive.name === 'unknown' && field.required) return `Invalid type for ${name}: unknown cannot be required`;
  const misfit = [field['initial-default'], field['write-default']].find(
    (value) => value !== undefined && !primitive.accepts(value, primitive.parameters),
  );
  return misfit === undefined
    ? undefined
    : `Invalid default for ${name}: ${stringifyJson(misfit)} is not a ${field.type}`;
}

function identifierProblem(id: number, field: NestedField | undefined): string | undefined {
  if (!field) return `Invalid identifier field ${id}: the schema has no such field`;
  const opening = `Invalid identifier field ${field.path.join('.')}`;
  if (typeof field.type !== 'string' || field.type === 'float' || field.type === 'double') {
    return `${opening}: it must have a primitive type other than float and double`;
  }
  const always = field.required && liesInStructs(field) && field.ancestors.every(({ required }) => required);
  return always ? undefined : `${opening}: it must be required, and nested only in required structs`;
}

/**
 * Refuses a schema that clients could not load, or that this format version does not allow. Some writers put what
 * version 3 brought, such as a default, into older tables, and clients load those. So a field that is as in `existing`
 * may stay.
 */
export function checkSchema(schema: Schema, version: FormatVersion, existing?: Schema): void {
  const known = existing && fieldsById(existing);
  const isKept = (field: NestedField): boolean => {
    const old = known?.get(field.id);
    return old !== undefined && old['initial-default'] === field['initial-default'] && old.type === field.type;
  };
  const fields = allFields(schema);
  const byId = new Map(fields.map((field) => [field.id, field]));
  const repeatedId = firstRepeat(fields.map(({ id }) => id));
  const repeatedName = firstRepeat(fields.map(({ path }) => path.join('.')));
  const problems = [
    repeatedId !== undefined && `Multiple fields have the id ${repeatedId}`,
    repeatedName !== undefined && `Multiple fields have the name ${repeatedName}`,
    ...fields.map((field) => fieldProblem(field, isKept(field) ? 3 : version)),
    ...(schema['identifier-field-ids'] ?? []).map((id) => identifierProblem(id, byId.get(id))),
  ].filter(Boolean);
  if (problems.length > 0) throw invalid(`Invalid schema for v${version}:\n- ${problems.slice(0, 20).join('\n- ')}`);
}

/** Equal for two schemas that differ at most in their id. */
export const schemaKey = remembered<Schema>((schema) =>
  stringifyJson([schema.fields, schema['identifier-field-ids']?.toSorted() ?? []]),
);

/** Numbers fields from 1: all of a struct's own fields first, then those nested in each. `ids` maps old to new. */
export function withFreshIds(schema: Schema): { schema: Schema; ids: ReadonlyMap<number, number> } {
  const ids = new Map<number, number>();
  let last = 0;
  const next = (old: number): number => {
    ids.set(old, ++last);
    return last;
  };
  const renumberFields = (fields: readonly StructField[]): StructField[] =>
    fields
      .map((field) => ({ ...field, id: next(field.id) }))
      .map((field) => ({ ...field, type: renumber(field.type) }));
  const renumber = (type: Type): Type => {
    if (typeof type === 'string') return type;
    if (type.type === 'struct') return { ...type, fields: renumberFields(type.fields) };
    if (type.type === 'list')
      return { ...type, 'element-id': next(type['element-id']), element: renumber(type.element) };
    const pair = { 'key-id': next(type['key-id']), 'value-id': next(type['value-id']) };
    return { ...type, ...pair, key: renumber(type.key), value: renumber(type.value) };
  };
  const fields = renumberFields(schema.fields);
  const identifiers = schema['identifier-field-ids']?.map((id) => {
    const fresh = ids.get(id);
    if (fresh === undefined) throw invalid(`Invalid identifier field ${id}: the schema has no such field`);
    return fresh;
  });
  return { schema: { type: 'struct', 'schema-id': 0, 'identifier-field-ids': identifiers, fields }, ids };
}
