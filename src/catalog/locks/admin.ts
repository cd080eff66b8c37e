// Looking at other people's locks.
import type { LockHolder } from '../../locks/errors.js';
import { groupByHolder, type Holding, holdersOf } from '../../locks/holders.js';
import type { Caller } from '../../model/caller.js';
import { hasType, messageOf } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { findSubject, type LockAddress, type LockPlan, type LockPlanServices, planLock } from './plans.js';
import { type LockRecord, liveLockRecords, readLockRecord } from './records.js';
import type { LockStore } from './stores.js';

export interface LockInfo {
  /** Unknown for a key that was taken without the server. */
  readonly name?: string;
  /** `name` is a path that no table has. Known only in the list of all locks. */
  readonly isPath?: boolean;
  readonly holder: LockHolder;
  readonly provider: string;
  readonly keys: readonly string[];
  readonly expiresAt?: number;
  readonly fencingToken?: number;
}

/** Keys that the server has no record of. */
export type DirectHolding = Holding & { readonly provider: string; readonly store: LockStore };

interface LockListing {
  readonly locks: readonly LockInfo[];
  readonly warnings: readonly string[];
}

export function infoOf(lock: LockRecord & { readonly expiresAt?: number }, name: string): LockInfo {
  const { claim, acquiredAt, store, keys, expiresAt, fencingToken } = lock;
  const holder = { owner: claim.owner, purpose: claim.purpose, since: acquiredAt };
  return { name, holder, provider: store.provider, keys, expiresAt, fencingToken };
}

/** The present name of a lock's table, or undefined if the caller may not read it. */
export async function visibleName(
  { catalog }: LockPlanServices,
  caller: Caller,
  lock: LockRecord,
): Promise<string | undefined> {
  try {
    const table = lock.tableId === undefined ? undefined : await catalog.entities.byId(caller, lock.tableId, 'read');
    if (table) return formatName(table.name);
    const visible = caller.grants === 'all' || (await catalog.entities.byId(caller, lock.catalogId, 'read'));
    return visible ? lock.name : undefined;
  } catch (error) {
    if (hasType(error, 'forbidden')) return undefined;
    throw error;
  }
}

export async function describeLock(
  services: LockPlanServices,
  caller: Caller,
  address: LockAddress,
): Promise<LockPlan> {
  return planLock(services, await findSubject(services, caller, address, 'read'), caller.signal);
}

/** Every lock that the caller may see. A server administrator also sees keys that were taken without the server. */
export async function listLocks(services: LockPlanServices, caller: Caller): Promise<LockListing> {
  const { db, stores } = services;
  const records = await liveLockRecords(db);
  const locks: LockInfo[] = [];
  const warnings: string[] = [];
  for (const lock of records) {
    const name = await visibleName(services, caller, lock);
    if (name !== undefined) locks.push({ ...infoOf(lock, name), isPath: lock.tableId === undefined });
  }
  const recorded = new Set(records.map(({ claim }) => claim.owner));
  for (const store of caller.grants === 'all' ? stores.shared() : []) {
    try {
      const held = (await stores.open(store).list(caller.signal)).filter(({ holder }) => !recorded.has(holder.owner));
      locks.push(...groupByHolder(held).map((holding) => ({ ...holding, provider: store.provider })));
    } catch (error) {
      warnings.push(`Locks that were taken without the server are missing from this list: ${messageOf(error)}`);
    }
  }
  return { locks, warnings };
}

/** Everyone who has one of a lock's guards or of `keys`: through the server, or not. */
export async function findHolders(
  { db, stores }: LockPlanServices,
  plan: LockPlan,
  keys: readonly string[],
  signal: AbortSignal,
): Promise<{ records: LockRecord[]; others: DirectHolding[] }> {
  const records = new Map<string, LockRecord>();
  const others: DirectHolding[] = [];
  const inDatabase = plan.store.provider === 'database';
  const guards = [{ provider: 'database' }, [...new Set([...plan.guards, ...(inDatabase ? keys : [])])]] as const;
  for (const [store, wanted] of inDatabase ? [guards] : [guards, [plan.store, keys] as const]) {
    for (const holding of await holdersOf(stores.open(store), wanted, signal)) {
      const lock = await readLockRecord(db, 'owner', holding.holder.owner);
      if (lock) records.set(lock.id, lock);
      else others.push({ ...holding, provider: store.provider, store });
    }
  }
  return { records: [...records.values()], others };
}

/** Another table can hold this one's lock through a shared key. Its name may be none of the caller's business. */
function infosOf({ name }: LockPlan, { records, others }: Awaited<ReturnType<typeof findHolders>>): LockInfo[] {
  return [...records.map((lock) => infoOf(lock, name)), ...others.map((other) => ({ ...other, name }))];
}

export async function listHolders(
  services: LockPlanServices,
  caller: Caller,
  address: LockAddress,
): Promise<LockListing> {
  const plan = await describeLock(services, caller, address);
  return { locks: infosOf(plan, await findHolders(services, plan, plan.keys, caller.signal)), warnings: plan.warnings };
}
