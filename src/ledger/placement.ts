// Claims a path for one pending row, and finds out whether the table will own it.
import type { Transaction } from '../db/database.js';
import { conflict, hasType, invalid, unavailable } from '../model/errors.js';
import { checkLocation, contains, parentLocation } from '../model/location.js';
import { checkBoundaries, checkSoleClaim, LocationTaken } from './claims.js';
import type { Issued } from './providers/ask-provider.js';
import { type ChainLocation, spell, withSuffix } from './providers/default-chain.js';
import { type Claim, markClaimed, markInspected, type Reservation, type Site } from './reservations.js';
import type { LocationServices } from './services.js';

export type InsertRow = (tx: Transaction, claim?: Claim) => Promise<void>;

interface PendingRow extends LocationServices {
  readonly id: string;
  readonly signal: AbortSignal;
  resolve(location: string): Promise<string>;
  /** Given while the row does not exist. It is then written together with its first claim. */
  insert: InsertRow | undefined;
}

const MAX_SUFFIX_ATTEMPTS = 8;

/** A missing bucket is a fault in the request. As `not-found`, clients would take it for a missing table. */
function asBadLocation(error: unknown): never {
  throw hasType(error, 'not-found') ? invalid(error.message) : error;
}

/** Exactly where the caller or the provider said. A register adopts its location even when it is empty. */
export async function placeAt(row: PendingRow, { location, owned }: Issued, register: boolean): Promise<Reservation> {
  const claimed = await claim(row, location, await resolve(row, location));
  const empty = !register && (await isEmpty(row, claimed.resolved));
  const reservation = await inspect(row, claimed, empty);
  // A provider's word that existing files are the table's is stored only with the table. If it were on the pending
  // row, a failed create would delete them.
  return { ...reservation, owned: empty || (!register && owned === true) };
}

/** At a path derived from names, where a segment that is in the way gets a suffix. */
export async function placeDerived(row: PendingRow, chain: ChainLocation): Promise<Reservation> {
  const base = await row.resolve(chain.base);
  let candidate = chain;
  for (let attempt = 0; attempt < MAX_SUFFIX_ATTEMPTS; attempt++) {
    const location = spell(candidate);
    let segment = chain.segments.length - 1;
    try {
      const resolved = await resolve(row, location);
      const empty = row.insert && (await lookAhead(row, resolved));
      const claimed = await claim(row, location, resolved, base, empty);
      if (claimed.owned) return { ...claimed, site: await makeSite(row, resolved, empty?.root) };
      if (await isEmpty(row, resolved)) return await inspect(row, claimed, true);
    } catch (error) {
      // No suffix helps when the base itself is in the way.
      if (!(error instanceof LocationTaken) || contains(error.at, base)) throw error;
      const depth = error.at.slice(base.length).split('/').filter(Boolean).length;
      if (contains(base, error.at)) segment = Math.min(segment, depth - 1);
    }
    candidate = withSuffix(candidate, segment);
  }
  throw conflict(`No free location was found below ${chain.base}`);
}

function resolve(row: PendingRow, location: string): Promise<string> {
  checkLocation(location);
  return row.resolve(location);
}

/** The site of a path that is empty, and not yet claimed. No folder is made there, since it may be another table's. */
async function lookAhead(row: PendingRow, resolved: string): Promise<Site | undefined> {
  checkBoundaries(row.boundaries, resolved);
  if (!(await isEmpty(row, resolved))) return undefined;
  // Another table's file may lie in the way. The claim then finds that table, and the path gets a suffix.
  return findSite(row, resolved, true).catch(() => undefined);
}

/**
 * A path that was found `empty` beforehand is claimed as owned, which saves a transaction. That needs it to be unused:
 * another table could have come and gone since the listing, and left its files, but it would have left a row too.
 */
async function claim(
  row: PendingRow,
  location: string,
  resolved: string,
  derivedFrom?: string,
  empty?: Site,
): Promise<Reservation> {
  const { db, boundaries, id } = row;
  const reservation = await db.transaction(async (tx) => {
    const unused = await checkSoleClaim(tx, boundaries, id, resolved, derivedFrom);
    const owned = unused && empty !== undefined;
    if (row.insert) await row.insert(tx, owned ? { location, resolved, owned: 1, ...empty } : { location, resolved });
    else if (!(await markClaimed(tx, id, { location, resolved }))) throw givenUp(location);
    return { id, location, resolved, owned, unused };
  });
  row.insert = undefined;
  return reservation;
}

function isEmpty(row: PendingRow, resolved: string): Promise<boolean> {
  return row.storage.isEmpty(resolved, { signal: row.signal }).catch(asBadLocation);
}

async function findSite(row: PendingRow, resolved: string, listed: boolean, earlierRoot?: string): Promise<Site> {
  const { storage, signal } = row;
  const parent = parentLocation(resolved);
  // No root can be nearer than the parent.
  const root =
    parent && parent === earlierRoot
      ? parent
      : await storage.findRoot(resolved, { signal, listed }).catch(asBadLocation);
  return { root, identity: await storage.identify(resolved, root) };
}

async function makeSite(row: PendingRow, resolved: string, earlierRoot?: string): Promise<Site> {
  await row.storage.makeDirectory(resolved);
  return findSite(row, resolved, true, earlierRoot);
}

/** Stores ownership before any file is written, since only an owned location is cleaned up after a crash. */
async function inspect(row: PendingRow, claimed: Reservation, owned: boolean): Promise<Reservation> {
  const { location, resolved } = claimed;
  const site = await (owned ? makeSite(row, resolved) : findSite(row, resolved, false));
  if (!(await markInspected(row.db, row.id, owned, site))) throw givenUp(location);
  return { ...claimed, owned };
}

/** The server took so long that the row expired. Clients would read a 409 as "the table exists", so it is a 503. */
export function givenUp(location: string): Error {
  return unavailable(`The reservation of ${location} was given up before the request could use it. Try again`);
}
