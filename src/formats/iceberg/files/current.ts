import type { Table } from '../../../model/entity.js';
import type { Storage } from '../../../storage/storage.js';
import { pointerOf } from '../kinds.js';
import { currentSnapshot } from '../metadata.js';
import { readTableMetadata } from '../metadata-file.js';
import { readManifestList } from './manifests.js';
import { namedFiles, visitManifests } from './reachable.js';

/** Shows `visit` the current metadata file and all of the current snapshot, with one call for each file that it reads. */
export async function visitCurrentFiles(
  storage: Storage,
  table: Table,
  signal: AbortSignal,
  visit: (files: readonly string[]) => Promise<void>,
): Promise<void> {
  const { metadataLocation } = pointerOf(table);
  await visit([metadataLocation]);
  if (table.name.kind === 'view') return;
  const metadata = await readTableMetadata(storage, metadataLocation, { signal });
  const snapshot = currentSnapshot(metadata);
  if (!snapshot) return;
  const isCurrent = (entry: { readonly 'snapshot-id': unknown }): boolean =>
    entry['snapshot-id'] === snapshot['snapshot-id'];
  const named = namedFiles({
    snapshots: [snapshot],
    statistics: metadata.statistics.filter(isCurrent),
    'partition-statistics': metadata['partition-statistics'].filter(isCurrent),
  });
  await visit([...named.keys()]);
  const manifests = await readManifestList(storage, snapshot, { signal });
  await visitManifests(storage, manifests, { signal }, (files, { path }) =>
    visit([path, ...files.map((file) => file.path)]),
  );
}
