// Converted tables in Spark, PyIceberg and DuckDB. They share expiry.test.ts's session.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseName } from '../../../src/model/names.js';
import { startMaintained } from '../../maintenance/maintained.js';
import { filesBelow } from '../../maintenance/table-builder.js';
import { tempFolder } from '../../support/database.js';
import { createBucket, listKeys, runPython, s3Settings } from '../../support/interop.js';
import { caller } from '../../support/server.js';
import { connect, type startSpark } from './spark-session.js';

const name = parseName('table', 't');
const COLUMNS =
  'id long, note string, price decimal(12,2), placed timestamptz, tags list<string>, buyer struct<age: int>, dt date, region string';
const SHOWN = `id, note, cast(price as string), unix_seconds(placed), tags, to_json(buyer), cast(dt as string), region`;
const FILTERS = [
  'true',
  'id >= 20',
  "note = 'n7'",
  'note is null',
  'price > 10.25',
  "placed >= '2026-01-01T00:00:09+00:00'",
  "dt = '2026-01-02'",
  "region = 'a/b %c' and id < 9",
  'region is null',
];

/** As Spark writes by default, with timestamps in the early form, and with narrower types and other cases than the table. */
const select = (from: number, to: number) => `
  select cast(id as int) as Id, if(id % 5 = 0, null, concat('n', id)) as note, cast(id * 1.25 as decimal(6,2)) as price,
    timestamp_seconds(1767225600 + id) as placed, array('x', string(id)) as tags, named_struct('Age', int(id)) as buyer,
    'unused' as extra, date_add(date '2026-01-01', int(id % 2)) as dt, element_at(array('eu', 'a/b %c', null), int(id % 3 + 1)) as region
  from range(${from}, ${to}, 1, 1)`;

export function convertingTests(session: () => ReturnType<typeof startSpark>) {
  const sql = (statement: string) => session().sql(statement);

  async function sparkRows(from: string, filters = FILTERS) {
    const parts = filters.map((where, i) => `select ${i}, ${SHOWN} from ${from} where ${where}`);
    const rows = await sql(`${parts.join(' union all ')} order by 2`);
    const parsed = rows.map((row) => row.with(6, { age: Object.values(JSON.parse(row[6]))[0] }));
    return Object.fromEntries(
      filters.map((where, i) => [where, parsed.filter(([of]) => of === i).map((row) => row.slice(1))]),
    );
  }

  test('every engine reads the same rows, and the table is then appended to, compacted and purged', async () => {
    const s3 = s3Settings();
    const server = await startMaintained({ storage: { s3 } });
    const { client, services, ended } = server;
    const t = `${await connect(session(), server)}.default.t`;
    const [source, apart, bucket] = [await tempFolder(), await tempFolder(), await createBucket()];
    await sql(
      `create table before_convert using parquet partitioned by (dt, region) location '${source}' as ${select(0, 12)}`,
    );
    await sql(`insert into before_convert ${select(12, 24)}`);
    await sql(`alter table before_convert add partition (dt = '2026-01-03', region = 'eu') location '${apart}'`);
    await sql(`insert into before_convert partition (dt = '2026-01-03', region = 'eu')
      select * except (dt, region) from (${select(24, 26)})`);
    const before = await sparkRows('before_convert');
    await sql('drop table before_convert');
    expect(Object.values(before).map((rows) => rows.length)).toEqual([26, 6, 1, 6, 17, 17, 12, 3, 8]);

    // This Spark reaches S3 only through Iceberg, so its files are copied there.
    const location = `s3://${bucket}/t`;
    await client.createTable({ name: 't', format: 'parquet', columns: COLUMNS, partitionBy: 'dt, region', location });
    for (const file of filesBelow(source)) {
      await services.storage.create(`${location}/${file}`, readFileSync(join(source, file)));
    }
    await services.partitions.repair(caller, name, { dryRun: false });
    const elsewhere = `s3://${bucket}/elsewhere`;
    const [lent] = filesBelow(apart).filter((file) => file.endsWith('.parquet'));
    await services.storage.create(`${elsewhere}/${lent}`, readFileSync(join(apart, lent)));
    await services.partitions.register(caller, name, [
      { spec: { dt: '2026-01-03', region: 'eu' }, location: elsewhere },
    ]);
    const run = await ended((await client.convertTable({ name: 't' })).run);
    expect(run.result, run.reason).toMatchObject({ files: 13, rows: 26, partitions: 7 });

    const keys = { S3_ENDPOINT: s3.endpoint, S3_KEY: s3.accessKeyId, S3_SECRET: s3.secretAccessKey };
    const script = join(import.meta.dirname, 'read_converted.py');
    const args = [`${server.url}/iceberg`, await tempFolder(), JSON.stringify(FILTERS)];
    const others = JSON.parse(await runPython('iceberg', script, args, keys));
    expect.soft(others.pyiceberg).toEqual(before);
    expect.soft(others.duckdb).toEqual(before);
    expect.soft(others.planned).toMatchObject({ true: 13, 'id >= 20': 5, "dt = '2026-01-02'": 6 });
    expect.soft(await sparkRows(t)).toEqual(before);

    await sql(`insert into ${t} select * except (extra) from (${select(30, 36)})`);
    const appended = await sparkRows(t, ['true']);
    expect(appended.true).toHaveLength(32);
    const compact = { name: 't', engine: 'server', options: { 'min-input-files': '2' } };
    const compacted = await ended((await client.compactTable(compact)).run);
    expect(compacted.status, compacted.reason).toBe('succeeded');
    expect(await sql(`select count(*) from ${t}.files`)).toEqual([[7]]);
    expect(await sparkRows(t, ['true'])).toEqual(appended);

    await client.dropTable({ name: 't', files: 'purge', now: true });
    await expect.poll(() => listKeys(bucket)).toEqual([`elsewhere/${lent}`]);
  });

  test("milliseconds are refused, since Iceberg's Java reader loses their rows under a filter", async () => {
    const server = await startMaintained();
    const { client, ended } = server;
    const catalog = await connect(session(), server);
    const { location } = await client.createTable({ name: 't', format: 'parquet', columns: 'placed timestamptz' });
    await sql('set spark.sql.parquet.outputTimestampType=TIMESTAMP_MILLIS');
    await sql(`insert overwrite directory '${location}' using parquet select timestamp '2026-01-02' as placed`).finally(
      () => sql('reset spark.sql.parquet.outputTimestampType'),
    );
    await sql(`create table ${catalog}.default.added (placed timestamp)`);
    await sql(`call ${catalog}.system.add_files('default.added', '\`parquet\`.\`${location}\`')`);
    expect(await sql(`select unix_seconds(placed) > 0 from ${catalog}.default.added`)).toEqual([[true]]);
    expect(await sql(`select 1 from ${catalog}.default.added where placed > timestamp '2026-01-01'`)).toEqual([]);
    expect((await ended((await client.convertTable({ name: 't' })).run)).reason).toContain('placed as timestamp_tz(3)');
    expect(existsSync(join(location, 'metadata'))).toBe(false);
  });
}
