// Reads every location with its last measurement and its table, a page at a time.

import { type RawBuilder, sql } from 'kysely';
import type { Queryable } from '../../db/database.js';
import type { LedgerState } from '../../db/tables.js';
import { DAY } from '../../support/duration.js';
import { type Measured, type Standing, standingOf } from './figures.js';
import { type FormerOwner, formerOwnerOf } from './owner.js';
import { isGone } from './store.js';

interface LiveOwner {
  readonly id: number;
  readonly schemaId: number;
  readonly name: string;
  /** JSON, if it was asked for. */
  readonly properties: string | undefined;
  readonly modifiedAt: number | null;
}

export interface ScannedLocation extends Measured {
  readonly id: string;
  readonly state: LedgerState;
  readonly createdAt: number;
  readonly table: LiveOwner | undefined;
  /** Where there is no `table`. */
  readonly former: FormerOwner | undefined;
  /** The standing that was last stored, and when it was last listed. Null if it never was. */
  readonly storedAs: Standing | null;
  readonly triedAt: number | null;
  /** Its provider has been asked to delete the files. */
  readonly withProvider: boolean;
  /** With `ScanOptions.since`: its bytes when that day began, or else when it was first measured. */
  readonly bytesBefore: number;
}

export interface ScanOptions {
  readonly catalogId?: number;
  readonly tableId?: number;
  readonly withProperties?: boolean;
  /** A day. The locations that have gone since it began are then included. */
  readonly since?: number;
}

const ROWS_AT_ONCE = 1000;

/** The figure of the last day before `day`. Null if there is none. */
function bytesBefore(day: number): RawBuilder<number | null> {
  return sql`(select bytes from usage_days
    where usage_days.ledger_id = usage_locations.ledger_id and day < ${day} order by day desc limit 1)`;
}

const firstBytes = sql<number | null>`(select bytes from usage_days
  where usage_days.ledger_id = usage_locations.ledger_id order by day limit 1)`;

/**
 * The bytes from which a location's growth counts: 0 if it was created in the period, and otherwise its earliest known
 * size. So the first measurement of an old location is not taken for growth.
 */
function startOf(since: number | undefined, createdAt: number, bytes: number | null | undefined): number {
  return since === undefined || createdAt >= since * DAY ? 0 : (bytes ?? 0);
}

async function* scanLedger(db: Queryable, options: ScanOptions): AsyncIterable<ScannedLocation[]> {
  const { catalogId, tableId, withProperties = false, since } = options;
  let oldest = db.sql
    .selectFrom('ledger')
    .leftJoin('usage_locations', 'ledger_id', 'ledger.id')
    .leftJoin('entities', (join) =>
      join.onRef('entities.id', '=', 'table_id').on(sql<boolean>`ledger.state = 'live' and entities.drop_id is null`),
    )
    .select(['ledger.id', 'ledger.created_at', 'state', 'data_deleted', 'deletes_data', 'table_id', 'catalog_id'])
    .select(['standing', 'files', 'bytes', 'history_bytes', 'measured_at', 'tried_at', 'error'])
    .select(['parent_id', 'name', 'modified_at'])
    .select(sql<string>`case when entities.id is null then context end`.as('context'))
    .$if(withProperties, (query) => query.select('properties'))
    .$if(since !== undefined, (query) =>
      query.select(sql<number | null>`coalesce(${bytesBefore(since ?? 0)}, ${firstBytes})`.as('before')),
    )
    // A create that is under way has no table to count for.
    .where(sql<boolean>`state != 'pending' and resolved is not null`)
    .where(sql<boolean>`(standing != 'gone' or (standing is null and state != 'released'))`)
    .orderBy('ledger.created_at')
    .orderBy('ledger.id')
    .limit(ROWS_AT_ONCE);
  if (catalogId !== undefined) oldest = oldest.where('catalog_id', '=', catalogId);
  if (tableId !== undefined) oldest = oldest.where('table_id', '=', tableId);
  for (let query = oldest; ; ) {
    const rows = await query.execute();
    yield rows.map((row) => {
      const { table_id, parent_id: schemaId, name } = row;
      const table =
        table_id === null || schemaId === null || name === null
          ? undefined
          : { id: table_id, schemaId, name, properties: row.properties ?? undefined, modifiedAt: row.modified_at };
      return {
        id: row.id,
        state: row.state,
        createdAt: row.created_at,
        standing: standingOf(row),
        files: row.files ?? 0,
        bytes: row.bytes ?? 0,
        history_bytes: row.history_bytes ?? 0,
        measured_at: row.measured_at,
        stale: row.error !== null,
        table,
        former: table ? undefined : formerOwnerOf(row),
        storedAs: row.standing,
        triedAt: row.tried_at,
        withProvider: row.state === 'reclaiming' && row.deletes_data === 1,
        bytesBefore: startOf(since, row.created_at, row.before),
      };
    });
    const last = rows[ROWS_AT_ONCE - 1];
    if (!last) return;
    query = oldest.where((is) =>
      is(is.refTuple('ledger.created_at', 'ledger.id'), '>', is.tuple(last.created_at, last.id)),
    );
  }
}

async function* scanGone(db: Queryable, since: number, options: ScanOptions): AsyncIterable<ScannedLocation[]> {
  const { catalogId, tableId } = options;
  const earliest = db.sql
    .selectFrom('usage_locations')
    .select(['ledger_id', 'tried_at', 'owner'])
    .select(sql<number | null>`coalesce(${bytesBefore(since)}, ${firstBytes})`.as('before'))
    .where(isGone)
    .where('tried_at', '>=', since * DAY)
    .orderBy('tried_at')
    .orderBy('ledger_id')
    .limit(ROWS_AT_ONCE);
  for (let query = earliest; ; ) {
    const rows = await query.execute();
    yield rows.flatMap((row) => {
      const former: FormerOwner = JSON.parse(row.owner ?? '');
      if ((catalogId ?? former.catalogId) !== former.catalogId) return [];
      if ((tableId ?? former.tableId) !== former.tableId) return [];
      return {
        ...{ id: row.ledger_id, state: 'released', createdAt: former.createdAt, standing: 'gone', storedAs: 'gone' },
        ...{ files: 0, bytes: 0, history_bytes: 0, measured_at: null, stale: false, withProvider: false },
        ...{ table: undefined, former, triedAt: row.tried_at },
        bytesBefore: startOf(since, former.createdAt, row.before),
      } as const;
    });
    const last = rows[ROWS_AT_ONCE - 1];
    if (!last) return;
    query = earliest.where((is) =>
      is(is.refTuple('tried_at', 'ledger_id'), '>', is.tuple(last.tried_at, last.ledger_id)),
    );
  }
}

export async function* scanLocations(db: Queryable, options: ScanOptions = {}): AsyncIterable<ScannedLocation[]> {
  // A location may be stored as gone between the two scans, and would then be met in both.
  const ending = new Set<string>();
  for await (const page of scanLedger(db, options)) {
    for (const { id, standing } of page) if (standing !== 'live') ending.add(id);
    yield page;
  }
  if (options.since === undefined) return;
  for await (const page of scanGone(db, options.since, options)) yield page.filter(({ id }) => !ending.has(id));
}
