import { crc32, inflateRawSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { giveWay } from '../../../support/pacing.js';
import { AvroCursor } from './avro-cursor.js';
import { type AvroRow, compileSchema, type Projection } from './avro-schema.js';

export const MAGIC = 'Obj\x01';
export const SYNC_BYTES = 16;
const MAX_BLOCK_BYTES = 512 * 1024 * 1024;
/** A small file can unpack to any number of records, and all are held in memory. */
const MAX_RECORDS = 2_000_000;
const BYTES_BETWEEN_PAUSES = 256 * 1024;
const MAX_CACHED_SCHEMAS = 64;

type Decompress = (block: Buffer) => Buffer;

async function snappy(): Promise<Decompress> {
  const { snappyUncompress } = await import('hyparquet');
  return (block) => {
    let length = 0;
    for (const [index, byte] of block.subarray(0, 5).entries()) {
      length += (byte & 0x7f) * 128 ** index;
      if (byte < 0x80) break;
    }
    if (length > MAX_BLOCK_BYTES) throw new RangeError('a block is too large');
    const data = Buffer.alloc(length);
    snappyUncompress(block.subarray(0, -4), data);
    if (crc32(data) !== block.readUInt32BE(block.length - 4)) throw new RangeError('a block fails its checksum');
    return data;
  };
}

async function decompressor(codec: string): Promise<Decompress> {
  switch (codec) {
    case 'null':
      return (block) => block;
    case 'deflate':
      return (block) => inflateRawSync(block, { maxOutputLength: MAX_BLOCK_BYTES });
    case 'snappy':
      return snappy();
    case 'zstandard': {
      const fzstd = await import('fzstd');
      return (block) => {
        const parts: Uint8Array[] = [];
        let length = 0;
        new fzstd.Decompress((part) => {
          length += part.length;
          if (length > MAX_BLOCK_BYTES) throw new RangeError('a block is too large');
          parts.push(part);
        }).push(block, true);
        return Buffer.concat(parts);
      };
    }
    default:
      throw new TypeError(`its codec '${codec}' is not supported. Use gzip, zstd, snappy or uncompressed`);
  }
}

function readHeader(cursor: AvroCursor): { header: Map<string, Buffer>; schema: string; codec: string; sync: Buffer } {
  const magic = cursor.fixed(MAGIC.length).toString('latin1');
  if (magic === 'AGS1') throw new TypeError('it is encrypted');
  if (magic !== MAGIC) throw new TypeError('it is not an Avro file');
  const header = new Map<string, Buffer>();
  cursor.each(() => header.set(cursor.string(), cursor.bytes()));
  const schema = header.get('avro.schema')?.toString();
  if (schema === undefined) throw new TypeError('it has no schema');
  return { header, schema, codec: header.get('avro.codec')?.toString() ?? 'null', sync: cursor.fixed(SYNC_BYTES) };
}

/** One of the values that a writer put in a file's header. */
export function headerValue(file: Buffer, key: string): string | undefined {
  return readHeader(new AvroCursor(file)).header.get(key)?.toString();
}

/** The sizes at which Avro's libraries end a block and begin the next. */
const FULL_BLOCK_BYTES = [16_000, 16_384, 64_000];

/**
 * Whether a sound file ends where its writer may have gone on: after the header, or after a full block. Only then can
 * it have been cut short without a trace.
 */
export async function mayLackBlocks(file: Buffer): Promise<boolean> {
  const cursor = new AvroCursor(file);
  const decompress = await decompressor(readHeader(cursor).codec);
  const blocks: { count: number; bytes: Buffer }[] = [];
  for (; cursor.remaining > 0; cursor.fixed(SYNC_BYTES)) blocks.push({ count: cursor.int(), bytes: cursor.bytes() });
  const last = blocks.at(-1);
  if (!last?.count) return true;
  // Some writers end a block after a number of records, and not at a size.
  if (blocks.length > 1 && blocks.every(({ count }) => count === last.count)) return true;
  const size = decompress(last.bytes).length;
  // A full block passes the size with its last record, which may be larger than the average one.
  return FULL_BLOCK_BYTES.some((full) => size >= full && size < full + (2 * size) / last.count);
}

/** Reads chosen fields from Avro container files. */
export class AvroReader {
  readonly #projection: Projection;
  // A table's files share a few schemas, and compiling one costs more than reading a small file.
  readonly #compiled = new LRUCache<string, (cursor: AvroCursor) => AvroRow>({
    max: MAX_CACHED_SCHEMAS,
    memoMethod: (schema) => compileSchema(JSON.parse(schema), this.#projection),
  });

  constructor(projection: Projection) {
    this.#projection = projection;
  }

  /**
   * Every record, or an error whose message says what is wrong with "it". Avro has no footer, so a file that was cut
   * exactly between two blocks looks whole: the caller must check the result against what it expects.
   */
  async read<T>(file: Buffer, convert: (row: AvroRow) => T): Promise<T[]> {
    const cursor = new AvroCursor(file);
    const { schema, codec, sync } = readHeader(cursor);
    const readRow = this.#compiled.memo(schema);
    const decompress = await decompressor(codec);
    const rows: T[] = [];
    let sincePause = 0;
    while (cursor.remaining > 0) {
      const count = cursor.int();
      const compressed = cursor.bytes();
      if (!cursor.fixed(SYNC_BYTES).equals(sync)) throw new RangeError('a block does not end with its marker');
      const block = new AvroCursor(decompress(compressed));
      if (count < 0 || count > block.remaining) throw new RangeError('a block has an impossible record count');
      if (rows.length + count > MAX_RECORDS) throw new RangeError(`it has more than ${MAX_RECORDS} records`);
      for (let i = 0; i < count; i++) {
        const before = block.remaining;
        rows.push(convert(readRow(block)));
        sincePause += before - block.remaining;
        if (sincePause < BYTES_BETWEEN_PAUSES) continue;
        sincePause = 0;
        await giveWay();
      }
      if (block.remaining > 0) throw new RangeError('a block is longer than its records');
    }
    return rows;
  }
}
