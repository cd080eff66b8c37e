import { expect, test } from 'vitest';
import { record } from '../../src/events/record.js';
import { addSnapshot, append, BIG, finishStaged, setProperties, setRef } from '../iceberg/samples.js';
import { startLake as startIceberg } from '../iceberg/support.js';
import { numbered, startLake } from '../partitions/lake.js';
import { runCli } from '../support/cli.js';
import { caller, startTestServer } from '../support/server.js';

async function latest({ client }, action) {
  return JSON.parse((await client.searchAudit({ action, limit: 1 })).items[0].detail ?? '{}');
}

test('an Iceberg commit says which snapshots it added, with their counts, and where the main branch went', async () => {
  const lake = await startIceberg();
  const summary = { operation: 'append', 'added-records': '120', 'added-data-files': '3', 'deleted-records': 'many' };
  await lake.commit('t', append((await lake.create('t')).metadata, BIG, 'main', { summary }));
  expect(await latest(lake, 'table.commit')).toEqual({
    snapshots: [{ snapshotId: '9007199254740993', operation: 'append', addedRows: 120, addedFiles: 3 }],
    currentSnapshotId: { after: '9007199254740993' },
  });

  const deletion = { summary: { operation: 'delete', 'deleted-records': '40', 'deleted-data-files': '1' } };
  await lake.update('t', addSnapshot(2, 2, BIG, deletion), addSnapshot(3, 3, 2), setRef('main', 3));
  expect((await latest(lake, 'table.commit')).snapshots).toEqual([
    { snapshotId: '2', operation: 'delete', removedRows: 40, removedFiles: 1 },
    { snapshotId: '3', operation: 'append' },
  ]);

  await lake.update('t', setRef('main', 2), setProperties({ tier: 'gold' }));
  expect(await latest(lake, 'table.commit')).toEqual({
    currentSnapshotId: { before: '3', after: '2' },
    properties: { before: {}, after: { tier: 'gold' } },
  });

  await lake.update('t', { action: 'remove-snapshots', 'snapshot-ids': [BIG] }, addSnapshot(4, 4, 2));
  expect(await latest(lake, 'table.commit')).toEqual({
    snapshots: [{ snapshotId: '4', operation: 'append' }],
    removedSnapshots: 1,
  });

  await lake.update('t', ...numbered(12, (i) => addSnapshot(10 + i, 10 + i)));
  const { snapshots, unlistedSnapshots } = await latest(lake, 'table.commit');
  expect([snapshots.length, snapshots.at(-1).snapshotId, unlistedSnapshots]).toEqual([10, '21', 2]);
});

test('a table that is created with rows in it says so', async () => {
  const lake = await startIceberg();
  const staged = await lake.stage('t', { properties: { tier: 'gold' } });
  const summary = { operation: 'append', 'added-records': '7' };
  await lake.commit('t', finishStaged(staged, addSnapshot(1, 1, undefined, { summary }), setRef('main', 1)));
  expect(await latest(lake, 'table.create')).toMatchObject({
    location: expect.stringContaining(staged.location),
    snapshots: [{ snapshotId: '1', addedRows: 7 }],
    properties: { after: { tier: 'gold' } },
  });
});

test('a change shows the properties that differ, before and after, and no secret is stored', async () => {
  const server = await startTestServer();
  const { client, services } = server;
  const secrets = (value) => ({
    's3.secret-access-key': value,
    'fs.azure.account.key.lake': value,
    'lance.storage.sse_customer_key': value,
    'jdbc-PASSWORD': value,
    source: `postgres://etl:${value}@db/sales`,
  });
  await client.createSchema({ name: 's', properties: secrets('hunter1') });
  const properties = { same: '1', owner: 'ada', gone: 'x', ...secrets('hunter2') };
  await client.createTable({ name: 't', format: 'csv', columns: 'id long', properties });
  const set = { owner: 'bob', 'primary-key': 'id', constructor: 'new', ...secrets('hunter3') };
  await client.alterTable({ name: 't', set, unset: ['gone'], comment: 'Orders' });
  await client.alterSchema({ name: 's', newName: 'r', set: secrets('hunter4') });

  const masked = secrets('[masked]');
  expect(await latest(server, 'table.alter')).toEqual({
    properties: { before: { owner: 'ada', gone: 'x', ...masked }, after: { ...set, ...masked } },
    comment: { after: 'Orders' },
  });
  expect(await latest(server, 'schema.rename')).toEqual({
    from: 'default.main.s',
    properties: { before: masked, after: masked },
  });
  expect(JSON.stringify(await services.db.sql.selectFrom('audit').selectAll().execute())).not.toContain('hunter');
});

test('an event stays small however many and long the properties are', async () => {
  const server = await startTestServer();
  const set = Object.fromEntries(numbered(150, (i) => [`p${i}`, 'x'.repeat(20_000)]));
  await server.client.alterSchema({ name: 'default', set });
  const { after, unlisted } = (await latest(server, 'schema.alter')).properties;
  expect([Object.keys(after).length, unlisted, after.p0]).toEqual([100, 50, `${'x'.repeat(500)}…`]);
});

test('a change of partitions names the first hundred that changed, and counts all', async () => {
  const lake = await startLake();
  const t = await lake.table('d string, h int', ['d=x/h=1']);
  await t.add([{ d: 'a/b', h: '0' }]);
  await t.add(
    numbered(151, (h) => ({ d: 'a/b', h: `${h}` })),
    { ifNotExists: true },
  );
  const names = (from) => numbered(100, (h) => `d=a%2Fb/h=${from + h}`);
  expect(await latest(lake, 'partition.add')).toMatchObject({ created: 150, existed: 1, partitions: names(1) });

  await t.drop([{ d: 'a/b' }], { partial: true });
  expect(await latest(lake, 'partition.drop')).toMatchObject({ dropped: 151, partitions: names(0) });

  await t.add([{ d: 'gone', h: '1' }]);
  await t.repair();
  expect((await latest(lake, 'partition.repair')).partitions).toEqual({ added: ['d=x/h=1'], dropped: ['d=gone/h=1'] });
});

test('a repair makes as many events as it takes to name every partition', async () => {
  const lake = await startLake();
  const landed = numbered(230, (h) => `h=${h}`);
  const t = await lake.table('h int', landed);
  await t.add([{ h: '999' }]);
  await t.repair();
  const details = (await lake.client.listEvents({ types: ['partition.repair'] })).items.map(({ data }) => data.detail);
  expect(details.map(({ added, dropped }) => [added, dropped])).toEqual([
    [100, 0],
    [100, 0],
    [30, 1],
  ]);
  expect(details.flatMap(({ partitions }) => partitions.added).sort()).toEqual(landed.toSorted());
  expect(details[2]).toMatchObject({ last: 'h=999', partitions: { dropped: ['h=999'] } });
});

test('a change that is rolled back leaves no event', async () => {
  const { client, services } = await startTestServer();
  const failing = services.db.transaction(async (tx) => {
    await record(tx, { caller, action: 'deletions.pause', subject: 'server' });
    throw new Error('refused');
  });
  await expect(failing).rejects.toThrow('refused');
  expect((await client.searchAudit({ action: 'deletions.pause' })).items).toEqual([]);
});

test('the trail is searched from a time and up to one, and the command shows the details', async () => {
  const { client, services, url } = await startTestServer();
  for (const day of [1, 2, 3]) {
    await client.createSchema({ name: `s${day}`, properties: { day: `${day}` } });
    const event = services.db.sql.updateTable('audit').where('name', '=', `default.main.s${day}`);
    await event.set({ at: Date.UTC(2020, 0, day) }).execute();
  }
  const found = async (range) => (await client.searchAudit(range)).items.map(({ name }) => name.slice(-2));
  expect(await found({ until: '1h' })).toEqual(['s3', 's2', 's1']);
  expect(await found({ since: '2020-01-02', until: '2020-01-03' })).toEqual(['s2']);
  await expect(found({ until: 'noon' })).rejects.toThrow('until must be a duration');
  await expect(found({ since: '1h', until: '2h' })).rejects.toThrow('is later than until');

  const { stdout } = await runCli(['audit', 'list', '--until', '2020-01-02'], { env: { LAKEWARDEN_URL: url } });
  expect(stdout.trim().split('\n').slice(1)).toEqual([expect.stringMatching(/main\.s1 .*"after":\{"day":"1"\}/)]);
});
