// Usage now, rolled up.
import { isAllowed } from '../../access/authorize.js';
import type { Queryable } from '../../db/database.js';
import { addFigures, bytesOf, type Figures, noFigures } from '../../ledger/usage/figures.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { pacer, sortPaced } from '../../support/pacing.js';
import { type QuotaState, quotaOf, quotaState, usedBytes } from './quota-rules.js';
import { type Grouping, isWithin, select } from './selection.js';

export interface Group {
  readonly key: string | null;
  readonly figures: Figures;
  /** Bytes. It means something only if a period was given. */
  growth: number;
}

interface QuotaUse {
  readonly holder: Entity;
  readonly quota: number;
  readonly used: number;
  readonly state: QuotaState;
  readonly measuredAt: number | undefined;
}

export interface Report {
  /** Largest first. */
  readonly groups: readonly Group[];
  readonly total: Group;
  /** Fullest first. */
  readonly quotas: readonly QuotaUse[];
}

export function compareKeys(a: string | null, b: string | null): number {
  return a === b ? 0 : b === null || (a !== null && a < b) ? -1 : 1;
}

/** `since` is a day. */
export async function reportUsage(
  db: Queryable,
  caller: Caller,
  scope: Entity | undefined,
  grouping: Grouping,
  since: number | undefined,
): Promise<Report> {
  const { containers, pages } = await select(db, caller, scope, { since, withProperties: grouping.needsProperties });
  const limited = new Map<Entity, Figures>();
  for (const entity of containers.values()) {
    const isShown = quotaOf(entity) !== undefined && isWithin(entity, scope) && isAllowed(caller, entity, 'read');
    if (isShown) limited.set(entity, noFigures());
  }

  const total: Group = { key: null, figures: noFigures(), growth: 0 };
  const groups = new Map<string | null, Group>();
  for await (const page of pages) {
    for (const placed of page) {
      const { location } = placed;
      const growth = bytesOf(location) - location.bytesBefore;
      if (location.standing === 'gone' && growth === 0) continue;
      const key = grouping.keyOf(placed);
      const group = groups.get(key) ?? { key, figures: noFigures(), growth: 0 };
      groups.set(key, group);
      for (const sum of [group, total]) {
        addFigures(sum.figures, location);
        sum.growth += growth;
      }
      for (let above = placed.container; above && limited.size > 0; above = above.parent) {
        const sum = limited.get(above);
        if (sum) addFigures(sum, location);
      }
    }
  }

  const quotas = [...limited].map(([holder, figures]) => {
    const [used, quota = 0] = [usedBytes(figures), quotaOf(holder)];
    return { holder, quota, used, state: quotaState(used, quota), measuredAt: figures.measuredAt };
  });
  const largestFirst = (a: Group, b: Group): number => b.figures.bytes - a.figures.bytes || compareKeys(a.key, b.key);
  return {
    groups: await sortPaced([...groups.values()], largestFirst, pacer(caller.signal)),
    total,
    quotas: quotas.sort((a, b) => b.used / b.quota - a.used / a.quota),
  };
}
