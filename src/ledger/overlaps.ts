// The queries that find what lies at, above or below a path. Each part of one is a seek in an index, which conditions
// joined with `or` would not be.
import { type Expression, type RawBuilder, type SqlBool, sql } from 'kysely';
import type { Queryable, Transaction } from '../db/database.js';
import { deferred, statement } from '../db/statement.js';
import { selfAndAncestors, withSlash } from '../model/location.js';
import { RESERVING_STATES } from './rows.js';

/** Something at, above or below a path. */
export interface Overlap {
  /** A row that reserves its path, a catalog's or schema's location, or a row that no longer reserves its path. */
  readonly what: 'reserved' | 'base' | 'ended';
  readonly path: string;
  /** The row's state, or the container's kind. */
  readonly kind: string;
  readonly id: string;
}

interface Range {
  readonly from: string;
  readonly to: string;
}

interface Around extends Range {
  readonly resolved: string;
  readonly above: readonly string[];
}

/** `0` is the byte after `/`. */
function rangeBelow(resolved: string): Range {
  const from = withSlash(resolved);
  return { from, to: `${from.slice(0, -1)}0` };
}

function around(resolved: string): Around {
  return { resolved, above: selfAndAncestors(resolved), ...rangeBelow(resolved) };
}

function isIn(column: string, { from, to }: Range): RawBuilder<SqlBool> {
  return sql`${sql.ref(column)} >= ${from} and ${sql.ref(column)} < ${to}`;
}

export function isBelow(column: string, resolved: string): RawBuilder<SqlBool> {
  return isIn(column, rangeBelow(resolved));
}

type Search = Around & { readonly except: string };

function overlapsOf(db: Queryable, { except, ...place }: Search): RawBuilder<Overlap> {
  const ledger = db.sql.selectFrom('ledger').select(['resolved as path', 'state as kind', 'id']);
  const reserved = ledger.where('state', 'in', RESERVING_STATES).where('id', '!=', except);
  const ended = ledger.where('state', 'in', ['kept', 'released']).orderBy('state').orderBy('resolved');
  const bases = db.sql
    .selectFrom('entities')
    .select(['base as path', 'kind', sql.lit('').as('id')])
    .where('drop_id', 'is', null);
  // Without the order, PostgreSQL would hope to meet the one row early in a scan of the table.
  const parts: [Overlap['what'], Expression<unknown>][] = [
    ['reserved', reserved.where('resolved', 'in', place.above)],
    ['reserved', reserved.where(isIn('resolved', place)).orderBy('state').orderBy('resolved').limit(sql.lit(1))],
    ['base', bases.where('base', '=', place.resolved)],
    ['base', bases.where(isIn('base', place)).orderBy('base').limit(sql.lit(1))],
    ['ended', ended.where('resolved', 'in', place.above).limit(sql.lit(1))],
    ['ended', ended.where(isIn('resolved', place)).limit(sql.lit(1))],
  ];
  const selects = parts.map(
    ([what, part]) => sql`select ${sql.lit(what)} as what, path, kind, id from ${part} as part`,
  );
  return sql<Overlap>`${sql.join(selects, sql` union all `)}`;
}

const selectOverlaps = statement(overlapsOf);
const selectIfNone = deferred((db, search: Search) => sql`select 1 where not exists (${overlapsOf(db, search)})`);

/** Every reserving row at or above a path but `except`, a container at it, and an example of each other sort. */
export async function findOverlaps(db: Queryable, resolved: string, except: string): Promise<Overlap[]> {
  return (await selectOverlaps(db, { except, ...around(resolved) })).rows;
}

/** Fails the transaction with `refusal` if `findOverlaps` would find anything. It is `deferred`. */
export function requireNoOverlap(tx: Transaction, resolved: string, refusal: () => Error): Promise<void> {
  return selectIfNone(tx, { except: '', ...around(resolved) }, { noRow: refusal });
}

/** The paths of rows whose reclaim was taken over: all at or above a path, and one below it. */
export async function findTakenOver(db: Queryable, resolved: string): Promise<string[]> {
  const rows = db.sql.selectFrom('ledger').select('resolved').where(sql<SqlBool>`taken_over = 1`);
  const found = [
    ...(await rows.where('resolved', 'in', selfAndAncestors(resolved)).execute()),
    ...(await rows.where(isBelow('resolved', resolved)).orderBy('resolved').limit(1).execute()),
  ];
  return found.flatMap((row) => row.resolved ?? []);
}

const endKeptAbove = deferred((db, { above }: Pick<Around, 'above'>) =>
  db.sql.updateTable('ledger').set({ state: 'released' }).where('state', '=', 'kept').where('resolved', 'in', above),
);
const endKeptBelow = deferred((db, range: Range) =>
  db.sql.updateTable('ledger').set({ state: 'released' }).where('state', '=', 'kept').where(isIn('resolved', range)),
);

/** Files that were kept at or around a claimed path are no longer provably the old table's. */
export async function endKeptRows(tx: Transaction, resolved: string): Promise<void> {
  await endKeptAbove(tx, { above: selfAndAncestors(resolved) });
  await endKeptBelow(tx, rangeBelow(resolved));
}
