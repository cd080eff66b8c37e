import { type LockTarget, normalizeBasePath } from '../../locks/keys.js';
import { invalid } from '../../model/errors.js';
import { isLocation, isOnDisk } from '../../model/location.js';
import type { Cancellable, Storage } from '../../storage/storage.js';
import { readHudiTable } from './table-config.js';

/** A lock's target before the files were asked. */
export interface GivenTarget extends Omit<LockTarget, 'tableName'> {
  readonly tableName?: string;
  /** Set for a table of the catalog, whose format says whether there is anything to read. */
  readonly readFiles?: boolean;
}

/** Whether storage can reach a path. Any other, such as `hdfs://…`, can still be locked by name. */
export function isStorageLocation(path: string): boolean {
  return isOnDisk(path) || isLocation(path);
}

/** Hudi's writers use the name in the table's own files, whatever anyone else calls it. */
export async function completeTarget(
  storage: Pick<Storage, 'stat' | 'read'>,
  given: GivenTarget,
  options?: Cancellable,
): Promise<LockTarget> {
  const path = normalizeBasePath(given.basePath);
  // A name and an object store's path are enough for a lock, and must not need access to the bucket.
  const look = given.readFiles ?? (given.tableName === undefined || isOnDisk(path));
  const own = look && isStorageLocation(path) ? await readHudiTable(storage, path, options) : undefined;
  const tableName = own?.name ?? given.tableName;
  if (tableName === undefined) {
    throw invalid(`${given.basePath} has no .hoodie/hoodie.properties, so its lock needs the table's name too`);
  }
  return { ...given, tableName, hudi: own ? true : given.hudi };
}
