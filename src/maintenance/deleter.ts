import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Transaction } from '../db/database.js';
import { readRows } from '../db/entity-rows.js';
import { type FreedFile, FreedFiles } from '../formats/iceberg/files/freed.js';
import { readMetadataOf } from '../iceberg/current-metadata.js';
import { checkBoundaries } from '../ledger/claims.js';
import { verifyLocation } from '../ledger/delete-files.js';
import { systemCaller } from '../model/caller.js';
import { asTable, blocksDeletion, disablesGc, type Table } from '../model/entity.js';
import { conflict } from '../model/errors.js';
import { normalizeLocation, withSlash } from '../model/location.js';
import { formatName } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import type { Task, TaskOutcome } from '../tasks/task.js';
import type { TaskQueue } from '../tasks/task-queue.js';
import { deletionsPaused, type MaintenanceContext } from './context.js';

const FILES_PER_BATCH = 1000;
const WHILE_DROPPED = 10 * 60_000;

interface Payload {
  readonly tableId: number;
  /** The table's version after the swap. While it stands, nothing can have taken up the files again. */
  readonly version: number;
}

/** An S3 key is deleted as it is spelled, so both readings must lie below the directory. */
export function liesBelow(resolved: string, location: string): boolean {
  const prefix = withSlash(resolved);
  return location.startsWith(prefix) && normalizeLocation(location).startsWith(prefix);
}

/** Hadoop keeps a checksum beside each local file, and deletes the two together. */
function withChecksum(location: string): string[] {
  return location.startsWith('/') ? [location, location.replace(/[^/]+$/, '.$&.crc')] : [location];
}

/** Deletes the files that expiries have freed. The list commits with the expiry, and outlives a crash. */
export class Deleter {
  readonly #context: MaintenanceContext;
  readonly #queue: TaskQueue<Payload>;

  constructor(context: MaintenanceContext) {
    this.#context = context;
    this.#queue = context.tasks.register<Payload>({
      name: 'maintenance.delete',
      concurrency: 4,
      deletes: true,
      run: (task) => this.#run(task),
    });
  }

  /** Call it in the swap's transaction, after the swap. Returns the key of the deletion. */
  async schedule(tx: Transaction, table: Table, files: readonly FreedFile[]): Promise<string> {
    // The swap went by name, and another table may have taken that name.
    const [row] = await readRows(tx, [table.id]);
    if (row?.drop_id !== null || row.version === table.version)
      throw conflict(`${formatName(table.name)} has been replaced`);
    const key = randomUUID();
    for (const batch of chunks(files, FILES_PER_BATCH)) {
      await tx.sql
        .insertInto('freed_files')
        .values({ expiry: key, files: JSON.stringify(batch) })
        .execute();
    }
    await this.#queue.enqueue(tx, { tableId: table.id, version: row.version }, { key });
    return key;
  }

  /** Returns once a deletion has ended, or with the reason why it is held up. */
  async wait(key: string, signal: AbortSignal): Promise<string | undefined> {
    for (let pause = 2; ; pause = Math.min(pause * 1.3, 500)) {
      await sleep(pause, undefined, { signal });
      const status = (await this.#queue.status([key])).get(key);
      if (!status) return undefined;
      if (status.lastError) return status.lastError;
      if (await deletionsPaused(this.#context.db)) return 'deletions are paused';
      if (!status.running && status.dueAt > Date.now() + WHILE_DROPPED / 2) return 'the table has been dropped';
    }
  }

  async #run(task: Task<Payload>): Promise<TaskOutcome> {
    const { db, storage, catalog, log } = this.#context;
    const { signal, key, payload } = task;
    const rows = await db.sql
      .selectFrom('freed_files')
      .select(['id', 'files'])
      .where('expiry', '=', key)
      .orderBy('id')
      .execute();
    const batches = rows.map(({ id, files }) => ({ id, files: JSON.parse(files) as FreedFile[] }));
    const freed = new FreedFiles(storage);
    for (const { location, kind } of batches.flatMap(({ files }) => files)) await freed.add(location, kind);

    let checkedVersion = payload.version;
    for (const batch of batches) {
      if (await deletionsPaused(db)) return { runAgainIn: 0 };
      const entity = await catalog.entities.byId(systemCaller(key, signal), payload.tableId, 'write');
      if (!entity) {
        // While it can be undropped its record stays. After that, its files are the ledger's business.
        if ((await readRows(db, [payload.tableId])).length > 0) return { runAgainIn: WHILE_DROPPED };
        break;
      }
      const table = asTable(entity);
      let allowed = !blocksDeletion(table);
      if (allowed && table.version !== checkedVersion) {
        const metadata = await readMetadataOf(storage, table, signal);
        allowed = !disablesGc(metadata.properties);
        await freed.keepReachable(metadata, { signal });
        checkedVersion = table.version;
      }
      if (!allowed) {
        log.warn({ table: formatName(table.name) }, 'gc.enabled=false was set after an expiry, so its files are kept');
        break;
      }
      await this.#delete(task, table, batch.files, freed);
      await db.sql.deleteFrom('freed_files').where('id', '=', batch.id).execute();
    }
    await db.sql.deleteFrom('freed_files').where('expiry', '=', key).execute();
    return undefined;
  }

  async #delete(task: Task<Payload>, table: Table, files: readonly FreedFile[], freed: FreedFiles): Promise<void> {
    const { storage, catalog, boundaries } = this.#context;
    const { signal } = task;
    for (const location of await catalog.tables.locations(table)) {
      const inside = files.map((file) => file.location).filter((file) => liesBelow(location.resolved, file));
      if (inside.length === 0) continue;
      const resolved = await verifyLocation(storage, location, signal);
      checkBoundaries(boundaries, resolved);
      const stillFree = inside.filter((file) => freed.has(file));
      await task.confirm();
      await storage.deleteFiles(resolved, stillFree.flatMap(withChecksum), { signal });
    }
  }
}
