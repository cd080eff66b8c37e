import type { Cancellable } from '../../../storage/storage.js';
import { stringifyJson } from '../../../support/json.js';
import { currentSnapshot, type TableMetadata } from '../metadata.js';
import { type ContentFile, type FileSource, readManifestList } from './manifests.js';
import { type PartitionValue, partitionColumns } from './partition-values.js';
import { visitManifests } from './reachable.js';

const SMALL_FILE_BYTES = 32 * 1024 * 1024;

/** The live files of a partition, or of several together. */
export class FileTally {
  readonly dataFileSizes: number[] = [];
  positionDeleteFiles = 0;
  equalityDeleteFiles = 0;
  /** Files of any kind below `SMALL_FILE_BYTES`. */
  smallFiles = 0;
  /** Of data and delete files. */
  bytes = 0;
  /** In data files, before deletes are applied. */
  records = 0;
  positionDeletes = 0;
  /** ORC and Avro files. */
  otherFormats = 0;
  fewestRecordsInAFile = Number.POSITIVE_INFINITY;

  get dataFiles(): number {
    return this.dataFileSizes.length;
  }

  get deleteFiles(): number {
    return this.positionDeleteFiles + this.equalityDeleteFiles;
  }

  add({ content, format, size, records }: ContentFile): void {
    if (format === 'ORC' || format === 'AVRO') this.otherFormats++;
    this.bytes += size;
    if (size < SMALL_FILE_BYTES) this.smallFiles++;
    if (content === 'equality-deletes') this.equalityDeleteFiles++;
    else if (content === 'position-deletes') {
      this.positionDeleteFiles++;
      this.positionDeletes += records;
    } else {
      this.dataFileSizes.push(size);
      this.records += records;
      this.fewestRecordsInAFile = Math.min(this.fewestRecordsInAFile, records);
    }
  }

  merge(other: FileTally): this {
    for (const size of other.dataFileSizes) this.dataFileSizes.push(size);
    this.positionDeleteFiles += other.positionDeleteFiles;
    this.equalityDeleteFiles += other.equalityDeleteFiles;
    this.smallFiles += other.smallFiles;
    this.otherFormats += other.otherFormats;
    this.bytes += other.bytes;
    this.records += other.records;
    this.positionDeletes += other.positionDeletes;
    this.fewestRecordsInAFile = Math.min(this.fewestRecordsInAFile, other.fewestRecordsInAFile);
    return this;
  }
}

export interface PartitionFiles {
  /** Unique in the table, and the same from one snapshot to the next. */
  readonly key: string;
  readonly values: readonly PartitionValue[];
  readonly files: FileTally;
}

export interface TableFiles {
  readonly manifests: number;
  readonly total: FileTally;
  /** In the order of their keys. An unpartitioned table with files has one, with no values. */
  readonly partitions: readonly PartitionFiles[];
}

/** Counts the current snapshot's files from its manifests. */
export async function measureTable(
  storage: FileSource,
  metadata: TableMetadata,
  { signal }: Cancellable = {},
): Promise<TableFiles> {
  const snapshot = currentSnapshot(metadata);
  const manifests = snapshot ? await readManifestList(storage, snapshot, { signal }) : [];
  const specs = new Map(metadata['partition-specs'].map((spec) => [spec['spec-id'], partitionColumns(metadata, spec)]));
  const partitions = new Map<string, PartitionFiles>();
  await visitManifests(storage, manifests, { signal }, (files, { specId = metadata['default-spec-id'] }) => {
    for (const file of files) {
      const key = `${specId}${stringifyJson(file.partition)}`;
      let partition = partitions.get(key);
      if (!partition) {
        const values = (specs.get(specId) ?? []).map((column, i) => ({ column, value: file.partition[i] ?? null }));
        // Format version 1 keeps a removed partition field, with the void transform.
        partition = { key, values: values.filter(({ column }) => column.transform !== 'void'), files: new FileTally() };
        partitions.set(key, partition);
      }
      partition.files.add(file);
    }
  });
  const sorted = [...partitions.values()].sort((a, b) => (a.key < b.key ? -1 : 1));
  const total = sorted.reduce((sum, { files }) => sum.merge(files), new FileTally());
  return { manifests: manifests.length, total, partitions: sorted };
}
