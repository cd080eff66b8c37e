import { describe, expect, it } from 'vitest';
import { rowsOf } from './duckdb.js';
import { described, parquet, startAdopting, tree } from './support.js';

const lines = [
  ['id', 'name', 'price', 'day', 'at'],
  ['1', 'Müller', '1234.5', '2026-01-31', '2026-01-31 18:30:00'],
  ['2', 'Bo', '', '2026-02-01', '2026-02-01 07:05:00'],
];
const columns = 'id long, name string, price double, day date, at timestamp';
const rows = [
  { id: 1, name: 'Müller', price: 1234.5, day: '2026-01-31T00:00:00.000Z', at: '2026-01-31T18:30:00.000Z' },
  { id: 2, name: 'Bo', price: null, day: '2026-02-01T00:00:00.000Z', at: '2026-02-01T07:05:00.000Z' },
];

/** The clean file, with other values in some columns. */
function csv(changes = {}, separator = ';') {
  const cell = (text, i, row) => changes[lines[0][i]]?.[row - 1] ?? text;
  return lines.map((line, row) => `${line.map((text, i) => cell(text, i, row)).join(separator)}\n`).join('');
}

/** Adds a folder, and runs both the printed query and the one that the catalog gives later. */
async function addAndQuery({ add, client }, files, options) {
  const added = await add(files, options);
  const found = await rowsOf(added.duckdb);
  expect(await rowsOf((await client.getTableQuery({ name: added.name })).duckdb), added.duckdb).toEqual(found);
  return { ...added, rows: found };
}

describe('CSV as people and spreadsheets write it', () => {
  it("gives the clean file's columns and rows, through a property where one is needed", async () => {
    const server = await startAdopting();
    const title = /below a title/;
    for (const [content, properties = {}, warning] of [
      [`Orders, 2026\n\n${csv()}`, { 'csv.skip-lines': '2' }, title],
      [`Orders;;;;\n;;;;\n${csv()}`.replaceAll('\n', '\r\n'), { 'csv.skip-lines': '2' }, title],
      [`Exported;2026-03-01\nBy;Ada\n${csv()}`, { 'csv.skip-lines': '2' }, title],
      [`\ufeffsep=;\n${csv()}`, { 'csv.skip-lines': '1', 'csv.field-delimiter': ';' }],
      [`sep=;\nOrders\n${csv()}`, { 'csv.skip-lines': '2' }, title],
      [`\n\n${csv()}`, { 'csv.skip-lines': '2' }],
      [csv({ day: ['2026/01/31', '2026/02/01'] }), { 'csv.date-format': 'yyyy/M/d' }],
      [csv({ day: ['31.01.2026', '1.2.2026'] }), { 'csv.date-format': 'd.M.yyyy' }],
      [csv({ day: ['31 Jan 2026', '01 FEB 2026'] }), { 'csv.date-format': 'd MMM yyyy' }],
      [csv({ day: ['January 31, 2026', 'February 1, 2026'] }), { 'csv.date-format': 'MMMM d, yyyy' }],
      [csv({ day: ['31/01/2026', '01/02/2026'] }), { 'csv.date-format': 'd/M/yyyy' }],
      [csv({ day: ['1/31/2026', '2/1/2026'] }), { 'csv.date-format': 'M/d/yyyy' }],
      [csv({ at: ['1/31/2026 6:30 PM', '2/1/2026 7:05 AM'] }), { 'csv.timestamp-format': 'M/d/yyyy h:mm a' }],
      [csv({ price: ['1234,50'] }), { 'csv.number-format': '1234,5' }],
      [csv({ price: ['1.234,5'] }), { 'csv.number-format': '1.234,5' }],
      [csv({ price: ['1\u00a0234,5'] }), { 'csv.number-format': '1 234,5' }],
      [csv({ price: ['"1,234.5"'] }, ','), { 'csv.number-format': '1,234.5' }],
      [csv({}, ' , ')],
      [csv({ price: [' 1234.5 ', ' '] })],
      [csv().replace('\n', '\r\n')],
      [csv().replace('\n2', '\n  \n2')],
      [`${csv()};;;;\n`, {}, /rows of separators only/],
    ]) {
      const added = await addAndQuery(server, { 'a.csv': content });
      expect([described(added.columns), added.rows], content).toEqual([columns, rows]);
      expect(added.properties, content).toMatchObject(properties);
      expect(added.warnings, content).toEqual(warning ? [expect.stringMatching(warning)] : []);
    }
  });

  it('does so with partitions, headers that differ, and columns that were given', async () => {
    const server = await startAdopting();
    const local = `Orders\n${csv({ price: ['1234,5'], day: ['31.01.2026', '01.02.2026'] })}`;
    const keyed = rows.map((row) => ({ ...row, k: 1 }));
    expect((await addAndQuery(server, { 'k=1/a.csv': local })).rows).toEqual(keyed);
    expect((await addAndQuery(server, { '1/a.csv': local }, { partitionBy: 'k' })).rows).toEqual(keyed);
    expect((await addAndQuery(server, { 'a.csv': local }, { columns })).rows).toEqual(rows);
    const headless = { 'a.csv': local.split('\n').slice(2).join('\n') };
    expect((await addAndQuery(server, headless, { columns })).rows).toEqual(rows);
    const more = await addAndQuery(server, { 'a.csv': local, 'b.csv': 'More\nprice;id\n0,5;3\n' });
    expect(more.rows).toEqual([...rows, { id: 3, name: null, price: 0.5, day: null, at: null }]);
  });

  it('is not guessed at where it has two readings, and the property in the warning settles it', async () => {
    const server = await startAdopting();
    for (const [content, choices] of [
      ['id;v\n1;01/02/2026\n', ['2026-02-01T00:00:00.000Z', '2026-01-02T00:00:00.000Z']],
      ['id;v\n1;01/02/2026 10:00\n', ['2026-02-01T10:00:00.000Z', '2026-01-02T10:00:00.000Z']],
      ['id;v\n1;1,234\n', [1.234, 1234]],
      ['id,v\n1,"1,5"\n', [1.5]],
      ['id;v\n1;1.234.567\n', [1234567]],
      ['id;v;w\n1;1,5;1.234\n', [1.5]],
      ['id;v\n1;n/a\n2;5\n', [null]],
    ]) {
      const files = { 'a.csv': content };
      const asText = await addAndQuery(server, files);
      expect(asText.columns[1].type, content).toBe('string');
      const found = [];
      for (const [, key, value] of asText.warnings.join().matchAll(/--property '?([\w.-]+)=([^']+?)'?(?= or |$)/g)) {
        found.push((await addAndQuery(server, files, { properties: { [key]: value } })).rows[0].v);
      }
      expect(found, content).toEqual(choices);
    }
  });

  it('keeps as it is, and warns about, what no property can read', async () => {
    const server = await startAdopting();
    for (const [content, warning] of [
      [csv({ price: ['(3.25)', '1'] }), "price is text, because of values such as '(3.25)'"],
      [csv({ price: ['$12', '$1'] }), "price is text, because of values such as '$12'"],
      [csv({ day: ['31/01/26', '01/02/26'] }), 'csv.date-format'],
      [csv({ day: ['31.04.2026', '01.02.2026'] }), 'csv.date-format'],
      [csv({ day: ['46053', '46054'] }), 'count of days'],
      [`${csv()}Total;;1234.5;;\n`, 'row of totals'],
      [csv().replaceAll('\n', ';\n'), '_c5 has no name and no values'],
    ]) {
      expect((await addAndQuery(server, { 'a.csv': content })).warnings.join(), content).toContain(warning);
    }
    expect((await addAndQuery(server, { 'a.csv': csv({ name: [' A '] }) })).rows[0].name).toBe(' A ');
  });
});

describe('--columns', () => {
  it('warns in the preview where CSV files disagree', async () => {
    const { add } = await startAdopting();
    for (const [content, given, warning] of [
      ['name,city\nAda,Oslo\n', 'who string, place string', /taken for data: name, city.*csv.include-header=true/],
      ['name,city\nAda,Oslo\n', 'city string, name string', /another order: name, city/],
      ['id,day\n1,01/02/2026\n', 'id long, day date', /day is given as date.*csv.date-format=d\/M\/yyyy/],
    ]) {
      const { warnings } = await add({ 'a.csv': content }, { columns: given, dryRun: true });
      expect(warnings).toEqual([expect.stringMatching(warning)]);
    }
  });

  it("warns where Parquet files disagree, and the query has the catalog's columns", async () => {
    const server = await startAdopting();
    const files = { 'k=1/a.parquet': parquet() };
    const wider = await addAndQuery(server, files, { columns: 'id long, item varchar(9)' });
    expect([wider.warnings, wider.rows[0]]).toEqual([[], { id: 1, item: 'a', k: 1 }]);
    const other = await addAndQuery(server, files, { columns: 'id string, note string' });
    expect(other.rows[0]).toEqual({ id: '1', note: null, k: 1 });
    expect(other.warnings).toEqual([
      expect.stringMatching(/will be null: note$/),
      expect.stringMatching(/leaves out: item$/),
      expect.stringMatching(/id is given as string, but is integer in .*a.parquet/),
    ]);
  });
});

describe('JSON lines', () => {
  it('give every value, whatever the letter case of its key', async () => {
    const server = await startAdopting();
    const files = {
      'k=1/a.json':
        '{"city":"Oslo","at":{"x/y":1},"stops":[{"n":1}]}\n{"City":"Lima","at":{"X/y":2},"stops":[{"N":2}]}\n',
      'k=2/a.json': '{"city":null,"CITY":"Rome","at":null}\n',
    };
    const added = await addAndQuery(server, files);
    expect(added.rows).toEqual([
      { city: 'Oslo', at: { 'x/y': 1 }, stops: [{ n: 1 }], k: 1 },
      { city: 'Lima', at: { 'x/y': 2 }, stops: [{ n: 2 }], k: 1 },
      { city: 'Rome', at: null, stops: null, k: 2 },
    ]);
    expect(added.warnings).toHaveLength(3);
    expect(added.warnings[0]).toContain('city is spelled city and City and CITY');
    const given = await addAndQuery(server, { 'a.json': '{"City":"Lima"}' }, { columns: 'city string' });
    expect(given.rows).toEqual([{ city: 'Lima' }]);
  });

  it('give the same rows with a byte order mark and any line ends', async () => {
    const server = await startAdopting();
    const [a, b] = ['{"id":1,"s":"a,\\"b\\"","t":[1.5]}', '{"id":2,"s":null,"t":[]}'];
    for (const content of [`\ufeff${a}\r\n${b}\r\n`, `${a}\r${b}\r`, `\ufeff${a}\r\n \n${b}\n`]) {
      const added = await addAndQuery(server, { 'a.json': content });
      expect(added.rows, content).toEqual([JSON.parse(a), JSON.parse(b)]);
    }
  });
});

it('the preview is what happens', async () => {
  const { add, partitionsOf } = await startAdopting();
  const directories = ['k=a b/n=1', 'k=a%20b/n=1', 'k=a%20b/n=2', 'k=c/n=01', 'k=c/n=1', 'stray'];
  const root = tree(Object.fromEntries(directories.map((path) => [`${path}/a.parquet`, parquet()])));
  const preview = await add(root, { name: 't', dryRun: true });
  expect(preview).toMatchObject({ partitionCount: 4, skippedCount: 2 });
  expect(await add(root, { name: 't' })).toEqual({ ...preview, dryRun: false, location: `${root}/` });
  expect(await partitionsOf('t')).toHaveLength(4);
});
