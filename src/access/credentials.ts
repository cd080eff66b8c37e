import { LRUCache } from 'lru-cache';
import type { Database } from '../db/database.js';
import { liveLocations, type Reservation } from '../ledger/reservations.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import type { Stores, VendedCredentials, Vending } from '../storage/store-access.js';
import type { Log } from '../support/log.js';
import { authorize, isAllowed } from './authorize.js';

interface Issued extends VendedCredentials {
  /** Halfway through their life, in milliseconds since 1970. A client that asks then is sure to get later ones. */
  readonly renewAt: number;
}

/** All that a client needs in order to reach a table's files in one store. */
export interface StoreCredentials extends Issued {
  readonly store: string;
  readonly locations: readonly string[];
}

const MAX_CACHED = 10_000;
/** The part of their life for which the same credentials are handed out again. */
const REUSED = 1 / 4;

/** Hands out credentials that reach one table's locations, with the rights of the caller's role. */
export class CredentialVendor {
  readonly stores: Stores;
  /** Whether any store vends. */
  readonly enabled: boolean;
  readonly #db: Database;
  readonly #log: Log;
  readonly #warned = new Set<string>();
  readonly #cache = new LRUCache<string, Promise<Issued>>({ max: MAX_CACHED, perf: Date });

  constructor(db: Database, stores: Stores, log: Log) {
    this.#db = db;
    this.#log = log;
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

  #cached(vending: Vending, principal: string, locations: string[], write: boolean): Promise<Issued> {
    const key = JSON.stringify([principal, write, locations]);
    const cached = this.#cache.get(key);
    if (cached) return cached;
    const issuing: Promise<Issued> = vending.vend(principal, locations, write).then((vended) => {
      // A store may grant less time than the settings ask for.
      const lifetime = vended.expiresAt - Date.now();
      this.#cache.set(key, issuing, { ttl: Math.max(1, Math.floor(Math.min(lifetime, vending.lifetime) * REUSED)) });
      if (vended.warning && !this.#warned.has(vended.warning)) {
        this.#warned.add(vended.warning);
        this.#log.warn({}, vended.warning);
      }
      return { ...vended, renewAt: Math.floor(vended.expiresAt - lifetime / 2) };
    });
    this.#cache.set(key, issuing);
    issuing.catch(() => this.#cache.delete(key));
    return issuing;
  }
}
