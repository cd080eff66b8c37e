import { existsSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import Sqlite from 'better-sqlite3';
import {
  type CompiledQuery,
  type DatabaseConnection,
  type Driver,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
  type TransactionSettings,
} from 'kysely';
import { LRUCache } from 'lru-cache';
import { codeOf, invalid } from '../model/errors.js';
import type { Backend } from './database.js';
import { DiskFull, DiskReserve } from './disk-reserve.js';
import { type Turn, WriteQueue } from './sqlite-write-queue.js';

const MAX_CACHED_STATEMENTS = 500;
/** For each handle. The driver's default of 16 MB mostly holds second copies of pages that the system has cached. */
const PAGE_CACHE_KIB = 4096;

/** A large transaction grows the log, which SQLite would otherwise never shrink. It is emptied at about half this size. */
const MAX_LOG_BYTES = 8 * 2 ** 20;

function reportingFullDisk<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    // The second is a failure to grow the log's index.
    throw ['SQLITE_FULL', 'SQLITE_IOERR_SHMSIZE'].includes(codeOf(error) ?? '') ? new DiskFull() : error;
  }
}

/** One handle on the file, with its prepared statements. */
class Handle {
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new LRUCache<string, Sqlite.Statement>({
    max: MAX_CACHED_STATEMENTS,
    memoMethod: (text) => this.#sqlite.prepare(text),
  });

  constructor(file: string) {
    this.#sqlite = new Sqlite(file);
    // A reopened WAL database falls back to NORMAL, which can lose acknowledged changes in a power cut.
    const settings = [
      'synchronous = FULL',
      'foreign_keys = ON',
      `journal_size_limit = ${MAX_LOG_BYTES}`,
      `cache_size = -${PAGE_CACHE_KIB}`,
    ];
    for (const setting of settings) reportingFullDisk(() => this.#sqlite.pragma(setting));
  }

  get inTransaction(): boolean {
    return this.#sqlite.inTransaction;
  }

  prepare(text: string): Sqlite.Statement {
    return this.#statements.memo(text);
  }

  run(text: string): void {
    reportingFullDisk(() => this.prepare(text).run());
  }

  execute<Row>({ sql: text, parameters }: CompiledQuery): QueryResult<Row> {
    // PostgreSQL cannot store one, and a database must be able to move there.
    if (parameters.some((value) => typeof value === 'string' && value.includes('\0'))) {
      throw invalid('Text must not hold a NUL character');
    }
    const statement = this.prepare(text);
    return reportingFullDisk(() =>
      statement.reader
        ? { rows: statement.all(parameters) as Row[] }
        : { rows: [], numAffectedRows: BigInt(statement.run(parameters).changes) },
    );
  }

  close(): void {
    this.#sqlite.close();
  }
}

class Connection implements DatabaseConnection {
  /** Set while this connection has the writer to itself. */
  turn: Turn | undefined;
  readonly #driver: SqliteDriver;

  constructor(driver: SqliteDriver) {
    this.#driver = driver;
  }

  async executeQuery<Row>(query: CompiledQuery): Promise<QueryResult<Row>> {
    const { reader, writer, queue } = this.#driver;
    if (this.turn) return writer.execute(query);
    const alone = /^(pragma|vacuum)/.test(query.sql);
    if (!alone && reader.prepare(query.sql).readonly) return reader.execute(query);
    const turn = await (alone ? queue.alone() : queue.write());
    let result: QueryResult<Row>;
    try {
      result = writer.execute(query);
    } catch (error) {
      await turn.undo();
      throw error;
    }
    await turn.keep();
    return result;
  }

  streamQuery(): never {
    throw new Error('Queries are paged, not streamed');
  }
}

/** Writes and transactions take turns on one handle. Other reads use a second one, and never wait. */
class SqliteDriver implements Driver {
  readonly writer: Handle;
  readonly reader: Handle;
  readonly queue: WriteQueue;

  constructor(file: string) {
    this.writer = new Handle(file);
    // A savepoint copies each page that it changes, and beyond 16 pages would make a temporary file for the copies.
    this.writer.run('pragma temp_store = MEMORY');
    this.reader = new Handle(file);
    this.queue = new WriteQueue(this.writer);
  }

  async init(): Promise<void> {}

  async acquireConnection(): Promise<Connection> {
    return new Connection(this);
  }

  async beginTransaction(connection: Connection, { accessMode }: TransactionSettings): Promise<void> {
    connection.turn = await (accessMode === 'read only' ? this.queue.alone() : this.queue.write());
  }

  commitTransaction(connection: Connection): Promise<void> {
    return this.#end(connection, 'keep');
  }

  rollbackTransaction(connection: Connection): Promise<void> {
    return this.#end(connection, 'undo');
  }

  releaseConnection(connection: Connection): Promise<void> {
    return this.#end(connection, 'undo');
  }

  async destroy(): Promise<void> {
    const turn = await this.queue.alone();
    this.reader.close();
    this.writer.close();
    await turn.keep();
  }

  async #end(connection: Connection, how: keyof Turn): Promise<void> {
    const { turn } = connection;
    connection.turn = undefined;
    await turn?.[how]();
  }
}

export function sqliteBackend(file: string): Backend {
  // Properties and job settings may hold secrets. SQLite gives its other files the mode of this one.
  if (!existsSync(file)) writeFileSync(file, '', { flag: 'a', mode: 0o600 });
  const reserve = new DiskReserve(dirname(file));
  reserve.makeRoom();
  const driver = new SqliteDriver(file);
  return {
    name: 'sqlite',
    reserve,
    now: sql`cast(unixepoch('subsec') * 1000 as integer)`,
    generation: () => driver.queue.generation,
    dialect: {
      createDriver: () => driver,
      createAdapter: () => new SqliteAdapter(),
      createQueryCompiler: () => new SqliteQueryCompiler(),
      createIntrospector: (db) => new SqliteIntrospector(db),
    },
  };
}

/** Takes a lock that the system frees however the process ends. Returns its release, or undefined if it is held. */
export function tryLockFile(file: string): (() => void) | undefined {
  const lock = new Sqlite(file, { timeout: 0 });
  try {
    lock.exec('pragma journal_mode = MEMORY; begin exclusive');
    return () => lock.close();
  } catch (error) {
    lock.close();
    if (error instanceof Sqlite.SqliteError && error.code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}
