import { LakewardenError } from '../model/errors.js';
import { formatDuration } from '../support/duration.js';

/** Who has a lock, as far as its provider knows. Hudi's writers leave only `owner`. */
export interface LockHolder {
  readonly owner: string;
  readonly purpose?: string;
  /** Milliseconds since the epoch. It is for people: no lease depends on it. */
  readonly since?: number;
}

function describeHolder({ owner, purpose, since }: LockHolder): string {
  const details = [purpose, since === undefined ? undefined : `for ${formatDuration(Date.now() - since)}`];
  return details.some(Boolean) ? `${owner} (${details.filter(Boolean).join(', ')})` : owner;
}

/** Someone else had the lock for the whole wait. No other failure is reported this way. */
export class LockHeldError extends LakewardenError {
  override readonly name = 'LockHeldError';
  readonly holder: LockHolder;

  constructor(what: string, holder: LockHolder, doubt?: string) {
    super('in-use', `The lock of ${what} is held by ${describeHolder(holder)}${doubt ? `. ${doubt}` : ''}`, {
      subject: { kind: 'lock', name: what },
    });
    this.holder = holder;
  }
}

/** The lease could not be proven any more, so someone else may have the lock. */
export class LockLostError extends LakewardenError {
  override readonly name = 'LockLostError';

  constructor(what: string, reason = 'it ran out, was taken over or was released by force', cause?: unknown) {
    super('conflict', `The lock of ${what} was lost: ${reason}`, { subject: { kind: 'lock', name: what }, cause });
  }
}
