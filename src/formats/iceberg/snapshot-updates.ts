import { conflict, invalid } from '../../model/errors.js';
import { checkRef } from './check.js';
import { patch, removeKeys, removeWhere } from './edit.js';
import { findSnapshot, MAIN_BRANCH, type Snapshot, type SnapshotRef, type TableMetadata } from './metadata.js';
import { type Long, larger, long, own, toLong } from './values.js';

/** A snapshot from further ahead would stop every writer with a right clock until that time came. */
const MAX_CLOCK_LEAD_MS = 3_600_000;

function nextRowId(table: TableMetadata, snapshot: Snapshot): Long {
  if (table['format-version'] < 3) return table['next-row-id'];
  const { 'first-row-id': first, 'added-rows': rows } = snapshot;
  if (first === undefined || rows === undefined) {
    throw invalid(
      `Cannot add a snapshot: format version 3 requires ${first === undefined ? 'first-row-id' : 'added-rows'}`,
    );
  }
  const next = toLong(BigInt(first) + BigInt(rows));
  if (rows < 0 || !long.safeParse(next).success) throw invalid(`Cannot add a snapshot: added-rows cannot be ${rows}`);
  if (first < table['next-row-id']) {
    throw conflict(
      `Cannot add a snapshot, first-row-id is behind table next-row-id: ${first} < ${table['next-row-id']}`,
    );
  }
  return next;
}

export function addSnapshot(table: TableMetadata, snapshot: Snapshot, now: number): TableMetadata {
  const { 'snapshot-id': id, 'sequence-number': sequence = 0 } = snapshot;
  const { 'format-version': version, 'last-sequence-number': last } = table;
  if (table.schemas.length === 0 || table['partition-specs'].length === 0 || table['sort-orders'].length === 0) {
    throw invalid('Cannot add a snapshot before a schema, a partition spec and a sort order');
  }
  if (id === -1) throw invalid('Cannot add a snapshot with the id -1, which means no snapshot');
  if (findSnapshot(table, id)) throw invalid(`Snapshot already exists for id: ${id}`);
  if (snapshot['timestamp-ms'] > now + MAX_CLOCK_LEAD_MS) {
    throw invalid(
      `Cannot add snapshot ${id}: its timestamp-ms, ${snapshot['timestamp-ms']}, is over an hour ahead of the server's clock, ${now}`,
    );
  }
  if (sequence < 0 || (version === 1 && sequence !== 0)) {
    throw invalid(`Cannot add snapshot with sequence number ${sequence} to a v${version} table`);
  }
  if (version > 1 && snapshot['parent-snapshot-id'] !== undefined && sequence <= last) {
    throw conflict(`Cannot add snapshot with sequence number ${sequence} older than last sequence number ${last}`);
  }
  if (version > 1 && snapshot['manifest-list'] === undefined) {
    throw invalid(`Cannot add a snapshot: format version ${version} requires manifest-list`);
  }
  return {
    ...table,
    'last-sequence-number': larger(sequence, last),
    'next-row-id': nextRowId(table, snapshot),
    snapshots: [...table.snapshots, version === 1 ? { ...snapshot, 'sequence-number': undefined } : snapshot],
  };
}

const REF_FIELDS = ['type', 'snapshot-id', 'min-snapshots-to-keep', 'max-snapshot-age-ms', 'max-ref-age-ms'] as const;

/** `added` holds the snapshots of this request. A move of main to any other is logged at the time of the commit. */
export function setRef(
  table: TableMetadata,
  name: string,
  ref: SnapshotRef,
  added: ReadonlySet<Long>,
  now: number,
): TableMetadata {
  const id = ref['snapshot-id'];
  const snapshot = findSnapshot(table, id);
  if (!snapshot) throw invalid(`Cannot set ${name} to unknown snapshot: ${id}`);
  // JSON parsers drop this key, and the ref would vanish with it.
  if (name === '__proto__') throw invalid(`A branch or tag cannot be named ${name}`);
  checkRef(name, ref);
  const before = own(table.refs, name);
  if (before && REF_FIELDS.every((field) => before[field] === ref[field])) return table;
  const refs = { ...table.refs, [name]: ref };
  if (name !== MAIN_BRANCH || before?.['snapshot-id'] === id) return { ...table, refs };
  // A snapshot that this request put on main, and now replaces, was never current for any reader.
  const log = removeWhere(table['snapshot-log'], (entry) => added.has(entry['snapshot-id']));
  const time = added.has(id) ? snapshot['timestamp-ms'] : Math.max(now, log.at(-1)?.['timestamp-ms'] ?? 0);
  return { ...table, refs, 'snapshot-log': [...log, { 'timestamp-ms': time, 'snapshot-id': id }] };
}

export function removeSnapshots(table: TableMetadata, ids: readonly Long[]): TableMetadata {
  const gone = new Set(ids);
  const goes = (item: { readonly 'snapshot-id': Long }): boolean => gone.has(item['snapshot-id']);
  const snapshots = removeWhere(table.snapshots, goes);
  if (snapshots === table.snapshots) return table;
  const kept = new Set(snapshots.map((snapshot) => snapshot['snapshot-id']));
  const log = table['snapshot-log'];
  const dangling = Object.entries(table.refs).filter(([, ref]) => goes(ref));
  return patch(table, {
    snapshots,
    refs: removeKeys(
      table.refs,
      dangling.map(([name]) => name),
    ),
    statistics: removeWhere(table.statistics, goes),
    'partition-statistics': removeWhere(table['partition-statistics'], goes),
    // With a gap in the log, time travel into the gap would find the wrong snapshot.
    'snapshot-log': log.slice(log.findLastIndex((entry) => !kept.has(entry['snapshot-id'])) + 1),
  });
}

/** The metadata as `snapshots=refs` shows it. It is for replies only. */
export function withReferencedSnapshots(table: TableMetadata): TableMetadata {
  const referenced = new Set(Object.values(table.refs).map((ref) => ref['snapshot-id']));
  return patch(table, { snapshots: removeWhere(table.snapshots, (each) => !referenced.has(each['snapshot-id'])) });
}
