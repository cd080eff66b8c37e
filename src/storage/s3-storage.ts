import type { DeleteObjectsCommandOutput } from '@aws-sdk/client-s3';
import { alreadyExists, hasType, invalid, notFound } from '../model/errors.js';
import { joinLocation, normalizeLocation, parseLocation } from '../model/location.js';
import { isPrintable } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import { forEachInParallel } from '../support/parallel.js';
import { BATCH_SIZE } from './batches.js';
import { checkWithin } from './containment.js';
import type { Store } from './deleting.js';
import { answerOf, S3Connection, type S3Request, statusOf } from './s3-connection.js';
import { type Listing, listPages, type Page } from './s3-listing.js';
import { PART_BYTES, uploadInParts } from './s3-upload.js';
import type { ByteRange, Cancellable, Claim, DirectoryEntry, FileEntry, FileInfo, S3Settings } from './storage.js';
import { inPartsOf } from './streams.js';

const PARALLEL_DELETES = 32;

/** A file's key is used as it is spelled, since `a//b` and `a/b` are two objects. */
function objectOf(location: string): { location: string; bucket: string; key: string } {
  const parsed = parseLocation(location);
  if (parsed.scheme !== 's3') throw invalid(`The location '${location}' is not on S3`);
  return { location, bucket: parsed.bucket.toLowerCase(), key: parsed.key };
}

/** The slash that ends the prefix keeps `orders_v2` out of a listing of `orders`. */
function listingOf(directory: string, signal: AbortSignal | undefined): Listing {
  const { location, bucket, key } = objectOf(normalizeLocation(directory));
  return { location, bucket, prefix: key && `${key}/`, signal };
}

/** The empty objects by which consoles, Hadoop and EMR stand in for directories. */
function isMarker({ name, size }: Page['objects'][number]): boolean {
  return size === 0 && (name === '' || name.endsWith('/') || name.endsWith('_$folder$'));
}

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
function nameOfEndpoint(endpoint: string | undefined): string {
  if (!endpoint || !URL.canParse(endpoint)) return 'AWS';
  const { hostname, host, pathname } = new URL(endpoint);
  return hostname.endsWith('.amazonaws.com') ? 'AWS' : host + pathname.replace(/\/$/, '');
}

export class S3Storage implements Store {
  readonly #connection: S3Connection;
  readonly #endpoint: string;
  readonly #otherEndpoints: readonly string[];

  constructor(settings: S3Settings) {
    this.#connection = new S3Connection(settings);
    this.#endpoint = nameOfEndpoint(
      settings.endpoint ?? process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL,
    );
    this.#otherEndpoints = settings.otherEndpoints?.map(nameOfEndpoint) ?? [];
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

  async findRoot(resolved: string, { signal }: Cancellable = {}): Promise<string> {
    // A listing shows that the bucket exists even to credentials that are confined to this prefix.
    const listing = listingOf(resolved, signal);
    await listPages(this.#connection, { ...listing, firstPageSize: 1 }).next();
    return `s3://${listing.bucket}`;
  }

  async directoryExists(directory: string, { signal }: Cancellable = {}): Promise<boolean> {
    const listing = listingOf(directory, signal);
    try {
      for await (const page of listPages(this.#connection, { ...listing, firstPageSize: 1 })) {
        if (page.objects.length > 0 || listing.prefix === '') return true;
      }
    } catch (error) {
      if (!hasType(error, 'not-found')) throw error;
    }
    return false;
  }

  async isEmpty(directory: string, { signal }: Cancellable = {}): Promise<boolean> {
    const listing = listingOf(directory, signal);
    for await (const page of listPages(this.#connection, { ...listing, firstPageSize: 16 })) {
      if (!page.objects.every(isMarker)) return false;
    }
    return (await this.stat(listing.location, { signal })) === undefined;
  }

  async list(directory: string, { signal }: Cancellable = {}): Promise<DirectoryEntry[]> {
    const listing = listingOf(directory, signal);
    const files: DirectoryEntry[] = [];
    // Some stores repeat a directory on the next page.
    const directories = new Set<string>();
    for await (const page of listPages(this.#connection, { ...listing, delimiter: '/' })) {
      for (const name of page.directories) directories.add(name);
      for (const { name } of page.objects) {
        if (name.endsWith('/')) directories.add(name.slice(0, -1));
        else files.push({ name, kind: 'file' });
      }
    }
    if (files.length + directories.size === 0 && listing.prefix !== '') throw notFound('directory', directory);
    // These three names would lead a caller back here, or up. A walk still finds what lies below them.
    return [...directories]
      .map((name): DirectoryEntry => ({ name, kind: 'directory' }))
      .concat(files)
      .filter(({ name }) => name !== '' && name !== '.' && name !== '..');
  }

  async *walk(directory: string, { signal }: Cancellable = {}): AsyncGenerator<FileEntry[]> {
    const listing = listingOf(directory, signal);
    for await (const { objects } of listPages(this.#connection, listing)) {
      const files = objects.map(({ name, ...info }) => ({ location: joinLocation(listing.location, name), ...info }));
      yield* chunks(files, BATCH_SIZE);
    }
  }

  async stat(file: string, { signal }: Cancellable = {}): Promise<FileInfo | undefined> {
    const { key, ...target } = objectOf(file);
    if (key === '') return undefined;
    return this.#connection.request({ ...target, action: 'read', signal }, async (client, options) => {
      try {
        const { ContentLength, LastModified } = await client.headObject({ Bucket: target.bucket, Key: key }, options);
        if (ContentLength === undefined || !LastModified) throw new Error('the answer gives no size or date');
        return { size: ContentLength, modifiedAt: LastModified.getTime() };
      } catch (error) {
        if (statusOf(error) === 404) return undefined;
        throw error;
      }
    });
  }

  async read(file: string, { signal, start = 0, end }: Cancellable & ByteRange = {}): Promise<Buffer> {
    const { key, ...target } = objectOf(file);
    if (key === '') throw notFound('file', file);
    // HTTP has no empty range, so ask for one byte, which also shows that the file exists.
    const last = end === undefined ? '' : Math.max(start, end - 1);
    const Range = start > 0 || end !== undefined ? `bytes=${start}-${last}` : undefined;
    return this.#connection.request({ ...target, action: 'read', signal }, async (client, options) => {
      try {
        const output = await client.getObject({ Bucket: target.bucket, Key: key, Range }, options);
        const bytes = (await output.Body?.transformToByteArray()) ?? new Uint8Array();
        if (bytes.length < (output.ContentLength ?? 0)) throw new Error('the answer is cut short');
        const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
        // A store may ignore the range, and send the whole file.
        const offset = output.$metadata.httpStatusCode === 206 ? start : 0;
        return buffer.subarray(start - offset, end === undefined ? undefined : Math.max(start, end) - offset);
      } catch (error) {
        if (statusOf(error) === 416) return Buffer.alloc(0);
        throw answerOf(error)?.name === 'NoSuchKey' ? notFound('file', file) : error;
      }
    });
  }

  async create(file: string, content: Uint8Array | string, { signal }: Cancellable = {}): Promise<void> {
    const { key, ...target } = objectOf(file);
    if (key === '' || key.endsWith('/')) throw invalid(`Cannot write ${file}: it names a directory`);
    const Body = typeof content === 'string' ? Buffer.from(content) : content;
    await this.#connection.request({ ...target, action: 'write', signal }, async (client, options) => {
      try {
        await client.putObject({ Bucket: target.bucket, Key: key, Body, IfNoneMatch: '*' }, options);
      } catch (error) {
        if (statusOf(error) !== 412) throw error;
        // When a reply is lost, the SDK's next attempt meets the file that the first one wrote.
        const retried = (answerOf(error)?.$metadata.attempts ?? 1) > 1;
        if (!retried || !(await this.read(file, { signal })).equals(Body)) throw alreadyExists('file', file);
      }
    });
  }

  async createFrom(file: string, content: AsyncIterable<Uint8Array>, { signal }: Cancellable = {}): Promise<void> {
    const { key, ...target } = objectOf(file);
    if (key === '' || key.endsWith('/')) throw invalid(`Cannot write ${file}: it names a directory`);
    const parts = inPartsOf(PART_BYTES, content);
    try {
      const first: Buffer = (await parts.next()).value ?? Buffer.alloc(0);
      if (first.length < PART_BYTES) return await this.create(file, first, { signal });
      const all = async function* (): AsyncGenerator<Buffer> {
        yield first;
        yield* parts;
      };
      await uploadInParts(this.#connection, { ...target, action: 'write', signal }, key, all());
    } finally {
      await parts.return(undefined);
    }
  }

  async makeDirectory(): Promise<void> {}

  async deleteFiles(within: string, files: readonly string[], { signal }: Cancellable = {}): Promise<void> {
    for (const file of files) checkWithin(within, file);
    const request = { action: 'delete files in', location: within, bucket: objectOf(within).bucket, signal };
    const keys = [...new Set(files.map((file) => objectOf(file).key))];
    for (const some of chunks(keys.filter(fitsXml), BATCH_SIZE)) {
      if (!(await this.#deleteInBulk(request, some))) await this.#deleteEach(request, some);
    }
    await this.#deleteEach(
      request,
      keys.filter((key) => !fitsXml(key)),
    );
  }

  /** False if the store has no bulk deletion. */
  #deleteInBulk(request: S3Request, keys: readonly string[]): Promise<boolean> {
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

  async #deleteEach(request: S3Request, keys: readonly string[]): Promise<void> {
    const remove = (Key: string): Promise<void> =>
      this.#connection.request(request, async (client, options) => {
        await client.deleteObject({ Bucket: request.bucket, Key }, options).catch((error: unknown) => {
          if (answerOf(error)?.name !== 'NoSuchKey') throw error;
        });
      });
    await forEachInParallel(keys, PARALLEL_DELETES, remove);
  }

  async removeEmptyDirectories(): Promise<void> {}

  close(): void {
    this.#connection.close();
  }
}
