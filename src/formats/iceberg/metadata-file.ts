import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import { codeOf, invalid, messageOf } from '../../model/errors.js';
import type { Cancellable, Storage } from '../../storage/storage.js';
import { decodeText } from '../../support/text.js';
import { type MetadataLimits, STORED_FILE_LIMITS } from './limits.js';
import type { TableMetadata } from './metadata.js';
import { parseTableMetadata } from './parse.js';

/** The JSON text of a metadata file. Its first bytes, not its name, say whether it is gzipped. */
export async function readMetadataText(
  storage: Storage,
  file: string,
  { signal, limits = STORED_FILE_LIMITS }: Cancellable & { readonly limits?: MetadataLimits } = {},
): Promise<string> {
  const tooLarge = (): Error =>
    invalid(`${file} is too large to be a metadata file, at over ${limits.bytes / 2 ** 20} MiB`);
  let bytes = await storage.read(file, { signal, end: limits.bytes + 1 });
  if (bytes.length > limits.bytes) throw tooLarge();
  try {
    if (bytes[0] === 0x1f && bytes[1] === 0x8b)
      bytes = await promisify(gunzip)(bytes, { maxOutputLength: limits.bytes });
    return decodeText(bytes);
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') throw tooLarge();
    throw invalid(`The metadata file ${file} cannot be read as JSON text: ${messageOf(error)}`);
  }
}

export async function readTableMetadata(storage: Storage, file: string, options?: Cancellable): Promise<TableMetadata> {
  return parseTableMetadata(await readMetadataText(storage, file, options), `metadata file ${file}`);
}

/** Writes a new metadata file, which nothing points at yet, gzipped if its name says so. */
export async function writeMetadataText(storage: Storage, file: string, text: Buffer): Promise<void> {
  const bytes = file.endsWith('.gz.metadata.json') ? await promisify(gzip)(text) : text;
  await storage.create(file, bytes, { unseen: true });
}
