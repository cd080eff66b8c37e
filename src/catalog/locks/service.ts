import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { ReclaimLock } from '../../ledger/gate/worker.js';
import { LockHeldError, LockLostError } from '../../locks/errors.js';
import { holding, KeySet, releaseKeys } from '../../locks/key-set.js';
import { checkLease } from '../../locks/lease.js';
import { checkPurpose, newOwner } from '../../locks/library.js';
import { type Caller, SYSTEM_PRINCIPAL, systemCaller } from '../../model/caller.js';
import { conflict, LakewardenError, messageOf } from '../../model/errors.js';
import type { Name } from '../../model/names.js';
import type { Log } from '../../support/log.js';
import { withAbort } from '../../support/time-limit.js';
import {
  droppedSubject,
  findSubject,
  type LockAddress,
  type LockPlanServices,
  type LockSubject,
  planLock,
} from './plans.js';
import { deleteLockRecord, insertLockRecord, type LockRecord, readLockRecord, sweepLockRecords } from './records.js';
import type { HeldTableLock, HoldOptions, TableLocks } from './table-locks.js';

interface LockServices extends LockPlanServices {
  readonly log: Log;
  readonly stopping: AbortSignal;
  /** For a client that asks for none. */
  readonly defaultLeaseMs: number;
  /** For the server's own work. */
  readonly ownLeaseMs: number;
}

interface AcquireOptions {
  readonly purpose?: string;
  readonly waitMs: number;
  readonly leaseMs?: number;
}

interface Taken {
  readonly set: KeySet;
  readonly lock: LockRecord;
  readonly warnings: readonly string[];
}

const RECLAIM = 'reclaim';
const MAX_REPLANS = 5;
const SWEEP_INTERVAL_MS = 600_000;

/** Table locks for the server's own work, and for clients that renew theirs through the API. */
export class LockService implements TableLocks {
  readonly #services: LockServices;
  #sweptAt = Number.NEGATIVE_INFINITY;

  constructor(services: LockServices) {
    this.#services = services;
  }

  async hold<T>(
    caller: Caller,
    table: Name,
    options: HoldOptions,
    work: (lock: HeldTableLock) => Promise<T>,
  ): Promise<T> {
    const find = (): Promise<LockSubject> => findSubject(this.#services, caller, { table }, 'write');
    // The server's purposes quote what users typed, which must not get the lock refused.
    const purpose = options.purpose.replace(/[\p{C}\u2028\u2029]+/gu, ' ').replace(/(?<=^.{120}).+/u, '…');
    const taken = await this.#take(caller, find, { ...options, purpose, leaseMs: this.#services.ownLeaseMs });
    return this.#run(caller, taken, work);
  }

  readonly holdDropped: ReclaimLock = async (table, signal, work) => {
    const caller = systemCaller(table.allocationId, signal);
    const subject = await droppedSubject(this.#services, table);
    const take = (waitMs: number): Promise<Taken> =>
      this.#take(caller, async () => subject, { purpose: RECLAIM, waitMs, leaseMs: this.#services.ownLeaseMs });
    const taken = await take(0).catch((error) => {
      // A table that was moved has a reclaim for each location. They take turns rather than fail each other.
      const holder = error instanceof LockHeldError ? error.holder : undefined;
      if (holder?.purpose === RECLAIM && holder.owner.startsWith(`${SYSTEM_PRINCIPAL}/`)) return take(1000);
      throw error;
    });
    return this.#run(caller, taken, (lock) => work(lock.signal));
  };

  /** Takes a lock for a client. Its lease began `waitedMs` after this call did. */
  async acquire(
    caller: Caller,
    address: LockAddress,
    options: AcquireOptions,
  ): Promise<{ lock: LockRecord; waitedMs: number; warnings: readonly string[] }> {
    const start = performance.now();
    const taken = await this.#take(caller, () => findSubject(this.#services, caller, address, 'write'), options);
    const { set, lock, warnings } = taken;
    try {
      await set.handOver();
      caller.signal.throwIfAborted();
    } catch (error) {
      await this.#giveBack(taken).catch(() => {});
      throw error;
    }
    return { lock, warnings, waitedMs: Math.floor(set.endsAt - lock.claim.leaseMs - start) };
  }

  /** Throws `LockLostError` if any key is gone. */
  async renew(caller: Caller, id: string): Promise<LockRecord> {
    const lock = await this.#ownLock(caller, id);
    if (!lock) throw conflict('The lock was lost: it ran out or was released');
    const keys = this.#services.stores.stepsOf(lock);
    // The guards go first: DynamoDB would renew a key that has run out, but that nobody has taken yet.
    for (const part of [keys.slice(0, 1), keys.slice(1)]) {
      const renewed = await Promise.all(
        part.map(({ provider, key }) => provider.renew(key, lock.claim, caller.signal)),
      );
      if (!renewed.every(Boolean)) throw new LockLostError(lock.name);
    }
    return lock;
  }

  /** False if the lock had been lost or released. */
  async release(caller: Caller, id: string): Promise<boolean> {
    const { db, stores } = this.#services;
    const lock = await this.#ownLock(caller, id);
    if (!lock) return false;
    const intact = await releaseKeys(stores.stepsOf(lock), lock.claim.owner);
    await deleteLockRecord(db, id);
    return intact;
  }

  async #ownLock(caller: Caller, id: string): Promise<LockRecord | undefined> {
    const lock = await readLockRecord(this.#services.db, 'id', id);
    if (!lock || lock.principal === caller.principal) return lock;
    throw new LakewardenError('forbidden', `The lock belongs to ${lock.principal}`);
  }

  async #take(caller: Caller, find: () => Promise<LockSubject>, options: AcquireOptions): Promise<Taken> {
    const { db, stores, stopping, defaultLeaseMs } = this.#services;
    const purpose = checkPurpose(options.purpose);
    const leaseMs = checkLease(options.leaseMs ?? defaultLeaseMs, 'The lease');
    const deadline = performance.now() + options.waitMs;
    await this.#sweep();
    for (let attempt = 1; ; attempt++) {
      const subject = await find();
      const plan = await planLock(this.#services, subject, caller.signal);
      const claim = { owner: newOwner(caller.principal), purpose, leaseMs };
      const waitMs = Math.max(0, deadline - performance.now());
      const set = await withAbort({ signals: [caller.signal, stopping] }, (signal) =>
        KeySet.acquire({ what: plan.name, keys: stores.stepsOf(plan), claim, waitMs, signal }),
      );
      const id = randomUUID();
      let taken: Taken | undefined;
      try {
        const lock = await db.transaction((tx) =>
          insertLockRecord(tx, { ...plan, id, principal: caller.principal, claim }),
        );
        // The table may have been moved, dropped or given another provider during the wait.
        if (lock && isDeepStrictEqual(await find(), subject)) {
          set.check();
          taken = { set, lock, warnings: plan.warnings };
          return taken;
        }
      } finally {
        if (!taken) await this.#giveBack({ set, lock: { id } }).catch(() => {});
      }
      if (attempt === MAX_REPLANS) throw conflict(`${plan.name} keeps changing while its lock is taken. Try again`);
    }
  }

  async #giveBack({ set, lock }: { set: KeySet; lock: Pick<LockRecord, 'id'> }): Promise<boolean> {
    try {
      return await set.release();
    } finally {
      // A row that stays is swept later, and holds nothing without its keys.
      await deleteLockRecord(this.#services.db, lock.id).catch(() => {});
    }
  }

  #run<T>(caller: Caller, taken: Taken, work: (lock: HeldTableLock) => Promise<T>): Promise<T> {
    const { set, warnings } = taken;
    return holding(
      { what: set.what, check: () => set.check(), release: () => this.#giveBack(taken) },
      () => withAbort({ signals: [set.signal, caller.signal] }, (signal) => work({ signal, warnings })),
      (error) =>
        this.#services.log.warn(
          { table: set.what, error: messageOf(error) },
          'A lock stays taken until its lease ends',
        ),
    );
  }

  async #sweep(): Promise<void> {
    if (performance.now() - this.#sweptAt < SWEEP_INTERVAL_MS) return;
    this.#sweptAt = performance.now();
    await sweepLockRecords(this.#services.db);
  }
}
