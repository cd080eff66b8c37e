// The paths that metadata and updates send files to, which the catalog reserves and a provider may replace.
import { nonBlank, type Properties } from '../../model/properties.js';
import { PATH_PROPERTIES } from './properties.js';
import type { TableUpdate } from './updates.js';
import type { ViewUpdate } from './view-commit.js';

type Update = TableUpdate | ViewUpdate;
type Placed = (path: string) => string;

/** The shortest first, since it may contain the others. */
export function pathsOfProperties(properties: Properties): string[] {
  const paths = PATH_PROPERTIES.flatMap((key) => nonBlank(properties[key]) ?? []);
  return paths.sort((a, b) => a.length - b.length);
}

/** Locations first. A path that a later update replaces counts too, since the client may have written files there. */
export function pathsOfUpdates(updates: readonly Update[]): string[] {
  return [
    ...updates.flatMap((update) => (update.action === 'set-location' ? update.location : [])),
    ...updates.flatMap((update) => (update.action === 'set-properties' ? pathsOfProperties(update.updates) : [])),
  ];
}

export function placeProperties(properties: Properties, placed: Placed): Properties {
  const keys = PATH_PROPERTIES.filter((key) => nonBlank(properties[key]));
  return { ...properties, ...Object.fromEntries(keys.map((key) => [key, placed(String(properties[key]))])) };
}

export function placeUpdates<U extends Update>(updates: readonly U[], placed: Placed): U[] {
  return updates.map((update) => {
    if (update.action === 'set-location') return { ...update, location: placed(update.location) };
    if (update.action === 'set-properties') return { ...update, updates: placeProperties(update.updates, placed) };
    return update;
  });
}
