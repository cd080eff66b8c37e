// Which store serves a location. The import rules keep this file from code that must not delete.
import { invalid } from '../model/errors.js';
import { contains, normalizeLocation, objectOf, parseLocation } from '../model/location.js';
import type { Properties } from '../model/properties.js';
import { AzureAccess, type SasSettings } from './azure/azure-access.js';
import { AzureConnection, type AzureSettings, containerOf } from './azure/azure-connection.js';
import { AzureStorage } from './azure/azure-storage.js';
import type { Store } from './deleting.js';
import { type DownscopingSettings, GoogleAccess } from './google/google-access.js';
import { GoogleConnection, type GoogleSettings } from './google/google-connection.js';
import { GoogleStorage } from './google/google-storage.js';
import { LocalStorage } from './local-storage.js';
import { type OptionalSts, S3Access, s3ClientSettings } from './s3-access.js';
import { S3Storage } from './s3-storage.js';
import type { S3Settings } from './storage.js';
import type { StoreAccess, Stores } from './store-access.js';

export interface StoreSettings extends S3Settings, AzureSettings, GoogleSettings {
  /** They have one scheme, and on Azure one account. No two stores share one. */
  readonly prefixes: readonly string[];
  readonly sts?: OptionalSts;
  readonly sas?: SasSettings;
  readonly downscoping?: DownscopingSettings;
}

export interface StorageSettings {
  readonly s3?: S3Settings;
  readonly sts?: OptionalSts;
  readonly stores?: Readonly<Record<string, StoreSettings>>;
}

interface OpenStore {
  readonly files: Store;
  readonly access: StoreAccess;
}

type Scheme = ReturnType<typeof parseLocation>['scheme'];

/** Opening a store loads no library and sends no request. */
const KINDS: Record<Scheme, (name: string, settings: StoreSettings) => OpenStore> = {
  file: (name) => ({ files: new LocalStorage(), access: { name, clientSettings: async () => ({}) } }),
  s3: (name, settings) => ({ files: new S3Storage(settings), access: new S3Access(name, settings, settings.sts) }),
  abfss(name, settings) {
    const connection = new AzureConnection(containerOf(objectOf(settings.prefixes[0] ?? '').bucket), settings);
    return { files: new AzureStorage(connection), access: new AzureAccess(name, connection, settings.sas) };
  },
  gs: (name, settings) => ({
    files: new GoogleStorage(new GoogleConnection(settings)),
    access: new GoogleAccess(name, settings, settings.downscoping),
  }),
};

export class StoreRouter implements Stores {
  readonly all: readonly StoreAccess[];
  readonly clientDefaults: Properties;
  readonly #opened: OpenStore[] = [];
  /** Azure and Google have none, so that no location makes the server look for credentials that nobody gave it. */
  readonly #defaults: Partial<Record<Scheme, OpenStore>>;
  /** The longest first, so that the first match is the nearest. */
  readonly #prefixes: { readonly prefix: string; readonly store: OpenStore }[];

  constructor({ s3 = {}, sts, stores = {} }: StorageSettings) {
    const open = (scheme: Scheme, name: string, settings: StoreSettings): OpenStore => {
      const store = KINDS[scheme](name, settings);
      this.#opened.push(store);
      return store;
    };
    this.#defaults = {
      file: open('file', 'file', { prefixes: [] }),
      s3: open('s3', 's3', { ...s3, sts, prefixes: [] }),
    };
    let isAnyOnAws = false;
    this.#prefixes = Object.entries(stores)
      .flatMap(([name, settings]) => {
        const { scheme } = parseLocation(settings.prefixes[0] ?? '');
        const store = open(scheme, name, settings);
        isAnyOnAws ||= scheme === 's3' && settings.endpoint === undefined;
        return settings.prefixes.map((prefix) => ({ prefix: normalizeLocation(prefix), store }));
      })
      .sort((a, b) => b.prefix.length - a.prefix.length);
    this.all = this.#opened.map(({ access }) => access);
    // A table's settings can replace a default endpoint, but cannot take it away again for a table on AWS.
    this.clientDefaults = s3ClientSettings(isAnyOnAws ? { region: s3.region } : s3);
  }

  at(location: string): StoreAccess {
    return this.serving(location).access;
  }

  serving(location: string): OpenStore {
    const normalized = this.#prefixes.length === 0 ? location : normalizeLocation(location);
    const store = this.#prefixes.find(({ prefix }) => contains(prefix, normalized))?.store ?? this.defaultFor(location);
    if (!store) throw invalid(`No store serves ${location}. Add one for it to the setting storage.stores`);
    return store;
  }

  /** The store that would serve a location if no prefix covered it. */
  defaultFor(location: string): OpenStore | undefined {
    return this.#defaults[parseLocation(location).scheme];
  }

  /** Says so if part of a location is another store's. A listing of it would then come from the wrong place. */
  describeSplit(resolved: string): string | undefined {
    const own = this.serving(resolved);
    const inner = this.#prefixes.find(({ prefix, store }) => store !== own && contains(resolved, prefix));
    return inner && `${resolved} holds ${inner.prefix}, which belongs to the store '${inner.store.access.name}'`;
  }

  close(): void {
    for (const { files, access } of this.#opened) {
      files.close();
      access.close?.();
    }
  }
}
