import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { withStandInSpark } from '../maintenance/maintained.js';
import { filesBelow } from '../maintenance/table-builder.js';
import { caller } from '../support/server.js';
import { startUpkeep, writeOld } from './support.js';

const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

test('a location that is nearly all orphans shows as that, and the advice puts it right', async () => {
  const server = await startUpkeep();
  const folder = await server.create('t');
  await server.write('t', [{ name: 'replaced', size: 200_000 }]);
  await server.write('t', [{ name: 'live', size: 100_000 }], { remove: ['replaced'] });
  writeOld(join(folder, 'data/lost'), Buffer.alloc(9_000_000));
  writeOld(join(folder, 'data/writing'), 'abc', 1);
  writeOld(join(folder, '_SUCCESS'), 'a');

  const { storage } = await server.client.getTableHealth({ name: 't', storage: true });
  const thousands = Object.entries(storage).map(([use, { bytes }]) => [
    use,
    bytes > 1000 ? Math.floor(bytes / 100_000) * 100_000 : bytes,
  ]);
  expect(Object.fromEntries(thousands)).toEqual({
    live: 100_000,
    history: 200_000,
    orphans: 9_000_000,
    recentOrphans: 3,
    borrowed: 0,
    other: 1,
  });
  expect(sum(Object.values(storage).map(({ bytes }) => bytes))).toBe(
    sum(filesBelow(folder).map((file) => statSync(join(folder, file)).size)),
  );
  const job = await server.ended((await server.client.runJob({ template: 'builtin-table-health', table: 't' })).run);
  expect(job.result).toMatchObject({ liveBytes: storage.live.bytes, orphansBytes: 9_000_000 });

  const { stdout } = await server.cli('table', 'health', 't');
  expect(stdout).toMatch(/\nlive +5 .*\nhistory +5 .*\norphans +1 +8.6 MiB +97%/);
  await server.cli(.../Orphans: +needed: 1 file .* Run: lakewarden (.*)/.exec(stdout)[1].split(' '));
  expect((await server.cli('table', 'health', 't')).stdout).toMatch(/Orphans: +nothing to run: only 1 file/);
});

test('says why a policy, or the command, cannot do what is needed', async () => {
  const server = await startUpkeep(await withStandInSpark('exit 0', { maxCompactions: 0 }));
  await server.create('t');
  for (const name of 'abcdef') await server.write('t', [name]);
  await server.client.alterTable({ name: 't', set: { 'history.expire.max-snapshot-age-ms': '1' } });
  await server.request('PUT', '/warden/v1/deletions', { paused: true });
  const advice = async () => (await server.cli('table', 'health', 't', '--no-storage')).stdout;
  expect(await advice()).toMatch(/Expiry: +needed: 5 of 6 snapshots can expire. It cannot run: deletions are paused/);

  await server.govern('merge', 'compaction');
  await server.govern('week', 'expiry');
  const text = await advice();
  expect(text).toMatch(
    /Compaction: +needed: .* The policy merge starts no run now: the setting maintenance.maxCompactions is 0/,
  );
  expect(text).toMatch(/Expiry: +needed: .* The policy week starts no run now: deletions are paused/);
  expect(text).not.toContain('sees to it');
});

test('a team’s writer starts, follows and cancels all work inside the server, and nothing else', async () => {
  const server = await startUpkeep({ auth: { enabled: true }, ...(await withStandInSpark('exit 0')) });
  const signIn = async (user, role, name) => {
    await server.client.grantRole({ user, role, kind: 'schema', name });
    const { secret: token } = await server.services.tokens.create(caller, { principal: user, admin: false });
    return createClient({ url: server.url, token });
  };
  for (const name of ['sales', 'other']) await server.client.createSchema({ name });
  const table = 'sales.t';
  await server.create(table, { partitionBy: 'day(at)' });
  const to = await server.write(table, [{ name: 'a', partition: [1] }]);
  const [writer, reader, neighbour] = [
    await signIn('w', 'writer', 'sales'),
    await signIn('r', 'reader', 'sales'),
    await signIn('n', 'writer', 'other'),
  ];
  const forbidden = { type: 'forbidden' };

  const jobs = {
    ...{ 'expire-snapshots': { dry_run: 'true' }, clean: {}, trim: { column: 'at', keep: '1d' }, rollback: { to } },
    ...{ history: {}, health: {}, 'update-stats': {} },
  };
  for (const [job, jobConf] of Object.entries(jobs)) {
    const request = { template: `builtin-table-${job}`, table, jobConf };
    const { id } = (await writer.runJob(request)).run;
    expect(await writer.getJob({ id, waitMs: 20_000 }), job).toMatchObject({ status: 'succeeded', createdBy: 'w' });
    for (const other of [reader, neighbour]) {
      await expect(other.runJob(request)).rejects.toMatchObject(forbidden);
      await expect(other.getJobLog({ id })).rejects.toMatchObject(forbidden);
    }
  }
  await server.client.acquireLock({ table });
  const waiting = (await writer.expireSnapshots({ name: table })).run;
  expect((await writer.cancelJob({ id: waiting.id })).status).toBe('cancelled');

  const onSpark = { template: 'builtin-iceberg-remove-orphan-files', table };
  await expect(writer.runJob(onSpark)).rejects.toMatchObject(forbidden);
  const { run } = await server.client.runJob(onSpark);
  expect(run.jobConf).toMatchObject({ table_identifier: 'sales.t', catalog_uri: `${server.url}/iceberg` });
  await expect(writer.cancelJob({ id: run.id })).rejects.toMatchObject(forbidden);
  expect((await writer.listJobs({ table })).items.map(({ id }) => id)).not.toContain(run.id);
});
