import { capitalize, type ErrorType, type LakewardenError } from '../../model/errors.js';

interface ErrorBody {
  readonly code: number;
  readonly type: string;
  readonly message: string;
  /** Without a stack, the Python client raises an exception with no message. */
  readonly stack: readonly string[];
}

type Exception = readonly [code: number, type: string];

const exceptions: Readonly<Record<ErrorType, Exception>> = {
  invalid: [1001, 'IllegalArgumentException'],
  expired: [1001, 'IllegalArgumentException'],
  'too-large': [1001, 'IllegalArgumentException'],
  // Gravitino's 1012 would tell a caller to try again, which does not help with a location that is taken.
  conflict: [1001, 'IllegalArgumentException'],
  internal: [1002, 'RuntimeException'],
  'unknown-outcome': [1002, 'RuntimeException'],
  'not-found': [1003, 'NotFoundException'],
  'already-exists': [1004, 'AlreadyExistsException'],
  'not-empty': [1005, 'NonEmptyEntityException'],
  unsupported: [1006, 'UnsupportedOperationException'],
  unavailable: [1007, 'ConnectionFailedException'],
  throttled: [1007, 'ConnectionFailedException'],
  forbidden: [1008, 'ForbiddenException'],
  'not-in-use': [1009, 'NotInUseException'],
  'in-use': [1010, 'InUseException'],
  unauthenticated: [1011, 'UnauthorizedException'],
};

const containers = ['metalake', 'catalog', 'schema'];
const entities = [...containers, 'table', 'view', 'partition', 'job template', 'job', 'policy', 'metadata object'];

/** Clients choose an exception class by its exact name. `*` stands for the kind of the error's subject. */
const specific: readonly (readonly [type: ErrorType, kinds: readonly string[], name: string])[] = [
  ['not-found', entities, 'NoSuch*Exception'],
  ['already-exists', entities, '*AlreadyExistsException'],
  ['already-exists', ['policy association'], 'PolicyAlreadyAssociatedException'],
  ['not-empty', containers, 'NonEmpty*Exception'],
  ['not-in-use', ['metalake', 'catalog'], '*NotInUseException'],
  ['in-use', ['metalake', 'catalog'], '*InUseException'],
  ['invalid', ['job template'], 'IllegalJobTemplateOperationException'],
  ['invalid', ['statistic'], 'IllegalStatisticNameException'],
  ['unsupported', ['statistic'], 'UnmodifiableStatisticException'],
];

export function errorStatus(error: LakewardenError): number {
  return error.type === 'unavailable' ? 502 : error.status;
}

export function errorBody(error: LakewardenError): ErrorBody {
  const [code, general] = exceptions[error.type];
  const kind = error.subject?.kind ?? '';
  const name = specific.find(([type, kinds]) => type === error.type && kinds.includes(kind))?.[2];
  const type = name?.replace('*', kind.split(' ').map(capitalize).join('')) ?? general;
  return { code, type, message: error.message.trim() || type, stack: [] };
}
