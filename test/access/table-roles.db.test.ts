import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { grantsText, parseGrants } from '../../src/access/grants.js';
import { parseName } from '../../src/model/names.js';
import { credentialsOf } from '../../src/thrift/token-file.js';
import { connectHive, failure } from '../hive/support.js';
import { SCHEMA, setProperties, viewVersion } from '../iceberg/samples.js';
import { startSecuredServer } from '../support/secured.js';
import { caller } from '../support/server.js';

const FORMATS = ['csv', 'iceberg', 'lance'];
const GRAVITINO = '/api/metalakes/default/catalogs/main/schemas/sales';
const ICEBERG = '/iceberg/v1/main/namespaces/sales';
const PAIMON = '/paimon/v1/default.main';
const forbidden = { type: 'forbidden' };

/** The schema `sales` has `my_FORMAT`, on which ada has the role, and `their_FORMAT`. */
async function start(role: string) {
  const server = await startSecuredServer({ hive: { port: 0 } });
  const { admin } = server;
  for (const name of ['sales', 'theirs']) await admin.createSchema({ name });
  for (const format of FORMATS) {
    for (const owner of ['my', 'their']) {
      await admin.createTable({
        name: `sales.${owner}_${format}`,
        format,
        columns: format === 'lance' ? undefined : 'id int',
      });
    }
  }
  const ada = await server.user('ada', ...FORMATS.map((format) => `${role} table sales.my_${format}`));
  const { token } = await admin.createToken({ user: 'ada', hive: true });
  const hive = await connectHive(server.services.hive.uri(), { credentials: credentialsOf(token) });
  const send = (method, path, body?) => server.request(method, path, body, ada.headers);
  return { ...server, ada: ada.client, hive, send };
}

/** Each protocol's way to load and to change the table of an owner. */
const requests = (owner: string) => ({
  reads: [
    ['GET', `/warden/v1/tables/sales.${owner}_csv`],
    ['GET', `${GRAVITINO}/tables/${owner}_csv`],
    ['GET', `${ICEBERG}/tables/${owner}_iceberg`],
    ['POST', `/lance/v1/table/main$sales$${owner}_lance/describe`, {}],
    ['GET', `${PAIMON}/databases/sales/tables/${owner}_csv`],
  ],
  writes: [
    ['PATCH', `/warden/v1/tables/sales.${owner}_csv`, { comment: 'a' }],
    ['PUT', `${GRAVITINO}/tables/${owner}_csv`, { updates: [{ '@type': 'updateComment', newComment: 'b' }] }],
    ['POST', `${ICEBERG}/tables/${owner}_iceberg`, { updates: [setProperties({ a: 'b' })] }],
    [
      'POST',
      `${PAIMON}/databases/sales/tables/${owner}_csv`,
      { changes: [{ action: 'setOption', key: 'a', value: 'b' }] },
    ],
    ['POST', `/lance/v1/table/main$sales$${owner}_lance/drop`, {}],
  ],
});

test('every listing and search shows the granted tables, and no neighbour', async () => {
  const { send, hive } = await start('reader');
  const shown = (text) => [...new Set(text.match(/(my|their)_[a-z]+|theirs/g))].sort().join(' ');
  for (const [path, expected] of [
    ['/warden/v1/tables', 'my_csv my_iceberg my_lance'],
    ['/warden/v1/tables?search=CSV', 'my_csv'],
    ['/warden/v1/schemas', ''],
    ['/warden/v1/grants', 'my_csv my_iceberg my_lance'],
    [`${GRAVITINO}/tables`, 'my_csv my_iceberg my_lance'],
    [`${ICEBERG}/tables`, 'my_iceberg'],
    ['/iceberg/v1/main/namespaces', ''],
    ['/lance/v1/namespace/main$sales/table/list', 'my_lance'],
    ['/lance/v1/table', 'my_lance'],
    [`${PAIMON}/tables`, 'my_csv'],
    [`${PAIMON}/databases/sales/table-details`, 'my_csv'],
  ]) {
    const { status, text } = await send('GET', path);
    expect([status, shown(text)], path).toEqual([200, expected]);
  }
  expect(await hive.get_all_databases()).toEqual(['sales']);
  expect(await hive.get_all_tables({ dbName: 'sales' })).toEqual(['my_csv', 'my_iceberg']);
  expect(shown(JSON.stringify(await hive.get_table_meta({ dbPattern: '*', pattern: '*' })))).toBe('my_csv my_iceberg');
});

test.each([
  ['reader', 403],
  ['writer', 200],
])('a %s of a table is one in every protocol', async (role, written) => {
  const { send, hive } = await start(role);
  const [mine, theirs] = [requests('my'), requests('their')];
  for (const request of mine.reads) expect((await send(...request)).status, request[1]).toBe(200);
  for (const request of mine.writes) expect((await send(...request)).status, request[1]).toBe(written);
  for (const request of [...theirs.reads, ...theirs.writes])
    expect((await send(...request)).status, request[1]).toBe(403);

  const name = { dbName: 'sales', tableName: 'my_csv' };
  const altered = await failure(hive.alter_table({ ...name, table: await hive.get_table(name) }));
  expect(altered).toMatch(role === 'writer' ? 'no failure' : 'lacks the role writer');
  expect(await failure(hive.get_table({ ...name, tableName: 'their_csv' }))).toMatch('lacks the role reader');
});

test('an engine that looks for a view or another format first hears that there is none', async () => {
  const { send } = await start('reader');
  const statuses = [];
  for (const path of [
    'views/my_iceberg',
    'tables/my_csv',
    'views/their_iceberg',
    'tables/their_csv',
    'tables/missing',
  ]) {
    statuses.push((await send('GET', `${ICEBERG}/${path}`)).status);
  }
  expect(statuses).toEqual([404, 404, 403, 403, 403]);
});

test('the role follows the table through a move, a drop and a restore, and does not pass with its name', async () => {
  const { admin, ada } = await start('writer');
  await admin.alterTable({ name: 'sales.my_csv', newName: 'theirs.moved' });
  await admin.createTable({ name: 'sales.my_csv', format: 'csv', columns: 'id int' });
  await expect(ada.getTable({ name: 'sales.my_csv' })).rejects.toMatchObject(forbidden);
  // New names are the schema's to give.
  await expect(ada.alterTable({ name: 'theirs.moved', newName: 'again' })).rejects.toMatchObject(forbidden);
  await expect(ada.createTable({ name: 'theirs.new', format: 'lance' })).rejects.toMatchObject(forbidden);

  await ada.dropTable({ name: 'theirs.moved' });
  await admin.dropTable({ name: 'sales.their_csv' });
  expect((await ada.listDroppedTables({})).items).toMatchObject([{ name: 'default.main.theirs.moved' }]);
  await expect(ada.undropTable({ name: 'theirs.moved', as: 'again' })).rejects.toMatchObject(forbidden);
  await ada.undropTable({ name: 'theirs.moved' });
  expect((await ada.listTables({ schema: 'theirs' })).items).toHaveLength(1);
});

test("a table's admin grants and revokes roles on it alone, and a view takes roles too", async () => {
  const { ada, admin, user, request, root } = await start('admin');
  const { client: bob } = await user('bob');
  const grant = { user: 'bob', role: 'reader', kind: 'table', name: 'sales.my_csv' };
  await ada.grantRole(grant);
  expect((await bob.listGrants({})).items).toMatchObject([{ ...grant, name: 'default.main.sales.my_csv' }]);
  await expect(ada.grantRole({ ...grant, name: 'sales.their_csv' })).rejects.toMatchObject(forbidden);
  await expect(ada.grantRole({ ...grant, kind: 'schema', name: 'sales' })).rejects.toMatchObject(forbidden);
  await ada.revokeRole(grant);

  await request('POST', `${ICEBERG}/views`, { name: 'v', schema: SCHEMA, 'view-version': viewVersion() }, root.headers);
  await admin.grantRole({ ...grant, name: 'sales.v' });
  expect((await bob.listTables({})).items).toMatchObject([{ name: 'default.main.sales.v', kind: 'view' }]);
});

test('a user may hold more roles than a query can have parameters', async () => {
  const { services, catalog, admin } = await startSecuredServer();
  await admin.createTable({ name: 't', format: 'lance' });
  const first = sql.lit(Number((await admin.getTable({ name: 't' })).id));
  const held = sql`with recursive ids (id) as (select cast(${first} as bigint) union all select id + 1 from ids where id < 70000)
    select id, 'reader' from ids`;
  const { rows } = await sql`select ${grantsText(services.db, held)} as text`.execute(services.db.sql);
  const ada = { ...caller, grants: parseGrants(rows[0].text) };
  expect(ada.grants.roles.size).toBeGreaterThan(2 ** 16);
  expect(await catalog.entities.listNames(ada, parseName('schema', 'default'), 'table')).toEqual(['t']);
});

test('whoever can see a schema hears that it exists when creating it, as dlt needs', async () => {
  const { user, request } = await start('reader');
  const { headers, client } = await user('etl', 'writer schema sales');
  const create = async (name) =>
    (await request('POST', '/iceberg/v1/main/namespaces', { namespace: [name] }, headers)).status;
  expect([await create('sales'), await create('theirs'), await create('new')]).toEqual([409, 403, 403]);
  expect(await client.createSchema({ name: 'sales', ifNotExists: true })).toMatchObject({ existed: true });
});
