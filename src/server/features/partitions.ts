import { fileFormats } from '../../formats/hive/file-formats.js';
import { ColumnStatistics } from '../../partitions/column-statistics.js';
import { createPartitions } from '../../partitions/partitions.js';
import { Trims } from '../../partitions/trim/trims.js';
import type { Partitions } from '../../partitions/types.js';
import { addPartitionRoutes } from '../../protocols/gravitino/partition-routes.js';
import { gravitinoProtocol } from '../../protocols/gravitino/protocol.js';
import { handlePartitions } from '../../protocols/warden/partitions.js';
import type { Core } from '../core.js';
import type { LocksServices } from './locks.js';

export interface PartitionsServices {
  readonly partitions: Partitions;
  readonly columnStatistics: ColumnStatistics;
  readonly trims: Trims;
}

export function setUpPartitions(services: Core & LocksServices): PartitionsServices {
  services.catalog.formats.add(...fileFormats(services.storage));
  const partitions = createPartitions(services);
  handlePartitions(services.warden, partitions);
  services.http.mount(gravitinoProtocol, (app) => addPartitionRoutes(app, services.catalog, partitions));
  return {
    partitions,
    trims: new Trims(services),
    columnStatistics: new ColumnStatistics(services.db, services.catalog),
  };
}
