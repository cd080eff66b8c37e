import { expect, onTestFinished, test } from 'vitest';
import { readFlag } from '../../../src/db/flags.js';
import { openDatabase } from '../../../src/db/open.js';
import { deferred } from '../../../src/db/statement.js';
import { newPostgresSchema } from '../../support/database.js';
import { query, startNetwork } from './postgres.js';

const NAMES = ['a', 'b', 'c', 'd'];
const change = deferred((db, { name }) => db.sql.updateTable('flags').set({ value: 'new' }).where('name', '=', name));

async function open(timeout = 60_000) {
  const url = await newPostgresSchema();
  await (await openDatabase(url, 60_000)).close();
  const network = await startNetwork(url);
  const db = await openDatabase(network.url, timeout);
  onTestFinished(() => db.close());
  await db.sql
    .insertInto('flags')
    .values(NAMES.map((name) => ({ name, value: 'old' })))
    .execute();
  // With their connections open, transactions that start together also arrive together.
  await Promise.all([...NAMES, 'spare'].map((name) => db.snapshot((reader) => readFlag(reader, name))));
  return {
    db,
    network,
    changeAll: () => NAMES.map((name) => db.transaction((tx) => change(tx, { name }))),
    changed: () => query(url, "select name, xmin::text as transaction from flags where value = 'new' order by name"),
  };
}

test('transactions that are ready together share one commit', async () => {
  const { changeAll, changed } = await open();
  await Promise.all(changeAll());
  const rows = await changed();
  expect(rows).toEqual(NAMES.map((name) => ({ name, transaction: rows[0].transaction })));
});

test('one that waits for a lock holds up none of the others', async () => {
  const { db, changeAll, changed } = await open();
  let first: Promise<void>;
  await db.transaction(async (tx) => {
    await tx.sql.selectFrom('flags').select('name').where('name', '=', 'a').forUpdate().execute();
    const all = changeAll();
    first = all.shift();
    await Promise.all(all);
    expect((await changed()).map(({ name }) => name)).toEqual(['b', 'c', 'd']);
  });
  await first;
  expect(await changed()).toHaveLength(4);
});

test('a lost reply is an unknown outcome for all of them', async () => {
  const { network, changeAll, changed } = await open(1500);
  network.onSend = (text) => text.includes('lock_timeout') && setImmediate(network.silence);
  const outcomes = await Promise.allSettled(changeAll());
  expect(outcomes.map(({ reason }) => reason?.type)).toEqual(NAMES.map(() => 'unknown-outcome'));
  expect(await changed()).toHaveLength(4);
});
