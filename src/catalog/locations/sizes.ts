import { requireServerAdmin } from '../../access/authorize.js';
import type { Database } from '../../db/database.js';
import type { LedgerState } from '../../db/tables.js';
import { measure, type Size } from '../../ledger/measure.js';
import type { LedgerRow } from '../../ledger/rows.js';
import { countByState, searchRows } from '../../ledger/search.js';
import { standingOf } from '../../ledger/usage/figures.js';
import { scanLocations } from '../../ledger/usage/scan.js';
import { readUsage } from '../../ledger/usage/store.js';
import type { Caller } from '../../model/caller.js';
import type { Name } from '../../model/names.js';
import type { Storage } from '../../storage/storage.js';
import { giveWay, pacer } from '../../support/pacing.js';
import { forEachInParallel } from '../../support/parallel.js';
import type { Catalog } from '../catalog.js';

interface StateTotal {
  readonly state: LedgerState;
  readonly count: number;
  readonly size: Size;
}

interface LedgerTotals {
  readonly states: readonly StateTotal[];
  /** By ledger row. Those that the time did not reach are absent. */
  readonly sizes: Readonly<Record<string, Size>>;
}

export interface LastSize {
  readonly files: number;
  readonly bytes: number;
  readonly measuredAt: number;
  /** A later measurement has failed. */
  readonly stale: boolean;
}

interface Services {
  readonly db: Database;
  readonly storage: Storage;
  readonly catalog: Catalog;
}

/** What could be freed comes first, since the time may run out. */
const STATES: readonly LedgerState[] = ['reclaiming', 'restorable', 'kept', 'pending', 'live', 'released'];
const LEDGER_BUDGET = 5000;
const LOCATION_BUDGET = 60_000;
const MAX_ROWS_PER_STATE = 5000;
const PARALLEL = 16;
const NOTHING: Size = { files: 0, bytes: 0, complete: true };

function add(a: Size, b: Size): Size {
  return { files: a.files + b.files, bytes: a.bytes + b.bytes, complete: a.complete && b.complete };
}

/** Says how much lies at the ledger's locations. It only reads. */
export class LedgerSizes {
  readonly #services: Services;

  constructor(services: Services) {
    this.#services = services;
  }

  async ofRow(caller: Caller, id: string): Promise<Size> {
    const row = await this.#services.catalog.ledger.find(caller, id);
    return this.#measure(caller, row, performance.now() + LOCATION_BUDGET);
  }

  /** The last measurement of a row that the caller has been allowed to see. It lists no storage. */
  async lastOf(row: Pick<LedgerRow, 'id' | 'state' | 'data_deleted'>): Promise<LastSize | undefined> {
    const usage = standingOf(row) === 'gone' ? undefined : await readUsage(this.#services.db, row.id);
    if (!usage || usage.measured_at === null) return undefined;
    return { files: usage.files, bytes: usage.bytes, measuredAt: usage.measured_at, stale: usage.error !== null };
  }

  async totals(caller: Caller, scope: Name | undefined, budget = LEDGER_BUDGET): Promise<LedgerTotals> {
    const { db } = this.#services;
    const catalogId = await this.#open(caller, scope);
    const counts = await countByState(db, STATES, catalogId);

    const deadline = performance.now() + budget;
    const sizes: Record<string, Size> = {};
    const states: StateTotal[] = [];
    for (const state of STATES) {
      const count = counts.find((row) => row.state === state)?.count ?? 0;
      const found =
        state === 'released' ? [] : await searchRows(db, { catalogId, states: [state], limit: MAX_ROWS_PER_STATE });
      const measured: Size[] = [];
      await forEachInParallel(found, PARALLEL, async (row) => {
        if (performance.now() >= deadline) return;
        const size = await this.#measure(caller, row, deadline);
        sizes[row.id] = size;
        measured.push(size);
      });
      const complete = state === 'released' || measured.length >= count;
      states.push({ state, count, size: measured.reduce(add, { ...NOTHING, complete }) });
    }
    return { states, sizes };
  }

  /** Like `totals`, from the last measurements of usage. It lists no storage, and leaves `sizes` empty. */
  async storedTotals(caller: Caller, scope: Name | undefined): Promise<LedgerTotals> {
    const { db } = this.#services;
    const catalogId = await this.#open(caller, scope);
    const pause = pacer(caller.signal, giveWay);
    const sums = new Map<LedgerState, Size>();
    for await (const page of scanLocations(db, { catalogId })) {
      for (const { state, standing, files, bytes, measured_at } of page) {
        const size = standing === 'gone' ? NOTHING : { files, bytes, complete: measured_at !== null };
        sums.set(state, add(sums.get(state) ?? NOTHING, size));
      }
      await pause();
    }
    const counts = await countByState(db, STATES, catalogId);
    const states = STATES.map((state) => {
      const count = counts.find((row) => row.state === state)?.count ?? 0;
      // Usage leaves out reservations, so their size is unknown.
      return { state, count, size: sums.get(state) ?? { ...NOTHING, complete: state !== 'pending' || count === 0 } };
    });
    return { states, sizes: {} };
  }

  /** Returns the id of the catalog, if one is named. */
  async #open(caller: Caller, scope: Name | undefined): Promise<number | undefined> {
    if (!scope) requireServerAdmin(caller, 'measure the whole ledger. Name a catalog');
    return scope && (await this.#services.catalog.entities.resolve(caller, scope, 'admin')).id;
  }

  async #measure(caller: Caller, row: Pick<LedgerRow, 'state' | 'resolved'>, deadline: number): Promise<Size> {
    // A released path may be another catalog's by now.
    if (row.resolved === null || row.state === 'released') return NOTHING;
    return measure(this.#services.storage, row.resolved, deadline, caller.signal);
  }
}
