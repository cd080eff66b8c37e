// The routes of tables and views, live and dropped.

import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { existedField, idField, nameField, offerField, timeField, withActionsField } from '../fields.js';
import { limitField, pageOf, pageTokenField } from '../pages.js';
import { changes, dropping, dropReply, entityFields, identified, named, newEntity } from './entities.js';

const tableSummary = z.object({
  id: z.string(),
  name: nameField,
  kind: z.enum(['table', 'view']),
  format: z.string(),
  location: z.string(),
  protected: z.boolean().optional().describe('It cannot be dropped or replaced until an admin lifts that'),
});

const tableSize = z
  .object({
    bytes: z.number().optional().describe('Absent if no measurement has succeeded yet'),
    files: z.int().optional(),
    historyBytes: z.number().optional().describe('The part of bytes that the current snapshot does not need'),
    measuredAt: timeField.optional(),
    stale: z.boolean().describe('The last measurement failed, so these are earlier figures'),
    error: z.string().optional().describe('Why it failed'),
  })
  .optional()
  .describe('As last measured. Absent until a measurement has been tried');

const listedTable = tableSummary.extend({ size: tableSize });

const table = tableSummary.extend({
  ...entityFields,
  columns: z.array(
    z.object({ name: z.string(), type: z.string(), nullable: z.boolean(), comment: z.string().optional() }),
  ),
  partitionedBy: z.array(z.string()).describe('Columns, or transforms such as day(ts)'),
  owned: z.boolean().describe('The location was empty when it was claimed, so a drop may delete all of it'),
  mirrorOf: z
    .string()
    .optional()
    .describe('The catalog that still owns it. Until it is taken over, it can only be read'),
});

const droppedTable = tableSummary.extend({
  droppedBy: z.string(),
  droppedAt: timeField,
  restorableUntil: timeField,
  actions: z.object({ restore: offerField }).optional(),
  nameTaken: z.boolean().optional().describe('With actions: it can only be restored under another name'),
  paused: z.boolean().optional().describe('With actions: its retention does not run out until deletions resume'),
});

const tableActions = z.object({
  actions: z.object({
    write: offerField.describe('Changing it, measuring, compacting and rolling back'),
    expire: offerField.describe('A dry run of an expiry'),
    deleteData: offerField.describe('Upkeep that deletes files: expiring and cleaning'),
    cleanOwn: offerField.optional().describe('Deleting orphans without includeAdopted. Only for an Iceberg table'),
    trim: offerField.optional().describe('A dry run of a trim. Absent unless it has partitions that a trim can remove'),
    applyTrim: offerField.optional().describe('The trim itself, which gc.enabled=false lets through without its files'),
    convert: offerField.optional().describe('Only for a Parquet table'),
    administer: offerField.describe('Protecting it, lifting that, and reading its audit trail'),
    seeLocations: offerField.describe('Its rows in the ledger, which say who borrows its files'),
    changePartitions: offerField.optional().describe('Absent unless the catalog keeps its partitions'),
    drop: offerField,
    dropWithFiles: offerField,
  }),
  drop: z.object({
    deletesByDefault: z.boolean().describe('A drop with files=auto deletes them'),
    retentionMs: z.int().describe('How long it could be restored'),
    paused: z.boolean().describe('No file goes until deletions resume'),
  }),
});

export type TableReply = z.output<typeof table>;
export type TableSummary = z.output<typeof tableSummary>;
export type TableSize = NonNullable<z.output<typeof tableSize>>;
export type TableActions = z.output<typeof tableActions>;
export type DropReply = z.output<typeof dropReply>;

const scope = z.object({
  catalog: nameField.optional(),
  schema: nameField
    .optional()
    .describe('With its nested schemas. Give this or a catalog; with neither, all are searched'),
});

export const catalogEndpoints = {
  listTables: endpoint({
    method: 'GET',
    path: '/tables',
    summary: 'List and search tables and views',
    input: scope.extend({
      search: z.string().optional().describe("Text in the table's name, in any letter case. It may follow `schema.`"),
      exactFirst: z.boolean().optional().describe('Tables whose whole name is the search come before the others'),
      managedPartitions: z.boolean().optional().describe('If true, only tables whose partitions the catalog keeps'),
      limit: limitField.default(1000),
      pageToken: pageTokenField.optional(),
    }),
    output: pageOf(listedTable),
  }),
  createTable: endpoint({
    method: 'POST',
    path: '/tables',
    summary: "Create a table, at a location from its catalog's provider",
    input: newEntity.extend({
      format: z.string(),
      columns: z.string().optional().describe('Such as: id long not null, tags list<string>'),
      partitionBy: z.string().optional().describe('Some of those columns, separated by commas'),
      location: z.string().optional(),
    }),
    output: table.extend({ existed: existedField }),
  }),
  getTable: endpoint({
    method: 'GET',
    path: '/tables/:name',
    summary: 'Show a table or a view',
    input: named,
    output: table.extend({ size: tableSize }),
  }),
  getTableActions: endpoint({
    method: 'GET',
    path: '/tables/:name/actions',
    summary: 'Say what the caller can do with a table now, why not, and what a drop would do. No file is read',
    input: identified,
    output: tableActions,
  }),
  alterTable: endpoint({
    method: 'PATCH',
    path: '/tables/:name',
    summary: "Change a table's name, comment, properties or location. No file moves",
    input: changes.extend({ location: z.string().optional() }),
    output: table,
  }),
  dropTable: endpoint({
    method: 'DELETE',
    path: '/tables/:name',
    summary: 'Drop a table or a view',
    input: dropping,
    output: dropReply,
  }),
  protectTable: endpoint({
    method: 'PUT',
    path: '/tables/:name/protection',
    summary: 'Refuse every drop of a table or a view, also in a cascade or a replace',
    input: identified,
    output: table,
  }),
  unprotectTable: endpoint({
    method: 'DELETE',
    path: '/tables/:name/protection',
    summary: 'Let a protected table or view be dropped again',
    input: identified,
    output: table,
  }),
  listDroppedTables: endpoint({
    method: 'GET',
    path: '/dropped-tables',
    summary: 'List the dropped tables that can be restored, latest first',
    input: scope.extend({
      name: nameField.optional().describe('Only tables that had this name, in place of catalog and schema'),
      actions: withActionsField,
      limit: limitField.optional().describe('Without it, the whole list is one page'),
      pageToken: pageTokenField.optional(),
    }),
    output: pageOf(droppedTable),
  }),
  undropTable: endpoint({
    method: 'POST',
    path: '/dropped-tables/:name/undrop',
    summary: 'Restore a dropped table, with its dropped parents',
    input: named.extend({
      as: z.string().optional().describe('A new dotted name. Missing leading parts stay as they are'),
      id: idField.optional().describe('Picks one of several that had the name; else the latest'),
    }),
    output: table,
  }),
};
