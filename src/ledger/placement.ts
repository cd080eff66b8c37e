import type { Transaction } from '../db/database.js';
import { conflict, hasType, invalid, unavailable } from '../model/errors.js';
import { checkLocation, contains } from '../model/location.js';
import { checkSoleClaim, LocationTaken } from './claims.js';
import type { Issued } from './providers/ask-provider.js';
import { type ChainLocation, spell, withSuffix } from './providers/default-chain.js';
import { advancePending } from './rows.js';
import type { LocationServices } from './services.js';

/** A `pending` ledger row that has claimed its path. */
export interface Reservation {
  readonly id: string;
  readonly location: string;
  readonly resolved: string;
  /** It was empty when it was claimed, or its provider vouches for it. */
  readonly owned: boolean;
}

export type InsertRow = (tx: Transaction, claim?: Pick<Reservation, 'location' | 'resolved'>) => Promise<void>;

const MAX_SUFFIX_ATTEMPTS = 8;

/** A missing bucket is a fault in the request. As `not-found`, clients would take it for a missing table. */
function asBadLocation(error: unknown): never {
  throw hasType(error, 'not-found') ? invalid(error.message) : error;
}

/** Claims a path for one pending row, and finds out whether the table will own it. */
export class Placement {
  readonly #services: LocationServices;
  readonly #id: string;
  readonly #signal: AbortSignal;
  #insert: InsertRow | undefined;

  /** With `insert`, the row does not exist yet, and is written together with its first claim. */
  constructor(services: LocationServices, id: string, signal: AbortSignal, insert?: InsertRow) {
    this.#services = services;
    this.#id = id;
    this.#signal = signal;
    this.#insert = insert;
  }

  /** Exactly where the caller or the provider said. A register adopts its location even when it is empty. */
  async at({ location, owned }: Issued, register: boolean): Promise<Reservation> {
    const resolved = await this.#claim(location);
    const empty = !register && (await this.#isEmpty(resolved));
    const reservation = await this.#record(location, resolved, empty);
    // Files that a provider vouches for become the table's only with the table: a failed create leaves them.
    return { ...reservation, owned: empty || (!register && owned === true) };
  }

  /** At a path derived from names, where a segment that is in the way gets a suffix. */
  async derived(chain: ChainLocation): Promise<Reservation> {
    const base = await this.#services.storage.resolve(chain.base);
    let candidate = chain;
    for (let attempt = 0; attempt < MAX_SUFFIX_ATTEMPTS; attempt++) {
      const location = spell(candidate);
      let segment = chain.segments.length - 1;
      try {
        const resolved = await this.#claim(location, base);
        if (await this.#isEmpty(resolved)) return await this.#record(location, resolved, true);
      } catch (error) {
        // No suffix helps when the base itself is in the way.
        if (!(error instanceof LocationTaken) || contains(error.at, base)) throw error;
        const depth = error.at.slice(base.length).split('/').filter(Boolean).length;
        if (contains(base, error.at)) segment = Math.min(segment, depth - 1);
      }
      candidate = withSuffix(candidate, segment);
    }
    throw conflict(`No free location was found below ${chain.base}`);
  }

  async #claim(location: string, derivedFrom?: string): Promise<string> {
    const { db, storage, boundaries } = this.#services;
    checkLocation(location);
    const resolved = await storage.resolve(location);
    await db.transaction(async (tx) => {
      await checkSoleClaim(tx, boundaries, this.#id, resolved, derivedFrom);
      if (this.#insert) await this.#insert(tx, { location, resolved });
      else if (!(await advancePending(tx, this.#id, { location, resolved }))) throw givenUp(location);
    });
    this.#insert = undefined;
    return resolved;
  }

  #isEmpty(resolved: string): Promise<boolean> {
    return this.#services.storage.isEmpty(resolved, { signal: this.#signal }).catch(asBadLocation);
  }

  /** Ownership is on record before the caller can write a file, so that a crash leaks none. */
  async #record(location: string, resolved: string, owned: boolean): Promise<Reservation> {
    const { db, storage } = this.#services;
    if (owned) await storage.makeDirectory(resolved);
    const root = await storage.findRoot(resolved, { signal: this.#signal }).catch(asBadLocation);
    if (!(await advancePending(db, this.#id, { owned: Number(owned), root }))) throw givenUp(location);
    return { id: this.#id, location, resolved, owned };
  }
}

/** The server stalled, and not the client. As a conflict, clients would take it for a table that exists. */
export function givenUp(location: string): Error {
  return unavailable(`The grant of the location ${location} was given up before the request could use it. Try again`);
}

export function expired(location: string): Error {
  return conflict(`The grant of the location ${location} has expired, or has been used`);
}
