// Iceberg's own Hive catalogs, beside its REST one.
import { expect, vi } from 'vitest';
import { runPython } from '../../support/interop.js';

export function icebergCatalogs(url: string) {
  const catalog = (name, settings) =>
    Object.entries({ '': 'org.apache.iceberg.spark.SparkCatalog', '.cache-enabled': 'false', ...settings }).map(
      ([key, value]) => [`spark.sql.catalog.${name}${key}`, value],
    );
  return Object.fromEntries([
    ...catalog('ice', { '.type': 'hive' }),
    ...catalog('unlocked', { '.type': 'hive', '.hadoop.iceberg.engine.hive.lock-enabled': 'false' }),
    ...catalog('rest', { '.type': 'rest', '.uri': `${url}/iceberg` }),
    ['spark.sql.extensions', 'org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions'],
  ]);
}

export async function joinsParquetWithIceberg({ sql, client }) {
  await sql(
    "CREATE TABLE people USING parquet AS SELECT 1 AS id, 'Ada' AS name",
    'CREATE TABLE rest.default.clicks AS SELECT 1 AS id, 7 AS clicks',
    'INSERT INTO ice.default.clicks VALUES (1, 8)',
  );
  expect(await sql('SELECT name, clicks FROM people JOIN ice.default.clicks USING (id)')).toEqual(['Ada 7', 'Ada 8']);
  // Without Iceberg, Spark must not take the table's folder for plain files.
  expect(await sql('DESCRIBE spark_catalog.default.clicks')).toEqual(['clicks int null', 'id int null']);
  await expect(sql('SELECT * FROM spark_catalog.default.clicks')).rejects.toThrow();

  await sql(
    'CREATE TABLE ice.default.made AS SELECT 1 AS id',
    'ALTER TABLE ice.default.made ADD COLUMN note string',
    'ALTER TABLE ice.default.made RENAME TO default.kept',
    'CREATE OR REPLACE TABLE ice.default.made AS SELECT 2 AS id',
    'CREATE OR REPLACE TABLE ice.default.made AS SELECT 3 AS id',
    'CREATE VIEW ice.default.seen AS SELECT 1 AS n',
    'CREATE OR REPLACE VIEW ice.default.seen AS SELECT 2 AS n',
  );
  expect(await sql('SELECT * FROM rest.default.kept')).toEqual(['1 null']);
  expect(await sql('SELECT * FROM rest.default.made, rest.default.seen')).toEqual(['3 2']);
  expect(await sql('SHOW TABLES IN ice.default')).toEqual(
    ['clicks', 'kept', 'made'].map((name) => `default ${name} false`),
  );
  expect(await sql('SHOW VIEWS IN ice.default')).toEqual(['default seen false']);
  await sql('DROP TABLE ice.default.kept');
  await client.undropTable({ name: 'kept' });
  expect(await sql('SELECT id FROM ice.default.kept')).toEqual(['1']);
}

export async function losesNoSnapshotAmongWriters({ sql, uri, url, request, services }) {
  const retries = "'commit.retry.num-retries' = '50', 'commit.retry.max-wait-ms' = '300'";
  await sql(`CREATE TABLE ice.default.shared (id BIGINT) TBLPROPERTIES (${retries})`);
  const path = '/iceberg/v1/main/namespaces/default/tables/shared';
  let [writing, fromSpark, changes] = [true, 0, 0];
  const python = Promise.all([
    runPython('hive', 'writer.py', ['append', uri, '1000', '8']),
    runPython('hive', 'writer.py', ['append', `${url}/iceberg`, '2000', '8']),
  ]).finally(() => {
    writing = false;
  });
  const spark = async () => {
    while (fromSpark < 6 || (writing && fromSpark < 20))
      await sql(`INSERT INTO ${fromSpark % 2 ? 'ice' : 'unlocked'}.default.shared VALUES (${fromSpark++})`);
  };
  // A REST commit gets in just before every third swap, so that the Hive clients lose races on any machine.
  const swap = services.iceberg.swapPointer.bind(services.iceberg);
  const swaps = vi.spyOn(services.iceberg, 'swapPointer').mockImplementation(async (...call) => {
    if (swaps.mock.calls.length % 3 === 1) {
      const updates = [{ action: 'set-properties', updates: { [`change-${changes++}`]: 'made' } }];
      await request('POST', path, { requirements: [], updates });
    }
    return swap(...call);
  });
  await Promise.all([python, spark()]).finally(() => swaps.mockRestore());

  const total = fromSpark + 16;
  expect(await sql('SELECT count(*), count(DISTINCT id) FROM ice.default.shared')).toEqual([`${total} ${total}`]);
  const { metadata } = (await request('GET', path)).body;
  expect(metadata.snapshots).toHaveLength(total);
  expect(Object.values(metadata.properties).filter((value) => value === 'made')).toHaveLength(changes);
  const lost = /^lakewarden_request_duration_seconds_count\{route="THRIFT alter_table\w*",status="409"\}/m;
  expect((await request('GET', '/metrics')).text).toMatch(lost);
}
