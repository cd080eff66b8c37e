import { invalid, isErrorType, LakewardenError, messageOf, unavailable } from '../../model/errors.js';
import type { Properties } from '../../model/properties.js';
import type { Log } from '../../support/log.js';
import { withTimeLimit } from '../../support/time-limit.js';
import { DEFAULT_PROVIDER } from './default-chain.js';
import type { LocationProviderFactory, TableLocationProvider } from './provider.js';

export const PROVIDER_PROPERTY = 'table-location-provider';

/** A catalog's provider. It is closed when it has been retired and its last call has ended. */
interface Instance {
  readonly provider: Promise<TableLocationProvider>;
  readonly properties: string;
  calls: number;
  retired: boolean;
}

const defaultProvider: LocationProviderFactory = () => ({
  name: DEFAULT_PROVIDER,
  provisionTableLocation: () => undefined,
  unprovisionTableLocation() {},
});

export function providerNameOf(catalogProperties: Properties): string {
  return (catalogProperties[PROVIDER_PROPERTY] ?? DEFAULT_PROVIDER).trim().toLowerCase();
}

/** What a provider threw, as an error for the caller. A plain error is a refusal. */
export function providerError(provider: string, error: unknown): LakewardenError {
  if (error instanceof LakewardenError) return error;
  const type = error instanceof Error && 'type' in error && typeof error.type === 'string' ? error.type : '';
  const message = `The location provider '${provider}' refused: ${messageOf(error)}`;
  return new LakewardenError(isErrorType(type) ? type : 'invalid', message, { cause: error });
}

function checkProvider(provider: TableLocationProvider): string {
  const name = typeof provider?.name === 'string' ? provider.name.trim().toLowerCase() : '';
  if (name === '') throw invalid('A location provider has a blank name');
  for (const method of ['provisionTableLocation', 'unprovisionTableLocation'] as const) {
    if (typeof provider[method] !== 'function')
      throw invalid(`The location provider '${name}' has no ${method} method`);
  }
  return name;
}

/** The known location providers, and each catalog's instance of one. */
export class Providers {
  /** Milliseconds that one call may take. */
  readonly timeout: number;
  readonly #factories = new Map<string, LocationProviderFactory>();
  readonly #instances = new Map<number, Instance>();
  readonly #log: Log;

  constructor(factories: readonly LocationProviderFactory[], timeout: number, log: Log) {
    this.timeout = timeout;
    this.#log = log;
    for (const factory of [defaultProvider, ...factories]) {
      const name = checkProvider(factory());
      if (this.#factories.has(name)) throw invalid(`Two location providers are named '${name}', ignoring case`);
      this.#factories.set(name, factory);
    }
  }

  /** Saves a catalog only if its provider accepts the properties. The instance that did is then the catalog's. */
  async configure<T extends { readonly id: number }>(properties: Properties, save: () => Promise<T>): Promise<T> {
    const instance = this.#open(properties);
    try {
      await instance.provider;
      const catalog = await save();
      await this.retire(catalog.id);
      this.#instances.set(catalog.id, instance);
      return catalog;
    } catch (error) {
      await this.#close(instance);
      throw error;
    }
  }

  /** Throws if a catalog with these properties would be refused. */
  async check(properties: Properties): Promise<void> {
    const instance = this.#open(properties);
    await instance.provider;
    await this.#close(instance);
  }

  /** Lends a catalog's instance. For a catalog that is `gone`, it lasts only as long as the calls that need it. */
  async use<T>(
    catalog: { readonly id: number; readonly properties: Properties; readonly gone?: boolean },
    work: (provider: TableLocationProvider) => Promise<T>,
  ): Promise<T> {
    let instance = this.#instances.get(catalog.id);
    if (!instance || (!catalog.gone && instance.properties !== JSON.stringify(catalog.properties))) {
      void this.retire(catalog.id);
      instance = this.#open(catalog.properties);
      this.#instances.set(catalog.id, instance);
    }
    const lent = instance;
    lent.retired ||= catalog.gone === true;
    lent.calls++;
    try {
      // An instance that failed to start is not kept, so the next call tries again.
      lent.provider.catch(() => {
        lent.retired = true;
      });
      return await work(await lent.provider);
    } finally {
      if (--lent.calls === 0 && lent.retired) {
        if (this.#instances.get(catalog.id) === lent) this.#instances.delete(catalog.id);
        await this.#close(lent);
      }
    }
  }

  async retire(catalogId: number): Promise<void> {
    const instance = this.#instances.get(catalogId);
    if (!instance) return;
    this.#instances.delete(catalogId);
    instance.retired = true;
    if (instance.calls === 0) await this.#close(instance);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#instances.keys()].map((id) => this.retire(id)));
  }

  #open(properties: Properties): Instance {
    const name = providerNameOf(properties);
    const factory = this.#factories.get(name);
    if (!factory) {
      const problem = name === '' ? 'is blank' : `names the unknown provider '${properties[PROVIDER_PROPERTY]}'`;
      throw invalid(
        `The property ${PROVIDER_PROPERTY} ${problem}. Use one of: ${[...this.#factories.keys()].join(', ')}`,
      );
    }
    const provider = this.#limit(name, async () => {
      const created = factory();
      await created.initialize?.(Object.freeze({ ...properties }));
      return created;
    });
    return { provider, properties: JSON.stringify(properties), calls: 0, retired: false };
  }

  async #close(instance: Instance): Promise<void> {
    const provider = await instance.provider.catch(() => undefined);
    if (!provider) return;
    await this.#limit(provider.name, async () => provider.close?.()).catch((error) =>
      this.#log.warn({ provider: provider.name, error: messageOf(error) }, 'A location provider failed to close'),
    );
  }

  #limit<T>(name: string, work: () => Promise<T>): Promise<T> {
    const timedOut = (): Error => unavailable(`The location provider '${name}' did not answer in time`);
    return withTimeLimit(this.timeout, timedOut, work).catch((error) => {
      throw providerError(name, error);
    });
  }
}
