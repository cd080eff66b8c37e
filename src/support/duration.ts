import { invalid } from '../model/errors.js';

export const HOUR = 3_600_000;
export const DAY = 24 * HOUR;

const units = { d: DAY, h: HOUR, m: 60_000, s: 1000, ms: 1 } as const;
const LONGEST = 36_500 * units.d;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)\s*(Z|[+-]\d\d:\d\d)?)?$/i;

/** Reads `0`, `250ms`, `30s`, `1h30m` or `7d` as milliseconds. `what` names the setting in the error. */
export function parseDuration(text: string, what: string): number {
  const compact = text.toLowerCase().replace(/\s+/g, '');
  if (compact === '0') return 0;
  if (!/^(\d+(\.\d+)?(ms|[smhd]))+$/.test(compact)) {
    throw invalid(`${what} must be a duration with a unit, such as 30s, 15m, 24h or 7d, not '${text}'`);
  }
  let total = 0;
  for (const [, count, unit] of compact.matchAll(/([\d.]+)(ms|[smhd])/g)) {
    total += Number(count) * units[unit as keyof typeof units];
  }
  if (total > LONGEST) throw invalid(`${what} must be at most 100 years, not '${text}'`);
  return Math.round(total);
}

/** For how long to keep data. Whoever writes `6m` there means months, and six minutes would remove nearly all of it. */
export function refuseMinutes(text: string, what: string): string {
  if (!/^[\d.\s]+m\s*$/i.test(text)) return text;
  throw invalid(`${what} must be in days or hours, such as 90d: '${text}' would mean minutes, not months`);
}

/** Elsewhere a capital M means months, and a deletion after three minutes cannot be undone. */
export function refuseCapitalM(text: string, what: string): void {
  if (!/^[\d.\s]+M\s*$/.test(text)) return;
  throw invalid(`${what} cannot be '${text}': write minutes as 30m, and months in days, as 90d`);
}

/** How long before `now`, from a duration or from a time, which is in UTC unless it has an offset. */
export function parseAge(text: string, what: string, now: number): number {
  refuseCapitalM(text, what);
  const [, date, time = '00:00', offset = 'Z'] = TIME.exec(text.trim()) ?? [];
  if (!date && /^[\d.\s]+[a-z]|^\s*0\s*$/i.test(text)) return parseDuration(text, what);
  const instant = Date.parse(`${date}T${time}${offset.toUpperCase()}`);
  // Date.parse reads 31 February as a day in March.
  if (Number.isNaN(instant) || new Date(`${date}`).toISOString().slice(0, 10) !== date) {
    throw invalid(`${what} must be a duration such as 7d, or a time such as 2026-01-31 12:00:00, not '${text}'`);
  }
  return now - instant;
}

/** The two largest units, such as `1h 30m`. */
export function formatDuration(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.max(0, Math.round(milliseconds))}ms`;
  let rest = Math.round(milliseconds / 1000) * 1000;
  const parts: string[] = [];
  for (const [unit, size] of Object.entries(units)) {
    if (rest >= size) parts.push(`${Math.floor(rest / size)}${unit}`);
    rest %= size;
  }
  return parts.slice(0, 2).join(' ');
}
