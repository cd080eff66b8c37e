import type { Random } from '../interop/faults/random.js';

const TEXTS = [
  '',
  'default',
  'default',
  'known',
  'known',
  'A.b*',
  'int',
  'array<',
  '__proto__',
  'é\u{1f600}',
  'a\0b',
  '@x#',
  'VIRTUAL_VIEW',
  'EXTERNAL',
  'TRUE',
];

/** Any value of a Thrift type. Its texts are no locations, so a server that is sent it stays in its own folders. */
export function randomValue(random: Random, type) {
  const some = (make) => Array.from({ length: random.between(0, 2) }, make);
  const signed = (bits) => random.pick([0, 1, 3, -1, 2 ** (bits - 1) - 1, -(2 ** (bits - 1))]);
  const entries = () => some(() => [randomValue(random, type.key), randomValue(random, type.element)]);
  const makers = {
    bool: () => random.chance(0.5),
    byte: () => signed(8),
    i16: () => signed(16),
    i32: () => signed(32),
    i64: () => random.pick([0n, 1n, 2n ** 63n - 1n, -(2n ** 53n) - 1n]),
    double: () => random.pick([0.1, -0, Number.POSITIVE_INFINITY]),
    string: () => random.pick(TEXTS),
    binary: () => Buffer.from(some(() => random.between(0, 255))),
    list: () => some(() => randomValue(random, type.element)),
    pairs: entries,
    record: () => Object.fromEntries(entries()),
    struct: () =>
      Object.fromEntries(
        type.fields
          .filter(({ required }) => required || random.chance(0.6))
          .map((field) => [field.name, randomValue(random, field.type)]),
      ),
  };
  return makers[type.kind]();
}

/** Changes, removes or repeats a few bytes. */
export function damage(random: Random, whole: Buffer): Buffer {
  const bytes = [...whole];
  for (let left = random.between(1, 3); left > 0; left--) {
    const at = random.between(0, bytes.length - 1);
    const byte = random.pick([0, 1, 11, 12, 13, 15, 127, 255, random.between(0, 255)]);
    bytes.splice(at, ...random.pick([[1, byte], [1, byte], [random.between(1, 8)], [0, ...bytes.slice(at, at + 8)]]));
  }
  return Buffer.from(bytes);
}
