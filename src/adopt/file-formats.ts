import { extensionOf, type FileKind, kindByName } from '../formats/hive/file-kinds.js';
import type { Source } from './folder.js';

/** By its name, or else by its first bytes, since Hive gives its files no extension. */
export async function kindOfFile({ storage, signal }: Source, file: string, size: number): Promise<FileKind> {
  const named = kindByName(file);
  if (named) return named;
  const start = (await storage.read(file, { start: 0, end: Math.min(size, 4), signal })).toString('latin1');
  if (start === 'PAR1') return 'parquet';
  if (start === 'Obj\x01') return 'avro';
  if (extensionOf(file) !== '') return 'other';
  if (start.startsWith('ORC')) return 'orc';
  return start.startsWith('{') ? 'json' : 'text';
}
