import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { trimEvents } from '../../src/events/trail.js';
import { put } from '../catalog/fixture.js';
import { tempFolder } from '../support/database.js';
import { startSecuredServer } from '../support/secured.js';

const parquet = { format: 'parquet', columns: 'id long' };
const forbidden = { type: 'forbidden' };
const names = ({ items }) => items.map(({ name }) => name);

async function start() {
  const server = await startSecuredServer();
  const { admin } = server;
  await admin.createCatalog({ name: 'hidden' });
  for (const name of ['open', 'open:inner', 'closed']) {
    await admin.createSchema({ name });
    await admin.createTable({ name: `${name}.t`, ...parquet });
  }
  return server;
}

test('lists show only what the caller may see, and the way to it', async () => {
  const { admin, user } = await start();
  const { client } = await user('ada', 'reader schema open:inner');
  expect(names(await client.listCatalogs({}))).toEqual(['default.main']);
  expect(names(await client.listSchemas({}))).toEqual(['default.main.open', 'default.main.open:inner']);
  expect(names(await client.listTables({}))).toEqual(['default.main.open:inner.t']);
  for (const name of ['closed.t', 'open:inner.t']) await admin.dropTable({ name });
  expect(names(await client.listDroppedTables({}))).toEqual(['default.main.open:inner.t']);
});

test('a name that the caller may not see is forbidden, whether or not it exists', async () => {
  const { user } = await start();
  const { client } = await user('ada', 'reader schema open');
  for (const name of ['closed.t', 'closed.missing', 'missing.t', 'hidden.s.t', 'nowhere.c.s.t']) {
    await expect(client.getTable({ name })).rejects.toMatchObject(forbidden);
  }
  await expect(client.getTable({ name: 'open.missing' })).rejects.toMatchObject({ type: 'not-found' });
});

test('a move needs the writer role at both ends', async () => {
  const { user } = await start();
  const { client } = await user('ada', 'writer schema open', 'reader schema closed');
  await expect(client.alterTable({ name: 'open.t', newName: 'closed.mine' })).rejects.toMatchObject(forbidden);
  await expect(client.alterTable({ name: 'closed.t', newName: 'open.mine' })).rejects.toMatchObject(forbidden);
  await client.dropTable({ name: 'open.t' });
  await expect(client.undropTable({ name: 'open.t', as: 'closed.mine' })).rejects.toMatchObject(forbidden);
});

test('a role follows a rename, and does not pass to a new entity of the old name', async () => {
  const { admin, user } = await start();
  const { client } = await user('ada', 'reader schema closed');
  await admin.alterSchema({ name: 'closed', newName: 'renamed' });
  await admin.createSchema({ name: 'closed' });
  expect(names(await client.listSchemas({}))).toEqual(['default.main.renamed']);
  await admin.revokeRole({ user: 'ada', role: 'reader', kind: 'schema', name: 'renamed' });
  await expect(client.getTable({ name: 'renamed.t' })).rejects.toMatchObject(forbidden);
});

test('an administrator grants below, but not above, and never the running of jobs', async () => {
  const { user } = await start();
  const ofSchema = (await user('ada', 'admin schema open')).client;
  await ofSchema.grantRole({ user: 'bob', role: 'writer', kind: 'schema', name: 'open:inner' });
  await expect(
    ofSchema.grantRole({ user: 'ada', role: 'reader', kind: 'catalog', name: 'main' }),
  ).rejects.toMatchObject(forbidden);
  const ofMetalake = (await user('eve', 'admin metalake default')).client;
  await expect(
    ofMetalake.grantRole({ user: 'eve', role: 'job-runner', kind: 'metalake', name: 'default' }),
  ).rejects.toMatchObject(forbidden);
  expect((await ofSchema.listGrants({})).items.map((grant) => grant.user)).toEqual(['ada', 'bob']);
});

test('only locations under the storage roots are touched, wherever a link leads', async () => {
  const { admin, lake, settings, services } = await start();
  const outside = await tempFolder();
  const secret = put(outside);
  symlinkSync(outside, join(lake, 'link'));
  for (const location of [join(outside, 't'), join(lake, 'link/t'), `${lake}/../x`, 's3://elsewhere/t']) {
    await expect(admin.createTable({ name: 'u', ...parquet, location })).rejects.toThrow('outside the');
    await expect(admin.createSchema({ name: 's', properties: { location } })).rejects.toThrow('outside the');
  }
  await expect(admin.createTable({ name: 'u', ...parquet, location: lake })).rejects.toThrow('a storage root');
  for (const file of [secret, join(lake, 'link/data.bin'), join(settings.dataDir, 'lakewarden.db')]) {
    await expect(services.storage.read(file)).rejects.toMatchObject(forbidden);
  }
  const { location } = await admin.createTable({ name: 'u', ...parquet, location: join(lake, 'u') });
  put(location);
  await admin.dropTable({ name: 'u', now: true });
  await expect.poll(async () => (await admin.listLocations({ table: 'u' })).items[0].state).toBe('released');
});

test('the audit trail follows a table through a rename and a drop, and finds a request by its id', async () => {
  const { admin, user, request, services } = await start();
  const ada = await user('ada', 'writer schema open');
  await ada.client.alterTable({ name: 'open.t', newName: 'u' });
  const reply = await request('DELETE', '/warden/v1/tables/open.u', undefined, {
    ...ada.headers,
    'x-request-id': 'trace-1',
  });
  expect(reply.headers.get('x-request-id')).toBe('trace-1');
  await expect(ada.client.dropTable({ name: 'closed.t' })).rejects.toMatchObject(forbidden);

  for (const table of ['open.t', 'open.u']) {
    expect((await admin.searchAudit({ table })).items).toMatchObject([
      { action: 'table.drop', user: 'ada', requestId: 'trace-1' },
      { action: 'table.rename', user: 'ada', name: 'default.main.open.u' },
      { action: 'table.create', user: 'root', name: 'default.main.open.t' },
    ]);
  }
  const first = await admin.searchAudit({ user: 'ada', limit: 1 });
  const second = await admin.searchAudit({ user: 'ada', limit: 1, pageToken: first.nextPageToken });
  expect([first.items[0].action, second.items[0].action, second.nextPageToken]).toEqual([
    'table.drop',
    'table.rename',
    undefined,
  ]);

  await services.db.sql.updateTable('audit').set({ at: 0 }).where('principal', '!=', 'ada').execute();
  await trimEvents(services.db, 3_600_000);
  expect((await admin.searchAudit({})).items).toHaveLength(2);
});
