// Snapshot expiry inside the server: plan, prove which files are free, then commit both at once.

import { type FreedFile, type FreedFiles, filesFreedBy, retainedPart } from '../formats/iceberg/files/freed.js';
import type { FileKind } from '../formats/iceberg/files/reachable.js';
import { type Expiry, planExpiry, type Retention } from '../formats/iceberg/files/retention.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import type { TableUpdate } from '../formats/iceberg/updates.js';
import { readMetadataOf } from '../iceberg/current-metadata.js';
import { type LoadedTable, StaleBase } from '../iceberg/iceberg.js';
import type { RunResult } from '../jobs/run.js';
import type { Caller } from '../model/caller.js';
import { blocksDeletion, disablesGc, type Table } from '../model/entity.js';
import { conflict, invalid } from '../model/errors.js';
import { formatName } from '../model/names.js';
import { plural } from '../support/plural.js';
import { checkMayDelete, GC_DISABLED, type MaintenanceContext } from './context.js';
import { type Deleter, liesBelow } from './deleter.js';

const MAX_PLANS = 10;
const MAX_FILES_LOGGED = 100;

export interface ExpiryRequest {
  readonly table: Table;
  readonly retention: Retention;
  /** Ages are counted from here in every plan. */
  readonly now: number;
  readonly dryRun: boolean;
  log(line: string): void;
}

interface Plan {
  readonly table: Table;
  readonly expiry: Expiry;
  readonly freed: FreedFiles;
  /** The table's resolved locations. */
  readonly directories: readonly string[];
}

export function gcDisabled(table: Table): Error {
  return invalid(`The snapshots of ${formatName(table.name)} cannot expire: ${GC_DISABLED}`);
}

function split({ freed, directories }: Plan): { inside: FreedFile[]; outside: FreedFile[] } {
  const inside: FreedFile[] = [];
  const outside: FreedFile[] = [];
  for (const file of freed.remaining()) {
    (directories.some((directory) => liesBelow(directory, file.location)) ? inside : outside).push(file);
  }
  return { inside, outside };
}

/** One run's expiry of one table. */
export class SnapshotExpiry {
  readonly #context: MaintenanceContext;
  readonly #deleter: Deleter;
  readonly #caller: Caller;
  readonly #request: ExpiryRequest;

  constructor(context: MaintenanceContext, deleter: Deleter, caller: Caller, request: ExpiryRequest) {
    this.#context = context;
    this.#deleter = deleter;
    this.#caller = caller;
    this.#request = request;
  }

  async run(): Promise<RunResult> {
    const { table, dryRun, log } = this.#request;
    for (let attempt = 1; attempt <= MAX_PLANS; attempt++) {
      const plan = await this.#plan();
      if (dryRun || plan.expiry.snapshots.length + plan.expiry.refs.length === 0) return this.#report(plan);
      const deletion = await this.#commit(plan);
      if (deletion === undefined) {
        log('The table changed meanwhile. Planning again');
        continue;
      }
      const result = this.#report(plan);
      const heldUp = await this.#deleter.wait(deletion, this.#caller.signal);
      if (heldUp) log(`The deletion is held up, and will be tried again until it is done: ${heldUp}`);
      return { ...result, ...(heldUp !== undefined && { deletionPending: true }) };
    }
    throw conflict(`What ${formatName(table.name)} retains changed ${MAX_PLANS} times meanwhile. Nothing was expired`);
  }

  #expiryOf(table: Table, metadata: TableMetadata): Expiry {
    const { retention, now, table: asked } = this.#request;
    if (table.id !== asked.id) throw conflict(`${formatName(table.name)} has been replaced by another table`);
    if (blocksDeletion(table) || disablesGc(metadata.properties)) throw gcDisabled(table);
    return planExpiry(metadata, retention, now);
  }

  async #plan(): Promise<Plan> {
    const { catalog, storage } = this.#context;
    const { signal } = this.#caller;
    const table = await catalog.entities.resolveTable(this.#caller, this.#request.table.name, 'write');
    const metadata = await readMetadataOf(storage, table, signal);
    const expiry = this.#expiryOf(table, metadata);
    const freed = await filesFreedBy(storage, metadata, expiry.snapshots, { signal });
    const directories = (await catalog.tables.locations(table)).map(({ resolved }) => resolved);
    return { table, expiry, freed, directories };
  }

  /**
   * Plans again on a newer version. If all that was planned may still go, only the new snapshots are read, so that
   * frequent writers cannot outrun a long expiry.
   */
  async #catchUp({ expiry, freed }: Plan, { entity, metadata }: LoadedTable): Promise<boolean> {
    const latest = this.#expiryOf(entity, metadata);
    const expired = new Set(latest.snapshots);
    if (JSON.stringify(expiry.refs) !== JSON.stringify(latest.refs)) return false;
    if (!expiry.snapshots.every((id) => expired.has(id))) return false;
    await freed.keepReachable(retainedPart(metadata, expiry.snapshots), { signal: this.#caller.signal });
    return true;
  }

  /** The key of the deletion that committed with the swap; undefined if the plan no longer holds. */
  async #commit(plan: Plan): Promise<string | undefined> {
    const { iceberg, db } = this.#context;
    const { table, expiry } = plan;
    await checkMayDelete(db);
    const updates: TableUpdate[] = [
      ...expiry.refs.map((name) => ({ action: 'remove-snapshot-ref' as const, 'ref-name': name })),
      { action: 'remove-snapshots', 'snapshot-ids': [...expiry.snapshots] },
    ];
    // Writers wait while a commit catches up, so most of that is done beforehand.
    const current = await iceberg.tables.load(this.#caller, table.name, 'write');
    if (current.entity.version !== table.version || current.entity.id !== table.id) {
      if (!(await this.#catchUp(plan, current))) return undefined;
    }
    let deletion: string | undefined;
    try {
      await iceberg.commitExact(this.#caller, table.name, {
        base: current.metadataLocation,
        updates,
        rebase: (newer) => this.#catchUp(plan, newer),
        inTransaction: async (tx) => {
          this.#caller.signal.throwIfAborted();
          deletion = await this.#deleter.schedule(tx, table, split(plan).inside);
        },
      });
    } catch (error) {
      if (error instanceof StaleBase) return undefined;
      throw error;
    }
    return deletion;
  }

  #report(plan: Plan): RunResult {
    const { dryRun, log } = this.#request;
    const { snapshots, refs } = plan.expiry;
    const { inside, outside } = split(plan);
    const list = (what: string, files: readonly FreedFile[]): void => {
      for (const { location } of files.slice(0, MAX_FILES_LOGGED)) log(`${what}: ${location}`);
      if (files.length > MAX_FILES_LOGGED) log(`${what}: ${plural(files.length - MAX_FILES_LOGGED, 'more file')}`);
    };
    const andRefs = refs.length > 0 ? ` and the refs ${refs.join(', ')}` : '';
    const verb = dryRun ? 'Would expire' : 'Expired';
    log(`${verb} ${plural(snapshots.length, 'snapshot')}${andRefs}, freeing ${plural(inside.length, 'file')}`);
    if (dryRun) list('Would delete', inside);
    list("Kept, as it lies outside the table's locations", outside);

    const count = (...kinds: FileKind[]): number => inside.filter(({ kind }) => kinds.includes(kind)).length;
    return {
      expiredSnapshots: snapshots.length,
      expiredRefs: refs.length,
      dataFiles: count('data'),
      deleteFiles: count('position-deletes', 'equality-deletes'),
      manifests: count('manifest'),
      manifestLists: count('manifest-list'),
      statisticsFiles: count('statistics'),
      filesOutside: outside.length,
      ...(dryRun && { dryRun }),
    };
  }
}
