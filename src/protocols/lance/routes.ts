import type { FastifyInstance } from 'fastify';
import { unsupported } from '../../model/errors.js';
import type { Protocol, Routes } from '../protocol.js';
import { toLanceError } from './errors.js';
import { namespaceRoutes } from './namespaces.js';
import type { LanceContext } from './request.js';
import { createRoute, declareRoutes } from './table-creation.js';
import { tableListRoutes } from './table-lists.js';
import { tableRoutes } from './tables.js';

export const lanceProtocol: Protocol = { prefix: '/lance', renderError: toLanceError };

/** The routes whose body may be Arrow. */
function binaryRoutes(app: FastifyInstance, context: LanceContext): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  createRoute(app, context);
  app.all('/*', { config: { upload: true } }, ({ method, url }) => {
    throw unsupported(
      `${method} ${url.split('?')[0]} is not served. This catalog gives out locations, and clients read and write there themselves`,
    );
  });
}

export function lanceRoutes(context: LanceContext): Routes {
  const version1 = async (app: FastifyInstance): Promise<void> => {
    for (const add of [namespaceRoutes, tableListRoutes, declareRoutes, tableRoutes]) add(app, context);
    app.register(async (scope) => binaryRoutes(scope, context));
  };
  return (app) => {
    // Clients append `/v1` to their `uri`, even if that ends in a slash.
    for (const prefix of ['/v1', '//v1']) app.register(version1, { prefix });
  };
}
