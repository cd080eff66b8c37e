import type { Registry } from 'prom-client';
import type { CredentialVendor } from '../access/credentials.js';
import type { Tokens } from '../access/tokens.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Database } from '../db/database.js';
import type { Boundaries } from '../ledger/claims.js';
import type { Warden } from '../protocols/warden/warden.js';
import type { Storage } from '../storage/storage.js';
import type { Log } from '../support/log.js';
import type { Tasks } from '../tasks/tasks.js';
import type { Config } from './config.js';
import type { Http } from './http.js';
import type { Plugin } from './plugin-api.js';

/** What every feature is set up with. */
export interface Core {
  /** `dataDir` is absolute, and exists. */
  readonly config: Config;
  readonly log: Log;
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
  readonly tasks: Tasks;
  readonly catalog: Catalog;
  readonly tokens: Tokens;
  readonly credentials: CredentialVendor;
  readonly plugins: Required<Plugin>;
  readonly metrics: Registry;
  readonly http: Http;
  readonly warden: Warden;
  /** Aborts as soon as the server begins to stop, which is when long waits and followed streams should end. */
  readonly stopping: AbortSignal;
  /** Where this server listens. Known once it has started. */
  url(): string;
  /** Runs once the port is open, just before tasks start. */
  onStart(start: () => void | Promise<void>): void;
  /** Runs after requests and tasks have ended, and before the database closes. The last one added runs first. */
  onStop(stop: () => void | Promise<void>): void;
}
