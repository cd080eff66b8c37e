import { LRUCache } from 'lru-cache';
import { answerOf, type S3Connection } from './s3-connection.js';

const TIME_LIMIT = 5000;
const KEEP_ANSWER = 3_600_000;
const KEEP_SILENCE = 60_000;
/** Some stores answer with a name of their own, such as that of a data centre, which they refuse in a signature. */
const REGION = /^[a-z]{2,4}(-[a-z]+)+-\d+$/;

/** Asks each bucket for its region. The server's own client follows a redirect to it, but engines do not. */
export class BucketRegions {
  readonly #connection: S3Connection;
  readonly #known = new LRUCache<string, Promise<string | undefined>>({ max: 1000, ttl: KEEP_ANSWER, perf: Date });

  constructor(connection: S3Connection) {
    this.#connection = connection;
  }

  /** Undefined if the store does not say. */
  of(bucket: string): Promise<string | undefined> {
    let region = this.#known.get(bucket);
    if (!region) {
      region = this.#ask(bucket).catch(() => {
        this.#known.set(bucket, Promise.resolve(undefined), { ttl: KEEP_SILENCE });
        return undefined;
      });
      this.#known.set(bucket, region);
    }
    return region;
  }

  async #ask(bucket: string): Promise<string | undefined> {
    const request = { action: 'find', location: `s3://${bucket}`, bucket, signal: AbortSignal.timeout(TIME_LIMIT) };
    const region = await this.#connection.request(request, async (client, options) => {
      try {
        return (await client.headBucket({ Bucket: bucket }, options)).BucketRegion;
      } catch (error) {
        // Keys that are confined to a prefix are refused, but AWS names the region all the same.
        const named = answerOf(error)?.$response?.headers['x-amz-bucket-region'];
        if (named) return named;
        throw error;
      }
    });
    return region !== undefined && REGION.test(region) ? region : undefined;
  }
}
