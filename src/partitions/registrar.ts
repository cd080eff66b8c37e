import type { Catalog } from '../catalog/catalog.js';
import type { Database } from '../db/database.js';
import { MAX_LISTED, record } from '../events/record.js';
import type { Boundaries } from '../ledger/claims.js';
import type { Caller } from '../model/caller.js';
import { conflict, LakewardenError, notFound } from '../model/errors.js';
import { isOnDisk, joinLocation } from '../model/location.js';
import type { Storage } from '../storage/storage.js';
import { chunks } from '../support/chunks.js';
import type { Log } from '../support/log.js';
import { type Pause, pacer } from '../support/pacing.js';
import { forEachInParallel } from '../support/parallel.js';
import { insertRows, renameRow, replaceRows, rowsOfDrafts } from './details.js';
import { toPartition } from './listing.js';
import { Placer, pathBelow } from './locations.js';
import type { ManagedTable } from './managed.js';
import { completeValues } from './registration.js';
import { describeValues, sortKeyOf } from './spec.js';
import { BATCH_SIZE, findPartitions, type StoredPartition } from './store.js';
import type { Partition, PartitionDraft, PartitionSpec, RegisterOptions } from './types.js';

export interface RegistrarServices {
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
  readonly catalog: Catalog;
  readonly log: Log;
}

/** Node has four threads for files, which other requests need too. */
const DIRECTORIES_AT_ONCE = 3;

function listed(rows: readonly StoredPartition[]): string[] {
  return rows.slice(0, MAX_LISTED).map(({ name }) => name);
}

/** One request's changes to the partitions of a table, where they may have locations. See `Partitions`. */
export class Registrar {
  readonly #services: RegistrarServices;
  readonly #caller: Caller;
  readonly #table: ManagedTable;
  readonly #placer: Placer;
  readonly #pause: Pause;

  private constructor(services: RegistrarServices, caller: Caller, table: ManagedTable, root: string) {
    this.#services = services;
    this.#caller = caller;
    this.#table = table;
    this.#placer = new Placer(services.storage, services.boundaries, table, root);
    this.#pause = pacer(caller.signal);
  }

  static async open(services: RegistrarServices, caller: Caller, table: ManagedTable): Promise<Registrar> {
    return new Registrar(services, caller, table, await services.storage.resolve(table.location));
  }

  async register(drafts: readonly PartitionDraft[], options: RegisterOptions): Promise<(Partition | undefined)[]> {
    const rows = await this.#rowsOf(drafts);
    if (options.forWriting) await this.#refuseDroppedFiles(rows);
    const overQuota = await this.#services.catalog.quotas.refusal(this.#table);
    const created = new Set<StoredPartition>();
    // An engine can repeat such a request after a failure, so other writers need not wait for all of it.
    for (const some of chunks(rows, options.forWriting && options.ifNotExists ? BATCH_SIZE : Infinity)) {
      for (const row of await this.#insert(some, options.ifNotExists, this.#placer.root, overQuota)) created.add(row);
    }
    if (options.forWriting) await this.#makeDirectories(created);
    const outcome: (Partition | undefined)[] = [];
    for (const row of rows) {
      if (outcome.push(created.has(row) ? toPartition(this.#table, row) : undefined) % 256 === 0) await this.#pause();
    }
    return outcome;
  }

  async registerAll(
    batches: AsyncIterable<readonly PartitionDraft[]> | Iterable<readonly PartitionDraft[]>,
  ): Promise<{ created: number; existed: number }> {
    const totals = { created: 0, existed: 0 };
    for await (const batch of batches) {
      for (const some of chunks(batch, BATCH_SIZE)) {
        const { size } = await this.#insert(await this.#rowsOf(some), true);
        totals.created += size;
        totals.existed += some.length - size;
      }
    }
    return totals;
  }

  async alter(drafts: readonly PartitionDraft[]): Promise<void> {
    const [caller, table] = [this.#caller, this.#table];
    const rows = await this.#rowsOf(drafts);
    if (rows.length === 0) return;
    const keepsPlace = new Set(rows.filter((_, i) => drafts[i]?.location === undefined));
    await this.#services.db.transaction(async (tx) => {
      await replaceRows(tx, table, rows, keepsPlace, this.#pause);
      const detail = { altered: rows.length, partitions: listed(rows) };
      await record(tx, { caller, action: 'partition.alter', subject: table, detail });
    });
  }

  async rename(from: PartitionSpec, to: PartitionSpec): Promise<void> {
    const [{ db }, caller, table] = [this.#services, this.#caller, this.#table];
    const values = completeValues(table, from);
    const [old] = (await findPartitions(db, table.id, [sortKeyOf(table.scheme, values) ?? ''])).values();
    if (!old) throw notFound('partition', describeValues(table.scheme, values));
    const placed = await this.#placer.place(completeValues(table, to), toPartition(table, old).location);
    await db.transaction(async (tx) => {
      await renameRow(tx, table, old, placed);
      const detail = { from: old.name, to: placed.name };
      await record(tx, { caller, action: 'partition.rename', subject: table, detail });
    });
  }

  #rowsOf(drafts: readonly PartitionDraft[]): Promise<StoredPartition[]> {
    return rowsOfDrafts(this.#table, this.#placer, drafts, this.#pause);
  }

  #insert(
    rows: readonly StoredPartition[],
    ifNotExists?: boolean,
    root?: string,
    overQuota?: Error,
  ): Promise<Set<StoredPartition>> {
    const [caller, table] = [this.#caller, this.#table];
    return this.#services.db.transaction(async (tx) => {
      const created = await insertRows(tx, table, rows, { ifNotExists, root, pause: this.#pause });
      if (overQuota && created.size > 0) throw overQuota;
      const detail = { created: created.size, existed: rows.length - created.size, partitions: listed([...created]) };
      await record(tx, { caller, action: 'partition.add', subject: table, detail });
      return created;
    });
  }

  async #refuseDroppedFiles(rows: readonly StoredPartition[]): Promise<void> {
    const folders = rows.map(({ directory, resolved }) => resolved ?? joinLocation(this.#placer.root, directory));
    const folder = await this.#services.catalog.deletions.firstPendingIn(this.#table.id, 'partition-drop', folders);
    if (folder === undefined) return;
    throw conflict(
      `${folder} still holds the files of a dropped partition, whose deletion is held up. The server's log says why`,
    );
  }

  /** The partitions are registered by now, so storage that the server may only read does not fail the request. */
  async #makeDirectories(rows: ReadonlySet<StoredPartition>): Promise<void> {
    const { storage, log } = this.#services;
    const { root } = this.#placer;
    try {
      // A missing root is storage that is away, and must go on looking so.
      if (rows.size === 0 || !isOnDisk(root) || !(await storage.directoryExists(root))) return;
      await forEachInParallel(rows, DIRECTORIES_AT_ONCE, async ({ directory, resolved }) => {
        const path = resolved ?? joinLocation(root, directory);
        // An empty directory is not worth a wait for the disk.
        if (pathBelow(root, path) !== undefined) await storage.makeDirectory(path, { durable: false });
      });
    } catch (error) {
      if (!(error instanceof LakewardenError)) throw error;
      log.warn({ location: root, error: error.message }, 'Cannot make the directory of a new partition');
    }
  }
}
