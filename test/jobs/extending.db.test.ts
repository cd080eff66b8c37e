import { once } from 'node:events';
import { describe, expect, test } from 'vitest';
import { invalid, unavailable } from '../../src/model/errors.js';
import { parseName } from '../../src/model/names.js';
import { caller } from '../support/server.js';
import { createTable, gated, sleeper, startJobs } from './server.js';
import { isAlive, scratch, script, shell } from './support.js';

describe('a run that names a table', () => {
  test('waits for its lock without taking a slot, and holds it to the end', async () => {
    const jobs = await startJobs({ maxRunning: 1 });
    const { client } = jobs;
    const folder = scratch();
    await createTable(jobs, 'orders');
    await jobs.register(gated);
    await jobs.register(shell());
    const lock = await client.acquireLock({ table: 'orders', purpose: 'a load' });
    const id = await jobs.start('gated', { gate: folder.at('gate') }, { table: 'orders' });
    await expect
      .poll(() => client.getJob({ id }))
      .toMatchObject({ status: 'queued', reason: expect.stringContaining('a load') });
    expect((await jobs.run('t')).status).toBe('succeeded');

    await client.releaseLock({ id: lock.id });
    await jobs.pids(id);
    await expect(client.acquireLock({ table: 'orders' })).rejects.toThrow(`${id} of gated`);
    folder.file('gate', '');
    const run = await jobs.ended(id);
    expect([run.status, run.table, run.reason]).toEqual(['succeeded', 'default.main.default.orders', undefined]);
    await client.acquireLock({ table: 'orders' });
  });

  test('never overlaps another, when the template names the table too', async () => {
    const jobs = await startJobs({ maxRunning: 4 });
    await createTable(jobs, 'orders');
    const exclusive = script('t', 'mkdir "$1" && sleep 0.02 && rmdir "$1"', scratch().at('inside'));
    await jobs.register({ ...exclusive, customFields: { 'lock-table': '{{table}}' } });
    const runs = await Promise.all(Array.from({ length: 6 }, () => jobs.run('t', { table: 'orders' })));
    expect(runs.map(({ status }) => status)).toEqual(Array(6).fill('succeeded'));
    expect((await jobs.client.listJobs({ table: 'orders' })).items).toHaveLength(6);
    await expect(jobs.start('t', { table: 'nope' })).rejects.toThrow('default.main.default.nope does not exist');
  });

  test('is killed when the lock is lost', async () => {
    const jobs = await startJobs({ killGrace: '1h' }, {}, { tasks: { lease: '4s' } });
    await createTable(jobs, 'orders');
    await jobs.register(script('t', 'trap "" TERM; echo $$; sleep 60'));
    const id = await jobs.start('t', {}, { table: 'orders' });
    const [pid] = await jobs.pids(id);
    await jobs.client.forceReleaseLock({ table: 'orders' });
    expect(await jobs.ended(id)).toMatchObject({ status: 'failed', reason: expect.stringContaining('was lost') });
    expect(isAlive(pid)).toBe(false);
  });

  test('fails if the table is dropped while it is queued', async () => {
    const jobs = await startJobs({ maxRunning: 1 });
    const table = await createTable(jobs, 'orders');
    await jobs.register(sleeper);
    const [blocker, id] = [await jobs.start('sleeper'), await jobs.start('sleeper', {}, { table: 'orders' })];
    await jobs.catalog.drops.drop(caller, table.name);
    await createTable(jobs, 'orders');
    await jobs.client.cancelJob({ id: blocker });
    expect(await jobs.ended(id)).toMatchObject({ status: 'failed', reason: expect.stringContaining('was dropped') });
  });
});

describe('work inside the server', () => {
  const builtIn = {
    kind: 'in-process',
    name: 'builtin-count',
    comment: 'Counts',
    version: 'v1',
    parameters: { what: undefined, limit: '3' },
    async run({ values, log, signal }) {
      log(`counting ${values.what}`);
      if (values.what === 'for ever') await once(signal, 'abort').then(() => signal.throwIfAborted());
      if (values.what === 'nothing') throw invalid('There is nothing to count');
      return { counted: Number(values.limit) };
    },
  };

  test('is a run like any other, however it ends', async () => {
    const jobs = await startJobs({ maxRunning: 1 });
    jobs.services.jobs.addBuiltIns([builtIn]);
    expect((await jobs.client.getTemplate({ name: 'builtin-count' })).parameters).toEqual([
      { name: 'what' },
      { name: 'limit', default: '3' },
    ]);
    expect(await jobs.run('builtin-count', { what: 'sheep' })).toMatchObject({
      result: { counted: 3 },
      log: 'counting sheep\n',
    });
    expect(await jobs.run('builtin-count', { what: 'nothing' })).toMatchObject({ reason: 'There is nothing to count' });
    const ids = [
      await jobs.start('builtin-count', { what: 'for ever' }),
      await jobs.start('builtin-count', { what: 'x' }),
    ];
    await expect.poll(() => jobs.log(ids[0])).toBe('counting for ever\n');
    for (const id of ids.toReversed()) await jobs.client.cancelJob({ id });
    await jobs.ended(ids[0]);
    const { items: runs } = await jobs.client.listJobs({});
    expect(runs.map(({ status }) => status)).toEqual(['cancelled', 'cancelled', 'failed', 'succeeded']);
  });

  test('can be asked for only if its table is idle, and refused inside the transaction', async () => {
    const server = await startJobs();
    const { jobs } = server.services;
    const table = await createTable(server, 'orders');
    jobs.addBuiltIns([builtIn]);
    const request = {
      metalake: 'default',
      template: 'builtin-count',
      jobConf: { what: 'for ever' },
      table: table.name,
      ifIdle: true,
    };
    await expect(jobs.submit(caller, request, () => Promise.reject(invalid('No')))).rejects.toThrow('No');
    const attempts = await Promise.allSettled(Array.from({ length: 8 }, () => jobs.submit(caller, request)));
    expect(attempts.map(({ reason }) => reason?.type ?? 'queued').sort()).toEqual([
      ...Array(7).fill('in-use'),
      'queued',
    ]);
    expect(await jobs.activeRuns()).toMatchObject([{ table: { id: String(table.id) } }]);
    expect((await server.client.listJobs({ table: 'orders' })).items).toHaveLength(1);
  });
});

test('an outcome outlasts a database that fails as it is recorded', async () => {
  const jobs = await startJobs();
  const failures = [unavailable('The database failed'), unavailable('The database failed')];
  const { db } = jobs.services;
  const transaction = db.transaction.bind(db);
  // Each transaction that would end the run fails at its last moment.
  db.transaction = (work) =>
    transaction(async (tx) => {
      const result = await work(tx);
      const ended = await tx.sql.selectFrom('job_runs').select('id').where('finished_at', 'is not', null).execute();
      if (ended.length > 0 && failures.length > 0) throw failures.pop();
      return result;
    });
  await jobs.register(shell({ arguments: ['once'] }));
  expect(await jobs.run('t')).toMatchObject({ status: 'succeeded', log: 'once\n' });
  expect(failures).toEqual([]);
});

describe('executors of plugins', () => {
  const wrapping = () => ({
    name: 'Wrap',
    jobTypes: ['shell'],
    command: ({ job }) => ['echo', 'wrapped', ...job.arguments],
  });
  const remote = () => ({
    name: 'remote',
    jobTypes: ['shell', 'spark'],
    check(job) {
      if (job.arguments.includes('no')) throw new Error('The cluster says no');
    },
    command: () => ['elsewhere'],
    async run({ runId }, { write }) {
      write(`${runId} password=hunter2`);
      return 3;
    },
  });

  test('are chosen by the template, else by the server', async () => {
    const jobs = await startJobs({ executor: 'wrap' }, { plugin: { jobExecutors: [wrapping, remote] } });
    await jobs.register(shell({ arguments: ['{{a:-x}}'], customFields: { 'job-executor': '{{on:-}}' } }));
    expect(await jobs.run('t', { on: 'remote' })).toMatchObject({
      exitCode: 3,
      command: ['elsewhere'],
      log: 'job-1 password=[masked]',
    });
    expect([(await jobs.run('t')).log, (await jobs.run('t', { on: 'shell' })).log]).toEqual(['wrapped x\n', 'x\n']);
    await expect(jobs.start('t', { on: 'remote', a: 'no' })).rejects.toMatchObject({
      status: 400,
      message: 'The cluster says no',
    });
    await expect(jobs.start('t', { on: 'nope' })).rejects.toThrow('This server has: shell, spark, wrap, remote');
    await expect(jobs.start('t', { on: 'spark' })).rejects.toThrow('cannot run a shell job');
  });

  test.each([
    [{ executor: 'nope' }, [], "No job executor is named 'nope'"],
    [{}, [wrapping, wrapping], "Two job executors are named 'wrap'"],
    [{}, [() => ({ name: 'half' })], 'must have a name, jobTypes and a command method'],
    [{ maxLogSize: 'big' }, [], 'jobs.maxLogSize: expected a size'],
    [{ allowedHosts: ['http://files'] }, [], 'expected a host name'],
  ])('a server with %j does not start, case %#', async (settings, jobExecutors, message) => {
    await expect(startJobs(settings, { plugin: { jobExecutors } })).rejects.toThrow(message);
  });
});

test('running needs its own role, locking needs the table, and templates need an administrator', async () => {
  const server = await startJobs();
  const { jobs } = server.services;
  const table = await createTable(server, 'orders');
  await server.register(shell());
  const { id } = await server.catalog.entities.resolve(caller, parseName('metalake', 'default'), 'see');
  const as = (...roles) => ({
    ...caller,
    principal: 'ada',
    grants: { roles: new Map([[id, roles]]), ancestors: new Set() },
  });
  const request = { metalake: 'default', template: 't' };
  const { run } = await jobs.submit(as('job-runner'), request);
  await jobs.submit(as('job-runner', 'writer'), { ...request, table: table.name });
  const refused = await Promise.allSettled([
    jobs.submit(as('admin'), request),
    jobs.dryRun(as('admin'), request),
    jobs.logs(as('admin'), 'default', run.id),
    jobs.cancel(as('admin'), 'default', run.id),
    jobs.list(as('admin'), 'default', {}),
    jobs.submit(as('job-runner', 'reader'), { ...request, table: table.name }),
    jobs.templates.register(as('admin', 'job-runner'), 'default', shell({ name: 'u' })),
    jobs.templates.update(as('admin', 'job-runner'), 'default', 't', (template) => template),
    jobs.templates.delete(as('admin', 'job-runner'), 'default', 't'),
  ]);
  expect(refused.map(({ reason }) => reason?.type)).toEqual(Array(9).fill('forbidden'));
});
