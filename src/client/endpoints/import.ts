import { z } from 'zod';
import { DEFAULT_CATALOG } from '../../model/names.js';
import { endpoint } from '../endpoint.js';
import { nameField, propertiesField, warningsField } from '../fields.js';

export const importActions = ['add', 'update', 'remove', 'take-over', 'unchanged', 'skip', 'fail'] as const;

const item = z.object({
  action: z.enum(importActions).describe('What was done, or in a plan what would be'),
  kind: z.enum(['schema', 'table', 'view']),
  name: nameField,
  format: z.string().optional(),
  location: z.string().optional(),
  detail: z.string().optional().describe('What differs, or why it is left out'),
  warnings: warningsField.optional(),
});
export type ImportItem = z.output<typeof item>;

const catalog = nameField.default(DEFAULT_CATALOG).describe('The catalog to import into');
const apply = z.boolean().default(false).describe('Otherwise nothing changes, and the reply is a plan');
const source = z
  .string()
  .max(1000)
  .regex(/^[^@?]*(\?warehouse=[^&]*|\?catalog=[^&]*)?$/, 'must hold no credentials')
  .describe("The other catalog's URL, without credentials. Its mirrors are known by it");
const patterns = z.array(z.string().max(1000)).max(1000).default([]);

const text = z.string().optional();
const whole = z.int32().optional();
const columns = z
  .array(z.object({ name: z.string(), type: z.string(), comment: text }))
  .readonly()
  .optional();
const strings = z.array(z.string()).readonly();
const parameters = propertiesField.optional();
const hiveStorage = z.object({
  cols: columns,
  location: text,
  inputFormat: text,
  outputFormat: text,
  compressed: z.boolean().optional(),
  numBuckets: whole,
  serdeInfo: z.object({ name: text, serializationLib: text, parameters }).optional(),
  bucketCols: strings.optional(),
  sortCols: z
    .array(z.object({ col: text, order: whole }))
    .readonly()
    .optional(),
  parameters,
  skewedInfo: z
    .object({
      skewedColNames: strings.optional(),
      skewedColValues: z.array(strings).readonly().optional(),
      skewedColValueLocationMaps: z
        .array(z.tuple([strings, z.string()]).readonly())
        .readonly()
        .optional(),
    })
    .optional(),
  storedAsSubDirectories: z.boolean().optional(),
});
const hiveTable = z.object({
  owner: text,
  retention: whole,
  sd: hiveStorage.optional(),
  partitionKeys: columns,
  parameters,
  viewOriginalText: text,
  viewExpandedText: text,
  tableType: text,
});
const hivePartition = z.object({
  values: strings,
  location: text,
  createTime: whole,
  parameters,
  sd: hiveStorage.optional().describe('Without it, that of the partition before'),
});
export type ImportedPartition = z.output<typeof hivePartition>;

export const importEndpoints = {
  importFolder: endpoint({
    method: 'POST',
    path: '/imports/folder',
    summary: 'Search a folder or a bucket prefix for datasets, and add each as an external table',
    stream: true,
    input: z.object({
      location: z.string(),
      catalog,
      schema: z.string().optional().describe('The schema for all of them. Otherwise each subfolder is a schema'),
      include: patterns.describe('Such as web.*'),
      exclude: patterns,
      apply,
    }),
    output: z.discriminatedUnion('event', [
      z.object({ event: z.literal('progress'), phase: z.enum(['search', 'import']), done: z.int(), total: z.int() }),
      item.extend({ event: z.literal('item') }),
      z.object({ event: z.literal('end') }),
    ]),
  }),
  importSchema: endpoint({
    method: 'POST',
    path: '/imports/schema',
    summary: "Create or update a schema from another catalog's",
    input: z.object({ source, name: nameField, comment: text, properties: propertiesField.default({}), apply }),
    output: item,
  }),
  importTable: endpoint({
    method: 'POST',
    path: '/imports/table',
    summary: "Create or update the mirror of another catalog's table or view",
    input: z.object({
      source,
      name: nameField,
      definition: z.union([
        z.object({ kind: z.enum(['table', 'view']), metadataLocation: z.string() }),
        z.object({ hive: hiveTable.describe('As the Hive Metastore describes it') }),
      ]),
      vacated: strings.default([]).describe('For a plan: the locations of mirrors that it would remove first'),
      apply,
    }),
    output: item.extend({
      isNew: z.boolean().describe('It starts without partitions'),
      partitioned: z.boolean().describe('The catalog keeps its partitions'),
      takenOver: z.object({ partitionsDigest: text }).optional(),
    }),
  }),
  importPartitions: endpoint({
    method: 'POST',
    path: '/imports/partitions',
    summary: "Add, update and remove some of a mirror's partitions. No file is touched",
    input: z.object({
      source,
      name: nameField,
      partitions: z.array(hivePartition).max(10_000).default([]),
      onlyNew: z.boolean().default(false).describe('Do not compare those that exist, and list no names'),
      remove: z.array(z.string()).max(10_000).default([]).describe('Names of partitions'),
      apply,
    }),
    output: z.object({ added: z.int(), updated: z.int(), names: strings.describe('Of the given partitions') }),
  }),
  takeOverTable: endpoint({
    method: 'POST',
    path: '/imports/take-over',
    summary: 'Make a mirror an ordinary table or view',
    input: z.object({
      source,
      name: nameField,
      partitionsDigest: z.string().max(100).optional().describe('Kept, to tell later whether the source has changed'),
    }),
    output: z.object({ name: nameField }),
  }),
  streamMirrors: endpoint({
    method: 'GET',
    path: '/imports/mirrors',
    summary: 'List the mirrors in a catalog, schema by schema',
    stream: true,
    input: z.object({ catalog, source: source.optional() }),
    output: item.pick({ kind: true, name: true, format: true, location: true }).extend({ id: z.string(), source }),
  }),
};

export type FolderEvent = z.output<typeof importEndpoints.importFolder.output>;
export type TableDefinition = z.output<typeof importEndpoints.importTable.input>['definition'];
