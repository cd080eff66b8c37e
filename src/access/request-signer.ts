import type { Database } from '../db/database.js';
import { liveLocations, type Reservation } from '../ledger/reservations.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { hasType, invalid } from '../model/errors.js';
import type { RequestToSign, SignedRequest, Stores } from '../storage/store-access.js';
import { authorize, isAllowed } from './authorize.js';

/** Signs the requests of a client that has no keys, if they stay within one table and the caller's role. */
export class RequestSigner {
  readonly #db: Database;
  readonly #stores: Stores;

  constructor(db: Database, stores: Stores) {
    this.#db = db;
    this.#stores = stores;
  }

  async forTable(caller: Caller, table: Table, request: RequestToSign): Promise<SignedRequest> {
    authorize(caller, table, 'read');
    return this.#sign(request, await liveLocations(this.#db, table.id), isAllowed(caller, table, 'write'));
  }

  /** For a staged create, by a caller who may finish it. */
  forReservations(reservations: readonly Reservation[], request: RequestToSign): Promise<SignedRequest> {
    return this.#sign(request, reservations, true);
  }

  /** A table may lie in several stores. Each signs only for its own address and its own share of the locations. */
  async #sign(request: RequestToSign, held: readonly Reservation[], write: boolean): Promise<SignedRequest> {
    let refusal: Error | undefined;
    const all = held.map(({ resolved }) => resolved);
    for (const store of new Set(all.map((location) => this.#stores.at(location)))) {
      if (!store.signing) continue;
      const locations = all.filter((location) => this.#stores.at(location) === store);
      try {
        return await store.signing.sign(request, locations, write);
      } catch (error) {
        if (!hasType(error, 'forbidden')) throw error;
        refusal ??= error;
      }
    }
    throw refusal ?? invalid('No store of this table signs requests. Turn on its setting remoteSigning');
  }
}
