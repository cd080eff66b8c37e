import { contains, normalizeLocation } from '../model/location.js';
import type { DeletingStorage } from '../storage/deleting.js';
import { type Boundaries, checkOutsideDataDirectory, checkWithinRoots } from './claims.js';

/** Storage that touches nothing outside the configured roots, however a location reached it and wherever a link leads. */
export function confine(storage: DeletingStorage, boundaries: Boundaries): DeletingStorage {
  const { roots } = boundaries;
  if (!roots) return storage;
  const isWithin = (path: string): boolean => roots.some((root) => contains(root, path));
  /** A path outside the roots stays as it was spelled unless it leads into them, so no reply tells what lies there. */
  const resolve = async (location: string): Promise<string> => {
    const resolved = await storage.resolve(location).catch((error: unknown) => {
      if (isWithin(normalizeLocation(location))) throw error;
    });
    if (resolved !== undefined && isWithin(resolved)) return resolved;
    const spelled = normalizeLocation(location);
    return resolved !== undefined && isWithin(spelled) ? resolved : spelled;
  };
  const check = async (location: string): Promise<void> => {
    const resolved = await resolve(location);
    checkWithinRoots(boundaries, resolved);
    checkOutsideDataDirectory(boundaries, resolved);
  };
  const guard =
    <Rest extends unknown[], Result>(call: (location: string, ...rest: Rest) => Promise<Result>) =>
    async (location: string, ...rest: Rest): Promise<Result> => {
      await check(location);
      return call.call(storage, location, ...rest);
    };
  return {
    resolve,
    findRoot: guard(storage.findRoot),
    identify: guard(storage.identify),
    findChange: (claim) => check(claim.resolved).then(() => storage.findChange(claim)),
    rootExists: guard(storage.rootExists),
    directoryExists: guard(storage.directoryExists),
    isEmpty: guard(storage.isEmpty),
    list: guard(storage.list),
    async *walk(directory, options) {
      await check(directory);
      yield* storage.walk(directory, options);
    },
    stat: guard(storage.stat),
    read: guard(storage.read),
    create: guard(storage.create),
    createFrom: guard(storage.createFrom),
    makeDirectory: guard(storage.makeDirectory),
    discardUnpublished: guard(storage.discardUnpublished),
    deleteFiles: guard(storage.deleteFiles),
    removeEmptyDirectories: guard(storage.removeEmptyDirectories),
    close: () => storage.close(),
  };
}
