import { renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { atRate } from '../../src/ledger/usage/sweep.js';
import { unavailable } from '../../src/model/errors.js';
import { parseName } from '../../src/model/names.js';
import { filesIn } from '../iceberg/support.js';
import { watchedStorage } from '../maintenance/maintained.js';
import { startSecuredServer } from '../support/secured.js';
import { caller, startTestServer } from '../support/server.js';
import { startUpkeep } from '../upkeep/support.js';
import { bytesBy, createFilled, DAY, fill, folderOf, onDisk, refresh, travelTo } from './support.js';

const round = ({ services }) => services.usage.measureDue(caller.signal);

async function startWatched(settings = {}) {
  const { watch, wrapStorage } = watchedStorage();
  const server = await startTestServer(settings, { wrapStorage });
  const state = { walks: 0, down: false };
  watch.walk = async function* (batches) {
    state.walks++;
    yield* batches;
    if (state.down) throw unavailable('The store is down');
  };
  return { ...server, state };
}

describe('measuring', () => {
  it('equals the sum of the files, split into live, history, dropped and kept', async () => {
    const { client, create, write, load } = await startUpkeep();
    const plain = await createFilled(client, 'plain', 1000);
    fill(plain, { 'day=1/a': 11, 'day=1/.crc': 3, _SUCCESS: 0 });
    const iceberg = await create('orders');
    await write('orders', [{ name: 'old', size: 50_000 }]);
    await write('orders', [{ name: 'new', size: 700 }], { remove: ['old'] });
    const [dropped, kept] = [await createFilled(client, 'dropped', 200), await createFilled(client, 'kept', 30)];
    await client.dropTable({ name: 'dropped' });
    await client.dropTable({ name: 'kept', files: 'keep' });
    expect((await client.getUsage({})).total).toMatchObject({ bytes: 0, locations: 4, unmeasured: 4 });

    const before = Date.now();
    expect(await refresh(client)).toEqual({ measured: 4, failed: 0, failures: [], done: true });
    const { total, items } = await client.getUsage({});
    expect(total).toMatchObject({
      ...onDisk(plain, iceberg, dropped, kept),
      droppedBytes: 200,
      keptBytes: 30,
      stale: 0,
    });
    expect(total.liveBytes + total.historyBytes).toBe(onDisk(plain, iceberg).bytes);
    expect(Date.parse(total.measuredAt)).toBeGreaterThanOrEqual(before);
    expect(items).toEqual([{ key: 'default.main', ...total }]);

    // The replaced file, the two earlier metadata files, and the first snapshot's list and manifest.
    const { metadata } = await load('orders');
    const first = metadata.snapshots[0]['manifest-list'].replace(/^file:/, '');
    const earlier = [first, ...metadata['metadata-log'].map((entry) => entry['metadata-file'].replace(/^file:/, ''))];
    const manifest = filesIn(iceberg).filter((file) => /m\d+\.avro$/.test(file));
    const known = 50_000 + earlier.reduce((sum, file) => sum + statSync(file).size, 0);
    expect(manifest.map((file) => statSync(file).size)).toContain(total.historyBytes - known);
    const { size } = await client.getTable({ name: 'orders' });
    expect(size).toMatchObject({ ...onDisk(iceberg), historyBytes: total.historyBytes, stale: false });
  });

  it('follows a drop, an undrop and a deletion at once, and lists nothing to answer', async () => {
    const { client, state } = await startWatched();
    await createFilled(client, 't', 100);
    await refresh(client);
    const total = async () => (await client.getUsage({})).total;
    state.walks = 0;
    await client.dropTable({ name: 't' });
    expect(await total()).toMatchObject({ liveBytes: 0, droppedBytes: 100 });
    await client.undropTable({ name: 't' });
    expect(await total()).toMatchObject({ liveBytes: 100, droppedBytes: 0 });
    expect((await client.listTables({})).items[0].size).toMatchObject({ bytes: 100, files: 1 });
    expect((await client.getUsageByDay({})).days).toMatchObject([{ bytes: 100 }]);
    expect(state.walks).toBe(0);
    await client.dropTable({ name: 't', now: true });
    await vi.waitFor(async () => expect(await total()).toMatchObject({ bytes: 0, locations: 0 }), 10_000);
  });

  it('counts a file once when a table has one location inside another', async () => {
    const { client, lake } = await startTestServer();
    const inner = await createFilled(client, 't', 100, { location: join(lake, 'outer/inner') });
    await client.alterTable({ name: 't', location: join(inner, 'deeper') });
    await client.alterTable({ name: 't', location: join(lake, 'elsewhere') });
    fill(lake, { 'outer/inner/deeper/a': 20, 'elsewhere/b': 3 });
    await refresh(client);
    expect((await client.getTable({ name: 't' })).size).toMatchObject({ bytes: 123, files: 3 });
  });

  it('keeps the last figure, marked stale, when a listing fails part-way or the volume is away', async () => {
    const { client, state, lake } = await startWatched();
    fill(lake, { 'volume/.mounted': 0 });
    const folder = await createFilled(client, 't', 100, { location: join(lake, 'volume/t') });
    await refresh(client);
    const { size } = await client.getTable({ name: 't' });
    const expectStale = async (error) => {
      expect(await refresh(client)).toMatchObject({ failed: 1, failures: [{ error }] });
      expect((await client.getTable({ name: 't' })).size).toEqual({ ...size, stale: true, error });
      expect((await client.getUsage({})).total).toMatchObject({ bytes: 100, stale: 1, measuredAt: size.measuredAt });
    };
    fill(folder, { more: 5 });
    state.down = true;
    await expectStale('The store is down');
    state.down = false;
    renameSync(join(lake, 'volume'), join(lake, 'away'));
    await expectStale(expect.stringContaining('is missing'));
    fill(lake, { 'volume/bare-mount-point': 0 });
    await expectStale(expect.stringContaining('is not the folder'));
    rmSync(join(lake, 'volume'), { recursive: true });
    renameSync(join(lake, 'away'), join(lake, 'volume'));
    await refresh(client);
    expect((await client.getTable({ name: 't' })).size).toMatchObject({ bytes: 105, stale: false });
  });

  it('gives no figure, not zero, for a location whose first listing fails', async () => {
    const { client, state, request } = await startWatched();
    await createFilled(client, 't', 100);
    state.down = true;
    await refresh(client);
    expect((await client.getTable({ name: 't' })).size).toEqual({ stale: true, error: 'The store is down' });
    const { text } = await request('GET', '/metrics');
    expect(text).toContain('lakewarden_usage_unmeasured_locations{catalog="default.main"} 1');
    expect(text).not.toContain('lakewarden_usage_bytes{');
  });

  it('still sums the files of a table whose metadata is damaged', async () => {
    const { client, create, load } = await startUpkeep();
    const folder = await create('t');
    writeFileSync((await load('t')).metadataLocation.replace(/^file:/, ''), 'damaged');
    await refresh(client);
    const { size } = await client.getTable({ name: 't' });
    expect(size).toMatchObject({ ...onDisk(folder), stale: true, error: expect.stringContaining("table's metadata") });
  });
});

it('reports progress while a listing hangs, and does not hold up a stop', async () => {
  const { watch, wrapStorage } = watchedStorage();
  const { client, stop } = await startTestServer({}, { wrapStorage });
  await createFilled(client, 't', 1);
  watch.walk = async function* () {
    yield await new Promise(() => {});
  };
  const lines = client.refreshUsage({})[Symbol.asyncIterator]();
  expect((await lines.next()).value).toMatchObject({ measured: 0, done: false });
  const stopped = stop();
  const rest = async () => {
    while (!(await lines.next()).done);
  };
  await expect(rest()).rejects.toThrow('The server is stopping');
  await stopped;
});

describe('in the background', () => {
  it('measures by itself, and publishes metrics by catalog', async () => {
    const { client, request } = await startTestServer({ usage: { interval: '100ms' } });
    await createFilled(client, 't', 4321);
    const line = 'lakewarden_usage_bytes{catalog="default.main",use="live"} 4321';
    await vi.waitFor(async () => expect((await request('GET', '/metrics')).text).toContain(line), 10_000);
  });

  it('lists a location again after the interval, and sooner if its table has changed', async () => {
    const server = await startWatched();
    const { client, state } = server;
    for (const name of ['quiet', 'busy']) await createFilled(client, name, 1);
    const walksAfter = async (hours) => {
      travelTo(Date.now() + hours * 3_600_000);
      state.walks = 0;
      await round(server);
      return state.walks;
    };
    expect([await walksAfter(0), await walksAfter(0.02), await walksAfter(0.1)]).toEqual([0, 2, 0]);
    await client.alterTable({ name: 'busy', comment: 'changed' });
    expect([await walksAfter(0.1), await walksAfter(0.5), await walksAfter(1)]).toEqual([0, 1, 0]);
    expect(await walksAfter(6)).toBe(2);
  });

  it('lists nothing at a rate of 0', async () => {
    const server = await startWatched({ usage: { rate: 0 } });
    await createFilled(server.client, 't', 1);
    travelTo(Date.now() + DAY);
    await round(server);
    expect(server.state.walks).toBe(0);
  });

  it('spaces the turns of all who wait', async () => {
    const turn = atRate(100, caller.signal);
    const start = performance.now();
    await Promise.all(Array.from({ length: 11 }, turn));
    expect(performance.now() - start).toBeGreaterThan(95);
  });
});

describe('rolling up', () => {
  it('groups by name or by an inherited property, as they are now', async () => {
    const { client, lake } = await startTestServer();
    await client.createCatalog({
      name: 'lake',
      properties: { location: lake, team: 'platform', 'drop-retention': '1d' },
    });
    await client.createSchema({ name: 'lake.sales', properties: { team: 'sales' } });
    await client.createSchema({ name: 'lake.sales:eu' });
    await client.createSchema({ name: 'lake.old', properties: { team: 'legacy' } });
    await client.createSchema({ name: 'lake.misc' });
    await createFilled(client, 'lake.sales.orders', 1);
    await createFilled(client, 'lake.sales:eu.orders', 20);
    await createFilled(client, 'lake.sales.model', 300, { properties: { team: 'ml', table: 'x' } });
    await createFilled(client, 'lake.misc.notes', 4000);
    await createFilled(client, 'lake.old.t', 50_000);
    await createFilled(client, 'stray', 600_000);
    await refresh(client);
    await client.dropSchema({ name: 'lake.old', cascade: true });

    expect(await bytesBy(client, 'team')).toEqual({
      sales: 21,
      ml: 300,
      platform: 4000,
      legacy: 50_000,
      null: 600_000,
    });
    expect(await bytesBy(client, 'property:table')).toEqual({ x: 300, null: 654_021 });
    expect(await bytesBy(client, 'constructor')).toEqual({ null: 654_321 });
    await client.alterCatalog({ name: 'lake', newName: 'pond' });
    await client.alterTable({ name: 'pond.sales.orders', newName: 'misc.orders' });
    expect(await bytesBy(client, 'catalog')).toEqual({ 'default.pond': 54_321, 'default.main': 600_000 });
    expect(await bytesBy(client, 'schema', { catalog: 'pond' })).toEqual({
      'default.pond.old': 50_000,
      'default.pond.misc': 4001,
      'default.pond.sales': 300,
      'default.pond.sales:eu': 20,
    });
    expect(await bytesBy(client, 'table', { schema: 'pond.sales' })).toEqual({
      'default.pond.sales.model': 300,
      'default.pond.sales:eu.orders': 20,
    });
    await client.alterCatalog({ name: 'pond', inUse: false });
    expect(await client.getUsage({ by: 'table', limit: 1 })).toMatchObject({
      items: [{ key: 'default.main.default.stray' }],
      more: 5,
      total: { bytes: 654_321 },
    });
  });

  it('gives growth and a series by day, with tables that came and went', async () => {
    const server = await startTestServer({ usage: { retention: '10d' } });
    const { client, services } = server;
    travelTo('2030-01-01T12:00Z');
    const old = await createFilled(client, 'old', 1000, { properties: { team: 'a' } });
    await createFilled(client, 'doomed', 500, { properties: { team: 'b' } });
    travelTo('2030-01-03T12:00Z');
    await refresh(client);
    travelTo('2030-01-05T12:00Z');
    fill(old, { more: 200 });
    await createFilled(client, 'new', 30, { properties: { team: 'a' } });
    await client.dropTable({ name: 'doomed' });
    travelTo('2030-01-05T12:05Z');
    await round(server);
    travelTo('2030-01-07T12:00Z');
    const [{ id }] = (await client.listLocations({ table: 'doomed' })).items;
    await services.db.transaction((tx) => services.catalog.reclaimer.hurry(tx, id, 'delete'));
    await vi.waitFor(async () => expect((await client.getUsage({})).total.droppedBytes).toBe(0), 10_000);

    const check = async () => {
      const growth = (since) => bytesBy(client, 'team', { since }, 'growthBytes');
      expect(await growth('2030-01-01')).toEqual({ a: 1230 });
      // What they held when they were first measured was there before.
      expect(await growth('2030-01-02')).toEqual({ a: 230, b: -500 });
      expect(await growth('1d')).toEqual({ a: 0, b: -500 });
      const { days, items } = await client.getUsageByDay({ by: 'team', since: '7d' });
      expect(days.map(({ day, liveBytes, droppedBytes, files }) => [day, liveBytes, droppedBytes, files])).toEqual([
        ['2030-01-03', 1500, 0, 2],
        ['2030-01-04', 1500, 0, 2],
        ['2030-01-05', 1230, 500, 4],
        ['2030-01-06', 1230, 500, 4],
        ['2030-01-07', 1230, 0, 3],
      ]);
      expect(items).toEqual([
        { key: 'a', bytes: [1000, 1000, 1230, 1230, 1230] },
        { key: 'b', bytes: [500, 500, 500, 500, 0] },
      ]);
    };
    await check();
    await round(server);
    await services.db.sql.deleteFrom('ledger').where('id', '=', id).execute();
    await services.usage.trim(caller.signal);
    await check();

    travelTo(Date.now() + 20 * DAY);
    await services.usage.trim(caller.signal);
    expect(await services.db.sql.selectFrom('usage_days').select('bytes').orderBy('bytes').execute()).toEqual([
      { bytes: 30 },
      { bytes: 1200 },
    ]);
    const { days } = await client.getUsageByDay({ since: '10d' });
    expect(days.map(({ bytes }) => bytes)).toEqual(Array(11).fill(1230));
  });

  it('names what is wrong with a question', async () => {
    const { client } = await startTestServer();
    for (const [question, message] of [
      [{ since: 'last week' }, "not 'last week'"],
      [{ since: '6m' }, "'6m' would mean minutes"],
      [{ since: '2999-01-01' }, 'must lie in the past'],
      [{ since: '500d' }, 'usage is kept for 400d'],
      [{ by: 'lance.storage.aws_secret_access_key' }, 'may hold a secret'],
      [{ by: 'property:' }, "not by 'property:'"],
      [{ catalog: 'main', schema: 'default' }, 'only one of'],
      [{ schema: 'missing' }, 'default.main.missing does not exist'],
    ]) {
      await expect(client.getUsage(question)).rejects.toThrow(message);
    }
  });

  it('counts only what the caller may read, in metrics too', async () => {
    const { admin, user, request, catalog } = await startSecuredServer();
    await admin.createSchema({ name: 'sales', properties: { 'quota.bytes': '1MB' } });
    for (const [name, size] of Object.entries({ 'sales.a': 1, 'sales.b': 20, 'sales.c': 300, other: 4000 })) {
      await createFilled(admin, name, size);
    }
    await refresh(admin);
    await admin.dropTable({ name: 'sales.c' });
    await catalog.roles.grant(caller, { principal: 't', role: 'reader', name: parseName('table', 'sales.a') });
    const [ofTable, ofSchema] = [await user('t'), await user('s', 'reader schema sales')];
    expect(await ofTable.client.getUsage({})).toMatchObject({ total: { bytes: 1 }, quotas: [] });
    expect(await ofSchema.client.getUsage({})).toMatchObject({ total: { bytes: 321 }, quotas: [{ usedBytes: 321 }] });
    expect((await ofTable.client.getUsageByDay({})).days).toMatchObject([{ bytes: 1 }]);
    const metrics = async ({ headers }) => (await request('GET', '/metrics', undefined, headers)).text;
    expect(await metrics(ofTable)).not.toContain('default.main');
    expect(await metrics(ofSchema)).toContain('lakewarden_quota_used_bytes{name="default.main.sales"} 321');
    expect(await metrics(ofSchema)).not.toContain('lakewarden_usage_bytes{');
  });
});

describe('a drop', () => {
  it('is previewed with what it then frees, and the preview changes nothing', async () => {
    const { client, create, write, load, services } = await startUpkeep();
    const lender = await createFilled(client, 'lender', 100);
    fill(lender, { lent: 7 });
    const folder = await create('orders');
    await write('orders', ['a', { path: join(lender, 'lent'), size: 7 }]);
    const preview = await client.previewDropTable({ name: 'lender' });
    expect(preview).toMatchObject({
      freedBytes: 100,
      locations: [{ left: { files: 1, bytes: 7 }, neededBy: [{ name: 'default.main.default.orders' }] }],
    });
    expect(Date.parse(preview.restorableUntil) - Date.now()).toBeGreaterThan(DAY - 60_000);
    expect(await client.previewDropTable({ name: 'orders' })).toMatchObject({
      freedBytes: 0,
      locations: [{ keptBecause: 'not-purged', left: onDisk(folder) }],
    });
    await expect(client.previewDropTable({ name: 'orders', id: '999' })).rejects.toThrow('belongs to another table');

    const { metadataLocation } = await load('orders');
    await client.dropTable({ name: 'orders' });
    await client.addTable({ name: 'adopted', location: metadataLocation });
    fill(folder, { 'notes.txt': 9 });
    const before = onDisk(folder).bytes;
    const purge = { name: 'adopted', files: 'purge', now: true };
    expect(await client.previewDropTable(purge)).toMatchObject({
      freedBytes: before - 9,
      locations: [{ left: { files: 1, bytes: 9 } }],
      outsideFileCount: 1,
    });
    expect(await services.db.sql.selectFrom('deletions').selectAll().execute()).toEqual([]);
    expect(onDisk(folder).bytes).toBe(before);
    await client.dropTable(purge);
    await vi.waitFor(() => expect(onDisk(folder).bytes).toBe(9), 10_000);
  });

  it('is previewed with the last figure when the listing fails', async () => {
    const { client, state } = await startWatched();
    await createFilled(client, 't', 100);
    await refresh(client);
    state.down = true;
    expect(await client.previewDropTable({ name: 't' })).toMatchObject({
      freedBytes: 100,
      locations: [{ error: 'The store is down', measuredAt: expect.any(String) }],
    });
  });

  it.each([
    ['deleted', false, 'auto'],
    ['kept', false, 'keep'],
    ['for the provider to delete', true, 'auto'],
  ])('tells the provider the bytes that are %s, at every attempt', async (_, deletesData, files) => {
    const told = [];
    const provider = () => ({
      name: 'counting',
      deletesData,
      provisionTableLocation: ({ allocationId }) => join(lake, allocationId),
      unprovisionTableLocation(context) {
        if (told.push([context.bytes, context.files]) > 1) return;
        if (deletesData) rmSync(join(folderOf(context), 'part-0'));
        throw new Error('Not now');
      },
    });
    const { client, lake } = await startTestServer({}, { plugin: { locationProviders: [provider] } });
    await client.createCatalog({ name: 'lake', properties: { 'table-location-provider': 'counting' } });
    await client.createSchema({ name: 'lake.db' });
    const folder = await createFilled(client, 'lake.db.t', 100);
    await refresh(client);
    fill(folder, { later: 23 });
    await client.dropTable({ name: 'lake.db.t', files });
    await vi.waitFor(() => expect(told).toEqual(Array(2).fill([123, 2])), 10_000);
  });
});
