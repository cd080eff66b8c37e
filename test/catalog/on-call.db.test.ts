import { renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { exists, put, startCatalog } from './fixture.js';

const slowRetries = { tasks: { maxBackoff: '1m' } };

test('check reports stuck and kept locations, missing storage and unclaimed directories, with sizes', async () => {
  const { client, createFilled, entry, lake, provider } = await startCatalog();
  await createFilled('lake.s.healthy');
  const [missing, kept, stuck] = await Promise.all(
    ['lake.s.missing', 'lake.s.kept', 'rec.s.stuck'].map((name) => createFilled(name)),
  );
  await createFilled('rec.s.healthy');
  rmSync(missing.location, { recursive: true });
  await client.dropTable({ name: 'lake.s.kept', files: 'keep' });
  provider.release = () => Promise.reject(new Error('allocator down'));
  await client.dropTable({ name: 'rec.s.stuck' });
  await expect.poll(async () => (await entry('rec.s.stuck')).attempts).toBeGreaterThan(0);
  put(join(lake, 'chain/s/stray'), 'a/b', '12345');
  put(join(lake, 'chain/s/stray'), 'c', '678');
  put(join(lake, 'issued/leak'));

  expect((await client.checkLocations({})).items).toMatchObject([
    { problem: 'stuck', location: stuck.location, detail: expect.stringContaining('allocator down') },
    { problem: 'missing', location: missing.location, table: 'default.lake.s.missing' },
    { problem: 'unclaimed', location: join(lake, 'chain/s/stray'), size: { files: 2, bytes: 8, complete: true } },
    { problem: 'unclaimed', location: join(lake, 'issued/leak') },
    { problem: 'kept', location: kept.location, size: { files: 1, bytes: 4 } },
  ]);
  const ofRec = (await client.checkLocations({ catalog: 'rec' })).items;
  expect(ofRec.map(({ problem }) => problem)).toEqual(['stuck', 'unclaimed']);
});

test('retry does not wait out the back-off', async () => {
  const { client, create, entry, provider, services } = await startCatalog(slowRetries);
  await create('rec.s.t');
  provider.release = () => Promise.reject(new Error('down'));
  await client.dropTable({ name: 'rec.s.t' });
  const postpone = services.db.sql.updateTable('tasks').set({ due_at: Date.now() + 3_600_000 });
  const idle = postpone.where('kind', '=', 'location.release').where('lease', 'is', null).where('attempts', '>', 0);
  await expect.poll(async () => (await idle.executeTakeFirst()).numUpdatedRows).toBe(1n);
  const stuck = await entry('rec.s.t');
  expect((await client.listLocations({ stuck: true })).items).toEqual([stuck]);
  provider.release = () => {};
  await client.retryLocation({ id: stuck.id.slice(0, 8) });
  await expect.poll(() => entry('rec.s.t')).toMatchObject({ state: 'released', providerTold: true });
});

test('abandoning a stuck deletion keeps the files, and tells the provider so', async () => {
  const { client, createFilled, entry, lake, provider } = await startCatalog(slowRetries);
  const { file } = await createFilled('rec.s.t');
  renameSync(join(lake, 'issued'), join(lake, 'away'));
  await client.dropTable({ name: 'rec.s.t' });
  const { id } = await entry('rec.s.t');
  await expect.poll(() => client.abandonLocation({ id })).toMatchObject({ state: 'kept' });
  renameSync(join(lake, 'away'), join(lake, 'issued'));
  await expect.poll(() => provider.released).toMatchObject([{ purge: false, dataDeleted: false }]);
  expect(exists(file)).toBe(true);
});

test('abandoning a stuck release frees the path', async () => {
  const { client, create, entry, provider } = await startCatalog(slowRetries);
  const { location } = await create('rec.s.t');
  provider.release = () => Promise.reject(new Error('gone for good'));
  await client.dropTable({ name: 'rec.s.t' });
  await expect.poll(async () => (await entry('rec.s.t')).lastError).toBe('gone for good');
  const { id } = await entry('rec.s.t');
  await expect.poll(() => client.abandonLocation({ id })).toMatchObject({ state: 'released', providerTold: false });
  expect((await create('rec.s.t', { location })).location).toBe(location);
});

test('the ledger pages, and shows a table under its present name', async () => {
  const { client, create } = await startCatalog();
  for (const name of ['a', 'b', 'c']) await create(`lake.s.${name}`);
  await client.alterSchema({ name: 'lake.s', newName: 'z' });
  const first = await client.listLocations({ limit: 2 });
  const second = await client.listLocations({ limit: 2, pageToken: first.nextPageToken });
  expect([...first.items, ...second.items].map(({ table }) => table).sort()).toEqual(
    ['a', 'b', 'c'].map((name) => `default.lake.z.${name}`),
  );
  expect(second.nextPageToken).toBeUndefined();
});
