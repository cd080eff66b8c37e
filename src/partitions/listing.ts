import type { Database, Queryable } from '../db/database.js';
import { valuesOfName } from '../formats/hive/names.js';
import { conflict, invalid } from '../model/errors.js';
import { joinLocation } from '../model/location.js';
import { pacer } from '../support/pacing.js';
import type { ManagedTable } from './managed.js';
import { fingerprintOf, pageBefore, tokenAfter } from './page-token.js';
import { parsePredicate } from './predicate/parse.js';
import { allOf, matches, type Predicate } from './predicate/predicate.js';
import { keyRanges } from './predicate/ranges.js';
import { after, type KeyRange, LAST, overlap } from './sort-key.js';
import { type PartitionIdentity, predicateOfNamePrefix, predicateOfValues, valuesOfSpec } from './spec.js';
import { readIdentities, readPartitions, revisionOf, type StoredPartition } from './store.js';
import { DEFAULT_PAGE_SIZE, type ListOptions, MAX_PAGE_SIZE, type Partition, type PartitionPage } from './types.js';

export type Reader<Row> = (
  db: Queryable,
  tableId: number,
  ranges: readonly KeyRange[],
  firstSize?: number,
) => AsyncIterable<Row[]>;

export interface Selection {
  readonly table: ManagedTable;
  readonly predicate: Predicate;
  readonly signal: AbortSignal;
}

/** The partitions that match, in order and some at a time. */
export async function* select<Row extends PartitionIdentity>(
  db: Queryable,
  reader: Reader<Row>,
  { table, predicate, signal }: Selection,
  within: KeyRange = { from: '', to: LAST },
  firstSize?: number,
): AsyncGenerator<Row[]> {
  const keyCount = table.scheme.keys.length;
  const pause = pacer(signal);
  const ranges = keyRanges(predicate, keyCount).map((range) => overlap(range, within));
  for await (const rows of reader(db, table.id, ranges, firstSize)) {
    const matching: Row[] = [];
    for (const [i, row] of rows.entries()) {
      if (matches(predicate, keyCount, row.key, row.name)) matching.push(row);
      if (i % 32 === 0) await pause();
    }
    yield matching;
  }
}

async function take<Row extends PartitionIdentity>(
  db: Queryable,
  reader: Reader<Row>,
  selection: Selection,
  within: KeyRange,
  count: number,
): Promise<Row[]> {
  const taken: Row[] = [];
  for await (const rows of select(db, reader, selection, within, count)) {
    if (taken.push(...rows) >= count) break;
  }
  return taken.slice(0, count);
}

/** Runs reads that must see one state of a table's partitions. */
export async function consistently<T>(db: Database, tableId: number, work: (db: Queryable) => Promise<T>): Promise<T> {
  // On SQLite a snapshot holds up every writer. An unchanged revision proves as much, and holds up nobody.
  if (db.dialect === 'sqlite') {
    const revision = await revisionOf(db, tableId);
    const result = await work(db);
    if ((await revisionOf(db, tableId)) === revision) return result;
  }
  return db.snapshot(work);
}

export function toPartition(table: ManagedTable, stored: StoredPartition): Partition {
  const { name, directory, createdAt, files, bytes, rows, lastFileAt } = stored;
  return {
    name,
    values: valuesOfName(name),
    directory: stored.location === null ? directory : undefined,
    location: stored.location ?? joinLocation(table.location, directory),
    format: stored.format ?? undefined,
    properties: stored.properties === null ? {} : JSON.parse(stored.properties),
    data: stored.data ?? undefined,
    statistics: { files, bytes, rows, lastFileAt },
    createdAt,
    done: stored.done === 1,
  };
}

function predicateOf({ scheme }: ManagedTable, { where, spec, namePrefix }: ListOptions): Predicate {
  const parts = [
    parsePredicate(where ?? '', scheme.keys),
    predicateOfValues(scheme, valuesOfSpec(scheme, spec ?? {})),
    ...(namePrefix ? [predicateOfNamePrefix(scheme, namePrefix)] : []),
  ];
  return allOf(parts.flatMap((part) => (part.kind === 'and' ? part.parts : [part])));
}

export async function listPage(
  db: Database,
  table: ManagedTable,
  options: ListOptions,
  signal: AbortSignal,
): Promise<PartitionPage> {
  const { limit = DEFAULT_PAGE_SIZE, pageToken } = options;
  if (!Number.isInteger(limit) || limit < 1 || limit > MAX_PAGE_SIZE) {
    throw invalid(`The limit must be a whole number from 1 to ${MAX_PAGE_SIZE}, not ${limit}`);
  }
  const predicate = predicateOf(table, options);
  const selection = { table, predicate, signal };
  // Ids alone repeat from one installation to the next.
  const owner = `${table.id}@${table.audit.createdAt}`;
  const previous = pageToken ? pageBefore(owner, predicate, pageToken) : undefined;
  const from = previous ? after(previous.last) : '';
  const rows = await consistently(db, table.id, async (snapshot) => {
    if (previous && !options.allowChanges) {
      const now = await take(
        snapshot,
        readIdentities,
        selection,
        { from: previous.first, to: from },
        previous.count + 1,
      );
      if (fingerprintOf(now) !== previous.fingerprint) return undefined;
    }
    return take(snapshot, readPartitions, selection, { from, to: LAST }, limit + 1);
  });
  if (!rows) {
    throw conflict(
      'The page token is stale: the partitions of the page before it have changed. Start again without one',
    );
  }
  const page = rows.slice(0, limit);
  return {
    partitions: page.map((row) => toPartition(table, row)),
    nextPageToken: rows.length > limit ? tokenAfter(owner, predicate, page) : null,
  };
}
