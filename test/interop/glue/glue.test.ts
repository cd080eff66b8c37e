import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CreateDatabaseCommand, CreatePartitionCommand, CreateTableCommand, GlueClient } from '@aws-sdk/client-glue';
import { expect, onTestFinished, test } from 'vitest';
import { CLASSES } from '../../../src/formats/hive/storage.js';
import { runImport } from '../../import/support.js';
import { newTable } from '../../maintenance/built-table.js';
import { runCli, startProgram, whenReady } from '../../support/cli.js';
import { python } from '../../support/interop.js';
import { startTestServer } from '../../support/server.js';

test('Glue is imported through paged replies, and only read', async () => {
  const script = fileURLToPath(new URL('paged_moto.py', import.meta.url));
  const moto = startProgram(python('glue'), ['-u', script], { env: { AWS_EC2_METADATA_DISABLED: 'true' } });
  const [endpoint, server] = [await whenReady(moto), await startTestServer()];
  const glue = new GlueClient({
    endpoint,
    region: 'us-east-1',
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
  });
  onTestFinished(() => glue.destroy());
  const stored = (folder) => ({
    Columns: [{ Name: 'id', Type: 'bigint', Comment: 'The key' }],
    Location: join(server.lake, folder),
    InputFormat: CLASSES.parquet.inputFormat,
    OutputFormat: CLASSES.parquet.outputFormat,
    SerdeInfo: { SerializationLibrary: CLASSES.parquet.serde },
  });
  const create = (Name, more) => {
    const TableInput = { Name, TableType: 'EXTERNAL_TABLE', StorageDescriptor: stored(Name), ...more };
    return glue.send(new CreateTableCommand({ DatabaseName: 'sales', TableInput }));
  };
  for (const Name of ['a', 'b', 'sales']) await glue.send(new CreateDatabaseCommand({ DatabaseInput: { Name } }));
  const iceberg = newTable();
  const file = iceberg.write('metadata/00000-a.metadata.json', iceberg.text());
  await create('acid', { Parameters: { transactional: 'true' } });
  await create('events', { Parameters: { table_type: 'ICEBERG', metadata_location: file } });
  await create('orders', { Description: 'Orders', PartitionKeys: [{ Name: 'day', Type: 'int' }] });
  await create('recent', { TableType: 'VIRTUAL_VIEW', ViewOriginalText: 'select 1' });
  const folders = ['orders/day=0', 'orders/day=1', 'orders/day=2', 'orders/day=3', 'elsewhere'];
  for (const [day, folder] of folders.entries()) {
    const PartitionInput = { Values: [String(day)], StorageDescriptor: stored(folder) };
    await glue.send(new CreatePartitionCommand({ DatabaseName: 'sales', TableName: 'orders', PartitionInput }));
  }

  const env = {
    LAKEWARDEN_URL: server.url,
    AWS_ENDPOINT_URL_GLUE: endpoint,
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  const run = () => runImport({ cli: (...args) => runCli(args, { env }) }, 'glue://us-east-1', '--apply');
  expect(await run()).toMatchObject({
    code: 1,
    lines: [
      'add a',
      'add b',
      'add sales',
      'fail sales.acid',
      'add sales.events',
      'add sales.orders',
      'add sales.recent',
    ],
    details: { 'sales.acid': expect.stringContaining('transactional') },
  });
  expect(await server.client.getTable({ name: 'sales.events' })).toMatchObject({ format: 'iceberg' });
  expect(await server.client.getTable({ name: 'sales.orders' })).toMatchObject({
    format: 'parquet',
    comment: 'Orders',
    columns: [{ name: 'id', comment: 'The key' }, { name: 'day' }],
    mirrorOf: 'glue://us-east-1',
  });
  const { items } = await server.client.listPartitions({ name: 'sales.orders' });
  expect(items.map(({ location }) => location)).toEqual(folders.map((folder) => join(server.lake, folder)));
  expect((await run()).lines).toEqual(['fail sales.acid']);

  const calls = moto.output.stdout.trim().split('\n');
  expect(calls).toEqual(expect.arrayContaining(['GetDatabases 2', 'GetTables 2', 'GetPartitions 4']));
  expect(calls.slice(calls.indexOf('GetDatabases 0')).filter((call) => !call.startsWith('Get'))).toEqual([]);
});
