import type { Catalog } from '../catalog/catalog.js';
import type { Database } from '../db/database.js';
import type { Boundaries } from '../ledger/claims.js';
import type { Storage } from '../storage/storage.js';
import type { Log } from '../support/log.js';

/** What the parts of the Iceberg catalog work with. */
export interface IcebergCore {
  readonly catalog: Catalog;
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
  readonly log: Log;
}
