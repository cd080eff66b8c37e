import { LakewardenError } from '../../model/errors.js';
import type { Protocol } from '../protocol.js';
import { errorBody, errorStatus } from './errors.js';
import { readPlusSigns } from './plus-signs.js';
import { isPythonClient } from './wire.js';

/** That client takes a message for a format string, and fails on the code for a missing token. */
function forPython({ type, message, subject }: LakewardenError): LakewardenError {
  return new LakewardenError(type === 'unauthenticated' ? 'forbidden' : type, message.replaceAll('%', '%%'), {
    subject,
  });
}

export const gravitinoProtocol: Protocol = {
  prefix: '/api',
  prepare: readPlusSigns,
  renderError(error, request) {
    return { status: errorStatus(error), body: errorBody(isPythonClient(request) ? forPython(error) : error) };
  },
};
