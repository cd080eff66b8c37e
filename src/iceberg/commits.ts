import { retryLostRaces } from '../catalog/entity-writes.js';
import type { TablePaths } from '../catalog/table-paths.js';
import type { TableCommit } from '../catalog/tables.js';
import type { Transaction } from '../db/database.js';
import { changesToRecord, ICEBERG, type Metadata } from '../formats/iceberg/kinds.js';
import { pathsOfProperties, pathsOfUpdates, placeUpdates } from '../formats/iceberg/paths.js';
import type { TableUpdate } from '../formats/iceberg/updates.js';
import type { ViewUpdate } from '../formats/iceberg/view-commit.js';
import type { Caller } from '../model/caller.js';
import { hasType, invalid } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import { KeyedQueue } from '../support/keyed-queue.js';
import type { MetadataFile } from './metadata-store.js';
import { asBadRequest } from './names.js';
import { draftOldMetadata } from './old-metadata.js';
import type { Loaded, Relations } from './relations.js';
import type { IcebergCore } from './services.js';

/** One table's or view's part in a commit. */
export interface Change<M, U> {
  readonly name: Name;
  readonly updates: readonly U[];
  /** Refuses a base by throwing. While it runs, no other commit of this server gets in between. */
  accept?(base: Loaded<M>): Promise<void>;
  /** Checks the requirements and applies the updates. It is called again if someone else commits first. */
  apply(base: Loaded<M>, updates: readonly U[]): M;
}

/** A commit by a client that writes its metadata files itself. */
export interface PointerSwap {
  /** The metadata file that the client started from. */
  readonly base: string;
  readonly file: string;
  /** The error for a table that has moved on to another file than `base`. */
  stale(current: string): Error;
}

export type InTransaction = (tx: Transaction) => Promise<void>;

interface Step<M> {
  readonly base: Loaded<M>;
  /** Undefined when nothing changes. */
  readonly next: MetadataFile<M> | undefined;
  readonly paths: TablePaths;
}

/** Load, check, apply, write a file, swap the pointer. */
export class Commits<M extends Metadata, U extends TableUpdate | ViewUpdate> {
  readonly #core: IcebergCore;
  readonly #relations: Relations<M>;
  readonly #queue = new KeyedQueue();

  constructor(core: IcebergCore, relations: Relations<M>) {
    this.#core = core;
    this.#relations = relations;
  }

  /** All or nothing. Any failure but `unknown-outcome` means that nothing was applied. */
  async commit(caller: Caller, changes: readonly Change<M, U>[], inTransaction?: InTransaction): Promise<Loaded<M>[]> {
    const parts = changes.map((change) => ({ change, paths: this.#core.catalog.tables.paths(caller) }));
    const attempt = async (): Promise<Step<M>[]> => {
      const steps: Step<M>[] = [];
      for (const { change, paths } of parts) steps.push(await this.#plan(caller, change, paths));
      if (inTransaction || steps.some(({ next }) => next)) await this.#swap(caller, steps, inTransaction);
      return steps;
    };
    const names = changes.map(({ name }) => formatName(name));
    const steps = await this.#queue
      .run(names, () => retryLostRaces(attempt))
      .catch(async (error) => {
        for (const { paths } of parts) await paths.abandon();
        throw error;
      });
    // The commit has landed, so nothing from here on may throw.
    for (const { next, paths } of steps) if (!next) await paths.abandon();
    return steps.map(({ base, next }) => ({ ...base, ...next }));
  }

  /** Points at a client's file, which is never deleted here. Sent again after it has landed, it changes nothing. */
  async swapPointer(caller: Caller, name: Name, swap: PointerSwap): Promise<void> {
    const { catalog } = this.#core;
    const { store } = this.#relations;
    const paths = catalog.tables.paths(caller);
    const attempt = async (): Promise<void> => {
      const base = await this.#relations.load(caller, name, 'write');
      if (base.metadataLocation === swap.file) return;
      if (base.metadataLocation !== swap.base) throw swap.stale(base.metadataLocation);
      const next = await store.readForeign(swap.file);
      store.kind.checkSuccessor(base.metadata, base.metadataLocation, next.metadata);
      await this.#reserveWritten(base, next, paths);
      await catalog.tables.commit(caller, [this.#toCommit({ base, next, paths })]);
      store.remember(base.entity, next);
    };
    await this.#queue.run([formatName(name)], () => retryLostRaces(attempt)).finally(() => paths.abandon());
  }

  /** The file is written already, so the provider may keep or refuse its new paths, but not replace them. */
  async #reserveWritten(base: Loaded<M>, next: MetadataFile<M>, paths: TablePaths): Promise<void> {
    const pathsOf = ({ location, properties }: M): string[] => [location, ...pathsOfProperties(properties)];
    const before = pathsOf(base.metadata);
    const wanted = pathsOf(next.metadata).filter((path) => !before.includes(path));
    const { name, parent: schema } = base.entity;
    paths.live = await this.#core.catalog.tables.locations(base.entity);
    await paths
      .reserve({ name, schema, format: ICEBERG, properties: next.metadata.properties }, wanted)
      .catch(asBadRequest);
    const replaced = wanted.find((path) => paths.placed(path) !== path);
    if (replaced) throw invalid(`The location provider would replace ${replaced}, which the metadata file names`);
    if (!(await paths.holderOf(next.metadataLocation))) {
      throw invalid(`The metadata file ${next.metadataLocation} lies outside the locations of ${formatName(name)}`);
    }
  }

  async #plan(caller: Caller, change: Change<M, U>, paths: TablePaths): Promise<Step<M>> {
    const base = await this.#relations.load(caller, change.name, 'write', { forCommit: true });
    await change.accept?.(base);
    // The updates are applied before any path is reserved, so that a commit that is refused costs the provider nothing.
    let metadata = change.apply(base, change.updates);
    const wanted = metadata === base.metadata ? [] : pathsOfUpdates(change.updates);
    if (wanted.length > 0) {
      const { name, parent: schema } = base.entity;
      paths.live = await this.#core.catalog.tables.locations(base.entity);
      const request = { name, schema, format: ICEBERG, properties: metadata.properties, takeOver: true };
      await paths.reserve(request, wanted).catch(asBadRequest);
      const updates = placeUpdates(change.updates, paths.placed);
      if (wanted.some((path) => paths.placed(path) !== path)) metadata = change.apply(base, updates);
    }
    const next = metadata === base.metadata ? undefined : this.#relations.store.draft(metadata, base);
    return { base, next, paths };
  }

  async #swap(caller: Caller, steps: readonly Step<M>[], inTransaction: InTransaction | undefined): Promise<void> {
    const { store } = this.#relations;
    const files = steps.flatMap(({ next }) => next ?? []);
    try {
      for (const file of files) await store.write(file);
      const commits = steps.map((step) => this.#toCommit(step));
      const drafts = await Promise.all(
        steps.map(({ base, next }) => next && draftOldMetadata(this.#core, caller, store.kind, base, next)),
      );
      await this.#core.catalog.tables.commit(caller, commits, {
        async inTransaction(tx) {
          for (const draft of drafts) await draft?.queue(tx, { withCommit: true });
          await inTransaction?.(tx);
        },
      });
    } catch (error) {
      if (!hasType(error, 'unknown-outcome')) {
        for (const file of files) await store.discard(file);
        throw error;
      }
      // All the pointers were swapped in one transaction, so if one table has its new file, they all do.
      const witness = steps.find(({ next }) => next);
      if (!witness?.next || !(await this.#relations.proveSwap(caller, witness.base.entity.name, witness.next)))
        throw error;
    }
    for (const { base, next } of steps) if (next) store.remember(base.entity, next);
  }

  /** A table that does not change takes part all the same, so that its requirements still hold at the swap. */
  #toCommit({ base, next, paths }: Step<M>): TableCommit {
    if (!next) return { table: base.entity, changes: {} };
    const { metadata, metadataLocation, stamp } = next;
    const { comment = null, ...record } = changesToRecord(this.#relations.store.kind, base.metadata, metadata);
    const location = metadata.location === base.metadata.location ? undefined : metadata.location;
    const changes = { ...record, comment, location, data: { metadataLocation, stamp } };
    const detail = this.#relations.store.kind.snapshotChanges?.(base.metadata, metadata);
    return { table: base.entity, changes, detail, reservations: paths.reservations };
  }
}
