import { z } from 'zod';
import { type Endpoint, endpoint } from '../endpoint.js';
import {
  existedField,
  expectedIdField,
  idField,
  ifNotExistsField,
  nameField,
  offerField,
  propertiesField,
  timeField,
  withActionsField,
} from '../fields.js';
import { limitField, listOf, pageOf, pageTokenField } from '../pages.js';
import { neededByField, neededByUnsureField } from './locations.js';

const entityFields = {
  id: z.string(),
  name: nameField,
  comment: z.string().optional(),
  properties: propertiesField,
  createdBy: z.string(),
  createdAt: timeField,
  modifiedBy: z.string().optional(),
  modifiedAt: timeField.optional(),
};

const container = z.object({ ...entityFields, inUse: z.boolean() });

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
    write: offerField.describe('Changing it, compacting, converting and rolling back'),
    expire: offerField.describe('A dry run of an expiry'),
    deleteData: offerField.describe('Upkeep that deletes files: expiring, cleaning and trimming'),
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

export const keptBecauseField = z.enum(['requested', 'gc-disabled', 'external', 'adopted', 'not-purged']).optional();

const dropReply = z.object({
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

const named = z.object({ name: nameField });
const identified = named.extend({ id: expectedIdField });
const newEntity = named.extend({
  comment: z.string().optional(),
  properties: propertiesField.optional(),
  ifNotExists: ifNotExistsField,
});
const createdContainer = container.extend({ existed: existedField });
const changes = identified.extend({
  newName: z.string().optional().describe('A dotted name. Missing leading parts stay as they are'),
  comment: z.string().optional(),
  set: propertiesField.optional(),
  unset: z.array(z.string()).optional(),
});
export const dropping = identified.extend({
  files: z.enum(['auto', 'keep', 'purge']).optional().describe('auto deletes the owned locations of managed tables'),
  now: z.boolean().optional().describe("Skip the catalog's drop-retention"),
});

const listing = z.object({ parent: nameField.optional(), actions: withActionsField });
const altering = changes.extend({ inUse: z.boolean().optional() });
const cascading = dropping.extend({ cascade: z.boolean().optional() });
const containers = listOf(
  container.extend({
    actions: z.object({ createInside: offerField.describe('A catalog, schema or table directly in it') }).optional(),
  }),
);

/** Metalakes, catalogs and schemas have the same five routes. */
export interface ContainerEndpoints {
  readonly list: Endpoint<typeof listing, typeof containers>;
  readonly create: Endpoint<typeof newEntity, typeof createdContainer>;
  readonly get: Endpoint<typeof named, typeof container>;
  readonly alter: Endpoint<typeof altering, typeof container>;
  readonly drop: Endpoint<typeof cascading, typeof dropReply>;
}

function endpointsOf(kind: string): ContainerEndpoints {
  const all = `/${kind}s`;
  const one = `${all}/:name`;
  return {
    list: { method: 'GET', path: all, summary: `List ${kind}s`, input: listing, output: containers },
    create: { method: 'POST', path: all, summary: `Create a ${kind}`, input: newEntity, output: createdContainer },
    get: { method: 'GET', path: one, summary: `Show a ${kind}`, input: named, output: container },
    alter: { method: 'PATCH', path: one, summary: `Change a ${kind}`, input: altering, output: container },
    drop: { method: 'DELETE', path: one, summary: `Drop a ${kind}`, input: cascading, output: dropReply },
  };
}

export const containerEndpoints = {
  metalake: endpointsOf('metalake'),
  catalog: endpointsOf('catalog'),
  schema: endpointsOf('schema'),
};
export type ContainerKind = keyof typeof containerEndpoints;

export type ContainerReply = z.output<typeof container>;
export type TableReply = z.output<typeof table>;
export type TableSummary = z.output<typeof tableSummary>;
export type TableSize = NonNullable<z.output<typeof tableSize>>;
export type TableActions = z.output<typeof tableActions>;
export type DropReply = z.output<typeof dropReply>;

const { metalake, catalog, schema } = containerEndpoints;
const scope = z.object({
  catalog: nameField.optional(),
  schema: nameField
    .optional()
    .describe('With its nested schemas. Give this or a catalog; with neither, all are searched'),
});

export const catalogEndpoints = {
  listMetalakes: metalake.list,
  createMetalake: metalake.create,
  getMetalake: metalake.get,
  alterMetalake: metalake.alter,
  dropMetalake: metalake.drop,
  listCatalogs: catalog.list,
  createCatalog: catalog.create,
  getCatalog: catalog.get,
  alterCatalog: catalog.alter,
  dropCatalog: catalog.drop,
  listSchemas: schema.list,
  createSchema: schema.create,
  getSchema: schema.get,
  alterSchema: schema.alter,
  dropSchema: schema.drop,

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
