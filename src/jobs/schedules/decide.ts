// What a schedule does next. It reads no clock and no database.
import { CronTimes } from './cron.js';
import { formatScheduled } from './request.js';
import type { Firing, Schedule, TimeTrigger } from './schedule.js';
import type { Changes } from './store.js';

interface Circumstances {
  readonly now: number;
  /** A time before this counts as missed. */
  readonly missedBefore: number;
  /** The id of the schedule's run that has not ended. */
  readonly activeRun?: string;
  /** Present if a retry is waiting. */
  readonly failure?: Firing;
}

export type Decision =
  /** With no `until`, it waits to be woken: by the end of its run, an event or a change. */
  | { readonly action: 'wait'; readonly until?: number }
  | { readonly action: 'run'; readonly firing: Firing; readonly changes: Changes }
  | { readonly action: 'skip'; readonly firing: Firing; readonly changes: Changes; readonly reason: string };

/** `due` has come. `busy` says what keeps a run from starting now. */
function decideTime(
  { cron, missed }: TimeTrigger,
  timezone: string,
  due: number,
  { now, missedBefore }: Circumstances,
  busy: string | undefined,
): Decision {
  const times = new CronTimes(cron, timezone);
  const firing: Firing = { scheduledAt: due, cause: 'time', attempt: 1 };
  const latest = missed === 'all' ? due : times.latest(due, now);
  if (latest > due) {
    const reason = `Missed, as was any other time before ${formatScheduled(latest)}`;
    return { action: 'skip', firing, changes: { next_at: latest }, reason };
  }
  const changes = { next_at: times.after(due) ?? null };
  const reason = busy ?? (missed === 'skip' && due < missedBefore ? 'Missed: no server started it in time' : undefined);
  return reason ? { action: 'skip', firing, changes, reason } : { action: 'run', firing, changes };
}

export function decide(schedule: Schedule, circumstances: Circumstances): Decision {
  const { trigger, timezone, nextAt, retryAt } = schedule;
  const { now, activeRun, failure } = circumstances;
  const retry = failure && retryAt !== undefined ? { ...failure, at: retryAt } : undefined;
  if (retry && !activeRun && retry.at <= now) {
    const firing = { scheduledAt: retry.scheduledAt, cause: retry.cause, attempt: retry.attempt + 1 };
    return { action: 'run', firing, changes: { retry_at: null } };
  }

  const busy = activeRun ? `${activeRun} had not ended` : retry && 'An earlier run was waiting for its retry';
  // Unless times are to be skipped, one that comes now has to wait for the earlier run, and needs no look until then.
  const turn = busy && !('cron' in trigger && trigger.missed === 'skip') ? undefined : nextAt;
  if (turn === undefined || turn > now) {
    const times = [turn, activeRun ? undefined : retry?.at].filter((time) => time !== undefined);
    return { action: 'wait', until: times.length > 0 ? Math.min(...times) : undefined };
  }
  if ('cron' in trigger) return decideTime(trigger, timezone, turn, circumstances, busy);
  const firing: Firing = { scheduledAt: turn, cause: 'event', attempt: 1 };
  return { action: 'run', firing, changes: { next_at: null, first_event_at: null } };
}
