import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { manifestsOf, namedFiles, visitManifests } from '../../src/formats/iceberg/files/reachable.js';
import { parseTableMetadata } from '../../src/formats/iceberg/parse.js';
import { createStorage } from '../../src/storage/create-storage.js';
import { TableBuilder } from './table-builder.js';

export const MIB = 1024 * 1024;
export const storage = createStorage({});

/** A table in a folder of its own, which goes when the test ends. */
export function newTable(options = {}) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'lakewarden-maintenance-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return new TableBuilder(join(folder, 't'), options);
}

export function metadataOf(table) {
  return parseTableMetadata(table.text());
}

export function smallFiles(count, more = {}) {
  return Array.from({ length: count }, () => ({ name: `${crypto.randomUUID()}.parquet`, ...more }));
}

/** Every file that some metadata reaches, by kind, all in memory: the plain answer that the streaming code is held to. */
export async function reachableFiles(source, metadata, options = {}) {
  const reached = namedFiles(metadata);
  const manifests = await manifestsOf(source, metadata.snapshots ?? [], options);
  await visitManifests(source, manifests.values(), options, (files, manifest) => {
    reached.set(manifest.path, 'manifest');
    for (const file of files) reached.set(file.path, file.content);
  });
  return reached;
}
