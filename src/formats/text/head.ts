import { promisify } from 'node:util';
import { constants, gunzip } from 'node:zlib';
import { invalid, messageOf } from '../../model/errors.js';
import type { Cancellable, Storage } from '../../storage/storage.js';

/** The first lines of a text file. */
export interface TextHead {
  readonly file: string;
  /** Whole lines only. */
  readonly text: string;
  /** The file goes on after `text`. */
  readonly cut: boolean;
  readonly encoding: string;
  /** The file starts with UTF-8's byte order mark, which is not in `text`. */
  readonly marked: boolean;
}

const HEAD_BYTES = 128 * 1024;
/** For a file whose first line is longer than the usual head. */
const MAX_HEAD_BYTES = 16 * 2 ** 20;
const MAX_INFLATED_BYTES = 128 * 2 ** 20;

export class EncodingError extends Error {}

async function inflate(file: string, bytes: Buffer): Promise<Buffer> {
  if (bytes[0] !== 0x1f || bytes[1] !== 0x8b) return bytes;
  try {
    const options = { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength: MAX_INFLATED_BYTES };
    return await promisify(gunzip)(bytes, options);
  } catch (error) {
    throw invalid(`${file} cannot be read as gzip: ${messageOf(error)}`);
  }
}

/** Reads the start of a file, which may be gzipped. Bytes that are not in the encoding are an `EncodingError`. */
export async function readHead(
  storage: Storage,
  file: string,
  { size, encoding: given, signal }: Cancellable & { readonly size: number; readonly encoding?: string },
): Promise<TextHead> {
  for (let wanted = HEAD_BYTES; wanted <= MAX_HEAD_BYTES; wanted *= 2) {
    const bytes = await inflate(file, await storage.read(file, { start: 0, end: Math.min(size, wanted), signal }));
    const cut = size > wanted || bytes.length > wanted;
    const encoding = given ?? (bytes[0] === 0xff && bytes[1] === 0xfe ? 'utf-16' : 'utf-8');
    let text: string;
    try {
      text = new TextDecoder(encoding, { fatal: true }).decode(bytes.subarray(0, wanted), { stream: cut });
    } catch {
      throw new EncodingError(`${file} is not ${encoding.toUpperCase()} text`);
    }
    if (text.includes('\0'))
      throw new EncodingError(`${file} has NUL bytes, so it is not ${encoding.toUpperCase()} text`);
    const marked = bytes.toString('hex', 0, 3) === 'efbbbf';
    const end = cut ? Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1 : text.length;
    if (end > 0 || !cut) return { file, text: text.slice(0, end), cut, encoding, marked };
  }
  throw invalid(`The first line of ${file} is longer than ${MAX_HEAD_BYTES / 2 ** 20} MB`);
}

export function hasMixedLineEnds(text: string): boolean {
  return new Set(text.match(/\r\n?|\n/g)).size > 1;
}
