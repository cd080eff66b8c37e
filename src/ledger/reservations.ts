// The changes and queries of `pending` rows. Each change returns false if the row is no longer pending.
import { type Insertable, sql, type Updateable, type UpdateQueryBuilder, type UpdateResult } from 'kysely';
import type { Queryable, Transaction } from '../db/database.js';
import { deferred, statement } from '../db/statement.js';
import type { LedgerTable, Tables } from '../db/tables.js';
import { selfAndAncestors } from '../model/location.js';
import { formatName, type Name } from '../model/names.js';
import { type LedgerRow, rowsOfTable } from './rows.js';

/** A `pending` ledger row that has claimed its path. */
export interface Reservation {
  readonly id: string;
  readonly location: string;
  readonly resolved: string;
  /** It was empty when it was claimed, or its provider vouches for it. */
  readonly owned: boolean;
  /** When it was claimed, no other ledger row in any state lay at, above or below it. None can come while it is pending. */
  readonly unused?: boolean;
  /** Given if the row was stored before its folder was made. The row gets it when it is staged or goes live. */
  readonly site?: Site;
}

/** What `Storage.findRoot` and `Storage.identify` say of a location. */
export interface Site {
  readonly root: string;
  readonly identity: string;
}

export type Claim = Pick<Reservation, 'location' | 'resolved'> & Partial<Site> & { readonly owned?: number };

export const insertPending = deferred((db, { lifetime, ...row }: Insertable<LedgerTable> & { lifetime: number }) =>
  db.sql.insertInto('ledger').values({ ...row, expires_at: sql`${db.now} + ${lifetime}` }),
);

function whilePending(db: Queryable, id: string): UpdateQueryBuilder<Tables, 'ledger', 'ledger', UpdateResult> {
  return db.sql.updateTable('ledger').where('id', '=', id).where('state', '=', 'pending');
}

const updatePending = statement((db, { id, ...change }: Updateable<LedgerTable> & { id: string }) =>
  whilePending(db, id).set(change),
);

async function change(db: Queryable, id: string, columns: Updateable<LedgerTable>): Promise<boolean> {
  return Boolean((await updatePending(db, { id, ...columns })).numAffectedRows);
}

export function markClaimed(tx: Transaction, id: string, claim: Claim): Promise<boolean> {
  return change(tx, id, claim);
}

export function markInspected(db: Queryable, id: string, owned: boolean, site: Site): Promise<boolean> {
  return change(db, id, { owned: Number(owned), ...site });
}

export function markProviderDeletes(db: Queryable, id: string): Promise<boolean> {
  return change(db, id, { deletes_data: 1 });
}

/** The files there may be those of a table that the catalog has forgotten. */
export function markNotOwned(db: Queryable, id: string): Promise<boolean> {
  return change(db, id, { owned: 0 });
}

/** The provider refused, or left the choice to the default chain, so it has nothing to release. */
export function markNotIssued(db: Queryable, id: string): Promise<boolean> {
  return change(db, id, { provider: null, deletes_data: 0 });
}

/** In any state, since a provider's answer may come after the row was abandoned. */
export function markIssued(tx: Transaction, id: string, location: string): Promise<LedgerRow | undefined> {
  const update = tx.sql.updateTable('ledger').set({ location, told: 0 });
  return update.where('id', '=', id).returningAll().executeTakeFirst();
}

export async function markStaged(tx: Transaction, { id, site }: Reservation, lifetime: number): Promise<boolean> {
  const expires_at = sql<number>`${tx.now} + ${Math.ceil(lifetime)}`;
  const update = whilePending(tx, id).set({ staged_as: sql`coalesce(staged_as, id)`, expires_at, ...site });
  return (await update.executeTakeFirst()).numUpdatedRows > 0n;
}

/** Its request is still at work. A renewal that arrives after the row was staged must not cut its lifetime short. */
export async function postponeExpiry(db: Queryable, id: string, lifetime: number): Promise<void> {
  const update = whilePending(db, id).set({ expires_at: sql`${db.now} + ${lifetime}` });
  await update.where('staged_as', 'is', null).execute();
}

export async function readExpired(db: Queryable, limit: number): Promise<string[]> {
  const pending = db.sql.selectFrom('ledger').select('id').where('state', '=', 'pending');
  return (await pending.where('expires_at', '<=', db.now).limit(limit).execute()).map(({ id }) => id);
}

/** `lockPending`, unless the row has been renewed or staged since `readExpired` gave it. */
export async function lockExpired(tx: Transaction, id: string): Promise<boolean> {
  const update = whilePending(tx, id).set({ state: 'pending' }).where('expires_at', '<=', tx.now);
  return (await update.executeTakeFirst()).numUpdatedRows > 0n;
}

const makeLive = deferred((db, { id, ...change }: { id: string; table_id: number; owned: number } & Partial<Site>) =>
  whilePending(db, id).set({ state: 'live', ...change }),
);

/** Fails the transaction with `notPending` if the row is no longer pending. */
export function markLive(
  tx: Transaction,
  { id, owned, site }: Reservation,
  tableId: number,
  notPending: () => Error,
): Promise<void> {
  return makeLive(tx, { id, table_id: tableId, owned: Number(owned), ...site }, { noRow: notPending });
}

/** Keeps others from changing the row until the transaction ends. */
export function lockPending(tx: Transaction, id: string): Promise<boolean> {
  return change(tx, id, { state: 'pending' });
}

/** A table was registered over itself, so the files in its locations are no longer known to be only its own. */
export async function markAdopted(tx: Transaction, tableId: number): Promise<void> {
  await tx.sql.updateTable('ledger').set({ owned: 0 }).where('table_id', '=', tableId).execute();
}

/** Undefined unless the row is pending for this name, and ready to be given to a table. */
export function asReservation(row: LedgerRow | undefined, name: Name): Reservation | undefined {
  if (row?.state !== 'pending' || row.table_name !== formatName(name)) return undefined;
  const { id, location, resolved, root, owned } = row;
  return location && resolved && root ? { id, location, resolved, owned: owned === 1 } : undefined;
}

/** The row, in any state, of the staged create that gave its table this UUID. */
export function readStaged(db: Queryable, tableUuid: string): Promise<LedgerRow | undefined> {
  const uuid = tableUuid.toLowerCase();
  const rows = db.sql.selectFrom('ledger').selectAll();
  return rows.where((is) => is('id', '=', uuid).or('staged_as', '=', uuid)).executeTakeFirst();
}

export function readPendingAt(db: Queryable, catalogId: number, resolved: string): Promise<LedgerRow | undefined> {
  const pending = db.sql.selectFrom('ledger').selectAll().where('state', '=', 'pending');
  return pending.where('resolved', '=', resolved).where('catalog_id', '=', catalogId).executeTakeFirst();
}

/** Whether the files at or above one of these paths were deleted for a create that was abandoned since a time. */
export async function wasEmptied(db: Queryable, reservations: readonly Reservation[], since: number): Promise<boolean> {
  const paths = reservations.flatMap(({ resolved }) => selfAndAncestors(resolved));
  const released = db.sql.selectFrom('ledger').select('id').where('state', '=', 'released');
  const emptied = released.where('resolved', 'in', paths).where('reason', '=', 'abandoned').where('purge', '=', 1);
  return (await emptied.where('ended_at', '>=', since).limit(1).executeTakeFirst()) !== undefined;
}

export type LiveLocation = Reservation & Pick<LedgerRow, 'root'>;

export async function liveLocations(db: Queryable, tableId: number): Promise<LiveLocation[]> {
  return (await rowsOfTable(db, tableId)).flatMap(({ id, state, location, resolved, root, owned }) =>
    state === 'live' && location && resolved ? { id, location, resolved, root, owned: owned === 1 } : [],
  );
}

/**
 * What the ledger still knows of a table that has been at these paths: every kept location of a table that was dropped
 * from one of them, and what its own unfinished create has left there.
 */
export async function earlierLocations(db: Queryable, name: Name, resolved: readonly string[]): Promise<string[]> {
  if (resolved.length === 0) return [];
  const rows = db.sql.selectFrom('ledger').select('location');
  const there = db.sql.selectFrom('ledger').where('resolved', 'in', resolved);
  const dropped = there.select('table_id').where('state', '=', 'kept');
  const unfinished = there.select('location').where('state', 'in', ['pending', 'kept']).where('table_id', 'is', null);
  const found = [
    ...(await rows.where('state', '=', 'kept').where('table_id', 'in', dropped).execute()),
    ...(await unfinished.where('table_name', '=', formatName(name)).execute()),
  ];
  return found.flatMap(({ location }) => location ?? []);
}
