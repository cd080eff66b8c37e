import { messageOf } from '../model/errors.js';
import { backOff } from './back-off.js';
import { formatDuration } from './duration.js';

/** A lease that is not renewed counts as lost after this share of it, which leaves the holder time to stop working. */
const TRUSTED_SHARE = 0.8;

export interface LeaseOptions {
  readonly leaseMs: number;
  /** `performance.now()` from before the request that took the lease was sent. */
  readonly startedAt: number;
  /** False if the lease is someone else's. A failure is tried again while the lease lasts. */
  renew(signal: AbortSignal): Promise<boolean>;
  /** Aborted with `lostError` when the lease is lost. Leases that share it are lost together. */
  readonly lost: AbortController;
  /** `reason` is undefined when someone else has the lease. */
  lostError(reason: string | undefined, cause: unknown): Error;
}

/** Keeps a lease renewed, and gives it up in time when it cannot. Its timers do not keep the process alive. */
export class Lease {
  readonly #options: LeaseOptions;
  #startedAt: number;
  #failures = 0;
  #lastFailure: unknown;
  #stopped = false;
  #renewal: Promise<void> | undefined;
  #renewTimer: NodeJS.Timeout | undefined;
  #expiryTimer: NodeJS.Timeout | undefined;

  constructor(options: LeaseOptions) {
    this.#options = options;
    this.#startedAt = options.startedAt;
    this.#schedule();
  }

  /** When someone else may take the lease, by `performance.now()`, unless it is renewed first. */
  get endsAt(): number {
    return this.#startedAt + this.#options.leaseMs;
  }

  /** Gives up an overdue lease now. After the process was suspended, other code can run before the timers fire. */
  checkClock(): void {
    if (!this.#stopped && this.#until(TRUSTED_SHARE) <= 0) this.#expire();
  }

  /** Renews now, unless a renewal is under way. Never fails. */
  renew(): Promise<void> {
    this.#renewal ??= this.#renewOnce().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  /** Takes note of a successful renewal that was sent at `sentAt`. One that comes too late does not revive the lease. */
  extend(sentAt: number): void {
    this.checkClock();
    this.#startedAt = Math.max(this.#startedAt, sentAt);
    this.#failures = 0;
    this.#lastFailure = undefined;
    this.#schedule();
  }

  /** Ends the renewals, and waits for one that is under way, since a release must not overlap it. */
  async stop(): Promise<void> {
    this.checkClock();
    this.#stopped = true;
    clearTimeout(this.#renewTimer);
    clearTimeout(this.#expiryTimer);
    await this.#renewal;
  }

  #until(share: number): number {
    return this.#startedAt + this.#options.leaseMs * share - performance.now();
  }

  #schedule(): void {
    if (this.#stopped) return;
    clearTimeout(this.#expiryTimer);
    this.#expiryTimer = setTimeout(() => this.#expire(), Math.max(0, this.#until(TRUSTED_SHARE))).unref();
    this.#renewIn(this.#until(1 / 3));
  }

  #renewIn(milliseconds: number): void {
    clearTimeout(this.#renewTimer);
    if (!this.#stopped) this.#renewTimer = setTimeout(() => this.renew(), Math.max(0, milliseconds)).unref();
  }

  async #renewOnce(): Promise<void> {
    const { lost, leaseMs, renew } = this.#options;
    this.checkClock();
    if (lost.signal.aborted || this.#stopped) return;
    const sentAt = performance.now();
    try {
      if (!(await renew(lost.signal))) return this.#lose();
      this.extend(sentAt);
    } catch (error) {
      this.#lastFailure = error;
      this.#renewIn(backOff(this.#failures++, leaseMs / 100, leaseMs / 10));
    }
  }

  #expire(): void {
    const cause = this.#lastFailure === undefined ? '' : ` (${messageOf(this.#lastFailure)})`;
    this.#lose(`its lease of ${formatDuration(this.#options.leaseMs)} could not be renewed in time${cause}`);
  }

  #lose(reason?: string): void {
    this.#options.lost.abort(this.#options.lostError(reason, this.#lastFailure));
  }
}
