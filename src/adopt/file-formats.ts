import type { FileFormat } from '../formats/hive/scheme.js';
import type { Source } from './folder.js';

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

/** By its name, or else by its first bytes, since Hive gives its files no extension. */
export async function kindOfFile({ storage, signal }: Source, file: string, size: number): Promise<FileKind> {
  const extension = suffixOf(file).replace(COMPRESSED, '').slice(1).toLowerCase();
  const named = EXTENSIONS.get(extension);
  if (named) return named;
  const start = (await storage.read(file, { start: 0, end: Math.min(size, 4), signal })).toString('latin1');
  if (start === 'PAR1') return 'parquet';
  if (start === 'Obj\x01') return 'avro';
  if (extension !== '') return 'other';
  if (start.startsWith('ORC')) return 'orc';
  return start.startsWith('{') ? 'json' : 'text';
}
