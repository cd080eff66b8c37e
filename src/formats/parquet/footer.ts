import { brotliDecompressSync, gunzipSync } from 'node:zlib';
import type { AsyncBuffer, Compressors, FileMetaData } from 'hyparquet';
import type { Field } from '../../model/columns.js';
import { invalid, LakewardenError, messageOf, notFound } from '../../model/errors.js';
import type { Cancellable, Storage } from '../../storage/storage.js';
import { parquetFields } from './schema.js';

interface ParquetFooter {
  readonly columns: readonly Field[];
  readonly rowCount: number;
}

/** `size` saves a request when a listing has already given it. */
export type ParquetOptions = Cancellable & { readonly size?: number };

/** Most footers fit, and a longer one costs one more read. */
const TAIL_BYTES = 16 * 1024;
/** The magic bytes at both ends, and the footer's length. */
const MIN_FILE_BYTES = 12;

export type ParquetSource = Pick<Storage, 'read' | 'stat'>;

async function open(storage: ParquetSource, file: string, { size, signal }: ParquetOptions): Promise<AsyncBuffer> {
  const byteLength = size ?? (await storage.stat(file, { signal }))?.size;
  if (byteLength === undefined) throw notFound('file', file);
  if (byteLength < MIN_FILE_BYTES) throw invalid(`${file} is not a whole Parquet file: it has ${byteLength} bytes`);
  // A footer is read twice for its bounds, and each read of an object store is a round trip.
  let tail: Buffer = Buffer.alloc(0);
  const read = async (start: number, end: number): Promise<Buffer> => {
    const tailStart = byteLength - tail.length;
    if (start >= tailStart) return tail.subarray(start - tailStart, end - tailStart);
    const bytes = await storage.read(file, { start, end, signal });
    if (start + bytes.length === byteLength) tail = bytes;
    return bytes;
  };
  return {
    byteLength,
    // The copy has a buffer of its own, where Node's may be a view of a shared pool.
    slice: async (start, end = byteLength) => new Uint8Array(await read(start, end)).buffer,
  };
}

/** Runs `read` on a file's footer. Storage failures pass through, and anything wrong with the bytes is `invalid`. */
export async function withMetadata<T>(
  storage: ParquetSource,
  file: string,
  options: ParquetOptions,
  read: (metadata: FileMetaData, bytes: AsyncBuffer, parquet: typeof import('hyparquet')) => T | Promise<T>,
): Promise<T> {
  const [parquet, bytes] = await Promise.all([import('hyparquet'), open(storage, file, options)]);
  try {
    const metadata = await parquet.parquetMetadataAsync(bytes, { initialFetchSize: TAIL_BYTES, geoparquet: false });
    return await read(metadata, bytes, parquet);
  } catch (error) {
    if (error instanceof LakewardenError || options.signal?.aborted) throw error;
    const cause = messageOf(error).includes('PAR1') ? 'it is cut short, encrypted or of another format' : undefined;
    throw invalid(`${file} cannot be read as Parquet: ${cause ?? messageOf(error)}`);
  }
}

/** Reads only the end of the file. A file that is not Parquet is `invalid`, and a missing one `not-found`. */
export function readParquetFooter(
  storage: Storage,
  file: string,
  options: ParquetOptions = {},
): Promise<ParquetFooter> {
  return withMetadata(storage, file, options, (metadata, _bytes, { parquetSchema }) => {
    const rowCount = Number(metadata.num_rows);
    if (!Number.isSafeInteger(rowCount) || rowCount < 0) throw new Error('its footer has no row count');
    return { columns: parquetFields(parquetSchema(metadata)), rowCount };
  });
}

async function decompressors(): Promise<Compressors> {
  const { decompress } = await import('fzstd');
  return {
    ZSTD: (input, length) => decompress(input, new Uint8Array(length)),
    GZIP: (input, length) => gunzipSync(input, { maxOutputLength: length || 1 }),
    BROTLI: (input, length) => brotliDecompressSync(input, { maxOutputLength: length || 1 }),
  };
}

/** The values of one top-level column that are not null. The file may use Snappy, zstd, gzip or Brotli. */
export function readParquetColumn(
  storage: Storage,
  file: string,
  column: string,
  options: ParquetOptions = {},
): Promise<unknown[]> {
  return withMetadata(storage, file, options, async (metadata, bytes, { parquetSchema, parquetReadObjects }) => {
    if (!parquetSchema(metadata).children.some(({ element }) => element.name === column)) return [];
    const rows = await parquetReadObjects({
      file: bytes,
      metadata,
      columns: [column],
      compressors: await decompressors(),
    });
    return rows.map((row): unknown => row[column]).filter((value) => value !== null && value !== undefined);
  });
}
