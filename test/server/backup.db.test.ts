import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put } from '../catalog/fixture.js';
import { runCli, spawnServer } from '../support/cli.js';
import { tempFolder } from '../support/database.js';
import { startTestServer } from '../support/server.js';

const parquet = { format: 'parquet', columns: 'id long' };

test('a server started from a backup has everything, and deletes nothing until it is resumed', async () => {
  const { client, settings, lake } = await startTestServer();
  await client.alterCatalog({ name: 'main', set: { location: lake } });
  await client.createTable({ name: 'stays', ...parquet, comment: 'é😀' });
  const last = await client.createTable({ name: 'restored', ...parquet });
  const file = put(last.location);
  await client.dropTable({ name: 'restored' });

  const folder = join(await tempFolder(), 'backup');
  const env = { LAKEWARDEN_DATA_DIR: settings.dataDir, LAKEWARDEN_DATABASE: settings.database ?? '' };
  expect(await runCli(['backup', folder], { env })).toMatchObject({ code: 0, stderr: '' });
  expect(readdirSync(folder)).toEqual(['lakewarden.db']);
  expect(await runCli(['backup', folder], { env })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('exists already'),
  });
  // After the backup, the table comes back. The backup still takes its files for garbage.
  await client.undropTable({ name: 'restored' });
  expect((await client.getDeletions({})).paused).toBe(false);

  const copy = await spawnServer({ dataDir: folder, database: null });
  expect(await copy.client.getTable({ name: 'stays' })).toEqual(await client.getTable({ name: 'stays' }));
  expect(Number((await copy.client.createTable({ name: 'later', ...parquet })).id)).toBeGreaterThan(Number(last.id));
  const [{ id }] = (await copy.client.listLocations({ table: 'restored' })).items;
  expect(await copy.client.reclaimLocation({ id })).toMatchObject({ state: 'reclaiming', dataDeleted: false });
  expect(existsSync(file)).toBe(true);
  expect(copy.output.stderr).toContain('Deletions are paused');

  await copy.client.setDeletions({ paused: false });
  await expect.poll(() => existsSync(file)).toBe(false);
});

test('after a restore, tables whose retention has since ended can still be saved', async () => {
  const { client, services, settings, stop } = await startTestServer();
  const files = [];
  for (const name of ['restored', 'spared', 'garbage']) {
    files.push(put((await client.createTable({ name, ...parquet })).location));
    await client.dropTable({ name });
  }
  // As a backup is a day later.
  await client.setDeletions({ paused: true });
  const { sql } = services.db;
  await sql.updateTable('entities').set({ restorable_until: 1 }).where('drop_id', 'is not', null).execute();
  for (const table of ['ledger', 'tasks']) await sql.updateTable(table).set({ due_at: 1 }).execute();
  await stop();

  const after = await startTestServer(settings);
  expect((await after.client.checkLocations({})).items).toMatchObject(files.map(() => ({ problem: 'stuck' })));
  await after.client.undropTable({ name: 'restored' });
  await after.cli('location', 'abandon', 'spared');
  const refused = await after.cli('location', 'resume');
  expect([refused.code, refused.stderr.match(/default\.main\.default\.\w+/g)]).toEqual([
    1,
    ['default.main.default.garbage'],
  ]);
  await after.cli('location', 'resume', '--yes');
  await expect.poll(() => files.map((file) => existsSync(file))).toEqual([true, true, false]);
});

test('a folder with no database is not backed up as an empty catalog', async () => {
  const folder = await tempFolder();
  const result = await runCli(['backup', join(folder, 'backup'), '--data-dir', folder]);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining('There is no database in') });
  expect(readdirSync(folder)).toEqual([]);
});
