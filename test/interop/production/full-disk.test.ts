import { appendFileSync, existsSync, mkdirSync, statfsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createClient } from '../../../src/client/index.js';
import { SCHEMA } from '../../iceberg/samples.js';
import { cliPath, startProgram, whenReady } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { send } from '../../support/server.js';

const MIB = 2 ** 20;

/** A file system of 48 MiB in a mount namespace of its own, which ends with the test. */
async function smallDisk() {
  const mountPoint = await tempFolder();
  const script = 'mount -t tmpfs -o size=48m tmpfs "$0" && echo mounted && exec sleep 600';
  const { child, output } = startProgram('unshare', ['--map-root-user', '--mount', 'sh', '-c', script, mountPoint]);
  await expect.poll(() => output.stdout + output.stderr).toBe('mounted\n');
  /** A path on the disk, as this process reaches it. */
  const reach = (...parts) => join(`/proc/${child.pid}/root`, ...parts);
  const free = () => statfsSync(reach(mountPoint)).bavail * 4096;
  return {
    reach,
    free,
    fill: () => expect(() => appendFileSync(reach(mountPoint, 'filler'), Buffer.alloc(48 * MIB))).toThrow('ENOSPC'),
    async serve() {
      const enter = ['--target', String(child.pid), '--user', '--mount', '--preserve-credentials'];
      const serve = [process.execPath, cliPath, 'serve', '--port', '0', '--data-dir', join(mountPoint, 'data')];
      const started = startProgram('nsenter', [...enter, ...serve]);
      const url = await whenReady(started);
      return { ...started, url, client: createClient({ url }), ready: () => send(`${url}/health/ready`, 'GET') };
    },
  };
}

test.each([undefined, 'SIGTERM', 'SIGKILL'])(
  'on a full disk a server serves reads, says why it cannot write, and frees space by a drop (restart: %s)',
  async (signal) => {
    const disk = await smallDisk();
    let server = await disk.serve();
    const tables = () => `${server.url}/iceberg/v1/namespaces/default/tables`;
    await send(tables(), 'POST', { name: 'stays', schema: SCHEMA });
    const { location } = await server.client.createTable({ name: 'large', format: 'csv', columns: 'a int' });
    mkdirSync(disk.reach(location), { recursive: true });
    writeFileSync(disk.reach(location, 'rows.csv'), Buffer.alloc(20 * MIB));
    expect((await server.ready()).status).toBe(200);

    if (signal) await server.kill(signal);
    disk.fill();
    if (signal) server = await disk.serve();
    disk.fill();

    expect(await server.ready()).toMatchObject({ status: 503, text: expect.stringContaining('is full') });
    const properties = { note: 'x'.repeat(3 * MIB) };
    const refusal = { status: 503, message: expect.stringContaining('The disk of the data directory is full') };
    await expect(server.client.createSchema({ name: 'new', properties })).rejects.toMatchObject(refusal);
    expect((await send(`${tables()}/stays`, 'GET')).status).toBe(200);
    expect((await server.client.listTables({})).items).toHaveLength(2);

    await server.client.dropTable({ name: 'large', now: true });
    await expect.poll(() => existsSync(disk.reach(location))).toBe(false);
    expect(disk.free()).toBeGreaterThan(10 * MIB);
    expect((await server.ready()).status).toBe(200);
    await server.client.createSchema({ name: 'new' });
  },
);
