// The one place that deletes a table's files.

import type { Queryable } from '../../db/database.js';
import { readRows, withParents } from '../../db/entity-rows.js';
import { asTable, blocksDeletion, type Table, whyMirrored } from '../../model/entity.js';
import { conflict } from '../../model/errors.js';
import { isOnDisk } from '../../model/location.js';
import type { DeletingStorage } from '../../storage/deleting.js';
import { liesBelow } from '../../storage/file-set.js';
import { forEachInParallel } from '../../support/parallel.js';
import type { Task } from '../../tasks/task.js';
import { checkBoundaries, refuseSharedFolder } from '../claims.js';
import { refuseIfGcDisabled } from '../gc-enabled.js';
import { verifyLocation } from '../identity.js';
import type { References } from '../references/references.js';
import type { LedgerRow } from '../rows.js';
import type { LocationServices } from '../services.js';
import { markUncertain } from '../transitions.js';
import type { Deletions } from './deletions.js';
import { type Deletion, finishBatch, type QueuedFile } from './queue.js';
import { TakenUpFiles } from './taken-up.js';

const PARALLEL_LOOKS = 32;

export interface GateServices extends LocationServices {
  readonly storage: DeletingStorage;
  readonly references: References;
  readonly deletions: Deletions;
}

/** One worker's turn at one location. */
export interface Turn {
  readonly task: Task<null>;
  readonly row: LedgerRow;
  /** Also aborts when the table's lock is lost. */
  readonly signal: AbortSignal;
}

/** With `id`, it is on the deletion's list. */
type BatchFile = QueuedFile & { readonly id?: number };

/** Undefined once it is dropped. */
export async function readLiveTable(db: Queryable, id: number | null): Promise<Table | undefined> {
  const rows = (await readRows(db, [id ?? 0])).filter((row) => row.drop_id === null);
  const entity = (await withParents(db, rows)).get(id ?? 0);
  return entity && asTable(entity);
}

/** Hadoop keeps a checksum beside each local file, and deletes the two together. A walk finds it by itself. */
function withChecksum({ id, location }: BatchFile): string[] {
  return id !== undefined && isOnDisk(location) ? [location, location.replace(/[^/]+$/, '.$&.crc')] : [location];
}

function isFolder({ location }: BatchFile): boolean {
  return location.endsWith('/');
}

/** In an object store, a folder's marker is deleted like any other object. */
function isLocalFolder(file: BatchFile): boolean {
  return isOnDisk(file.location) && isFolder(file);
}

export class Gate {
  readonly #services: GateServices;
  readonly #takenUp: TakenUpFiles;

  constructor(services: GateServices) {
    this.#services = services;
    this.#takenUp = new TakenUpFiles(services);
  }

  /**
   * Throws unless files may be deleted in a location at this moment: `gc.enabled` allows it, the storage is the one that
   * was claimed, the lease holds, and deletions are not paused. Returns the resolved location.
   */
  async check({ task, row, signal }: Turn): Promise<string> {
    const { db, boundaries } = this.#services;
    const resolved = await verifyLocation(this.#services, row, signal);
    // The server's settings and mounts may have changed since the claim.
    checkBoundaries(boundaries, resolved);
    await refuseSharedFolder(db, row.id, resolved);
    if (row.state === 'live') {
      const table = await readLiveTable(db, row.table_id);
      if (!table || blocksDeletion(table)) throw conflict('The table has just been dropped, or given gc.enabled=false');
      const mirrored = whyMirrored(table);
      if (mirrored) throw conflict(mirrored);
    } else await refuseIfGcDisabled(db, row);
    await task.confirm();
    signal.throwIfAborted();
    return resolved;
  }

  /** Deletes those of some files that may go. Returns how many stay for now, since other tables need them. */
  async deleteBatch(turn: Turn, deletion: Deletion, files: readonly BatchFile[]): Promise<number> {
    const { db, storage, references, deletions } = this.#services;
    const { row, signal } = turn;
    const place = { table_id: row.table_id, resolved: row.resolved ?? '' };
    const inside = files.filter(
      ({ location }) => liesBelow(place.resolved, location) || location === `${place.resolved}/`,
    );
    const present = await this.#findUnchanged(inside, signal);

    // The slow checks come first, so that little time passes between the quick ones and the deletion.
    if (!deletion.forced) await references.refresh(signal);
    const guarded = await deletions.guarded(
      deletion,
      present.found.map(({ location }) => location),
    );
    // A conversion moves files from the table's partitions, which the guard asks, to its manifests, which are read
    // here. In the other order, a conversion between the two would hide those files from both.
    const inUse = row.state === 'live' ? await this.#takenUp.since(deletion, signal) : undefined;
    const needless = present.found.filter(({ location }) => !inUse?.has(location) && !guarded.has(location));
    const locations = needless.map(({ location }) => location);
    const borrowed = deletion.forced ? new Set<string>() : await references.borrowed(place, locations);
    const going = needless.filter(({ location }) => !borrowed.has(location));

    const resolved = await this.check(turn);
    const plain = going.filter((file) => !isLocalFolder(file));
    await storage.deleteFiles(resolved, plain.flatMap(withChecksum), { signal }).catch(async (error) => {
      // A request that timed out may still be carried out, as a stale worker's may.
      await markUncertain(db, row.id);
      throw error;
    });
    for (const { location } of going.filter(isFolder)) await storage.removeEmptyDirectories(location);

    const counted = going.filter((file) => !isFolder(file));
    const bytes = counted.reduce((sum, { size = 0 }) => sum + size, 0);
    const kept = files.length - needless.length - present.missing;
    const finished = files.flatMap(({ id, location }) => (id === undefined || borrowed.has(location) ? [] : id));
    await db.transaction((tx) => finishBatch(tx, deletion.id, { files: counted.length, bytes, kept }, finished));
    return borrowed.size;
  }

  /** The last step of a reclaim. An adopted location keeps its folders while anything else lies there. */
  async removeFolders(turn: Turn): Promise<void> {
    const { storage } = this.#services;
    const resolved = await this.check(turn);
    if (turn.row.owned || (await storage.isEmpty(resolved, turn))) await storage.removeEmptyDirectories(resolved);
  }

  /** Fills in sizes, and leaves out files that are gone already or have been written anew since they were listed. */
  async #findUnchanged(
    files: readonly BatchFile[],
    signal: AbortSignal,
  ): Promise<{ found: BatchFile[]; missing: number }> {
    const looked: (BatchFile | undefined)[] = [...files];
    let missing = 0;
    const unsure = [...files.entries()].filter(
      ([, { size, modifiedAt }]) => size === undefined || modifiedAt !== undefined,
    );
    await forEachInParallel(unsure, PARALLEL_LOOKS, async ([i, file]) => {
      const now = await this.#services.storage.stat(file.location, { signal });
      if (!now) missing++;
      looked[i] =
        now && now.modifiedAt <= (file.modifiedAt ?? now.modifiedAt) ? { ...file, size: now.size } : undefined;
    });
    return { found: looked.filter((file) => file !== undefined), missing };
  }
}
