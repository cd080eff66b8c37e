import type { Column, ColumnType, Expression, Index, TableLayout } from '../model/columns.js';
import { invalid } from '../model/errors.js';
import {
  checkLayout,
  type FieldPath,
  findField,
  partitionPaths,
  references,
  showPath,
  startsWith,
  structFields,
} from './layout-rules.js';

type Position = 'first' | 'default' | { readonly after: string };
type Update<Type extends string, Details> = { readonly '@type': Type } & Readonly<Details>;
type ColumnUpdate<Type extends string, Details> = Update<Type, { fieldName: FieldPath } & Details>;

/** A change of a layout. Like the layout, it is in Gravitino's notation. */
export type LayoutUpdate =
  | ColumnUpdate<'addColumn', Omit<Column, 'name'> & { position: Position }>
  | ColumnUpdate<'deleteColumn', { ifExists: boolean }>
  | Update<'renameColumn', { oldFieldName: FieldPath; newFieldName: string }>
  | ColumnUpdate<'updateColumnType', { newType: ColumnType }>
  | ColumnUpdate<'updateColumnComment', { newComment?: string }>
  | ColumnUpdate<'updateColumnPosition', { newPosition: Position }>
  | ColumnUpdate<'updateColumnNullability', { nullable: boolean }>
  | ColumnUpdate<'updateColumnDefaultValue', { newDefaultValue: Expression }>
  | ColumnUpdate<'updateColumnAutoIncrement', { autoIncrement: boolean }>
  | Update<'addTableIndex', { index: Index }>
  | Update<'deleteTableIndex', { name: string; ifExists: boolean }>;

type Edit = (siblings: readonly Column[], name: string) => readonly Column[];

function editFields(fields: readonly Column[], path: FieldPath, depth: number, edit: Edit): readonly Column[] {
  const name = path[depth] ?? '';
  if (depth === path.length - 1) return edit(fields, name);
  const inner = structFields(findField(fields, [name])?.type);
  if (!inner) throw invalid(`There is no struct column ${showPath(path.slice(0, depth + 1))}`);
  const type = { type: 'struct', fields: editFields(inner, path, depth + 1, edit) } as const;
  return fields.map((field) => (field.name === name ? { ...field, type } : field));
}

/** Edits the list of fields that the last name of `path` belongs in. */
function editSiblings(layout: TableLayout, path: FieldPath, edit: Edit): TableLayout {
  return { ...layout, columns: editFields(layout.columns, path, 0, edit) };
}

function requireColumn(layout: TableLayout, path: FieldPath): Column {
  const column = findField(layout.columns, path);
  if (!column) throw invalid(`There is no column ${showPath(path)}`);
  return column;
}

function requireFree(layout: TableLayout, path: FieldPath): void {
  if (findField(layout.columns, path)) throw invalid(`Column ${showPath(path)} already exists`);
}

/** Directories and registered partitions are written in terms of a partition column's name and type. */
function refuseIfPartitioned(layout: TableLayout, path: FieldPath, change: string): void {
  if (partitionPaths(layout.partitioning).some((used) => startsWith(used, path))) {
    throw invalid(`The table is partitioned by ${showPath(path)}, so that column cannot ${change}`);
  }
}

function refuseIfNested(path: FieldPath, { autoIncrement, defaultValue }: Partial<Column>): void {
  if (path.length > 1 && (autoIncrement || defaultValue)) {
    throw invalid(`${showPath(path)} lies inside a struct, so it can have no default and no auto-increment`);
  }
}

function changeColumn(layout: TableLayout, path: FieldPath, change: Partial<Column>): TableLayout {
  const changed = { ...requireColumn(layout, path), ...change };
  refuseIfNested(path, change);
  return editSiblings(layout, path, (fields, name) => fields.map((field) => (field.name === name ? changed : field)));
}

function place(layout: TableLayout, path: FieldPath, column: Omit<Column, 'name'>, position: Position): TableLayout {
  return editSiblings(layout, path, (fields, name) => {
    const others = fields.filter((field) => field.name !== name);
    let index = position === 'first' ? 0 : others.length;
    if (typeof position === 'object') {
      index = others.findIndex((field) => field.name === position.after) + 1;
      if (index === 0) throw invalid(`There is no other column '${position.after}' to put ${showPath(path)} after`);
    }
    return others.toSpliced(index, 0, { name, ...column });
  });
}

function deleteColumn(layout: TableLayout, path: FieldPath): TableLayout {
  requireColumn(layout, path);
  const used = references(layout).find((reference) => startsWith(reference.path, path));
  if (used) throw invalid(`Column ${showPath(path)} cannot be deleted, since ${used.user} uses it`);
  return editSiblings(layout, path, (fields, name) => {
    if (fields.length === 1) throw invalid(`Column ${showPath(path)} cannot be deleted, since it is the only one left`);
    return fields.filter((field) => field.name !== name);
  });
}

function renameColumn(layout: TableLayout, path: FieldPath, name: string): TableLayout {
  const renamed = changeColumn(layout, path, { name });
  if (name === path.at(-1)) return layout;
  requireFree(layout, path.with(-1, name));
  refuseIfPartitioned(layout, path, 'be renamed');
  const follow = (used: FieldPath): FieldPath => (startsWith(used, path) ? used.with(path.length - 1, name) : used);
  const followIn = (term: Expression): Expression => {
    if (term.type === 'function') return { ...term, funcArgs: term.funcArgs.map(followIn) };
    return term.type === 'field' ? { ...term, fieldName: follow(term.fieldName) } : term;
  };
  const { distribution, sortOrders, indexes } = layout;
  return {
    ...renamed,
    distribution: distribution && { ...distribution, funcArgs: distribution.funcArgs.map(followIn) },
    sortOrders: sortOrders?.map((order) => ({ ...order, sortTerm: followIn(order.sortTerm) })),
    indexes: indexes?.map((index) => ({ ...index, fieldNames: index.fieldNames.map(follow) })),
  };
}

function applyOne(layout: TableLayout, change: LayoutUpdate): TableLayout {
  switch (change['@type']) {
    case 'addColumn': {
      const { '@type': _, fieldName: path, position, ...column } = change;
      requireFree(layout, path);
      refuseIfNested(path, column);
      return place(layout, path, column, position);
    }
    case 'deleteColumn':
      if (change.ifExists && !findField(layout.columns, change.fieldName)) return layout;
      return deleteColumn(layout, change.fieldName);
    case 'renameColumn':
      return renameColumn(layout, change.oldFieldName, change.newFieldName);
    case 'updateColumnType':
      if (requireColumn(layout, change.fieldName).type === change.newType) return layout;
      refuseIfPartitioned(layout, change.fieldName, 'change its type');
      return changeColumn(layout, change.fieldName, { type: change.newType });
    case 'updateColumnComment':
      return changeColumn(layout, change.fieldName, { comment: change.newComment });
    case 'updateColumnPosition':
      if (change.newPosition === 'default') throw invalid('The position "default" is only for adding a column');
      return place(layout, change.fieldName, requireColumn(layout, change.fieldName), change.newPosition);
    case 'updateColumnNullability':
      return changeColumn(layout, change.fieldName, { nullable: change.nullable });
    case 'updateColumnDefaultValue':
      return changeColumn(layout, change.fieldName, { defaultValue: change.newDefaultValue });
    case 'updateColumnAutoIncrement':
      return changeColumn(layout, change.fieldName, { autoIncrement: change.autoIncrement });
    case 'addTableIndex':
      return { ...layout, indexes: [...(layout.indexes ?? []), change.index] };
    case 'deleteTableIndex':
      if (layout.indexes?.some((index) => index.name === change.name)) {
        return { ...layout, indexes: layout.indexes.filter((index) => index.name !== change.name) };
      }
      if (change.ifExists) return layout;
      throw invalid(`There is no index '${change.name}'`);
  }
}

/** Applies updates in order. Each sees what the earlier ones did. */
export function applyLayoutUpdates(layout: TableLayout, updates: readonly LayoutUpdate[]): TableLayout {
  const changed = updates.reduce(applyOne, layout);
  if (changed !== layout) checkLayout(changed);
  return changed;
}
