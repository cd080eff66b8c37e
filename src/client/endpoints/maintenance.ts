import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { ageField, nameField, propertiesField, timeField } from '../fields.js';
import { queuedRun } from './jobs.js';
import { policyKindField } from './policies.js';

const fileCounts = z.object({
  dataFiles: z.int(),
  positionDeleteFiles: z.int(),
  equalityDeleteFiles: z.int(),
  smallFiles: z.int().describe('Files of any kind below 32 MiB'),
  bytes: z.number(),
  rows: z.number().describe('In data files, before deletes are applied'),
});

const health = z.object({
  table: z.string(),
  total: fileCounts,
  manifests: z.int(),
  partitionCount: z.int().describe('0 in an unpartitioned table'),
  partitions: z.array(fileCounts.extend({ partition: z.string() })).describe('Those with the most files first'),
  snapshots: z.object({
    count: z.int(),
    oldestAt: timeField.optional(),
    newestAt: timeField.optional(),
    branches: z.array(z.string()),
    tags: z.array(z.string()),
  }),
  advice: z.array(
    z.object({
      type: policyKindField.exclude(['partition-sync']),
      needed: z.boolean(),
      reason: z.string(),
      policy: z
        .string()
        .optional()
        .describe("The enabled policy that sees to it. Without one, a new policy's defaults apply"),
    }),
  ),
});

export type TableHealth = z.output<typeof health>;
export type FileCounts = z.output<typeof fileCounts>;

export const maintenanceEndpoints = {
  getTableHealth: endpoint({
    method: 'GET',
    path: '/tables/:name/health',
    summary: "Count an Iceberg table's files and snapshots, and say what maintenance they call for",
    input: z.object({ name: nameField, limit: z.int().min(0).default(1000).describe('How many partitions to show') }),
    output: health,
  }),
  getFileSizes: endpoint({
    method: 'GET',
    path: '/tables/:name/file-sizes',
    summary: "Count the data files of an Iceberg table's current snapshot by size",
    input: z.object({ name: nameField }),
    output: z.object({
      ranges: z.array(z.object({ fromBytes: z.int(), files: z.int() })).describe('Each ends where the next begins'),
    }),
  }),
  compactTable: endpoint({
    method: 'POST',
    path: '/tables/:name/compact',
    summary: "Queue a Spark run that compacts an Iceberg table under the table's lock",
    input: z.object({
      name: nameField,
      where: z.string().optional().describe('Spark SQL. Without it, the whole table'),
      sortOrder: z.string().optional().describe('Columns, or zorder(a, b). Implies the strategy sort'),
      options: propertiesField.optional().describe("Options of Iceberg's rewrite_data_files"),
      jobConf: propertiesField.optional().describe('Further parameters of the template, such as spark_master'),
    }),
    output: queuedRun,
  }),
  expireSnapshots: endpoint({
    method: 'POST',
    path: '/tables/:name/expire',
    summary: "Queue a run inside the server that expires an Iceberg table's snapshots and deletes their files",
    input: z.object({
      name: nameField,
      olderThan: ageField.optional(),
      retainLast: z.int().min(1).optional(),
      dryRun: z.boolean().default(false),
    }),
    output: queuedRun,
  }),
};
