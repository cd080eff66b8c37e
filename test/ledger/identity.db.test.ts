import { cpSync, existsSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createStorage } from '../../src/storage/create-storage.js';
import { aliasesAmong, parseMounts } from '../../src/storage/mounts.js';
import { put, startCatalog } from '../catalog/fixture.js';
import { tempFolder } from '../support/database.js';

/** A table in the folder `volume`. Moving that folder away and another in looks as a mount does. */
async function startOnVolume(request = {}) {
  const server = await startCatalog();
  const volume = join(server.lake, 'volume');
  mkdirSync(volume);
  const table = await server.createFilled('lake.s.t', { location: join(volume, 't'), ...request });
  const drop = () => server.client.dropTable({ name: 'lake.s.t' });
  const row = () => server.entry('lake.s.t');
  const expectStuck = async (reason) => {
    await expect
      .poll(row)
      .toMatchObject({ state: 'reclaiming', dataDeleted: false, lastError: expect.stringContaining(reason) });
  };
  const expectDone = () => expect.poll(row).toMatchObject({ state: 'released', dataDeleted: true });
  return { ...server, volume, away: `${volume}-away`, table, drop, row, expectStuck, expectDone };
}

test('a drop while the mount point is bare is stuck, and goes on once the volume is back', async () => {
  const { volume, away, table, drop, expectStuck, expectDone } = await startOnVolume();
  renameSync(volume, away);
  mkdirSync(volume);
  await drop();
  await expectStuck(`${volume} is not the folder that it was`);
  renameSync(away, volume);
  await expectDone();
  expect(existsSync(table.file)).toBe(false);
});

test('a volume that is mounted after the create keeps its older files', async () => {
  const { volume, away, drop, expectStuck } = await startOnVolume();
  renameSync(volume, away);
  const older = put(volume, 't/older');
  await drop();
  await expectStuck('location confirm');
  expect(existsSync(older)).toBe(true);
});

test("an older folder that is moved into a table's place is not deleted", async () => {
  const server = await startCatalog();
  const older = join(server.lake, 'older');
  put(older, 'theirs');
  const { location } = await server.create('lake.s.t', { location: join(server.lake, 't') });
  renameSync(older, location);
  await server.client.dropTable({ name: 'lake.s.t' });
  await expect
    .poll(() => server.entry('lake.s.t'))
    .toMatchObject({ lastError: expect.stringContaining('not the folder that was claimed') });
  expect(existsSync(join(location, 'theirs'))).toBe(true);
});

test('after a copy to a new volume the check says so, and an operator confirms every location there at once', async () => {
  const { client, cli, createFilled, volume, away, table, drop, expectStuck, expectDone } = await startOnVolume();
  const second = await createFilled('lake.s.u', { location: join(volume, 'u') });
  renameSync(volume, away);
  cpSync(away, volume, { recursive: true });
  await drop();
  await expectStuck('location confirm');
  expect((await client.checkLocations({})).items.map(({ problem }) => problem)).toEqual(['stuck', 'replaced']);

  expect((await cli('location', 'confirm', '--all', volume)).code).toBe(0);
  await expectDone();
  expect((await client.checkLocations({})).items).toEqual([]);
  await client.dropTable({ name: 'lake.s.u' });
  await expect
    .poll(() => [table.file, second.file, join(away, 't/data.bin')].map(existsSync))
    .toEqual([false, false, true]);
});

test.each([
  ['a table of plain files is reclaimed', 'plain', true],
  ['a table with metadata of its own is not', 'listed', false],
])('when a writer has removed the folder and made it again, %s', async (_, format, deleted) => {
  const { table, away, drop, expectStuck, expectDone } = await startOnVolume({ format });
  renameSync(table.location, away);
  // Longer than a step of the clock that dates files.
  await new Promise((later) => setTimeout(later, 20));
  const file = put(table.location);
  await drop();
  await (deleted ? expectDone() : expectStuck('not the folder that was claimed'));
  expect(existsSync(file)).toBe(!deleted);
});

test('a folder that was removed by hand is simply gone', async () => {
  const { table, drop, expectDone } = await startOnVolume();
  rmSync(table.location, { recursive: true });
  await drop();
  await expectDone();
});

test('a row that recorded no identity, as in release 0.1.0, is reclaimed', async () => {
  const { services, table, drop, expectDone } = await startOnVolume();
  await services.db.sql.updateTable('ledger').set({ identity: null }).execute();
  await drop();
  await expectDone();
  expect(existsSync(table.file)).toBe(false);
});

test('a store is known by its endpoint, and by the others that the settings give for it', async () => {
  const at = (endpoint, otherEndpoints) => createStorage({ s3: { endpoint, otherEndpoints } });
  const claim = {
    resolved: 's3://lake/t',
    root: 's3://lake',
    identity: await at('http://127.0.0.1:9000').identify('s3://lake/t'),
  };
  expect(await at('http://127.0.0.1:9000/').findChange(claim)).toBeUndefined();
  expect(await at('http://127.0.0.1:9001').findChange(claim)).toBe(
    's3://lake/t was claimed at 127.0.0.1:9000, but the server now uses 127.0.0.1:9001',
  );
  expect(await at('http://127.0.0.1:9001', ['http://127.0.0.1:9000']).findChange(claim)).toBeUndefined();
});

test('bind mounts give a folder other paths, unless a later mount hides them', () => {
  const mounts = parseMounts(
    [
      '1 0 8:1 / / rw - ext4 /dev/a rw',
      '2 1 8:2 / /data rw - ext4 /dev/b rw',
      '3 1 8:2 /lake /my\\040lake rw - ext4 /dev/b rw',
      '4 1 8:2 /lake/t/day /day rw - ext4 /dev/b rw',
      '5 3 0:9 / /my\\040lake/hidden rw - tmpfs tmpfs rw',
      '',
    ].join('\n'),
  );
  expect(aliasesAmong(mounts, '/data/lake/t')).toEqual({ whole: ['/my lake/t'], parts: ['/day'] });
  expect(aliasesAmong(mounts, '/day')).toEqual({ whole: ['/data/lake/t/day', '/my lake/t/day'], parts: [] });
  for (const path of ['/data/lake/hidden', '/data/lake2', '/lake/t'])
    expect(aliasesAmong(mounts, path)).toEqual({ whole: [], parts: [] });
});

test('a folder made in the same step of the clock as the claimed one does not count as made since', async () => {
  const [storage, root] = [createStorage(), await tempFolder()];
  const resolved = join(root, 't');
  mkdirSync(resolved);
  const now = JSON.parse(await storage.identify(resolved, root));
  const changeSince = (born) => {
    const identity = JSON.stringify({ ...now, folder: { inode: '1', born: `${born}` } });
    return storage.findChange({ resolved, root, identity, mayBeRemade: true });
  };
  expect(await changeSince(now.folder.born)).toContain('not the folder that was claimed');
  expect(await changeSince(BigInt(now.folder.born) - 1n)).toBeUndefined();
});
