import { join, resolve } from 'node:path';
import { Maintenance } from '../../maintenance/maintenance.js';
import { policyRoutes } from '../../protocols/gravitino/policies.js';
import { gravitinoProtocol } from '../../protocols/gravitino/protocol.js';
import { statisticRoutes } from '../../protocols/gravitino/statistics.js';
import { handleMaintenance } from '../../protocols/warden/maintenance.js';
import { handlePolicies } from '../../protocols/warden/policies.js';
import type { Core } from '../core.js';
import type { IcebergServices } from './iceberg.js';
import type { JobsServices } from './jobs.js';
import type { LocksServices } from './locks.js';
import type { PartitionsServices } from './partitions.js';

export interface MaintenanceServices {
  readonly maintenance: Maintenance;
}

type Earlier = Core & LocksServices & IcebergServices & PartitionsServices & JobsServices;

export function setUpMaintenance(services: Earlier): MaintenanceServices {
  const { config, http, warden } = services;
  const scratchDir = resolve(config.compaction.scratchDir ?? join(config.dataDir, 'scratch'));
  const settings = {
    ...config.maintenance,
    compaction: { ...config.compaction, scratchDir, readsOtherTables: !config.auth.enabled },
  };
  const maintenance = new Maintenance({ ...services, settings });
  http.mount(gravitinoProtocol, policyRoutes(maintenance));
  http.mount(gravitinoProtocol, statisticRoutes(maintenance.statistics));
  handleMaintenance(warden, maintenance);
  handlePolicies(warden, maintenance);
  return { maintenance };
}
