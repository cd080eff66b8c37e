import { expect, test } from 'vitest';
import { parseName } from '../../src/model/names.js';
import { forgetPartitions } from '../../src/partitions/store.js';
import { caller } from '../support/server.js';
import { startLake } from './lake.js';
import { layout } from './tables.js';

test('a new table is managed, and can be repaired before anything is written', async () => {
  const { table, catalog } = await startLake();
  const t = await table('n int');
  expect((await catalog.tables.load(caller, t.id)).properties).toEqual({ 'metastore.partitioned-table': 'true' });
  expect((await t.repair()).rows).toEqual([]);
});

test.each([
  [
    'only identity partitioning',
    { layout: { ...layout('d date'), partitioning: [{ strategy: 'day', fieldName: ['d'] }] } },
  ],
  ['not a top-level column', { layout: { ...layout(''), partitioning: layout('d date').partitioning } }],
  ['must have a simple type', { layout: layout('tags array<string>') }],
  ['must be true or false', { layout: layout('d date'), properties: { 'metastore.partitioned-table': 'flase' } }],
])('a create is refused: %s', async (message, request) => {
  const { catalog } = await startLake();
  await expect(
    catalog.tables.create(caller, { name: parseName('table', 't'), format: 'orc', ...request }),
  ).rejects.toThrow(message);
});

test('the keys of a table cannot change', async () => {
  const { table, catalog } = await startLake();
  const t = await table('a int, b int');
  for (const keys of ['a string, b int', 'b int, a int', 'a int', 'a int, c int']) {
    await expect(catalog.tables.alter(caller, t.id, () => ({ layout: layout(keys) }))).rejects.toThrow('cannot change');
  }
});

test('partitions follow a rename, come back with an undrop, and go with their table', async () => {
  const { table, catalog, partitions, services } = await startLake();
  await (await table('n int')).add([{ n: '1' }]);
  const name = parseName('table', 'renamed');
  await catalog.tables.alter(caller, parseName('table', 't'), () => ({ name }));
  await catalog.drops.drop(caller, name);
  await catalog.dropped.undrop(caller, name);
  expect((await partitions.list(caller, name)).partitions).toMatchObject([{ name: 'n=1' }]);

  await catalog.containers.alter(caller, parseName('catalog', 'main'), ({ properties }) => ({
    properties: { ...properties, 'drop-retention': '0' },
  }));
  await catalog.drops.drop(caller, name);
  await expect.poll(() => services.db.sql.selectFrom('partitions').selectAll().execute()).toEqual([]);
});

test('a dropped table loses its partitions in batches, and cannot be restored with only some', async () => {
  const { table, catalog, services } = await startLake();
  const { sql } = services.db;
  const [t, other] = [await table('n int'), await table('n int', [], { name: 'other' })];
  await t.add(Array.from({ length: 12_000 }, (_, n) => ({ n: `${n}` })));
  await other.add([{ n: '1' }]);
  const count = async () => (await sql.selectFrom('partitions').select('table_id').execute()).length;
  // This hook follows that of the partitions, so it stops the task just before the record would go.
  let stopped = false;
  catalog.drops.onForget(async () => {
    if (stopped) return false;
    await catalog.pause.set(caller, true);
    stopped = true;
    return true;
  });
  await catalog.drops.drop(caller, t.id, { now: true, files: 'keep' });
  await expect.poll(() => stopped).toBe(true);
  expect(await count()).toBe(1);
  // While deletions are paused, a retention that has merely passed does not stop an undrop.
  await expect(catalog.dropped.undrop(caller, t.id)).rejects.toThrow('No dropped table');
  await catalog.pause.set(caller, false);
  await expect.poll(() => sql.selectFrom('partition_sets').selectAll().execute()).toHaveLength(1);
});

test('one batch of forgetting leaves the rest for the next', async () => {
  const { table, catalog, services } = await startLake();
  const t = await table('n int');
  await t.add(Array.from({ length: 6000 }, (_, n) => ({ n: `${n}` })));
  const { id } = await catalog.tables.load(caller, t.id);
  expect(await forgetPartitions(services.db, [id])).toBe(true);
  expect(await services.db.sql.selectFrom('partitions').select('table_id').execute()).toHaveLength(1000);
  expect(await forgetPartitions(services.db, [id])).toBe(false);
});

test('strict adds and drops are all or nothing, even in a race', async () => {
  const t = await (await startLake()).table('n int');
  const outcomes = await Promise.allSettled([1, 2, 3, 4].map((n) => t.add([{ n: `${n}` }, { n: '0' }])));
  expect(outcomes.map(({ reason }) => reason?.type).sort()).toEqual([
    'already-exists',
    'already-exists',
    'already-exists',
    undefined,
  ]);
  await expect(t.add([{ n: '7' }, { N: '7' }])).rejects.toMatchObject({ subject: { kind: 'partition', name: 'n=7' } });
  await expect(t.drop([{ n: '0' }, { n: '7' }])).rejects.toMatchObject({ type: 'not-found' });
  expect(await t.names()).toHaveLength(2);
});

test('partitions are got, marked and dropped by spec or by name', async () => {
  const { table, partitions } = await startLake();
  const t = await table('n int, k string');
  const spec = { k: 'a/b', n: '01' };
  await t.add([spec]);
  await partitions.markDone(caller, t.id, [spec]);
  await expect(partitions.markDone(caller, t.id, [{ ...spec, n: '1' }])).rejects.toMatchObject({ type: 'not-found' });
  const found = await partitions.get(caller, t.id, [spec, 'n=1/k=a%2Fb', 'n=x/k=y', 'n=01/k=a%2Fb']);
  expect(found).toMatchObject(Array(2).fill({ values: ['01', 'a/b'], done: true }));
  expect(await t.drop(['n=01/k=a%2Fb', 'n=2/k=x'], { ifExists: true })).toEqual({
    dropped: ['n=01/k=a%2Fb'],
    missing: ['n=2/k=x'],
  });
});

test('a reader may list and preview, and change nothing', async () => {
  const { table, catalog, partitions } = await startLake();
  const t = await table('n int', ['n=1']);
  const { id, parent } = await catalog.tables.load(caller, t.id);
  const ancestors = new Set([parent.id, parent.parent.id, parent.parent.parent.id]);
  const reader = { ...caller, grants: { roles: new Map([[id, ['reader']]]), ancestors } };
  expect((await partitions.repair(reader, t.id)).rows).toHaveLength(1);
  await expect(partitions.repair(reader, t.id, { dryRun: false })).rejects.toMatchObject({ type: 'forbidden' });
  for (const change of ['add', 'drop', 'markDone']) {
    await expect(partitions[change](reader, t.id, [{ n: '1' }])).rejects.toMatchObject({ type: 'forbidden' });
  }
  expect((await partitions.list(reader, t.id)).partitions).toEqual([]);
});
