import { expect, test } from 'vitest';
import { record } from '../../src/events/record.js';
import { trimEvents } from '../../src/events/trail.js';
import { onPostgres } from '../support/database.js';
import { caller, startTestServer } from '../support/server.js';

const note = (tx, subject: string) => record(tx, { caller, action: 'deletions.pause', subject });
const names = ({ events }) => events.map(({ name }) => name);

test('events are read in order, by page and by filter, and a waiter wakes for the next', async () => {
  const { client, services } = await startTestServer();
  const { feed } = services;
  const start = await feed.end();
  const woken = feed.wait(start, new AbortController().signal);
  for (const name of ['a', 'ab', 'a:b']) await client.createSchema({ name });
  await woken;
  await client.dropSchema({ name: 'ab' });

  const first = await feed.read(start, { limit: 3 });
  expect(first).toMatchObject({ next: start + 3, more: true, missed: false });
  expect(names(first)).toEqual(['default.main.a', 'default.main.ab', 'default.main.a:b']);
  expect(await feed.read(first.next)).toMatchObject({ events: [{ action: 'schema.drop' }], more: false });
  expect(names(await feed.read(start, { name: 'default.main.a' }))).toEqual(['default.main.a', 'default.main.a:b']);
  expect(names(await feed.read(start, { actions: ['table.*', 'schema.drop'] }))).toEqual(['default.main.ab']);
  expect(await feed.read(start, { entityIds: [] })).toMatchObject({ events: [], next: start + 4 });
  expect((await feed.read(start, { entityIds: [first.events[1].entity_id] })).events).toHaveLength(2);
});

test.runIf(onPostgres)('a transaction that commits after a later one is not skipped', async () => {
  const { db, feed } = (await startTestServer()).services;
  const start = await feed.end();
  const seen = await db.transaction(async (slow) => {
    await note(slow, 'slow');
    await db.transaction((quick) => note(quick, 'quick'));
    return feed.read(start);
  });
  expect(names(seen)).toEqual(['quick']);
  expect(names(await feed.read(seen.next))).toEqual(['slow']);
});

test('positions go on after the retention has removed every event, and a reader learns what it missed', async () => {
  const { db, feed } = (await startTestServer()).services;
  const end = await feed.end();
  await trimEvents(db, -1000);
  await db.transaction((tx) => note(tx, 'later'));
  expect(await feed.read(end)).toMatchObject({ events: [{ name: 'later', position: end + 1 }], missed: false });
  expect(await feed.read(end - 1)).toMatchObject({ events: [{ name: 'later' }], missed: true });
});
