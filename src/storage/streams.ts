import { unavailable } from '../model/errors.js';
import type { Cancellable, Storage } from './storage.js';

const RANGE_BYTES = 4 * 1024 * 1024;

/** A file of any size, a few megabytes at a time. Each range is a request of its own, with its own time limit. */
export async function* readInParts(
  storage: Pick<Storage, 'read'>,
  file: string,
  { signal }: Cancellable = {},
): AsyncGenerator<Buffer> {
  for (let start = 0; ; start += RANGE_BYTES) {
    const part = await storage.read(file, { start, end: start + RANGE_BYTES, signal });
    if (part.length > RANGE_BYTES) throw unavailable(`Cannot read ${file}: the answer is longer than its range`);
    if (part.length > 0) yield part;
    if (part.length < RANGE_BYTES) return;
  }
}

/** The same bytes in parts of exactly `size`, and then the rest, if there is any. */
export async function* inPartsOf(size: number, content: AsyncIterable<Uint8Array>): AsyncGenerator<Buffer> {
  let held: Uint8Array[] = [];
  let length = 0;
  for await (const piece of content) {
    held.push(piece);
    length += piece.length;
    if (length < size) continue;
    let rest = Buffer.concat(held);
    for (; rest.length >= size; rest = rest.subarray(size)) yield rest.subarray(0, size);
    [held, length] = [[rest], rest.length];
  }
  if (length > 0) yield Buffer.concat(held);
}
