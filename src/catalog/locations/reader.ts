import { authorize, requireServerAdmin } from '../../access/authorize.js';
import { readRows, withParents } from '../../db/entity-rows.js';
import type { LedgerState } from '../../db/tables.js';
import { isBelow } from '../../ledger/overlaps.js';
import { type Phase, TASK_KINDS } from '../../ledger/reclaimer.js';
import type { LedgerRow } from '../../ledger/rows.js';
import type { Caller } from '../../model/caller.js';
import { invalid, notFound } from '../../model/errors.js';
import { selfAndAncestors } from '../../model/location.js';
import { formatName, type Name } from '../../model/names.js';
import type { TaskStatus } from '../../tasks/task.js';
import type { CatalogServices } from '../services.js';

/** A ledger row, under its table's present name, with the duty that is outstanding. */
export interface LedgerEntry extends LedgerRow {
  readonly duty: (TaskStatus & { readonly phase: Phase }) | undefined;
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

/** Shows the ledger to a server administrator, and a catalog's part of it to that catalog's. */
export class LedgerReader {
  readonly #services: CatalogServices;

  constructor(services: CatalogServices) {
    this.#services = services;
  }

  /** Oldest first. */
  async list(caller: Caller, filter: LedgerFilter): Promise<LedgerEntry[]> {
    const { db, entities, storage } = this.#services;
    const { state, stuck, catalog, table, path, after, limit = 1000 } = filter;
    let query = db.sql.selectFrom('ledger').selectAll().orderBy('created_at').orderBy('id').limit(limit);
    const scope =
      catalog ?? (table && caller.grants !== 'all' ? { kind: 'catalog', path: table.path.slice(0, 2) } : undefined);
    if (scope) query = query.where('catalog_id', '=', (await entities.resolve(caller, scope, 'admin')).id);
    else requireServerAdmin(caller, 'see the whole ledger. Name a catalog');

    if (state && state !== 'all') query = query.where('state', '=', state);
    else if (!(state || stuck || table || path)) query = query.where('state', '!=', 'released');
    if (stuck) {
      const failing = db.sql
        .selectFrom('tasks')
        .select('key')
        .where('kind', 'in', TASK_KINDS)
        .where('attempts', '>', 0);
      query = query.where('id', 'in', failing);
    }
    if (table) {
      const live = await entities.find(caller, table, 'admin');
      query = query.where((is) =>
        is.or([
          is('table_id', '=', live?.id ?? -1),
          is('table_name', '=', formatName(table)).and('state', '!=', 'live'),
        ]),
      );
    }
    if (path) {
      const resolved = await storage.resolve(path);
      query = query.where((is) =>
        is.or([is('resolved', 'in', selfAndAncestors(resolved)), isBelow('resolved', resolved)]),
      );
    }
    if (after) {
      const last = await this.#read(after);
      query = query.where((is) => is(is.refTuple('created_at', 'id'), '>', is.tuple(last.created_at, last.id)));
    }
    return this.#describe(await query.execute());
  }

  /** `id` may be cut short, as long as it is the start of only one. */
  async get(caller: Caller, id: string): Promise<LedgerEntry> {
    const row = await this.#read(id);
    if (caller.grants !== 'all') {
      const { db } = this.#services;
      const catalog = (await withParents(db, await readRows(db, [row.catalog_id]))).get(row.catalog_id);
      if (catalog) authorize(caller, catalog, 'admin');
      else requireServerAdmin(caller, 'see the locations of a catalog that is gone');
    }
    const [entry] = await this.#describe([row]);
    return entry ?? { ...row, duty: undefined };
  }

  async #read(given: string): Promise<LedgerRow> {
    const id = given.toLowerCase();
    if (!/^[0-9a-f-]+$/.test(id) || id.length < SHORTEST_ID) {
      throw invalid(`'${given}' is not the id of a location, nor its first ${SHORTEST_ID} characters`);
    }
    const query = this.#services.db.sql
      .selectFrom('ledger')
      .selectAll()
      .where('id', '>=', id)
      .where('id', '<', `${id}g`);
    const [row, another] = await query.limit(2).execute();
    if (!row) throw notFound('location', given);
    if (another) throw invalid(`Several locations have an id that starts with ${given}. Give more of it`);
    return row;
  }

  async #describe(rows: readonly LedgerRow[]): Promise<LedgerEntry[]> {
    const { db, reclaimer } = this.#services;
    const duties = await reclaimer.status(rows.filter((row) => row.reason !== null).map((row) => row.id));
    const liveIds = rows.flatMap((row) => (row.state === 'live' && row.table_id !== null ? row.table_id : []));
    const tables = await withParents(db, await readRows(db, liveIds));
    return rows.map((row) => {
      const table = tables.get(row.table_id ?? -1);
      return { ...row, table_name: table ? formatName(table.name) : row.table_name, duty: duties.get(row.id) };
    });
  }
}
