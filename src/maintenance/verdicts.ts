// The scheduler's rules for one table. What they need from storage comes through `examine`.

import type { PolicyKind } from '../client/policy-content.js';
import type { JobRun } from '../jobs/run.js';
import { messageOf } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import { backOff } from '../support/back-off.js';
import { formatDuration } from '../support/duration.js';
import { plural } from '../support/plural.js';

const FIRST_BACKOFF = 5 * 60_000;
const LONGEST_BACKOFF = 6 * 3_600_000;

export interface Work {
  /** In place of the usual template of the policy's type. */
  readonly template?: string;
  /** Only what the policy sets, and what selects the work. */
  readonly jobConf: Properties;
  readonly score?: number;
  /** Remembered once the run has succeeded. */
  readonly tried?: readonly string[];
}

/** What one version of a table needs under one policy. */
export interface Finding {
  readonly reason: string;
  readonly work?: Work;
  /** When time alone makes it out of date. */
  readonly validUntil?: number;
}

/** What the scheduler remembers of one table and one kind of policy. It is stored as JSON. */
export interface Memory {
  /** The policy and its revision. A change to either starts afresh. */
  readonly policy: string;
  readonly found?: Finding & { readonly tableVersion: number };
  readonly lastRunAt?: number;
  readonly tried?: readonly string[];
  readonly failure?: { readonly count: number; readonly message: string; readonly retryAt: number };
  /** A run whose end has not been seen yet. */
  readonly started?: { readonly runId: string; readonly tried?: readonly string[] };
}

export type Memories = Partial<Record<PolicyKind, Memory>>;

export interface Verdict {
  readonly action: 'run' | 'wait' | 'skip';
  readonly reason: string;
  readonly work?: Work;
  /** When to look again, even if nothing changes. */
  readonly dueAt?: number;
  /** The end of a back-off. */
  readonly retryAt?: number;
  readonly memory: Memory;
}

export function afterFailure(memory: Memory, message: string, at: number): Memory {
  const count = (memory.failure?.count ?? 0) + 1;
  const retryAt = at + backOff(count - 1, FIRST_BACKOFF, LONGEST_BACKOFF, 0);
  return { ...memory, failure: { count, message, retryAt } };
}

/** Takes in the end of the run that was started. `run` is undefined if its record has expired. */
export function afterRun({ started, ...memory }: Memory, run: JobRun | undefined, now: number): Memory {
  if (!run) return memory;
  const endedAt = run.finishedAt ?? now;
  if (run.status === 'succeeded') return { policy: memory.policy, lastRunAt: endedAt, tried: started?.tried };
  // Someone who cancels a run does not want it back in the next round either.
  return afterFailure(memory, `${run.id} ${run.status}${run.reason ? `: ${run.reason}` : ''}`, endedAt);
}

/** Undefined once the back-off is over. */
export function backingOff(memory: Memory, now: number): Verdict | undefined {
  const { failure } = memory;
  if (!failure || failure.retryAt <= now) return undefined;
  const { count, message, retryAt } = failure;
  const reason = `backing off for ${formatDuration(retryAt - now)} after ${plural(count, 'failure')}: ${message}`;
  return { action: 'wait', reason, dueAt: retryAt, retryAt, memory };
}

export interface Subject {
  readonly tableVersion: number;
  /** The least time from the end of one run to the start of the next. */
  readonly interval: number;
  examine(tried: readonly string[] | undefined): Promise<Finding>;
}

export async function judge(subject: Subject, memory: Memory, now: number, signal: AbortSignal): Promise<Verdict> {
  const waiting = backingOff(memory, now);
  if (waiting) return waiting;
  const nextAt = (memory.lastRunAt ?? Number.NEGATIVE_INFINITY) + subject.interval;
  if (subject.interval > 0 && nextAt > now) {
    return { action: 'wait', reason: `its interval ends in ${formatDuration(nextAt - now)}`, dueAt: nextAt, memory };
  }

  let { found } = memory;
  if (found?.tableVersion !== subject.tableVersion || (found.validUntil ?? Number.POSITIVE_INFINITY) <= now) {
    try {
      found = { ...(await subject.examine(memory.tried)), tableVersion: subject.tableVersion };
    } catch (error) {
      signal.throwIfAborted();
      return judge(subject, afterFailure(memory, messageOf(error), now), now, signal);
    }
  }
  const { reason, work, validUntil } = found;
  if (work) return { action: 'run', reason, work, dueAt: now, memory: { ...memory, found } };
  return { action: 'skip', reason, dueAt: validUntil, memory: { ...memory, found, failure: undefined } };
}
