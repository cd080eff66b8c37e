import { z } from 'zod';
import { optional, orElse } from '../../support/validate.js';
import { columnTypeSchema, expressionSchema, fieldNameSchema } from './column-types.js';
import { columnShape, indexSchema } from './layout.js';
import { update } from './updates.js';
import { anyCase } from './wire.js';

const positionSchema = z.union(
  [anyCase(['first', 'default']), z.object({ after: z.string() })],
  'expected "first", "default" or {"after": column}',
);

const fieldName = fieldNameSchema;
const ifExists = orElse(z.boolean(), false);
const { name: _, ...newColumnShape } = columnShape;

export const layoutUpdateSchemas = [
  update('addColumn', { fieldName, ...newColumnShape, position: orElse(positionSchema, 'default') }),
  update('deleteColumn', { fieldName, ifExists }),
  update('renameColumn', { oldFieldName: fieldName, newFieldName: z.string() }),
  update('updateColumnType', { fieldName, newType: columnTypeSchema }),
  update('updateColumnComment', { fieldName, newComment: optional(z.string()) }),
  update('updateColumnPosition', { fieldName, newPosition: positionSchema }),
  update('updateColumnNullability', { fieldName, nullable: z.boolean() }),
  update('updateColumnDefaultValue', { fieldName, newDefaultValue: expressionSchema }),
  update('updateColumnAutoIncrement', { fieldName, autoIncrement: z.boolean() }),
  update('addTableIndex', { index: indexSchema }),
  update('deleteTableIndex', { name: z.string(), ifExists }),
] as const;
