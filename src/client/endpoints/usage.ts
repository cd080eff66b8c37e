import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { ageField, nameField, offerField, sizeField, timeField, withActionsField } from '../fields.js';
import { limitField } from '../pages.js';
import { dropping, keptBecauseField } from './entities.js';
import { neededByField, neededByUnsureField } from './locations.js';

const dayField = z.string().describe('A day in UTC, such as 2026-01-31');
const keyField = z.string().nullable().describe("A name, or the property's value. Null where the property is not set");

const amounts = z.object({
  bytes: z.number().describe('The sum of the next four'),
  liveBytes: z.number().describe('What live tables hold now'),
  historyBytes: z.number().describe("In an Iceberg table's locations, and no part of its current snapshot"),
  droppedBytes: z.number().describe('Of dropped tables, and due for deletion'),
  keptBytes: z.number().describe('Of dropped tables, and left in place'),
  files: z.int(),
});

const figures = amounts.extend({
  growthBytes: z.number().optional().describe('With since. Negative if it has shrunk'),
  locations: z.int(),
  unmeasured: z.int().describe('Locations with no figure yet, which the sums leave out'),
  stale: z.int().describe('Locations whose last measurement failed, and which count with their last figure'),
  measuredAt: timeField.optional().describe('Of the oldest figure in the sums. Absent if there is none'),
});

const quota = z.object({
  name: nameField,
  kind: z.enum(['catalog', 'schema']),
  quotaBytes: z.number(),
  usedBytes: z.number().describe('Live, history and dropped, with nested schemas'),
  state: z.enum(['ok', 'warning', 'exceeded']).describe('warning from 80%'),
  measuredAt: timeField.optional(),
});

const scope = z.object({
  catalog: nameField.optional(),
  schema: nameField.optional().describe('With its nested schemas'),
  table: nameField.optional().describe('Give at most one of catalog, schema and table'),
});

const grouping = scope.extend({
  by: z
    .string()
    .min(1)
    .default('catalog')
    .describe('catalog, schema, table, or an inherited property such as team. property:table is the property table'),
});

const report = z.object({
  by: z.string(),
  since: dayField.optional().describe('Growth counts from the start of this day'),
  items: z.array(figures.extend({ key: keyField })).describe('Largest first'),
  more: z.int().optional().describe('How many the limit left out'),
  total: figures,
  quotas: z.array(quota).describe('Those in the scope, fullest first'),
  actions: z.object({ refresh: offerField }).optional().describe('For the scope, if asked for'),
});

const series = z.object({
  by: z.string(),
  days: z
    .array(amounts.extend({ day: dayField }))
    .describe('The total at the end of each day, up to now. Days before the first measurement are left out'),
  items: z
    .array(z.object({ key: keyField, bytes: z.array(z.number()).describe('One for each of days') }))
    .describe('Those that were largest on any day come first'),
  more: z.int().optional().describe('How many the limit left out. They are part of the totals'),
});

const progress = z.object({
  measured: z.int(),
  failed: z.int(),
  failures: z.array(z.object({ location: z.string(), error: z.string() })).describe('The first 20'),
  done: z.boolean(),
});

const dropPreview = z.object({
  name: nameField,
  id: z.string(),
  restorableUntil: timeField.optional().describe('Also when the files would be deleted. Absent if at once'),
  freedBytes: z.number(),
  locations: z.array(
    z.object({
      id: z.string().describe('Of the ledger row'),
      location: z.string(),
      keptBecause: keptBecauseField,
      freed: sizeField,
      left: sizeField.describe("Kept, needed by other tables, or not provably the table's"),
      error: z.string().optional().describe('Why it could not be listed in full'),
      measuredAt: timeField.optional().describe('With an error: the sizes are those of this earlier measurement'),
      neededBy: neededByField,
    }),
  ),
  neededByUnsure: neededByUnsureField,
  outsideFileCount: z.int().describe('Files that a purged table uses outside its locations. They would stay'),
});

export type UsageFigures = z.output<typeof figures>;
export type UsageReport = z.output<typeof report>;
export type UsageSeries = z.output<typeof series>;
export type UsageProgress = z.output<typeof progress>;
export type QuotaReply = z.output<typeof quota>;
export type DropPreview = z.output<typeof dropPreview>;

export const usageEndpoints = {
  getUsage: endpoint({
    method: 'GET',
    path: '/usage',
    summary: 'Sum the last measurements of the tables that you may read, and show quotas. It lists no storage',
    input: grouping.extend({
      since: ageField.optional(),
      limit: limitField.optional().describe('Only this many of the largest'),
      actions: withActionsField,
    }),
    output: report,
  }),
  getUsageByDay: endpoint({
    method: 'GET',
    path: '/usage/days',
    summary: 'Usage on each day of a period. It lists no storage',
    input: grouping.extend({ since: ageField.default('30d'), limit: z.int().min(1).max(100).default(10) }),
    output: series,
  }),
  refreshUsage: endpoint({
    method: 'POST',
    path: '/usage/refresh',
    summary: 'Measure now, by listing storage. A line of progress comes each second, and the last has done',
    input: scope,
    output: progress,
    stream: true,
  }),
  previewDropTable: endpoint({
    method: 'GET',
    path: '/tables/:name/drop-preview',
    summary: "Say what a drop would free, and when. It lists the table's files, and changes nothing",
    input: dropping,
    output: dropPreview,
  }),
};
