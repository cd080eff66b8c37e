// Compaction in the server against the Spark job and a warm Spark session, and its memory on a table ten times the size.
// COMPACTION_SHARE=0.1 makes every table a tenth of its size.
import { deepStrictEqual } from 'node:assert';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { linkSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { DuckDBInstance } from '@duckdb/node-api';
import { TableBuilder } from '../test/maintenance/table-builder.js';
import { call, sparkSettings, succeeded } from './maintenance/spark.js';
import { defer, percentile, report, residentMegabytes, startServer, tempFolder, time } from './support.js';

const SHARE = Number(process.env.COMPACTION_SHARE ?? 1);
const COLUMNS = {
  id: ['long', 'i'],
  region: ['string', "['eu', 'us', 'apac', 'latam'][CAST(hash(i) % 4 AS INT) + 1]"],
  at: ['timestamptz', "TIMESTAMPTZ '2026-01-01' + to_microseconds(CAST(i * 1000 + hash(i + 1) % 1000 AS BIGINT))"],
  amount: ['double', '(hash(i + 2) % 100000) / 100'],
  session: ['string', 'md5(CAST(i AS VARCHAR))'],
};
const megabytes = (bytes) => `${(bytes / 1e6).toFixed(1)} MB`;
const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(2)} s`;

async function writeFiles(count, rows) {
  const folder = await tempFolder();
  const duckdb = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const names = Object.keys(COLUMNS);
  const select = names.map((name) => `${COLUMNS[name][1]} AS "${name}"`);
  const options = `COMPRESSION zstd, WRITE_BLOOM_FILTER false, FIELD_IDS {${names.map((name, i) => `"${name}": ${i + 1}`)}}`;
  const files = Array.from({ length: Math.ceil(count * SHARE) }, (_, i) => ({
    path: join(folder, `${i}.parquet`),
    rows,
  }));
  const writer = async (first) => {
    const connection = await duckdb.connect();
    for (let i = first; i < files.length; i += 2) {
      await connection.run(
        `COPY (SELECT ${select} FROM range(${i * rows}, ${(i + 1) * rows}) t(i)) TO '${files[i].path}' (${options})`,
      );
    }
  };
  await Promise.all([writer(0), writer(1)]);
  duckdb.closeSync();
  return files;
}

/** One commit for each file, as a stream writes them. Each commit links to its file `copies` times. */
async function register({ url }, name, files, copies = 1) {
  const table = new TableBuilder(join(await tempFolder(), name), {
    properties: { 'write.parquet.compression-codec': 'zstd' },
  });
  const fields = Object.entries(COLUMNS).map(([column, [type]], i) => ({
    id: i + 1,
    name: column,
    type,
    required: false,
  }));
  Object.assign(table.metadata, {
    'last-column-id': fields.length,
    schemas: [{ type: 'struct', 'schema-id': 0, fields }],
  });
  mkdirSync(join(table.location, 'data'), { recursive: true });
  for (const [i, file] of files.entries()) {
    const add = Array.from({ length: copies }, (_, copy) => {
      const path = join(table.location, 'data', `${i}-${copy}.parquet`);
      linkSync(file.path, path);
      return { name: path, path, size: statSync(path).size, records: file.rows };
    });
    table.commit({ add });
  }
  await call(`${url}/iceberg/v1/main/namespaces/default/register`, { name, 'metadata-location': table.save() });
}

async function measure(server, name, files, compact, copies = 1) {
  await register(server, name, files, copies);
  const totals = async () => (await server.client.getTableHealth({ name, storage: false })).total;
  const before = await totals();
  const took = await time(() => compact(name));
  const after = await totals();
  deepStrictEqual([after.rows, after.dataFiles <= 10], [before.rows, true]);
  return { took, bytes: after.bytes, label: `${before.dataFiles} files of ${megabytes(before.bytes)}` };
}

const onEngine =
  ({ client }, engine) =>
  async (name) =>
    succeeded(client, (await client.compactTable({ name, engine })).run);

function warmSpark({ url, settings: { maintenance } }) {
  const python = maintenance.sparkConfigs['spark.pyspark.python'];
  const settings = {
    ...maintenance.sparkConfigs,
    'spark.master': 'local[*]',
    'spark.ui.showConsoleProgress': 'false',
    'spark.driver.extraClassPath': maintenance.icebergJars.join(':'),
    'spark.sql.extensions': 'org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions',
    'spark.sql.catalog.lake': 'org.apache.iceberg.spark.SparkCatalog',
    'spark.sql.catalog.lake.type': 'rest',
    'spark.sql.catalog.lake.uri': `${url}/iceberg`,
  };
  const script = fileURLToPath(new URL('../test/interop/maintenance/spark_session.py', import.meta.url));
  const child = spawn(python, [script, JSON.stringify(settings)], { stdio: ['pipe', 'pipe', 'ignore'] });
  const closed = once(child, 'close');
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const stop = async () => {
    child.stdin.end();
    await closed;
  };
  defer(stop);
  async function compact(name) {
    child.stdin.write(`${JSON.stringify(['sql', `call lake.system.rewrite_data_files('default.${name}')`])}\n`);
    for (let line = await lines.next(); !line.done; line = await lines.next()) {
      if (line.value.startsWith('reply: {"value"')) return;
      if (line.value.startsWith('reply: ')) throw new Error(line.value);
    }
    throw new Error('Spark ended');
  }
  return { compact, stop };
}

async function againstSpark(cases) {
  const server = await startServer(sparkSettings());
  const results = [];
  for (const [i, { files }] of cases.entries()) {
    const ours = await measure(server, `ours_${i}`, files, onEngine(server, 'server'));
    results.push({ ours, job: await measure(server, `job_${i}`, files, onEngine(server, 'spark')) });
  }
  const spark = warmSpark(server);
  await measure(server, 'warm_up', cases[0].files, spark.compact);
  for (const [i, { files, atLeast }] of cases.entries()) {
    const { ours, job } = results[i];
    const warm = await measure(server, `warm_${i}`, files, spark.compact);
    const against = (other) => `${seconds(other.took)} against ${seconds(ours.took)}`;
    report(`${ours.label}, Spark job / in the server`, job.took / ours.took, { atLeast, detail: against(job) });
    report(`${ours.label}, warm Spark session / in the server`, warm.took / ours.took, { detail: against(warm) });
    report(`${ours.label}, the server's output / Spark's`, ours.bytes / job.bytes, {
      atMost: 1.1,
      detail: megabytes(ours.bytes),
    });
  }
  await spark.stop();
  await server.stop();
}

async function tenTimes(files) {
  const server = await startServer();
  const { client, pid } = server;
  const latencies = [];
  let child = 0;
  async function compactWatched(name) {
    let running = true;
    const run = onEngine(
      server,
      'server',
    )(name).finally(() => {
      running = false;
    });
    const watch = async () => {
      while (running) {
        latencies.push(await time(() => client.listTables({})));
        const [id] = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ');
        child = Math.max(child, id ? await residentMegabytes(id, 'VmHWM').catch(() => 0) : 0);
        await sleep(20);
      }
    };
    await Promise.all([run, watch()]);
  }
  const { took, label } = await measure(server, 'large', files, compactWatched, 10);
  const own = await residentMegabytes(pid, 'VmHWM');
  deepStrictEqual(child > 0, true);
  const detail = `server ${Math.round(own)} MB, DuckDB ${Math.round(child)} MB, in ${seconds(took)}`;
  report(`${label}, peak memory`, own + child, { unit: 'MB', atMost: 1500, detail });
  report(`${label}, slowest other request meanwhile`, Math.max(...latencies), {
    unit: 'ms',
    detail: `of ${latencies.length}; 99% within ${Math.round(percentile(latencies, 99))} ms`,
  });
}

export default async function () {
  const [small, large] = [await writeFiles(200, 1150), await writeFiles(500, 16_500)];
  await againstSpark([
    { files: small, atLeast: 15 },
    { files: large, atLeast: 5 },
  ]);
  await tenTimes(large);
}
