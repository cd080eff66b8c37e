import { expect, test } from 'vitest';
import { exists, startCatalog } from './fixture.js';

async function startWithRetention(retention = '1h') {
  const server = await startCatalog();
  for (const name of ['lake', 'rec']) await server.client.alterCatalog({ name, set: { 'drop-retention': retention } });
  return server;
}

test.each(['auto', 'keep'])(
  'a table dropped with files=%s comes back whole, and its provider hears nothing',
  async (files) => {
    const { client, createFilled, entry, provider, request } = await startWithRetention();
    const { file } = await createFilled('rec.s.t', { comment: 'kept', properties: { a: '1' } });
    const before = await client.getTable({ name: 'rec.s.t' });
    await request('DELETE', `/warden/v1/tables/rec.s.t?files=${files}`, undefined, {
      authorization: `Basic ${btoa('ada:x')}`,
    });
    const { items } = await client.listDroppedTables({ catalog: 'rec' });
    expect(items).toMatchObject([{ name: 'default.rec.s.t', droppedBy: 'ada' }]);
    expect(Date.parse(items[0].restorableUntil) - Date.parse(items[0].droppedAt)).toBe(3_600_000);

    expect(await client.undropTable({ name: 'rec.s.t' })).toEqual(before);
    expect(await entry('rec.s.t')).toMatchObject({ state: 'live', attempts: 0 });
    expect(await entry('rec.s.t')).not.toHaveProperty('phase');
    expect([exists(file), provider.released, (await client.listDroppedTables({})).items]).toEqual([true, [], []]);
  },
);

test('a restorable table keeps its path, and needs another name once its own is taken', async () => {
  const { client, create } = await startWithRetention();
  const old = await create('lake.s.t');
  await client.dropTable({ name: 'lake.s.t' });
  expect((await create('lake.s.t')).location).not.toBe(old.location);
  await expect(client.undropTable({ name: 'lake.s.t' })).rejects.toThrow('with --as');
  await expect(client.undropTable({ name: 'lake.s.t', as: 'rec.s.t' })).rejects.toThrow('stays in its catalog');
  const restored = await client.undropTable({ name: 'lake.s.t', as: 'old' });
  expect(restored).toMatchObject({ name: 'default.lake.s.old', location: old.location });
});

test('dropped parents come back with the table, and its dropped siblings do not', async () => {
  const { client, create } = await startWithRetention();
  await client.createSchema({ name: 'lake.s:deep', properties: { team: 'x' } });
  for (const name of ['a', 'b']) await create(`lake.s:deep.${name}`);
  await client.alterMetalake({ name: 'default', inUse: false });
  await client.dropMetalake({ name: 'default', cascade: true });
  await client.undropTable({ name: 'lake.s:deep.a' });
  expect((await client.getSchema({ name: 'lake.s:deep' })).properties).toEqual({ team: 'x' });
  expect((await client.listTables({})).items).toMatchObject([{ name: 'default.lake.s:deep.a' }]);
  expect((await client.listCatalogs({})).items).toMatchObject([{ name: 'default.lake' }]);
  expect((await client.listDroppedTables({})).items).toMatchObject([{ name: 'default.lake.s:deep.b' }]);
});

test('a table goes into the schema that has been made since', async () => {
  const { client, create } = await startWithRetention();
  await create('lake.s.t');
  await client.dropSchema({ name: 'lake.s', cascade: true });
  await client.createSchema({ name: 'lake.s', comment: 'new' });
  await client.undropTable({ name: 'lake.s.t' });
  expect((await client.listSchemas({ parent: 'lake' })).items).toMatchObject([{ comment: 'new' }]);
  expect((await client.listTables({ schema: 'lake.s' })).items).toHaveLength(1);
});

test('after the retention the files go, the provider is told, and the records are forgotten', async () => {
  const { client, createFilled, provider, services } = await startWithRetention('300ms');
  const { file } = await createFilled('rec.s.t');
  await client.dropCatalog({ name: 'rec', cascade: true });
  await expect.poll(() => provider.released.length).toBe(1);
  expect(exists(file)).toBe(false);
  await expect(client.undropTable({ name: 'rec.s.t' })).rejects.toThrow('No dropped table');
  const dropped = services.db.sql.selectFrom('entities').select('name').where('drop_id', 'is not', null);
  await expect.poll(() => dropped.execute()).toEqual([]);
});

test('now, or a reclaim, ends the retention', async () => {
  const { client, createFilled, entry } = await startWithRetention();
  const tables = [await createFilled('lake.s.a'), await createFilled('lake.s.b')];
  await client.dropTable({ name: 'lake.s.a', now: true });
  await client.dropTable({ name: 'lake.s.b' });
  const { id } = await entry('lake.s.b');
  await expect(client.retryLocation({ id })).rejects.toThrow('nothing has failed');
  await client.reclaimLocation({ id });
  await expect.poll(() => tables.filter(({ file }) => exists(file))).toEqual([]);
  expect((await client.listDroppedTables({})).items).toEqual([]);
});

test('an undrop that races the end of the retention never restores a table without its files', async () => {
  const { client, createFilled, ledger } = await startWithRetention('40ms');
  const tables = await Promise.all(Array.from({ length: 12 }, (_, i) => createFilled(`lake.s.t${i}`)));
  const restored = [];
  for (const [i, { file }] of tables.entries()) {
    await client.dropTable({ name: `lake.s.t${i}` });
    await new Promise((resolve) => setTimeout(resolve, i * 6));
    await client.undropTable({ name: `lake.s.t${i}` }).then(
      () => restored.push(file),
      () => {},
    );
  }
  await expect
    .poll(async () => (await ledger()).every(({ state }) => state === 'live' || state === 'released'))
    .toBe(true);
  expect(tables.map(({ file }) => file).filter((file) => exists(file))).toEqual(restored);
});

test('a retention without a unit is refused', async () => {
  const { client } = await startCatalog();
  await expect(client.alterCatalog({ name: 'lake', set: { 'drop-retention': '24' } })).rejects.toThrow('with a unit');
  await expect(client.alterCatalog({ name: 'lake', set: { 'drop-retention': '3M' } })).rejects.toThrow(
    'months in days',
  );
});
