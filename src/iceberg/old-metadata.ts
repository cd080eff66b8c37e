import type { Kind, Metadata } from '../formats/iceberg/kinds.js';
import { deletesAfterCommit } from '../formats/iceberg/properties.js';
import type { Draft } from '../ledger/gate/deletions.js';
import type { Caller } from '../model/caller.js';
import { blocksDeletion } from '../model/entity.js';
import { FileSet } from '../storage/file-set.js';
import type { MetadataFile } from './metadata-store.js';
import type { Loaded } from './relations.js';
import type { IcebergCore } from './services.js';

/**
 * The files that a commit pushes out of the metadata log, if the table asks for them to be deleted. A registered log
 * may name anything, so only metadata files are taken.
 */
export async function draftOldMetadata<M extends Metadata>(
  { catalog, storage }: IcebergCore,
  caller: Caller,
  kind: Kind<M>,
  { entity, metadata: before }: Loaded<M>,
  { metadata, metadataLocation }: MetadataFile<M>,
): Promise<Draft | undefined> {
  const { properties } = metadata;
  if (!deletesAfterCommit(properties) || blocksDeletion({ ...entity, properties })) return undefined;
  const draft = catalog.deletions.draft(caller, entity, 'old-metadata');
  const kept = new FileSet(storage);
  await kept.add([...kind.history(metadata), metadataLocation]);
  const earlier = await kept.locator.locate(
    kind.history(before).filter((file) => /\.metadata\.json(\.gz)?$/.test(file)),
  );
  await draft.add(earlier.flatMap((location) => (location === undefined || kept.has(location) ? [] : { location })));
  return draft;
}
