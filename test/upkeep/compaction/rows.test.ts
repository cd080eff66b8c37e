import { describe, expect, it } from 'vitest';
import { murmur3 } from '../../../src/formats/iceberg/bucket.js';
import { decodeBound, encodeBound } from '../../../src/formats/iceberg/files/bounds.js';
import { currentSnapshot } from '../../../src/formats/iceberg/metadata.js';
import { column, identity, list, map, query, range, realTable, struct } from './real-table.js';

const byId = (pairs) => Object.fromEntries(pairs);

describe('merging', () => {
  it.each([1, 2, 3])(
    'makes one file of each partition in format version %i, and then has nothing to do',
    async (version) => {
      const table = await realTable({ version, spec: [identity(2, 'region')] });
      for (const i of range(0, 7)) {
        const region = ['e/u', 'us', 'e/u', 'us', 'e/u', 'us', 'alone'][i];
        await table.rows(i * 10, i * 10 + 10, { region, partition: [region] });
      }
      const run = await table.compact();
      expect(run).toMatchObject({
        template: 'builtin-table-compact',
        result: { rewrittenDataFiles: 6, addedDataFiles: 2 },
      });
      expect(await table.ids()).toEqual(range(0, 70));
      const files = await table.files();
      expect(byId(files.map(({ partition, records }) => [partition[0], records]))).toEqual({
        'e/u': 30,
        us: 30,
        alone: 10,
      });
      expect(files.find(({ partition }) => partition[0] === 'e/u').path).toMatch(
        /\/data\/region=e_u\/[\w-]+\.parquet$/,
      );
      const snapshot = currentSnapshot(await table.metadata());
      expect(snapshot.summary).toMatchObject({ operation: 'replace', 'total-records': '70', 'total-data-files': '3' });

      expect(await table.server.log(await table.compact())).toContain('Nothing to compact');
      expect(currentSnapshot(await table.metadata())).toEqual(snapshot);
    },
  );

  it('keeps each file in the spec that it was written in, and takes only the partitions that are named', async () => {
    const table = await realTable();
    for (const i of [0, 1]) await table.rows(i, i + 1);
    await table.update(
      { action: 'add-spec', spec: { fields: [{ ...identity(2, 'region'), 'field-id': 1000 }] } },
      { action: 'set-default-spec', 'spec-id': -1 },
    );
    for (const i of [2, 3]) await table.rows(i, i + 1, { specId: 1, partition: ['eu'] });
    expect((await table.compact({ partitions: ['region=eu'] })).result.rewrittenDataFiles).toBe(2);
    await table.compact();
    const files = (await table.files()).map(({ specId, partition, records }) => [specId, partition, records]);
    expect(files.sort()).toEqual([
      [0, [], 2],
      [1, ['eu'], 2],
    ]);
  });

  it('writes files of the target size, in the sort order and the codec of the table', async () => {
    const order = [{ transform: 'identity', 'source-id': 1, direction: 'desc', 'null-order': 'nulls-last' }];
    const table = await realTable({ order, properties: { 'write.parquet.compression-codec': 'gzip' } });
    for (const i of range(0, 4)) {
      await table.add(
        await table.file(`SELECT (i * 4 + ${i})::INT AS id, md5(id::VARCHAR) AS region FROM range(15000) t(i)`),
      );
    }
    await table.compact({ targetSize: '400KB', options: { 'rewrite-all': 'true' } });
    const files = await table.files();
    expect(files.length).toBeGreaterThan(2);
    for (const { size } of files.slice(0, -1))
      expect(size / (400 * 1024)).toSatisfy((share) => share > 0.75 && share < 1.3);
    expect((await table.select('id', '')).map(({ id }) => id)).toEqual(range(0, 60_000).reverse());
    expect(files.map(({ sortOrderId }) => sortOrderId)).toEqual(files.map(() => 1));
    const codecs = await query(
      `SELECT DISTINCT compression FROM parquet_metadata('${files[0].path.replace('file://', '')}')`,
    );
    expect(codecs).toEqual([{ compression: 'GZIP' }]);
  });

  it('hashes as the specification of the bucket transform says', () => {
    expect(murmur3(encodeBound('long', 34))).toBe(2017239379);
    expect(murmur3(Buffer.from('iceberg'))).toBe(1210000089);
    expect(murmur3(encodeBound('decimal(4, 2)', 1420))).toBe(-500754589);
  });

  it('sorts by transforms', async () => {
    const by = (transform, id) => ({ transform, 'source-id': id, direction: 'asc', 'null-order': 'nulls-first' });
    const fields = [column(1, 'id', 'int'), column(2, 'key1', 'timestamptz'), column(3, 'price', 'decimal(9, 2)')];
    const table = await realTable({
      fields,
      order: [by('year', 2), by('bucket[3]', 1), by('truncate[500]', 3), by('identity', 1)],
    });
    for (const half of [0, 1]) {
      const select = `SELECT (i * 2 + ${half})::INT AS id, TIMESTAMPTZ '1969-12-01' + to_days(id) AS key1, (20 - id)::DECIMAL(9, 2) AS price FROM range(30) t(i)`;
      await table.add(await table.file(select, { ids: '{id: 1, key1: 2, price: 3}' }));
    }
    await table.compact();
    const rank = (id) =>
      Number(id > 30) * 1e6 +
      ((murmur3(encodeBound('long', id)) & 0x7fffffff) % 3) * 1e4 +
      Math.floor((20 - id) / 5) * 100 +
      id;
    expect((await table.select('id', '')).map(({ id }) => id)).toEqual(range(0, 60).sort((a, b) => rank(a) - rank(b)));
  });

  it('merges manifests when no data file needs it', async () => {
    const table = await realTable({ spec: [identity(2, 'region')] });
    for (const i of range(0, 6)) await table.rows(i, i + 1, { region: `r${i}`, partition: [`r${i}`] });
    const before = await table.files();
    expect(await table.server.log(await table.compact())).toContain('with 1 manifest in place of 6');
    expect(await table.files()).toEqual(before);
  });
});

describe('columns', () => {
  it('follows field ids through renames, drops, new columns and wider types, at any depth', async () => {
    const point = (id) => struct(column(id, 'x', 'int'), column(id + 1, 'y', 'float'));
    const fields = [
      column(1, 'id', 'int'),
      column(2, 'a', 'string'),
      column(3, 's', point(6)),
      column(4, 'l', list(8, point(9))),
      column(5, 'm', map(11, 'string', point(13))),
    ];
    const table = await realTable({ fields, version: 3 });
    const ids = `{id: 1, a: 2, s: {__duckdb_field_id: 3, x: 6, y: 7}, l: {__duckdb_field_id: 4, element: {__duckdb_field_id: 8, x: 9, y: 10}},
      m: {__duckdb_field_id: 5, key: 11, value: {__duckdb_field_id: 12, x: 13, y: 14}}}`;
    const value = '{x: 1, y: 0.5::FLOAT}';
    const select = `SELECT 1 AS id, 'old' AS a, ${value} AS s, [${value}, NULL] AS l, MAP {'k': ${value}, 'n': NULL} AS m`;
    await table.add(
      await table.file(select, { ids }),
      await table.file(`SELECT 2 AS id, NULL::STRUCT(x INT) AS s`, { ids: '{id: 1, s: {__duckdb_field_id: 3, x: 6}}' }),
    );
    await table.evolve(
      column(1, 'file_row_number', 'long'),
      column(15, 'a', 'string'),
      column(3, `it's "s"`, struct(column(7, 'x', 'double'), column(6, 'y', 'long'))),
      column(4, 'l', list(8, struct(column(16, 'x', 'int', { 'initial-default': 7 })))),
      column(5, 'm', map(11, 'string', struct(column(13, 'z', 'long')))),
      column(17, 'note', 'string', { 'initial-default': "o'\0k" }),
    );
    await table.compact();
    const note = "o'\0k";
    expect(await table.select('* EXCLUDE (_row_id, _last_updated_sequence_number)')).toEqual([
      {
        file_row_number: '1',
        a: null,
        'it\'s "s"': { x: 0.5, y: '1' },
        l: [{ x: 7 }, null],
        m: [
          { key: 'k', value: { z: '1' } },
          { key: 'n', value: null },
        ],
        note,
      },
      { file_row_number: '2', a: null, 'it\'s "s"': null, l: null, m: null, note },
    ]);
  });

  it('reads files without ids by the name mapping, and takes a missing column from the partition', async () => {
    const values = {
      ...{
        date: [-1, '1969-12-31'],
        'decimal(9, 2)': [Buffer.from('ffffff85', 'hex'), '-1.23'],
        time: [1, '00:00:00.000001'],
      },
      ...{
        timestamp: [-1, '1969-12-31 23:59:59.999999'],
        double: [Number.NaN, 'nan'],
        binary: [Buffer.from('a'), 'a'],
        boolean: [true, 'true'],
      },
      ...{ uuid: [Buffer.alloc(16, 0xff), 'ffffffff-ffff-ffff-ffff-ffffffffffff'], string: [null, null] },
    };
    const keys = Object.keys(values).map((type, i) => column(i + 2, `k${i}`, type));
    const mapping = JSON.stringify([{ 'field-id': 1, names: ['id', 'number'] }]);
    const table = await realTable({
      fields: [column(1, 'id', 'int'), ...keys],
      spec: keys.map(({ id, name }) => identity(id, name)),
      properties: { 'schema.name-mapping.default': mapping },
    });
    const entry = { ids: null, partition: Object.values(values).map(([stored]) => stored) };
    await table.add(
      await table.file('SELECT 9 AS other, 1 AS id', entry),
      await table.file('SELECT 2::SMALLINT AS number', entry),
    );
    await table.compact();
    const texts = Object.values(values).map(([, text]) => text);
    expect((await table.select('COLUMNS(*)::VARCHAR')).map(Object.values)).toEqual([
      ['1', ...texts],
      ['2', ...texts],
    ]);
  });

  it('records counts and bounds that hold, for NaN, long text, wide decimals and nested fields', async () => {
    const types = [
      'double',
      'string',
      'decimal(38, 2)',
      'timestamp_ns',
      'binary',
      'string',
      'int',
      struct(column(9, 'x', 'long')),
    ];
    const properties = { 'write.metadata.metrics.column.c6': 'counts', 'write.metadata.metrics.column.c7': 'none' };
    const table = await realTable({
      fields: types.map((type, i) => column(i + 1, `c${i + 1}`, type)),
      version: 3,
      properties,
    });
    const ids = '{c1: 1, c2: 2, c3: 3, c4: 4, c5: 5, c6: 6, c7: 7, c8: {__duckdb_field_id: 8, x: 9}}';
    const rows = [
      "('nan'::DOUBLE, repeat('é', 300), -1.5::DECIMAL(38, 2), make_timestamp_ns(-1), from_hex(repeat('ff', 20)), 'a', 1, {x: 5::BIGINT})",
      "(0::DOUBLE, 'abc', 123456789012345678901234567890.12::DECIMAL(38, 2), make_timestamp_ns(7), from_hex('00'), 'b', 2, NULL::STRUCT(x BIGINT))",
    ];
    for (const row of rows)
      await table.add(await table.file(`FROM (VALUES ${row}) t(c1, c2, c3, c4, c5, c6, c7, c8)`, { ids }));
    await table.compact();
    const [file] = await table.files();
    const decoded = (bounds) =>
      byId(
        bounds
          .filter(([id]) => id < 10)
          .map(([id, bytes]) => [id, decodeBound(id === 9 ? 'long' : types[id - 1], bytes)]),
      );
    expect(decoded(file.lowerBounds)).toEqual({ 1: -0, 2: Buffer.from('abc'), 3: -150, 4: -1, 5: Buffer.of(0), 9: 5 });
    expect(decoded(file.upperBounds)).toEqual({
      1: 0,
      2: Buffer.from(`${'é'.repeat(15)}ê`),
      3: 12345678901234567890123456789012n,
      4: 7,
      9: 5,
    });
    expect(byId(file.nullCounts)).toMatchObject({ 1: 0, 6: 0, 9: 1 });
    expect(byId(file.valueCounts)).not.toHaveProperty('7');
    expect(file).toMatchObject({ nanCounts: [[1, 1]], splitOffsets: [4] });
  });
});

describe('deletes', () => {
  it('applies position deletes once each, and only to files that are no newer', async () => {
    const table = await realTable();
    const [a, b] = [await table.rows(0, 5), await table.rows(5, 10)];
    const late = await table.file("SELECT 10 AS id, 'eu' AS region");
    await table.add(
      await table.positionDeletes([
        [a, 0],
        [a, 0],
        [b, 4],
        [b, 99],
        [late, 0],
      ]),
    );
    await table.add(
      late,
      await table.positionDeletes(
        [
          [a, 0],
          [a, 2],
        ],
        { referencedFile: a.path },
      ),
    );
    expect((await table.compact()).result).toMatchObject({ deletedRows: 3, removedDeleteFiles: 2 });
    expect(await table.ids()).toEqual([1, 3, 4, 5, 6, 7, 8, 10]);
    expect(await table.files()).toHaveLength(1);
  });

  it('applies equality deletes to older rows of their partition, or of all if they have none', async () => {
    const table = await realTable({ spec: [identity(2, 'region')] });
    for (const region of ['eu', 'us']) await table.rows(0, 4, { region, partition: [region] });
    const upsert = await table.file("SELECT unnest([1, NULL])::INT AS id, 'eu' AS region", { partition: ['eu'] });
    await table.add(upsert, await table.equalityDeletes([1, 2], { partition: ['eu'] }));
    await table.update({ action: 'add-spec', spec: { fields: [] } });
    await table.add(await table.equalityDeletes([3, 'NULL'], { specId: 1 }));
    await table.compact();
    const rows = await table.select('region, list(id ORDER BY id) AS ids', 'GROUP BY region ORDER BY region');
    expect(rows).toEqual([
      { region: 'eu', ids: [0, 1] },
      { region: 'us', ids: [0, 1, 2] },
    ]);
    expect(await table.files()).toHaveLength(2);
  });

  it('applies an equality delete by a column that has been dropped since', async () => {
    const table = await realTable();
    for (const [i, region] of ['eu', 'us'].entries()) await table.rows(i, i + 1, { region });
    await table.add(
      await table.file("SELECT 'eu' AS region", { ids: '{region: 2}', content: 'equality-deletes', equalityIds: [2] }),
    );
    await table.evolve(column(1, 'id', 'int'));
    await table.compact();
    expect(await table.select()).toEqual([{ id: 1 }]);
  });

  it('keeps a delete file that a file of the right size still needs, and leaves no file where no row is left', async () => {
    const table = await realTable();
    const large = await table.rows(0, 3000);
    await table.rows(5000, 5001);
    const deletes = await table.equalityDeletes([1, 5000]);
    await table.add(deletes);
    expect((await table.compact({ targetSize: `${large.size}B` })).result).toMatchObject({
      rewrittenDataFiles: 1,
      addedDataFiles: 0,
    });
    expect((await table.files()).map(({ path }) => path).sort()).toEqual([large.path, deletes.path].sort());
  });

  it('goes by the bounds of their paths for position deletes that name several files', async () => {
    const table = await realTable({ spec: [identity(2, 'region')] });
    const entry = { partition: ['eu'] };
    const files = [];
    for (const i of range(0, 3)) files.push(await table.rows(i * 3000, i * 3000 + 3000, entry));
    const [first, second, last] = files.sort((a, b) => (a.path < b.path ? -1 : 1));
    const naming = (...named) => {
      const [lowerBounds, upperBounds] = [named[0], named.at(-1)].map(({ path }) => [[2147483546, Buffer.from(path)]]);
      return table.positionDeletes(
        named.map((file) => [file, 0]),
        { ...entry, lowerBounds, upperBounds },
      );
    };
    const [needless, needed] = [await naming(first, second), await naming(second, last)];
    await table.add(needless, needed);
    await table.change({ removed: new Set([first.path, second.path]) });
    expect((await table.compact({ targetSize: `${last.size}B` })).result.removedDeleteFiles).toBe(1);
    expect((await table.files()).map(({ path }) => path).sort()).toEqual([last.path, needed.path].sort());
  });

  it('applies a position delete that DuckDB filed under the newer spec', async () => {
    const table = await realTable();
    const old = await table.rows(0, 3);
    await table.update({ action: 'add-spec', spec: { fields: [{ ...identity(2, 'region'), 'field-id': 1000 }] } });
    const bounds = [[2147483646, Buffer.from(old.path)]];
    await table.add(
      await table.positionDeletes([[old, 1]], {
        specId: 1,
        partition: [null],
        lowerBounds: bounds,
        upperBounds: bounds,
      }),
    );
    await table.compact();
    expect(await table.ids()).toEqual([0, 2]);
  });

  it('drops delete files whose data files have gone', async () => {
    const table = await realTable();
    const gone = await table.rows(0, 5);
    await table.add(await table.positionDeletes([[gone, 1]]), await table.equalityDeletes([6]));
    await table.change({ removed: new Set([gone.path]) });
    const kept = await table.rows(5, 10);
    expect((await table.compact()).result).toMatchObject({ rewrittenDataFiles: 0, removedDeleteFiles: 2 });
    expect(await table.files()).toMatchObject([{ path: kept.path }]);
  });

  it('applies deletion vectors, and keeps row ids and sequence numbers through two rewrites', async () => {
    const table = await realTable({ version: 3 });
    const [a, b] = [await table.rows(0, 3), await table.rows(3, 6)];
    await table.add(table.vector(a, [0]), table.vector(b, [1, 2]));
    await table.compact();
    await table.rows(6, 7);
    const { file: last } = (await table.entries()).find(({ file }) => file.records === 1);
    await table.compact();
    const rows = await table.select('id, _row_id::INT AS row, _last_updated_sequence_number::INT AS sequence');
    expect(rows.map(Object.values)).toEqual([
      [1, 1, 1],
      [2, 2, 1],
      [3, 3, 2],
      [6, last.firstRowId, 5],
    ]);
    expect(await table.files()).toHaveLength(1);
  });
});
