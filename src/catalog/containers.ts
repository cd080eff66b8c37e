import { authorize, requireServerAdmin } from '../access/authorize.js';
import type { Transaction } from '../db/database.js';
import { notInUse } from '../db/entity-rows.js';
import { entityChanges } from '../events/entity-changes.js';
import { record } from '../events/record.js';
import { checkBase } from '../ledger/claims.js';
import { PROVIDER_PROPERTY, providerNameOf } from '../ledger/providers/providers.js';
import { checkRetention } from '../ledger/retention.js';
import type { Caller } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { alreadyExists, hasType, invalid } from '../model/errors.js';
import { checkLocation } from '../model/location.js';
import { type EntityKind, formatName, leafOf, type Name, parentName } from '../model/names.js';
import { type Offer, offerIf } from '../model/offer.js';
import { nonBlank, type Properties } from '../model/properties.js';
import { waitForCascadesAt } from './cascades.js';
import type { Expected } from './entities.js';
import { checkNewName, encodeProperties, insertEntity, retryLostRaces, updateEntity } from './entity-writes.js';
import { type CatalogServices, runChangeHooks } from './services.js';
import { checkQuotaChange } from './usage/quota-rules.js';

export interface NewContainer {
  readonly name: Name;
  readonly comment?: string;
  readonly properties?: Properties;
}

/** What is left out stays as it is. */
export interface ContainerChanges {
  /** The last part of the name. */
  readonly newName?: string;
  readonly comment?: string | null;
  readonly properties?: Properties;
}

/** Creates and changes metalakes, catalogs and schemas. */
export class Containers {
  readonly #services: CatalogServices;

  constructor(services: CatalogServices) {
    this.#services = services;
  }

  /** `first` runs in the same transaction, which lets a drop of the name's holder stand or fall with the create. */
  async create(
    caller: Caller,
    { name, comment, properties = {} }: NewContainer,
    first?: (tx: Transaction) => Promise<unknown>,
  ): Promise<Entity> {
    const parent = await this.#parentOfNew(caller, name).catch(async (error) => {
      // Clients make sure of a schema by creating it, and go on after "it exists". They need no role above it for that.
      if (first || !hasType(error, 'forbidden')) throw error;
      const present = await this.#services.entities.find(caller, name, 'see').catch(() => undefined);
      throw present ? alreadyExists(name.kind, formatName(name)) : error;
    });
    checkNewName(name);
    checkQuotaChange(caller, parent, undefined, properties);
    return this.#save(caller, name.kind, properties, undefined, async (tx, columns) => {
      await first?.(tx);
      const created = await insertEntity(tx, caller, parent, name, { ...columns, comment });
      await record(tx, {
        caller,
        action: `${name.kind}.create`,
        subject: created,
        detail: entityChanges(undefined, created),
      });
      return created;
    });
  }

  /** Whether the caller can create a catalog, schema or table directly in a container. */
  offerCreateIn(caller: Caller, container: Entity): Promise<Offer> {
    return offerIf(() => {
      authorize(caller, container, container.name.kind === 'metalake' ? 'admin' : 'write');
      if (!container.inUse) throw notInUse(container);
    });
  }

  /** Throws what a create with these properties would, and changes nothing. */
  async check(caller: Caller, { name, properties = {} }: NewContainer): Promise<void> {
    const above = parentName(name);
    const parent = above && (await this.#services.entities.resolveInUse(caller, above, 'admin'));
    checkNewName(name);
    checkQuotaChange(caller, parent, undefined, properties);
    await this.#checkProperties(name.kind, properties);
    if (name.kind === 'catalog') await this.#services.providers.check(properties);
  }

  /** `change` is called again if someone else changes the entity first. */
  alter(
    caller: Caller,
    name: Name,
    change: (current: Entity) => ContainerChanges,
    expected?: Expected,
  ): Promise<Entity> {
    return retryLostRaces(async () => {
      const current = await this.#services.entities.resolveInUse(caller, name, 'admin', expected);
      const { newName = leafOf(name), comment, properties = current.properties } = change(current);
      const renamed = { kind: name.kind, path: name.path.with(-1, newName) };
      checkNewName(renamed);
      checkQuotaChange(caller, current.parent, current.properties, properties);
      if (name.kind === 'catalog' && providerNameOf(properties) !== providerNameOf(current.properties)) {
        throw invalid(`The property ${PROVIDER_PROPERTY} is immutable: a provider must see its locations to their end`);
      }
      return this.#save(caller, name.kind, properties, current, async (tx, columns) => {
        const move = { name: renamed, parent: current.parent };
        const altered = await updateEntity(tx, caller, current, { ...columns, comment }, move);
        const from = newName === leafOf(name) ? undefined : formatName(name);
        const detail = { from, ...entityChanges(current, altered) };
        await record(tx, { caller, action: `${name.kind}.${from ? 'rename' : 'alter'}`, subject: altered, detail });
        return altered;
      });
    });
  }

  /** Nothing inside a disabled metalake or catalog can be used. */
  setInUse(caller: Caller, name: Name, inUse: boolean, expected?: Expected): Promise<Entity> {
    return retryLostRaces(async () => {
      const current = await this.#services.entities.resolve(caller, name, 'admin', expected);
      if (current.inUse === inUse) return current;
      return this.#services.db.transaction(async (tx) => {
        await record(tx, { caller, action: `${name.kind}.${inUse ? 'enable' : 'disable'}`, subject: current });
        return updateEntity(tx, caller, current, { in_use: Number(inUse) });
      });
    });
  }

  async #parentOfNew(caller: Caller, name: Name): Promise<Entity | undefined> {
    const above = parentName(name);
    if (!above) requireServerAdmin(caller, 'create a metalake');
    return above && this.#services.entities.resolveInUse(caller, above, name.kind === 'schema' ? 'write' : 'admin');
  }

  /** Returns the resolved location that the properties set, if any. */
  async #checkProperties(kind: EntityKind, properties: Properties, before?: Entity): Promise<string | null> {
    if (kind === 'catalog') checkRetention(properties, before?.properties);
    const location = kind === 'metalake' ? undefined : nonBlank(properties.location);
    if (location === undefined) return null;
    checkLocation(location);
    return this.#services.storage.resolve(location);
  }

  async #save(
    caller: Caller,
    kind: EntityKind,
    properties: Properties,
    before: Entity | undefined,
    write: (tx: Transaction, columns: { properties: string; base: string | null }) => Promise<Entity>,
  ): Promise<Entity> {
    const { db, boundaries, providers } = this.#services;
    const columns = {
      properties: encodeProperties(properties),
      base: await this.#checkProperties(kind, properties, before),
    };
    if (columns.base) await waitForCascadesAt(db, caller.signal, columns.base, 'container');
    const save = (): Promise<Entity> =>
      db.transaction(async (tx) => {
        const saved = await write(tx, columns);
        if (columns.base && properties.location !== before?.properties.location) {
          await checkBase(tx, boundaries, columns.base);
        }
        await runChangeHooks(this.#services, tx, before, saved);
        return saved;
      });
    const unchanged = columns.properties === JSON.stringify(before?.properties);
    return kind === 'catalog' && !unchanged ? providers.configure(properties, save) : save();
  }
}
