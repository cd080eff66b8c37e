import { Spellings } from '../hive/spellings.js';
import type { Caller } from '../model/caller.js';
import { conflict } from '../model/errors.js';
import { containerName, formatName, type Name } from '../model/names.js';
import type { ImportServices } from './services.js';

/** The metalake and the catalog come before a name's first schema. */
const FIRST_SCHEMA = 2;

/**
 * Hive clients can reach neither of two names that differ only in letter case, so adding `Sales` beside `sales` would cut
 * them off from tables that they read today. Two such names of one `source` are let in, since its clients tell them apart.
 */
export async function refuseCaseClash(
  { db, catalog: { entities } }: ImportServices,
  caller: Caller,
  name: Name,
  source?: string,
): Promise<void> {
  for (const spelled of await new Spellings(db, entities).read(name)) {
    const level = spelled.path.findIndex((part, i) => part !== name.path[i]);
    if (level < FIRST_SCHEMA) continue;
    const upToLevel = (whole: Name): Name =>
      level === whole.path.length - 1 ? whole : containerName(whole.path.slice(0, level + 1));
    const other = await entities.find(caller, upToLevel(spelled), 'see');
    if (!other || (source !== undefined && other.origin?.source === source)) continue;
    if (await entities.find(caller, upToLevel(name), 'see')) continue;
    throw conflict(
      `${formatName(upToLevel(name))} differs only in letter case from ${formatName(other.name)}, and Hive clients could ` +
        'reach neither. Rename that one, or import into another catalog with --catalog',
    );
  }
}
