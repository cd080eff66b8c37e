import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { LedgerSizes } from '../../src/catalog/locations/sizes.js';
import { TableBuilder } from '../maintenance/table-builder.js';
import { startSecuredServer } from '../support/secured.js';
import { caller } from '../support/server.js';

async function createFilled(client, name, location, ...sizes) {
  await client.createTable({ name, location, format: 'csv', columns: 'id long' });
  mkdirSync(join(location, 'deep'));
  for (const [i, size] of sizes.entries()) writeFileSync(join(location, 'deep', `${i}.csv`), 'x'.repeat(size));
  return (await client.listLocations({ table: name })).items[0].id;
}

test('the console and all that it refers to are served without a token, and nothing else is', async () => {
  const { request, url } = await startSecuredServer();
  const { status, text, headers } = await request('GET', '/');
  expect([status, headers.get('content-type')]).toEqual([200, 'text/html; charset=utf-8']);
  expect(text).toContain('<title>Lakewarden</title>');
  expect(headers.get('content-security-policy')).toMatch(/^default-src 'none'; script-src 'self';/);
  const files = [...text.matchAll(/(?:href|src)="([^"]+)"/g)].map(([, path]) => `/${path}`);
  expect(files).toHaveLength(3);
  for (const path of files) {
    const reply = await request('GET', path);
    expect(reply.status).toBe(200);
    expect(reply.text.length).toBeLessThan(200_000);
    expect((await request('GET', path, undefined, { 'if-none-match': reply.headers.get('etag') })).status).toBe(304);
  }
  expect((await fetch(url, { method: 'HEAD' })).status).toBe(200);
  expect((await request('GET', '/console/other.js')).status).toBe(401);
});

test('a browser that leaves out the # is sent to the page, also behind a proxy', async () => {
  const { url } = await startSecuredServer();
  for (const path of ['/tables', '/tables/', '/tables/a.b/partitions?where=a/b', '/jobs/new', '/sql?q=x']) {
    const { headers } = await fetch(url + path, { headers: { accept: 'text/html' }, redirect: 'manual' });
    expect(new URL(headers.get('location'), `${url}/proxy${path}`).href).toBe(`${url}/proxy/#${path}`);
  }
  expect((await fetch(`${url}/tables`)).status).toBe(404);
});

test("a table's query follows the catalog, and says so when the files do not", async () => {
  const { admin, lake } = await startSecuredServer();
  const location = join(lake, 't');
  await admin.createTable({ name: 't', location, format: 'csv', columns: 'zip string, k int', partitionBy: 'k' });
  const query = async () => (await admin.getTableQuery({ name: 't' })).duckdb;
  expect(await query()).toContain("hive_types = {'k': 'INTEGER'}");
  mkdirSync(join(location, 'k=1'));
  writeFileSync(join(location, 'k=1', 'a.csv'), 'zip\n1234\n');
  expect(await query()).toContain("columns = {'zip': 'VARCHAR'}");
  writeFileSync(join(location, 'k=1', 'a.csv'), '1,2,3\n');
  await expect(query()).rejects.toThrow(/do not match the table.*has 3 columns/);
  rmSync(location, { recursive: true });
  await expect(query()).rejects.toMatchObject({ type: 'invalid' });
});

test('the ledger is measured by state, for those who administer it', async () => {
  const { admin, lake, user, services } = await startSecuredServer();
  await admin.createCatalog({ name: 'other', properties: { location: join(lake, 'other') } });
  await admin.createSchema({ name: 'other.s' });
  const id = await createFilled(admin, 'a', join(lake, 'a'), 10, 20);
  await createFilled(admin, 'kept', join(lake, 'kept'), 5);
  await createFilled(admin, 'gone', join(lake, 'gone'), 7);
  const otherId = await createFilled(admin, 'other.s.b', join(lake, 'other', 's', 'b'), 100);
  await admin.dropTable({ name: 'kept', files: 'keep' });
  await admin.dropTable({ name: 'gone', files: 'purge', now: true });
  const summary = ({ states }) =>
    states.filter(({ count }) => count).map(({ state, count, size }) => [state, count, size.bytes, size.complete]);
  await expect
    .poll(async () => summary(await admin.measureLedger({})))
    .toEqual([
      ['kept', 1, 5, true],
      ['live', 2, 130, true],
      ['released', 1, 0, true],
    ]);
  expect(await admin.measureLocation({ id })).toEqual({ files: 2, bytes: 30, complete: true });
  const hurried = await new LedgerSizes(services).totals(caller, undefined, 0);
  expect([summary(hurried)[1], hurried.sizes]).toEqual([['live', 2, 0, false], {}]);

  const { client } = await user('ana', 'admin catalog other', 'writer catalog main');
  expect((await client.measureLedger({ catalog: 'other' })).sizes).toEqual({
    [otherId]: { files: 1, bytes: 100, complete: true },
  });
  const refused = [
    () => client.measureLedger({}),
    () => client.measureLedger({ catalog: 'main' }),
    () => client.measureLocation({ id }),
  ];
  for (const call of refused) await expect(call()).rejects.toMatchObject({ type: 'forbidden' });
});

test("an Iceberg table's data files are counted by size, for its readers", async () => {
  const { admin, lake, user } = await startSecuredServer();
  const MIB = 2 ** 20;
  const table = new TableBuilder(join(lake, 'events'));
  const files = [1, MIB - 1, MIB, 5000 * MIB].map((size) => ({ name: String(size), size }));
  table.commit({ add: [...files, { name: 'deletes', content: 'position' }] });
  await admin.addTable({ name: 'events', location: table.save() });
  const { ranges } = await (await user('ana', 'reader schema main.default')).client.getFileSizes({ name: 'events' });
  expect(ranges.filter(({ files }) => files)).toEqual([
    { fromBytes: 0, files: 2 },
    { fromBytes: MIB, files: 1 },
    { fromBytes: 1024 * MIB, files: 1 },
  ]);
  await expect((await user('bo')).client.getFileSizes({ name: 'events' })).rejects.toMatchObject({ type: 'forbidden' });
});
