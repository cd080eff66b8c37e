import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { spawnServer } from '../support/cli.js';
import { onPostgres } from '../support/database.js';
import { dieAtSpawn } from '../support/die-at-spawn.js';
import { startTestServer } from '../support/server.js';
import { jobsOf, sleeper, startJobs } from './server.js';
import { isAlive, scratch, script } from './support.js';

const once = (file) => script('once', 'echo $LAKEWARDEN_JOB_ID >> "$1"', file);

test('a killed server leaves no process; its run fails, and the queued one runs after a restart', async () => {
  const file = scratch().at('ran');
  // On PostgreSQL the next server waits for the lease to run out.
  const first = jobsOf(await spawnServer({ jobs: { maxRunning: 1 }, tasks: { lease: onPostgres ? '5s' : '1m' } }));
  await first.register(script('stubborn', 'trap "" TERM; echo started >> "$1"; sleep 60 & echo $$ $!; wait', file));
  await first.register(once(file));
  const [running, queued] = [await first.start('stubborn'), await first.start('once')];
  const pids = await first.pids(running);
  await first.kill();
  await expect.poll(() => pids.map(isAlive), { interval: 200 }).toEqual([false, false]);

  const second = jobsOf(await startTestServer(first.settings));
  expect(await second.ended(running)).toMatchObject({
    status: 'failed',
    reason: expect.stringContaining('Its server died'),
    log: `${pids.join(' ')}\n`,
  });
  expect((await second.ended(queued)).status).toBe('succeeded');
  expect(readFileSync(file, 'utf8')).toBe(`started\n${queued}\n`);
});

test('a server that is killed just as it starts a job leaves no process', async () => {
  const { marker, env, pid } = await dieAtSpawn();
  const server = jobsOf(await spawnServer({}, { env }));
  await server.register(script('stubborn', 'trap "" TERM; sleep 45', marker));
  // The server may die before it answers.
  await server.start('stubborn').catch(() => {});
  await expect.poll(() => server.child.signalCode).toBe('SIGKILL');
  await expect.poll(() => isAlive(pid()), { interval: 200 }).toBe(false);
});

test('a server that stops ends its jobs, and says so', async () => {
  const first = await startJobs({ maxRunning: 1 });
  await first.register(sleeper);
  const [running, queued] = [await first.start('sleeper'), await first.start('sleeper')];
  const pids = await first.pids(running);
  await first.stop();
  expect(pids.map(isAlive)).toEqual([false, false]);

  const second = jobsOf(await startTestServer(first.settings));
  expect(await second.ended(running)).toMatchObject({
    status: 'failed',
    reason: 'It was stopped: the server is stopping',
  });
  expect((await second.pids(queued)).map(isAlive)).toEqual([true, true]);
});
