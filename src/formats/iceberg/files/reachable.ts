import { hasType } from '../../../model/errors.js';
import type { Cancellable } from '../../../storage/storage.js';
import { forEachInParallel } from '../../../support/parallel.js';
import {
  type Content,
  type ContentFile,
  type FileSource,
  type Manifest,
  readManifest,
  readManifestList,
  type SnapshotFiles,
} from './manifests.js';

export const PARALLEL_READS = 16;
const PARALLEL_LARGE_READS = 2;
const LARGE_MANIFEST_ENTRIES = 5000;

export type FileKind = Content | 'manifest' | 'manifest-list' | 'statistics' | 'metadata';

interface StatisticsFile {
  readonly 'statistics-path': string;
}

/** The parts of table metadata that name files. */
export interface MetadataFiles {
  readonly snapshots?: readonly SnapshotFiles[];
  readonly statistics?: readonly StatisticsFile[];
  readonly 'partition-statistics'?: readonly StatisticsFile[];
  readonly 'metadata-log'?: readonly { readonly 'metadata-file': string }[];
}

interface ReachOptions extends Cancellable {
  /** Passes over a missing list or manifest. Right for finding what may be deleted, never for what must be kept. */
  readonly skipMissing?: boolean;
  /** Also gives the files that a manifest records as removed. */
  readonly withRemoved?: boolean;
}

async function unlessMissing<T>(reading: Promise<T[]>, { skipMissing }: ReachOptions): Promise<T[]> {
  try {
    return await reading;
  } catch (error) {
    if (skipMissing && hasType(error, 'not-found') && error.subject?.kind === 'file') return [];
    throw error;
  }
}

/** The distinct manifests of some snapshots, by path. */
export async function manifestsOf(
  storage: FileSource,
  snapshots: readonly SnapshotFiles[],
  options: ReachOptions = {},
): Promise<Map<string, Manifest>> {
  const manifests = new Map<string, Manifest>();
  await forEachInParallel(snapshots, PARALLEL_READS, async (snapshot) => {
    options.signal?.throwIfAborted();
    for (const manifest of await unlessMissing(readManifestList(storage, snapshot, options), options)) {
      if (!manifests.has(manifest.path)) manifests.set(manifest.path, manifest);
    }
  });
  return manifests;
}

/** Works on several manifests at a time, and on few of the large ones, since all of their entries are in memory. */
export async function forEachManifest(
  manifests: Iterable<Manifest>,
  work: (manifest: Manifest) => Promise<void>,
): Promise<void> {
  const all = [...manifests];
  const isLarge = ({ liveFiles = 0, removedFiles = 0 }: Manifest): boolean =>
    liveFiles + removedFiles > LARGE_MANIFEST_ENTRIES;
  await forEachInParallel(
    all.filter((manifest) => !isLarge(manifest)),
    PARALLEL_READS,
    work,
  );
  await forEachInParallel(all.filter(isLarge), PARALLEL_LARGE_READS, work);
}

/** Shows `visit` the live files of each manifest, in no order, and keeps none of them in memory. */
export function visitManifests(
  storage: FileSource,
  manifests: Iterable<Manifest>,
  options: ReachOptions,
  visit: (files: readonly ContentFile[], manifest: Manifest) => void | Promise<void>,
): Promise<void> {
  return forEachManifest(manifests, async (manifest) => {
    options.signal?.throwIfAborted();
    await visit(await unlessMissing(readManifest(storage, manifest, options), options), manifest);
  });
}

/** The files that the metadata names itself. */
export function namedFiles(metadata: MetadataFiles): Map<string, FileKind> {
  const files = new Map<string, FileKind>();
  for (const { 'manifest-list': list } of metadata.snapshots ?? []) if (list) files.set(list, 'manifest-list');
  for (const entry of [...(metadata.statistics ?? []), ...(metadata['partition-statistics'] ?? [])]) {
    files.set(entry['statistics-path'], 'statistics');
  }
  for (const entry of metadata['metadata-log'] ?? []) files.set(entry['metadata-file'], 'metadata');
  return files;
}
