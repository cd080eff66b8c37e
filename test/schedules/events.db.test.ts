import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { matches } from '../../src/jobs/schedules/matching.js';
import { endOfQuiet } from '../../src/jobs/schedules/watcher.js';
import { gated, startJobs } from '../jobs/server.js';
import { scratch, script, shell } from '../jobs/support.js';
import { newTable, smallFiles } from '../maintenance/built-table.js';
import { startMaintained } from '../maintenance/maintained.js';
import { echo, schedulesOf } from './support.js';

const adding = (table, value) => `ALTER TABLE ${table} ADD IF NOT EXISTS PARTITION (k = '${value}')`;

async function watching(server) {
  const { client, services } = server;
  await client.registerTemplate({ template: echo, ifNotExists: true });
  const schedules = schedulesOf(server);
  return {
    ...server,
    ...schedules,
    table: (name) => client.createTable({ name, format: 'csv', columns: 'id int, k string', partitionBy: 'k' }),
    add: (table, value) => client.runSql({ statement: adding(table, value) }),
    /** The schedule, once every event so far has been passed on. */
    async settled(name) {
      const end = await services.feed.end();
      const read = () => services.db.sql.selectFrom('schedule_feed').selectAll().executeTakeFirstOrThrow();
      await expect.poll(async () => (await read()).position).toBeGreaterThanOrEqual(end);
      return schedules.show(name);
    },
    async expectIdle(name, runs) {
      const { nextAt, runs: all } = await this.settled(name);
      expect({ nextAt, runs: all.length }).toEqual({ nextAt: undefined, runs });
    },
  };
}

const start = async (settings) => watching(await startJobs({}, {}, settings));

test('a partition that lands starts a job, through a repair policy and a schedule alone', async () => {
  const server = await start({ maintenance: { interval: '100ms' } });
  const { client } = server;
  const { location } = await server.table('clicks');
  await client.createPolicy({ name: 'landing', type: 'partition-sync', content: { interval: '100ms' } });
  await client.changeAttachments({ kind: 'table', name: 'clicks', attach: ['landing'] });
  await server.create('load', 'echo', { watch: 'clicks', quiet: '0' });
  const repairs = async () => (await client.listJobs({ table: 'clicks', status: 'succeeded' })).items.length;
  await expect.poll(repairs).toBeGreaterThan(0);
  await server.expectIdle('load', 0);

  mkdirSync(join(location, 'k=a'), { recursive: true });
  writeFileSync(join(location, 'k=a', 'part-0.csv'), '1\n');
  expect(await server.until('load', ['succeeded'])).toMatchObject([{ cause: 'event' }]);
  await expect.poll(repairs).toBeGreaterThan((await repairs()) + 1);
  await server.expectIdle('load', 1);
});

test('each event starts the quiet period afresh, and a burst has one run', async () => {
  const server = await start();
  await server.table('t');
  await server.table('other');
  await server.add('t', 'before');
  await server.create('s', 'echo', { watch: 't', quiet: '1h' });
  await server.add('other', 'a');
  await server.add('t', 'before');
  await server.client.alterTable({ name: 't', newName: 'u' });
  await server.expectIdle('s', 0);

  await server.add('u', 'a');
  const first = await server.settled('s');
  expect(Math.round((Date.parse(first.nextAt) - Date.now()) / 600_000)).toBe(6);
  await server.add('u', 'b');
  expect(Date.parse((await server.settled('s')).nextAt)).toBeGreaterThan(Date.parse(first.nextAt));
  await server.client.alterSchedule({ name: 's', quiet: '100ms' });
  await server.until('s', ['succeeded']);
  await server.expectIdle('s', 1);

  await server.client.pauseSchedule({ name: 's' });
  await server.add('u', 'paused');
  await server.client.resumeSchedule({ name: 's' });
  await server.expectIdle('s', 1);
});

test('a table that never falls quiet has its run after an hour, or ten quiet periods', () => {
  const minute = 60_000;
  expect(endOfQuiet(minute, 0, 30 * minute)).toBe(31 * minute);
  expect(endOfQuiet(minute, 0, 60 * minute)).toBe(60 * minute);
  expect(endOfQuiet(30 * minute, 0, 290 * minute)).toBe(300 * minute);
});

test('events during downtime lead to one run, and so do those during a run', async () => {
  const first = await start();
  const folder = scratch();
  await first.register(gated);
  await first.table('t');
  await first.services.tasks.stop();
  await first.create('s', 'gated', { watch: 't', quiet: '0', jobConf: { gate: folder.at('gate') } });
  for (const value of ['a', 'b']) await first.add('t', value);
  await first.stop();

  const server = await start(first.settings);
  await server.until('s', ['started']);
  for (const value of ['c', 'd']) await server.add('t', value);
  expect((await server.settled('s')).runs).toHaveLength(1);
  folder.file('gate', '');
  await server.until('s', ['succeeded', 'succeeded']);
  await server.expectIdle('s', 2);
});

test.each([
  ['through LAKEWARDEN_URL', () => ({})],
  ['by another address, while it holds the lock', ({ url }) => ({ table: 't', jobConf: { url } })],
])('a run that changes the watched table %s does not set itself off', async (_, settings) => {
  const server = await start();
  await server.table('t');
  const program = `fetch((process.argv[1] || process.env.LAKEWARDEN_URL) + '/warden/v1/tables/t', {
    method: 'PATCH', body: JSON.stringify({ comment: process.env.LAKEWARDEN_JOB_ID }) }).then((reply) => process.exit(+!reply.ok))`;
  await server.register(
    shell({ name: 'writer', executable: process.execPath, arguments: ['-e', program, '{{url:-}}'] }),
  );
  await server.create('s', 'writer', { watch: 't', events: ['table.alter'], quiet: '0', ...settings(server) });
  await server.create('bystander', 'echo', { watch: 't', events: ['table.alter'], quiet: '0' });
  const { run } = await server.client.runSchedule({ name: 's' });
  await server.until('s', ['succeeded']);
  await server.until('bystander', ['succeeded']);
  expect((await server.client.getTable({ name: 't' })).comment).toBe(run.id);
  await server.expectIdle('s', 1);

  await server.client.alterTable({ name: 't', comment: 'by someone else' });
  await server.until('s', ['succeeded', 'succeeded']);
  await server.expectIdle('s', 2);
});

test("built-in work after each commit is not set off by its own, and maintenance starts nobody's pipeline", async () => {
  const server = await watching(await startMaintained());
  const table = newTable();
  table.commit({ add: smallFiles(1), daysAgo: 30 });
  await server.register('t', table);
  await server.create('expire', 'builtin-table-expire-snapshots', {
    watch: 't',
    table: 't',
    events: ['table.commit'],
    quiet: '0',
  });
  await server.create('load', 'echo', { watch: 't', quiet: '0' });
  await server.append('t', table.commit({ add: smallFiles(1) }));
  await server.until('expire', ['succeeded']);
  expect((await server.metadata('t')).snapshots).toHaveLength(1);
  await server.expectIdle('expire', 1);
  await server.expectIdle('load', 1);
});

test.each([
  [[], 'table.commit', { snapshots: [{ operation: 'replace' }], currentSnapshotId: {} }, false],
  [[], 'table.commit', { snapshots: [{ operation: 'delete' }] }, true],
  [[], 'table.commit', { currentSnapshotId: { before: '2', after: '1' } }, true],
  [[], 'partition.repair', { added: 0, dropped: 1 }, false],
  [['partition.drop'], 'partition.repair', { added: 0, dropped: 1 }, true],
  [['partition.repair'], 'partition.repair', { added: 0, skipped: 3 }, false],
  [['partition.mark-done'], 'partition.add', { created: 1 }, false],
])('waiting for %j, %s with %j counts: %s', (events, action, detail, expected) => {
  expect(matches({ events }, { action, detail: JSON.stringify(detail) })).toBe(expected);
});

test('a watched table that is dropped and undropped goes on being watched', async () => {
  const server = await start();
  await server.client.alterCatalog({ name: 'main', set: { 'drop-retention': '1d' } });
  await server.table('t');
  await server.register(script('ok', 'true'));
  await server.create('s', 'ok', { watch: 't', quiet: '0' });
  await server.client.dropTable({ name: 't' });
  expect((await server.show('s')).problem).toBe('The table default.main.default.t was dropped');
  await server.client.undropTable({ name: 't' });
  await server.add('t', 'a');
  await server.until('s', ['succeeded']);
});
