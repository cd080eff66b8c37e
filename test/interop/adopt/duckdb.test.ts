import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { parquet, startAdopting, tree } from '../../adopt/support.js';
import { inDuckDb } from './support.js';

const csv = 'id,name\n1,Müller\n';
const row = { id: 1, name: 'Müller' };
const withKey = parquet('orders-with-key');

it('the printed query and that of the console give the rows of the table, however awkward the folder', async () => {
  const { add, client } = await startAdopting();
  const cases = {
    'quotes and wildcards in the path': [tree({ 'k=1/a.csv': csv }, "it's [a]*?"), [{ ...row, k: 1 }]],
    'a key above the table': [tree({ 'k=1/a.csv': csv }, 'env=prod/t'), [{ ...row, k: 1 }]],
    'a key above an unpartitioned table': [tree({ 'a.csv': csv }, 'env=prod/t'), [row]],
    'quotes in names': [{ "it's=1/a.csv": 'id,"a""b\'"\n1,x\n' }, [{ id: 1, 'a"b\'': 'x', "it's": 1 }]],
    'a padded number': [{ 'm=01/a.csv': csv }, [{ ...row, m: 1 }]],
    'text that looks like other types': [
      { 'k=01/a.csv': 'zip,d,flag\n01234,01/02/2026,T\n', 'k=01/README.txt': 'Notes' },
      [{ zip: '01234', d: '01/02/2026', flag: 'T', k: 1 }],
    ],
    'a code': [{ 'zip=01234/a.csv': csv }, [{ ...row, zip: '01234' }]],
    'a timestamp': [{ 'at=2026-01-01 10%3A00%3A00/a.csv': csv }, [{ ...row, at: '2026-01-01 10:00:00' }]],
    'keys in two cases': [
      { 'year=1/a.csv': csv, 'Year=2/a.csv': 'id,name\n2,Bo\n', 'year=3/a.csv': 'id,name\n3,Cy\n' },
      [
        { ...row, year: 1 },
        { id: 2, name: 'Bo', year: 2 },
        { id: 3, name: 'Cy', year: 3 },
      ],
    ],
    "Paimon's null": [{ 'month=__DEFAULT_PARTITION__/a.parquet': withKey }, [{ id: 1, item: 'a', month: null }]],
    'a value-only null': [
      { '1/a.csv': csv, '__DEFAULT_PARTITION__/a.csv': 'id,name\n2,Bo\n', '_temporary/a.csv': csv },
      [
        { ...row, k: 1 },
        { id: 2, name: 'Bo', k: null },
      ],
      { partitionBy: 'k' },
    ],
    bookkeeping: [
      { 'k=1/a.csv': csv, 'k=1/_b.csv': csv, 'k=1/_tmp/c.csv': csv, 'backup/d.csv': csv, 'k=1/n.md': 'x' },
      [{ ...row, k: 1 }],
    ],
    'a value that does not fit': [{ 'k=1/a.csv': csv, 'k=x/a.csv': csv }, [{ ...row, k: 1 }], { partitionBy: 'k int' }],
    'no extension': [{ 'k=1/000000_0': withKey, 'k=1/_SUCCESS': '' }, [{ id: 1, month: 1, item: 'a', k: 1 }]],
    'deeper files': [
      { 'k=1/a.csv': csv, 'k=1/late/b.csv.gz': gzipSync(csv) },
      [
        { ...row, k: 1 },
        { ...row, k: 1 },
      ],
    ],
    'an empty file': [{ 'k=1/a.csv': csv, 'k=2/a.csv': '' }, [{ ...row, k: 1 }]],
    'a key in the file too': [{ 'k=1/a.csv': 'id,k\n1,1\n' }, [{ id: 1, k: 1 }]],
    'headers that differ': [
      { 'a.csv': csv, 'b.csv': 'name,id,n\nBo,2,x\n' },
      [
        { ...row, n: null },
        { id: 2, name: 'Bo', n: 'x' },
      ],
    ],
    'Parquet that grew': [
      { 'a.parquet': parquet(), 'b.parquet': parquet('orders-widened') },
      [...['a', 'b', 'c'].map((item, i) => ({ id: i + 1, item, note: null })), { id: 4, item: 'd', note: 'late' }],
    ],
    'a BOM, CRLF and blank lines': [{ 'a.csv': '\ufeffid,name\r\n\r\n1,Müller\r\n\r\n' }, [row]],
    'spaces after commas': [{ 'a.csv': 'id, name\n1, "Müller, A"\n' }, [{ id: 1, name: 'Müller, A' }]],
    'a stray quote': [{ 'a.csv': 'id,name\n1,12" pipe\n' }, [{ id: 1, name: '12" pipe' }]],
    tabs: [{ 'a.tsv': csv.replaceAll(',', '\t') }, [row]],
    "Hive's separator": [{ '000000_0': '1\x01Müller\n' }, [row], { format: 'csv', columns: 'id long, name string' }],
    'UTF-16': [{ 'a.csv': Buffer.from(`\ufeff${csv}`, 'utf16le') }, [row]],
    latin1: [{ 'a.csv': Buffer.from(csv, 'latin1') }, [row], { properties: { 'csv.encoding': 'latin1' } }],
    'nested JSON': [
      { 'k=1/a.json': '{"id":1,"at":{"a b":[1.5]},"any":1,"k":1}\n{"id":2,"any":{"x":1},"k":1}\n' },
      [
        { id: 1, at: { 'a b': [1.5] }, any: '1', k: 1 },
        { id: 2, at: null, any: '{"x":1}', k: 1 },
      ],
    ],
    'quotes in one file only': [
      { 'a.csv': csv, 'b.csv': 'id,name\n2,"a ""b"", c"\n' },
      [row, { id: 2, name: 'a "b", c' }],
    ],
    'a title, and local dates and numbers': [
      { 'k=1/a.csv': 'sep=;\nOrders\n\nid;day;price\n1;31 Jan 2026;1.234,5\n;;\n' },
      [{ id: 1, day: '2026-01-31', price: 1234.5, k: 1 }],
    ],
    'untidy lines': [{ 'a.csv': 'id , name\r\n  \n1 , Müller\n' }, [row]],
    'JSON keys in two cases': [
      { 'a.json': '{"id":1,"city":"Oslo","stops":[{"n":1}]}\n{"id":2,"City":"Lima","stops":[{"N":2}]}\n' },
      [
        { id: 1, city: 'Oslo', stops: [{ n: 1 }] },
        { id: 2, city: 'Lima', stops: [{ n: 2 }] },
      ],
    ],
    'JSON with a byte order mark': [{ 'a.json': `\ufeff${JSON.stringify(row)}\r\n` }, [row]],
    'columns that Parquet lacks': [
      { 'a.parquet': withKey },
      [{ id: 1, note: null }],
      { columns: 'id long, note string' },
    ],
    text: [{ 'k=1/a.log': 'a,"b";\tc\n' }, [{ value: 'a,"b";\tc', k: 1 }], { format: 'text' }],
  };
  const queries = {};
  for (const [name, [files, , options]] of Object.entries(cases)) {
    const added = await add(files, options);
    queries[name] = added.duckdb;
    queries[`${name}, later`] = (await client.getTableQuery({ name: added.name })).duckdb;
  }
  const results = await inDuckDb(queries);
  for (const [name, [, rows]] of Object.entries(cases)) {
    for (const key of [name, `${name}, later`]) expect.soft(results[key].error ?? results[key].rows, key).toEqual(rows);
  }
});

it('the query that the command prints for the sample runs as it is', async () => {
  const { cli, lake } = await startAdopting();
  execFileSync(process.execPath, [fileURLToPath(new URL('../../../examples/sample-data.js', import.meta.url)), lake]);
  const { stdout } = await cli('table', 'add', 'orders', lake);
  const { sample } = await inDuckDb({ sample: stdout.split('Query it with DuckDB:')[1] });
  expect(sample.rows).toHaveLength(24);
  expect(sample.types).toEqual({
    order_id: 'BIGINT',
    product: 'VARCHAR',
    quantity: 'BIGINT',
    price: 'DOUBLE',
    dt: 'DATE',
    region: 'VARCHAR',
  });
});
