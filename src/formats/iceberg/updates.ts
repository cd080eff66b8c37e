import { z } from 'zod';
import { optional, propertiesSchema } from '../../support/validate.js';
import {
  encryptedKeyShape,
  oneOf,
  partitionStatisticsShape,
  refShape,
  schemaShape,
  snapshotShape,
  sortOrderShape,
  specShape,
  statisticsShape,
} from './shapes.js';
import { int, long, uuid } from './values.js';

/** In place of an id: the one that this request added last. */
export const LAST_ADDED = -1;

/** The updates that tables and views both take. */
export const commonUpdateShapes = [
  z.object({ action: z.literal('assign-uuid'), uuid }),
  z.object({ action: z.literal('upgrade-format-version'), 'format-version': int }),
  z.object({ action: z.literal('add-schema'), schema: schemaShape, 'last-column-id': optional(int) }),
  z.object({ action: z.literal('set-location'), location: z.string().min(1) }),
  z.object({ action: z.literal('set-properties'), updates: propertiesSchema }),
  z.object({ action: z.literal('remove-properties'), removals: z.array(z.string()) }),
] as const;

export const tableUpdateShape = oneOf('action', 'table update', [
  ...commonUpdateShapes,
  z.object({ action: z.literal('set-current-schema'), 'schema-id': int }),
  z.object({ action: z.literal('remove-schemas'), 'schema-ids': z.array(int) }),
  z.object({ action: z.literal('add-spec'), spec: specShape }),
  z.object({ action: z.literal('set-default-spec'), 'spec-id': int }),
  z.object({ action: z.literal('remove-partition-specs'), 'spec-ids': z.array(int) }),
  z.object({ action: z.literal('add-sort-order'), 'sort-order': sortOrderShape }),
  z.object({ action: z.literal('set-default-sort-order'), 'sort-order-id': int }),
  z.object({ action: z.literal('add-snapshot'), snapshot: snapshotShape }),
  z.object({ action: z.literal('remove-snapshots'), 'snapshot-ids': z.array(long) }),
  refShape.extend({ action: z.literal('set-snapshot-ref'), 'ref-name': z.string().min(1) }),
  z.object({ action: z.literal('remove-snapshot-ref'), 'ref-name': z.string() }),
  z.object({ action: z.literal('set-statistics'), statistics: statisticsShape }),
  z.object({ action: z.literal('remove-statistics'), 'snapshot-id': long }),
  z.object({ action: z.literal('set-partition-statistics'), 'partition-statistics': partitionStatisticsShape }),
  z.object({ action: z.literal('remove-partition-statistics'), 'snapshot-id': long }),
  z.object({ action: z.literal('add-encryption-key'), 'encryption-key': encryptedKeyShape }),
  z.object({ action: z.literal('remove-encryption-key'), 'key-id': z.string() }),
]);

export type TableUpdate = z.output<typeof tableUpdateShape>;

const MAX_UPDATES = 5000;

/** Each update copies part of the metadata. Removals are not counted, since an expiry sends one for each snapshot. */
export function updateList<U extends { readonly action: string }>(shape: z.ZodType<U>): z.ZodType<U[]> {
  const fits = (updates: U[]): boolean =>
    updates.filter(({ action }) => !action.startsWith('remove-')).length <= MAX_UPDATES;
  const list = z.array(shape).refine(fits, `a commit may hold at most ${MAX_UPDATES} updates, not counting removals`);
  // Go writes an empty list as null.
  return list.nullable().transform((updates) => updates ?? []);
}
