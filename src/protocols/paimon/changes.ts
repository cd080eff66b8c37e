import { z } from 'zod';
import { findField, structFields } from '../../catalog/layout-rules.js';
import { applyLayoutUpdates, type LayoutUpdate } from '../../catalog/layout-updates.js';
import type { Column, TableLayout } from '../../model/columns.js';
import { alreadyExists, invalid, notFound } from '../../model/errors.js';
import { type Properties, without } from '../../model/properties.js';
import { defaultFromWire, typeFromWire, wireTypeSchema } from './data-types.js';

const fieldNames = z.array(z.string()).min(1);
const text = z.string().nullish();
const moveSchema = z.object({
  fieldName: z.string(),
  referenceFieldName: text,
  type: z.enum(['FIRST', 'AFTER', 'BEFORE', 'LAST']),
});

export const changeSchema = z.discriminatedUnion('action', [
  z.object({ action: z.literal('setOption'), key: z.string(), value: z.string() }),
  z.object({ action: z.literal('removeOption'), key: z.string() }),
  z.object({ action: z.literal('updateComment'), comment: text }),
  z.object({
    action: z.literal('addColumn'),
    fieldNames,
    dataType: wireTypeSchema,
    comment: text,
    move: moveSchema.nullish(),
  }),
  z.object({ action: z.literal('renameColumn'), fieldNames, newName: z.string() }),
  z.object({ action: z.literal('dropColumn'), fieldNames }),
  z.object({ action: z.literal('updateColumnComment'), fieldNames, newComment: text }),
  z.object({ action: z.literal('updateColumnDefaultValue'), fieldNames, newDefaultValue: text }),
  z.object({
    action: z.literal('updateColumnType'),
    fieldNames,
    newDataType: wireTypeSchema,
    keepNullability: z.boolean().nullish(),
  }),
  z.object({ action: z.literal('updateColumnPosition'), move: moveSchema }),
  z.object({ action: z.literal('updateColumnNullability'), fieldNames, newNullability: z.boolean() }),
  z.object({ action: z.literal('dropPrimaryKey') }),
]);

export type Change = z.output<typeof changeSchema>;
type ColumnChange = Exclude<Change, { action: 'setOption' | 'removeOption' | 'updateComment' | 'dropPrimaryKey' }>;

export interface Alterable {
  readonly comment?: string;
  readonly properties: Properties;
  readonly layout: TableLayout;
}

/** Clients tell a missing or repeated column from other mistakes by the error's subject. */
function existing(layout: TableLayout, path: string[]): string[] {
  if (!findField(layout.columns, path)) throw notFound('column', path.join('.'));
  return path;
}

function free(layout: TableLayout, path: string[]): string[] {
  if (findField(layout.columns, path)) throw alreadyExists('column', path.join('.'));
  return path;
}

function positionOf(
  layout: TableLayout,
  path: string[],
  move: z.output<typeof moveSchema>,
): 'first' | { after: string } {
  const siblings: readonly Column[] =
    path.length === 1 ? layout.columns : (structFields(findField(layout.columns, path.slice(0, -1))?.type) ?? []);
  const others = siblings.map(({ name }) => name).filter((name) => name !== path.at(-1));
  let index = move.type === 'FIRST' ? 0 : others.length;
  if (move.type === 'AFTER' || move.type === 'BEFORE') {
    const reference = existing(layout, path.with(-1, move.referenceFieldName ?? '')).at(-1) ?? '';
    if (!others.includes(reference)) throw invalid(`The column ${reference} cannot be moved next to itself`);
    index = others.indexOf(reference) + (move.type === 'AFTER' ? 1 : 0);
  }
  const after = others[index - 1];
  return after === undefined ? 'first' : { after };
}

function updatesFor(layout: TableLayout, change: ColumnChange): LayoutUpdate[] {
  if (change.action === 'addColumn') {
    const fieldName = free(layout, change.fieldNames);
    const position = change.move ? positionOf(layout, fieldName, change.move) : 'default';
    const column = { ...typeFromWire(change.dataType), comment: change.comment ?? undefined };
    if (!column.nullable) throw invalid(`The new column ${fieldName.join('.')} must be nullable, since files lack it`);
    return [{ '@type': 'addColumn', fieldName, position, ...column, autoIncrement: false, defaultValue: undefined }];
  }
  const fieldName = existing(layout, 'fieldNames' in change ? change.fieldNames : [change.move.fieldName]);
  switch (change.action) {
    case 'renameColumn':
      free(layout, fieldName.with(-1, change.newName));
      return [{ '@type': 'renameColumn', oldFieldName: fieldName, newFieldName: change.newName }];
    case 'dropColumn':
      return [{ '@type': 'deleteColumn', fieldName, ifExists: false }];
    case 'updateColumnComment':
      return [{ '@type': 'updateColumnComment', fieldName, newComment: change.newComment ?? undefined }];
    case 'updateColumnDefaultValue': {
      const newDefaultValue = defaultFromWire(change.newDefaultValue);
      if (!newDefaultValue) throw invalid(`The new default of the column ${fieldName.join('.')} is missing`);
      return [{ '@type': 'updateColumnDefaultValue', fieldName, newDefaultValue }];
    }
    case 'updateColumnType': {
      const { type, nullable } = typeFromWire(change.newDataType);
      const retype: LayoutUpdate = { '@type': 'updateColumnType', fieldName, newType: type };
      return change.keepNullability ? [retype] : [retype, { '@type': 'updateColumnNullability', fieldName, nullable }];
    }
    case 'updateColumnPosition':
      return [{ '@type': 'updateColumnPosition', fieldName, newPosition: positionOf(layout, fieldName, change.move) }];
    case 'updateColumnNullability':
      return [{ '@type': 'updateColumnNullability', fieldName, nullable: change.newNullability }];
  }
}

export function applyChange(table: Alterable, change: Change): Alterable {
  switch (change.action) {
    case 'setOption':
      return { ...table, properties: { ...table.properties, [change.key]: change.value } };
    case 'removeOption':
      return { ...table, properties: without(table.properties, change.key) };
    case 'updateComment':
      return { ...table, comment: change.comment ?? undefined };
    case 'dropPrimaryKey':
      throw invalid('A format table has no primary key');
    default:
      return { ...table, layout: applyLayoutUpdates(table.layout, updatesFor(table.layout, change)) };
  }
}
