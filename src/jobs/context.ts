import type { Entities } from '../catalog/entities.js';
import type { TableLocks } from '../catalog/locks/table-locks.js';
import type { JobTemplate } from '../client/job-template.js';
import type { Database, Transaction } from '../db/database.js';
import type { Properties } from '../model/properties.js';
import type { Log } from '../support/log.js';
import type { Launcher } from './launcher.js';
import type { JobRun } from './run.js';
import type { RunEvents } from './run-events.js';
import type { JobSettings } from './settings.js';
import type { Templates } from './templates.js';

/** Runs inside the transaction that queues a run, or ends it. */
export type RunHook = (tx: Transaction, run: JobRun) => Promise<void>;

/** Variables for one run, which are never stored. `ended` aborts when the run's work is over. */
export type EnvironmentSource = (run: JobRun, ended: AbortSignal) => Promise<Properties>;

/** What a queued run is to do, as it is stored. */
export interface Work {
  /** Absent for a built-in template, which the release that executes it fills in. */
  readonly job?: JobTemplate;
  readonly values: Properties;
  readonly lock: boolean;
}

/** What the parts of the job service share. */
export interface JobContext {
  readonly db: Database;
  readonly entities: Entities;
  readonly tableLocks: TableLocks;
  readonly settings: JobSettings;
  readonly log: Log;
  readonly templates: Templates;
  readonly launcher: Launcher;
  readonly events: RunEvents;
  readonly environmentSources: EnvironmentSource[];
  readonly endHooks: RunHook[];
}
