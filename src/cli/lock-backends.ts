// The two ways in which the lock commands reach a lock: through the server, or straight to DynamoDB.
import type { Client } from '../client/client.js';
import type { LockAddressFields, LockReply } from '../client/endpoints/locks.js';
import { toTime } from '../client/fields.js';
import { completeTarget } from '../formats/hudi/lock-target.js';
import { LockHeldError } from '../locks/errors.js';
import { evict, groupByHolder, type Holding, holdersOf } from '../locks/holders.js';
import type { Releasable } from '../locks/key-set.js';
import { type LockTarget, lockKeys } from '../locks/keys.js';
import { lockLease } from '../locks/lease.js';
import { acquireKeySet, type LockOptions, openDynamoDb } from '../locks/library.js';
import { hasType, unavailable } from '../model/errors.js';
import { openStorage } from '../storage/open-storage.js';
import { defined } from '../support/defined.js';
import { withTimeLimit } from '../support/time-limit.js';
import type { RunningLock } from './lock-process.js';
import { tell, warn } from './output.js';

interface HoldRequest {
  readonly purpose: string;
  readonly waitMs: number;
  readonly leaseMs: number | undefined;
  readonly signal: AbortSignal;
}

interface CommandLock extends RunningLock, Releasable {
  readonly fencingToken?: number;
}

export interface LockBackend {
  keys(): Promise<{ keys: string[]; warnings?: string[] }>;
  list(): Promise<{ items: LockReply[]; warnings?: string[] }>;
  /** With `holder`, the backend has no address. */
  forceRelease(holder?: string): Promise<{ released: LockReply[] }>;
  acquire(request: HoldRequest): Promise<CommandLock>;
}

type DirectOptions = Pick<LockOptions, 'dynamodb' | 'hudiConfig' | 'key' | 'tableNameKey'>;

const LONG_POLL_MS = 60_000;
const never = new AbortController().signal;

function announceWait(held: Error): void {
  tell(`${held.message}. Waiting for it`);
}

async function acquireFromServer(
  client: Client,
  address: LockAddressFields,
  request: HoldRequest,
): Promise<CommandLock> {
  const { purpose, signal } = request;
  const deadline = performance.now() + request.waitMs;
  // The first request does not wait, so that the user hears who has the lock.
  for (let waitMs = 0, first = true; ; first = false) {
    const sentAt = performance.now();
    const lock = await client
      .acquireLock({ ...address, purpose, waitMs, leaseMs: request.leaseMs }, { signal })
      .catch((error) => {
        if (!hasType(error, 'in-use') || performance.now() >= deadline) throw error;
        if (first) announceWait(error);
      });
    waitMs = Math.ceil(Math.max(0, Math.min(LONG_POLL_MS, deadline - performance.now())));
    if (!lock) continue;

    const { id, table: what, leaseMs, fencingToken } = lock;
    warn(lock.warnings);
    const limited = <T>(call: (limit: AbortSignal) => Promise<T>): Promise<T> =>
      withTimeLimit(Math.max(1000, leaseMs / 6), () => unavailable('The server did not answer'), call);
    const renew = (): Promise<boolean> =>
      limited((limit) => client.renewLock({ id }, { signal: limit })).then(
        () => true,
        (error) => (hasType(error, 'conflict') ? false : Promise.reject(error)),
      );
    const lost = new AbortController();
    const lease = lockLease({ what, leaseMs, startedAt: sentAt + lock.waitedMs, renew, lost });
    return {
      ...{ what, leaseMs, fencingToken, signal: lost.signal },
      endsAt: () => lease.endsAt,
      check() {
        lease.checkClock();
        lost.signal.throwIfAborted();
      },
      async release() {
        await lease.stop();
        return (await limited((limit) => client.releaseLock({ id }, { signal: limit }))).released;
      },
    };
  }
}

export function serverBackend(client: Client, address: LockAddressFields): LockBackend {
  return {
    keys: () => client.getLockKeys(address),
    list: () => client.listLocks(address),
    forceRelease: (holder) => client.forceReleaseLock({ ...address, holder }),
    acquire: (request) => acquireFromServer(client, address, request),
  };
}

function summaryOf({ holder, keys }: Holding): LockReply {
  return {
    holder: holder.owner,
    purpose: holder.purpose,
    provider: 'dynamodb',
    keys,
    acquiredAt: toTime(holder.since),
  };
}

export function directBackend({ path, name, hudi }: LockAddressFields, options: DirectOptions): LockBackend {
  async function target(): Promise<LockTarget> {
    const { keyOptions } = await openDynamoDb(options);
    const storage = openStorage({
      s3: { endpoint: process.env.AWS_ENDPOINT_URL_S3 ?? process.env.AWS_ENDPOINT_URL },
    });
    try {
      const found = await completeTarget(storage, { tableName: name, basePath: path ?? '', hudi });
      if (name !== undefined && name !== found.tableName) {
        tell(`warning: The keys use '${found.tableName}', which is this Hudi table's own name`);
      }
      const { key, tableNameKey } = options;
      return { ...found, ...keyOptions, ...defined({ key, tableNameKey }) };
    } finally {
      storage.close();
    }
  }

  async function holdings(): Promise<Holding[]> {
    const { provider } = await openDynamoDb(options);
    if (path === undefined) return groupByHolder(await provider.list(never));
    return holdersOf(provider, lockKeys(await target()), never);
  }

  return {
    keys: async () => ({ keys: lockKeys(await target()) }),
    list: async () => ({ items: (await holdings()).map(summaryOf) }),
    async forceRelease(owner) {
      const { provider } = await openDynamoDb(options);
      const found = (await holdings()).filter(({ holder }) => owner === undefined || holder.owner === owner);
      for (const holding of found) await evict(provider, holding);
      return { released: found.map(summaryOf) };
    },
    async acquire(request) {
      const found = await target();
      const { set, leaseMs } = await acquireKeySet({ ...options, ...found, ...request }, (holder) =>
        announceWait(new LockHeldError(found.tableName, holder)),
      );
      return {
        ...{ what: set.what, signal: set.signal, leaseMs },
        endsAt: () => set.endsAt,
        check: () => set.check(),
        release: () => set.release(),
      };
    },
  };
}
