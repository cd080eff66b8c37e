import type { RunReply } from '../client/endpoints/jobs.js';
import type { Name } from '../model/names.js';
import type { Properties } from '../model/properties.js';
import type { RunResult } from '../model/table-work.js';

export const ACTIVE_STATUSES = ['queued', 'started', 'cancelling'] as const;
export type RunStatus = RunReply['status'];

export function isActive(status: RunStatus): boolean {
  return ACTIVE_STATUSES.some((active) => active === status);
}

export type { RunResult };

export interface RunRequest {
  readonly metalake: string;
  readonly template: string;
  /** The parameters' values. Null counts as absent. */
  readonly jobConf?: Readonly<Record<string, string | null | undefined>>;
  /** The table that the run works on. The run stays queued until it has that table's lock, and holds it to the end. */
  readonly table?: Name;
  /** Of the table that the caller saw. If its name has passed to another since, that is a `conflict`. */
  readonly tableId?: number;
  /** False for work that takes the table's lock itself, since the lock is not re-entrant. */
  readonly lock?: boolean;
  /** Refuse with `in-use` if the table already has a run that has not ended, whichever server accepted it. */
  readonly ifIdle?: boolean;
  readonly timeoutMs?: number;
  /** Kept with the run for whoever started it, such as `{ policy: 'nightly' }`. */
  readonly labels?: Properties;
}

/** One run of a template. Times are milliseconds since the epoch. Credentials in it are masked. */
export interface JobRun {
  /** `job-<number>` */
  readonly id: string;
  readonly metalake: string;
  readonly template: string;
  readonly status: RunStatus;
  /** The values given for the template's parameters. */
  readonly jobConf: Properties;
  readonly labels: Properties;
  /** `name` is the table's full name when the run was queued. */
  readonly table?: { readonly id: string; readonly name: string };
  /** The argument vector. In-process work has none. */
  readonly command?: readonly string[];
  readonly creator: string;
  readonly timeoutMs?: number;
  readonly queuedAt: number;
  readonly startedAt?: number;
  readonly finishedAt?: number;
  readonly exitCode?: number;
  /** Why it failed, who cancelled it, or what it waits for. */
  readonly reason?: string;
  readonly result?: RunResult;
}
