import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { failure, hiveTable, startHiveServer } from './support.js';

test('a database is a schema, with a location that the server issues', async () => {
  const { hive, cli, warehouse } = await startHiveServer();
  const database = { name: 'Sales', description: 'Orders', parameters: { team: 'a' } };
  await hive.create_database({ database: { ...database, locationUri: 'file:/home/spark-warehouse/sales.db' } });
  const shown = await hive.get_database({ name: '@hive#SALES' });
  expect(shown).toMatchObject({ ...database, name: 'sales', locationUri: `file:${warehouse}/sales` });
  expect((await cli('schema', 'list')).stdout).toContain('sales');
  expect(await hive.get_all_databases()).toEqual(['default', 'sales']);
  expect(await hive.get_databases({ pattern: 'x|S.l*' })).toEqual(['sales']);
  expect(await hive.get_databases({ pattern: '@hive#' })).toEqual(['default', 'sales']);
  expect(await failure(hive.create_database({ database }))).toMatch(/^AlreadyExists: Schema default.main.sales/);

  await hive.alter_database({ name: 'sales', database: { ...shown, parameters: { b: '1' }, ownerName: 'etl' } });
  expect(await hive.get_database({ name: 'sales' })).toEqual({ ...shown, parameters: { b: '1' }, ownerName: 'etl' });

  await hive.create_table({ table: hiveTable('Orders', { dbName: 'sales' }) });
  const { sd } = await hive.get_table({ dbName: 'sales', tableName: 'orders' });
  expect(sd.location).toBe(`file:${warehouse}/sales/orders`);
  expect(await failure(hive.drop_database({ name: 'sales' }))).toMatch(/^InvalidOperation: .* is not empty/);
  await hive.drop_database({ name: 'sales', cascade: true, deleteData: true });
  expect(await failure(hive.get_database({ name: 'sales' }))).toMatch(/^NoSuchObject: Schema .* does not exist/);
  await hive.drop_database_req({ request: { name: 'sales', ignoreUnknownDb: true } });

  await hive.create_database({ database });
  expect((await hive.get_database({ name: 'sales' })).locationUri).toBe(`file:${warehouse}/sales/gen-2`);
});

test("a database's folder exists, as Trino demands, but is not made on a volume that has gone", async () => {
  const { hive, lake } = await startHiveServer();
  await hive.create_database({ database: { name: 'sales', locationUri: `file:${lake}/volume/sales` } });
  const exists = async () => existsSync((await hive.get_database({ name: 'sales' })).locationUri.slice('file:'.length));
  expect(await exists()).toBe(true);
  for (const [tableName, expected] of Object.entries({ a: true, b: false })) {
    const at = { dbName: 'sales', tableName };
    await hive.create_table({ table: hiveTable(tableName, at) });
    await hive.alter_table({ ...at, table: { ...(await hive.get_table(at)), tableName: `${tableName}2` } });
    if (!expected) await rm(`${lake}/volume`, { recursive: true });
    expect(await exists()).toBe(expected);
  }
});
