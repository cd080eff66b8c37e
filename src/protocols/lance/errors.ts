import type { ErrorType, LakewardenError } from '../../model/errors.js';

export interface LanceError {
  readonly status: number;
  /** Clients go by `code` alone, which is not the HTTP status. */
  readonly body: { readonly code: number; readonly error: string };
}

type Answer = readonly [status: number, code: number];

const INVALID_INPUT: Answer = [400, 13];
const INVALID_STATE: Answer = [409, 19];
const INTERNAL: Answer = [500, 18];

const general: Readonly<Record<ErrorType, Answer>> = {
  invalid: INVALID_INPUT,
  expired: INVALID_INPUT,
  'too-large': [413, 13],
  unauthenticated: [401, 16],
  forbidden: [403, 15],
  // A route that is not served. Code 1 or 4 would tell a client that its table is gone.
  'not-found': [404, 0],
  unsupported: [406, 0],
  'already-exists': INVALID_STATE,
  'not-empty': [409, 3],
  'in-use': INVALID_STATE,
  'not-in-use': INVALID_STATE,
  conflict: [409, 14],
  throttled: [429, 21],
  internal: INTERNAL,
  'unknown-outcome': INTERNAL,
  unavailable: [503, 17],
};

const namespaces = ['metalake', 'catalog', 'schema'];

const specific: readonly (readonly [type: ErrorType, kinds: readonly string[], answer: Answer])[] = [
  ['not-found', namespaces, [404, 1]],
  ['not-found', ['table', 'view'], [404, 4]],
  ['not-found', ['tag'], [404, 8]],
  ['not-found', ['version'], [404, 11]],
  ['not-found', ['branch'], [404, 22]],
  ['not-found', ['bucket', 'directory', 'file'], [503, 17]],
  ['already-exists', namespaces, [409, 2]],
  ['already-exists', ['table', 'view'], [409, 5]],
];

export function toLanceError({ type, subject, message }: LakewardenError): LanceError {
  const match = specific.find(([known, kinds]) => known === type && kinds.includes(subject?.kind ?? ''));
  const [status, code] = match?.[2] ?? general[type];
  return { status, body: { code, error: message } };
}
