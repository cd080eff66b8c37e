import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { LRUCache } from 'lru-cache';
import { invalid, messageOf } from '../model/errors.js';
import { isPrintable } from '../model/names.js';
import { defined } from '../support/defined.js';
import { DynamoDbLockProvider } from './dynamodb/provider.js';
import { type DynamoDbSettings, resolveSettings } from './dynamodb/settings.js';
import { LockHeldError, type LockHolder } from './errors.js';
import { readHudiLockSettings } from './hudi-settings.js';
import { holding, KeySet } from './key-set.js';
import { type LockTarget, lockKeys } from './keys.js';
import { checkLease } from './lease.js';
import type { LockProvider } from './provider.js';

const DEFAULT_LEASE_MS = 60_000;
const MAX_PURPOSE_LENGTH = 256;

export interface LockOptions extends LockTarget {
  readonly dynamodb?: DynamoDbSettings;
  /** A properties file with Hudi's `hoodie.write.lock.*` settings. It implies `hudi`, and other options override it. */
  readonly hudiConfig?: string;
  /** Shown to whoever finds the lock taken. */
  readonly purpose?: string;
  /** How long the lock outlives a holder that dies. One minute by default. */
  readonly leaseMs?: number;
  /** How long to wait for another holder, or `Infinity`. By default two leases, and a third for one that has fallen silent. */
  readonly waitMs?: number;
  /** Ends the wait, and aborts the lock's own signal. The lock stays held until it is released. */
  readonly signal?: AbortSignal;
}

export interface Lock {
  readonly keys: readonly string[];
  /** Aborts with a `LockLostError` before a lease that cannot be renewed runs out. */
  readonly signal: AbortSignal;
  /** Throws `LockLostError` unless the lease is good at this instant. Call it just before a commit. */
  check(): void;
  /** False if the lock had been lost. */
  release(): Promise<boolean>;
}

type Connection = Pick<LockOptions, 'dynamodb' | 'hudiConfig' | 'leaseMs'>;

/** One for each lock table, so that its connections are reused. It is bounded, since rotating credentials add more. */
const providers = new LRUCache<string, LockProvider>({ max: 64 });

/** The provider, lease and key options that a caller's settings come to. */
export async function openDynamoDb(
  options: Connection,
): Promise<{ provider: LockProvider; leaseMs: number; keyOptions: Partial<LockTarget> }> {
  const file = options.hudiConfig === undefined ? undefined : await readHudiLockSettings(options.hudiConfig);
  const leaseMs = checkLease(options.leaseMs ?? file?.leaseMs ?? DEFAULT_LEASE_MS, 'The lease');
  const settings = resolveSettings({ ...file?.dynamodb, ...defined(options.dynamodb ?? {}) }, leaseMs);
  const id = JSON.stringify(settings);
  const provider = providers.get(id) ?? new DynamoDbLockProvider(settings);
  providers.set(id, provider);
  return { provider, leaseMs, keyOptions: file ? { hudi: true, ...file.keys } : {} };
}

export function checkPurpose(purpose: string | undefined): string | undefined {
  if (purpose === undefined || (purpose.length <= MAX_PURPOSE_LENGTH && isPrintable(purpose))) return purpose;
  throw invalid(`The purpose of a lock must be one line of at most ${MAX_PURPOSE_LENGTH} characters`);
}

/** Says where a holder runs, and is unique to one acquisition. */
export function newOwner(who = `${hostname()}:${process.pid}`): string {
  return `${who}/${randomUUID()}`;
}

export async function acquireKeySet(
  options: LockOptions,
  onWait?: (holder: LockHolder) => void,
): Promise<{ set: KeySet; keys: string[]; leaseMs: number }> {
  const { provider, leaseMs, keyOptions } = await openDynamoDb(options);
  const { tableName, basePath, hudi, tableNameKey, key, signal, waitMs = 2 * leaseMs } = options;
  const keys = lockKeys({ ...keyOptions, ...defined({ hudi, tableNameKey, key }), tableName, basePath });
  if (!(waitMs >= 0)) throw invalid(`The wait for a lock must be 0 or more milliseconds, not ${waitMs}`);
  const set = await KeySet.acquire({
    what: `${tableName} at ${basePath}`,
    keys: keys.map((each) => ({ provider, key: each })),
    claim: { owner: newOwner(), purpose: checkPurpose(options.purpose), leaseMs },
    waitMs,
    outlastSilence: options.waitMs === undefined,
    signal,
    onWait,
  });
  return { set, keys, leaseMs };
}

function lockOf(set: KeySet, keys: string[], signal: AbortSignal | undefined): Lock {
  return {
    keys,
    signal: signal ? AbortSignal.any([set.signal, signal]) : set.signal,
    check: () => set.check(),
    release: () => set.release(),
  };
}

/** Takes a table's lock in DynamoDB, and renews it until it is released. Throws `LockHeldError` after `waitMs`. */
export async function acquire(options: LockOptions): Promise<Lock> {
  const { set, keys } = await acquireKeySet(options);
  return lockOf(set, keys, options.signal);
}

/** Like `acquire`, but returns undefined at once if someone else has the lock. */
export async function tryAcquire(options: Omit<LockOptions, 'waitMs'>): Promise<Lock | undefined> {
  try {
    return await acquire({ ...options, waitMs: 0 });
  } catch (error) {
    if (error instanceof LockHeldError) return undefined;
    throw error;
  }
}

/** Runs `work` under a table's lock. Throws `LockLostError` if the lock was lost before `work` ended. */
export async function withLock<T>(
  options: LockOptions,
  work: (lock: Omit<Lock, 'release'>) => T | Promise<T>,
): Promise<T> {
  const { set, keys } = await acquireKeySet(options);
  return holding(
    set,
    async () => work(lockOf(set, keys, options.signal)),
    (error) => process.emitWarning(`The lock of ${set.what} stays taken until its lease ends: ${messageOf(error)}`),
  );
}
