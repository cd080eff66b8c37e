import { invalid } from '../model/errors.js';
import { WEEKDAYS } from '../support/time-zone.js';

const MINUTES_IN_DAY = 24 * 60;

/** The hours of the week in which a policy may start jobs. */
export interface TimeWindow {
  /** On which it opens. 0 is Sunday. */
  readonly days: readonly number[];
  /** Minutes since midnight. An `end` before `start` lies on the next day. */
  readonly start: number;
  readonly end: number;
}

const WINDOW = /^(?:([a-z,-]+) +)?(\d\d?):([0-5]\d)-(\d\d?):([0-5]\d)$/i;

/** From `Mon,Wed` or `Fri-Mon`. Undefined if a day is unknown. */
function parseDays(text: string): number[] | undefined {
  const days = new Set<number>();
  for (const part of text.toLowerCase().split(',')) {
    const ends = part.split('-').map((name) => WEEKDAYS.findIndex((day) => day.toLowerCase() === name));
    const [first = -1, last = first] = ends;
    if (ends.length > 2 || ends.includes(-1)) return undefined;
    for (let day = first; day !== last; day = (day + 1) % 7) days.add(day);
    days.add(last);
  }
  return [...days];
}

/** Reads `22:00-06:00` or `Sat,Sun 00:00-24:00`. */
export function parseWindow(text: string): TimeWindow {
  const [, names = 'Sun-Sat', startHour, startMinute, endHour, endMinute] = WINDOW.exec(text.trim()) ?? [];
  const days = parseDays(names);
  const [start, end] = [Number(startHour) * 60 + Number(startMinute), Number(endHour) * 60 + Number(endMinute)];
  if (!days || !(start < MINUTES_IN_DAY && end <= MINUTES_IN_DAY)) {
    throw invalid(`expected times such as 22:00-06:00, or days and times such as Sat,Sun 00:00-24:00, not '${text}'`);
  }
  if (start === end) throw invalid(`'${text}' ends as it starts. A whole day is 00:00-24:00`);
  return { days, start, end };
}
