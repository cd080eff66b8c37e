// The catalog's database, as the checks see it: round the proxies and the servers.
import { copyFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { newPostgresSchema, tempFolder } from '../../support/database.js';
import { unansweredCommits } from './proxies.js';

export type RunCommand = (...args: string[]) => Promise<void>;

export async function postgresDatabase() {
  const url = new URL(await newPostgresSchema());
  const schema = url.searchParams.get('options').split('=')[1];
  const pool = new pg.Pool({ connectionString: url.href, max: 4 });
  onTestFinished(() => pool.end());
  // It tells the sessions of these servers from those of other tests.
  url.searchParams.set('application_name', schema);
  const query = async (text: string, values: unknown[] = []) => (await pool.query(text, values)).rows;
  return {
    url: url.href,
    query,
    /** The servers' transactions that have written something. */
    async openTransactions(): Promise<string[]> {
      await Promise.all(unansweredCommits);
      const open = 'select backend_xid::text as id from pg_stat_activity where starts_with(application_name, $1)';
      return (await query(open, [schema])).flatMap(({ id }) => id ?? []);
    },
    async restore(backup: string, run: RunCommand) {
      await query(`drop schema ${schema} cascade`);
      await query(`create schema ${schema}`);
      await run('database', 'move', url.href, '--data-dir', backup);
    },
  };
}

export async function sqliteDatabase() {
  const dataDir = join(await tempFolder(), 'data');
  const file = join(dataDir, 'lakewarden.db');
  return {
    dataDir,
    /** No connection stays open, since a restore replaces the file. */
    async query(text: string, values: unknown[] = []) {
      const sqlite = new Sqlite(file, { readonly: true });
      try {
        return sqlite.prepare(text).all(Object.fromEntries(values.map((value, i) => [i + 1, value])));
      } finally {
        sqlite.close();
      }
    },
    /** None outlives its answer, or its server. */
    openTransactions: async (): Promise<string[]> => [],
    async restore(backup: string) {
      for (const suffix of ['-wal', '-shm']) await rm(file + suffix, { force: true });
      await copyFile(join(backup, 'lakewarden.db'), file);
    },
  };
}
