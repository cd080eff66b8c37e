import { setMaxListeners } from 'node:events';
import type { Database } from '../../db/database.js';
import { type EntityRow, readRows, toEntity, withParents } from '../../db/entity-rows.js';
import type { Formats, NeededFiles } from '../../formats/table-format.js';
import { asTable } from '../../model/entity.js';
import { conflict, hasType, LakewardenError, messageOf, unavailable } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { isDenied } from '../../storage/denied.js';
import { comparable, FileLocator, liesBelow } from '../../storage/file-set.js';
import { aliasesOf } from '../../storage/mounts.js';
import type { Storage } from '../../storage/storage.js';
import { forEachInParallel } from '../../support/parallel.js';
import { SharedRun } from '../../support/shared-run.js';
import { untilAborted } from '../../support/time-limit.js';
import { findStorageChange } from '../identity.js';
import { type LedgerRow, rowsOfTable } from '../rows.js';
import { type Borrower, borrowersAt, borrowFiles, findBorrowed } from './borrowings.js';
import { lastRead, saveRead, type TableRead, unreadRow, unreadTables } from './table-reads.js';

const TABLES_AT_ONCE = 200;
const PARALLEL_TABLES = 8;
const MAX_ATTEMPTS = 10;

interface Services {
  readonly db: Database;
  readonly storage: Storage;
  readonly formats: Formats;
}

type Place = Pick<LedgerRow, 'table_id'> & { readonly resolved: string };

/** Whether a file cannot be read for a reason that will not pass by itself, as an outage does. */
export function isLasting(error: unknown): boolean {
  return isDenied(error) || (error instanceof LakewardenError && error.type !== 'unavailable');
}

/**
 * Knows which tables need files outside their own locations. A commit opens no manifest, and only marks its table as
 * unread. Whoever needs the answer calls `refresh` first.
 */
export class References {
  readonly #services: Services;
  readonly #stopping = new AbortController();
  readonly #passes = new SharedRun(() => this.#readAll());

  constructor(services: Services) {
    this.#services = services;
    setMaxListeners(0, this.#stopping.signal);
  }

  /** Reads every table that changed before this call. Throws an error that names a table whose storage is down. */
  refresh(signal: AbortSignal): Promise<void> {
    return untilAborted(this.#passes.next(), signal);
  }

  /** The other tables that need files in a location, under any of its paths. */
  async borrowers({ resolved, table_id }: Place): Promise<Borrower[]> {
    const { db } = this.#services;
    const found: Borrower[] = [];
    for (const path of [resolved, ...aliasesOf(resolved).whole]) found.push(...(await borrowersAt(db, path, table_id)));
    return found;
  }

  /** Like `borrowers`, after reading only those that were known to be. It shows whether any has let go. */
  async remainingBorrowers(place: Place): Promise<Borrower[]> {
    for (const { tableId } of await this.borrowers(place)) await this.#read(tableId);
    return this.borrowers(place);
  }

  /** Those of some files in a location that another table needs. */
  async borrowed(place: Place, files: readonly string[]): Promise<Set<string>> {
    const { db } = this.#services;
    const borrowed = new Set<string>();
    if ((await this.borrowers(place)).length === 0) return borrowed;
    for (const path of [place.resolved, ...aliasesOf(place.resolved).whole]) {
      const spelled = files.map((file) => comparable(path + file.slice(place.resolved.length)));
      const found = await findBorrowed(db, spelled, place.table_id);
      for (const [i, file] of files.entries()) if (found.has(spelled[i] ?? '')) borrowed.add(file);
    }
    return borrowed;
  }

  async close(): Promise<void> {
    this.#stopping.abort(unavailable('The server is stopping'));
    await this.#passes.idle();
  }

  async #readAll(): Promise<void> {
    const { db, formats } = this.#services;
    // The other tables are read all the same, so that a deletion that is forced knows all that it can.
    const failures: unknown[] = [];
    for (const { name } of formats.all().filter((format) => format.neededFiles)) {
      for (let ids = [0]; ids.length > 0; ) {
        this.#stopping.signal.throwIfAborted();
        ids = await unreadTables(db, name, ids.at(-1) ?? 0, TABLES_AT_ONCE);
        await forEachInParallel(ids, PARALLEL_TABLES, (id) =>
          this.#read(id).catch((error) => void failures.push(error)),
        );
      }
    }
    if (failures.length > 0) throw failures[0];
  }

  async #read(id: number): Promise<void> {
    const { db } = this.#services;
    for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
      // The last reading is fetched before the table's row. The other way round, an old version could replace the
      // reading of a newer one.
      const last = await lastRead(db, id);
      const row = await unreadRow(db, id);
      if (!row) return;
      const changed = async (): Promise<boolean> => (await unreadRow(db, id))?.version !== row.version;
      try {
        const read = await this.#readFiles(row, last);
        // A file of this version may be missing only because a later commit has expired it.
        if (read.problem !== undefined && attempt < MAX_ATTEMPTS && (await changed())) continue;
        if (await db.transaction((tx) => saveRead(tx, row, read))) return;
      } catch (error) {
        if (await unreadRow(db, id)) throw await this.#cannotTell(id, error);
      }
    }
    throw await this.#cannotTell(id, conflict('other servers keep reading it at the same time'));
  }

  async #readFiles(row: EntityRow, { revision, sources: known }: TableRead): Promise<TableRead> {
    const { db, storage, formats } = this.#services;
    const table = asTable(toEntity(row, undefined));
    const locations = (await rowsOfTable(db, table.id)).filter(({ state }) => state !== 'released');
    const own = locations.flatMap(({ resolved }) => resolved ?? []);
    const locator = new FileLocator(storage);
    const visit = async ({ source, files }: NeededFiles): Promise<void> => {
      const located = await locator.locate(files);
      const foreign = located.flatMap((file) =>
        file && !own.some((path) => liesBelow(path, file)) ? comparable(file) : [],
      );
      if (foreign.length > 0) await borrowFiles(db, table.id, source, foreign);
    };
    const problems: unknown[] = [];
    const onUnreadable = (error: unknown): void => {
      if (!isLasting(error)) throw error;
      problems.push(error);
    };
    const reader = { known, visit, onUnreadable, signal: this.#stopping.signal };
    const sources = (await formats.get(table.format).neededFiles?.(table, reader)) ?? new Set<string>();
    if (problems.length === 0) return { revision, sources };

    // On a volume that is not mounted, every file looks missing.
    for (const location of problems.some((error) => hasType(error, 'not-found')) ? locations : []) {
      const change = await findStorageChange(this.#services, location);
      if (change) throw unavailable(`${change}. Mount it, or run: lakewarden location confirm ${location.id}`);
    }
    return { revision, sources: known, problem: messageOf(problems[0]) };
  }

  async #cannotTell(id: number, cause: unknown): Promise<Error> {
    const { db } = this.#services;
    const table = (await withParents(db, await readRows(db, [id]))).get(id);
    const name = table ? formatName(table.name) : 'a dropped table';
    return unavailable(`Cannot tell which files ${name} needs: ${messageOf(cause)}`, cause);
  }
}
