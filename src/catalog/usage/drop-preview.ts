// What a drop would free, found by listing the table's locations. Nothing is written.

import type { Size } from '../../ledger/measure.js';
import { retentionOf } from '../../ledger/retention.js';
import { type LedgerRow, liveRowsOfTable } from '../../ledger/rows.js';
import { filesAt } from '../../ledger/usage/listing.js';
import { readUsage } from '../../ledger/usage/store.js';
import type { Caller } from '../../model/caller.js';
import { enclosing, type Table } from '../../model/entity.js';
import { messageOf, unavailable } from '../../model/errors.js';
import type { Name } from '../../model/names.js';
import { FileSet } from '../../storage/file-set.js';
import { withTimeLimit } from '../../support/time-limit.js';
import { type KeepReason, reasonToKeep, visitProvenFiles } from '../drop-plan.js';
import { actionOfDrop, type DropOptions } from '../drops.js';
import type { BorrowingTable } from '../locations/borrowers.js';
import { refuseIfProtected } from '../protected-tables.js';
import type { UsageServices } from './usage.js';

interface Split {
  readonly freed: Size;
  readonly left: Size;
  readonly error?: string;
  /** The listing failed, and the sizes are those of this earlier measurement. */
  readonly measuredAt?: number;
}

interface PreviewedLocation extends Split {
  readonly id: string;
  readonly location: string;
  readonly keptBecause: KeepReason | undefined;
  readonly neededBy: readonly BorrowingTable[] | undefined;
}

interface PreviewedDrop {
  readonly table: Table;
  /** How long the files would wait. */
  readonly retention: number;
  readonly locations: readonly PreviewedLocation[];
  readonly neededByUnsure: string | undefined;
  readonly outsideFileCount: number;
}

const TIME_LIMIT = 60_000;

/** `going` is whether the files are to go, or which of them are. */
async function split(
  services: UsageServices,
  caller: Caller,
  row: LedgerRow,
  going: boolean | FileSet,
): Promise<Split> {
  const [freed, left] = [
    { files: 0, bytes: 0 },
    { files: 0, bytes: 0 },
  ];
  const goes = (location: string): boolean => (going instanceof FileSet ? going.has(location) : going);
  const list = async (signal: AbortSignal): Promise<void> => {
    for await (const files of filesAt(services, row, signal)) {
      const paths = files.flatMap(({ location }) => (goes(location) ? location : []));
      const place = { table_id: row.table_id, resolved: row.resolved ?? '' };
      const borrowed = await services.catalog.references.borrowed(place, paths);
      const unneeded = new Set(paths.filter((path) => !borrowed.has(path)));
      for (const { location, size } of files) {
        const sum = unneeded.has(location) ? freed : left;
        sum.files++;
        sum.bytes += size;
      }
    }
  };
  try {
    await withTimeLimit(TIME_LIMIT, () => unavailable('The listing took over a minute'), list, caller.signal);
    return { freed: { ...freed, complete: true }, left: { ...left, complete: true } };
  } catch (cause) {
    caller.signal.throwIfAborted();
    const error = messageOf(cause);
    const last = await readUsage(services.db, row.id);
    // A measurement does not say which files are proven, so then only what was listed is known.
    if (!last?.measured_at || going instanceof FileSet) {
      return { freed: { ...freed, complete: false }, left: { ...left, complete: false }, error };
    }
    const all = { files: last.files, bytes: last.bytes, complete: true };
    const none = { files: 0, bytes: 0, complete: true };
    return { freed: going ? all : none, left: going ? none : all, error, measuredAt: last.measured_at };
  }
}

/** Refuses whatever the drop itself would. */
export async function previewDrop(
  services: UsageServices,
  caller: Caller,
  name: Name,
  options: DropOptions,
): Promise<PreviewedDrop> {
  const { db, storage, catalog } = services;
  const { files: mode = 'auto', now } = options;
  const table = await catalog.entities.resolveTable(caller, name, actionOfDrop(name, options), options);
  refuseIfProtected(table);
  const provenFiles = new FileSet(storage);
  const proof =
    mode === 'purge'
      ? await visitProvenFiles(services, caller, table, (_row, files) =>
          provenFiles.add(files.map(({ location }) => location)),
        )
      : undefined;
  const rows = await liveRowsOfTable(db, table.id);
  const neededByUnsure = await catalog.borrowers.catchUp();
  const borrowers = await catalog.borrowers.of(caller, rows);
  const format = catalog.formats.get(table.format);
  const locations: PreviewedLocation[] = [];
  for (const row of rows) {
    const proven = proof?.adopted.includes(row.id) === true;
    const keptBecause = reasonToKeep(table, row, { mode, format, proven });
    const sizes = await split(services, caller, row, keptBecause ? false : proven ? provenFiles : true);
    locations.push({
      id: row.id,
      location: row.location ?? '',
      keptBecause,
      neededBy: borrowers.get(row.id),
      ...sizes,
    });
  }
  const retention = now ? 0 : retentionOf(enclosing(table, 'catalog').properties);
  return { table, retention, locations, neededByUnsure, outsideFileCount: proof?.outside.count ?? 0 };
}
