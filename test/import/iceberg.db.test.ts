import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { expect, test } from 'vitest';
import { parseAddress } from '../../src/import/sources/address.js';
import { filesIn, outcome, restClient, startLake } from '../iceberg/support.js';
import { caller, startTestServer } from '../support/server.js';
import { runImport } from './support.js';

const set = (value) => ({ action: 'set-properties', updates: { value } });

async function startBoth() {
  const [source, server] = [await startLake(), await startTestServer()];
  const [old, here] = [restClient(source), restClient(server)];
  await server.client.createCatalog({ name: 'lake' });
  const created = await old.create('t');
  const run = (...flags) => runImport(server, `${source.url}/iceberg?warehouse=lake`, '--catalog', 'lake', ...flags);
  return { source, server, old, here, created, run };
}

test('a REST catalog is mirrored with its views and nested namespaces, and its mirrors are only read', async () => {
  const { server, old, here, created, run } = await startBoth();
  await old.ok(old.createView('v'));
  await old.ok(old.rest('POST', '/namespaces', { namespace: ['db', 'a b'], properties: { comment: 'Nested' } }));
  const names = ['db', 'db.t', 'db.v', 'db:`a b`'];
  expect((await run('--apply')).lines).toEqual(names.map((name) => `add default.lake.${name}`));
  const files = filesIn(created.metadata.location);
  const refusals = [
    await here.tryCommit('t', { requirements: [], updates: [set('x')] }),
    await here.db('POST', '/views/v', { requirements: [], updates: [set('x')] }),
    await here.db('DELETE', '/tables/t?purgeRequested=true'),
    // Spark purges with this call, and then deletes the files itself.
    await here.db('DELETE', '/tables/t'),
    await here.rename('t', 'u'),
    await here.register('t', created['metadata-location'], { overwrite: true }),
  ];
  for (const reply of refusals) expect(outcome(reply)).toMatch(/^403 .* is a mirror of a/);
  await expect(server.client.expireSnapshots({ name: 'lake.db.t' })).rejects.toThrow('is a mirror');
  expect(filesIn(created.metadata.location)).toEqual(files);

  const later = await old.update('t', set('old'));
  await old.ok(old.db('POST', '/views/v', { requirements: [], updates: [set('x')] }));
  expect((await server.cli('location', 'check', '--strict')).code).toBe(0);
  expect((await run('--apply')).lines).toEqual(['update default.lake.db.t', 'update default.lake.db.v']);
  expect((await here.load('t'))['metadata-location']).toBe(later['metadata-location']);
}, 60_000);

test.each([
  ['before any commit here', 0, {}],
  ['after more commits here', 3, {}],
  ['after so many commits here that the log is cut', 4, { 'write.metadata.previous-versions-max': '1' }],
])(
  'a write by the old catalog %s is found, and stops maintenance',
  async (_, commits, updates) => {
    const { server, old, here, run } = await startBoth();
    await old.update('t', { action: 'set-properties', updates });
    await run('--take-over', '--apply');
    for (let i = 0; i < commits; i++) await here.update('t', set(`here ${i}`));
    expect(await server.catalog.checkStorage(caller)).toEqual([]);
    const stray = await old.update('t', set('old'));
    const check = await server.cli('location', 'check', '--strict');
    expect(check).toMatchObject({ code: 1, stdout: expect.stringContaining('after it was taken over') });
    await expect(server.client.expireSnapshots({ name: 'lake.db.t' })).rejects.toThrow('no maintenance runs on it');
    expect((await run()).details['default.lake.db.t']).toContain(stray['metadata-location']);
    if (commits > 0) return;
    await here.ok(here.register('t', stray['metadata-location'], { overwrite: true }));
    expect(await server.catalog.checkStorage(caller)).toEqual([]);
    expect(await run()).toMatchObject({ code: 0, lines: [] });
  },
  60_000,
);

test("names that differ only in letter case come in if both are the source's, and fail otherwise", async () => {
  const { source, server, old, here, run } = await startBoth();
  await old.create('T');
  const lines = async () => (await run('--apply')).lines.map((line) => line.replace('default.lake.', ''));
  expect(await lines()).toEqual(['add db', 'add db.T', 'add db.t']);
  await here.create('U');
  await old.create('u');
  await old.ok(old.rest('POST', '/namespaces', { namespace: ['More'] }));
  await server.client.createSchema({ name: 'lake.more' });
  expect(await lines()).toEqual(['fail More', 'fail db.u']);
  expect((await server.cli('import', source.url)).stderr).toContain('with its path such as /iceberg');
}, 60_000);

test("a SQL catalog's second table at one location fails in the plan as it does when applied", async () => {
  const { server, created } = await startBoth();
  const file = join(server.lake, 'catalog.db');
  const db = new Sqlite(file);
  db.exec(`create table iceberg_tables (catalog_name, table_namespace, table_name, metadata_location);
    create table iceberg_namespace_properties (catalog_name, namespace, property_key, property_value);
    insert into iceberg_namespace_properties values ('other', 'x', 'exists', 'true')`);
  const insert = db.prepare("insert into iceberg_tables values ('prod', 'a.b', ?, ?)");
  for (const name of ['one', 'two']) insert.run(name, created['metadata-location']);
  db.close();
  expect((await server.cli('import', `sqlite:///${file}`)).stderr).toContain('holds the catalogs other, prod');
  for (const flags of [[], ['--apply']]) {
    const { lines } = await runImport(server, `sqlite:///${file}?catalog=prod`, ...flags);
    expect(lines).toEqual(['add a', 'add a:b', 'add a:b.one', 'fail a:b.two']);
  }
}, 60_000);

test('wrong credentials are named, and right ones are neither printed nor stored', async () => {
  const [source, server] = [await startLake(), await startTestServer()];
  await restClient(source).create('t');
  await source.stop();
  const guarded = await startTestServer({
    ...source.settings,
    auth: { enabled: true },
    storage: { roots: [source.lake] },
  });
  const { secret } = await guarded.services.tokens.create(caller, { principal: 'mover' });
  await guarded.catalog.roles.grant(caller, {
    principal: 'mover',
    role: 'reader',
    name: { kind: 'metalake', path: ['default'] },
  });
  const url = (password) => `${guarded.url.replace('//', `//mover:${password}@`)}/iceberg?warehouse=lake`;
  const refused = await server.cli('import', url('hunter2'));
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining('answered 401') });
  expect(refused.stderr).not.toContain('hunter2');
  const report = await runImport(server, url(secret), '--apply');
  expect(report.lines, JSON.stringify(report.details)).toEqual(['add db', 'add db.t']);
  const stored = await Promise.all(
    ['entities', 'audit'].map((table) => server.services.db.sql.selectFrom(table).selectAll().execute()),
  );
  expect(JSON.stringify([report, stored, server.logs])).not.toContain(secret);
}, 60_000);

test.each([
  ['postgresql+psycopg2://u:hunter2@db:5432/lake?sslmode=require', 'postgres://db:5432/lake'],
  ['jdbc:postgresql://db/lake?user=u&password=hunter2&catalog=c', 'postgres://db/lake?catalog=c'],
  ['thrift://u:hunter2@hms', 'thrift://hms:9083'],
  ['mysql://u:hunter2@db/lake', 'Cannot import from mysql://'],
  ['postgres://u:hunter2/x@db/lake', 'not a valid URL'],
  ['postgres://u:12/hunter2@db/lake', 'not a valid URL'],
  ['s3://key:hunter2@bucket/lake', 'takes no credentials'],
])('%s is shown without its password', (url, expected) => {
  let shown: string;
  try {
    shown = parseAddress(url, undefined).label;
  } catch (error) {
    shown = error.message;
  }
  expect(shown).toContain(expected);
  expect(shown).not.toContain('hunter2');
});
