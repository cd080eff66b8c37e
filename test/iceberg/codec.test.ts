import { expect, test } from 'vitest';
import { checkTable } from '../../src/formats/iceberg/check.js';
import { NO_UUID, parseTableMetadata } from '../../src/formats/iceberg/parse.js';
import { nextMetadataFile } from '../../src/formats/iceberg/properties.js';
import { stringifyTableMetadata } from '../../src/formats/iceberg/serialize.js';
import { parseJson, stringifyJson } from '../../src/support/json.js';
import { apply, commit, failure, table, UUID } from './core.js';
import { append, BIG, field, SCHEMA, setProperties, snapshot, struct } from './samples.js';

const written = (metadata) => parseJson(stringifyTableMetadata(metadata));

test('each format version is written with its own fields', () => {
  const keys = ['schema', 'partition-spec', 'last-sequence-number', 'next-row-id', 'current-snapshot-id'];
  const fieldsOf = (version) => keys.map((key) => written(table(version))[key]);
  expect(fieldsOf(1)).toEqual([{ ...SCHEMA, 'schema-id': 0 }, [], undefined, undefined, -1]);
  expect(fieldsOf(2)).toEqual([undefined, undefined, 0, undefined, -1]);
  expect(fieldsOf(3)).toEqual([undefined, undefined, 0, 0, null]);
});

test('defaults keep their digits and their decimal point', () => {
  const defaults = [
    ['double', 1],
    ['float', -0],
    ['double', 1e20],
    ['double', 1e300],
    ['double', 0.5],
    ['long', BIG],
    ['int', 1],
  ];
  const schema = struct(...defaults.map(([type, value], i) => field(i, `c${i}`, type, { 'initial-default': value })));
  const again = parseTableMetadata(stringifyTableMetadata(table(3, { schema })));
  const texts = [...stringifyTableMetadata(again).matchAll(/"initial-default":([^}]+)/g)].map((match) => match[1]);
  expect(texts).toEqual(['1.0', '-0.0', '100000000000000000000.0', '1e+300', '0.5', `${BIG}`, '1']);
});

test('the oldest kind of version 1 file is read, and gets a UUID with its next commit', () => {
  const old = parseTableMetadata(
    stringifyJson({
      'format-version': 1,
      location: '/lake/t',
      'last-updated-ms': 5,
      'last-column-id': 3,
      schema: SCHEMA,
      'partition-spec': [{ name: 'name', transform: 'identity', 'source-id': 2 }],
      'current-snapshot-id': BIG,
      snapshots: [{ 'snapshot-id': BIG, 'timestamp-ms': 5, manifests: ['/m.avro'] }],
    }),
  );
  checkTable(old);
  expect(old).toMatchObject({
    'table-uuid': NO_UUID,
    'last-partition-id': 1000,
    refs: { main: { 'snapshot-id': BIG } },
  });
  expect(apply(old, setProperties({ a: 'b' }))['table-uuid']).toBe(UUID);
});

test.each([
  [{ schemas: undefined }, 'schemas is missing, and format version 2 requires it'],
  [{ 'format-version': 3 }, 'next-row-id is missing'],
  [{ 'format-version': 4 }, 'Unsupported format version: v4'],
  [{ 'current-schema-id': 5 }, 'Cannot find the current schema, with id 5'],
  [{ 'default-spec-id': 5 }, 'Cannot find the default partition spec'],
  [{ 'current-snapshot-id': BIG + 1n }, `current-snapshot-id is ${BIG + 1n}, but main is at ${BIG}`],
  [{ snapshots: [] }, `The branch main names the missing snapshot ${BIG}`],
  [{ snapshots: [snapshot(BIG, 1), snapshot(BIG, 1)] }, 'More than one snapshot has the id'],
  [{ 'last-sequence-number': 0 }, 'is above last-sequence-number'],
  [{ 'last-column-id': 2 }, 'the schema has a field with id 3'],
  [{ 'last-updated-ms': 1 }, 'runs backwards'],
])('a broken file is refused (%#)', (flaw, message) => {
  const text = stringifyJson({ ...written(commit(table(), append(table(), BIG))), ...flaw });
  expect(failure(() => checkTable(parseTableMetadata(text)))).toContain(message);
});

test.each([
  [{}, undefined, '/t/metadata/00000-u.metadata.json'],
  [{}, '/t/metadata/00041-x.gz.metadata.json', '/t/metadata/00042-u.metadata.json'],
  [{}, '/12-t/metadata/v7.metadata.json', '/t/metadata/00000-u.metadata.json'],
  [
    { 'write.metadata.compression-codec': 'GZIP', 'write.metadata.path': '/m/' },
    '/99999-x.json',
    '/m/100000-u.gz.metadata.json',
  ],
])('the next metadata file is named after the last (%#)', (properties, previous, expected) => {
  expect(nextMetadataFile({ location: '/t', properties }, previous, 'u', 'none')).toBe(expected);
});
