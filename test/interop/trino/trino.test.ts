import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { put } from '../../hive/partitioned.js';
import { startHiveServer } from '../../hive/support.js';
import { tempFolder } from '../../support/database.js';
import { createBucket, listKeys, s3Settings } from '../../support/interop.js';
import { minioForTrino, startTrino } from '../../support/trino.js';
import { icebergTests } from './iceberg.js';

let trino: Awaited<ReturnType<typeof startTrino>>;
beforeAll(async () => {
  trino = await startTrino();
});
afterAll(() => trino?.stop());

async function start() {
  const server = await startHiveServer({ storage: { s3: s3Settings() } });
  const { sql } = await trino.addCatalog('hive', {
    'hive.metastore.uri': server.uri,
    'hive.metastore-timeout': '2m',
    'hive.security': 'allow-all',
    'hive.temporary-staging-directory-path': await tempFolder(),
    ...minioForTrino(),
  });
  const rows = async (query) => (await sql(query)).map((row) => row.map(String).join(' ')).sort();
  return { ...server, sql, rows };
}

const storages = {
  'local files': async ({ lake }) => ({
    location: `file:${lake}/sales`,
    files: async () =>
      readdirSync(lake, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name)),
  }),
  async MinIO() {
    const bucket = await createBucket();
    return { location: `s3://${bucket}/sales`, files: () => listKeys(bucket) };
  },
};

describe.each(Object.keys(storages))('on %s', (kind) => {
  async function startSchema() {
    const server = await start();
    const { location, files } = await storages[kind](server);
    await server.sql(`CREATE SCHEMA sales WITH (location = '${location}')`);
    return { ...server, files: async (part = '') => (await files()).filter((file) => file.includes(part)) };
  }

  test('Trino creates, fills, prunes, overwrites and drops a partitioned table', async () => {
    const { sql, rows, files, client } = await startSchema();
    await sql(
      "CREATE TABLE sales.t (id bigint, p varchar, day date) WITH (format = 'PARQUET', partitioned_by = ARRAY['p', 'day'])",
    );
    const day = "DATE '2026-01-02'";
    await sql(`INSERT INTO sales.t VALUES (1, 'a', ${day}), (2, 'b/ c}%', ${day}), (3, NULL, NULL)`);
    await sql(`INSERT INTO sales.t VALUES (4, 'a', ${day})`);
    expect(await rows('SELECT id, p FROM sales.t')).toEqual(['1 a', '2 b/ c}%', '3 null', '4 a']);
    expect(await rows("SELECT id FROM sales.t WHERE p = 'b/ c}%'")).toEqual(['2']);
    expect(await rows('SELECT id FROM sales.t WHERE p IS NULL')).toEqual(['3']);
    expect((await client.listPartitions({ name: 'sales.t' })).items.map(({ rows }) => rows)).toEqual([1, 2, 1]);
    expect((await client.repairPartitions({ name: 'sales.t', mode: 'SYNC' })).rows).toEqual([]);

    await sql(`INSERT INTO sales.t VALUES (5, 'a', ${day})`, { insert_existing_partitions_behavior: 'OVERWRITE' });
    expect(await rows("SELECT id FROM sales.t WHERE p = 'a'")).toEqual(['5']);
    expect(await files('/p=a/')).not.toEqual([]);
    await sql("DELETE FROM sales.t WHERE p = 'a'");
    expect(await files('/p=a/day')).toEqual([]);
    await sql(`INSERT INTO sales.t VALUES (6, 'a', ${day})`);
    expect(await rows('SELECT id FROM sales.t')).toEqual(['2', '3', '6']);

    await sql('ANALYZE sales.t');
    expect((await sql('SHOW STATS FOR sales.t')).find(([column]) => column === 'id').slice(-2)).toEqual(['2', '6']);

    await client.alterCatalog({ name: 'main', set: { 'drop-retention': '0' } });
    await sql('DROP TABLE sales.t');
    await expect.poll(() => files('/p=')).toEqual([]);
    await sql('DROP SCHEMA sales');
    expect(await rows('SHOW SCHEMAS')).toEqual(['default', 'information_schema']);
  });

  test('a name that was dropped or renamed can be used again, and an undrop brings the old rows back', async () => {
    const { sql, rows, client } = await startSchema();
    const create = (id) =>
      sql(`CREATE TABLE sales.t WITH (partitioned_by = ARRAY['p']) AS SELECT ${id} AS id, 'x' AS p`);
    await create(1);
    await sql('DROP TABLE sales.t');
    await create(2);
    await sql('ALTER TABLE sales.t RENAME TO sales.renamed');
    await sql('CREATE TABLE sales.t (id integer)');
    await sql('INSERT INTO sales.t VALUES 3, 4');
    await client.undropTable({ name: 'sales.t', as: 'restored' });
    const all = ['restored', 'renamed', 't'].map((name) => `SELECT '${name}', id FROM sales.${name}`);
    expect(await rows(all.join(' UNION ALL '))).toEqual(['renamed 2', 'restored 1', 't 3', 't 4']);
    expect((await sql('SHOW STATS FOR sales.t'))[0].slice(-2)).toEqual(['3', '4']);
    await sql('DELETE FROM sales.t');
    expect(await rows('SELECT id FROM sales.t')).toEqual([]);
  });
});

test('Trino reads adopted tables, and a partition where it lies', async () => {
  const { rows, lake, client } = await start();
  const parquet = readFileSync(new URL('../../partitions/fixtures/three-rows.parquet', import.meta.url));
  await put(`${lake}/parquet/Day=2026-01-01/a.parquet`, parquet);
  await put(`${lake}/csv/a.csv`, 'id,text\n1,"a, ""b"""\n2,c\\d\n');
  await put(`${lake}/json/n=01/a.json`, '{"id": 1, "tags": ["x"]}\n');
  for (const name of ['parquet', 'csv', 'json']) await client.addTable({ name, location: join(lake, name) });
  expect(await rows('SELECT * FROM csv')).toEqual(['1 a, "b"', '2 c\\d']);
  expect(await rows('SELECT id, tags[1] FROM json WHERE n IS NOT NULL')).toEqual(['1 x']);

  const counts = () => rows('SELECT day, count(*) FROM parquet GROUP BY day');
  await put(`${lake}/parquet/Day=2026-01-02/a.parquet`, parquet);
  expect(await counts()).toEqual(['2026-01-01 3']);
  await client.repairPartitions({ name: 'parquet', dryRun: false });
  await put(`${lake}/far/a.parquet`, parquet);
  for (const change of [
    `ADD PARTITION (day = '2026-01-03') LOCATION '${lake}/far'`,
    "PARTITION (day = '2026-01-01') RENAME TO PARTITION (day = '2025-12-31')",
  ]) {
    await client.runSql({ statement: `ALTER TABLE parquet ${change}` });
  }
  expect(await counts()).toEqual(['2025-12-31 3', '2026-01-02 3', '2026-01-03 3']);
});

test("Trino's other formats, views, column changes and partition procedures work", async () => {
  const { sql, rows, lake, client } = await start();
  for (const format of ['AVRO', 'TEXTFILE']) {
    await sql(
      `CREATE TABLE ${format}_t WITH (format = '${format}', partitioned_by = ARRAY['p']) AS SELECT 1 AS id, 2 AS p`,
    );
    await sql(`ALTER TABLE ${format}_t ADD COLUMN more varchar`);
    await sql(`INSERT INTO ${format}_t VALUES (3, 'x', 4)`);
    expect(await rows(`SELECT * FROM ${format}_t`)).toEqual(['1 null 2', '3 x 4']);
  }
  await sql('CREATE VIEW v AS SELECT id FROM avro_t WHERE p = 4');
  await sql("COMMENT ON TABLE avro_t IS 'from Trino'");
  expect(await rows('SELECT * FROM v')).toEqual(['3']);
  expect(await rows('SHOW TABLES')).toEqual(['avro_t', 'textfile_t', 'v']);
  expect((await client.getTable({ name: 'avro_t' })).comment).toBe('from Trino');
  await sql('DROP VIEW v');

  await put(`${lake}/p=a/data`, '7\n');
  await sql(
    `CREATE TABLE outside (id integer, p varchar) WITH (format = 'TEXTFILE', partitioned_by = ARRAY['p'], external_location = 'file:${lake}')`,
  );
  await sql("CALL system.sync_partition_metadata('default', 'outside', 'FULL')");
  await sql("CALL system.create_empty_partition('default', 'avro_t', ARRAY['p'], ARRAY['9'])");
  await sql("CALL system.drop_stats('default', 'avro_t')");
  expect(await rows('SELECT * FROM "avro_t$partitions"')).toEqual(['2', '4', '9']);
  expect(await rows('SELECT count(*) FROM avro_t')).toEqual(['2']);
  expect(await rows('SELECT * FROM outside')).toEqual(['7 a']);
  await sql('DROP TABLE outside');
  expect(existsSync(`${lake}/p=a/data`)).toBe(true);
  await expect(sql('CREATE TABLE acid (id integer) WITH (transactional = true)')).rejects.toThrow('not supported');
});

describe('through /iceberg', () => icebergTests(() => trino));
