import { onTestFinished } from 'vitest';
import { CLASSES, storageOf } from '../../src/formats/hive/storage.js';
import { ThriftClient } from '../../src/thrift/client.js';
import { databaseMethods } from '../../src/thrift/database-methods.js';
import { lockMethods } from '../../src/thrift/lock-methods.js';
import { otherMethods } from '../../src/thrift/other-methods.js';
import { partitionMethods } from '../../src/thrift/partition-methods.js';
import { statisticsMethods } from '../../src/thrift/statistics-methods.js';
import { tableMethods } from '../../src/thrift/table-methods.js';
import { startTestServer } from '../support/server.js';

export const allMethods = {
  ...databaseMethods,
  ...tableMethods,
  ...lockMethods,
  ...partitionMethods,
  ...statisticsMethods,
  ...otherMethods,
};

/** A connection that has each method as a function: `await hive.get_table({ dbName, tableName })`. */
export async function connectHive(uri: string, options = {}) {
  const client = await ThriftClient.connect(uri, options);
  onTestFinished(() => client.close());
  const call = (method) => [method.name, (args = {}) => client.call(method, args)];
  return { client, ...Object.fromEntries(Object.values(allMethods).map(call)) };
}

/** A test server with a Hive port, and a connection to it. */
export async function startHiveServer(settings = {}, injections = {}) {
  const server = await startTestServer({ ...settings, hive: { port: 0, ...settings.hive } }, injections);
  const uri = server.services.hive.uri();
  return { ...server, uri, hive: await connectHive(uri) };
}

/** `id int, name string` as Hive's columns. */
export function columns(text: string) {
  return text.split(', ').map((column) => ({ name: column.split(' ')[0], type: column.split(' ')[1] }));
}

/** A managed Parquet table in `default`, as an engine would send it. */
export function hiveTable(tableName: string, { sd = {}, ...more } = {}) {
  return {
    dbName: 'default',
    tableName,
    tableType: 'MANAGED_TABLE',
    partitionKeys: [],
    parameters: {},
    sd: { ...storageOf(CLASSES.parquet), cols: columns('id bigint, name string'), ...sd },
    ...more,
  };
}

/** What a call fails with, as `NoSuchObject: message`. */
export function failure(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => 'no failure',
    (error) => `${error.exception ?? error.type}: ${error.message}`,
  );
}

/** The lock that Iceberg's clients take for a commit. */
export function lockRequest(dbName: string, tableName: string) {
  return { request: { components: [{ type: 3, level: 2, dbName, tableName }], user: 'u', host: 'h', agent: 'test' } };
}
