import { type RawBuilder, type SqlBool, sql } from 'kysely';
import type { Database } from '../db/database.js';
import { sleep } from '../support/back-off.js';
import type { LockHolder } from './errors.js';
import type { ProviderKey } from './key-set.js';
import type { HeldKey, LockClaim, LockProvider } from './provider.js';

interface LockKeysTable {
  key: string;
  owner: string;
  purpose: string | null;
  acquired_at: number;
  expires_at: number;
}

declare module '../db/tables.js' {
  interface Tables {
    lock_keys: LockKeysTable;
  }
}

/** How often a process with waiters asks whether another process has released their keys. */
const POLL_MS = 20;
const KEYS_PER_POLL = 500;

function holderOf({ owner, purpose, acquired_at }: LockKeysTable): LockHolder {
  return { owner, purpose: purpose ?? undefined, since: acquired_at };
}

/** Locks as rows of the catalog's database, with leases on the database's clock. */
export class DatabaseLockProvider implements LockProvider {
  readonly name = 'database';
  readonly #db: Database;
  /** In the order in which they came. */
  readonly #waiters = new Map<string, Set<() => void>>();
  #polling = false;

  constructor(db: Database) {
    this.#db = db;
  }

  async tryAcquire(key: string, claim: LockClaim, signal: AbortSignal): Promise<LockHolder | undefined> {
    return (await this.#take([key], claim, signal))?.holder;
  }

  renew(key: string, claim: LockClaim): Promise<boolean> {
    return this.#renew([key], claim);
  }

  release(key: string, owner: string): Promise<boolean> {
    return this.#release([key], owner);
  }

  /** Several keys as one, taken all or none. Each step is then one commit, not one for each key. */
  together(keys: readonly string[]): ProviderKey {
    // The order in which PostgreSQL sorts them, so that all statements lock their rows in one order.
    const sorted = [...new Set(keys)].sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)));
    let blocker: HeldKey | undefined;
    return {
      key: '',
      provider: {
        tryAcquire: async (_, claim, signal) => {
          blocker = await this.#take(sorted, claim, signal);
          return blocker?.holder;
        },
        renew: (_, claim) => this.#renew(sorted, claim),
        release: (_, owner) => this.#release(sorted, owner),
        inspect: async () => (await this.#held(sorted))[0]?.holder,
        waitForRelease: (_, signal) => this.waitForRelease(blocker?.key ?? '', signal),
      },
    };
  }

  async inspect(key: string): Promise<LockHolder | undefined> {
    return (await this.#held([key]))[0]?.holder;
  }

  list(): Promise<HeldKey[]> {
    return this.#held();
  }

  waitForRelease(key: string, signal: AbortSignal): Promise<void> {
    return new Promise((resolve) => {
      if (signal.aborted) return resolve();
      const waiters = this.#waiters.get(key) ?? new Set();
      const wake = (): void => {
        signal.removeEventListener('abort', wake);
        waiters.delete(wake);
        if (waiters.size === 0) this.#waiters.delete(key);
        resolve();
      };
      signal.addEventListener('abort', wake);
      this.#waiters.set(key, waiters.add(wake));
      if (!this.#polling) void this.#poll();
    });
  }

  /** Returns a key that is in the way, if there is one. */
  async #take(keys: readonly string[], claim: LockClaim, signal: AbortSignal): Promise<HeldKey | undefined> {
    const { now } = this.#db;
    const { owner, purpose = null, leaseMs } = claim;
    const row = { owner, purpose, acquired_at: now, expires_at: sql<number>`${now} + ${leaseMs}` };
    const take = this.#db.sql
      .insertInto('lock_keys')
      .values(keys.map((key) => ({ key, ...row })))
      .onConflict((conflict) =>
        conflict
          .column('key')
          .doUpdateSet(row)
          .where(({ eb, or }) => or([eb('lock_keys.expires_at', '<', now), eb('lock_keys.owner', '=', owner)])),
      );
    for (;;) {
      signal.throwIfAborted();
      const taken = Number((await take.executeTakeFirst()).numInsertedOrUpdatedRows);
      if (taken === keys.length) return undefined;
      if (taken > 0) await this.#release(keys, owner);
      const [blocker] = await this.#held(keys);
      if (blocker) return blocker;
    }
  }

  async #renew(keys: readonly string[], { owner, leaseMs }: LockClaim): Promise<boolean> {
    const { now } = this.#db;
    const { numUpdatedRows } = await this.#db.sql
      .updateTable('lock_keys')
      .set({ expires_at: sql`${now} + ${leaseMs}` })
      .where(this.#owned(keys, owner))
      .where('expires_at', '>=', now)
      .executeTakeFirst();
    return Number(numUpdatedRows) === keys.length;
  }

  async #release(keys: readonly string[], owner: string): Promise<boolean> {
    const rows = await this.#db.sql
      .deleteFrom('lock_keys')
      .where(this.#owned(keys, owner))
      .returning(['key', sql<number>`expires_at - ${this.#db.now}`.as('left')])
      .execute();
    for (const { key } of rows) this.#wakeFirst(key);
    return rows.filter(({ left }) => left >= 0).length === keys.length;
  }

  /** On PostgreSQL it locks the rows in order, since a waiter's insert locks them too. */
  #owned(keys: readonly string[], owner: string): RawBuilder<SqlBool> {
    const owned = sql<SqlBool>`owner = ${owner} and key in (${sql.join(keys)})`;
    if (this.#db.dialect === 'sqlite') return owned;
    return sql`key in (select key from lock_keys where ${owned} order by key for update)`;
  }

  /** Only one can win, so the rest sleep on. If that one gives up, the next poll wakes another. */
  #wakeFirst(key: string): void {
    const [first] = this.#waiters.get(key) ?? [];
    first?.();
  }

  async #poll(): Promise<void> {
    this.#polling = true;
    while (this.#waiters.size > 0) {
      await sleep(POLL_MS);
      const waitedFor = [...this.#waiters.keys()];
      while (waitedFor.length > 0) {
        const keys = waitedFor.splice(0, KEYS_PER_POLL);
        // After a failure, the waiters meet the error themselves.
        const held = new Set((await this.#held(keys).catch(() => [])).map(({ key }) => key));
        for (const key of keys) if (!held.has(key)) this.#wakeFirst(key);
      }
    }
    this.#polling = false;
  }

  /** Oldest first. */
  async #held(keys?: readonly string[]): Promise<HeldKey[]> {
    const all = this.#db.sql.selectFrom('lock_keys').selectAll().where('expires_at', '>=', this.#db.now);
    const rows = await (keys ? all.where('key', 'in', keys) : all).orderBy('acquired_at').execute();
    return rows.map((row) => ({ key: row.key, holder: holderOf(row) }));
  }
}
