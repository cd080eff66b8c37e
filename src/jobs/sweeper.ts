import type { Database } from '../db/database.js';
import { messageOf } from '../model/errors.js';
import { chunks } from '../support/chunks.js';
import { KeyedQueue } from '../support/keyed-queue.js';
import type { Log } from '../support/log.js';
import { rowIdOf } from './run-store.js';
import type { Staging } from './staging/staging.js';

const BATCH = 200;

/** Removes expired runs, and staging directories that have no run. Not a task: each server has directories of its own. */
export class Sweeper {
  readonly #db: Database;
  readonly #staging: Staging;
  readonly #retention: number;
  readonly #log: Log;
  #timer: NodeJS.Timeout | undefined;
  readonly #sweeps = new KeyedQueue();

  constructor(db: Database, staging: Staging, retention: number, log: Log) {
    this.#db = db;
    this.#staging = staging;
    this.#retention = retention;
    this.#log = log;
  }

  start(): void {
    this.#timer = setInterval(() => this.sweep(), Math.min(Math.max(this.#retention / 4, 250), 60_000)).unref();
  }

  async stop(): Promise<void> {
    clearInterval(this.#timer);
    await this.#sweeps.run(['all'], async () => {});
  }

  /** Never throws: what fails is tried again by the next sweep. */
  sweep(): Promise<void> {
    return this.#sweeps
      .run(['all'], () => this.#removeRows().then(() => this.#removeDirectories()))
      .catch((error: unknown) => this.#log.warn({ error: messageOf(error) }, 'Cannot remove expired job runs'));
  }

  async #removeRows(): Promise<void> {
    const { sql } = this.#db;
    const expired = sql
      .selectFrom('job_runs')
      .select('id')
      .where('finished_at', '<', Date.now() - this.#retention)
      .limit(BATCH);
    while (await expired.executeTakeFirst()) await sql.deleteFrom('job_runs').where('id', 'in', expired).execute();
  }

  async #removeDirectories(): Promise<void> {
    // A run's row exists before its directory does, so listing first never takes one that is in use.
    for (const runIds of chunks(await this.#staging.list(), BATCH)) {
      const rows = await this.#db.sql
        .selectFrom('job_runs')
        .select('id')
        .where('id', 'in', runIds.map(rowIdOf))
        .execute();
      const known = new Set(rows.map(({ id }) => id));
      for (const run of runIds.filter((runId) => !known.has(rowIdOf(runId)))) {
        await this.#staging
          .remove(run)
          .catch((error: unknown) =>
            this.#log.warn({ run, error: messageOf(error) }, 'Cannot remove a staging directory'),
          );
      }
    }
  }
}
