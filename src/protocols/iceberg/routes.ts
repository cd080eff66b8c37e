import type { FastifyRequest } from 'fastify';
import { hasType, LakewardenError } from '../../model/errors.js';
import type { Routes } from '../protocol.js';
import { Call, type IcebergApi } from './endpoint.js';
import { namespaceEndpoints } from './namespaces.js';
import { catalogOfWarehouse, parameterReader, prefixOf, queryValue } from './paths.js';
import { tableEndpoints } from './tables.js';
import { viewEndpoints } from './views.js';

const endpoints = [...namespaceEndpoints, ...tableEndpoints, ...viewEndpoints];

async function getConfig(api: IcebergApi, request: FastifyRequest): Promise<object> {
  const warehouse = queryValue(request, 'warehouse');
  try {
    const { name } = await api.catalog.entities.resolveInUse(request.caller, catalogOfWarehouse(warehouse), 'see');
    return {
      // Not overrides, because a client may reach the same storage under another address than the server does.
      defaults: api.credentials.stores.clientDefaults,
      overrides: { prefix: prefixOf(name) },
      endpoints: endpoints.map(({ method, path }) => `${method} /v1/{prefix}${path}`),
      'idempotency-key-lifetime': `PT${api.idempotency.lifetime / 1000}S`,
    };
  } catch (error) {
    if (!hasType(error, 'not-found', 'invalid')) throw error;
    const message = `Warehouse does not exist: ${warehouse ?? 'main'}. A warehouse is the name of a catalog, or metalake.catalog`;
    throw new LakewardenError('not-found', message, { subject: { kind: 'catalog', name: warehouse ?? '' } });
  }
}

export function icebergRoutes(api: IcebergApi): Routes {
  return (app) => {
    app.get('/v1/config', (request) => getConfig(api, request));
    for (const { method, path, handle } of endpoints) {
      // Without a prefix, a path lies in the default catalog.
      for (const pattern of [`/v1/{prefix}${path}`, `/v1${path}`]) {
        const readParameters = parameterReader(pattern);
        app.route({
          method,
          url: pattern.replace(/\{(\w+)\}/g, ':$1'),
          async handler(request, reply) {
            const body = await handle(new Call(api, request, reply, readParameters(request)));
            if (body === undefined) return reply.code(reply.statusCode === 200 ? 204 : reply.statusCode).send();
            return Buffer.isBuffer(body) ? reply.type('application/json').send(body) : body;
          },
        });
      }
    }
  };
}
