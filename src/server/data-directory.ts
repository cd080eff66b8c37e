import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Database } from '../db/database.js';
import { readFlag } from '../db/flags.js';
import { openDatabase } from '../db/open.js';
import type { Boundaries } from '../ledger/claims.js';
import { invalid, messageOf } from '../model/errors.js';
import type { Storage } from '../storage/storage.js';
import type { Config } from './config.js';

export function sqliteFile(dataDir: string): string {
  return join(dataDir, 'lakewarden.db');
}

/** Where the server may go besides its warehouse. Undefined for anywhere. */
export function givenRoots({ storage, auth }: Config): readonly string[] | undefined {
  return storage.roots ?? (auth.enabled ? [] : undefined);
}

export async function prepareDataDirectory(config: Config, storage: Storage): Promise<Boundaries> {
  try {
    await mkdir(join(config.dataDir, 'warehouse'), { recursive: true });
  } catch (error) {
    throw invalid(`Cannot use ${config.dataDir} as the data directory: ${messageOf(error)}`);
  }
  const warehouse = await storage.resolve(join(config.dataDir, 'warehouse'));
  const given = givenRoots(config);
  const roots = given && [...(await Promise.all(given.map((root) => storage.resolve(root)))), warehouse];
  return { dataDirectory: await storage.resolve(config.dataDir), warehouse, roots };
}

/** SQLite has one server. Returns what releases the directory. */
export async function lockDataDirectory(dataDir: string, advice: string): Promise<() => void> {
  const { tryLockFile } = await import('../db/sqlite.js');
  const release = tryLockFile(join(dataDir, 'server.lock'));
  if (release) return release;
  throw invalid(`Another server is using ${dataDir}. ${advice}`);
}

/** Opens the configured database, unless it has been moved: two copies in use would delete each other's files. */
export async function openConfiguredDatabase(
  { database, dataDir, databaseTimeout }: Config,
  { readOnly = false } = {},
): Promise<Database> {
  const db = await openDatabase(database ?? sqliteFile(dataDir), databaseTimeout, { readOnly });
  const movedTo = await readFlag(db, 'retired').catch(async (error) => {
    await db.close();
    throw error;
  });
  if (movedTo === undefined) return db;
  await db.close();
  throw invalid(`The database in ${dataDir} has been moved to ${movedTo}. Set the setting database to that`);
}
