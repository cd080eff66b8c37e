import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { refuseIfOutdated } from '../../src/iceberg/outdated.js';
import { parseName } from '../../src/model/names.js';
import { caller } from '../support/server.js';
import { newTable } from './built-table.js';
import { startMaintained, withStandInSpark } from './maintained.js';
import { filesBelow } from './table-builder.js';

const name = parseName('table', 't');

/** A table with a snapshot that is due, registered from a catalog that still has it. */
async function registered(settings = {}, files = ['00001-a', '00002-b']) {
  const server = await startMaintained(settings);
  const table = newTable();
  table.commit({ add: ['a'], daysAgo: 9 });
  table.commit({ add: ['b'], remove: ['a'] });
  const save = (file) => table.write(`metadata/${file}.metadata.json`, table.text());
  const { entity } = await server.services.iceberg.register(caller, name, save(files[0]));
  const appendElsewhere = () => {
    table.commit({ add: ['c'] });
    return save(files[1]);
  };
  return { server, table, entity, appendElsewhere };
}

test.each([
  ['a REST or Hive catalog', undefined],
  ['a Hadoop catalog', ['v9', 'v10']],
])('an expiry policy leaves a table alone that %s has appended to, until it is registered again', async (_, files) => {
  const { server, table, appendElsewhere } = await registered({}, files);
  const newer = appendElsewhere();
  const before = filesBelow(table.location);
  await server.govern('expiry', 'expiry');
  expect(await server.round()).toMatchObject([{ reason: expect.stringContaining('is outdated') }]);
  expect([await server.runs(), filesBelow(table.location)]).toEqual([[], before]);
  expect(await server.catalog.checkStorage(caller)).toMatchObject([{ problem: 'outdated' }]);

  await server.services.iceberg.register(caller, name, newer, true);
  await server.round();
  expect((await server.metadata('t')).snapshots).toHaveLength(2);
  // The commit of that expiry does not make the other catalog's files look newer.
  expect(await server.catalog.checkStorage(caller)).toEqual([]);
});

test('a request is refused, for the server or for Spark, and names the file to register', async () => {
  const { server, appendElsewhere } = await registered(await withStandInSpark('exit 0'));
  const newer = appendElsewhere();
  const jobs = ['builtin-table-expire-snapshots', 'builtin-iceberg-rewrite-manifests'].map((template) =>
    expect(server.services.jobs.submit(caller, { metalake: 'default', template, table: name })).rejects.toThrow(newer),
  );
  await Promise.all(jobs);
});

test('an expiry does not commit if the other catalog appends while it reads manifests', async () => {
  const { server, table, appendElsewhere } = await registered();
  let before = [];
  server.watch.before = (method, file) => {
    if (method !== 'read' || !file.includes('manifest-')) return;
    server.watch.before = undefined;
    appendElsewhere();
    before = filesBelow(table.location);
  };
  expect(JSON.stringify(await server.expire('t'))).toContain('is outdated');
  expect(filesBelow(table.location)).toEqual(before);
});

test.each([
  ['lands', (server, file) => server.services.iceberg.register(caller, name, file, true)],
  ['gives up', (_, file) => rmSync(file)],
])('the file of a commit that is under way, and then %s, is no reason to refuse', async (_, finish) => {
  const { server, entity, appendElsewhere } = await registered();
  const file = appendElsewhere();
  let finished = false;
  server.watch.before = async (method) => {
    if (method !== 'stat') return;
    server.watch.before = undefined;
    await finish(server, file);
    finished = true;
  };
  await refuseIfOutdated(server.services, caller, entity);
  expect(finished).toBe(true);
});
