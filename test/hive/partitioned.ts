import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { columns, hiveTable, startHiveServer } from './support.js';

export async function put(file: string, content: string | Buffer = 'x') {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content);
}

/** Creates a table through `hive`, partitioned by keys such as `p string, n int`. */
export async function partitionedTable(hive, tableName: string, keys: string, more = {}) {
  const at = { dbName: more.dbName ?? 'default', tableName };
  await hive.create_table({ table: hiveTable(tableName, { partitionKeys: columns(keys), ...more }) });
  const { sd } = await hive.get_table(at);
  /** As an engine sends one: with a copy of the table's descriptor. */
  const partition = (values: string[], { sd: own = {}, ...rest } = {}) => ({
    ...at,
    values,
    parameters: {},
    sd: { ...sd, location: undefined, ...own },
    ...rest,
  });
  return {
    at,
    sd,
    root: sd.location.replace(/^file:/, ''),
    partition,
    add: (...all: string[][]) => hive.add_partitions({ partitions: all.map((values) => partition(values)) }),
    names: () => hive.get_partition_names(at),
  };
}

/** A server with the table `t`. */
export async function startPartitioned(keys: string, more = {}, injections = {}) {
  const server = await startHiveServer({}, injections);
  return { ...server, ...(await partitionedTable(server.hive, 't', keys, more)) };
}
