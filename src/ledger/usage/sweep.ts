// Measures many locations, a few at a time.
import type { Database } from '../../db/database.js';
import { sleep } from '../../support/back-off.js';
import { forEachInParallel } from '../../support/parallel.js';
import { untilAborted } from '../../support/time-limit.js';
import { type LedgerRow, readRow } from '../rows.js';
import { standingOf } from './figures.js';
import { type ListingServices, measureLocation, type Turn } from './listing.js';
import type { ScannedLocation } from './scan.js';
import { ATTEMPTS_AT_ONCE, type Attempt, saveAttempts } from './store.js';

interface SweepOptions {
  readonly signal: AbortSignal;
  readonly turn: Turn;
  isDue(location: ScannedLocation): boolean;
  onAttempt?(row: LedgerRow, attempt: Attempt): void;
  /** Called whenever some results have been stored. */
  onSaved?(): Promise<void>;
}

/** Node has four threads for files, which requests need too. */
const LOCATIONS_AT_ONCE = 3;
const SAVE_INTERVAL = 1000;

/** Turns that come at most `perSecond` times a second, however many wait for one. */
export function atRate(perSecond: number, signal: AbortSignal): Turn {
  let next = 0;
  return async () => {
    const now = performance.now();
    const mine = Math.max(now, next);
    next = mine + 1000 / perSecond;
    if (mine > now) await sleep(mine - now, signal);
    signal.throwIfAborted();
  };
}

/** Measures the locations that are due, and notes for the others a drop, an undrop or a deletion. */
export async function sweep(
  services: ListingServices & { readonly db: Database },
  pages: AsyncIterable<readonly ScannedLocation[]>,
  { signal, turn, isDue, onAttempt, onSaved }: SweepOptions,
): Promise<void> {
  const { db } = services;
  const unsaved: Attempt[] = [];
  let savedAt = performance.now();
  const save = async (): Promise<void> => {
    savedAt = performance.now();
    await saveAttempts(db, unsaved.splice(0));
    await onSaved?.();
  };
  // A provider that deletes the files itself may be partway through. Listing now would change the size that its next
  // release call carries.
  const needsListing = (location: ScannedLocation): boolean =>
    location.standing !== 'gone' && !location.withProvider && isDue(location);
  const hasMoved = ({ storedAs, standing }: ScannedLocation): boolean => storedAs !== null && storedAs !== standing;

  for await (const page of pages) {
    const work = page.filter((location) => needsListing(location) || hasMoved(location));
    await forEachInParallel(work, LOCATIONS_AT_ONCE, async (location) => {
      const row = needsListing(location) ? await readRow(db, location.id) : undefined;
      if (row && standingOf(row) !== 'gone') {
        const attempt = await untilAborted(measureLocation(services, row, signal, turn), signal);
        onAttempt?.(row, attempt);
        unsaved.push(attempt);
      } else unsaved.push({ id: location.id, startedAt: Date.now() });
      if (unsaved.length >= ATTEMPTS_AT_ONCE || performance.now() - savedAt > SAVE_INTERVAL) await save();
    });
  }
  await save();
}
