import { parseWindow } from '../client/policy-window.js';
import { CronTimes } from '../jobs/schedules/cron.js';
import { wallTime } from '../support/time-zone.js';

interface Timed {
  readonly window?: string;
  readonly timezone?: string;
}

/** A round asks about one policy for each of its tables, and reading a zone's clock is slow. */
const answers = new WeakMap<Timed, { readonly now: number; readonly opensAt: number | undefined }>();

function findOpening(window: string, timezone: string, now: number): number | undefined {
  const { days, start, end } = parseWindow(window);
  const { weekday, minutes } = wallTime(now, timezone);
  const overnight = end < start;
  const openedToday = days.includes(weekday) && minutes >= start && (overnight || minutes < end);
  const openedYesterday = overnight && days.includes((weekday + 6) % 7) && minutes < end;
  if (openedToday || openedYesterday) return undefined;
  return new CronTimes(`${start % 60} ${Math.floor(start / 60)} * * ${days.join()}`, timezone).after(now);
}

/** When a policy's window next opens. Undefined if it is open, or the policy has none. */
export function windowOpensAt(content: Timed, now: number): number | undefined {
  if (content.window === undefined) return undefined;
  const known = answers.get(content);
  if (known?.now === now) return known.opensAt;
  const opensAt = findOpening(content.window, content.timezone ?? 'UTC', now);
  answers.set(content, { now, opensAt });
  return opensAt;
}
