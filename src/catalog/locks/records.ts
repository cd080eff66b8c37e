// The locks that were taken through the server. Any server process can renew or release one from its row.
import { sql } from 'kysely';
import type { Queryable, Transaction } from '../../db/database.js';
import type { LockClaim } from '../../locks/provider.js';
import type { LockStore } from './stores.js';

interface LockRecordsTable {
  id: string;
  owner: string;
  principal: string;
  purpose: string | null;
  table_id: number | null;
  catalog_id: number;
  name: string;
  store: string;
  guards: string;
  keys: string;
  lease_ms: number;
  fencing_token: number;
  acquired_at: number;
}

declare module '../../db/tables.js' {
  interface Tables {
    lock_grants: LockRecordsTable;
    /** One row, with the last fencing token. */
    lock_fence: { token: number };
  }
}

/** What a lock taken through the server consists of. */
export interface LockSpec {
  /** The table's name, or a path where there is no table. */
  readonly name: string;
  readonly tableId: number | undefined;
  readonly catalogId: number;
  /**
   * Keys in the server's database, taken first whatever the provider: the table's id, and the hash of each resolved
   * location. They outlast a rename or a move, and do not depend on how a path is spelled.
   */
  readonly guards: readonly string[];
  readonly store: LockStore;
  /** The keys that any writer can derive. */
  readonly keys: readonly string[];
}

export interface LockRecord extends LockSpec {
  /** Known only to the holder. */
  readonly id: string;
  readonly principal: string;
  readonly claim: LockClaim;
  readonly fencingToken: number;
  readonly acquiredAt: number;
}

function toLockRecord(row: LockRecordsTable): LockRecord {
  return {
    id: row.id,
    principal: row.principal,
    claim: { owner: row.owner, purpose: row.purpose ?? undefined, leaseMs: row.lease_ms },
    name: row.name,
    tableId: row.table_id ?? undefined,
    catalogId: row.catalog_id,
    guards: JSON.parse(row.guards),
    store: JSON.parse(row.store),
    keys: JSON.parse(row.keys),
    fencingToken: row.fencing_token,
    acquiredAt: row.acquired_at,
  };
}

/**
 * A token above all earlier ones. It is at least the time in milliseconds, so that it also rises across a restore from
 * a backup. The row stays locked until the transaction ends, so tokens rise in the order that locks are taken.
 */
export async function nextFencingToken(tx: Transaction): Promise<number> {
  const { token } = await tx.sql
    .updateTable('lock_fence')
    .set({ token: sql`case when token >= ${tx.now} then token + 1 else ${tx.now} end` })
    .returning('token')
    .executeTakeFirstOrThrow();
  return token;
}

/** Records a lock whose keys have been taken. Undefined if its guards were released by force meanwhile. */
export async function insertLockRecord(
  tx: Transaction,
  lock: Omit<LockRecord, 'fencingToken' | 'acquiredAt'>,
): Promise<LockRecord | undefined> {
  const { claim, guards } = lock;
  const fencingToken = await nextFencingToken(tx);
  const held = await tx.sql
    .selectFrom('lock_keys')
    .select('key')
    .where('key', 'in', guards)
    .where('owner', '=', claim.owner)
    .where('expires_at', '>=', tx.now)
    .execute();
  if (held.length < guards.length) return undefined;
  const row = await tx.sql
    .insertInto('lock_grants')
    .values({
      id: lock.id,
      owner: claim.owner,
      principal: lock.principal,
      purpose: claim.purpose,
      table_id: lock.tableId,
      catalog_id: lock.catalogId,
      name: lock.name,
      store: JSON.stringify(lock.store),
      guards: JSON.stringify(guards),
      keys: JSON.stringify(lock.keys),
      lease_ms: claim.leaseMs,
      fencing_token: fencingToken,
      acquired_at: tx.now,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  return toLockRecord(row);
}

export async function readLockRecord(
  db: Queryable,
  by: 'id' | 'owner',
  value: string,
): Promise<LockRecord | undefined> {
  const row = await db.sql.selectFrom('lock_grants').selectAll().where(by, '=', value).executeTakeFirst();
  return row && toLockRecord(row);
}

export async function deleteLockRecord(db: Queryable, id: string): Promise<void> {
  await db.sql.deleteFrom('lock_grants').where('id', '=', id).execute();
}

/** The locks whose lease has not run out, oldest first. */
export async function liveLockRecords(db: Queryable): Promise<(LockRecord & { readonly expiresAt: number })[]> {
  const rows = await db.sql
    .selectFrom('lock_grants')
    .innerJoin('lock_keys', 'lock_keys.owner', 'lock_grants.owner')
    .selectAll('lock_grants')
    .select(({ fn }) => fn.min('lock_keys.expires_at').as('expires_at'))
    .where('lock_keys.expires_at', '>=', db.now)
    .groupBy('lock_grants.id')
    .orderBy('fencing_token')
    .execute();
  return rows.map((row) => ({ ...toLockRecord(row), expiresAt: row.expires_at }));
}

/** Removes what holders that died left behind. Records stay for an hour, so that a late release finds its own. */
export async function sweepLockRecords(db: Queryable): Promise<void> {
  const longAgo = sql<number>`${db.now} - 3600000`;
  await db.sql.deleteFrom('lock_keys').where('expires_at', '<', longAgo).execute();
  await db.sql
    .deleteFrom('lock_grants')
    .where('acquired_at', '<', longAgo)
    .where('owner', 'not in', db.sql.selectFrom('lock_keys').select('owner'))
    .execute();
}
