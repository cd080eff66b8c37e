import type { FastifyRequest } from 'fastify';
import { codeOf, invalid, LakewardenError, messageOf, unavailable } from '../model/errors.js';
import type { Log } from '../support/log.js';

const MAX_MESSAGE_LENGTH = 20_000;

/** A message may quote input of any size. Its start and end say what was wrong. */
function shortened(error: LakewardenError): LakewardenError {
  const { type, message, subject } = error;
  if (message.length <= MAX_MESSAGE_LENGTH) return error;
  const short = `${message.slice(0, 1000)}…${message.slice(-1000)}`;
  return new LakewardenError(type, short, { subject: subject && { ...subject, name: subject.name.slice(0, 1000) } });
}

/** What the caller may be told about a failure. The details of a bug go to the log, under the request's id. */
export function shownError(
  error: unknown,
  log: Log,
  fields: { readonly requestId: string; readonly method?: string; readonly path?: string },
): LakewardenError {
  if (error instanceof LakewardenError) {
    if (error.status >= 500) log.warn({ ...fields, error: error.message }, 'A request failed');
    return shortened(error);
  }
  log.error({ ...fields, err: error }, 'A request failed unexpectedly');
  return new LakewardenError(
    'internal',
    `An internal error occurred. The server's log has it under ${fields.requestId}`,
  );
}

/** `shownError` for HTTP, whose framework has failures of its own. */
export function publicError(error: unknown, request: FastifyRequest): LakewardenError {
  const fields = { requestId: request.id, method: request.method, path: request.url.split('?')[0] };
  if (error instanceof LakewardenError) return shownError(error, request.log, fields);
  if (codeOf(error) === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    return new LakewardenError(
      'too-large',
      `The body is larger than the limit of ${request.routeOptions.bodyLimit} bytes`,
    );
  }
  const status = error instanceof Error && 'statusCode' in error ? Number(error.statusCode) : 500;
  if (status < 500) return invalid(messageOf(error));
  if (request.raw.socket.destroyed) return unavailable('The caller has gone');
  return shownError(error, request.log, fields);
}
