// Builds an Iceberg table's history on disk, with any times and file sizes. Data files hold no rows.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { stringify } from 'lossless-json';
import { avroFile, listSchema, manifestSchema, optional } from './avro-files.js';

export const DAY = 86_400_000;
const [EXISTING, ADDED, DELETED] = [0, 1, 2];
const contents = { data: 0, position: 1, equality: 2 };
const schema = {
  type: 'struct',
  'schema-id': 0,
  fields: [
    { id: 1, name: 'id', required: false, type: 'long' },
    { id: 2, name: 'region', required: false, type: 'string' },
  ],
};

export function filesBelow(directory) {
  return readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(directory, join(entry.parentPath, entry.name)))
    .sort();
}

export class TableBuilder {
  #manifests = new Map();
  #written = 0;

  constructor(location, { partitioned = false, properties = {}, avro = {} } = {}) {
    this.location = location;
    this.avro = avro;
    this.spec = partitioned ? [{ name: 'region', transform: 'identity', 'source-id': 2, 'field-id': 1000 }] : [];
    this.metadata = {
      'format-version': 2,
      'table-uuid': randomUUID(),
      location,
      'last-sequence-number': 0,
      'last-column-id': 2,
      'current-schema-id': 0,
      schemas: [schema],
      'default-spec-id': 0,
      'partition-specs': [{ 'spec-id': 0, fields: this.spec }],
      'last-partition-id': 999 + this.spec.length,
      'default-sort-order-id': 0,
      'sort-orders': [{ 'order-id': 0, fields: [] }],
      properties,
      refs: {},
      snapshots: [],
      'snapshot-log': [],
      statistics: [],
      'partition-statistics': [],
    };
  }

  write(name, content = '') {
    const path = name.startsWith('/') ? name : join(this.location, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  /**
   * Adds the snapshot `list-<n>.avro`, `daysAgo` old, and returns it. A file is a name under data/, or has `name`
   * and any of `size`, `records`, `region`, `content` and `path` (which is recorded, and not written).
   */
  commit({ add = [], remove = [], branch = 'main', daysAgo = 0, parent = this.metadata.refs[branch] } = {}) {
    const number = ++this.metadata['last-sequence-number'];
    // Above 2^53, and one apart.
    const id = 8_000_000_000_000_000_000n + BigInt(number);
    const isRemoved = (file) => remove.includes(file.name);
    const manifests = (this.#manifests.get(parent?.['snapshot-id']) ?? []).flatMap((manifest) => {
      if (manifest.files.length === 0) return [];
      if (!manifest.files.some(isRemoved)) return [manifest];
      return [this.#manifest(id, number, manifest.files, (file) => (isRemoved(file) ? DELETED : EXISTING))];
    });
    const added = add.map((file) => this.#file(typeof file === 'string' ? { name: file } : file));
    for (const deletes of [false, true]) {
      const files = added.filter((file) => (file.content !== 'data') === deletes);
      if (files.length > 0) manifests.push(this.#manifest(id, number, files, () => ADDED));
    }
    this.#manifests.set(id, manifests);
    const rows = manifests.map((manifest) => manifest.row);
    const dataFiles = manifests.reduce((sum, { row, files }) => sum + (row.content === 0 ? files.length : 0), 0);
    const snapshot = {
      'sequence-number': number,
      'snapshot-id': id,
      ...(parent && { 'parent-snapshot-id': parent['snapshot-id'] }),
      'timestamp-ms': Math.round(Date.now() - daysAgo * DAY),
      summary: {
        operation: remove.length > 0 ? 'overwrite' : 'append',
        'added-data-files': String(added.filter((file) => file.content === 'data').length),
        'total-data-files': String(dataFiles),
      },
      'manifest-list': this.write(`metadata/list-${number}.avro`, avroFile(listSchema, rows, this.avro)),
      'schema-id': 0,
    };
    this.metadata.snapshots.push(snapshot);
    if (branch) this.ref(branch, snapshot, { type: 'branch', ...this.metadata.refs[branch] });
    return snapshot;
  }

  ref(name, snapshot, settings = { type: 'tag' }) {
    this.metadata.refs[name] = { ...settings, 'snapshot-id': snapshot['snapshot-id'] };
    if (name !== 'main') return;
    const { 'snapshot-id': id, 'timestamp-ms': time } = snapshot;
    this.metadata['current-snapshot-id'] = id;
    this.metadata['snapshot-log'].push({ 'snapshot-id': id, 'timestamp-ms': time });
  }

  statistics(snapshot, name, key = 'statistics') {
    this.metadata[key].push({
      'snapshot-id': snapshot['snapshot-id'],
      'statistics-path': this.write(`metadata/${name}`),
      'file-size-in-bytes': 0,
      ...(key === 'statistics' && { 'file-footer-size-in-bytes': 0, 'blob-metadata': [] }),
    });
  }

  text() {
    return stringify({ ...this.metadata, 'last-updated-ms': Date.now() });
  }

  /** Writes the metadata file, and returns its path. */
  save() {
    return this.write('metadata/00000-built.metadata.json', this.text());
  }

  #file({ name, path = this.write(`data/${name}`), size = 1000, records = 10, content = 'data', ...rest }) {
    return { name, path, size, records, content, ...rest };
  }

  #manifest(id, number, files, statusOf) {
    const entries = files.map((file) => ({
      status: statusOf(file),
      snapshot_id: id,
      sequence_number: number,
      file_sequence_number: number,
      data_file: {
        content: contents[file.content],
        file_path: file.path,
        file_format: 'PARQUET',
        partition: { region: file.region ?? null },
        record_count: file.records,
        file_size_in_bytes: file.size,
        lower_bounds: [{ key: 1, value: Buffer.alloc(8) }],
        content_size_in_bytes: file.vectorSize ?? null,
      },
    }));
    const partitionFields = this.spec.map((each) => optional(each['field-id'], each.name, 'string'));
    const header = { schema: JSON.stringify(schema), 'partition-spec': JSON.stringify(this.spec) };
    const bytes = avroFile(manifestSchema(partitionFields), entries, { ...this.avro, header });
    const count = (status) => entries.filter((entry) => entry.status === status).length;
    const row = {
      manifest_path: this.write(`metadata/manifest-${++this.#written}.avro`, bytes),
      manifest_length: bytes.length,
      partition_spec_id: 0,
      content: files[0].content === 'data' ? 0 : 1,
      sequence_number: number,
      min_sequence_number: number,
      added_snapshot_id: id,
      added_files_count: count(ADDED),
      existing_files_count: count(EXISTING),
      deleted_files_count: count(DELETED),
      added_rows_count: 0,
      existing_rows_count: 0,
      deleted_rows_count: 0,
    };
    return { row, files: files.filter((file) => statusOf(file) !== DELETED) };
  }
}
