// Manifests and their lists with every field, for code that writes a snapshot. `manifests.ts` reads only what leads
// to the files, which is several times faster.
import { invalid } from '../../../model/errors.js';
import type { Cancellable } from '../../../storage/storage.js';
import { type Long, toLong } from '../values.js';
import { AvroReader, headerValue } from './avro.js';
import type { AvroRow, AvroValue } from './avro-schema.js';
import {
  type Content,
  checkAgainstList,
  checkAgainstSummary,
  contents,
  count,
  decoding,
  type FileSource,
  type Manifest,
  pathOf,
  type SnapshotFiles,
} from './manifests.js';

/** A value for each column, by field id. */
export type ByColumn<T> = readonly (readonly [id: number, value: T])[];

export interface ColumnStatistics {
  readonly columnSizes?: ByColumn<Long>;
  readonly valueCounts?: ByColumn<Long>;
  readonly nullCounts?: ByColumn<Long>;
  readonly nanCounts?: ByColumn<Long>;
  readonly lowerBounds?: ByColumn<Buffer>;
  readonly upperBounds?: ByColumn<Buffer>;
}

/** A data or delete file, or one deletion vector in a Puffin file. */
export interface TableFile extends ColumnStatistics {
  readonly content: Content;
  readonly path: string;
  /** In capitals: `PARQUET`, `AVRO`, `ORC` or `PUFFIN`. */
  readonly format: string;
  readonly specId: number;
  /** One value for each field of the spec. A decimal or a UUID is its bytes, and a date or a time a number. */
  readonly partition: readonly AvroValue[];
  readonly records: number;
  readonly size: number;
  readonly keyMetadata?: Buffer;
  readonly splitOffsets?: readonly Long[];
  readonly equalityIds?: readonly number[];
  readonly sortOrderId?: number;
  readonly firstRowId?: Long;
  /** The one data file whose rows this deletes. */
  readonly referencedFile?: string;
  /** Where a deletion vector lies in its file. */
  readonly vectorOffset?: number;
  readonly vectorSize?: number;
}

export const statuses = ['existing', 'added', 'deleted'] as const;

/** What a manifest leaves to be inherited from its list is filled in when it is read. */
export interface Entry {
  readonly status: (typeof statuses)[number];
  readonly snapshotId?: Long;
  /** Decides which deletes apply to the file. */
  readonly dataSequence?: Long;
  readonly fileSequence?: Long;
  readonly file: TableFile;
}

export interface LiveEntry extends Entry {
  readonly dataSequence: Long;
}

export interface PartitionSummary {
  readonly containsNull: boolean;
  readonly containsNan?: boolean;
  readonly lower?: Buffer;
  readonly upper?: Buffer;
}

export interface EntryCounts {
  readonly addedFiles: number;
  readonly existingFiles: number;
  readonly deletedFiles: number;
  readonly addedRows: number;
  readonly existingRows: number;
  readonly deletedRows: number;
}

export interface ListedManifest extends Manifest {
  readonly holdsDeletes: boolean;
  /** Absent until a new manifest is put in a list. */
  readonly sequence?: Long;
  readonly minSequence?: Long;
  readonly snapshotId?: Long;
  /** Format version 1 may leave these out. */
  readonly counts?: EntryCounts;
  readonly partitions?: readonly PartitionSummary[];
  readonly keyMetadata?: Buffer;
  readonly firstRowId?: Long;
}

/** The same for a file in every manifest. Deletion vectors share a path, and differ in their offsets. */
export function fileKey({ path, vectorOffset }: TableFile): string {
  return vectorOffset === undefined ? path : `${path}\0${vectorOffset}`;
}

/** The reserved ids of the two columns of a position delete file. */
export const DELETED_PATH_ID = 2147483546;
export const DELETED_POSITION_ID = 2147483545;
/**
 * DuckDB records the path's bounds under the id of the `_file` column. They matter, because after a change of spec it
 * files its deletes under another partition than their data file's.
 */
const FILE_COLUMN_ID = 2147483646;

export function columnValue<T>(values: ByColumn<T> | undefined, id: number): T | undefined {
  return values?.find(([each]) => each === id)?.[1];
}

/** The data file that a file of position deletes or a vector is about, if it is known to be about just one. */
export function onlyTarget(file: TableFile): string | undefined {
  if (file.content !== 'position-deletes') return undefined;
  if (file.referencedFile !== undefined) return file.referencedFile;
  const [lower, upper] = [file.lowerBounds, file.upperBounds].map(
    (bounds) => columnValue(bounds, DELETED_PATH_ID) ?? columnValue(bounds, FILE_COLUMN_ID),
  );
  return lower && upper?.equals(lower) ? lower.toString() : undefined;
}

const listReader = new AvroReader({
  ...{ 500: 'path', 501: 'length', 502: 'specId', 503: 'snapshotId', 507: 'partitions' },
  ...{ 504: 'addedFiles', 505: 'existingFiles', 506: 'deletedFiles' },
  ...{ 512: 'addedRows', 513: 'existingRows', 514: 'deletedRows' },
  ...{ 515: 'sequence', 516: 'minSequence', 517: 'content', 519: 'keyMetadata', 520: 'firstRowId' },
});
const entryReader = new AvroReader({
  ...{ 0: 'status', 1: 'snapshotId', 3: 'dataSequence', 4: 'fileSequence' },
  ...{ 134: 'content', 100: 'path', 101: 'format', 102: 'partition', 103: 'records', 104: 'size' },
  ...{ 108: 'columnSizes', 109: 'valueCounts', 110: 'nullCounts', 137: 'nanCounts' },
  ...{ 125: 'lowerBounds', 128: 'upperBounds', 131: 'keyMetadata', 132: 'splitOffsets', 135: 'equalityIds' },
  ...{ 140: 'sortOrderId', 142: 'firstRowId', 143: 'referencedFile', 144: 'vectorOffset', 145: 'vectorSize' },
});

type Value = AvroValue | undefined;
const isLong = (value: Value): value is Long => typeof value === 'number' || typeof value === 'bigint';
const isBytes = (value: Value): value is Buffer => Buffer.isBuffer(value);
const isList = (value: Value): value is readonly AvroValue[] => Array.isArray(value);
const longOf = (value: Value): Long | undefined => (isLong(value) ? value : undefined);
const bytesOf = (value: Value): Buffer | undefined => (isBytes(value) ? value : undefined);

function byColumn<T extends AvroValue>(pairs: Value, is: (value: Value) => value is T): ByColumn<T> | undefined {
  if (!isList(pairs)) return undefined;
  return pairs.filter((pair): pair is [number, T] => isList(pair) && typeof pair[0] === 'number' && is(pair[1]));
}

/** Early writers had no `contains_nan` between the first field and the bounds. */
function toSummary(fields: AvroValue): PartitionSummary {
  if (!isList(fields)) throw new TypeError('a partition summary is not a record');
  const containsNan = typeof fields[1] === 'boolean' ? fields[1] : undefined;
  return {
    containsNull: fields[0] !== false,
    containsNan,
    lower: bytesOf(fields.at(-2)),
    upper: bytesOf(fields.at(-1)),
  };
}

function toCounts(row: AvroRow): EntryCounts | undefined {
  const of = (name: keyof EntryCounts): number => count(row[name]) ?? Number.NaN;
  const files = { addedFiles: of('addedFiles'), existingFiles: of('existingFiles'), deletedFiles: of('deletedFiles') };
  const counts = {
    ...files,
    addedRows: of('addedRows'),
    existingRows: of('existingRows'),
    deletedRows: of('deletedRows'),
  };
  return Object.values(counts).some(Number.isNaN) ? undefined : counts;
}

function toListed(row: AvroRow): ListedManifest {
  const counts = toCounts(row);
  return {
    path: pathOf(row),
    length: count(row.length),
    specId: count(row.specId),
    liveFiles: counts && counts.addedFiles + counts.existingFiles,
    addedFiles: counts?.addedFiles,
    removedFiles: counts?.deletedFiles,
    holdsDeletes: row.content === 1,
    sequence: longOf(row.sequence) ?? 0,
    minSequence: longOf(row.minSequence) ?? 0,
    snapshotId: longOf(row.snapshotId),
    counts,
    partitions: isList(row.partitions) ? row.partitions.map(toSummary) : undefined,
    keyMetadata: bytesOf(row.keyMetadata),
    firstRowId: longOf(row.firstRowId),
  };
}

function toFile(row: AvroRow, specId: number, firstRowId: Long | undefined): TableFile {
  const content = contents[count(row.content) ?? 0];
  if (!content) throw new TypeError('an entry is of an unknown kind');
  return {
    content,
    path: pathOf(row),
    format: String(row.format).toUpperCase(),
    specId,
    partition: isList(row.partition) ? row.partition : [],
    records: count(row.records) ?? 0,
    size: count(row.size) ?? 0,
    columnSizes: byColumn(row.columnSizes, isLong),
    valueCounts: byColumn(row.valueCounts, isLong),
    nullCounts: byColumn(row.nullCounts, isLong),
    nanCounts: byColumn(row.nanCounts, isLong),
    lowerBounds: byColumn(row.lowerBounds, isBytes),
    upperBounds: byColumn(row.upperBounds, isBytes),
    keyMetadata: bytesOf(row.keyMetadata),
    splitOffsets: isList(row.splitOffsets) ? row.splitOffsets.filter(isLong) : undefined,
    equalityIds: isList(row.equalityIds) ? row.equalityIds.map(Number) : undefined,
    sortOrderId: count(row.sortOrderId),
    firstRowId,
    referencedFile: typeof row.referencedFile === 'string' ? row.referencedFile : undefined,
    vectorOffset: count(row.vectorOffset),
    vectorSize: count(row.vectorSize),
  };
}

/** A snapshot's manifests, with all that a later list must say of them again. */
export async function readListedManifests(
  storage: FileSource,
  snapshot: SnapshotFiles,
  options?: Cancellable,
): Promise<ListedManifest[]> {
  const location = snapshot['manifest-list'];
  if (location === undefined) {
    if (!snapshot.manifests) throw invalid('A snapshot has neither a manifest list nor manifests');
    return snapshot.manifests.map((path) => ({ path, holdsDeletes: false, sequence: 0, minSequence: 0 }));
  }
  const bytes = await storage.read(location, options);
  return decoding('manifest list', location, async () => {
    const manifests = await listReader.read(bytes, toListed);
    await checkAgainstSummary(bytes, manifests, snapshot.summary);
    return manifests;
  });
}

/** The files that a manifest adds or keeps, with their sequence numbers and first row ids. */
export async function readLiveEntries(
  storage: FileSource,
  manifest: ListedManifest,
  options?: Cancellable,
): Promise<LiveEntry[]> {
  const bytes = await storage.read(manifest.path, options);
  return decoding('manifest', manifest.path, async () => {
    const specId = manifest.specId ?? Number(headerValue(bytes, 'partition-spec-id') ?? 0);
    let nextRowId = manifest.firstRowId;
    const rowIdOf = (row: AvroRow): Long | undefined => {
      if (nextRowId === undefined) return undefined;
      if (isLong(row.firstRowId)) return row.firstRowId;
      const first = nextRowId;
      nextRowId = toLong(BigInt(first) + BigInt(count(row.records) ?? 0));
      return first;
    };
    const entries = await entryReader.read(bytes, (row): LiveEntry | undefined => {
      const status = statuses[count(row.status) ?? -1];
      if (!status) throw new TypeError('an entry is of an unknown kind');
      if (status === 'deleted') return undefined;
      // A manifest of format version 1 has the sequence number 0, and so have all its files.
      const inherited = status === 'added' || manifest.sequence === 0 ? manifest.sequence : undefined;
      const dataSequence = longOf(row.dataSequence) ?? inherited;
      if (dataSequence === undefined) throw new TypeError('an entry that was carried over has no sequence number');
      return {
        status,
        snapshotId: longOf(row.snapshotId) ?? manifest.snapshotId,
        dataSequence,
        fileSequence: longOf(row.fileSequence) ?? inherited,
        file: toFile(row, specId, rowIdOf(row)),
      };
    });
    const live = entries.filter((entry) => entry !== undefined);
    checkAgainstList(manifest, bytes.length, live.length, entries.length - live.length);
    return live;
  });
}
