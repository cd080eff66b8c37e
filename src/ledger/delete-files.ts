import type { Database } from '../db/database.js';
import { conflict } from '../model/errors.js';
import type { Storage } from '../storage/storage.js';
import { type Boundaries, checkBoundaries } from './claims.js';
import { type LedgerRow, transition } from './rows.js';

const BATCH_SIZE = 1000;
/** A listing that finds nothing proves that the location is empty. Someone may be writing there still. */
const MAX_PASSES = 5;

/** A location that may be deleted from: where it was claimed, and how it was spelled. */
export type ClaimedLocation = Pick<LedgerRow, 'location' | 'resolved' | 'root'>;

/** Proves that a location is still the place that was claimed, and returns its resolved form. */
export async function verifyLocation(storage: Storage, row: ClaimedLocation, signal: AbortSignal): Promise<string> {
  const { location, resolved, root } = row;
  if (location === null || resolved === null || root === null) throw conflict('The location was never claimed');
  for (const spelling of [location, resolved]) {
    const now = await storage.resolve(spelling);
    if (now !== resolved)
      throw conflict(`${spelling} now leads to ${now}, not to ${resolved}. Nothing was deleted there`);
  }
  if (!(await storage.directoryExists(root, { signal }))) {
    throw conflict(`The storage root ${root} is missing, so the files may only be out of reach`);
  }
  return resolved;
}

export interface Deletion {
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
  readonly signal: AbortSignal;
  /** Throws unless this worker may delete the batch that it has just listed. */
  confirm(): Promise<void>;
  /** Asked after each batch. */
  shouldPause(): Promise<boolean>;
}

async function* ownedBatches({ storage, signal }: Deletion, resolved: string): AsyncIterable<string[]> {
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    let found = false;
    for await (const batch of storage.walk(resolved, { signal })) {
      found ||= batch.length > 0;
      yield batch.map(({ location }) => location);
    }
    if (!found) return;
  }
  throw conflict(`New files keep appearing in ${resolved}. Stop whatever writes there`);
}

async function* provenBatches({ db }: Deletion, id: string): AsyncIterable<string[]> {
  for (;;) {
    const files = await db.sql
      .selectFrom('ledger_files')
      .select(['id', 'location'])
      .where('ledger_id', '=', id)
      .orderBy('id')
      .limit(BATCH_SIZE)
      .execute();
    const last = files.at(-1);
    if (!last) return;
    yield files.map(({ location }) => location);
    await db.sql.deleteFrom('ledger_files').where('ledger_id', '=', id).where('id', '<=', last.id).execute();
  }
}

/**
 * Deletes all of an owned location, or the files that were proven to be the table's in an adopted one. Returns false
 * when it paused to let other work through.
 */
export async function deleteFiles(deletion: Deletion, row: LedgerRow): Promise<boolean> {
  const { storage, signal } = deletion;
  const resolved = await verifyLocation(storage, row, signal);
  // The server's settings may have changed since the claim.
  checkBoundaries(deletion.boundaries, resolved);
  let started = false;
  for await (const batch of row.owned ? ownedBatches(deletion, resolved) : provenBatches(deletion, row.id)) {
    if (started && (await deletion.shouldPause())) return false;
    started = true;
    await deletion.confirm();
    signal.throwIfAborted();
    await storage.deleteFiles(resolved, batch, { signal }).catch(async (error) => {
      // A request that timed out may still be carried out, as a stale worker's may.
      await transition(deletion.db, row.id, 'reclaiming', { taken_over: 1 });
      throw error;
    });
  }
  await deletion.confirm();
  if (row.owned || (await storage.isEmpty(resolved, { signal }))) await storage.removeEmptyDirectories(resolved);
  return true;
}
