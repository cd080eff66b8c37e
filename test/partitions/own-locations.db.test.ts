import { existsSync, readFileSync } from 'node:fs';
import { mkdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { expect, onTestFinished, test } from 'vitest';
import { tempFolder } from '../support/database.js';
import { caller } from '../support/server.js';
import { actions, numbered, startLake } from './lake.js';

const threeRows = readFileSync(new URL('fixtures/three-rows.parquet', import.meta.url));

async function put(file, content) {
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content);
}

test('ADD PARTITION takes a location, which every listing shows', async () => {
  const { table, sql, lake, client, request, cli } = await startLake();
  const t = await table('p string');
  const far = join(lake, "it's far");
  const { rows } = await sql(
    `ALTER TABLE t ADD PARTITION (p = 'a') LOCATION "${far}/" PARTITION (p = 'b') PARTITION (p = 'c d') LOCATION 'file:${t.root}/P=c%20d'`,
  );
  expect(rows.map(([name, action]) => `${action} ${name}`)).toEqual(['ADD p=a', 'ADD p=b', 'ADD p=c d']);
  await t.register([{ spec: { p: 'e' }, format: 'orc', properties: { by: 'hive' } }]);
  const { items } = await client.listPartitions({ name: 't' });
  expect(
    items.map(({ location, ownLocation, format, properties }) => [location, ownLocation, format, properties]),
  ).toEqual([
    [far, true, undefined, undefined],
    [`${t.root}/p=b`, undefined, undefined, undefined],
    [`${t.root}/P=c%20d`, undefined, undefined, undefined],
    [`${t.root}/p=e`, undefined, 'orc', { by: 'hive' }],
  ]);
  expect((await sql("CALL sys.list_format_table_partitions('t')")).rows[0][2]).toBe(far);
  const { stdout } = await cli('partition', 'list', 't');
  expect(stdout).toContain(far);
  expect(stdout).toContain(`${t.root}/p=e (orc)`);
  const [metalake, catalog, schema] = t.id.path;
  const path = `/api/metalakes/${metalake}/catalogs/${catalog}/schemas/${schema}/tables/t/partitions?details=true`;
  expect((await request('GET', path)).body.partitions.map(({ properties }) => properties)).toMatchObject([
    { location: far },
    {},
    {},
    { format: 'orc', by: 'hive' },
  ]);
});

test('a location must lie under the roots, and a refusal registers nothing', async () => {
  const [root, outside] = [await tempFolder(), await tempFolder()];
  const { table } = await startLake({ storage: { roots: [root] } });
  const t = await table('p string', [], { location: join(root, 't') });
  await symlink(outside, join(root, 'link'));
  for (const [location, message] of [
    [join(outside, 'x'), 'outside the server'],
    [join(root, 'link', 'x'), 'outside the server'],
    [`${root}/../x`, 'outside the server'],
    [root, 'cannot have all of'],
    ['relative/path', 'must be an absolute path'],
    ['hdfs://node/x', 'unknown storage scheme'],
    [`${root}/a\nb`, 'printable'],
  ]) {
    await expect(t.register([{ spec: { p: 'fine' } }, { spec: { p: 'a' }, location }])).rejects.toThrow(message);
  }
  expect(await t.names()).toEqual([]);
});

test('a repair leaves alone a partition with a location or a format of its own', async () => {
  const { table, lake } = await startLake();
  const t = await table('p string', ['p=stale', 'p=v/2', 'custom/x', 'p=new']);
  await t.register([
    { spec: { p: 'away' }, location: join(lake, 'missing') },
    { spec: { p: 'stale' }, location: join(lake, 'elsewhere') },
    { spec: { p: 'v' }, location: join(t.root, 'p=v/2') },
    { spec: { p: 'x' }, location: join(t.root, 'custom/x') },
    { spec: { p: 'orc' }, format: 'orc' },
    { spec: { p: 'gone' }, properties: { a: 'b' } },
  ]);
  const before = await t.list();
  const { rows } = await t.repair();
  expect(actions({ rows })).toEqual(['DROP p=gone', 'ADD p=new', 'SKIP p=stale']);
  expect(rows[2].detail).toBe(`Not part of the table: the partition p=stale lies at ${lake}/elsewhere`);
  expect((await t.list()).filter(({ name }) => name !== 'p=new')).toEqual(
    before.filter(({ name }) => name !== 'p=gone'),
  );
});

test('a rename changes the name only, and the old name does not get the directory back', async () => {
  const { table, sql } = await startLake();
  const t = await table('p string', ['p=a/data!', 'p=z']);
  await t.register([{ spec: { p: 'a' }, properties: { kept: 'yes' } }, { spec: { p: 'z' } }]);
  const rename = (from, to) => sql(`ALTER TABLE t PARTITION (p = '${from}') RENAME TO PARTITION (p = '${to}')`);
  await rename('a', 'b');
  expect(await t.list()).toMatchObject([{ name: 'p=b', location: `${t.root}/p=a`, properties: { kept: 'yes' } }, {}]);
  expect(existsSync(join(t.root, 'p=a/data'))).toBe(true);
  expect((await t.repair()).rows).toEqual([]);
  await expect(t.add([{ p: 'a' }])).rejects.toThrow('is the location of the partition p=b');
  await expect(t.register([{ spec: { p: 'a' } }])).rejects.toThrow('is the location of the partition p=b');
  await expect(rename('b', 'z')).rejects.toThrow('p=z already exists');
  await expect(rename('a', 'c')).rejects.toThrow('p=a does not exist');
  await rename('b', 'a');
  expect((await t.list())[0]).toMatchObject({ name: 'p=a', directory: 'p=a' });
});

test('a repair that a rename overtakes does not register the old name again', async () => {
  const { table, partitions } = await startLake();
  const t = await table(
    'n int',
    numbered(1001, (i) => `n=${i}`),
  );
  const onRows = async (rows) => {
    if (rows.length === 1) return;
    await t.add([{ n: '1000' }]);
    await partitions.rename(caller, t.id, { n: '1000' }, { n: '2000' });
  };
  await t.repair({ onRows });
  expect(await t.names({ where: 'n >= 999' })).toEqual(['n=999', 'n=2000']);
});

test('statistics are taken where a partition lies, by its own format, and forgotten when it moves', async () => {
  const { table, lake, sql } = await startLake();
  const t = await table('n int');
  for (const path of ['n=1/stale', 'n=2/a']) await t.write(path, threeRows);
  await t.write('n=3/a', 'text');
  for (const path of ['a', 'b', '_SUCCESS']) await put(join(lake, 'far', path), threeRows);
  await t.register([
    { spec: { n: '1' }, location: join(lake, 'far') },
    { spec: { n: '2' } },
    { spec: { n: '3' }, format: 'text' },
    { spec: { n: '4' }, location: join(lake, 'missing') },
  ]);
  const counts = async () => (await t.list()).map(({ statistics: { files, rows } }) => `${files} ${rows}`);
  const { rows } = await t.repair({ target: 'STATISTICS' });
  expect(rows.filter(({ action }) => action === 'SKIP').map(({ detail }) => detail)).toEqual([
    `Not measured: ${lake}/missing does not exist`,
  ]);
  expect(await counts()).toEqual(['2 6', '1 3', '1 null', 'null null']);
  await sql(`ALTER TABLE t PARTITION (n = 1) SET LOCATION '${t.root}/n=1'`);
  expect(await counts()).toEqual(['null null', '1 3', '1 null', 'null null']);
  await t.repair({ target: 'STATISTICS' });
  expect((await counts())[0]).toBe('1 3');
});

test('the DuckDB query reads each partition where it lies, once', async () => {
  const { table, lake, client, partitions } = await startLake();
  const duckdb = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const connection = await duckdb.connect();
  onTestFinished(() => duckdb.closeSync());
  const write = async (file, id) => {
    await put(file, '');
    await connection.run(`COPY (SELECT ${id}::BIGINT AS id) TO '${file}' (FORMAT parquet)`);
  };
  const read = async () => {
    const query = (await client.getTableQuery({ name: 't' })).duckdb;
    const rows = (await connection.runAndReadAll(query)).getRowObjects();
    return rows.map(({ id, p }) => `${p} ${id}`).sort();
  };
  const t = await table('p string');
  await write(join(lake, 'k=far/a.parquet'), 1);
  await t.register([{ spec: { p: "it's" }, location: join(lake, 'k=far') }]);
  expect(await read()).toEqual(["it's 1"]);

  for (const [i, p] of ['a', 'old', 'it%27s'].entries()) await write(join(t.root, `p=${p}/a.parquet`), i + 2);
  await t.write('p=json/a.json', '{"id": 5}\n');
  await t.register([
    { spec: { p: 'a' } },
    { spec: { p: 'old' } },
    { spec: { p: 'json' }, format: 'json' },
    { spec: { p: null }, location: join(t.root, 'p=a') },
    { spec: { p: 'empty' }, location: join(lake, 'missing') },
  ]);
  await partitions.rename(caller, t.id, { p: 'old' }, { p: 'new' });
  expect(await read()).toEqual(['a 2', "it's 1", 'json 5', 'new 3', 'null 2']);

  await t.register([{ spec: { p: 'orc' }, format: 'orc' }]);
  await expect(read()).rejects.toThrow('p=orc has a format of its own, orc');
});

test('registering in bulk goes on where a failure left off', async () => {
  const { table, lake, partitions } = await startLake();
  const t = await table('n int');
  const drafts = numbered(2500, (i) => ({ spec: { n: `${i}` }, location: join(i % 2 ? lake : t.root, `n=${i}`) }));
  const broken = drafts.with(1500, { spec: { n: 'x' } });
  await expect(partitions.registerAll(caller, t.id, [broken])).rejects.toThrow("'x' is not a valid integer");
  expect(await partitions.registerAll(caller, t.id, [drafts.slice(0, 7), drafts.slice(7)])).toEqual({
    created: 1500,
    existed: 1000,
  });
  expect((await t.list()).map(({ location }) => location)).toEqual(drafts.map(({ location }) => location));
});
