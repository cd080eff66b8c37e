import { isDeepStrictEqual } from 'node:util';
import { LockHeldError } from '../../locks/errors.js';
import { type Entity, enclosing } from '../../model/entity.js';
import { invalid, LakewardenError } from '../../model/errors.js';
import type { Properties } from '../../model/properties.js';
import type { ChangeHook } from '../services.js';
import { liveLockRecords, nextFencingToken } from './records.js';
import { type LockStore, type LockStores, lockProperties, PROVIDER_PROPERTY } from './stores.js';

function propertiesOf(entity: Entity): Properties {
  return lockProperties(enclosing(entity, 'catalog').properties, entity.properties);
}

/** Undefined for properties that the configuration no longer allows, which it must be possible to change. */
function storeOf(stores: LockStores, properties: Properties): LockStore | undefined {
  try {
    return stores.choose(properties).store;
  } catch {
    return undefined;
  }
}

/**
 * Refuses lock properties that the server cannot follow, since they would keep a dropped table from being reclaimed.
 * Refuses another provider while a lock is held, since a writer who goes straight to the new one would find it free.
 */
export function checkLockChanges(stores: LockStores): ChangeHook {
  return async (tx, before, after) => {
    const { kind } = after.name;
    if (kind === 'metalake' || kind === 'schema') {
      if (after.properties[PROVIDER_PROPERTY] === undefined) return;
      throw invalid(`The property ${PROVIDER_PROPERTY} belongs on a catalog or a table, not on a ${kind}`);
    }
    const [old, properties] = [before && propertiesOf(before), propertiesOf(after)];
    if (isDeepStrictEqual(old, properties)) return;
    const { store } = stores.choose(properties);
    if (!old || isDeepStrictEqual(storeOf(stores, old), store)) return;

    // From here on no lock can be taken until this change has committed, and one taken then sees the change.
    await nextFencingToken(tx);
    const held = (await liveLockRecords(tx)).find(
      (lock) => (kind === 'catalog' ? lock.catalogId : lock.tableId) === after.id,
    );
    if (!held) return;
    const { message } = new LockHeldError(held.name, { ...held.claim, since: held.acquiredAt });
    throw new LakewardenError('in-use', `${message}. Change where locks are kept once it has been released`);
  };
}
