import { chainLocation, schemaLocation } from '../catalog/schema-location.js';
import type { CreateSteps } from '../catalog/table-creation.js';
import { DEFAULT_PROVIDER } from '../ledger/providers/default-chain.js';
import { providerNameOf } from '../ledger/providers/providers.js';
import type { Caller } from '../model/caller.js';
import { type Entity, enclosing } from '../model/entity.js';
import { checkLocation, contains, normalizeLocation } from '../model/location.js';
import { leafOf, type Name } from '../model/names.js';
import type { IcebergCore } from './services.js';

/** What Trino adds to the name of a table's folder, unless `iceberg.unique-table-location` is off. */
const UNIQUE_SUFFIX = /^-[0-9a-f]{32}$/;

function hasProvider(schema: Entity): boolean {
  return providerNameOf(enclosing(schema, 'catalog').properties) !== DEFAULT_PROVIDER;
}

/**
 * Trino creates nothing in a namespace without a location, and always asks for a folder below it. So a namespace
 * reports one, and a request for that folder counts as a request for none, which leaves the choice to the provider.
 */
export class NamespaceLocations {
  readonly #core: IcebergCore;

  constructor(core: IcebergCore) {
    this.#core = core;
  }

  /** Undefined where nothing would place a table that names no location. */
  of(schema: Entity): string | undefined {
    return hasProvider(schema) ? schemaLocation(schema, this.#core.boundaries) : chainLocation(schema);
  }

  /** What the create of a table or view has asked for by sending `location`. `found` saves it a second lookup. */
  async requested(
    caller: Caller,
    name: Name,
    location: string | undefined,
  ): Promise<Pick<CreateSteps, 'found'> & { location?: string }> {
    if (location === undefined) return {};
    const { catalog, storage } = this.#core;
    const found = await catalog.entities.resolveNew(caller, name);
    if (!this.#isDefault(found.schema, name, location)) return { location, found };
    // Files that lie there would be lost to a table that is placed elsewhere. If the folder cannot be listed, the
    // claim says why.
    return (await storage.isEmpty(location, caller).catch(() => true)) ? { found } : { location, found };
  }

  #isDefault(schema: Entity, name: Name, location: string): boolean {
    const reported = this.of(schema);
    if (reported === undefined) return false;
    checkLocation(location);
    const [base, given] = [normalizeLocation(reported), normalizeLocation(location)];
    const folder = contains(base, given) ? given.slice(base.length).replace(/^\//, '') : '';
    if (!folder.startsWith(leafOf(name))) return false;
    const suffix = folder.slice(leafOf(name).length);
    // The default chain would choose the plain name too, but would add a suffix where the client expects a refusal.
    return suffix === '' ? hasProvider(schema) : UNIQUE_SUFFIX.test(suffix);
  }
}
