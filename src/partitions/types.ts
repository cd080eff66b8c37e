import type { PartitionValue } from '../formats/hive/names.js';
import type { Caller } from '../model/caller.js';
import type { Name } from '../model/names.js';
import type { Properties } from '../model/properties.js';

export const DEFAULT_PAGE_SIZE = 1000;
export const MAX_PAGE_SIZE = 10_000;
export const MAX_REPAIR_ROWS = 10_000;

/** Unescaped values by partition key, in any order and letter case. Null and the null names all mean null. */
export type PartitionSpec = Readonly<Record<string, PartitionValue>>;

/** Null is unknown. */
export interface PartitionStatistics {
  readonly files: number | null;
  readonly bytes: number | null;
  readonly rows: number | null;
  /** Epoch milliseconds. */
  readonly lastFileAt: number | null;
}

export interface Partition {
  /** `k1=v1/k2=v2`, escaped, in either layout. */
  readonly name: string;
  /** Raw values in the order of the table's keys. */
  readonly values: readonly PartitionValue[];
  /** Below the table's location, as it was found. Absent if the partition has a location of its own. */
  readonly directory?: string;
  readonly location: string;
  /** Absent unless its files are written differently from the table's. */
  readonly format?: string;
  /** Hive calls them parameters. */
  readonly properties: Properties;
  /** What only the protocol that registered it reads. */
  readonly data?: string;
  readonly statistics: PartitionStatistics;
  readonly createdAt: number;
  /** A writer has said that the partition is complete. */
  readonly done: boolean;
}

/** A partition to register, or the new state of one. */
export interface PartitionDraft extends Partial<Pick<Partition, 'format' | 'properties' | 'data' | 'statistics'>> {
  readonly spec: PartitionSpec;
  /** Anywhere under the server's roots. The default is the directory that the values spell, below the table. */
  readonly location?: string;
  readonly createdAt?: number;
}

export interface RegisterOptions {
  /** Without it, a partition that exists or is given twice is `already-exists`, and nothing changes. */
  readonly ifNotExists?: boolean;
  /**
   * An engine is writing these partitions. Their directories in the table's location are made, since Trino fails
   * without one. One that still holds the files of a dropped partition is a `conflict`, since those rows would be back.
   */
  readonly forWriting?: boolean;
}

export interface ScanOptions {
  /** In the grammar of Hive's `get_partitions_by_filter`. */
  readonly hiveFilter?: string;
  /** Any subset of the keys, compared as written: `1` does not find `01`. */
  readonly spec?: PartitionSpec;
  /** Only the partitions that have a location or a format of their own. */
  readonly ownOnly?: boolean;
  readonly limit?: number;
}

export interface ListOptions {
  /** Typed SQL over the partition keys. */
  readonly where?: string;
  /** Any subset of the keys, compared by type: `1` finds `01`. */
  readonly spec?: PartitionSpec;
  /** Only partitions whose `name` starts with this. */
  readonly namePrefix?: string;
  /** 1 to 10,000. The default is 1,000. */
  readonly limit?: number;
  readonly pageToken?: string;
  /** Carry on after the token even if the page before has changed, for clients that cannot start again. */
  readonly allowChanges?: boolean;
}

export interface PartitionPage {
  readonly partitions: readonly Partition[];
  /** Null on the last page. Every page before it is full. */
  readonly nextPageToken: string | null;
}

export interface AddOptions {
  /** Without it, a partition that exists or is given twice is `already-exists`, and nothing changes. */
  readonly ifNotExists?: boolean;
  /** For any of the given partitions, new or not. A null field leaves the stored one alone. */
  readonly statistics?: readonly (PartitionStatistics & { readonly spec: PartitionSpec })[];
  /** Otherwise counts are added and the later time is kept. An unknown count of an existing partition stays unknown. */
  readonly replaceStatistics?: boolean;
}

export interface DropOptions {
  /** Without it, a spec that matches nothing is `not-found`, and nothing changes. */
  readonly ifExists?: boolean;
  /** Lets a spec name only some of the keys, to drop all that has those values. */
  readonly partial?: boolean;
  /** Deletes their files before the call returns, unless a drop of the table would keep them. Not with `partial`. */
  readonly deleteFiles?: boolean;
}

export const REPAIR_TARGETS = ['PARTITIONS', 'STATISTICS'] as const;
export const REPAIR_MODES = ['ADD', 'DROP', 'SYNC'] as const;
export type RepairMode = (typeof REPAIR_MODES)[number];

export interface RepairRow {
  /** The partition's name, or the path below the table of what was skipped. */
  readonly partition: string;
  readonly action: 'ADD' | 'DROP' | 'SKIP' | 'UPDATE';
  readonly status: 'DRY_RUN' | 'REGISTERED' | 'UNREGISTERED' | 'UPDATED' | 'SKIPPED';
  readonly detail: string | null;
}

export interface RepairProgress {
  readonly phase: 'scan' | 'compare';
  readonly done: number;
  readonly total: number;
}

export interface RepairOptions {
  /** The default is `PARTITIONS`. */
  readonly target?: (typeof REPAIR_TARGETS)[number];
  /** The default is `ADD`. */
  readonly mode?: RepairMode;
  /** A partial spec such as `dt=2026-01-01`. */
  readonly scope?: string;
  /** The default is true. */
  readonly dryRun?: boolean;
  /** Of the table that the caller saw. */
  readonly id?: number;
  /** That of a dry run. If the changes would now be others, it is a `conflict`, and none is made. */
  readonly plan?: string;
  /** The caller already holds the table's lock, so the repair must not take it. */
  readonly lockHeld?: boolean;
  /** How long an applied repair waits for the lock. The default is 10 seconds. */
  readonly lockWaitMs?: number;
  /** Receives every row, in batches, and the result then holds none. */
  readonly onRows?: (rows: readonly RepairRow[]) => void | Promise<void>;
  readonly onProgress?: (progress: RepairProgress) => void;
}

interface RepairTotals {
  /** Partitions on storage, or for `STATISTICS` the partitions that were measured. */
  readonly found: number;
  readonly added: number;
  readonly dropped: number;
  readonly updated: number;
  readonly skipped: number;
}

export interface RepairResult {
  readonly dryRun: boolean;
  /** Stands for the changes of a dry run of the target `PARTITIONS`. */
  readonly plan?: string;
  /** At most 10,000. A warning says when there were more. */
  readonly rows: readonly RepairRow[];
  /** Exact, however many rows are shown. */
  readonly totals: RepairTotals;
  readonly warnings: readonly string[];
}

/**
 * The registered partitions of format tables. A table of another format, without partition keys, or whose partitions
 * are not managed is `unsupported`. Errors about one partition have the subject kind `partition`.
 */
export interface Partitions {
  /** In the order of the keys' types, with null first. */
  list(caller: Caller, table: Name, options?: ListOptions): Promise<PartitionPage>;
  /**
   * All that match, in the order of `list`, some at a time. A partition that is added, dropped or renamed meanwhile may
   * or may not be among them.
   */
  scan(caller: Caller, table: Name, options?: ScanOptions): AsyncIterable<Partition[]>;
  /** The names of what `scan` gives, at less cost. */
  scanNames(caller: Caller, table: Name, options?: ScanOptions): AsyncIterable<string[]>;
  /** Those that exist, by exact raw values, in the order asked. A string is a partition's name. */
  get(caller: Caller, table: Name, specs: readonly (PartitionSpec | string)[]): Promise<Partition[]>;
  /** One transaction. Answers with the given specs. Makes no directory. */
  add(
    caller: Caller,
    table: Name,
    specs: readonly PartitionSpec[],
    options?: AddOptions,
  ): Promise<{ created: PartitionSpec[]; existed: PartitionSpec[] }>;
  /**
   * Answers for each draft with the new partition, or with undefined if it existed. It is one transaction, or with both
   * options one for each thousand.
   */
  register(
    caller: Caller,
    table: Name,
    drafts: readonly PartitionDraft[],
    options?: RegisterOptions,
  ): Promise<(Partition | undefined)[]>;
  /**
   * Registers any number, a thousand to a transaction, and leaves those that exist as they are. After a failure, the
   * same call finishes the work. Partitions may share a directory, as they may in the catalog that they come from.
   */
  registerAll(
    caller: Caller,
    table: Name,
    batches: AsyncIterable<readonly PartitionDraft[]> | Iterable<readonly PartitionDraft[]>,
  ): Promise<{ created: number; existed: number }>;
  /** One transaction. Replaces the format, the properties and the data, and the location where one is given. */
  alter(caller: Caller, table: Name, drafts: readonly PartitionDraft[]): Promise<void>;
  /** Changes the name only: the files stay where they are, which becomes the partition's own location. */
  rename(caller: Caller, table: Name, from: PartitionSpec, to: PartitionSpec): Promise<void>;
  /** One transaction. Answers with the given specs or names. */
  drop<Spec extends PartitionSpec | string>(
    caller: Caller,
    table: Name,
    specs: readonly Spec[],
    options?: DropOptions,
  ): Promise<{ dropped: Spec[]; missing: Spec[] }>;
  /** One transaction. A partition that does not exist is `not-found`. */
  markDone(caller: Caller, table: Name, specs: readonly PartitionSpec[]): Promise<void>;
  /** Compares the catalog with storage. A listing that fails changes nothing. */
  repair(caller: Caller, table: Name, options?: RepairOptions): Promise<RepairResult>;
}
