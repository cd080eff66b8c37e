import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import {
  existedField,
  ifNotExistsField,
  metalakeField as metalake,
  nameField,
  propertiesField,
  timeField,
  warningsField as warnings,
} from '../fields.js';
import { jobTemplateSchema, jobText } from '../job-template.js';
import { limitField, listOf, pageOf, pageTokenField } from '../pages.js';

export const RUN_STATUSES = ['queued', 'started', 'cancelling', 'succeeded', 'failed', 'cancelled'] as const;

const name = z.string();
const id = z.string().describe('Such as job-12');
const waitMs = z.int().min(0).max(60_000).default(0);

const jobRunSchema = z.object({
  id,
  metalake: z.string(),
  template: z.string(),
  status: z.enum(RUN_STATUSES),
  jobConf: propertiesField,
  labels: propertiesField,
  table: z.string().optional(),
  tableId: z.string().optional(),
  command: z.array(z.string()).optional(),
  createdBy: z.string(),
  timeoutMs: z.int().optional(),
  queuedAt: timeField,
  startedAt: timeField.optional(),
  finishedAt: timeField.optional(),
  exitCode: z.int().optional(),
  reason: z.string().optional().describe('Why it failed, who cancelled it, or what it waits for'),
  result: z.record(z.string(), z.union([z.number(), z.string(), z.boolean()])).optional(),
});

export const queuedRun = z.object({ run: jobRunSchema, warnings });

export type RunReply = z.output<typeof jobRunSchema>;

const shownTemplateSchema = z.object({
  template: z.custom<z.output<typeof jobTemplateSchema>>().describe('As registered, with every list and map present'),
  parameters: z.array(z.object({ name, default: z.string().optional() })).describe('One with no default is required'),
  builtIn: z.boolean(),
  mayDelete: z.boolean().optional().describe('A built-in one that can remove files, snapshots or partitions'),
  createdBy: z.string(),
  createdAt: timeField,
  modifiedBy: z.string().optional(),
  modifiedAt: timeField.optional(),
});

export type TemplateReply = z.output<typeof shownTemplateSchema>;

const runInput = z.object({
  metalake,
  template: name,
  jobConf: z.record(z.string(), jobText.nullable()).optional(),
  table: nameField.optional().describe('A table whose lock the run holds from start to end'),
  timeout: z.string().optional().describe('A time limit such as 30m, or 0 for none'),
});

export const jobEndpoints = {
  listTemplates: endpoint({
    method: 'GET',
    path: '/templates',
    summary: 'List job templates, with their parameters',
    input: z.object({ metalake }),
    output: listOf(shownTemplateSchema),
  }),
  registerTemplate: endpoint({
    method: 'POST',
    path: '/templates',
    summary: 'Register a job template',
    input: z.object({ metalake, template: jobTemplateSchema, ifNotExists: ifNotExistsField }),
    output: shownTemplateSchema.extend({ existed: existedField }),
  }),
  getTemplate: endpoint({
    method: 'GET',
    path: '/templates/:name',
    summary: 'Show a job template, with its parameters',
    input: z.object({ metalake, name }),
    output: shownTemplateSchema,
  }),
  updateTemplate: endpoint({
    method: 'PUT',
    path: '/templates/:name',
    summary: 'Replace a job template, and rename it if the new one has another name',
    input: z.object({ metalake, name, template: jobTemplateSchema }),
    output: shownTemplateSchema,
  }),
  deleteTemplate: endpoint({
    method: 'DELETE',
    path: '/templates/:name',
    summary: 'Delete a job template and its runs',
    input: z.object({ metalake, name }),
    output: z.object({ deleted: z.literal(true) }),
  }),
  runJob: endpoint({
    method: 'POST',
    path: '/jobs',
    summary: 'Check a run of a template, and queue it',
    input: runInput,
    output: queuedRun,
  }),
  dryRunJob: endpoint({
    method: 'POST',
    path: '/jobs/dry-run',
    summary: 'Show what a run would execute',
    input: runInput,
    output: z.object({
      values: propertiesField.describe("Every parameter's value, defaults included"),
      deletes: z.boolean().optional().describe('With these values it does. Known only of built-in templates'),
      executor: z.string().optional(),
      command: z.array(z.string()).optional().describe('Absent for work that runs inside the server'),
      directory: z.string().optional(),
      environment: propertiesField.optional(),
      table: z.string().optional(),
      timeoutMs: z.int().optional(),
      warnings,
    }),
  }),
  listJobs: endpoint({
    method: 'GET',
    path: '/jobs',
    summary: 'List runs, newest first',
    input: z.object({
      metalake,
      template: name.optional(),
      status: z.enum(RUN_STATUSES).optional(),
      table: nameField.optional(),
      limit: limitField.default(100),
      pageToken: pageTokenField.regex(/^job-\d+$/, 'it is damaged').optional(),
    }),
    output: pageOf(jobRunSchema),
  }),
  getJob: endpoint({
    method: 'GET',
    path: '/jobs/:id',
    summary: 'Show a run, after waiting up to waitMs for it to end',
    input: z.object({ metalake, id, waitMs }),
    output: jobRunSchema,
  }),
  getJobLog: endpoint({
    method: 'GET',
    path: '/jobs/:id/log',
    summary: "Read on in a run's log, after waiting up to waitMs for text or for the end",
    input: z.object({
      metalake,
      id,
      after: z.int().min(0).default(0).describe('The next of the reply before'),
      waitMs,
    }),
    output: z.object({
      text: z.string(),
      next: z.int(),
      more: z
        .boolean()
        .describe('More text is there already. Once run has ended and this is false, the log is complete'),
      run: jobRunSchema,
    }),
  }),
  cancelJob: endpoint({
    method: 'POST',
    path: '/jobs/:id/cancel',
    summary: 'Cancel a run. One that has ended stays as it is',
    input: z.object({ metalake, id }),
    output: jobRunSchema,
  }),
};
