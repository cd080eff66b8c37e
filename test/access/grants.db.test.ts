import { expect, test } from 'vitest';
import { readGrants } from '../../src/access/grants.js';
import { lineage } from '../../src/model/entity.js';
import { parseName } from '../../src/model/names.js';
import { startSecuredServer } from '../support/secured.js';
import { caller } from '../support/server.js';

const NOTHING = { roles: new Map(), ancestors: new Set() };

async function start() {
  const server = await startSecuredServer();
  for (const name of ['a', 'a:b', 'other']) await server.admin.createSchema({ name });
  await server.admin.createTable({ name: 'a:b.t', format: 'csv' });
  const table = await server.catalog.entities.resolve(caller, parseName('table', 'a:b.t'), 'read');
  const grant = (user, role, kind = 'table', name = 'a:b.t') => server.admin.grantRole({ user, role, kind, name });
  return { ...server, table, grant, above: new Set(lineage(table.parent).map(({ id }) => id)) };
}

test('a token and a user of an identity provider get their roles, and all that lies above them', async () => {
  const { services, admin, table, grant, above } = await start();
  const group = `it's "a", \\ {b} é`;
  await grant('ada', 'reader');
  await grant(`group:${group}`, 'writer');
  await grant(group, 'reader', 'schema', 'other');
  const { secret } = await services.tokens.create(caller, { principal: 'ada', groups: [group] });
  const both = async () => [
    (await services.tokens.verify(secret)).grants,
    await readGrants(services.db, ['ada', `group:${group}`, 'group:\0', 'group:\ud800']),
  ];
  for (const { roles, ancestors } of await both()) {
    expect([...roles.keys()]).toEqual([table.id]);
    expect(roles.get(table.id).sort()).toEqual(['reader', 'writer']);
    expect(ancestors).toEqual(above);
  }
  expect(await readGrants(services.db, ['bob'])).toEqual(NOTHING);

  await admin.dropTable({ name: 'a:b.t' });
  for (const { ancestors } of await both()) expect(ancestors).toEqual(new Set());
});

test("a job's token has its table, and none of its owner's roles", async () => {
  const { services, table, grant, above } = await start();
  await grant('ada', 'reader', 'schema', 'other');
  const job = new AbortController();
  const { grants } = await services.tokens.verify(await services.tokens.forJob('ada', table.id, job.signal));
  job.abort();
  expect(grants).toEqual({ roles: new Map([[table.id, ['writer']]]), ancestors: above });
});
