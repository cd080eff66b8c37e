import { dotted } from '../../iceberg/names.js';
import { capitalize, type ErrorType, type LakewardenError } from '../../model/errors.js';
import { parseName } from '../../model/names.js';
import type { Protocol } from '../protocol.js';

const exceptions: Record<ErrorType, readonly [status: number, type: string]> = {
  invalid: [400, 'BadRequestException'],
  expired: [400, 'BadRequestException'],
  unauthenticated: [401, 'NotAuthorizedException'],
  forbidden: [403, 'ForbiddenException'],
  // As a 409, clients would take it for a table that exists, or retry.
  'not-in-use': [403, 'ForbiddenException'],
  'not-found': [404, 'NotFoundException'],
  unsupported: [406, 'UnsupportedOperationException'],
  'already-exists': [409, 'AlreadyExistsException'],
  'not-empty': [409, 'NamespaceNotEmptyException'],
  'in-use': [409, 'CommitFailedException'],
  conflict: [409, 'CommitFailedException'],
  'too-large': [413, 'BadRequestException'],
  throttled: [429, 'SlowDownException'],
  internal: [500, 'ServiceFailureException'],
  'unknown-outcome': [500, 'CommitStateUnknownException'],
  unavailable: [503, 'ServiceUnavailableException'],
};

function describe({ type, message, subject }: LakewardenError): { message: string; type: string; code: number } {
  const [code, exception] = exceptions[type];
  const plain = { message, type: exception, code };
  const kind = subject?.kind;
  if (kind === 'removal') return { message, type: 'UnprocessableEntityException', code: 422 };
  if (kind === 'dialect') return { ...plain, type: 'IllegalArgumentException' };
  if (type === 'not-found' && (kind === 'metalake' || kind === 'catalog')) {
    return { ...plain, type: 'NoSuchWarehouseException' };
  }
  if (!subject || (kind !== 'schema' && kind !== 'table' && kind !== 'view')) return plain;
  const noun = kind === 'schema' ? 'Namespace' : capitalize(kind);
  const name = icebergName(kind, subject.name);
  switch (type) {
    case 'not-found':
      return { message: `${noun} does not exist: ${name}`, type: `NoSuch${noun}Exception`, code };
    case 'already-exists':
      return { ...plain, message: `${noun} already exists: ${name}` };
    case 'not-empty':
      return { ...plain, message: `${noun} ${name}${message.slice(message.indexOf(' is not empty'))}` };
    default:
      return plain;
  }
}

/** A name with an empty part cannot be read back, and is shown whole. */
function icebergName(kind: 'schema' | 'table' | 'view', name: string): string {
  try {
    return dotted(parseName(kind, name));
  } catch {
    return name;
  }
}

export const icebergProtocol: Protocol = {
  prefix: '/iceberg',
  renderError(error) {
    const described = describe(error);
    return { status: described.code, body: { error: described } };
  },
};
