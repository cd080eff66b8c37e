import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseName } from '../../src/model/names.js';
import { failure, startHiveServer } from '../hive/support.js';
import { SCHEMA, viewVersion } from '../iceberg/samples.js';
import { filesIn, put } from '../iceberg/support.js';
import { writeSample } from '../lance/samples.js';
import { startSecuredServer } from '../support/secured.js';
import { caller, startTestServer } from '../support/server.js';

const GRAVITINO = '/api/metalakes/default/catalogs/main';
const ICEBERG = '/iceberg/v1/main/namespaces/sales';
const PAIMON = '/paimon/v1/default.main/databases/sales';
const LANCE = '/lance/v1/table/main$sales$t';

const newTable = (name, format = 'csv') => ({ name, format, columns: format === 'lance' ? undefined : 'id int' });

async function otherMetadata({ request }) {
  const { body } = await request('POST', '/iceberg/v1/main/namespaces/default/tables', { name: 'o', schema: SCHEMA });
  await request('DELETE', '/iceberg/v1/main/namespaces/default/tables/o');
  return body['metadata-location'];
}

/** Every way to be rid of `sales.t`, with the format that it needs. */
const ways = {
  'a drop': ['csv', () => ['DELETE', '/warden/v1/tables/sales.t?now=true']],
  'a drop that keeps the files': ['csv', () => ['DELETE', '/warden/v1/tables/sales.t?files=keep']],
  "a schema's cascade": ['csv', () => ['DELETE', '/warden/v1/schemas/sales?cascade=true']],
  "a metalake's cascade": ['csv', () => ['DELETE', '/warden/v1/metalakes/default?cascade=true']],
  "Gravitino's purge": ['csv', () => ['DELETE', `${GRAVITINO}/schemas/sales/tables/t?purge=true`]],
  "Gravitino's forced drop of the catalog": ['csv', () => ['DELETE', `${GRAVITINO}?force=true`]],
  "Iceberg's purge": ['iceberg', () => ['DELETE', `${ICEBERG}/tables/t?purgeRequested=true`]],
  "Iceberg's unregister": ['iceberg', () => ['POST', `${ICEBERG}/tables/t/unregister`, {}]],
  "Iceberg's register with overwrite": [
    'iceberg',
    async (server) => [
      'POST',
      `${ICEBERG}/register`,
      { name: 't', 'metadata-location': await otherMetadata(server), overwrite: true },
    ],
  ],
  "Lance's drop": ['lance', () => ['POST', `${LANCE}/drop`, {}]],
  "Lance's deregister": ['lance', () => ['POST', `${LANCE}/deregister`, {}]],
  "Lance's register with Overwrite": [
    'lance',
    ({ lake }) => [
      'POST',
      `${LANCE}/register`,
      { location: writeSample('types', join(lake, 'other')), mode: 'Overwrite' },
    ],
  ],
  "Lance's overwrite of the namespace": [
    'lance',
    () => ['POST', '/lance/v1/namespace/main$sales/create', { mode: 'Overwrite' }],
  ],
  "Lance's cascade": ['lance', () => ['POST', '/lance/v1/namespace/main$sales/drop', { behavior: 'Cascade' }]],
  "Paimon's drop": ['csv', () => ['DELETE', `${PAIMON}/tables/t`]],
  "Paimon's drop of the database": ['csv', () => ['DELETE', PAIMON]],
};

test.each(Object.keys(ways))('%s is refused until the protection is lifted', async (way) => {
  const server = await startTestServer();
  const { client, request } = server;
  const [format, describe] = ways[way];
  await client.createSchema({ name: 'sales' });
  await client.createTable(newTable('sales.a', format));
  const { id, location } = await client.createTable(newTable('sales.t', format));
  await put(join(location, 'rows'));
  await client.protectTable({ name: 'sales.t' });
  const sent = await describe(server);
  const state = async () => [await client.listTables({}), await client.listDroppedTables({}), filesIn(location)];
  const before = await state();

  const refusal = await request(...sent);
  expect([refusal.status, refusal.text]).toEqual([403, expect.stringContaining('default.main.sales.t is protected')]);
  expect(await state()).toEqual(before);

  await client.unprotectTable({ name: 'sales.t' });
  expect((await request(...sent)).status).toBeLessThan(300);
  expect((await client.listTables({})).items.map((table) => table.id)).not.toContain(id);
});

test('Hive clients are refused, and cannot lift it by changing the table', async () => {
  const { client, hive } = await startHiveServer();
  await client.createTable(newTable('t'));
  await client.protectTable({ name: 't' });
  const name = { dbName: 'default', tableName: 't' };
  await hive.alter_table({ ...name, table: { ...(await hive.get_table(name)), parameters: { protected: 'false' } } });
  expect(await failure(hive.drop_table({ ...name, deleteData: true }))).toMatch(/^Meta: .*is protected/);
  expect(await failure(hive.drop_database({ name: 'default', cascade: true }))).toMatch('is protected');
});

test('it needs an admin, follows a move, covers views, and is on record', async () => {
  const { admin, user, request, root } = await startSecuredServer();
  await admin.createSchema({ name: 'sales' });
  await admin.createTable(newTable('t'));
  const { client: owner } = await user('owner', 'admin table t');
  const { client: writer } = await user('writer', 'writer catalog main');
  for (const _ of [1, 2]) expect(await owner.protectTable({ name: 't' })).toMatchObject({ protected: true });
  await writer.alterTable({ name: 't', newName: 'sales.moved' });
  await expect(writer.unprotectTable({ name: 'sales.moved' })).rejects.toThrow('lacks the role admin');
  await expect(admin.dropTable({ name: 'sales.moved' })).rejects.toThrow('is protected');
  await expect(admin.previewDropTable({ name: 'sales.moved' })).rejects.toThrow('is protected');
  const { actions } = await admin.getTableActions({ name: 'sales.moved' });
  for (const offer of [actions.drop, actions.dropWithFiles]) expect(offer.obstacle).toMatch('is protected');
  await admin.dropSchema({ name: 'default', cascade: true });
  expect((await owner.unprotectTable({ name: 'sales.moved' })).protected).toBeUndefined();
  const { items } = await owner.searchAudit({ table: 'sales.moved', user: 'owner' });
  expect(items.map(({ action }) => action)).toEqual(['table.unprotect', 'table.protect']);

  await request('POST', `${ICEBERG}/views`, { name: 'v', schema: SCHEMA, 'view-version': viewVersion() }, root.headers);
  await admin.protectTable({ name: 'sales.v' });
  expect((await request('DELETE', `${ICEBERG}/views/v`, undefined, root.headers)).status).toBe(403);
});

test('a cascade too large for one step drops nothing, and names the tables in its way', async () => {
  const { client } = await startTestServer();
  for (const name of ['big', 'big:z']) await client.createSchema({ name });
  await Promise.all(Array.from({ length: 55 }, (_, i) => client.createSchema({ name: `big:s${i}` })));
  for (const name of 'abcdef')
    await client.createTable(newTable(`big:z.${name}`)).then(({ name }) => client.protectTable({ name }));
  await expect(client.dropSchema({ name: 'big', cascade: true })).rejects.toThrow(/big:z.\w and others are protected/);
  expect((await client.listSchemas({})).items).toHaveLength(58);
});

test.each([
  ['table', 'sales.t'],
  ['schema', 'sales'],
])('a drop of the %s that was prepared before the protection does not get past it', async (kind, text) => {
  const { client, catalog, services } = await startTestServer();
  await client.createSchema({ name: 'sales' });
  await client.createTable(newTable('sales.t'));
  const entity = await catalog.entities.resolve(caller, parseName(kind, text), 'admin');
  const drop = await catalog.drops.prepare(caller, entity, { cascade: true });
  await client.protectTable({ name: 'sales.t' });
  await expect(services.db.transaction(drop)).rejects.toThrow(/is protected|changed at the same time/);
  expect(await client.getTable({ name: 'sales.t' })).toMatchObject({ protected: true });
});

test('of a protection and a cascade that race, exactly one succeeds', async () => {
  const { client } = await startTestServer();
  for (let i = 0; i < 8; i++) {
    await client.createSchema({ name: `s${i}` });
    await client.createTable(newTable(`s${i}.t`));
    const both = [
      () => client.protectTable({ name: `s${i}.t` }),
      () => client.dropSchema({ name: `s${i}`, cascade: true }),
    ];
    const results = await Promise.allSettled((i % 2 ? both : both.toReversed()).map((run) => run()));
    expect(results.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
  }
});
