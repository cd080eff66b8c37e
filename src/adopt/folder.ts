import { DELTA_LOG } from '../formats/delta/log.js';
import { isIgnored, isNullName, splitSegment } from '../formats/hive/names.js';
import { joinLocation } from '../model/location.js';
import type { Storage } from '../storage/storage.js';

/** Storage for the length of one request. */
export interface Source {
  readonly storage: Storage;
  readonly signal: AbortSignal;
  /** Folders that are passed over as if they did not exist. */
  readonly hidden?: ReadonlySet<string>;
}

/** Formats that keep metadata of their own in the table's folder. */
export type TableMark = 'delta' | 'hudi' | 'lance' | 'iceberg' | 'paimon';

/** A folder's children in order, without writers' bookkeeping. */
export interface Folder {
  readonly files: readonly string[];
  readonly directories: readonly string[];
  readonly links: readonly string[];
  /** Files that engines pass over, but that a pattern such as `*.parquet` might match. */
  readonly hiddenFiles: readonly string[];
  readonly marks: readonly TableMark[];
}

export function isIcebergMetadata(name: string): boolean {
  return /\.metadata\.json(\.gz)?$/.test(name) && !/(^|\/)\.[^/]*$/.test(name);
}

/** The names of the metadata files in a folder, from the highest version down. */
export async function icebergMetadataFiles({ storage, signal }: Source, folder: string): Promise<string[]> {
  const versionOf = (file: string): number => Number(/^v?(\d+)[.-]/.exec(file)?.[1] ?? -1);
  return (await storage.list(folder, { signal }))
    .flatMap((entry) => (entry.kind === 'file' && isIcebergMetadata(entry.name) ? entry.name : []))
    .sort((a, b) => versionOf(b) - versionOf(a) || (a < b ? 1 : -1));
}

/** A folder that is a table with metadata of its own. */
export interface MarkedFolder {
  readonly marks: readonly TableMark[];
  /** For an Iceberg table, the names of its metadata files. */
  readonly metadataFiles: readonly string[];
}

export async function markedFolder(source: Source, location: string, { marks }: Folder): Promise<MarkedFolder> {
  const isIceberg = marks.includes('iceberg');
  return {
    marks,
    metadataFiles: isIceberg ? await icebergMetadataFiles(source, joinLocation(location, 'metadata')) : [],
  };
}

const MARKS: readonly { mark: TableMark; directory: string; proof?: (name: string) => boolean }[] = [
  { mark: 'delta', directory: DELTA_LOG },
  { mark: 'hudi', directory: '.hoodie' },
  { mark: 'lance', directory: '_versions', proof: (name) => name.endsWith('.manifest') },
  { mark: 'iceberg', directory: 'metadata', proof: isIcebergMetadata },
  { mark: 'paimon', directory: 'schema', proof: (name) => /^schema-\d+$/.test(name) },
];

/** A partition key or a null name may start with `_`. */
function isVisibleDirectory(name: string): boolean {
  return !isIgnored(name) || isNullName(name) || (name.startsWith('_') && splitSegment(name) !== undefined);
}

export async function readFolder({ storage, signal, hidden }: Source, location: string): Promise<Folder> {
  const entries = await storage.list(location, { signal });
  const named = (kind: string): string[] =>
    entries.flatMap((entry) => (entry.kind === kind ? [entry.name] : [])).sort();
  const [files, directories] = [named('file'), named('directory')];
  const marks: TableMark[] = [];
  for (const { mark, directory, proof } of MARKS) {
    if (!directories.includes(directory)) continue;
    const inside = proof && (await storage.list(joinLocation(location, directory), { signal }));
    if (!inside || inside.some(({ name }) => proof(name))) marks.push(mark);
  }
  return {
    files: files.filter((name) => !isIgnored(name)),
    directories: directories.filter((name) => isVisibleDirectory(name) && !hidden?.has(joinLocation(location, name))),
    links: named('link').filter(isVisibleDirectory),
    hiddenFiles: files.filter(isIgnored),
    marks,
  };
}

export function isKeyed(directory: string): boolean {
  return splitSegment(directory) !== undefined;
}

/** A number, a date or a null name: more likely a partition's value than the name of a dataset. */
export function looksLikeValue(directory: string): boolean {
  return /^-?\d[\d_.T -]*$/.test(directory) || isNullName(directory);
}

export function below(root: string, path: readonly string[]): string {
  return path.length === 0 ? root : joinLocation(root, ...path);
}
