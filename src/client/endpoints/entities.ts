// The fields that the routes of metalakes, catalogs, schemas and tables share.

import { z } from 'zod';
import { expectedIdField, ifNotExistsField, nameField, propertiesField, timeField } from '../fields.js';
import { neededByField, neededByUnsureField } from './locations.js';

export const entityFields = {
  id: z.string(),
  name: nameField,
  comment: z.string().optional(),
  properties: propertiesField,
  createdBy: z.string(),
  createdAt: timeField,
  modifiedBy: z.string().optional(),
  modifiedAt: timeField.optional(),
};

export const keptBecauseField = z.enum(['requested', 'gc-disabled', 'external', 'adopted', 'not-purged']).optional();

export const dropReply = z.object({
  name: nameField,
  locations: z.array(
    z.object({
      id: z.string().describe('Of the ledger row'),
      table: nameField,
      location: z.string(),
      files: z.enum(['deleted', 'deleting', 'scheduled', 'kept']),
      keptBecause: keptBecauseField,
      restorableUntil: timeField.optional().describe('Also when scheduled files are deleted'),
      neededBy: neededByField,
    }),
  ),
  neededByUnsure: neededByUnsureField,
  moreLocations: z.int().optional().describe('How many are left out. A cascade lists up to 1,000'),
  outsideFiles: z.array(z.string()).describe('The first 100 files that a purged table used outside its locations'),
  outsideFileCount: z.int(),
});

export const named = z.object({ name: nameField });
export const identified = named.extend({ id: expectedIdField });
export const newEntity = named.extend({
  comment: z.string().optional(),
  properties: propertiesField.optional(),
  ifNotExists: ifNotExistsField,
});
export const changes = identified.extend({
  newName: z.string().optional().describe('A dotted name. Missing leading parts stay as they are'),
  comment: z.string().optional(),
  set: propertiesField.optional(),
  unset: z.array(z.string()).optional(),
});
export const dropping = identified.extend({
  files: z.enum(['auto', 'keep', 'purge']).optional().describe('auto deletes the owned locations of managed tables'),
  now: z.boolean().optional().describe("Skip the catalog's drop-retention"),
});
