import { type Readable, Transform } from 'node:stream';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { LakewardenError } from '../model/errors.js';

/** Bodies up to this size are always let in, so that large ones cannot crowd out ordinary requests. */
const SMALL_BODY = 64 * 1024;
const MEDIUM_BODY = 1024 * 1024;
/** How many bodies of the largest size may be in memory beside another. */
const BODIES_AT_ONCE = 4;

/**
 * Bounds the memory that large bodies take together. Bytes count as they arrive, so a slow sender holds little. Medium
 * bodies, large ones and uploads of rows each have a budget, so that a commit is never refused because of an upload.
 */
export class BodyBudget {
  readonly #limit: number;
  readonly #held = { medium: 0, large: 0, upload: 0 };

  constructor(bodySize: number) {
    this.#limit = BODIES_AT_ONCE * bodySize;
  }

  /** Counts the bytes of one request until `release`. `add` throws when they do not fit. */
  open(kind: 'medium' | 'large' | 'upload'): { add(bytes: number): void; release(): void } {
    let own = 0;
    let ended = false;
    const release = (): void => {
      if (!ended) this.#held[kind] -= own;
      ended = true;
    };
    const add = (bytes: number): void => {
      if (ended) return;
      own += bytes;
      this.#held[kind] += bytes;
      if (own <= SMALL_BODY || this.#held[kind] - own <= this.#limit) return;
      release();
      throw new LakewardenError('throttled', 'Too many large requests are under way. Try again in a moment');
    };
    return { add, release };
  }

  meter(request: FastifyRequest, { raw }: FastifyReply, body: Readable): Readable {
    const { headers } = request;
    const size = headers['transfer-encoding'] === undefined ? Number(headers['content-length'] ?? 0) : Infinity;
    if (size <= SMALL_BODY) return body;
    const kind = request.routeOptions.config.upload ? 'upload' : size <= MEDIUM_BODY ? 'medium' : 'large';
    const account = this.open(kind);
    raw.once('close', account.release);
    const metered = new Transform({
      transform: (chunk: Buffer, _encoding, done) => {
        try {
          account.add(chunk.length);
        } catch (error) {
          return done(error as Error);
        }
        done(null, chunk);
      },
    });
    // Piped by hand, since a failure must leave the connection open for the reply.
    body.on('error', (error) => metered.destroy(error));
    return body.pipe(metered).on('error', () => body.resume());
  }
}
