import { z } from 'zod';
import { invalid } from '../../model/errors.js';
import type { EntityKind } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import { changeList } from '../request.js';
import { commentSchema, nonBlankSchema } from './wire.js';

/** One item of `{"updates": [...]}`. As in Gravitino, it ignores fields that it does not know. */
export function update<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  shape: Shape,
): z.ZodObject<{ '@type': z.ZodLiteral<Type> } & Shape> {
  return z.object({ '@type': z.literal(type), ...shape });
}

export function updatesSchema<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.strictObject({ updates: changeList(item) }).transform(({ updates }) => updates);
}

export const renameSchema = update('rename', { newName: z.string() });

export const commentUpdateSchema = update('updateComment', { newComment: commentSchema });

export const propertyUpdateSchemas = [
  update('setProperty', { property: nonBlankSchema, value: z.string() }),
  update('removeProperty', { property: nonBlankSchema }),
] as const;

export type CommonUpdate = z.output<
  typeof renameSchema | typeof commentUpdateSchema | (typeof propertyUpdateSchemas)[number]
>;

interface CommonChanges {
  readonly newName?: string;
  readonly comment?: string | null;
  readonly properties: Properties;
}

/** Refuses the properties that Gravitino keeps for itself. */
export function checkReserved(kind: EntityKind, keys: readonly string[]): void {
  if (keys.includes('gravitino.identifier')) throw invalid('The property gravitino.identifier is reserved');
  if (keys.includes('in-use') && (kind === 'metalake' || kind === 'catalog')) {
    throw invalid(`The property in-use is reserved. To enable or disable a ${kind}, PATCH it with {"inUse": ...}`);
  }
}

export function applyCommonUpdates(
  kind: EntityKind,
  current: Properties,
  updates: readonly CommonUpdate[],
): CommonChanges {
  let newName: string | undefined;
  let comment: string | null | undefined;
  const properties = new Map(Object.entries(current));
  for (const change of updates) {
    if ('property' in change) checkReserved(kind, [change.property]);
    if (change['@type'] === 'rename') newName = change.newName;
    else if (change['@type'] === 'updateComment') comment = change.newComment ?? null;
    else if (change['@type'] === 'setProperty') properties.set(change.property, change.value);
    else properties.delete(change.property);
  }
  return { newName, comment, properties: Object.fromEntries(properties) };
}
