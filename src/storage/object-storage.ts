// What S3, Azure and Google Cloud Storage have in common. The import rules keep this file from code that must not delete.
import { alreadyExists, hasType, invalid, notFound } from '../model/errors.js';
import { bucketLocation, joinLocation, normalizeLocation, objectOf } from '../model/location.js';
import { chunks } from '../support/chunks.js';
import { BATCH_SIZE } from './batches.js';
import { checkWithin } from './containment.js';
import type { Store } from './deleting.js';
import { type ListedObject, type Listing, type Page, PageCursor } from './object-listing.js';
import type { KeyRequest, ObjectRequest } from './object-requests.js';
import type { ByteRange, Cancellable, Claim, DirectoryEntry, FileEntry, FileInfo, RootOptions } from './storage.js';
import { inPartsOf } from './streams.js';

/** S3 takes 10,000 parts, so a file may have 156 GiB. Google wants a multiple of 256 KiB. */
const PART_BYTES = 16 * 1024 * 1024;

/** For deletions that take a request each. */
export const PARALLEL_DELETES = 32;

/** The first and the last byte that are wanted. Without `last`, all the rest. */
export interface HttpRange {
  readonly first: number;
  readonly last: number | undefined;
}

export interface Download {
  readonly bytes: Buffer;
  /** False if the store sent the whole file, as it may even when asked for a range. */
  readonly isPartial: boolean;
}

/** A file's key is used as it is spelled, since `a//b` and `a/b` are two objects. */
function requestFor(action: string, location: string, signal: AbortSignal | undefined): KeyRequest {
  const { bucket, key } = objectOf(location);
  return { action, location, bucket: bucket.toLowerCase(), key, signal };
}

function requestToWrite(file: string, signal: AbortSignal | undefined): KeyRequest {
  const request = requestFor('write', file, signal);
  if (request.key === '' || request.key.endsWith('/')) throw invalid(`Cannot write ${file}: it names a directory`);
  return request;
}

/** The slash that ends the prefix keeps `orders_v2` out of a listing of `orders`. */
export function listingOf(directory: string, signal: AbortSignal | undefined): Listing {
  const { key, ...request } = requestFor('list', normalizeLocation(directory), signal);
  return { ...request, prefix: key && `${key}/` };
}

/** The empty objects by which consoles, Hadoop and EMR stand in for directories. */
export function isMarker({ name, size }: ListedObject): boolean {
  return size === 0 && (name === '' || name.endsWith('/') || name.endsWith('_$folder$'));
}

/** Files and directories on top of the few requests that each cloud makes in its own way. */
export abstract class ObjectStorage implements Store {
  readonly #endpoint: string;
  readonly #otherEndpoints: readonly string[];

  /** Endpoints are given as claims record them. */
  constructor(endpoint: string, otherEndpoints: readonly string[] = []) {
    this.#endpoint = endpoint;
    this.#otherEndpoints = otherEndpoints;
  }

  /** Asks for the page at the cursor, and advances it. */
  protected abstract listPage(listing: Listing, cursor: PageCursor): Promise<Page>;
  /** Undefined if there is no such file. */
  protected abstract statObject(request: KeyRequest): Promise<FileInfo | undefined>;
  /** No bytes if the range starts past the end. */
  protected abstract getObject(request: KeyRequest, range: HttpRange | undefined): Promise<Download>;
  /** Never replaces an object. */
  protected abstract putObject(request: KeyRequest, body: Uint8Array): Promise<void>;
  /** Never replaces an object. The new one appears whole or not at all. */
  protected abstract putInParts(request: KeyRequest, parts: AsyncIterable<Buffer>): Promise<void>;
  /** Missing keys are fine. */
  protected abstract deleteObjects(request: ObjectRequest, keys: readonly string[]): Promise<void>;
  abstract close(): void;

  /** Whether a directory exists in its own right, whatever lies below it. */
  protected async hasDirectoryObject(_listing: Listing): Promise<boolean> {
    return false;
  }

  /** Every page of a listing. A page may be empty while more follow. */
  protected async *pages(listing: Listing): AsyncGenerator<Page> {
    const cursor = new PageCursor(listing);
    do yield await this.listPage(listing, cursor);
    while (cursor.token !== undefined);
  }

  /** For a write that met a file. When a reply is lost, the next attempt meets the file that the first one wrote. */
  protected async refuseUnlessOwn({ location, signal }: KeyRequest, body: Uint8Array, retried: boolean): Promise<void> {
    if (!retried || !(await this.read(location, { signal })).equals(body)) throw alreadyExists('file', location);
  }

  async identify(): Promise<string> {
    return this.#endpoint;
  }

  async findChange({ resolved, identity }: Claim): Promise<string | undefined> {
    if (identity === this.#endpoint || this.#otherEndpoints.includes(identity)) return undefined;
    return `${resolved} was claimed at ${identity}, but the server now uses ${this.#endpoint}`;
  }

  async resolve(location: string): Promise<string> {
    return normalizeLocation(location);
  }

  async findRoot(resolved: string, { signal, listed }: RootOptions = {}): Promise<string> {
    // A listing shows that the bucket exists even to credentials that are confined to this prefix.
    const listing = listingOf(resolved, signal);
    if (!listed) await this.pages({ ...listing, firstPageSize: 1 }).next();
    return bucketLocation(objectOf(resolved));
  }

  async directoryExists(directory: string, { signal }: Cancellable = {}): Promise<boolean> {
    const listing = listingOf(directory, signal);
    try {
      for await (const page of this.pages({ ...listing, firstPageSize: 1 })) {
        if (page.objects.length + page.directories.length > 0 || listing.prefix === '') return true;
      }
      return await this.hasDirectoryObject(listing);
    } catch (error) {
      if (hasType(error, 'not-found')) return false;
      throw error;
    }
  }

  async isEmpty(directory: string, { signal }: Cancellable = {}): Promise<boolean> {
    const listing = listingOf(directory, signal);
    for await (const page of this.pages({ ...listing, firstPageSize: 16 })) {
      if (!page.objects.every(isMarker)) return false;
    }
    return (await this.stat(listing.location, { signal })) === undefined;
  }

  async list(directory: string, { signal }: Cancellable = {}): Promise<DirectoryEntry[]> {
    const listing = listingOf(directory, signal);
    const files: DirectoryEntry[] = [];
    // Some stores repeat a directory on the next page.
    const directories = new Set<string>();
    for await (const page of this.pages({ ...listing, delimiter: '/' })) {
      for (const name of page.directories) directories.add(name);
      for (const { name } of page.objects) {
        if (name.endsWith('/')) directories.add(name.slice(0, -1));
        else files.push({ name, kind: 'file' });
      }
    }
    const isBare = files.length + directories.size === 0 && listing.prefix !== '';
    if (isBare && !(await this.hasDirectoryObject(listing))) throw notFound('directory', directory);
    // These three names would lead a caller back here, or up. A walk still finds what lies below them.
    return [...directories]
      .map((name): DirectoryEntry => ({ name, kind: 'directory' }))
      .concat(files)
      .filter(({ name }) => name !== '' && name !== '.' && name !== '..');
  }

  async *walk(directory: string, { signal }: Cancellable = {}): AsyncGenerator<FileEntry[]> {
    const listing = listingOf(directory, signal);
    for await (const { objects } of this.pages(listing)) {
      const files = objects.map(({ name, ...info }) => ({ location: joinLocation(listing.location, name), ...info }));
      yield* chunks(files, BATCH_SIZE);
    }
  }

  async stat(file: string, { signal }: Cancellable = {}): Promise<FileInfo | undefined> {
    const request = requestFor('read', file, signal);
    return request.key === '' ? undefined : this.statObject(request);
  }

  async read(file: string, { signal, start = 0, end }: Cancellable & ByteRange = {}): Promise<Buffer> {
    const request = requestFor('read', file, signal);
    if (request.key === '') throw notFound('file', file);
    // HTTP has no empty range, so ask for one byte, which also shows that the file exists.
    const last = end === undefined ? undefined : Math.max(start, end - 1);
    const range = start > 0 || end !== undefined ? { first: start, last } : undefined;
    const { bytes, isPartial } = await this.getObject(request, range);
    const offset = isPartial ? start : 0;
    return bytes.subarray(start - offset, end === undefined ? undefined : Math.max(start, end) - offset);
  }

  async create(file: string, content: Uint8Array | string, { signal }: Cancellable = {}): Promise<void> {
    await this.putObject(requestToWrite(file, signal), typeof content === 'string' ? Buffer.from(content) : content);
  }

  async createFrom(file: string, content: AsyncIterable<Uint8Array>, { signal }: Cancellable = {}): Promise<void> {
    const request = requestToWrite(file, signal);
    const parts = inPartsOf(PART_BYTES, content);
    try {
      const first: Buffer = (await parts.next()).value ?? Buffer.alloc(0);
      if (first.length < PART_BYTES) return await this.putObject(request, first);
      const all = async function* (): AsyncGenerator<Buffer> {
        yield first;
        yield* parts;
      };
      await this.putInParts(request, all());
    } finally {
      await parts.return(undefined);
    }
  }

  async makeDirectory(): Promise<void> {}

  async deleteFiles(within: string, files: readonly string[], { signal }: Cancellable = {}): Promise<void> {
    for (const file of files) checkWithin(within, file);
    const keys = [...new Set(files.map((file) => objectOf(file).key))];
    await this.deleteObjects(requestFor('delete files in', within, signal), keys);
  }

  async removeEmptyDirectories(_resolved: string): Promise<void> {}
}
