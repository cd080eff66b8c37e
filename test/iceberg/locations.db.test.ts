import { existsSync } from 'node:fs';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { setFlag } from '../../src/db/flags.js';
import { caller } from '../support/server.js';
import { addSnapshot, finishStaged, setLocation, setProperties } from './samples.js';
import { filesIn, nameOf, outcome, put, startLake } from './support.js';

/** A lake whose provider answers as `answer` does, and records what it is asked and told. */
async function startWithProvider(answer, settings = {}) {
  const [asked, released] = [[], []];
  const provider = () => ({
    name: 'recording',
    provisionTableLocation(context) {
      asked.push(context);
      return answer(context.tableProperties.location, lake);
    },
    unprovisionTableLocation: (context) => void released.push(context),
  });
  const injections = { plugin: { locationProviders: [provider] } };
  const lake = await startLake({ settings, injections, properties: { 'table-location-provider': 'recording' } });
  return { ...lake, asked, released };
}

describe('the provider', () => {
  test('is asked for every location, and is told of the end of each', async () => {
    const lake = await startWithProvider((wanted, { at }) => wanted ?? at('issued'));
    const { at } = lake;
    await lake.create('t', { properties: { 'write.data.path': at('data') } });
    await lake.update(
      't',
      setProperties({ 'write.metadata.path': at('meta'), 'write.data.path': at('issued/inside') }),
    );
    const moved = await lake.update('t', setLocation(at('moved')));
    await lake.update('t', setLocation(at('issued')));
    expect(lake.asked.map((context) => context.tableProperties.location)).toEqual([
      undefined,
      at('data'),
      at('meta'),
      at('moved'),
    ]);
    expect(moved['metadata-location']).toContain(at('meta/00002-'));
    await put(at('data/a.parquet'));
    await lake.drop('t', true);
    await expect
      .poll(() => lake.released.map((context) => context.allocationId).sort())
      .toEqual(lake.asked.map((context) => context.allocationId).sort());
    expect(filesIn(lake.lake)).toEqual([]);
  });

  test('may replace or refuse a location, but not replace one with files', async () => {
    const lake = await startWithProvider((wanted) => {
      if (wanted.endsWith('forbidden')) throw new Error('Not there');
      return `${wanted}-approved`;
    });
    const { at } = lake;
    const created = await lake.create('t', { location: at('a') });
    const { metadata } = await lake.update('t', setLocation(at('b')), setProperties({ 'write.data.path': at('c') }));
    expect([created.metadata.location, metadata.location, metadata.properties['write.data.path']]).toEqual([
      at('a-approved'),
      at('b-approved'),
      at('c-approved'),
    ]);
    expect(outcome(await lake.tryCommit('t', { updates: [setLocation(at('forbidden'))] }))).toContain('Not there');
    await lake.drop('t');
    expect(outcome(await lake.register('t', created['metadata-location']))).toMatch(/^400 .*not replaced/);
  });

  test('is not asked for a commit that fails its requirements', async () => {
    const lake = await startWithProvider(() => undefined);
    await lake.create('t');
    const change = {
      requirements: [{ type: 'assert-table-uuid', uuid: 'other' }],
      updates: [setLocation(lake.at('moved'))],
    };
    expect([(await lake.tryCommit('t', change)).status, lake.asked.length]).toEqual([409, 1]);
  });
});

test("no way leads into another table's location, present or earlier", async () => {
  const lake = await startLake();
  const { at } = lake;
  const first = await lake.create('a', { location: at('a') });
  await lake.update('a', setLocation(at('a2')));
  await lake.create('b');
  const before = [filesIn(lake.lake), await lake.ledger()];
  const commit = (...updates) => lake.tryCommit('b', { updates });
  for (const reply of [
    await lake.tryCreate('c', { location: `file:${at('a/inside')}` }),
    await lake.tryCreate('c', { location: at('a2'), 'stage-create': true }),
    await lake.createView('c', { location: at('a') }),
    await lake.register('c', first['metadata-location']),
    await commit(setLocation(at('x/../a'))),
    await commit(setProperties({ 'write.data.path': at('a2/data') })),
    await commit(setProperties({ 'write.metadata.path': at('a/metadata') })),
    await commit(setProperties({ 'write.folder-storage.path': at('a') })),
  ]) {
    expect(outcome(reply)).toMatch(/^400 .* overlaps /);
  }
  expect([filesIn(lake.lake), await lake.ledger()]).toEqual(before);
  expect((await lake.tryCreate('c', { properties: { 'write.data.path': at('a') } })).status).toBe(400);
  await expect.poll(lake.ledger).toContain('released root/db/c');
});

test('20 creates of one name leave one table and one location', async () => {
  const lake = await startLake();
  const replies = await Promise.all(Array.from({ length: 20 }, () => lake.tryCreate('t')));
  expect(replies.map(outcome).sort()).toEqual([
    '200',
    ...Array(19).fill('409 AlreadyExistsException: Table already exists: db.t'),
  ]);
  await expect.poll(async () => (await lake.ledger()).filter((row) => !row.startsWith('released'))).toHaveLength(1);
  expect(filesIn(lake.root)).toEqual([(await lake.load('t'))['metadata-location']]);
});

describe('a staged create', () => {
  test('is invisible until its commit, and owns what was written meanwhile', async () => {
    const lake = await startLake();
    const staged = await lake.stage('t', { properties: { 'write.data.path': lake.at('data') } });
    expect([(await lake.db('HEAD', '/tables/t')).status, filesIn(lake.lake)]).toEqual([404, []]);
    await put(lake.at('data/a.parquet'));
    await put(join(staged.location, 'metadata/a.avro'));
    const { metadata } = await lake.commit('t', finishStaged(staged, setLocation(lake.at('moved'))));
    expect([metadata['table-uuid'], metadata.location]).toEqual([staged['table-uuid'], lake.at('moved')]);
    expect(await lake.ledger()).toEqual(['live data', 'live moved', 'live root/db/t']);
    await lake.drop('t', true);
    await expect.poll(() => filesIn(lake.lake)).toEqual([]);
  });

  test('is released when its reservation expires, and cannot then take a newer reservation of its path', async () => {
    const lake = await startWithProvider((_, { at }) => at('issued'), { iceberg: { stagedCreateLifetime: '1s' } });
    const staged = await lake.stage('t');
    await put(join(staged.location, 'data/a.parquet'));
    await expect.poll(() => lake.released).toMatchObject([{ reason: 'abandoned', dataDeleted: true }]);
    await expect.poll(lake.ledger).toEqual(['released issued']);
    expect((await lake.stage('t')).location).toBe(staged.location);
    expect(outcome(await lake.tryCommit('t', finishStaged(staged)))).toMatch(
      /^409 CommitFailedException: .*has expired/,
    );
  });

  test('cannot commit after its reservation of a folder with files has expired', async () => {
    const lake = await startLake({ settings: { iceberg: { stagedCreateLifetime: '1s' } } });
    const file = await put(lake.at('used/theirs.txt'));
    const staged = await lake.stage('t', { location: lake.at('used') });
    await expect.poll(lake.ledger).toEqual(['kept used']);
    expect(outcome(await lake.tryCommit('t', finishStaged(staged)))).toMatch(/^409 .*has expired/);
    expect([await lake.ledger(), filesIn(lake.lake)]).toEqual([['kept used'], [file]]);
  });

  test('adopts a folder with files if it commits in time', async () => {
    const lake = await startLake();
    await put(lake.at('used/theirs.txt'));
    const staged = await lake.stage('t', { location: lake.at('used') });
    const held = await lake.services.iceberg.stagedLocations(caller, nameOf('t'), staged['table-uuid']);
    expect(held).toMatchObject([{ resolved: lake.at('used'), owned: false }]);
    expect((await lake.commit('t', finishStaged(staged))).metadata['table-uuid']).toBe(staged['table-uuid']);
    expect(await lake.ledger()).toEqual(['live used']);
  });

  test('cannot commit once the files in its data path have been reclaimed, but can start again', async () => {
    const lake = await startLake();
    const properties = { 'write.data.path': lake.at('data') };
    const first = await lake.stage('t', { properties });
    await put(lake.at('data/a.parquet'));
    const [{ id }] = await lake.catalog.ledger.list(caller, { path: lake.at('data') });
    await lake.client.abandonLocation({ id });
    await lake.client.reclaimLocation({ id });
    await expect.poll(lake.ledger).toContain('released data');
    expect(outcome(await lake.tryCommit('t', finishStaged(first, addSnapshot(1, 1))))).toMatch(/^409 .*has expired/);
    await lake.commit('t', finishStaged(await lake.stage('t', { properties }), addSnapshot(1, 1)));
  });

  test('cannot commit over reclaimed files by leaving out its UUID', async () => {
    const lake = await startLake();
    const location = lake.at('chosen');
    const staged = await lake.stage('t', { location });
    await put(lake.at('chosen/data/a.parquet'));
    await lake.client.abandonLocation({ id: staged['table-uuid'] });
    await lake.client.reclaimLocation({ id: staged['table-uuid'] });
    await expect.poll(lake.ledger).toEqual(['released chosen']);
    const { requirements, updates } = finishStaged(staged, addSnapshot(1, 1));
    const change = { requirements, updates: updates.filter(({ action }) => action !== 'assign-uuid') };
    expect(outcome(await lake.tryCommit('t', change))).toMatch(/^409 .*has expired/);
    await expect.poll(lake.ledger).toEqual(['released chosen', 'released chosen']);
    await lake.stage('t', { location });
    await lake.commit('t', change);
  });

  test('that loses its name is released at once, and a resent commit harms nothing', async () => {
    const lake = await startLake();
    const [winner, loser] = [await lake.stage('t'), await lake.stage('t')];
    const [kept] = [await put(join(winner.location, 'a.parquet')), await put(join(loser.location, 'a.parquet'))];
    const created = await lake.commit('t', finishStaged(winner));
    for (const staged of [loser, winner]) {
      expect(outcome(await lake.tryCommit('t', finishStaged(staged)))).toContain(
        '409 CommitFailedException: Requirement failed: table already exists',
      );
    }
    await expect.poll(() => filesIn(lake.root)).toEqual([kept, created['metadata-location']]);
  });

  test('that was never committed does not block its own retry, but blocks other tables', async () => {
    const lake = await startLake();
    const location = lake.at('chosen');
    const first = await lake.stage('t', { location });
    expect((await lake.tryCreate('u', { location })).status).toBe(400);
    expect((await lake.tryCommit('u', finishStaged(first))).status).toBe(409);
    expect((await lake.tryCommit('t', finishStaged(first, setLocation('relative')))).status).toBe(400);
    await lake.commit('t', finishStaged(await lake.stage('t', { location })));
    expect(await lake.ledger()).toEqual(['live chosen']);
  });

  test('may be left out: a commit alone creates a table', async () => {
    const lake = await startLake();
    const { requirements, updates } = finishStaged(await lake.stage('model'));
    const bare = updates.filter(({ action }) => action !== 'set-location' && action !== 'assign-uuid');
    expect((await lake.commit('t', { requirements, updates: bare })).metadata.location).toBe(join(lake.root, 'db/t'));
  });
});

describe('a drop', () => {
  test('with purge waits for the retention, and can be undone until then', async () => {
    const lake = await startLake({ properties: { 'drop-retention': '1h' } });
    const created = await lake.create('t');
    await lake.drop('t', true);
    expect([await lake.ledger(), filesIn(lake.root).length]).toEqual([['restorable root/db/t'], 1]);
    await lake.catalog.dropped.undrop(caller, nameOf('t'));
    expect(await lake.load('t')).toEqual(created);
  });

  test('keeps every file when gc.enabled is false', async () => {
    const lake = await startLake();
    await lake.create('t');
    await lake.update('t', setProperties({ 'gc.enabled': 'FALSE' }));
    await lake.drop('t', true);
    expect([await lake.ledger(), filesIn(lake.root).length]).toEqual([['kept root/db/t'], 2]);
  });

  test('of a renamed table spares the new table of its old name', async () => {
    const lake = await startLake();
    await lake.create('t');
    await lake.ok(lake.rename('t', 'old'));
    const created = await lake.create('t');
    await lake.drop('old', true);
    await expect.poll(() => filesIn(lake.root)).toEqual([created['metadata-location']]);
  });
});

describe('delete-after-commit', () => {
  const properties = {
    'write.metadata.delete-after-commit.enabled': 'true',
    'write.metadata.previous-versions-max': '1',
  };
  const commitThrice = async (lake) => {
    for (const i of ['1', '2', '3']) await lake.update('t', setProperties({ i }));
    const queued = lake.services.db.sql.selectFrom('deletions').select('id').where('state', '!=', 'ended');
    if (!(await lake.client.getDeletions({})).paused) await expect.poll(() => queued.execute()).toEqual([]);
    return filesIn(lake.root).map((file) => Number(/\/(\d{5})-/.exec(file)?.[1]));
  };

  test.each([
    ['deletes the files that leave the log', {}, false, [2, 3]],
    ['obeys gc.enabled', { 'gc.enabled': 'false' }, false, [0, 1, 2, 3]],
    ['obeys paused deletions', {}, true, [0, 1, 2, 3]],
  ])('%s', async (_, catalogProperties, paused, left) => {
    const lake = await startLake({ properties: catalogProperties });
    if (paused) await setFlag(lake.services.db, 'deletions-paused', 'test');
    await lake.create('t', { properties });
    expect(await commitThrice(lake)).toEqual(left);
  });

  test('spares what a registered log names, unless it is metadata in the table', async () => {
    const lake = await startLake();
    const { 'metadata-location': file, metadata } = await lake.create('t', { properties });
    await lake.drop('t');
    const spared = [await put(lake.at('elsewhere/0.metadata.json')), await put(join(metadata.location, 'a.parquet'))];
    const log = spared.map((path) => ({ 'timestamp-ms': 1, 'metadata-file': path }));
    await writeFile(file, JSON.stringify({ ...JSON.parse(await readFile(file, 'utf8')), 'metadata-log': log }));
    await lake.ok(lake.register('t', file));
    await commitThrice(lake);
    expect([...spared, file].map(existsSync)).toEqual([true, true, false]);
  });
});
