import { hasType, invalid } from '../../model/errors.js';
import { nonBlank } from '../../model/properties.js';
import { chunks } from '../../support/chunks.js';
import { ThriftClient } from '../../thrift/client.js';
import { databaseMethods } from '../../thrift/database-methods.js';
import { type Method, ThriftException } from '../../thrift/method.js';
import { partitionMethods } from '../../thrift/partition-methods.js';
import { tableMethods } from '../../thrift/table-methods.js';
import type { Writable } from '../../thrift/types.js';
import type { Levels, SourceCatalog } from './source.js';

const PARTITIONS_PER_CALL = 1000;

function orElse<T>(older: () => Promise<T>): (error: unknown) => Promise<T> {
  return (error) => {
    if (error instanceof ThriftException && error.exception === 'UnknownMethod') return older();
    throw error;
  };
}

export async function openMetastore(uri: string): Promise<SourceCatalog> {
  let connection: Promise<ThriftClient> | undefined = Promise.resolve(await ThriftClient.connect(uri));

  /** Every call only reads, so one that loses its connection is tried once more on a new one. */
  async function call<A, R>(method: Method<A, R>, args: Writable<NoInfer<A>>, again = true): Promise<R> {
    connection ??= ThriftClient.connect(uri);
    const used = connection;
    try {
      return await (await used).call(method, args);
    } catch (error) {
      if (!hasType(error, 'unavailable')) throw error;
      if (connection === used) connection = undefined;
      if (again) return call(method, args, false);
      throw error;
    }
  }

  const named = ([dbName = '']: Levels, tableName: string) => ({ dbName, tableName });
  const partitionNames = (schema: Levels, name: string): Promise<readonly string[]> =>
    call(partitionMethods.get_partition_names, { ...named(schema, name), max: -1 });

  return {
    schemas: async () => (await call(databaseMethods.get_all_databases, {})).map((name) => [name]),
    async schema([name = '']) {
      const { description, locationUri, parameters } = await call(databaseMethods.get_database, { name });
      return {
        comment: nonBlank(description),
        properties: { ...parameters, ...(locationUri && { location: locationUri }) },
      };
    },
    names: ([dbName = '']) => call(tableMethods.get_all_tables, { dbName }),
    async table(schema, name) {
      // Hive 4 has only the first of these calls, and Hive 1 only the second.
      const { table } = await call(tableMethods.get_table_req, { request: named(schema, name) }).catch(
        orElse(async () => ({ table: await call(tableMethods.get_table, named(schema, name)) })),
      );
      return { hive: table };
    },
    countPartitions: async (schema, name) => (await partitionNames(schema, name)).length,
    async *partitions(schema, name) {
      for (const names of chunks(await partitionNames(schema, name), PARTITIONS_PER_CALL)) {
        const some = await call(partitionMethods.get_partitions_by_names, { ...named(schema, name), names });
        if (some.length < names.length) throw invalid('Its partitions changed while they were read. Import it again');
        yield some;
      }
    },
    async close() {
      (await connection?.catch(() => undefined))?.close();
    },
  };
}
