// The files that an Iceberg table or view needs, read so that a later reading can skip what has not changed.
import { createHash } from 'node:crypto';
import type { Table } from '../../../model/entity.js';
import type { Storage } from '../../../storage/storage.js';
import { forEachInParallel } from '../../../support/parallel.js';
import type { NeededFilesReader } from '../../table-format.js';
import { pointerOf } from '../kinds.js';
import { readTableMetadata } from '../metadata-file.js';
import { type Manifest, readManifest, readManifestList, type SnapshotFiles } from './manifests.js';
import { forEachManifest, namedFiles, PARALLEL_READS } from './reachable.js';

/** A source is named by its kind and a digest of its path, since a table's are all stored. */
const kinds = { metadata: 'p', history: 'h', snapshot: 's', manifest: 'm' } as const;

function sourceOf(kind: keyof typeof kinds, path: string): string {
  return kinds[kind] + createHash('sha256').update(path).digest('base64url').slice(0, 15);
}

function sourceOfSnapshot(snapshot: SnapshotFiles): string {
  return sourceOf('snapshot', snapshot['manifest-list'] ?? String(snapshot.manifests));
}

export async function readNeededFiles(storage: Storage, table: Table, reader: NeededFilesReader): Promise<Set<string>> {
  const { known, signal, visit } = reader;
  const sources = new Set<string>();
  async function attempt<T>(reading: Promise<T>): Promise<T | undefined> {
    try {
      return await reading;
    } catch (error) {
      signal.throwIfAborted();
      reader.onUnreadable(error);
      return undefined;
    }
  }
  async function show(source: string, files: readonly string[], dispensable = false): Promise<void> {
    if (!known.has(source)) await visit({ source, files, dispensable });
    sources.add(source);
  }

  const { metadataLocation, stamp } = pointerOf(table);
  await show(sourceOf('metadata', metadataLocation), [metadataLocation]);
  if (table.name.kind === 'view') return sources;
  const metadata = await attempt(readTableMetadata(storage, metadataLocation, { signal }));
  if (!metadata) return sources;
  const { snapshots, 'metadata-log': log, ...rest } = metadata;
  await show(sourceOf('history', stamp), [...namedFiles({ 'metadata-log': log }).keys()], true);
  await show(sourceOf('metadata', stamp), [...namedFiles(rest).keys()]);
  if (reader.metadataOnly) return sources;

  // While no snapshot has gone, every manifest that was in use still is. Otherwise the lists must say which are.
  const current = new Map(snapshots.map((snapshot) => [sourceOfSnapshot(snapshot), snapshot]));
  const onlyAdded = [...known].every((source) => !source.startsWith(kinds.snapshot) || current.has(source));
  const manifests = new Map<string, Manifest>();
  await forEachInParallel(current, PARALLEL_READS, async ([source, snapshot]) => {
    await show(source, snapshot['manifest-list'] === undefined ? [] : [snapshot['manifest-list']]);
    if (onlyAdded && known.has(source)) return;
    for (const manifest of (await attempt(readManifestList(storage, snapshot, { signal }))) ?? []) {
      manifests.set(manifest.path, manifest);
    }
  });
  await forEachManifest(manifests.values(), async (manifest) => {
    const source = sourceOf('manifest', manifest.path);
    const files = known.has(source) ? [] : await attempt(readManifest(storage, manifest, { signal }));
    if (files) await show(source, [manifest.path, ...files.map(({ path }) => path)]);
  });

  if (onlyAdded) for (const source of known) if (source.startsWith(kinds.manifest)) sources.add(source);
  return sources;
}
