import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLASSES, storageOf } from '../../src/formats/hive/storage.js';
import { described, tree } from '../adopt/support.js';
import { columns, failure, hiveTable, startHiveServer } from './support.js';

const named = (tableName) => ({ dbName: 'default', tableName });
const sparkSchema = (...fields) =>
  JSON.stringify({
    type: 'struct',
    fields: fields.map(([name, type]) => ({ name, type, nullable: true, metadata: {} })),
  });

test("a table of Spark's has its true columns, is repaired like any other, and comes back as it was sent", async () => {
  const { hive, client, cli, request } = await startHiveServer();
  const schema = sparkSchema(['Id', 'long'], ['at', 'timestamp_ntz'], ['Day', 'date']);
  const parameters = {
    'spark.sql.sources.provider': 'CSV',
    'spark.sql.sources.schema.numParts': '2',
    'spark.sql.sources.schema.part.0': schema.slice(0, 30),
    'spark.sql.sources.schema.part.1': schema.slice(30),
    'spark.sql.sources.schema.partCol.0': 'Day',
    transient_lastDdlTime: '5',
    comment: 'Visits',
    team: 'web',
  };
  const sd = { ...storageOf(CLASSES.sparkOnly, { Header: 'true' }), cols: columns('col array<string>') };
  await hive.create_table({ table: hiveTable('visits', { sd, parameters, partitionKeys: columns('day date') }) });

  const table = await client.getTable({ name: 'visits' });
  expect(table).toMatchObject({ format: 'csv', comment: 'Visits', partitionedBy: ['Day'] });
  expect(table.properties).toMatchObject({ team: 'web', 'csv.include-header': 'true' });
  expect(described(table.columns)).toBe('Id long, at timestamp(6), Day date');
  const paimon = await request('GET', '/paimon/v1/default.main/databases/default/tables/visits');
  expect(paimon.body.schema.fields.map(({ name }) => name)).toEqual(['Id', 'at', 'Day']);
  expect(await hive.get_table(named('visits'))).toMatchObject({ sd, parameters });

  mkdirSync(join(table.location, 'Day=2026-01-01'));
  await cli('partition', 'repair', 'visits', '--apply');
  expect((await cli('sql', 'SHOW PARTITIONS visits')).stdout).toContain('Day=2026-01-01');

  const updates = [{ '@type': 'addColumn', fieldName: ['note'], type: 'string' }];
  await request('PUT', '/api/metalakes/default/catalogs/main/schemas/default/tables/visits', { updates });
  expect(await hive.get_schema(named('visits'))).toEqual(columns('id bigint, at timestamp, note string, day date'));
  const after = (await hive.get_table(named('visits'))).parameters;
  expect(after['spark.sql.sources.schema']).toContain('"note"');
  expect(after['spark.sql.sources.schema.numParts']).toBeUndefined();
});

test('any other table, and a view, is stored and returned unchanged', async () => {
  const { hive, client, lake } = await startHiveServer();
  const sd = {
    ...storageOf(
      { serde: 'com.example.Serde', inputFormat: 'com.example.In', outputFormat: 'com.example.Out' },
      { 'field.delim': '\0' },
    ),
    location: `file:${lake}/a%20b`,
    cols: [{ name: 'u', type: 'uniontype<int,string>', comment: 'Either' }, ...columns('m map<string,struct<a:int>>')],
    numBuckets: 4,
    bucketCols: ['u'],
    sortCols: [{ col: 'u', order: 1 }],
    skewedInfo: { skewedColNames: ['u'], skewedColValues: [['1']], skewedColValueLocationMaps: [[['1'], 'x']] },
  };
  const parameters = { EXTERNAL: 'TRUE', format: 'own', location: 'here', transient_lastDdlTime: '1' };
  const common = { owner: 'etl', lastAccessTime: 0, retention: 3, rewriteEnabled: false };
  const table = hiveTable('odd', {
    ...common,
    sd,
    parameters,
    tableType: 'EXTERNAL_TABLE',
    partitionKeys: columns('k int'),
  });
  const texts = { viewOriginalText: 'SELECT 1', viewExpandedText: 'SELECT `1`', tableType: 'VIRTUAL_VIEW' };
  const view = hiveTable('seen', { ...common, ...texts, parameters: { 'view.x': '1', transient_lastDdlTime: '1' } });
  for (const each of [table, view]) {
    await hive.create_table_req({ request: { table: each } });
    const shown = await hive.get_table_req({ request: named(each.tableName) });
    expect(shown.table).toEqual({ ...each, createTime: expect.any(Number) });
    const changed = { ...shown.table, owner: 'ana', parameters: { ...each.parameters, added: '1' } };
    await hive.alter_table_req({ request: { ...named(each.tableName), table: changed } });
    expect(await hive.get_table(named(each.tableName))).toEqual(changed);
  }
  expect(described((await client.getTable({ name: 'odd' })).columns)).toBe(
    'u uniontype<int,string>, m map<string, struct<a: integer>>, k integer',
  );
  expect((await client.listTables({})).items.map(({ kind, format }) => `${kind} ${format}`)).toEqual([
    'table hive',
    'view hive',
  ]);
  await expect(client.createTable({ name: 't', format: 'hive', columns: 'a int' })).rejects.toThrow(
    'created by an engine',
  );
});

test('lists by pattern, type and filter, and hides what no Hive client can read', async () => {
  const { hive, client } = await startHiveServer();
  await hive.create_table({ table: hiveTable('t_1', { parameters: { tier: 'gold', comment: 'One' } }) });
  await hive.create_table({ table: hiveTable('tx1', { tableType: 'VIRTUAL_VIEW', owner: 'ana' }) });
  await client.addTable({ name: 'Upper', location: tree({ 'a.csv': 'a\n1\n' }) });
  await client.createTable({ name: 'vectors', format: 'lance' });
  const dbName = 'default';
  expect(await hive.get_all_tables({ dbName })).toEqual(['t_1', 'tx1', 'upper']);
  expect(await hive.get_tables({ dbName, pattern: 'T_*|up.*' })).toEqual(['t_1', 'upper']);
  expect(await hive.get_tables_by_type({ dbName, pattern: '*', tableType: 'EXTERNAL_TABLE' })).toEqual(['upper']);
  expect(await hive.get_table_meta({ dbPattern: 'd*', pattern: '*', tableTypes: ['MANAGED_TABLE'] })).toEqual([
    { ...named('t_1'), tableType: 'MANAGED_TABLE', comments: 'One' },
  ]);
  const filtered = (filter) => hive.get_table_names_by_filter({ dbName, filter, limit: -1 });
  expect(await filtered('hive_filter_field_params__tier like "g.*" or hive_filter_field_owner__ = "ana"')).toEqual([
    't_1',
    'tx1',
  ]);
  expect(await filtered("hive_filter_field_params__tier <> 'x' and hive_filter_field_owner__ = 'ana'")).toEqual([]);
  expect(await failure(filtered('tier = 1'))).toMatch(/^InvalidOperation: Cannot read the table filter/);

  const many = await hive.get_table_objects_by_name({ dbName, tableNames: ['T_1', 't_1', 'none', 'vectors', 'tx1'] });
  expect(many.map(({ tableName }) => tableName)).toEqual(['t_1', 'tx1']);
  expect(await failure(hive.get_table(named('vectors')))).toMatch(/^NoSuchObject/);
  expect(await failure(hive.drop_table({ ...named('vectors'), deleteData: true }))).toMatch(/^NoSuchObject/);
  expect(await failure(hive.create_table({ table: hiveTable('vectors') }))).toMatch(/^AlreadyExists/);
});

test('names match in any letter case, and a clash is an error', async () => {
  const { hive, client } = await startHiveServer();
  const create = (name) => client.createTable({ name, format: 'parquet', columns: 'a int' });
  await client.createSchema({ name: 'Sales' });
  await client.createSchema({ name: 'Sales:EU' });
  for (const name of ['Sales.Orders', 'Sales:EU.Übersicht']) await create(name);
  const orders = { dbName: 'SALES', tableName: 'oRDERS' };
  expect(await hive.get_table(orders)).toMatchObject({ dbName: 'sales', tableName: 'orders' });
  expect(await hive.get_table({ dbName: 'sales:eu', tableName: 'übersicht' })).toMatchObject({ dbName: 'sales:eu' });
  expect(await failure(hive.create_table({ table: hiveTable('orders', { dbName: 'sales' }) }))).toMatch(
    /^AlreadyExists/,
  );
  await hive.alter_table({ ...orders, table: await hive.get_table(orders) });
  expect((await client.listTables({ schema: 'Sales' })).items[0].name).toBe('default.main.Sales.Orders');

  await create('Sales.orders');
  for (const call of [hive.get_table, hive.drop_table]) {
    expect(await failure(call(orders))).toMatch(
      /^Meta: .*Sales.[oO]rders and .*Sales.[oO]rders differ only in letter case/,
    );
  }
  await client.createSchema({ name: 'sales' });
  expect(await failure(hive.get_database({ name: 'sales' }))).toContain('differ only in letter case');
});

test('each error is the exception that clients expect', async () => {
  const { hive } = await startHiveServer();
  for (const name of ['a', 'b']) await hive.create_table({ table: hiveTable(name) });
  const alter = (table) => hive.alter_table({ ...named('a'), table });
  const context = { properties: { expected_parameter_key: 'k', expected_parameter_value: 'v' } };
  for (const [call, expected] of [
    [() => hive.get_fields(named('none')), /^UnknownTable: Table default.main.default.none does not exist/],
    [() => hive.get_fields({ dbName: 'none', tableName: 'a' }), /^UnknownDB/],
    [
      () => hive.create_table({ table: hiveTable('t', { parameters: { transactional: 'true' } }) }),
      /^InvalidObject: t is a transactional/,
    ],
    [
      () => hive.create_table({ table: hiveTable('t', { partitionKeys: columns('id int') }) }),
      /^InvalidObject: .* more than one column/,
    ],
    [
      () => hive.create_table({ table: hiveTable('t', { sd: { location: 'hdfs:/t' } }) }),
      /^InvalidObject: .* unknown storage scheme/,
    ],
    [
      () => hive.create_table_with_constraints({ table: hiveTable('t'), primaryKeys: [{}] }),
      /^InvalidObject: Hive's constraints/,
    ],
    [() => alter(hiveTable('b')), /^InvalidOperation: .*new table default.b already exists/],
    [() => alter(hiveTable('a', { parameters: { EXTERNAL: 'TRUE' } })), /^InvalidOperation: .* external is immutable/],
    [() => alter(hiveTable('a', { sd: storageOf(CLASSES.orc) })), /^InvalidOperation: The format .* cannot change/],
    [() => alter(hiveTable('a', { partitionKeys: columns('k int') })), /^InvalidOperation: The partition keys/],
    [
      () => hive.alter_table_with_environment_context({ ...named('a'), table: hiveTable('a'), context }),
      /^Meta: The table has been modified/,
    ],
    [() => hive.get_function({ dbName: 'default', name: 'f' }), /^NoSuchObject: Function default.f does not exist/],
    [() => hive.open_txns(), /^Application: Transactional Hive tables are not supported/],
  ]) {
    expect.soft(await failure(call())).toMatch(expected);
  }
  expect(await hive.get_all_tables({ dbName: 'default' })).toEqual(['a', 'b']);
});

test('a table that was added keeps its own types and properties through a change by a Hive client', async () => {
  const { hive, client } = await startHiveServer();
  await client.addTable({ name: 't', location: tree({ 'a.csv': 'Id;At\n1;2026-01-01T00:00:00Z\n' }) });
  const before = await client.getTable({ name: 't' });
  const shown = await hive.get_table(named('t'));
  expect(shown).toMatchObject({
    sd: {
      cols: columns('id string, at string'),
      serdeInfo: { serializationLib: CLASSES.csv.serde, parameters: { separatorChar: ';' } },
    },
    parameters: { 'skip.header.line.count': '1', 'spark.sql.sources.provider': 'csv', EXTERNAL: 'TRUE' },
  });
  const sd = { ...shown.sd, cols: [...shown.sd.cols, ...columns('more string')] };
  await hive.alter_table({ ...named('t'), table: { ...shown, sd, parameters: { ...shown.parameters, numRows: '1' } } });
  const after = await client.getTable({ name: 't' });
  expect(described(after.columns)).toBe(`${described(before.columns)}, more string`);
  expect(after.properties).toEqual({ ...before.properties, numRows: '1' });
  const otherSerde = { ...shown, sd: { ...shown.sd, serdeInfo: { ...shown.sd.serdeInfo, parameters: {} } } };
  expect(await failure(hive.alter_table({ ...named('t'), table: otherSerde }))).toContain('follows from its format');
});

test('where an engine would misread a table, it is made to fail', async () => {
  const { hive, client } = await startHiveServer();
  const readers = async (name) => {
    const { sd } = await hive.get_table(named(name));
    return sd.inputFormat === CLASSES.sparkOnly.inputFormat ? 'Spark only' : 'all';
  };
  for (const [i, [files, expected, more]] of [
    [{ 'a.csv': 'a,b\n1,"x,y"\n' }, 'all'],
    [{ 'k=1/a.csv': 'a\n1\n', 'README.md': 'Notes' }, 'all'],
    [{ 'a.csv': 'a,b\n1,"x\ny"\n' }, 'Spark only'],
    [{ 'a.csv': 'a,b\n1,NA\n' }, 'Spark only', { properties: { 'csv.null-literal': 'NA' } }],
    [{ 'a.csv': 'a\n1\n', 'README.md': 'Notes' }, 'Spark only'],
    [{ 'a.json': '{"a":1}\n', 'more/b.json': '{"a":2}\n' }, 'Spark only', { partitionBy: '' }],
    [{ 'a.csv': 'a,b\r\n1,x\n2,y\r\n' }, 'Spark only'],
    [{ 'a.csv': 'a,b\n1,x\n,\n,\n' }, 'csv.quirks'],
    [{ 'k=1/a.csv': 'a,k\n1,1\n' }, 'csv.columns-vary'],
    [{ 'a.csv': 'a;b\n1;1.234,5\n' }, 'csv.number-format'],
    [{ 'a.csv': 'Title\na,b\n1,2\n3,4\n' }, 'csv.skip-lines'],
    [{ 'a.json': '{"a":"10:00"}\n' }, 'no type like time', { columns: 'a time' }],
  ].entries()) {
    await client.addTable({ name: `t${i}`, location: tree(files), ...more });
    expect.soft(await readers(`t${i}`).catch(({ message }) => message), JSON.stringify(files)).toContain(expected);
  }
});

test('a Delta table carries the properties by which engines know it', async () => {
  const { hive, client, lake } = await startHiveServer();
  await client.createTable({ name: 'd', format: 'delta', columns: 'id long', location: join(lake, 'd') });
  expect(await hive.get_table(named('d'))).toMatchObject({
    tableType: 'EXTERNAL_TABLE',
    parameters: { 'spark.sql.sources.provider': 'delta' },
    sd: { serdeInfo: { parameters: { path: `file:${lake}/d` } } },
  });
});

test('odd names of nested fields and of folders reach engines in a form that they read', async () => {
  const { hive, client } = await startHiveServer();
  const shown = async (name, text) => {
    await client.addTable({ name, location: join(tree({ [`${name}/a.json`]: text }), name) });
    return (await hive.get_table(named(name))).sd;
  };
  const spaced = await shown('spaced', '{"s":{"a b":1}}\n');
  expect(spaced).toMatchObject({ cols: [{ type: 'struct<a b:bigint>' }], inputFormat: CLASSES.json.inputFormat });
  expect(spaced.serdeInfo.parameters).not.toHaveProperty('__globPaths__');
  expect(await shown('colon', '{"s":{"a:b":1}}\n')).toMatchObject({
    cols: [{ type: 'struct<a_b:bigint>' }],
    inputFormat: CLASSES.sparkOnly.inputFormat,
  });
  expect((await shown('a[1]', '{"a":1}\n')).serdeInfo.parameters).toMatchObject({ __globPaths__: 'false' });
});
