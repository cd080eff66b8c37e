import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { SCHEMA } from '../iceberg/samples.js';
import { put } from '../iceberg/support.js';
import { refresh } from '../usage/support.js';
import { connectHive, failure, hiveTable, lockRequest, startHiveServer } from './support.js';

const TABLES = '/iceberg/v1/main/namespaces/default/tables';
const MODIFIED = /^Meta: The table has been modified. The parameter value for key 'metadata_location' is/;
const named = (tableName) => ({ dbName: 'default', tableName });
const pointingAt = (name, file, more = {}) =>
  hiveTable(name, { parameters: { table_type: 'ICEBERG', EXTERNAL: 'TRUE', metadata_location: file, ...more } });
const write = (metadata, folder = metadata.location) =>
  put(`${folder}/metadata/00001-${randomUUID()}.metadata.json`, JSON.stringify(metadata));

/** With the table `t`, and the steps of a commit as Iceberg's Hive clients take them. */
async function startWithTable(settings = {}) {
  const server = await startHiveServer(settings);
  await server.request('POST', TABLES, { name: 't', schema: SCHEMA });
  const load = async (name = 't') => (await server.request('GET', `${TABLES}/${name}`)).body;
  const prepare = async (change = {}, folder = undefined) => {
    const { metadata, 'metadata-location': base } = await load();
    const log = [
      ...(metadata['metadata-log'] ?? []),
      { 'metadata-file': base, 'timestamp-ms': metadata['last-updated-ms'] },
    ];
    const next = {
      ...metadata,
      'metadata-log': log,
      ...change,
      properties: { ...metadata.properties, ...change.properties },
    };
    return { base, file: await write(next, folder) };
  };
  const swap = ({ base, file }) =>
    server.hive.alter_table({ ...named('t'), table: pointingAt('t', file, { previous_metadata_location: base }) });
  const commitByRest = (updates) =>
    server.request('POST', `${TABLES}/t`, { requirements: [], updates: [{ action: 'set-properties', updates }] });
  return { ...server, load, prepare, swap, commitByRest };
}

test('a swap shows through REST, and one whose base is old is refused in the words that clients look for', async () => {
  const { hive, client, load, prepare, swap, commitByRest } = await startWithTable();
  const first = await prepare({ properties: { a: '1' } });
  await swap(first);
  await swap(first);
  expect((await load())['metadata-location']).toBe(first.file);
  expect((await client.getTable({ name: 't' })).properties).toMatchObject({ a: '1' });

  const late = await prepare({ properties: { b: '1' } });
  const stale = await hive.get_table(named('t'));
  await commitByRest({ c: '1' });
  const context = { properties: { expected_parameter_key: 'metadata_location', expected_parameter_value: late.base } };
  const unlocked = { ...named('t'), table: pointingAt('t', late.file), context };
  expect(await failure(swap(late))).toMatch(MODIFIED);
  expect(await failure(hive.alter_table_with_environment_context(unlocked))).toMatch(MODIFIED);
  expect(await failure(hive.alter_table({ ...named('t'), table: stale }))).toMatch(MODIFIED);
  expect(existsSync(late.file)).toBe(true);

  await hive.alter_table({ ...named('t'), table: { ...stale, tableName: 'renamed' } });
  const { metadata, 'metadata-location': current } = await load('renamed');
  expect(metadata.properties).toMatchObject({ a: '1', c: '1' });
  const shown = await hive.get_table(named('renamed'));
  expect(shown.parameters).toMatchObject({ table_type: 'ICEBERG', metadata_location: current });
  const edited = { ...shown, parameters: { ...shown.parameters, d: '1' } };
  expect(await failure(hive.alter_table({ ...named('renamed'), table: edited }))).toContain('with an Iceberg client');
});

test('past a quota, a swap that adds rows is refused with the figures, and one that deletes rows lands', async () => {
  const { client, load, prepare, swap } = await startWithTable();
  const commit = async (id, summary) => {
    const { metadata } = await load();
    const snapshot = {
      'snapshot-id': id,
      'parent-snapshot-id': metadata.snapshots?.at(-1)?.['snapshot-id'],
      'sequence-number': id,
      'timestamp-ms': metadata['last-updated-ms'],
      'manifest-list': `${metadata.location}/metadata/snap-${id}.avro`,
      summary,
    };
    const next = await prepare({
      snapshots: [...(metadata.snapshots ?? []), snapshot],
      'last-sequence-number': id,
      'current-snapshot-id': id,
      refs: { main: { type: 'branch', 'snapshot-id': id } },
    });
    return swap(next);
  };
  const current = async () => (await load()).metadata['current-snapshot-id'];
  const appended = { operation: 'append', 'added-records': '5' };
  await commit(1, appended);
  await refresh(client);
  await client.alterCatalog({ name: 'main', set: { 'quota.bytes': '10' } });

  expect(await failure(commit(2, appended))).toMatch(
    /^Meta: The catalog default.main is over its quota: it uses .* of 10 B/,
  );
  expect(await current()).toBe(1);
  await commit(3, { operation: 'delete', 'deleted-records': '2' });
  await swap(await prepare({ properties: { a: '1' } }));
  expect(await current()).toBe(3);

  await client.alterCatalog({ name: 'main', set: { 'quota.bytes': '1GB' } });
  await commit(4, appended);
  expect(await current()).toBe(4);
});

test('of swaps from one base, one lands', async () => {
  const { uri, load, prepare } = await startWithTable();
  const commits = await Promise.all([1, 2, 3, 4].map(() => prepare()));
  const send = async ({ base, file }) =>
    failure(
      (await connectHive(uri)).alter_table({
        ...named('t'),
        table: pointingAt('t', file, { previous_metadata_location: base }),
      }),
    );
  const outcomes = await Promise.all(commits.map(send));
  expect(outcomes.filter((outcome) => MODIFIED.test(outcome))).toHaveLength(3);
  expect((await load())['metadata-location']).toBe(commits[outcomes.indexOf('no failure')].file);
});

test('the new file is checked, and its locations are claimed', async () => {
  const { client, lake, load, prepare, swap } = await startWithTable();
  const taken = (await client.createTable({ name: 'other', format: 'csv', columns: 'a int' })).location;
  const { 'metadata-location': base, metadata } = await load();
  for (const [commit, message] of [
    [{ base, file: `${lake}/none.metadata.json` }, 'There is no metadata file'],
    [
      { base, file: await put(`${metadata.location}/metadata/cut.metadata.json`, '{"format-version":') },
      'cut.metadata.json',
    ],
    [await prepare({ 'current-schema-id': 9 }), 'schema'],
    [await prepare({ 'table-uuid': randomUUID() }), "is another table's"],
    [await prepare({ 'metadata-log': [] }), "and not the table's current one"],
    [await prepare({ 'format-version': 1 }), 'lowers format-version'],
    [await prepare({ properties: { 'write.data.path': `${taken}data` } }), 'overlaps'],
    [await prepare({}, `${lake}/stray`), 'lies outside the locations'],
  ]) {
    expect.soft(await failure(swap(commit))).toMatch(new RegExp(`^InvalidOperation: .*${message}`));
  }
  expect((await load())['metadata-location']).toBe(base);

  await swap(await prepare({ location: `${lake}/moved`, properties: { 'write.data.path': `${lake}/data` } }));
  const { items } = await client.listLocations({ table: 't' });
  expect(items.map(({ state, location }) => `${state} ${location}`).sort()).toEqual(
    [`${lake}/data`, `${lake}/moved`, metadata.location].map((path) => `live ${path}/`).sort(),
  );
});

test('a new table at the default path owns it, and one that is registered does not', async () => {
  const { hive, client, warehouse, lake, load } = await startWithTable();
  const { metadata, 'metadata-location': earlier } = await load();
  const history = [{ 'metadata-file': earlier, 'timestamp-ms': 1 }];
  for (const [name, location, log, owned] of [
    ['made', `${warehouse}/default/made`, [], true],
    ['elsewhere', `${lake}/elsewhere`, [], false],
    ['registered', `${warehouse}/default/registered`, history, false],
  ]) {
    const file = await write({ ...metadata, 'table-uuid': randomUUID(), location, 'metadata-log': log });
    await hive.create_table({ table: pointingAt(name, file) });
    expect((await load(name))['metadata-location']).toBe(file);
    expect((await client.listLocations({ table: name })).items).toMatchObject([{ owned }]);
  }
  expect(await failure(hive.create_table({ table: pointingAt('none', '') }))).toContain(
    'needs the parameter metadata_location',
  );
});

test('a lock has one holder, is apart from the table lock, and passes on when it is released', async () => {
  const { hive, client, commitByRest } = await startWithTable();
  await client.acquireLock({ table: 't' });
  const [held, waiting, other] = await Promise.all(
    ['t', 'T', 'uncreated'].map((name) => hive.lock(lockRequest('default', name))),
  );
  expect([held.state, waiting.state, other.state]).toEqual([1, 2, 1]);
  expect((await commitByRest({ a: '1' })).status).toBe(200);
  expect((await hive.show_locks({ request: named('t') })).locks).toMatchObject([{ ...held, agent: 'test' }, waiting]);

  await hive.heartbeat({ request: held });
  await hive.unlock({ request: held });
  expect(await hive.check_lock({ request: waiting })).toEqual({ ...waiting, state: 1 });
  for (const call of [hive.check_lock, hive.heartbeat, hive.unlock]) {
    expect(await failure(call({ request: held }))).toMatch(/^NoSuchLock/);
  }
});

test('clients that ask for a lock at once get it one at a time', async () => {
  const { uri } = await startHiveServer();
  const asked = await Promise.all(
    [1, 2, 3, 4, 5].map(async () => (await connectHive(uri)).lock(lockRequest('default', 't'))),
  );
  expect(asked.map(({ state }) => state).sort()).toEqual([1, 2, 2, 2, 2]);
});

test('a lock ends when its heartbeats do', async () => {
  const { hive, services } = await startHiveServer();
  const silent = await hive.lock(lockRequest('default', 't'));
  const waiting = await hive.lock(lockRequest('default', 't'));
  const age = (minutes) =>
    services.db.sql
      .updateTable('hive_locks')
      .set((is) => ({ heartbeat_at: is('heartbeat_at', '-', minutes * 60_000) }))
      .execute();
  await age(4);
  await hive.heartbeat({ request: waiting });
  await age(4);
  expect((await hive.check_lock({ request: waiting })).state).toBe(1);
  expect(await failure(hive.heartbeat({ request: silent }))).toMatch(/^NoSuchLock/);
});
