import { cpSync, readdirSync, rmSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parseName } from '../../src/model/names.js';
import { SCHEMA } from '../iceberg/samples.js';
import { caller } from '../support/server.js';
import { described, fixturePath, parquet, startAdopting, tree } from './support.js';

const TABLES = '/api/metalakes/default/catalogs/main/schemas/default/tables';
const hudi = {
  '.hoodie/hoodie.properties': 'hoodie.table.name=trips\nhoodie.table.partition.fields=month,city\n',
  '1/oslo/.hoodie_partition_metadata': 'partitionDepth=2',
  '1/oslo/f1_0-1-1_20260101.parquet': parquet('orders-with-key'),
};

function copyOf(name, more = {}) {
  const root = tree(more);
  cpSync(fixturePath(name), root, { recursive: true });
  return root;
}

describe('a folder with metadata of its own', () => {
  it.each([
    ['delta', () => copyOf('delta'), 'id long, dt string, tags list<string>', ['dt']],
    ['hudi', () => tree(hudi), 'id long, month short, item string, city string', ['month', 'city']],
    ['lance', () => copyOf('lance'), 'id long, item string', []],
  ])('is added as %s, and nothing in it changes', async (format, make, columns, partitionedBy) => {
    const { add, catalog, request } = await startAdopting();
    const root = make();
    const before = readdirSync(root, { recursive: true });
    const added = await add(root, { name: 't' });
    expect(added).toMatchObject({ format, partitionedBy, properties: { external: 'true' } });
    expect(added.partitionCount).toBeUndefined();
    expect(described((await request('GET', `${TABLES}/t`)).body.table.columns)).toBe(columns);
    expect((await request('GET', `${TABLES}/t/partitions`)).status).toBe(405);
    if (format !== 'lance') expect((await request('DELETE', `${TABLES}/t?purge=true`)).status).toBe(405);
    await catalog.drops.drop(caller, parseName('table', 't'), { now: true });
    expect(readdirSync(root, { recursive: true })).toEqual(before);
  });

  it('is never taken for plain files, whole or in part', async () => {
    const { add, refusal } = await startAdopting();
    const root = copyOf('delta', { 'dt=a/part-0.parquet': parquet() });
    expect(await refusal(root, { format: 'parquet' })).toContain('rows that were deleted');
    expect(await refusal(root, { columns: 'id long' })).toContain('Leave out --columns');
    expect(await refusal(`${root}/dt=a`)).toContain(
      `part of a Delta table. Add all of it:\n  lakewarden table add refused ${root}`,
    );
    expect(await refusal({ '_delta_log/': '' })).toContain('holds no commit');
    const both = copyOf('delta', hudi);
    expect(await refusal(both)).toMatch(/--format delta.*--format hudi/s);
    expect((await add(both, { format: 'hudi' })).format).toBe('hudi');
  });
});

describe('a Delta table', () => {
  it('shows the columns that its log has now', async () => {
    const { add, request } = await startAdopting();
    const root = copyOf('delta');
    for (const name of readdirSync(`${root}/_delta_log`))
      if (!name.endsWith('0.json')) rmSync(`${root}/_delta_log/${name}`);
    expect(described((await add(root, { name: 't' })).columns)).toBe('id long, dt string');
    cpSync(fixturePath('delta'), root, { recursive: true });
    const { table } = (await request('GET', `${TABLES}/t`)).body;
    expect([described(table.columns), table.comment]).toEqual(['id long, dt string, tags list<string>', 'Orders']);

    const alter = (update) => request('PUT', `${TABLES}/t`, { updates: [update] });
    expect((await alter({ '@type': 'deleteColumn', fieldName: ['tags'] })).status).toBe(405);
    expect((await alter({ '@type': 'rename', newName: 'u' })).status).toBe(200);
  });

  it.each(['delta', 'hudi'])('or any other %s table is always external', async (format) => {
    const { request } = await startAdopting();
    const create = (properties, more) =>
      request('POST', TABLES, {
        name: 't',
        columns: [{ name: 'id', type: 'long' }],
        properties: { format, ...properties },
        ...more,
      });
    expect((await create({ external: 'false' })).body.message).toContain('always external');
    expect(
      (await create({}, { partitioning: [{ strategy: 'bucket', numBuckets: 2, fieldNames: [['id']] }] })).status,
    ).toBe(400);
    expect((await create({})).body.table.properties.external).toBe('true');
  });
});

it('an Iceberg table is added by its metadata file, and its folder only lists the candidates', async () => {
  const { add, refusal, request, lake } = await startAdopting();
  const tables = '/iceberg/v1/main/namespaces/default/tables';
  const root = `${lake}/events`;
  const first = (await request('POST', tables, { name: 'old', schema: SCHEMA, location: root })).body[
    'metadata-location'
  ];
  const updates = [{ action: 'set-properties', updates: { a: 'b' } }];
  const second = (await request('POST', `${tables}/old`, { requirements: [], updates })).body['metadata-location'];
  await request('DELETE', `${tables}/old`);

  for (const folder of [root, `${root}/metadata`]) {
    const candidates = (await refusal(folder)).replaceAll('ROOT', folder).match(/(?<=add refused )\S+/g);
    expect(candidates).toEqual([second, first]);
  }
  expect(await add(first, { name: 'events', dryRun: true })).toMatchObject({ format: 'iceberg', location: root });
  expect((await request('GET', `${tables}/events`)).status).toBe(404);
  expect((await add(first, { name: 'events' })).duckdb).toBe(`SELECT * FROM iceberg_scan('${first}');`);
  expect((await request('GET', `${tables}/events`)).body['metadata-location']).toBe(first);
  expect(await refusal(`${tree({ 'v1.metadata.json': '{"format-version"' })}/v1.metadata.json`)).toContain('malformed');
});

it('warns when an Iceberg metadata file lies outside the location that it names', async () => {
  const { add, request, lake } = await startAdopting();
  const tables = '/iceberg/v1/main/namespaces/default/tables';
  const fileOf = async (name, properties) => {
    const { body } = await request('POST', tables, { name, schema: SCHEMA, location: `${lake}/${name}`, properties });
    await request('DELETE', `${tables}/${name}`);
    return body['metadata-location'];
  };
  const [plain, apart] = [await fileOf('plain'), await fileOf('apart', { 'write.metadata.path': `${lake}/meta` })];
  const endsRestore = expect.stringContaining('can no longer be restored');
  for (const file of [plain, `file://${plain}`, apart]) {
    expect((await add(file, { name: 't', dryRun: true })).warnings).toEqual([endsRestore]);
  }
  for (const copy of [`${lake}/copy`, `${lake}/plain/copy`]) {
    cpSync(`${lake}/plain/metadata`, `${copy}/metadata`, { recursive: true });
    const { warnings } = await add(plain.replace(`${lake}/plain`, copy), { name: 't', dryRun: true });
    expect(warnings).toEqual([endsRestore, expect.stringContaining('moved or copied')]);
  }
  expect(await add(plain.replace('/plain/', '/copy/'), { name: 't' })).toMatchObject({
    location: `${lake}/plain`,
    warnings: [expect.stringContaining(`names the location ${lake}/plain,`)],
  });
});
