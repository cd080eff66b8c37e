import { addDatabaseRoutes } from '../../protocols/paimon/database-routes.js';
import { addPartitionRoutes } from '../../protocols/paimon/partition-routes.js';
import { paimonProtocol } from '../../protocols/paimon/protocol.js';
import { addTableRoutes } from '../../protocols/paimon/table-routes.js';
import type { Core } from '../core.js';
import type { PartitionsServices } from './partitions.js';

export function setUpPaimon({ catalog, credentials, http, partitions }: Core & PartitionsServices): void {
  http.mount(paimonProtocol, (app) => {
    addDatabaseRoutes(app, catalog, credentials.enabled);
    addTableRoutes(app, catalog, credentials);
    addPartitionRoutes(app, catalog, partitions);
  });
}
