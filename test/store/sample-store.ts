import { sql } from 'kysely';
import { expect } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { mirrorAt, SOURCE } from '../access/matrix/world.js';
import { put } from '../catalog/fixture.js';
import { append, BIG, SCHEMA } from '../iceberg/samples.js';
import { send } from '../support/server.js';

const CENTURY = '36500d';

/** Keeps a store from ageing while it waits as a fixture. */
export const timeless = {
  audit: { retention: CENTURY },
  jobs: { retention: CENTURY },
  usage: { rate: 0, retention: CENTURY },
};

/** Puts something of every kind into a server's catalog, with its files in `lake`. Returns an API token. */
export async function fillStore(url: string, lake: string): Promise<string> {
  const client = createClient({ url });
  const post = async (path: string, body: unknown, method = 'POST') => {
    const reply = await send(url + path, method, body);
    expect(reply.status, reply.text).toBe(200);
    return reply.body;
  };
  await client.createCatalog({
    name: 'sales',
    comment: 'Ventes é😀',
    properties: { location: lake, 'drop-retention': CENTURY },
  });
  for (const name of ['sales.eu', 'sales.eu:north']) await client.createSchema({ name });

  for (const name of ['orders', 'dropped']) {
    const table = { name: `sales.eu.${name}`, format: 'csv', columns: 'id long, dt date', partitionBy: 'dt' };
    const { location } = await client.createTable(table);
    for (const day of ['2026-01-01', '2026-01-02']) put(location, `dt=${day}/part.csv`, '1\n');
    await client.repairPartitions({ name: table.name, dryRun: false });
  }
  await client.repairPartitions({ name: 'sales.eu.orders', target: 'STATISTICS', dryRun: false });
  await client.dropTable({ name: 'sales.eu.dropped' });
  await post('/lance/v1/table/sales$eu$vectors/declare', {});
  const { metadata } = await post('/iceberg/v1/sales/namespaces/eu/tables', { name: 'events', schema: SCHEMA });
  await post('/iceberg/v1/sales/namespaces/eu/tables/events', append(metadata, BIG));

  await client.registerTemplate({
    template: { name: 'greet', jobType: 'shell', executable: 'echo', arguments: ['{{who:-world}}'] },
  });
  const { run } = await client.runJob({ template: 'greet', table: 'sales.eu.orders' });
  await expect.poll(async () => (await client.getJob({ id: run.id })).status).toBe('succeeded');
  await expect.poll(async () => (await client.listLocks({})).items).toEqual([]);
  await client.createPolicy({ name: 'week', type: 'expiry', enabled: false, content: { olderThan: '7d' } });
  await post('/warden/v1/policy-attachments', { kind: 'schema', name: 'sales.eu', attach: ['week'] });
  await post(STATISTICS, { updates: { 'custom-rows': 2 } }, 'PUT');
  await client.grantRole({ user: 'ada', role: 'reader', kind: 'schema', name: 'sales.eu' });

  await client.createSchedule({
    name: 'nightly',
    template: 'greet',
    cron: '0 2 * * *',
    timezone: 'Europe/Oslo',
    paused: true,
  });
  await client.protectTable({ name: 'sales.eu.orders' });
  await client.grantRole({ user: 'group:analysts', role: 'writer', kind: 'table', name: 'sales.eu.orders' });
  await client.alterSchema({ name: 'sales.eu', set: { 'quota.bytes': '10GB' } });
  put(`${lake}/elsewhere`, 'k=a/part.csv', '1\n');
  const definition = mirrorAt(`${lake}/elsewhere`);
  await client.importTable({ source: SOURCE, name: 'default.mirror', definition, apply: true });
  for await (const _ of client.refreshUsage({}));
  return (await client.createToken({ user: 'ada', groups: ['analysts'] })).token;
}

const STATISTICS = '/api/metalakes/default/objects/table/sales.eu.orders/statistics';

/** Routes whose replies show all of that without reading a table's files. */
export const views = [
  ...['catalogs/sales', 'schemas?parent=sales', 'tables', 'tables/sales.eu.orders', 'tables/sales.eu.events'],
  ...['tables/sales.eu.orders/partitions', 'dropped-tables', 'locations', 'templates/greet', 'jobs', 'jobs/job-1/log'],
  ...['schedules', 'tables/default.mirror', 'usage?by=table', 'events?limit=10'],
  ...['policies', 'tokens', 'grants', 'audit?table=sales.eu.dropped'],
]
  .map((path) => `/warden/v1/${path}`)
  .concat(STATISTICS, '/api/metalakes/default/policies/week/objects');

/** Every row of some tables, or of all those of a SQLite database, in one order. */
export async function dumpRows(db, tables?: string[]) {
  const all = sql`select name from sqlite_schema where type = 'table' and name not like 'sqlite%'`;
  const dump = {};
  for (const table of tables ?? (await all.execute(db.sql)).rows.map(({ name }) => name)) {
    const { rows } = await sql`select * from ${sql.table(table)}`.execute(db.sql);
    dump[table] = rows
      .map((row) => JSON.stringify(row))
      .sort()
      .map((row) => JSON.parse(row));
  }
  return dump;
}
