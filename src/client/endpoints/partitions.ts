import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { expectedIdField, nameField, timeField, warningsField as warnings } from '../fields.js';
import { limitField, pageOf, pageTokenField } from '../pages.js';

const count = z.number().nullable().describe('Null is unknown');

const sqlResult = z.object({
  columns: z.array(z.string()),
  rows: z.array(z.array(z.union([z.string(), z.number(), z.null()]))),
  warnings,
});

const partition = z.object({
  name: z.string().describe('k1=v1/k2=v2, escaped'),
  values: z.array(z.string().nullable()).describe("As they were written, in the order of the table's keys"),
  location: z.string(),
  ownLocation: z
    .boolean()
    .optional()
    .describe('True if it is not the directory that the values spell, below the table'),
  format: z.string().optional().describe("Present if its files are written differently from the table's"),
  properties: z.record(z.string(), z.string()).optional().describe('The parameters that a Hive client gave it'),
  files: count,
  bytes: count,
  rows: count,
  lastFileAt: timeField.nullable(),
});

const repairRequest = z.object({
  name: nameField,
  id: expectedIdField,
  target: z.enum(['PARTITIONS', 'STATISTICS']).default('PARTITIONS'),
  mode: z.enum(['ADD', 'DROP', 'SYNC']).default('ADD'),
  scope: z.string().optional().describe('A partial spec, such as dt=2026-01-01'),
  dryRun: z.boolean().default(true),
  plan: z.string().optional().describe('That of a dry run. Refuses with 409 if the changes would now be others'),
});

const repairRow = z.object({
  partition: z.string(),
  action: z.enum(['ADD', 'DROP', 'SKIP', 'UPDATE']),
  status: z.enum(['DRY_RUN', 'REGISTERED', 'UNREGISTERED', 'UPDATED', 'SKIPPED']),
  detail: z.string().nullable(),
});

const repairResult = z.object({
  dryRun: z.boolean(),
  plan: z.string().optional().describe('Stands for the changes of a dry run of the target PARTITIONS'),
  rows: z.array(repairRow).describe('At most 10,000'),
  totals: z.object({
    found: z.number(),
    added: z.number(),
    dropped: z.number(),
    updated: z.number(),
    skipped: z.number(),
  }),
  warnings,
});

const repairEvent = z.discriminatedUnion('event', [
  z.object({ event: z.literal('progress'), phase: z.enum(['scan', 'compare']), done: z.number(), total: z.number() }),
  z.object({ event: z.literal('rows'), rows: z.array(repairRow) }),
  repairResult.extend({ event: z.literal('result') }),
]);

export type SqlResult = z.output<typeof sqlResult>;
export type PartitionReply = z.output<typeof partition>;
export type RepairEvent = z.output<typeof repairEvent>;

export const partitionEndpoints = {
  runSql: endpoint({
    method: 'POST',
    path: '/sql',
    summary: 'Run one partition statement or procedure call',
    input: z.object({ statement: z.string() }),
    output: sqlResult,
  }),
  checkSql: endpoint({
    method: 'POST',
    path: '/sql/check',
    summary: 'Parse one statement without running it, and say whether it may unregister partitions',
    input: z.object({ statement: z.string() }),
    output: z.object({ unregisters: z.boolean() }),
  }),
  listPartitions: endpoint({
    method: 'GET',
    path: '/tables/:name/partitions',
    summary: 'List a page of the partitions of a format table',
    input: z.object({
      name: nameField,
      where: z.string().optional().describe('SQL over the partition keys'),
      limit: limitField.default(1000),
      pageToken: pageTokenField.optional(),
    }),
    output: pageOf(partition),
  }),
  repairPartitions: endpoint({
    method: 'POST',
    path: '/tables/:name/partitions/repair',
    summary: 'Compare the registered partitions with storage, and mend them unless it is a dry run',
    input: repairRequest,
    output: repairResult,
  }),
  streamPartitionRepair: endpoint({
    method: 'POST',
    path: '/tables/:name/partitions/repair/stream',
    summary: 'Repair partitions, reporting progress. The last event is the result',
    input: repairRequest.extend({
      allRows: z.boolean().default(false).describe('Send every row in events of its own, and none in the result'),
    }),
    output: repairEvent,
    stream: true,
  }),
};
