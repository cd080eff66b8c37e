// Gravitino's Java client encodes names as a form does: a space as `+`, and a plus as `%2B`. For curl, a plus is a plus.
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { hasType } from '../../model/errors.js';

/** Both published clients write a real plus as `%2B`. Older releases of the Java client send no version. */
function escapesPlus({ headers }: FastifyRequest): boolean {
  return 'x-client-version' in headers || (headers['user-agent'] ?? '').startsWith('Apache-HttpClient/');
}

/** The router has decoded the parameters, which hides the difference, so they are read again from the path. */
function readAsSpaces(request: FastifyRequest, path: string): void {
  const segments = path.split('/').filter(Boolean);
  for (const [i, part] of (request.routeOptions.url ?? '').split('/').filter(Boolean).entries()) {
    if (!part.startsWith(':')) continue;
    const text = decodeURIComponent((segments[i] ?? '').replaceAll('+', ' '));
    Object.assign(request.params as object, { [part.slice(1)]: text });
  }
}

/**
 * For any other sender, a read that finds nothing under the plus is tried with spaces. A change never is, since a drop
 * of `a+b` that is sent twice must not reach `a b`.
 */
export function readPlusSigns(app: FastifyInstance): void {
  app.addHook('onRoute', (route) => {
    const { handler } = route;
    route.handler = async function (request, reply) {
      const path = request.url.split('?')[0] ?? '';
      if (!path.includes('+')) return handler.call(this, request, reply);
      if (!escapesPlus(request)) {
        try {
          return await handler.call(this, request, reply);
        } catch (error) {
          if (request.method !== 'GET' || !hasType(error, 'not-found', 'forbidden')) throw error;
          readAsSpaces(request, path);
          // If neither exists, the error names what was sent.
          return (async () => handler.call(this, request, reply))().catch(() => Promise.reject(error));
        }
      }
      readAsSpaces(request, path);
      return handler.call(this, request, reply);
    };
  });
}
