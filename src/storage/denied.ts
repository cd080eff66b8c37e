import { codeOf, hasType } from '../model/errors.js';
import { Refusal } from './refusal.js';
import { statusOf } from './s3-connection.js';

const DENIALS = /^(AuthorizationPermissionMismatch|forbidden) |does not have storage\.objects\./;

/** Whether a storage call failed because the server may not go there. Unlike an outage, waiting will not mend that. */
export function isDenied(error: unknown): boolean {
  if (hasType(error, 'forbidden')) return true;
  if (!hasType(error, 'unavailable')) return false;
  const { cause } = error;
  // Azure answers 403 to a wrong key too, and Google when a bill is unpaid.
  if (cause instanceof Refusal) return cause.status === 403 && DENIALS.test(`${cause.reason} ${cause.message}`);
  // S3 also answers 403 when the server's own credentials are wrong or have run out, which is an outage.
  if (statusOf(cause) === 403) return cause instanceof Error && /^(AccessDenied|AllAccessDisabled)$/.test(cause.name);
  return codeOf(cause) === 'EACCES' || codeOf(cause) === 'EPERM';
}
