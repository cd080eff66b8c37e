// What a store tells the engines that read and write its files. Nothing here ever holds the server's own keys.
import type { Properties } from '../model/properties.js';

export interface VendedCredentials {
  /** The credentials and the store's client settings, under the names that Iceberg's clients read. */
  readonly properties: Properties;
  /** Milliseconds since 1970. */
  readonly expiresAt: number;
  /** The property that tells an Iceberg client where to ask for the next credentials. */
  readonly refreshProperty: string;
}

export interface Vending {
  /** Milliseconds. */
  readonly lifetime: number;
  /** Credentials that reach these resolved locations, all in this store, and nothing beside them. */
  vend(principal: string, locations: readonly string[], write: boolean): Promise<VendedCredentials>;
}

export interface StoreAccess {
  /** Its key in `storage.stores`. The store that serves the rest of a scheme has the scheme's name. */
  readonly name: string;
  /** What a client with credentials of its own needs for a location, under the names that Iceberg's clients read. */
  clientSettings(location: string): Promise<Properties>;
  readonly vending?: Vending;
  close?(): void;
}

export interface Stores {
  readonly all: readonly StoreAccess[];
  /** What every Iceberg client is told before it names a table. Its own settings win over these. */
  readonly clientDefaults: Properties;
  at(location: string): StoreAccess;
}
