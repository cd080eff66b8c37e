import {
  CompiledQuery,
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
import { invalid, messageOf, unavailable } from '../model/errors.js';
import type { Backend } from './database.js';
import { preparedName } from './prepared.js';
import { statement } from './statement.js';

/** Classes of SQLSTATE that mean the session is gone or the server cannot work. */
const LOST_SESSION = /^(08|53|57|25P03)/;
const NUL_IN_TEXT = '22021';
/** A plan that was made for a small table would go on scanning it as it grows, until the next `analyze`. */
const PLAN_LIFETIME = 2000;

const plannedAt = new WeakMap<pg.PoolClient, number>();

class Connection implements DatabaseConnection {
  /** After a time-out nobody knows what state the session is in, so it is never used again. */
  broken = false;
  readonly client: pg.PoolClient;

  constructor(client: pg.PoolClient) {
    this.client = client;
  }

  async executeQuery<Row>({ sql: text, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    if (this.broken) throw unavailable('The connection to the database was lost');
    try {
      const { rows, rowCount, command } = await this.#send(text, [...parameters]);
      if (text === 'commit' && command !== 'COMMIT') throw new Error('a failed transaction was rolled back');
      return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
    } catch (error) {
      if (error instanceof pg.DatabaseError && !LOST_SESSION.test(error.code ?? '')) {
        throw error.code === NUL_IN_TEXT ? invalid('Text must not hold a NUL character') : error;
      }
      this.broken = true;
      throw unavailable(`The database failed: ${messageOf(error)}`, error);
    }
  }

  streamQuery(): never {
    throw new Error('Queries are paged, not streamed');
  }

  async #send(text: string, values: unknown[]): Promise<pg.QueryResult> {
    const { client } = this;
    const name = preparedName(text);
    if (name && performance.now() - (plannedAt.get(client) ?? -Infinity) > PLAN_LIFETIME) {
      plannedAt.set(client, performance.now());
      await client.query('discard plans');
    }
    return client.query({ name, text, values });
  }
}

function createDriver(pool: pg.Pool): Driver {
  const run = async (connection: Connection, text: string): Promise<void> => {
    await connection.executeQuery(CompiledQuery.raw(text));
  };
  return {
    async init() {},
    async acquireConnection() {
      try {
        return new Connection(await pool.connect());
      } catch (error) {
        throw unavailable(`Cannot connect to the database: ${messageOf(error)}`, error);
      }
    },
    beginTransaction: (connection: Connection, { accessMode }: TransactionSettings) =>
      run(connection, `begin isolation level ${accessMode ? 'repeatable read read only' : 'read committed'}`),
    commitTransaction: (connection: Connection) => run(connection, 'commit'),
    // Closing a broken connection rolls back too, and the first error is the one to report.
    rollbackTransaction: (connection: Connection) => run(connection, 'rollback').catch(() => {}),
    releaseConnection: async ({ client, broken }: Connection) => client.release(broken),
    destroy: () => pool.end(),
  };
}

/** Advisory locks span the database, which may hold other installations in other schemas. */
const takeLocks = statement((_db, { names }: { names: readonly string[] }) => {
  const locks = names.map((name, i) => {
    const take = sql.raw(i === names.length - 1 ? 'pg_advisory_xact_lock' : 'pg_advisory_xact_lock_shared');
    return sql`${take}(hashtext(current_schema()), hashtext(${name}))`;
  });
  return sql`select ${sql.join(locks)}`;
});

export function postgresBackend(url: string, timeout: number): Backend {
  const types = new pg.TypeOverrides();
  // Our integers are ids, times and counts. Those that need all 64 bits are stored as text.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'lakewarden',
    max: 10,
    keepAlive: true,
    connectionTimeoutMillis: timeout,
    query_timeout: timeout,
    // A frozen server must not keep its row locks.
    idle_in_transaction_session_timeout: timeout,
    types,
  });
  // A connection that breaks between queries would otherwise end the process. Its next query reports it.
  pool.on('error', () => {});
  pool.on('connect', (client) => client.on('error', () => {}));
  return {
    name: 'postgres',
    now: sql`(extract(epoch from statement_timestamp()) * 1000)::bigint`,
    lock: (tx, names) => takeLocks(tx, { names }),
    generation: () => undefined,
    dialect: {
      createDriver: () => createDriver(pool),
      createAdapter: () => new PostgresAdapter(),
      createQueryCompiler: () => new PostgresQueryCompiler(),
      createIntrospector: (db) => new PostgresIntrospector(db),
    },
  };
}
