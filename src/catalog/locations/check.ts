import { describeBorrowers } from '../../client/borrowers.js';
import { problems } from '../../client/endpoints/locations.js';
import { readFlag } from '../../db/flags.js';
import { HIVE } from '../../formats/hive/hive-format.js';
import { ICEBERG, pointerOf } from '../../formats/iceberg/kinds.js';
import { describeFork, findStrayMetadata } from '../../formats/iceberg/newer-metadata.js';
import { isInDoubt } from '../../ledger/abandon.js';
import { findStorageChange } from '../../ledger/identity.js';
import { measure, type Size } from '../../ledger/measure.js';
import { retryFailedReads } from '../../ledger/references/table-reads.js';
import { contextOf } from '../../ledger/rows.js';
import { heldUpDeletions, tablesWithQueuedTrims } from '../../ledger/search.js';
import type { Caller } from '../../model/caller.js';
import { isTable, type Table } from '../../model/entity.js';
import { messageOf } from '../../model/errors.js';
import { contains, isOnDisk } from '../../model/location.js';
import type { Name } from '../../model/names.js';
import { giveWay, type Pause, pacer, sortPaced } from '../../support/pacing.js';
import { forEachInParallel } from '../../support/parallel.js';
import { plural } from '../../support/plural.js';
import type { CatalogServices } from '../services.js';
import { findLostFiles } from './lost-files.js';
import type { LedgerEntry, LedgerFilter, LedgerReader } from './reader.js';
import { findUnclaimed } from './unclaimed.js';

export interface Finding {
  readonly problem: (typeof problems)[number];
  readonly location: string;
  readonly id?: string;
  readonly table?: string;
  readonly detail?: string;
  readonly size?: Size;
}

/** Milliseconds that one check spends on sizes, and again on looking for the files that tables need. */
const TIME_BUDGET = 60_000;
const PARALLEL = 16;
const PAGE_SIZE = 200;

/** For how many tables the check looks for the files that they need. `some` stops when its time is up. */
export type FileSearch = 'none' | 'some' | 'all';

/** Compares the ledger with the storage. It only reads. */
export class StorageCheck {
  readonly #services: CatalogServices;
  readonly #reader: LedgerReader;
  readonly #caller: Caller;
  readonly #catalog: Name | undefined;
  readonly #deadline = performance.now() + TIME_BUDGET;
  readonly #pause: Pause;
  readonly #findings: Finding[] = [];

  constructor(services: CatalogServices, reader: LedgerReader, caller: Caller, catalog: Name | undefined) {
    this.#services = services;
    this.#reader = reader;
    this.#caller = caller;
    this.#catalog = catalog;
    this.#pause = pacer(caller.signal, giveWay);
  }

  async run(files: FileSearch = 'some'): Promise<Finding[]> {
    const { db, references } = this.#services;
    // This refuses a caller who may not check, before any table is read for them.
    await this.#reader.list(this.#caller, { catalog: this.#catalog, limit: 1 });
    if (files !== 'none') {
      await retryFailedReads(db);
      // A table whose storage is down is reported below, to those who may see it.
      await references.refresh(this.#caller.signal).catch(() => this.#caller.signal.throwIfAborted());
    }
    await this.#forEach({}, async (entry) => {
      if (entry.neededBy.length > 0)
        this.#report(entry, 'borrowed', `holds files for ${describeBorrowers(entry.neededBy)}`);
    });
    const paused = (await readFlag(db, 'deletions-paused')) !== undefined;
    await this.#reportStuck(paused);
    await this.#reportLeftBehind();
    await this.#checkLiveTables(files, paused);
    await this.#reportUnclaimed();
    return sortPaced(
      this.#findings,
      (a, b) => problems.indexOf(a.problem) - problems.indexOf(b.problem) || a.location.localeCompare(b.location),
      this.#pause,
    );
  }

  /** Only the Iceberg tables and views that are outdated, or of which that cannot be told. */
  async icebergOnly(): Promise<Finding[]> {
    await this.#forEach({ state: 'live' }, async (entry) => {
      if (contextOf(entry).format === ICEBERG) await this.#checkPresence(entry);
    });
    return this.#findings.filter(({ problem }) => problem !== 'replaced');
  }

  /** Reclaims that fail, and those that only a pause of deletions holds up. */
  async #reportStuck(paused: boolean): Promise<void> {
    await this.#forEach({ stuck: true }, async (entry) => {
      const detail = `${entry.task?.phase} failed ${entry.task?.attempts} times: ${entry.task?.lastError}`;
      this.#report(entry, 'stuck', detail, entry.resolved ? await this.#measure(entry.resolved) : undefined);
    });
    if (!paused) return;
    for (const state of ['restorable', 'reclaiming'] as const) {
      await this.#forEach({ state }, async (entry) => {
        if (entry.task?.attempts !== 0 || entry.task.dueAt > Date.now() || !entry.purge || entry.data_deleted) return;
        this.#report(
          entry,
          'stuck',
          'is deleted as soon as deletions resume',
          await this.#measure(entry.resolved ?? ''),
        );
      });
    }
  }

  /** The files of creates that did not finish, and those that a drop has kept. */
  async #reportLeftBehind(): Promise<void> {
    await this.#forEach({ state: 'pending' }, async (entry) => {
      if (await isInDoubt(this.#services.db, entry)) await this.#checkUnfinished(entry);
    });
    await this.#forEach({ state: 'kept' }, async (entry) => {
      if (entry.reason === 'abandoned' && entry.in_doubt && (await this.#checkUnfinished(entry))) return;
      const byHand = entry.owned ? contextOf(entry).deletionBlocked && 'gc.enabled=false' : 'adopted';
      const detail = byHand ? `${byHand}: delete it by hand, if at all` : 'owned: `location reclaim` deletes it';
      this.#report(entry, 'kept', detail, await this.#measure(entry.resolved ?? ''));
    });
  }

  async #checkLiveTables(files: FileSearch, paused: boolean): Promise<void> {
    const { db } = this.#services;
    const heldUp = await heldUpDeletions(db);
    // A server that starts from a backup has deletions paused. It may have a trim queued that was undone after the backup.
    const trimmed = paused ? await tablesWithQueuedTrims(db) : undefined;
    const filesDeadline = files === 'all' ? Number.POSITIVE_INFINITY : performance.now() + TIME_BUDGET;
    const seen = new Set<number | null>();
    await this.#forEach({ state: 'live' }, async (entry) => {
      const isThere = await this.#checkPresence(entry);
      // What follows is about the table, which may have several locations.
      if (seen.has(entry.table_id)) return;
      seen.add(entry.table_id);
      const error = heldUp.get(entry.table_id ?? 0);
      if (error) this.#report(entry, 'stuck', `deleting files that it no longer needs failed: ${error}`);
      if (trimmed?.has(entry.table_id))
        this.#report(
          entry,
          'trimmed',
          'has trimmed files that are still to be deleted. `table trim --undo` keeps them',
        );
      if (isThere && files !== 'none') await this.#checkFiles(entry, filesDeadline);
    });
  }

  #measure(location: string): Promise<Size> {
    return measure(this.#services.storage, location, this.#deadline, this.#caller.signal);
  }

  async #forEach(filter: LedgerFilter, visit: (entry: LedgerEntry) => Promise<void>): Promise<void> {
    for (let after: string | undefined; ; ) {
      const page = await this.#reader.list(this.#caller, {
        ...filter,
        catalog: this.#catalog,
        after,
        limit: PAGE_SIZE,
      });
      await this.#pause();
      await forEachInParallel(page, PARALLEL, (entry) => this.#pause().then(() => visit(entry)));
      after = page.at(-1)?.id;
      if (!after) return;
    }
  }

  #report(entry: LedgerEntry, problem: Finding['problem'], detail: string, size?: Size): void {
    this.#findings.push({
      problem,
      location: entry.location ?? '',
      id: entry.id,
      table: entry.table_name,
      detail,
      size,
    });
  }

  /** Reports a create that may have finished after a backup, if it has files. Returns whether it did. */
  async #checkUnfinished(entry: LedgerEntry): Promise<boolean> {
    const size = entry.resolved === null ? undefined : await this.#measure(entry.resolved);
    if (!size || (size.files === 0 && size.complete)) return false;
    const detail = 'its create may have finished after a backup. The files stay: register the table under this name';
    this.#report(entry, 'unfinished', detail, size);
    return true;
  }

  /** Returns whether the location is there and can be read. */
  async #checkPresence(entry: LedgerEntry): Promise<boolean> {
    const { storage } = this.#services;
    const location = entry.location ?? '';
    try {
      const resolved = await storage.resolve(location);
      if (resolved !== entry.resolved) this.#report(entry, 'missing', `now leads to ${resolved}`);
      else if (!(await storage.directoryExists(resolved, this.#caller))) {
        // A Hive view has a location, but never a file.
        if (contextOf(entry).format === HIVE && (await this.#tableOf(entry))?.name.kind === 'view') return false;
        this.#report(
          entry,
          'missing',
          isOnDisk(resolved) ? 'no such directory' : 'no object has this prefix; it may never have been written',
        );
      } else {
        const change = await findStorageChange(this.#services, entry);
        if (change)
          this.#report(entry, 'replaced', `${change}. If the table's files are there now: \`location confirm\``);
        if (contextOf(entry).format === ICEBERG) await this.#checkMetadata(entry, resolved);
        return true;
      }
    } catch (error) {
      this.#reportFailure(entry, error);
    }
    return false;
  }

  #reportFailure(entry: LedgerEntry, error: unknown): void {
    this.#caller.signal.throwIfAborted();
    this.#report(entry, 'unreadable', messageOf(error));
  }

  async #checkFiles(entry: LedgerEntry, deadline: number): Promise<void> {
    const table = contextOf(entry).format === ICEBERG ? await this.#tableOf(entry) : undefined;
    if (!table) return;
    if (performance.now() >= deadline)
      return this.#report(entry, 'unchecked', 'no time was left to look for its files: add --full');
    try {
      const { missing, example, unreadable } = await findLostFiles(this.#services, table, this.#caller.signal);
      if (missing === 0 && unreadable === undefined) return;
      // A commit meanwhile may have had those files deleted, so the table's new version is checked instead.
      if ((await this.#tableOf(entry))?.version !== table.version)
        return await this.#checkFiles(entry, Math.min(deadline, this.#deadline));
      if (missing > 0)
        this.#report(entry, 'missing', `lacks ${plural(missing, 'file')} that it needs, such as ${example}`);
      if (unreadable) this.#report(entry, 'unreadable', `not all files that it needs are known: ${unreadable}`);
    } catch (error) {
      this.#reportFailure(entry, error);
    }
  }

  /** After a restore from a backup, a table points at its metadata of that time, and later files look like orphans. */
  async #checkMetadata(entry: LedgerEntry, resolved: string): Promise<void> {
    const { storage } = this.#services;
    const table = await this.#tableOf(entry);
    // A mirror is behind its source between two imports.
    if (!table || table.origin?.mirror) return;
    const { metadataLocation, stamp } = pointerOf(table);
    const current = await storage.resolve(metadataLocation);
    if (!contains(resolved, current)) return;
    const stray = await findStrayMetadata(storage, table, current, this.#caller);
    // A commit writes its file before it moves the pointer, so a newer file is no fault if the pointer has moved since.
    if (!stray || (await this.#tableOf(entry))?.data.stamp !== stamp) return;
    const newer = `has newer metadata than the catalog points at: ${stray.file}`;
    this.#report(entry, 'outdated', stray.forked ? describeFork(table, stray.file) : newer);
  }

  async #tableOf({ table_id }: LedgerEntry): Promise<Table | undefined> {
    const entity = table_id === null ? undefined : await this.#services.entities.byId(this.#caller, table_id, 'read');
    return entity && isTable(entity) ? entity : undefined;
  }

  async #reportUnclaimed(): Promise<void> {
    const { unclaimed, unreadable } = await findUnclaimed(this.#services, this.#caller, this.#catalog, this.#pause);
    for (const each of unreadable) this.#findings.push({ problem: 'unreadable', ...each });
    for (const location of unclaimed) {
      const size = await this.#measure(location);
      if (size.files > 0 || !size.complete) this.#findings.push({ problem: 'unclaimed', location, size });
    }
  }
}
