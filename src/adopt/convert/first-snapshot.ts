import { randomBytes, randomUUID } from 'node:crypto';
import { applyUpdates } from '../../formats/iceberg/apply.js';
import type { Entry, ListedManifest, TableFile } from '../../formats/iceberg/files/entries.js';
import { encodeManifest, encodeManifestList } from '../../formats/iceberg/files/manifest-writer.js';
import { MAIN_BRANCH, type Snapshot, type TableMetadata } from '../../formats/iceberg/metadata.js';
import { metadataFolder } from '../../formats/iceberg/properties.js';
import { toLong } from '../../formats/iceberg/values.js';
import { joinLocation } from '../../model/location.js';
import type { Storage } from '../../storage/storage.js';

const FILES_PER_MANIFEST = 5000;

/** Writes a table's first snapshot. Unlike `SnapshotWriter`, it holds only one manifest's files in memory. */
export class FirstSnapshot {
  /** Every file that it has begun to write. */
  readonly written: string[] = [];
  readonly #storage: Storage;
  readonly #metadata: TableMetadata;
  readonly #signal: AbortSignal;
  readonly #id = toLong(randomBytes(8).readBigUInt64BE() >> 1n);
  readonly #name = randomUUID();
  readonly #waiting: Entry[] = [];
  readonly #manifests: ListedManifest[] = [];
  readonly #totals = { 'data-files': 0, records: 0, 'files-size': 0 };

  constructor(storage: Storage, metadata: TableMetadata, signal: AbortSignal) {
    this.#storage = storage;
    this.#metadata = metadata;
    this.#signal = signal;
  }

  async add(file: TableFile): Promise<void> {
    this.#totals['data-files']++;
    this.#totals.records += file.records;
    this.#totals['files-size'] += file.size;
    if (this.#waiting.push({ status: 'added', snapshotId: this.#id, file }) >= FILES_PER_MANIFEST) await this.#flush();
  }

  /** Returns the table's metadata with the snapshot as its current one. */
  async finish(partitions: number): Promise<TableMetadata> {
    await this.#flush();
    const metadata = this.#metadata;
    const counts = Object.entries(this.#totals).flatMap(([name, count]) =>
      ['added', 'total'].map((which) => [`${which}-${name}`, String(count)]),
    );
    const none = ['delete-files', 'position-deletes', 'equality-deletes'].map((name) => [`total-${name}`, '0']);
    const list = this.#newFile(`snap-${this.#id}-0-${this.#name}.avro`);
    const now = Date.now();
    const snapshot: Snapshot = {
      'sequence-number': 1,
      'snapshot-id': this.#id,
      'timestamp-ms': now,
      summary: {
        operation: 'append',
        ...Object.fromEntries([...counts, ...none]),
        'changed-partition-count': String(partitions),
      },
      'manifest-list': list,
      'schema-id': metadata['current-schema-id'],
    };
    await this.#create(list, await encodeManifestList(metadata['format-version'], snapshot, this.#manifests));
    const updates = [
      { action: 'add-snapshot', snapshot },
      { action: 'set-snapshot-ref', 'ref-name': MAIN_BRANCH, type: 'branch', 'snapshot-id': this.#id },
    ] as const;
    return { ...applyUpdates(metadata, updates, now), 'last-updated-ms': now };
  }

  async #flush(): Promise<void> {
    const [first, ...rest] = this.#waiting.splice(0);
    if (!first) return;
    const path = this.#newFile(`${this.#name}-m${this.written.length}.avro`);
    const { bytes, manifest } = await encodeManifest(this.#metadata, path, this.#id, [first, ...rest]);
    await this.#create(path, bytes);
    this.#manifests.push(manifest);
  }

  #newFile(name: string): string {
    const path = joinLocation(metadataFolder(this.#metadata), name);
    this.written.push(path);
    return path;
  }

  #create(path: string, bytes: Buffer): Promise<void> {
    return this.#storage.create(path, bytes, { signal: this.#signal, unseen: true });
  }
}
