import { expect, test } from 'vitest';
import { gated, startJobs } from '../jobs/server.js';
import { scratch, script } from '../jobs/support.js';
import { DAY_1, DAY_2, DAY_3, echo, NEVER, schedulesOf, THREE_DAYS } from './support.js';

async function start(settings) {
  const server = await startJobs({}, {}, settings);
  await server.client.registerTemplate({ template: echo, ifNotExists: true });
  return { ...server, ...schedulesOf(server) };
}

const addTable = ({ client }, name) => client.createTable({ name, format: 'csv', columns: 'id int' });

test("a run starts at its time, and is given the time and the zone's date", async () => {
  const server = await start();
  const jobConf = { word: 'day={{scheduled_date}}' };
  await server.create('tick', 'echo', { cron: '* * * * * *', timezone: 'Pacific/Kiritimati', jobConf });
  await expect.poll(async () => (await server.runs('tick'))[0]?.status).toBe('succeeded');
  const [{ runId, scheduledAt }] = await server.runs('tick');
  const date = new Date(Date.parse(scheduledAt) + 14 * 3_600_000).toISOString().slice(0, 10);
  const run = await server.ended(runId);
  expect(run.log).toBe(`${scheduledAt.replace('.000', '')} ${date} day=${date}\n`);
  expect(run.labels).toMatchObject({ schedule: 'tick', cause: 'time', attempt: '1' });
  expect(run.queuedAt >= scheduledAt).toBe(true);
});

test('bad input is refused by name, and nothing is stored', async () => {
  const server = await start();
  await server.register(gated);
  await addTable(server, 't');
  for (const [settings, message] of [
    [{ cron: '0 25 * * *' }, "The cron expression '0 25 * * *' is not valid"],
    [{ cron: '@daily', timezone: 'Mars/Olympus' }, "Unknown time zone 'Mars/Olympus'"],
    [{ cron: '0 0 30 2 *' }, "The cron expression '0 0 30 2 *' names a time that never comes"],
    [{ cron: '0 0 31 4,6 *', timezone: 'Europe/Berlin', paused: true }, 'never comes'],
    [{ cron: '0 0 0 1 1 * 2020' }, 'never comes'],
    [{}, 'needs a cron expression, or a table to watch'],
    [{ cron: '@daily', watch: 't' }, 'not both'],
    [{ cron: '@daily', quiet: '1m' }, 'for a schedule that watches a table'],
    [{ watch: 't', missed: 'skip' }, 'missed is for a cron expression'],
    [
      { watch: 't', quiet: 'soon' },
      "The quiet period must be a duration with a unit, such as 30s, 15m, 24h or 7d, not 'soon'",
    ],
    [{ watch: 't', events: ['table.comit'] }, "Did you mean 'table.commit'?"],
    [{ watch: 't', events: ['table.drop'] }, "A schedule cannot wait for 'table.drop', only for table.commit,"],
    [{ watch: 't', events: ['job.*'] }, "A schedule cannot wait for 'job.*'"],
    [{ watch: 'missing' }, 'missing does not exist'],
    [{ cron: '@daily', retryDelay: '5' }, 'The delay of a retry must be a duration'],
    [{ cron: '@daily', timeout: '99d' }, 'at most 24d'],
    [{ cron: '@daily', template: 'gated' }, 'No value is provided for the parameter(s) [gate]'],
    [{ cron: '@daily', template: 'nope' }, 'Job template nope does not exist'],
    [{ cron: '@daily', name: ' ' }, 'must not be blank'],
  ]) {
    await expect(server.create('bad', 'echo', settings)).rejects.toThrow(message);
  }
  expect((await server.client.listSchedules({})).items).toEqual([]);
});

test('events are written as in the feed, and a misspelt scheduled time gets a warning', async () => {
  const server = await start();
  await addTable(server, 't');
  const events = ['lakewarden.table.commit', 'partition.*', 'partition.add'];
  await server.create('s', 'echo', { watch: 't', events });
  const verbs = ['add', 'drop', 'alter', 'rename', 'mark-done', 'repair', 'trim', 'untrim'];
  expect((await server.show('s')).events).toEqual(['table.commit', ...verbs.map((verb) => `partition.${verb}`)]);

  const warningsOf = async (word) =>
    (await server.client.alterSchedule({ name: 's', jobConf: { word } })).warnings ?? [];
  expect(await warningsOf('{{scheduled_date}} {{scheduled_time}} {{ds}}')).toEqual([]);
  for (const slip of ['{{scheduled_dat}}', '{{ scheduled_date }}', '{{scheduledDate}}']) {
    expect(await warningsOf(`/out/${slip}`)).toEqual([
      `The value of 'word' has ${slip}, which is not filled in. Did you mean {{scheduled_date}}?`,
    ]);
  }
});

test('after downtime a schedule runs once, skips, or makes up every time, as set', async () => {
  const first = await start();
  await first.services.tasks.stop();
  for (const missed of ['once', 'skip', 'all']) {
    await first.create(missed, 'echo', { cron: THREE_DAYS, missed });
    await first.dueSince(missed, DAY_1);
  }
  await first.stop();

  const server = await start(first.settings);
  expect(await server.until('once', ['skipped', 'succeeded'])).toMatchObject([
    { scheduledAt: DAY_1, reason: 'Missed, as was any other time before 2020-01-31T00:00:00Z' },
    { scheduledAt: DAY_3 },
  ]);
  await server.until('skip', ['skipped', 'skipped']);
  const all = await server.until('all', ['succeeded', 'succeeded', 'succeeded']);
  expect(all.map((run) => run.scheduledAt)).toEqual([DAY_1, DAY_2, DAY_3]);
  const { items } = await server.client.listSchedules({});
  expect(items.map((each) => each.nextAt)).toEqual(Array(3).fill('2999-01-29T00:00:00.000Z'));

  // As when the clock is set back, and the schedule is then resumed.
  await server.dueSince('all', DAY_2);
  await expect.poll(async () => (await server.show('all')).nextAt).toMatch(/^2999/);
  expect(await server.runs('all')).toEqual(all);
});

test('runs never overlap: a time waits for the run before it, or is skipped', async () => {
  const server = await start();
  const folder = scratch();
  await server.register(gated);
  const jobConf = { gate: folder.at('gate') };
  const ids = {};
  for (const missed of ['once', 'skip']) {
    await server.create(missed, 'gated', { cron: THREE_DAYS, missed, jobConf });
    ids[missed] = (await server.client.runSchedule({ name: missed })).run.id;
    await server.dueSince(missed, DAY_3);
  }
  expect((await server.until('skip', ['started', 'skipped']))[1].reason).toBe(`${ids.skip} had not ended`);
  await expect(server.client.runSchedule({ name: 'once' })).rejects.toThrow(`already has the run ${ids.once}`);
  expect(await server.show('once')).toMatchObject({ nextAt: DAY_3, runs: [{ runId: ids.once }] });
  folder.file('gate', '');
  const [before, after] = await server.until('once', ['succeeded', 'succeeded']);
  expect((await server.ended(after.runId)).queuedAt >= before.finishedAt).toBe(true);
});

test('a failed run is retried with the same time, as often as set; a cancelled one is not', async () => {
  const server = await start();
  const folder = scratch();
  await server.register(script('third', 'echo >> "$1"; [ $(wc -l < "$1") -ge 3 ]', '{{file}}'));
  await server.register(gated);
  for (const [name, retries] of Object.entries({ enough: 5, few: 1, none: 0 })) {
    await server.create(name, 'third', {
      cron: THREE_DAYS,
      retries,
      retryDelay: '50ms',
      jobConf: { file: folder.at(name) },
    });
    await server.dueSince(name, DAY_3);
  }
  await server.create('held', 'gated', { cron: THREE_DAYS, retries: 5, jobConf: { gate: folder.at('gate') } });
  await server.dueSince('held', DAY_3);
  await server.client.cancelJob({ id: (await server.until('held', ['started']))[0].runId });

  const runs = await server.until('enough', ['failed', 'failed', 'succeeded']);
  expect(runs).toMatchObject([1, 2, 3].map((attempt) => ({ attempt, scheduledAt: DAY_3 })));
  await server.until('few', ['failed', 'failed']);
  await server.until('none', ['failed']);
  await server.until('held', ['cancelled']);
  expect((await server.client.listSchedules({})).items.filter((each) => each.retryAt)).toEqual([]);
});

test('a pause drops what is due, and a run by hand works all the same', async () => {
  const server = await start();
  const { client } = server;
  await server.create('s', 'echo', { cron: THREE_DAYS });
  expect(await client.pauseSchedule({ name: 's' })).toMatchObject({ paused: true, nextTimes: [] });
  await server.dueSince('s', DAY_1);
  const { run } = await client.runSchedule({ name: 's', at: '2024-02-29' });
  expect((await server.ended(run.id)).log).toBe('2024-02-29T00:00:00Z 2024-02-29 hello\n');
  const resumed = await client.resumeSchedule({ name: 's' });
  expect(resumed.runs).toMatchObject([{ cause: 'manual', status: 'succeeded' }]);
  expect(resumed.nextTimes).toEqual([29, 30, 31].map((day) => `2999-01-${day}T00:00:00.000Z`));
});

test('alter changes only what it is given, and credentials stay hidden', async () => {
  const server = await start();
  const { client } = server;
  await server.register(script('login', 'test "$1" = hunter2-secret', '{{password}}', '{{user:-}}'));
  await server.create('s', 'login', { cron: NEVER, comment: 'c', jobConf: { password: 'hunter2-secret', user: 'u' } });
  await server.create('other', 'echo', { cron: NEVER });
  const { jobConf } = await server.show('s');
  expect(jobConf).toEqual({ password: '[masked]', user: 'u' });
  const changes = { newName: 't', timezone: 'Asia/Tokyo', jobConf: { ...jobConf, user: null } };
  const altered = await client.alterSchedule({ name: 's', ...changes });
  expect(altered).toMatchObject({ name: 't', comment: 'c', cron: NEVER, nextAt: '2998-12-31T15:00:00.000Z' });
  expect(altered.jobConf).toEqual({ password: '[masked]' });
  await expect(client.alterSchedule({ name: 't', newName: 'other' })).rejects.toThrow('Schedule other already exists');
  await expect(client.alterSchedule({ name: 't', jobConf: { password: null } })).rejects.toThrow('[password]');
  expect((await server.ended((await client.runSchedule({ name: 't' })).run.id)).status).toBe('succeeded');

  const page = await client.listSchedules({ limit: 1 });
  const rest = await client.listSchedules({ limit: 1, pageToken: page.nextPageToken });
  expect([...page.items, ...rest.items].map(({ name }) => name)).toEqual(['other', 't']);
  expect(JSON.stringify([rest, await client.searchAudit({}), server.logs])).not.toContain('hunter2');
});

test('a schedule follows its table through a rename, a drop and an undrop, and no other of its name', async () => {
  const server = await start();
  const { client } = server;
  await client.alterCatalog({ name: 'main', set: { 'drop-retention': '1d' } });
  await client.createTable({ name: 'a', format: 'csv', columns: 'id int, k string', partitionBy: 'k' });
  await server.create('s', 'builtin-table-repair-partitions', { cron: THREE_DAYS, jobConf: { table: 'a' } });
  await client.alterTable({ name: 'a', newName: 'b' });
  await server.dueSince('s', DAY_3);
  const [{ runId }] = await server.until('s', ['succeeded']);
  expect((await server.ended(runId)).table).toBe('default.main.default.b');
  expect((await client.listSchedules({ table: 'b' })).items).toMatchObject([{ table: 'default.main.default.b' }]);

  await client.dropTable({ name: 'b' });
  await addTable(server, 'a');
  await client.alterSchedule({ name: 's', comment: 'x' }).then(expect.unreachable, (error) => {
    expect(error.message).toMatch(/was dropped/);
  });
  await server.dueSince('s', '2020-01-31T00:00:01Z');
  expect((await server.until('s', ['succeeded', 'skipped']))[1].reason).toMatch(/^The table .* was dropped$/);
  expect((await client.listSchedules({})).items[0].problem).toMatch(/was dropped/);

  await client.undropTable({ name: 'b' });
  await server.dueSince('s', '2020-01-31T00:00:02Z');
  await server.until('s', ['succeeded', 'skipped', 'succeeded']);
  expect((await server.show('s')).problem).toBeUndefined();

  await client.dropTable({ name: 'b', now: true });
  await client.createTable({ name: 'c', format: 'csv', columns: 'id int, k string', partitionBy: 'k' });
  expect((await client.alterSchedule({ name: 's', table: 'c' })).problem).toBeUndefined();
});

test('a template cannot be deleted under a schedule, which follows its rename and reports a new parameter', async () => {
  const server = await start();
  const { client } = server;
  await server.create('s', 'echo', { cron: THREE_DAYS });
  await expect(client.deleteTemplate({ name: 'echo' })).rejects.toThrow('is in use by schedules: s.');
  await client.updateTemplate({ name: 'echo', template: script('renamed', 'true', '{{needed}}') });
  expect(await server.show('s')).toMatchObject({ template: 'renamed', problem: expect.stringContaining('[needed]') });
  await server.dueSince('s', DAY_3);
  expect((await server.until('s', ['refused']))[0].reason).toContain('[needed]');
  expect((await client.searchAudit({ action: 'schedule.refuse' })).items).toHaveLength(1);

  await client.deleteSchedule({ name: 's' });
  await expect(server.show('s')).rejects.toThrow('Schedule s does not exist');
  await client.deleteTemplate({ name: 'renamed' });
});

test('values with too many credentials to mask are all hidden, and the list still works', async () => {
  const server = await start();
  const many = Object.fromEntries(Array.from({ length: 1001 }, (_, i) => [`k${i}_password`, `secret-${i}`]));
  await server.create('s', 'echo', { cron: NEVER, jobConf: many });
  const [{ jobConf }] = (await server.client.listSchedules({})).items;
  expect(new Set(Object.values(jobConf))).toEqual(new Set(['[masked]']));
});

test('a schedule whose last run was refused shows in the metrics, until it has run or is paused', async () => {
  const server = await start();
  const counts = async () =>
    (await server.request('GET', '/metrics')).text.match(/(?<=^lakewarden_schedules)\S+ [1-9]/gm);
  for (const name of ['a', 'b']) await server.create(name, 'echo', { cron: THREE_DAYS });
  const needy = { ...echo, arguments: [...echo.arguments, '{{more}}'] };
  await server.client.updateTemplate({ name: 'echo', template: needy });
  for (const name of ['a', 'b']) await server.dueSince(name, DAY_3);
  for (const name of ['a', 'b']) await server.until(name, ['refused']);
  expect(await counts()).toEqual(['{last="refused"} 2']);

  await server.client.pauseSchedule({ name: 'a' });
  await server.client.alterSchedule({ name: 'b', jobConf: { more: 'x' } });
  await server.client.runSchedule({ name: 'b' });
  await server.until('b', ['refused', 'succeeded']);
  expect(await counts()).toEqual(['{last="succeeded"} 1']);
});

test('a time stays due while the queue of jobs is full', async () => {
  const server = await startJobs({ maxRunning: 1, maxQueued: 1 });
  const schedules = schedulesOf(server);
  const folder = scratch();
  await server.register(gated);
  await server.register(echo);
  await server.pids(await server.start('gated', { gate: folder.at('gate') }));
  await server.start('gated', { gate: folder.at('gate') });
  await schedules.create('s', 'echo', { cron: THREE_DAYS });
  await schedules.dueSince('s', DAY_3);
  await expect.poll(async () => (await schedules.show('s')).problem).toContain('jobs.maxQueued');
  folder.file('gate', '');
  await schedules.until('s', ['succeeded']);
});
