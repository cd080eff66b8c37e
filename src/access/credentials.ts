import { LRUCache } from 'lru-cache';
import type { Database } from '../db/database.js';
import { liveLocations, type Reservation } from '../ledger/reservations.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import type { Stores, VendedCredentials, Vending } from '../storage/store-access.js';
import { authorize, isAllowed } from './authorize.js';

/** All that a client needs in order to reach a table's files in one store. */
export interface StoreCredentials extends VendedCredentials {
  readonly store: string;
  readonly locations: readonly string[];
}

const MAX_CACHED = 10_000;

/** Hands out credentials that reach one table's locations, with the rights of the caller's role. */
export class CredentialVendor {
  readonly stores: Stores;
  /** Whether any store vends. */
  readonly enabled: boolean;
  readonly #db: Database;
  readonly #cache = new LRUCache<string, Promise<VendedCredentials>>({ max: MAX_CACHED, perf: Date });

  constructor(db: Database, stores: Stores) {
    this.#db = db;
    this.stores = stores;
    this.enabled = stores.all.some(({ vending }) => vending);
  }

  /** One entry for each store that holds a location of the table, and vends. */
  async forTable(caller: Caller, table: Table): Promise<StoreCredentials[]> {
    if (!this.enabled) return [];
    authorize(caller, table, 'read');
    return this.#vend(caller, await liveLocations(this.#db, table.id), isAllowed(caller, table, 'write'));
  }

  /** For a staged create, by the caller who has just reserved these. */
  forReservations(caller: Caller, reservations: readonly Reservation[]): Promise<StoreCredentials[]> {
    return this.#vend(caller, reservations, true);
  }

  async #vend({ principal }: Caller, held: readonly Reservation[], write: boolean): Promise<StoreCredentials[]> {
    const vended: StoreCredentials[] = [];
    for (const store of this.stores.all) {
      const locations = held.map(({ resolved }) => resolved).filter((location) => this.stores.at(location) === store);
      if (!store.vending || locations.length === 0) continue;
      vended.push({
        ...(await this.#cached(store.vending, principal, locations, write)),
        store: store.name,
        locations,
      });
    }
    return vended;
  }

  #cached(vending: Vending, principal: string, locations: string[], write: boolean): Promise<VendedCredentials> {
    const key = JSON.stringify([principal, write, locations]);
    let cached = this.#cache.get(key);
    if (!cached) {
      cached = vending.vend(principal, locations, write);
      this.#cache.set(key, cached, { ttl: Math.floor(vending.lifetime / 2) });
      cached.catch(() => this.#cache.delete(key));
    }
    return cached;
  }
}
