import { hasType, invalid } from '../model/errors.js';
import { normalizeLocation, objectSchemeOf, parentLocation, parseLocation } from '../model/location.js';
import type { DeletingStorage, Store } from './deleting.js';
import type { Stores } from './store-access.js';
import { type StorageSettings, StoreRouter } from './stores.js';

/** Storage that sends each call to the store that serves its location. */
export function createStorage(settings: StorageSettings = {}): DeletingStorage & { readonly stores: Stores } {
  const stores = new StoreRouter(settings);
  const at = (location: string): Store => stores.serving(location).files;
  // Each method is async, so that a bad location rejects like any other failure.
  return {
    stores,
    // An object store has no links, so its locations resolve even where no store serves them.
    resolve: async (location) =>
      objectSchemeOf(location) ? normalizeLocation(location) : at(location).resolve(location),
    findRoot: async (resolved, options) => at(resolved).findRoot(resolved, options),
    async rootExists(resolved, root, options) {
      if (parseLocation(root).scheme === 'file') return at(root).directoryExists(root, options);
      // The bucket is asked through the location, since its store and its credentials may cover only a prefix.
      return at(resolved)
        .findRoot(resolved, options)
        .then(
          () => true,
          (error: unknown) => (hasType(error, 'not-found') ? false : Promise.reject(error)),
        );
    },
    async identify(resolved, root) {
      const split = stores.describeSplit(resolved);
      if (split) throw invalid(`${split}. A table must lie in one store`);
      return at(resolved).identify(resolved, root);
    },
    async findChange({ identity, ...claim }) {
      const { resolved, root } = claim;
      const [store, fallback] = [at(resolved), stores.defaultFor(resolved)?.files];
      // Release 0.1.0 recorded no identity. It had only the default stores, so that is where its claims were made.
      const claimed = identity ?? (store === fallback ? undefined : await fallback?.identify(resolved, root));
      if (claimed === undefined) return stores.describeSplit(resolved);
      return stores.describeSplit(resolved) ?? store.findChange({ ...claim, identity: claimed });
    },
    directoryExists: async (directory, options) => at(directory).directoryExists(directory, options),
    isEmpty: async (directory, options) => at(directory).isEmpty(directory, options),
    list: async (directory, options) => at(directory).list(directory, options),
    async *walk(directory, options) {
      yield* at(directory).walk(directory, options);
    },
    stat: async (file, options) => at(file).stat(file, options),
    async read(file, options = {}) {
      for (const offset of [options.start, options.end]) {
        if (offset !== undefined && !(Number.isSafeInteger(offset) && offset >= 0)) {
          throw invalid(`Cannot read ${file} at the offset ${offset}`);
        }
      }
      return at(file).read(file, options);
    },
    create: async (file, content, options) => at(file).create(file, content, options),
    createFrom: async (file, content, options) => at(file).createFrom(file, content, options),
    makeDirectory: async (directory, options) => at(directory).makeDirectory(directory, options),
    async discardUnpublished(file) {
      const resolved = await at(file).resolve(file);
      await at(file).deleteFiles(parentLocation(resolved) ?? resolved, [resolved]);
    },
    deleteFiles: async (within, files, options) => at(within).deleteFiles(within, files, options),
    removeEmptyDirectories: async (resolved) => at(resolved).removeEmptyDirectories(resolved),
    close: () => stores.close(),
  };
}
