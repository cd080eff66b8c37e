import { hasType, unsupported } from '../../model/errors.js';
import { normalizeLocation, withSlash } from '../../model/location.js';
import type { Cancellable, FileEntry, Storage } from '../../storage/storage.js';
import { forEachInParallel } from '../../support/parallel.js';
import { parseManifest } from './manifest.js';

const PARALLEL_READS = 16;

/** A manifest of the dataset or of one of its branches. The group is the root that its paths start from. */
const MANIFEST = /^((?:tree\/.+\/)?)_versions\/d?\d+\.manifest$/;
/** Files that no manifest names, but whose place the format fixes. */
const BOOKKEEPING =
  /^((?:tree\/.+\/)?)(?:_latest\.manifest|_versions\/latest_version_hint\.json|_transactions\/\d+-[0-9a-f-]{36}\.txn|_refs\/(?:tags|branches)\/[^/]+\.json)$/;

function hasAncestorIn(directories: ReadonlySet<string>, path: string): boolean {
  return [...path.matchAll(/\//g)].some(({ index }) => directories.has(path.slice(0, index)));
}

/**
 * The files at a location that some version of its dataset proves to be its own. Manifests come last, so that a
 * purge that is interrupted can prove the rest again. A damaged manifest proves nothing, and is an error.
 */
export async function findOwnFiles(storage: Storage, location: string, options: Cancellable): Promise<FileEntry[]> {
  const prefix = withSlash(normalizeLocation(location));
  // Only a file that a walk finds is a candidate, so no path in a manifest can lead elsewhere.
  const found = new Map<string, FileEntry>();
  for await (const batch of storage.walk(location, options)) {
    for (const file of batch) found.set(file.location.slice(prefix.length), file);
  }
  const manifests = [...found].filter(([path]) => MANIFEST.test(path));
  const roots = new Set<string>();
  const files = new Set<string>();
  const directories = new Set<string>();
  const collect = async (path: string): Promise<void> => {
    const bytes = await storage.read(prefix + path, options).catch((error: unknown) => {
      if (!hasType(error, 'not-found')) throw error;
    });
    if (!bytes) return;
    const { contents } = parseManifest(bytes, prefix + path);
    if (!contents) throw unsupported(`Cannot tell the files of ${location}, which keeps its fragments in a tree`);
    const root = MANIFEST.exec(path)?.[1] ?? '';
    roots.add(root);
    for (const file of contents.files) files.add(root + file);
    for (const directory of contents.directories) directories.add(root + directory);
  };
  await forEachInParallel(manifests, PARALLEL_READS, ([path]) => collect(path));

  const isOwn = (path: string): boolean => {
    const root = BOOKKEEPING.exec(path)?.[1];
    return files.has(path) || (root !== undefined && roots.has(root)) || hasAncestorIn(directories, path);
  };
  const named = [...found].filter(([path]) => !MANIFEST.test(path) && isOwn(path));
  return [...named, ...manifests].map(([, file]) => file);
}
