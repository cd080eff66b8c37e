// Writers spell one file as `/x`, `file:/x`, `s3a://b/x` or through a link, so files are compared by where they are.

import { LRUCache } from 'lru-cache';
import { hasType } from '../model/errors.js';
import { joinLocation, normalizeLocation, objectLocation, parseLocation, withSlash } from '../model/location.js';
import { HashSet } from '../support/hash-set.js';
import { giveWay } from '../support/pacing.js';
import { isDenied } from './denied.js';
import type { Storage } from './storage.js';

const CACHED_DIRECTORIES = 20_000;
const FILES_BETWEEN_PAUSES = 2500;

const baseName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);

/** The one form in which located files are compared. Some S3 stores take `a//b` for `a/b`, so they count as one. */
export function comparable(location: string): string {
  return /\/\.|[^:]\/\/|\/$/.test(location) ? normalizeLocation(location) : location;
}

/** An object's key is deleted as it is spelled, so both readings of it must lie below the directory. */
export function liesBelow(resolved: string, location: string): boolean {
  const prefix = withSlash(resolved);
  return location.startsWith(prefix) && comparable(location).startsWith(prefix);
}

/** Finds where files really are, and asks the storage once for each directory. Make one for each piece of work. */
export class FileLocator {
  readonly #storage: Pick<Storage, 'resolve'>;
  readonly #directories = new LRUCache<string, string>({ maxSize: CACHED_DIRECTORIES, sizeCalculation: () => 1 });

  constructor(storage: Pick<Storage, 'resolve'>) {
    this.#storage = storage;
  }

  /** Each path with its directory resolved, or undefined for one on a storage that we do not know or may not see. */
  async locate(paths: readonly string[]): Promise<(string | undefined)[]> {
    const located: (string | undefined)[] = [];
    for (const path of paths) {
      if (located.length % FILES_BETWEEN_PAUSES === FILES_BETWEEN_PAUSES - 1) await giveWay();
      const name = baseName(path);
      const spelled = path.slice(0, path.length - name.length);
      const directory = this.#directories.get(spelled) ?? (await this.#resolve(spelled));
      located.push(directory && name !== '' && name !== '.' && name !== '..' ? directory + name : undefined);
    }
    return located;
  }

  /** Ends with a slash. Empty if the directory cannot be placed. */
  async #resolve(spelled: string): Promise<string> {
    let directory = '';
    try {
      const parsed = parseLocation(spelled);
      directory =
        parsed.scheme === 'file' ? joinLocation(await this.#storage.resolve(parsed.path)) : objectLocation(parsed);
    } catch (error) {
      if (!hasType(error, 'invalid') && !isDenied(error)) throw error;
    }
    this.#directories.set(spelled, directory);
    return directory;
  }
}

/** Files that must be kept, in little memory. When it cannot tell, it says that it has a file. */
export class FileSet {
  readonly locator: FileLocator;
  readonly #files = new HashSet();
  /** A path that cannot be placed might be any file of that name. */
  readonly #unplacedNames = new HashSet();

  constructor(storage: Pick<Storage, 'resolve'>) {
    this.locator = new FileLocator(storage);
  }

  /** The paths may have any spelling. */
  async add(paths: readonly string[]): Promise<void> {
    for (const [i, location] of (await this.locator.locate(paths)).entries()) {
      if (i % FILES_BETWEEN_PAUSES === FILES_BETWEEN_PAUSES - 1) await giveWay();
      if (location === undefined) this.#unplacedNames.add(baseName(paths[i] ?? ''));
      else this.#files.add(comparable(location));
    }
  }

  /** `location` comes from `locator`, or from a walk of a resolved directory. */
  has(location: string): boolean {
    if (this.#unplacedNames.size > 0 && this.#unplacedNames.has(baseName(location))) return true;
    return this.#files.has(comparable(location));
  }
}
