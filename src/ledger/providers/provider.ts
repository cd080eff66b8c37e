import type { TableIdentifier } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';

type Awaitable<T> = T | Promise<T>;

/** What a provider knows about the table that needs a location. It is frozen. */
export interface TableLocationContext {
  /** Unique to this request for a location. The release carries the same id. */
  readonly allocationId: string;
  readonly tableIdentifier: TableIdentifier;
  readonly format: string;
  /** Has `location` when the caller asked for one. */
  readonly tableProperties: Properties;
  readonly schemaProperties: Properties;
  readonly catalogProperties: Properties;
  /** The requested location already holds the table's files, so it can be kept or refused, but not replaced. */
  readonly existingData: boolean;
  readonly principal: string;
  /** Aborts when the provider's time is up. */
  readonly signal: AbortSignal;
}

export interface TableReleaseContext extends TableLocationContext {
  /** Absent when provisioning timed out. */
  readonly location?: string;
  /** The files were meant to go. A provider with `deletesData` deletes them exactly when this is true. */
  readonly purge: boolean;
  /** Lakewarden has deleted the table's files. */
  readonly dataDeleted: boolean;
  readonly reason: 'dropped' | 'abandoned';
  /** What Lakewarden deleted or, unless `dataDeleted`, what lies there. Absent if it could never be measured. */
  readonly bytes?: number;
  readonly files?: number;
}

/** `owned` vouches for a prefix that is not empty: all that lies there may be deleted with the table. */
export type ProvisionResult = string | { readonly location: string; readonly owned?: boolean } | undefined;

export interface TableLocationProvider {
  readonly name: string;
  /** The provider removes the files itself; Lakewarden only tells it. */
  readonly deletesData?: boolean;
  /** Throw to refuse the catalog's properties. */
  initialize?(catalogProperties: Properties): Awaitable<void>;
  /**
   * Return undefined to use the default chain. Throw to refuse. Throw an error whose `type` is `unknown-outcome`
   * when a location may have been allocated all the same: the release then follows, without a location.
   */
  provisionTableLocation(context: TableLocationContext): Awaitable<ProvisionResult>;
  /** Called at least once for each location that this provider returned. Release by `allocationId`, never by path. */
  unprovisionTableLocation(context: TableReleaseContext): Awaitable<void>;
  close?(): Awaitable<void>;
}

export type LocationProviderFactory = () => TableLocationProvider;
