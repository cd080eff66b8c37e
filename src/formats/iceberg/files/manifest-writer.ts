import { currentSchema, type FormatVersion, type Schema, type Snapshot, type TableMetadata } from '../metadata.js';
import { fieldsById } from '../schema.js';
import { schemaText } from '../serialize.js';
import type { Long } from '../values.js';
import { encodeAvro, field, optional, record } from './avro-writer.js';
import { compareBounds } from './bounds.js';
import { type ByColumn, type Entry, type EntryCounts, type ListedManifest, statuses } from './entries.js';
import { contents } from './manifests.js';
import { avroTypeOf, findSpec, partitionOf, summarize, typedPartitionColumns } from './partition-fields.js';

/** Format version 1 requires a block size, which nothing reads. */
const BLOCK_SIZE = 64 * 1024 * 1024;

const when = (condition: boolean, ...fields: object[]): object[] => (condition ? fields : []);
const listOf = (id: number, items: unknown): object => ({ type: 'array', items, 'element-id': id });

function mapOf(keyId: number, valueType: string): object {
  const fields = [field(keyId, 'key', 'int'), field(keyId + 1, 'value', valueType)];
  return { type: 'array', logicalType: 'map', items: record(`k${keyId}_v${keyId + 1}`, fields) };
}

function entrySchema(version: FormatVersion, partitionFields: readonly object[]): object {
  const file = record('r2', [
    ...when(version > 1, field(134, 'content', 'int')),
    field(100, 'file_path', 'string'),
    field(101, 'file_format', 'string'),
    field(102, 'partition', record('r102', partitionFields)),
    field(103, 'record_count', 'long'),
    field(104, 'file_size_in_bytes', 'long'),
    ...when(version === 1, field(105, 'block_size_in_bytes', 'long')),
    optional(108, 'column_sizes', mapOf(117, 'long')),
    optional(109, 'value_counts', mapOf(119, 'long')),
    optional(110, 'null_value_counts', mapOf(121, 'long')),
    optional(137, 'nan_value_counts', mapOf(138, 'long')),
    optional(125, 'lower_bounds', mapOf(126, 'bytes')),
    optional(128, 'upper_bounds', mapOf(129, 'bytes')),
    optional(131, 'key_metadata', 'bytes'),
    optional(132, 'split_offsets', listOf(133, 'long')),
    ...when(version > 1, optional(135, 'equality_ids', listOf(136, 'int'))),
    optional(140, 'sort_order_id', 'int'),
    ...when(version > 2, optional(142, 'first_row_id', 'long')),
    ...when(version > 1, optional(143, 'referenced_data_file', 'string')),
    ...when(version > 2, optional(144, 'content_offset', 'long'), optional(145, 'content_size_in_bytes', 'long')),
  ]);
  return record('manifest_entry', [
    field(0, 'status', 'int'),
    (version === 1 ? field : optional)(1, 'snapshot_id', 'long'),
    ...when(version > 1, optional(3, 'sequence_number', 'long'), optional(4, 'file_sequence_number', 'long')),
    field(2, 'data_file', file),
  ]);
}

function listSchema(version: FormatVersion): object {
  const summary = record('r508', [
    field(509, 'contains_null', 'boolean'),
    optional(518, 'contains_nan', 'boolean'),
    optional(510, 'lower_bound', 'bytes'),
    optional(511, 'upper_bound', 'bytes'),
  ]);
  const counted = version === 1 ? optional : field;
  return record('manifest_file', [
    field(500, 'manifest_path', 'string'),
    field(501, 'manifest_length', 'long'),
    field(502, 'partition_spec_id', 'int'),
    ...when(version > 1, field(517, 'content', 'int')),
    ...when(version > 1, field(515, 'sequence_number', 'long'), field(516, 'min_sequence_number', 'long')),
    field(503, 'added_snapshot_id', 'long'),
    counted(504, 'added_files_count', 'int'),
    counted(505, 'existing_files_count', 'int'),
    counted(506, 'deleted_files_count', 'int'),
    counted(512, 'added_rows_count', 'long'),
    counted(513, 'existing_rows_count', 'long'),
    counted(514, 'deleted_rows_count', 'long'),
    optional(507, 'partitions', listOf(508, summary)),
    optional(519, 'key_metadata', 'bytes'),
    ...when(version > 2, optional(520, 'first_row_id', 'long')),
  ]);
}

/** Avro allows only letters, digits and `_` in a name. Readers match fields by id. */
function avroName(name: string): string {
  return name.replace(/^\d|\W/g, (sign) => `_x${sign.charCodeAt(0).toString(16).toUpperCase()}`);
}

const pairs = <T>(values: ByColumn<T> | undefined): object[] | undefined =>
  values?.map(([key, value]) => ({ key, value }));

function toRecord({ file, ...entry }: Entry, partition: object): object {
  return {
    status: statuses.indexOf(entry.status),
    snapshot_id: entry.snapshotId,
    sequence_number: entry.dataSequence,
    file_sequence_number: entry.fileSequence,
    data_file: {
      content: contents.indexOf(file.content),
      file_path: file.path,
      file_format: file.format,
      partition,
      record_count: file.records,
      file_size_in_bytes: file.size,
      block_size_in_bytes: BLOCK_SIZE,
      column_sizes: pairs(file.columnSizes),
      value_counts: pairs(file.valueCounts),
      null_value_counts: pairs(file.nullCounts),
      nan_value_counts: pairs(file.nanCounts),
      lower_bounds: pairs(file.lowerBounds),
      upper_bounds: pairs(file.upperBounds),
      key_metadata: file.keyMetadata,
      split_offsets: file.splitOffsets,
      equality_ids: file.equalityIds,
      sort_order_id: file.sortOrderId,
      first_row_id: file.firstRowId,
      referenced_data_file: file.referencedFile,
      content_offset: file.vectorOffset,
      content_size_in_bytes: file.vectorSize,
    },
  };
}

function countEntries(entries: readonly Entry[]): EntryCounts {
  const counts = { addedFiles: 0, existingFiles: 0, deletedFiles: 0, addedRows: 0, existingRows: 0, deletedRows: 0 };
  for (const { status, file } of entries) {
    counts[`${status}Files`]++;
    counts[`${status}Rows`] += file.records;
  }
  return counts;
}

/** A reader may bind the spec to the schema in the header, so that must have every source column. */
function schemaFor(metadata: TableMetadata, sources: readonly number[]): Schema {
  const fits = (schema: Schema): boolean => sources.every((id) => fieldsById(schema).has(id));
  return [...metadata.schemas, currentSchema(metadata)].findLast(fits) ?? currentSchema(metadata);
}

/** One manifest, and what its list says of it. The entries share a spec, and are all data or all deletes. */
export async function encodeManifest(
  metadata: TableMetadata,
  path: string,
  snapshotId: Long,
  entries: readonly [Entry, ...Entry[]],
): Promise<{ bytes: Buffer; manifest: ListedManifest }> {
  const version = metadata['format-version'];
  const { specId, content } = entries[0].file;
  const { fields } = findSpec(metadata, specId);
  const columns = typedPartitionColumns(metadata, specId);
  const names = columns.map(({ name }) => avroName(name));
  const sources = fields.map((each) => each['source-id']);
  const schema = schemaFor(metadata, sources);
  const header = {
    schema: schemaText(schema),
    'schema-id': String(schema['schema-id']),
    'partition-spec': JSON.stringify(fields),
    'partition-spec-id': String(specId),
    'format-version': String(version),
    ...(version > 1 && { content: content === 'data' ? 'data' : 'deletes' }),
  };
  const rows = entries.map((entry) => ({ entry, values: partitionOf(columns, entry.file) }));
  const partitionFields = columns.map((column) => optional(column.id, avroName(column.name), avroTypeOf(column)));
  const bytes = await encodeAvro(entrySchema(version, partitionFields), header, rows, ({ entry, values }) =>
    toRecord(entry, Object.fromEntries(names.map((name, i) => [name, values[i]]))),
  );
  const counts = countEntries(entries);
  const sequences = entries.flatMap(({ status, dataSequence }) => (status === 'deleted' ? [] : (dataSequence ?? [])));
  const manifest = {
    path,
    length: bytes.length,
    specId,
    liveFiles: counts.addedFiles + counts.existingFiles,
    removedFiles: counts.deletedFiles,
    holdsDeletes: content !== 'data',
    minSequence: sequences.sort(compareBounds)[0],
    snapshotId,
    counts,
    partitions: columns.map((column, i) =>
      summarize(
        column,
        rows.map(({ values }) => values[i] ?? null),
      ),
    ),
  };
  return { bytes, manifest };
}

/** A manifest with no sequence number yet takes the snapshot's. */
export function encodeManifestList(
  version: FormatVersion,
  snapshot: Snapshot,
  manifests: readonly ListedManifest[],
): Promise<Buffer> {
  const sequence = snapshot['sequence-number'] ?? 0;
  const header = {
    'snapshot-id': String(snapshot['snapshot-id']),
    'parent-snapshot-id': String(snapshot['parent-snapshot-id'] ?? null),
    'format-version': String(version),
    ...(version > 1 && { 'sequence-number': String(sequence) }),
    ...(version > 2 && { 'first-row-id': String(snapshot['first-row-id']) }),
  };
  return encodeAvro(listSchema(version), header, manifests, ({ counts, ...manifest }) => ({
    manifest_path: manifest.path,
    manifest_length: manifest.length,
    partition_spec_id: manifest.specId,
    content: Number(manifest.holdsDeletes),
    sequence_number: manifest.sequence ?? sequence,
    min_sequence_number: manifest.minSequence ?? sequence,
    added_snapshot_id: manifest.snapshotId,
    added_files_count: counts?.addedFiles,
    existing_files_count: counts?.existingFiles,
    deleted_files_count: counts?.deletedFiles,
    added_rows_count: counts?.addedRows,
    existing_rows_count: counts?.existingRows,
    deleted_rows_count: counts?.deletedRows,
    partitions: manifest.partitions?.map(({ containsNull, containsNan, lower, upper }) => ({
      contains_null: containsNull,
      contains_nan: containsNan,
      lower_bound: lower,
      upper_bound: upper,
    })),
    key_metadata: manifest.keyMetadata,
    first_row_id: manifest.firstRowId,
  }));
}
