import type { Database } from '../db/database.js';
import type { Log } from '../support/log.js';
import type { TaskKind, TaskSettings } from './task.js';
import { TaskQueue } from './task-queue.js';
import { Worker } from './worker.js';

/** Durable background work. Any server may run any task, and takes over those of a server that died. */
export class Tasks {
  readonly settings: TaskSettings;
  readonly #db: Database;
  readonly #log: Log;
  readonly #workers = new Map<string, Pick<Worker<unknown>, 'start' | 'wake' | 'stop'>>();
  #poll: NodeJS.Timeout | undefined;

  constructor(db: Database, settings: TaskSettings, log: Log) {
    this.#db = db;
    this.settings = settings;
    this.#log = log;
  }

  /** Call it before `start`. Payloads are stored as JSON. */
  register<Payload>(kind: TaskKind<Payload>): TaskQueue<Payload> {
    const worker = new Worker(this.#db, kind, this.settings, this.#log);
    this.#workers.set(kind.name, worker);
    return worker.queue;
  }

  /** The queue of a kind that something else registers, before or after this call. */
  queue<Payload>(kind: string): TaskQueue<Payload> {
    return new TaskQueue(this.#db, kind, () => this.#workers.get(kind)?.wake());
  }

  async start(): Promise<void> {
    // SQLite has one server, so whoever held these leases is dead.
    if (this.#db.dialect === 'sqlite') {
      await this.#db.sql.updateTable('tasks').set({ due_at: 0 }).where('lease', 'is not', null).execute();
    }
    for (const worker of this.#workers.values()) worker.start();
    this.#poll = setInterval(() => {
      for (const worker of this.#workers.values()) worker.wake();
    }, this.settings.pollInterval);
  }

  async stop(): Promise<void> {
    clearInterval(this.#poll);
    await Promise.all([...this.#workers.values()].map((worker) => worker.stop()));
  }
}
