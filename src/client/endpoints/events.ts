import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { ageField, nameField, timeField } from '../fields.js';
import { listOf } from '../pages.js';

/** A CloudEvent's type is this, and then the action that the audit trail shows. */
export const EVENT_TYPE_PREFIX = 'lakewarden.';

/** Read as an action, without the prefix. */
export const eventTypeField = z
  .string()
  .max(100)
  .regex(/^(lakewarden\.)?[a-z-]+\.([a-z-]+|\*)$/, {
    error: ({ input }) => `'${input}' is not an event type such as table.commit, or table.* for all of a kind`,
  })
  .transform((type) => type.replace(EVENT_TYPE_PREFIX, ''));

const cloudEvent = z.object({
  specversion: z.literal('1.0'),
  id: z.string().describe('The same at every delivery. It is also the cursor from which to read on'),
  source: z.string().describe('Names this installation'),
  type: z.string().describe('Such as lakewarden.table.commit'),
  subject: z.string().describe('What changed, under its full name of that time'),
  time: timeField,
  sequence: z.string().describe("Sorts as text in the feed's order"),
  datacontenttype: z.literal('application/json'),
  data: z.object({
    user: z.string(),
    requestId: z.string(),
    entityId: z.string().optional().describe('Stays the same through renames'),
    detail: z.record(z.string(), z.unknown()).describe('What changed. Its fields depend on the type'),
  }),
});

const receiver = z.object({
  name: z.string(),
  kind: z.enum(['webhook', 'sink']),
  target: z.string().optional().describe("A webhook's scheme, host and port. The rest of its URL may be a secret"),
  types: z.array(z.string()).optional().describe('Absent if it takes every event'),
  status: z.enum(['ok', 'failing']),
  behind: z.int().describe('Events, of any type, that it has not got past yet'),
  waitingSince: timeField.optional().describe('The time of the oldest of them'),
  deliveredAt: timeField.optional().describe('When it last accepted an event'),
  failingSince: timeField.optional(),
  failures: z.int().describe('Failed attempts in a row'),
  lastError: z.string().optional(),
});

const query = z.object({
  after: z
    .string()
    .max(100)
    .optional()
    .describe(
      "The next of the reply before, or an event's id, or now. Without it or since, the oldest event comes first",
    ),
  since: ageField.optional(),
  last: z
    .int()
    .min(1)
    .optional()
    .describe('Without after: start at most this many events before the end. Those that are filtered out count too'),
  types: z.array(eventTypeField).min(1).max(100).optional().describe('Such as table.commit,partition.*'),
  table: nameField.optional(),
  schema: nameField.optional().describe('This schema and all in it'),
  catalog: nameField.optional().describe('This catalog and all in it'),
  limit: z.int().min(1).max(1000).default(100),
  waitMs: z.int().min(0).max(60_000).default(0),
});

const page = z.object({
  items: z.array(cloudEvent),
  next: z.string().describe('The after of the following request'),
  more: z.boolean().describe('The feed goes on after next already. A page can be empty and still have more'),
});

export type EventPage = z.output<typeof page>;
export type CloudEvent = z.output<typeof cloudEvent>;
export type EventQuery = z.input<typeof query>;
export type ReceiverReply = z.output<typeof receiver>;

export const eventEndpoints = {
  listEvents: endpoint({
    method: 'GET',
    path: '/events',
    summary: 'Read on in the feed of changes, oldest first, after waiting up to waitMs for one',
    input: query,
    output: page,
  }),
  listReceivers: endpoint({
    method: 'GET',
    path: '/events/receivers',
    summary: 'List the webhooks and event sinks, and how far behind each is',
    input: z.object({}),
    output: listOf(receiver),
  }),
};
