import { LedgerSizes } from '../../catalog/locations/sizes.js';
import { trimReleasedRows } from '../../ledger/trim.js';
import { handleContainers } from '../../protocols/warden/containers.js';
import { handleLocations } from '../../protocols/warden/locations.js';
import { handleTables } from '../../protocols/warden/tables.js';
import type { Core } from '../core.js';
import type { IcebergServices } from './iceberg.js';

const TRIM_INTERVAL = 6 * 3_600_000;

export function setUpCatalogRoutes(core: Core & IcebergServices): void {
  const { warden, catalog, config, db, tasks } = core;
  handleContainers(warden, catalog);
  handleTables(warden, catalog, core.iceberg);
  handleLocations(warden, catalog, new LedgerSizes(core));
  core.onStart(catalog.start);

  const trimming = tasks.register<null>({
    name: 'ledger.trim',
    concurrency: 1,
    async run({ signal }) {
      await trimReleasedRows(db, config.ledger.retention, signal);
      return { runAgainIn: TRIM_INTERVAL };
    },
  });
  core.onStart(() => db.transaction((tx) => trimming.enqueue(tx, null, { key: 'all', delay: 60_000 })));
}
