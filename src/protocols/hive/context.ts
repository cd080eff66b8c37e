import type { Catalog } from '../../catalog/catalog.js';
import type { DatabaseFolders } from '../../hive/folders.js';
import type { HiveTables } from '../../hive/tables.js';
import type { ColumnStatistics } from '../../partitions/column-statistics.js';
import type { Partitions } from '../../partitions/types.js';
import type { HiveNames } from './names.js';
import type { HiveService } from './service.js';

/** What each group of handlers is set up with. */
export interface HiveContext {
  readonly service: HiveService;
  readonly names: HiveNames;
  readonly catalog: Catalog;
  readonly partitions: Partitions;
  readonly columnStatistics: ColumnStatistics;
  readonly folders: DatabaseFolders;
  readonly tables: HiveTables;
}
