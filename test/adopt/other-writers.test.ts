import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import avro from 'avsc';
import { describe, expect, it } from 'vitest';
import { SCHEMA } from '../iceberg/samples.js';
import { rowsOf } from './duckdb.js';
import { described, fixturePath, parquet, startAdopting, tree } from './support.js';

const TABLES = '/iceberg/v1/main/namespaces/default/tables';

describe('a Hudi table', () => {
  const record = (fields) =>
    JSON.stringify({
      type: 'record',
      name: 'trip',
      fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
    });
  const commit = (fields, operationType = 'UPSERT') => ({
    operationType,
    extraMetadata: { schema: fields ? record(fields) : '' },
  });
  const json = (...args) => JSON.stringify(commit(...args));
  const config = (more = 'hoodie.populate.meta.fields=false') => ({
    '.hoodie/hoodie.properties': `hoodie.table.name=trips\n${more}\n`,
  });

  function asAvro(value) {
    const fields = [
      { name: 'extraMetadata', type: ['null', { type: 'map', values: 'string' }] },
      { name: 'operationType', type: ['null', 'string'] },
    ];
    return buffer(new avro.streams.BlockEncoder({ type: 'record', name: 'HoodieCommitMetadata', fields }).end(value));
  }

  it('has the columns of its last finished commit, and not those of its base files', async () => {
    const { add, refusal } = await startAdopting();
    const old = { id: 'int', item: 'string' };
    const files = {
      ...config(),
      'f1_0-1-1_001.parquet': parquet(),
      '.hoodie/001.commit': json(old),
      '.hoodie/002.deltacommit': json({ id: 'long' }),
      '.hoodie/003.replacecommit': json(old, 'CLUSTER'),
      '.hoodie/004.commit': json(undefined, 'DELETE'),
      '.hoodie/005.commit': '',
      '.hoodie/006.deltacommit.inflight': json(old),
    };
    expect(described((await add(files)).columns)).toBe('id long');
    const newer = {
      ...config(),
      '.hoodie/timeline/001_009.commit': await asAvro(commit({ id: 'double' })),
      '.hoodie/timeline/002_003.commit': await asAvro(commit(old)),
    };
    expect(described((await add(newer)).columns)).toBe('id double');
    for (const damaged of ['{"extra', (await asAvro(commit(old))).subarray(0, -30), 'Obj\x01']) {
      expect(await refusal({ ...files, '.hoodie/007.commit': damaged })).toContain('007.commit cannot be read');
    }
  });

  it('needs no data, and no Parquet', async () => {
    const { add, refusal } = await startAdopting();
    const schema = record({
      price: [
        'null',
        { type: 'fixed', name: 'money', namespace: 'a.b', size: 5, logicalType: 'decimal', precision: 10, scale: 2 },
      ],
      tip: 'a.b.money',
      at: { type: 'long', logicalType: 'timestamp-micros' },
      tags: { type: 'map', values: { type: 'array', items: ['null', 'string'] } },
    });
    const created = config(
      `hoodie.table.partition.fields=city\nhoodie.table.create.schema=${schema.replaceAll(':', '\\:')}`,
    );
    const { columns } = await add(created);
    expect(columns[0].name).toBe('_hoodie_commit_time');
    expect(described(columns.slice(5))).toBe(
      'price decimal(10,2), tip decimal(10,2), at timestamp_tz(6), tags map<string, list<string>>, city string',
    );
    const orc = { ...config(), 'f1_0-1-1_001.orc': 'ORC' };
    expect(described((await add({ ...orc, '.hoodie/001.commit': json({ id: 'int' }) })).columns)).toBe('id integer');
    expect(await refusal(orc)).toContain('no schema in its commits or in hoodie.properties');
  });
});

describe('a Delta checkpoint', () => {
  function copyOfDelta() {
    const root = tree();
    cpSync(fixturePath('delta'), root, { recursive: true });
    const log = (version, suffix) => `${root}/_delta_log/${String(version).padStart(20, '0')}.${suffix}`;
    return { root, log, checkpoint: log(2, 'checkpoint.parquet') };
  }
  const columns = 'id long, dt string, tags list<string>';

  it.each(['zstd', 'gzip', 'brotli'])('is read when compressed with %s', async (codec) => {
    const { add } = await startAdopting();
    const { root, log, checkpoint } = copyOfDelta();
    const original = checkpoint.replace(root, fixturePath('delta'));
    await rowsOf(`COPY (FROM '${original}') TO '${checkpoint}' (FORMAT parquet, COMPRESSION ${codec})`);
    for (const version of [0, 1]) rmSync(log(version, 'json'));
    expect(described((await add(root)).columns)).toBe(columns);
  });

  it('is passed over when damaged, unless a commit is gone', async () => {
    const { add, refusal } = await startAdopting();
    const { root, log, checkpoint } = copyOfDelta();
    writeFileSync(checkpoint, '');
    expect(described((await add(root, { dryRun: true })).columns)).toBe(columns);
    rmSync(log(2, 'json'));
    expect(await refusal(root)).toContain('checkpoint.parquet is not a whole Parquet file');
  });
});

/** The metadata file of an Iceberg table that has been dropped from the catalog. */
async function icebergTable({ request }, location) {
  const { body } = await request('POST', TABLES, { name: 'old', schema: SCHEMA, location });
  await request('DELETE', `${TABLES}/old`);
  return body['metadata-location'];
}

it('an Iceberg table of format 2 with a column default is registered, and can gain columns but no more defaults', async () => {
  const server = await startAdopting();
  const file = await icebergTable(server, `${server.lake}/events`);
  const metadata = JSON.parse(readFileSync(file, 'utf8'));
  const [schema] = metadata.schemas;
  const column = (id, more) => ({ id, name: `c${id}`, type: 'int', required: false, ...more });
  schema.fields.push(column(50, { 'initial-default': 7, 'write-default': 7 }));
  writeFileSync(file, JSON.stringify({ ...metadata, 'last-column-id': 50 }));
  await server.add(file, { name: 'events' });
  const { body } = await server.request('GET', `${TABLES}/events`);
  expect([body.metadata['format-version'], body.metadata.schemas]).toEqual([2, [schema]]);

  const addColumn = async (field) => {
    const updates = [{ action: 'add-schema', schema: { ...schema, fields: [...schema.fields, field] } }];
    return (await server.request('POST', `${TABLES}/events`, { requirements: [], updates })).status;
  };
  expect([await addColumn(column(51, { 'initial-default': 1 })), await addColumn(column(51))]).toEqual([400, 200]);
});

it('every command that is suggested for a folder of tables works', async () => {
  const server = await startAdopting();
  const root = tree({
    'a-b/x.parquet': parquet(),
    'a_b/x.parquet': parquet(),
    'mixed/x.csv': 'id\n1\n',
    'mixed/y.parquet': parquet(),
    'orc/x.orc': 'ORC',
    'avro/x.avro': 'Obj\x01',
    'paimon/schema/schema-0': '{}',
    'both/.hoodie/hoodie.properties': 'hoodie.table.name=t\n',
    'db/one/data/x.parquet': parquet(),
  });
  cpSync(fixturePath('delta'), `${root}/both`, { recursive: true });
  for (const name of ['one', 'two']) {
    const file = await icebergTable(server, `${server.lake}/${name}`);
    cpSync(file, `${root}/db/${name}/metadata/00000-a.metadata.json`);
  }
  const suggested = async (folder) =>
    (await server.refusal(folder)).replaceAll('ROOT', folder).match(/(?<=^ +lakewarden table add ).*/gm);
  const run = (line, dryRun) => {
    const [name, location, , format] = line.split(' ');
    return server.add(location, { name, format, dryRun });
  };

  const [whole] = await suggested(`${root}/db/one/data`);
  expect((await run(whole, true)).format).toBe('iceberg');
  const formats = [];
  for (const line of await suggested(root)) formats.push((await run(line)).format);
  expect(formats).toEqual(['parquet', 'parquet', 'delta', 'iceberg', 'iceberg', 'csv']);
});
