import { randomUUID } from 'node:crypto';
import type { Insertable } from 'kysely';
import type { Transaction } from '../db/database.js';
import type { LedgerTable } from '../db/tables.js';
import type { Caller } from '../model/caller.js';
import { blocksDeletion, disablesGc, type Entity, enclosing } from '../model/entity.js';
import { conflict, invalid, messageOf } from '../model/errors.js';
import { checkLocation, normalizeLocation } from '../model/location.js';
import { formatName, identifierOf, type Name } from '../model/names.js';
import { type Properties, without } from '../model/properties.js';
import type { Storage } from '../storage/storage.js';
import type { TaskOutcome } from '../tasks/task.js';
import type { TaskQueue } from '../tasks/task-queue.js';
import { type Cause, endFailed, endUnfinished } from './abandon.js';
import { endKeptRows } from './overlaps.js';
import { givenUp, type InsertRow, placeAt, placeDerived } from './placement.js';
import { askProvider } from './providers/ask-provider.js';
import { DEFAULT_PROVIDER, followChain, spell } from './providers/default-chain.js';
import { providerNameOf } from './providers/providers.js';
import type { Reclaimer } from './reclaimer.js';
import {
  insertPending,
  lockExpired,
  lockPending,
  markLive,
  markStaged,
  postponeExpiry,
  type Reservation,
  readExpired,
} from './reservations.js';
import { type LedgerContext, readRow } from './rows.js';
import type { LocationServices } from './services.js';

export interface LocationRequest {
  /** The table or view. */
  readonly name: Name;
  readonly format: string;
  readonly properties: Properties;
  /** What the caller asks for. The provider may keep, replace or refuse it. */
  readonly location?: string;
  /** A register: the location holds the table's files already, and is adopted even if it is empty. */
  readonly existingData?: boolean;
}

const ROWS_AT_ONCE = 100;

/** Takes a location from the provider to the transaction that gives it to a table, or else gives it back. */
export class Allocator {
  readonly #services: LocationServices & { readonly reclaimer: Reclaimer };
  readonly #sweeps: TaskQueue<null>;
  /** Of a pending row that is not staged. */
  readonly #lifetime: number;
  /** A pending row expires soon after its server dies, and not while that server is still at work on it. */
  readonly #keepAlive = new Map<string, NodeJS.Timeout>();

  constructor(services: LocationServices, reclaimer: Reclaimer) {
    this.#services = { ...services, reclaimer };
    this.#lifetime = Math.ceil(2 * services.tasks.settings.lease);
    this.#sweeps = services.tasks.register<null>({ name: 'location.expire', concurrency: 1, run: () => this.#sweep() });
  }

  /** Starts the task that ends expired rows, on any server. */
  start(): Promise<void> {
    return this.#services.db.transaction((tx) => this.#sweeps.enqueue(tx, null, { key: 'all' }));
  }

  /** Every reservation must end in `activate`, `abandon` or `stage`. */
  async reserve(
    caller: Caller,
    schema: Entity,
    request: LocationRequest,
    resolve: Storage['resolve'],
  ): Promise<Reservation> {
    const catalog = enclosing(schema, 'catalog');
    const provider = providerNameOf(catalog.properties);
    const asks = provider !== DEFAULT_PROVIDER;
    const context = await this.#describe(caller, schema, request, asks);
    const id = randomUUID();
    const insert: InsertRow = (tx, claim) =>
      this.#insert(tx, {
        id,
        state: 'pending',
        provider: asks ? provider : null,
        table_name: formatName(request.name),
        catalog_id: catalog.id,
        context: JSON.stringify(context),
        created_at: Date.now(),
        ...claim,
      });
    // The row is stored before a provider is asked, so that a crash cannot lose what it issues. Without a provider,
    // the row is stored together with its claim, which saves a transaction.
    const row = { ...this.#services, id, signal: caller.signal, resolve, insert: asks ? undefined : insert };
    try {
      if (asks) await this.#services.db.transaction(insert);
      const issued = asks ? await askProvider(this.#services, id, catalog, context) : undefined;
      if (!issued) {
        const chain = followChain(context);
        if (chain.segments.length > 0) return await placeDerived(row, chain);
        return await placeAt(row, { location: spell(chain) }, request.existingData === true);
      }
      if (context.existingData && normalizeLocation(issued.location) !== normalizeLocation(request.location ?? '')) {
        throw invalid(
          `The location provider '${provider}' answered ${issued.location}, but the table's files are at ` +
            `${request.location}. A location with files can be kept or refused, but not replaced`,
        );
      }
      return await placeAt(row, issued, request.existingData === true);
    } catch (error) {
      await this.abandon([{ id }]);
      throw error;
    }
  }

  /** Keeps reservations for the commit of a staged create. Those that no table has taken in time are abandoned. */
  async stage(reservations: readonly Reservation[], lifetime: number): Promise<void> {
    for (const { id } of reservations) this.#stopKeepingAlive(id);
    await this.#services.db.transaction(async (tx) => {
      for (const reservation of reservations) {
        if (!(await markStaged(tx, reservation, lifetime))) throw givenUp(reservation.location);
      }
    });
  }

  /** Gives a reservation to a table, in the transaction that creates or changes it. */
  async activate(tx: Transaction, reservation: Reservation, tableId: number): Promise<void> {
    const { id, location, resolved, unused } = reservation;
    await markLive(tx, reservation, tableId, () =>
      this.#keepAlive.has(id)
        ? givenUp(location)
        : conflict(`The reservation of ${location} has expired, or has been used`),
    );
    if (!unused) await endKeptRows(tx, resolved);
    tx.afterCommit(() => this.#stopKeepingAlive(id));
  }

  /** Gives back those that no table took. It is safe after an unknown outcome, and never throws. */
  async abandon(reservations: readonly Pick<Reservation, 'id'>[], cause: Cause = 'failed'): Promise<void> {
    const { db, log, reclaimer } = this.#services;
    for (const { id } of reservations) {
      this.#stopKeepingAlive(id);
      try {
        if (await db.transaction((tx) => this.#end(tx, id, cause))) await reclaimer.settle(id);
      } catch (error) {
        log.warn({ allocationId: id, error: messageOf(error) }, 'A location that no table took is left to expire');
      }
    }
  }

  /** For an operator. Returns whether the row was pending. */
  abandonIn(tx: Transaction, id: string): Promise<boolean> {
    return this.#end(tx, id, 'operator');
  }

  close(): void {
    for (const id of this.#keepAlive.keys()) this.#stopKeepingAlive(id);
  }

  async #sweep(): Promise<TaskOutcome> {
    const { db, tasks } = this.#services;
    const expired = await readExpired(db, ROWS_AT_ONCE);
    for (const id of expired)
      await db.transaction(async (tx) => (await lockExpired(tx, id)) && this.#end(tx, id, 'expired'));
    return { runAgainIn: expired.length === ROWS_AT_ONCE ? 0 : tasks.settings.lease };
  }

  async #end(tx: Transaction, id: string, cause: Cause): Promise<boolean> {
    const { reclaimer } = this.#services;
    const row = (await lockPending(tx, id)) && (await readRow(tx, id));
    if (!row) return false;
    // Others can have written there only once the path was ready, and if the request that reserved it is over.
    const unfinished = row.root !== null && (row.staged_as !== null || (cause !== 'failed' && row.owned === 1));
    if (!unfinished) await endFailed(tx, reclaimer, row);
    else await endUnfinished(tx, reclaimer, row, cause);
    return true;
  }

  async #describe(caller: Caller, schema: Entity, request: LocationRequest, asks: boolean): Promise<LedgerContext> {
    const { location } = request;
    let existingData = request.existingData === true;
    if (location === undefined) {
      if (existingData) throw invalid('A table that is registered needs the location of its files');
    } else {
      checkLocation(location);
      // Replacing a location that holds files would orphan them. If it cannot be listed, the claim will say so.
      if (asks) existingData ||= !(await this.#services.storage.isEmpty(location, caller).catch(() => true));
    }
    return {
      tableIdentifier: identifierOf(request.name),
      format: request.format,
      tableProperties: { ...without(request.properties, 'location'), ...(location === undefined ? {} : { location }) },
      schemaProperties: schema.properties,
      catalogProperties: enclosing(schema, 'catalog').properties,
      existingData,
      principal: caller.principal,
      deletionBlocked: blocksDeletion(schema) || disablesGc(request.properties),
    };
  }

  async #insert(tx: Transaction, row: Insertable<LedgerTable>): Promise<void> {
    await insertPending(tx, { ...row, lifetime: this.#lifetime });
    tx.afterCommit(() => this.#startKeepingAlive(row.id));
  }

  #startKeepingAlive(id: string): void {
    const { db, tasks } = this.#services;
    const renew = (): Promise<void> => postponeExpiry(db, id, this.#lifetime);
    this.#keepAlive.set(id, setInterval(() => renew().catch(() => {}), tasks.settings.lease / 2).unref());
  }

  #stopKeepingAlive(id: string): void {
    clearInterval(this.#keepAlive.get(id));
    this.#keepAlive.delete(id);
  }
}
