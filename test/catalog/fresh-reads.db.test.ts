import { expect, test } from 'vitest';
import { parseName } from '../../src/model/names.js';
import { onPostgres } from '../support/database.js';
import { caller, startTestServer } from '../support/server.js';
import { table } from './fixture.js';

test('a name that a server has read before shows every change that it or another server has made since', async () => {
  const writer = await startTestServer();
  const { entities } = (onPostgres ? await startTestServer(writer.settings) : writer).catalog;
  const { containers, tables, drops, dropped } = writer.catalog;
  const [schema, t] = [parseName('schema', 's'), table('s.t')];
  // Twice, since the second read is the one that may use what the first has found.
  const read = async (name = t) => {
    const look = () => entities.resolve(caller, name, 'read').catch(({ type }) => type);
    const [first, second] = [await look(), await look()];
    expect(second).toEqual(first);
    return first;
  };
  const list = () => entities.listNames(caller, schema, 'table');

  await containers.create(caller, { name: schema });
  expect([await read(), await list()]).toEqual(['not-found', []]);
  const { id } = await tables.create(caller, { name: t, format: 'parquet' });
  expect([await read(), await list()]).toMatchObject([{ id }, ['t']]);

  await tables.alter(caller, t, () => ({ comment: 'new' }));
  expect(await read()).toMatchObject({ comment: 'new' });
  await containers.alter(caller, schema, () => ({ properties: { 'gc.enabled': 'false' } }));
  expect(await read()).toMatchObject({ parent: { properties: { 'gc.enabled': 'false' } } });

  const main = parseName('catalog', 'main');
  await containers.setInUse(caller, main, false);
  expect(await read()).toBe('not-in-use');
  await containers.setInUse(caller, main, true);
  expect(await read()).toMatchObject({ id });

  await containers.alter(caller, main, () => ({ newName: 'other' }));
  expect([await read(), await read(table('other.s.t'))]).toMatchObject(['not-found', { id }]);
  await containers.alter(caller, parseName('catalog', 'other'), () => ({ newName: 'main' }));
  expect(await read()).toMatchObject({ id });

  await drops.drop(caller, t);
  expect([await read(), await list()]).toEqual(['not-found', []]);
  await dropped.undrop(caller, t);
  expect(await read()).toMatchObject({ id });

  await drops.drop(caller, t);
  const again = await tables.create(caller, { name: t, format: 'csv' });
  expect(await read()).toMatchObject({ id: again.id, format: 'csv' });
  await drops.drop(caller, schema, { cascade: true });
  expect(await read()).toBe('not-found');
});

test('what is remembered of names is bounded by its size', async () => {
  const { entities, containers, tables } = (await startTestServer()).catalog;
  await containers.create(caller, { name: parseName('schema', 's'), properties: { large: 'x'.repeat(3_000_000) } });
  const names = Array.from({ length: 8 }, (_, i) => table(`s.t${i}`));
  for (const name of names) await tables.create(caller, { name, format: 'parquet' });
  const read = (name) => entities.resolve(caller, name, 'read');
  const first = await read(names[0]);
  for (const name of names.slice(1)) await read(name);
  const again = await read(names[0]);
  expect(again.id).toBe(first.id);
  expect(again === first).toBe(false);
});
