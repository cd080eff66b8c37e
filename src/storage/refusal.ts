// How Azure and Google say no, and when that is worth another attempt. The AWS SDK does both for S3.
import { codeOf } from '../model/errors.js';
import { backOff, sleep } from '../support/back-off.js';

const ATTEMPTS = 3;
const MAX_REASON_LENGTH = 300;
const PASSING_STATUSES = [408, 429, 500, 502, 503, 504];
const PASSING_CODES = /^(ECONNRESET|ECONNREFUSED|EPIPE|ETIMEDOUT|EAI_AGAIN|REQUEST_SEND_ERROR|UND_ERR_SOCKET)$/;

/** The start of a message that may quote a whole answer. */
export function firstLine(message: string): string {
  return (message.split('\n')[0] ?? '').slice(0, MAX_REASON_LENGTH);
}

/** A store's answer with an error status. Unlike the clients' own errors it holds no request, and so no credentials. */
export class Refusal extends Error {
  readonly status: number;
  /** The store's own name for the error. An answer from a proxy has none. */
  readonly reason: string | undefined;

  constructor(status: number, reason: string | undefined, message: string) {
    super(`${firstLine(message) || 'the request was refused'} (${reason ? `${reason}, ` : ''}status ${status})`);
    this.status = status;
    this.reason = reason;
  }
}

export function refusalOf(error: unknown): Refusal | undefined {
  return error instanceof Refusal ? error : undefined;
}

function isPassing(error: unknown): boolean {
  return error instanceof Refusal ? PASSING_STATUSES.includes(error.status) : PASSING_CODES.test(codeOf(error) ?? '');
}

/**
 * The clients' own retries do not tell a write that it is being repeated. It needs to know: when a reply is lost, the
 * next attempt meets the file that the first one wrote.
 */
export async function withRetries<T>(signal: AbortSignal, send: (retried: boolean) => Promise<T>): Promise<T> {
  for (let attempt = 0; ; attempt++) {
    signal.throwIfAborted();
    try {
      return await send(attempt > 0);
    } catch (error) {
      if (attempt === ATTEMPTS - 1 || !isPassing(error)) throw error;
    }
    await sleep(backOff(attempt, 200, 2000), signal);
  }
}
