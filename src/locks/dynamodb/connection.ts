import type { DynamoDB } from '@aws-sdk/client-dynamodb';
import { hasType, invalid, LakewardenError, messageOf, unavailable } from '../../model/errors.js';
import { backOff, sleep } from '../../support/back-off.js';
import { formatDuration } from '../../support/duration.js';
import { withAbort } from '../../support/time-limit.js';
import type { ResolvedSettings } from './settings.js';

const THROTTLED = ['ProvisionedThroughputExceededException', 'ThrottlingException', 'RequestLimitExceeded'];
const THROTTLED_ATTEMPTS = 8;
const UNANSWERED_ATTEMPTS = 3;

type Call<T> = (client: DynamoDB, options: { abortSignal: AbortSignal }) => Promise<T>;

/** Whether DynamoDB refused a request with the exception of this name. */
export function isRefusal(error: unknown, name: string): boolean {
  return error instanceof LakewardenError && error.cause instanceof Error && error.cause.name === name;
}

/** Repeats work that was throttled or got no answer, a few times. `work` must cope with its own earlier effects. */
export async function retrying<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
  let unanswered = 0;
  for (let attempt = 0; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      if (!hasType(error, 'throttled', 'unavailable') || attempt + 1 >= THROTTLED_ATTEMPTS) throw error;
      if (error.type === 'unavailable' && ++unanswered >= UNANSWERED_ATTEMPTS) throw error;
      await sleep(backOff(attempt, 25, 1000), signal);
    }
  }
}

/** Single, time-limited requests to DynamoDB. The SDK's own retries are off, since they hide lost replies. */
export class Connection {
  readonly settings: ResolvedSettings;
  #client: Promise<DynamoDB> | undefined;

  constructor(settings: ResolvedSettings) {
    this.settings = settings;
  }

  /** Names the lock table in errors. */
  get place(): string {
    const { table, endpoint, region } = this.settings;
    return `lock table ${table} ${endpoint ? `at ${endpoint}` : `in ${region}`}`;
  }

  /** Throws `throttled` (not applied), `unavailable` (perhaps applied) or `invalid` (refused). */
  async send<T>(call: Call<T>, signal?: AbortSignal): Promise<T> {
    this.#client ??= this.#connect();
    const client = await this.#client.catch((error) => {
      this.#client = undefined;
      throw error;
    });
    signal?.throwIfAborted();
    return withAbort({ signals: [signal], afterMs: this.settings.requestTimeoutMs }, async (abortSignal) => {
      try {
        return await call(client, { abortSignal });
      } catch (error) {
        signal?.throwIfAborted();
        if (!abortSignal.aborted) throw this.#explain(error);
        const limit = formatDuration(this.settings.requestTimeoutMs);
        throw unavailable(`DynamoDB did not answer within ${limit} for the ${this.place}`, error);
      }
    });
  }

  async close(): Promise<void> {
    (await this.#client?.catch(() => undefined))?.destroy();
    this.#client = undefined;
  }

  async #connect(): Promise<DynamoDB> {
    process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
    const { DynamoDB } = await import('@aws-sdk/client-dynamodb');
    const { region, endpoint, credentials } = this.settings;
    // The SDK writes into the credentials that it is given.
    const client = new DynamoDB({ region, endpoint, credentials: credentials && { ...credentials }, maxAttempts: 1 });
    try {
      await client.config.credentials();
    } catch (cause) {
      const advice = 'Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE';
      const message = `Found no AWS credentials for the ${this.place} (${messageOf(cause)}). ${advice}`;
      throw new LakewardenError('invalid', message, { cause });
    }
    return client;
  }

  #explain(cause: unknown): LakewardenError {
    if (!(cause instanceof Error)) return invalid(String(cause));
    if (THROTTLED.includes(cause.name)) {
      return new LakewardenError('throttled', `DynamoDB is throttling the ${this.place}: ${cause.message}`, { cause });
    }
    const status = (cause as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode ?? 0;
    const [reason] = messageOf(cause).split('\n');
    if (status < 400 || status >= 500 || status === 408 || status === 429) {
      return unavailable(`Cannot reach DynamoDB for the ${this.place}: ${reason}`, cause);
    }
    const message = `DynamoDB refused a request for the ${this.place}: ${cause.name}: ${reason}`;
    return new LakewardenError('invalid', message, { cause });
  }
}
