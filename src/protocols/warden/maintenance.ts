import { maintenanceEndpoints } from '../../client/endpoints/maintenance.js';
import { type PolicyView, policyEndpoints } from '../../client/endpoints/policies.js';
import { toTime } from '../../client/fields.js';
import { POLICY_KINDS } from '../../client/policy-content.js';
import type { AttachedPolicy } from '../../maintenance/attachments.js';
import type { Maintenance } from '../../maintenance/maintenance.js';
import type { Policy } from '../../maintenance/policies.js';
import { notFound } from '../../model/errors.js';
import { formatName, leafOf, parseName } from '../../model/names.js';
import { runToWire } from './jobs.js';
import type { Warden } from './warden.js';

function toWire(policy: Policy | AttachedPolicy): PolicyView {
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

export function handleMaintenance(warden: Warden, maintenance: Maintenance): void {
  const { policies, attachments, scheduler } = maintenance;

  warden.handle(maintenanceEndpoints.getTableHealth, ({ name, limit }, caller) =>
    maintenance.health(caller, parseName('table', name), limit),
  );
  warden.handle(maintenanceEndpoints.compactTable, async ({ name, ...options }, caller) => {
    const { run, warnings } = await maintenance.compact(caller, parseName('table', name), options);
    return { run: runToWire(run), warnings };
  });
  warden.handle(maintenanceEndpoints.expireSnapshots, async ({ name, ...options }, caller) => {
    const { run, warnings } = await maintenance.expire(caller, parseName('table', name), options);
    return { run: runToWire(run), warnings };
  });

  warden.handle(policyEndpoints.listPolicies, async ({ kind, name }, caller) => {
    const scope = parseName(kind, name);
    const found =
      kind === 'metalake' ? await policies.list(caller, leafOf(scope)) : await attachments.list(caller, scope);
    return { items: found.map(toWire) };
  });
  warden.handle(policyEndpoints.getPolicy, async ({ metalake, name }, caller) => {
    const objects = await attachments.objects(caller, metalake, name);
    const attachedTo = objects.flatMap(({ kind, path }) =>
      kind === 'metalake' || kind === 'view' ? [] : { kind, name: formatName({ kind, path }) },
    );
    return { ...toWire(await policies.get(caller, metalake, name)), attachedTo };
  });
  warden.handle(policyEndpoints.createPolicy, async ({ metalake, name, type, ...rest }, caller) =>
    toWire(await policies.create(caller, metalake, { name, policyType: type, ...rest })),
  );
  warden.handle(policyEndpoints.alterPolicy, async ({ metalake, name, newName, ...rest }, caller) =>
    toWire(await policies.alter(caller, metalake, name, { name: newName, ...rest })),
  );
  warden.handle(policyEndpoints.deletePolicy, async ({ metalake, name }, caller) => {
    if (!(await policies.delete(caller, metalake, name))) throw notFound('policy', name);
    return { deleted: true as const };
  });
  warden.handle(policyEndpoints.changeAttachments, async ({ kind, name, attach, detach }, caller) => {
    const attached = await attachments.change(caller, parseName(kind, name), attach, detach);
    return { attached: attached.map((policy) => policy.name) };
  });

  warden.handle(policyEndpoints.planMaintenance, async ({ kind, name }, caller) => ({
    items: await scheduler.plan(caller, parseName(kind, name)),
  }));
  warden.handle(policyEndpoints.runMaintenance, async ({ kind, name }, caller) => ({
    items: await scheduler.runNow(caller, parseName(kind, name)),
  }));
}
