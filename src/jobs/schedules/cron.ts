import { createRequire } from 'node:module';
import type { Cron } from 'croner';
import { invalid, messageOf } from '../../model/errors.js';
import { checkTimeZone } from '../../support/time-zone.js';

/** A server with no schedule never loads the library. */
const loadCroner = (): typeof import('croner') => createRequire(import.meta.url)('croner');

/** The times of a cron expression in a time zone, in milliseconds since 1970. */
export class CronTimes {
  readonly #cron: Cron;

  constructor(expression: string, timezone: string) {
    checkTimeZone(timezone);
    const malformed = (why: string): Error => invalid(`The cron expression '${expression}' is not valid: ${why}`);
    // croner would read text with a colon as a single date.
    if (expression.includes(':') || !/^@\w+$|^(\S+\s+){4,6}\S+$/.test(expression.trim())) {
      throw malformed("it needs five fields (minute, hour, day, month and weekday), as in '30 2 * * *'");
    }
    const { Cron } = loadCroner();
    try {
      // As in Unix cron, a list of hours such as `30 2,14 * * *` names times of day, which daylight saving neither
      // repeats nor leaves out.
      this.#cron = new Cron(expression.trim(), { timezone, fixedTimeRule: 'no-wildcard' });
    } catch (error) {
      throw malformed(messageOf(error).replace(/^CronPattern: /, ''));
    }
  }

  /** Undefined if no time is left. */
  after(instant: number): number | undefined {
    return this.#cron.nextRun(new Date(instant))?.getTime();
  }

  /** `first` and the times after it. */
  from(first: number, count: number): number[] {
    return [first, ...this.#cron.nextRuns(count - 1, new Date(first)).map((time) => time.getTime())];
  }

  /** The last time up to `now`, given that `first` has passed. It bisects, since a year of seconds may lie between. */
  latest(first: number, now: number): number {
    let [latest, end] = [first, now];
    // No time lies after `end` and up to `now`.
    for (let probe = first; latest < end; probe = Math.floor((latest + end) / 2)) {
      const next = this.after(probe);
      if (next !== undefined && next <= end) latest = next;
      else end = probe;
    }
    return latest;
  }
}
