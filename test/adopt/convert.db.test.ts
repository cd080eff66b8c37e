import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { typedValue } from '../../src/adopt/convert/partition-value.js';
import { toHiveTable } from '../../src/formats/hive/to-hive.js';
import { valueTypeOf } from '../../src/formats/hive/values.js';
import { readListedManifests, readLiveEntries } from '../../src/formats/iceberg/files/entries.js';
import { currentSnapshot } from '../../src/formats/iceberg/metadata.js';
import { DELETE_TASK } from '../../src/ledger/reclaimer.js';
import { parseName } from '../../src/model/names.js';
import { PartitionWriter } from '../../src/partitions/writer.js';
import { filesBelow } from '../maintenance/table-builder.js';
import { tempFolder } from '../support/database.js';
import { caller } from '../support/server.js';
import { startUpkeep } from '../upkeep/support.js';
import { rowsOf } from './duckdb.js';

const name = parseName('table', 't');

async function parquet(path, select = 'select 1::bigint as id', options = '') {
  mkdirSync(dirname(path), { recursive: true });
  await rowsOf(`copy (${select}) to '${path}' (format parquet${options})`);
  return path;
}

async function start(table = {}, settings = {}) {
  const server = await startUpkeep(settings);
  const { client, services } = server;
  const folder = join(settings.storage?.roots[0] ?? server.lake, 't');
  const definition = { format: 'parquet', columns: 'id long, dt date', partitionBy: 'dt', location: folder };
  await client.createTable({ name: 't', ...definition, ...table });
  const entity = () => services.catalog.entities.resolveTable(caller, name, 'read');
  const convert = async (dryRun = false) => server.ended((await client.convertTable({ name: 't', dryRun })).run);
  return {
    ...server,
    folder,
    entity,
    convert,
    repair: () => services.partitions.repair(caller, name, { dryRun: false }),
    register: (dt, more = {}) => services.partitions.register(caller, name, [{ spec: { dt }, ...more }]),
    count: async (rows) => (await services.db.sql.selectFrom(rows).selectAll().execute()).length,
    async entries() {
      const manifests = await readListedManifests(services.storage, currentSnapshot((await server.load('t')).metadata));
      const entries = await Promise.all(manifests.map((manifest) => readLiveEntries(services.storage, manifest)));
      return entries.flatMap((some) => some.map(({ file }) => file)).sort((a, b) => (a.path < b.path ? -1 : 1));
    },
    /** Returns the reason, having checked that the record is as it was and no metadata is left. */
    async refused() {
      const { version } = await entity();
      const run = await convert();
      expect(run.status).toBe('failed');
      expect(await entity()).toMatchObject({ format: 'parquet', version });
      expect(existsSync(join(folder, 'metadata')) ? filesBelow(join(folder, 'metadata')) : []).toEqual([]);
      return run.reason;
    },
  };
}

test('keeps the name, id, files, location, roles and policies, after a dry run that changes nothing', async () => {
  const lake = await start({ comment: 'Orders', properties: { team: 'sales', numRows: '9' } });
  const { client, folder } = lake;
  const first = await parquet(
    `${folder}/dt=1970-01-03/a.parquet`,
    'select range::int as "ID", 1 as x from range(3, 8)',
  );
  await parquet(`${folder}/dt=__HIVE_DEFAULT_PARTITION__/b`, 'select null::bigint as id');
  writeFileSync(`${folder}/dt=1970-01-03/_SUCCESS`, 'x');
  writeFileSync(`${folder}/dt=1970-01-03/empty.parquet`, '');
  await lake.repair();
  await parquet(`${folder}/dt=2026-01-01/unregistered.parquet`);
  await lake.govern('sync', 'partition-sync', {}, ['table', 't'], false);
  await lake.govern('tidy', 'expiry');
  await client.grantRole({ user: 'ada', role: 'reader', kind: 'schema', name: 'default' });
  const [before, files, bytes] = [await lake.entity(), filesBelow(folder), readFileSync(first)];

  const preview = await lake.cli('table', 'convert', 't', '--dry-run');
  expect(preview.stdout).toMatch(
    /stay out: x.*no registered partition: \S+unregistered.parquet.*Would convert \S+ to Iceberg: 2 files \(.*\), 6 rows, 2 partitions.*only with a purge.*tidy applies/s,
  );
  expect([await lake.entity(), filesBelow(folder)]).toEqual([before, files]);

  const run = JSON.parse((await lake.cli('table', 'convert', 't', '--json')).stdout);
  expect(run.result).toMatchObject({ files: 2, rows: 6, partitions: 2, filesLeft: 1 });
  const after = await lake.entity();
  expect(after).toMatchObject({ id: before.id, format: 'iceberg', location: before.location, comment: 'Orders' });
  expect(Object.keys(after.properties).sort()).toEqual([
    'schema.name-mapping.default',
    'team',
    'write.parquet.compression-codec',
  ]);
  expect(JSON.parse(after.properties['schema.name-mapping.default'])).toEqual([
    { 'field-id': 1, names: ['id', 'ID'] },
    { 'field-id': 2, names: ['dt'] },
    { 'field-id': 3, names: ['x'] },
  ]);
  expect((await lake.metadata('t'))['last-column-id']).toBe(3);
  const long = (value) => Buffer.from(BigInt64Array.of(value).buffer);
  expect(await lake.entries()).toMatchObject([
    { path: first, partition: [2], records: 5, lowerBounds: [[1, long(3n)]], upperBounds: [[1, long(7n)]] },
    { partition: [null], records: 1, nullCounts: [[1, 1]] },
  ]);
  expect(readFileSync(first)).toEqual(bytes);
  expect(filesBelow(folder).filter((file) => !file.startsWith('metadata/'))).toEqual(files);

  expect([await lake.count('policy_attachments'), await lake.count('grants')]).toEqual([2, 1]);
  expect((await client.listLocations({ table: 't' })).items).toMatchObject([{ format: 'iceberg', owned: true }]);
  expect(await lake.services.catalog.checkStorage(caller)).toEqual([]);
  expect((await client.getTableHistory({ name: 't' })).items).toMatchObject([
    { operation: 'append', addedRows: 6, state: 'current' },
    { operation: 'convert' },
    { operation: 'create' },
  ]);
  expect(toHiveTable(after, 'default')).toMatchObject({ partitionKeys: [], parameters: { table_type: 'ICEBERG' } });
  await expect.poll(() => lake.count('partitions')).toBe(0);
  await expect(client.convertTable({ name: 't' })).rejects.toThrow('is an Iceberg table already');
  // A writer that loaded the table before must not be told that its partition is registered.
  await expect(lake.services.db.transaction((tx) => PartitionWriter.open(tx, before))).rejects.toThrow(
    'now has the format iceberg',
  );
  expect((await client.dropTable({ name: 't', now: true })).locations).toMatchObject([{ keptBecause: 'not-purged' }]);
});

test('stops, with nothing changed, at files and partitions that Iceberg would read differently', async () => {
  const lake = await start({ columns: 'id int, at timestamp(3), s struct<n: decimal(9,2)>, dt date' });
  const { folder, refused } = lake;
  await parquet(`${folder}/dt=2026-01-01/good.parquet`, "select 1 as id, date '2026-01-01' as dt");
  await lake.repair();
  const bad = `${folder}/dt=2026-01-01/bad.parquet`;
  for (const [select, reason, options] of [
    ["select 'a' as id", 'it has id as string, where the table has int'],
    ['select 1::bigint as id', 'it has id as long, where the table has int'],
    ['select 1::uinteger as id', 'it has id as integer unsigned'],
    ["select {'N': 1.5::decimal(9,3)} as s", 'it has s.N as decimal(9,3)'],
    ['select [1] as s', 'it has s as list, where the table has struct'],
    [`select timestamp_ms '2026-01-01' as "at"`, 'it has at as timestamp(3)'],
    ["select date '2026-01-02' as dt", 'its column dt has values that differ from its partition'],
    ['select 1 as id', 'id has 7 in place of 1', ', field_ids {id: 7}'],
  ]) {
    await parquet(bad, select, options);
    expect(await refused()).toContain(reason);
  }
  writeFileSync(bad, 'id\n1\n2\n3\n4\n5\n6\n');
  expect(await refused()).toMatch(/^1 file cannot be part.*bad.parquet cannot be read as Parquet.*Nothing was changed/);
  expect((await lake.convert(true)).status).toBe('failed');
  rmSync(bad);
  symlinkSync('good.parquet', bad);
  expect(await refused()).toContain('bad.parquet is a link');
  rmSync(bad);

  for (const [more, reason] of [
    [{ format: 'orc' }, 'The partition dt=2026-01-02 has the format orc'],
    [{ location: `${folder}/dt=2026-01-01` }, 'dt=2026-01-01 and dt=2026-01-02 share'],
    [{ location: `${lake.lake}/unmounted` }, 'unmounted is missing'],
  ]) {
    await lake.register('2026-01-02', more);
    expect(await refused()).toContain(reason);
    await lake.services.partitions.drop(caller, name, [{ dt: '2026-01-02' }]);
  }
  const stray = await parquet(`${folder}/dt=2026-01-03/a.parquet`, 'select 1 as id');
  await lake.govern('sweep', 'orphans');
  expect(await refused()).toContain('The policy sweep would delete 1 file');
  rmSync(stray);
  expect((await lake.convert()).result).toMatchObject({ files: 1, rows: 1 });

  for (const [table, reason] of [
    [{ format: 'csv' }, 'Only a Parquet table can be converted'],
    [{ columns: 'at timestamp(9)' }, 'The column at has nanoseconds'],
    [{ partitionBy: 'k', properties: { 'metastore.partitioned-table': 'false' } }, 'Only registered partitions'],
    [{ properties: { 'write.metadata.path': '/elsewhere' } }, 'has the property write.metadata.path'],
  ]) {
    await lake.client.createTable({ name: 'u', format: 'parquet', columns: 'id long, k string', ...table });
    await expect(lake.client.convertTable({ name: 'u' })).rejects.toThrow(reason);
    await lake.client.dropTable({ name: 'u' });
  }
});

test('stops, with nothing changed, if the partitions, the files or the table change meanwhile', async () => {
  const lake = await start();
  const file = await parquet(`${lake.folder}/dt=2026-01-01/a.parquet`);
  await lake.repair();
  const meanwhile = (change) => {
    lake.watch.before = async (method, path) => {
      if (method !== 'read' || path !== file) return;
      lake.watch.before = undefined;
      await change();
    };
  };
  meanwhile(() => lake.register('2026-01-02'));
  expect(await lake.refused()).toMatch(/The partitions of \S+ changed meanwhile/);
  meanwhile(() => parquet(`${lake.folder}/dt=2026-01-01/b.parquet`));
  expect(await lake.refused()).toMatch(/The files of \S+ changed meanwhile/);
  meanwhile(() => lake.client.alterTable({ name: 't', set: { a: 'b' } }));
  expect((await lake.convert()).reason).toContain('was changed at the same time');
  expect((await lake.convert()).result).toMatchObject({ files: 2 });
  expect(filesBelow(`${lake.folder}/metadata`)).toHaveLength(3);
});

test("a partition in another table's location outlives that table, until the converted one lets go", async () => {
  const root = await tempFolder();
  const lake = await start({}, { auth: { enabled: true }, storage: { roots: [root] } });
  const { client, services } = lake;
  const other = join(root, 'other');
  await client.createTable({ name: 'other', format: 'parquet', columns: 'id long', location: other });
  const [lent, unused] = [await parquet(`${other}/p/a.parquet`), await parquet(`${other}/b.parquet`)];
  await lake.register('2026-01-01', { location: `${other}/p` });
  const wholeFolders = () => services.db.sql.selectFrom('borrowings').selectAll().where('whole', '=', 1).execute();
  let resolve: () => void;
  const manifestsMayBeRead = new Promise<void>((done) => {
    resolve = done;
  });
  lake.watch.before = (method, path) => method === 'read' && path.endsWith('.avro') && manifestsMayBeRead;
  expect(await lake.log(await lake.convert())).toContain(`never deleted with this table: dt=2026-01-01 at ${other}/p`);
  await expect.poll(() => lake.count('partitions')).toBe(0);
  expect(await wholeFolders()).toHaveLength(1);
  resolve();
  await expect.poll(wholeFolders).toEqual([]);
  // Whoever may write this table need not be allowed to read the other.
  expect(await lake.entries()).toMatchObject([{ path: lent, records: 1, lowerBounds: [], upperBounds: [] }]);

  await client.dropTable({ name: 'other', now: true });
  await expect.poll(() => existsSync(unused)).toBe(false);
  expect(existsSync(lent)).toBe(true);
  await client.dropTable({ name: 't', files: 'purge', now: true });
  await expect.poll(() => [existsSync(lent), existsSync(lake.folder)]).toEqual([false, false]);
});

test("a trim's files still go, but for those of a partition that was registered again", async () => {
  const lake = await start();
  const { db, tasks, catalog } = lake.services;
  await lake.client.alterCatalog({ name: 'main', set: { 'drop-retention': '1d' } });
  const [gone, back] = [
    await parquet(`${lake.folder}/dt=2020-01-01/a.parquet`),
    await parquet(`${lake.folder}/dt=2020-01-02/a.parquet`),
  ];
  await lake.repair();
  await lake.trim('t', { column: 'dt', keep: '90d', dryRun: false });
  await lake.register('2020-01-02');
  expect(await lake.log(await lake.convert())).toMatch(/still to be deleted by a trim.*: 1 file/);
  await expect.poll(() => lake.count('partitions')).toBe(0);
  const { id } = await db.sql.selectFrom('deletions').select('id').executeTakeFirstOrThrow();
  await db.transaction((tx) => tasks.queue(DELETE_TASK).enqueue(tx, null, { key: id }));
  await catalog.deletions.wait(id, caller.signal);
  expect([existsSync(gone), existsSync(back)]).toEqual([false, true]);
});

test('a table without partitions, whose folder an overwrite has made again, is converted and purged', async () => {
  const lake = await start({ partitionBy: undefined });
  renameSync(lake.folder, `${lake.folder}.old`);
  await parquet(`${lake.folder}/a.parquet`);
  mkdirSync(`${lake.folder}/metadata`);
  writeFileSync(`${lake.folder}/metadata/killed-m0.avro`, 'left by a server that was killed');
  expect((await lake.convert()).result).toMatchObject({ files: 1, partitions: 0 });
  await lake.client.dropTable({ name: 't', files: 'purge', now: true });
  await expect.poll(() => existsSync(lake.folder)).toBe(false);
});

test('the purge of an adopted table takes only the files that were converted', async () => {
  const { client, lake, ended } = await startUpkeep();
  const converted = await parquet(`${lake}/a/k=1/a.parquet`);
  await client.addTable({ name: 'a', location: `${lake}/a` });
  const stranger = await parquet(`${lake}/a/k=2/a.parquet`);
  await ended((await client.convertTable({ name: 'a' })).run);
  await client.dropTable({ name: 'a', files: 'purge', now: true });
  await expect.poll(() => filesBelow(`${lake}/a`)).toEqual(['k=2/a.parquet']);
  expect([existsSync(converted), existsSync(stranger)]).toEqual([false, true]);
});

test.each([
  ['long', 'long', '-09223372036854775808', -(2n ** 63n)],
  ['integer', 'int', '+07', 7],
  ['boolean', 'boolean', 'TRUE', true],
  ['date', 'date', '1969-12-31', -1],
  ['date', 'date', '20000', 20_000],
  ['decimal(5,2)', 'decimal(5, 2)', '-1.5', -150n],
  ['decimal(5,2)', 'decimal(5, 2)', '1E+2', 10_000n],
  ['decimal(5,2)', 'decimal(5, 2)', '1.005', /cannot be stored exactly/],
  ['decimal(5,2)', 'decimal(5, 2)', '1000', /cannot be stored exactly/],
  ['double', 'double', '-inf', -Infinity],
  ['timestamp', 'timestamp', '1969-12-31 23:59:59.25', -750_000n],
  ['timestamp_tz', 'timestamptz', '1970-01-01 01:00:00+01', 0n],
  ['timestamp_tz', 'timestamptz', '1970-01-01', /names no time zone/],
])('a %s key as %s has for %s the value %s', (type, icebergType, raw, expected) => {
  const read = () => typedValue({ name: 'k', type, ...valueTypeOf(type) }, icebergType, raw);
  if (expected instanceof RegExp) expect(read).toThrow(expected);
  else expect(read()).toBe(expected);
});
