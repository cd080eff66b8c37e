import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { put, startCatalog, table } from '../catalog/fixture.js';
import { caller } from '../support/server.js';

/** Runs `action` once, between the next listing of a path and the claim that follows it. */
function afterNextListing({ storage }, action) {
  const { isEmpty } = storage;
  storage.isEmpty = async (...args) => {
    storage.isEmpty = isEmpty;
    const empty = await isEmpty.apply(storage, args);
    await action();
    return empty;
  };
}

test.each([
  ['at', 's/t'],
  ['below', 's/t/inner'],
  ['above', 's'],
])('a create does not own the files of a table that came and went %s its path after the listing', async (_, path) => {
  const server = await startCatalog();
  const file = join(server.lake, 'chain/s/t/inner/data.bin');
  afterNextListing(server.services, async () => {
    await server.create('lake.s.other', { location: join(server.lake, 'chain', path) });
    put(join(file, '..'));
    await server.client.dropTable({ name: 'lake.s.other', files: 'keep' });
  });
  expect((await server.create('lake.s.t')).location).toMatch(/\/s\/t-[0-9a-f]{8}\/$/);
  await server.client.dropTable({ name: 'lake.s.t' });
  await expect.poll(() => server.entry('lake.s.t')).toMatchObject({ state: 'released', dataDeleted: true });
  expect(existsSync(file)).toBe(true);
});

test('a create makes no folder inside a table that took the path above after the listing', async () => {
  const server = await startCatalog();
  const above = join(server.lake, 'chain/s');
  afterNextListing(server.services, () => server.create('lake.s.other', { location: above }));
  expect((await server.create('lake.s.t')).location).toMatch(/\/s-[0-9a-f]{8}\/t\/$/);
  expect(readdirSync(above)).toEqual([]);
});

test('a row is owned before any file is written, and knows its folder once it is live or staged', async () => {
  const { services, catalog, create, lake } = await startCatalog();
  const rowOf = (id) => services.db.sql.selectFrom('ledger').selectAll().where('id', '=', id).executeTakeFirst();
  const ids = [];
  const write = async ({ id }) => {
    expect(await rowOf(id)).toMatchObject({ state: 'pending', owned: 1, root: expect.any(String) });
    ids.push(id);
  };
  // The first also makes the schema's folder, which is its root from then on.
  await create('lake.s.first', {}, { write });
  await create('lake.s.second', {}, { write });
  await catalog.tables.stage(caller, { name: table('lake.s.staged'), format: 'plain' }, 60_000, { write });
  expect(ids).toHaveLength(3);
  for (const { root, resolved, identity } of await Promise.all(ids.map(rowOf))) {
    expect([root, JSON.parse(identity).folder.inode]).toEqual([
      join(lake, 'chain/s'),
      `${statSync(resolved, { bigint: true }).ino}`,
    ]);
  }
});
