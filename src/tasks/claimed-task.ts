import { sql } from 'kysely';
import type { Database, Queryable } from '../db/database.js';
import { conflict } from '../model/errors.js';
import type { TaskRow } from './task-queue.js';

/** One worker's hold on one task. Every write is conditional on the lease, so a stale worker changes nothing. */
export class ClaimedTask {
  readonly #db: Database;
  readonly #row: TaskRow;
  readonly #controller = new AbortController();
  readonly #leaseTime: number;
  readonly #heartbeat: NodeJS.Timeout;
  readonly #expiry: NodeJS.Timeout;

  constructor(db: Database, row: TaskRow, leaseTime: number) {
    this.#db = db;
    this.#row = row;
    this.#leaseTime = leaseTime;
    // A heartbeat that fails is made up for by the next one, or else the expiry stops the work.
    this.#heartbeat = setInterval(() => this.confirm().catch(() => {}), leaseTime / 4);
    this.#expiry = setTimeout(() => this.abort('its lease could not be renewed'), leaseTime * 0.9);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  abort(reason: string): void {
    this.#controller.abort(conflict(`The task was stopped: ${reason}`));
  }

  async confirm(db: Queryable = this.#db): Promise<void> {
    const { numUpdatedRows } = await db.sql
      .updateTable('tasks')
      .set({ due_at: sql`${db.now} + ${this.#leaseTime}` })
      .where('id', '=', this.#row.id)
      .where('lease', '=', this.#row.lease)
      .executeTakeFirstOrThrow();
    if (numUpdatedRows === 0n) {
      this.abort('another worker has taken it over');
      throw this.signal.reason;
    }
    this.#expiry.refresh();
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
    clearInterval(this.#heartbeat);
    clearTimeout(this.#expiry);
  }
}
