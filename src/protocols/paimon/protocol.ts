import type { FastifyRequest } from 'fastify';
import type { LakewardenError } from '../../model/errors.js';
import type { Protocol } from '../protocol.js';
import { param } from '../request.js';

const RESOURCE_TYPES = new Map([
  ['metalake', 'DATABASE'],
  ['catalog', 'DATABASE'],
  ['schema', 'DATABASE'],
  ['table', 'TABLE'],
  ['view', 'VIEW'],
  ['function', 'FUNCTION'],
  ['column', 'COLUMN'],
  ['partition', 'PARTITION'],
]);

/**
 * Clients choose their exception by the code alone, and `IF [NOT] EXISTS` swallows a 404 or a 409. So those two are
 * kept for names that are missing or taken, and any other refusal is a 400.
 */
function codeOf({ type, status, subject }: LakewardenError): number {
  if (type === 'unsupported' || subject?.kind === 'route') return 501;
  if (type === 'not-found' || type === 'already-exists') return RESOURCE_TYPES.has(subject?.kind ?? '') ? status : 400;
  return status === 409 || status === 413 ? 400 : status;
}

function resourceTypeOf({ type, subject }: LakewardenError, request: FastifyRequest): string | undefined {
  const resourceType = RESOURCE_TYPES.get(subject?.kind ?? '');
  // Java takes a 404 about a database for success when it alters a table.
  const aboutTable = type === 'not-found' && resourceType === 'DATABASE' && request.params && param(request, 'table');
  return aboutTable ? 'TABLE' : resourceType;
}

export const paimonProtocol: Protocol = {
  prefix: '/paimon',
  renderError(error, request) {
    const code = codeOf(error);
    const resource = { resourceType: resourceTypeOf(error, request), resourceName: error.subject?.name };
    return { status: code, body: { code, message: error.message, ...resource } };
  },
};
