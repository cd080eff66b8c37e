import { randomUUID } from 'node:crypto';
import type { CreateSteps } from '../catalog/table-creation.js';
import {
  commitTable,
  type Moment,
  newTable,
  type TableChange,
  type TableDefinition,
  tableFromUpdates,
} from '../formats/iceberg/commit.js';
import { refuseExpiredSources } from '../formats/iceberg/expired-sources.js';
import { tableKind, viewKind } from '../formats/iceberg/kinds.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import { pathsOfProperties, pathsOfUpdates, placeUpdates } from '../formats/iceberg/paths.js';
import type { TableUpdate } from '../formats/iceberg/updates.js';
import type { ViewMetadata } from '../formats/iceberg/view.js';
import {
  commitView,
  newView,
  type ViewChange,
  type ViewDefinition,
  type ViewUpdate,
} from '../formats/iceberg/view-commit.js';
import { asReservation, type Reservation, readPendingAt, readStaged } from '../ledger/reservations.js';
import { contextOf } from '../ledger/rows.js';
import type { Caller } from '../model/caller.js';
import { enclosing } from '../model/entity.js';
import { conflict, invalid, LakewardenError, messageOf } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import type { Properties } from '../model/properties.js';
import { firstRepeat } from '../support/first-repeat.js';
import { type Change, Commits, type InTransaction, type PointerSwap } from './commits.js';
import { Creation, type MayOwn } from './creation.js';
import { MetadataStore } from './metadata-store.js';
import { dotted, NameTaken } from './names.js';
import { NamespaceLocations } from './namespace-locations.js';
import { refuseIfOutdated } from './outdated.js';
import { type Loaded, Relations } from './relations.js';
import type { IcebergCore } from './services.js';

export type LoadedTable = Loaded<TableMetadata>;

/** The table has had another commit since the metadata file that an exact commit was planned on. */
export class StaleBase extends LakewardenError {
  constructor(name: Name) {
    super('conflict', `The table ${formatName(name)} has changed since it was read`);
  }
}

export interface ExactCommit {
  /** The `metadataLocation` that the updates were planned on. */
  readonly base: string;
  readonly updates: readonly TableUpdate[];
  /**
   * Says whether the updates are still right for newer metadata. Other commits of this server wait meanwhile, so that
   * a busy table cannot starve this one. It is asked again if another server commits first.
   */
  rebase?(current: LoadedTable): Promise<boolean>;
  /** Runs in the transaction that swaps the pointer, and refuses the commit by throwing. */
  readonly inTransaction?: InTransaction;
}

function moment(): Moment {
  return { now: Date.now(), uuid: randomUUID() };
}

function creates({ requirements }: TableChange): boolean {
  return requirements.some(({ type }) => type === 'assert-create');
}

function toChange(name: Name, { requirements, updates }: TableChange): Change<TableMetadata, TableUpdate> {
  return {
    name,
    updates,
    apply(base, placed) {
      const metadata = commitTable(base.metadata, base.metadataLocation, { requirements, updates: placed }, moment());
      refuseExpiredSources(base.metadata, placed);
      return metadata;
    },
  };
}

function only<T>([first]: readonly T[]): T {
  if (first === undefined) throw new Error('A commit of one change has no result');
  return first;
}

/** Iceberg tables and views, on the catalog's records and its ledger. */
export class Iceberg {
  readonly tables: Relations<TableMetadata>;
  readonly views: Relations<ViewMetadata>;
  readonly namespaceLocations: NamespaceLocations;
  readonly #tableCreation: Creation<TableMetadata>;
  readonly #viewCreation: Creation<ViewMetadata>;
  readonly #tableCommits: Commits<TableMetadata, TableUpdate>;
  readonly #viewCommits: Commits<ViewMetadata, ViewUpdate>;
  readonly #core: IcebergCore;
  readonly #stagedCreateLifetime: number;

  constructor(core: IcebergCore, stagedCreateLifetime: number) {
    this.tables = new Relations(core, new MetadataStore(tableKind, core));
    this.views = new Relations(core, new MetadataStore(viewKind, core));
    this.namespaceLocations = new NamespaceLocations(core);
    this.#tableCreation = new Creation(core, this.tables);
    this.#viewCreation = new Creation(core, this.views);
    this.#tableCommits = new Commits(core, this.tables);
    this.#viewCommits = new Commits(core, this.views);
    this.#core = core;
    this.#stagedCreateLifetime = stagedCreateLifetime;
  }

  async create(
    caller: Caller,
    name: Name,
    definition: TableDefinition,
    location?: string,
    found?: CreateSteps['found'],
  ): Promise<LoadedTable> {
    return this.#tableCreation.create(caller, name, newTable(definition, moment()), location, found);
  }

  /** Reserves a location for a table that a later commit creates. The name stays free until then. */
  async stage(caller: Caller, name: Name, definition: TableDefinition, location?: string): Promise<TableMetadata> {
    return this.#tableCreation.stage(
      caller,
      name,
      newTable(definition, moment()),
      location,
      this.#stagedCreateLifetime,
    );
  }

  /** What the staged create with this UUID still holds, its own location first. `properties` name its further paths. */
  async stagedLocations(caller: Caller, name: Name, uuid: string, properties?: Properties): Promise<Reservation[]> {
    const { catalog, db, storage } = this.#core;
    const own = await readStaged(db, uuid);
    if (!own || !asReservation(own, name)) return [];
    const { schema } = await catalog.entities.resolveNew(caller, name);
    if (enclosing(schema, 'catalog').id !== own.catalog_id) return [];
    const paths = pathsOfProperties(properties ?? contextOf(own).tableProperties);
    const further = paths.map(async (path) => readPendingAt(db, own.catalog_id, await storage.resolve(path)));
    return [own, ...(await Promise.all(further))].flatMap((row) => asReservation(row, name) ?? []);
  }

  register(caller: Caller, name: Name, metadataFile: string, overwrite = false): Promise<LoadedTable> {
    return this.#tableCreation.register(caller, name, metadataFile, overwrite);
  }

  /** Takes in a table or view whose first metadata file a client wrote, as those of the Hive Metastore do. */
  async publish(caller: Caller, name: Name, metadataFile: string, mayOwn: MayOwn): Promise<void> {
    const creation = name.kind === 'view' ? this.#viewCreation : this.#tableCreation;
    await creation.register(caller, name, metadataFile, false, mayOwn);
  }

  swapPointer(caller: Caller, name: Name, swap: PointerSwap): Promise<void> {
    return (name.kind === 'view' ? this.#viewCommits : this.#tableCommits).swapPointer(caller, name, swap);
  }

  /** Drops a table and keeps its files. The result holds every commit that was ever acknowledged. */
  async unregister(caller: Caller, name: Name): Promise<LoadedTable> {
    await this.tables.load(caller, name, 'write');
    const entity = await this.tables.drop(caller, name, false);
    try {
      return { ...(await this.tables.store.current(entity)), entity };
    } catch (cause) {
      const message = `${dotted(name)} is unregistered, but its last metadata file cannot be read: ${messageOf(cause)}`;
      throw new LakewardenError('unknown-outcome', message, { cause });
    }
  }

  async commit(caller: Caller, name: Name, change: TableChange): Promise<LoadedTable> {
    if (creates(change)) return this.#commitCreate(caller, name, change);
    return only(await this.#tableCommits.commit(caller, [toChange(name, change)]));
  }

  /** Throws `StaleBase` where an ordinary commit would apply its updates to the newer metadata. */
  async commitExact(caller: Caller, name: Name, exact: ExactCommit): Promise<LoadedTable> {
    const accept = async (current: LoadedTable): Promise<void> => {
      if (current.metadataLocation !== exact.base && !(await exact.rebase?.(current))) throw new StaleBase(name);
    };
    const change = { ...toChange(name, { requirements: [], updates: exact.updates }), accept };
    return this.#commitUpkeep(caller, change, exact.inTransaction);
  }

  /**
   * Commits the updates that `plan` works out from the newest metadata. Other commits of this server wait meanwhile,
   * so that a busy table cannot starve this one. It is asked again if another server commits first.
   */
  async commitOnNewest(
    caller: Caller,
    name: Name,
    plan: (current: LoadedTable) => Promise<readonly TableUpdate[]>,
    inTransaction?: InTransaction,
  ): Promise<LoadedTable> {
    const updates: TableUpdate[] = [];
    const accept = async (current: LoadedTable): Promise<void> => {
      updates.splice(0, updates.length, ...(await plan(current)));
    };
    const change = { ...toChange(name, { requirements: [], updates }), accept };
    return this.#commitUpkeep(caller, change, inTransaction);
  }

  /** Changes several tables, all or none. */
  async commitAll(caller: Caller, changes: readonly (TableChange & { readonly name: Name })[]): Promise<void> {
    const repeated = firstRepeat(changes.map(({ name }) => formatName(name)));
    if (repeated) throw invalid(`A transaction may name a table only once, but ${repeated} comes twice`);
    const [first, ...others] = changes;
    if (first && others.length === 0) return void (await this.commit(caller, first.name, first));
    if (changes.some(creates))
      throw invalid('A transaction over several tables cannot create one. Commit the create first');
    await this.#tableCommits.commit(
      caller,
      changes.map((change) => toChange(change.name, change)),
    );
  }

  async createView(
    caller: Caller,
    name: Name,
    definition: ViewDefinition,
    location?: string,
  ): Promise<Loaded<ViewMetadata>> {
    return this.#viewCreation.create(caller, name, newView(definition, moment()), location);
  }

  registerView(caller: Caller, name: Name, metadataFile: string, overwrite = false): Promise<Loaded<ViewMetadata>> {
    return this.#viewCreation.register(caller, name, metadataFile, overwrite);
  }

  async commitView(caller: Caller, name: Name, { requirements, updates }: ViewChange): Promise<Loaded<ViewMetadata>> {
    const apply: Change<ViewMetadata, ViewUpdate>['apply'] = (base, placed) =>
      commitView(base.metadata, { requirements, updates: placed }, Date.now());
    return only(await this.#viewCommits.commit(caller, [{ name, updates, apply }]));
  }

  /** A run is checked as it starts, but another catalog may have committed while it worked. */
  async #commitUpkeep(
    caller: Caller,
    change: Change<TableMetadata, TableUpdate>,
    inTransaction: InTransaction | undefined,
  ): Promise<LoadedTable> {
    await refuseIfOutdated(this.#core, caller, await this.tables.resolve(caller, change.name, 'write'));
    return only(await this.#tableCommits.commit(caller, [change], inTransaction));
  }

  async #commitCreate(caller: Caller, name: Name, { requirements, updates }: TableChange): Promise<LoadedTable> {
    if (requirements.length > 1)
      throw invalid('A commit that creates a table takes assert-create as its only requirement');
    const at = moment();
    const draft = tableFromUpdates(updates, at);
    const location = updates.findLast((update) => update.action === 'set-location')?.location;
    const request = { ...this.#tableCreation.describe(name, draft, location), paths: pathsOfUpdates(updates) };
    const steps = { stagedAs: draft['table-uuid'], clientWrote: draft.snapshots.length > 0 };
    try {
      return await this.#tableCreation.save(caller, request, steps, (place) => {
        const issued = location === undefined ? [{ action: 'set-location', location: place.location } as const] : [];
        return tableFromUpdates([...placeUpdates(updates, place.placed), ...issued], at);
      });
    } catch (error) {
      if (!(error instanceof NameTaken) || error.occupant !== 'Table') throw error;
      throw conflict(`Requirement failed: table already exists: ${dotted(name)}`);
    }
  }
}
