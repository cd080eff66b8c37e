// The built-in jobs through the real spark-submit, with authentication on, on a table that PyIceberg writes.
import { existsSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { startMaintained } from '../../maintenance/maintained.js';
import { jars, python, runPython, sparkHome } from '../../support/interop.js';

const upTo = (count: number) => Array.from({ length: count }, (_, i) => i);

test('a policy compacts on Spark, and then each built-in runs', async () => {
  const server = await startMaintained({
    auth: { enabled: true },
    jobs: { sparkHome: sparkHome('iceberg'), passEnvironment: ['JAVA_TOOL_OPTIONS'] },
    maintenance: {
      icebergJars: jars('iceberg').filter((jar) => jar.includes('spark-runtime')),
      sparkConfigs: {
        'spark.pyspark.python': python('iceberg'),
        'spark.driver.host': '127.0.0.1',
        'spark.driver.bindAddress': '127.0.0.1',
        'spark.sql.shuffle.partitions': 2,
        'spark.ui.enabled': false,
      },
    },
  });
  const { client } = server;
  const writer = (...args: string[]) =>
    runPython('iceberg', fileURLToPath(new URL('writer.py', import.meta.url)), [
      `${server.url}/iceberg`,
      server.token,
      ...args,
    ]);
  const health = () => client.getTableHealth({ name: 'évents' });
  const succeeded = async (run) => {
    const ended = await server.ended(run);
    expect(ended.status, await server.log(run)).toBe('succeeded');
    return ended.result;
  };
  await writer('fill');
  await server.govern('compact', 'compaction', { engine: 'spark' });
  const [first] = await server.runs();
  expect(await succeeded(first)).toMatchObject({ rewrittenDataFiles: 20, addedDataFiles: 4, failedDataFiles: 0 });
  await server.round();
  expect(await server.plan()).toMatchObject([{ action: 'skip', reason: expect.stringMatching(/lone small file/) }]);

  const orphan = join((await server.metadata('évents')).location.replace(/^file:/, ''), 'data', 'orphan.parquet');
  writeFileSync(orphan, '');
  utimesSync(orphan, 0, 0);
  const { where_clause: _, ...required } = first.jobConf;
  expect(Object.keys(required).sort()).toEqual([
    'catalog_name',
    'catalog_type',
    'catalog_uri',
    'table_identifier',
    'warehouse_location',
  ]);
  const builtIn = async (job: string) =>
    succeeded((await client.runJob({ template: `builtin-iceberg-${job}`, jobConf: required, table: 'évents' })).run);
  const before = await health();
  const [expiry, orphans, statistics, manifests] = await Promise.all(
    ['expire-snapshots', 'remove-orphan-files', 'update-stats', 'rewrite-manifests'].map(builtIn),
  );
  expect(expiry).toMatchObject({ deletedDataFiles: 0, deletedManifestLists: 0 });
  expect([orphans, existsSync(orphan)]).toEqual([{ orphanFiles: 1, dryRun: true }, true]);
  expect(statistics).toMatchObject({
    partitions: 4,
    dataFiles: before.total.dataFiles,
    bytes: before.total.bytes,
    stored: true,
  });
  expect(manifests).toEqual({ rewrittenManifests: before.manifests, addedManifests: (await health()).manifests });

  expect((await server.expire('évents', { olderThan: '0' })).result.dataFiles).toBe(20);
  expect(JSON.parse(await writer('read'))).toEqual(upTo(200));
});
