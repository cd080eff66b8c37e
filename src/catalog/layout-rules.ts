import type { ColumnType, Expression, Field, Partitioning, TableLayout } from '../model/columns.js';
import { invalid } from '../model/errors.js';
import { checkName } from '../model/names.js';
import { firstRepeat } from '../support/first-repeat.js';

/** A column's name, then the names of the struct fields inside it. */
export type FieldPath = readonly string[];

export function showPath(path: FieldPath): string {
  return `'${path.join('.')}'`;
}

export function startsWith(path: FieldPath, prefix: FieldPath): boolean {
  return prefix.every((name, i) => path[i] === name);
}

export function structFields(type: ColumnType | undefined): readonly Field[] | undefined {
  return typeof type === 'object' && type.type === 'struct' ? type.fields : undefined;
}

export function findField(fields: readonly Field[] | undefined, [name, ...rest]: FieldPath): Field | undefined {
  const field = fields?.find((candidate) => candidate.name === name);
  return rest.length === 0 ? field : findField(structFields(field?.type), rest);
}

export function isNullLiteral(expression: Expression | undefined): boolean {
  return expression?.type === 'literal' && (expression.value === null || expression.dataType === 'null');
}

function pathsIn(expression: Expression): FieldPath[] {
  if (expression.type === 'function') return expression.funcArgs.flatMap(pathsIn);
  return expression.type === 'field' ? [expression.fieldName] : [];
}

export function partitionPaths(partitioning: readonly Partitioning[]): FieldPath[] {
  return partitioning.flatMap((part) => {
    if (part.strategy === 'function') return part.funcArgs.flatMap(pathsIn);
    return 'fieldNames' in part ? part.fieldNames : [part.fieldName];
  });
}

/** Each mention of a column, and what mentions it. */
export function references(layout: TableLayout): { readonly user: string; readonly path: FieldPath }[] {
  const by = (user: string, paths: readonly FieldPath[] = []): { user: string; path: FieldPath }[] =>
    paths.map((path) => ({ user, path }));
  return [
    ...by('the partitioning', partitionPaths(layout.partitioning)),
    ...by('the distribution', layout.distribution?.funcArgs.flatMap(pathsIn)),
    ...(layout.sortOrders ?? []).flatMap((order) => by('the sort order', pathsIn(order.sortTerm))),
    ...(layout.indexes ?? []).flatMap(({ name, fieldNames }) => by(name ? `index '${name}'` : 'an index', fieldNames)),
  ];
}

function checkFields(fields: readonly Field[], parent: FieldPath): void {
  for (const field of fields) {
    checkName('column', field.name);
    checkType(field.type, [...parent, field.name]);
  }
  const repeated = firstRepeat(fields.map((field) => field.name));
  if (repeated) throw invalid(`There is more than one column ${showPath([...parent, repeated])}`);
}

function checkType(type: ColumnType, path: FieldPath): void {
  if (typeof type === 'string') return;
  if (type.type === 'struct') checkFields(type.fields, path);
  if (type.type === 'list') checkType(type.elementType, path);
  if (type.type === 'map') for (const part of [type.keyType, type.valueType]) checkType(part, path);
  if (type.type === 'union') for (const part of type.types) checkType(part, path);
}

/** Refuses a layout that contradicts itself. */
export function checkLayout(layout: TableLayout): void {
  checkFields(layout.columns, []);
  const counters = layout.columns.filter((column) => column.autoIncrement).map((column) => column.name);
  if (counters.length > 1) throw invalid(`Only one column can be auto-incremented, not ${counters.join(' and ')}`);
  for (const { name, nullable, defaultValue } of layout.columns) {
    if (!nullable && isNullLiteral(defaultValue)) {
      throw invalid(`Column '${name}' is not nullable, so its default cannot be null`);
    }
  }
  for (const { user, path } of references(layout)) {
    if (!findField(layout.columns, path)) throw invalid(`There is no column ${showPath(path)} for ${user}`);
  }
  const indexes = layout.indexes ?? [];
  const repeated = firstRepeat(indexes.flatMap((index) => index.name || []));
  if (repeated) throw invalid(`There is more than one index '${repeated}'`);
  if (indexes.filter((index) => index.indexType === 'PRIMARY_KEY').length > 1) {
    throw invalid('A table has at most one primary key');
  }
}
