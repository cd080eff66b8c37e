// A snapshot's files by partition, and which delete files apply to which data files.
import { setImmediate } from 'node:timers/promises';
import {
  columnValue,
  DELETED_PATH_ID,
  type ListedManifest,
  type LiveEntry,
  onlyTarget,
  readListedManifests,
  readLiveEntries,
  type TableFile,
} from '../../../formats/iceberg/files/entries.js';
import type { FileSource } from '../../../formats/iceberg/files/manifests.js';
import { partitionKey, typedPartitionColumns } from '../../../formats/iceberg/files/partition-fields.js';
import { currentSnapshot, type TableMetadata } from '../../../formats/iceberg/metadata.js';
import type { Long } from '../../../formats/iceberg/values.js';
import { forEachInParallel } from '../../../support/parallel.js';

const PARALLEL_READS = 16;
const FILES_BETWEEN_PAUSES = 20_000;

export interface LiveFile extends TableFile {
  readonly sequence: Long;
  readonly partitionKey: string;
  /** For equality deletes of an unpartitioned spec, which apply in every partition. */
  readonly global?: boolean;
  /** For position deletes: the one data file that they name, or else the lowest and highest path, where known. */
  readonly target?: string;
  readonly paths?: readonly [lower?: Buffer, upper?: Buffer];
}

export interface Partition {
  readonly data: LiveFile[];
  /** Those that may name any data file of the partition. */
  readonly positionDeletes: LiveFile[];
  readonly equalityDeletes: LiveFile[];
}

export const isVector = ({ format }: TableFile): boolean => format === 'PUFFIN';

/** Those of the position delete files that may name one of the data files, by their ages and the bounds of their paths. */
function mayName(deletes: readonly LiveFile[], data: readonly LiveFile[]): LiveFile[] {
  if (deletes.length === 0) return [];
  const sorted = data
    .map(({ path, sequence }) => ({ path: Buffer.from(path), sequence }))
    .sort((a, b) => a.path.compare(b.path));
  const firstFrom = (lower: Buffer): number => {
    let [low, high] = [0, sorted.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sorted[middle]?.path.compare(lower) === -1) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  return deletes.filter(({ sequence, paths }) => {
    const [lower, upper] = paths ?? [];
    for (let i = lower ? firstFrom(lower) : 0; ; i++) {
      const file = sorted[i];
      if (!file || (upper && file.path.compare(upper) > 0)) return false;
      if (file.sequence <= sequence) return true;
    }
  });
}

function oldest(sequences: readonly Long[]): Long {
  let least: Long = Number.POSITIVE_INFINITY;
  for (const sequence of sequences) if (sequence < least) least = sequence;
  return least;
}

export class LiveFiles {
  readonly manifests: readonly ListedManifest[];
  readonly partitions = new Map<string, Partition>();
  /** By path. */
  readonly data = new Map<string, LiveFile>();
  /** Data files that the table lists more than once. Their rows count twice, so they are left alone. */
  readonly repeated = new Set<string>();
  readonly #targeted = new Map<string, LiveFile[]>();
  readonly #global: LiveFile[] = [];

  constructor(manifests: readonly ListedManifest[]) {
    this.manifests = manifests;
  }

  add(file: LiveFile): void {
    const partition = this.partitions.get(file.partitionKey) ?? { data: [], positionDeletes: [], equalityDeletes: [] };
    this.partitions.set(file.partitionKey, partition);
    if (file.content === 'data') {
      if (this.data.has(file.path)) this.repeated.add(file.path);
      this.data.set(file.path, file);
      partition.data.push(file);
    } else if (file.content === 'equality-deletes') (file.global ? this.#global : partition.equalityDeletes).push(file);
    else if (file.target === undefined) partition.positionDeletes.push(file);
    else this.#targeted.set(file.target, [...(this.#targeted.get(file.target) ?? []), file]);
  }

  /** The delete files that may apply to any of some data files of one partition. */
  deletesOf(files: readonly LiveFile[]): LiveFile[] {
    const partition = this.partitions.get(files[0]?.partitionKey ?? '');
    if (!partition) return [];
    const first = oldest(files.map(({ sequence }) => sequence));
    return [
      ...files.flatMap((data) => this.#targeted.get(data.path)?.filter((each) => each.sequence >= data.sequence) ?? []),
      ...mayName(partition.positionDeletes, files),
      ...[...partition.equalityDeletes, ...this.#global].filter(({ sequence }) => sequence > first),
    ];
  }

  /**
   * The delete files that apply to nothing once the files in `replaced` have given way to new ones, which have the
   * sequence number `sequence` and no position deletes.
   */
  needlessDeletes(replaced: ReadonlySet<string>, sequence: Long): LiveFile[] {
    const stays = ({ path }: LiveFile): boolean => !replaced.has(path);
    const needless: LiveFile[][] = [];
    const firsts: Long[] = [];
    for (const { data, positionDeletes, equalityDeletes } of this.partitions.values()) {
      const first = oldest(data.map((file) => (stays(file) ? file.sequence : sequence)));
      firsts.push(first);
      needless.push(equalityDeletes.filter((each) => each.sequence <= first));
      const needed = new Set(mayName(positionDeletes, data.filter(stays)));
      needless.push(positionDeletes.filter((each) => !needed.has(each)));
    }
    const firstOfAll = oldest(firsts);
    needless.push(this.#global.filter((each) => each.sequence <= firstOfAll));
    for (const [path, deletes] of this.#targeted)
      if (replaced.has(path) || !this.data.has(path)) needless.push(deletes);
    return needless.flat();
  }
}

/** Keeps no column statistics, which would be most of the memory. */
function toLiveFiles(metadata: TableMetadata, entries: readonly LiveEntry[]): LiveFile[] {
  const specId = entries[0]?.file.specId;
  const columns = specId === undefined ? [] : typedPartitionColumns(metadata, specId);
  const global = columns.every(({ transform }) => transform === 'void');
  return entries.map(({ dataSequence: sequence, file: whole }) => {
    const { columnSizes, valueCounts, nullCounts, nanCounts, lowerBounds, upperBounds, splitOffsets, ...file } = whole;
    const live = { sequence, partitionKey: partitionKey(columns, whole), ...file };
    if (file.content === 'data') return live;
    const paths = [columnValue(lowerBounds, DELETED_PATH_ID), columnValue(upperBounds, DELETED_PATH_ID)] as const;
    return { global, target: onlyTarget(whole), paths, ...live };
  });
}

/** Reads one table's current files again and again, each time opening only the manifests that are new. */
export class LiveFileReader {
  readonly #storage: FileSource;
  readonly #signal: AbortSignal;
  #known = new Map<string, readonly LiveFile[]>();

  constructor(storage: FileSource, signal: AbortSignal) {
    this.#storage = storage;
    this.#signal = signal;
  }

  async read(metadata: TableMetadata): Promise<LiveFiles> {
    const options = { signal: this.#signal };
    const snapshot = currentSnapshot(metadata);
    const manifests = snapshot ? await readListedManifests(this.#storage, snapshot, options) : [];
    const read: (readonly LiveFile[])[] = [];
    const known = new Map<string, readonly LiveFile[]>();
    await forEachInParallel(manifests.entries(), PARALLEL_READS, async ([i, manifest]) => {
      // The same manifest can be given row ids by a later list.
      const key = `${manifest.firstRowId} ${manifest.path}`;
      const files =
        this.#known.get(key) ?? toLiveFiles(metadata, await readLiveEntries(this.#storage, manifest, options));
      known.set(key, files);
      read[i] = files;
    });
    this.#known = known;
    const live = new LiveFiles(manifests);
    let added = 0;
    for (const files of read) {
      for (const file of files) {
        live.add(file);
        if (++added % FILES_BETWEEN_PAUSES === 0) await setImmediate();
      }
    }
    return live;
  }
}
