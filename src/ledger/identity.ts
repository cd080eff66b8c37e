// Proves that a location is still the place that was claimed.
import type { Queryable } from '../db/database.js';
import type { Formats } from '../formats/table-format.js';
import { conflict } from '../model/errors.js';
import type { Storage } from '../storage/storage.js';
import { contextOf, type LedgerRow, rowsOfTable } from './rows.js';

interface Services {
  readonly storage: Storage;
  readonly formats: Formats;
}

/** Says how a row's folder or store differs from the one that was claimed. */
export async function findStorageChange({ storage, formats }: Services, row: LedgerRow): Promise<string | undefined> {
  const { resolved, root, identity } = row;
  if (resolved === null || root === null) return undefined;
  // An engine that overwrites a table of plain files removes its folder and makes it again. No other format's does.
  const mayBeRemade = !formats.all().some(({ name, ownFiles }) => name === contextOf(row).format && ownFiles);
  return storage.findChange({ resolved, root, identity, mayBeRemade });
}

/**
 * The identities that a table's live locations have now, by row. The folder of a Parquet table may have been made again
 * since it was claimed, and would count as a stranger once the table has a format whose writers never do that.
 */
export async function identifyAgain(
  services: Services & { readonly db: Queryable },
  tableId: number,
): Promise<Map<string, string>> {
  const identities = new Map<string, string>();
  for (const row of await rowsOfTable(services.db, tableId)) {
    const { id, state, resolved, root, identity } = row;
    if (state !== 'live' || resolved === null || root === null || identity === null) continue;
    const change = await findStorageChange(services, row);
    if (change) throw conflict(`${change}. If the table's files are there, run: lakewarden location confirm ${id}`);
    identities.set(id, await services.storage.identify(resolved, root));
  }
  return identities;
}

/** Returns the location's resolved form, or throws an error that says what has changed. */
export async function verifyLocation(services: Services, row: LedgerRow, signal: AbortSignal): Promise<string> {
  const { storage } = services;
  const { location, resolved, root } = row;
  if (location === null || resolved === null || root === null) throw conflict('The location was never claimed');
  for (const spelling of new Set([location, resolved])) {
    const now = await storage.resolve(spelling);
    if (now !== resolved)
      throw conflict(`${spelling} now leads to ${now}, not to ${resolved}. Nothing was deleted there`);
  }
  if (!(await storage.rootExists(resolved, root, { signal }))) {
    throw conflict(`The storage root ${root} is missing, so the files may only be out of reach`);
  }
  const change = await findStorageChange(services, row);
  if (change) {
    throw conflict(
      `${change}. Put it back or, if the table's files are there now, run: lakewarden location confirm ${row.id}`,
    );
  }
  return resolved;
}
