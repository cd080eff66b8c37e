import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLASSES, storageOf } from '../../src/formats/hive/storage.js';
import { parseName } from '../../src/model/names.js';
import { numbered } from '../partitions/lake.js';
import { layout } from '../partitions/tables.js';
import { caller } from '../support/server.js';
import { partitionedTable, put, startPartitioned } from './partitioned.js';
import { columns, connectHive, failure, startHiveServer } from './support.js';

const NULL = '__HIVE_DEFAULT_PARTITION__';
const valuesOf = (partitions) => partitions.map(({ values }) => values.join());

test('every way to read partitions gives the same ones', async () => {
  const { hive, at, add, root } = await startPartitioned('p string, n int');
  await add(['a', '1'], ['a', '01'], ['b/}', '2'], ['', '3']);
  const all = [`${NULL},3`, 'a,01', 'a,1', 'b/},2'];
  const names = [`p=${NULL}/n=3`, 'p=a/n=01', 'p=a/n=1', 'p=b%2F}/n=2'];
  const request = { ...at, dbName: '@hive#DEFAULT' };
  const wrapped = async (reply) => (await reply).partitions;
  const expression = Buffer.of(255);
  for (const reply of [
    hive.get_partitions({ ...at, max: -1 }),
    hive.get_partitions_with_auth(at),
    hive.get_partitions_by_filter({ ...at, filter: '' }),
    hive.get_partitions_by_filter_req({ request }),
    hive.get_partitions_by_names({ ...at, names: [...names, 'p=missing/n=1', 'p=a/n=x'] }),
    wrapped(hive.get_partitions_req({ request })),
    wrapped(hive.get_partitions_by_names_req({ request: { ...request, names } })),
    wrapped(hive.get_partitions_by_expr({ request: { ...request, expression } })),
  ]) {
    expect(valuesOf(await reply)).toEqual(all);
  }
  expect(await hive.get_partition_names(at)).toEqual(names);
  expect(await hive.get_partition_names({ ...at, max: 2 })).toEqual(names.slice(0, 2));
  expect(await hive.fetch_partition_names_req({ request })).toEqual(names);
  expect(await hive.get_partition_names_req({ request: { ...request, expression } })).toEqual(names);

  const values = ['', '1'];
  expect(await hive.get_partition_names_ps({ ...at, values })).toEqual(['p=a/n=1']);
  expect(await hive.get_partition_names_ps({ ...at, values: ['', 'x'] })).toEqual([]);
  expect(await hive.get_partition_names_ps_req({ request: { ...at, values: [NULL] } })).toEqual({ names: [names[0]] });
  expect(valuesOf(await hive.get_partitions_ps({ ...at, values: ['a'] }))).toEqual(['a,01', 'a,1']);
  expect(valuesOf(await hive.get_partitions_ps_with_auth({ ...at, values }))).toEqual(['a,1']);
  expect(valuesOf(await wrapped(hive.get_partitions_ps_with_auth_req({ request: { ...at, values } })))).toEqual([
    'a,1',
  ]);
  expect(valuesOf(await hive.get_partitions_by_filter({ ...at, filter: 'n = 1' }))).toEqual(['a,01', 'a,1']);
  expect(await hive.get_num_partitions_by_filter({ ...at, filter: 'n > 1' })).toBe(2);

  const one = await hive.get_partition({ ...at, values: ['a', '01'] });
  expect(one.sd.location).toBe(`file:${root}/p=a/n=01`);
  expect(existsSync(`${root}/p=a/n=01`)).toBe(true);
  expect(await hive.get_partition_by_name({ ...at, name: 'P=a/N=01' })).toEqual(one);
  expect(await hive.get_partition_req({ request: { ...at, values: one.values } })).toEqual({ partition: one });
  expect((await hive.get_partitions(at))[1]).toEqual(one);
});

test('a partition comes back as it was sent, and keeps its serde when the table gets another', async () => {
  const text = storageOf(CLASSES.text, { 'field.delim': '|' });
  const { hive, at, partition, lake, client } = await startPartitioned('p string', { sd: text });
  const parameters = { numRows: '7', numFiles: '-1', transient_lastDdlTime: '5', é: '\0' };
  const sd = { ...storageOf(CLASSES.orc), cols: columns('id int'), location: `file:${lake}/far` };
  const sent = [partition(['own'], { sd, parameters, lastAccessTime: 9 }), partition(['usual'])];
  const { partitions: added } = await hive.add_partitions_req({
    request: { ...at, partitions: sent, ifNotExists: false },
  });
  expect(added[0]).toEqual({ ...sent[0], createTime: expect.any(Number) });
  expect((await client.listPartitions({ name: 't' })).items).toMatchObject([
    { location: `${lake}/far`, format: 'orc', properties: parameters, rows: 7, files: null },
    { name: 'p=usual' },
  ]);

  const table = await hive.get_table(at);
  const cols = columns('id bigint, name string, more int');
  await hive.alter_table({ ...at, table: { ...table, sd: { ...table.sd, ...storageOf(CLASSES.text), cols } } });
  expect(await hive.get_partitions(at)).toEqual([added[0], { ...added[1], sd: { ...added[1].sd, cols } }]);
});

test('changes are all or nothing, and fail with the exceptions that clients expect', async () => {
  const { hive, at, add, partition, names } = await startPartitioned('n int');
  await add(['1']);
  expect(await failure(add(['2'], ['1']))).toMatch(/^AlreadyExists: .*n=1/);
  expect(await failure(add(['2'], ['x']))).toMatch(/^InvalidObject: 'x' is not a valid integer/);
  expect(await failure(add(['2', '3']))).toMatch(/^Meta: .*2 values were given/);
  const stray = [partition(['2']), partition(['3'], { tableName: 'other' })];
  expect(await failure(hive.add_partitions({ partitions: stray }))).toMatch(/^Meta: A partition of default.other/);
  const changed = [partition(['1'], { parameters: { a: 'b' } }), partition(['2'])];
  expect(await failure(hive.alter_partitions({ ...at, partitions: changed }))).toMatch(/^InvalidOperation: .*n=2/);
  const drop = { ...at, parts: { names: ['n=1', 'n=2'] }, ifExists: false };
  expect(await failure(hive.drop_partitions_req({ request: drop }))).toMatch(/^NoSuchObject: .*n=2/);
  const byExpression = { ...at, parts: { expressions: [{ bytes: Buffer.of(1) }] } };
  expect(await failure(hive.drop_partitions_req({ request: byExpression }))).toMatch(/^Meta: .*Drop them by name/);
  expect(await failure(hive.get_partitions_by_filter({ ...at, filter: 'n =' }))).toMatch(/^Meta: .*expected a value/);
  expect(await failure(hive.exchange_partitions())).toMatch(/^InvalidObject: .*never moves a file/);
  expect(await names()).toEqual(['n=1']);
  expect((await hive.get_partitions(at))[0].parameters.a).toBeUndefined();
});

test('the calls of Hive 4 add, alter, rename and drop', async () => {
  const { hive, at, partition, names, root, lake } = await startPartitioned('p string');
  await hive.append_partition_req({ request: { ...at, name: 'p=a' } });
  await hive.append_partition_req({ request: { ...at, values: ['b'] } });
  const again = { ...at, partitions: [partition(['a']), partition(['c'])], ifNotExists: true };
  expect(valuesOf((await hive.add_partitions_req({ request: again })).partitions)).toEqual(['c']);
  const moved = partition(['b'], { sd: { location: `file:${lake}/b` }, parameters: { k: 'v' } });
  await hive.alter_partitions_req({ request: { ...at, partitions: [moved] } });
  const renamed = partition(['z'], { sd: { location: `file:${root}/p=z` } });
  await hive.rename_partition_req({ request: { ...at, values: ['a'], partition: renamed } });
  await hive.drop_partition_req({ request: { ...at, name: 'p=c' } });
  expect(await hive.get_partitions(at)).toMatchObject([
    { values: ['b'], sd: { location: `file:${lake}/b` }, parameters: { k: 'v' } },
    { values: ['z'], sd: { location: `file:${root}/p=a` } },
  ]);
  const dropped = await hive.drop_partitions_req({ request: { ...at, parts: { names: ['p=z', 'p=missing'] } } });
  expect(valuesOf(dropped.partitions)).toEqual(['z']);
  expect(await names()).toEqual(['p=b']);
});

test('partitions that a repair found have the names and values that Hive clients can read', async () => {
  const { hive, catalog, lake, client } = await startHiveServer();
  const properties = { 'format-table.partition-path-only-value': 'true', 'partition.legacy-name': 'true' };
  const name = parseName('table', 'Found');
  await catalog.tables.create(caller, {
    name,
    format: 'parquet',
    layout: layout('Day date'),
    properties,
    location: lake,
  });
  await put(join(lake, '19724/a'));
  await client.repairPartitions({ name: 'Found', dryRun: false });
  const at = { dbName: 'default', tableName: 'found' };
  expect(await hive.get_partition_names(at)).toEqual(['day=2024-01-02']);
  const expected = [{ values: ['2024-01-02'], sd: { location: `file:${lake}/19724`, cols: [{ name: 'id' }] } }];
  expect(await hive.get_partitions_by_names({ ...at, names: ['day=2024-01-02'] })).toMatchObject(expected);
  expect(await hive.get_partitions_by_filter({ ...at, filter: 'day = "2024-01-02"' })).toMatchObject(expected);
  expect(await hive.get_partitions_ps({ ...at, values: ['2024-01-02'] })).toMatchObject(expected);
  await client.alterTable({ name: 'Found', set: { 'metastore.partitioned-table': 'false' } });
  expect(await failure(hive.get_partitions(at))).toMatch(/^Meta: .*metastore.partitioned-table/);
});

test('other calls are answered while a long list is made', async () => {
  const { hive, at, uri, services } = await startPartitioned('n int');
  const drafts = numbered(20_000, (n) => ({ spec: { n: `${n}` } }));
  await services.partitions.registerAll(caller, parseName('table', 't'), [drafts]);
  const other = await connectHive(uri);
  const scan = services.partitions.scan;
  const events = [];
  services.partitions.scan = async function* (...args) {
    other.get_table(at).then(() => events.push('answered'));
    yield* scan(...args);
    events.push('listed');
  };
  expect(await hive.get_partitions(at)).toHaveLength(20_000);
  expect(events).toEqual(['answered', 'listed']);
});

const STATISTICS = {
  id: { longStats: { lowValue: -(2n ** 63n), highValue: 2n ** 63n - 1n, numNulls: 0n, numDVs: 2n } },
  name: { stringStats: { maxColLen: 3n, avgColLen: 1.5, numNulls: 1n, numDVs: 2n, bitVectors: Buffer.of(0, 255) } },
};
const statsObj = columns('id bigint, name string').map(({ name, type }) => ({
  colName: name,
  colType: type,
  statsData: STATISTICS[name],
}));

test('column statistics come back unchanged, follow a rename, and go with their partition or column', async () => {
  const { hive, at, add, partition } = await startPartitioned('p string');
  await add(['a'], ['b']);
  const described = (partName) => ({
    statsDesc: { ...at, isTblLevel: !partName, partName, lastAnalyzed: 7n },
    statsObj,
  });
  await hive.update_table_column_statistics({ statistics: described() });
  await hive.update_partition_column_statistics_req({ request: { statistics: [described('p=a'), described('p=b')] } });
  const missing = hive.update_partition_column_statistics({ statistics: described('p=c') });
  expect(await failure(missing)).toMatch(/^NoSuchObject: .*p=c/);
  const request = { ...at, columns: ['ID', 'name', 'none'], names: ['p=a', 'p=b', 'p=c'] };
  const read = async () => ({ ...(await hive.get_partitions_statistics_req({ request })).partStats });
  expect(await hive.get_table_statistics_req({ request })).toEqual({ tableStats: statsObj });
  expect(await hive.get_partition_column_statistics({ ...at, name: 'p=a', column: 'id' })).toEqual({
    ...described('p=a'),
    statsObj: [statsObj[0]],
  });

  await hive.rename_partition({ ...at, values: ['a'], partition: partition(['c']) });
  await hive.drop_partition({ ...at, values: ['b'] });
  await add(['b']);
  expect(await read()).toEqual({ 'p=c': statsObj });
  await hive.delete_partition_column_statistics({ ...at, name: 'p=c', column: 'id' });
  expect(await read()).toEqual({ 'p=c': [statsObj[1]] });
  await hive.set_aggr_stats_for({ request: { statistics: [described('p=c')], needMerge: true } });
  expect(await read()).toEqual({});

  const table = await hive.get_table(at);
  await hive.alter_table({ ...at, table: { ...table, sd: { ...table.sd, cols: columns('id string, name string') } } });
  expect(await hive.get_table_statistics_req({ request })).toEqual({ tableStats: [statsObj[1]] });
  const other = await partitionedTable(hive, 'other', 'p string');
  expect(await hive.get_table_statistics_req({ request: { ...request, ...other.at } })).toEqual({ tableStats: [] });
});
