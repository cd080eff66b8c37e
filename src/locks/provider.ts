import type { LockHolder } from './errors.js';

type Awaitable<T> = T | Promise<T>;

/** One attempt to hold a lock. */
export interface LockClaim {
  /** Unique to this acquisition, and the same for each of its keys. */
  readonly owner: string;
  readonly purpose?: string;
  readonly leaseMs: number;
}

export interface HeldKey {
  readonly key: string;
  readonly holder: LockHolder;
}

/** How long this process has watched a key go without a renewal. */
export interface Silence {
  /** By `performance.now()`: when it last saw a renewal, or first saw the key. */
  readonly since: number;
  /** The holder's lease. After a silence of this length the key can be taken. */
  readonly leaseMs: number;
}

/**
 * A store of leased keys. Waiting, heartbeats and sets of keys are built on top of it.
 *
 * Any process may renew or release a key that another took. A failure is thrown, and never reported as a holder.
 */
export interface LockProvider {
  readonly name: string;
  /** Called before each acquisition, for slow preparations that must not use up a lease. */
  prepare?(): Awaitable<void>;
  /**
   * Takes a key that is free, has run out or is already the claim's, and returns undefined. Otherwise returns its
   * holder, without waiting. Nobody else may get a taken key until `leaseMs` after this call began.
   */
  tryAcquire(key: string, claim: LockClaim, signal: AbortSignal): Promise<LockHolder | undefined>;
  /** Starts the lease again. False if the key is not the claim's any more. */
  renew(key: string, claim: LockClaim, signal: AbortSignal): Promise<boolean>;
  /** Frees the key if `owner` has it. False if not. */
  release(key: string, owner: string): Promise<boolean>;
  /** The key's holder. A waiter also calls this for the keys that it will need next, so that their leases are timed. */
  inspect(key: string, signal: AbortSignal): Promise<LockHolder | undefined>;
  list(signal: AbortSignal): Promise<HeldKey[]>;
  /** For a store whose keys hold no expiry time, so that only watching shows a holder to be dead. */
  silenceOf?(key: string): Silence | undefined;
  /** Resolves when the key may be free, or when the signal aborts. Without it, waiters poll. */
  waitForRelease?(key: string, signal: AbortSignal): Promise<void>;
  close?(): Awaitable<void>;
}

/** A server makes one provider of each kind, for all its catalogs. */
export type LockProviderFactory = () => LockProvider;
