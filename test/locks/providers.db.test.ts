// The server with DynamoDB and with plugins, and the properties that choose between them.
import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { acquire, hashKey, tryAcquire } from '../../src/locks/index.js';
import { parseName } from '../../src/model/names.js';
import { tempFolder } from '../support/database.js';
import { caller } from '../support/server.js';
import { closedEndpoint, credentials, hudiItem, startDynamo } from './dynamo.js';
import { held, startLockServer } from './server.js';

const dynamo = await startDynamo();
afterAll(() => dynamo.close());

const inDynamoDb = { 'lock-provider': 'DynamoDB' };

async function start(more = {}) {
  const locks = dynamo.newTable();
  const { requestTimeoutMs, ...settings } = locks.settings;
  const server = await startLockServer({ locks: { dynamodb: { ...settings, requestTimeout: '20s', ...more } } });
  await server.setCatalogProperties(inDynamoDb);
  const { location } = await server.createTable('t');
  return { ...server, locks, location, direct: { tableName: 't', basePath: location, dynamodb: locks.settings } };
}

describe('with DynamoDB', () => {
  test('keys that belong to no table are released by their holder', async () => {
    const { client, locks } = await start();
    await locks.provider().prepare();
    await locks.put(hudiItem('stray'));
    await locks.put(hudiItem('other', 60_000, { ownerName: { S: 'another' } }));
    expect((await client.forceReleaseLock({ holder: 'spark-driver-7' })).released).toMatchObject([{ keys: ['stray'] }]);
    expect(await locks.keys()).toEqual(['other']);
  });

  test('the server and the library exclude each other, and both are listed', async () => {
    const { client, direct, locks } = await start();
    const lock = await client.acquireLock({ table: 't' });
    expect(await locks.keys()).toEqual(lock.keys.toSorted());
    expect(await tryAcquire(direct)).toBeUndefined();
    const before = await locks.item(lock.keys[0]);
    await client.renewLock({ id: lock.id });
    expect(await locks.item(lock.keys[0])).not.toEqual(before);
    expect((await client.listLocks({})).items).toMatchObject([{ table: lock.table, provider: 'dynamodb' }]);
    await client.releaseLock({ id: lock.id });

    const outside = await acquire({ ...direct, purpose: 'script' });
    await expect(client.acquireLock({ table: 't' })).rejects.toMatchObject(held);
    expect((await client.listLocks({})).items).toMatchObject([{ purpose: 'script' }]);
    expect((await client.listLocks({ table: 't' })).items).toMatchObject([{ table: lock.table, keys: lock.keys }]);
    expect((await client.forceReleaseLock({ table: 't' })).released).toMatchObject([{ purpose: 'script' }]);
    expect(await outside.release()).toBe(false);
  });

  test('a key that a Hudi writer took over is a lost lock', async () => {
    const { client, locks } = await start();
    const { id, keys } = await client.acquireLock({ table: 't' });
    await locks.put(hudiItem(keys[1]));
    await expect(client.renewLock({ id })).rejects.toMatchObject({ type: 'conflict' });
    expect(await client.releaseLock({ id })).toEqual({ released: false });
    expect(await locks.keys()).toEqual([keys[1]]);
  });

  test('a reclaim waits for a Hudi writer, after the catalog is gone, and outlasts one that died', async () => {
    const { catalog, locks, location, setCatalogProperties, services } = await start();
    await locks.provider().prepare();
    await locks.put(hudiItem(hashKey(location)));
    await setCatalogProperties({ 'drop-retention': '0' });
    await catalog.drops.drop(caller, parseName('catalog', 'main'), { cascade: true });
    const errors = async () => JSON.stringify(await services.db.sql.selectFrom('tasks').select('last_error').execute());
    await expect.poll(errors).toContain('is held by spark-driver-7');
    expect(existsSync(join(location, 'data'))).toBe(true);
    await locks.put(hudiItem(hashKey(location), 300));
    await expect.poll(() => existsSync(location)).toBe(false);
  });

  test('an outage is an error of its own, holds nothing, and leaves the list usable', async () => {
    const { client, services } = await start({ endpoint: await closedEndpoint() });
    const error = { type: 'unavailable', message: expect.stringContaining('Cannot reach DynamoDB') };
    await expect(client.acquireLock({ table: 't', waitMs: 240_000 })).rejects.toMatchObject(error);
    expect(await services.db.sql.selectFrom('lock_keys').selectAll().execute()).toEqual([]);
    expect(await client.listLocks({})).toEqual({ items: [], warnings: [error.message] });
  });

  test("the settings can come from Hudi's own file", async () => {
    const locks = dynamo.newTable();
    const hudiConfig = join(await tempFolder(), 'hudi-defaults.conf');
    const lines = [`table ${locks.settings.table}`, `endpoint_url ${dynamo.endpoint}`, 'partition_key shared'];
    await writeFile(hudiConfig, lines.map((line) => `hoodie.write.lock.dynamodb.${line}\n`).join(''));
    const { client, createTable } = await startLockServer({ locks: { dynamodb: { hudiConfig, ...credentials } } });
    await createTable('t', { properties: inDynamoDb });
    await client.acquireLock({ table: 't' });
    expect(await locks.keys()).toContain('shared');
  });
});

describe('properties', () => {
  const hudi = (key, value) => ({ [`hoodie.write.lock.${key}`]: value });

  test("a table's override its catalog's", async () => {
    const { client, createTable } = await start();
    await createTable('own', { properties: { 'lock-provider': 'database' } });
    await createTable('old', {
      properties: hudi('provider', 'org.apache.hudi.aws.transaction.lock.DynamoDBBasedLockProvider'),
    });
    await createTable('zk', { properties: hudi('provider', 'ZookeeperBasedLockProvider') });
    expect((await client.getLockKeys({ table: 'own' })).provider).toBe('database');
    expect((await client.getLockKeys({ table: 'old' })).keys.at(-1)).toBe('old');
    expect((await client.getLockKeys({ table: 'zk' })).warnings).toEqual([expect.stringContaining('are not excluded')]);
  });

  test('reach only the places that the configuration allows', async () => {
    const other = dynamo.newTable();
    const { client, createTable, setCatalogProperties } = await start({ allowedTables: [other.settings.table] });
    for (const [properties, setting] of [
      [hudi('dynamodb.endpoint_url', await closedEndpoint()), 'allowedEndpoints'],
      [hudi('dynamodb.region', 'eu-west-1'), 'allowedRegions'],
      [hudi('dynamodb.table', 'payments'), 'allowedTables'],
    ]) {
      await expect(setCatalogProperties(properties)).rejects.toThrow(`locks.dynamodb.${setting}`);
      await expect(createTable('u', { properties })).rejects.toThrow(`locks.dynamodb.${setting}`);
    }
    const properties = {
      ...hudi('dynamodb.table', other.settings.table),
      ...hudi('dynamodb.endpoint_url', `${dynamo.endpoint}/`),
    };
    await createTable('allowed', { properties });
    const { keys } = await client.acquireLock({ table: 'allowed' });
    expect(await other.keys()).toEqual(keys.toSorted());
  });

  test('that were set while another provider was chosen are checked when they take effect', async () => {
    const { client, createTable, setCatalogProperties } = await start();
    await setCatalogProperties({ 'lock-provider': 'database' });
    await createTable('u', { properties: hudi('dynamodb.endpoint_url', await closedEndpoint()) });
    await setCatalogProperties(inDynamoDb);
    await expect(client.acquireLock({ table: 'u' })).rejects.toThrow('locks.dynamodb.allowedEndpoints');
  });

  test('that the server cannot follow are refused when they are set', async () => {
    const { catalog, setCatalogProperties } = await startLockServer();
    await expect(setCatalogProperties({ 'lock-provider': 'dynamo' })).rejects.toThrow('Use one of: database, dynamodb');
    await expect(setCatalogProperties(inDynamoDb)).rejects.toThrow('needs locks.dynamodb.table');
    await expect(setCatalogProperties({ 'lock-table-name-key': 'yes' })).rejects.toThrow('must be true or false');
    await expect(setCatalogProperties({ 'lock-key': 'k'.repeat(2049) })).rejects.toThrow('longer than 2048 bytes');
    const schema = { name: parseName('schema', 's'), properties: { 'lock-provider': 'database' } };
    await expect(catalog.containers.create(caller, schema)).rejects.toThrow('belongs on a catalog or a table');
  });

  test('cannot change the provider while a lock is held', async () => {
    const { client, alterTable, setCatalogProperties } = await start();
    const properties = { 'lock-provider': 'database' };
    const { id } = await client.acquireLock({ table: 't' });
    await expect(setCatalogProperties(properties)).rejects.toMatchObject(held);
    await expect(alterTable('t', { properties })).rejects.toMatchObject(held);
    await alterTable('t', { properties: { ...inDynamoDb, team: 'a' } });
    await client.releaseLock({ id });
    await alterTable('t', { properties });
    expect((await client.acquireLock({ table: 't' })).provider).toBe('database');
  });

  test('that change during a wait are followed', async () => {
    const { client, direct, setCatalogProperties, locks, services } = await start();
    const outside = await acquire(direct);
    const waiting = client.acquireLock({ table: 't', waitMs: 30_000 });
    await expect.poll(() => services.db.sql.selectFrom('lock_keys').selectAll().execute()).toHaveLength(2);
    await setCatalogProperties({ 'lock-provider': 'database' });
    await expect(client.acquireLock({ table: 't' })).rejects.toMatchObject(held);
    await outside.release();
    expect((await waiting).provider).toBe('database');
    expect(await locks.keys()).toEqual([]);
  });
});

describe('a plugin', () => {
  function memoryProvider(more = {}) {
    const owners = new Map();
    const provider = {
      name: 'Memory',
      async tryAcquire(key, { owner }) {
        if (owners.has(key)) return { owner: owners.get(key) };
        owners.set(key, owner);
      },
      renew: async (key, { owner }) => owners.get(key) === owner,
      release: async (key, owner) => owners.get(key) === owner && owners.delete(key),
      inspect: async (key) => (owners.has(key) ? { owner: owners.get(key) } : undefined),
      list: async () => [...owners].map(([key, owner]) => ({ key, holder: { owner } })),
      ...more,
    };
    return { owners, injections: { plugin: { lockProviders: [() => provider] } } };
  }

  async function lockWith(injections, settings = {}) {
    const { client, createTable } = await startLockServer(settings, injections);
    await createTable('t', { properties: { 'lock-provider': 'memory' } });
    return { client, ...(await client.acquireLock({ table: 't' })) };
  }

  test('keeps the keys', async () => {
    const { owners, injections } = memoryProvider();
    const { client, id, keys } = await lockWith(injections);
    expect([...owners.keys()]).toEqual(keys);
    await client.releaseLock({ id });
    owners.set(keys[1], 'someone');
    await expect(client.acquireLock({ table: 't' })).rejects.toThrow('is held by someone');
  });

  test.each([
    [{ name: 'DATABASE' }, "Two lock providers are named 'database'"],
    [{ renew: undefined }, 'has no renew method'],
    [{ tryAcquire: () => Promise.reject(new Error('no quorum')) }, "'memory' failed: no quorum"],
    [{ tryAcquire: async () => false }, 'must return undefined or a holder'],
    [{ tryAcquire: () => new Promise(() => {}) }, 'did not answer in time'],
  ])('that is faulty is named (%#)', async (fault, message) => {
    await expect(lockWith(memoryProvider(fault).injections, { providerTimeout: '500ms' })).rejects.toThrow(message);
  });
});
