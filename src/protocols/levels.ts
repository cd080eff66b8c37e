// Gravitino and Paimon have no nested schemas on the wire, so the levels of one are joined into one name.
import { leafOf, type Name, quote } from '../model/names.js';

const LEVEL_SEPARATOR = ':';

/** Another protocol can make a level that holds a colon. Such a level is written in backticks, as in SQL. */
export function joinLevels(levels: readonly string[]): string {
  const quoted = (level: string): string => (/:|^`/.test(level) ? quote(level) : level);
  return levels.map(quoted).join(LEVEL_SEPARATOR);
}

export function splitLevels(schema: string): string[] {
  const levels = [...`${schema}${LEVEL_SEPARATOR}`.matchAll(/`((?:[^`]|``)+)`:|([^:]*):/g)];
  return levels.map(([, quoted, plain = '']) => quoted?.replaceAll('``', '`') ?? plain);
}

/** What an entity is called on the wire. A nested schema goes by all its levels. */
export function wireName(name: Name): string {
  return name.kind === 'schema' ? joinLevels(name.path.slice(2)) : leafOf(name);
}
