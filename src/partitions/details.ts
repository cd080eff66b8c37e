// Registers, changes and renames partitions that come with a location, a format or properties.
import { encodeProperties } from '../catalog/entity-writes.js';
import type { Transaction } from '../db/database.js';
import { alreadyExists, conflict, notFound } from '../model/errors.js';
import { chunks } from '../support/chunks.js';
import type { Pause } from '../support/pacing.js';
import { moveColumnStatistics } from './column-statistics.js';
import { type Placer, refuseTakenDirectories } from './locations.js';
import type { ManagedTable } from './managed.js';
import { checkStatistics, completeValues } from './registration.js';
import { BATCH_SIZE, type PlacedPartition, type StoredPartition, UNKNOWN_STATISTICS } from './store.js';
import type { PartitionDraft } from './types.js';
import { PartitionWriter } from './writer.js';

/** Checks drafts and makes rows of them. It asks storage, so it comes before the transaction. */
export async function rowsOfDrafts(
  table: ManagedTable,
  placer: Placer,
  drafts: readonly PartitionDraft[],
  pause: Pause,
): Promise<StoredPartition[]> {
  const rows: StoredPartition[] = [];
  for (const { spec, location, format, properties, data, statistics = UNKNOWN_STATISTICS, createdAt } of drafts) {
    checkStatistics(statistics);
    const placed = await placer.place(completeValues(table, spec), location);
    rows.push({
      key: placed.key,
      name: placed.name,
      directory: placed.directory,
      location: placed.location,
      resolved: placed.resolved,
      format: format ?? null,
      properties: properties && Object.keys(properties).length > 0 ? encodeProperties(properties) : null,
      data: data ?? null,
      files: statistics.files,
      bytes: statistics.bytes,
      rows: statistics.rows,
      lastFileAt: statistics.lastFileAt,
      createdAt: createdAt ?? Date.now(),
      done: 0,
      revision: 0,
    });
    if (rows.length % 64 === 0) await pause();
  }
  return rows;
}

/** Returns the rows that were new. With `root`, their directories must be no other partition's. */
export async function insertRows(
  tx: Transaction,
  table: ManagedTable,
  rows: readonly StoredPartition[],
  { ifNotExists, root, pause }: { readonly ifNotExists?: boolean; readonly root?: string; readonly pause: Pause },
): Promise<Set<StoredPartition>> {
  const writer = await PartitionWriter.open(tx, table);
  const created = new Set<StoredPartition>();
  for (const some of chunks(rows, BATCH_SIZE)) {
    const stored = await writer.find(some.map(({ key }) => key));
    const fresh = new Map<string, StoredPartition>();
    for (const row of some) {
      if (!stored.has(row.key) && !fresh.has(row.key)) fresh.set(row.key, row);
      else if (!ifNotExists) throw alreadyExists('partition', row.name);
    }
    if (root !== undefined) await refuseTakenDirectories(tx, table, root, [...fresh.values()]);
    // A partition that is registered again gets the new revision too, which keeps a running repair off it.
    await writer.put([...stored.values(), ...fresh.values()], writer.revision);
    for (const row of fresh.values()) created.add(row);
    await pause();
  }
  return created;
}

/** `keepsPlace` says of each row that no location was given for it. */
export async function replaceRows(
  tx: Transaction,
  table: ManagedTable,
  rows: readonly StoredPartition[],
  keepsPlace: ReadonlySet<StoredPartition>,
  pause: Pause,
): Promise<void> {
  const writer = await PartitionWriter.open(tx, table);
  for (const some of chunks(rows, BATCH_SIZE)) {
    const stored = await writer.find(some.map(({ key }) => key));
    const changed = new Map<string, StoredPartition>();
    for (const row of some) {
      const old = stored.get(row.key);
      if (!old) throw notFound('partition', row.name);
      const { directory, location, resolved } = keepsPlace.has(row) ? old : row;
      const sameFiles = directory === old.directory && resolved === old.resolved && row.format === old.format;
      const unreported = row.files === null && row.bytes === null && row.rows === null;
      const { files, bytes, rows: count, lastFileAt } = sameFiles && unreported ? old : row;
      const statistics = { files, bytes, rows: count, lastFileAt };
      changed.set(row.key, { ...row, directory, location, resolved, ...statistics, done: old.done });
    }
    await writer.put([...changed.values()], writer.revision);
    await pause();
  }
}

/** `to` was placed where `from` lay when it was read. */
export async function renameRow(
  tx: Transaction,
  table: ManagedTable,
  from: PlacedPartition,
  to: Omit<PlacedPartition, 'format'>,
): Promise<void> {
  const writer = await PartitionWriter.open(tx, table);
  const stored = await writer.find([from.key, to.key]);
  const old = stored.get(from.key);
  if (!old) throw notFound('partition', from.name);
  if (stored.has(to.key)) throw alreadyExists('partition', to.name);
  if (old.directory !== from.directory || old.location !== from.location) {
    throw conflict(`The location of the partition ${from.name} has changed. Try again`);
  }
  await writer.put([{ ...old, ...to }], writer.revision);
  await moveColumnStatistics(tx, table.id, from.key, to.key);
  await writer.remove([from.key]);
}
