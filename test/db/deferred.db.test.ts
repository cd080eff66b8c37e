import { expect, test } from 'vitest';
import { readFlag } from '../../src/db/flags.js';
import { deferred } from '../../src/db/statement.js';
import { openTestDatabase } from '../support/database.js';

const insert = deferred((db, row) => db.sql.insertInto('flags').values(row));
const swap = deferred((db, { name, from, to }) =>
  db.sql.updateTable('flags').set({ value: to }).where('name', '=', name).where('value', '=', from),
);
const lost = { noRow: () => new Error('lost') };

async function open() {
  const { db } = await openTestDatabase();
  await db.transaction((tx) => insert(tx, { name: 'move', value: 'a' }));
  const flags = async () => (await db.sql.selectFrom('flags').select(['name', 'value']).execute()).map(Object.values);
  return { db, flags };
}

test('deferred writes run in order, and the next query sees them, however many there are', async () => {
  const { db, flags } = await open();
  const seen = await db.transaction(async (tx) => {
    for (let i = 0; i < 250; i++) await swap(tx, { name: 'move', from: i ? `${i}` : 'a', to: `${i + 1}` }, lost);
    return readFlag(tx, 'move');
  });
  expect([seen, await flags()]).toEqual(['250', [['move', '250']]]);
});

test.each([
  ['its commit', async () => {}],
  ['a query', (tx) => readFlag(tx, 'move')],
])('a write that is refused fails the whole transaction with its own error, when %s follows', async (_, follow) => {
  const { db, flags } = await open();
  let committed = false;
  const attempt = (write) =>
    db.transaction(async (tx) => {
      tx.afterCommit(() => {
        committed = true;
      });
      await insert(tx, { name: 'before', value: '' });
      await write(tx);
      await swap(tx, { name: 'move', from: 'a', to: 'b' }, { noRow: () => new Error('the wrong error') });
      await follow(tx);
    });
  await expect(attempt((tx) => swap(tx, { name: 'move', from: 'x', to: 'y' }, lost))).rejects.toThrow(/^lost$/);
  await expect(attempt((tx) => insert(tx, { name: 'n', value: '\0' }))).rejects.toMatchObject({ type: 'invalid' });
  expect([committed, await flags()]).toEqual([false, [['move', 'a']]]);
  // Changing no row is a failure only where it is said to be.
  await attempt((tx) => swap(tx, { name: 'move', from: 'x', to: 'y' }));
  expect([committed, await readFlag(db, 'move')]).toEqual([true, 'b']);
});

test('of swaps from one value, one wins', async () => {
  const { db } = await open();
  const all = ['1', '2', '3', '4', '5'].map((to) =>
    db
      .transaction((tx) => swap(tx, { name: 'move', from: 'a', to }, lost))
      .then(
        () => to,
        ({ message }) => message,
      ),
  );
  expect((await Promise.all(all)).sort()).toEqual([await readFlag(db, 'move'), 'lost', 'lost', 'lost', 'lost']);
});

test('the writes of a transaction that throws do not reach the next', async () => {
  const { db, flags } = await open();
  const refused = db.transaction(async (tx) => {
    await insert(tx, { name: 'refused', value: '' });
    throw new Error('refused');
  });
  await expect(refused).rejects.toThrow('refused');
  await db.transaction((tx) => swap(tx, { name: 'move', from: 'a', to: 'b' }));
  expect(await flags()).toEqual([['move', 'b']]);
});

test('a deferred query that must find a row sees the writes before it', async () => {
  const { db, flags } = await open();
  const find = deferred((db, { name }) => db.sql.selectFrom('flags').select('name').where('name', '=', name));
  const attempt = (name, wanted) =>
    db.transaction(async (tx) => {
      await insert(tx, { name, value: '' });
      await find(tx, { name: wanted }, lost);
    });
  await expect(attempt('one', 'other')).rejects.toThrow(/^lost$/);
  await attempt('two', 'two');
  expect((await flags()).map(([name]) => name).sort()).toEqual(['move', 'two']);
});

/** Opens the connections, so that transactions which start together also arrive together. */
function warmUp(db) {
  return Promise.all([1, 2, 3, 4, 5].map(() => db.snapshot((reader) => readFlag(reader, 'move'))));
}

test.each([0, 2, 4])('a refusal in place %i takes no simultaneous transaction with it', async (place) => {
  const { db, flags } = await open();
  await warmUp(db);
  const names = ['0', '1', '2', '3', '4'];
  const outcomes = await Promise.allSettled(
    names.map((name, i) =>
      db.transaction(async (tx) => {
        await insert(tx, { name, value: '' });
        if (i === place) await swap(tx, { name: 'move', from: 'x', to: 'y' }, lost);
      }),
    ),
  );
  expect(outcomes.map(({ reason }) => reason?.message)).toEqual(
    names.map((_, i) => (i === place ? 'lost' : undefined)),
  );
  expect((await flags()).map(([name]) => name).sort()).toEqual([...names.toSpliced(place, 1), 'move']);
});
