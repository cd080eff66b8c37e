// The files that an Iceberg table's metadata proves to be its own, for the purge of a location that was adopted.
import type { Table } from '../../../model/entity.js';
import { hasType } from '../../../model/errors.js';
import type { Storage } from '../../../storage/storage.js';
import { HashSet } from '../../../support/hash-set.js';
import type { OwnFile } from '../../table-format.js';
import { pointerOf } from '../kinds.js';
import type { TableMetadata } from '../metadata.js';
import { readTableMetadata } from '../metadata-file.js';
import type { Manifest, SnapshotFiles } from './manifests.js';
import { type FileKind, manifestsOf, namedFiles, visitManifests } from './reachable.js';

/** Files that name others go after them, so that what is left can still be found. */
const LAST_TO_GO: readonly FileKind[] = ['statistics', 'manifest-list', 'metadata'];

interface History {
  readonly named: Map<string, FileKind>;
  readonly snapshots: SnapshotFiles[];
}

/**
 * Earlier metadata files name what the current one has forgotten: files that fell out of its log, and snapshots that
 * were removed while their files stayed. One that is missing, damaged or another table's proves nothing more.
 */
async function readHistory(storage: Storage, current: TableMetadata, signal: AbortSignal): Promise<History> {
  const named = namedFiles(current);
  const snapshots: SnapshotFiles[] = [...current.snapshots];
  const seen = new Set(current.snapshots.map((snapshot) => snapshot['snapshot-id']));
  // A map's iterator also visits what is added meanwhile.
  for (const [file, kind] of named) {
    if (kind !== 'metadata') continue;
    const earlier = await readTableMetadata(storage, file, { signal }).catch((error: unknown) => {
      if (!hasType(error, 'not-found', 'invalid', 'forbidden', 'unsupported')) throw error;
    });
    if (!earlier || earlier['table-uuid'] !== current['table-uuid']) continue;
    for (const [path, itsKind] of namedFiles(earlier)) if (!named.has(path)) named.set(path, itsKind);
    for (const snapshot of earlier.snapshots) {
      if (!seen.has(snapshot['snapshot-id'])) snapshots.push(snapshot);
      seen.add(snapshot['snapshot-id']);
    }
  }
  return { named, snapshots };
}

export async function visitOwnFiles(
  storage: Storage,
  table: Table,
  signal: AbortSignal,
  visit: (files: readonly OwnFile[]) => Promise<void>,
): Promise<void> {
  const { metadataLocation } = pointerOf(table);
  if (table.name.kind === 'table') {
    const metadata = await readTableMetadata(storage, metadataLocation, { signal });
    const { named, snapshots } = await readHistory(storage, metadata, signal);
    const options = { signal, skipMissing: true, withRemoved: true };
    const manifests: Map<string, Manifest> = await manifestsOf(storage, snapshots, options);
    const shown = new HashSet();
    await visitManifests(storage, manifests.values(), options, (files) =>
      visit(
        files.filter(({ path }) => shown.add(path)).map(({ path, fileSize }) => ({ location: path, size: fileSize })),
      ),
    );
    await visit([...manifests.keys()].map((location) => ({ location })));
    for (const wanted of LAST_TO_GO) {
      await visit([...named].flatMap(([location, kind]) => (kind === wanted ? { location } : [])));
    }
  }
  await visit([{ location: metadataLocation }]);
}
