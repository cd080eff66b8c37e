import type { Owner } from '../../access/owners.js';
import type { ScheduleRunReply, ScheduleSettings, WATCHED_EVENTS } from '../../client/endpoints/schedules.js';
import type { Audit } from '../../model/entity.js';
import type { Properties } from '../../model/properties.js';

export const SCHEDULE = 'schedule';

export interface TimeTrigger {
  readonly cron: string;
  readonly missed: NonNullable<ScheduleSettings['missed']>;
}

export interface EventTrigger {
  /** Empty for whatever changes the table's data. */
  readonly events: (typeof WATCHED_EVENTS)[number][];
  readonly quiet: string;
}

/** What a user has set. Durations are kept as they were written. */
export interface Definition {
  readonly comment?: string;
  /** Holds credentials unmasked. */
  readonly jobConf: Properties;
  readonly timeout?: string;
  readonly trigger: TimeTrigger | EventTrigger;
  readonly timezone: string;
  readonly retries: number;
  readonly retryDelay: string;
}

/** A schedule follows a table by its id. `name` is from when the schedule was saved, for once the table is gone. */
export interface TableRef {
  readonly id: number;
  readonly name: string;
}

/** All that decides what a schedule runs, and as whom. */
export interface Plan extends Definition {
  readonly template: string;
  readonly table?: TableRef;
  /** Present exactly when the trigger is an `EventTrigger`. */
  readonly watched?: TableRef;
  readonly owner: Owner;
}

/** Times are milliseconds since 1970. */
export interface Schedule extends Plan {
  readonly id: number;
  readonly metalakeId: number;
  readonly name: string;
  readonly paused: boolean;
  /** Every change is a compare-and-swap on it, which is what makes a time fire once on any number of servers. */
  readonly revision: number;
  /** The first time that has not been dealt with, or the end of the quiet period. Absent while it is paused. */
  readonly nextAt?: number;
  /** The end of the feed when it was created or resumed. Absent unless it is watching a table now. */
  readonly watchingAfter?: number;
  /** When the quiet period that is under way began. */
  readonly firstEventAt?: number;
  readonly retryAt?: number;
  readonly audit: Audit;
}

/** One occasion for a run. */
export interface Firing {
  readonly scheduledAt: number;
  readonly cause: ScheduleRunReply['cause'];
  readonly attempt: number;
}

/** A firing, and what came of it. */
export interface ScheduleRun extends Firing, Pick<ScheduleRunReply, 'status' | 'runId' | 'reason'> {
  readonly finishedAt?: number;
}
