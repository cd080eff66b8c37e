import fc from 'fast-check';
import { stringify } from 'lossless-json';
import { expect, test } from 'vitest';
import { parseJson } from '../../src/support/json.js';

const integer = fc.bigInt(-(2n ** 70n), 2n ** 70n).map((n) => (Number.isSafeInteger(Number(n)) ? Number(n) : n));
const leaf = fc.oneof(integer, fc.string(), fc.bigInt().map(String), fc.constantFrom(null, true, 1e300, 0.1 + 0.2));
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    leaf,
    fc.array(tie('value')),
    fc.dictionary(fc.string(), tie('value'), { noNullPrototype: true }),
  ),
}));

test('any value reads back, whatever integers and text it holds', () => {
  fc.assert(
    fc.property(value, (given) => void expect(parseJson(stringify(given))).toEqual(given)),
    { seed: 20_260_101, numRuns: 300 },
  );
});

test.each([
  ['9007199254740991', 9007199254740991],
  ['-9007199254740992', -9007199254740992n],
  ['0.90071992547409930', 0.9007199254740993],
  ['9007199254740993e0', 9007199254740992],
  ['{"a":9007199254740993,"a":"1"}', { a: '1' }],
])('%s is read exactly', (text, expected) => expect(parseJson(text)).toEqual(expected));

test.each(['{9007199254740993:1}', '[09007199254740993]', '[9007199254740993', '-'])('%s is malformed', (text) =>
  expect(() => parseJson(text)).toThrow('malformed'),
);
