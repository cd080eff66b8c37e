import { randomUUID } from 'node:crypto';
import { copyToPostgres } from '../db/copy.js';
import type { Database } from '../db/database.js';
import { clearFlag, readFlag, setFlag } from '../db/flags.js';
import { isPostgresUrl, openDatabase } from '../db/open.js';
import { record } from '../events/record.js';
import { hasType, invalid } from '../model/errors.js';
import { lockDataDirectory } from './data-directory.js';
import { type ConfigSources, loadConfig } from './load-config.js';
import { describeUrl, localCaller, requireSqliteFile } from './offline.js';

declare module '../events/record.js' {
  interface EventDetails {
    'database.move': undefined;
  }
}

/** The source is retired before the copy commits, so that no crash leaves two databases in use. A rerun finishes the move. */
async function move(source: Database, file: string, target: Database, targetName: string): Promise<void> {
  const retiredFor = await readFlag(source, 'retired');
  if (retiredFor !== undefined && retiredFor !== targetName)
    throw invalid(`That database has been moved to ${retiredFor}`);
  const moveId = (retiredFor && (await readFlag(source, 'move'))) || randomUUID();
  try {
    await target.transaction(async (tx) => {
      await tx.lock('migrate');
      if ((await readFlag(tx, 'move')) === moveId) return;
      const entities = await tx.sql.selectFrom('entities').select('id').limit(1).execute();
      if (entities.length > 0 || (await readFlag(tx, 'initialized'))) {
        throw invalid(`${targetName} is in use already. Move to a database that no server has been started on`);
      }
      await setFlag(source, 'move', moveId);
      await setFlag(source, 'retired', targetName);
      await copyToPostgres(source, file, tx);
      await clearFlag(tx, 'retired');
      await record(tx, { caller: localCaller(), action: 'database.move', subject: 'server' });
    });
  } catch (error) {
    if (retiredFor === undefined && !hasType(error, 'unknown-outcome')) await clearFlag(source, 'retired');
    throw error;
  }
}

/** Moves the SQLite database of a stopped server, or a backup, to PostgreSQL. Returns where, without the password. */
export async function moveToPostgres(sources: ConfigSources, url: string): Promise<string> {
  if (!isPostgresUrl(url)) throw invalid('The target must be a URL such as postgres://user:password@host/name');
  const { config } = await loadConfig(sources);
  const file = requireSqliteFile(config);
  const unlock = await lockDataDirectory(config.dataDir, 'Stop it first');
  const opened: Database[] = [];
  try {
    const source = await openDatabase(file, config.databaseTimeout);
    opened.push(source);
    const target = await openDatabase(url, config.databaseTimeout);
    opened.push(target);
    await move(source, file, target, describeUrl(url));
    return describeUrl(url);
  } finally {
    for (const db of opened) await db.close();
    unlock();
  }
}
