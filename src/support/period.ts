import { DAY, HOUR } from './duration.js';

/** In milliseconds since 1970. `end` is not part of it. */
export interface Period {
  readonly start: number;
  readonly end: number;
}

const COMPACT = /^((?:19|20)\d\d)(\d\d)(\d\d)(\d\d)?$/;
const DASHED =
  /^((?:19|20)\d\d)-(\d\d|\d(?=-))(?:-(\d\d?)(?:[ T-](\d\d)(?::(\d\d)(?::(\d\d)(?:\.\d+)?)? ?(Z|UTC|[+-]\d\d:?\d\d)?)?)?)?$/i;

/**
 * The time that a partition's value stands for: a month such as `2026-01`, a day such as `2026-01-31` or `20260131`, an
 * hour such as `2026-01-31-09` or `2026013109`, or a time of day, which is in UTC unless it has an offset. Undefined
 * for anything else, such as a form in which the day and the month could be mistaken for each other.
 */
export function periodOf(text: string): Period | undefined {
  const [, year, month = '', day, hour, minute, second, zone = 'Z'] = COMPACT.exec(text) ?? DASHED.exec(text) ?? [];
  if (year === undefined) return undefined;
  const date = `${year}-${month.padStart(2, '0')}-${(day ?? '1').padStart(2, '0')}`;
  // Date.parse reads 31 February as a day in March.
  if (new Date(date).getUTCDate() !== Number(day ?? 1)) return undefined;
  const offset = /^[+-]/.test(zone) ? zone.replace(/:?(\d\d)$/, ':$1') : 'Z';
  const start = Date.parse(`${date}T${hour ?? '00'}:${minute ?? '00'}:${second ?? '00'}${offset}`);
  if (Number.isNaN(start)) return undefined;
  if (day === undefined) return { start, end: new Date(start).setUTCMonth(Number(month)) };
  return {
    start,
    end: start + (hour === undefined ? DAY : minute === undefined ? HOUR : second === undefined ? 60_000 : 1000),
  };
}
