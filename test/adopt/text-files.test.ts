import { gzipSync } from 'node:zlib';
import { describe, expect, it } from 'vitest';
import { described, startAdopting } from './support.js';

const clean = 'id,name,price,day\n1,"Müller, A",2.5,2026-01-31\n2,Bo,3,2026-02-01\n';
const columns = 'id long, name string, price double, day date';

describe('CSV', () => {
  it('reads the same however it was saved', async () => {
    const { add } = await startAdopting();
    const separated = (by) => clean.replace(/,(?! )/g, by);
    for (const [name, content, properties] of [
      ['a.csv', clean, { 'csv.include-header': 'true', 'csv.field-delimiter': ',' }],
      ['a.CSV', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
      ['a.csv', clean.replaceAll('\n', '\r')],
      ['a.csv', `${clean.replace('\n2', '\n\n2')}\n\n`],
      ['a.csv', clean.trimEnd()],
      ['a.csv', separated(', ')],
      ['a.csv', separated(';'), { 'csv.field-delimiter': ';' }],
      ['a.tsv', separated('\t'), { 'csv.field-delimiter': '\t' }],
      ['a.csv', separated('|'), { 'csv.field-delimiter': '|' }],
      ['a.csv', clean.replace('Bo', '"say \\"hi\\", twice"'), { 'csv.escape-character': '\\' }],
      ['a.csv', clean.replace('Bo', '"two\nlines"')],
      ['a.csv', clean.replace('Bo', '12" pipe')],
      ['a.csv', Buffer.from(`\ufeff${clean}`, 'utf16le'), { 'csv.encoding': 'utf-16' }],
      ['a.csv.gz', gzipSync(clean)],
      ['a.csv', clean + `3,"${'é\n'.repeat(999)}",1,2026-01-01\n`.repeat(100)],
    ]) {
      const added = await add({ [name]: content }, { dryRun: true });
      expect(described(added.columns), String(content).slice(0, 80)).toBe(columns);
      expect(added).toMatchObject({ format: 'csv', warnings: [], properties: properties ?? {} });
    }
  });

  it('keeps as text whatever a type would change or a locale decides', async () => {
    const { add } = await startAdopting();
    const added = await add({
      'a.csv':
        ';zip;big;comma;us;at;utc;on;mixed;none\n0;01234;99999999999999999999;1,5;01/02/2026;2026-01-01 10:00:00;' +
        '2026-01-01T10:00:00.5Z;TRUE;1;\n1;10115;1;2;;;;false;x;\n',
    });
    expect(described(added.columns)).toBe(
      '_c0 long, zip string, big string, comma double, us string, at timestamp, utc timestamp_tz, on boolean, ' +
        'mixed string, none string',
    );
    const spoiled = await add({ 'a.csv': 'price,inf,name\n1.5,NaN,7\nn/a,-Infinity,Bo\n2,1,Cy\n' });
    expect(described(spoiled.columns)).toBe('price string, inf double, name string');
    expect([...added.warnings, ...spoiled.warnings]).toEqual([
      "The column us is text, because of values such as '01/02/2026'. They can be read in more than one way. " +
        'To say how, add --property csv.date-format=d/M/yyyy or --property csv.date-format=M/d/yyyy',
      "The column price is text, because of values such as 'n/a'. If that means null, add --property csv.null-literal=n/a",
    ]);
  });

  it('is refused where it is ambiguous or broken, with the way out', async () => {
    const { add, refusal } = await startAdopting();
    const latin = { 'a.csv': Buffer.from(clean, 'latin1') };
    const headless = { 'dt=1/a.csv': '1,Ada\n2,Bo\n' };
    const years = { 'a.csv': 'land,2025,2026\nNO,1,2\n' };
    for (const [files, options, message] of [
      [{ 'a.csv': 'a,b\nx,y,z\nu,v,w\n' }, {}, 'line 1 has 2. If it is a title, add --property csv.skip-lines=N'],
      [{ 'a.csv': 'a,,c\n1,2,3\n' }, {}, 'has no name for column 2'],
      [{ 'a.csv': `Orders\n${clean}`, 'b.csv': clean }, {}, 'A table has one csv.skip-lines'],
      [{ 'a.csv': `Orders\n\n${clean}` }, { properties: { 'csv.skip-lines': '1' } }, 'Set csv.skip-lines=2'],
      [{ 'a.csv': clean }, { properties: { 'csv.skip-lines': '-1' } }, 'must be a number of lines'],
      [{ 'a.csv': clean }, { properties: { 'csv.date-format': 'DD/MM/YYYY' } }, 'must be a pattern such as'],
      [{ 'a.csv': clean }, { properties: { 'csv.number-format': 'German' } }, 'must show how 1234.5 is written'],
      [{ 'a.csv': `${clean}3,Cy\n` }, {}, 'line 4 has 2'],
      [{ 'a.csv': `${clean}3,"Cy` }, {}, 'Quote Not Closed'],
      [{ 'a.csv': 'id,ID\n1,2\n' }, {}, "names 'ID' twice"],
      [{ 'a.csv': clean, 'b.csv': 'id;name\n1;x\n' }, {}, 'separator'],
      [{ 'a.csv.zst': 'x' }, {}, 'compressed with zst'],
      [{ 'a.txt': clean }, {}, '--format csv'],
      [latin, {}, 'csv.encoding=latin1'],
      [headless, {}, 'seems to have no header'],
      [headless, { columns: 'a int, b string, c int' }, 'has 2 columns, but --columns gives 3'],
      [years, {}, 'csv.include-header=true'],
      [years, { properties: { 'csv.include-header': 'yes' } }, 'must be true or false'],
    ]) {
      expect(await refusal(files, options)).toContain(message);
    }
    expect(described((await add(latin, { properties: { 'csv.encoding': 'latin1' } })).columns)).toBe(columns);
    expect(described((await add({ 'a.txt': clean }, { format: 'csv' })).columns)).toBe(columns);
    expect((await add(years, { properties: { 'csv.include-header': 'true' } })).columns).toHaveLength(3);
    const given = await add(headless, { columns: 'id int, name string, dt long' });
    expect([described(given.columns), given.properties['csv.include-header']]).toEqual([
      'id integer, name string, dt long',
      'false',
    ]);
  });

  it('finds a header above columns that were given, and warns when it can only assume one', async () => {
    const { add } = await startAdopting();
    const renamed = await add({ 'a.csv': clean }, { columns: 'a int, b string, c double, d date' });
    expect(renamed.properties['csv.include-header']).toBe('true');
    expect((await add({ 'a.csv': 'name,city\nAda,Oslo\n' })).warnings).toEqual([
      expect.stringContaining('taken for a header'),
    ]);
    expect((await add({ 'a.csv': 'a,b\n1,2\n', 'b.csv': 'b,a\n1,2\n' })).warnings).toEqual([
      expect.stringContaining('headers'),
    ]);
  });
});

describe('JSON lines', () => {
  it('give the union of their fields', async () => {
    const { add } = await startAdopting();
    const added = await add({
      'k=1/a.jsonl':
        '\ufeff{"id":9007199254740993,"price":1.0,"note":"1.5 \\" 2","tags":[],"at":{"x":1},"none":null}\r\n\r\n',
      'k=2/b.json.gz': gzipSync('{"id":1,"price":2,"note":7,"tags":["a"],"at":{"y":true},"huge":99999999999999999999}'),
    });
    expect(described(added.columns)).toBe(
      'id long, price double, note string, tags list<string>, at struct<x: long, y: boolean>, none string, huge double, k integer',
    );
    expect(added.warnings).toEqual([]);
  });

  it('may have a first line that is longer than the usual sample', async () => {
    const { add } = await startAdopting();
    expect(described((await add({ 'a.json': `{"a":"${'x'.repeat(300_000)}","b":1}\n` })).columns)).toBe(
      'a string, b long',
    );
  });

  it('are refused when they are something else', async () => {
    const { refusal } = await startAdopting();
    for (const [content, message] of [
      ['[{"a":1}]', 'line 1 holds an array'],
      ['{\n  "a": 1\n}', 'line 1 starts an array, or an object that spans lines'],
      ['{"a":1}\n{"a":', 'line 2 is not valid JSON'],
      ['{"a":01}', 'line 1 is not valid JSON'],
      [`{"a":${'['.repeat(5000)}`, 'nested too deeply'],
      ['{}\n', 'hold no columns'],
    ]) {
      expect(await refusal({ 'a.json': content })).toContain(message);
    }
  });
});

it('text is one column', async () => {
  const { add } = await startAdopting();
  expect(described((await add({ 'k=a/x.log': 'started\n' }, { format: 'text' })).columns)).toBe(
    'value string, k string',
  );
});
