import type { Transaction } from '../../db/database.js';
import { record } from '../../events/record.js';
import { checkClaim } from '../../ledger/claims.js';
import { contextOf, hasFilesToDelete, type LedgerRow, readRow, transition } from '../../ledger/rows.js';
import type { Caller } from '../../model/caller.js';
import { conflict } from '../../model/errors.js';
import type { CatalogServices } from '../services.js';
import type { LedgerEntry, LedgerReader } from './reader.js';

function refusal(row: LedgerRow, why: string): Error {
  return conflict(`The location ${row.location ?? row.id} of ${row.table_name} ${why}`);
}

type LocationAction = 'retry' | 'abandon' | 'reclaim';

declare module '../../events/record.js' {
  interface EventDetails extends Record<`location.${LocationAction}`, { id: string; location: string | null }> {}
}

/** What whoever is on call can do to a ledger row. */
export class LedgerMender {
  readonly #services: CatalogServices;
  readonly #reader: LedgerReader;

  constructor(services: CatalogServices, reader: LedgerReader) {
    this.#services = services;
    this.#reader = reader;
  }

  /** Tries a failing duty again, without waiting out its back-off. It never shortens a retention. */
  retry(caller: Caller, id: string): Promise<LedgerEntry> {
    return this.#mend(caller, id, 'retry', async (tx, row) => {
      if (!row.duty || (row.duty.attempts === 0 && row.state !== 'reclaiming')) {
        throw refusal(row, `is ${row.state}, and nothing has failed there`);
      }
      await this.#services.reclaimer.hurry(tx, row.id, row.duty.phase);
    });
  }

  /** Deletes the files of a dropped table now, whether they were waiting or kept. The table cannot be restored. */
  reclaim(caller: Caller, id: string): Promise<LedgerEntry> {
    const { boundaries, reclaimer } = this.#services;
    return this.#mend(caller, id, 'reclaim', async (tx, row) => {
      if (row.state === 'reclaiming') return reclaimer.hurry(tx, row.id, row.duty?.phase ?? 'delete');
      if (row.state !== 'restorable' && row.state !== 'kept') {
        const ended = row.state === 'released' && !row.data_deleted;
        throw refusal(
          row,
          ended ? 'has been given up or claimed by another table, so its files stay' : `is ${row.state}`,
        );
      }
      if (row.table_id !== null) {
        await tx.sql
          .updateTable('entities')
          .set({ restorable_until: Date.now() })
          .where('id', '=', row.table_id)
          .where('drop_id', '=', row.drop_id)
          .execute();
      }
      if (row.state === 'kept') {
        if (!row.owned || row.resolved === null) {
          throw refusal(row, "was adopted, so nothing proves that its files are the table's. Delete them by hand");
        }
        if (contextOf(row).deletionBlocked)
          throw refusal(row, 'was protected by gc.enabled=false when it was dropped. Delete its files by hand');
        await checkClaim(tx, boundaries, row.id, row.resolved);
      }
      const change = { state: 'reclaiming', purge: 1, told: 0, due_at: Date.now() } as const;
      const moved = await transition(tx, row.id, row.state, change);
      if (!moved) throw refusal(row, 'has just changed. Look at it again');
      await reclaimer.schedule(tx, moved);
    });
  }

  /** Gives up: a pending location is released, a deletion leaves its files, and a release is no longer attempted. */
  abandon(caller: Caller, id: string): Promise<LedgerEntry> {
    const { allocator, reclaimer } = this.#services;
    return this.#mend(caller, id, 'abandon', async (tx, row) => {
      if (row.state === 'pending' && (await allocator.abandonIn(tx, row.id))) return;
      if (!row.duty || (row.duty.attempts === 0 && row.state !== 'reclaiming' && row.state !== 'restorable')) {
        throw refusal(row, `is ${row.state}, and nothing is stuck there`);
      }
      // Read again under a lock, since the duty may have moved on.
      const current = await transition(tx, row.id, row.state, { state: row.state });
      if (!current || !(await reclaimer.cancel(tx, row.id)))
        throw refusal(row, 'is being worked on. Try again in a moment');
      if (row.state === 'restorable' || (row.state === 'reclaiming' && hasFilesToDelete(current))) {
        await tx.sql.deleteFrom('ledger_files').where('ledger_id', '=', row.id).execute();
        const kept = await transition(tx, row.id, row.state, { state: 'kept', purge: 0 });
        if (kept) await reclaimer.schedule(tx, kept, Math.max(0, (kept.due_at ?? 0) - Date.now()));
      } else if (row.state === 'reclaiming') {
        await transition(tx, row.id, 'reclaiming', { state: 'released' });
      }
    });
  }

  async #mend(
    caller: Caller,
    id: string,
    action: LocationAction,
    change: (tx: Transaction, row: LedgerEntry) => Promise<void>,
  ): Promise<LedgerEntry> {
    const { db, reclaimer } = this.#services;
    const row = await this.#reader.get(caller, id);
    db.reserve?.makeRoom();
    await db.transaction(async (tx) => {
      await change(tx, row);
      await record(tx, {
        caller,
        action: `location.${action}`,
        subject: row.table_name,
        detail: { id: row.id, location: row.location },
      });
    });
    await reclaimer.settle(row.id, 'id');
    // A pending row that had claimed nothing leaves no history.
    return (await readRow(db, row.id)) ? this.#reader.get(caller, row.id) : { ...row, state: 'released' };
  }
}
