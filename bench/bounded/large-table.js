// An Iceberg table of very many empty data files, built without holding them in memory.
import { closeSync, mkdirSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { avroFile, listSchema, manifestSchema } from '../../test/maintenance/avro-files.js';
import { TableBuilder } from '../../test/maintenance/table-builder.js';

/** About what fits in the 8 MB that Iceberg aims at for a manifest. */
const FILES_PER_MANIFEST = 25_000;
const FILES_PER_FOLDER = 1000;

function writeManifest(table, snapshot, first, count) {
  const entries = Array.from({ length: count }, (_, i) => {
    const folder = join(table.location, 'data', `day=${Math.floor((first + i) / FILES_PER_FOLDER)}`);
    if ((first + i) % FILES_PER_FOLDER === 0) mkdirSync(folder, { recursive: true });
    const file_path = join(folder, `00000-0-${crypto.randomUUID()}-00001.parquet`);
    closeSync(openSync(file_path, 'w'));
    const sizes = { record_count: 1, file_size_in_bytes: 0 };
    return { status: 1, data_file: { content: 0, file_path, file_format: 'PARQUET', partition: {}, ...sizes } };
  });
  const bytes = avroFile(manifestSchema([]), entries);
  return {
    ...Object.fromEntries(listSchema.fields.map(({ name }) => [name, 0])),
    manifest_path: table.write(`metadata/large-${first}.avro`, bytes),
    manifest_length: bytes.length,
    added_snapshot_id: snapshot['snapshot-id'],
    added_files_count: count,
  };
}

/** Returns the metadata file. With `overwritten`, a later snapshot has replaced all the files by one. */
export function buildLargeTable(location, files, { overwritten = false } = {}) {
  const table = new TableBuilder(location);
  const snapshot = table.commit({ daysAgo: 30 });
  const manifests = [];
  for (let first = 0; first < files; first += FILES_PER_MANIFEST) {
    manifests.push(writeManifest(table, snapshot, first, Math.min(FILES_PER_MANIFEST, files - first)));
  }
  table.write(snapshot['manifest-list'], avroFile(listSchema, manifests));
  if (overwritten) table.commit({ add: ['last.parquet'] });
  return table.save();
}
