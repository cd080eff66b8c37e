import type { Transaction } from '../../db/database.js';
import { record } from '../../events/record.js';
import { checkClaim, foreseeClaim } from '../../ledger/claims.js';
import { refuseIfGcDisabled } from '../../ledger/gc-enabled.js';
import { contextOf, type LedgerRow, readRow } from '../../ledger/rows.js';
import { confirmStorage, forceReclaim, giveUp, reclaimNow } from '../../ledger/transitions.js';
import type { Caller } from '../../model/caller.js';
import { conflict } from '../../model/errors.js';
import { type Offer, offerIf } from '../../model/offer.js';
import type { CatalogServices } from '../services.js';
import type { LedgerEntry, LedgerReader } from './reader.js';

function refusal(row: LedgerRow, why: string): Error {
  return conflict(`The location ${row.location ?? row.id} of ${row.table_name} ${why}`);
}

/** The path of a kept row, if Lakewarden may delete all that lies there. `refuse` words the error. */
function deletablePath(row: LedgerRow, refuse = (why: string): Error => refusal(row, why)): string {
  if (!row.owned || row.resolved === null) {
    throw refuse("was adopted, so nothing proves that its files are the table's. Delete them by hand");
  }
  if (contextOf(row).deletionBlocked) {
    throw refuse('was protected by gc.enabled=false when it was dropped. Delete its files by hand');
  }
  return row.resolved;
}

type LocationAction = 'retry' | 'abandon' | 'reclaim' | 'force-reclaim' | 'confirm';

declare module '../../events/record.js' {
  interface EventDetails extends Record<`location.${LocationAction}`, { id: string; location: string | null }> {}
}

/** What whoever is on call can do to a ledger row. */
export class LocationActions {
  readonly #services: CatalogServices;
  readonly #reader: LedgerReader;

  constructor(services: CatalogServices, reader: LedgerReader) {
    this.#services = services;
    this.#reader = reader;
  }

  /** The actions that apply to a row which the caller has been shown, and so may act on. */
  async offers(row: LedgerEntry): Promise<Partial<Record<'retry' | 'abandon' | 'reclaim', Offer>>> {
    const { db, boundaries } = this.#services;
    const stuck = (row.task?.attempts ?? 0) > 0;
    // Beside the row, its path and its table need not be named again.
    const briefly = (why: string): Error => conflict(`It ${why}`);
    const checkReclaim = async (): Promise<void> => {
      if (row.state === 'kept') await foreseeClaim(db, boundaries, row.id, deletablePath(row, briefly));
      await refuseIfGcDisabled(db, row);
    };
    const reclaim = row.state === 'restorable' || row.state === 'kept' ? await offerIf(checkReclaim) : undefined;
    return {
      retry: stuck ? { obstacle: row.activity === 'paused' ? 'Deletions are paused' : undefined } : undefined,
      abandon: stuck || row.state === 'pending' ? {} : undefined,
      reclaim,
    };
  }

  /** Tries a failing phase again, without waiting out its back-off. It never shortens a retention. */
  retry(caller: Caller, id: string): Promise<LedgerEntry> {
    return this.#act(caller, id, 'retry', async (tx, row) => {
      if (await this.#hurryLive(tx, row, false)) return;
      if (!row.task || (row.task.attempts === 0 && row.state !== 'reclaiming')) {
        throw refusal(row, `is ${row.state}, and nothing has failed there`);
      }
      await this.#services.reclaimer.hurry(tx, row.id, row.task.phase);
    });
  }

  /**
   * Deletes the files of a dropped table now, whether they were waiting or kept. The table cannot be restored. With
   * `force`, those that other tables need go too, and so do those that a live table has queued.
   */
  reclaim(caller: Caller, id: string, force = false): Promise<LedgerEntry> {
    const { boundaries, reclaimer } = this.#services;
    return this.#act(caller, id, force ? 'force-reclaim' : 'reclaim', async (tx, row) => {
      if (force && (await this.#hurryLive(tx, row, true))) return;
      if (force) await forceReclaim(tx, row);
      if (row.state === 'reclaiming') return reclaimer.hurry(tx, row.id, row.task?.phase ?? 'delete');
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
          .set({ restorable_until: 0 })
          .where('id', '=', row.table_id)
          .where('drop_id', '=', row.drop_id)
          .execute();
      }
      if (row.state === 'kept') await checkClaim(tx, boundaries, row.id, deletablePath(row));
      if (!(await reclaimNow(tx, reclaimer, row))) throw refusal(row, 'has just changed. Look at it again');
    });
  }

  /** Gives up: a pending location is released, a deletion leaves its files, and a release is no longer attempted. */
  abandon(caller: Caller, id: string): Promise<LedgerEntry> {
    const { allocator, reclaimer } = this.#services;
    return this.#act(caller, id, 'abandon', async (tx, row) => {
      if (row.state === 'pending' && (await allocator.abandonIn(tx, row.id))) return;
      if (!row.task || (row.task.attempts === 0 && row.state !== 'reclaiming' && row.state !== 'restorable')) {
        throw refusal(row, `is ${row.state}, and nothing is stuck there`);
      }
      if (!(await giveUp(tx, reclaimer, row))) throw refusal(row, 'is being worked on. Try again in a moment');
    });
  }

  /** Takes the folder or store that is at a location now for the one that was claimed, as after a copy to a new volume. */
  async confirm(caller: Caller, id: string): Promise<LedgerEntry> {
    const { storage, reclaimer } = this.#services;
    const seen = await this.#reader.find(caller, id);
    const { resolved } = seen;
    if (resolved === null || seen.state === 'released' || seen.state === 'pending')
      throw refusal(seen, `is ${seen.state}`);
    const root = await storage.findRoot(resolved, caller);
    const identity = await storage.identify(resolved, root);
    return this.#act(caller, seen.id, 'confirm', async (tx, row) => {
      if (!(await confirmStorage(tx, seen, { root, identity })))
        throw refusal(row, 'has just changed. Look at it again');
      if (row.task && row.task.attempts > 0) await reclaimer.hurry(tx, row.id, row.task.phase);
      else await this.#hurryLive(tx, row, false);
    });
  }

  /** Returns whether the row is a live table's, and that table has deletions that are held up. */
  async #hurryLive(tx: Transaction, { state, table_id }: LedgerRow, force: boolean): Promise<boolean> {
    return state === 'live' && table_id !== null && (await this.#services.deletions.hurry(tx, table_id, force)) > 0;
  }

  async #act(
    caller: Caller,
    id: string,
    action: LocationAction,
    change: (tx: Transaction, row: LedgerEntry) => Promise<void>,
  ): Promise<LedgerEntry> {
    const { db, reclaimer } = this.#services;
    const row = await this.#reader.find(caller, id);
    db.reserve?.makeRoom();
    await db.transaction(async (tx) => {
      await change(tx, row);
      await record(tx, {
        caller,
        action: `location.${action}`,
        subject: row.table_name,
        within: row.catalog_id,
        detail: { id: row.id, location: row.location },
      });
    });
    await reclaimer.settle(row.id, 'id');
    // A pending row that had claimed nothing leaves no history.
    return (await readRow(db, row.id)) ? this.#reader.find(caller, row.id) : { ...row, state: 'released' };
  }
}
