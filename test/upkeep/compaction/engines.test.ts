import { expect, it } from 'vitest';
import { DuckDb } from '../../../src/iceberg/upkeep/compaction/duckdb.js';
import { withStandInSpark } from '../../maintenance/maintained.js';
import { tempFolder } from '../../support/database.js';
import { column, identity, range, realTable } from './real-table.js';

const SERVER = 'builtin-table-compact';
const SPARK = 'builtin-iceberg-rewrite-data-files';

it('gives Spark what the server cannot or should not do, and says why', async () => {
  const table = await realTable({
    settings: { ...(await withStandInSpark('exit 0')), compaction: { maxSize: '10KB' } },
  });
  const { client } = table.server;
  const queue = async (options = {}, name = 't') => {
    const { run, warnings } = await client.compactTable({ name, ...options });
    await table.server.ended(run);
    return { ...run, why: warnings.join() };
  };
  expect(await queue()).toMatchObject({ template: SERVER, why: '' });
  expect(await queue({ engine: 'spark', targetSize: '1MB' })).toMatchObject({
    template: SPARK,
    jobConf: { options: '{"target-file-size-bytes":"1048576"}' },
  });
  for (const options of [{ where: 'id > 0' }, { sortOrder: 'id' }, { options: { 'min-input-files': '2' } }]) {
    expect((await queue(options)).template).toBe(SPARK);
  }
  expect((await queue({ engine: 'server', options: { 'min-input-files': '2' } })).template).toBe(SERVER);

  const fixed = await realTable({ server: table.server, fields: [column(1, 'c', 'fixed[4]')] });
  expect(await queue({}, fixed.name)).toMatchObject({ template: SPARK, why: expect.stringContaining('type fixed[4]') });
  await table.rows(0, 5000);
  expect(await queue()).toMatchObject({ template: SPARK, why: expect.stringContaining('compaction.maxSize') });
  await table.rows(0, 1, { format: 'ORC' });
  expect((await queue()).why).toContain('ORC');
});

it('refuses a request that no engine can take, before it is queued', async () => {
  const { server } = await realTable();
  for (const [options, message] of [
    [{ engine: 'server', where: 'id > 0' }, 'Only Spark takes a condition'],
    [{ engine: 'spark', partitions: ['a=1'] }, 'Use where in place of partitions'],
    [{ options: { 'partial-progress.enabled': 'true' } }, 'maintenance.icebergJars'],
    [{ options: { 'min-input-file': '2' } }, 'Only Spark takes the option min-input-file.'],
    [{ targetSize: '256' }, "needs a unit: write 256MB, or 256B for bytes, not '256'"],
    [{ targetSize: 'large' }, "such as 256MB, not 'large'"],
    [{ targetSize: '1MB', options: { 'target-file-size-bytes': '5' } }, 'not both'],
    [{ targetSize: '1MB', options: { 'max-file-size-bytes': '5' } }, 'must lie between'],
  ]) {
    await expect(server.client.compactTable({ name: 't', ...options })).rejects.toThrow(message);
  }
  expect(await server.runs()).toEqual([]);
});

it('lets a policy work through a table that is past the size, in several runs without Spark', async () => {
  const table = await realTable({ spec: [identity(2, 'region')], settings: { compaction: { maxSize: '3KB' } } });
  const { server } = table;
  for (const i of range(0, 10)) await table.rows(i, i + 1, { region: `r${i % 2}`, partition: [`r${i % 2}`] });
  const created = await server.cli(
    'policy',
    'create',
    'tidy',
    'compaction',
    'target-size=256MB',
    '--option',
    'min-file-size-bytes=1048576',
  );
  expect(created.stdout).toMatch(/targetSize:? +256MB/);
  expect(created.stdout).toMatch(/minDataFileMse:? +19.2 MiB squared/);
  expect(created.stdout).toContain('min-file-size-bytes=1 MiB');
  await server.client.changeAttachments({ kind: 'catalog', name: 'main', attach: ['tidy'] });
  for (const _ of range(0, 3)) await server.round();
  expect(await server.runs()).toMatchObject(
    ['r0', 'r1'].map((region) => ({
      template: SERVER,
      status: 'succeeded',
      jobConf: { target_size: '256MB', partitions: `["region=${region}"]` },
    })),
  );
  expect(await table.files()).toHaveLength(2);

  const asked = await server.cli('table', 'compact', 't', '--engine', 'server', '--partition', 'region=r7', '--json');
  expect(asked.stderr).toContain('No partition with files is region=r7');
  expect(JSON.parse(asked.stdout).jobConf.target_size).toBe('256MB');
});

it('keeps DuckDB within its folder and its memory', async () => {
  const folder = await tempFolder();
  const duckdb = new DuckDb({ folder, memory: 64 * 2 ** 20, threads: 1, spill: 2 ** 20 }, new AbortController().signal);
  try {
    await expect(duckdb.query(`COPY (SELECT 1) TO '${await tempFolder()}/x.csv'`)).rejects.toThrow('Permission Error');
    await expect(duckdb.query('SELECT len(list(i)) FROM range(50000000) t(i)')).rejects.toThrow('Out of Memory');
  } finally {
    await duckdb.close();
  }
  await expect(duckdb.query('SELECT 1')).rejects.toThrow('The DuckDB process ended with SIGKILL');
});
