import { describe, expect, test } from 'vitest';
import { tableFromUpdates } from '../../src/formats/iceberg/commit.js';
import { layoutOf } from '../../src/formats/iceberg/layout.js';
import { allFields } from '../../src/formats/iceberg/schema.js';
import { apply, commit, failure, table, UUID } from './core.js';
import { append, BIG, field, finishStaged, SCHEMA, setLocation, setProperties, struct, useSchema } from './samples.js';

const part = (source, transform, name, id = undefined) => ({ 'source-id': source, transform, name, 'field-id': id });
const sort = (source, transform = 'identity') => ({
  'source-id': source,
  transform,
  direction: 'desc',
  'null-order': 'nulls-last',
});
const addSpec = (...fields) => ({ action: 'add-spec', spec: { fields } });
const addOrder = (...fields) => ({ action: 'add-sort-order', 'sort-order': { 'order-id': 9, fields } });
const list = (id, element) => ({ type: 'list', 'element-id': id, element, 'element-required': true });
const map = (id, value) => ({
  type: 'map',
  'key-id': id,
  key: 'string',
  'value-id': id + 1,
  value,
  'value-required': false,
});

describe('a new table', () => {
  const schema = {
    ...struct(
      field(10, 'a', 'INT', { doc: 'first', 'write-default': 4 }),
      field(20, 's', struct(field(21, 'x', list(22, 'decimal(9,2)')), field(23, 'y', 'timestamp'))),
      field(30, 'm', map(31, struct(field(33, 'z', 'fixed[4]')))),
      field(40, 'b', 'string', { required: true }),
    ),
    'identifier-field-ids': [40],
  };
  const created = table(2, {
    schema,
    'partition-spec': { fields: [part(23, 'day', 'd', 7), part(40, 'bucket[8]', 'bb', 3), part(10, 'void', 'v')] },
    'write-order': { fields: [sort(40, 'truncate[2]')] },
    properties: { uuid: 'x', 'current-snapshot-id': '1', owner: 'ann' },
  });

  test('gets fresh ids, level by level', () => {
    const ids = Object.fromEntries(allFields(created.schemas[0]).map(({ path, id }) => [path.join('.'), id]));
    expect(ids).toEqual({
      a: 1,
      s: 2,
      m: 3,
      b: 4,
      's.x': 5,
      's.y': 6,
      's.x.element': 7,
      'm.key': 8,
      'm.value': 9,
      'm.value.z': 10,
    });
    expect(created).toMatchObject({
      'format-version': 2,
      'last-column-id': 10,
      'last-partition-id': 1002,
      schemas: [{ 'schema-id': 0, 'identifier-field-ids': [4] }],
      'partition-specs': [
        { fields: [part(6, 'day', 'd', 1000), part(4, 'bucket[8]', 'bb', 1001), part(1, 'void', 'v', 1002)] },
      ],
      'sort-orders': [{ 'order-id': 1, fields: [{ 'source-id': 4 }] }],
    });
    expect(created.properties).toEqual({ owner: 'ann', 'write.parquet.compression-codec': 'zstd' });
  });

  test('has a layout in the notation of the catalog', () => {
    expect(layoutOf(created)).toMatchObject({
      columns: [
        { name: 'a', type: 'integer', nullable: true, comment: 'first', defaultValue: { value: '4' } },
        {
          type: { fields: [{ type: { elementType: 'decimal(9,2)', containsNull: false } }, { type: 'timestamp(6)' }] },
        },
        { type: { keyType: 'string', valueType: { fields: [{ type: 'fixed(4)' }] }, valueContainsNull: true } },
        { name: 'b', nullable: false },
      ],
      partitioning: [
        { strategy: 'day', fieldName: ['s', 'y'] },
        { strategy: 'bucket', numBuckets: 8, fieldNames: [['b']] },
      ],
      sortOrders: [
        {
          sortTerm: { funcName: 'truncate', funcArgs: [{ value: '2' }, { fieldName: ['b'] }] },
          nullOrdering: 'nulls_last',
        },
      ],
    });
  });

  test('keeps its ids and its version 1 when a staged create is committed', () => {
    const staged = { ...table(1), schemas: [{ ...struct(field(7, 'a', 'int')), 'schema-id': 0 }] };
    const built = tableFromUpdates(finishStaged(staged).updates, { now: 5, uuid: 'unused' });
    expect(built).toMatchObject({
      'format-version': 1,
      'table-uuid': UUID,
      'last-column-id': 7,
      schemas: staged.schemas,
    });
    expect(failure(() => tableFromUpdates([], { now: 5, uuid: UUID }))).toBe(
      'invalid: Cannot find the current schema, with id 0',
    );
  });

  test('may have its schema made current last, as DuckDB does', () => {
    const { updates } = finishStaged(created);
    const isLast = ({ action }) => Number(action === 'set-current-schema');
    const built = tableFromUpdates(
      updates.toSorted((a, b) => isLast(a) - isLast(b)),
      { now: created['last-updated-ms'], uuid: 'unused' },
    );
    expect(built).toEqual(created);
  });

  test.each([
    [2, struct(field(1, 'v', 'variant')), 'Invalid type for v: variant is not supported until v3'],
    [2, struct(field(1, 'l', list(2, 'timestamp_ns'))), 'l.element: timestamp_ns is not supported until v3'],
    [1, struct(field(1, 'g', 'geometry(srid:4326)')), 'geometry(srid:4326) is not supported until v3'],
    [2, struct(field(1, 'a', 'int', { 'initial-default': 0 })), 'non-null default (0) is not supported until v3'],
    [3, struct(field(1, 'a', 'int', { 'initial-default': 2 ** 31 })), 'Invalid default for a: 2147483648'],
    [3, struct(field(1, 'a', 'decimal(9,2)', { 'write-default': '1.5' })), 'Invalid default for a: "1.5"'],
    [3, struct(field(1, 'a', 'date', { 'write-default': '2026-02-29' })), 'Invalid default for a: "2026-02-29"'],
    [3, struct(field(1, 'a', 'date', { 'write-default': 19000 })), 'Invalid default for a: 19000'],
    [3, struct(field(1, 'a', 'unknown', { required: true })), 'unknown cannot be required'],
    [2, struct(field(1, 'a', 'varchar')), "'varchar' is not an Iceberg type"],
    [2, struct(field(1, 'a', 'decimal(39,0)')), 'is not an Iceberg type'],
    [2, struct(field(1, 'a', 'constructor')), 'is not an Iceberg type'],
    [2, struct(field(1, 'a', 'int'), field(2, 'a', 'int')), 'Multiple fields have the name a'],
    [2, struct(field(1, 'a', { type: 'list', element: 'int' })), 'fields[0].type["element-id"] is missing'],
    [2, { ...SCHEMA, 'identifier-field-ids': [2] }, 'Invalid identifier field name: it must be required'],
    [2, { ...SCHEMA, 'identifier-field-ids': [9] }, 'Invalid identifier field 9'],
    [4, SCHEMA, 'Unsupported format version: v4'],
  ])('at version %i refuses a bad schema (%#)', (version, schema, message) => {
    expect(failure(() => table(version, { schema }))).toMatch(/^invalid: /);
    expect(failure(() => table(version, { schema }))).toContain(message);
  });
});

describe('requirements', () => {
  const base = commit(table(), append(table(), BIG));
  test.each([
    ['assert-table-uuid', 'uuid', UUID.toUpperCase(), 'other', 'UUID does not match: expected other'],
    [
      'assert-last-assigned-field-id',
      'last-assigned-field-id',
      3,
      2,
      'last assigned field id changed: expected id 2 != 3',
    ],
    ['assert-current-schema-id', 'current-schema-id', 0, 1, 'current schema changed'],
    [
      'assert-last-assigned-partition-id',
      'last-assigned-partition-id',
      999,
      1000,
      'last assigned partition id changed',
    ],
    ['assert-default-spec-id', 'default-spec-id', 0, 1, 'default partition spec changed'],
    ['assert-default-sort-order-id', 'default-sort-order-id', 0, 1, 'default sort order changed'],
    [
      'assert-ref-snapshot-id',
      'snapshot-id',
      BIG,
      BIG - 1n,
      `branch main has changed: expected id ${BIG - 1n} != ${BIG}`,
    ],
    ['assert-ref-snapshot-id', 'snapshot-id', BIG, null, 'branch main was created concurrently'],
  ])('%s holds or fails (%#)', (type, key, right, wrong, message) => {
    const check = (value) => commit(base, { requirements: [{ type, ref: 'main', [key]: value }] });
    expect(check(right)).toBe(base);
    expect(failure(() => check(wrong))).toContain(`conflict: Requirement failed: ${message}`);
  });

  test('a missing ref, an existing table and an unknown type', () => {
    const check = (requirement) => failure(() => commit(base, { requirements: [requirement] }));
    expect(check({ type: 'assert-ref-snapshot-id', ref: 'constructor' })).toBe('no failure');
    expect(check({ type: 'assert-ref-snapshot-id', ref: 'b', 'snapshot-id': 1 })).toContain(
      'branch or tag b is missing, expected 1',
    );
    expect(check({ type: 'assert-create' })).toBe('conflict: Requirement failed: table already exists');
    expect(check({ type: 'assert-luck' })).toMatch(/^invalid: .*unknown requirement 'assert-luck'/);
  });
});

describe('updates', () => {
  const wider = { ...struct(...SCHEMA.fields, field(9, 'more', list(12, 'int'))), 'schema-id': 77 };

  test('the server chooses schema ids, and reuses that of an equal schema', () => {
    const widened = apply(table(), ...useSchema(wider));
    expect(widened).toMatchObject({ 'current-schema-id': 1, 'last-column-id': 12 });
    const back = apply(widened, ...useSchema(SCHEMA));
    expect(back).toMatchObject({ 'current-schema-id': 0, 'last-column-id': 12, schemas: { length: 2 } });
    expect(apply(back, { action: 'remove-schemas', 'schema-ids': [1, 5] }).schemas).toEqual(table().schemas);
  });

  test('specs and sort orders are added, reused and removed', () => {
    const useSpec = (...fields) => [addSpec(...fields), { action: 'set-default-spec', 'spec-id': -1 }];
    const useOrder = (...fields) => [addOrder(...fields), { action: 'set-default-sort-order', 'sort-order-id': -1 }];
    const changed = apply(table(), ...useSpec(part(3, 'hour', 'h', 1004)), ...useOrder(sort(2)));
    expect(changed).toMatchObject({ 'default-spec-id': 1, 'last-partition-id': 1004, 'default-sort-order-id': 1 });
    expect(apply(changed, ...useSpec(part(3, 'hour', 'h', 1005)), ...useOrder(sort(2)))).toBe(changed);
    const back = apply(changed, ...useSpec(), ...useOrder());
    expect(back).toMatchObject({ 'default-spec-id': 0, 'last-partition-id': 1004, 'default-sort-order-id': 0 });
    // Only the default spec and order must fit the schema.
    const narrow = useSchema(struct(SCHEMA.fields[0]));
    expect(failure(() => apply(changed, ...narrow))).toContain('Cannot find source column for partition field');
    expect(
      apply(back, ...narrow, { action: 'remove-partition-specs', 'spec-ids': [1] })['partition-specs'],
    ).toHaveLength(1);
  });

  test('properties, location, version and encryption keys', () => {
    const key = (id) => ({
      action: 'add-encryption-key',
      'encryption-key': { 'key-id': id, 'encrypted-key-metadata': 'AAAA' },
    });
    const changed = apply(
      table(),
      setProperties({ a: '1', b: '2' }),
      { action: 'remove-properties', removals: ['b', 'write.parquet.compression-codec', 'none'] },
      setLocation('/lake/moved/'),
      { action: 'upgrade-format-version', 'format-version': 3 },
      ...['k1', 'k2', 'k1'].map(key),
      { action: 'remove-encryption-key', 'key-id': 'k2' },
    );
    expect(changed.properties).toEqual({ a: '1' });
    expect(changed).toMatchObject({
      location: '/lake/moved',
      'format-version': 3,
      'encryption-keys': [{ 'key-id': 'k1' }],
    });
  });

  test.each([
    { action: 'assign-uuid', uuid: UUID },
    { action: 'upgrade-format-version', 'format-version': 2 },
    { action: 'add-schema', schema: SCHEMA },
    { action: 'set-current-schema', 'schema-id': 0 },
    { action: 'remove-snapshots', 'snapshot-ids': [5] },
    { action: 'remove-snapshot-ref', 'ref-name': 'toString' },
    { action: 'remove-statistics', 'snapshot-id': 5 },
    { action: 'remove-partition-statistics', 'snapshot-id': 5 },
    { action: 'remove-encryption-key', 'key-id': 'k' },
    { action: 'remove-properties', removals: ['a'] },
    setProperties({ 'write.parquet.compression-codec': 'zstd' }),
    setLocation('/lake/t/'),
  ])('$action can change nothing', (update) => {
    const base = table();
    expect(apply(base, update)).toBe(base);
  });

  test.each([
    [{ action: 'defragment' }, "unknown table update 'defragment'"],
    [{ action: 'add-view-version' }, "unknown table update 'add-view-version'"],
    [{ action: 'assign-uuid', uuid: UUID.replace('1', '9') }, 'Cannot reassign uuid'],
    [{ action: 'upgrade-format-version', 'format-version': 1 }, 'Cannot downgrade v2 table to v1'],
    [
      { action: 'add-schema', schema: struct(field(1, 'a', 'int'), field(1, 'b', 'int')) },
      'Multiple fields have the id 1',
    ],
    [{ action: 'set-current-schema', 'schema-id': -1 }, 'no schema has been added'],
    [{ action: 'set-current-schema', 'schema-id': 4 }, 'unknown schema: 4'],
    [{ action: 'set-default-spec', 'spec-id': 4 }, 'unknown spec: 4'],
    [{ action: 'set-default-sort-order', 'sort-order-id': -1 }, 'no sort order has been added'],
    [{ action: 'remove-schemas', 'schema-ids': [0] }, 'Cannot remove the current schema'],
    [{ action: 'remove-partition-specs', 'spec-ids': [0] }, 'Cannot remove the default partition spec'],
    [addSpec(part(2, 'day', 'd')), 'Invalid source type string for transform: day(name)'],
    [addSpec(part(1, 'bucket[0]', 'b')), 'must be a positive'],
    [addSpec(part(1, 'zorder', 'z')), "Unknown transform 'zorder'"],
    [addSpec(part(1, 'identity', 'name')), 'another column of the schema has that name'],
    [addSpec(part(1, 'bucket[2]', 'p'), part(2, 'identity', 'p')), 'partition name more than once: p'],
    [addOrder(sort(8)), 'Cannot find source column for sort field'],
    [setProperties({ a: 1 }), 'updates.a: expected string'],
    [setProperties({ 'write.metadata.compression-codec': 'zstd' }), 'must be none or gzip'],
    [setProperties({ 'commit.retry.num-retries': 'many' }), 'must be a whole number'],
  ])('a bad update is invalid (%#)', (update, message) => {
    expect(failure(() => apply(table(), update))).toMatch(/^invalid: /);
    expect(failure(() => apply(table(), update))).toContain(message);
  });

  test('version 1 needs partition ids in sequence', () => {
    expect(failure(() => apply(table(1), addSpec(part(1, 'identity', 'id', 1001))))).toContain('sequential IDs');
  });

  test('the metadata log keeps the newest files, with their own times', () => {
    let current = table();
    const start = current['last-updated-ms'];
    for (const i of [1, 2, 3]) current = commit(current, { updates: [setProperties({ i: `${i}` })] }, start + i);
    expect(current['metadata-log'].map((entry) => entry['timestamp-ms'] - start)).toEqual([0, 1, 2]);
    const trimmed = commit(current, { updates: [setProperties({ 'write.metadata.previous-versions-max': '0' })] }, 1);
    expect(trimmed['metadata-log']).toEqual([
      { 'metadata-file': '/lake/t/metadata/3.json', 'timestamp-ms': start + 3 },
    ]);
    expect(trimmed['last-updated-ms']).toBe(start + 3);
  });
});
