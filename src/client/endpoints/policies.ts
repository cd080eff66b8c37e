import { z } from 'zod';
import { DEFAULT_METALAKE } from '../../model/names.js';
import { endpoint } from '../endpoint.js';
import {
  existedField,
  expectedIdField,
  ifNotExistsField,
  metalakeField as metalake,
  nameField,
  offerField,
  propertiesField,
  timeField,
} from '../fields.js';
import { listOf } from '../pages.js';
import { POLICY_KINDS } from '../policy-content.js';

export const policyKindField = z.enum(Object.values(POLICY_KINDS));

const name = z.string();
const content = z.record(z.string(), z.unknown()).describe('A number beyond 2^53 is a string');
const attachable = z.object({ kind: z.enum(['catalog', 'schema', 'table']), name: nameField });
const scope = z.object({
  kind: z.enum(['metalake', ...attachable.shape.kind.options]).default('metalake'),
  name: nameField.default(DEFAULT_METALAKE),
});

const policy = z.object({
  name: z.string(),
  type: z.enum([...policyKindField.options, 'custom']),
  comment: z.string().optional(),
  enabled: z.boolean(),
  content,
  createdBy: z.string(),
  createdAt: timeField,
});
const listedPolicy = policy.extend({ inherited: z.boolean().optional() });

const planEntry = z.object({
  table: z.string(),
  policy: z.string(),
  type: policyKindField,
  enabled: z.boolean().describe('Whether the policy is enabled'),
  action: z.enum(['run', 'wait', 'skip']),
  reason: z.string(),
  retryAt: timeField.optional().describe('Present while it backs off after a failure'),
  score: z.string().optional().describe('A whole number, by which compactions are ranked'),
  template: z.string().optional(),
  jobConf: propertiesField.optional(),
  runId: z.string().optional().describe('The run that this policy started, until its end has been seen'),
});
const plan = listOf(planEntry);

export type PolicyReply = z.output<typeof listedPolicy>;
export type PlanEntry = z.output<typeof planEntry>;

export const policyEndpoints = {
  listPolicies: endpoint({
    method: 'GET',
    path: '/policies',
    summary: "List a metalake's policies, or those that a catalog, schema or table has and inherits, nearest first",
    input: scope,
    output: listOf(listedPolicy),
  }),
  getPolicy: endpoint({
    method: 'GET',
    path: '/policies/:name',
    summary: 'Show a policy, and what it is attached to',
    input: z.object({ metalake, name }),
    output: policy.extend({ attachedTo: z.array(attachable) }),
  }),
  createPolicy: endpoint({
    method: 'POST',
    path: '/policies',
    summary: 'Create a policy. It does nothing until it is attached',
    input: z.object({
      metalake,
      name,
      type: z.string().describe(`${policyKindField.options.join(', ')} or custom`),
      comment: z.string().optional(),
      enabled: z.boolean().default(true),
      content: content.default({}),
      ifNotExists: ifNotExistsField,
    }),
    output: policy.extend({ existed: existedField }),
  }),
  alterPolicy: endpoint({
    method: 'PATCH',
    path: '/policies/:name',
    summary: 'Change a policy. New content replaces the old',
    input: z.object({
      metalake,
      name,
      newName: z.string().optional(),
      comment: z.string().nullish(),
      enabled: z.boolean().optional(),
      content: content.optional(),
    }),
    output: policy,
  }),
  deletePolicy: endpoint({
    method: 'DELETE',
    path: '/policies/:name',
    summary: 'Delete a policy, with its attachments',
    input: z.object({ metalake, name }),
    output: z.object({ deleted: z.literal(true) }),
  }),
  changeAttachments: endpoint({
    method: 'POST',
    path: '/policy-attachments',
    summary: 'Attach policies to a catalog, schema or table, and detach others, all or nothing',
    input: attachable.extend({
      id: expectedIdField,
      attach: z.array(z.string()).default([]),
      detach: z.array(z.string()).default([]),
    }),
    output: z.object({ attached: z.array(z.string()).describe('The policies now on the object itself') }),
  }),
  getPolicyChoices: endpoint({
    method: 'GET',
    path: '/policy-choices',
    summary: 'Say which policies the caller can attach to a catalog, schema or table, and why not the others',
    input: attachable,
    output: z.object({
      id: z.string().describe('Of the catalog, schema or table'),
      actions: z.object({ changePolicies: offerField, createPolicy: offerField }),
      policies: z.array(policy.extend({ deletes: z.boolean(), attach: offerField })),
      types: z
        .array(z.object({ type: policyKindField, deletes: z.boolean(), attach: offerField }))
        .describe('For a policy that is yet to be created'),
    }),
  }),
  planMaintenance: endpoint({
    method: 'GET',
    path: '/maintenance/plan',
    summary: 'Show what the scheduler would do now to each table that has a policy, and why',
    input: scope,
    output: plan,
  }),
  runMaintenance: endpoint({
    method: 'POST',
    path: '/maintenance/rounds',
    summary: 'Run a round of the scheduler now. Tables that needed no look are left out of the reply',
    input: scope,
    output: plan,
  }),
};
