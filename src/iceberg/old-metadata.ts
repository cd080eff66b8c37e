import { placeIn } from '../catalog/drop-plan.js';
import { readFlag } from '../db/flags.js';
import type { Kind, Metadata } from '../formats/iceberg/kinds.js';
import { deletesAfterCommit } from '../formats/iceberg/properties.js';
import { verifyLocation } from '../ledger/delete-files.js';
import { blocksDeletion } from '../model/entity.js';
import { messageOf } from '../model/errors.js';
import { normalizeLocation } from '../model/location.js';
import { formatName } from '../model/names.js';
import type { MetadataFile } from './metadata-store.js';
import type { Loaded } from './relations.js';
import type { IcebergCore } from './services.js';

const TIME_LIMIT_MS = 30_000;

/**
 * Deletes the files that a commit pushed out of the metadata log, if the table asks for that. A registered log may name
 * anything, so only metadata files in the table's own locations go. It never throws.
 */
export async function deleteOldMetadata<M extends Metadata>(
  { catalog, db, storage, log }: IcebergCore,
  kind: Kind<M>,
  { entity, metadata: before }: Loaded<M>,
  { metadata, metadataLocation }: MetadataFile<M>,
): Promise<void> {
  if (!deletesAfterCommit(metadata.properties) || blocksDeletion({ ...entity, properties: metadata.properties }))
    return;
  try {
    const kept = new Set([...kind.history(metadata), metadataLocation].map(normalizeLocation));
    const old = kind
      .history(before)
      .filter((file) => /\.metadata\.json(\.gz)?$/.test(file) && !kept.has(normalizeLocation(file)));
    if (old.length === 0 || (await readFlag(db, 'deletions-paused'))) return;
    const signal = AbortSignal.timeout(TIME_LIMIT_MS);
    for (const row of await catalog.tables.locations(entity)) {
      const files = old.flatMap((file) => placeIn(row, file) ?? []);
      if (files.length > 0) await storage.deleteFiles(await verifyLocation(storage, row, signal), files, { signal });
    }
  } catch (error) {
    log.warn({ table: formatName(entity.name), error: messageOf(error) }, 'Old metadata files are left behind');
  }
}
