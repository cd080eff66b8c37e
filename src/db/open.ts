import { invalid, LakewardenError, messageOf } from '../model/errors.js';
import { Database } from './database.js';
import { migrate } from './migrate.js';

export function isPostgresUrl(target: string): boolean {
  return /^postgres(ql)?:\/\//i.test(target);
}

interface OpenOptions {
  readonly readOnly?: boolean;
  /** Runs in place of the migrations. */
  prepare?(db: Database): Promise<unknown>;
}

/**
 * Opens a PostgreSQL URL or a SQLite file, and migrates it. `timeout` bounds each wait for PostgreSQL. A server that
 * takes no writes is refused, unless the caller is `readOnly` too.
 */
export async function openDatabase(
  target: string,
  timeout: number,
  { readOnly = false, prepare = migrate }: OpenOptions = {},
): Promise<Database> {
  let db: Database | undefined;
  try {
    db = new Database(
      isPostgresUrl(target)
        ? (await import('./postgres/driver.js')).postgresBackend(target, timeout, { readOnly })
        : (await import('./sqlite.js')).sqliteBackend(target),
    );
    await prepare(db);
    return db;
  } catch (error) {
    await db?.close();
    if (error instanceof LakewardenError) throw error;
    // A URL may hold a password.
    throw invalid(`Cannot open the database${isPostgresUrl(target) ? '' : ` ${target}`}: ${messageOf(error)}`);
  }
}
