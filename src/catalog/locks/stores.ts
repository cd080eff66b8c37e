import type { DatabaseLockProvider } from '../../locks/database.js';
import { DynamoDbLockProvider } from '../../locks/dynamodb/provider.js';
import { type ResolvedSettings, resolveEndpoint } from '../../locks/dynamodb/settings.js';
import { type HudiLockSettings, hudiLockSettings } from '../../locks/hudi-settings.js';
import type { ProviderKey } from '../../locks/key-set.js';
import { checkKey } from '../../locks/keys.js';
import type { LockProvider } from '../../locks/provider.js';
import { invalid } from '../../model/errors.js';
import { isFalse, isTrue, nonBlank, type Properties } from '../../model/properties.js';
import { defined } from '../../support/defined.js';

export const PROVIDER_PROPERTY = 'lock-provider';
const KEY_PROPERTY = 'lock-key';
const TABLE_NAME_KEY_PROPERTY = 'lock-table-name-key';
/** Those of Hudi's settings that say where its writers lock, and with which key. */
const HUDI_PROPERTY = /^hoodie\.write\.lock\.(provider|dynamodb\.(partition_key|table|region|endpoint_url))$/;

/** Where keys are kept. It holds no secret, and is stored with each lock. */
export interface LockStore {
  readonly provider: string;
  readonly table?: string;
  readonly region?: string;
  readonly endpoint?: string;
}

/** Where and how a table is locked, given its properties and its catalog's. */
interface LockChoice {
  readonly store: LockStore;
  readonly keyOptions: HudiLockSettings['keys'];
  /** The lock provider that Hudi's writers use, if it is not DynamoDB. */
  readonly otherHudiProvider?: string;
}

/** The server's DynamoDB, and the other places that properties may choose. */
export interface DynamoDbAccess {
  readonly settings: ResolvedSettings;
  readonly keyOptions: HudiLockSettings['keys'];
  readonly allowedTables: readonly string[];
  readonly allowedRegions: readonly string[];
  readonly allowedEndpoints: readonly string[];
}

/** The properties that bear on locks: the catalog's, overridden by the table's. */
export function lockProperties(catalog: Properties, table: Properties = {}): Properties {
  const own = [PROVIDER_PROPERTY, KEY_PROPERTY, TABLE_NAME_KEY_PROPERTY];
  const entries = [...Object.entries(catalog), ...Object.entries(table)];
  const set = entries.filter(([key, value]) => (own.includes(key) || HUDI_PROPERTY.test(key)) && nonBlank(value));
  return Object.fromEntries(set.sort(([a], [b]) => (a < b ? -1 : Number(a > b))));
}

function ownKeyOptions(properties: Properties): HudiLockSettings['keys'] {
  const { [KEY_PROPERTY]: key, [TABLE_NAME_KEY_PROPERTY]: flag } = properties;
  if (flag !== undefined && !isTrue(flag) && !isFalse(flag)) {
    throw invalid(`The property ${TABLE_NAME_KEY_PROPERTY} must be true or false, not '${flag}'`);
  }
  return defined({ key, tableNameKey: flag === undefined ? undefined : isTrue(flag) });
}

/** The server's lock providers. Properties pick among places that its configuration names, and can add none. */
export class LockStores {
  readonly #database: DatabaseLockProvider;
  readonly #named = new Map<string, LockProvider>();
  readonly #lockTables = new Map<string, LockProvider>();
  readonly #dynamodb: DynamoDbAccess | undefined;

  constructor(database: DatabaseLockProvider, plugins: readonly LockProvider[], dynamodb: DynamoDbAccess | undefined) {
    this.#database = database;
    this.#dynamodb = dynamodb;
    for (const provider of [database, ...plugins]) {
      if (this.#named.has(provider.name) || provider.name === 'dynamodb') {
        throw invalid(`Two lock providers are named '${provider.name}', ignoring case`);
      }
      this.#named.set(provider.name, provider);
    }
  }

  /** Throws `invalid` for properties that this server cannot follow. */
  choose(properties: Properties): LockChoice {
    const provider = properties[PROVIDER_PROPERTY]?.trim().toLowerCase() ?? 'database';
    let choice: LockChoice = { store: { provider }, keyOptions: ownKeyOptions(properties) };
    if (provider === 'dynamodb') {
      const { settings, keyOptions } = this.#access();
      const hudi = hudiLockSettings(properties, 'the properties');
      const { table = settings.table, region = settings.region, endpoint = settings.endpoint } = hudi.dynamodb;
      choice = {
        store: { provider, table, region: region.toLowerCase(), endpoint: endpoint && resolveEndpoint(endpoint) },
        keyOptions: { ...keyOptions, ...hudi.keys, ...choice.keyOptions },
        otherHudiProvider: hudi.otherProvider,
      };
    }
    if (choice.keyOptions.key !== undefined) checkKey(choice.keyOptions.key);
    this.open(choice.store);
    return choice;
  }

  open(store: LockStore): LockProvider {
    if (store.provider === 'dynamodb') return this.#openLockTable(store);
    const provider = this.#named.get(store.provider);
    if (provider) return provider;
    const known = [...this.#named.keys(), 'dynamodb'].sort().join(', ');
    throw invalid(
      `The property ${PROVIDER_PROPERTY} names the unknown provider '${store.provider}'. Use one of: ${known}`,
    );
  }

  /** The steps of taking a lock: first all that lies in the server's database, then each key that does not. */
  stepsOf({
    guards,
    store,
    keys,
  }: {
    guards: readonly string[];
    store: LockStore;
    keys: readonly string[];
  }): ProviderKey[] {
    const provider = this.open(store);
    if (provider === this.#database) return [this.#database.together([...guards, ...keys])];
    return [this.#database.together(guards), ...keys.map((key) => ({ provider, key }))];
  }

  /** The stores that writers can reach directly, and so may hold locks that the server has no record of. */
  shared(): LockStore[] {
    const plugins = [...this.#named.keys()].filter((name) => name !== 'database').map((provider) => ({ provider }));
    if (!this.#dynamodb) return plugins;
    const { table: own, region, endpoint } = this.#dynamodb.settings;
    const tables = new Set([own, ...this.#dynamodb.allowedTables]);
    return [...[...tables].map((table) => ({ provider: 'dynamodb', table, region, endpoint })), ...plugins];
  }

  async close(): Promise<void> {
    await Promise.all([...this.#named.values(), ...this.#lockTables.values()].map((provider) => provider.close?.()));
  }

  #access(): DynamoDbAccess {
    if (this.#dynamodb) return this.#dynamodb;
    throw invalid(
      "The lock provider dynamodb needs locks.dynamodb.table, or a hudiConfig, in the server's configuration",
    );
  }

  #openLockTable({ table = '', region = '', endpoint }: LockStore): LockProvider {
    const { settings, allowedTables, allowedRegions, allowedEndpoints } = this.#access();
    for (const [what, value, own, others, setting] of [
      ['table', table, settings.table, allowedTables, 'allowedTables'],
      ['region', region, settings.region, allowedRegions, 'allowedRegions'],
      ['endpoint', endpoint, settings.endpoint, allowedEndpoints, 'allowedEndpoints'],
    ] as const) {
      if (value === own || others.some((other) => other === value)) continue;
      throw invalid(
        `The server may not use the DynamoDB ${what} '${value}' for locks. ` +
          `An operator can add it to locks.dynamodb.${setting} in the configuration`,
      );
    }
    const id = JSON.stringify([table, region, endpoint]);
    const provider = this.#lockTables.get(id) ?? new DynamoDbLockProvider({ ...settings, table, region, endpoint });
    this.#lockTables.set(id, provider);
    return provider;
  }
}
