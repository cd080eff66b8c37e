import { policyEndpoints as api, type PolicyReply } from '../../client/endpoints/policies.js';
import { toTime } from '../../client/fields.js';
import { POLICY_KINDS } from '../../client/policy-content.js';
import type { AttachedPolicy } from '../../maintenance/attachments.js';
import type { Maintenance } from '../../maintenance/maintenance.js';
import type { Policy } from '../../maintenance/policies.js';
import { isScheduled, kindOf } from '../../maintenance/policy-kinds.js';
import { notFound } from '../../model/errors.js';
import { formatName, identifierOf, leafOf, parseName } from '../../model/names.js';
import { idFromWire } from './entity-wire.js';
import { createOrShow } from './if-not-exists.js';
import type { Warden } from './warden.js';

function toWire(policy: Policy | AttachedPolicy): PolicyReply {
  const { name, comment, enabled, policyType, content, audit } = policy;
  return {
    name,
    type: policyType === 'custom' ? policyType : POLICY_KINDS[policyType],
    comment,
    enabled,
    content: JSON.parse(JSON.stringify(content, (_, value) => (typeof value === 'bigint' ? String(value) : value))),
    createdBy: audit.createdBy,
    createdAt: toTime(audit.createdAt),
    inherited: 'inherited' in policy ? policy.inherited : undefined,
  };
}

export function handlePolicies(warden: Warden, { policies, attachments, scheduler }: Maintenance): void {
  warden.handle(api.listPolicies, async ({ kind, name }, caller) => {
    const scope = parseName(kind, name);
    const found =
      kind === 'metalake' ? await policies.list(caller, leafOf(scope)) : await attachments.list(caller, scope);
    return { items: found.map(toWire) };
  });
  warden.handle(api.getPolicy, async ({ metalake, name }, caller) => {
    const objects = await attachments.objects(caller, metalake, name);
    const attachedTo = objects.flatMap(({ kind, path }) =>
      kind === 'metalake' || kind === 'view' ? [] : { kind, name: formatName({ kind, path }) },
    );
    return { ...toWire(await policies.get(caller, metalake, name)), attachedTo };
  });
  warden.handle(api.createPolicy, ({ metalake, name, type, ifNotExists, ...rest }, caller) =>
    createOrShow(
      ifNotExists,
      async () => toWire(await policies.create(caller, metalake, { name, policyType: type, ...rest })),
      async () => toWire(await policies.get(caller, metalake, name)),
    ),
  );
  warden.handle(api.alterPolicy, async ({ metalake, name, newName, ...rest }, caller) =>
    toWire(await policies.alter(caller, metalake, name, { name: newName, ...rest })),
  );
  warden.handle(api.deletePolicy, async ({ metalake, name }, caller) => {
    if (!(await policies.delete(caller, metalake, name))) throw notFound('policy', name);
    return { deleted: true as const };
  });
  warden.handle(api.changeAttachments, async ({ kind, name, id, attach, detach }, caller) => {
    const attached = await attachments.change(caller, parseName(kind, name), attach, detach, idFromWire(id));
    return { attached: attached.map((policy) => policy.name) };
  });
  warden.handle(api.getPolicyChoices, async ({ kind, name }, caller) => {
    const target = parseName(kind, name);
    const { id, actions, types, offerOf } = await attachments.choices(caller, target);
    const all = await policies.list(caller, identifierOf(target).metalake);
    const choices = all.map(async (policy) => ({
      ...toWire(policy),
      deletes: isScheduled(policy) && kindOf(policy).deletes === true,
      attach: await offerOf(policy),
    }));
    return { id: String(id), actions, policies: await Promise.all(choices), types };
  });

  warden.handle(api.planMaintenance, async ({ kind, name }, caller) => ({
    items: await scheduler.plan(caller, parseName(kind, name)),
  }));
  warden.handle(api.runMaintenance, async ({ kind, name }, caller) => ({
    items: await scheduler.runNow(caller, parseName(kind, name)),
  }));
}
