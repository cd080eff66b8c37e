import { existsSync, utimesSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { put } from '../iceberg/support.js';
import { startAllocator } from '../support/allocator.js';
import { failure, hiveTable, startHiveServer } from './support.js';

const named = (tableName) => ({ dbName: 'default', tableName });

/** With what an engine does to make a table: it goes to the database's location, and may write its files first. */
async function startWithEngine(settings = {}) {
  const server = await startHiveServer(settings);
  const { hive } = server;
  const folder = async () => (await hive.get_database({ name: 'default' })).locationUri.slice('file:'.length);
  const create = (name, location, more = {}) =>
    hive.create_table({ table: hiveTable(name, { sd: { location: `file:${location}` }, ...more }) });
  const createAsSelect = async (name) => {
    const location = `${await folder()}/${name}`;
    expect(existsSync(location)).toBe(false);
    const file = await put(`${location}/part-0`);
    await create(name, location);
    return file;
  };
  const locationOf = async (name) => (await hive.get_table(named(name))).sd.location.slice('file:'.length);
  const drop = (name, deleteData = true) => hive.drop_table({ ...named(name), deleteData });
  return { ...server, folder, create, createAsSelect, locationOf, drop };
}

test("the database's location moves on when a retired path is in the way, by whichever protocol it was retired", async () => {
  const { hive, client, warehouse, folder, createAsSelect, locationOf, drop } = await startWithEngine();
  const files = [await createAsSelect('t')];
  expect(await folder()).toBe(`${warehouse}/default`);
  const rename = async (tableName) => {
    const table = await hive.get_table(named('t'));
    const sd = { ...table.sd, location: `file:${await folder()}/${tableName}` };
    await hive.alter_table({ ...named('t'), table: { ...table, tableName, sd } });
  };
  for (const retire of [
    () => drop('t'),
    () => rename('renamed'),
    () => client.dropTable({ name: 't' }),
    () => client.alterTable({ name: 't', newName: 'other' }),
    () => drop('t', false),
  ]) {
    await retire();
    files.push(await createAsSelect('t'));
  }
  expect(await folder()).toBe(`${warehouse}/default/gen-6`);
  expect(files.filter((file) => !existsSync(file))).toEqual([]);
  expect(`${await locationOf('renamed')}/part-0`).toBe(files[1]);
  await client.undropTable({ name: 't', as: 'back' });
  expect(`${await locationOf('back')}/part-0`).toBe(files[4]);

  const database = await hive.get_database({ name: 'default' });
  await hive.alter_database({ name: 'default', database });
  expect((await client.getSchema({ name: 'default' })).properties.location).toBeUndefined();
});

test('it starts past tables that were renamed before any Hive client came, and stays when a drop leaves nothing', async () => {
  const { client, warehouse, folder, createAsSelect, drop } = await startWithEngine();
  await client.createTable({ name: 't', format: 'csv', columns: 'a int' });
  await client.alterTable({ name: 't', newName: 'renamed' });
  await client.alterCatalog({ name: 'main', set: { 'drop-retention': '0s' } });
  const file = await createAsSelect('t');
  await drop('t');
  await expect.poll(async () => (await client.listLocations({ state: 'released' })).items).toHaveLength(1);
  expect([existsSync(file), await folder()]).toEqual([false, `${warehouse}/default/gen-2`]);
});

test('deleteData is a wish, and the deletion rules decide', async () => {
  const { client, lake, folder, create, createAsSelect, drop } = await startWithEngine();
  await client.alterCatalog({ name: 'main', set: { 'drop-retention': '0s' } });
  const base = await folder();
  const external = await put(`${base}/external/part-0`);
  await create('external', `${base}/external`, { parameters: { EXTERNAL: 'TRUE' } });
  const elsewhere = await put(`${lake}/elsewhere/part-0`);
  await create('elsewhere', `${lake}/elsewhere`);
  const older = await put(`${base}/older/part-0`);
  utimesSync(older, new Date(0), new Date(0));
  await create('older', `${base}/older`);
  const [unwanted, owned] = [await createAsSelect('unwanted'), await createAsSelect('owned')];

  await drop('unwanted', false);
  // A client that still has the old location must not come to own what the dropped table left there.
  await create('unwanted', `${base}/unwanted`);
  for (const name of ['external', 'elsewhere', 'older', 'unwanted', 'owned']) await drop(name);
  await expect.poll(() => existsSync(owned)).toBe(false);
  expect([external, elsewhere, older, unwanted].filter((file) => !existsSync(file))).toEqual([]);
});

test('a create that fails leaves the files that its client wrote', async () => {
  const { folder, create } = await startWithEngine();
  const file = await put(`${await folder()}/t/part-0`);
  expect(await failure(create('t', `${await folder()}/t`, { parameters: { ' ': 'blank' } }))).toMatch(/^InvalidObject/);
  expect(existsSync(file)).toBe(true);
});

test('the provider allocates for a table at the default path, and can only keep or refuse one that is written', async () => {
  const allocator = await startAllocator();
  onTestFinished(() => allocator.close());
  const settings = { allocators: { lake: allocator.settings }, hive: { catalog: 'allocated' } };
  const { client, hive, folder, create, createAsSelect, locationOf, drop } = await startWithEngine(settings);
  await client.createCatalog({
    name: 'allocated',
    properties: { 'table-location-provider': 'http', allocator: 'lake' },
  });
  await hive.create_database({ database: { name: 'default' } });

  const parameters = { 'spark.sql.sources.provider': 'parquet' };
  const serdeInfo = { parameters: { path: `file:${await folder()}/empty` } };
  await hive.create_table({ table: hiveTable('empty', { parameters, sd: { serdeInfo } }) });
  const { sd } = await hive.get_table(named('empty'));
  expect(sd.location).toContain(allocator.root);
  expect(sd.serdeInfo.parameters.path).toBe(sd.location);

  const file = await createAsSelect('written');
  expect(`${await locationOf('written')}/part-0`).toBe(file);
  expect(await failure(create('chosen', `${allocator.root}/chosen`))).toMatch(/^Meta: Allocator lake refused/);
  for (const name of ['empty', 'written']) await drop(name);
  await expect.poll(() => [existsSync(file), allocator.outstanding()]).toEqual([false, []]);
});

test('a new location goes through the ledger', async () => {
  const { hive, lake, create, locationOf } = await startWithEngine();
  for (const name of ['a', 'b']) await create(name, `${lake}/${name}`);
  const move = (location) => hive.alter_table({ ...named('a'), table: hiveTable('a', { sd: { location } }) });
  expect(await failure(move(`file:${lake}/b/inside`))).toContain('overlaps');
  expect(await failure(create('c', `${lake}/b`))).toMatch(/^InvalidObject: .* overlaps/);
  await move(`file://${lake}/new`);
  expect(await locationOf('a')).toBe(`${lake}/new`);
});

test("Hudi's sync can give one table several names, each with its partitions and its last commit", async () => {
  const { hive, lake, create, locationOf, drop } = await startWithEngine();
  const location = `file:${lake}/trips`;
  const file = await put(`${lake}/trips/2026/base.parquet`);
  for (const [name, input] of [
    ['trips_ro', 'HoodieParquetInputFormat'],
    ['trips_rt', 'realtime.HoodieParquetRealtimeInputFormat'],
  ]) {
    const sd = { location, inputFormat: `org.apache.hudi.hadoop.${input}` };
    const more = { parameters: { EXTERNAL: 'TRUE' }, partitionKeys: [{ name: 'year', type: 'string' }] };
    await hive.create_table({ table: hiveTable(name, { sd, ...more }) });
    const partitions = [{ ...named(name), values: ['2026'], sd: { ...sd, location: `${location}/2026` } }];
    await hive.add_partitions_req({ request: { ...named(name), partitions, ifNotExists: true } });
    const table = await hive.get_table(named(name));
    const parameters = { ...table.parameters, last_commit_time_sync: '1' };
    await hive.alter_table_with_cascade({ ...named(name), table: { ...table, parameters }, cascade: true });

    expect(await hive.get_table(named(name))).toMatchObject({ sd, parameters });
    expect(await hive.get_partitions(named(name))).toMatchObject(partitions);
  }
  expect(await failure(create('plain', `${lake}/trips`, { parameters: { EXTERNAL: 'TRUE' } }))).toContain('overlaps');
  await drop('trips_ro');
  expect([await locationOf('trips_rt'), existsSync(file)]).toEqual([`${lake}/trips`, true]);
});
