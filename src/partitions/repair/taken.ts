import type { Queryable } from '../../db/database.js';
import { joinLocation } from '../../model/location.js';
import type { Pause } from '../../support/pacing.js';
import { ownLocationsAt, ownLocationsBelow, pathBelow } from '../locations.js';
import { hasOwnLocations } from '../store.js';
import { type Change, skip } from './change.js';
import { enclosingPath } from './scan.js';

/** The directories below a table that are the own location of a partition, as that of its old name is after a rename. */
export class TakenDirectories {
  readonly #taken = new Set<string>();
  readonly #above = new Set<string>();

  /** `root` is the table's resolved location. */
  static async read(db: Queryable, tableId: number, root: string, pause: Pause): Promise<TakenDirectories> {
    const directories = new TakenDirectories();
    for await (const rows of ownLocationsBelow(db, tableId, root)) {
      for (const { resolved } of rows) directories.#add(pathBelow(root, resolved) ?? '');
      await pause();
    }
    return directories;
  }

  /** Whether a path below the table is such a directory, or lies in one. */
  holds(path: string): boolean {
    return enclosingPath(path, this.#taken) !== undefined;
  }

  /** Or lies above one. */
  overlaps(path: string): boolean {
    return this.#above.has(path) || this.holds(path);
  }

  #add(directory: string): void {
    this.#taken.add(directory);
    for (const { index } of directory.matchAll(/\//g)) this.#above.add(directory.slice(0, index));
  }
}

/** Puts a SKIP in place of each ADD whose directory was taken after the repair had read which ones are. */
export async function skipTaken(
  tx: Queryable,
  tableId: number,
  root: string,
  changes: readonly Change[],
): Promise<readonly Change[]> {
  if (!(await hasOwnLocations(tx, tableId))) return changes;
  const pathOf = (change: Change): string =>
    change.action === 'ADD' ? joinLocation(root, change.partition.directory) : '';
  const holders = await ownLocationsAt(tx, tableId, changes.map(pathOf));
  const names = new Map(holders.map(({ resolved, name }) => [resolved, name]));
  return changes.map((change) => {
    const holder = names.get(pathOf(change));
    return holder ? skip(change.name, `Its directory became the location of ${holder} while the repair ran`) : change;
  });
}
