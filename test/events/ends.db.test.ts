// Events that the server records by itself, when background work ends or fails.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseName } from '../../src/model/names.js';
import { caller, startTestServer } from '../support/server.js';

test('a run that ends has one event, which says how', async () => {
  const { client } = await startTestServer();
  const template = { name: 'sh', jobType: 'shell', executable: '/bin/sh', arguments: ['-c', '{{script}}'] };
  await client.registerTemplate({ template });
  const table = await client.createTable({ name: 't', format: 'parquet', columns: 'id long' });
  const ids = [];
  for (const [script, on] of [['true', 't'], ['exit 3'], ['sleep 60']]) {
    const { run } = await client.runJob({ template: 'sh', jobConf: { script }, table: on });
    if (script.startsWith('sleep')) await client.cancelJob({ id: run.id });
    ids.push((await client.getJob({ id: run.id, waitMs: 60_000 })).id);
  }
  const { items } = await client.listEvents({ types: ['job.finish', 'job.fail'] });
  expect(items).toMatchObject([
    {
      type: 'lakewarden.job.finish',
      subject: 'default.main.default.t',
      data: { entityId: table.id, detail: { run: ids[0], template: 'sh', status: 'succeeded', exitCode: 0 } },
    },
    {
      type: 'lakewarden.job.fail',
      subject: ids[1],
      data: { detail: { exitCode: 3, reason: expect.stringContaining('3') } },
    },
    { type: 'lakewarden.job.finish', subject: ids[2], data: { detail: { status: 'cancelled' } } },
  ]);
});

test('a reclaim that keeps failing has one event', async () => {
  let failures = 0;
  const provider = () => ({
    name: 'sulky',
    provisionTableLocation: ({ allocationId }) => `${lake}/${allocationId}`,
    unprovisionTableLocation() {
      failures++;
      throw new Error('closed for the day, token=hunter2');
    },
  });
  const { client, lake } = await startTestServer({}, { plugin: { locationProviders: [provider] } });
  await client.createCatalog({ name: 'c', properties: { 'table-location-provider': 'sulky' } });
  await client.createSchema({ name: 'c.s' });
  const { location } = await client.createTable({ name: 'c.s.t', format: 'parquet', columns: 'id long' });
  await client.dropTable({ name: 'c.s.t', now: true });
  await expect.poll(() => failures).toBeGreaterThan(3);

  const [{ id }] = (await client.listLocations({ stuck: true })).items;
  const { items } = await client.listEvents({ types: ['location.stuck'], table: 'c.s.t' });
  expect(items.map(({ data }) => data.detail)).toEqual([
    { id, location, phase: 'release', error: expect.stringContaining('closed for the day, token=[masked]') },
  ]);
});

test("a live table's deletion that fails has an event too", async () => {
  const wrapStorage = (storage) =>
    Object.assign(storage, { deleteFiles: () => Promise.reject(new Error('the disk is read-only')) });
  const { client, catalog, services } = await startTestServer({}, { wrapStorage });
  await client.createTable({ name: 't', format: 'parquet', columns: 'id long' });
  const table = await catalog.entities.resolveTable(caller, parseName('table', 't'), 'write');
  const location = join(table.location, 'orphan');
  await writeFile(location, 'rows');
  const draft = catalog.deletions.draft(caller, table, 'orphans');
  await draft.add([{ location }]);
  const { next: after } = await client.listEvents({ after: 'now' });
  await services.db.transaction((tx) => draft.queue(tx));

  const { items } = await client.listEvents({ after, types: ['location.stuck'], table: 't', waitMs: 30_000 });
  expect(items.map(({ data }) => data.detail)).toEqual([
    { phase: 'delete', error: expect.stringContaining('read-only') },
  ]);
});
