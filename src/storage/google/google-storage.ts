import { z } from 'zod';
import { alreadyExists, hasType, invalid, notFound } from '../../model/errors.js';
import { forEachInParallel } from '../../support/parallel.js';
import type { Listing, Page, PageCursor } from '../object-listing.js';
import { type KeyRequest, nameOfEndpoint, type ObjectRequest } from '../object-requests.js';
import { type Download, type HttpRange, ObjectStorage, PARALLEL_DELETES } from '../object-storage.js';
import { refusalOf } from '../refusal.js';
import type { FileInfo } from '../storage.js';
import { type GoogleConnection, isMissingBucket, readJson } from './google-connection.js';
import { uploadCall, uploadInParts } from './google-upload.js';

const objectShape = z
  .object({ name: z.string(), size: z.coerce.number().optional(), updated: z.string().optional() })
  .transform(({ name, size, updated = '' }) => ({ key: name, size, modifiedAt: Date.parse(updated) }));

/** An empty page has nothing but its `kind`, which alone tells it from any other JSON. */
const pageShape = z.object({
  kind: z.literal('storage#objects'),
  items: z.array(objectShape).nullish(),
  prefixes: z.array(z.string()).nullish(),
  nextPageToken: z.string().optional(),
});

/** A 404 in Google's own form. One from a proxy says nothing about a file or a bucket. */
function isNotFound(error: unknown): boolean {
  const refusal = refusalOf(error);
  return refusal?.status === 404 && refusal.reason !== undefined;
}

export class GoogleStorage extends ObjectStorage {
  readonly #connection: GoogleConnection;

  constructor(connection: GoogleConnection) {
    super(nameOfEndpoint(connection.endpoint), connection.settings.otherEndpoints?.map(nameOfEndpoint));
    this.#connection = connection;
  }

  #objectsUrl(bucket: string): string {
    return `${this.#connection.endpoint}/storage/v1/b/${bucket}/o`;
  }

  #urlOf({ action, location, bucket }: ObjectRequest, key: string): string {
    // In a URL, these two would stand for the list of objects and for the bucket.
    if (key === '.' || key === '..')
      throw invalid(`Cannot ${action} ${location}: no object can have the name '${key}'`);
    return `${this.#objectsUrl(bucket)}/${encodeURIComponent(key)}`;
  }

  protected listPage(listing: Listing, cursor: PageCursor): Promise<Page> {
    const { bucket, prefix, delimiter } = listing;
    const fields = 'kind,nextPageToken,prefixes,items(name,size,updated)';
    const params = { prefix, delimiter, pageToken: cursor.token, maxResults: cursor.pageSize, fields };
    return this.#connection.request(listing, async (http) => {
      const { body } = await http({ method: 'GET', url: this.#objectsUrl(bucket), params }).catch((error: unknown) => {
        throw isNotFound(error) ? notFound('bucket', bucket) : error;
      });
      const page = readJson(pageShape, body);
      if (!page) throw new Error('the answer is not a listing');
      return cursor.advance({
        objects: page.items ?? [],
        directories: page.prefixes ?? [],
        nextToken: page.nextPageToken,
      });
    });
  }

  protected statObject(request: KeyRequest): Promise<FileInfo | undefined> {
    return this.#connection.request(request, async (http) => {
      try {
        const { body } = await http({ method: 'GET', url: this.#urlOf(request, request.key) });
        const { size, modifiedAt } = readJson(objectShape, body) ?? {};
        if (size === undefined || !modifiedAt) throw new Error('the answer gives no size or date');
        return { size, modifiedAt };
      } catch (error) {
        if (isNotFound(error)) return undefined;
        throw error;
      }
    });
  }

  protected getObject(request: KeyRequest, range: HttpRange | undefined): Promise<Download> {
    const headers = {
      'Accept-Encoding': 'identity',
      ...(range && { Range: `bytes=${range.first}-${range.last ?? ''}` }),
    };
    return this.#connection.request(request, async (http) => {
      try {
        const url = this.#urlOf(request, request.key);
        const { status, body } = await http({ method: 'GET', url, params: { alt: 'media' }, headers });
        return { bytes: body, isPartial: status === 206 };
      } catch (error) {
        const status = refusalOf(error)?.status;
        if (status === 416) return { bytes: Buffer.alloc(0), isPartial: true };
        throw status === 404 && !isMissingBucket(error) ? notFound('file', request.location) : error;
      }
    });
  }

  protected putObject(request: KeyRequest, body: Uint8Array): Promise<void> {
    const call = uploadCall(this.#connection.endpoint, request, 'media');
    return this.#connection.request(request, async (http, retried) => {
      try {
        await http({ ...call, headers: { 'Content-Type': 'application/octet-stream' }, body });
      } catch (error) {
        if (isNotFound(error)) throw notFound('bucket', request.bucket);
        if (refusalOf(error)?.status !== 412) throw error;
        await this.refuseUnlessOwn(request, body, retried);
      }
    });
  }

  protected putInParts(request: KeyRequest, parts: AsyncIterable<Buffer>): Promise<void> {
    return uploadInParts(this.#connection, request, parts).catch((error: unknown) => {
      const isTaken = hasType(error, 'unavailable') && refusalOf(error.cause)?.status === 412;
      throw isTaken ? alreadyExists('file', request.location) : error;
    });
  }

  protected async deleteObjects(request: ObjectRequest, keys: readonly string[]): Promise<void> {
    const remove = (url: string): Promise<void> =>
      this.#connection.request(request, async (http) => {
        await http({ method: 'DELETE', url }).catch((error: unknown) => {
          if (!isNotFound(error) || isMissingBucket(error)) throw error;
        });
      });
    await forEachInParallel(
      keys.map((key) => this.#urlOf(request, key)),
      PARALLEL_DELETES,
      remove,
    );
  }

  /** The client's idle connections keep no process alive. */
  close(): void {}
}
