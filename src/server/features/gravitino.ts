import { addCatalogRoutes, addMetalakeRoutes, addSchemaRoutes } from '../../protocols/gravitino/container-routes.js';
import { gravitinoProtocol } from '../../protocols/gravitino/protocol.js';
import { addStatusRoutes, refuseOtherVersions } from '../../protocols/gravitino/status-routes.js';
import { addTableRoutes } from '../../protocols/gravitino/table-routes.js';
import type { Core } from '../core.js';
import { reasonNotReady } from '../operations.js';

export function setUpGravitino(core: Core): void {
  const { http, catalog } = core;
  // On the root, so that it also covers the routes that other features mount under the prefix.
  http.app.addHook('onRequest', refuseOtherVersions);
  http.mount(gravitinoProtocol, (app) => {
    addStatusRoutes(app, () => reasonNotReady(core));
    addMetalakeRoutes(app, catalog);
    addCatalogRoutes(app, catalog);
    addSchemaRoutes(app, catalog);
    addTableRoutes(app, catalog);
  });
}
