import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { caller, startTestServer } from '../support/server.js';
import { exists, put, table } from './fixture.js';

const refused = { status: 409, message: expect.stringContaining('belongs to another') };

/** The name `orders` has passed from `old`, which is now `archive`, to `current`. */
async function start() {
  const server = await startTestServer();
  const create = () => server.client.createTable({ name: 'orders', format: 'csv', columns: 'id long' });
  const old = await create();
  await server.client.alterTable({ name: 'orders', newName: 'archive' });
  const current = await create();
  return { ...server, old, current, file: put(current.location) };
}

test('a drop or an alter with the id of the table that had the name changes nothing', async () => {
  const { client, request, old, current, file } = await start();
  const stale = { name: 'orders', id: old.id };
  await expect(client.dropTable({ ...stale, now: true })).rejects.toMatchObject(refused);
  await expect(client.alterTable({ ...stale, newName: 'mine', set: { a: 'b' } })).rejects.toMatchObject(refused);
  expect((await request('DELETE', `/warden/v1/tables/orders?now=true&id=${old.id}`)).status).toBe(409);
  expect((await request('PATCH', `/warden/v1/tables/orders?id=${old.id}`, { comment: 'x' })).status).toBe(409);
  // An empty id, as from an unset shell variable, must not pass for none.
  for (const id of ['', 'seven', '-1']) {
    expect((await request('DELETE', `/warden/v1/tables/orders?id=${id}`)).status).toBe(400);
  }
  expect([await client.getTable({ name: 'orders' }), exists(file)]).toEqual([current, true]);

  expect((await client.alterTable({ name: 'archive', id: old.id, comment: 'kept' })).comment).toBe('kept');
  await client.dropTable({ name: 'orders', id: current.id, now: true });
  await expect.poll(() => exists(file)).toBe(false);
  await expect(client.dropTable({ name: 'orders', id: current.id })).rejects.toMatchObject({ status: 404 });
});

test('the id still holds when the name passes on between the look-up and the change', async () => {
  const { client, catalog, current } = await start();
  const commit = catalog.tables.commit.bind(catalog.tables);
  catalog.tables.commit = async (...args) => {
    catalog.tables.commit = commit;
    await client.alterTable({ name: 'orders', newName: 'moved' });
    await client.alterTable({ name: 'archive', newName: 'orders' });
    return commit(...args);
  };
  const alter = catalog.tables.alter(caller, table('orders'), () => ({ comment: 'x' }), { id: Number(current.id) });
  await expect(alter).rejects.toMatchObject(refused);
  for (const name of ['orders', 'moved']) expect((await client.getTable({ name })).comment).toBeUndefined();
});

test('an undrop with an id restores that table or none', async () => {
  const { client, old, current } = await start();
  await expect(client.undropTable({ name: 'orders', id: old.id })).rejects.toMatchObject(refused);
  await client.dropTable({ name: 'orders' });
  await expect(client.undropTable({ name: 'orders', id: old.id })).rejects.toMatchObject(refused);
  await client.alterTable({ name: 'archive', newName: 'orders' });
  await expect(client.undropTable({ name: 'orders', id: current.id })).rejects.toMatchObject({ status: 409 });
  expect((await client.undropTable({ name: 'orders', id: current.id, as: 'back' })).id).toBe(current.id);
});

test.each(['Metalake', 'Catalog', 'Schema'])('a %s is guarded by its id too', async (kind) => {
  const { client } = await startTestServer();
  const { id } = await client[`create${kind}`]({ name: 'x' });
  await client[`drop${kind}`]({ name: 'x', id });
  const current = await client[`create${kind}`]({ name: 'x' });

  await expect(client[`drop${kind}`]({ name: 'x', id, cascade: true })).rejects.toMatchObject(refused);
  for (const change of kind === 'Schema' ? [{ comment: 'c' }] : [{ comment: 'c' }, { inUse: false }]) {
    await expect(client[`alter${kind}`]({ name: 'x', id, ...change })).rejects.toMatchObject(refused);
  }
  expect(await client[`get${kind}`]({ name: 'x' })).toEqual(current);
  expect((await client[`alter${kind}`]({ name: 'x', id: current.id, comment: 'c' })).comment).toBe('c');
});

test('the commands take the id that show prints', async () => {
  const { url, old, current } = await start();
  const run = (line) => runCli(line.split(' '), { env: { LAKEWARDEN_URL: url } });
  const stale = ['table drop orders', 'table alter orders --comment c', 'table rename orders x', 'schema drop default'];
  for (const line of [...stale, 'catalog alter main --comment c', 'catalog disable main']) {
    expect(await run(`${line} --id ${old.id}`)).toMatchObject({ code: 1, stderr: refused.message });
  }
  expect((await run('table show orders')).stdout).toMatch(new RegExp(`^Id:? +${current.id}$`, 'm'));
  expect((await run(`table drop orders --id ${current.id}`)).stdout).toContain('Dropped default.main.default.orders');
});
