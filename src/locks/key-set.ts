import { setMaxListeners } from 'node:events';
import { hasType } from '../model/errors.js';
import { backOff, sleep } from '../support/back-off.js';
import { formatDuration } from '../support/duration.js';
import type { Lease } from '../support/lease.js';
import { withAbort } from '../support/time-limit.js';
import { LockHeldError, type LockHolder, LockLostError } from './errors.js';
import { lockLease } from './lease.js';
import type { LockClaim, LockProvider, Silence } from './provider.js';

export interface ProviderKey {
  readonly provider: Omit<LockProvider, 'name' | 'list' | 'close'>;
  readonly key: string;
}

interface KeySetRequest {
  /** Names the lock in errors. */
  readonly what: string;
  /** In the order in which they are taken. */
  readonly keys: readonly ProviderKey[];
  readonly claim: LockClaim;
  readonly waitMs: number;
  /** Waits up to one more lease for a holder that has fallen silent, until it either renews or runs out. */
  readonly outlastSilence?: boolean;
  /** Ends the wait. */
  readonly signal?: AbortSignal;
  /** Told when the wait begins. */
  onWait?(holder: LockHolder): void;
}

const FIRST_POLL_MS = 10;
const LONGEST_POLL_MS = 1000;

/** Frees keys last to first, so that a waiter who gets the first finds the rest free. False if one was not `owner`'s. */
export async function releaseKeys(keys: readonly ProviderKey[], owner: string): Promise<boolean> {
  let intact = true;
  const failed = new Map<ProviderKey['provider'], unknown>();
  for (const { provider, key } of keys.toReversed()) {
    if (failed.has(provider)) continue;
    try {
      if (!(await provider.release(key, owner))) intact = false;
    } catch (error) {
      failed.set(provider, error);
    }
  }
  if (intact && failed.size > 0) throw [...failed.values()][0];
  return intact;
}

/** Why a holder that outlasted a wait may be dead all the same. */
function doubtAbout({ since, leaseMs }: Silence, answeredAt: number, waitMs: number): string | undefined {
  const [silentMs, lease] = [answeredAt - since, formatDuration(leaseMs)];
  if (waitMs < leaseMs)
    return `A wait shorter than its lease of ${lease} cannot tell whether that holder is still alive`;
  // A holder that is alive renews two or three times in a lease.
  if (silentMs < leaseMs / 2) return undefined;
  return `It has not renewed its lease of ${lease} for ${formatDuration(silentMs)}, so a longer wait may get the lock`;
}

/** Keys that are held as one lock. Each is renewed from the moment it is taken, and losing one loses all. */
export class KeySet {
  readonly #request: KeySetRequest;
  readonly #lost = new AbortController();
  readonly #leases: Lease[] = [];
  #release: Promise<boolean> | undefined;

  private constructor(request: KeySetRequest) {
    this.#request = request;
    setMaxListeners(0, this.#lost.signal);
  }

  /** Takes every key or none. Throws `LockHeldError` if someone else has one when the wait is over. */
  static async acquire(request: KeySetRequest): Promise<KeySet> {
    request.signal?.throwIfAborted();
    for (const provider of new Set(request.keys.map((each) => each.provider))) await provider.prepare?.();
    const deadline = performance.now() + request.waitMs;
    for (;;) {
      const set = new KeySet(request);
      try {
        for (const each of request.keys) await set.#take(each, deadline);
        request.signal?.throwIfAborted();
        set.check();
        return set;
      } catch (error) {
        await set.release().catch(() => {});
        // Nothing has been done under a key that was lost while the next was awaited, so it can be taken again.
        if (!(error instanceof LockLostError) || performance.now() >= deadline) throw error;
      }
    }
  }

  get what(): string {
    return this.#request.what;
  }

  /** Aborts with a `LockLostError`. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /** When someone else may take a key, by `performance.now()`, unless it is renewed first. */
  get endsAt(): number {
    return Math.min(...this.#leases.map((lease) => lease.endsAt));
  }

  /** Throws `LockLostError` unless every lease is good at this instant. */
  check(): void {
    for (const lease of this.#leases) lease.checkClock();
    this.signal.throwIfAborted();
  }

  /** Stops renewing and keeps the keys, for a holder elsewhere. */
  async handOver(): Promise<void> {
    const nearlyWhole = performance.now() + this.#request.claim.leaseMs * 0.95;
    await Promise.all(this.#leases.filter((lease) => lease.endsAt < nearlyWhole).map((lease) => lease.renew()));
    await this.#stop();
    this.signal.throwIfAborted();
  }

  /** False if the lock had been lost. Calling it again does nothing more. */
  release(): Promise<boolean> {
    this.#release ??= this.#stop().then(async () => {
      const { keys, claim } = this.#request;
      return (await releaseKeys(keys.slice(0, this.#leases.length), claim.owner)) && !this.signal.aborted;
    });
    return this.#release;
  }

  async #stop(): Promise<void> {
    await Promise.all(this.#leases.map((lease) => lease.stop()));
  }

  async #take({ provider, key }: ProviderKey, deadline: number): Promise<void> {
    const { what, claim, signal = this.signal } = this.#request;
    const pollMs = Math.min(LONGEST_POLL_MS, claim.leaseMs / 10);
    let answeredAt = Number.NEGATIVE_INFINITY;
    let watchedAt = Number.NEGATIVE_INFINITY;
    for (let attempt = 0; ; attempt++) {
      signal.throwIfAborted();
      this.check();
      const startedAt = performance.now();
      let holder: LockHolder | undefined;
      try {
        holder = await provider.tryAcquire(key, claim, signal);
      } catch (error) {
        // A provider that never answered is an error at once. One that falls silent during a wait gets a lease's time.
        const passing = hasType(error, 'unavailable') && performance.now() - answeredAt < claim.leaseMs;
        if (!(passing || hasType(error, 'throttled')) || performance.now() >= deadline) throw error;
        await sleep(Math.min(pollMs, deadline - performance.now()), signal);
        continue;
      }
      if (!holder) {
        const renew = (lost: AbortSignal): Promise<boolean> => provider.renew(key, claim, lost);
        this.#leases.push(lockLease({ what, leaseMs: claim.leaseMs, startedAt, renew, lost: this.#lost }));
        return;
      }
      answeredAt = performance.now();
      if (answeredAt - watchedAt >= pollMs) {
        watchedAt = answeredAt;
        await this.#watchLaterKeys(signal);
      }
      const silence = provider.silenceOf?.(key);
      const over = answeredAt >= deadline;
      if (over && !(silence && this.#outlasts(silence, deadline)))
        throw new LockHeldError(what, holder, silence && doubtAbout(silence, answeredAt, this.#request.waitMs));
      if (attempt === 0) this.#request.onWait?.(holder);
      const longest = over ? pollMs : Math.max(0, Math.min(pollMs, deadline - performance.now()));
      signal?.throwIfAborted();
      await withAbort({ signals: [signal], afterMs: longest }, (until) =>
        provider.waitForRelease
          ? provider.waitForRelease(key, until)
          : sleep(backOff(attempt, FIRST_POLL_MS, pollMs), until),
      );
    }
  }

  /** A renewal moves `since` past the deadline, and a silence ends with the key being taken, so the wait does end. */
  #outlasts({ since, leaseMs }: Silence, deadline: number): boolean {
    const { outlastSilence = false, claim } = this.#request;
    return outlastSilence && since <= deadline && since + leaseMs <= deadline + claim.leaseMs;
  }

  /**
   * In DynamoDB, a dead holder's key can be taken one lease after we first see it. Looking at the later keys now starts
   * all those waits together, where one after another they would take a lease each.
   */
  async #watchLaterKeys(signal: AbortSignal): Promise<void> {
    const later = this.#request.keys.slice(this.#leases.length + 1);
    await Promise.allSettled(later.map(({ provider, key }) => provider.inspect(key, signal)));
  }
}

export interface Releasable {
  readonly what: string;
  check(): void;
  release(): Promise<boolean>;
}

/**
 * Runs `work`, then releases the lock. If the lock was lost meanwhile, that is the result, whatever `work` did. A
 * release that fails only delays the next holder by a lease, so it goes to `onUnreleased` and the result stands.
 */
export async function holding<T>(
  lock: Releasable,
  work: () => Promise<T>,
  onUnreleased: (error: unknown) => void,
): Promise<T> {
  const [outcome] = await Promise.allSettled([(async () => work())()]);
  const intact = await lock.release().catch(onUnreleased);
  lock.check();
  if (intact === false) throw new LockLostError(lock.what);
  if (outcome.status === 'rejected') throw outcome.reason;
  return outcome.value;
}
