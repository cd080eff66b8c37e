import { readFlag, setFlag } from '../db/flags.js';
import { systemCaller } from '../model/caller.js';
import { hasType } from '../model/errors.js';
import { containerName, DEFAULT_CATALOG, DEFAULT_METALAKE, DEFAULT_SCHEMA } from '../model/names.js';
import type { Properties } from '../model/properties.js';
import type { Core } from './core.js';

export function firstCatalogProperties(warehouse: string): Properties {
  return { location: warehouse, 'drop-retention': '24h' };
}

/** Creates `default.main.default`, once: whoever drops them does not find them back after a restart. */
export async function createDefaults({ db, catalog, boundaries }: Core): Promise<void> {
  if (await readFlag(db, 'initialized')) return;
  const path = [DEFAULT_METALAKE, DEFAULT_CATALOG, DEFAULT_SCHEMA];
  for (const depth of [1, 2, 3]) {
    const properties = depth === 2 ? firstCatalogProperties(boundaries.warehouse) : undefined;
    await catalog.containers
      .create(systemCaller('first-start'), { name: containerName(path.slice(0, depth)), properties })
      .catch((error) => {
        // Another server is starting too, or an earlier start was cut short.
        if (!hasType(error, 'already-exists')) throw error;
      });
  }
  await setFlag(db, 'initialized', new Date().toISOString());
}
