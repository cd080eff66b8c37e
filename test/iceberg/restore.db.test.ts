import { rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { expect, test } from 'vitest';
import { caller } from '../support/server.js';
import { setLocation, setProperties } from './samples.js';
import { put, startLake } from './support.js';

async function start() {
  const lake = await startLake();
  const { sql } = lake.services.db;
  /** Returns what puts the record back as it is now, as a restore from a backup would. */
  const backUp = async (name) => {
    const row = await sql.selectFrom('entities').selectAll().where('name', '=', name).executeTakeFirstOrThrow();
    const { data, location } = row;
    return () => sql.updateTable('entities').set({ data, location }).where('id', '=', row.id).execute();
  };
  const check = async () => (await lake.catalog.checkStorage(caller)).filter(({ problem }) => problem !== 'kept');
  return { ...lake, backUp, check };
}

test('the check names the newest metadata file of a table that is behind, until that is registered', async () => {
  const lake = await start();
  const { 'metadata-location': first } = await lake.create('t', {
    properties: { 'write.metadata.path': lake.at('meta'), 'write.metadata.compression-codec': 'gzip' },
  });
  const restore = await lake.backUp('t');
  await lake.update('t', setProperties({ i: '1' }));
  const { 'metadata-location': newest } = await lake.update('t', setProperties({ i: '2' }));
  expect(await lake.check()).toEqual([]);

  await restore();
  const finding = { problem: 'outdated', table: 'default.lake.db.t', location: lake.at('meta/') };
  expect(await lake.check()).toMatchObject([{ ...finding, detail: expect.stringContaining(newest) }]);
  // With delete-after-commit, the file that the backup knows may be gone.
  await rm(first);
  expect(await lake.check()).toMatchObject([{ problem: 'missing', detail: expect.stringContaining(first) }, finding]);
  await lake.ok(lake.register('t', newest, { overwrite: true }));
  expect(await lake.check()).toEqual([]);
});

test('deletions are not resumed unasked while a table is behind', async () => {
  const lake = await start();
  await lake.create('t');
  const restore = await lake.backUp('t');
  const { 'metadata-location': newest } = await lake.update('t', setProperties({ i: '1' }));
  await restore();
  await lake.catalog.pause.set(caller, true);
  const refused = await lake.cli('location', 'resume', '--yes');
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining(newest) });
  expect(await lake.catalog.pause.reason()).toBeDefined();
  await lake.ok(lake.register('t', newest, { overwrite: true }));
  expect(await lake.cli('location', 'resume')).toMatchObject({ code: 0 });
  expect(await lake.catalog.pause.reason()).toBeUndefined();
});

test('deletions are resumed only by force while it cannot be told whether a table is behind', async () => {
  const lake = await start();
  await lake.create('t', { location: lake.at('unmounted') });
  await lake.client.setDeletions({ paused: true });
  await rm(lake.at('unmounted'), { recursive: true });
  await expect(lake.client.setDeletions({ paused: false })).rejects.toThrow('default.lake.db.t is missing');
  expect(await lake.cli('location', 'resume', '--force')).toMatchObject({ code: 0 });
  expect(await lake.client.setDeletions({ paused: false })).toEqual({ paused: false });
});

test('the check sees that a view is behind', async () => {
  const lake = await start();
  await lake.ok(lake.createView('v'));
  const restore = await lake.backUp('v');
  await lake.ok(lake.db('POST', '/views/v', { updates: [setProperties({ i: '1' })] }));
  await restore();
  expect(await lake.check()).toMatchObject([{ problem: 'outdated', table: 'default.lake.db.v' }]);
});

test("the check passes over an earlier table's metadata, a broken file and a location that was left", async () => {
  const lake = await start();
  const location = lake.at('shared');
  await lake.create('t', { location });
  await lake.update('t', setProperties({ i: '1' }));
  await lake.drop('t');
  const { 'metadata-location': file } = await lake.create('t', { location });
  await put(`${dirname(file)}/00009-broken.metadata.json`, '{');
  await lake.create('moved');
  await lake.update('moved', setLocation(lake.at('elsewhere')));
  expect(await lake.check()).toEqual([]);
});
