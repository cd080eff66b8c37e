import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { updateEntity } from '../../src/catalog/entity-writes.js';
import { trimReleasedRows } from '../../src/ledger/trim.js';
import { findTargets } from '../../src/maintenance/targets.js';
import { parseName } from '../../src/model/names.js';
import { forEachInParallel } from '../../src/support/parallel.js';
import { SCHEMA } from '../iceberg/samples.js';
import { spawnServer } from '../support/cli.js';
import { caller, startTestServer } from '../support/server.js';
import { exists, put, table } from './fixture.js';

const DAY = 86_400_000;
const BIG = parseName('schema', 'big');
const csv = (name, more = {}) => ({ name, format: 'csv', columns: 'a int', ...more });

async function fill({ catalog, client }, count) {
  await client.createSchema({ name: 'big' });
  const names = Array.from({ length: count }, (_, i) => table(`big.t${String(i).padStart(4, '0')}`));
  const layout = { columns: [{ name: 'a', type: 'integer', nullable: true }], partitioning: [] };
  await forEachInParallel(names, 16, (name) => catalog.tables.create(caller, { name, format: 'csv', layout }));
}

/** `big` has more tables than one step drops. The cascade comes last to its schema `big:last`, with the table `z`. */
async function startBig() {
  const server = await startTestServer();
  await fill(server, 60);
  await server.client.createSchema({ name: 'big:last', properties: { location: join(server.lake, 'base', 'last') } });
  const z = await server.client.createTable(csv('big:last.z'));
  return { ...server, z, file: put(z.location) };
}

/** Commits only the first step, as a server does that dies then. The task is held back until `resume`. */
async function begin({ catalog, services: { db } }, options = {}) {
  const top = await catalog.entities.resolve(caller, BIG, 'admin');
  const dropIn = await catalog.drops.prepare({ ...caller, principal: 'ada' }, top, { cascade: true, ...options });
  const dueAt = (on, due_at) =>
    on.sql.updateTable('tasks').set({ due_at }).where('kind', '=', 'entity.cascade').execute();
  await db.transaction(async (tx) => {
    expect((await dropIn(tx)).done).toBe(false);
    await dueAt(tx, Date.now() + DAY);
  });
  return () => dueAt(db, 0);
}

const statesOf = async ({ client }) => (await client.listLocations({ limit: 10_000 })).items.map(({ state }) => state);

describe('a cascade that has taken only its first step', () => {
  test('hides what it has not reached from lookups, lists, roles, policies and the scheduler', async () => {
    const server = await startBig();
    const { client, catalog, services, z } = server;
    await server.request('POST', '/iceberg/v1/namespaces/big%1Flast/tables', { name: 'i', schema: SCHEMA });
    await client.createPolicy({ name: 'old', type: 'expiry' });
    await client.changeAttachments({ kind: 'table', name: 'big:last.i', attach: ['old'] });
    await catalog.roles.grant(caller, { principal: 'bo', role: 'reader', name: table('big:last.z') });
    const seen = async () => ({
      byName: (await server.request('GET', '/warden/v1/tables/big:last.z')).status === 200,
      byId: (await catalog.entities.byId(caller, Number(z.id), 'read')) !== undefined,
      listed: (await client.listTables({})).items.length > 0,
      granted: (await catalog.roles.list(caller)).length > 0,
      governed: (await findTargets(services.db, { deletionsPaused: false })).length > 0,
    });
    expect(Object.values(await seen())).not.toContain(false);
    await begin(server);
    expect(Object.values(await seen())).not.toContain(true);
    await client.createSchema({ name: 'big' });
    await client.createTable(csv('big.t0059'));
    expect((await client.listTables({})).items).toHaveLength(1);
  });

  test('is whole to the dropped list, to an undrop and to claims, and holds up nothing else', async () => {
    const server = await startBig();
    const { client, lake, z, file } = server;
    const own = await client.createTable(csv('big:last.y', { location: join(lake, 'y') }));
    const resume = await begin(server, { files: 'keep' });
    const waiting = Promise.all([
      client.listDroppedTables({}),
      client.undropTable({ name: 'big:last.z' }),
      client.createTable(csv('heir', { location: own.location })),
    ]);
    await client.createTable(csv('other', { location: join(lake, 'other') }));
    expect((await client.listDroppedTables({ schema: 'default' })).items).toEqual([]);
    await resume();

    const [{ items }, restored, heir] = await waiting;
    expect(items.filter(({ id }) => id !== z.id)).toHaveLength(61);
    expect(new Set(items.map(({ droppedBy, droppedAt }) => `${droppedBy} ${droppedAt}`)).size).toBe(1);
    expect([items[0].droppedBy, restored.id, heir.location, exists(file)]).toEqual(['ada', z.id, own.location, true]);
    expect((await client.listTables({ schema: 'big' })).items.map(({ id }) => id)).toEqual([z.id]);
  });

  test('lets nothing be renamed out of it, and keeps the protection that held when it began', async () => {
    const server = await startBig();
    const { client, catalog, services, z, file } = server;
    await client.alterCatalog({ name: 'main', set: { 'gc.enabled': 'false' } });
    const before = await catalog.entities.resolve(caller, table('big:last.z'), 'write');
    const parent = await catalog.entities.resolve(caller, parseName('schema', 'default'), 'write');
    const resume = await begin(server, { now: true });
    const renamed = services.db.transaction((tx) => updateEntity(tx, caller, before, {}, { name: table('z'), parent }));
    await expect(renamed).rejects.toMatchObject({ type: 'not-found' });

    await client.alterCatalog({ name: 'main', unset: ['gc.enabled'] });
    await resume();
    await expect.poll(() => statesOf(server)).toEqual(Array(61).fill('kept'));
    expect([exists(file), await catalog.entities.byId(caller, Number(z.id), 'read')]).toEqual([true, undefined]);
    const records = services.db.sql.selectFrom('entities').select('name').orderBy('id');
    await expect
      .poll(async () => (await records.execute()).map(({ name }) => name))
      .toEqual(['default', 'main', 'default']);
  });
});

test('a cascade is refused whole for a table of another format that only a later step would reach', async () => {
  const server = await startBig();
  await server.request('POST', '/iceberg/v1/namespaces/big%1Flast/tables', { name: 'i', schema: SCHEMA });
  const refused = server.catalog.drops.drop(caller, BIG, { cascade: true, formats: ['csv'] });
  await expect(refused).rejects.toThrow('is not empty: it holds the iceberg table i');
  expect(await statesOf(server)).toEqual(Array(62).fill('live'));
  expect((await server.client.listTables({})).items).toHaveLength(62);
});

test('a large cascade answers when it has ended, with its first 1,000 locations, and is listed in pages', async () => {
  const server = await startTestServer();
  const { client } = server;
  await fill(server, 1005);
  const { stdout } = await server.cli('schema', 'drop', 'big', '--cascade');
  expect(stdout).toContain('See the other 985 locations');
  expect(await statesOf(server)).toEqual(Array(1005).fill('restorable'));

  const whole = await client.listDroppedTables({});
  const first = await client.listDroppedTables({ limit: 1000 });
  const second = await client.listDroppedTables({ limit: 1000, pageToken: first.nextPageToken });
  expect([whole.items.length, whole.nextPageToken, second.nextPageToken]).toEqual([1005, undefined, undefined]);
  expect([...first.items, ...second.items]).toEqual(whole.items);
  expect(JSON.parse((await server.cli('table', 'list', '--dropped', '--json')).stdout)).toEqual(whole.items);
  expect((await client.listDroppedTables({ name: 'big.t0007' })).items).toMatchObject([
    { name: 'default.main.big.t0007' },
  ]);
}, 180_000);

test('a cascade goes on after its server is killed, and drops each table once', async () => {
  const first = await startTestServer();
  await fill(first, 400);
  await first.stop();
  const settings = { ...first.settings, tasks: { lease: '2s' } };
  const doomed = await spawnServer(settings);
  doomed.client.dropSchema({ name: 'big', cascade: true }).catch(() => {});
  const status = async () => (await fetch(`${doomed.url}/warden/v1/schemas/big`)).status;
  await expect.poll(status, { interval: 1 }).toBe(404);
  await doomed.kill();

  const { client, services } = await startTestServer(settings);
  expect((await client.listTables({})).items).toEqual([]);
  expect((await client.listDroppedTables({})).items).toHaveLength(400);
  const events = services.db.sql.selectFrom('audit').select('name').where('action', 'like', '%.drop');
  expect(await events.execute()).toHaveLength(401);
}, 180_000);

test('released ledger rows are trimmed, except those that something still consults', async () => {
  const server = await startTestServer();
  const { client, lake, services } = server;
  const { db } = services;
  const rowOf = (name) => db.sql.updateTable('ledger').where('table_name', '=', `default.main.default.${name}`);
  for (const name of ['plain', 'recent', 'taken_over', 'abandoned']) {
    await client.createTable(csv(name));
    await client.dropTable({ name, now: true });
  }
  await expect.poll(() => statesOf(server)).toEqual([]);
  await expect
    .poll(() => db.sql.selectFrom('entities').select('id').where('is_relation', '=', 1).execute())
    .toEqual([]);
  await rowOf('taken_over').set({ taken_over: 1 }).execute();
  await rowOf('abandoned').set({ reason: 'abandoned' }).execute();
  await client.createTable(csv('restorable', { location: join(lake, 'shared') }));
  await client.dropTable({ name: 'restorable', files: 'keep' });
  await client.createTable(csv('live', { location: join(lake, 'shared') }));

  const leftAfter = async (days) => {
    const then = Date.now() - days * DAY;
    await db.sql.updateTable('ledger').set({ created_at: then, due_at: then }).execute();
    await rowOf('recent').set({ due_at: Date.now() }).execute();
    await trimReleasedRows(db, 90 * DAY, caller.signal);
    return (await client.listLocations({ state: 'all' })).items.map(({ table }) => table.split('.').at(-1)).sort();
  };
  expect(await leftAfter(89)).toHaveLength(6);
  expect(await leftAfter(91)).toEqual(['abandoned', 'live', 'recent', 'restorable', 'taken_over']);
  expect(await leftAfter(366)).toEqual(['live', 'recent', 'restorable']);
});
