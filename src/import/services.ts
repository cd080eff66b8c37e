import { authorize } from '../access/authorize.js';
import type { AdopterServices } from '../adopt/adopter.js';
import { updateEntity } from '../catalog/entity-writes.js';
import type { Transaction } from '../db/database.js';
import { notInUse } from '../db/entity-rows.js';
import type { Caller } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { containerName, type Name } from '../model/names.js';
import { type Offer, offerIf } from '../model/offer.js';
import type { Origin } from '../model/origin.js';
import type { Partitions } from '../partitions/types.js';

export interface ImportServices extends AdopterServices {
  readonly partitions: Partitions;
}

/** An import names any location and ends with the right to delete there, so it is for the catalog's administrators. */
export function admitImport({ catalog }: ImportServices, caller: Caller, { path }: Name): Promise<Entity> {
  return catalog.entities.resolveInUse(caller, containerName(path.slice(0, 2)), 'admin');
}

/** What `admitImport` would say of a catalog that is at hand. */
export function offerImport(caller: Caller, catalog: Entity): Promise<Offer> {
  return offerIf(() => {
    authorize(caller, catalog, 'admin');
    if (!catalog.inUse) throw notInUse(catalog);
  });
}

export function setOrigin(tx: Transaction, caller: Caller, entity: Entity, origin: Origin): Promise<Entity> {
  return updateEntity(tx, caller, entity, { origin: JSON.stringify(origin) });
}

/** A request's `signal` is a getter, which spreading the caller would lose. */
export function asImporter(caller: Caller, importing: Origin): Caller {
  return { ...caller, signal: caller.signal, importing };
}
