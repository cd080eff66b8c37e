import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Selection } from '../../src/import/selection.js';
import { fixturePath, parquet, tree } from '../adopt/support.js';
import { failure, startHiveServer } from '../hive/support.js';
import { newTable } from '../maintenance/built-table.js';
import { startTestServer } from '../support/server.js';
import { runImport } from './support.js';

const CSV = 'id,name\n1,a\n';

test('a folder is planned, imported and followed, and a bad dataset stops no other', async () => {
  const server = await startTestServer();
  const root = tree({
    'README.md': 'Our lake',
    'top/a.csv': CSV,
    'sales/orders/day=1/a.parquet': parquet(),
    'sales/eu/clicks/a.json': '{"id":1}\n',
    'sales/a-b/a.csv': CSV,
    'sales/a_b/a.csv': CSV,
    'sales/broken/a.parquet': 'not Parquet',
    'sales/tmp_1/a.csv': CSV,
    'sales/loose.csv': CSV,
  });
  for (const format of ['delta', 'lance']) cpSync(fixturePath(format), join(root, 'ml', format), { recursive: true });
  const expected = [
    'add ml',
    'add sales',
    'skip default.sales',
    'add default.top',
    'add ml.delta',
    'add ml.lance',
    'add sales.a_b',
    'fail sales.a_b',
    'fail sales.broken',
    'add sales.eu_clicks',
    'add sales.orders',
  ];
  expect(await runImport(server, root, '--exclude', 'tmp_*')).toMatchObject({ code: 1, lines: expected });
  await expect(server.client.getSchema({ name: 'sales' })).rejects.toThrow('does not exist');
  expect(await runImport(server, root, '--exclude', 'tmp_*', '--apply')).toMatchObject({ code: 1, lines: expected });
  expect(await server.client.getTable({ name: 'ml.delta' })).toMatchObject({ format: 'delta', owned: false });

  mkdirSync(join(root, 'sales/orders/day=2'));
  writeFileSync(join(root, 'sales/orders/day=2/a.parquet'), parquet());
  const again = await server.cli('import', root, '--include', 'sales.orders', '--include', 'ml', '--apply');
  expect(again.stdout).toMatch(
    /^update +parquet +default.main.sales.orders +1 new partition\n1 updated, 2 unchanged.\n$/,
  );
  expect((await server.client.listPartitions({ name: 'sales.orders' })).items).toHaveLength(2);
});

test.each([
  [['00000-a'], 'add'],
  [['v9', 'v10'], 'add'],
  [['00000-a', '00001-b'], 'skip'],
  [['v1', '00000-b'], 'skip'],
])('an Iceberg folder with the metadata files %s gets: %s', async (files, action) => {
  const server = await startTestServer();
  const table = newTable();
  for (const file of files) table.write(`metadata/${file}.metadata.json`, table.text());
  const { items } = await runImport(server, table.location, '--apply');
  expect(items).toMatchObject([{ action, format: 'iceberg' }]);
  if (action === 'skip') for (const file of files) expect(items[0].detail).toContain(`${file}.metadata.json`);
  else
    expect(
      (await server.request('GET', `/iceberg/v1/main/namespaces/default/tables/${items[0].name.split('.').at(-1)}`))
        .body['metadata-location'],
    ).toContain(files.at(-1));
});

test('a folder that is missing or outside the roots is refused', async () => {
  const root = tree({ 'a/a.csv': CSV });
  const server = await startTestServer({ storage: { roots: [root] } });
  expect((await server.cli('import', join(root, 'b'))).stderr).toContain('is not a folder');
  expect((await server.cli('import', tree({ 'a/a.csv': CSV }))).stderr).toContain('storage.roots');
});

test('patterns match schemas, tables or both', () => {
  const selection = new Selection({ include: ['Sales', 'ml.f?o*'], exclude: ['*_tmp'] });
  const names = ['sales.a', 'sales.a_tmp', 'ml.foo1', 'ml.bar', 'hr.a'];
  const chosen = names.filter((name) => selection.has([name.split('.')[0]], name.split('.')[1]));
  expect(chosen).toEqual(['sales.a', 'ml.foo1']);
});

test('CSV files that engines would misread are marked, and not served to them as plain', async () => {
  const server = await startHiveServer();
  const root = tree({
    'plain/a.csv': CSV,
    'vary/a.csv': CSV,
    'vary/b.csv': 'name,id\nb,2\n',
    'lines/a.csv': 'id,name\n1,"a\nb"\n',
  });
  await runImport(server, root, '--apply');
  const get = (tableName) => server.hive.get_table({ dbName: 'default', tableName });
  expect(await failure(get('vary'))).toContain('csv.columns-vary');
  expect((await get('plain')).sd.serdeInfo.serializationLib).toContain('OpenCSVSerde');
  // Only Spark can read a value with a line break, and any other engine fails on this input format.
  expect((await get('lines')).sd).toMatchObject({
    inputFormat: expect.stringContaining('SequenceFile'),
    serdeInfo: { parameters: { multiLine: 'true' } },
  });
});

test('names keep every word of their folders, in lower case', async () => {
  const server = await startTestServer();
  const names = {
    'Sales/Q4 (final)': 'sales.q4_final',
    'sales/stg_web__clicks': 'sales.stg_web__clicks',
    'sales/web.clicks': 'sales.web_clicks',
    'sales/web.views.csv': 'sales.web_views',
    'wh/hr.db/people': 'wh.hr_people',
    'wh/hr.db/teams': 'wh.hr_teams',
    'wh.db/बिक्री': 'wh.`बिक्री`',
  };
  const root = tree(Object.fromEntries(Object.keys(names).map((folder) => [`${folder}/a.csv`, CSV])));
  const { lines } = await runImport(server, root);
  expect(lines).toEqual(['sales', 'wh', ...Object.values(names)].map((name) => `add ${name}`));
});

test('a name that differs only in letter case from one here fails, so Hive clients keep their tables', async () => {
  const server = await startTestServer();
  await server.client.createSchema({ name: 'Sales' });
  await server.client.addTable({ name: 'Top', location: tree({ 'a.csv': CSV }) });
  const root = tree({ 'sales/orders/a.csv': CSV, 'top/a.csv': CSV });
  for (const flags of [[], ['--apply']]) {
    const { lines, details } = await runImport(server, root, ...flags);
    expect(lines).toEqual(['fail sales', 'fail default.top', 'fail sales.orders']);
    expect(details['sales.orders']).toContain('differs only in letter case from default.main.Sales,');
  }
  expect((await runImport(server, join(root, 'sales'), '--schema', 'Sales')).lines).toEqual(['add Sales.orders']);
});
