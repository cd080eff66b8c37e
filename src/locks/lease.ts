import { invalid } from '../model/errors.js';
import { Lease, type LeaseOptions } from '../support/lease.js';
import { LockLostError } from './errors.js';

const SHORTEST_LEASE_MS = 100;
const LONGEST_LEASE_MS = 86_400_000;

export function checkLease(leaseMs: number, what: string): number {
  if (Number.isInteger(leaseMs) && leaseMs >= SHORTEST_LEASE_MS && leaseMs <= LONGEST_LEASE_MS) return leaseMs;
  throw invalid(`${what} must be a whole number of milliseconds from ${SHORTEST_LEASE_MS} to one day, not ${leaseMs}`);
}

/** A lease whose loss is a `LockLostError`. `what` names the lock in it. */
export function lockLease({ what, ...options }: Omit<LeaseOptions, 'lostError'> & { readonly what: string }): Lease {
  return new Lease({ ...options, lostError: (reason, cause) => new LockLostError(what, reason, cause) });
}
