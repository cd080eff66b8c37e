import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { symlink } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listLocks } from '../../src/catalog/locks/admin.js';
import { forceRelease } from '../../src/catalog/locks/force-release.js';
import { sweepLockRecords } from '../../src/catalog/locks/records.js';
import { LockStores } from '../../src/catalog/locks/stores.js';
import { DatabaseLockProvider } from '../../src/locks/database.js';
import { hashKey, LockHeldError, LockLostError, lockKeys } from '../../src/locks/index.js';
import { caller } from '../support/server.js';
import { held, startLockServer, tableName, writeHudiTable } from './server.js';

async function start(settings = {}) {
  const server = await startLockServer(settings);
  const table = await server.createTable('t');
  const rows = async (name) => server.services.db.sql.selectFrom(name).selectAll().execute();
  return { ...server, table, rows };
}

describe('the routes', () => {
  test('acquire, list, renew and release, and leave nothing behind', async () => {
    const { client, request, table, rows } = await start();
    const { status, body: lock } = await request('POST', '/warden/v1/locks', { table: 't', purpose: 'backfill' });
    const keys = lockKeys({ tableName: 't', basePath: table.location });
    expect(status).toBe(200);
    expect(lock).toMatchObject({
      table: 'default.main.default.t',
      provider: 'database',
      keys,
      leaseMs: 30_000,
      warnings: [],
    });

    const refused = await request('POST', '/warden/v1/locks', { table: 't' });
    expect(refused.status).toBe(409);
    expect(refused.body.error.message).toContain(`default.main.default.t is held by ${lock.holder} (backfill, for `);
    const listed = await client.listLocks({});
    expect(listed.items).toMatchObject([{ table: lock.table, holder: lock.holder, purpose: 'backfill', keys }]);
    expect((await client.listLocks({ table: 't' })).items).toMatchObject([{ holder: lock.holder }]);
    expect(JSON.stringify([listed, refused.body])).not.toContain(lock.id);

    expect(await client.renewLock({ id: lock.id })).toEqual({ fencingToken: lock.fencingToken, leaseMs: 30_000 });
    expect(await client.releaseLock({ id: lock.id })).toEqual({ released: true });
    expect(await client.releaseLock({ id: lock.id })).toEqual({ released: false });
    await expect(client.renewLock({ id: lock.id })).rejects.toMatchObject({ type: 'conflict' });
    expect([await rows('lock_keys'), await rows('lock_grants')]).toEqual([[], []]);
  });

  test('a stale holder neither renews nor releases, and the next token is higher', async () => {
    const { client } = await start();
    const stale = await client.acquireLock({ table: 't', leaseMs: 1000 });
    const sentAt = performance.now();
    const next = await client.acquireLock({ table: 't', waitMs: 30_000 });
    expect(next.waitedMs).toBeLessThanOrEqual(performance.now() - sentAt);
    expect(next.fencingToken).toBeGreaterThan(stale.fencingToken);
    await expect(client.renewLock({ id: stale.id })).rejects.toThrow('was lost');
    expect(await client.releaseLock({ id: stale.id })).toEqual({ released: false });
    expect(await client.releaseLock({ id: next.id })).toEqual({ released: true });
  });

  test('a lock survives a restart, and tokens rise even when the counter is set back or the clock is', async () => {
    const first = await start();
    const lock = await first.client.acquireLock({ table: 't' });
    await first.stop();
    const { client, services } = await startLockServer(first.settings);
    await expect(client.acquireLock({ table: 't' })).rejects.toMatchObject(held);
    expect(await client.releaseLock({ id: lock.id })).toEqual({ released: true });
    const tokenAfter = async (token) => {
      await services.db.sql.updateTable('lock_fence').set({ token }).execute();
      const { id, fencingToken } = await client.acquireLock({ table: 't' });
      await client.releaseLock({ id });
      return fencingToken;
    };
    expect(await tokenAfter(0)).toBeGreaterThan(lock.fencingToken);
    expect(await tokenAfter(2 ** 50)).toBe(2 ** 50 + 1);
  });

  test('a waiter who hangs up gets nothing, and a server that stops ends the wait', async () => {
    const { client, stop } = await start();
    const lock = await client.acquireLock({ table: 't' });
    const signal = AbortSignal.timeout(100);
    await expect(client.acquireLock({ table: 't', waitMs: 60_000 }, { signal })).rejects.toThrow();
    await client.listLocks({});
    await client.releaseLock({ id: lock.id });
    await client.acquireLock({ table: 't', waitMs: 10_000 });
    const waiting = client.acquireLock({ table: 't', waitMs: 240_000 }).catch((error) => error);
    await client.listLocks({});
    await stop();
    expect(await waiting).toMatchObject({ type: 'unavailable' });
  });

  test('a release by force says whose lock it was, and is audited', async () => {
    const { client, rows } = await start();
    const lock = await client.acquireLock({ table: 't' });
    expect((await client.forceReleaseLock({ table: 't' })).released).toMatchObject([{ holder: lock.holder }]);
    expect(await client.forceReleaseLock({ table: 't' })).toEqual({ released: [] });
    await expect(client.renewLock({ id: lock.id })).rejects.toThrow('was lost');
    expect(await rows('lock_keys')).toEqual([]);
    expect((await rows('audit')).at(-1)).toMatchObject({ action: 'lock.force-release', name: lock.table });
  });

  test('what a dead holder left is swept, and a lock that is old but renewed is not', async () => {
    const { client, createTable, services, rows } = await start();
    await createTable('u');
    const [dead, alive] = [await client.acquireLock({ table: 't' }), await client.acquireLock({ table: 'u' })];
    await services.db.sql.updateTable('lock_grants').set({ acquired_at: 0 }).execute();
    await services.db.sql.updateTable('lock_keys').set({ expires_at: 0 }).where('owner', '=', dead.holder).execute();
    await sweepLockRecords(services.db);
    expect(await rows('lock_grants')).toMatchObject([{ id: alive.id }]);
    expect(await client.releaseLock({ id: alive.id })).toEqual({ released: true });
    expect(await rows('lock_keys')).toEqual([]);
  });

  test('bad input names its cause', async () => {
    const { client, lake } = await start();
    for (const [input, type, message] of [
      [{}, 'invalid', 'needs a table or a path'],
      [{ table: 't', path: '/x' }, 'invalid', 'either table, or path'],
      [{ table: '' }, 'invalid', 'is not a name'],
      [{ table: 'missing' }, 'not-found', 'missing does not exist'],
      [{ path: '', name: 'n' }, 'invalid', 'base path of a lock must not be empty'],
      [{ path: 'lake/x', name: 'n' }, 'invalid', 'absolute path'],
      [{ path: join(lake, 'x'), name: '' }, 'invalid', 'table name of a lock must not be empty'],
      [{ path: join(lake, 'x') }, 'invalid', "needs the table's name"],
      [{ table: 't', leaseMs: 1 }, 'invalid', 'The lease must be'],
      [{ table: 't', waitMs: -1 }, 'invalid', 'waitMs'],
      [{ table: 't', purpose: 'a\0' }, 'invalid', 'must be one line'],
    ]) {
      await expect(client.acquireLock(input)).rejects.toMatchObject({
        type,
        message: expect.stringContaining(message),
      });
    }
    expect(await client.releaseLock({ id: 'a\0' }).catch((error) => error.type)).not.toBe('internal');
  });
});

describe('there are never two holders', () => {
  test('after a rename, and a new table of the old name is free', async () => {
    const { client, alterTable, createTable, lake } = await start();
    const lock = await client.acquireLock({ table: 't' });
    await alterTable('t', { name: tableName('u') });
    await expect(client.acquireLock({ table: 'u' })).rejects.toMatchObject(held);
    expect((await client.listLocks({})).items).toMatchObject([{ table: 'default.main.default.u' }]);
    await createTable('t', { location: join(lake, 'other') });
    await client.acquireLock({ table: 't' });
    expect(await client.releaseLock({ id: lock.id })).toEqual({ released: true });
  });

  test('after a move, by name or by either path', async () => {
    const { client, alterTable, lake } = await start();
    await client.acquireLock({ path: join(lake, 't') });
    await alterTable('t', { name: tableName('u'), location: join(lake, 'moved') });
    for (const input of [{ table: 'u' }, { path: join(lake, 'moved') }, { path: join(lake, 't'), name: 'x' }]) {
      await expect(client.acquireLock(input)).rejects.toMatchObject(held);
    }
  });

  test('when a table is created at a locked path, and then moves', async () => {
    const { client, createTable, alterTable, lake } = await start();
    await client.acquireLock({ path: `file:${lake}/new`, name: 'early' });
    await createTable('new');
    await alterTable('new', { location: join(lake, 'moved') });
    await expect(client.acquireLock({ table: 'new' })).rejects.toMatchObject(held);
  });

  test('under another spelling of a path, with or without a table there', async () => {
    const { client, lake } = await start();
    await symlink(lake, join(lake, 'link'));
    for (const name of ['t', 'loose']) {
      await client.acquireLock({ path: join(lake, name), name });
      for (const start of [`file://${lake}/`, `file:${lake}/`, `${lake}//./`, `${lake}/x/../`, `${lake}/link/`]) {
        await expect(client.acquireLock({ path: `${start}${name}/`, name: 'other' })).rejects.toMatchObject(held);
      }
    }
    await expect(client.acquireLock({ path: join(lake, 't', 'dt=1') })).rejects.toMatchObject(held);
    await client.acquireLock({ path: 's3://lake/t', name: 't' });
    for (const path of ['s3a://lake/t/', 's3n://LAKE//t']) {
      await expect(client.acquireLock({ path, name: 'other' })).rejects.toMatchObject(held);
    }
    await client.acquireLock({ path: 'hdfs://cluster/t', name: 't' });
    await expect(client.acquireLock({ path: 'hdfs://cluster/t/', name: 'u' })).rejects.toMatchObject(held);
  });

  test('when the table moves or goes during a wait', async () => {
    const { client, alterTable, catalog, lake, rows } = await start();
    const during = async (lock, change) => {
      const waiting = client.acquireLock({ table: 't', waitMs: 30_000 }).catch((error) => error);
      await expect(client.acquireLock({ table: 't', waitMs: 100 })).rejects.toMatchObject(held);
      await change();
      await client.releaseLock({ id: lock.id });
      return waiting;
    };
    const first = await client.acquireLock({ table: 't' });
    const second = await during(first, () => alterTable('t', { location: join(lake, 'moved') }));
    expect(second.keys).toContain(hashKey(join(lake, 'moved')));
    expect(await during(second, () => catalog.drops.drop(caller, tableName('t')))).toMatchObject({ type: 'not-found' });
    expect(await rows('lock_keys')).toEqual([]);
  });

  test('among tables that share an explicit key', async () => {
    const { client, createTable } = await start();
    for (const name of ['a', 'b']) await createTable(name, { properties: { 'lock-key': 'nightly' } });
    await createTable('nightly', { properties: { 'lock-table-name-key': 'TRUE' } });
    await client.acquireLock({ table: 'a' });
    for (const table of ['b', 'nightly']) await expect(client.acquireLock({ table })).rejects.toMatchObject(held);
  });
});

test('a table whose location ends in a slash has the usual two keys', async () => {
  const { client, createTable, lake } = await start();
  await createTable('u', { location: `${lake}/u/` });
  expect((await client.getLockKeys({ table: 'u' })).keys).toEqual([`u-${hashKey(`${lake}/u`)}`, hashKey(`${lake}/u`)]);
});

test('a Hudi table has the name in its own files, and a warning that its writers are not excluded', async () => {
  const { client, createTable, lake } = await start();
  const { location } = await createTable('h', { format: 'hudi' });
  await writeHudiTable(location, 'trips');
  const { keys, warnings } = await client.acquireLock({ table: 'h' });
  expect(keys).toEqual(lockKeys({ tableName: 'trips', basePath: location, hudi: true }));
  expect(warnings).toEqual([expect.stringContaining("Hudi's writers are not excluded")]);
  await writeHudiTable(join(lake, 'loose'), 'fares');
  expect(await client.getLockKeys({ path: join(lake, 'loose') })).toMatchObject({
    keys: lockKeys({ tableName: 'fares', basePath: join(lake, 'loose'), hudi: true }),
    warnings: [expect.stringContaining('not excluded')],
  });
});

describe("the server's own work", () => {
  const options = { purpose: 'repair\nof t', waitMs: 0 };

  test('holds the lock, and releases it whatever happens', async () => {
    const { client, services } = await start();
    const hold = (work) => services.tableLocks.hold(caller, tableName('t'), options, work);
    const refusal = await hold(() => client.acquireLock({ table: 't' }).catch((error) => error.message));
    expect(refusal).toMatch(/held by lakewarden\/.* \(repair of t, for/);
    await expect(hold(() => hold(async () => {}))).rejects.toThrow(LockHeldError);
    expect((await client.listLocks({})).items).toEqual([]);
  });

  test('is told when it loses the lock', async () => {
    const { client, services } = await start({ tasks: { lease: '3s' } });
    const result = services.tableLocks.hold(caller, tableName('t'), options, async ({ signal }) => {
      await Promise.all([once(signal, 'abort'), client.forceReleaseLock({ table: 't' })]);
    });
    await expect(result).rejects.toThrow(LockLostError);
  });

  test('a reclaim waits for the holder, says who it is, and then deletes', async () => {
    const { client, drop, table, rows } = await start();
    const lock = await client.acquireLock({ table: 't', purpose: 'backfill' });
    await drop('t');
    const errors = async () => (await rows('tasks')).map((task) => task.last_error).join();
    await expect.poll(errors).toContain(`is held by ${lock.holder} (backfill`);
    expect(existsSync(join(table.location, 'data'))).toBe(true);
    expect((await client.listLocks({})).items).toMatchObject([{ table: 'default.main.default.t' }]);
    await client.releaseLock({ id: lock.id });
    await expect.poll(() => existsSync(table.location)).toBe(false);
  });

  test('a reclaim keeps writers out while it deletes', async () => {
    let refusal: unknown;
    const server = await startLockServer();
    const { storage } = server.services;
    const deleteFiles = storage.deleteFiles.bind(storage);
    const { location } = await server.createTable('t');
    storage.deleteFiles = async (...args) => {
      refusal = await server.client.acquireLock({ path: location, name: 't' }).catch((error) => error.message);
      return deleteFiles(...args);
    };
    await server.drop('t');
    await expect.poll(() => refusal).toContain('(reclaim, for');
  });

  test('a moved table, and a Hudi table with damaged properties, are reclaimed', async () => {
    const { createTable, alterTable, drop, lake } = await start();
    await alterTable('t', { location: join(lake, 'moved') });
    const { location } = await createTable('h', { format: 'hudi' });
    await writeHudiTable(location, '');
    await writeHudiTable(join(lake, 'moved'), 't');
    await drop('t');
    await drop('h');
    await expect.poll(() => ['t', 'moved', 'h'].filter((name) => existsSync(join(lake, name)))).toEqual([]);
  });
});

test('callers need the right role, and only the holder renews or releases', async () => {
  const { services, table, createTable, lake } = await start();
  const { tableLocks } = services;
  await createTable('secret');
  const as = (role) => ({
    ...caller,
    principal: role,
    grants: { roles: new Map([[table.id, [role]]]), ancestors: new Set() },
  });
  const forbidden = { type: 'forbidden' };
  const take = (who, address = { table: table.name }) => tableLocks.acquire(who, address, { waitMs: 0 });
  const catalog = { kind: 'catalog', path: ['default', 'main'] };
  await expect(take(as('reader'))).rejects.toMatchObject(forbidden);
  await expect(take(as('reader'), { path: table.location, catalog })).rejects.toMatchObject(forbidden);
  await expect(take(as('writer'), { path: join(lake, 'loose'), name: 'x', catalog })).rejects.toMatchObject(forbidden);
  await expect(take(as('writer'), { path: join(lake, 'secret'), catalog })).rejects.toThrow(
    'role writer on the table at /',
  );
  const { lock } = await take(as('writer'));
  await take(caller, { table: tableName('secret') });
  await expect(tableLocks.renew(as('admin'), lock.id)).rejects.toMatchObject(forbidden);
  await expect(tableLocks.release(as('admin'), lock.id)).rejects.toMatchObject(forbidden);

  const admin = { ...services, stores: new LockStores(new DatabaseLockProvider(services.db), [], undefined) };
  expect((await listLocks(admin, as('reader'))).locks).toMatchObject([{ name: 'default.main.default.t' }]);
  await expect(forceRelease(admin, as('writer'), { table: table.name })).rejects.toMatchObject(forbidden);
  // A property that names another table's key gives no power over that table's lock.
  const properties = { 'lock-key': hashKey(join(lake, 'secret')) };
  await services.catalog.tables.alter(caller, table.name, () => ({ properties }));
  expect(await forceRelease(admin, as('admin'), { table: table.name })).toMatchObject([
    { holder: { owner: lock.claim.owner } },
  ]);
  expect((await listLocks(admin, caller)).locks).toMatchObject([{ name: 'default.main.default.secret' }]);
});
