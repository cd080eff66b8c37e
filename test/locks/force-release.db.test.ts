import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startSecuredServer } from '../support/secured.js';
import { startLockServer } from './server.js';

const leaseMs = 600_000;
const holders = ({ released }) => released.map(({ holder }) => holder);

const listedLocks = {
  async 'a dropped table'({ client, createTable }) {
    await createTable('t');
    const lock = await client.acquireLock({ table: 't', leaseMs });
    await client.dropTable({ name: 't' });
    return lock;
  },
  async 'a dropped table whose name has passed to another'(server) {
    const lock = await listedLocks['a dropped table'](server);
    await server.createTable('t', { location: join(server.lake, 'elsewhere') });
    return lock;
  },
  async 'a table in a disabled catalog'({ client, createTable }) {
    await createTable('t');
    const lock = await client.acquireLock({ table: 't', leaseMs });
    await client.alterCatalog({ name: 'main', inUse: false });
    return lock;
  },
  async 'a table in a dropped catalog'({ client, createTable }) {
    await createTable('t');
    const lock = await client.acquireLock({ table: 't', leaseMs });
    await client.dropCatalog({ name: 'main', cascade: true });
    return lock;
  },
  'a plain path': ({ client, lake }) => client.acquireLock({ path: `file:${lake}/plain/`, name: 'plain', leaseMs }),
};

test.each(Object.keys(listedLocks).flatMap((what) => ['name', 'holder'].map((by) => [what, by])))(
  'the lock of %s is released by the %s that the list shows',
  async (what, by) => {
    const server = await startLockServer();
    const { client } = server;
    const lock = await listedLocks[what](server);
    const [{ table, holder }] = (await client.listLocks({})).items;
    const name = what === 'a plain path' ? { path: table } : { table };
    expect(holders(await client.forceReleaseLock(by === 'name' ? name : { holder }))).toEqual([lock.holder]);
    expect((await client.listLocks({})).items).toEqual([]);
    await expect(client.renewLock({ id: lock.id })).rejects.toMatchObject({ type: 'conflict' });
    expect((await client.searchAudit({ action: 'lock.force-release' })).items).toMatchObject([{ name: table }]);
  },
);

test('a holder that has gone takes no later lock with it, and a name that nobody holds is still an error', async () => {
  const { client, createTable, cli } = await startLockServer();
  await createTable('t');
  const first = await client.acquireLock({ table: 't', leaseMs });
  await client.releaseLock({ id: first.id });
  const second = await client.acquireLock({ table: 't', leaseMs });
  expect(await client.forceReleaseLock({ holder: first.holder })).toEqual({ released: [] });
  await expect(client.forceReleaseLock({ table: 'typo' })).rejects.toMatchObject({ type: 'not-found' });
  await expect(client.forceReleaseLock({ table: 't', holder: first.holder })).rejects.toThrow('not both');
  const { stdout } = await cli('lock', 'release', '--holder', second.holder, '--force');
  expect(stdout).toBe(`Released the lock that ${second.holder} held\n`);
});

test("a dropped table's lock is released only by an admin", async () => {
  const { admin, user } = await startSecuredServer();
  await admin.createTable({ name: 't', format: 'csv', columns: 'id int' });
  const { holder } = await admin.acquireLock({ table: 't', leaseMs });
  await admin.dropTable({ name: 't' });
  const { client: writer } = await user('writer', 'writer catalog main');
  for (const address of [{ holder }, { table: 't' }]) {
    await expect(writer.forceReleaseLock(address)).rejects.toMatchObject({ type: 'forbidden' });
  }
  expect(await (await user('nobody')).client.forceReleaseLock({ holder })).toEqual({ released: [] });
  const { client: owner } = await user('owner', 'admin catalog main');
  expect(holders(await owner.forceReleaseLock({ holder }))).toEqual([holder]);
});
