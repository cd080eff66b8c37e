const rotate = (value: number, bits: number): number => (value << bits) | (value >>> (32 - bits));
const scramble = (word: number): number => Math.imul(rotate(Math.imul(word, 0xcc9e2d51), 15), 0x1b873593);

/** The 32-bit MurmurHash3 with the seed 0, which Iceberg's bucket transform is defined by. */
export function murmur3(bytes: Buffer): number {
  const tail = bytes.length % 4;
  let hash = 0;
  for (let i = 0; i < bytes.length - tail; i += 4) {
    hash = (Math.imul(rotate(hash ^ scramble(bytes.readInt32LE(i)), 13), 5) + 0xe6546b64) | 0;
  }
  if (tail > 0) hash ^= scramble(bytes.readUIntLE(bytes.length - tail, tail));
  hash ^= bytes.length;
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}
