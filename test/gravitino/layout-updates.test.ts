import { expect, test } from 'vitest';
import { z } from 'zod';
import { applyLayoutUpdates } from '../../src/catalog/layout-updates.js';
import { layoutUpdateSchemas } from '../../src/protocols/gravitino/layout-updates.js';
import { validate } from '../../src/support/validate.js';

const field = (name, type = 'string') => ({ name, type, nullable: true });
const column = (...fieldName) => ({ type: 'field', fieldName });
const zero = { type: 'literal', dataType: 'long', value: '0' };

const table = {
  columns: [
    { ...field('id', 'long'), autoIncrement: true },
    field('note'),
    field('address', { type: 'struct', fields: [field('city'), field('zip')] }),
    field('dt'),
  ],
  partitioning: [{ strategy: 'identity', fieldName: ['dt'] }],
  distribution: { strategy: 'hash', number: 4, funcArgs: [column('id')] },
  sortOrders: [{ sortTerm: { type: 'function', funcName: 'lower', funcArgs: [column('address', 'city')] } }],
  indexes: [{ indexType: 'PRIMARY_KEY', name: 'pk', fieldNames: [['id']] }],
};

const schema = z.array(z.discriminatedUnion('@type', layoutUpdateSchemas));

function apply(...updates) {
  const before = structuredClone(table);
  const body = updates.map(([type, rest]) => ({ '@type': type, ...rest }));
  const result = applyLayoutUpdates(table, validate(schema, body, 'updates'));
  expect(table).toEqual(before);
  return result;
}

const names = (fields) => fields.map(({ name }) => name).join(' ');

test.each([
  [null, 'id note address dt x'],
  ['default', 'id note address dt x'],
  ['FIRST', 'x id note address dt'],
  [{ after: 'id' }, 'id x note address dt'],
])('a column added at %j gives %s', (position, order) => {
  expect(names(apply(['addColumn', { fieldName: ['x'], type: 'date', position }]).columns)).toBe(order);
});

test.each([
  ['first', 'note id address dt'],
  [{ after: 'id' }, 'id note address dt'],
  [{ after: 'dt' }, 'id address dt note'],
])('a column moved to %j gives %s', (newPosition, order) => {
  expect(names(apply(['updateColumnPosition', { fieldName: ['note'], newPosition }]).columns)).toBe(order);
});

test('each update sees the ones before it, and unknown fields are ignored', () => {
  const fieldName = ['n'];
  const { columns } = apply(
    ['renameColumn', { oldFieldName: ['note'], newFieldName: 'n', extra: 1 }],
    ['updateColumnType', { fieldName, newType: 'LONG' }],
    ['updateColumnComment', { fieldName, newComment: 'a count' }],
    ['updateColumnNullability', { fieldName, nullable: false }],
    ['updateColumnDefaultValue', { fieldName, newDefaultValue: zero }],
    ['updateColumnAutoIncrement', { fieldName, autoIncrement: true }],
    ['updateColumnAutoIncrement', { fieldName: ['id'], autoIncrement: false }],
  );
  expect(columns[1]).toEqual({
    name: 'n',
    type: 'long',
    comment: 'a count',
    nullable: false,
    defaultValue: zero,
    autoIncrement: true,
  });
});

test('fields inside a struct change as columns do', () => {
  const { columns } = apply(
    ['addColumn', { fieldName: ['address', 'street'], type: 'string', position: 'first' }],
    ['deleteColumn', { fieldName: ['address', 'zip'] }],
    ['updateColumnNullability', { fieldName: ['address', 'city'], nullable: false }],
  );
  expect(columns[2].type.fields).toEqual([field('street'), { ...field('city'), nullable: false }]);
});

test('the distribution, the sort order and indexes follow a rename', () => {
  const layout = apply(
    ['renameColumn', { oldFieldName: ['id'], newFieldName: 'key' }],
    ['renameColumn', { oldFieldName: ['address'], newFieldName: 'home' }],
  );
  expect(layout.distribution.funcArgs).toEqual([column('key')]);
  expect(layout.sortOrders[0].sortTerm.funcArgs).toEqual([column('home', 'city')]);
  expect(layout.indexes[0].fieldNames).toEqual([['key']]);
});

test('indexes are added and deleted', () => {
  const index = { indexType: 'UNIQUE_KEY', name: 'u', fieldNames: [['note']] };
  expect(apply(['addTableIndex', { index }], ['deleteTableIndex', { name: 'pk' }]).indexes).toEqual([index]);
});

test.each([
  ['deleteColumn', { fieldName: ['nope', 'x'], ifExists: true }],
  ['deleteTableIndex', { name: 'nope', ifExists: true }],
  ['renameColumn', { oldFieldName: ['dt'], newFieldName: 'dt' }],
  ['updateColumnType', { fieldName: ['dt'], newType: 'string' }],
])('%s %j changes nothing', (type, rest) => {
  expect(apply([type, rest])).toBe(table);
});

test.each([
  ['addColumn', { fieldName: ['id'], type: 'long' }, "Column 'id' already exists"],
  ['addColumn', { fieldName: ['note', 'x'], type: 'long' }, "no struct column 'note'"],
  ['addColumn', { fieldName: ['x'], type: 'long', position: { after: 'y' } }, "no other column 'y'"],
  ['addColumn', { fieldName: ['x'], type: 'long', position: 'last' }, 'position'],
  ['addColumn', { fieldName: ['x'], type: 'long', autoIncrement: true }, 'Only one column'],
  ['addColumn', { fieldName: ['address', 'x'], type: 'long', defaultValue: zero }, 'lies inside a struct'],
  ['addColumn', { fieldName: 'x', type: 'long' }, 'fieldName: expected array'],
  ['deleteColumn', { fieldName: ['x'] }, "There is no column 'x'"],
  ['deleteColumn', { fieldName: ['dt'] }, 'the partitioning uses it'],
  ['deleteColumn', { fieldName: ['address'] }, 'the sort order uses it'],
  ['renameColumn', { oldFieldName: ['x'], newFieldName: 'x' }, "There is no column 'x'"],
  ['renameColumn', { oldFieldName: ['note'], newFieldName: 'id' }, "Column 'id' already exists"],
  ['renameColumn', { oldFieldName: ['note'], newFieldName: '' }, 'must not be blank'],
  ['renameColumn', { oldFieldName: ['dt'], newFieldName: 'day' }, "partitioned by 'dt'"],
  ['updateColumnType', { fieldName: ['dt'], newType: 'date' }, "partitioned by 'dt'"],
  ['updateColumnType', { fieldName: ['address'], newType: 'string' }, "no column 'address.city' for the sort order"],
  ['updateColumnPosition', { fieldName: ['id'], newPosition: 'default' }, 'only for adding'],
  ['updateColumnPosition', { fieldName: ['id'], newPosition: { after: 'id' } }, "no other column 'id'"],
  ['updateColumnAutoIncrement', { fieldName: ['address', 'zip'], autoIncrement: true }, 'lies inside a struct'],
  ['addTableIndex', { index: { indexType: 'UNIQUE_KEY', name: 'pk', fieldNames: [['dt']] } }, 'more than one index'],
  ['addTableIndex', { index: { indexType: 'UNIQUE_KEY', fieldNames: [['x']] } }, "no column 'x' for an index"],
  ['deleteTableIndex', { name: 'x' }, "There is no index 'x'"],
])('%s %j is refused', (type, rest, message) => {
  expect(() => apply([type, rest])).toThrow(message);
});

test('the last column cannot be deleted', () => {
  const layout = { columns: [field('a')], partitioning: [] };
  expect(() => applyLayoutUpdates(layout, [{ '@type': 'deleteColumn', fieldName: ['a'] }])).toThrow('the only one');
});
