import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import {
  existedField,
  ifNotExistsField,
  metalakeField as metalake,
  nameField,
  offerField,
  propertiesField,
  timeField,
  warningsField as warnings,
  withActionsField,
} from '../fields.js';
import { jobText } from '../job-template.js';
import { limitField, pageOf, pageTokenField } from '../pages.js';
import { eventTypeField } from './events.js';
import { queuedRun, RUN_STATUSES } from './jobs.js';

export const MISSED_RULES = ['once', 'skip', 'all'] as const;

/** The events of a table that a schedule can wait for. */
export const WATCHED_EVENTS = [
  'table.commit',
  'table.alter',
  'table.refresh',
  'table.rename',
  'table.convert',
  'table.undrop',
  'partition.add',
  'partition.drop',
  'partition.alter',
  'partition.rename',
  'partition.mark-done',
  'partition.repair',
  'partition.trim',
  'partition.untrim',
] as const;

const name = z.string();
const missed = z.enum(MISSED_RULES).describe('What becomes of times that pass during downtime or an earlier run');
const events = z.array(z.enum(WATCHED_EVENTS)).max(100).describe('With none, whatever changes its data');

const scheduleRunSchema = z.object({
  scheduledAt: timeField,
  cause: z.enum(['time', 'event', 'manual']),
  attempt: z.int().describe('From 1. A retry has the same scheduledAt'),
  status: z.enum([...RUN_STATUSES, 'skipped', 'refused']).describe('With skipped and refused, no job was queued'),
  runId: z.string().optional().describe('Such as job-12. The job itself expires with jobs.retention'),
  reason: z.string().optional(),
  finishedAt: timeField.optional(),
});

const scheduleSchema = z.object({
  name,
  metalake: z.string(),
  comment: z.string().optional(),
  template: name,
  jobConf: propertiesField.describe('Credentials are masked'),
  table: z.string().optional(),
  timeout: z.string().optional(),
  cron: z.string().optional().describe('A schedule has either cron or watch'),
  timezone: z.string(),
  missed: missed.optional(),
  watch: z.string().optional(),
  events: events.optional(),
  quiet: z.string().optional(),
  retries: z.int(),
  retryDelay: z.string(),
  paused: z.boolean(),
  owner: z.string().describe('Whose roles its runs have: whoever created it, or last altered it'),
  problem: z.string().optional().describe('Why it cannot run now. A list reports only a dropped table'),
  nextAt: timeField.optional().describe('Its next time, or the end of the quiet period that is under way'),
  retryAt: timeField.optional(),
  lastRun: scheduleRunSchema.optional(),
  createdBy: z.string(),
  createdAt: timeField,
  modifiedBy: z.string().optional(),
  modifiedAt: timeField.optional(),
  actions: z
    .object({ pause: offerField, resume: offerField, run: offerField, delete: offerField })
    .partial()
    .optional()
    .describe('Those that apply to the schedule, if asked for'),
});

const shownSchedule = scheduleSchema.extend({
  nextTimes: z.array(timeField).describe('Up to five'),
  runs: z.array(scheduleRunSchema).describe('Newest first'),
});

export type ScheduleRunReply = z.output<typeof scheduleRunSchema>;
export type ScheduleReply = z.output<typeof scheduleSchema>;
export type ShownScheduleReply = z.output<typeof shownSchedule>;

const settings = z.object({
  comment: z.string().max(4000).nullish(),
  jobConf: z.record(z.string(), jobText.nullable()).optional().describe('Null removes a value'),
  table: nameField.nullish().describe('The table that each run works on, and whose lock it holds'),
  timeout: z.string().max(100).nullish().describe('The time limit of each run, such as 30m'),
  cron: z.string().max(1000).optional().describe('Five fields, six with seconds first, or a name such as @daily'),
  timezone: z.string().max(100).optional().describe('Such as Europe/Berlin. UTC unless given'),
  missed: missed.optional(),
  watch: nameField.optional().describe('In place of cron: the table whose events start a run'),
  events: z
    .array(eventTypeField)
    .max(100)
    .optional()
    .describe('Such as table.commit or partition.*. With none, whatever changes its data'),
  quiet: z.string().max(100).optional().describe('How long the table must go without such an event. 30s unless given'),
  retries: z.int().min(0).max(20).optional().describe('How often a failed run is tried again'),
  retryDelay: z.string().max(100).optional().describe('1m unless given'),
});

/** What `createSchedule` and `alterSchedule` can set. Null removes a setting. */
export type ScheduleSettings = z.output<typeof settings>;

const named = z.object({ metalake, name });

export const scheduleEndpoints = {
  listSchedules: endpoint({
    method: 'GET',
    path: '/schedules',
    summary: 'List schedules by name',
    input: z.object({
      metalake,
      template: name.optional(),
      table: nameField.optional().describe('Only those that work on this table, or watch it'),
      actions: withActionsField,
      limit: limitField.default(1000),
      pageToken: pageTokenField.optional(),
    }),
    output: pageOf(scheduleSchema).extend({
      actions: z.object({ create: offerField.describe('Of any template') }).optional(),
    }),
  }),
  createSchedule: endpoint({
    method: 'POST',
    path: '/schedules',
    summary: "Run a template at set times, or after a table's events",
    input: named.extend({
      template: name,
      ...settings.shape,
      paused: z.boolean().optional(),
      ifNotExists: ifNotExistsField,
    }),
    output: shownSchedule.extend({ warnings: warnings.optional(), existed: existedField }),
  }),
  getSchedule: endpoint({
    method: 'GET',
    path: '/schedules/:name',
    summary: 'Show a schedule, with its next times and its last runs',
    input: named.extend({
      runs: z.int().min(1).max(100).default(10).describe('How many runs to show'),
      actions: withActionsField,
      quick: z.boolean().optional().describe("Look for no problem that takes reading the table's files"),
    }),
    output: shownSchedule,
  }),
  alterSchedule: endpoint({
    method: 'PATCH',
    path: '/schedules/:name',
    summary: 'Change some of the settings of a schedule, and become its owner',
    input: named.extend({ newName: name.optional(), template: name.optional(), ...settings.shape }),
    output: shownSchedule.extend({ warnings }),
  }),
  pauseSchedule: endpoint({
    method: 'POST',
    path: '/schedules/:name/pause',
    summary: 'Stop a schedule from starting runs',
    input: named,
    output: shownSchedule,
  }),
  resumeSchedule: endpoint({
    method: 'POST',
    path: '/schedules/:name/resume',
    summary: 'Let a paused schedule start runs again, from now on',
    input: named,
    output: shownSchedule,
  }),
  runSchedule: endpoint({
    method: 'POST',
    path: '/schedules/:name/runs',
    summary: 'Start a run of a schedule now',
    input: named.extend({
      at: z.string().optional().describe('The scheduled time that the run is given: a time, or an age such as 1d'),
    }),
    output: queuedRun,
  }),
  deleteSchedule: endpoint({
    method: 'DELETE',
    path: '/schedules/:name',
    summary: 'Delete a schedule. A run that is under way goes on',
    input: named,
    output: z.object({ deleted: z.literal(true) }),
  }),
};
