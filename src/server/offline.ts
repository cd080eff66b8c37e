import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { Tokens } from '../access/tokens.js';
import type { NewTokenRequest, TokenReply } from '../client/endpoints/access.js';
import type { Database } from '../db/database.js';
import { readFlag } from '../db/flags.js';
import { type Caller, systemCaller } from '../model/caller.js';
import { invalid } from '../model/errors.js';
import { createToken } from '../protocols/warden/access.js';
import type { Config } from './config.js';
import { openConfiguredDatabase, sqliteFile } from './data-directory.js';
import { type ConfigSources, loadConfig } from './load-config.js';

/** Whoever can open the database is its administrator already. */
export function localCaller(): Caller {
  let user = 'unknown';
  try {
    user = userInfo().username;
  } catch {
    // A container may run as a user that has no name.
  }
  return { ...systemCaller('local'), principal: `local:${user}` };
}

/** A mistyped folder must not pass for an empty catalog. */
export function requireSqliteFile({ dataDir }: Config): string {
  const file = sqliteFile(dataDir);
  if (!existsSync(file)) throw invalid(`There is no database in ${dataDir}. Give the server's --data-dir or --config`);
  return file;
}

export async function withDatabase<T>(
  config: Config,
  work: (db: Database) => Promise<T>,
  { readOnly = false } = {},
): Promise<T> {
  const db = await openConfiguredDatabase(config, { readOnly });
  try {
    return await work(db);
  } finally {
    await db.close();
  }
}

/** Writes a token straight into the database, whether or not a server is running on it. */
export async function createTokenLocally(
  sources: ConfigSources,
  request: NewTokenRequest,
): Promise<TokenReply & { token: string; store: string; warnings: string[] }> {
  const { config } = await loadConfig(sources);
  if (!config.database) await mkdir(config.dataDir, { recursive: true });
  const store = config.database ? describeUrl(config.database) : sqliteFile(config.dataDir);
  return withDatabase(config, async (db) => {
    const created = await createToken(new Tokens(db), localCaller(), request);
    const unused = `No server has used ${store} yet. If yours is running, give its --data-dir or --config`;
    return { ...created, store, warnings: (await readFlag(db, 'initialized')) ? [] : [unused] };
  });
}

/** A PostgreSQL URL without its password, wherever that stands. */
export function describeUrl(database: string): string {
  if (!URL.canParse(database)) return 'PostgreSQL';
  const url = new URL(database);
  url.password = '';
  for (const key of [...url.searchParams.keys()]) if (/password/i.test(key)) url.searchParams.delete(key);
  return url.href;
}
