import { expect, test } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { script } from '../jobs/support.js';
import { startSecuredServer } from '../support/secured.js';
import { DAY_3, echo, NEVER, schedulesOf, THREE_DAYS } from './support.js';

const RUNNER = 'job-runner metalake default';
const REPAIR = 'builtin-table-repair-partitions';

async function start() {
  const server = await startSecuredServer();
  await server.admin.registerTemplate({ template: echo });
  const table = await server.admin.createTable({
    name: 't',
    format: 'csv',
    columns: 'id int, k string',
    partitionBy: 'k',
  });
  return { ...server, table, ...schedulesOf(server, server.admin) };
}

test('a run has the roles that its owner has at the time, and whoever alters a schedule owns it', async () => {
  const server = await start();
  const { client: ana } = await server.user('ana', 'writer schema main.default');
  await ana.createSchedule({ name: 's', template: REPAIR, table: 't', cron: THREE_DAYS });
  await server.dueSince('s', DAY_3);
  const [{ runId }] = await server.until('s', ['succeeded']);
  expect((await ana.getJob({ id: runId })).createdBy).toBe('ana');

  await server.admin.revokeRole({ user: 'ana', role: 'writer', kind: 'schema', name: 'main.default' });
  await server.dueSince('s', '2020-01-31T00:00:01Z');
  expect((await server.until('s', ['succeeded', 'refused']))[1].reason).toMatch(/^ana lacks the role/);
  expect((await server.show('s')).problem).toMatch(/^ana lacks the role/);
  await expect(server.admin.runSchedule({ name: 's' })).rejects.toThrow('ana lacks the role');

  const { client: bo } = await server.user('bo', 'writer schema main.default');
  expect((await bo.alterSchedule({ name: 's' })).owner).toBe('bo');
  await server.dueSince('s', '2020-01-31T00:00:02Z');
  await server.until('s', ['succeeded', 'refused', 'succeeded']);
});

test("an administrator's schedule needs an administrator's token to exist, and an ordinary token gains nothing from one", async () => {
  const server = await start();
  const { id, token } = await server.admin.createToken({ user: 'ops', admin: true });
  await createClient({ url: server.url, token }).createSchedule({ name: 'high', template: 'echo', cron: NEVER });
  const { client: plain } = await server.user('ops', RUNNER);
  await plain.createSchedule({ name: 'low', template: 'echo', cron: NEVER });
  await server.admin.revokeRole({ user: 'ops', role: 'job-runner', kind: 'metalake', name: 'default' });
  expect((await server.show('high')).problem).toBeUndefined();
  expect((await server.show('low')).problem).toMatch(/^ops lacks the role/);
  await server.admin.revokeToken({ id });
  expect((await server.show('high')).problem).toMatch(/^ops lacks the role/);
});

test('a schedule lends nobody a table or a credential', async () => {
  const server = await start();
  await server.admin.registerTemplate({ template: script('login', 'true', '{{password}}', '{{host}}') });
  await server.create('login', 'login', { cron: NEVER, jobConf: { password: 'hunter2-secret', host: 'a' } });
  await server.create('repair', REPAIR, { cron: NEVER, table: 't' });
  const { client: runner } = await server.user('runner', RUNNER);
  await expect(runner.runSchedule({ name: 'repair' })).rejects.toThrow('runner lacks the role writer');
  await expect(runner.createSchedule({ name: 'w', template: 'echo', watch: 't' })).rejects.toThrow(
    'lacks the role reader',
  );
  for (const jobConf of [{ host: 'b' }, { host: 'b', password: '[masked]' }]) {
    await expect(runner.alterSchedule({ name: 'login', jobConf })).rejects.toThrow('give or remove: password');
  }
  expect((await runner.alterSchedule({ name: 'login', jobConf: { password: 'another' } })).owner).toBe('runner');

  const names = async (client) => (await client.listSchedules({})).items.map(({ name }) => name);
  expect(await names((await server.user('writer', 'writer schema main.default')).client)).toEqual(['repair']);
  expect(await names((await server.user('reader', 'reader metalake default')).client)).toEqual([]);

  const ended = new AbortController();
  const token = await server.services.tokens.forJob('root', Number(server.table.id), ended.signal);
  const job = createClient({ url: server.url, token });
  await expect(job.createSchedule({ name: 'j', template: REPAIR, table: 't', cron: NEVER })).rejects.toThrow(
    "A job's token",
  );
  ended.abort();
});

test("a job-runner finds a schedule's events in the feed, and a reader does not", async () => {
  const server = await start();
  const { client: runner } = await server.user('runner', RUNNER);
  const { client: reader } = await server.user('reader', 'reader metalake default');
  await server.create('s', 'echo', { cron: NEVER });
  for (const verb of ['alter', 'pause', 'resume', 'run', 'delete']) await runner[`${verb}Schedule`]({ name: 's' });
  const verbs = async (client) =>
    (await client.listEvents({ limit: 100 })).items.flatMap(({ type }) => /schedule\.(\w+)/.exec(type)?.[1] ?? []);
  expect(await verbs(runner)).toEqual(['create', 'alter', 'pause', 'resume', 'run', 'delete']);
  expect(await verbs(reader)).toEqual([]);
});
