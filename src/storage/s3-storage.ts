import type { DeleteObjectsCommandOutput } from '@aws-sdk/client-s3';
import { notFound } from '../model/errors.js';
import { isPrintable } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import { forEachInParallel } from '../support/parallel.js';
import { effectiveEndpoint } from './aws-settings.js';
import { BATCH_SIZE } from './batches.js';
import { isDenied } from './denied.js';
import { type Listing, type Page, PageCursor } from './object-listing.js';
import { type KeyRequest, nameOfEndpoint, type ObjectRequest } from './object-requests.js';
import { type Download, type HttpRange, listingOf, ObjectStorage, PARALLEL_DELETES } from './object-storage.js';
import { answerOf, S3Connection, statusOf } from './s3-connection.js';
import { listPage } from './s3-listing.js';
import { uploadInParts } from './s3-upload.js';
import type { Cancellable, FileInfo, S3Settings } from './storage.js';

/** A bulk deletion names its keys in XML, which loses or refuses the others. */
function fitsXml(key: string): boolean {
  return isPrintable(key) && !/[\uFFFE\uFFFF]/.test(key) && key === key.trim();
}

/** S3 answers 200 even when it deleted nothing, and tells of each key in the body. */
function checkDeleted({ Deleted = [], Errors = [] }: DeleteObjectsCommandOutput, count: number): void {
  const failures = Errors.filter((error) => error.Code !== 'NoSuchKey');
  const [first] = failures;
  if (first) {
    throw new Error(`${failures.length} of ${count} failed, such as ${first.Key}: ${first.Message} (${first.Code})`);
  }
  const confirmed = Deleted.length + Errors.length;
  if (confirmed < count) throw new Error(`S3 confirmed only ${confirmed} of ${count}`);
}

/** A bucket's name means the same bucket at every endpoint of AWS, and nothing between other stores. */
function nameOfS3Endpoint(endpoint: string | undefined): string {
  if (!endpoint || !URL.canParse(endpoint)) return 'AWS';
  return new URL(endpoint).hostname.endsWith('.amazonaws.com') ? 'AWS' : nameOfEndpoint(endpoint);
}

export class S3Storage extends ObjectStorage {
  readonly #connection: S3Connection;

  constructor(settings: S3Settings) {
    super(nameOfS3Endpoint(effectiveEndpoint(settings)), settings.otherEndpoints?.map(nameOfS3Endpoint));
    this.#connection = new S3Connection(settings);
  }

  /** One request settles the usual case, a place that was never used. Otherwise it takes a listing and a look for a file. */
  override async isEmpty(directory: string, options: Cancellable = {}): Promise<boolean> {
    return (await this.#isUnused(listingOf(directory, options.signal))) || super.isEmpty(directory, options);
  }

  /** Listed without its slash, a path shows as the name '' if it is a file or has any key below it. False if in doubt. */
  async #isUnused({ prefix, ...request }: Listing): Promise<boolean> {
    // AWS's directory buckets list only prefixes that end in a slash.
    if (prefix === '' || request.bucket.endsWith('--x-s3')) return false;
    const listing = { ...request, prefix: prefix.slice(0, -1), delimiter: '/' } as const;
    const cursor = new PageCursor(listing);
    try {
      const { objects, directories } = await this.listPage(listing, cursor);
      const names = [...objects.map(({ name }) => name), ...directories];
      return cursor.token === undefined && !names.some((name) => name === '' || name.startsWith('/'));
    } catch (error) {
      // The server may be allowed to list only what lies below the slash.
      if (isDenied(error)) return false;
      throw error;
    }
  }

  protected listPage(listing: Listing, cursor: PageCursor): Promise<Page> {
    return listPage(this.#connection, listing, cursor);
  }

  protected statObject(request: KeyRequest): Promise<FileInfo | undefined> {
    return this.#connection.request(request, async (client, options) => {
      try {
        const { ContentLength, LastModified } = await client.headObject(
          { Bucket: request.bucket, Key: request.key },
          options,
        );
        if (ContentLength === undefined || !LastModified) throw new Error('the answer gives no size or date');
        return { size: ContentLength, modifiedAt: LastModified.getTime() };
      } catch (error) {
        if (statusOf(error) === 404) return undefined;
        throw error;
      }
    });
  }

  protected getObject(request: KeyRequest, range: HttpRange | undefined): Promise<Download> {
    const Range = range && `bytes=${range.first}-${range.last ?? ''}`;
    return this.#connection.request(request, async (client, options) => {
      try {
        const output = await client.getObject({ Bucket: request.bucket, Key: request.key, Range }, options);
        const body = (await output.Body?.transformToByteArray()) ?? new Uint8Array();
        if (body.length < (output.ContentLength ?? 0)) throw new Error('the answer is cut short');
        const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
        return { bytes, isPartial: output.$metadata.httpStatusCode === 206 };
      } catch (error) {
        if (statusOf(error) === 416) return { bytes: Buffer.alloc(0), isPartial: true };
        throw answerOf(error)?.name === 'NoSuchKey' ? notFound('file', request.location) : error;
      }
    });
  }

  protected putObject(request: KeyRequest, Body: Uint8Array): Promise<void> {
    return this.#connection.request(request, async (client, options) => {
      try {
        await client.putObject({ Bucket: request.bucket, Key: request.key, Body, IfNoneMatch: '*' }, options);
      } catch (error) {
        if (statusOf(error) !== 412) throw error;
        await this.refuseUnlessOwn(request, Body, (answerOf(error)?.$metadata.attempts ?? 1) > 1);
      }
    });
  }

  protected putInParts(request: KeyRequest, parts: AsyncIterable<Buffer>): Promise<void> {
    return uploadInParts(this.#connection, request, parts);
  }

  protected async deleteObjects(request: ObjectRequest, keys: readonly string[]): Promise<void> {
    for (const some of chunks(keys.filter(fitsXml), BATCH_SIZE)) {
      if (!(await this.#deleteInBulk(request, some))) await this.#deleteEach(request, some);
    }
    await this.#deleteEach(
      request,
      keys.filter((key) => !fitsXml(key)),
    );
  }

  /** False if the store has no bulk deletion. */
  #deleteInBulk(request: ObjectRequest, keys: readonly string[]): Promise<boolean> {
    return this.#connection.request(request, async (client, options) => {
      const input = { Bucket: request.bucket, Delete: { Objects: keys.map((Key) => ({ Key })) } };
      try {
        checkDeleted(await client.deleteObjects(input, options), keys.length);
        return true;
      } catch (error) {
        if (answerOf(error)?.name === 'NotImplemented') return false;
        throw error;
      }
    });
  }

  async #deleteEach(request: ObjectRequest, keys: readonly string[]): Promise<void> {
    const remove = (Key: string): Promise<void> =>
      this.#connection.request(request, async (client, options) => {
        await client.deleteObject({ Bucket: request.bucket, Key }, options).catch((error: unknown) => {
          if (answerOf(error)?.name !== 'NoSuchKey') throw error;
        });
      });
    await forEachInParallel(keys, PARALLEL_DELETES, remove);
  }

  close(): void {
    this.#connection.close();
  }
}
