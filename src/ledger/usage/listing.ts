// Measures one location by listing it.
import type { Queryable } from '../../db/database.js';
import { readRows, withParents } from '../../db/entity-rows.js';
import type { Formats } from '../../formats/table-format.js';
import { isTable } from '../../model/entity.js';
import { messageOf, unavailable } from '../../model/errors.js';
import { contains } from '../../model/location.js';
import { FileSet } from '../../storage/file-set.js';
import type { FileEntry, Storage } from '../../storage/storage.js';
import { findStorageChange } from '../identity.js';
import { contextOf, type LedgerRow, rowsOfTable } from '../rows.js';
import { standingOf } from './figures.js';
import type { Attempt } from './store.js';

export interface ListingServices {
  readonly db: Queryable;
  readonly storage: Storage;
  readonly formats: Formats;
}

/** Awaited for each request to the storage. It keeps the rate, and throws once the work is cancelled. */
export type Turn = () => Promise<void>;

/** A table may have a location inside another of its own. The files there count for the outer one. */
async function liesInAnother(db: Queryable, { id, table_id, resolved }: LedgerRow): Promise<boolean> {
  if (table_id === null || resolved === null) return false;
  return (await rowsOfTable(db, table_id)).some(
    (other) =>
      other.resolved !== null &&
      standingOf(other) !== 'gone' &&
      (other.resolved === resolved ? other.id < id : contains(other.resolved, resolved)),
  );
}

/** The files that count for a location. It is complete, or it throws: storage that is away never looks empty. */
export async function* filesAt(
  services: ListingServices,
  row: LedgerRow,
  signal: AbortSignal,
): AsyncIterable<FileEntry[]> {
  const { db, storage } = services;
  const { resolved, root } = row;
  if (resolved === null || (await liesInAnother(db, row))) return;
  let isEmpty = true;
  for await (const batch of storage.walk(resolved, { signal })) {
    isEmpty &&= batch.length === 0;
    yield batch.filter(({ location }) => !location.endsWith('/'));
  }
  if (!isEmpty) return;
  if (root !== null && !(await storage.rootExists(resolved, root, { signal }))) {
    throw unavailable(`The storage root ${root} is missing`);
  }
  const change = await findStorageChange(services, row);
  if (change) throw unavailable(change);
}

/** What the table's current version needs. Undefined if its format cannot tell, or it is dropped. */
async function currentFiles(
  { db, storage, formats }: ListingServices,
  row: LedgerRow,
  signal: AbortSignal,
  turn: Turn,
): Promise<FileSet | undefined> {
  if (row.state !== 'live' || row.table_id === null) return undefined;
  const formatName = contextOf(row).format;
  const format = formats.all().find(({ name }) => name === formatName);
  const table = format?.currentFiles && (await withParents(db, await readRows(db, [row.table_id]))).get(row.table_id);
  if (!table || !isTable(table)) return undefined;
  const files = new FileSet(storage);
  await format.currentFiles?.(table, signal, async (paths) => {
    await files.add(paths);
    await turn();
  });
  return files;
}

/** It throws only when it is cancelled. Any other failure is in the result. */
export async function measureLocation(
  services: ListingServices,
  row: LedgerRow,
  signal: AbortSignal,
  turn: Turn = async () => {},
): Promise<Attempt> {
  await turn();
  const attempt = { id: row.id, startedAt: Date.now() };
  let unreadable: string | undefined;
  const current = await currentFiles(services, row, signal, turn).catch((error) => {
    unreadable = `Cannot read the table's metadata: ${messageOf(error)}`;
  });
  const found = { files: 0, bytes: 0, history_bytes: 0 };
  try {
    signal.throwIfAborted();
    for await (const files of filesAt(services, row, signal)) {
      if (found.files > 0) await turn();
      for (const { location, size } of files) {
        found.files++;
        found.bytes += size;
        if (current && !current.has(location)) found.history_bytes += size;
      }
    }
  } catch (error) {
    signal.throwIfAborted();
    return { ...attempt, error: messageOf(error) };
  }
  if (unreadable === undefined) return { ...attempt, found };
  // Without the metadata the sum is still right, though not its split. With no files either, the table is out of reach.
  const { files, bytes } = found;
  return { ...attempt, found: files > 0 ? { files, bytes } : undefined, error: unreadable };
}
