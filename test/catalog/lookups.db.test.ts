import { expect, test } from 'vitest';
import { parseName } from '../../src/model/names.js';
import { caller } from '../support/server.js';
import { startCatalog } from './fixture.js';

test('names that are looked up at the same moment each find their own entity', async () => {
  const { catalog, client, create } = await startCatalog();
  await client.createSchema({ name: 'lake.s:t' });
  const odd = ['NULL', 'a"b', 'a\\b', '{a,b}'].map((leaf) => ({ kind: 'table', path: ['default', 'lake', 's', leaf] }));
  for (const name of odd) await catalog.tables.create(caller, { name, format: 'plain' });
  for (const name of ['lake.s.t', 'rec.s.t', 'rec.s.u']) await create(name);
  const present = [
    ...odd,
    ...['lake.s.t', 'rec.s.t', 'rec.s.u', 'rec.s.t'].map((name) => parseName('table', name)),
    ...['lake.s:t', 'lake.s', 'rec.s'].map((name) => parseName('schema', name)),
  ];
  const absent = [
    ...['lake.s.u', 'lake.x.t', 'x.s.t'].map((name) => parseName('table', name)),
    { kind: 'table', path: ['default', 'lake', 's', 't\0'] },
    parseName('schema', 'rec.s:t'),
  ];
  for (const action of ['write', 'read']) {
    const found = await Promise.all([...absent, ...present].map((name) => catalog.entities.find(caller, name, action)));
    expect(found.map((entity) => entity?.name)).toEqual([...absent.map(() => undefined), ...present]);
  }
});
