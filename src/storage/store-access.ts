// What a store tells the engines that read and write its files. Nothing here ever holds the server's own keys.
import type { Properties } from '../model/properties.js';

export interface VendedCredentials {
  /** The credentials and the store's client settings, under the names that Iceberg's clients read. */
  readonly properties: Properties;
  /** Milliseconds since 1970. */
  readonly expiresAt: number;
  /** The property that tells an Iceberg client where to ask for the next credentials. */
  readonly refreshProperty: string;
  /** For the operator: how they differ from what the settings ask for. */
  readonly warning?: string;
}

export interface Vending {
  /** Milliseconds. */
  readonly lifetime: number;
  /** Credentials that reach these resolved locations, all in this store, and nothing beside them. */
  vend(principal: string, locations: readonly string[], write: boolean): Promise<VendedCredentials>;
  /** Set if the settings ask for credentials that reach further than that. It says how far, and what to change. */
  readonly tooWide?: { readonly reach: string; readonly advice: string };
  /** Writes a small file with vended credentials, as an engine would. A refusal rejects with the store's status. */
  writeWith(credentials: Properties, file: string, signal: AbortSignal): Promise<void>;
}

/** A request that a client is about to send to the store. */
export interface RequestToSign {
  readonly method: string;
  readonly region: string;
  readonly uri: string;
  readonly headers: Readonly<Record<string, readonly string[]>>;
  readonly body?: string;
}

export interface SignedRequest {
  readonly uri: string;
  /** To be added to the request's own. */
  readonly headers: Readonly<Record<string, string>>;
  /** The client may use the signature again for the same method and URI. */
  readonly reusable: boolean;
}

export interface Signing {
  /** The store's client settings, and those that make a client ask at `path` to have each request signed. */
  clientSettings(location: string, path: string): Promise<Properties>;
  /** Throws `forbidden` unless the request stays inside these resolved locations, and without `write` only reads. */
  sign(request: RequestToSign, locations: readonly string[], write: boolean): Promise<SignedRequest>;
}

export interface StoreAccess {
  /** Its key in `storage.stores`. The store that serves the rest of a scheme has the scheme's name. */
  readonly name: string;
  /** What a client with credentials of its own needs for a location, under the names that Iceberg's clients read. */
  clientSettings(location: string, client?: 'duckdb'): Promise<Properties>;
  readonly vending?: Vending;
  readonly signing?: Signing;
  /** On a store without directories, makes an empty one visible to file systems. */
  markDirectory?(resolved: string): Promise<void>;
  close?(): void;
}

export interface Stores {
  readonly all: readonly StoreAccess[];
  /** What every Iceberg client is told before it names a table. Its own settings win over these. */
  readonly clientDefaults: Properties;
  at(location: string): StoreAccess;
}
