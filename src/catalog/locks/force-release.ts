// Takes locks from whoever has them. They find out at their next renewal.
import { authorize, requireServerAdmin } from '../../access/authorize.js';
import { readRows, withParents } from '../../db/entity-rows.js';
import { record } from '../../events/record.js';
import { evict, groupByHolder } from '../../locks/holders.js';
import { releaseKeys } from '../../locks/key-set.js';
import { hashKey, normalizeBasePath } from '../../locks/keys.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { hasType } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { type Offer, offerIf } from '../../model/offer.js';
import { type DirectHolding, findHolders, infoOf, type LockInfo, visibleName } from './admin.js';
import { findSubject, type LockAddress, type LockPlanServices, planLock } from './plans.js';
import { deleteLockRecord, type LockRecord, liveLockRecords, readLockRecord } from './records.js';

declare module '../../events/record.js' {
  interface EventDetails {
    'lock.force-release': { holders: string[] };
  }
}

/** Holders that the caller may evict, and what they hold: a table, a path or bare keys. */
interface Eviction {
  readonly subject: Entity | string;
  readonly name: string | undefined;
  readonly records: readonly LockRecord[];
  readonly others: readonly DirectHolding[];
}

async function carryOut({ db, stores }: LockPlanServices, caller: Caller, eviction: Eviction): Promise<LockInfo[]> {
  const { subject, name, records, others } = eviction;
  const released = [
    ...records.map((lock) => infoOf(lock, name ?? lock.name)),
    ...others.map((other) => ({ ...other, name })),
  ];
  if (released.length === 0) return released;
  const holders = released.map(({ holder }) => holder.owner);
  await db.transaction((tx) => record(tx, { caller, action: 'lock.force-release', subject, detail: { holders } }));
  for (const other of others) await evict(stores.open(other.store), other);
  for (const lock of records) {
    await releaseKeys(stores.stepsOf(lock), lock.claim.owner);
    await deleteLockRecord(db, lock.id);
  }
  return released;
}

/** Everyone who holds the keys that an address leads to now. */
async function ofAddress(services: LockPlanServices, caller: Caller, address: LockAddress): Promise<Eviction> {
  const plan = await planLock(services, await findSubject(services, caller, address, 'admin'), caller.signal);
  // A table's properties can name any key, and so the lock of a table that the caller has no say over.
  const found = await findHolders(services, plan, caller.grants === 'all' ? plan.keys : plan.ownKeys, caller.signal);
  const { tableId, name } = plan;
  const table = tableId === undefined ? undefined : await services.catalog.entities.byId(caller, tableId, 'admin');
  return { ...found, name, subject: table ?? name };
}

/** One lock of the list. It needs `admin` on its table, even a dropped one, or else on its catalog. */
async function ofRecord({ db }: LockPlanServices, caller: Caller, lock: LockRecord, name: string): Promise<Eviction> {
  const { tableId = 0, catalogId } = lock;
  const entities = await withParents(db, await readRows(db, [tableId, catalogId]));
  const table = entities.get(tableId);
  const scope = table ?? entities.get(catalogId);
  if (scope) authorize(caller, scope, 'admin');
  else requireServerAdmin(caller, 'release a lock in a catalog that is gone');
  return { subject: table ?? name, name, records: [lock], others: [] };
}

/** The locks that are listed under an address. It may lead to other keys by now, or to none. */
async function listedAt(services: LockPlanServices, caller: Caller, address: LockAddress): Promise<Eviction[]> {
  const wanted = 'table' in address ? formatName(address.table) : normalizeBasePath(address.path);
  const found: Eviction[] = [];
  for (const lock of await liveLockRecords(services.db)) {
    const name = await visibleName(services, caller, lock);
    if (name === undefined) continue;
    const matches =
      'table' in address ? name === wanted : name === address.path || lock.guards.includes(hashKey(wanted));
    if (matches) found.push(await ofRecord(services, caller, lock, name));
  }
  return found;
}

/** Releases the lock of a table or a path, also if the table has been dropped since the lock was taken. */
export async function forceRelease(
  services: LockPlanServices,
  caller: Caller,
  address: LockAddress,
): Promise<LockInfo[]> {
  const listed = await listedAt(services, caller, address);
  const present = await ofAddress(services, caller, address).catch((error) => {
    // No keys can be derived for a table that is gone or disabled, or for a path without its name.
    if (listed.length === 0 || !hasType(error, 'not-found', 'not-in-use', 'invalid', 'forbidden')) throw error;
  });
  const known = new Set(present?.records.map(({ id }) => id));
  const further = listed.filter(({ records }) => !records.some(({ id }) => known.has(id)));
  const released: LockInfo[] = [];
  for (const each of present ? [present, ...further] : further)
    released.push(...(await carryOut(services, caller, each)));
  return released;
}

/** Whether `forceReleaseHolder` would accept a holder that is in the caller's list. */
export function offerForceRelease(
  services: LockPlanServices,
  caller: Caller,
  { holder, name }: LockInfo,
): Promise<Offer> {
  return offerIf(async () => {
    const lock = await readLockRecord(services.db, 'owner', holder.owner);
    if (lock) await ofRecord(services, caller, lock, name ?? lock.name);
    else requireServerAdmin(caller, 'release a lock that was taken without the server');
  });
}

/** Releases what one holder of the list has, and never the lock of a holder who came since. */
export async function forceReleaseHolder(
  services: LockPlanServices,
  caller: Caller,
  owner: string,
): Promise<LockInfo[]> {
  const { db, stores } = services;
  const lock = await readLockRecord(db, 'owner', owner);
  const name = lock && (await visibleName(services, caller, lock));
  if (lock && name !== undefined) return carryOut(services, caller, await ofRecord(services, caller, lock, name));
  // To anyone else, a holder that is not in their list holds nothing.
  if (caller.grants !== 'all') return [];
  const others: DirectHolding[] = [];
  for (const store of stores.shared()) {
    const held = (await stores.open(store).list(caller.signal)).filter(({ holder }) => holder.owner === owner);
    others.push(...groupByHolder(held).map((holding) => ({ ...holding, provider: store.provider, store })));
  }
  return carryOut(services, caller, { subject: others[0]?.keys[0] ?? owner, name: undefined, records: [], others });
}
