// How every object store is asked: within a time limit, and with errors that name the location.
import { setMaxListeners } from 'node:events';
import { invalid, LakewardenError, notFound, unavailable } from '../model/errors.js';
import { formatDuration } from '../support/duration.js';
import { withTimeLimit } from '../support/time-limit.js';

const DEFAULT_TIMEOUT = 60_000;

export interface ObjectRequest {
  /** A verb for the error message, such as "list". */
  readonly action: string;
  readonly location: string;
  readonly bucket: string;
  readonly signal: AbortSignal | undefined;
}

/** A request about one object, whose key is used as it is spelled. */
export interface KeyRequest extends ObjectRequest {
  readonly key: string;
}

export interface Failure {
  readonly reason: string;
  readonly kind?: 'no-bucket' | 'bad-name';
}

export interface Service {
  /** As in "S3 did not answer". */
  readonly name: string;
  /** Milliseconds that one request may take. */
  readonly timeout: number | undefined;
  describe(error: unknown): Failure;
}

/** The time limit covers all of `send`: finding credentials, retries, and reading the body. */
export async function sendRequest<T>(
  service: Service,
  { action, location, bucket, signal }: ObjectRequest,
  send: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  const timeout = service.timeout ?? DEFAULT_TIMEOUT;
  const timedOut = (): Error => new Error(`${service.name} did not answer within ${formatDuration(timeout)}`);
  // One caller may have hundreds of requests under way.
  if (signal) setMaxListeners(0, signal);
  try {
    return await withTimeLimit(timeout, timedOut, send, signal);
  } catch (error) {
    signal?.throwIfAborted();
    if (error instanceof LakewardenError) throw error;
    const { reason, kind } = service.describe(error);
    if (kind === 'no-bucket') throw notFound('bucket', bucket);
    const message = `Cannot ${action} ${location}: ${reason}`;
    throw kind === 'bad-name' ? invalid(message) : unavailable(message, error);
  }
}

/** An endpoint as a claim records it. */
export function nameOfEndpoint(endpoint: string): string {
  const { host, pathname } = new URL(endpoint);
  return host + pathname.replace(/\/$/, '');
}
