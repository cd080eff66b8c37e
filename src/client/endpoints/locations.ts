import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { nameField, offerField, sizeField, timeField, withActionsField } from '../fields.js';
import { limitField, listOf, pageOf, pageTokenField } from '../pages.js';

export const locationStates = ['pending', 'live', 'restorable', 'reclaiming', 'kept', 'released'] as const;

/** The gravest first. */
export const problems = [
  'stuck',
  'missing',
  'replaced',
  'outdated',
  'unfinished',
  'trimmed',
  'unreadable',
  'unchecked',
  'borrowed',
  'unclaimed',
  'kept',
] as const;

const borrower = z.object({
  name: nameField.optional().describe('Absent when the caller may not read it'),
  dropped: z.boolean().describe('It needs the files for as long as it can be restored'),
});

export const neededByField = z
  .array(borrower)
  .optional()
  .describe('The other tables that need files there. Those files stay');
export const neededByUnsureField = z
  .string()
  .optional()
  .describe('Why neededBy may lack some. Deletions wait until it is known');

const location = z.object({
  id: z.string().describe('The allocationId'),
  state: z.enum(locationStates),
  table: nameField,
  format: z.string(),
  location: z.string().optional(),
  resolved: z.string().optional(),
  provider: z.string(),
  owned: z.boolean(),
  dataDeleted: z.boolean(),
  providerTold: z.boolean(),
  createdAt: timeField,
  reason: z.enum(['dropped', 'abandoned']).optional(),
  endedBy: z.string().optional(),
  endedAt: timeField.optional(),
  phase: z
    .enum(['delete', 'release'])
    .optional()
    .describe('What is still to do: delete the files, or tell the provider'),
  activity: z
    .enum(['trying', 'failed', 'paused'])
    .optional()
    .describe('Of a phase that has come due. While it is trying or paused, lastError is that of an earlier attempt'),
  attempts: z.int().describe('Failures in this phase'),
  lastError: z.string().optional(),
  nextTryAt: timeField.optional().describe('Absent while an attempt runs'),
  neededBy: neededByField,
  neededByUnsure: neededByUnsureField,
  size: z
    .object({ files: z.int(), bytes: z.number(), measuredAt: timeField, stale: z.boolean() })
    .optional()
    .describe('If asked for, and measured. It is stale if the last measurement failed'),
  actions: z
    .object({ retry: offerField, abandon: offerField, reclaim: offerField })
    .partial()
    .optional()
    .describe('Those that apply to the row, if asked for'),
});

const finding = z.object({
  problem: z.enum(problems),
  location: z.string(),
  id: z.string().optional(),
  table: nameField.optional(),
  detail: z.string().optional(),
  size: sizeField.optional(),
});

export type LocationReply = z.output<typeof location>;
export type FindingReply = z.output<typeof finding>;

const one = { input: z.object({ id: z.string().describe('Its first six characters are enough') }), output: location };
const pause = z.object({ paused: z.boolean(), reason: z.string().optional() });

export const locationEndpoints = {
  listLocations: endpoint({
    method: 'GET',
    path: '/locations',
    summary: 'List the ledger, oldest first',
    input: z.object({
      state: z
        .enum([...locationStates, 'all'])
        .optional()
        .describe('Released rows show only when asked for, or by table or path'),
      stuck: z.boolean().optional(),
      actions: withActionsField,
      sizes: z.boolean().optional().describe('Also give the last measurement of each. It lists no storage'),
      catalog: nameField.optional(),
      table: nameField.optional(),
      path: z.string().optional().describe('Rows at, above or below this location'),
      limit: limitField.default(1000),
      pageToken: pageTokenField.optional(),
    }),
    output: pageOf(location),
  }),
  getLocation: endpoint({ method: 'GET', path: '/locations/:id', summary: 'Show a ledger row', ...one }),
  retryLocation: endpoint({
    method: 'POST',
    path: '/locations/:id/retry',
    summary: 'Retry a failing reclaim now',
    ...one,
  }),
  reclaimLocation: endpoint({
    method: 'POST',
    path: '/locations/:id/reclaim',
    summary: "Delete a dropped table's files now",
    input: one.input.extend({ force: z.boolean().optional().describe('Even those that other tables need') }),
    output: location,
  }),
  confirmLocation: endpoint({
    method: 'POST',
    path: '/locations/:id/confirm',
    summary: 'Take the folder or store that is at a location now for the one that was claimed',
    ...one,
  }),
  abandonLocation: endpoint({
    method: 'POST',
    path: '/locations/:id/abandon',
    summary: 'Give up a pending location or a stuck reclaim',
    ...one,
  }),
  checkLocations: endpoint({
    method: 'GET',
    path: '/location-check',
    summary: 'Compare the ledger with the storage',
    input: z.object({
      catalog: nameField.optional(),
      files: z
        .enum(['none', 'some', 'all'])
        .optional()
        .describe('Whose files to look for. `some`, the default, stops after a minute'),
    }),
    output: listOf(finding),
  }),
  measureLedger: endpoint({
    method: 'GET',
    path: '/location-totals',
    summary: 'Count the ledger by state, and measure as many of its locations as five seconds allow',
    input: z.object({
      catalog: nameField.optional(),
      stored: z
        .boolean()
        .optional()
        .describe('List no storage: sum the last measurements of usage, and leave sizes empty'),
    }),
    output: z.object({
      states: z.array(z.object({ state: z.enum(locationStates), count: z.int(), size: sizeField })),
      sizes: z.record(z.string(), sizeField).describe('By the id of the ledger row'),
    }),
  }),
  measureLocation: endpoint({
    method: 'GET',
    path: '/locations/:id/size',
    summary: 'Measure one location, for up to a minute',
    input: z.object({ id: z.string() }),
    output: sizeField,
  }),
  getDeletions: endpoint({
    method: 'GET',
    path: '/deletions',
    summary: 'Whether deletions are paused',
    input: z.object({}),
    output: pause,
  }),
  setDeletions: endpoint({
    method: 'PUT',
    path: '/deletions',
    summary: 'Pause or resume every deletion and release',
    input: z.object({
      paused: z.boolean(),
      force: z.boolean().optional().describe('Resume even though an Iceberg table is outdated, missing or unreadable'),
    }),
    output: pause,
  }),
};
