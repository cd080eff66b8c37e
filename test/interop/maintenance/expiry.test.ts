// Our upkeep against Spark's, and the jobs' script against awkward values, in one Spark session.

import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { conflict } from '../../../src/model/errors.js';
import { parseName } from '../../../src/model/names.js';
import { startMaintained } from '../../maintenance/maintained.js';
import { filesBelow } from '../../maintenance/table-builder.js';
import { createBucket, listKeys, s3Settings } from '../../support/interop.js';
import { caller } from '../../support/server.js';
import { borrowingTests } from './borrowing.js';
import { convertingTests } from './converting.js';
import { connect, startSpark } from './spark-session.js';
import { upkeepTests } from './upkeep.js';

let scratch: string;
let spark: ReturnType<typeof startSpark>;
beforeAll(() => {
  scratch = mkdtempSync(join(tmpdir(), 'lakewarden-spark-'));
  spark = startSpark(scratch);
});
afterAll(async () => {
  await spark.stop();
  rmSync(scratch, { recursive: true, force: true });
});

async function run(...statements: string[]) {
  for (const statement of statements) await spark.sql(statement);
}

/** Rows by snapshot id. */
async function readEverySnapshot(table: string) {
  const ids = (await spark.sql(`select snapshot_id from ${table}.snapshots`)).flat();
  const rows = await spark.sql(
    ids
      .map((id) => `select '${id}', sort_array(collect_list(id)) from ${table} version as of ${id}`)
      .join(' union all '),
  );
  return Object.fromEntries(rows);
}

const cases = [
  {
    name: 'position deletes and partition statistics in format version 2',
    definition:
      "partitioned by (region) tblproperties ('write.delete.mode' = 'merge-on-read', 'write.manifest.compression-codec' = 'zstd')",
    codec: 'zstandard',
    extra: (_, catalog) => spark.sql(`call ${catalog}.system.compute_partition_stats('default.t')`),
    freed: { deleteFiles: true, statisticsFiles: true },
  },
  {
    name: 'deletion vectors and equality deletes in format version 3',
    definition: "tblproperties ('format-version' = '3', 'write.delete.mode' = 'merge-on-read')",
    codec: 'deflate',
    extra: (table) => spark.deleteByEquality(table, 2),
    freed: { deleteFiles: true, statisticsFiles: true },
  },
  {
    name: 'copy-on-write in format version 1',
    definition: "tblproperties ('format-version' = '1', 'write.manifest.compression-codec' = 'snappy')",
    codec: 'snappy',
    extra: async () => {},
    freed: { deleteFiles: false, statisticsFiles: true },
  },
];

test.each(cases)('both leave the same files: branches, tags, $name', async ({ definition, codec, extra, freed }) => {
  const server = await startMaintained();
  const catalog = await connect(spark, server);
  const t = `${catalog}.default.t`;
  const insert = (from: number, into = t) =>
    `insert into ${into} select id, if(id % 2 = 0, 'eu', 'us') from range(${from}, ${from + 6}, 1, 1)`;
  const analyze = `call ${catalog}.system.compute_table_stats('default.t')`;
  await run(
    `create table ${t} (id int, region string) ${definition}`,
    insert(0),
    `delete from ${t} where id = 1`,
    analyze,
  );
  await run(`alter table ${t} create tag release`, `insert overwrite ${t} values (1, 'eu'), (2, 'eu'), (3, 'eu')`);
  await run(`delete from ${t} where id = 3`, analyze);
  await extra(t, catalog);
  await run(`alter table ${t} create tag brief`, `insert overwrite ${t} values (7, 'us'), (8, 'us')`);
  await run(`alter table ${t} create branch audit with snapshot retention 2 snapshots`);
  await run(insert(10, `${t}.branch_audit`), `delete from ${t}.branch_audit where id = 10`, insert(20));
  await run(`insert overwrite ${t} values (30, 'eu')`, analyze);
  const cutoff = new Date().toISOString();
  await run(insert(40), `delete from ${t} where id = 40`);
  const { refs, location } = await server.metadata('t');
  await server.commit('t', { action: 'set-snapshot-ref', 'ref-name': 'brief', ...refs.brief, 'max-ref-age-ms': 1 });

  const folder = location.replace(/^file:/, '');
  const manifest = filesBelow(folder).find((file) => file.endsWith('-m0.avro'));
  expect(readFileSync(join(folder, manifest), 'latin1')).toContain(codec);
  const copy = join(server.lake, 'copy');
  const name = parseName('table', 't');
  const { metadataLocation } = await server.services.iceberg.tables.load(caller, name);
  const rowsBefore = await readEverySnapshot(t);
  cpSync(folder, copy, { recursive: true });
  const state = async () => {
    const metadata = await server.metadata('t');
    const files = filesBelow(folder).map((file) => file.replace(/-[\w-]+\.metadata\.json$/, ''));
    return { files, refs: metadata.refs, snapshots: metadata.snapshots, statistics: metadata.statistics };
  };

  const counts = await spark.job(
    'expire-snapshots',
    '--catalog',
    catalog,
    '--table',
    'default.t',
    '--older-than',
    cutoff,
    '--stream-results',
  );
  const afterSpark = await state();

  // Manifests hold absolute paths, so the copy takes the original's place.
  await server.request('DELETE', '/iceberg/v1/main/namespaces/default/tables/t');
  rmSync(folder, { recursive: true });
  cpSync(copy, folder, { recursive: true });
  await server.services.iceberg.register(caller, name, metadataLocation);
  const { result } = await server.expire('t', { olderThan: cutoff });

  expect(await state()).toEqual(afterSpark);
  expect(result).toMatchObject({
    ...{ expiredRefs: 1, dataFiles: counts.deletedDataFiles, manifests: counts.deletedManifestFiles },
    ...{ manifestLists: counts.deletedManifestLists, statisticsFiles: counts.deletedStatisticsFiles },
    deleteFiles: counts.deletedPositionDeleteFiles + counts.deletedEqualityDeleteFiles,
  });
  expect({ deleteFiles: result.deleteFiles > 0, statisticsFiles: result.statisticsFiles > 0 }).toEqual(freed);
  expect(result.dataFiles).toBeGreaterThan(0);
  const rowsAfter = await readEverySnapshot(t);
  expect(Object.keys(rowsAfter)).toHaveLength(5);
  expect(rowsBefore).toMatchObject(rowsAfter);
});

test('on S3, exactly the files that Spark still knows are left', async () => {
  const bucket = await createBucket();
  const server = await startMaintained({ storage: { s3: s3Settings() } });
  const t = `${await connect(spark, server)}.default.t`;
  await run(`create table ${t} (id int, region string) partitioned by (region) location 's3://${bucket}/t'`);
  await run(`insert into ${t} values (1, 'a b+c/é'), (2, 'us')`, `delete from ${t} where id = 1`);
  expect((await server.expire('t', { olderThan: '0' })).result).toMatchObject({ expiredSnapshots: 1, dataFiles: 1 });
  const known = await spark.sql(
    `select file_path from ${t}.all_files union select path from ${t}.all_manifests union select manifest_list from ${t}.snapshots`,
  );
  const stored = (await listKeys(bucket)).filter((key) => !key.endsWith('.metadata.json'));
  expect(stored.map((key) => `s3://${bucket}/${key}`).sort()).toEqual(known.flat().sort());
  expect(await spark.sql(`select id from ${t}`)).toEqual([[2]]);
});

test('quotes and backslashes reach Spark as text, and both sides name and measure partitions alike', async () => {
  const server = await startMaintained({ maintenance: { icebergJars: ['/unused.jar'], maxCompactions: 0 } });
  const catalog = await connect(spark, server);
  const leaf = "`it's \\ é`";
  const t = `${catalog}.default.${leaf}`;
  await run(`create table ${t} (s string, \`a'b\` string, ts timestamp, at timestamp, n timestamp_ntz, d date, m decimal(9, 2), l bigint)
    partitioned by (s, truncate(2, \`a'b\`), hours(ts), at, n, days(d), m, truncate(10, l), bucket(4, l))`);
  const awkward = `('x\\') -- \\\\ \\u0024{env:HOME} é', 'a%c', timestamp '2026-01-01 00:10:00', timestamp '2026-01-01 00:00:00.25',
    timestamp_ntz '1969-12-31 23:59:59.5', date '2026-02-03', -0.05, -3)`;
  const insert = `insert into ${t} values ${awkward}, (${Array(8).fill('null')})`;
  await run(insert, insert, `alter table ${t} drop partition field m`, insert);
  const job = (name: string, ...flags: string[]) =>
    spark.job(name, '--catalog', catalog, '--table', `default.${leaf}`, ...flags);

  const path = `/api/metalakes/default/objects/table/${encodeURIComponent(`main.default.${leaf}`)}/statistics`;
  const stored = async () => {
    const { partitionStatistics } = (await server.request('GET', `${path}/partitions`)).body;
    const all = [{ partitionName: '', ...(await server.request('GET', path)).body }, ...partitionStatistics];
    return all.map(({ partitionName, statistics }) => [
      partitionName,
      statistics.map(({ name, value }) => [name, Number(value).toPrecision(12)]),
    ]);
  };
  expect(await job('update-stats')).toMatchObject({ partitions: 3, dataFiles: 6, stored: true });
  const fromSpark = await stored();
  const own = await server.ended(
    (await server.client.runJob({ template: 'builtin-table-update-stats', jobConf: { table: leaf } })).run,
  );
  expect([own.result.partitions, await stored()]).toEqual([3, fromSpark]);

  await run(insert);
  await server.govern('compact', 'compaction', {
    engine: 'spark',
    maxPartitionNum: 1,
    rewriteOptions: { 'min-input-files': '2' },
  });
  const rewrite = async () => {
    const [{ jobConf }] = await server.plan();
    return job('rewrite-data-files', '--where', jobConf.where_clause, '--options', jobConf.options);
  };
  const rowsBefore = await spark.sql(`select * from ${t} order by s`);
  // Each clause selects the four files of one value, two under each spec, and none of the other's.
  expect([(await rewrite()).rewrittenDataFiles, (await rewrite()).rewrittenDataFiles]).toEqual([4, 4]);
  expect(await spark.sql(`select * from ${t} order by s`)).toEqual(rowsBefore);
  await expect(job('rewrite-data-files', '--options', JSON.stringify({ "a'\\": "\\', 'b" }))).rejects.toThrow("[a'\\]");
  await expect(job('expire-snapshots', '--stream-results', 'perhaps')).rejects.toThrow('must be true or false');
});

test('a rewrite that loses every commit says what to raise, and succeeds once that is raised', async () => {
  const server = await startMaintained();
  const catalog = await connect(spark, server);
  const t = `${catalog}.default.busy`;
  await run(
    `create table ${t} (id int) tblproperties ('commit.retry.max-wait-ms' = '100')`,
    ...[1, 2].map((id) => `insert into ${t} values (${id})`),
  );
  const data = join((await server.metadata('busy')).location.replace(/^file:/, ''), 'data');
  const filesBefore = filesBelow(data);
  const commit = vi.spyOn(server.services.iceberg, 'commit');
  const rewriteLosingFive = () => {
    for (let i = 0; i < 5; i++) commit.mockRejectedValueOnce(conflict('branch main has changed'));
    const flags = ['--catalog', catalog, '--table', 'default.busy', '--options', '{"min-input-files": 2}'];
    return spark.job('rewrite-data-files', ...flags);
  };

  await expect(rewriteLosingFive()).rejects.toThrow(/^[^\n]*raise the table property commit.retry.num-retries/);
  expect(filesBelow(data)).toEqual(filesBefore);
  await run(`alter table ${t} set tblproperties ('commit.retry.num-retries' = '5')`);
  expect(await rewriteLosingFive()).toMatchObject({ rewrittenDataFiles: 2, addedDataFiles: 1 });
});

test.each([
  ['http://127.0.0.1:80/iceberg', 'secret'],
  ['https://lake.example/iceberg', 'secret'],
  ['http://127.0.0.1:8090/iceberg', null],
  ['https://lake.example.example/iceberg', null],
  ['/iceberg', null],
])('the script’s choice of token for %s is %s', async (url, token) => {
  const ours = { LAKEWARDEN_URL: 'http://127.0.0.1:80', CATALOG_URI_SETTING: 'https://lake.example/iceberg' };
  expect(await spark.tokenFor(url, { ...ours, LAKEWARDEN_TOKEN: 'secret' })).toBe(token);
});

describe('upkeep', () => upkeepTests(() => spark));
describe('borrowed files', () => borrowingTests(() => spark));
describe('converted tables', () => convertingTests(() => spark));
