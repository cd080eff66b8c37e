import { randomUUID } from 'node:crypto';
import { type Selectable, type SelectQueryBuilder, sql } from 'kysely';
import type { Database, Queryable, Transaction } from '../db/database.js';
import { deferred, statement } from '../db/statement.js';
import type { Tables, TasksTable } from '../db/tables.js';
import type { TaskStatus } from './task.js';

export type TaskRow = Selectable<TasksTable>;

const upsert = deferred((db, { delay, ...task }: Pick<TaskRow, 'kind' | 'key' | 'payload'> & { delay: number }) =>
  db.sql
    .insertInto('tasks')
    .values({ ...task, due_at: sql`${db.now} + ${delay}` })
    .onConflict((conflict) =>
      conflict.columns(['kind', 'key']).doUpdateSet({
        payload: sql`excluded.payload`,
        due_at: sql`case when tasks.lease is null then excluded.due_at else tasks.due_at end`,
        requeue_at: sql`case when tasks.lease is not null then excluded.due_at end`,
      }),
    ),
);

const removeWaiting = statement((db, { kind, key }: Pick<TaskRow, 'kind' | 'key'>) =>
  db.sql.deleteFrom('tasks').where('kind', '=', kind).where('key', '=', key).where('lease', 'is', null),
);

/** The stored tasks of one kind. */
export class TaskQueue<Payload> {
  readonly #db: Database;
  readonly #kind: string;
  readonly #wake: () => void;

  constructor(db: Database, kind: string, wake: () => void) {
    this.#db = db;
    this.#kind = kind;
    this.#wake = wake;
  }

  /**
   * Commits with the caller's transaction. A kind has one task for each key: enqueueing it again replaces its payload
   * and its time, and if it is running, it runs once more afterwards.
   */
  async enqueue(tx: Transaction, payload: Payload, options: { key?: string; delay?: number } = {}): Promise<void> {
    const { key = randomUUID(), delay = 0 } = options;
    await upsert(tx, { kind: this.#kind, key, payload: JSON.stringify(payload), delay: Math.ceil(delay) });
    if (delay <= 0) tx.afterCommit(this.#wake);
  }

  /** Removes a task, unless it is running. Returns whether it did. */
  async cancel(tx: Transaction, key: string): Promise<boolean> {
    return Boolean((await removeWaiting(tx, { kind: this.#kind, key })).numAffectedRows);
  }

  /** Keys with no task are left out. */
  async status(keys: readonly string[], db: Queryable = this.#db): Promise<Map<string, TaskStatus>> {
    if (keys.length === 0) return new Map();
    const rows = await db.sql
      .selectFrom('tasks')
      .select(['key', 'lease', 'attempts', 'last_error', 'due_at'])
      .where('kind', '=', this.#kind)
      .where('key', 'in', keys)
      .execute();
    return new Map(
      rows.map(({ key, lease, attempts, last_error, due_at }) => [
        key,
        { running: lease !== null, attempts, lastError: last_error ?? undefined, dueAt: due_at },
      ]),
    );
  }

  /** Whether a task is waiting for a worker. */
  async hasDue(): Promise<boolean> {
    return (await this.#due(1).executeTakeFirst()) !== undefined;
  }

  /** Leases up to `limit` due tasks, oldest first. */
  async claim(limit: number, leaseTime: number): Promise<TaskRow[]> {
    const db = this.#db;
    const rows = await db.sql
      // Materialized, or PostgreSQL may run the selection again for each row and exceed the limit.
      .with(
        (cte) => cte('due').materialized(),
        () => this.#due(limit).$if(db.dialect === 'postgres', (query) => query.forUpdate().skipLocked()),
      )
      .updateTable('tasks')
      .set({
        lease: randomUUID(),
        due_at: sql`${db.now} + ${leaseTime}`,
        requeue_at: null,
        taken_over: sql`case when lease is null then taken_over else 1 end`,
      })
      .where('id', 'in', (query) => query.selectFrom('due').select('id'))
      .returningAll()
      .execute();
    return rows.sort((a, b) => a.id - b.id);
  }

  #due(limit: number): SelectQueryBuilder<Tables, 'tasks', { id: number }> {
    return this.#db.sql
      .selectFrom('tasks')
      .select('id')
      .where('kind', '=', this.#kind)
      .where('due_at', '<=', this.#db.now)
      .orderBy('due_at')
      .orderBy('id')
      .limit(limit);
  }
}
