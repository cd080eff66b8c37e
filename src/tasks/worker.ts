import { setImmediate } from 'node:timers/promises';
import type { Database } from '../db/database.js';
import { readFlag } from '../db/flags.js';
import { conflict, messageOf } from '../model/errors.js';
import { backOff } from '../support/back-off.js';
import type { Log } from '../support/log.js';
import { ClaimedTask } from './claimed-task.js';
import type { Task, TaskKind, TaskOutcome, TaskSettings } from './task.js';
import { TaskQueue, type TaskRow } from './task-queue.js';

const FIRST_BACKOFF = 500;

/** Runs this server's share of the tasks of one kind. */
export class Worker<Payload> {
  readonly queue: TaskQueue<Payload>;
  readonly #db: Database;
  readonly #kind: TaskKind<Payload>;
  readonly #settings: TaskSettings;
  readonly #log: Log;
  readonly #running = new Map<ClaimedTask, Promise<void>>();
  #active = false;
  #claiming: Promise<void> | undefined;
  #wokenAgain = false;

  constructor(db: Database, kind: TaskKind<Payload>, settings: TaskSettings, log: Log) {
    this.#db = db;
    this.#kind = kind;
    this.#settings = settings;
    this.#log = log;
    this.queue = new TaskQueue(db, kind.name, () => this.wake());
  }

  start(): void {
    this.#active = true;
    this.wake();
  }

  wake(): void {
    if (!this.#active) return;
    this.#wokenAgain = this.#claiming !== undefined;
    this.#claiming ??= this.#claim()
      .catch((error) => this.#log.warn({ kind: this.#kind.name, error: messageOf(error) }, 'Cannot fetch tasks'))
      .finally(() => {
        this.#claiming = undefined;
        if (this.#wokenAgain) this.wake();
      });
  }

  async stop(): Promise<void> {
    this.#active = false;
    await this.#claiming;
    for (const claimed of this.#running.keys()) claimed.abort('the server is stopping');
    await Promise.all(this.#running.values());
  }

  async #claim(): Promise<void> {
    // SQLite answers without I/O, so a long queue would otherwise keep requests waiting.
    await setImmediate();
    const free = this.#kind.concurrency - this.#running.size;
    if (free <= 0 || !this.#active || !(await this.queue.hasDue())) return;
    if (this.#kind.deletes && (await readFlag(this.#db, 'deletions-paused'))) return;
    const claimedAt = performance.now();
    if (this.#kind.deletes) this.#db.reserve?.makeRoom();
    for (const row of await this.queue.claim(free, this.#settings.lease)) {
      const claimed = new ClaimedTask(this.#db, row, this.#settings.lease, claimedAt);
      const run = this.#run(row, claimed)
        // The lease will run out, and the task will be taken over.
        .catch((error) =>
          this.#log.warn({ kind: row.kind, error: messageOf(error) }, 'Cannot record the end of a task'),
        )
        .finally(() => {
          claimed.stopRenewing();
          this.#running.delete(claimed);
          this.wake();
        });
      this.#running.set(claimed, run);
    }
  }

  async #run(row: TaskRow, claimed: ClaimedTask): Promise<void> {
    const kind = this.#kind;
    const task: Task<Payload> = {
      key: row.key,
      payload: JSON.parse(row.payload),
      attempts: row.attempts,
      takenOver: row.taken_over === 1,
      signal: claimed.signal,
      confirm: async (db = this.#db) => {
        await claimed.confirm(db);
        if (kind.deletes && (await readFlag(db, 'deletions-paused'))) throw conflict('Deletions are paused');
      },
    };
    let outcome: TaskOutcome;
    try {
      if (kind.interrupted && (task.takenOver || task.attempts > 0)) await kind.interrupted(task);
      else outcome = await kind.run(task);
    } catch (error) {
      if (!this.#active) return claimed.putBack(0, kind.interrupted ? messageOf(error) : undefined);
      if (kind.onFailure) kind.onFailure(task, error);
      else
        this.#log.warn(
          { kind: kind.name, key: task.key, error: messageOf(error) },
          'A task failed; it will be retried',
        );
      return claimed.putBack(backOff(task.attempts, FIRST_BACKOFF, this.#settings.maxBackoff, 0.25), messageOf(error));
    }
    return outcome ? claimed.putBack(outcome.runAgainIn) : claimed.finish();
  }
}
