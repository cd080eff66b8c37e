import { LedgerSizes } from '../../catalog/locations/sizes.js';
import { handleContainers } from '../../protocols/warden/containers.js';
import { handleLocations } from '../../protocols/warden/locations.js';
import { handleTables } from '../../protocols/warden/tables.js';
import type { Core } from '../core.js';

export function setUpCatalogRoutes(core: Core): void {
  const { warden, catalog } = core;
  handleContainers(warden, catalog);
  handleTables(warden, catalog);
  handleLocations(warden, catalog, new LedgerSizes(core));
}
