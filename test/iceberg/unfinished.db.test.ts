import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { LakewardenError } from '../../src/model/errors.js';
import { caller } from '../support/server.js';
import { addSnapshot, finishStaged } from './samples.js';
import { expireReservations, filesIn, nameOf, outcome, put, startLake } from './support.js';

/** Makes the waiting tasks of one kind due, as if their time had come. */
function elapse(lake, kind) {
  return lake.services.db.sql.updateTable('tasks').set({ due_at: 0 }).where('kind', '=', kind).execute();
}

const endings = [
  ['expires', 'expired', expireReservations],
  ['is abandoned', 'operator', (lake, staged) => lake.client.abandonLocation({ id: staged['table-uuid'] })],
  [
    'loses its name',
    'name-taken',
    async (lake, staged) => {
      await lake.create('t', { location: lake.at('winner') });
      expect((await lake.tryCommit('t', finishStaged(staged))).status).toBe(409);
    },
  ],
];

const ledgerOf = async (lake) => (await lake.ledger()).filter((row) => row !== 'live winner');
const protect = (lake) => lake.client.alterSchema({ name: 'lake.db', set: { 'gc.enabled': 'false' } });

async function eventsOf(lake) {
  const events = await lake.catalog.searchAudit(caller, { limit: 100 });
  return events.filter(({ action }) => action === 'location.unfinished').map(({ detail }) => JSON.parse(detail));
}

describe.each(endings)('a staged create that %s', (_, cause, end) => {
  test('keeps the files at a folder that it asked for', async () => {
    const lake = await startLake();
    const staged = await lake.stage('t', { location: lake.at('chosen') });
    const file = await put(lake.at('chosen/report.csv'));
    await end(lake, staged);
    await expect.poll(() => ledgerOf(lake)).toEqual(['kept chosen']);
    expect(await eventsOf(lake)).toEqual([{ id: staged['table-uuid'], location: lake.at('chosen/'), cause }]);
    expect(await lake.catalog.checkStorage(caller)).toMatchObject([{ problem: 'kept', size: { files: 1 } }]);
    expect((await lake.tryCommit('t', finishStaged(staged))).status).toBe(409);
    expect(existsSync(file)).toBe(true);
  });

  test('loses the files at an issued location after the retention, on record', async () => {
    const lake = await startLake({ properties: { 'drop-retention': '1h' } });
    const staged = await lake.stage('t');
    const file = await put(join(staged.location, 'data/a.parquet'));
    const before = Date.now();
    await end(lake, staged);
    await expect.poll(() => ledgerOf(lake)).toEqual(['restorable root/db/t']);
    const [event] = await eventsOf(lake);
    expect([event.cause, event.deleteAt >= before + 3_600_000, existsSync(file)]).toEqual([cause, true, true]);
    await elapse(lake, 'location.delete');
    await expect.poll(() => ledgerOf(lake)).toEqual(['released root/db/t']);
    expect(existsSync(file)).toBe(false);
  });
});

test('gc.enabled=false that was set after the staging keeps the files', async () => {
  const lake = await startLake();
  const staged = await lake.stage('t');
  const file = await put(join(staged.location, 'data/a.parquet'));
  await protect(lake);
  await lake.client.abandonLocation({ id: staged['table-uuid'] });
  await expect(lake.client.reclaimLocation({ id: staged['table-uuid'] })).rejects.toThrow('gc.enabled=false');
  expect([await lake.ledger(), filesIn(lake.root)]).toEqual([['kept root/db/t'], [file]]);
});

test('gc.enabled=false that is set within the retention holds the deletion up', async () => {
  const lake = await startLake({ properties: { 'drop-retention': '1h' } });
  const { 'table-uuid': id, location } = await lake.stage('t');
  const file = await put(join(location, 'data/a.parquet'));
  await lake.client.abandonLocation({ id });
  await protect(lake);
  await elapse(lake, 'location.delete');
  await expect.poll(async () => (await lake.client.getLocation({ id })).lastError).toContain('gc.enabled=false');
  expect(existsSync(file)).toBe(true);
});

test('a create of any format whose server stalls until it expires is treated in the same way', async () => {
  const lake = await startLake({ properties: { 'drop-retention': '1h' } });
  const write = async ({ id, location }) => {
    await put(join(location, 'part-0.parquet'));
    await expireReservations(lake);
    await expect.poll(async () => (await lake.client.getLocation({ id })).state).not.toBe('pending');
  };
  for (const location of [undefined, lake.at('chosen')]) {
    const creating = lake.catalog.tables.create(caller, { name: nameOf('t'), format: 'parquet', location }, { write });
    await expect(creating).rejects.toThrow('given up');
  }
  expect([await lake.ledger(), filesIn(lake.lake).length]).toEqual([['kept chosen', 'restorable root/db/t'], 2]);
});

test('a create that fails in the server leaves nothing behind, whatever the retention', async () => {
  const lake = await startLake({ properties: { 'drop-retention': '1h' } });
  const { storage } = lake.services;
  const create = storage.create.bind(storage);
  vi.spyOn(storage, 'create').mockImplementation(async (...file) => {
    await create(...file);
    throw new LakewardenError('unavailable', 'The reply was lost');
  });
  for (const more of [{}, { location: lake.at('chosen') }]) {
    expect(outcome(await lake.tryCreate('t', more))).toMatch(/^503 /);
  }
  await expect.poll(lake.ledger).toEqual(['released chosen', 'released root/db/t']);
  expect([filesIn(lake.lake), await eventsOf(lake)]).toEqual([[], []]);
});

test('a create and the commit of a staged one look up their name once', async () => {
  const lake = await startLake();
  const staged = await lake.stage('s', { location: lake.at('s') });
  const lookUps = ['resolve', 'resolveNew'].map((method) => vi.spyOn(lake.catalog.entities, method));
  const resolve = vi.spyOn(lake.services.storage, 'resolve');
  await lake.create('t', { location: lake.at('t'), properties: { 'write.data.path': lake.at('data') } });
  await lake.commit('s', finishStaged(staged, addSnapshot(1, 1)));
  expect(lookUps.flatMap(({ mock }) => mock.calls.map(([, name]) => name.path.at(-1)))).toEqual(['t', 's']);
  expect(resolve.mock.calls.map(([path]) => path)).toEqual(['t', 'data', 's'].map((path) => lake.at(path)));
});
