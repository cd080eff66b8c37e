// Which files an expiry frees: those that an expired snapshot reaches and nothing retained does.
import { comparable, FileSet } from '../../../storage/file-set.js';
import type { Cancellable, Storage } from '../../../storage/storage.js';
import { chunks } from '../../../support/chunks.js';
import { HashSet } from '../../../support/hash-set.js';
import type { TableMetadata } from '../metadata.js';
import type { Long } from '../values.js';
import { type FileKind, type MetadataFiles, manifestsOf, namedFiles, visitManifests } from './reachable.js';

const FILES_AT_ONCE = 5000;

interface FreedFile {
  /** With its directory resolved. On a storage that is not ours, as it was written. */
  readonly location: string;
  readonly kind: FileKind;
  readonly size?: number;
}

function part(metadata: TableMetadata, wanted: (id: Long) => boolean): Required<Omit<MetadataFiles, 'metadata-log'>> {
  const select = <T extends { readonly 'snapshot-id': Long }>(entries: readonly T[]): T[] =>
    entries.filter((entry) => wanted(entry['snapshot-id']));
  return {
    snapshots: select(metadata.snapshots),
    statistics: select(metadata.statistics),
    'partition-statistics': select(metadata['partition-statistics']),
  };
}

/**
 * Shows `visit` each file that removing some snapshots would free, once, and a few thousand at a time. It throws unless
 * every list and manifest was read whole, since a damaged table must not lose its history.
 */
export async function visitFreedFiles(
  storage: Pick<Storage, 'read' | 'resolve'>,
  metadata: TableMetadata,
  expiredIds: readonly Long[],
  options: Cancellable,
  visit: (files: readonly FreedFile[]) => Promise<void>,
): Promise<void> {
  if (expiredIds.length === 0) return;
  const ids = new Set(expiredIds);
  const retained = { ...metadata, ...part(metadata, (id) => !ids.has(id)) };
  const retainedManifests = await manifestsOf(storage, retained.snapshots, options);
  const kept = new FileSet(storage);
  await kept.add([...namedFiles(retained).keys(), ...retainedManifests.keys()]);
  await visitManifests(storage, retainedManifests.values(), options, (files) =>
    kept.add(files.map(({ path }) => path)),
  );

  const shown = new HashSet();
  async function offer(candidates: readonly FreedFile[]): Promise<void> {
    for (const some of chunks(candidates, FILES_AT_ONCE)) {
      const located = await kept.locator.locate(some.map(({ location }) => location));
      const freed = some.flatMap((file, i) => {
        const location = located[i];
        if (location === undefined) return shown.add(file.location) ? file : [];
        return !kept.has(location) && shown.add(comparable(location)) ? { ...file, location } : [];
      });
      await visit(freed);
    }
  }
  const expired = part(metadata, (id) => ids.has(id));
  const manifests = await manifestsOf(storage, expired.snapshots, options);
  for (const path of retainedManifests.keys()) manifests.delete(path);
  await visitManifests(storage, manifests.values(), options, (files) =>
    offer(files.map(({ path, content, fileSize }) => ({ location: path, kind: content, size: fileSize }))),
  );
  await offer([...manifests.values()].map(({ path, length }) => ({ location: path, kind: 'manifest', size: length })));
  await offer([...namedFiles(expired)].map(([location, kind]) => ({ location, kind })));
}
