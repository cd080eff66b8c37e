// Importing a folder against a loop of `table add`, and a Metastore's partitions against only reading them.
// IMPORT_SCALE=0.05 runs a twentieth of the size, and IMPORT_PARTS=folder,metastore chooses the parts.
import { execFile } from 'node:child_process';
import { copyFile, mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { build } from 'esbuild';
import { startMetastore } from '../test/support/metastore.js';
import { cliPath, defer, report, residentMegabytes, startServer, tempFolder, time } from './support.js';

const SCALE = Number(process.env.IMPORT_SCALE ?? 1);
const [DATASETS, LOOPED, PARTITIONS] = [1000, 50, 100_000].map((full) => Math.ceil(full * SCALE));
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;

async function lakewarden({ url }, ...args) {
  return (await promisify(execFile)(process.execPath, [cliPath, ...args, '--url', url], { maxBuffer: 2 ** 28 })).stdout;
}

function expectIn(output, text) {
  if (!output.includes(text)) throw new Error(`Expected '${text}' in: ${output.slice(-500)}`);
}

async function writeLake(count) {
  const root = await tempFolder();
  for (let i = 0; i < count; i++) {
    await mkdir(join(root, `t${i}`));
    await copyFile(here('../test/adopt/fixtures/orders.parquet'), join(root, `t${i}`, 'a.parquet'));
  }
  return root;
}

async function importLake(count) {
  const [server, root] = [await startServer(), await writeLake(count)];
  const took = await time(async () => {
    expectIn(await lakewarden(server, 'import', root, '--apply'), `${count.toLocaleString('en-US')} added`);
  });
  const peak = await residentMegabytes(server.pid, 'VmHWM');
  await server.stop();
  return { took, peak };
}

async function folder() {
  const [server, root] = [await startServer(), await writeLake(LOOPED)];
  const some = await time(async () => {
    for (let i = 0; i < LOOPED; i++) await lakewarden(server, 'table', 'add', `t${i}`, join(root, `t${i}`));
  });
  const loop = (some / LOOPED) * DATASETS;
  const [small, large] = [await importLake(DATASETS), await importLake(4 * DATASETS)];
  report(`A loop of table add over import, ${DATASETS} datasets`, loop / small.took, {
    atLeast: 10,
    detail: `${seconds(loop)} (from ${LOOPED} of them) and ${seconds(small.took)}`,
  });
  report("The server's peak memory for four times as many", large.peak / small.peak, {
    atMost: 1.25,
    detail: `${large.peak.toFixed(0)} MB and ${small.peak.toFixed(0)} MB`,
  });
}

/** The Thrift client is no export of the package. */
async function loadThrift() {
  const outfile = join(await tempFolder(), 'thrift.mjs');
  const modules = ['thrift/client', 'thrift/table-methods', 'thrift/partition-methods', 'formats/hive/storage'];
  const contents = [...modules, 'import/sources/metastore'].map((path) => `export * from './${path}.ts';`).join('');
  await build({
    stdin: { contents, resolveDir: here('../src') },
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
  });
  return import(outfile);
}

async function metastore() {
  const { ThriftClient, tableMethods, partitionMethods, storageOf, CLASSES, openMetastore } = await loadThrift();
  const { uri, stop } = await startMetastore();
  defer(stop);
  const [client, location] = [await ThriftClient.connect(uri), await tempFolder()];
  defer(() => client.close());
  const events = { dbName: 'default', tableName: 'events' };
  const sd = { ...storageOf(CLASSES.parquet), cols: [{ name: 'id', type: 'bigint' }], location };
  const partitionKeys = [{ name: 'n', type: 'int' }];
  const table = { ...events, sd, partitionKeys, tableType: 'EXTERNAL_TABLE', parameters: { EXTERNAL: 'TRUE' } };
  await client.call(tableMethods.create_table, { table });
  // With statistics given, the Metastore lists no directory.
  const parameters = { numFiles: '1', totalSize: '1000' };
  for (let from = 0; from < PARTITIONS; from += 1000) {
    const partitions = Array.from({ length: Math.min(1000, PARTITIONS - from) }, (_, i) => ({
      ...events,
      values: [String(from + i)],
      sd: { ...sd, location: `${location}/n=${from + i}` },
      parameters,
    }));
    // Without Hadoop's native library, Hive starts a process for each directory that it has to make.
    for (const partition of partitions) await mkdir(partition.sd.location);
    await client.call(partitionMethods.add_partitions, { partitions });
  }

  const source = await openMetastore(uri);
  defer(() => source.close());
  const read = async () => {
    for await (const _ of source.partitions(['default'], 'events'));
  };
  // The first reading warms the Metastore up.
  await read();
  const [reading, server] = [await time(read), await startServer()];
  const importing = await time(async () => {
    expectIn(
      await lakewarden(server, 'import', uri, '--apply'),
      `${PARTITIONS.toLocaleString('en-US')} new partitions`,
    );
  });
  report(`Importing ${PARTITIONS} partitions over reading them`, importing / reading, {
    atMost: 2,
    detail: `${seconds(importing)} and ${seconds(reading)}`,
  });
}

export default async function () {
  const parts = { folder, metastore };
  for (const name of process.env.IMPORT_PARTS?.split(',') ?? Object.keys(parts)) await parts[name]();
}
