import {
  type CompiledQuery,
  type DatabaseConnection,
  type Driver,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  type QueryResult,
  sql,
  type TransactionSettings,
} from 'kysely';
import pg from 'pg';
import { invalid, messageOf, unavailable } from '../../model/errors.js';
import { type Backend, NotCommitted } from '../database.js';
import { preparedName } from '../prepared.js';
import { type DeferredQuery, deferred, type Refusals } from '../statement.js';
import type { Reply, Step } from './batch.js';
import { CommitGroups } from './commit-groups.js';
import type { Session } from './session.js';
import { type SessionSettings, Sessions } from './sessions.js';

/** Classes of SQLSTATE that mean the session is gone or the server cannot work. */
const LOST_SESSION = /^(08|53|57|25P03|25006)/;
/** Those by which PostgreSQL itself refuses a statement. Any other may come from a proxy that has lost the server. */
const REFUSED = /^(22|23|25006|40001|40P01|42|54|55P03|P0)/;
const READ_ONLY = '25006';
const NUL_IN_TEXT = '22021';
/** Raised by the function `no_row_changed`. */
const NO_ROW = 'P0002';
/** A plan that was made for a small table would go on scanning it as it grows, until the next `analyze`. */
const PLAN_LIFETIME = 2000;
/** A long transaction does not pile up its writes in memory. */
const MAX_DEFERRED = 100;

type Waiting = Step & { readonly refusals?: Refusals };

const COMMIT: Step = { text: 'commit' };
/** One transaction's wait for a lock must not hold up the rest of its group, nor two groups each other. */
const IMPATIENT: Step = { text: "set local lock_timeout = '50ms'" };

/** The commit may be in the same batch, so it is the database that must notice, and fail the transaction. */
function requiringRow(text: string): string {
  const rows = text.startsWith('select') ? text : `${text} returning 1`;
  return `with changed as (${rows}) select no_row_changed() where not exists (select from changed)`;
}

interface Context {
  readonly sessions: Sessions;
  readonly timeout: number;
  readonly prepares: boolean;
  readonly groups: CommitGroups<Connection>;
}

/** A transaction's `begin` and its deferred writes wait here, and travel with its next query or its commit. */
class Connection implements DatabaseConnection {
  readonly #context: Context;
  readonly #session: Session & pg.PoolClient;
  #waiting: Waiting[] = [];
  /** After a time-out nobody knows what state the session is in, so it is never used again. */
  #broken = false;
  /** The `begin` of a transaction that the server has not heard of yet. */
  #begin: Step | undefined;

  constructor(context: Context, session: Session & pg.PoolClient) {
    this.#context = context;
    this.#session = session;
  }

  async executeQuery<Row>(query: CompiledQuery | DeferredQuery): Promise<QueryResult<Row>> {
    const refusals = 'refusals' in query ? query.refusals : undefined;
    const name = this.#context.prepares ? preparedName(query.sql) : undefined;
    const step = refusals?.noRow
      ? { text: requiringRow(query.sql), name: name && `${name.slice(0, 60)}_1`, values: query.parameters, refusals }
      : { text: query.sql, name, values: query.parameters, refusals };
    if (refusals && this.#waiting.length < MAX_DEFERRED) {
      this.#waiting.push(step);
      return { rows: [] };
    }
    const { rows, count } = await this.#send(step);
    return refusals ? { rows: [] } : { rows: rows as Row[], numAffectedRows: BigInt(count) };
  }

  streamQuery(): never {
    throw new Error('Queries are paged, not streamed');
  }

  begin({ accessMode }: TransactionSettings): void {
    this.#begin = { text: `begin isolation level ${accessMode ? 'repeatable read read only' : 'read committed'}` };
  }

  async commit(): Promise<void> {
    if (this.#begin && (this.#waiting.length === 0 || (await this.#context.groups.join(this)))) return;
    await this.#commitNow();
  }

  /**
   * Commits transactions of which the server has heard nothing yet, as one. If PostgreSQL refuses any, none is saved,
   * and this returns false so that each is sent by itself. A lost reply is an unknown outcome for them all.
   */
  async commitWith(others: readonly Connection[]): Promise<boolean> {
    const [begin, own] = [this.#begin, this.#waiting];
    if (others.length > 0) this.#waiting = [IMPATIENT, ...own, ...others.flatMap((other) => other.#waiting)];
    try {
      await this.#commitNow();
      return true;
    } catch (error) {
      if (others.length === 0 || !(error instanceof NotCommitted)) throw error;
      await this.rollBack();
      [this.#begin, this.#waiting] = [begin, own];
      return false;
    }
  }

  async #commitNow(): Promise<void> {
    if (this.#broken) throw new NotCommitted(unavailable('The connection to the database was lost'));
    const { command } = await this.#send(COMMIT);
    if (command !== 'COMMIT') throw new Error('a failed transaction was rolled back');
  }

  async rollBack(): Promise<void> {
    this.#waiting = [];
    // Closing a broken connection rolls back too, and the first error is the one to report.
    if (!this.#begin) await this.#send({ text: 'rollback' }).catch(() => {});
  }

  release(): void {
    this.#context.sessions.release(this.#session, this.#broken);
  }

  async #send(last: Waiting): Promise<Reply> {
    if (this.#broken) throw unavailable('The connection to the database was lost');
    const { timeout } = this.#context;
    const session = this.#session;
    const steps = [...this.#waiting.splice(0), last];
    if (performance.now() - session.plannedAt > PLAN_LIFETIME && steps.some(({ name }) => name)) {
      session.plannedAt = performance.now();
      steps.unshift({ text: 'discard plans' });
    }
    // A frozen server must not keep its row locks. A transaction that is sent whole never waits for its server.
    if (this.#begin && last !== COMMIT) {
      steps.unshift({ text: `set local idle_in_transaction_session_timeout = ${Math.ceil(timeout)}` });
    }
    if (this.#begin) steps.unshift(this.#begin);
    this.#begin = undefined;
    const batch = session.batchOf(steps);
    try {
      return await session.send(batch, timeout);
    } catch (error) {
      const failed = steps[batch.done];
      const explained = this.#explain(error, failed?.refusals);
      const refused = error instanceof pg.DatabaseError && REFUSED.test(error.code ?? '');
      throw last === COMMIT && refused && failed && failed !== COMMIT ? new NotCommitted(explained) : explained;
    }
  }

  #explain(error: unknown, { noRow }: Refusals = {}): unknown {
    if (error instanceof pg.DatabaseError && !LOST_SESSION.test(error.code ?? '')) {
      if (error.code === NO_ROW && noRow) return noRow();
      return error.code === NUL_IN_TEXT ? invalid('Text must not hold a NUL character') : error;
    }
    this.#broken = true;
    if (error instanceof pg.DatabaseError && error.code === READ_ONLY) this.#context.sessions.distrustAll();
    return unavailable(`The database failed: ${messageOf(error)}`, error);
  }
}

function createDriver(context: Context): Driver {
  return {
    async init() {},
    acquireConnection: async () => new Connection(context, await context.sessions.acquire()),
    beginTransaction: async (connection: Connection, settings: TransactionSettings) => connection.begin(settings),
    commitTransaction: (connection: Connection) => connection.commit(),
    rollbackTransaction: (connection: Connection) => connection.rollBack(),
    releaseConnection: async (connection: Connection) => connection.release(),
    destroy: () => context.sessions.close(),
  };
}

/** Advisory locks span the database, which may hold other installations in other schemas. */
const takeLocks = deferred((_db, { names }: { names: readonly string[] }) => {
  const locks = names.map((name, i) => {
    const take = sql.raw(i === names.length - 1 ? 'pg_advisory_xact_lock' : 'pg_advisory_xact_lock_shared');
    return sql`${take}(hashtext(current_schema()), hashtext(${name}))`;
  });
  return sql`select ${sql.join(locks)}`;
});

export function postgresBackend(
  url: string,
  timeout: number,
  { readOnly }: Pick<SessionSettings, 'readOnly'> = {},
): Backend {
  const context: Context = {
    sessions: new Sessions({ url, timeout, readOnly }),
    timeout,
    prepares: !/[?&]prepare=false(&|$)/.test(url),
    groups: new CommitGroups(([first, ...others]) => first.commitWith(others)),
  };
  return {
    name: 'postgres',
    now: sql`(extract(epoch from statement_timestamp()) * 1000)::bigint`,
    lock: (tx, names) => takeLocks(tx, { names }),
    generation: () => undefined,
    dialect: {
      createDriver: () => createDriver(context),
      createAdapter: () => new PostgresAdapter(),
      createQueryCompiler: () => new PostgresQueryCompiler(),
      createIntrospector: (db) => new PostgresIntrospector(db),
    },
  };
}
