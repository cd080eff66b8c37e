// A deletion vector is a blob in a Puffin file: its length, four magic bytes, a 64-bit Roaring bitmap, and a checksum.
import { crc32 } from 'node:zlib';
import type { Cancellable } from '../../../storage/storage.js';
import type { TableFile } from './entries.js';
import { decoding, type FileSource } from './manifests.js';

/** Positions from `start` up to but not including `end`. */
export type Run = readonly [start: number, end: number];

const MAGIC = 0xd1d33964;
const WITHOUT_RUNS = 12346;
const WITH_RUNS = 12347;
/** A container with more values than this is a bit set. */
const MAX_ARRAY = 4096;
const CONTAINER_SPAN = 65_536;

class Reader {
  readonly #bytes: Buffer;
  #position = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  take(length: number): Buffer {
    if (this.#position + length > this.#bytes.length) throw new RangeError('it is cut short');
    this.#position += length;
    return this.#bytes.subarray(this.#position - length, this.#position);
  }

  short(): number {
    return this.take(2).readUInt16LE();
  }

  int(): number {
    return this.take(4).readUInt32LE();
  }
}

const hasBit = (bits: Buffer, i: number): boolean => (((bits[i >> 3] ?? 0) >> (i & 7)) & 1) === 1;

function readContainer(reader: Reader, base: number, count: number, holdsRuns: boolean): Run[] {
  const runs: [number, number][] = [];
  const add = (start: number, length: number): void => {
    const last = runs.at(-1);
    if (last?.[1] === base + start) last[1] += length;
    else runs.push([base + start, base + start + length]);
  };
  if (holdsRuns) for (let left = reader.short(); left > 0; left--) add(reader.short(), reader.short() + 1);
  else if (count <= MAX_ARRAY) for (let left = count; left > 0; left--) add(reader.short(), 1);
  else {
    const bits = reader.take(CONTAINER_SPAN / 8);
    for (let i = 0; i < CONTAINER_SPAN; i++) if (hasBit(bits, i)) add(i, 1);
  }
  return runs;
}

function* readBitmap(reader: Reader, base: number): Generator<Run[]> {
  const cookie = reader.int();
  const mayHoldRuns = (cookie & 0xffff) === WITH_RUNS;
  if (!mayHoldRuns && cookie !== WITHOUT_RUNS) throw new TypeError('it is not a Roaring bitmap');
  const containers = mayHoldRuns ? (cookie >>> 16) + 1 : reader.int();
  const runFlags = reader.take(mayHoldRuns ? Math.ceil(containers / 8) : 0);
  const headers = new Reader(reader.take(containers * 4));
  // The containers' offsets, which reading in order does not need.
  if (!mayHoldRuns || containers >= 4) reader.take(containers * 4);
  for (let i = 0; i < containers; i++) {
    yield readContainer(reader, base + headers.short() * CONTAINER_SPAN, headers.short() + 1, hasBit(runFlags, i));
  }
}

/** Hands the deleted positions to `visit`, at most 65,536 at a time. A damaged vector is `invalid`. */
export async function readDeletionVector(
  storage: FileSource,
  { path, vectorOffset: start = 0, vectorSize = 0, records }: TableFile,
  visit: (runs: readonly Run[]) => Promise<void>,
  options?: Cancellable,
): Promise<void> {
  const blob = await storage.read(path, { ...options, start, end: start + vectorSize });
  await decoding('deletion vector in', path, async () => {
    const checked = blob.subarray(4, -4);
    if (checked.length < 12 || blob.readUInt32BE() !== checked.length || checked.readUInt32BE() !== MAGIC) {
      throw new TypeError(`there is none at the offset ${start}`);
    }
    if (crc32(checked) !== blob.readUInt32BE(blob.length - 4)) throw new RangeError('it fails its checksum');
    const reader = new Reader(checked.subarray(4));
    let positions = 0;
    for (let left = reader.take(8).readBigUInt64LE(); left > 0n; left--) {
      for (const runs of readBitmap(reader, reader.int() * 2 ** 32)) {
        for (const [first, end] of runs) positions += end - first;
        await visit(runs);
      }
    }
    if (positions !== records) throw new RangeError(`it has ${positions} positions, but its manifest says ${records}`);
  });
}
