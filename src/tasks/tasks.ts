import type { Database } from '../db/database.js';
import type { Log } from '../support/log.js';
import type { TaskKind, TaskSettings } from './task.js';
import type { TaskQueue } from './task-queue.js';
import { Worker } from './worker.js';

/** Durable background work. Any server may run any task, and takes over those of a server that died. */
export class Tasks {
  readonly settings: TaskSettings;
  readonly #db: Database;
  readonly #log: Log;
  readonly #workers: Pick<Worker<unknown>, 'start' | 'wake' | 'stop'>[] = [];
  #poll: NodeJS.Timeout | undefined;

  constructor(db: Database, settings: TaskSettings, log: Log) {
    this.#db = db;
    this.settings = settings;
    this.#log = log;
  }

  /** Call it before `start`. Payloads are stored as JSON. */
  register<Payload>(kind: TaskKind<Payload>): TaskQueue<Payload> {
    const worker = new Worker(this.#db, kind, this.settings, this.#log);
    this.#workers.push(worker);
    return worker.queue;
  }

  async start(): Promise<void> {
    // SQLite has one server, so whoever held these leases is dead.
    if (this.#db.dialect === 'sqlite') {
      await this.#db.sql.updateTable('tasks').set({ due_at: 0 }).where('lease', 'is not', null).execute();
    }
    for (const worker of this.#workers) worker.start();
    this.#poll = setInterval(() => {
      for (const worker of this.#workers) worker.wake();
    }, this.settings.pollInterval);
  }

  async stop(): Promise<void> {
    clearInterval(this.#poll);
    await Promise.all(this.#workers.map((worker) => worker.stop()));
  }
}
