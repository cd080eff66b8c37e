import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startAllocator } from '../support/allocator.js';
import { finishStaged, setProperties } from './samples.js';
import { put, startLake } from './support.js';

const UNIQUE = '-0123456789abcdef0123456789abcdef';

const reported = async ({ ok, rest }, namespace = 'db') =>
  (await ok(rest('GET', `/namespaces/${namespace}`))).properties.location;

test("a namespace reports where its tables go, and follows its catalog's location", async () => {
  const lake = await startLake();
  const { ok, rest, client, root, at } = lake;
  await ok(rest('POST', '/namespaces', { namespace: ['db', 'inner'] }));
  await ok(rest('POST', '/namespaces', { namespace: ['own'], properties: { location: at('own') } }));
  expect([await reported(lake, 'db%1Finner'), await reported(lake, 'own')]).toEqual([
    join(root, 'db/inner'),
    at('own'),
  ]);
  await ok(rest('POST', '/namespaces/db/properties', { updates: { a: 'b' } }));
  await client.alterCatalog({ name: 'lake', set: { location: at('moved') } });
  expect(await reported(lake)).toBe(at('moved/db'));
  await client.alterCatalog({ name: 'lake', unset: ['location'] });
  expect(await reported(lake)).toBeUndefined();
});

test("Trino's default path leaves the choice to the default chain, and any other is a request", async () => {
  const lake = await startLake();
  const base = await reported(lake);
  const placed = async (name, folder) => (await lake.create(name, { location: `${base}/${folder}` })).metadata.location;
  expect(await placed('a', `a${UNIQUE}`)).toBe(`${base}/a`);
  expect(await placed('b', 'b-2')).toBe(`${base}/b-2`);
  expect(await placed('c', `other${UNIQUE}`)).toBe(`${base}/other${UNIQUE}`);
  await put(`${base}/d${UNIQUE}/rows`);
  expect(await placed('d', `d${UNIQUE}`)).toBe(`${base}/d${UNIQUE}`);
  expect(await lake.client.getTable({ name: 'lake.db.d' })).toMatchObject({ owned: false });
});

test('an allocator that refuses requests places what comes with a default path', async () => {
  const allocator = await startAllocator();
  onTestFinished(() => allocator.close());
  const lake = await startLake({
    settings: { allocators: { platform: allocator.settings } },
    properties: { 'table-location-provider': 'http', allocator: 'platform', location: ' ' },
  });
  const base = await reported(lake);
  const staged = await lake.stage('a', { location: `${base}/a${UNIQUE}` });
  const made = [
    await lake.commit('a', finishStaged(staged)),
    await lake.create('b', { location: `file:${base}/b` }),
    await lake.ok(lake.createView('v', { location: `${base}/v${UNIQUE}` })),
  ];
  expect(made.map(({ metadata }) => metadata.location)).toEqual(
    allocator.allocations().map(({ location }) => location),
  );
  expect((await lake.tryCreate('c', { location: `${base}/elsewhere` })).status).toBe(403);
});

test('a commit may have null for an empty list, as Go writes it', async () => {
  const { create, commit, ok, db, createView } = await startLake();
  await create('t');
  await ok(createView('v'));
  const change = { requirements: null, updates: [setProperties({ a: 'b' })] };
  expect((await commit('t', change)).metadata.properties.a).toBe('b');
  expect((await ok(db('POST', '/views/v', change))).metadata.properties.a).toBe('b');
  expect((await commit('t', { requirements: null, updates: null })).metadata.properties.a).toBe('b');
});
