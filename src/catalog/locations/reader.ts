import { authorize, requireServerAdmin } from '../../access/authorize.js';
import { readRows, withParents } from '../../db/entity-rows.js';
import { readFlag } from '../../db/flags.js';
import type { LedgerState } from '../../db/tables.js';
import type { Phase } from '../../ledger/reclaimer.js';
import { type LedgerRow, RESERVING_STATES } from '../../ledger/rows.js';
import { rowsStartingWith, searchRows } from '../../ledger/search.js';
import type { Caller } from '../../model/caller.js';
import { invalid, notFound } from '../../model/errors.js';
import { formatName, type Name } from '../../model/names.js';
import type { TaskStatus } from '../../tasks/task.js';
import type { CatalogServices } from '../services.js';
import type { Borrowers, BorrowingTable } from './borrowers.js';

/** A ledger row, under its table's present name. */
export interface LedgerEntry extends LedgerRow {
  /** The phase of its reclaim that is outstanding. */
  readonly task: (TaskStatus & { readonly phase: Phase }) | undefined;
  /** What has become of that phase, once it has come due. */
  readonly activity?: 'trying' | 'failed' | 'paused';
  /** The other tables that need files there. */
  readonly neededBy: readonly BorrowingTable[];
  /** Why `neededBy` may lack some. */
  readonly neededByUnsure?: string;
}

export interface LedgerFilter {
  /** Without one, history is left out, unless a table or a path is asked for. */
  readonly state?: LedgerState | 'all';
  /** Only rows whose last attempt failed. */
  readonly stuck?: boolean;
  readonly catalog?: Name;
  /** The table that has this name, and dropped ones that had it. */
  readonly table?: Name;
  /** Rows at, above or below it. */
  readonly path?: string;
  /** The id of the last row of the page before. */
  readonly after?: string;
  readonly limit?: number;
}

const SHORTEST_ID = 6;

function activityOf(task: TaskStatus | undefined, paused: boolean): LedgerEntry['activity'] {
  if (!task) return undefined;
  const due = task.running || task.dueAt <= Date.now();
  if (!due && task.attempts === 0) return undefined;
  return paused ? 'paused' : due ? 'trying' : 'failed';
}

/** Shows the ledger to a server administrator, and a catalog's part of it to that catalog's. */
export class LedgerReader {
  readonly #services: CatalogServices;
  readonly #borrowers: Borrowers;

  constructor(services: CatalogServices, borrowers: Borrowers) {
    this.#services = services;
    this.#borrowers = borrowers;
  }

  /** Oldest first. */
  async list(caller: Caller, filter: LedgerFilter): Promise<LedgerEntry[]> {
    const { db, entities, storage } = this.#services;
    const { state, stuck, catalog, table, path, after, limit = 1000 } = filter;
    const scope =
      catalog ?? (table && caller.grants !== 'all' ? { kind: 'catalog', path: table.path.slice(0, 2) } : undefined);
    if (!scope) requireServerAdmin(caller, 'see the whole ledger. Name a catalog');
    const usual = stuck || table || path ? undefined : ([...RESERVING_STATES, 'kept'] as const);
    const rows = await searchRows(db, {
      catalogId: scope && (await entities.resolve(caller, scope, 'admin')).id,
      states: state === 'all' ? undefined : state ? [state] : usual,
      stuck,
      table: table && { id: (await entities.find(caller, table, 'admin'))?.id, name: formatName(table) },
      around: path && (await storage.resolve(path)),
      after: after ? await this.#read(after) : undefined,
      limit,
    });
    return this.#describe(caller, rows);
  }

  /** Like `find`, after reading which files the tables that have changed need. */
  async show(caller: Caller, id: string): Promise<LedgerEntry> {
    const { id: found } = await this.find(caller, id);
    const neededByUnsure = await this.#borrowers.catchUp();
    return { ...(await this.find(caller, found)), neededByUnsure };
  }

  /** `id` may be cut short, as long as it is the start of only one. */
  async find(caller: Caller, id: string): Promise<LedgerEntry> {
    const row = await this.#read(id);
    if (caller.grants !== 'all') {
      const { db } = this.#services;
      const catalog = (await withParents(db, await readRows(db, [row.catalog_id]))).get(row.catalog_id);
      if (catalog) authorize(caller, catalog, 'admin');
      else requireServerAdmin(caller, 'see the locations of a catalog that is gone');
    }
    const [entry] = await this.#describe(caller, [row]);
    return entry ?? { ...row, task: undefined, neededBy: [] };
  }

  async #read(given: string): Promise<LedgerRow> {
    const id = given.toLowerCase();
    if (!/^[0-9a-f-]+$/.test(id) || id.length < SHORTEST_ID) {
      throw invalid(`'${given}' is not the id of a location, nor its first ${SHORTEST_ID} characters`);
    }
    const [row, another] = await rowsStartingWith(this.#services.db, id);
    if (!row) throw notFound('location', given);
    if (another) throw invalid(`Several locations have an id that starts with ${given}. Give more of it`);
    return row;
  }

  async #describe(caller: Caller, rows: readonly LedgerRow[]): Promise<LedgerEntry[]> {
    const { db, reclaimer } = this.#services;
    const tasks = await reclaimer.status(rows.filter((row) => row.reason !== null).map((row) => row.id));
    const liveIds = rows.flatMap((row) => (row.state === 'live' && row.table_id !== null ? row.table_id : []));
    const tables = await withParents(db, await readRows(db, liveIds));
    const borrowers = await this.#borrowers.of(
      caller,
      rows.filter((row) => row.state !== 'released'),
    );
    const paused = tasks.size > 0 && (await readFlag(db, 'deletions-paused')) !== undefined;
    return rows.map((row) => {
      const table = tables.get(row.table_id ?? -1);
      const table_name = table ? formatName(table.name) : row.table_name;
      const task = tasks.get(row.id);
      return { ...row, table_name, task, activity: activityOf(task, paused), neededBy: borrowers.get(row.id) ?? [] };
    });
  }
}
