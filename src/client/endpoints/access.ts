import { z } from 'zod';
import { roles } from '../../model/caller.js';
import { endpoint } from '../endpoint.js';
import { ageField, nameField, timeField } from '../fields.js';
import { limitField, listOf, pageOf, pageTokenField } from '../pages.js';

const token = z.object({
  id: z.string(),
  user: z.string(),
  admin: z.boolean(),
  groups: z.array(z.string()).optional(),
  hive: z.boolean().optional().describe('It signs in on the Hive port, and nowhere else'),
  comment: z.string().optional(),
  createdBy: z.string(),
  createdAt: timeField,
  expiresAt: timeField.optional(),
});

const newToken = z.object({
  user: z.string().describe('Whose roles the token carries'),
  admin: z.boolean().optional().describe('A server administrator, who may do everything'),
  groups: z.array(z.string()).optional().describe('It also carries the roles granted to group:NAME for each'),
  expiresIn: z.string().optional().describe('Such as 90d. Without it, the token lasts until it is revoked'),
  comment: z.string().max(1000).optional(),
  hive: z.boolean().optional().describe('A token for the Hive port, and no other'),
});

const grant = z.object({
  user: z.string().describe('A user, or group:NAME'),
  role: z.enum(roles),
  kind: z.enum(['metalake', 'catalog', 'schema', 'table']).describe('table also stands for a view'),
  name: nameField,
});

const event = z.object({
  id: z.string(),
  at: timeField,
  user: z.string(),
  action: z.string(),
  name: z.string().describe('What it was done to, under the name of that time'),
  requestId: z.string(),
  detail: z.string().optional().describe('What changed, as JSON. Its fields depend on the action'),
});

const hivePort = z
  .object({ port: z.int(), catalog: z.string(), needsTls: z.boolean(), needsSignIn: z.boolean() })
  .describe('How to reach the Hive Metastore, if it is served');

export type HivePort = z.output<typeof hivePort>;
export type TokenReply = z.output<typeof token>;
export type NewTokenRequest = z.output<typeof newToken>;
export type GrantRequest = z.output<typeof grant>;

export const accessEndpoints = {
  whoAmI: endpoint({
    method: 'GET',
    path: '/whoami',
    summary: 'Who the server takes the caller for',
    input: z.object({}),
    output: z.object({
      user: z.string(),
      groups: z.array(z.string()).optional(),
      admin: z.boolean(),
      authentication: z.boolean(),
      hive: hivePort.optional(),
    }),
  }),
  createToken: endpoint({
    method: 'POST',
    path: '/tokens',
    summary: 'Create an API token. Its secret is shown only in this reply',
    input: newToken,
    output: token.extend({ token: z.string() }),
  }),
  listTokens: endpoint({
    method: 'GET',
    path: '/tokens',
    summary: 'List API tokens',
    input: z.object({}),
    output: listOf(token),
  }),
  revokeToken: endpoint({
    method: 'DELETE',
    path: '/tokens/:id',
    summary: 'Revoke an API token',
    input: z.object({ id: z.string() }),
    output: token,
  }),
  grantRole: endpoint({ method: 'POST', path: '/grants', summary: 'Grant a role', input: grant, output: grant }),
  revokeRole: endpoint({ method: 'DELETE', path: '/grants', summary: 'Revoke a role', input: grant, output: grant }),
  listGrants: endpoint({
    method: 'GET',
    path: '/grants',
    summary: "List the caller's roles, and those on what it administers",
    input: z.object({ user: z.string().optional() }),
    output: listOf(grant.extend({ createdBy: z.string(), createdAt: timeField })),
  }),
  searchAudit: endpoint({
    method: 'GET',
    path: '/audit',
    summary: 'Search the audit trail, newest first',
    input: z.object({
      table: nameField.optional(),
      user: z.string().optional(),
      action: z.string().optional(),
      since: ageField.optional(),
      until: ageField.optional(),
      limit: limitField.default(100),
      pageToken: pageTokenField.regex(/^\d{1,15}$/).optional(),
    }),
    output: pageOf(event),
  }),
};
