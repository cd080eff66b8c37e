import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MIB, newTable, smallFiles } from './built-table.js';
import { startMaintained, withStandInSpark } from './maintained.js';

async function start(settings = {}) {
  const server = await startMaintained(settings);
  const table = newTable({ partitioned: true });
  table.ref('v1', table.commit({ add: [{ name: 'big', region: 'us', size: 500 * MIB }], daysAgo: 10 }));
  table.commit({ add: ['old'], daysAgo: 9 });
  const add = [
    ...smallFiles(6, { region: 'eu', size: MIB }),
    ...smallFiles(1, { region: 'eu', size: MIB, content: 'equality' }),
  ];
  table.commit({ add, remove: ['old'] });
  await server.register('t', table);
  return { server, old: join(table.location, 'data/old') };
}

test('table health shows files by partition, snapshots, and what to do', async () => {
  const { server } = await start(await withStandInSpark('exit 0'));
  await server.govern('year', 'expiry', { olderThan: '365d' });
  const { stdout } = await server.cli('table', 'health', 't');
  expect(stdout).toMatch(
    /Snapshots: +3, from 2.*\nBranches: +main\nTags: +v1\n.*\nDelete files: +0 by position, 1 by equality/,
  );
  expect(stdout).toMatch(
    /region=eu +6 +1 +7 +7 MiB +1 MiB +60\nregion=us +1 +0 +0 +500 MiB .*\n\(total\) +7 +1 +7 +507 MiB/,
  );
  expect(stdout).toMatch(
    /Compaction: +needed: 6 data files and 1 delete file in 1 partition can be compacted.*Run: lakewarden table compact default.main.default.t/,
  );
  expect(stdout).toMatch(/Expiry: +nothing to run: nothing is due to expire before/);
  const cut = JSON.parse((await server.cli('table', 'health', 't', '--limit', '1', '--json')).stdout);
  expect(cut).toMatchObject({
    partitionCount: 2,
    partitions: [{ partition: 'region=eu' }],
    advice: [{ needed: true }, { policy: 'year' }, { type: 'orphans' }],
  });

  await server.commit('t', { action: 'set-properties', updates: { 'history.expire.max-ref-age-ms': '7d' } });
  const { advice } = await server.client.getTableHealth({ name: 't' });
  expect(advice[1].reason).toContain("max-ref-age-ms must be a whole number, not '7d'");
});

test('table expire previews, then deletes', async () => {
  const { server, old } = await start();
  const preview = await server.cli('table', 'expire', 't', '--older-than', '2d', '--dry-run');
  expect([preview.stdout, existsSync(old)]).toEqual([expect.stringContaining(`Would delete: ${old}`), true]);
  const done = await server.cli('table', 'expire', 't', '--retain-last', '1');
  expect([done.code, done.stderr, existsSync(old)]).toEqual([
    0,
    expect.stringContaining('expiredSnapshots=1 expiredRefs=0 dataFiles=1'),
    false,
  ]);
  expect(await server.cli('table', 'expire', 't', '--older-than', '7')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('such as 7d'),
  });
});

test('table compact fills in the connection keys, holds the lock, and reports the counts', async () => {
  const script =
    'for i in $(seq 1200); do [ -e released ] && break; sleep 0.05; done; echo \'lakewarden-result: {"addedDataFiles":1}\'';
  const { server } = await start(await withStandInSpark(script, { catalogUri: 'http://127.0.0.1:9/iceberg' }));
  const compacting = server.cli(
    'table',
    'compact',
    't',
    '--sort-order',
    'id',
    '--option',
    'min-input-files=2',
    '--parameter',
    'spark_master=local',
  );
  await expect.poll(async () => (await server.client.listLocks({})).items).toHaveLength(1);
  newTable().write(join(server.settings.jobs.sparkHome, 'released'));
  expect(await compacting).toMatchObject({ code: 0, stderr: expect.stringContaining('addedDataFiles=1') });
  expect((await server.runs())[0].jobConf).toMatchObject({
    ...{ table_identifier: 'default.t', catalog_uri: 'http://127.0.0.1:9/iceberg', where_clause: '' },
    ...{ strategy: 'sort', sort_order: 'id', options: '{"min-input-files":"2"}', spark_master: 'local' },
  });
  await expect(server.client.compactTable({ name: 't', jobConf: { table_identifier: 'db.other' } })).rejects.toThrow(
    'The server fills in',
  );
});

test('a policy is created, previewed, changed, enabled, detached and deleted', async () => {
  const { server, old } = await start();
  const policy = (...args) => server.cli('policy', ...args);
  expect((await policy('create', 'week', 'expiry', 'older-than=7d', 'retain_last=5', '--disabled')).stdout).toMatch(
    /olderThan: +7d\nretainLast: +5/,
  );
  expect((await policy('attach', 'week', '--schema', 'default')).stdout).toContain('schema default.main.default: week');
  await policy('alter', 'week', 'interval=2h', '--unset', 'retain-last');
  const [plan, shown, listed, notOwn, usage] = await Promise.all([
    policy('plan'),
    policy('show', 'week', '--json'),
    policy('list', '--table', 't'),
    policy('detach', 'week', '--table', 't'),
    policy('attach', 'week'),
  ]);
  expect(plan.stdout).toMatch(
    /default.main.default.t +week +skip +the policy is disabled; 1 of 3 snapshots can expire/,
  );
  expect(JSON.parse(shown.stdout)).toMatchObject({ attachedTo: [{ kind: 'schema' }] });
  expect(JSON.parse(shown.stdout).content).toEqual({ olderThan: '7d', interval: '2h' });
  expect(listed.stdout).toMatch(/week +expiry +false +true/);
  expect([notOwn.code, usage.code, existsSync(old)]).toEqual([1, 2, true]);

  await policy('enable', 'week');
  await expect.poll(() => existsSync(old)).toBe(false);
  expect((await policy('detach', 'week', '--schema', 'default')).stdout).toContain(': none');
  expect([(await policy('delete', 'week')).code, (await policy('run')).stdout]).toEqual([0, 'Nothing is due.\n']);
  await expect(server.client.deletePolicy({ name: 'week' })).rejects.toMatchObject({ type: 'not-found' });
});
