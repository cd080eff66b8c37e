import { cpSync, existsSync, readdirSync, symlinkSync } from 'node:fs';
import { describe, expect, it, vi } from 'vitest';
import { unavailable } from '../../src/model/errors.js';
import { parseName } from '../../src/model/names.js';
import { caller } from '../support/server.js';
import { described, fixturePath, parquet, startAdopting, tree } from './support.js';

const orders = parquet();
const inEach = (...directories) => Object.fromEntries(directories.map((each) => [`${each}/part-0.parquet`, orders]));

describe('a partitioned folder', () => {
  it('becomes an external table with its partitions, and says what was skipped', async () => {
    const { add, partitionsOf, services, catalog } = await startAdopting();
    const root = tree({
      ...inEach('dt=2026-01-01/month=01', 'dt=2026-01-02/month=12', 'DT=2026-01-03/month=__HIVE_DEFAULT_PARTITION__'),
      ...inEach('month=02/dt=2026-01-04', '_temporary/0', 'backup'),
      'dt=2026-01-01/month=01/notes.txt': 'late',
      'dt=2026-01-01/month=01/.part-0.parquet.crc': 'x',
      'dt=2026-01-05': 'a file',
      _SUCCESS: '',
    });
    const before = readdirSync(root, { recursive: true });
    const added = await add(root, { name: 'orders', comment: 'All orders' });

    expect(described(added.columns)).toBe('id integer, item string, dt date, month integer');
    expect(added).toMatchObject({
      format: 'parquet',
      partitionCount: 3,
      skippedCount: 4,
      properties: { external: 'true' },
    });
    expect(added.skipped.map(({ path }) => path).sort()).toEqual([
      'backup',
      'dt=2026-01-01/month=01/notes.txt',
      'dt=2026-01-05',
      'month=02',
    ]);
    expect((await partitionsOf('orders')).map(({ values }) => values)).toEqual([
      ['2026-01-01', '01'],
      ['2026-01-02', '12'],
      ['2026-01-03', null],
    ]);
    const name = parseName('table', 'orders');
    expect((await services.partitions.repair(caller, name, { mode: 'SYNC' })).totals).toMatchObject({
      added: 0,
      dropped: 0,
    });
    await expect(catalog.drops.drop(caller, name, { files: 'purge' })).rejects.toThrow('cannot be purged');
    await catalog.drops.drop(caller, name, { now: true });
    expect(readdirSync(root, { recursive: true })).toEqual(before);
  });

  it('takes the type of a key from all its values', async () => {
    const { add } = await startAdopting();
    const many = Array.from({ length: 200 }, (_, i) => String(100 + i));
    for (const [values, type] of [
      [['01', '12', '-3'], 'integer'],
      [['1', '3000000000'], 'long'],
      [['99999999999999999999'], 'string'],
      [['01', '1'], 'string'],
      [['01234', '10115'], 'string'],
      [['1.5', '1.10'], 'string'],
      [['2026-01-01', '2026-02-30'], 'string'],
      [['2026-01-01 10%3A00%3A00'], 'timestamp'],
      [['true', 'false', '__DEFAULT_PARTITION__'], 'boolean'],
      [['__HIVE_DEFAULT_PARTITION__'], 'string'],
      [['1', ''], 'string'],
      [[...many, '150x'], 'string'],
    ]) {
      const added = await add(inEach(...values.map((value) => `_k=${value}`)));
      expect([added.columns.at(-1), added.partitionCount], values.join()).toMatchObject([
        { name: '_k', type },
        values.length,
      ]);
    }
  });

  it('keeps the type and place of a key that is also in the files', async () => {
    const { add } = await startAdopting();
    const added = await add({ 'month=1/a.parquet': parquet('orders-with-key') });
    expect(described(added.columns)).toBe('id long, month short, item string');
  });

  it('skips what does not fit a type that the user gave, and reports two directories with one value', async () => {
    const { add } = await startAdopting();
    const typed = await add(inEach('month=1', 'month=abc'), { partitionBy: 'month int' });
    expect(typed).toMatchObject({ partitionCount: 1, skippedCount: 1, skipped: [{ path: 'month=abc' }] });
    expect(await add(inEach('k=a b', 'k=a%20b'))).toMatchObject({ partitionCount: 1, skippedCount: 1, skipped: [{}] });
  });

  it('needs the names of value-only keys, and remembers the null name that it found', async () => {
    const { add, refusal, partitionsOf } = await startAdopting();
    const root = tree(inEach('2026/07', '2026/__DEFAULT_PARTITION__'));
    expect(await refusal(root)).toContain('lakewarden table add refused ROOT --partition-by KEY1,KEY2');
    expect(await refusal(root, { partitionBy: 'a,b,c' })).toContain('lie 2 levels deep');
    const added = await add(root, { partitionBy: 'year, month' });
    expect(added.properties).toMatchObject({
      'format-table.partition-path-only-value': 'true',
      'partition.default-name': '__DEFAULT_PARTITION__',
    });
    expect((await partitionsOf(added.name)).map(({ directory }) => directory)).toEqual([
      '2026/__DEFAULT_PARTITION__',
      '2026/07',
    ]);
  });

  it('finds data behind many empty partitions, and files with no extension', async () => {
    const { add } = await startAdopting();
    const empty = Object.fromEntries(Array.from({ length: 100 }, (_, i) => [`k=${100 + i}/`, '']));
    expect(await add({ ...empty, 'k=101/000000_0': orders, 'k=101/000001_0': '' })).toMatchObject({
      format: 'parquet',
      partitionCount: 100,
    });
  });

  it('can be added before it has files', async () => {
    const { add, refusal } = await startAdopting();
    expect(await refusal({ 'dt=2026-01-01/': '' })).toContain('give --format and --columns');
    const added = await add({ 'dt=2026-01-01/': '' }, { format: 'orc', columns: 'id long' });
    expect([described(added.columns), added.partitionCount]).toEqual(['id long, dt date', 1]);
  });
});

describe('Parquet files that differ', () => {
  it('give the union of their columns, with the wider types', async () => {
    const { add } = await startAdopting();
    const added = await add({
      'a.parquet': orders,
      'b.parquet': parquet('orders-widened'),
      'c.parquet': orders.subarray(9, 99),
    });
    expect(described(added.columns)).toBe('id long, item string, note string');
    expect(added.warnings).toEqual([expect.stringContaining('c.parquet cannot be read as Parquet')]);
  });

  it('are refused when a column has no common type, unless the columns are given', async () => {
    const { add, refusal } = await startAdopting();
    const root = tree({ 'a.parquet': orders, 'b.parquet': parquet('orders-text-id') });
    expect(await refusal(root)).toContain('The column id is string in ROOT/b.parquet, but integer in other files');
    expect(described((await add(root, { columns: 'id string' })).columns)).toBe('id string');
  });
});

describe('a folder of several datasets', () => {
  it('is refused with commands that work', async () => {
    const { cli } = await startAdopting();
    const root = tree({
      ...inEach('orders/dt=1', 'raw/2026/01', "sales/it's here"),
      'sales/people/a.csv': 'name,age\nAda,36\n',
      'README.md': 'The lake',
    });
    cpSync(fixturePath('delta'), `${root}/events`, { recursive: true });
    cpSync(fixturePath('lance'), `${root}/items.lance`, { recursive: true });
    const { code, stderr } = await cli('table', 'add', 'lake', root);
    expect(code).toBe(1);
    expect(stderr).toContain('holds 6 datasets');
    expect(stderr.replaceAll(root, 'ROOT').match(/lakewarden table .*/g)).toEqual([
      'lakewarden table add events ROOT/events',
      'lakewarden table add items ROOT/items.lance',
      'lakewarden table add orders ROOT/orders',
      'lakewarden table add raw ROOT/raw --partition-by KEY1,KEY2',
      `lakewarden table add sales_it_s_here 'ROOT/sales/it'\\''s here'`,
      'lakewarden table add sales_people ROOT/sales/people',
    ]);
    expect((await cli('table', 'add', 'raw', `${root}/raw`, '--partition-by', 'KEY1,KEY2')).code).toBe(0);
  });

  it('is told from one table by its columns', async () => {
    const { add, refusal } = await startAdopting();
    const customers = parquet('customers');
    expect(await refusal({ 'orders.parquet': orders, 'customers.parquet': customers })).toMatch(
      /2 datasets with different columns.*move each into its own.*add customers ROOT\/customers\n.*add orders ROOT\/orders\n/s,
    );
    expect(await refusal({ 't=o/a.parquet': orders, 't=c/a.parquet': customers })).toContain('add t_c ROOT/t=c');
    const regions = tree(inEach('eu', 'us'));
    expect(await refusal(regions)).toMatch(/add eu ROOT\/eu.*partitions of one table.*--partition-by KEY1/s);
    expect(await add(regions, { partitionBy: 'region' })).toMatchObject({ partitionCount: 2 });
    const loose = tree({ 'a.parquet': orders, ...inEach('late') });
    expect(await refusal(loose)).toContain("--partition-by ''");
    expect(await add(loose, { partitionBy: '' })).toMatchObject({ partitionedBy: [], warnings: [expect.any(String)] });
  });
});

describe('a refusal', () => {
  it('names the cause, and leaves nothing behind', async () => {
    const { refusal, services, catalog, settings } = await startAdopting();
    const linked = tree();
    symlinkSync(tree(inEach('k=1')), `${linked}/k=1`);
    for (const [files, options, message] of [
      [`${tree()}/missing`, {}, 'ROOT does not exist'],
      ['relative/path', {}, 'must be an absolute path'],
      ['hdfs://bucket/x', {}, "unknown storage scheme 'hdfs'"],
      [`${tree(inEach('k=1'))}/k=1/part-0.parquet`, {}, /ROOT is a file.*add refused \S+\/data$/s],
      [settings.dataDir, {}, "server's data directory"],
      [linked, {}, 'links such as k=1 are not followed'],
      [{ 'README.md': 'x' }, {}, 'only files such as README.md'],
      [{ 'a.avro': 'Obj' }, {}, 'holds Avro files'],
      [{ 'a.orc': 'ORC' }, {}, 'Give the columns with --columns'],
      [{ 'a.parquet': 'not Parquet at all' }, {}, 'cannot be read as Parquet'],
      [{ 'a.parquet': orders, 'b.json': '{}' }, {}, /mixes formats.*--format parquet.*--format json/s],
      [{ 'a.parquet': orders }, { format: 'csv' }, 'a.parquet, which is parquet'],
      [{ 'a.parquet': orders }, { format: 'delta' }, 'holds no Delta metadata'],
      [{ 'a.parquet': orders }, { partitionBy: 'dt' }, 'lie 0 levels deep'],
      [inEach('only'), {}, 'add refused ROOT/only'],
      [inEach('k=1'), { partitionBy: 'dt' }, 'have the partition keys k, not dt'],
      [inEach('k=1'), { partitionBy: 'k array<int>' }, 'must have a simple type'],
      [inEach('k=1'), { columns: 'id lng' }, "'lng' is not a type"],
      [inEach('k=1'), { properties: { external: 'false' } }, 'always external'],
      [inEach('k=1'), { name: 'sales.orders' }, 'lakewarden schema create default.main.sales'],
      [{ 'schema/schema-0': '{}' }, {}, 'native Paimon table'],
    ]) {
      expect(await refusal(files, options)).toMatch(message);
    }
    expect(await catalog.entities.listNames(caller, parseName('schema', 'default'), 'table')).toEqual([]);
    expect(await services.db.sql.selectFrom('ledger').selectAll().execute()).toEqual([]);
  });

  it("follows a listing that fails midway, a taken name, and another table's folder", async () => {
    const { add, refusal, services, catalog } = await startAdopting();
    const root = tree(inEach(...Array.from({ length: 100 }, (_, i) => `a=${100 + i}/b=1`)));
    const list = services.storage.list.bind(services.storage);
    const failing = vi
      .spyOn(services.storage, 'list')
      .mockImplementation((path, options) =>
        path.endsWith('a=101') ? Promise.reject(unavailable('Disk fault')) : list(path, options),
      );
    await expect(add(root)).rejects.toThrow('Disk fault');
    failing.mockRestore();
    expect(await add(root, { dryRun: true })).toMatchObject({ dryRun: true, partitionCount: 100 });
    expect(await catalog.entities.listNames(caller, parseName('schema', 'default'), 'table')).toEqual([]);

    await add(root, { name: 'orders' });
    expect(await refusal(inEach('k=1'), { name: 'orders' })).toContain('already exists');
    expect(await refusal(`${root}/a=100`, { dryRun: true })).toContain('overlaps');
  });

  it('says how to finish when the table was added but its partitions were not', async () => {
    const { add, services } = await startAdopting();
    vi.spyOn(services.partitions, 'repair').mockRejectedValue(unavailable('Disk fault'));
    await expect(add(inEach('k=1'), { name: 'orders' })).rejects.toThrow(
      'Finish with: lakewarden partition repair orders --apply',
    );
  });

  it('comes before any reading outside the storage roots', async () => {
    const outside = tree(inEach('k=1'));
    const inside = tree();
    symlinkSync(outside, `${inside}/link`);
    const { refusal, services } = await startAdopting({ storage: { roots: [inside] } });
    const list = vi.spyOn(services.storage, 'list');
    for (const path of [outside, `${inside}/link`])
      expect(await refusal(path, { dryRun: true })).toContain('storage.roots');
    expect(list).not.toHaveBeenCalled();
    expect(existsSync(outside)).toBe(true);
  });
});
