import type { Catalog } from '../catalog/catalog.js';
import type { TableLocks } from '../catalog/locks/table-locks.js';
import type { Database, Queryable } from '../db/database.js';
import { readFlag } from '../db/flags.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import type { Iceberg } from '../iceberg/iceberg.js';
import type { Jobs } from '../jobs/jobs.js';
import type { Boundaries } from '../ledger/claims.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { conflict, unsupported } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import type { Properties } from '../model/properties.js';
import type { Trims } from '../partitions/trim/trims.js';
import type { Partitions } from '../partitions/types.js';
import type { Storage } from '../storage/storage.js';
import type { Log } from '../support/log.js';
import type { Tasks } from '../tasks/tasks.js';
import type { MaintenanceSettings } from './settings.js';
import { connectionKeys } from './spark-templates.js';

/** What the parts of maintenance work with. */
export interface MaintenanceContext {
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
  readonly tasks: Tasks;
  readonly catalog: Catalog;
  readonly iceberg: Iceberg;
  readonly partitions: Pick<Partitions, 'repair'>;
  readonly trims: Trims;
  readonly tableLocks: TableLocks;
  readonly jobs: Jobs;
  readonly settings: MaintenanceSettings;
  readonly log: Log;
  /** Where this server listens. */
  url(): string;
}

export const GC_DISABLED = 'gc.enabled=false forbids deleting its files';
export const DELETIONS_PAUSED = 'deletions are paused, as they are after a start from a backup';

export async function deletionsPaused(db: Queryable): Promise<boolean> {
  return (await readFlag(db, 'deletions-paused')) !== undefined;
}

/** A catalog restored from a backup may not know a table's newest snapshots, so it must not even choose files. */
export async function checkMayDelete(db: Queryable): Promise<void> {
  if (await deletionsPaused(db)) throw conflict(`This job deletes files, and ${DELETIONS_PAUSED}`);
}

/** The required keys that name a table to one of the templates that the server starts. */
export function tableKeys({ settings, url }: MaintenanceContext, template: string, table: Name): Properties {
  if (template.startsWith('builtin-table-')) return { table: formatName(table) };
  return connectionKeys(table, settings.catalogUri ?? `${url()}/iceberg`);
}

export async function resolveIceberg(
  { catalog }: MaintenanceContext,
  caller: Caller,
  name: Name,
  action: 'read' | 'write',
): Promise<Table> {
  return requireIceberg(await catalog.entities.resolveTable(caller, name, action));
}

export function requireIceberg(table: Table): Table {
  if (table.format === 'iceberg') return table;
  throw unsupported(`This is for Iceberg tables, and ${formatName(table.name)} has the format ${table.format}`);
}

/** One version of a table, as its policies see it. They share one reading of its metadata. */
export interface Examined {
  readonly context: MaintenanceContext;
  readonly table: Table;
  readonly now: number;
  readonly signal: AbortSignal;
  /** What the policy's last successful run was given as `tried`. */
  readonly tried?: readonly string[];
  metadata(): Promise<TableMetadata>;
}
