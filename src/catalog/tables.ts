import type { Transaction } from '../db/database.js';
import { entityChanges } from '../events/entity-changes.js';
import { record } from '../events/record.js';
import type { SnapshotChanges } from '../formats/iceberg/snapshot-changes.js';
import type { TableParts } from '../formats/table-format.js';
import type { LocationRequest } from '../ledger/allocator.js';
import type { Reservation } from '../ledger/placement.js';
import { type LedgerRow, rowsOfTable } from '../ledger/rows.js';
import { type Caller, systemCaller } from '../model/caller.js';
import { asTable, type Entity, type Table } from '../model/entity.js';
import { invalid, messageOf } from '../model/errors.js';
import { checkLocation } from '../model/location.js';
import { containerName, formatName, type Name } from '../model/names.js';
import { isTrue } from '../model/properties.js';
import { stringifyJson } from '../support/json.js';
import type { Drops } from './drops.js';
import type { Visibility } from './entities.js';
import {
  checkNewName,
  checkSameCatalog,
  encodeProperties,
  LostRace,
  retryLostRaces,
  updateEntity,
} from './entity-writes.js';
import type { CommitAction } from './events.js';
import { type CatalogServices, runChangeHooks } from './services.js';
import { type CreateSteps, createTable, type NewTable } from './table-creation.js';

/** What is left out stays as it is. */
export interface TableChanges extends TableParts {
  /** In the same catalog. */
  readonly name?: Name;
  readonly comment?: string | null;
  readonly location?: string;
}

/** One table's part in a commit. `table` comes from a resolve for `write`. */
export interface TableCommit {
  readonly table: Table;
  /** A new `location` must be one of the table's live locations or of `reservations`, or lie in one. */
  readonly changes: TableChanges;
  /** Further locations for the table. The earlier ones stay reserved. */
  readonly reservations?: readonly Reservation[];
  /** For the event. */
  readonly detail?: SnapshotChanges;
}

export type LiveLocation = Pick<LedgerRow, 'id' | 'location' | 'root'> & {
  readonly resolved: string;
  readonly owned: boolean;
};

/** Creates, loads and changes tables and views, whatever their format. */
export class CatalogTables {
  readonly #services: CatalogServices;
  readonly #drops: Drops;

  constructor(services: CatalogServices, drops: Drops) {
    this.#services = services;
    this.#drops = drops;
  }

  create(caller: Caller, request: NewTable, steps: CreateSteps = {}): Promise<Table> {
    return retryLostRaces(() => createTable(this.#services, this.#drops, caller, request, steps));
  }

  /** Resolves a table for reading, with what its format says has changed in the files. */
  async load(caller: Caller, name: Name, visibility?: Visibility): Promise<Table> {
    const table = await this.#services.entities.resolveTable(caller, name, 'read', visibility);
    let changes: TableParts | undefined;
    try {
      changes = await this.#services.formats.get(table.format).refresh?.(table, caller.signal);
      if (!changes) return table;
      const [refreshed] = await this.commit(systemCaller(caller.requestId), [{ table, changes }], {
        action: 'refresh',
      });
      return refreshed ?? table;
    } catch (error) {
      // Loads that race find the same change, and only one of them stores it.
      if (!(error instanceof LostRace)) {
        const fields = { table: formatName(name), error: messageOf(error) };
        this.#services.log.warn(fields, 'Cannot refresh a table from its files');
      }
      return { ...table, ...changes };
    }
  }

  /**
   * Changes a table as a person asks, subject to its format's `checkAlter`. A new location goes through the provider.
   * `change` is called again if someone else changes the table first.
   */
  alter(caller: Caller, name: Name, change: (current: Table) => TableChanges, visibility?: Visibility): Promise<Table> {
    const { entities, formats, allocator, storage } = this.#services;
    return retryLostRaces(async () => {
      const table = await entities.resolveTable(caller, name, 'write', visibility);
      const changes = change(table);
      const { properties = table.properties, layout = table.layout, location = table.location } = changes;
      if (isTrue(properties.external) !== isTrue(table.properties.external)) {
        throw invalid('The property external is immutable, since it decides what a drop deletes');
      }
      const comment = changes.comment === undefined ? table.comment : (changes.comment ?? undefined);
      const after = { ...table, name: changes.name ?? name, comment, properties, layout, location };
      formats.get(table.format).checkAlter?.(table, after);

      const reservations: Reservation[] = [];
      if (location !== table.location) {
        checkLocation(location);
        const resolved = await storage.resolve(location);
        if (!(await this.locations(table)).some((live) => live.resolved === resolved)) {
          const request = { name, format: table.format, properties, location };
          reservations.push(await allocator.reserve(caller, table.parent, request));
        }
      }
      try {
        const moved = { ...changes, location: reservations[0]?.location ?? location };
        const [altered] = await this.commit(caller, [{ table, changes: moved, reservations }], { action: 'alter' });
        return altered ?? table;
      } catch (error) {
        await allocator.abandon(reservations);
        throw error;
      }
    });
  }

  /**
   * Swaps in new versions of tables, all or none. Throws `LostRace` if one has changed since it was read, and
   * `unknown-outcome` if the database's reply was lost. After a failure the reservations are still pending.
   */
  async commit(
    caller: Caller,
    commits: readonly TableCommit[],
    options: { readonly action?: CommitAction; inTransaction?(tx: Transaction, tables: Table[]): Promise<void> } = {},
  ): Promise<Table[]> {
    const moves = await Promise.all(commits.map((commit) => this.#planMove(caller, commit)));
    // One order for all, so that two commits cannot wait for each other.
    const ordered = [...commits.entries()].sort(([, a], [, b]) => a.table.id - b.table.id);
    return this.#services.db.transaction(async (tx) => {
      const tables: Table[] = [];
      for (const [i, { table, changes, reservations = [], detail }] of ordered) {
        const { comment, location, properties, layout, data } = changes;
        const columns = {
          comment,
          location,
          properties: properties && encodeProperties(properties),
          layout: layout && stringifyJson(layout),
          data: data && stringifyJson(data),
        };
        const changed = asTable(await updateEntity(tx, caller, table, columns, moves[i]));
        for (const reservation of reservations) await this.#services.allocator.activate(tx, reservation, table.id);
        await runChangeHooks(this.#services, tx, table, changed);
        const action = moves[i] ? 'rename' : (options.action ?? 'commit');
        await record(tx, {
          caller,
          action: `${table.name.kind}.${action}`,
          subject: changed,
          detail: {
            from: moves[i] && formatName(table.name),
            moved:
              changed.location === table.location ? undefined : { before: table.location, after: changed.location },
            ...detail,
            ...entityChanges(table, changed),
          },
        });
        tables[i] = changed;
      }
      await options.inTransaction?.(tx, tables);
      return tables;
    });
  }

  /** Asks the provider for a location and claims it. It must end in a create, a commit, `stage` or `abandon`. */
  async reserve(caller: Caller, request: LocationRequest): Promise<Reservation> {
    checkNewName(request.name);
    return this.#services.allocator.reserve(caller, await this.#schemaOf(caller, request.name), request);
  }

  /** Keeps a reservation for a later request. Unless a table has taken it by then, it is abandoned. */
  stage(reservation: Reservation, timeToLive: number): Promise<void> {
    return this.#services.allocator.stage(reservation, timeToLive);
  }

  async findStaged(caller: Caller, name: Name, location: string): Promise<Reservation | undefined> {
    return this.#services.allocator.findStaged(await this.#schemaOf(caller, name), name, location);
  }

  /** Gives back those that no table took, with their files. It is safe after an unknown outcome, and never throws. */
  abandon(reservations: readonly Reservation[]): Promise<void> {
    return this.#services.allocator.abandon(reservations);
  }

  /** The table's present location and its earlier ones. */
  async locations(table: Pick<Table, 'id'>): Promise<LiveLocation[]> {
    return (await rowsOfTable(this.#services.db, table.id)).flatMap(({ id, state, location, resolved, root, owned }) =>
      state === 'live' && resolved !== null ? { id, location, resolved, root, owned: owned === 1 } : [],
    );
  }

  #schemaOf(caller: Caller, name: Name): Promise<Entity> {
    return this.#services.entities.resolve(caller, containerName(name.path.slice(0, -1)), 'write');
  }

  async #planMove(
    caller: Caller,
    { table, changes }: TableCommit,
  ): Promise<{ name: Name; parent: Entity } | undefined> {
    const { name } = changes;
    if (!name || formatName(name) === formatName(table.name)) return undefined;
    checkNewName(name);
    checkSameCatalog(table.name, name);
    return { name, parent: await this.#schemaOf(caller, name) };
  }
}
