import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { columns, failure, hiveTable, startHiveServer } from '../hive/support.js';
import { runImport } from './support.js';

/** The old catalog is a server of ours too, with `sales.orders` in three partitions, `sales.people` and a view. */
async function startBoth() {
  const [old, server] = [await startHiveServer(), await startHiveServer()];
  const orders = { dbName: 'sales', tableName: 'orders' };
  const create = (name, more = {}) =>
    old.hive.create_table({
      table: hiveTable(name, {
        dbName: 'sales',
        parameters: { EXTERNAL: 'TRUE', comment: `All ${name}`, team: 'a' },
        sd: { location: join(old.lake, name) },
        ...more,
      }),
    });
  const partition = (day, location) => ({ ...orders, values: [day], sd: { location }, parameters: { numRows: '1' } });
  const addDay = (day, location) => old.hive.add_partition({ partition: partition(day, location) });
  await old.hive.create_database({ database: { name: 'sales', description: 'Sales', parameters: { a: 'b' } } });
  await create('orders', { partitionKeys: columns('day string') });
  await create('people');
  await create('recent', { tableType: 'VIRTUAL_VIEW', parameters: {}, sd: {}, viewOriginalText: 'select 1' });
  await addDay('1');
  await addDay('a/b');
  await addDay('3', join(old.lake, 'elsewhere'));
  const run = (...flags) => runImport(server, old.uri, '--schema', 'sales', ...flags);
  const partitionsOf = async ({ client }) =>
    (await client.listPartitions({ name: 'sales.orders' })).items.map(({ name, location }) => [name, location]);
  return { old, server, orders, create, partition, addDay, run, partitionsOf };
}

test('mirrors follow their source at each run, until they are taken over', async () => {
  const { old, server, orders, partition, addDay, run, partitionsOf } = await startBoth();
  const added = ['add sales', 'add sales.orders', 'add sales.people', 'add sales.recent'];
  const first = { code: 0, lines: added, details: { 'sales.orders': '3 new partitions' } };
  expect(await run()).toMatchObject(first);
  expect(await run('--apply')).toMatchObject(first);
  expect(await partitionsOf(server)).toEqual(await partitionsOf(old));
  expect(await server.client.getSchema({ name: 'sales' })).toMatchObject({ comment: 'Sales', properties: { a: 'b' } });
  const mirror = await server.client.getTable({ name: 'sales.orders' });
  expect(mirror).toMatchObject({ comment: 'All orders', properties: { team: 'a' }, mirrorOf: old.uri, owned: false });
  expect((await run('--apply')).lines).toEqual([]);

  await addDay('4');
  await old.hive.drop_partition({ ...orders, values: ['1'], deleteData: false });
  await old.hive.alter_partition({ ...orders, partition: partition('3', join(old.lake, 'moved')) });
  await old.client.alterTable({ name: 'sales.orders', set: { team: 'b' } });
  await old.client.alterTable({ name: 'sales.people', newName: 'staff' });
  await old.client.alterTable({ name: 'sales.recent', comment: 'New' });
  const followed = {
    code: 0,
    lines: ['remove sales.people', 'update sales.orders', 'update sales.recent', 'add sales.staff'],
    details: { 'sales.orders': 'properties, 1 new partition, 1 changed partition, 1 removed partition' },
  };
  expect(await run()).toMatchObject(followed);
  expect(await run('--apply')).toMatchObject(followed);
  expect(await partitionsOf(server)).toEqual(await partitionsOf(old));
  expect(await server.client.getTable({ name: 'sales.orders' })).toMatchObject({
    id: mirror.id,
    properties: { team: 'b' },
  });

  expect((await run('--take-over', '--include', 'sales.orders', '--apply')).lines).toEqual(['take-over sales.orders']);
  await server.client.alterTable({ name: 'sales.orders', set: { team: 'ours' } });
  await expect(server.client.alterTable({ name: 'sales.staff', comment: 'x' })).rejects.toThrow('is a mirror');
  expect((await run('--apply')).lines).toEqual([]);
  await addDay('5');
  expect(await run('--apply')).toMatchObject({ code: 1, lines: ['fail sales.orders'] });
  expect((await server.client.getTable({ name: 'sales.orders' })).properties.team).toBe('ours');
}, 120_000);

test('a mirror is refused every change, through every protocol, and can be dropped without its files', async () => {
  const { server, orders, partition, run } = await startBoth();
  await run('--apply');
  const { hive, client, request } = server;
  const name = 'sales.orders';
  const gravitino = '/api/metalakes/default/catalogs/main/schemas/sales/tables/orders';
  const text = async (reply) => (await reply).text;
  const table = await hive.get_table(orders);
  const { defaults, overrides } = (await request('GET', '/paimon/v1/config?warehouse=main')).body;
  const paimon = { ...defaults, ...overrides };
  const attempts = [
    () => failure(hive.alter_table({ ...orders, table })),
    () => failure(hive.add_partition({ partition: partition('9') })),
    () => failure(hive.drop_partition({ ...orders, values: ['1'], deleteData: true })),
    () => failure(hive.drop_table({ ...orders, deleteData: true })),
    () => failure(client.dropTable({ name, files: 'purge' })),
    () => failure(client.repairPartitions({ name, dryRun: false })),
    () => failure(client.runSql({ statement: `ALTER TABLE ${name} ADD PARTITION (day = '9')` })),
    () => failure(client.convertTable({ name })),
    () => text(request('PUT', gravitino, { updates: [{ '@type': 'setProperty', property: 'a', value: 'b' }] })),
    () => text(request('DELETE', `${gravitino}?purge=true`)),
    () => text(request('DELETE', `/paimon/v1/${paimon.prefix}/databases/sales/tables/orders`)),
  ];
  for (const attempt of attempts)
    expect(await attempt(), String(attempt)).toContain('is a mirror of a table in thrift://');
  expect((await client.dropTable({ name })).locations).toMatchObject([{ files: 'kept' }]);
}, 60_000);

test('a taken name, a taken location and a source that fails midway are named, and the rest goes on', async () => {
  const { old, server, run, partitionsOf } = await startBoth();
  await server.client.createSchema({ name: 'sales' });
  const own = await server.client.createTable({ name: 'sales.recent', format: 'csv', columns: 'id int' });
  await server.client.createTable({
    name: 'other',
    format: 'csv',
    columns: 'id int',
    location: join(old.lake, 'people'),
  });
  for (const flags of [[], ['--apply']]) {
    expect(await run(...flags)).toMatchObject({
      code: 1,
      lines: ['update sales', 'add sales.orders', 'fail sales.people', 'fail sales.recent'],
      details: {
        'sales.people': expect.stringContaining('overlaps'),
        'sales.recent': expect.stringContaining('name is taken'),
      },
    });
  }
  expect(await server.client.getTable({ name: 'sales.recent' })).toEqual(own);

  let failsAt = 'get_partitions_by_names';
  const proxy = createServer((socket) => {
    const upstream = connect(Number(new URL(old.uri).port), '127.0.0.1');
    socket.on('data', (bytes) => (failsAt && bytes.includes(failsAt) ? socket.destroy() : upstream.write(bytes)));
    socket.on('error', () => {}).on('close', () => upstream.destroy());
    upstream.on('error', () => {}).pipe(socket);
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  const second = await startHiveServer();
  const through = (...flags) =>
    runImport(second, `thrift://127.0.0.1:${proxy.address().port}`, '--schema', 'sales', '--apply', ...flags);
  expect(await through('--take-over', '--exclude', 'people')).toMatchObject({
    code: 1,
    lines: ['add sales', 'fail sales.orders', 'take-over sales.recent'],
  });
  failsAt = 'get_all_tables';
  expect((await through()).lines).toEqual(['fail sales']);
  failsAt = '';
  expect((await through()).lines).toEqual(['update sales.orders', 'add sales.people']);
  expect(await partitionsOf(second)).toEqual(await partitionsOf(old));
}, 120_000);
