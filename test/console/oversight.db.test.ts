// What the server gives the console's pages Storage, Schedules and Activity.
import { expect, test } from 'vitest';
import { put } from '../catalog/fixture.js';
import { startTestServer } from '../support/server.js';

test('the ledger has the sizes of the last measurement, and none before it', async () => {
  const { client } = await startTestServer({ usage: { rate: 0 } });
  const create = async (name, text) => {
    const { location } = await client.createTable({ name, format: 'csv', columns: 'id long' });
    put(location.replace(/^file:\/*/, '/'), 'a.csv', text);
  };
  await create('stays', 'id\n1\n');
  await create('goes', 'id\n1\n2\n');
  for await (const { failed } of client.refreshUsage({})) expect(failed).toBe(0);
  await create('later', 'id\n');
  await client.dropTable({ name: 'goes' });

  const { states } = await client.measureLedger({ stored: true });
  expect(states.filter(({ count }) => count > 0)).toEqual([
    { state: 'restorable', count: 1, size: { files: 1, bytes: 7, complete: true } },
    { state: 'live', count: 2, size: { files: 1, bytes: 5, complete: false } },
  ]);
  const { items } = await client.listLocations({ sizes: true });
  expect(items.map(({ size }) => size?.bytes)).toEqual([5, 7, undefined]);
});

test('a run of a schedule is offered just when it would be accepted', async () => {
  const { client } = await startTestServer();
  const template = { jobType: 'shell', name: 'slow', executable: '/bin/sleep', arguments: ['60'] };
  await client.registerTemplate({ template });
  await client.createTable({ name: 't', format: 'csv', columns: 'id long' });
  await client.createSchedule({ name: 's', template: 'slow', table: 't', cron: '@yearly', paused: true });
  const offers = async () => (await client.listSchedules({ actions: true })).items[0].actions;
  const expectRefusal = async (text) => {
    const { obstacle } = (await offers()).run;
    expect(obstacle).toContain(text);
    await expect(client.runSchedule({ name: 's' })).rejects.toThrow(obstacle);
  };
  expect(await offers()).toEqual({ resume: {}, run: {}, delete: {} });

  const { run } = await client.runSchedule({ name: 's' });
  await expectRefusal(`already has the run ${run.id}`);
  await client.cancelJob({ id: run.id });
  await client.getJob({ id: run.id, waitMs: 60_000 });
  await client.dropTable({ name: 't' });
  await expectRefusal('was dropped');
});

test('the feed can be read from some events before its end', async () => {
  const { client } = await startTestServer({ usage: { rate: 0 } });
  for (const name of 'abc') await client.createSchema({ name });
  const names = async (query) => (await client.listEvents(query)).items.map(({ subject }) => subject.at(-1)).join('');
  expect(await names({ last: 2 })).toBe('bc');
  expect(await names({ last: 2, since: '1h', schema: 'a' })).toBe('');
  expect(await names({ last: 1000, since: '1h', schema: 'a' })).toBe('a');
  await expect(client.listEvents({ last: 2, after: 'now' })).rejects.toThrow('Give after or last');
  for await (const { subject } of client.followEvents({ last: 1 })) return expect(subject).toBe('default.main.c');
});
