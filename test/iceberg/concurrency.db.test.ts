import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { Iceberg, StaleBase } from '../../src/iceberg/iceberg.js';
import { LakewardenError } from '../../src/model/errors.js';
import { onPostgres } from '../support/database.js';
import { caller, startTestServer } from '../support/server.js';
import { append, BIG, finishStaged, setLocation, setProperties } from './samples.js';
import { filesIn, nameOf, outcome, restClient, startLake } from './support.js';

/** A client of a second server, where the database allows one. */
const otherClient = async (lake) => (onPostgres ? restClient(await startTestServer(lake.settings)) : lake);

/** Runs `work` just before the next swap, through a service that shares nothing with the server but its database. */
function beforeNextSwap(lake, work) {
  const { tables } = lake.catalog;
  const swap = tables.commit.bind(tables);
  vi.spyOn(tables, 'commit').mockImplementationOnce(async (...parts) => {
    await work(new Iceberg(lake.services, 1000));
    return swap(...parts);
  });
}

const change = (...updates) => ({ requirements: [], updates });

// Most tries conflict, so a loaded machine needs minutes.
test('16 writers lose no acknowledged snapshot', { timeout: 300_000 }, async () => {
  const lake = await startLake();
  const clients = [lake, await otherClient(lake)];
  await lake.create('t');
  const acknowledged = [];
  const write = async (writer) => {
    const client = clients[writer % 2];
    for (let done = 0, tries = 0; done < 2 && tries < 500; tries++) {
      const id = BIG + BigInt(writer * 1000 + tries);
      const reply = await client.tryCommit('t', append((await client.load('t')).metadata, id));
      expect(outcome(reply)).toMatch(/^200$|^409 CommitFailedException/);
      if (reply.status !== 200) continue;
      acknowledged.push(id);
      done++;
    }
  };
  await Promise.all(Array.from({ length: 16 }, (_, writer) => write(writer)));

  const { metadata } = await lake.load('t');
  const parents = new Map(metadata.snapshots.map((each) => [each['snapshot-id'], each['parent-snapshot-id']]));
  const history = [];
  for (let id = metadata['current-snapshot-id']; id !== undefined; id = parents.get(id)) history.push(id);
  expect(history.sort()).toEqual(acknowledged.sort());
  expect([history.length, parents.size, filesIn(lake.root).length]).toEqual([32, 32, 33]);
});

test('of two branches committed with one sequence number, the second must try again', async () => {
  const lake = await startLake();
  const other = await otherClient(lake);
  const first = await lake.commit('t', append((await lake.create('t')).metadata, 1));
  const { metadata } = await lake.update('t', {
    action: 'set-snapshot-ref',
    'ref-name': 'b',
    type: 'branch',
    'snapshot-id': 1,
  });
  const replies = await Promise.all([
    lake.tryCommit('t', append(first.metadata, 2)),
    other.tryCommit('t', append(metadata, 3, 'b')),
  ]);
  expect(replies.map(outcome).sort()).toEqual([
    '200',
    '409 CommitFailedException: Cannot add snapshot with sequence number 2 older than last sequence number 2',
  ]);
});

test('a lost swap is retried, and its file and its claim are not left twice', async () => {
  const lake = await startLake();
  await lake.create('t');
  beforeNextSwap(lake, (other) => other.commit(caller, nameOf('t'), change(setProperties({ theirs: '1' }))));
  const { metadata } = await lake.update('t', setProperties({ ours: '1' }), setLocation(lake.at('moved')));
  expect(metadata.properties).toMatchObject({ ours: '1', theirs: '1' });
  expect([filesIn(lake.lake).length, await lake.ledger()]).toEqual([3, ['live moved', 'live root/db/t']]);
});

test('a commit that changes nothing writes nothing', async () => {
  const { create, update, root } = await startLake();
  const created = await create('t', { properties: { a: 'b' } });
  expect((await update('t', setProperties({ a: 'b' })))['metadata-location']).toBe(created['metadata-location']);
  expect(filesIn(root)).toHaveLength(1);
});

test('an exact commit is not applied to newer metadata, and its callback can refuse it', async () => {
  const lake = await startLake();
  const base = (await lake.create('t'))['metadata-location'];
  const exact = (more) =>
    lake.services.iceberg.commitExact(caller, nameOf('t'), { base, updates: [setProperties({ a: 'b' })], ...more });
  await expect(exact({ inTransaction: () => Promise.reject(new Error('refused')) })).rejects.toThrow('refused');
  beforeNextSwap(lake, (other) => other.commit(caller, nameOf('t'), change(setProperties({ theirs: '1' }))));
  await expect(exact()).rejects.toBeInstanceOf(StaleBase);
  expect((await lake.load('t')).metadata.properties.a).toBeUndefined();
  expect(filesIn(lake.root)).toHaveLength(2);
  await expect(exact({ rebase: async () => false })).rejects.toBeInstanceOf(StaleBase);
  const rebased = await exact({ rebase: async ({ metadata }) => metadata.properties.theirs === '1' });
  expect(rebased.metadata.properties).toMatchObject({ a: 'b', theirs: '1' });
});

describe("when the database's reply is lost", () => {
  /** `between` runs after the transaction and before its failure is seen. */
  function loseNextReply(lake, method, { lands, between = async () => {} }) {
    const { tables } = lake.catalog;
    const real = tables[method].bind(tables);
    vi.spyOn(tables, method).mockImplementationOnce(async (...parts) => {
      if (lands) await real(...parts);
      await between();
      throw new LakewardenError('unknown-outcome', 'The change may or may not have been saved');
    });
  }

  test('a commit that provably landed succeeds, even if another has followed', async () => {
    const lake = await startLake();
    loseNextReply(lake, 'create', { lands: true });
    const created = await lake.create('t');
    loseNextReply(lake, 'commit', { lands: true });
    const first = await lake.commit('t', append(created.metadata, 1));
    const between = () =>
      new Iceberg(lake.services, 1000).commit(caller, nameOf('t'), change(setProperties({ a: 'b' })));
    loseNextReply(lake, 'commit', { lands: true, between });
    expect((await lake.commit('t', append(first.metadata, 2))).metadata['current-snapshot-id']).toBe(2);
    expect(filesIn(lake.root)).toHaveLength(4);
  });

  test.each([
    ['did not land', false, async () => {}],
    ['landed on a table that was then renamed', true, (lake) => lake.ok(lake.rename('t', 'u'))],
  ])('a commit that %s is a 500, and its file stays', async (_, lands, between) => {
    const lake = await startLake();
    const { metadata } = await lake.create('t');
    loseNextReply(lake, 'commit', { lands, between: () => between(lake) });
    expect(outcome(await lake.tryCommit('t', append(metadata, 1)))).toMatch(/^500 CommitStateUnknownException/);
    expect(filesIn(lake.root)).toHaveLength(2);
  });
});

describe('a transaction', () => {
  const part = (name, rest) => ({ identifier: { namespace: ['db'], name }, ...rest });
  const transact = (client, ...parts) => client.rest('POST', '/transactions/commit', { 'table-changes': parts });

  test('changes all its tables or none', async () => {
    const lake = await startLake();
    const [a, b] = [(await lake.create('a')).metadata, (await lake.create('b')).metadata];
    await lake.ok(transact(lake, part('a', append(a, 1)), part('b', append(b, 1))));
    const move = part('a', change(setLocation(lake.at('moved'))));
    expect((await transact(lake, move, part('b', append(b, 2)))).status).toBe(409);
    expect((await transact(lake, move, part('none', change()))).status).toBe(404);
    expect(outcome(await transact(lake, move, move))).toMatch(/^400 .*only once/);
    expect(outcome(await transact(lake, move, part('c', finishStaged(a))))).toMatch(/^400 .*cannot create/);
    for (const name of ['a', 'b']) expect((await lake.load(name)).metadata['metadata-log']).toHaveLength(1);
    expect([filesIn(lake.lake).length, existsSync(lake.at('moved'))]).toEqual([4, false]);
  });

  test('holds the requirements of a table that it does not change', async () => {
    const lake = await startLake();
    const [a, b] = [(await lake.create('a')).metadata, (await lake.create('b')).metadata];
    beforeNextSwap(lake, (other) => other.commit(caller, nameOf('b'), change(...append(b, 7).updates)));
    const guard = part('b', { ...append(b, 1), updates: [] });
    expect(outcome(await transact(lake, part('a', append(a, 1)), guard))).toContain(
      'branch main was created concurrently',
    );
    expect((await lake.load('a')).metadata.snapshots).toEqual([]);
  });

  test('does not deadlock with one that names its tables in the other order', async () => {
    const lake = await startLake();
    const clients = [lake, await otherClient(lake)];
    for (const name of ['a', 'b']) await lake.create(name);
    const both = (i) =>
      (i % 3 ? ['a', 'b'] : ['b', 'a']).map((name) =>
        part(name, change(setProperties({ [`k${i}`]: '', last: `${i}` }))),
      );
    await Promise.all(Array.from({ length: 12 }, (_, i) => lake.ok(transact(clients[i % 2], ...both(i)))));
    const { properties } = (await lake.load('a')).metadata;
    expect([Object.keys(properties).length, (await lake.load('b')).metadata.properties]).toEqual([14, properties]);
  });
});

describe('Idempotency-Key', () => {
  const newKey = () => ({ 'idempotency-key': randomUUID() });

  test('duplicates that race have one effect, and all succeed', async () => {
    const lake = await startLake();
    const clients = [lake, await otherClient(lake)];
    const sixTimes = async (send) => {
      const key = newKey();
      const replies = await Promise.all([0, 1, 2, 3, 4, 5].map((i) => send(clients[i % 2], key)));
      expect(new Set(replies.map(({ text }) => text)).size).toBe(1);
      return lake.ok(replies[0]);
    };
    const { metadata } = await sixTimes((client, key) => client.tryCreate('t', {}, key));
    const appended = append(metadata, 1);
    expect((await sixTimes((client, key) => client.tryCommit('t', appended, key))).metadata.snapshots).toHaveLength(1);
    await sixTimes((client, key) => client.db('DELETE', '/tables/t', undefined, key));
    await expect.poll(() => filesIn(lake.root)).toHaveLength(2);
  });

  test('a resent drop spares a new table of that name, also after a restart', async () => {
    const lake = await startLake();
    const key = newKey();
    await lake.create('t');
    await lake.ok(lake.db('DELETE', '/tables/t', undefined, key));
    await lake.create('t');
    await lake.stop();
    const again = restClient(await startTestServer(lake.settings));
    await again.ok(again.db('DELETE', '/tables/t', undefined, key));
    expect((await again.db('HEAD', '/tables/t')).status).toBe(204);
  });

  test('replies that the present state cannot give are repeated as they were', async () => {
    const { db, create, tryCreate, ok } = await startLake();
    await create('t');
    await ok(db('POST', '/properties', { updates: { a: '1' } }));
    for (const send of [
      (key) => db('POST', '/properties', { removals: ['a', 'b'] }, key),
      (key) => tryCreate('s', { 'stage-create': true }, key),
      (key) => db('POST', '/tables/t/unregister', undefined, key),
    ]) {
      const key = newKey();
      expect(await ok(send(key))).toEqual(await ok(send(key)));
    }
  });

  test('a refusal is repeated, a failure of the server is not, and a landed commit never becomes a 4xx', async () => {
    const lake = await startLake();
    const [refused, failed, update] = [newKey(), newKey(), change(setProperties({ a: 'b' }))];
    const missing = outcome(await lake.tryCommit('t', update, refused));
    await lake.create('t');
    expect([missing, outcome(await lake.tryCommit('t', update, refused))]).toEqual(
      Array(2).fill('404 NoSuchTableException: Table does not exist: db.t'),
    );
    vi.spyOn(lake.services.storage, 'create').mockRejectedValueOnce(
      new LakewardenError('unavailable', 'The disk is full'),
    );
    expect([
      (await lake.tryCommit('t', update, failed)).status,
      (await lake.tryCommit('t', update, failed)).status,
    ]).toEqual([503, 200]);
    await lake.ok(lake.rename('t', 'u'));
    expect(outcome(await lake.tryCommit('t', update, failed))).toMatch(/^500 .*was applied earlier/);
  });

  test('a key belongs to one request of one caller', async () => {
    const { tryCreate, ok } = await startLake();
    const key = newKey();
    await ok(tryCreate('a', {}, key));
    expect(outcome(await tryCreate('b', {}, key))).toMatch(/^400 .*used for another request/);
    expect((await tryCreate('a', {}, { ...key, authorization: `Basic ${btoa('ann:')}` })).status).toBe(409);
    expect(outcome(await tryCreate('b', {}, { 'idempotency-key': 'mine' }))).toMatch(/^400 .*must be a UUID/);
  });

  test('a key is forgotten after its lifetime', async () => {
    const { tryCreate, ok } = await startLake({ settings: { iceberg: { idempotencyKeyLifetime: '50ms' } } });
    const key = newKey();
    await ok(tryCreate('a', {}, key));
    await expect.poll(async () => (await tryCreate('a', {}, key)).status).toBe(409);
  });
});
