import { invalid, messageOf } from '../../../model/errors.js';
import type { Cancellable, Storage } from '../../../storage/storage.js';
import { AvroReader, mayLackBlocks } from './avro.js';
import type { AvroRow, AvroValue } from './avro-schema.js';

export type FileSource = Pick<Storage, 'read'>;

/** The part of a snapshot that leads to its files. */
export interface SnapshotFiles {
  readonly 'manifest-list'?: string;
  /** Format version 1 may list the manifests here. */
  readonly manifests?: readonly string[];
  readonly summary?: Readonly<Record<string, string>>;
}

/** A manifest as its list describes it. Format version 1 may leave out all but the path. */
export interface Manifest {
  readonly path: string;
  readonly length?: number;
  readonly specId?: number;
  /** Added and existing files. */
  readonly liveFiles?: number;
  readonly addedFiles?: number;
  readonly removedFiles?: number;
}

export const contents = ['data', 'position-deletes', 'equality-deletes'] as const;
export type Content = (typeof contents)[number];

export interface ContentFile {
  readonly path: string;
  readonly content: Content;
  /** In capitals, such as `PARQUET`. */
  readonly format: string;
  /** One value for each field of the manifest's partition spec. */
  readonly partition: readonly AvroValue[];
  readonly records: number;
  /** For a deletion vector, its own size and not that of the file which it shares with others. */
  readonly size: number;
  readonly fileSize?: number;
  readonly removed: boolean;
}

const listReader = new AvroReader({
  500: 'path',
  501: 'length',
  502: 'specId',
  504: 'added',
  505: 'existing',
  506: 'removed',
});
const manifestReader = new AvroReader({
  0: 'status',
  100: 'path',
  101: 'format',
  102: 'partition',
  103: 'records',
  104: 'size',
  134: 'content',
  145: 'contentSize',
});
const STATUS_DELETED = 2;

export function count(value: AvroValue | undefined): number | undefined {
  return typeof value === 'number' || typeof value === 'bigint' ? Number(value) : undefined;
}

export function pathOf(row: AvroRow): string {
  if (typeof row.path !== 'string' || row.path === '') throw new TypeError('an entry has no path');
  return row.path;
}

function toManifest(row: AvroRow): Manifest {
  const added = count(row.added);
  const existing = count(row.existing);
  return {
    path: pathOf(row),
    length: count(row.length),
    specId: count(row.specId),
    liveFiles: added === undefined || existing === undefined ? undefined : added + existing,
    addedFiles: added,
    removedFiles: count(row.removed),
  };
}

function toFile(row: AvroRow): ContentFile {
  const content = contents[count(row.content) ?? 0];
  const status = count(row.status) ?? -1;
  if (!content || status < 0 || status > STATUS_DELETED) throw new TypeError('an entry is of an unknown kind');
  return {
    path: pathOf(row),
    content,
    format: String(row.format).toUpperCase(),
    partition: Array.isArray(row.partition) ? row.partition : [],
    records: count(row.records) ?? 0,
    size: count(row.contentSize) ?? count(row.size) ?? 0,
    fileSize: count(row.size),
    removed: status === STATUS_DELETED,
  };
}

export async function decoding<T>(what: string, location: string, decode: () => Promise<T>): Promise<T> {
  try {
    return await decode();
  } catch (error) {
    throw invalid(`The ${what} ${location} cannot be read whole: ${messageOf(error)}`);
  }
}

/**
 * Nothing records a list's length, so a lost block shows only as too few files. A snapshot's `added-*` counts are
 * exact. Its `total-*` counts are not: writers forget to subtract what they remove, and later snapshots inherit the
 * excess. Falling short of those is damage only together with a second sign.
 */
export async function checkAgainstSummary(
  file: Buffer,
  manifests: readonly Manifest[],
  summary: SnapshotFiles['summary'] = {},
): Promise<void> {
  const stated = (what: string): number =>
    (Number(summary[`${what}-data-files`]) || 0) + (Number(summary[`${what}-delete-files`]) || 0);
  const sum = (key: 'liveFiles' | 'addedFiles'): number =>
    manifests.reduce((files, manifest) => files + (manifest[key] ?? Number.POSITIVE_INFINITY), 0);
  const [listed, expected] = [sum('liveFiles'), Math.max(stated('total'), stated('added'))];
  if (listed < expected && (sum('addedFiles') < stated('added') || (await mayLackBlocks(file)))) {
    throw new RangeError(`it accounts for ${listed} files, but its snapshot has ${expected}`);
  }
}

/** Either witness will do: tools that move a table rewrite its manifests and leave the old lengths in the lists. */
export function checkAgainstList(manifest: Manifest, length: number, liveFiles: number, removedFiles: number): void {
  const sameEntries = liveFiles === manifest.liveFiles && removedFiles === manifest.removedFiles;
  if (manifest.length !== undefined && length !== manifest.length && !sameEntries) {
    throw new RangeError(`it has ${length} bytes, but its list says ${manifest.length}`);
  }
}

/** A snapshot's manifests. A damaged list is `invalid`, and a missing one `not-found`. */
export async function readManifestList(
  storage: FileSource,
  snapshot: SnapshotFiles,
  options?: Cancellable,
): Promise<Manifest[]> {
  const location = snapshot['manifest-list'];
  if (location === undefined) {
    if (!snapshot.manifests) throw invalid('A snapshot has neither a manifest list nor manifests');
    return snapshot.manifests.map((path) => ({ path }));
  }
  const bytes = await storage.read(location, options);
  return decoding('manifest list', location, async () => {
    const manifests = await listReader.read(bytes, toManifest);
    await checkAgainstSummary(bytes, manifests, snapshot.summary);
    return manifests;
  });
}

/** The files that a manifest adds or keeps. A damaged manifest is `invalid`, and a missing one `not-found`. */
export async function readManifest(
  storage: FileSource,
  manifest: Manifest,
  options?: Cancellable & { readonly withRemoved?: boolean },
): Promise<ContentFile[]> {
  const bytes = await storage.read(manifest.path, options);
  return decoding('manifest', manifest.path, async () => {
    const entries = await manifestReader.read(bytes, toFile);
    const live = entries.filter((file) => !file.removed);
    checkAgainstList(manifest, bytes.length, live.length, entries.length - live.length);
    return options?.withRemoved ? entries : live;
  });
}
