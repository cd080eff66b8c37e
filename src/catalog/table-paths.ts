import { isInDoubt } from '../ledger/abandon.js';
import type { LocationRequest } from '../ledger/allocator.js';
import { asReservation, markNotOwned, type Reservation, readPendingAt } from '../ledger/reservations.js';
import type { LedgerRow } from '../ledger/rows.js';
import type { Caller } from '../model/caller.js';
import { type Entity, enclosing } from '../model/entity.js';
import { checkLocation, contains, normalizeLocation } from '../model/location.js';
import type { Name } from '../model/names.js';
import { waitForCascadesAt } from './cascades.js';
import type { CatalogServices } from './services.js';

interface PathRequest extends Omit<LocationRequest, 'location'> {
  readonly schema: Entity;
  /** Takes over what an unfinished create of the same name has reserved at a path, which would block a second try. */
  readonly takeOver?: boolean;
}

/** The paths that one request wants for one table. They end in a create, a commit, a staged create or `abandon`. */
export class TablePaths {
  readonly reservations: Reservation[] = [];
  /** The locations that the table has already. */
  live: readonly Reservation[] = [];
  /** When the first inherited path was reserved. */
  stagedAt: number | undefined;
  readonly #services: CatalogServices;
  readonly #caller: Caller;
  /** Reserved by an earlier request, whose client may still commit. */
  readonly #inherited = new Set<Reservation>();
  readonly #resolved = new Map<string, Promise<string>>();
  readonly #replaced = new Map<string, string>();

  constructor(services: CatalogServices, caller: Caller) {
    this.#services = services;
    this.#caller = caller;
  }

  /** Storage is asked once for each path. */
  readonly resolve = (path: string): Promise<string> => {
    const key = normalizeLocation(path);
    const resolved = this.#resolved.get(key) ?? this.#services.storage.resolve(path);
    this.#resolved.set(key, resolved);
    return resolved;
  };

  /** The path to use in place of one that was asked for: the same, unless the provider has replaced it. */
  readonly placed = (path: string): string => this.#replaced.get(path) ?? path;

  /** Reserves each path that lies in none that the table has by then. For `undefined`, the provider chooses one. */
  async reserve(request: PathRequest, paths: readonly (string | undefined)[]): Promise<void> {
    for (const path of paths) {
      if (path !== undefined) {
        checkLocation(path);
        if (await this.holderOf(this.placed(path))) continue;
        await waitForCascadesAt(this.#services.db, this.#caller.signal, await this.resolve(path));
        if (request.takeOver && (await this.#takeOver(request, path))) continue;
      }
      const wanted = { ...request, location: path };
      const reservation = await this.#services.allocator.reserve(this.#caller, request.schema, wanted, this.resolve);
      this.reservations.push(reservation);
      if (path !== undefined && reservation.resolved !== (await this.resolve(path))) {
        this.#replaced.set(path, reservation.location.replace(/\/+$/, ''));
      }
    }
  }

  async holderOf(path: string, live = this.live): Promise<Reservation | undefined> {
    const resolved = await this.resolve(path);
    return [...live, ...this.reservations].find((held) => contains(held.resolved, resolved));
  }

  /** The ledger row that holds a reserved path, with the path as a table's record should spell it. */
  async locate(requested = ''): Promise<Reservation> {
    const path = this.placed(requested);
    const holder = await this.holderOf(path);
    if (!holder) throw new Error(`${path} lies in none of the table's locations`);
    return holder.resolved === (await this.resolve(path)) ? holder : { ...holder, location: path };
  }

  /** Takes up what an earlier request has reserved, if that is still pending for this name. */
  inherit(row: LedgerRow | undefined, name: Name): Reservation | undefined {
    const reservation = asReservation(row, name);
    if (!reservation) return undefined;
    this.reservations.push(reservation);
    this.#inherited.add(reservation);
    this.stagedAt ??= row?.created_at;
    return reservation;
  }

  /** Gives back what no table took, and never throws. What was inherited stays, unless its name has been taken. */
  async abandon({ nameTaken = false } = {}): Promise<void> {
    const { allocator } = this.#services;
    await allocator.abandon(this.reservations.filter((each) => !this.#inherited.has(each)));
    if (nameTaken) await allocator.abandon([...this.#inherited], 'name-taken');
  }

  async #takeOver({ schema, name, existingData }: PathRequest, path: string): Promise<boolean> {
    const { db } = this.#services;
    const row = await readPendingAt(db, enclosing(schema, 'catalog').id, await this.resolve(path));
    if (!row || !asReservation(row, name)) return false;
    // If the earlier create may have finished before a restore, a purge of this table must not take its files.
    const inDoubt = await isInDoubt(db, row);
    if (inDoubt) await markNotOwned(db, row.id);
    this.inherit(existingData || inDoubt ? { ...row, owned: 0 } : row, name);
    return true;
  }
}
