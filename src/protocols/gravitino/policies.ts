import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { AttachedPolicy } from '../../maintenance/attachments.js';
import type { Maintenance } from '../../maintenance/maintenance.js';
import type { Policy, PolicyChanges } from '../../maintenance/policies.js';
import { notFound } from '../../model/errors.js';
import { optional, orElse } from '../../support/validate.js';
import type { Routes } from '../protocol.js';
import { param, queryFlag, readBody } from '../request.js';
import { asMissingObject, METADATA_OBJECT, metadataObjectOf, metadataObjectToWire } from './metadata-objects.js';
import { METALAKE } from './names.js';
import { renameSchema, update, updatesSchema } from './updates.js';
import { auditOf, ok } from './wire.js';

const POLICIES = `${METALAKE}/policies`;
const POLICY = `${POLICIES}/:policy`;
const ATTACHED = `${METADATA_OBJECT}/policies`;

const contentSchema = z.record(z.string(), z.unknown());
const createSchema = z.strictObject({
  name: z.string(),
  comment: optional(z.string()),
  policyType: z.string(),
  enabled: orElse(z.boolean(), true),
  content: orElse(contentSchema, {}),
});
const changesSchema = updatesSchema(
  z.discriminatedUnion('@type', [
    renameSchema,
    update('updateComment', { newComment: optional(z.string()) }),
    update('updateContent', { policyType: z.string(), newContent: contentSchema }),
  ]),
);
const enableSchema = z.strictObject({ enable: z.boolean() });
const names = orElse(z.array(z.string()), []);
const associateSchema = z.strictObject({ policiesToAdd: names, policiesToRemove: names });

function toChange(change: z.output<typeof changesSchema>[number]): PolicyChanges {
  if (change['@type'] === 'rename') return { name: change.newName };
  if (change['@type'] === 'updateComment') return { comment: change.newComment ?? null };
  return { policyType: change.policyType, content: change.newContent };
}

function toWire(policy: Policy | AttachedPolicy): object {
  const { name, comment, policyType, enabled, content, audit } = policy;
  const inherited = 'inherited' in policy ? policy.inherited : undefined;
  return { name, comment, policyType, enabled, content, inherited, audit: auditOf(audit) };
}

function listing(request: FastifyRequest, policies: readonly Policy[]): object {
  return ok(
    queryFlag(request, 'details') ? { policies: policies.map(toWire) } : { names: policies.map(({ name }) => name) },
  );
}

export function policyRoutes({ policies, attachments }: Maintenance): Routes {
  const named = (request: FastifyRequest): [string, string] => [param(request, 'metalake'), param(request, 'policy')];
  const attachedTo = (request: FastifyRequest): Promise<AttachedPolicy[]> =>
    attachments.list(request.caller, metadataObjectOf(request)).catch(asMissingObject);

  return (app) => {
    app.get(POLICIES, async (request) =>
      listing(request, await policies.list(request.caller, param(request, 'metalake'))),
    );
    app.post(POLICIES, async (request) => {
      const policy = await policies.create(request.caller, param(request, 'metalake'), readBody(request, createSchema));
      return ok({ policy: toWire(policy) });
    });
    app.get(POLICY, async (request) => ok({ policy: toWire(await policies.get(request.caller, ...named(request))) }));
    app.put(POLICY, async (request) => {
      const changes: PolicyChanges = Object.assign({}, ...readBody(request, changesSchema).map(toChange));
      return ok({ policy: toWire(await policies.alter(request.caller, ...named(request), changes)) });
    });
    app.patch(POLICY, async (request) => {
      await policies.alter(request.caller, ...named(request), { enabled: readBody(request, enableSchema).enable });
      return ok();
    });
    app.delete(POLICY, async (request) => ok({ dropped: await policies.delete(request.caller, ...named(request)) }));
    app.get(`${POLICY}/objects`, async (request) => {
      const objects = await attachments.objects(request.caller, ...named(request));
      return ok({ metadataObjects: objects.map(metadataObjectToWire) });
    });

    app.get(ATTACHED, async (request) => listing(request, await attachedTo(request)));
    app.get(`${ATTACHED}/:policy`, async (request) => {
      const wanted = param(request, 'policy');
      const policy = (await attachedTo(request)).find(({ name }) => name === wanted);
      if (!policy) throw notFound('policy', `${wanted} on ${param(request, 'fullName')}`);
      return ok({ policy: toWire(policy) });
    });
    app.post(ATTACHED, async (request) => {
      const { policiesToAdd, policiesToRemove } = readBody(request, associateSchema);
      const attached = await attachments
        .change(request.caller, metadataObjectOf(request), policiesToAdd, policiesToRemove)
        .catch(asMissingObject);
      return ok({ names: attached.map(({ name }) => name) });
    });
  };
}
