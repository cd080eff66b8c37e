import { describe, expect, test } from 'vitest';
import { CATALOGS, failure, GENERIC, illegal, SCHEMAS, startApi, TABLES, updates } from './api.js';

const isoTime = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
const as = (user) => ({ authorization: `Basic ${btoa(`${user}:dummy`)}` });

describe.each([
  { kind: 'metalake', Kind: 'Metalake', collection: '/metalakes', full: 'ml', extra: {}, child: 'catalogs' },
  { kind: 'catalog', Kind: 'Catalog', collection: CATALOGS, full: 'lake', extra: GENERIC, child: 'schemas' },
])('a $kind', ({ kind, Kind, collection, full, extra, child }) => {
  test('is created, loaded, listed and changed', async () => {
    const { ok, call } = await startApi();
    const body = { name: 'x', ...extra, comment: 'first', properties: { a: '1', b: '2' } };
    const created = (await ok('POST', collection, body, as('ana')))[kind];
    expect(created).toEqual({
      ...body,
      properties: { a: '1', b: '2', 'in-use': 'true' },
      audit: { creator: 'ana', createTime: isoTime },
    });
    expect((await ok('GET', `${collection}/x`))[kind]).toEqual(created);
    expect((await ok('GET', `${collection}?details=true`))[`${kind}s`]).toContainEqual(created);
    expect(await call('POST', collection, body)).toEqual(failure(409, 1004, `${Kind}AlreadyExistsException`));

    const changes = updates(
      ['rename', { newName: 'y' }],
      ['updateComment', { newComment: null }],
      ['setProperty', { property: 'c', value: '3' }],
      ['removeProperty', { property: 'a' }],
    );
    expect((await ok('PUT', `${collection}/x`, changes, as('bo')))[kind]).toEqual({
      name: 'y',
      ...extra,
      properties: { b: '2', c: '3', 'in-use': 'true' },
      audit: { ...created.audit, lastModifier: 'bo', lastModifiedTime: isoTime },
    });
    expect(await call('GET', `${collection}/x`)).toEqual(failure(404, 1003, `NoSuch${Kind}Exception`));
    expect(await call('PUT', `${collection}/y`, updates(['rename', { newName: full }]))).toEqual(
      failure(409, 1004, `${Kind}AlreadyExistsException`),
    );
  });

  test('once disabled can be loaded and enabled, but not changed or used', async () => {
    const { ok, call, createTable } = await startApi();
    await createTable('t');
    const path = `${collection}/${full}`;
    for (const _ of [1, 2]) expect(await call('PATCH', path, { inUse: false })).toEqual({ status: 200, code: 0 });
    expect((await ok('GET', path))[kind].properties['in-use']).toBe('false');
    for (const request of [
      ['PUT', path, updates(['updateComment', { newComment: 'x' }])],
      ['GET', `${path}/${child}`],
      ['POST', SCHEMAS, { name: 'other' }],
      ['GET', `${TABLES}/t`],
      ['DELETE', `${TABLES}/t`],
    ]) {
      expect(await call(...request)).toEqual(failure(409, 1009, `${Kind}NotInUseException`));
    }
    await ok('PATCH', path, { inUse: true });
    await ok('GET', `${TABLES}/t`);
  });

  test('is dropped when it is disabled and empty, or by force', async () => {
    const { ok, call } = await startApi();
    await ok('POST', collection, { name: 'empty', ...extra, comment: null, properties: null });
    expect(await call('DELETE', `${collection}/empty?force=False`)).toEqual(
      failure(409, 1010, `${Kind}InUseException`),
    );
    for (const name of ['empty', full]) await ok('PATCH', `${collection}/${name}`, { inUse: false });
    expect(await call('DELETE', `${collection}/${full}`)).toEqual(failure(409, 1005, `NonEmpty${Kind}Exception`));
    expect(await call('DELETE', `${collection}/${full}?force=yes`)).toEqual(illegal("true or false, not 'yes'"));

    for (const dropped of [true, false]) {
      expect(await ok('DELETE', `${collection}/empty`)).toMatchObject({ dropped });
      expect(await ok('DELETE', `${collection}/${full}?force=True`)).toMatchObject({ dropped });
    }
    expect(await ok('DELETE', `${SCHEMAS}/sales`)).toMatchObject({ dropped: false });
  });

  test('refuses reserved properties, and applies none of a request that has one', async () => {
    const { ok, call } = await startApi();
    const before = await ok('GET', `${collection}/${full}`);
    for (const property of ['in-use', 'gravitino.identifier']) {
      const reserved = illegal(`${property} is reserved`);
      expect(await call('POST', collection, { name: 'x', ...extra, properties: { [property]: 'x' } })).toEqual(
        reserved,
      );
      const changes = updates(['rename', { newName: 'x' }], ['removeProperty', { property }]);
      expect(await call('PUT', `${collection}/${full}`, changes)).toEqual(reserved);
    }
    expect(await ok('GET', `${collection}/${full}`)).toEqual(before);
  });
});

describe('catalogs', () => {
  test('are relational and lakehouse-generic, and keep their location provider', async () => {
    const { ok, call } = await startApi();
    expect((await ok('POST', CATALOGS, { ...GENERIC, name: 'b', type: 'RELATIONAL' })).catalog).toMatchObject(GENERIC);
    expect(await call('POST', CATALOGS, { ...GENERIC, name: 'c', provider: 'hive' })).toEqual(
      illegal('lakehouse-generic'),
    );
    expect(await call('POST', CATALOGS, { ...GENERIC, name: 'c', type: 'fileset' })).toEqual(illegal('relational'));
    const change = updates(['setProperty', { property: 'table-location-provider', value: 'pattern' }]);
    expect(await call('PUT', `${CATALOGS}/b`, change)).toEqual(illegal('immutable'));
    expect((await ok('GET', CATALOGS)).identifiers).toEqual([
      { namespace: ['ml'], name: 'b' },
      { namespace: ['ml'], name: 'lake' },
    ]);
  });

  test('testConnection answers 200 with what a create would meet, and creates nothing', async () => {
    const { call, names } = await startApi();
    const attempt = (body, catalogs = CATALOGS) =>
      call('POST', `${catalogs}/testConnection`, { ...GENERIC, name: 'new', ...body });
    const found = (code, type, message) => failure(200, code, type, message);
    expect(await attempt({})).toEqual({ status: 200, code: 0 });
    expect(await attempt({ name: 'lake' })).toEqual(found(1004, 'CatalogAlreadyExistsException'));
    expect(await attempt({}, '/metalakes/nope/catalogs')).toEqual(found(1003, 'NoSuchMetalakeException'));
    expect(await attempt({ properties: { location: 'hdfs://x' } })).toEqual(
      found(1001, 'IllegalArgumentException', 'hdfs'),
    );
    expect(await attempt({ properties: { 'table-location-provider': 'pattern' } })).toEqual(
      found(1001, 'IllegalArgumentException', 'location-pattern'),
    );
    expect(await attempt({ name: 5 })).toEqual(illegal('name'));
    expect(await names(CATALOGS)).toEqual(['lake']);
  });
});

describe('schemas', () => {
  test('nest, with levels joined by colons', async () => {
    const { ok, call, names } = await startApi();
    expect((await ok('POST', SCHEMAS, { name: 'sales:eu' })).schema.name).toBe('sales:eu');
    await ok('POST', SCHEMAS, { name: 'sales:eu:de' });
    expect(await names(SCHEMAS)).toEqual(['sales']);
    expect((await ok('GET', `${SCHEMAS}?parentSchema=sales%3Aeu`)).identifiers).toEqual([
      { namespace: ['ml', 'lake'], name: 'sales:eu:de' },
    ]);
    const noSchema = failure(404, 1003, 'NoSuchSchemaException', 'ml.lake.nope');
    expect(await call('POST', SCHEMAS, { name: 'nope:x' })).toEqual(noSchema);
    expect(await call('GET', `${SCHEMAS}?parentSchema=nope`)).toEqual(noSchema);
    expect(await call('POST', SCHEMAS, { name: 'sales::x' })).toEqual(illegal('must not be blank'));
    expect(await call('POST', SCHEMAS, { name: 'sales:eu' })).toEqual(
      failure(409, 1004, 'SchemaAlreadyExistsException'),
    );

    expect(await call('DELETE', `${SCHEMAS}/sales?cascade=False`)).toEqual(
      failure(409, 1005, 'NonEmptySchemaException'),
    );
    expect(await ok('DELETE', `${SCHEMAS}/sales:eu?cascade=True`)).toMatchObject({ dropped: true });
    expect(await names(`${SCHEMAS}?parentSchema=sales`)).toEqual([]);
  });

  test('change only their properties, and lose none of many changes at once', async () => {
    const { ok, call } = await startApi();
    const keys = ['a', 'b', 'c', 'd', 'e', 'f', '__proto__'];
    await Promise.all(
      keys.map((property) => ok('PUT', `${SCHEMAS}/sales`, updates(['setProperty', { property, value: 'v' }]))),
    );
    expect(Object.keys((await ok('GET', `${SCHEMAS}/sales`)).schema.properties).sort()).toEqual(keys.toSorted());
    expect(await call('PUT', `${SCHEMAS}/sales`, updates(['rename', { newName: 'x' }]))).toEqual(
      illegal('setProperty'),
    );
  });
});
