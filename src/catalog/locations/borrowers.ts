import { isAllowed } from '../../access/authorize.js';
import { readRows, withParents } from '../../db/entity-rows.js';
import { hasBorrowings } from '../../ledger/references/borrowings.js';
import type { LedgerRow } from '../../ledger/rows.js';
import type { Caller } from '../../model/caller.js';
import { messageOf, unavailable } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { pacer } from '../../support/pacing.js';
import { withTimeLimit } from '../../support/time-limit.js';
import type { CatalogServices } from '../services.js';

export interface BorrowingTable {
  /** Absent when the caller may not read the table. */
  readonly name?: string;
  /** It needs the files only for as long as it can be restored. */
  readonly dropped: boolean;
}

type Place = Pick<LedgerRow, 'id' | 'table_id' | 'resolved'>;

const TIME_LIMIT = 2000;

/** Says which tables need files in other tables' locations. */
export class Borrowers {
  readonly #services: CatalogServices;

  constructor(services: CatalogServices) {
    this.#services = services;
  }

  /** Reads the tables that have changed, for as long as a request can wait. Returns why not all were, if so. */
  async catchUp(): Promise<string | undefined> {
    const timedOut = (): Error => unavailable('Tables that have changed are still being read');
    const reading = withTimeLimit(TIME_LIMIT, timedOut, (signal) => this.#services.references.refresh(signal));
    return reading.then(() => undefined, messageOf);
  }

  /** By ledger row, as far as is known now. Rows that lend nothing are left out. */
  async of(caller: Caller, places: readonly Place[]): Promise<Map<string, BorrowingTable[]>> {
    const { db, references } = this.#services;
    const found = new Map<string, BorrowingTable[]>();
    if (places.length === 0 || !(await hasBorrowings(db))) return found;
    const pause = pacer(caller.signal);
    for (const { id, table_id, resolved } of places) {
      await pause();
      const borrowers = resolved === null ? [] : await references.borrowers({ table_id, resolved });
      if (borrowers.length === 0) continue;
      const rows = await readRows(db, [...new Set(borrowers.map(({ tableId }) => tableId))]);
      const tables = await withParents(db, rows);
      const described = rows.map((row) => {
        const table = tables.get(row.id);
        const name = table && isAllowed(caller, table, 'read') ? formatName(table.name) : undefined;
        return { name, dropped: row.drop_id !== null };
      });
      found.set(id, described);
    }
    return found;
  }
}
