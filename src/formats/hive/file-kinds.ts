// What a file's name says about its contents.
import type { FileFormat } from './scheme.js';

/** `other` is a file that nothing suggests is data, such as a README. */
export type FileKind = FileFormat | 'avro' | 'other';

const EXTENSIONS = new Map<string, FileKind>([
  ['parquet', 'parquet'],
  ['parq', 'parquet'],
  ['pq', 'parquet'],
  ['orc', 'orc'],
  ['csv', 'csv'],
  ['tsv', 'csv'],
  ['psv', 'csv'],
  ['json', 'json'],
  ['jsonl', 'json'],
  ['ndjson', 'json'],
  ['txt', 'text'],
  ['log', 'text'],
  ['avro', 'avro'],
]);

const COMPRESSED = /\.(gz|gzip|bz2|zst|zstd|snappy|lz4|lzo|deflate|xz)$/i;

/** The end of a name that says what a file holds, as written: `.csv.gz`, `.parquet`, or nothing. */
export function suffixOf(name: string): string {
  const [compression = ''] = COMPRESSED.exec(name) ?? [];
  const [extension = ''] = /\.[a-z]\w{0,7}$/i.exec(name.slice(0, name.length - compression.length)) ?? [];
  return extension + compression;
}

/** The compression of a text file whose start cannot be read here. */
export function unreadableCompression(name: string): string | undefined {
  const compression = COMPRESSED.exec(name)?.[1]?.toLowerCase();
  return compression?.startsWith('gz') ? undefined : compression;
}

/** In lower case, without its dot or the compression after it. */
export function extensionOf(name: string): string {
  return suffixOf(name).replace(COMPRESSED, '').slice(1).toLowerCase();
}

/** Undefined for a name that says nothing. Hive gives its files no extension, and Spark may end one in `.c000`. */
export function kindByName(name: string): FileKind | undefined {
  return EXTENSIONS.get(extensionOf(name));
}

const NEVER_DATA = /^(md|rst|pdf|html?|docx?|xlsx?|png|jpe?g|ya?ml|sql|sh|py|bak|tmp|zip)$/;

/** Whether the name is that of a document, or of data in another format. */
export function isNamedOtherwise(name: string, format: string): boolean {
  return (kindByName(name) ?? format) !== format || NEVER_DATA.test(extensionOf(name));
}
