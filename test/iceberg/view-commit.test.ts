import { expect, test } from 'vitest';
import { encodeViewMetadata } from '../../src/formats/iceberg/serialize.js';
import { schemaShape } from '../../src/formats/iceberg/shapes.js';
import { parseViewMetadata } from '../../src/formats/iceberg/view.js';
import { commitView, newView, viewUpdateShape } from '../../src/formats/iceberg/view-commit.js';
import { validate } from '../../src/support/validate.js';
import { failure, UUID } from './core.js';
import { field, replaceView, SCHEMA, setProperties, struct, viewVersion } from './samples.js';

const create = (schema) =>
  newView({ schema: schemaShape.parse(schema), 'view-version': viewVersion() }, { now: 1, uuid: UUID });
const base = { ...create(SCHEMA), location: '/lake/v' };
const apply = (view, ...updates) =>
  commitView(
    view,
    { requirements: [], updates: updates.map((each) => validate(viewUpdateShape, each, 'request')) },
    7777,
  );
const query = (n) => replaceView(viewVersion({ Spark: `select ${n}` }));
const ids = (items) => items.map((item) => item['version-id']);

test('a new view keeps its field ids, and reads back the same', () => {
  expect(create({ ...struct(field(5, 'a', 'int')), 'schema-id': 9 })).toMatchObject({
    schemas: [{ 'schema-id': 0, fields: [{ id: 5 }] }],
    versions: [{ 'version-id': 1, 'schema-id': 0 }],
    'version-log': [{ 'version-id': 1, 'timestamp-ms': 1000 }],
  });
  expect(parseViewMetadata(encodeViewMetadata(base).toString())).toEqual(base);
});

test('a clashing version id is replaced, and an equal version is reused', () => {
  const second = apply(base, ...query(2));
  expect(second['current-version-id']).toBe(2);
  expect(apply(second, ...query(2))).toBe(second);
  const back = apply(second, ...replaceView(viewVersion(undefined, { 'version-id': 8, 'timestamp-ms': 5 })));
  expect([ids(back.versions), back['version-log'].at(-1)]).toEqual([[1, 2], { 'version-id': 1, 'timestamp-ms': 7777 }]);
});

test('old versions expire, but never the current one', () => {
  const many = [2, 3, 4].reduce((view, n) => apply(view, ...query(n)), base);
  const next = apply(
    many,
    { action: 'set-current-view-version', 'view-version-id': 1 },
    setProperties({ 'version.history.num-entries': '2' }),
  );
  expect([ids(next.versions), ids(next['version-log'])]).toEqual([
    [1, 4],
    [4, 1],
  ]);
});

test('a dialect is dropped only when that is allowed', () => {
  const trino = replaceView(viewVersion({ trino: 'select 1' }));
  expect(failure(() => apply(base, ...trino))).toContain('loss of view dialects');
  expect(apply(base, ...trino, setProperties({ 'replace.drop-dialect.allowed': 'true' }))['current-version-id']).toBe(
    2,
  );
});

test.each([
  [replaceView(viewVersion({ spark: 'a', SPARK: 'b' })), 'multiple queries for dialect spark'],
  [replaceView(viewVersion({ spark: 'a' }, { 'schema-id': 4 })), 'unknown schema: 4'],
  [replaceView(viewVersion()).slice(1), 'no schema has been added'],
  [[{ action: 'set-current-view-version', 'view-version-id': 4 }], 'unknown version: 4'],
  [[{ action: 'upgrade-format-version', 'format-version': 2 }], 'views have only v1'],
  [[{ action: 'assign-uuid', uuid: UUID.replace('1', '9') }], 'Cannot reassign uuid'],
  [[{ action: 'add-snapshot' }], "unknown view update 'add-snapshot'"],
  [[setProperties({ 'version.history.num-entries': '0' })], 'must be positive'],
])('a bad update is refused (%#)', (updates, message) => {
  expect(failure(() => apply(base, ...updates))).toContain(message);
});

test('the UUID is asserted', () => {
  const check = (uuid) => commitView(base, { requirements: [{ type: 'assert-view-uuid', uuid }], updates: [] }, 1);
  expect(check(UUID)).toBe(base);
  expect(failure(() => check('other'))).toMatch(/^conflict: Requirement failed: view UUID does not match/);
});
