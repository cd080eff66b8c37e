import { invalid } from '../model/errors.js';

export const WEEKDAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];

/** What a clock and a calendar on the wall show. */
interface WallTime {
  /** Such as `2026-01-31`. */
  readonly date: string;
  /** 0 is Sunday. */
  readonly weekday: number;
  /** Since midnight. */
  readonly minutes: number;
  /** Such as `09:30:00`. */
  readonly time: string;
}

export function wallTime(instant: number, timeZone: string): WallTime {
  const two = '2-digit';
  const fields = {
    weekday: 'short',
    year: 'numeric',
    month: two,
    day: two,
    hour: two,
    minute: two,
    second: two,
  } as const;
  const parts = new Intl.DateTimeFormat('en-US', { timeZone, hourCycle: 'h23', ...fields }).formatToParts(instant);
  const {
    weekday = '',
    year,
    month,
    day,
    hour,
    minute,
    second,
  } = Object.fromEntries(parts.map(({ type, value }) => [type, value]));
  return {
    date: `${year}-${month}-${day}`,
    weekday: WEEKDAYS.indexOf(weekday),
    minutes: Number(hour) * 60 + Number(minute),
    time: `${hour}:${minute}:${second}`,
  };
}

export function checkTimeZone(timeZone: string): void {
  try {
    wallTime(0, timeZone);
  } catch {
    throw invalid(`Unknown time zone '${timeZone}'. Use a name such as Europe/Berlin or UTC`);
  }
}
