import { LakewardenError } from '../../model/errors.js';

const MAX_LENGTH = 400;

/** `reason` may quote the request, which can be as long as its sender likes. */
export function refusal(reason: string): LakewardenError {
  const shown = reason.length > MAX_LENGTH ? `${reason.slice(0, MAX_LENGTH)}…` : reason;
  return new LakewardenError('forbidden', `Cannot sign this request: ${shown}`);
}
