import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { newTable, smallFiles } from '../maintenance/built-table.js';
import { startMaintained } from '../maintenance/maintained.js';
import { caller } from '../support/server.js';

const mirror = { source: 'https://old.example.com', name: 't' };

async function startMirror() {
  const server = await startMaintained();
  const built = newTable();
  for (const daysAgo of [9, 0]) built.commit({ add: smallFiles(1), daysAgo });
  await server.client.importTable({
    ...mirror,
    definition: { kind: 'table', metadataLocation: built.save() },
    apply: true,
  });
  return { ...server, built };
}

test('a policy leaves a mirror alone until it is taken over', async () => {
  const server = await startMirror();
  await server.govern('expire', 'expiry');
  await server.round();
  expect(await server.plan()).toMatchObject([{ action: 'skip', reason: `it is a mirror of ${mirror.source}` }]);
  expect(await server.runs()).toEqual([]);
  await server.client.takeOverTable(mirror);
  await server.round();
  expect(await server.runs()).toMatchObject([{ status: 'succeeded' }]);
  expect((await server.metadata('t')).snapshots).toHaveLength(1);
});

test('the gate deletes no file of a mirror, even if a deletion has been queued', async () => {
  const { catalog, services, built } = await startMirror();
  const file = built.write('data/stray.parquet');
  const table = await catalog.entities.resolveTable(
    caller,
    { kind: 'table', path: ['default', 'main', 'default', 't'] },
    'read',
  );
  const draft = catalog.deletions.draft(caller, table, 'orphans');
  await draft.add([{ location: file }]);
  await services.db.transaction((tx) => draft.queue(tx));
  expect(await catalog.deletions.wait(draft.id, caller.signal)).toMatchObject({
    files: 0,
    heldUp: expect.stringContaining('is a mirror'),
  });
  expect(existsSync(file)).toBe(true);
});
