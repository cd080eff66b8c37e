import { randomUUID } from 'node:crypto';
import { buffer } from 'node:stream/consumers';
import { alreadyExists, invalid, notFound } from '../../model/errors.js';
import { selfAndAncestors } from '../../model/location.js';
import { forEachInParallel } from '../../support/parallel.js';
import type { Listing, Page, PageCursor } from '../object-listing.js';
import { type KeyRequest, nameOfEndpoint, type ObjectRequest } from '../object-requests.js';
import { type Download, type HttpRange, listingOf, ObjectStorage, PARALLEL_DELETES } from '../object-storage.js';
import type { FileInfo } from '../storage.js';
import { type AzureConnection, reasonOf } from './azure-connection.js';
import { isDirectory, listPage } from './azure-listing.js';

const IF_ABSENT = { conditions: { ifNoneMatch: '*' } };

interface BlobInfo extends FileInfo {
  readonly isDirectory: boolean;
}

function isTaken(error: unknown): boolean {
  return /^(BlobAlreadyExists|ConditionNotMet)$/.test(reasonOf(error) ?? '');
}

/**
 * A blob's name goes into the path of a URL, where dot segments are resolved, and Azure reads `\` as `/`. A request
 * for such a name would reach another blob.
 */
function checkName({ action, location }: ObjectRequest, key: string): string {
  if (!/\\|(^|\/)\.\.?(\/|$)|^\//.test(key)) return key;
  throw invalid(`Cannot ${action} ${location}: Azure would take the name '${key}' for that of another file`);
}

function depthOf(key: string): number {
  return key.split('/').length;
}

/** Azure Storage through its Blob service, which flat and hierarchical accounts both have. */
export class AzureStorage extends ObjectStorage {
  readonly #connection: AzureConnection;

  constructor(connection: AzureConnection) {
    super(nameOfEndpoint(connection.endpoint), connection.settings.otherEndpoints?.map(nameOfEndpoint));
    this.#connection = connection;
  }

  protected listPage(listing: Listing, cursor: PageCursor): Promise<Page> {
    return listPage(this.#connection, listing, cursor);
  }

  protected override async hasDirectoryObject(listing: Listing): Promise<boolean> {
    const found = await this.#propertiesOf({ ...listing, key: listing.prefix.slice(0, -1) });
    return found?.isDirectory ?? false;
  }

  protected async statObject(request: KeyRequest): Promise<FileInfo | undefined> {
    const found = await this.#propertiesOf(request);
    return found && !found.isDirectory ? { size: found.size, modifiedAt: found.modifiedAt } : undefined;
  }

  #propertiesOf(request: KeyRequest): Promise<BlobInfo | undefined> {
    return this.#connection.request(request, async (container, options) => {
      try {
        const blob = container.getBlobClient(checkName(request, request.key));
        const { contentLength, lastModified, metadata } = await blob.getProperties(options);
        if (contentLength === undefined || !lastModified) throw new Error('the answer gives no size or date');
        return {
          size: contentLength,
          modifiedAt: lastModified.getTime(),
          isDirectory: isDirectory(metadata, contentLength),
        };
      } catch (error) {
        if (reasonOf(error) === 'BlobNotFound') return undefined;
        throw error;
      }
    });
  }

  protected getObject(request: KeyRequest, range: HttpRange | undefined): Promise<Download> {
    const count = range?.last === undefined ? undefined : range.last - range.first + 1;
    return this.#connection.request(request, async (container, options) => {
      try {
        const blob = container.getBlobClient(checkName(request, request.key));
        const answer = await blob.download(range?.first, count, { ...options, maxRetryRequests: 0 });
        const bytes = answer.readableStreamBody ? await buffer(answer.readableStreamBody) : Buffer.alloc(0);
        if (isDirectory(answer.metadata, bytes.length)) throw notFound('file', request.location);
        return { bytes, isPartial: answer._response.status === 206 };
      } catch (error) {
        if (reasonOf(error) === 'BlobNotFound') throw notFound('file', request.location);
        if (reasonOf(error) !== 'InvalidRange') throw error;
        if (!(await this.statObject(request))) throw notFound('file', request.location);
        return { bytes: Buffer.alloc(0), isPartial: true };
      }
    });
  }

  protected putObject(request: KeyRequest, body: Uint8Array): Promise<void> {
    return this.#connection.request(request, async (container, options, retried) => {
      try {
        const blob = container.getBlockBlobClient(checkName(request, request.key));
        await blob.upload(body, body.length, { ...options, ...IF_ABSENT });
      } catch (error) {
        if (!isTaken(error)) throw error;
        await this.refuseUnlessOwn(request, body, retried);
      }
    });
  }

  /** No call takes back the blocks of an upload that fails. Azure drops them after a week. */
  protected async putInParts(request: KeyRequest, parts: AsyncIterable<Buffer>): Promise<void> {
    const name = checkName(request, request.key);
    const blocks: string[] = [];
    let size = 0;
    for await (const part of parts) {
      // Random, so that two writers of one name cannot replace each other's blocks.
      const id = Buffer.from(randomUUID()).toString('base64');
      await this.#connection.request(request, (container, options) =>
        container.getBlockBlobClient(name).stageBlock(id, part, part.length, options),
      );
      blocks.push(id);
      size += part.length;
    }
    await this.#connection.request(request, async (container, options, retried) => {
      try {
        await container.getBlockBlobClient(name).commitBlockList(blocks, { ...options, ...IF_ABSENT });
      } catch (error) {
        if (!isTaken(error)) throw error;
        if (!retried || (await this.statObject(request))?.size !== size) throw alreadyExists('file', request.location);
      }
    });
  }

  /** A request each, which works alike in every kind of account and with every kind of credentials. */
  protected async deleteObjects(request: ObjectRequest, keys: readonly string[]): Promise<void> {
    for (const key of keys) checkName(request, key);
    await forEachInParallel(keys, PARALLEL_DELETES, async (key) => {
      if (!key.endsWith('/') || (await this.#hasMarker(request, key)))
        await this.#delete(request, key, /^BlobNotFound$/);
    });
  }

  /** Only a flat account has blobs whose names end in a slash. A hierarchical one would take the name for a directory. */
  async #hasMarker(request: ObjectRequest, key: string): Promise<boolean> {
    for await (const { objects, directories } of this.pages({ ...request, prefix: key, firstPageSize: 1 })) {
      if (objects.length + directories.length > 0) return objects[0]?.name === '';
    }
    return false;
  }

  /** The deepest go first, since a hierarchical account refuses to delete a directory that holds anything. */
  override async removeEmptyDirectories(resolved: string): Promise<void> {
    const listing = listingOf(resolved, undefined);
    const directories: string[] = [];
    const inUse = new Set<string>();
    for await (const page of this.pages(listing)) {
      directories.push(...page.directories.map((name) => listing.prefix + name));
      for (const { name } of page.objects) {
        for (const above of selfAndAncestors(`/${listing.prefix}${name}`).slice(1)) inUse.add(above.slice(1));
      }
    }
    if (listing.prefix !== '' && (await this.hasDirectoryObject(listing)))
      directories.push(listing.prefix.slice(0, -1));
    const request = { ...listing, action: 'delete directories in' };
    const empty = directories.filter((key) => !inUse.has(key)).map((key) => checkName(request, key));
    for (const depth of [...new Set(empty.map(depthOf))].sort((a, b) => b - a)) {
      const level = empty.filter((key) => depthOf(key) === depth);
      await forEachInParallel(level, PARALLEL_DELETES, (key) =>
        this.#delete(request, key, /^(BlobNotFound|DirectoryIsNotEmpty)$/),
      );
    }
  }

  #delete(request: ObjectRequest, key: string, harmless: RegExp): Promise<void> {
    return this.#connection.request(request, async (container, options) => {
      await container.deleteBlob(key, options).catch((error: unknown) => {
        if (!harmless.test(reasonOf(error) ?? '')) throw error;
      });
    });
  }

  /** The SDK's idle connections keep no process alive. */
  close(): void {}
}
