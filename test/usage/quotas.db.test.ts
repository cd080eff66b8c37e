import { expect, it } from 'vitest';
import { addsRows } from '../../src/catalog/usage/quota-rules.js';
import { parseName } from '../../src/model/names.js';
import { columns, failure, hiveTable, startHiveServer } from '../hive/support.js';
import { append, finishStaged, SCHEMA, setProperties } from '../iceberg/samples.js';
import { outcome, startLake } from '../iceberg/support.js';
import { FIELDS } from '../paimon/support.js';
import { startSecuredServer } from '../support/secured.js';
import { caller, startTestServer } from '../support/server.js';
import { startUpkeep } from '../upkeep/support.js';
import { createFilled, fill, refresh } from './support.js';

const quota = (size) => ({ 'quota.bytes': size });
const OVER = 'is over its quota';

it('refuses new tables and partitions through every protocol, with the figures', async () => {
  const { client, request, hive, services } = await startHiveServer();
  await hive.create_table({ table: hiveTable('days', { partitionKeys: columns('day string') }) });
  const { sd } = hiveTable('days');
  const partition = (day) => ({ dbName: 'default', tableName: 'days', values: [day], sd, parameters: {} });
  await hive.add_partition({ partition: partition('1') });
  await createFilled(client, 'big', 3072);
  await refresh(client);
  await client.alterCatalog({ name: 'main', set: quota('2KB') });
  const ledger = await client.listLocations({ state: 'all' });

  const figures =
    /catalog default\.main is over its quota: it uses 3 KiB \(3072 bytes\) of 2 KiB \(2048 bytes\), as measured at 2/;
  await expect(client.createTable({ name: 't', format: 'csv' })).rejects.toThrow(figures);
  expect(await failure(hive.create_table({ table: hiveTable('t') }))).toMatch(figures);
  expect(await failure(hive.add_partition({ partition: partition('2') }))).toMatch(figures);
  const { prefix } = (await request('GET', '/paimon/v1/config')).body.overrides;
  const paimon = { fields: FIELDS, partitionKeys: [], primaryKeys: [], options: { type: 'format-table' } };
  const gravitino = '/api/metalakes/default/catalogs/main/schemas/default/tables';
  for (const [path, body] of [
    ['/iceberg/v1/default.main/namespaces/default/tables', { name: 't', schema: SCHEMA }],
    ['/iceberg/v1/default.main/namespaces/default/tables', { name: 't', schema: SCHEMA, 'stage-create': true }],
    ['/lance/v1/table/main$default$t/declare', {}],
    [
      `/paimon/v1/${prefix}/databases/default/tables`,
      { identifier: { database: 'default', object: 't' }, schema: paimon },
    ],
    [`/paimon/v1/${prefix}/databases/default/tables/days/partitions`, { partitionSpecs: [{ day: '2' }] }],
    [gravitino, { name: 't', columns: [{ name: 'id', type: 'long' }], properties: { format: 'parquet' } }],
  ]) {
    const { status, text } = await request('POST', path, body);
    expect([path, status, text]).toEqual([path, 403, expect.stringMatching(figures)]);
  }
  expect(await client.listLocations({ state: 'all' })).toEqual(ledger);

  const name = parseName('table', 'days');
  await services.partitions.add(caller, name, [{ day: '1' }], { ifNotExists: true });
  expect(await services.partitions.drop(caller, name, [{ day: '1' }])).toMatchObject({ dropped: [{ day: '1' }] });
  expect(await client.createTable({ name: 'big', format: 'parquet', ifNotExists: true })).toMatchObject({
    existed: true,
  });
});

it('refuses Iceberg commits that add rows, and lets the others through', async () => {
  const lake = await startLake();
  const { client } = lake;
  const { metadata } = await lake.create('t');
  const staged = await lake.stage('late');
  await refresh(client);
  await client.alterSchema({ name: 'lake.db', set: quota('10') });
  const commit = async (id, summary) =>
    outcome(await lake.tryCommit('t', append((await lake.load('t')).metadata, id, 'main', { summary })));
  expect(await commit(1, { operation: 'append', 'added-records': '5' })).toMatch(
    /^403 ForbiddenException: The schema default.lake.db is over/,
  );
  expect((await lake.load('t')).metadata).toEqual(metadata);
  expect(outcome(await lake.tryCommit('late', finishStaged(staged)))).toContain(OVER);
  expect(await commit(2, { operation: 'overwrite', 'added-records': '4', 'deleted-records': '5' })).toBe('200');
  expect(await commit(3, { operation: 'replace', 'added-records': '4' })).toBe('200');
  await lake.update('t', setProperties({ a: 'b' }));
  await lake.ok(lake.createView('v'));
  await lake.ok(lake.rename('t', 'u'));
  await lake.drop('u', true);
});

it.each([
  [true, [{ operation: 'append' }]],
  [true, [{ operation: 'overwrite', addedRows: 6, removedRows: 5 }]],
  [true, [{ operation: 'overwrite', addedRows: 5, addedEqualityDeletes: 5 }]],
  [
    true,
    [
      { operation: 'replace', removedRows: 9 },
      { operation: 'append', addedRows: 1 },
    ],
  ],
  [false, [{ operation: 'overwrite', addedRows: 5, addedPositionDeletes: 5 }]],
  [false, [{ operation: 'delete', addedDeleteFiles: 1 }]],
  [
    false,
    [
      { operation: 'delete', removedRows: 9 },
      { operation: 'append', addedRows: 3 },
    ],
  ],
  [false, undefined],
])('says %s to whether %j adds rows', (adds, snapshots) => {
  expect(addsRows({ snapshots })).toBe(adds);
});

it('lets maintenance free the space, after which writes go on', async () => {
  const { client, create, write, ended, rollBack } = await startUpkeep();
  await create('t');
  const first = await write('t', ['small']);
  await write('t', [{ name: 'big', size: 2_000_000 }]);
  await client.alterSchema({ name: 'default', set: quota('1MB') });
  await refresh(client);
  await expect(write('t', ['more'])).rejects.toThrow(OVER);
  expect(await rollBack('t', { to: first })).toMatchObject({ status: 'succeeded' });
  const { run } = await client.expireSnapshots({ name: 't', olderThan: '0', retainLast: 1 });
  expect(await ended(run)).toMatchObject({ status: 'succeeded' });
  await refresh(client, { table: 't' });
  await write('t', ['more']);
});

it('counts nested schemas and dropped tables, and sees at once the room that a drop has made', async () => {
  const { client } = await startTestServer();
  await client.createSchema({ name: 'sales', properties: quota('1000') });
  await client.createSchema({ name: 'sales:eu' });
  const big = 'sales:eu.big';
  await createFilled(client, big, 1001);
  await createFilled(client, 'sales.small', 0);
  await createFilled(client, 'outside', 5000);
  await refresh(client);
  const create = (name) => client.createTable({ name, format: 'csv' });
  await expect(create('sales:eu.t')).rejects.toThrow(`default.main.sales ${OVER}`);
  await expect(client.alterTable({ name: 'outside', newName: 'sales.moved' })).rejects.toThrow(OVER);
  await client.alterTable({ name: 'sales.small', newName: 'sales:eu.small' });
  await create('elsewhere');

  await client.dropTable({ name: big });
  await expect(create('sales.t')).rejects.toThrow(OVER);
  await client.undropTable({ name: big });
  await client.dropTable({ name: big, files: 'keep' });
  await create('sales.t');
});

it('records one event each time that the state changes', async () => {
  const { client } = await startTestServer();
  await client.createSchema({ name: 'sales', properties: quota('1000') });
  const folder = await createFilled(client, 'sales.t', 0);
  for (const size of [799, 800, 900, 1000, 1001, 2000, 10, 850]) {
    fill(folder, { 'part-0': size });
    await refresh(client);
  }
  await client.alterSchema({ name: 'sales', unset: ['quota.bytes'] });
  await refresh(client);
  const { items } = await client.searchAudit({});
  const events = items.filter(({ action }) => action.startsWith('quota.')).reverse();
  expect(events.map(({ action, name, detail }) => [action, name, JSON.parse(detail)])).toEqual(
    [
      ['warn', { usedBytes: 800, quotaBytes: 1000 }],
      ['exceed', { usedBytes: 1001, quotaBytes: 1000 }],
      ['clear', { usedBytes: 10, quotaBytes: 1000 }],
      ['warn', { usedBytes: 850, quotaBytes: 1000 }],
      ['clear', { usedBytes: 850 }],
    ].map(([verb, detail]) => [`quota.${verb}`, 'default.main.sales', detail]),
  );
});

it('is set and removed only by an admin of what is above, through any protocol', async () => {
  const { admin, user, request } = await startSecuredServer();
  await admin.createSchema({ name: 'sales', properties: quota('1GB') });
  const owner = await user('owner', 'admin schema sales', 'writer catalog main');
  const above = await user('above', 'admin catalog main');
  const refusal = 'Only an admin of the catalog default.main may';
  await expect(owner.client.alterSchema({ name: 'sales', set: quota('2GB') })).rejects.toThrow(refusal);
  await expect(owner.client.createSchema({ name: 'mine', properties: quota('2GB') })).rejects.toThrow(refusal);
  const removal = { removals: ['quota.bytes'] };
  const reply = await request('POST', '/iceberg/v1/default.main/namespaces/sales/properties', removal, owner.headers);
  expect(outcome(reply)).toContain(refusal);
  await owner.client.alterSchema({ name: 'sales', set: { team: 'sales' } });
  await above.client.alterSchema({ name: 'sales', set: quota('2GB') });
  await expect(above.client.alterCatalog({ name: 'main', set: quota('1TB') })).rejects.toThrow('the metalake default');
  expect((await admin.getUsage({})).quotas).toMatchObject([{ name: 'default.main.sales', quotaBytes: 2 ** 31 }]);
});

it('names a value that is no size, and a place that takes no quota', async () => {
  const { client } = await startTestServer();
  for (const size of ['10 GBs', '0', '-1', '', '1e9', '9999999PB']) {
    await expect(client.alterSchema({ name: 'default', set: quota(size) })).rejects.toThrow(
      `such as 500GB, not '${size}'`,
    );
  }
  await expect(client.alterMetalake({ name: 'default', set: quota('1GB') })).rejects.toThrow('not of a metalake');
  await expect(client.createTable({ name: 't', format: 'csv', properties: quota('1GB') })).rejects.toThrow(
    'not of a table',
  );
  for (const key of ['quota_bytes', 'quota.byte', 'quotas.bytes']) {
    await expect(client.alterSchema({ name: 'default', set: { [key]: '1GB' } })).rejects.toThrow('mean quota.bytes?');
  }
});

it('asks the database nothing where no quota is set', async () => {
  const { client, catalog, services } = await startTestServer();
  await client.createSchema({ name: 'limited', properties: quota('1GB') });
  const [free, limited] = await Promise.all(
    ['default', 'limited'].map((name) => catalog.entities.resolve(caller, parseName('schema', name), 'write')),
  );
  await services.db.sql.schema.dropTable('usage_totals').execute();
  await catalog.quotas.admit(free);
  await expect(catalog.quotas.admit(limited)).rejects.toThrow('usage_totals');
});
