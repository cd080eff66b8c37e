import type { Database } from '../db/database.js';
import { insertRequestKey, type RequestKey } from '../events/request-keys.js';
import type { Caller } from '../model/caller.js';
import { type ErrorSubject, type ErrorType, hasType, invalid, LakewardenError, messageOf } from '../model/errors.js';
import { KeyedQueue } from '../support/keyed-queue.js';
import type { Log } from '../support/log.js';

interface Outcome {
  readonly error?: { readonly type: ErrorType; readonly message: string; readonly subject?: ErrorSubject };
  readonly saved?: string;
}

export interface KeyedRequest {
  readonly key: string;
  /** Tells a resent request from another one with the same key. */
  readonly fingerprint: string;
}

export interface Repeatable<T> {
  run(): Promise<T>;
  /** What `replay` needs beyond the catalog's present state. */
  save?(result: T): string;
  /** Answers a request that has already succeeded. `saved` is missing if its server died before saving. */
  replay(saved: string | undefined): T | Promise<T>;
}

/** The same request would meet these again. A refusal for want of a role, or a 5xx, may pass. */
const FINAL: ErrorType[] = ['invalid', 'not-found', 'unsupported', 'already-exists', 'not-empty', 'conflict'];
const SWEEP_INTERVAL_MS = 60_000;

/** Gives a resent request the outcome of the first. A key is stored in the transaction of the change that it covers. */
export class Idempotency {
  readonly lifetime: number;
  readonly #db: Database;
  readonly #log: Log;
  readonly #queue = new KeyedQueue();
  #sweptAt = 0;

  constructor({ db, log }: { readonly db: Database; readonly log: Log }, lifetime: number) {
    this.#db = db;
    this.#log = log;
    this.lifetime = lifetime;
  }

  once<T>(caller: Caller, request: KeyedRequest, work: Repeatable<T>): Promise<T> {
    return this.#queue.run([`${request.key} ${caller.principal}`], async () => {
      await this.#sweep();
      const earlier = await this.#read(caller, request);
      return earlier ? replay(earlier, work) : this.#run(caller, request, work);
    });
  }

  async #run<T>(caller: Caller, request: KeyedRequest, work: Repeatable<T>): Promise<T> {
    const key = { row: { principal: caller.principal, ...request, expires_at: Date.now() + this.lifetime } };
    caller.requestKey = key;
    let result: T;
    try {
      result = await work.run();
    } catch (error) {
      return this.#fail(caller, key, work, error);
    }
    if (!caller.requestKey.committed || work.save) await this.#save(caller, key, { saved: work.save?.(result) });
    return result;
  }

  /** A duplicate on another server may have succeeded meanwhile, and may be the very cause of this failure. */
  async #fail<T>(caller: Caller, key: RequestKey, work: Repeatable<T>, error: unknown): Promise<T> {
    if (hasType(error, ...FINAL)) {
      const { type, message, subject } = error;
      if (await insertRequestKey(this.#db, key, { error: { type, message, subject } })) throw error;
    }
    const other = await this.#read(caller, key.row);
    if (!other) throw error;
    return replay(other, work);
  }

  async #read({ principal }: Caller, { key, fingerprint }: KeyedRequest): Promise<Outcome | undefined> {
    const row = await this.#db.sql
      .selectFrom('iceberg_requests')
      .select(['fingerprint', 'outcome'])
      .where('principal', '=', principal)
      .where('key', '=', key)
      .executeTakeFirst();
    if (row && row.fingerprint !== fingerprint)
      throw invalid(`The Idempotency-Key ${key} was used for another request`);
    return row && JSON.parse(row.outcome);
  }

  /** The request has succeeded, so a failure here is not the caller's to hear. */
  async #save(caller: Caller, key: RequestKey, outcome: Outcome): Promise<void> {
    try {
      if (await insertRequestKey(this.#db, key, outcome)) return;
      await this.#db.sql
        .updateTable('iceberg_requests')
        .set({ outcome: JSON.stringify(outcome) })
        .where('principal', '=', caller.principal)
        .where('key', '=', key.row.key)
        .where('outcome', '=', '{}')
        .execute();
    } catch (error) {
      this.#log.warn({ requestId: caller.requestId, error: messageOf(error) }, 'Cannot store the reply to a request');
    }
  }

  async #sweep(): Promise<void> {
    const now = Date.now();
    if (now - this.#sweptAt < Math.min(SWEEP_INTERVAL_MS, this.lifetime)) return;
    this.#sweptAt = now;
    await this.#db.sql.deleteFrom('iceberg_requests').where('expires_at', '<', now).execute();
  }
}

async function replay<T>({ error, saved }: Outcome, work: Repeatable<T>): Promise<T> {
  if (error) throw new LakewardenError(error.type, error.message, { subject: error.subject });
  try {
    return await work.replay(saved);
  } catch (cause) {
    // A 4xx would tell the client that nothing was applied, and it would delete its files.
    const message = `The request was applied earlier, but its result cannot be shown now: ${messageOf(cause)}`;
    throw new LakewardenError('unknown-outcome', message, { cause });
  }
}
