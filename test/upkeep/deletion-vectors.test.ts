import { crc32 } from 'node:zlib';
import { expect, it } from 'vitest';
import { readDeletionVector } from '../../src/formats/iceberg/files/deletion-vectors.js';

const shorts = (...values) => Buffer.from(Uint16Array.from(values).buffer);
const bigEndian = (value) => Buffer.from(Uint32Array.of(value).buffer).reverse();

// Two bitmaps. The first has a run container and a bit set, and the second, for positions past 2^32, an array.
const bitSet = Buffer.alloc(8192).fill(0xff, 1, 601);
const body = Buffer.concat([
  Buffer.from('d1d33964', 'hex'),
  shorts(2, 0, 0, 0),
  ...[shorts(0, 0, 12347, 1), Buffer.of(0b01), shorts(0, 9, 1, 4799), shorts(1, 5, 9), bitSet],
  shorts(1, 0, 12346, 0, 1, 0, 0, 2, 16, 0, 3, 4, 9),
]);
const blob = Buffer.concat([bigEndian(body.length), body, bigEndian(crc32(body))]);

async function read(bytes, records = 4813) {
  const runs = [];
  const file = { path: '/v.puffin', vectorOffset: 0, vectorSize: bytes.length, records };
  await readDeletionVector({ read: async () => bytes }, file, async (some) => void runs.push(...some));
  return runs;
}

it('reads all three kinds of container', async () => {
  expect(await read(blob)).toEqual([
    [5, 15],
    [65_544, 70_344],
    [2 ** 32 + 3, 2 ** 32 + 5],
    [2 ** 32 + 9, 2 ** 32 + 10],
  ]);
});

it('refuses a vector that is cut short, or that its manifest counts otherwise', async () => {
  await expect(read(blob.subarray(0, -1))).rejects.toThrow('/v.puffin cannot be read whole');
  await expect(read(blob, 7)).rejects.toThrow('it has 4813 positions, but its manifest says 7');
});
