// Table metadata as immutable values. Fields are named as in the Iceberg specification and in the files.
import { invalid } from '../../model/errors.js';
import type { Properties } from '../../model/properties.js';
import type { Long } from './values.js';

export const MAIN_BRANCH = 'main';
export const FIRST_PARTITION_FIELD_ID = 1000;

export type FormatVersion = 1 | 2 | 3;

/** A primitive type is text such as `long` or `decimal(9, 2)`. */
export type Type = string | StructType | ListType | MapType;

export interface StructField {
  readonly id: number;
  readonly name: string;
  readonly required: boolean;
  readonly type: Type;
  readonly doc?: string;
  readonly 'initial-default'?: unknown;
  readonly 'write-default'?: unknown;
}

interface StructType {
  readonly type: 'struct';
  readonly fields: readonly StructField[];
}

interface ListType {
  readonly type: 'list';
  readonly 'element-id': number;
  readonly element: Type;
  readonly 'element-required': boolean;
}

interface MapType {
  readonly type: 'map';
  readonly 'key-id': number;
  readonly key: Type;
  readonly 'value-id': number;
  readonly value: Type;
  readonly 'value-required': boolean;
}

export interface Schema extends StructType {
  readonly 'schema-id': number;
  readonly 'identifier-field-ids'?: readonly number[];
}

export interface PartitionField {
  readonly name: string;
  readonly transform: string;
  readonly 'source-id': number;
  readonly 'field-id': number;
}

export interface PartitionSpec {
  readonly 'spec-id': number;
  readonly fields: readonly PartitionField[];
}

export interface SortField {
  readonly transform: string;
  readonly 'source-id': number;
  readonly direction: 'asc' | 'desc';
  readonly 'null-order': 'nulls-first' | 'nulls-last';
}

export interface SortOrder {
  readonly 'order-id': number;
  readonly fields: readonly SortField[];
}

export interface Snapshot {
  /** Absent, which means 0, in a snapshot written under format version 1. */
  readonly 'sequence-number'?: Long;
  readonly 'snapshot-id': Long;
  readonly 'parent-snapshot-id'?: Long;
  readonly 'timestamp-ms': number;
  readonly summary?: Properties;
  /** A snapshot has this or, if written under format version 1, perhaps `manifests`. */
  readonly 'manifest-list'?: string;
  readonly manifests?: readonly string[];
  readonly 'schema-id'?: number;
  readonly 'first-row-id'?: Long;
  readonly 'added-rows'?: Long;
  readonly 'key-id'?: string;
}

export interface SnapshotRef {
  readonly 'snapshot-id': Long;
  readonly type: 'branch' | 'tag';
  readonly 'min-snapshots-to-keep'?: number;
  readonly 'max-snapshot-age-ms'?: Long;
  readonly 'max-ref-age-ms'?: Long;
}

interface SnapshotLogEntry {
  readonly 'timestamp-ms': number;
  readonly 'snapshot-id': Long;
}

interface MetadataLogEntry {
  readonly 'timestamp-ms': number;
  readonly 'metadata-file': string;
}

interface PartitionStatisticsFile {
  readonly 'snapshot-id': Long;
  readonly 'statistics-path': string;
  readonly 'file-size-in-bytes': Long;
}

export interface StatisticsFile extends PartitionStatisticsFile {
  readonly 'file-footer-size-in-bytes': Long;
  readonly 'key-metadata'?: string;
  readonly 'blob-metadata': readonly {
    readonly type: string;
    readonly 'snapshot-id': Long;
    readonly 'sequence-number': Long;
    readonly fields: readonly number[];
    readonly properties?: Properties;
  }[];
}

export interface EncryptedKey {
  readonly 'key-id': string;
  readonly 'encrypted-key-metadata': string;
  readonly 'encrypted-by-id'?: string;
  readonly properties?: Properties;
}

/** One shape for every format version. The current snapshot is the one that `refs.main` names. */
export interface TableMetadata {
  readonly 'format-version': FormatVersion;
  readonly 'table-uuid': string;
  readonly location: string;
  readonly 'last-sequence-number': Long;
  readonly 'last-updated-ms': number;
  readonly 'last-column-id': number;
  readonly 'current-schema-id': number;
  readonly schemas: readonly Schema[];
  readonly 'default-spec-id': number;
  readonly 'partition-specs': readonly PartitionSpec[];
  readonly 'last-partition-id': number;
  readonly 'default-sort-order-id': number;
  readonly 'sort-orders': readonly SortOrder[];
  readonly properties: Properties;
  readonly 'next-row-id': Long;
  readonly 'encryption-keys': readonly EncryptedKey[];
  readonly refs: Readonly<Record<string, SnapshotRef>>;
  readonly snapshots: readonly Snapshot[];
  readonly statistics: readonly StatisticsFile[];
  readonly 'partition-statistics': readonly PartitionStatisticsFile[];
  readonly 'snapshot-log': readonly SnapshotLogEntry[];
  readonly 'metadata-log': readonly MetadataLogEntry[];
}

export function toFormatVersion(version: number | string): FormatVersion {
  const number = Number(version);
  if (number === 1 || number === 2 || number === 3) return number;
  throw invalid(`Unsupported format version: v${version} (supported: v1, v2 and v3)`);
}

function found<T>(value: T | undefined, what: string, id: number): T {
  if (value === undefined)
    throw invalid(id < 0 ? `The table has no ${what}` : `Cannot find the ${what}, with id ${id}`);
  return value;
}

export function currentSchema({ schemas, 'current-schema-id': id }: TableMetadata): Schema {
  const schema = schemas.find((each) => each['schema-id'] === id);
  return found(schema, 'current schema', id);
}

export function defaultSpec({ 'partition-specs': specs, 'default-spec-id': id }: TableMetadata): PartitionSpec {
  const spec = specs.find((each) => each['spec-id'] === id);
  return found(spec, 'default partition spec', id);
}

export function defaultSortOrder({ 'sort-orders': orders, 'default-sort-order-id': id }: TableMetadata): SortOrder {
  const order = orders.find((each) => each['order-id'] === id);
  return found(order, 'default sort order', id);
}

export function findSnapshot(metadata: TableMetadata, id: Long | undefined): Snapshot | undefined {
  return id === undefined ? undefined : metadata.snapshots.findLast((snapshot) => snapshot['snapshot-id'] === id);
}

export function currentSnapshot(metadata: TableMetadata): Snapshot | undefined {
  return findSnapshot(metadata, metadata.refs[MAIN_BRANCH]?.['snapshot-id']);
}
