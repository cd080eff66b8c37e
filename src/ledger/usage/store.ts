// The last measurement of each location, and its figure on each day on which that changed.
import { type SqlBool, sql } from 'kysely';
import type { Database, Queryable } from '../../db/database.js';
import { IDS_PER_QUERY } from '../../db/entity-rows.js';
import { chunks } from '../../support/chunks.js';
import type { Pause } from '../../support/pacing.js';
import { addFigures, dayOf, type Figures, type Measurement, noFigures, type Standing, standingOf } from './figures.js';
import { formerOwnerOf } from './owner.js';

interface UsageRow extends Measurement {
  readonly ledger_id: string;
  /** As of the newest row in `usage_days`. The ledger may be ahead of it. */
  readonly standing: Standing;
  /** When the last listing that succeeded began. */
  readonly measured_at: number | null;
  /** When the last listing began, or the location was found to be gone. */
  readonly tried_at: number;
  readonly error: string | null;
  /** A `FormerOwner` as JSON, once the location is gone. */
  readonly owner: string | null;
}

export interface DayRow extends Measurement {
  readonly ledger_id: string;
  readonly day: number;
  readonly standing: Standing;
}

declare module '../../db/tables.js' {
  interface Tables {
    usage_locations: UsageRow;
    usage_days: DayRow;
  }
}

/** An attempt to measure a location. With neither `found` nor `error`, only its standing is brought up to date. */
export interface Attempt {
  readonly id: string;
  readonly startedAt: number;
  /** `history_bytes` is missing if the files were listed, but the table's metadata could not be read. */
  readonly found?: Omit<Measurement, 'history_bytes'> & Partial<Measurement>;
  readonly error?: string;
}

export const ATTEMPTS_AT_ONCE = 100;
const MAX_ERROR_LENGTH = 500;

/** Written out, since the database uses the partial index only for a literal. */
export const isGone = sql<SqlBool>`usage_locations.standing = 'gone'`;

export function readUsage(db: Queryable, id: string): Promise<UsageRow | undefined> {
  return db.sql.selectFrom('usage_locations').selectAll().where('ledger_id', '=', id).executeTakeFirst();
}

function withAttempt(row: UsageRow, { startedAt, found, error }: Attempt): UsageRow {
  // Two listings of one location may overlap, and the one that began later knows more.
  if ((!found && error === undefined) || startedAt < row.tried_at) return row;
  const tried = { ...row, tried_at: startedAt, error: error?.slice(0, MAX_ERROR_LENGTH) ?? null };
  if (!found) return tried;
  const history_bytes = found.history_bytes ?? Math.min(row.history_bytes, found.bytes);
  return { ...tried, ...found, history_bytes, measured_at: startedAt };
}

function differs(before: UsageRow, after: UsageRow): boolean {
  if (after.measured_at === null) return false;
  const parts = ['standing', 'files', 'bytes', 'history_bytes'] as const;
  return before.measured_at === null || parts.some((part) => before[part] !== after[part]);
}

function excluded<Column extends string>(...columns: Column[]): Record<Column, never> {
  return Object.fromEntries(columns.map((column) => [column, sql.ref(`excluded.${column}`)])) as Record<Column, never>;
}

/** Stores up to `ATTEMPTS_AT_ONCE` attempts, each at another location. */
export async function saveAttempts(db: Database, attempts: readonly Attempt[]): Promise<void> {
  if (attempts.length === 0) return;
  const byId = new Map(attempts.map((attempt) => [attempt.id, attempt]));
  const ids = [...byId.keys()];
  await db.transaction(async (tx) => {
    await tx.lock('usage');
    const now = Date.now();
    const stored = await tx.sql.selectFrom('usage_locations').selectAll().where('ledger_id', 'in', ids).execute();
    const rows: UsageRow[] = [];
    const days: DayRow[] = [];
    for (const location of await tx.sql.selectFrom('ledger').selectAll().where('id', 'in', ids).execute()) {
      const { id: ledger_id } = location;
      const standing = standingOf(location);
      const attempt = byId.get(ledger_id);
      const known = stored.find((row) => row.ledger_id === ledger_id);
      if (!attempt || known?.standing === 'gone' || (!known && standing === 'gone')) continue;
      const nothing = { files: 0, bytes: 0, history_bytes: 0, measured_at: null, tried_at: 0, error: null };
      const before = known ?? { ledger_id, standing, ...nothing, owner: null };
      const after =
        standing === 'gone'
          ? { ...before, standing, tried_at: now, owner: JSON.stringify(formerOwnerOf(location)) }
          : { ...withAttempt(before, attempt), standing };
      rows.push(after);
      const { files, bytes, history_bytes } = after;
      if (differs(before, after)) days.push({ ledger_id, day: dayOf(now), standing, files, bytes, history_bytes });
    }
    const figure = excluded('standing', 'files', 'bytes', 'history_bytes');
    if (rows.length > 0) {
      const all = { ...figure, ...excluded('measured_at', 'tried_at', 'error', 'owner') };
      await tx.sql
        .insertInto('usage_locations')
        .values(rows)
        .onConflict((clash) => clash.column('ledger_id').doUpdateSet(all))
        .execute();
    }
    if (days.length > 0) {
      await tx.sql
        .insertInto('usage_days')
        .values(days)
        .onConflict((clash) => clash.columns(['ledger_id', 'day']).doUpdateSet(figure))
        .execute();
    }
  });
}

export interface MeasuredTable extends Figures {
  /** Why it is stale. */
  error?: string;
}

/** By table. One that nothing has tried to measure is left out. */
export async function sizesOfTables(db: Queryable, tableIds: readonly number[]): Promise<Map<number, MeasuredTable>> {
  const sizes = new Map<number, MeasuredTable>();
  for (const some of chunks(tableIds, IDS_PER_QUERY)) {
    const rows = await db.sql
      .selectFrom('ledger')
      .innerJoin('usage_locations', 'ledger_id', 'ledger.id')
      .select(['table_id', 'state', 'files', 'bytes', 'history_bytes', 'measured_at', 'error'])
      .where('table_id', 'in', some)
      .execute();
    for (const { table_id, state, files, bytes, history_bytes, measured_at, error } of rows) {
      if (table_id === null || state !== 'live') continue;
      const size: MeasuredTable = sizes.get(table_id) ?? noFigures();
      addFigures(size, { standing: 'live', files, bytes, history_bytes, measured_at, stale: error !== null });
      size.error ??= error ?? undefined;
      sizes.set(table_id, size);
    }
  }
  return sizes;
}

/** The days of some locations from `first` on, oldest first, after the row that says how each began that day. */
export function readDays(db: Queryable, ids: readonly string[], first: number): Promise<DayRow[]> {
  const start = sql<number>`coalesce(
    (select max(day) from usage_days earlier where earlier.ledger_id = usage_locations.ledger_id and day < ${first}), 0)`;
  return db.sql
    .selectFrom('usage_locations')
    .innerJoin('usage_days', (join) =>
      join.onRef('usage_days.ledger_id', '=', 'usage_locations.ledger_id').on('usage_days.day', '>=', start),
    )
    .selectAll('usage_days')
    .where('usage_locations.ledger_id', 'in', ids)
    .orderBy('day')
    .execute();
}

/** Forgets what no period that starts at `horizon` or later needs. */
export async function trimUsage(db: Database, horizon: number, pause: Pause): Promise<void> {
  const first = dayOf(horizon);
  const locations = db.sql.selectFrom('usage_locations').select(['ledger_id', 'standing', 'tried_at']);
  // A row stands for the days after it too, so the last one before the horizon stays.
  const isReplaced = sql<SqlBool>`exists (select 1 from usage_days later
    where later.ledger_id = usage_days.ledger_id and later.day > usage_days.day and later.day < ${first})`;
  for (let after: string | undefined = ''; after !== undefined; await pause()) {
    const page: Pick<UsageRow, 'ledger_id' | 'standing' | 'tried_at'>[] = await locations
      .where('ledger_id', '>', after)
      .orderBy('ledger_id')
      .limit(IDS_PER_QUERY)
      .execute();
    if (page.length === 0) return;
    const ids = page.map(({ ledger_id }) => ledger_id);
    const over = page.flatMap((row) => (row.standing === 'gone' && dayOf(row.tried_at) < first ? row.ledger_id : []));
    await db.transaction(async (tx) => {
      const days = tx.sql.deleteFrom('usage_days');
      await days.where('ledger_id', 'in', ids).where('day', '<', first).where(isReplaced).execute();
      if (over.length === 0) return;
      await days.where('ledger_id', 'in', over).execute();
      await tx.sql.deleteFrom('usage_locations').where('ledger_id', 'in', over).execute();
    });
    after = ids[IDS_PER_QUERY - 1];
  }
}
