import { describeLock, type LockInfo, listHolders, listLocks } from '../../catalog/locks/admin.js';
import { forceRelease, forceReleaseHolder, offerForceRelease } from '../../catalog/locks/force-release.js';
import type { LockAddress, LockPlanServices } from '../../catalog/locks/plans.js';
import type { LockService } from '../../catalog/locks/service.js';
import { lockEndpoints as api, type LockAddressFields, type LockReply } from '../../client/endpoints/locks.js';
import { toTime } from '../../client/fields.js';
import { invalid } from '../../model/errors.js';
import { DEFAULT_CATALOG, parseName } from '../../model/names.js';
import type { Warden } from './warden.js';

function addressOf({ table, path, name, hudi, catalog }: LockAddressFields): LockAddress {
  if (table === undefined && path !== undefined) {
    return { path, name, hudi, catalog: parseName('catalog', catalog ?? DEFAULT_CATALOG) };
  }
  if (table === undefined) throw invalid('A lock needs a table or a path');
  if ((path ?? name ?? hudi ?? catalog) !== undefined) throw invalid('Give either table, or path with its options');
  return { table: parseName('table', table) };
}

function summaryOf({ name, holder, provider, keys, expiresAt, fencingToken }: LockInfo): LockReply {
  const times = { acquiredAt: toTime(holder.since), expiresAt: toTime(expiresAt) };
  return {
    table: name,
    holder: holder.owner,
    purpose: holder.purpose,
    provider,
    keys: [...keys],
    ...times,
    fencingToken,
  };
}

export function handleLocks(warden: Warden, locks: LockService, services: LockPlanServices): void {
  warden.handle(api.acquireLock, async (input, caller) => {
    const { lock, waitedMs, warnings } = await locks.acquire(caller, addressOf(input), input);
    const { id, name: table, claim, store, keys, fencingToken } = lock;
    const lease = { fencingToken, leaseMs: claim.leaseMs, waitedMs };
    return { id, table, holder: claim.owner, provider: store.provider, keys, ...lease, warnings };
  });

  warden.handle(api.renewLock, async ({ id }, caller) => {
    const { fencingToken, claim } = await locks.renew(caller, id);
    return { fencingToken, leaseMs: claim.leaseMs };
  });

  warden.handle(api.releaseLock, async ({ id }, caller) => ({ released: await locks.release(caller, id) }));

  warden.handle(api.listLocks, async ({ actions, ...input }, caller) => {
    const all = Object.keys(input).length === 0;
    const found = await (all ? listLocks(services, caller) : listHolders(services, caller, addressOf(input)));
    const items: LockReply[] = [];
    for (const lock of found.locks) {
      const offer = actions && (await offerForceRelease(services, caller, lock));
      items.push({ ...summaryOf(lock), ...(offer && { isPath: lock.isPath, actions: { forceRelease: offer } }) });
    }
    return { items, warnings: found.warnings };
  });

  warden.handle(api.getLockKeys, async (input, caller) => {
    const { store, keys, warnings } = await describeLock(services, caller, addressOf(input));
    return { provider: store.provider, keys, warnings };
  });

  warden.handle(api.forceReleaseLock, async ({ holder, ...address }, caller) => {
    if (holder !== undefined && Object.keys(address).length > 0)
      throw invalid('Give a holder, or a table or path, not both');
    const released = await (holder === undefined
      ? forceRelease(services, caller, addressOf(address))
      : forceReleaseHolder(services, caller, holder));
    return { released: released.map(summaryOf) };
  });
}
