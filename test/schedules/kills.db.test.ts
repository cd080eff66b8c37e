import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { scratch, script } from '../jobs/support.js';
import { spawnServer } from '../support/cli.js';
import { onPostgres } from '../support/database.js';
import { schedulesOf } from './support.js';

const NAMES = ['a', 'b', 'c'];
const KILLS = Number(process.env.SCHEDULE_KILLS ?? (onPostgres ? 3 : 1));

test('each time has exactly one run while servers are killed: two on PostgreSQL, and one on SQLite', {
  timeout: 60_000 + KILLS * 20_000,
}, async () => {
  const file = scratch().at('ran');
  const servers = [await spawnServer({ tasks: { lease: '2s' } })];
  const { database, tasks } = servers[0].settings;
  if (onPostgres) servers.push(await spawnServer({ database, tasks }));
  const { client } = servers[0];
  await client.registerTemplate({
    template: script('note', 'echo "$2 $3" >> "$1"', file, '{{name}}', '{{scheduled_time}}'),
  });
  const firstTimes = {};
  for (const name of NAMES) {
    const schedule = { name, template: 'note', cron: '* * * * * *', missed: 'all', jobConf: { name } };
    firstTimes[name] = Date.parse((await client.createSchedule(schedule)).nextAt);
  }

  const count = async ({ client }) => (await client.listJobs({ limit: 10_000 })).items.length;
  for (let kill = 0; kill < KILLS; kill++) {
    const i = kill % servers.length;
    // Just as a run has been queued, when those of the other schedules are on their way.
    const before = await count(servers[i]);
    await expect.poll(() => count(servers[i]), { interval: 10 }).toBeGreaterThan(before);
    await servers[i].kill();
    servers[i] = await spawnServer(servers[i].settings);
  }

  const end = Date.now();
  const [survivor] = servers;
  for (const name of NAMES) {
    await expect.poll(async () => Date.parse((await schedulesOf(survivor).show(name)).nextAt)).toBeGreaterThan(end);
    await survivor.client.pauseSchedule({ name });
  }
  const list = async () => (await survivor.client.listJobs({ limit: 10_000 })).items.toReversed();
  await expect.poll(async () => (await list()).filter((run) => !run.finishedAt)).toEqual([]);
  const all = await list();
  const executed = readFileSync(file, 'utf8').trim().split('\n');
  expect(new Set(executed).size).toBe(executed.length);
  for (const name of NAMES) {
    const runs = all.filter(({ labels }) => labels.schedule === name);
    const times = runs.map(({ labels }) => Date.parse(labels.scheduledTime));
    expect(times).toEqual(times.map((_, i) => firstTimes[name] + i * 1000));
    expect(times.at(-1)).toBeGreaterThan(end - 1000);
    expect(runs.filter((run, i) => i > 0 && run.queuedAt < runs[i - 1].finishedAt)).toEqual([]);
    for (const { status, labels } of runs) {
      if (status === 'succeeded') expect(executed).toContain(`${name} ${labels.scheduledTime}`);
    }
  }
});
