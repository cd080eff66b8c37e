// Lakewarden beside Hive's own Metastore, through one client. Each has its embedded database on disk, or with
// BENCH_HIVE_DATABASE=postgres both have PostgreSQL. Hive takes many minutes for BENCH_HIVE_PARTITIONS=100000.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { startMetastore } from '../test/support/metastore.js';
import { loadClient } from './hive/client.js';
import {
  defer,
  median,
  newPostgresDatabase,
  newPostgresSchema,
  report,
  residentMegabytes,
  startServer,
  tempFolder,
  time,
} from './support.js';

const PARTITIONS = Number(process.env.BENCH_HIVE_PARTITIONS ?? 5000);
const LARGE = Number(process.env.BENCH_HIVE_LARGE ?? 1_000_000);
const SECONDS = Number(process.env.BENCH_HIVE_SECONDS ?? 8);
const ON_POSTGRES = process.env.BENCH_HIVE_DATABASE === 'postgres';
const PER_DAY = 100;
const PER_CALL = 1000;
const CONNECTIONS = 8;
const at = { dbName: 'default', tableName: 'events' };

const day = (number) => new Date(number * 86_400_000).toISOString().slice(0, 10);
const valuesOf = (i) => [day(Math.floor(i / PER_DAY)), String(i % PER_DAY)];

async function startHive() {
  const database = ON_POSTGRES ? await newPostgresDatabase() : 'disk';
  const metastore = await startMetastore({ database });
  defer(metastore.stop);
  return metastore;
}

async function startLakewarden() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await new Promise((closed) => probe.close(closed));
  const server = await startServer({ hive: { port }, database: ON_POSTGRES ? await newPostgresSchema() : undefined });
  return { ...server, uri: `thrift://127.0.0.1:${port}` };
}

async function createTable(hive, parquet, tableName) {
  const cols = Array.from({ length: 10 }, (_, i) => ({ name: `column_${i}`, type: i % 2 ? 'string' : 'bigint' }));
  const sd = { ...parquet, cols, location: `file:${await tempFolder()}` };
  const partitionKeys = [
    { name: 'dt', type: 'string' },
    { name: 'shard', type: 'int' },
  ];
  const table = { ...at, tableName, sd, partitionKeys, tableType: 'EXTERNAL_TABLE', parameters: { EXTERNAL: 'TRUE' } };
  await hive.call('create_table', { table });
  return sd;
}

/** Calls a second, after as long a warm-up. */
async function getTableRate(connections) {
  let calls = 0;
  const work = async (hive, end) => {
    for (const request = hive.prepare('get_table', at); performance.now() < end; calls++) await request.send();
  };
  const round = () => {
    calls = 0;
    const end = performance.now() + SECONDS * 1000;
    return time(() => Promise.all(connections.map((hive) => work(hive, end))));
  };
  await round();
  const milliseconds = await round();
  return (calls / milliseconds) * 1000;
}

/** The median time to the reply's last byte. The reply is then checked to have `count` items. */
async function timeList(hive, method, args, count, runs) {
  const request = hive.prepare(method, { ...at, max: -1, ...args });
  const times = [];
  for (let run = 0; run < runs; run++) times.push(await time(request.send));
  assert.equal(request.result().length, count);
  return median(times);
}

async function measure({ connect, parquet }, { uri, pid, stop }) {
  const connections = await Promise.all(Array.from({ length: CONNECTIONS }, () => connect(uri)));
  const [hive] = connections;
  const sd = await createTable(hive, parquet, at.tableName);
  const rate = await getTableRate(connections);
  let adding = 0;
  for (let first = 0; first < PARTITIONS; first += PER_CALL) {
    const partitions = Array.from({ length: Math.min(PER_CALL, PARTITIONS - first) }, (_, i) => {
      const values = valuesOf(first + i);
      const location = `${sd.location}/dt=${values[0]}/shard=${values[1]}`;
      // Engines write before they register. And without Hadoop's native library, Hive starts a process for each directory
      // that it makes, which would be most of its time.
      mkdirSync(location.slice('file:'.length), { recursive: true });
      return { ...at, values, parameters: {}, sd: { ...sd, location } };
    });
    const request = hive.prepare('add_partitions_req', {
      request: { ...at, partitions, ifNotExists: true, needResult: false },
    });
    adding += await time(request.send);
  }
  const filter = (text, count) => timeList(hive, 'get_partitions_by_filter', { filter: text }, count, 7);
  const times = {
    adding,
    listing: await timeList(hive, 'get_partitions', {}, PARTITIONS, 3),
    'listing the names of': await timeList(hive, 'get_partition_names', {}, PARTITIONS, 3),
    'filtering, by the first key,': await filter(`dt = "${day(1)}"`, PER_DAY),
    'filtering, by the second key,': await filter('shard = 7', PARTITIONS / PER_DAY),
  };
  const memory = await residentMegabytes(pid, 'VmHWM');
  await stop();
  return { rate, times, memory };
}

/** The partitions are registered through SQL, which makes no directories. */
async function filterAtTwoSizes({ connect, parquet }) {
  const { uri, client } = await startLakewarden();
  const hive = await connect(uri);
  const sizes = { small: 1000, large: LARGE };
  for (const [tableName, size] of Object.entries(sizes)) {
    await createTable(hive, parquet, tableName);
    for (let first = 0; first < size; first += 10_000) {
      const specs = Array.from({ length: Math.min(10_000, size - first) }, (_, i) => valuesOf(first + i));
      const clauses = specs.map(([dt, shard]) => `PARTITION (dt = '${dt}', shard = ${shard})`);
      await client.runSql({ statement: `ALTER TABLE ${tableName} ADD ${clauses.join(' ')}` });
    }
  }
  const times = {};
  // The first round warms up.
  for (const [tableName, size] of [...Object.entries(sizes), ...Object.entries(sizes)]) {
    const filter = `dt = "${day(Math.floor(size / PER_DAY / 2))}"`;
    times[tableName] = await timeList(hive, 'get_partitions_by_filter', { tableName, filter }, PER_DAY, 200);
  }
  const detail = `${times.large.toFixed(2)} ms against ${times.small.toFixed(2)} ms`;
  report(`filter on the leading key, ${LARGE} partitions against 1000`, times.large / times.small, {
    atMost: 1.5,
    detail,
  });
}

export default async function benchmark() {
  const client = await loadClient();
  const theirs = await measure(client, await startHive());
  const ours = await measure(client, await startLakewarden());
  const detail = (a, b, unit) => `${Number(a.toPrecision(3))} against Hive's ${Number(b.toPrecision(3))} ${unit}`;
  console.log(ON_POSTGRES ? '  Both on PostgreSQL' : '  On SQLite, and Hive on Derby');
  report('get_table rate', ours.rate / theirs.rate, { atLeast: 5, detail: detail(ours.rate, theirs.rate, 'a second') });
  for (const [what, milliseconds] of Object.entries(ours.times)) {
    report(`speed of ${what} ${PARTITIONS} partitions`, theirs.times[what] / milliseconds, {
      atLeast: what.includes('names') ? undefined : 10,
      detail: detail(milliseconds, theirs.times[what], 'ms'),
    });
  }
  report('peak memory', ours.memory / theirs.memory, {
    atMost: 0.33,
    detail: detail(ours.memory, theirs.memory, 'MB'),
  });
  await filterAtTwoSizes(client);
}
