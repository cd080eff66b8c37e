import { readFile, rename, writeFile } from 'node:fs/promises';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { caller, startTestServer } from '../support/server.js';
import { append, BIG, field, replaceView, setProperties, struct, viewVersion } from './samples.js';
import { filesIn, nameOf, outcome, startLake } from './support.js';

describe('config', () => {
  test('names the prefix and the endpoints, and holds no keys', async () => {
    const s3 = {
      endpoint: 'http://127.0.0.1:9',
      region: 'eu-north-1',
      accessKeyId: 'key-id',
      secretAccessKey: 'key-secret',
    };
    const server = await startTestServer({ storage: { s3 } });
    const { body, text } = await server.request('GET', '/iceberg/v1/config');
    expect(body).toMatchObject({
      defaults: { 's3.endpoint': s3.endpoint, 'client.region': 'eu-north-1', 's3.path-style-access': 'true' },
      overrides: { prefix: 'default.main' },
      'idempotency-key-lifetime': 'PT1800S',
    });
    expect(body.endpoints).toContain('HEAD /v1/{prefix}/namespaces/{namespace}/views/{view}');
    expect(text).not.toMatch(/key-id|key-secret/);
    for (const prefix of ['default.main/', 'main/', '']) {
      expect((await server.request('GET', `/iceberg/v1/${prefix}namespaces`)).body.namespaces).toEqual([['default']]);
    }
  });

  test('takes any catalog as a warehouse, and nothing else', async () => {
    const server = await startTestServer();
    const config = (warehouse) => server.request('GET', `/iceberg/v1/config?${new URLSearchParams({ warehouse })}`);
    await server.catalog.containers.create(caller, { name: { kind: 'catalog', path: ['default', 'a.b/ç~0041'] } });
    const { prefix } = (await config('default.`a.b/ç~0041`')).body.overrides;
    expect(encodeURIComponent(prefix)).toBe(prefix);
    expect((await server.request('GET', `/iceberg/v1/${prefix}/namespaces`)).body.namespaces).toEqual([]);
    for (const warehouse of ['nowhere', 's3://a.b.c/d']) {
      expect(outcome(await config(warehouse))).toContain(
        `404 NoSuchWarehouseException: Warehouse does not exist: ${warehouse}`,
      );
    }
  });
});

describe('namespaces', () => {
  test('a space is the same however it is sent, and a plus is a plus', async () => {
    const { rest, ok } = await startLake();
    for (const namespace of [['a b'], ['a+b'], ['a b', 'c.d/%41']])
      await ok(rest('POST', '/namespaces', { namespace }));
    const found = async (path) => (await ok(rest('GET', `/namespaces/${path}`))).namespace;
    expect([await found('a+b'), await found('a%20b/'), await found('a%2Bb')]).toEqual([['a b'], ['a b'], ['a+b']]);
    expect(await found('a+b%1Fc.d%2F%2541')).toEqual(['a b', 'c.d/%41']);
    for (const parent of ['a+b', 'a%20b', 'a%2520b']) {
      expect((await ok(rest('GET', `/namespaces?parent=${parent}`))).namespaces).toEqual([['a b', 'c.d/%41']]);
    }
    expect(outcome(await rest('GET', '/namespaces?parent=db%1Fx'))).toBe(
      '404 NoSuchNamespaceException: Namespace does not exist: db.x',
    );
    expect(outcome(await rest('DELETE', '/namespaces/a+b'))).toContain(
      '409 NamespaceNotEmptyException: Namespace a b is not empty',
    );
    expect((await rest('GET', '/namespaces/%E0')).status).toBe(400);
  });

  test('properties change, and the comment is one of them', async () => {
    const { db, ok, catalog } = await startLake();
    await ok(db('POST', '/properties', { updates: { a: '1', b: '2', comment: 'Sales' } }));
    expect(await ok(db('POST', '/properties', { removals: ['a', 'z'] }))).toEqual({
      updated: [],
      removed: ['a'],
      missing: ['z'],
    });
    expect((await db('POST', '/properties', { removals: ['b'], updates: { b: '3' } })).body.error).toMatchObject({
      code: 422,
    });
    expect((await ok(db('GET', ''))).properties).toEqual({
      b: '2',
      comment: 'Sales',
      location: expect.stringMatching(/root\/db$/),
    });
    expect(
      (await catalog.entities.resolve(caller, { kind: 'schema', path: ['default', 'lake', 'db'] }, 'see')).comment,
    ).toBe('Sales');
    expect([(await db('HEAD', '')).status, (await db('DELETE', '')).status, (await db('HEAD', '')).status]).toEqual([
      204, 204, 404,
    ]);
  });
});

test('a page follows the last name of the one before', async () => {
  const { db, ok, create, drop } = await startLake();
  for (const name of ['b', 'B', 'é', 'a', 'c']) await create(name);
  const page = async (query) => {
    const body = await ok(db('GET', `/tables${query}`));
    return [body.identifiers.map(({ name }) => name), body['next-page-token']];
  };
  expect(await page('?pageSize=2')).toEqual([['B', 'a', 'b', 'c', 'é'], null]);
  const [first, token] = await page('?pageToken=&pageSize=2');
  await drop('a');
  expect([first, await page(`?pageToken=${token}&pageSize=3`)]).toEqual([
    ['B', 'a'],
    [['b', 'c', 'é'], null],
  ]);
  for (const query of ['pageToken=nonsense', 'pageToken=&pageSize=0'])
    expect((await db('GET', `/tables?${query}`)).status).toBe(400);
});

describe('loading', () => {
  test('ids that differ in the last digit stay apart, also after a restart', async () => {
    const lake = await startLake();
    const first = await lake.commit('t', append((await lake.create('t')).metadata, BIG));
    const second = await lake.commit('t', append(first.metadata, BIG - 1n));
    expect(outcome(await lake.tryCommit('t', append(first.metadata, 5)))).toContain(
      `expected id ${BIG} != ${BIG - 1n}`,
    );
    await lake.stop();
    const { text } = await (await startTestServer(lake.settings)).request(
      'GET',
      '/iceberg/v1/lake/namespaces/db/tables/t',
    );
    expect(text).toContain(await readFile(second['metadata-location'], 'utf8'));
    expect(text).toContain(`"snapshot-id":${BIG - 1n},"parent-snapshot-id":${BIG}`);
  });

  test('an ETag holds until the next commit, and snapshots=refs has its own', async () => {
    const { db, create, commit, update } = await startLake();
    await commit('t', append((await commit('t', append((await create('t')).metadata, 1))).metadata, 2));
    const [all, refs] = [await db('GET', '/tables/t'), await db('GET', '/tables/t?snapshots=refs')];
    expect([all, refs].map(({ body }) => body.metadata.snapshots.length)).toEqual([2, 1]);
    const status = async (query, known) =>
      (await db('GET', `/tables/t${query}`, undefined, { 'if-none-match': `"x", W/${known.headers.get('etag')}` }))
        .status;
    expect([await status('', all), await status('?snapshots=refs', refs), await status('', refs)]).toEqual([
      304, 304, 200,
    ]);
    await update('t', setProperties({ a: 'b' }));
    expect(await status('', all)).toBe(200);
    expect((await db('GET', '/tables/t?snapshots=some')).status).toBe(400);
  });

  test('a metadata file that is missing or damaged is reported, and is not a missing table', async () => {
    const lake = await startLake();
    const file = (await lake.create('t'))['metadata-location'];
    await rename(file, `${file}.away`);
    expect(outcome(await lake.db('GET', '/tables/t'))).toContain(
      `404 NotFoundException: Failed to open input stream for file: ${file}`,
    );
    await writeFile(file, '{"format-version":');
    await lake.stop();
    const again = await startTestServer(lake.settings);
    expect(outcome(await again.request('GET', '/iceberg/v1/lake/namespaces/db/tables/t'))).toMatch(
      /^500 .*is malformed/,
    );
    expect((await again.request('DELETE', '/iceberg/v1/lake/namespaces/db/tables/t?purgeRequested=True')).status).toBe(
      204,
    );
  });

  test('gzipped metadata is written under the name that every client knows', async () => {
    const { create } = await startLake();
    const created = await create('t', { properties: { 'write.metadata.compression-codec': 'gzip' } });
    expect(created['metadata-location']).toMatch(/\/metadata\/00000-[0-9a-f-]{36}\.gz\.metadata\.json$/);
    expect(JSON.parse(gunzipSync(await readFile(created['metadata-location'])).toString())).toEqual(created.metadata);
  });
});

test('bad input is a 400 that names the cause, and changes nothing', async () => {
  const { tryCreate, tryCommit, create, db, root, ledger } = await startLake();
  await create('t');
  const before = [filesIn(root), await ledger()];
  for (const [reply, cause] of [
    [await tryCreate('u', { schema: struct(field(1, 'v', 'variant')) }), 'variant is not supported until v3'],
    [await tryCreate('u', { schema: undefined }), 'schema is missing'],
    [await tryCreate('u', { properties: { 'format-version': 'two' } }), 'Unsupported format version: vtwo'],
    [await tryCreate('u', { location: 'hdfs://x/y' }), "unknown storage scheme 'hdfs'"],
    [await tryCreate(' '), 'must not be blank'],
    [
      await tryCommit('t', { updates: [setProperties({ a: 'b' }), { action: 'polish' }] }),
      "updates[1].action: unknown table update 'polish'",
    ],
    [await tryCommit('t', { updates: [setProperties({ '': 'b' })] }), 'must not be blank'],
    [await tryCommit('t', '{"updates": ['), 'malformed'],
    [await tryCommit('t', { updates: Array(5001).fill(setProperties({})) }), 'at most 5000 updates'],
    [
      await tryCommit('u', { requirements: [{ type: 'assert-create' }, { type: 'assert-create' }], updates: [] }),
      'only requirement',
    ],
    [await db('DELETE', '/tables/t?purgeRequested=yes'), 'purgeRequested must be true or false'],
  ]) {
    expect(outcome(reply)).toMatch(/^400 BadRequestException: /);
    expect(outcome(reply)).toContain(cause);
  }
  expect([filesIn(root), await ledger()]).toEqual(before);
});

test('a table of another format is invisible, but its name is taken', async () => {
  const { catalog, db, tryCreate, rest, create, rename: move } = await startLake();
  catalog.formats.add({ name: 'other' });
  await catalog.tables.create(caller, { name: nameOf('o'), format: 'other' });
  const { 'metadata-location': file } = await create('t');
  expect((await db('GET', '/tables')).body.identifiers).toEqual([{ namespace: ['db'], name: 't' }]);
  for (const method of ['GET', 'DELETE'])
    expect(outcome(await db(method, '/tables/o'))).toBe('404 NoSuchTableException: Table does not exist: db.o');
  expect(outcome(await tryCreate('o'))).toBe(
    '409 AlreadyExistsException: Table already exists: db.o, in the format other',
  );
  expect((await db('POST', '/register', { name: 'o', 'metadata-location': file, overwrite: true })).status).toBe(409);
  expect(outcome(await move('t', 'o'))).toContain('Cannot rename db.t to db.o. Table already exists');
  expect(outcome(await move('t', 'o', 'tables', ['none']))).toContain('404 NoSuchNamespaceException');
  expect(outcome(await rest('GET', '/namespaces/none/tables/t'))).toBe(
    '404 NoSuchTableException: Table does not exist: none.t',
  );
});

test('a view is created, replaced, renamed and dropped with its files', async () => {
  const { createView, tryCreate, db, ok, rename: move, root } = await startLake();
  expect((await ok(createView('v')))['metadata-location']).toMatch(/\.gz\.metadata\.json$/);
  expect(outcome(await tryCreate('v'))).toContain('View with same name already exists: db.v');
  expect([(await db('HEAD', '/tables/v')).status, (await db('HEAD', '/views/v')).status]).toEqual([404, 204]);
  await ok(db('POST', '/views/v', { updates: replaceView(viewVersion({ spark: 'select 2' })) }));
  await ok(move('v', 'w', 'views'));
  expect((await ok(db('GET', '/views/w'))).metadata['current-version-id']).toBe(2);
  expect(filesIn(root)).toHaveLength(2);
  await ok(db('DELETE', '/views/w'));
  await expect.poll(() => filesIn(root)).toEqual([]);
});

test('metrics reports are counted', async () => {
  const { create, db, request } = await startLake();
  await create('t');
  const report = (table, type) => db('POST', `/tables/${table}/metrics`, { 'report-type': type, 'snapshot-id': BIG });
  const replies = [await report('t', 'scan-report'), await report('t', 'gossip'), await report('u', 'scan-report')];
  expect(replies.map(({ status }) => status)).toEqual([204, 400, 404]);
  expect((await request('GET', '/metrics')).text).toContain('lakewarden_iceberg_reports_total{type="scan-report"} 1');
});
