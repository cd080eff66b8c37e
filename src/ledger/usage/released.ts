import type { Database } from '../../db/database.js';
import { unavailable } from '../../model/errors.js';
import { withTimeLimit } from '../../support/time-limit.js';
import { contextOf, type LedgerRow } from '../rows.js';
import { standingOf } from './figures.js';
import { type ListingServices, measureLocation } from './listing.js';
import { readUsage, saveAttempts } from './store.js';

/** A release waits no longer than this for a listing. */
const TIME_LIMIT = 30_000;

/**
 * The size to tell a location's provider: what Lakewarden deleted there, or else what lies there. If that cannot be
 * listed, it is the last measurement, and undefined without one.
 */
export async function sizeAtRelease(
  services: ListingServices & { readonly db: Database },
  row: LedgerRow,
  cancel: AbortSignal,
): Promise<{ files: number; bytes: number } | undefined> {
  const { db } = services;
  const { deleted } = contextOf(row);
  if (deleted || row.resolved === null) return deleted;
  let last = await readUsage(db, row.id);
  // A release that is tried again does not list again.
  if (standingOf(row) !== 'gone' && (last?.tried_at ?? 0) <= (row.ended_at ?? 0)) {
    const startedAt = Date.now();
    const tooSlow = unavailable('The listing took too long');
    const attempt = await withTimeLimit(
      TIME_LIMIT,
      () => tooSlow,
      (signal) => measureLocation(services, row, signal),
      cancel,
    ).catch((error) => {
      if (error !== tooSlow) throw error;
      return { id: row.id, startedAt, error: tooSlow.message };
    });
    await saveAttempts(db, [attempt]);
    last = await readUsage(db, row.id);
  }
  return last && last.measured_at !== null ? { files: last.files, bytes: last.bytes } : undefined;
}
