// The storage that one run reads through.
import { LRUCache } from 'lru-cache';
import type { Queryable } from '../../../db/database.js';
import { findOverlaps } from '../../../ledger/overlaps.js';
import { liveLocations } from '../../../ledger/reservations.js';
import { unsupported } from '../../../model/errors.js';
import { contains } from '../../../model/location.js';
import type { Storage } from '../../../storage/storage.js';

const MAX_CACHED_BYTES = 64 * 1024 * 1024;

/**
 * A run reads each manifest to plan, and again to commit while other writers wait. Manifests never change, and are the
 * only files that it reads whole.
 */
export function withManifestCache(storage: Storage): Storage {
  const cache = new LRUCache<string, Buffer>({
    maxSize: MAX_CACHED_BYTES,
    sizeCalculation: ({ length }) => length + 1,
  });
  const read: Storage['read'] = async (file, options) => {
    if (options?.start !== undefined) return storage.read(file, options);
    const bytes = cache.get(file) ?? (await storage.read(file, options));
    cache.set(file, bytes);
    return bytes;
  };
  return { ...storage, read };
}

/**
 * Refuses to read in the locations of other tables. A writer can put any path in a manifest, and the server would
 * otherwise copy rows that the writer may not read into a table that it may.
 */
export async function withoutOtherTables(storage: Storage, db: Queryable, tableId: number): Promise<Storage> {
  const own = await liveLocations(db, tableId);
  const read: Storage['read'] = async (file, options) => {
    const resolved = await storage.resolve(file);
    if (!own.some((location) => contains(location.resolved, resolved))) {
      const overlaps = await findOverlaps(db, resolved, '');
      const isAnothers = overlaps.some(({ what, id }) => what === 'reserved' && !own.some((each) => each.id === id));
      if (isAnothers) throw unsupported(`${file} lies in another table's location`);
    }
    return storage.read(file, options);
  };
  return { ...storage, read };
}
