import { expect, test } from 'vitest';
import { LakewardenError } from '../../src/model/errors.js';
import { decode } from '../../src/thrift/decode.js';
import { encode, encodeMessage, ListEncoder, MESSAGE } from '../../src/thrift/encode.js';
import { readHeader, Scanner } from '../../src/thrift/scanner.js';
import { binary, bool, i16, i64, list, record, string, struct, WIRE } from '../../src/thrift/types.js';
import { seeded } from '../interop/faults/random.js';
import { damage, randomValue } from './random-messages.js';
import { allMethods } from './support.js';

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 1500);
const LIMITS = { bytes: 100_000, values: 10_000 };
const bytesOf = (type, value) => Buffer.concat(encode(type, value).chunks);
const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const scan = (bytes) => new Scanner(LIMITS, 0, WIRE.struct).end(bytes);

test('writes the strict binary protocol', () => {
  const args = struct({ name: [1, string], flags: [2, record(bool)], ids: [3, list(i64)], unset: [4, i16, '?'] });
  const message = encodeMessage(MESSAGE.call, 'go', 7, args, { name: 'é', flags: { a: true }, ids: [-(2n ** 63n)] });
  expect(Buffer.concat(message)).toEqual(
    hex(
      '80010001 00000002 676f 00000007 0b0001 00000002 c3a9 0d0002 0b02 00000001 00000001 61 01' +
        '0f0003 0a 00000001 8000000000000000 00',
    ),
  );
});

test('skips fields that it does not know, or that have another type', () => {
  const wide = struct({ a: [1, list(record(binary))], b: [2, i64], c: [3, string] });
  const bytes = bytesOf(wide, { a: [{ k: Buffer.from([0, 255]) }], b: 1n, c: 'kept' });
  expect(decode(struct({ b: [2, string, '?'], c: [3, string] }), bytes, 'it')).toEqual({ c: 'kept' });
  expect(() => decode(struct({ b: [2, string] }), bytes, 'the call')).toThrow('The field b is missing from the call');
  expect(() => decode(struct({ a: [1, list(string)] }), bytes, 'it')).toThrow('a holds values of the wrong type');
});

test("keeps a map's keys as data, and refuses text that is not UTF-8", () => {
  const read = decode(record(string), bytesOf(record(string), JSON.parse('{"__proto__":"\ufffd"}')), 'it');
  expect(Object.entries(read)).toEqual([['__proto__', '\ufffd']]);
  expect(() => decode(string, hex('00000001 ff'), 'name')).toThrow('The field name is not valid UTF-8');
});

test('a list that is encoded piece by piece is the same as one encoded at once', () => {
  const items = Array.from({ length: 3000 }, (_, i) => 'é'.repeat(i === 7 ? 300_000 : i));
  const pieces = new ListEncoder(string);
  for (const [i, item] of items.entries()) pieces.push(i % 2 ? item : encode(string, item));
  const wrapper = struct({ items: [1, list(string)] });
  expect(bytesOf(wrapper, { items: pieces.finish() }).equals(bytesOf(wrapper, { items }))).toBe(true);
});

test.each([
  ['a string past the limit', '0b0001 7fffffff', 'larger than the limit of 100000 bytes'],
  ['a list past the limit', '0f0001 0c 7fffffff', 'more than 10000 values'],
  ['a negative length', '0d0001 0b0b ffffffff', 'a negative length'],
  ['deep structs', '0c0001'.repeat(65), 'nested more than 64 levels'],
  ['deep lists', `0f0001 ${'0f00000001'.repeat(65)}`, 'nested more than 64 levels'],
  ['an unknown type', '630001', 'unknown Thrift type 99'],
  ['a list of nothing', '0f0001 00 00000005', 'unknown Thrift type 0'],
])('refuses %s from its first bytes', (_, start, message) => {
  expect(() => scan(hex(start))).toThrow(message);
});

test('reads back any call or reply, wherever it is cut on the way', () => {
  const random = seeded(SEED, 'round trip');
  for (let round = 0; round < ROUNDS / 5; round++) {
    const type = random.pick(Object.values(allMethods))[random.pick(['args', 'reply'])];
    const value = randomValue(random, type);
    const bytes = bytesOf(type, value);
    const scanner = new Scanner(LIMITS, 0, WIRE.struct);
    for (let cut = 0; cut < bytes.length; cut += random.between(1, 9)) {
      if (scanner.end(bytes.subarray(0, cut)) !== undefined) expect.fail(`Round ${round} ended early, at ${cut}`);
    }
    expect(scanner.end(Buffer.concat([bytes, hex('8001')]))).toBe(bytes.length);
    expect(decode(type, bytes, 'it')).toEqual(value);
  }
});

test('a damaged message is read, waited for or refused, and never fails in any other way', () => {
  const random = seeded(SEED, 'damage');
  const outcomes = new Set();
  for (let round = 0; round < ROUNDS; round++) {
    const { name, args } = random.pick(Object.values(allMethods));
    const bytes = damage(random, Buffer.concat(encodeMessage(MESSAGE.call, name, 1, args, randomValue(random, args))));
    try {
      const header = readHeader(bytes);
      const end = header && new Scanner(LIMITS, header.end, WIRE.struct).end(bytes);
      if (end !== undefined) decode(args, bytes.subarray(0, end), name, header.end);
      outcomes.add(end === undefined ? 'waiting' : 'read');
    } catch (error) {
      expect(error, `Round ${round}: ${bytes.toString('hex')}`).toBeInstanceOf(LakewardenError);
      outcomes.add(error.type);
    }
  }
  expect([...outcomes].sort()).toEqual(['invalid', 'read', 'too-large', 'waiting']);
});
