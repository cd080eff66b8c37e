import { setTimeout as sleep } from 'node:timers/promises';
import { type Generated, type RawBuilder, type Selectable, type SelectQueryBuilder, sql } from 'kysely';
import type { Database, Queryable, Transaction } from '../db/database.js';
import { holdAgainstDrop } from '../db/entity-rows.js';
import type { Tables } from '../db/tables.js';
import type { Caller } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { LakewardenError, notFound } from '../model/errors.js';

interface HiveLocksTable {
  id: Generated<number>;
  catalog_id: number;
  /** Names and not an id, since a client also locks a table that it is about to create. */
  database_name: string;
  table_name: string;
  principal: string;
  /** These three are whatever the client said. */
  user_name: string;
  host_name: string;
  agent: string | null;
  /** Null while it waits. */
  acquired_at: number | null;
  heartbeat_at: number;
}

declare module '../db/tables.js' {
  interface Tables {
    hive_locks: HiveLocksTable;
  }
}

export type HiveLock = Selectable<HiveLocksTable>;
type LockRequest = Pick<HiveLock, 'database_name' | 'table_name' | 'user_name' | 'host_name' | 'agent'>;

/** Clients back off for seconds between checks, while a commit holds a lock for a moment. So a call waits a little. */
const WAIT_PAUSES = [10, 20, 40, 80, 100, 100, 150];
const MAX_LOCKS_PER_TABLE = 1000;

/**
 * The locks with which Iceberg's Hive clients take turns. They are apart from table locks, so that a compaction does
 * not stall commits. They only save retries: what keeps a commit from being lost is that each swap checks its base.
 */
export class HiveLocks {
  readonly #db: Database;
  readonly #timeout: number;

  /** A lock ends `timeout` milliseconds after its client was last heard from. */
  constructor(db: Database, timeout: number) {
    this.#db = db;
    this.#timeout = timeout;
  }

  /** The caller may write to the table, or create it. */
  async request(caller: Caller, catalog: Entity, request: LockRequest): Promise<HiveLock> {
    const lock = await this.#db.transaction(async (tx) => {
      await holdAgainstDrop(tx, catalog);
      await tx.sql.deleteFrom('hive_locks').where('heartbeat_at', '<', this.#oldest()).execute();
      const values = { ...request, catalog_id: catalog.id, principal: caller.principal, heartbeat_at: tx.now };
      const row = await tx.sql.insertInto('hive_locks').values(values).returningAll().executeTakeFirstOrThrow();
      const { count } = await this.#onSameTable(tx, row)
        .select(tx.sql.fn.countAll<number>().as('count'))
        .executeTakeFirstOrThrow();
      if (count > MAX_LOCKS_PER_TABLE) {
        throw new LakewardenError('throttled', `${MAX_LOCKS_PER_TABLE} clients wait for this table's lock already`);
      }
      return this.#acquire(tx, row);
    });
    return this.#wait(caller, lock);
  }

  /** Takes the lock if it has come free. It goes to whoever asks first, so a waiter that has died holds nobody up. */
  async check(caller: Caller, id: number): Promise<HiveLock> {
    return this.#wait(caller, await this.#tryAgain(caller, id));
  }

  async heartbeat(caller: Caller, id: number): Promise<void> {
    await this.#db.transaction((tx) => this.#renew(tx, caller, id));
  }

  async release(caller: Caller, id: number): Promise<void> {
    await this.#db.transaction(async (tx) => {
      await this.#ownLock(tx, caller, id);
      await tx.sql.deleteFrom('hive_locks').where('id', '=', id).execute();
    });
  }

  list(catalog: Entity, database?: string, table?: string): Promise<HiveLock[]> {
    let query = this.#db.sql.selectFrom('hive_locks').selectAll().where('catalog_id', '=', catalog.id);
    if (database) query = query.where('database_name', '=', database);
    if (table) query = query.where('table_name', '=', table);
    return query.where('heartbeat_at', '>=', this.#oldest()).orderBy('id').execute();
  }

  async #wait(caller: Caller, first: HiveLock): Promise<HiveLock> {
    let lock = first;
    for (const pause of WAIT_PAUSES) {
      if (lock.acquired_at !== null) break;
      await sleep(pause);
      caller.signal.throwIfAborted();
      if (!(await this.#holder(this.#db, lock))) lock = await this.#tryAgain(caller, lock.id);
    }
    return lock;
  }

  #tryAgain(caller: Caller, id: number): Promise<HiveLock> {
    return this.#db.transaction(async (tx) => this.#acquire(tx, await this.#renew(tx, caller, id)));
  }

  async #ownLock(tx: Transaction, { principal, grants }: Caller, id: number): Promise<void> {
    const lock = await tx.sql.selectFrom('hive_locks').select('principal').where('id', '=', id).executeTakeFirst();
    if (!lock) throw notFound('lock', String(id));
    if (lock.principal === principal || grants === 'all') return;
    throw new LakewardenError('forbidden', `The lock ${id} is another user's`);
  }

  async #renew(tx: Transaction, caller: Caller, id: number): Promise<HiveLock> {
    await this.#ownLock(tx, caller, id);
    const renewal = tx.sql.updateTable('hive_locks').set({ heartbeat_at: tx.now }).where('id', '=', id);
    const lock = await renewal.where('heartbeat_at', '>=', this.#oldest()).returningAll().executeTakeFirst();
    if (!lock) throw notFound('lock', String(id));
    return lock;
  }

  async #acquire(tx: Transaction, lock: HiveLock): Promise<HiveLock> {
    if (lock.acquired_at !== null) return lock;
    await tx.lock(JSON.stringify(['hive', lock.catalog_id, lock.database_name, lock.table_name]));
    // Deleting waits for a heartbeat that is under way, and then sees that the holder has not expired after all.
    const expired = tx.sql.deleteFrom('hive_locks').where('heartbeat_at', '<', this.#oldest());
    await expired.where('id', 'in', this.#onSameTable(tx, lock).select('id')).execute();
    if (await this.#onSameTable(tx, lock).select('id').where('acquired_at', 'is not', null).executeTakeFirst())
      return lock;
    const taking = tx.sql.updateTable('hive_locks').set({ acquired_at: tx.now }).where('id', '=', lock.id);
    return (await taking.returningAll().executeTakeFirst()) ?? lock;
  }

  #holder(db: Queryable, lock: HiveLock): Promise<unknown> {
    const held = this.#onSameTable(db, lock).select('id').where('acquired_at', 'is not', null);
    return held.where('heartbeat_at', '>=', this.#oldest()).executeTakeFirst();
  }

  #onSameTable(db: Queryable, lock: HiveLock): SelectQueryBuilder<Tables, 'hive_locks', object> {
    return db.sql
      .selectFrom('hive_locks')
      .where('catalog_id', '=', lock.catalog_id)
      .where('database_name', '=', lock.database_name)
      .where('table_name', '=', lock.table_name);
  }

  #oldest(): RawBuilder<number> {
    return sql<number>`${this.#db.now} - ${this.#timeout}`;
  }
}
