import { LRUCache } from 'lru-cache';
import type { Storage } from '../../../storage/storage.js';

const MAX_BYTES = 64 * 1024 * 1024;

/**
 * A run reads each manifest to plan, and again to commit while other writers wait. Manifests never change, and are the
 * only files that it reads whole.
 */
export function withManifestCache(storage: Storage): Storage {
  const cache = new LRUCache<string, Buffer>({ maxSize: MAX_BYTES, sizeCalculation: ({ length }) => length + 1 });
  const read: Storage['read'] = async (file, options) => {
    if (options?.start !== undefined) return storage.read(file, options);
    const bytes = cache.get(file) ?? (await storage.read(file, options));
    cache.set(file, bytes);
    return bytes;
  };
  return { ...storage, read };
}
