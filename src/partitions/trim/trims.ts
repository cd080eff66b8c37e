// Trims tables of plain files: old partitions are unregistered at once, and the files in them go after a delay.

import { whyNotOwn } from '../../catalog/drop-plan.js';
import type { Transaction } from '../../db/database.js';
import { record } from '../../events/record.js';
import type { Draft } from '../../ledger/gate/deletions.js';
import { retentionOf } from '../../ledger/retention.js';
import { blocksDeletion, enclosing, type Table } from '../../model/entity.js';
import { unavailable } from '../../model/errors.js';
import { isOnDisk, joinLocation } from '../../model/location.js';
import { formatName } from '../../model/names.js';
import type { RunResult, TableWork } from '../../model/table-work.js';
import { formatDuration } from '../../support/duration.js';
import { FileCount } from '../../support/file-count.js';
import { forEachInParallel } from '../../support/parallel.js';
import { plural } from '../../support/plural.js';
import { shellWord } from '../../support/shell-word.js';
import { type ManagedTable, requireManaged } from '../managed.js';
import type { StoredPartition } from '../store.js';
import { PartitionWriter } from '../writer.js';
import { OldPartitions } from './old-partitions.js';
import { forgetTrimmed, namesForEvent, neededAgain, type TrimServices } from './trimmed.js';

declare module '../../events/record.js' {
  interface EventDetails {
    /** `filesGoAt` is absent if the files are kept. */
    'partition.trim': { run: string; trimmed: number; partitions: string[]; filesGoAt?: number };
  }
}

const PARALLEL_LISTINGS = 8;

interface PlainTrimOptions {
  readonly column: string;
  /** Partitions that end by this time go. */
  readonly cutoff: number;
  readonly includeAdopted: boolean;
  readonly dryRun: boolean;
}

/** One transaction's worth. `directories` are those, by sort key, whose files are in the draft. */
interface Batch {
  readonly rows: readonly StoredPartition[];
  readonly draft: Draft;
  readonly directories: Map<string, string>;
}

export class Trims {
  readonly #services: TrimServices;

  constructor(services: TrimServices) {
    const { db, catalog } = services;
    this.#services = services;
    catalog.drops.onForget((tableIds) => forgetTrimmed(db, tableIds));
    catalog.deletions.guards.set('retention', ({ id, table_id }, files) => neededAgain(db, table_id ?? 0, id, files));
  }

  /** How many partitions a trim would take. It asks no storage. */
  async countOld(table: Table, column: string, cutoff: number, signal: AbortSignal): Promise<number> {
    let count = 0;
    for await (const rows of new OldPartitions(requireManaged(table), column, cutoff).read(this.#services.db, signal)) {
      count += rows.length;
    }
    return count;
  }

  /** The caller holds the table's lock, so no repair runs meanwhile. */
  async trim(work: TableWork<PlainTrimOptions>): Promise<RunResult> {
    const { db, storage, catalog } = this.#services;
    const { caller, options, runId, log } = work;
    const { column, cutoff, dryRun } = options;
    const { signal } = caller;
    const table = requireManaged(work.table);
    const old = new OldPartitions(table, column, cutoff);
    const whyKept = await this.#whyFilesStay(table, options);
    const delay = retentionOf(enclosing(table, 'catalog').properties);
    const root = await storage.resolve(table.location);
    const [partitions, elsewhere, files] = [new FileCount('partition'), new FileCount('partition'), new FileCount()];
    const deletions: string[] = [];

    for await (const rows of old.read(db, signal)) {
      const batch: Batch = { rows, draft: catalog.deletions.draft(caller, table, 'retention'), directories: new Map() };
      if (!whyKept) await this.#list(batch, root, files, dryRun, signal);
      const taken = dryRun ? rows : await db.transaction((tx) => this.#unregister(tx, work, table, batch, delay));
      for (const { name } of taken) partitions.add(name);
      for (const { name, location } of taken) if (location !== null) elsewhere.add(name);
      if (taken.length < rows.length)
        log(`Left ${plural(rows.length - taken.length, 'partition')} that a writer changed meanwhile`);
      if (!dryRun) deletions.push(batch.draft.id);
    }

    const verb = dryRun ? 'Would trim' : 'Trimmed';
    log(`${verb} ${plural(partitions.files, 'partition')}: ${column} before ${new Date(cutoff).toISOString()}`);
    partitions.list(verb, log);
    old.undated.list('Left, as its value is null or not a date', log);
    const result = {
      partitions: partitions.files,
      files: files.files,
      bytes: files.bytes,
      partitionsLeft: old.undated.files,
    };
    if (partitions.files === 0) return { ...result, ...(dryRun && { dryRun }) };
    const later =
      delay > 0 ? `after ${formatDuration(delay)}` : 'at once and for good, since the catalog has no drop-retention';
    log(whyKept ? `The files stay: ${whyKept}` : `${dryRun ? 'Would delete' : 'Deleting'} ${files} ${later}`);
    if (!whyKept) elsewhere.list('The files stay, as the partition has a location of its own', log);
    if (dryRun) return { ...result, dryRun };
    if (whyKept || delay > 0) {
      log(`To undo this: lakewarden table trim ${shellWord(formatName(table.name))} --undo ${runId}`);
      return result;
    }
    for (const id of deletions) {
      const { heldUp } = await catalog.deletions.wait(id, signal);
      if (!heldUp) continue;
      log(`The deletion is held up, and will be tried again until it is done: ${heldUp}`);
      return { ...result, deletionPending: true };
    }
    return result;
  }

  async #whyFilesStay(table: Table, { includeAdopted, dryRun }: PlainTrimOptions): Promise<string | undefined> {
    if (blocksDeletion(table)) return 'gc.enabled=false forbids deleting them';
    const doubt = includeAdopted ? undefined : whyNotOwn(table, await this.#services.catalog.tables.locations(table));
    // A later trim sees only registered partitions, so it would not find these files.
    const remedy = dryRun ? 'add include-adopted' : 'undo this trim, and repeat it with include-adopted';
    return doubt && `${doubt}. To delete them, ${remedy}`;
  }

  /** Nothing proves that a partition's own location holds only its files, so those are not listed. */
  async #list(
    { rows, draft, directories }: Batch,
    root: string,
    files: FileCount,
    dryRun: boolean,
    signal: AbortSignal,
  ): Promise<void> {
    const { storage } = this.#services;
    await forEachInParallel(
      rows.filter(({ location }) => location === null),
      PARALLEL_LISTINGS,
      async ({ key, directory }) => {
        const path = joinLocation(root, directory);
        for await (const found of storage.walk(path, { signal })) {
          const own = found.filter(({ location, link }) => !link && !location.endsWith('/'));
          for (const { location, size } of own) files.add(location, size);
          if (own.length > 0) directories.set(key, path);
          if (!dryRun) await draft.add(own);
        }
      },
    );
    // A walk takes a missing directory for an empty one, and the files would then be forgotten, not deleted.
    if (directories.size === 0 && isOnDisk(root) && !(await storage.directoryExists(root, { signal }))) {
      throw unavailable(`The table's location ${root} is missing, so its files cannot be listed`);
    }
  }

  /** Leaves out a partition that was registered again since it was read. The gate then keeps its files. */
  async #unregister(
    tx: Transaction,
    { caller, runId: run }: TableWork<unknown>,
    table: ManagedTable,
    { rows, draft, directories }: Batch,
    delay: number,
  ): Promise<StoredPartition[]> {
    const writer = await PartitionWriter.open(tx, table);
    const now = await writer.find(rows.map(({ key }) => key));
    const taken = rows.flatMap(({ key, revision }) =>
      now.get(key)?.revision === revision ? (now.get(key) ?? []) : [],
    );
    if (taken.length === 0) return taken;
    const keys = taken.map(({ key }) => key);
    const trimmedAt = Date.now();
    await writer.remove(keys);
    await tx.sql
      .deleteFrom('trimmed_partitions')
      .where('table_id', '=', table.id)
      .where('sort_key', 'in', keys)
      .execute();
    const shared = { table_id: table.id, run, batch: draft.id, trimmed_at: trimmedAt };
    await tx.sql
      .insertInto('trimmed_partitions')
      .values(
        taken.map((row) => ({
          ...shared,
          sort_key: row.key,
          deletes_in: directories.get(row.key) ?? null,
          stored: JSON.stringify(row),
        })),
      )
      .execute();
    const deletes = keys.some((key) => directories.has(key));
    if (deletes) await draft.queue(tx, { delay });
    const detail = {
      run,
      trimmed: taken.length,
      partitions: namesForEvent(taken),
      filesGoAt: deletes ? trimmedAt + delay : undefined,
    };
    await record(tx, { caller, action: 'partition.trim', subject: table, detail });
    // The wait for this transaction may have outlasted the lease on the table's lock.
    caller.signal.throwIfAborted();
    return taken;
  }
}
