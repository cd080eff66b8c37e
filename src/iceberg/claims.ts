import { withoutTrailingSlash } from '../formats/iceberg/edit.js';
import { ICEBERG } from '../formats/iceberg/kinds.js';
import { PATH_PROPERTIES } from '../formats/iceberg/properties.js';
import type { TableUpdate } from '../formats/iceberg/updates.js';
import type { ViewUpdate } from '../formats/iceberg/view-commit.js';
import { LocationTaken } from '../ledger/claims.js';
import type { Reservation } from '../ledger/placement.js';
import { readRow, rowsOfTable } from '../ledger/rows.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { conflict, invalid } from '../model/errors.js';
import { checkLocation, contains, selfAndAncestors } from '../model/location.js';
import { formatName, type Name } from '../model/names.js';
import { nonBlank, type Properties } from '../model/properties.js';
import { dotted } from './names.js';
import type { IcebergCore } from './services.js';

/** A staged table's further paths outlast its own location, so that no commit finds only some of its files. */
const EXTRA_PATH_GRACE_MS = 3_600_000;

/**
 * A staged table's UUID is the id of its grant. An expired grant of a folder with files leaves no row in the ledger, so
 * its UUID is given the version 8. That tells its commit from one that was never staged.
 */
export function uuidOfGrant({ id, owned }: Reservation): string {
  return owned ? id : `${id.slice(0, 14)}8${id.slice(15)}`;
}

export function grantOfUuid(uuid: string): string {
  return uuid.toLowerCase().replace(/^(.{14})8/, (_, start) => `${start}4`);
}

/**
 * The locations that one request asks for on behalf of one table or view. Each goes through the provider and the
 * ledger, unless it lies in one that the table has already. They end in a transaction, `stage` or `abandon`.
 */
export class Claims {
  readonly reservations: Reservation[] = [];
  /** The table as it is now, if it exists. */
  table: Table | undefined;
  /** What the provider is shown. */
  properties: Properties = {};
  readonly #core: IcebergCore;
  readonly #caller: Caller;
  readonly #name: Name;
  /** Staged by an earlier request, whose client may still commit. */
  readonly #borrowed = new Set<Reservation>();
  readonly #placed = new Map<string, string>();

  constructor(core: IcebergCore, caller: Caller, name: Name) {
    this.#core = core;
    this.#caller = caller;
    this.#name = name;
  }

  /** Returns the location to use, which the provider may have chosen. `existingData` adopts it as it is. */
  async place(requested: string | undefined, existingData = false): Promise<string> {
    if (requested === undefined) return withoutTrailingSlash((await this.#reserve(undefined, false)).location);
    checkLocation(requested);
    if (await this.covers(requested)) return requested;
    const known = this.#placed.get(requested);
    if (known) return known;
    // A create that failed on the client has left its grant, which must not stand in the way of the next try.
    const staged = existingData
      ? undefined
      : await this.#core.catalog.tables.findStaged(this.#caller, this.#name, requested);
    if (staged) this.#borrow(staged);
    const { location, resolved } = staged ?? (await this.#reserve(requested, existingData));
    if (resolved === (await this.#core.storage.resolve(requested))) return requested;
    this.#placed.set(requested, withoutTrailingSlash(location));
    return withoutTrailingSlash(location);
  }

  /** Returns `properties` itself unless the provider replaces a path. */
  async placeProperties(properties: Properties, existingData = false): Promise<Properties> {
    let placed = properties;
    const keys = PATH_PROPERTIES.filter((key) => nonBlank(properties[key]));
    // The shorter first, since it may hold the longer.
    for (const key of keys.sort((a, b) => String(properties[a]).length - String(properties[b]).length)) {
      const path = await this.place(properties[key], existingData);
      if (path !== properties[key]) placed = { ...placed, [key]: path };
    }
    return placed;
  }

  /** Places every path that some updates name, since files may lie even in one that a later update replaces. */
  async placeUpdates<U extends TableUpdate | ViewUpdate>(updates: readonly U[]): Promise<readonly U[]> {
    const placed = [...updates];
    for (const [i, update] of updates.entries()) {
      if (update.action !== 'set-location') continue;
      const location = await this.place(update.location);
      if (location !== update.location) placed[i] = { ...update, location };
    }
    for (const [i, update] of updates.entries()) {
      if (update.action !== 'set-properties') continue;
      const properties = await this.placeProperties(update.updates);
      if (properties !== update.updates) placed[i] = { ...update, updates: properties };
    }
    return placed.every((update, i) => update === updates[i]) ? updates : placed;
  }

  async covers(location: string, table = this.table): Promise<boolean> {
    const resolved = await this.#core.storage.resolve(location);
    const live = table ? await this.#core.catalog.tables.locations(table) : [];
    return [...live, ...this.reservations].some((held) => contains(held.resolved, resolved));
  }

  /**
   * Takes up the grant of a staged create, which the table's UUID names. A path would not do as its name: after the
   * grant has expired and its files are gone, another staged create may be given the same path.
   */
  async resumeStaged(uuid: string): Promise<void> {
    const grant = grantOfUuid(uuid);
    const row = await readRow(this.#core.db, grant);
    if (!row && grant === uuid.toLowerCase()) return;
    if (!row) throw this.#expired();
    const { id, state, location, resolved, owned } = row;
    if (state !== 'pending' || row.table_name !== formatName(this.#name) || location === null || resolved === null) {
      throw this.#expired();
    }
    this.#borrow({ id, location, resolved, owned: owned === 1 });
  }

  /**
   * For a create whose client has written files already. Refuses a path that was emptied for an abandoned create since
   * this one was staged, or ever if it has no grant. Call it once every path is claimed, when no more can be emptied.
   */
  async refuseIfEmptied(): Promise<void> {
    const { db } = this.#core;
    const [grant] = this.#borrowed;
    const stagedAt = (grant && (await readRow(db, grant.id))?.created_at) ?? 0;
    const paths = this.reservations.flatMap(({ resolved }) => selfAndAncestors(resolved));
    const emptied = await db.sql
      .selectFrom('ledger')
      .select('id')
      .where('state', '=', 'released')
      .where('resolved', 'in', paths)
      .where('reason', '=', 'abandoned')
      .where('purge', '=', 1)
      .where('ended_at', '>=', stagedAt)
      .limit(1)
      .executeTakeFirst();
    if (emptied) throw this.#expired();
  }

  /** A table that moved, was dropped and is now registered still has files in the places that it left. */
  async placeEarlierLocations(): Promise<void> {
    const { db } = this.#core;
    const kept = await db.sql
      .selectFrom('ledger')
      .select('table_id')
      .where('state', '=', 'kept')
      .where('resolved', '=', this.reservations[0]?.resolved ?? '')
      .executeTakeFirst();
    for (const { state, location } of kept?.table_id ? await rowsOfTable(db, kept.table_id) : []) {
      if (state === 'kept' && location !== null) await this.place(location, true);
    }
  }

  /** For a create: the one that holds the table's location comes first, and gives the record that location. */
  async startingAt(location: string): Promise<Reservation[]> {
    const resolved = await this.#core.storage.resolve(location);
    const holds = (reservation: Reservation): boolean => contains(reservation.resolved, resolved);
    const own = this.reservations
      .filter(holds)
      .map((each) => (each.resolved === resolved ? each : { ...each, location }));
    return [...own, ...this.reservations.filter((each) => !holds(each))];
  }

  async stage(timeToLive: number): Promise<void> {
    for (const [i, reservation] of [...this.reservations.entries()].reverse()) {
      await this.#core.catalog.tables.stage(reservation, timeToLive + (i > 0 ? EXTRA_PATH_GRACE_MS : 0));
    }
  }

  /** Gives back what no table took. A staged grant is spared unless `all` says that it can never be committed. */
  abandon(all = false): Promise<void> {
    return this.#core.catalog.tables.abandon(this.reservations.filter((each) => all || !this.#borrowed.has(each)));
  }

  #expired(): Error {
    return conflict(`The staged create of ${dotted(this.#name)} has expired, or has been used. Create the table again`);
  }

  #borrow(reservation: Reservation): void {
    this.reservations.push(reservation);
    this.#borrowed.add(reservation);
  }

  async #reserve(location: string | undefined, existingData: boolean): Promise<Reservation> {
    const request = { name: this.#name, format: ICEBERG, properties: this.properties, location, existingData };
    const reservation = await this.#core.catalog.tables.reserve(this.#caller, request).catch((error) => {
      // Clients read a 409 as "the table exists" on a create, and as "try again" on a commit.
      throw error instanceof LocationTaken ? invalid(error.message) : error;
    });
    this.reservations.push(reservation);
    return reservation;
  }
}
