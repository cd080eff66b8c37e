import type { Caller } from '../../model/caller.js';
import type { Name } from '../../model/names.js';

export interface HoldOptions {
  /** Shown to whoever finds the lock taken, such as `partition repair` or `job 42`. */
  readonly purpose: string;
  /** How long to wait for another holder. A task passes 0, and reschedules itself. */
  readonly waitMs: number;
}

export interface HeldTableLock {
  /** Aborts with a `LockLostError` before an unrenewed lease runs out, and when the caller's signal does. */
  readonly signal: AbortSignal;
  /** Things that the user should hear, such as that Hudi's writers are not excluded. */
  readonly warnings: readonly string[];
}

/** The lock of a table, for the server's own work. It is not re-entrant, and never taken inside a transaction. */
export interface TableLocks {
  /**
   * Runs `work` while holding the table's lock, which is renewed meanwhile and released afterwards.
   *
   * Throws `LockHeldError`, which says who has the lock, if it stays taken for `waitMs`; `work` has not run then.
   * Throws `LockLostError` if the lease was lost before `work` ended, whatever `work` did.
   */
  hold<T>(caller: Caller, table: Name, options: HoldOptions, work: (lock: HeldTableLock) => Promise<T>): Promise<T>;
}
