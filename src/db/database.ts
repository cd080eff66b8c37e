import { type Dialect, Kysely, type RawBuilder, sql } from 'kysely';
import { codeOf, LakewardenError, messageOf } from '../model/errors.js';
import { DiskFull, type DiskReserve } from './disk-reserve.js';
import type { Tables } from './tables.js';

export type DialectName = 'sqlite' | 'postgres';

/** A database or a transaction: what a function takes when it does not mind which. */
export interface Queryable {
  readonly dialect: DialectName;
  readonly sql: Kysely<Tables>;
  /** The database's clock, in milliseconds since 1970. Leases use it, since the clocks of servers differ. */
  readonly now: RawBuilder<number>;
}

export interface Transaction extends Queryable {
  /** Waits for every other transaction that took this lock. SQLite runs one at a time anyway. */
  lock(name: string): Promise<void>;
  /**
   * Takes the last of these locks, and shares the others, which enclose it, with those who lock something beside it.
   * It is `deferred`: the locks are held by the time that the next query starts.
   */
  lockNested(names: readonly string[]): Promise<void>;
  /** Runs once the transaction has committed, and must not throw. */
  afterCommit(action: () => void): void;
}

export interface Backend {
  readonly name: DialectName;
  readonly dialect: Dialect;
  readonly now: RawBuilder<number>;
  readonly reserve?: DiskReserve;
  /** Counts the writes, where this process is the only writer. */
  generation(): number | undefined;
  /** Does `Transaction.lockNested`. Absent where transactions run one at a time. */
  lock?(tx: Transaction, names: readonly string[]): Promise<unknown>;
}

const MAX_ATTEMPTS = 5;
const DEADLOCK = '40P01';

export function isUniqueViolation(error: unknown): boolean {
  return ['23505', 'SQLITE_CONSTRAINT_UNIQUE', 'SQLITE_CONSTRAINT_PRIMARYKEY'].includes(codeOf(error) ?? '');
}

/** What a driver throws from a commit when it knows that nothing was saved. `cause` is the error to report. */
export class NotCommitted extends Error {
  constructor(cause: unknown) {
    super('The transaction was not committed', { cause });
  }
}

export class Database implements Queryable {
  readonly dialect: DialectName;
  readonly sql: Kysely<Tables>;
  readonly now: RawBuilder<number>;
  /** Undefined on PostgreSQL, whose disk is not ours. */
  readonly reserve: DiskReserve | undefined;
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.dialect = backend.name;
    this.sql = new Kysely({ dialect: backend.dialect });
    this.now = backend.now;
    this.reserve = backend.reserve;
    this.#backend = backend;
  }

  /** What was read may be reused while this number stays the same. Undefined where other servers write too. */
  get generation(): number | undefined {
    return this.#backend.generation();
  }

  /**
   * Commits when `work` returns. It is run again after a deadlock, so it does nothing but query through `tx`: no
   * storage, no provider, no second connection. A commit whose reply is lost is an `unknown-outcome` error.
   */
  async transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const actions: (() => void)[] = [];
      let committing = false;
      try {
        const result = await this.sql.transaction().execute(async (connection) => {
          const value = await work(this.#wrap(connection, actions));
          committing = true;
          return value;
        });
        for (const action of actions) action();
        return result;
      } catch (thrown) {
        const error = thrown instanceof NotCommitted ? thrown.cause : thrown;
        if (codeOf(error) === DEADLOCK && attempt < MAX_ATTEMPTS) continue;
        if (!committing || thrown instanceof NotCommitted || error instanceof DiskFull) throw error;
        const message = `The change may or may not have been saved: ${messageOf(error)}`;
        throw new LakewardenError('unknown-outcome', message, { cause: error });
      }
    }
  }

  /** Several reads that see one state of the database. */
  snapshot<T>(work: (db: Queryable) => Promise<T>): Promise<T> {
    return this.sql
      .transaction()
      .setAccessMode('read only')
      .execute((connection) => work({ dialect: this.dialect, sql: connection, now: this.now }));
  }

  close(): Promise<void> {
    return this.sql.destroy();
  }

  #wrap(connection: Kysely<Tables>, actions: (() => void)[]): Transaction {
    const { dialect, now } = this;
    const tx: Transaction = {
      dialect,
      now,
      sql: connection,
      afterCommit: (action) => actions.push(action),
      lock: async (name) => {
        await tx.lockNested([name]);
        if (this.#backend.lock) await sql`select`.execute(connection);
      },
      lockNested: async (names) => {
        await this.#backend.lock?.(tx, names);
      },
    };
    return tx;
  }
}
