import { invalid } from '../model/errors.js';
import { parentLocation, parseLocation } from '../model/location.js';
import type { DeletingStorage, Store } from './deleting.js';
import { LocalStorage } from './local-storage.js';
import { S3Storage } from './s3-storage.js';
import type { S3Settings } from './storage.js';

/** Storage that sends each call to the file system or to S3, by the scheme of its location. */
export function createStorage(settings: { readonly s3?: S3Settings } = {}): DeletingStorage {
  const local = new LocalStorage();
  const s3 = new S3Storage(settings.s3 ?? {});
  const at = (location: string): Store => (parseLocation(location).scheme === 'file' ? local : s3);
  // Each method is async, so that a bad location rejects like any other failure.
  return {
    resolve: async (location) => at(location).resolve(location),
    findRoot: async (resolved, options) => at(resolved).findRoot(resolved, options),
    identify: async (resolved, root) => at(resolved).identify(resolved, root),
    findChange: async (claim) => at(claim.resolved).findChange(claim),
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
    close: () => s3.close(),
  };
}
