import { sql } from 'kysely';
import type { Database, Queryable } from '../db/database.js';
import { conflict } from '../model/errors.js';
import { Lease } from '../support/lease.js';
import type { TaskRow } from './task-queue.js';

const TAKEN_OVER = 'another worker has taken it over';
const stopped = (reason: string): Error => conflict(`The task was stopped: ${reason}`);

/** One worker's hold on one task. Every write is conditional on the lease, so a stale worker changes nothing. */
export class ClaimedTask {
  readonly #db: Database;
  readonly #row: TaskRow;
  readonly #controller = new AbortController();
  readonly #leaseTime: number;
  readonly #lease: Lease;

  /** `claimedAt` is `performance.now()` from before the claim was sent. */
  constructor(db: Database, row: TaskRow, leaseTime: number, claimedAt: number) {
    this.#db = db;
    this.#row = row;
    this.#leaseTime = leaseTime;
    // The lease has a controller of its own, so that a task which was told to stop stays ours until it has ended.
    const lost = new AbortController();
    lost.signal.addEventListener('abort', () => this.#controller.abort(lost.signal.reason));
    this.#lease = new Lease({
      leaseMs: leaseTime,
      startedAt: claimedAt,
      renew: () => this.#renew(db),
      lost,
      lostError: (reason = TAKEN_OVER) => stopped(reason),
    });
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  abort(reason: string): void {
    this.#controller.abort(stopped(reason));
  }

  /** Throws unless this worker still has the task. Inside a transaction, it then keeps it until the commit. */
  async confirm(db: Queryable = this.#db): Promise<void> {
    const sentAt = performance.now();
    if (await this.#renew(db)) return this.#lease.extend(sentAt);
    this.abort(TAKEN_OVER);
    throw this.signal.reason;
  }

  async #renew(db: Queryable): Promise<boolean> {
    const { numUpdatedRows } = await db.sql
      .updateTable('tasks')
      .set({ due_at: sql`${db.now} + ${this.#leaseTime}` })
      .where('id', '=', this.#row.id)
      .where('lease', '=', this.#row.lease)
      .executeTakeFirstOrThrow();
    return numUpdatedRows > 0n;
  }

  /** Ends the task, unless it was enqueued again meanwhile. */
  async finish(): Promise<void> {
    const { numDeletedRows } = await this.#db.sql
      .deleteFrom('tasks')
      .where('id', '=', this.#row.id)
      .where('lease', '=', this.#row.lease)
      .where('requeue_at', 'is', null)
      .executeTakeFirstOrThrow();
    if (numDeletedRows === 0n) await this.putBack(0);
  }

  async putBack(delay: number, failure?: string): Promise<void> {
    await this.#db.sql
      .updateTable('tasks')
      .set({
        lease: null,
        due_at: sql`coalesce(requeue_at, ${this.#db.now} + ${Math.ceil(delay)})`,
        requeue_at: null,
        attempts: failure === undefined ? 0 : this.#row.attempts + 1,
        last_error: failure?.replaceAll('\0', '').slice(0, 2000) ?? null,
      })
      .where('id', '=', this.#row.id)
      .where('lease', '=', this.#row.lease)
      .execute();
  }

  stopRenewing(): void {
    void this.#lease.stop();
  }
}
