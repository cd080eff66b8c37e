import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, open, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { sql } from 'kysely';
import { copyToSqlite } from '../db/copy.js';
import type { Database } from '../db/database.js';
import { readFlag, setFlag } from '../db/flags.js';
import { openDatabase } from '../db/open.js';
import { placeEvents } from '../events/positions.js';
import { record } from '../events/record.js';
import { codeOf, invalid, messageOf } from '../model/errors.js';
import { sqliteFile } from './data-directory.js';
import { type ConfigSources, loadConfig } from './load-config.js';
import { localCaller, requireSqliteFile, withDatabase } from './offline.js';

declare module '../events/record.js' {
  interface EventDetails {
    'database.backup': undefined;
  }
}

async function writeCopy(source: Database, file: string, timeout: number): Promise<void> {
  if (source.dialect === 'sqlite') await sql`vacuum into ${file}`.execute(source.sql);
  const copy = await openDatabase(file, timeout);
  try {
    await copy.transaction(async (tx) => {
      if (source.dialect === 'postgres') await source.snapshot((snapshot) => copyToSqlite(snapshot, tx));
      // A table that the backup knows as dropped may have been restored since.
      await setFlag(tx, 'deletions-paused', `started from the backup of ${new Date().toISOString()}`);
    });
    // Events that had no position yet on PostgreSQL must come before any that the copy records.
    await placeEvents(copy);
    await copy.transaction((tx) => record(tx, { caller: localCaller(), action: 'database.backup', subject: 'server' }));
  } finally {
    await copy.close();
  }
}

/**
 * Writes one consistent copy of the database, while servers go on using it, as a folder that a server can be started
 * on. The file appears only when it is whole, and marked so that it deletes nothing.
 */
export async function backUp(sources: ConfigSources, folder: string): Promise<string> {
  const { config } = await loadConfig(sources);
  if (!config.database) requireSqliteFile(config);
  const file = sqliteFile(folder);
  if (existsSync(file)) throw invalid(`${file} exists already. Choose a new folder`);
  const copy = async (source: Database): Promise<string> => {
    if (!(await readFlag(source, 'initialized')))
      throw invalid('No server has used that database, so there is nothing to back up');
    await mkdir(folder, { recursive: true, mode: 0o700 }).catch((error) => {
      throw invalid(
        `Cannot make the folder ${folder}: ${codeOf(error) === 'EEXIST' ? 'a file has that name' : messageOf(error)}`,
      );
    });
    const partial = await mkdtemp(join(folder, '.partial-'));
    try {
      await writeCopy(source, sqliteFile(partial), config.databaseTimeout);
      await flush(sqliteFile(partial));
      await rename(sqliteFile(partial), file);
      await flush(folder);
    } finally {
      await rm(partial, { recursive: true, force: true });
    }
    return file;
  };
  return withDatabase(config, copy, { readOnly: true });
}

async function flush(path: string): Promise<void> {
  const handle = await open(path);
  await handle.sync().finally(() => handle.close());
}
