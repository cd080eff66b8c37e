// The stored sums of each catalog, and of each schema with a quota. Quota checks and metrics read only these.
import type { Database, Queryable } from '../../db/database.js';
import { statement } from '../../db/statement.js';
import { record } from '../../events/record.js';
import { addFigures, type Figures, noFigures } from '../../ledger/usage/figures.js';
import { systemCaller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { chunks } from '../../support/chunks.js';
import { giveWay, pacer } from '../../support/pacing.js';
import { placeLocations, readContainers } from './places.js';
import { type QuotaState, quotaOf, quotaState, usedBytes } from './quota-rules.js';

declare module '../../db/tables.js' {
  interface Tables {
    usage_totals: {
      entity_id: number;
      /** `Figures` as JSON. */
      figures: string;
      /** As of the last event. */
      quota_state: QuotaState;
      /** When the count that last changed the row began. */
      counted_at: number;
    };
  }
}

/** `quotaBytes` is absent if the quota was removed. */
type QuotaDetail = { usedBytes: number; quotaBytes?: number };

declare module '../../events/record.js' {
  interface EventDetails {
    'quota.warn': QuotaDetail;
    'quota.exceed': QuotaDetail;
    'quota.clear': QuotaDetail;
  }
}

const ACTIONS = { ok: 'quota.clear', warning: 'quota.warn', exceeded: 'quota.exceed' } as const;
const ROWS_AT_ONCE = 50;

export interface Total {
  readonly figures: Figures;
  readonly state: QuotaState;
}

const selectTotals = statement((db, { ids }: { ids?: number[] }) => {
  const all = db.sql.selectFrom('usage_totals').select(['entity_id', 'figures', 'quota_state']);
  return ids ? all.where('entity_id', 'in', ids) : all;
});

export async function readTotals(db: Queryable, ids?: number[]): Promise<Map<number, Total>> {
  const { rows } = await selectTotals(db, { ids });
  return new Map(rows.map((row) => [row.entity_id, { figures: JSON.parse(row.figures), state: row.quota_state }]));
}

/** Stores some totals, with an event for each quota that has entered another state. */
function saveTotals(db: Database, totals: readonly [Entity, Figures][], countedAt: number): Promise<void> {
  return db.transaction(async (tx) => {
    await tx.lock('usage totals');
    for (const [entity, figures] of totals) {
      const stored = await tx.sql
        .selectFrom('entities')
        .leftJoin('usage_totals', 'entity_id', 'entities.id')
        .select(['quota_state', 'counted_at'])
        .where('entities.id', '=', entity.id)
        .where('drop_id', 'is', null)
        .executeTakeFirst();
      // It was dropped meanwhile, or another server has stored a later count.
      if (!stored || (stored.counted_at ?? 0) > countedAt) continue;
      const detail = { usedBytes: usedBytes(figures), quotaBytes: quotaOf(entity) };
      const state = quotaState(detail.usedBytes, detail.quotaBytes);
      const row = { figures: JSON.stringify(figures), quota_state: state, counted_at: countedAt };
      await tx.sql
        .insertInto('usage_totals')
        .values({ entity_id: entity.id, ...row })
        .onConflict((clash) => clash.column('entity_id').doUpdateSet(row))
        .execute();
      if (state === (stored.quota_state ?? 'ok')) continue;
      await record(tx, { caller: systemCaller('usage'), action: ACTIONS[state], subject: entity, detail });
    }
  });
}

/** Adds up the last measurements again, and returns how many locations there are. It lists no storage. */
export async function countTotals(db: Database, signal: AbortSignal): Promise<number> {
  const countedAt = Date.now();
  const pause = pacer(signal, giveWay);
  const containers = await readContainers(db, pause);
  const stored = await readTotals(db);
  const sums = new Map<Entity, Figures>();
  for (const entity of containers.values()) {
    const isWanted = entity.name.kind === 'catalog' || quotaOf(entity) !== undefined || stored.has(entity.id);
    if (isWanted) sums.set(entity, noFigures());
  }
  let locations = 0;
  for await (const page of placeLocations(db, containers, {}, pause)) {
    locations += page.length;
    for (const { location, container } of page) {
      for (let above = container; above; above = above.parent) {
        const sum = sums.get(above);
        if (sum) addFigures(sum, location);
      }
    }
  }
  const changed = [...sums].filter(([entity, figures]) => {
    const before = stored.get(entity.id);
    const state = quotaState(usedBytes(figures), quotaOf(entity));
    return before?.state !== state || JSON.stringify(before.figures) !== JSON.stringify(figures);
  });
  for (const some of chunks(changed, ROWS_AT_ONCE)) {
    await saveTotals(db, some, countedAt);
    await pause();
  }
  return locations;
}
