// Real mounts, in a mount namespace that only the server is in.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createClient } from '../../../src/client/index.js';
import { put } from '../../catalog/fixture.js';
import { TableBuilder } from '../../maintenance/table-builder.js';
import { cliPath, startProgram, whenReady } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';

async function start() {
  const root = await tempFolder();
  const [volume, mountPoint, second] = ['volume', 'mnt', 'second'].map((name) => join(root, name));
  for (const folder of [volume, mountPoint, second]) mkdirSync(folder);
  const serve = [process.execPath, cliPath, 'serve', '--port', '0', '--data-dir', join(root, 'data')];
  const env = { LAKEWARDEN_TASKS_POLL_INTERVAL: '100ms', LAKEWARDEN_TASKS_MAX_BACKOFF: '200ms' };
  const server = startProgram('unshare', ['--map-root-user', '--mount', ...serve], { env });
  const client = createClient({ url: await whenReady(server) });
  const inside = (...command) =>
    execFileSync('nsenter', [
      '--target',
      `${server.child.pid}`,
      '--user',
      '--preserve-credentials',
      '--mount',
      ...command,
    ]);
  return {
    ...{ client, root, volume, mountPoint, second, inside },
    create: (name, location) => client.createTable({ name, location, format: 'parquet', columns: 'id long' }),
    drop: (name) => client.dropTable({ name, now: true }),
    row: async (table) => (await client.listLocations({ table })).items.at(-1),
  };
}

test('one folder under two bind mounts is one location, and a borrower may name either', async () => {
  const { client, root, volume, mountPoint, second, inside, create, drop, row } = await start();
  for (const at of [mountPoint, second]) inside('mount', '--bind', volume, at);
  await create('a', join(mountPoint, 'x/t'));
  for (const path of ['x/t', 'x/t/below', 'x'])
    await expect(create('b', join(second, path))).rejects.toThrow('Through a mount');
  await create('beside', join(second, 'x/u'));

  const [lent, other] = ['lent', 'other'].map((name) => put(volume, `x/t/${name}`));
  const borrower = new TableBuilder(join(root, 'borrower'));
  borrower.commit({ add: [{ name: 'lent', path: join(second, 'x/t/lent') }] });
  await client.addTable({ name: 'borrower', location: borrower.save() });
  await drop('a');
  await expect.poll(() => [lent, other].map(existsSync)).toEqual([true, false]);
  expect((await row('a')).neededBy).toHaveLength(1);
});

test('two locations that a later mount joins are not deleted', async () => {
  const { mountPoint, second, inside, create, drop, row } = await start();
  await create('a', join(mountPoint, 't'));
  await create('b', join(second, 't'));
  inside('mount', '--bind', mountPoint, second);
  const file = put(mountPoint, 't/rows');
  await drop('a');
  await expect.poll(async () => (await row('a')).lastError).toContain('Through a mount');
  expect(existsSync(file)).toBe(true);
});

test('a drop while the volume is unmounted is stuck until it is mounted again', async () => {
  const { volume, mountPoint, inside, create, drop, row } = await start();
  inside('mount', '--bind', volume, mountPoint);
  await create('t', join(mountPoint, 't'));
  const file = put(volume, 't/rows');
  inside('umount', mountPoint);
  await drop('t');
  await expect
    .poll(() => row('t'))
    .toMatchObject({ dataDeleted: false, lastError: expect.stringContaining('not the folder') });
  inside('mount', '--bind', volume, mountPoint);
  await expect.poll(() => row('t')).toMatchObject({ dataDeleted: true });
  expect(existsSync(file)).toBe(false);
});

test.each(['t', '.'])(
  "a volume that is mounted after the create keeps its files, with the table's folder at %s",
  async (path) => {
    const { mountPoint, inside, create, drop, row } = await start();
    const { location } = await create('t', join(mountPoint, path));
    inside('mount', '-t', 'tmpfs', 'volume', mountPoint);
    inside('mkdir', '-p', location);
    inside('touch', join(location, 'older'));
    await drop('t');
    await expect.poll(async () => (await row('t')).lastError).toContain('is not the folder');
    expect(String(inside('ls', location))).toBe('older\n');
  },
);
