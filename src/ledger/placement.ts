// Claims a path for one pending row, and finds out whether the table will own it.
import type { Transaction } from '../db/database.js';
import { conflict, hasType, invalid, unavailable } from '../model/errors.js';
import { checkLocation, contains, parentLocation } from '../model/location.js';
import { checkBoundaries, checkSoleClaim, checkUnused, LocationTaken, PathUsed } from './claims.js';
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
  const resolved = await resolve(row, location);
  await claim(row, location, resolved);
  const empty = !register && (await isEmpty(row, resolved));
  const reservation = await inspect(row, location, resolved, empty);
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
      const unused = await placeAtUnused(row, location, resolved);
      if (unused) return unused;
      await claim(row, location, resolved, base);
      if (await isEmpty(row, resolved)) return await inspect(row, location, resolved, true);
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

/**
 * The usual create: it lists the path first and then claims it as owned, which saves a transaction. Only an unused path
 * allows that. Another table could have come and gone since the listing and left its files, but it would have left a
 * row too. Undefined means that nothing was done, and that the path must be claimed first and listed then.
 */
async function placeAtUnused(row: PendingRow, location: string, resolved: string): Promise<Reservation | undefined> {
  const { db, storage, boundaries, id, insert } = row;
  checkBoundaries(boundaries, resolved);
  if (!insert || !(await isEmpty(row, resolved))) return undefined;
  // Another table's file may lie in the way. The other order finds that table, and gives the path a suffix.
  const before = await findSite(row, resolved, true).catch(() => undefined);
  if (!before) return undefined;
  try {
    await db.transaction(async (tx) => {
      await checkUnused(tx, boundaries, resolved);
      await insert(tx, { location, resolved, owned: 1, ...before });
    });
  } catch (error) {
    if (error instanceof PathUsed) return undefined;
    throw error;
  }
  await storage.makeDirectory(resolved);
  const { root } = before;
  const site =
    root === parentLocation(resolved)
      ? { root, identity: await storage.identify(resolved, root) }
      : await findSite(row, resolved, true);
  return { id, location, resolved, owned: true, unused: true, site };
}

async function claim(row: PendingRow, location: string, resolved: string, derivedFrom?: string): Promise<void> {
  const { db, boundaries } = row;
  await db.transaction(async (tx) => {
    await checkSoleClaim(tx, boundaries, row.id, resolved, derivedFrom);
    if (row.insert) await row.insert(tx, { location, resolved });
    else if (!(await markClaimed(tx, row.id, { location, resolved }))) throw givenUp(location);
  });
  row.insert = undefined;
}

function isEmpty(row: PendingRow, resolved: string): Promise<boolean> {
  return row.storage.isEmpty(resolved, { signal: row.signal }).catch(asBadLocation);
}

async function findSite({ storage, signal }: PendingRow, resolved: string, listed: boolean): Promise<Site> {
  const root = await storage.findRoot(resolved, { signal, listed }).catch(asBadLocation);
  return { root, identity: await storage.identify(resolved, root) };
}

/** Stores ownership before any file is written, since only an owned location is cleaned up after a crash. */
async function inspect(row: PendingRow, location: string, resolved: string, owned: boolean): Promise<Reservation> {
  if (owned) await row.storage.makeDirectory(resolved);
  if (!(await markInspected(row.db, row.id, owned, await findSite(row, resolved, owned)))) throw givenUp(location);
  return { id: row.id, location, resolved, owned };
}

/** The server took so long that the row expired. Clients would read a 409 as "the table exists", so it is a 503. */
export function givenUp(location: string): Error {
  return unavailable(`The reservation of ${location} was given up before the request could use it. Try again`);
}
