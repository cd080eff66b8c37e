// Which store serves a location. The import rules keep this file from code that must not delete.
import { invalid } from '../model/errors.js';
import { contains, normalizeLocation, parseLocation } from '../model/location.js';
import type { Properties } from '../model/properties.js';
import type { Store } from './deleting.js';
import { LocalStorage } from './local-storage.js';
import { type OptionalSts, S3Access, s3ClientSettings } from './s3-access.js';
import { S3Storage } from './s3-storage.js';
import type { S3Settings } from './storage.js';
import type { StoreAccess, Stores } from './store-access.js';

export interface StoreSettings extends S3Settings {
  readonly sts?: OptionalSts;
}

export interface StorageSettings {
  readonly s3?: S3Settings;
  readonly sts?: OptionalSts;
  /** The prefixes of one store have one scheme, and no two stores share one. */
  readonly stores?: Readonly<Record<string, StoreSettings & { readonly prefixes: readonly string[] }>>;
}

export interface OpenStore {
  readonly files: Store;
  readonly access: StoreAccess;
}

type Scheme = ReturnType<typeof parseLocation>['scheme'];

/** Opening a store loads no library and sends no request. */
const KINDS: Partial<Record<Scheme, (name: string, settings: StoreSettings) => OpenStore>> = {
  file: (name) => ({ files: new LocalStorage(), access: { name, clientSettings: async () => ({}) } }),
  s3: (name, settings) => ({ files: new S3Storage(settings), access: new S3Access(name, settings, settings.sts) }),
};

function unserved(scheme: Scheme): never {
  throw invalid(`No store serves ${scheme}:// locations`);
}

export class StoreRouter implements Stores {
  readonly all: readonly StoreAccess[];
  readonly clientDefaults: Properties;
  readonly #opened: OpenStore[] = [];
  readonly #defaults: Record<Scheme, OpenStore>;
  /** The longest first, so that the first match is the nearest. */
  readonly #prefixes: { readonly prefix: string; readonly store: OpenStore }[];

  constructor({ s3 = {}, sts, stores = {} }: StorageSettings) {
    const open = (scheme: Scheme, name: string, settings: StoreSettings): OpenStore => {
      const store = KINDS[scheme]?.(name, settings) ?? unserved(scheme);
      this.#opened.push(store);
      return store;
    };
    this.#defaults = Object.fromEntries(
      (Object.keys(KINDS) as Scheme[]).map((scheme) => [
        scheme,
        open(scheme, scheme, scheme === 's3' ? { ...s3, sts } : {}),
      ]),
    ) as Record<Scheme, OpenStore>;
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
    const fallback = this.defaultFor(location);
    if (this.#prefixes.length === 0) return fallback;
    const normalized = normalizeLocation(location);
    return this.#prefixes.find(({ prefix }) => contains(prefix, normalized))?.store ?? fallback;
  }

  /** The store that would serve a location if no prefix covered it. */
  defaultFor(location: string): OpenStore {
    const { scheme } = parseLocation(location);
    return this.#defaults[scheme] ?? unserved(scheme);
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
