import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { ageField, expectedIdField, nameField, propertiesField, timeField } from '../fields.js';
import { listOf } from '../pages.js';
import { engineField } from '../policy-content.js';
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

const size = z.object({ files: z.int(), bytes: z.number() });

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
  storage: z
    .object({
      live: size.describe('Needed by the current snapshot'),
      history: size.describe('Needed only by other snapshots, branches and tags, or earlier metadata files'),
      orphans: size.describe('Reached by nothing, and old enough to be cleaned'),
      recentOrphans: size.describe('Reached by nothing, but a writer may still commit them'),
      borrowed: size.describe('Needed only by another table'),
      other: size.describe('Hidden files and links, which are never cleaned'),
    })
    .optional()
    .describe("All the files in the table's locations. Absent unless asked for, or if an old snapshot is damaged"),
  advice: z.array(
    z.object({
      type: policyKindField.exclude(['partition-sync']),
      needed: z.boolean(),
      reason: z.string(),
      obstacle: z
        .string()
        .optional()
        .describe('Why the policy starts no run, or why the command would be refused, or why the need is unknown'),
      policy: z
        .string()
        .optional()
        .describe("The enabled policy of this type. Without one, a new policy's defaults apply"),
    }),
  ),
});

const count = z.int().optional();
const commit = z.object({
  at: timeField,
  user: z.string().optional().describe('Absent if the record of events does not reach back so far'),
  operation: z
    .string()
    .describe("A snapshot's own, or create, register, rename, alter, expire, rollback, set-current or commit"),
  snapshotId: z.string().optional(),
  fromSnapshotId: z.string().optional().describe('The snapshot that a rollback left'),
  state: z.enum(['current', 'kept', 'expired']).optional().describe('Of the snapshot'),
  ...{ addedRows: count, removedRows: count, addedFiles: count, removedFiles: count },
  ...{ addedDeleteFiles: count, removedDeleteFiles: count, addedPositionDeletes: count, addedEqualityDeletes: count },
});

const includeAdopted = z
  .boolean()
  .default(false)
  .describe("All the files in an adopted location are the table's, and may be deleted");

export type CommitReply = z.output<typeof commit>;
export type TableHealth = z.output<typeof health>;
export type FileCounts = z.output<typeof fileCounts>;

export const maintenanceEndpoints = {
  getTableHealth: endpoint({
    method: 'GET',
    path: '/tables/:name/health',
    summary: "Count an Iceberg table's files and snapshots, and say what maintenance they call for",
    input: z.object({
      name: nameField,
      limit: z.int().min(0).default(1000).describe('How many partitions to show'),
      storage: z.boolean().default(false).describe("Also list the table's locations, which takes longer"),
    }),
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
    summary: "Queue a run that compacts an Iceberg table under the table's lock",
    input: z.object({
      name: nameField,
      id: expectedIdField,
      engine: engineField.optional().describe('By default auto: the server where it can, and otherwise Spark'),
      targetSize: z.string().optional().describe("Such as 256MB. Without it, its policy's, or else the table's own"),
      partitions: z.array(z.string()).optional().describe('Such as region=eu, as health names them. Not for Spark'),
      where: z.string().optional().describe('Spark SQL. Without it, the whole table'),
      sortOrder: z.string().optional().describe('Columns, or zorder(a, b). Implies the strategy sort'),
      options: propertiesField.optional().describe("Options of Iceberg's rewrite_data_files"),
      jobConf: propertiesField.optional().describe('Further parameters of the template, such as spark_master'),
    }),
    output: queuedRun,
  }),
  getTableHistory: endpoint({
    method: 'GET',
    path: '/tables/:name/history',
    summary: "List an Iceberg table's commits, newest first, with who made them and what they added and removed",
    input: z.object({ name: nameField, limit: z.int().min(1).max(10_000).default(50), until: ageField.optional() }),
    output: listOf(commit),
  }),
  rollBackTable: endpoint({
    method: 'POST',
    path: '/tables/:name/rollback',
    summary: "Queue a run that makes an earlier snapshot an Iceberg table's current one",
    input: z.object({
      name: nameField,
      id: expectedIdField,
      to: z.string().describe("A snapshot's id, a time, or an age such as 2h"),
      from: z.string().optional().describe('Refuse unless this snapshot is still the current one'),
      dryRun: z.boolean().default(false),
    }),
    output: queuedRun,
  }),
  convertTable: endpoint({
    method: 'POST',
    path: '/tables/:name/convert',
    summary: 'Queue a run that makes an Iceberg table of a Parquet table, in place',
    input: z.object({ name: nameField, id: expectedIdField, dryRun: z.boolean().default(false) }),
    output: queuedRun,
  }),
  cleanTable: endpoint({
    method: 'POST',
    path: '/tables/:name/clean',
    summary: "Queue a run that finds an Iceberg table's orphan files, and unless it is a dry run deletes them",
    input: z.object({
      name: nameField,
      id: expectedIdField,
      olderThan: ageField.optional(),
      force: z.boolean().default(false).describe('Allow an age under an hour'),
      includeAdopted,
      dryRun: z.boolean().default(true),
    }),
    output: queuedRun,
  }),
  trimTable: endpoint({
    method: 'POST',
    path: '/tables/:name/trim',
    summary: "Queue a run that finds a table's data that is past an age, and unless it is a dry run removes it",
    input: z.object({
      name: nameField,
      id: expectedIdField,
      column: z.string().optional().describe("A date or time partition column. By default, that of the table's policy"),
      keep: ageField.optional(),
      includeAdopted,
      dryRun: z.boolean().default(true),
    }),
    output: queuedRun,
  }),
  undoTrim: endpoint({
    method: 'POST',
    path: '/tables/:name/trim/undo',
    summary: 'Queue a run that registers again the partitions that a trim took from a table of plain files',
    input: z.object({
      name: nameField,
      id: expectedIdField,
      run: z.string().optional().describe("The trim's run. By default, the last"),
    }),
    output: queuedRun,
  }),
  expireSnapshots: endpoint({
    method: 'POST',
    path: '/tables/:name/expire',
    summary: "Queue a run inside the server that expires an Iceberg table's snapshots and deletes their files",
    input: z.object({
      name: nameField,
      id: expectedIdField,
      olderThan: ageField.optional(),
      retainLast: z.int().min(1).optional(),
      dryRun: z.boolean().default(false),
    }),
    output: queuedRun,
  }),
};
