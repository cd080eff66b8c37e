// Google's JSON API, with credentials from google-auth-library. @google-cloud/storage will not do for code that deletes:
// it cannot cancel a request, never ends a download whose connection breaks, and replaces the text {{projectId}} in
// the prefix of a listing.
import type { AuthClient } from 'google-auth-library';
import { z } from 'zod';
import { messageOf } from '../../model/errors.js';
import { objectOf } from '../../model/location.js';
import { type Failure, type ObjectRequest, sendRequest } from '../object-requests.js';
import { optionalPackage } from '../optional-package.js';
import { firstLine, Refusal, refusalOf, withRetries } from '../refusal.js';

export interface GoogleSettings {
  readonly endpoint?: string;
  readonly otherEndpoints?: readonly string[];
  /** Without it, the server uses Application Default Credentials. */
  readonly keyFile?: string;
  /** Sends no credentials, as to an emulator. */
  readonly anonymous?: boolean;
  /** Milliseconds that one request may take. */
  readonly timeout?: number;
}

export interface Call {
  readonly method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  readonly url: string;
  readonly params?: Record<string, string | number | undefined>;
  readonly headers?: Record<string, string>;
  readonly body?: Uint8Array;
}

export interface Answer {
  readonly status: number;
  readonly headers: Headers;
  readonly body: Buffer;
}

/** Sends a call, and throws a `Refusal` unless it was carried out. */
export type Http = (call: Call) => Promise<Answer>;

const errorShape = z.object({
  error: z.object({
    message: z.string(),
    errors: z
      .array(z.object({ reason: z.string() }))
      .nullish()
      .catch(null),
  }),
});

/** Undefined if the body is not JSON of that shape. */
export function readJson<T>(shape: z.ZodType<T>, body: Buffer): T | undefined {
  try {
    return shape.parse(JSON.parse(String(body)));
  } catch {
    return undefined;
  }
}

function toRefusal({ status, body }: Answer): Refusal {
  const error = readJson(errorShape, body)?.error;
  // A download is refused in plain text.
  if (!error) return new Refusal(status, undefined, String(body.subarray(0, 1000)));
  return new Refusal(status, error.errors?.[0]?.reason ?? 'error', error.message);
}

export function isMissingBucket(error: unknown): boolean {
  return refusalOf(error)?.status === 404 && /bucket does not exist/i.test(messageOf(error));
}

function describe(error: unknown): Failure {
  const reason = firstLine(messageOf(error));
  if (isMissingBucket(error)) return { reason, kind: 'no-bucket' };
  const isBadName = refusalOf(error)?.status === 400 && /(bucket|object) name|object length/i.test(reason);
  return { reason, kind: isBadName ? 'bad-name' : undefined };
}

/** A client that renews its token `refreshBefore` milliseconds before it ends, or else as the library sees fit. */
export async function signIn({ keyFile, anonymous }: GoogleSettings, refreshBefore?: number): Promise<AuthClient> {
  const sdk = await optionalPackage('google-auth-library', import('google-auth-library'));
  if (anonymous) return new sdk.PassThroughClient();
  return new sdk.GoogleAuth({
    keyFile,
    scopes: 'https://www.googleapis.com/auth/cloud-platform',
    clientOptions: { eagerRefreshThresholdMillis: refreshBefore },
  }).getClient();
}

function httpOf(client: Pick<AuthClient, 'getRequestHeaders'>, signal: AbortSignal): Http {
  return async ({ method, url, params = {}, body, ...call }) => {
    const target = new URL(url);
    for (const [name, value] of Object.entries(params)) {
      if (value !== undefined) target.searchParams.set(name, String(value));
    }
    // The library's error holds its request, which may hold the server's key.
    const signedIn = await client.getRequestHeaders().catch((error) => Promise.reject(new Error(messageOf(error))));
    const headers = { ...signedIn, ...call.headers };
    let answer: Answer;
    try {
      const response = await fetch(target, { method, headers, body, signal, redirect: 'manual' });
      answer = { status: response.status, headers: response.headers, body: Buffer.from(await response.arrayBuffer()) };
    } catch (error) {
      // Its own message is only "fetch failed".
      throw error instanceof TypeError ? (error.cause ?? error) : error;
    }
    // With 308 and no address to go to, an upload asks for its next part.
    if (answer.status < 300 || (answer.status === 308 && !answer.headers.has('location'))) return answer;
    throw toRefusal(answer);
  };
}

function endpointOf({ endpoint }: GoogleSettings): string {
  return endpoint?.replace(/\/+$/, '') ?? 'https://storage.googleapis.com';
}

/** Writes an empty file with a token other than the server's own. */
export async function writeWithToken(
  settings: GoogleSettings,
  token: string,
  file: string,
  signal: AbortSignal,
): Promise<void> {
  const { bucket, key } = objectOf(file);
  const http = httpOf({ getRequestHeaders: async () => ({ Authorization: `Bearer ${token}` }) }, signal);
  const url = `${endpointOf(settings)}/upload/storage/v1/b/${bucket}/o`;
  await http({ method: 'POST', url, params: { uploadType: 'media', name: key } });
}

/** A client that is loaded on first use, and whose requests have a time limit and plain errors. */
export class GoogleConnection {
  readonly endpoint: string;
  readonly settings: GoogleSettings;
  #client: Promise<AuthClient> | undefined;

  constructor(settings: GoogleSettings) {
    this.endpoint = endpointOf(settings);
    this.settings = settings;
  }

  /** `retried` says that an earlier attempt may have been carried out. */
  request<T>(request: ObjectRequest, send: (http: Http, retried: boolean) => Promise<T>): Promise<T> {
    return sendRequest({ name: 'Google', timeout: this.settings.timeout, describe }, request, async (signal) => {
      this.#client ??= signIn(this.settings).catch((error: unknown) => {
        // The key file may be there by the next request.
        this.#client = undefined;
        throw error;
      });
      const http = httpOf(await this.#client, signal);
      return withRetries(signal, (retried) => send(http, retried));
    });
  }
}
