import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  checkLocation,
  contains,
  escapeSegment,
  normalizeLocation,
  selfAndAncestors,
} from '../../src/model/location.js';
import { formatName, parseName } from '../../src/model/names.js';
import { formatDuration, parseDuration } from '../../src/support/duration.js';
import { parseJson, stringifyJson } from '../../src/support/json.js';

const seeded = { seed: 20_260_101, numRuns: 300 };
const part = fc.oneof(
  fc.string({ minLength: 1, unit: 'grapheme' }),
  fc.string({ minLength: 1, unit: fc.constantFrom(...'.:`a /') }),
);

test('any name reads back from its dotted form', () => {
  const roundTrips = (path: string[]) => {
    expect(parseName('table', formatName({ kind: 'table', path })).path).toEqual(path);
  };
  fc.assert(fc.property(fc.array(part, { minLength: 4, maxLength: 7 }), roundTrips), seeded);
});

test('missing leading parts are the defaults, or those of a neighbour', () => {
  expect(parseName('table', 't').path).toEqual(['default', 'main', 'default', 't']);
  expect(parseName('schema', 'a:b').path).toEqual(['default', 'main', 'a', 'b']);
  expect(parseName('table', 'u', parseName('table', 'm.c.a:b.t')).path).toEqual(['m', 'c', 'a', 'b', 'u']);
  expect(() => parseName('catalog', 'a.b.c')).toThrow('has 3 parts');
  expect(() => parseName('table', 'a..b')).toThrow('is not a name');
});

test('any name is one path segment, directly below its parent', () => {
  const staysBelow = (name: string) => {
    expect(normalizeLocation(`/p/${escapeSegment(name)}`)).toMatch(/^\/p\/[^/]+$/);
  };
  fc.assert(fc.property(part, staysBelow), seeded);
});

test.each([
  ['file:/x/', '/x'],
  ['GCS://Lake//t/./', 'gs://lake/t'],
  ['abfs://c@acct.dfs.core.windows.net/T/', 'abfss://c@acct.dfs.core.windows.net/T'],
  ['wasbs://C@Acct.blob.core.windows.net/a/../t', 'abfss://c@acct.dfs.core.windows.net/t'],
  ['abfss://c@acct.privatelink.dfs.core.windows.net', 'abfss://c@acct.dfs.core.windows.net'],
  ['wasb://c@acct.blob.core.usgovcloudapi.net/t', 'abfss://c@acct.dfs.core.usgovcloudapi.net/t'],
  ['FILE://localhost/x/./y/..', '/x'],
  ['s3a://Bucket//k/', 's3://bucket/k'],
  ['s3://bucket/../k', 's3://bucket/k'],
])('%s is %s', (given, normal) => {
  expect(normalizeLocation(given)).toBe(normal);
});

test.each(['relative/x', 'file://host/x', 's3:///k', 'hdfs://nn/x', 's3://b/a%2Fb', '/x\n'])(
  'the location %j is refused',
  (given) => {
    expect(() => checkLocation(given)).toThrow('The location');
  },
);

test.each(['abfss://c/t', 'abfss://acct.dfs.core.windows.net/c', 'abfss://c@acct.dfs.core.windows.net.example/t'])(
  'the Azure location %j is refused',
  (given) => {
    expect(() => checkLocation(given)).toThrow('must name a container and an account');
  },
);

test.each(['s3://b', 'gs://b', 'abfss://c@acct.dfs.core.windows.net'])('nothing lies above %s', (bucket) => {
  expect(selfAndAncestors(`${bucket}/a/b`)).toEqual([`${bucket}/a/b`, `${bucket}/a`, bucket]);
});

test('containment follows whole segments', () => {
  expect([contains('/a', '/a/b'), contains('/a', '/ab'), contains('/', '/a')]).toEqual([true, false, true]);
});

test('JSON keeps 64-bit integers exactly', () => {
  const text = '{"a":[9007199254740993,-9223372036854775808,1,1.5],"b":"12345678901234567890"}';
  expect(parseJson(text)).toEqual({ a: [9007199254740993n, -(2n ** 63n), 1, 1.5], b: '12345678901234567890' });
  expect(stringifyJson(parseJson(text))).toBe(text);
});

test('a key named __proto__ is only a key, with or without a long number beside it', () => {
  for (const number of ['1', '9007199254740993']) {
    const parsed = parseJson(`{"__proto__": {"admin": true}, "n": ${number}}`);
    expect([parsed.admin, Object.keys(parsed)]).toEqual([undefined, ['__proto__', 'n']]);
  }
});

test('durations need a unit', () => {
  expect(['0', '250ms', '1H 30m', '7d'].map((text) => parseDuration(text, 'x'))).toEqual([
    0, 250, 5_400_000, 604_800_000,
  ]);
  expect(formatDuration(5_400_000)).toBe('1h 30m');
  expect(() => parseDuration('24', 'The retention')).toThrow('The retention must be a duration with a unit');
});
