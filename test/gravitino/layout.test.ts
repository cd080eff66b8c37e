import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { checkLayout } from '../../src/catalog/layout-rules.js';
import { columnTypeSchema, typeToWire } from '../../src/protocols/gravitino/column-types.js';
import { layoutShape, layoutToWire } from '../../src/protocols/gravitino/layout.js';
import { validate } from '../../src/support/validate.js';

const readType = (type) => validate(columnTypeSchema, type, 'type');

function readLayout(body) {
  const layout = validate(z.strictObject(layoutShape), { columns: [{ name: 'a', type: 'long' }], ...body }, 'table');
  checkLayout(layout);
  return layout;
}

describe('column types', () => {
  test.each([
    ['INTEGER', 'integer'],
    [' Long  Unsigned ', 'long unsigned'],
    ['DECIMAL( 010 , 0 )', 'decimal(10,0)'],
    ['timestamp_tz(6)', 'timestamp_tz(6)'],
    ['VarChar (20)', 'varchar(20)'],
    ['GEOGRAPHY(EPSG:04326, spherical)', 'geography(EPSG:04326,spherical)'],
    ['bigint', { type: 'unparsed', unparsedType: 'bigint' }],
    [
      { type: 'MAP', keyType: 'String', valueType: { type: 'list', elementType: 'date' } },
      {
        type: 'map',
        keyType: 'string',
        valueType: { type: 'list', elementType: 'date', containsNull: true },
        valueContainsNull: true,
      },
    ],
  ])('%j is %j', (given, type) => {
    expect(readType(given)).toEqual(type);
  });

  test.each([
    ['decimal(39,0)', 'needs a precision from 1 to 38'],
    ['decimal(2,3)', 'a scale no larger'],
    ['time(13)', 'needs a precision from 0 to 12'],
    ['char(0)', 'needs a length from 1'],
    [' ', 'must not be blank'],
    [5, 'expected string, received number'],
    [{ type: 'array' }, "'struct' | 'list'"],
    [{ type: 'struct', fields: [] }, 'fields: Too small'],
    [{ type: 'struct', fields: [{ name: 'a', type: { type: 'list' } }] }, 'fields[0].type.elementType is missing'],
  ])('%j is refused', (given, message) => {
    expect(() => readType(given)).toThrow(message);
  });

  test('a type that clients cannot read is sent as external, at any depth', () => {
    const list = (elementType) => ({ type: 'list', elementType, containsNull: true });
    const external = (catalogString) => ({ type: 'external', catalogString });
    expect(typeToWire({ type: 'union', types: [list('decimal(76,0)'), { type: 'struct', fields: [] }] })).toEqual({
      type: 'union',
      types: [list(external('decimal(76,0)')), external('struct<>')],
    });
  });
});

describe('a layout', () => {
  const a = { type: 'field', fieldName: ['a'] };
  const nullValue = { type: 'literal', dataType: 'long', value: null };

  test('is sent with every part, and with no nulls', () => {
    const columns = [{ name: 'a', type: 'long', comment: null, nullable: null, defaultValue: null }];
    expect(layoutToWire(readLayout({ columns, partitioning: null, indexes: null }))).toEqual({
      columns: [{ name: 'a', type: 'long', nullable: true, autoIncrement: false }],
      partitioning: [],
      distribution: { strategy: 'none', number: 0, funcArgs: [] },
      sortOrders: [],
      indexes: [],
    });
  });

  test('reads words in any letter case, and fills in defaults', () => {
    const layout = readLayout({
      columns: [{ name: 'a', type: 'long', defaultValue: nullValue }],
      partitioning: [{ strategy: ' BUCKET ', numBuckets: 4, fieldNames: [['a']] }],
      distribution: { strategy: 'RANDOM', number: 2 },
      sortOrders: [{ sortTerm: { ...a, type: 'FIELD' } }, { sortTerm: a, direction: 'DESC ' }],
      indexes: [{ indexType: 'primary_key', fieldNames: [['a']] }],
    });
    expect(layoutToWire(layout)).toMatchObject({
      columns: [{ defaultValue: { type: 'literal', dataType: 'null', value: 'NULL' } }],
      partitioning: [{ strategy: 'bucket' }],
      distribution: { strategy: 'even', number: 2, funcArgs: [] },
      sortOrders: [
        { sortTerm: a, direction: 'asc', nullOrdering: 'nulls_first' },
        { sortTerm: a, direction: 'desc', nullOrdering: 'nulls_last' },
      ],
      indexes: [{ indexType: 'PRIMARY_KEY', properties: {} }],
    });
  });

  const x = { name: 'x', type: 'long' };
  const key = { indexType: 'PRIMARY_KEY', fieldNames: [['a']] };
  const lower = { type: 'function', funcName: 'lower', funcArgs: [{ type: 'field', fieldName: ['a', 'b'] }] };

  test.each([
    [{ columns: [x, x] }, "more than one column 'x'"],
    [{ columns: [{ name: 's', type: { type: 'struct', fields: [x, x] } }] }, "more than one column 's.x'"],
    [{ columns: [{ name: ' ', type: 'long' }] }, 'The column name must not be blank'],
    [{ columns: [{ name: 'x' }] }, 'columns[0].type is missing'],
    [{ columns: [{ ...x, nulable: false }] }, 'nulable'],
    [{ columns: ['x', 'y'].map((name) => ({ ...x, name, autoIncrement: true })) }, 'auto-incremented, not x and y'],
    [{ columns: [{ ...x, nullable: false, defaultValue: nullValue }] }, 'its default cannot be null'],
    [{ partitioning: [{ strategy: 'day', fieldName: ['ts'] }] }, "no column 'ts' for the partitioning"],
    [{ partitioning: [{ strategy: 'bucket', numBuckets: 0, fieldNames: [['a']] }] }, 'numBuckets'],
    [{ partitioning: [{ strategy: 'range', fieldName: ['a'], assignments: [{}] }] }, 'assignments[0].type'],
    [{ sortOrders: [{ sortTerm: lower }] }, "no column 'a.b' for the sort order"],
    [{ distribution: { number: 2, funcArgs: [lower] } }, "no column 'a.b' for the distribution"],
    [{ indexes: [key, key] }, 'at most one primary key'],
    [{ indexes: [{ ...key, indexType: 'IVF_PQ' }] }, '"PRIMARY_KEY"|"UNIQUE_KEY"'],
  ])('%j is refused', (body, message) => {
    expect(() => readLayout(body)).toThrow(message);
  });
});
