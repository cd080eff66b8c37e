// Tables that Spark did not make.
import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { snippetsOf } from '../../../console/lib/snippets.js';
import { described, tree } from '../../adopt/support.js';
import { codeBlocks, projectRoot } from '../../support/markdown.js';

export async function readsAdoptedText({ sql, evaluate, client }) {
  const add = (name, files, more = {}) => client.addTable({ name, location: tree(files), ...more });
  const rowsOf = (name) => evaluate(`sql("SELECT * FROM ${name} ORDER BY 1")`);

  await add('Quoted', { 'a.csv': 'Id,Note,zip\r\n1,"a, ""b""",01234\r\n2,"two\nlines",\r\n3,c:\\dir,7\r\n' });
  expect(await rowsOf('quoted')).toEqual([
    [1, 'a, "b"', '01234'],
    [2, 'two\nlines', null],
    [3, 'c:\\dir', '7'],
  ]);
  expect(await sql('SELECT count(*) FROM QUOTED')).toEqual(['3']);
  expect(await sql('SELECT zip FROM quoted WHERE id = 1')).toEqual(['01234']);

  const latin = { 'a.csv': Buffer.from('n;city;day\n1;Köln;31.01.2026\n', 'latin1') };
  await add('latin', latin, { properties: { 'csv.encoding': 'latin1' } });
  expect(await rowsOf('latin')).toEqual([[1, 'Köln', '2026-01-31']]);

  await add('padded', { 'a.csv': 'id, v\r\n1, a\n  \n2, b\r\n' });
  expect(await sql('SELECT id, v FROM padded')).toEqual(['1 a', '2 b']);

  await add('renamed', { 'a.tsv': 'No.\tFull name\n1\tAda\n' }, { columns: 'id long, name string' });
  expect(await rowsOf('renamed')).toEqual([[1, 'Ada']]);

  await add(
    'untidy',
    { 'a.csv': 'id,v\n1,a\n', 'more/b.csv': 'id,v\n2,b\n', 'README.md': '# Notes\nid,v\n' },
    { partitionBy: '' },
  );
  expect(await sql('SELECT * FROM untidy')).toEqual(['1 a', '2 b']);

  await add('lines', { 'a.json': '{"id":1,"Tags":["x"],"at":{"n":2}}\n{"id":2}\n' });
  expect(await rowsOf('lines')).toEqual([
    [1, ['x'], [2]],
    [2, null, null],
  ]);
  await sql("ALTER TABLE latin SET TBLPROPERTIES ('team' = 'a')");
  expect((await client.getTable({ name: 'latin' })).properties).toMatchObject({ 'csv.encoding': 'latin1', team: 'a' });
  await sql('ALTER TABLE renamed ADD COLUMNS (age INT)', 'ANALYZE TABLE renamed COMPUTE STATISTICS NOSCAN');
  expect(described((await client.getTable({ name: 'renamed' })).columns)).toBe('id long, name string, age integer');
}

export async function failsInsteadOfMisreading({ sql, client }) {
  await client.addTable({ name: 'swapped', location: tree({ 'a.csv': 'a,b\nx,1\n', 'b.csv': 'b,a\n2,y\n' }) });
  await expect(sql('SELECT * FROM swapped')).rejects.toThrow('its files differ in their columns');

  const location = tree({ 'a.csv': 'a,b\n1,2\n' });
  await client.addTable({ name: 'drifting', location });
  for (const later of ['b,a\n4,3\n', 'a,b\nthree,4\n']) {
    writeFileSync(join(location, 'b.csv'), later);
    await expect(sql('REFRESH TABLE drifting', 'SELECT * FROM drifting')).rejects.toThrow('FAILED_READ_FILE');
  }

  const delta = await client.createTable({ name: 'log', format: 'delta', columns: 'id long', location: tree() });
  await expect(sql(`SELECT * FROM ${delta.name.split('.').at(-1)}`)).rejects.toThrow(/data source:? delta/i);
}

export async function readsAdoptedColumnarFiles({ sql, evaluate, client, lake }) {
  const rows = "SELECT 1 AS Id, timestamp_ntz'2026-01-02 03:04:05' AS at, named_struct('Low', 1.5) AS price";
  for (const [format, columns] of [['parquet'], ['orc', 'Id int, at timestamp, price struct<Low: decimal(2,1)>']]) {
    const location = join(lake, format);
    await evaluate(`spark.sql("${rows}").write.${format}("${location}")`);
    await client.addTable({ name: `in_${format}`, location, columns });
    expect(await sql(`SELECT id, at, price.low FROM in_${format}`)).toEqual(['1 2026-01-02 03:04:05 1.5']);
    expect(await sql(`DESCRIBE in_${format}`)).toContain('at timestamp_ntz null');
  }

  // As a pattern, the first folder's name would match the second.
  const root = tree({ 'a[1]/a.json': '{"s":{"a b":1,"c:d":2}}\n', 'a1/a.json': '{"s":{"a b":8,"c:d":9}}\n' });
  await client.addTable({ name: 'odd', location: join(root, 'a[1]') });
  expect(await sql('SELECT s.`a b`, s.`c:d` FROM odd')).toEqual(['1 2']);
}

export async function seesNewRowsAfterRepairAndPrunes({ sql, client, cli }) {
  const location = tree({ 'dt=2026-01-01/a.csv': 'id,v\n1,a\n', 'dt=2026-01-02/a.csv': 'id,v\n2,b\n' });
  await client.addTable({ name: 'visits', location });
  mkdirSync(join(location, 'dt=2026-01-03'));
  writeFileSync(join(location, 'dt=2026-01-03', 'a.csv'), 'id,v\n3,c\n');
  expect(await sql('SELECT * FROM visits')).toEqual(['1 a 2026-01-01', '2 b 2026-01-02']);
  await cli('partition', 'repair', 'visits', '--apply');
  expect(await sql('SELECT id FROM visits')).toEqual(['1', '2', '3']);

  // A query that reached this partition would fail.
  writeFileSync(join(location, 'dt=2026-01-01', 'a.csv'), 'id,v\nbroken,a\n');
  expect(await sql('REFRESH TABLE visits', "SELECT id FROM visits WHERE dt >= '2026-01-02'")).toEqual(['2', '3']);
  await expect(sql('SELECT id FROM visits')).rejects.toThrow('FAILED_READ_FILE');
}

export async function runsTheFirstGuideAndTheConnectTab({ evaluate, client, cli, url, uri, lake }) {
  const location = join(lake, 'sample');
  execFileSync(process.execPath, [join(projectRoot, 'examples', 'sample-lake.js'), location]);
  expect(await cli('import', location, '--apply')).toMatchObject({ code: 0 });
  const [query] = codeBlocks('docs/first-steps.md', '2. Query by name', 'python');
  const printed = (code) => evaluate(`printed(${JSON.stringify(code)})`);
  const counts = await printed(query.replace('thrift://127.0.0.1:9083', uri));
  expect(counts).toMatch(/eu\| +3000/);
  expect(counts).toMatch(/us\| +1000/);

  const [{ code }] = snippetsOf(await client.getTable({ name: 'sales.orders' }), { url, ...(await client.whoAmI({})) });
  expect(code).toContain(`"${uri}"`);
  expect(await printed(code)).toContain('kayak');

  // A later scenario lists the databases.
  for (const name of ['sales', 'web']) await client.dropSchema({ name, cascade: true });
}
