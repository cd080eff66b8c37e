// Usage on each day of a period.
import type { Queryable } from '../../db/database.js';
import { type Amounts, addAmounts, bytesOf, dayOf, noAmounts } from '../../ledger/usage/figures.js';
import { type DayRow, readDays } from '../../ledger/usage/store.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { chunks } from '../../support/chunks.js';
import { giveWay, pacer, sortPaced } from '../../support/pacing.js';
import { compareKeys } from './report.js';
import { type Grouping, select } from './selection.js';

export interface Series {
  /** From the first day with a figure, up to today. */
  readonly days: readonly (Amounts & { readonly day: number })[];
  readonly groups: readonly { readonly key: string | null; readonly bytes: readonly number[] }[];
  /** How many groups the limit left out. */
  readonly more: number;
}

/** A query reads about this many rows at most, if each of its locations changed on every day. */
const ROWS_AT_ONCE = 5000;

/** By how many bytes a group changed on each day. Most tables change on few, and there may be very many tables. */
type Steps = Map<number, number>;

function peakOf(steps: Steps): number {
  let [bytes, peak] = [0, 0];
  for (const [, step] of [...steps].sort(([a], [b]) => a - b)) {
    bytes += step;
    peak = Math.max(peak, bytes);
  }
  return peak;
}

function negative(row: DayRow): DayRow {
  return { ...row, files: -row.files, bytes: -row.bytes, history_bytes: -row.history_bytes };
}

/** `since` is a day. */
export async function usageByDay(
  db: Queryable,
  caller: Caller,
  scope: Entity | undefined,
  grouping: Grouping,
  { since, limit }: { readonly since: number; readonly limit: number },
): Promise<Series> {
  const today = dayOf(Date.now());
  const pause = pacer(caller.signal, giveWay);
  const { pages } = await select(db, caller, scope, { since, withProperties: grouping.needsProperties });
  const groups = new Map<string | null, Steps>();
  const totalSteps = new Map<number, Amounts>();
  for await (const page of pages) {
    for (const some of chunks(page, Math.ceil(ROWS_AT_ONCE / Math.max(10, today - since)))) {
      const ids = some.map(({ location }) => location.id);
      const stored = new Map<string, DayRow[]>();
      for (const row of await readDays(db, ids, since)) {
        if (!stored.get(row.ledger_id)?.push(row)) stored.set(row.ledger_id, [row]);
      }
      for (const placed of some) {
        const { id, standing, files, bytes, history_bytes } = placed.location;
        const rows = stored.get(id);
        if (!rows) continue;
        const key = grouping.keyOf(placed);
        const steps = groups.get(key) ?? new Map();
        groups.set(key, steps);
        // Today's figure follows the ledger, which may know of a drop that no row has yet.
        const now = { ledger_id: id, day: today, standing, files, bytes, history_bytes };
        let before: DayRow | undefined;
        for (const row of [...rows.filter(({ day }) => day < today), now]) {
          const day = Math.max(row.day, since);
          const step = totalSteps.get(day) ?? noAmounts();
          totalSteps.set(day, step);
          addAmounts(step, row);
          if (before) addAmounts(step, negative(before));
          steps.set(day, (steps.get(day) ?? 0) + bytesOf(row) - (before ? bytesOf(before) : 0));
          before = row;
        }
      }
      await pause();
    }
  }

  const days: (Amounts & { day: number })[] = [];
  const sum = noAmounts();
  for (let day = Math.min(...totalSteps.keys()); day <= today; day++) {
    for (const [part, step] of Object.entries(totalSteps.get(day) ?? {})) sum[part as keyof Amounts] += step;
    days.push({ day, ...sum });
  }
  const ranked = [];
  for (const [key, steps] of groups) {
    if (ranked.push({ key, steps, peak: peakOf(steps) }) % 1000 === 0) await pause();
  }
  await sortPaced(ranked, (a, b) => b.peak - a.peak || compareKeys(a.key, b.key), pause);
  const largest = ranked.slice(0, limit).map(({ key, steps }) => {
    const bytes: number[] = [];
    for (const { day } of days) bytes.push((bytes.at(-1) ?? 0) + (steps.get(day) ?? 0));
    return { key, bytes };
  });
  return { days, groups: largest, more: ranked.length - largest.length };
}
