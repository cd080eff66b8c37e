import type { Transaction } from '../db/database.js';
import { entityChanges } from '../events/entity-changes.js';
import { record } from '../events/record.js';
import type { SnapshotChanges } from '../formats/iceberg/snapshot-changes.js';
import type { TableParts } from '../formats/table-format.js';
import { type LiveLocation, liveLocations, type Reservation } from '../ledger/reservations.js';
import { type MeasuredTable, sizesOfTables } from '../ledger/usage/store.js';
import { type Caller, systemCaller } from '../model/caller.js';
import { asTable, type Entity, type Table } from '../model/entity.js';
import { invalid, messageOf } from '../model/errors.js';
import { containerName, formatName, type Name } from '../model/names.js';
import { isTrue } from '../model/properties.js';
import type { Drops } from './drops.js';
import type { Expected, Visibility } from './entities.js';
import {
  checkNewName,
  checkSameCatalog,
  encodeContent,
  LostRace,
  retryLostRaces,
  updateEntity,
  updateTable,
} from './entity-writes.js';
import type { CommitAction } from './events.js';
import { type CatalogServices, runChangeHooks } from './services.js';
import { type CreateSteps, createTable, type NewTable, prepare } from './table-creation.js';
import { TablePaths } from './table-paths.js';
import { addsRows } from './usage/quota-rules.js';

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
  /** For a conversion, which must also tell the ledger. */
  readonly format?: string;
  /** Further locations for the table. The earlier ones stay reserved. */
  readonly reservations?: readonly Reservation[];
  /** For the event. */
  readonly detail?: SnapshotChanges;
}

/** Creates, loads and changes tables and views, whatever their format. */
export class CatalogTables {
  readonly #services: CatalogServices;
  readonly #drops: Drops;

  constructor(services: CatalogServices, drops: Drops) {
    this.#services = services;
    this.#drops = drops;
  }

  create(caller: Caller, request: NewTable, steps: CreateSteps = {}): Promise<Table> {
    // After a lost race, the name is looked up again.
    const found = [steps.found];
    return retryLostRaces(() =>
      createTable(this.#services, this.#drops, caller, request, { ...steps, found: found.pop() }),
    );
  }

  /** Reserves a table's paths, but not its name, for a later `create`. Returns the UUID to give that as `stagedAs`. */
  async stage(caller: Caller, request: NewTable, lifetime: number, steps: CreateSteps = {}): Promise<string> {
    const paths = this.paths(caller);
    try {
      const place = await (await prepare(this.#services, caller, request, steps, paths)).reserve();
      await steps.write?.(place);
      await this.#services.allocator.stage(paths.reservations, lifetime);
      return place.id;
    } catch (error) {
      await paths.abandon();
      throw error;
    }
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
  alter(caller: Caller, name: Name, change: (current: Table) => TableChanges, expected?: Expected): Promise<Table> {
    const { entities, formats } = this.#services;
    return retryLostRaces(async () => {
      const table = await entities.resolveTable(caller, name, 'write', expected);
      const changes = change(table);
      const { properties = table.properties, layout = table.layout, location = table.location } = changes;
      if (isTrue(properties.external) !== isTrue(table.properties.external)) {
        throw invalid('The property external is immutable, since it decides what a drop deletes');
      }
      const comment = changes.comment === undefined ? table.comment : (changes.comment ?? undefined);
      const after = { ...table, name: changes.name ?? name, comment, properties, layout, location };
      formats.get(table.format).checkAlter?.(table, after);

      const paths = this.paths(caller);
      try {
        const moves = location !== table.location;
        if (moves) {
          paths.live = await this.locations(table);
          await paths.reserve({ name, schema: table.parent, format: table.format, properties }, [location]);
        }
        const moved = { ...changes, location: moves ? (await paths.locate(location)).location : location };
        const commit = { table, changes: moved, reservations: paths.reservations };
        return (await this.commit(caller, [commit], { action: 'alter' }))[0] ?? table;
      } catch (error) {
        await paths.abandon();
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
    for (const [i, { table, format, detail }] of commits.entries()) {
      const move = moves[i];
      if (move) await this.#services.quotas.admit(move.parent, table);
      // A conversion's first snapshot names files that were there already.
      else if (!format && addsRows(detail)) await this.#services.quotas.admit(table);
    }
    // Every commit locks its tables in the order of their ids, so two commits cannot deadlock.
    const ordered = [...commits.entries()].sort(([, a], [, b]) => a.table.id - b.table.id);
    return this.#services.db.transaction(async (tx) => {
      const tables: Table[] = [];
      for (const [i, { table, changes, format, reservations = [], detail }] of ordered) {
        const content = { ...changes, format };
        const changed = moves[i]
          ? asTable(await updateEntity(tx, caller, table, encodeContent(content), moves[i]))
          : await updateTable(tx, caller, table, content);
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

  /** For a commit that gives a table further locations. */
  paths(caller: Caller): TablePaths {
    return new TablePaths(this.#services, caller);
  }

  /** The table's present location and its earlier ones. */
  locations(table: Pick<Table, 'id'>): Promise<LiveLocation[]> {
    return liveLocations(this.#services.db, table.id);
  }

  /** As last measured, by id. It lists no storage. */
  sizes(tables: readonly Pick<Table, 'id'>[]): Promise<Map<number, MeasuredTable>> {
    return sizesOfTables(
      this.#services.db,
      tables.map(({ id }) => id),
    );
  }

  async #planMove(
    caller: Caller,
    { table, changes }: TableCommit,
  ): Promise<{ name: Name; parent: Entity } | undefined> {
    const { name } = changes;
    if (!name || formatName(name) === formatName(table.name)) return undefined;
    checkNewName(name);
    checkSameCatalog(table.name, name);
    const schema = containerName(name.path.slice(0, -1));
    return { name, parent: await this.#services.entities.resolve(caller, schema, 'write') };
  }
}
