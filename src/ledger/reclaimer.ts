import { setTimeout as sleep } from 'node:timers/promises';
import type { Database, Transaction } from '../db/database.js';
import { backOff } from '../support/back-off.js';
import { untilAborted } from '../support/time-limit.js';
import type { TaskStatus } from '../tasks/task.js';
import type { TaskQueue } from '../tasks/task-queue.js';
import type { Tasks } from '../tasks/tasks.js';
import { hasFilesToDelete, type LedgerRow, transition } from './rows.js';

export type Phase = 'delete' | 'release';

export const DELETE_TASK = 'location.delete';
export const RELEASE_TASK = 'location.release';
export const TASK_KINDS = [DELETE_TASK, RELEASE_TASK];

/**
 * Schedules the two phases that follow the end of a location: delete its files, then tell its provider. The gate
 * carries them out. A task's key is the id of its ledger row.
 */
export class Reclaimer {
  readonly #db: Database;
  readonly #queues: Record<Phase, TaskQueue<null>>;

  constructor({ db, tasks }: { readonly db: Database; readonly tasks: Tasks }) {
    this.#db = db;
    this.#queues = { delete: tasks.queue(DELETE_TASK), release: tasks.queue(RELEASE_TASK) };
  }

  /** Commits the next phase of a row that has left `pending` or `live`, in the transaction that moved it. */
  async schedule(tx: Transaction, row: LedgerRow, delay = 0): Promise<void> {
    if (row.state === 'restorable' || (row.state === 'reclaiming' && hasFilesToDelete(row))) {
      await this.#queues.delete.enqueue(tx, null, { key: row.id, delay });
    } else if (row.provider !== null && row.told === 0) {
      await this.#queues.release.enqueue(tx, null, { key: row.id, delay });
    } else if (row.state === 'reclaiming') {
      await transition(tx, row.id, 'reclaiming', { state: 'released' });
    }
  }

  /** Makes a row's outstanding phase due at once. */
  async hurry(tx: Transaction, id: string, phase: Phase): Promise<void> {
    await this.#queues[phase].enqueue(tx, null, { key: id });
  }

  /** Withdraws a row's tasks. Returns false if one is running. */
  async cancel(tx: Transaction, id: string): Promise<boolean> {
    for (const queue of Object.values(this.#queues)) {
      if (!(await queue.cancel(tx, id)) && (await queue.status([id], tx)).size > 0) return false;
    }
    return true;
  }

  async status(ids: readonly string[]): Promise<Map<string, TaskStatus & { readonly phase: Phase }>> {
    const found = new Map<string, TaskStatus & { readonly phase: Phase }>();
    for (const phase of ['delete', 'release'] as const) {
      for (const [id, status] of await this.#queues[phase].status(ids)) found.set(id, { ...status, phase });
    }
    return found;
  }

  /** Waits, for two seconds at most, until the due tasks of a drop or a row have each been tried. It never throws. */
  async settle(id: string, of: 'drop_id' | 'id' = 'drop_id'): Promise<void> {
    const db = this.#db;
    const untried = db.sql
      .selectFrom('ledger')
      .innerJoin('tasks', 'tasks.key', 'ledger.id')
      .select('ledger.id')
      .where(`ledger.${of}`, '=', id)
      .where('tasks.kind', 'in', TASK_KINDS)
      .where((is) => is('tasks.lease', 'is not', null).or('tasks.due_at', '<=', db.now))
      .limit(1);
    const signal = AbortSignal.timeout(2000);
    try {
      for (let attempt = 0; await untilAborted(untried.executeTakeFirst(), signal); attempt++) {
        await sleep(backOff(attempt / 2, 1, 50, 0), undefined, { signal });
      }
    } catch {
      // The drop has committed, and its tasks will run whatever went wrong here.
    }
  }
}
