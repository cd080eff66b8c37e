// BENCH_QUICK=1 leaves out the two slow parts: Spark, and the million directories, which need as many free inodes.
import assert from 'node:assert/strict';
import { execFile, spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { CreateBucketCommand, PutObjectCommand, S3Client } from '@aws-sdk/client-s3';
import { startS3Proxy } from '../test/interop/partitions/s3-proxy.js';
import {
  defer,
  median,
  newPostgresSchema,
  percentile,
  report,
  residentMegabytes,
  startServer,
  tempFolder,
  time,
} from './support.js';

const run = promisify(execFile);
const SHARDS = 100;
const ROUNDS = 3;
const day = (index) => new Date(Date.UTC(2000, 0, 1 + index)).toISOString().slice(0, 10);
const ms = (value) => `${Number(value.toPrecision(3))} ms`;
const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));

/** Adds days of 100 shards each, until the tree has `size` partitions. */
function grow(tree, size) {
  for (; tree.size < size; tree.size += SHARDS) {
    const parent = `${tree.root}/dt=${day(tree.size / SHARDS)}`;
    mkdirSync(parent);
    for (let shard = 0; shard < SHARDS; shard++) mkdirSync(`${parent}/shard=${shard}`);
  }
  // Otherwise the first commit would pay for writing the tree to disk.
  spawnSync('sync', ['-f', tree.root]);
}

const find = ({ root }) =>
  time(() => assert.equal(spawnSync('find', [root, '-type', 'd'], { stdio: 'ignore' }).status, 0));

/** A server that has just started, with an empty table at `location`. */
async function serve(location, settings) {
  const server = await startServer(settings);
  const columns = [
    ['id', 'long'],
    ['dt', 'date'],
    ['shard', 'integer'],
  ].map(([name, type]) => ({ name, type, nullable: true }));
  const partitioning = ['dt', 'shard'].map((key) => ({ strategy: 'identity', fieldName: [key] }));
  const response = await fetch(`${server.url}/api/metalakes/default/catalogs/main/schemas/default/tables`, {
    method: 'POST',
    body: JSON.stringify({
      name: 't',
      columns,
      partitioning,
      properties: { format: 'parquet', external: 'true', location },
    }),
  });
  assert.ok(response.ok, await response.text());
  const repair = (found, added) =>
    time(async () => {
      const { totals } = await server.client.repairPartitions({ name: 't', mode: 'SYNC', dryRun: false });
      assert.deepEqual(totals, { found, added, dropped: 0, updated: 0, skipped: 0 });
    });
  return { ...server, repair };
}

/** Medians over new servers, each beside a run of find. The last server stays up. */
async function measure(tree, settings = async () => ({})) {
  const rounds = [];
  for (let round = 0; round < ROUNDS; round++) {
    await rounds.at(-1)?.server.stop();
    const server = await serve(tree.root, await settings());
    rounds.push({
      server,
      find: await find(tree),
      first: await server.repair(tree.size, tree.size),
      repeat: await server.repair(tree.size, 0),
    });
  }
  const of = (field) => median(rounds.map((round) => round[field]));
  return { find: of('find'), first: of('first'), repeat: of('repeat'), server: rounds.at(-1).server };
}

async function againstSpark(tree) {
  const { first } = await measure(tree);
  const python = pathOf('../.interop/partitions/venv/bin/python');
  const { stdout } = await run(python, [pathOf('partitions/spark_repair.py'), tree.root], {
    cwd: await tempFolder(),
    env: { ...process.env, PYSPARK_PYTHON: python },
    maxBuffer: 2 ** 28,
  });
  const spark = JSON.parse(stdout.trim().split('\n').at(-1));
  assert.equal(spark.partitions, tree.size);
  report('10,000: Spark with its Hive metastore / first repair', spark.milliseconds / first, {
    atLeast: 100,
    detail: `${ms(spark.milliseconds)} / ${ms(first)}`,
  });
}

/** `suffix` names the database; the targets are those of the default one. */
function reportAgainstFind({ find, first, repeat }, suffix = '') {
  report(`100,000${suffix}: first repair / find`, first / find, {
    atMost: suffix ? undefined : 2,
    detail: `${ms(first)} / ${ms(find)}`,
  });
  report(`100,000${suffix}: repeat / find`, repeat / find, {
    atMost: suffix ? undefined : 1,
    detail: `${ms(repeat)} / ${ms(find)}`,
  });
}

/** Median times of a page for one day, asked of each server in turn. */
async function pageTimes(sized) {
  const times = sized.map(() => []);
  for (let i = 0; i < 400; i++) {
    for (const [at, [{ client }, size]] of sized.entries()) {
      const where = `dt = DATE '${day((i * 7919) % (size / SHARDS))}'`;
      times[at].push(
        await time(async () => assert.equal((await client.listPartitions({ name: 't', where })).items.length, SHARDS)),
      );
    }
  }
  return times.map(median);
}

async function atAMillion(tree, small) {
  const smallSize = tree.size;
  grow(tree, 1_000_000);
  const server = await serve(tree.root);
  const waits = [];
  let repairing = true;
  const repaired = server.repair(tree.size, tree.size).finally(() => {
    repairing = false;
  });
  const asking = (async () => {
    for (; repairing; await sleep(20))
      waits.push(await time(() => server.client.listPartitions({ name: 't', limit: 1 })));
  })();
  const [first] = await Promise.all([repaired, asking]);
  const repeat = await server.repair(tree.size, 0);
  report('first repair: 1,000,000 / 100,000', first / small.first, { atMost: 12, detail: ms(first) });
  report('repeat: 1,000,000 / 100,000', repeat / small.repeat, { atMost: 12, detail: ms(repeat) });
  report('1,000,000: peak memory', await residentMegabytes(server.pid, 'VmHWM'), { unit: 'MB', atMost: 512 });
  report('1,000,000: longest wait of another request', percentile(waits, 100), {
    unit: 'ms',
    detail: `median ${ms(median(waits))} over ${waits.length}`,
  });
  const [few, many] = await pageTimes([
    [small.server, smallSize],
    [server, tree.size],
  ]);
  report('page filtered on the leading key: 1,000,000 / 100,000', many / few, {
    atMost: 1.2,
    detail: `${ms(many)} / ${ms(few)}`,
  });
}

async function onS3() {
  const {
    TEST_S3_ENDPOINT: endpoint,
    TEST_S3_ACCESS_KEY: accessKeyId,
    TEST_S3_SECRET_KEY: secretAccessKey,
  } = process.env;
  const credentials = { accessKeyId, secretAccessKey };
  const s3 = new S3Client({ endpoint, credentials: { ...credentials }, region: 'us-east-1', forcePathStyle: true });
  const proxy = await startS3Proxy(endpoint);
  defer(proxy.close);
  defer(() => s3.destroy());
  for (const shards of [10, 1100]) {
    const [Bucket, days] = [`partitions-${shards}-${Date.now()}`, [day(0), day(1)]];
    await s3.send(new CreateBucketCommand({ Bucket }));
    const keys = days.flatMap((dt) => Array.from({ length: shards }, (_, shard) => `t/dt=${dt}/shard=${shard}/data`));
    while (keys.length > 0)
      await Promise.all(keys.splice(0, 16).map((Key) => s3.send(new PutObjectCommand({ Bucket, Key, Body: 'x' }))));
    const server = await serve(`s3://${Bucket}/t`, {
      storage: { s3: { ...credentials, region: 'us-east-1', endpoint: proxy.endpoint } },
    });
    proxy.requests.length = 0;
    await server.repair(days.length * shards, days.length * shards);
    report(`S3, ${days.length * shards} partitions below 2 parents`, proxy.requests.length, {
      unit: 'requests',
      atMost: 1 + days.length * Math.ceil(shards / 1000),
    });
  }
}

export default async function partitions() {
  const quick = process.env.BENCH_QUICK === '1';
  const tree = { root: await tempFolder(), size: 0 };
  // Node's own rm takes minutes over a million directories.
  defer(() => run('rm', ['-rf', tree.root]));
  grow(tree, 10_000);
  if (!quick) await againstSpark(tree);
  grow(tree, 100_000);
  const small = await measure(tree);
  reportAgainstFind(small);
  reportAgainstFind(await measure(tree, async () => ({ database: await newPostgresSchema() })), ' on PostgreSQL');
  await onS3();
  if (!quick) await atAMillion(tree, small);
}
