import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { nameField, offerField, timeField, warningsField as warnings, withActionsField } from '../fields.js';
import { listOf } from '../pages.js';

const address = {
  table: nameField.optional(),
  path: z.string().optional().describe("A table's base path, in place of table"),
  name: z.string().optional().describe("With path: the table's name, unless it is a Hudi table or the catalog has it"),
  hudi: z.boolean().optional().describe('With path: it is a Hudi table'),
  catalog: nameField.optional().describe('With a path that no table has: whose lock provider to use. main by default'),
};

const id = z.string().describe('From the acquire. Only the holder knows it');
const fencingToken = z.int().describe('Higher than that of every earlier holder who came through the server');
const keys = z.array(z.string());

const lockSchema = z.object({
  table: z.string().optional().describe('The table, or a path. Absent for keys that were taken without the server'),
  holder: z.string(),
  purpose: z.string().optional(),
  provider: z.string(),
  keys,
  acquiredAt: timeField.optional(),
  expiresAt: timeField.optional(),
  fencingToken: fencingToken.optional(),
  isPath: z.boolean().optional().describe('With actions: table holds a path'),
  actions: z.object({ forceRelease: offerField }).optional(),
});

export type LockAddressFields = z.output<z.ZodObject<typeof address>>;
export type LockReply = z.output<typeof lockSchema>;

export const lockEndpoints = {
  acquireLock: endpoint({
    method: 'POST',
    path: '/locks',
    summary: "Take a table's lock. The error in-use says who has it",
    input: z.object({
      ...address,
      purpose: z.string().optional(),
      waitMs: z.int().min(0).max(240_000).default(0).describe('How long to wait for another holder'),
      leaseMs: z.int().optional().describe('How long the lock lasts without a renewal'),
    }),
    output: z.object({
      id,
      table: z.string(),
      holder: z.string(),
      provider: z.string(),
      keys,
      fencingToken,
      leaseMs: z.int(),
      waitedMs: z.int().describe('The lease began no earlier than this long after the request was sent'),
      warnings,
    }),
  }),
  renewLock: endpoint({
    method: 'POST',
    path: '/locks/:id/renew',
    summary: 'Start the lease again. The error conflict says that the lock is lost',
    input: z.object({ id }),
    output: z.object({ fencingToken, leaseMs: z.int() }),
  }),
  releaseLock: endpoint({
    method: 'DELETE',
    path: '/locks/:id',
    summary: 'Release a lock',
    input: z.object({ id }),
    output: z.object({ released: z.boolean().describe('False if the lock had been lost or released') }),
  }),
  listLocks: endpoint({
    method: 'GET',
    path: '/locks',
    summary: 'List the holders of all locks, or of one',
    input: z.object({ ...address, actions: withActionsField }),
    output: listOf(lockSchema).extend({ warnings }),
  }),
  getLockKeys: endpoint({
    method: 'GET',
    path: '/locks/keys',
    summary: "Derive the keys of a table's lock",
    input: z.object(address),
    output: z.object({ provider: z.string(), keys, warnings }),
  }),
  forceReleaseLock: endpoint({
    method: 'POST',
    path: '/locks/force-release',
    summary: 'Take a lock from whoever has it',
    input: z.object({
      ...address,
      holder: z.string().optional().describe('In place of a table or a path: a holder, as the list shows it'),
    }),
    output: z.object({ released: z.array(lockSchema) }),
  }),
};
