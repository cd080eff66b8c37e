import type { Queryable, Transaction } from '../db/database.js';
import { conflict, invalid, LakewardenError } from '../model/errors.js';
import { contains, parentLocation, selfAndAncestors } from '../model/location.js';
import { aliasesOf } from '../storage/mounts.js';
import { findOverlaps, findTakenOver, type Overlap, requireNoOverlap } from './overlaps.js';

/** The lock that encloses the locks of all paths. */
const ALL_PATHS = 'claims';
/** PostgreSQL has room for 64 locks a transaction, unless it is told otherwise. */
const MAX_PATH_LOCKS = 24;
/** Claims of one moment share a reading of the mounts. One that comes during a claim is found before any deletion. */
const MOUNTS_MAX_AGE = 10;

/** Resolved paths that the server itself relies on. */
export interface Boundaries {
  readonly dataDirectory: string;
  readonly warehouse: string;
  /** Undefined when any location may be used. */
  readonly roots: readonly string[] | undefined;
}

/** The path belongs to something else. `at` is where that lies: the path itself, or one above or below it. */
export class LocationTaken extends LakewardenError {
  readonly at: string;

  constructor(type: 'conflict' | 'invalid', at: string, message: string) {
    super(type, message);
    this.at = at;
  }
}

const holders: Readonly<Record<string, string>> = {
  pending: 'a table that is being created',
  live: 'a table',
  restorable: 'a dropped table that can still be restored',
  reclaiming: 'a dropped table that is being reclaimed',
};

function describe({ id, kind, path }: Overlap): string {
  // The other table's name may be none of the caller's business.
  return `${path}, the location of ${holders[kind]}. See it with: lakewarden location show ${id}`;
}

export function checkWithinRoots({ roots }: Boundaries, resolved: string): void {
  if (roots && !roots.some((root) => contains(root, resolved))) {
    throw new LakewardenError('forbidden', `The location ${resolved} lies outside the server's storage.roots`);
  }
}

export function checkOutsideDataDirectory({ dataDirectory, warehouse }: Boundaries, resolved: string): void {
  if (contains(dataDirectory, resolved) && !contains(warehouse, resolved)) {
    throw invalid(`The location ${resolved} lies in the server's data directory, where only ${warehouse} holds tables`);
  }
}

/** Refuses a table location whose deletion would take more than a table with it. */
export function checkBoundaries(boundaries: Boundaries, resolved: string): void {
  if (parentLocation(resolved) === undefined) {
    throw invalid(`A table cannot have all of ${resolved}. Choose a location below it`);
  }
  checkWithinRoots(boundaries, resolved);
  for (const kept of [boundaries.dataDirectory, boundaries.warehouse, ...(boundaries.roots ?? [])]) {
    if (!contains(resolved, kept)) continue;
    const what = kept === boundaries.dataDirectory ? "the server's data directory" : 'a storage root';
    throw new LocationTaken('invalid', kept, `A table's location cannot be or contain ${kept}, which is ${what}`);
  }
  checkOutsideDataDirectory(boundaries, resolved);
}

function refuseOverlaps(resolved: string, overlaps: readonly Overlap[]): void {
  const row = overlaps.find(({ what }) => what === 'reserved');
  if (row) throw new LocationTaken('conflict', row.path, `The location ${resolved} overlaps ${describe(row)}`);
  const base = overlaps.find(({ what }) => what === 'base');
  if (!base) return;
  const message = `A table's location cannot be or contain ${base.path}, which is a ${base.kind}'s location`;
  throw new LocationTaken('invalid', base.path, message);
}

/** What lies at, above or below a folder under the other paths that bind mounts give it. */
async function overlapsThroughMounts(db: Queryable, aliases: readonly string[], id: string): Promise<Overlap[]> {
  const overlaps: Overlap[] = [];
  for (const alias of aliases) overlaps.push(...(await findOverlaps(db, alias, id)));
  return overlaps;
}

function otherPaths(resolved: string, maxAge?: number): string[] {
  const { whole, parts } = aliasesOf(resolved, maxAge);
  return [...whole, ...parts];
}

/** No lock on a path covers its aliases, so such a claim waits for all others. */
async function checkOtherPaths(
  tx: Transaction,
  { dataDirectory }: Boundaries,
  id: string,
  resolved: string,
): Promise<void> {
  const aliases = otherPaths(resolved, MOUNTS_MAX_AGE);
  if (aliases.length === 0) return;
  if (aliases.some((alias) => contains(alias, dataDirectory))) {
    throw invalid(`Through a mount, ${resolved} holds ${dataDirectory}, which is the server's data directory`);
  }
  await tx.lock(ALL_PATHS);
  const [overlap] = (await overlapsThroughMounts(tx, aliases, id)).filter(({ what }) => what !== 'ended');
  if (!overlap) return;
  const other = overlap.what === 'base' ? `${overlap.path}, which is a ${overlap.kind}'s location` : describe(overlap);
  throw new LocationTaken('conflict', resolved, `Through a mount, the location ${resolved} overlaps ${other}`);
}

/** A mount may have joined two locations since they were claimed. */
export async function refuseSharedFolder(db: Queryable, id: string, resolved: string): Promise<void> {
  const overlaps = await overlapsThroughMounts(db, otherPaths(resolved), id);
  const other = overlaps.find(({ what, kind }) => what === 'reserved' && kind !== 'reclaiming');
  if (other) throw conflict(`Through a mount, ${resolved} overlaps ${describe(other)}`);
}

/**
 * Throws unless the row `id` may reserve a path, which it must then do in this transaction. No unique index can see
 * nesting, so every other claim waits.
 */
export async function checkClaim(tx: Transaction, boundaries: Boundaries, id: string, resolved: string): Promise<void> {
  checkBoundaries(boundaries, resolved);
  await checkOtherPaths(tx, boundaries, id, resolved);
  await tx.lock(ALL_PATHS);
  refuseOverlaps(resolved, await findOverlaps(tx, resolved, id));
}

/** Throws what `checkClaim` would at this moment. It takes no lock, so it promises nothing. */
export async function foreseeClaim(db: Queryable, boundaries: Boundaries, id: string, resolved: string): Promise<void> {
  checkBoundaries(boundaries, resolved);
  refuseOverlaps(resolved, await findOverlaps(db, resolved, id));
}

/** Locks a path and shares the locks of those above, so that only overlapping claims wait. */
function lockPath(tx: Transaction, resolved: string): Promise<void> {
  // A very deep path locks only its top levels. A path that overlaps it shares those levels, so it still waits.
  return tx.lockNested([ALL_PATHS, ...selfAndAncestors(resolved).reverse()].slice(0, MAX_PATH_LOCKS));
}

/** Something lies or once lay at, above or below the path, or a mount shows it elsewhere too. */
export class PathUsed extends Error {}

/** `checkSoleClaim` that takes only an unused path, and so reads nothing. `PathUsed` may be thrown as late as the commit. */
export async function checkUnused(tx: Transaction, boundaries: Boundaries, resolved: string): Promise<void> {
  checkBoundaries(boundaries, resolved);
  if (otherPaths(resolved, MOUNTS_MAX_AGE).length > 0) throw new PathUsed();
  await lockPath(tx, resolved);
  await requireNoOverlap(tx, resolved, () => new PathUsed());
}

/**
 * `checkClaim` for a transaction that claims nothing else, and so need not hold up all others. A path derived from a
 * base also avoids where a worker may still be deleting.
 */
export async function checkSoleClaim(
  tx: Transaction,
  boundaries: Boundaries,
  id: string,
  resolved: string,
  base: string | undefined,
): Promise<void> {
  checkBoundaries(boundaries, resolved);
  await checkOtherPaths(tx, boundaries, id, resolved);
  await lockPath(tx, resolved);
  const overlaps = await findOverlaps(tx, resolved, id);
  refuseOverlaps(resolved, overlaps);
  if (base === undefined || overlaps.length === 0) return;
  const busy = (await findTakenOver(tx, resolved)).find((path) => path === resolved || !contains(path, base));
  if (busy) throw new LocationTaken('conflict', busy, `A worker may still be deleting in ${busy}`);
}

/** The same rule from the other side: a catalog or schema cannot be placed in a table's location. */
export async function checkBase(tx: Transaction, boundaries: Boundaries, resolved: string): Promise<void> {
  checkWithinRoots(boundaries, resolved);
  checkOutsideDataDirectory(boundaries, resolved);
  await tx.lock(ALL_PATHS);
  const overlaps = await findOverlaps(tx, resolved, '');
  const row = overlaps.find(({ what, path }) => what === 'reserved' && contains(path, resolved));
  if (row) throw conflict(`The location ${resolved} lies in ${describe(row)}`);
}
