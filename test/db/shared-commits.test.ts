import { statSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { sql } from 'kysely';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Database } from '../../src/db/database.js';
import { sqliteBackend } from '../../src/db/sqlite.js';
import { tempFolder } from '../support/database.js';

async function open() {
  const file = join(await tempFolder(), 'test.db');
  const db = new Database(sqliteBackend(file));
  await sql`pragma journal_mode = WAL`.execute(db.sql);
  await sql`create table t (n integer primary key, parent references t deferrable initially deferred)`.execute(db.sql);
  const outsider = new Sqlite(file);
  onTestFinished(async () => {
    outsider.close();
    await db.close();
  });
  const stored = () => outsider.prepare('select n from t order by n').pluck().all();
  const insert = (n, then = async (_tx) => {}) =>
    db.transaction(async (tx) => {
      await sql`insert into t (n) values (${n})`.execute(tx.sql);
      await then(tx);
    });
  return { db, file, stored, insert };
}

const refuse = () => Promise.reject(new Error('refused'));
const outcomes = async (all) =>
  (await Promise.allSettled(all)).map((one) => (one.status === 'fulfilled' ? 'ok' : (one.reason.type ?? 'failed')));

test('transactions that arrive together commit once, and none returns before that', async () => {
  const { db, stored, insert } = await open();
  const before = db.generation ?? 0;
  const lone = sql`insert into t (n) values (3)`;
  const seen = await Promise.all([insert(1), insert(2), lone.execute(db.sql)].map((write) => write.then(stored)));
  expect(seen).toEqual(Array(3).fill([1, 2, 3]));
  expect(db.generation).toBe(before + 1);
});

test('a write that comes some turns of the event loop later still joins the commit, while there is work to do', async () => {
  const { db, insert } = await open();
  const before = db.generation ?? 0;
  // The clock stands still, so only the end of the work ends the wait. Each message is an event of the loop.
  vi.spyOn(performance, 'now').mockReturnValue(performance.now());
  const { port1, port2 } = new MessageChannel();
  onTestFinished(() => port1.close());
  const first = insert(1);
  const second = new Promise((resolve) => {
    port1.on('message', (left) => (left > 0 ? setImmediate(() => port2.postMessage(left - 1)) : resolve(insert(2))));
    setImmediate(() => port2.postMessage(5));
  });
  await Promise.all([first, second]);
  expect(db.generation).toBe(before + 1);
});

test.each([0, 1, 2])('a failure in place %i takes no other transaction with it', async (place) => {
  const { stored, insert } = await open();
  const results = await outcomes([0, 1, 2].map((n) => insert(n, n === place ? refuse : undefined)));
  expect(results).toEqual([0, 1, 2].map((n) => (n === place ? 'failed' : 'ok')));
  expect(stored()).toEqual([0, 1, 2].filter((n) => n !== place));
});

test('a refusal waits until its reason is committed', async () => {
  const { stored, insert } = await open();
  expect(await Promise.all([insert(1), insert(1).catch(stored)])).toEqual([undefined, [1]]);
});

test('when the shared commit fails, nothing is acknowledged, and later writes work', async () => {
  const { stored, insert } = await open();
  const breakCommit = (tx) => sql`update t set parent = 99`.execute(tx.sql);
  expect(await outcomes([insert(1), insert(2, breakCommit)])).toEqual(['unknown-outcome', 'unknown-outcome']);
  await insert(3);
  expect(stored()).toEqual([3]);
});

test('when SQLite rolls back by itself, the earlier transactions fail too', async () => {
  const { stored, insert } = await open();
  const rollBack = (tx) => sql`insert or rollback into t (n) values (1)`.execute(tx.sql);
  expect(await outcomes([insert(1), insert(2, rollBack), insert(3)])).toEqual(['unknown-outcome', 'failed', 'ok']);
  expect(stored()).toEqual([3]);
});

test('a snapshot sees nothing that is not yet committed', async () => {
  const { db, stored, insert } = await open();
  const reading = () => db.snapshot(async (one) => [(await sql`select n from t`.execute(one.sql)).rows, stored()]);
  expect((await Promise.all([insert(1), reading()]))[1]).toEqual([[{ n: 1 }], [1]]);
});

test('the log shrinks again after a large transaction', async () => {
  const { db, file, insert } = await open();
  await sql`create table large as select randomblob(20000000) as bytes`.execute(db.sql);
  expect(statSync(`${file}-wal`).size).toBeGreaterThan(20_000_000);
  await insert(1);
  expect(statSync(`${file}-wal`).size).toBeLessThanOrEqual(8 * 2 ** 20);
});

test('a write for which there is no space says so, and later ones work', async () => {
  const { db, stored, insert } = await open();
  await sql`pragma max_page_count = 10`.execute(db.sql);
  const overflow = (tx) => sql`create table large as select randomblob(1000000) as bytes`.execute(tx.sql);
  await expect(insert(1, overflow)).rejects.toMatchObject({ status: 503, message: expect.stringContaining('is full') });
  await insert(2);
  expect(stored()).toEqual([2]);
});
