// Where partitions lie. Most lie in the directory that their values spell, below the table. The others have a location
// of their own.
import { isDeepStrictEqual } from 'node:util';
import { sql } from 'kysely';
import type { Queryable } from '../db/database.js';
import type { PartitionValue } from '../formats/hive/names.js';
import { type PartitionScheme, readSegment } from '../formats/hive/scheme.js';
import { type Boundaries, checkOutsideDataDirectory, checkWithinRoots } from '../ledger/claims.js';
import { conflict, invalid } from '../model/errors.js';
import { contains, joinLocation, normalizeLocation, parentLocation, withSlash } from '../model/location.js';
import { isPrintable } from '../model/names.js';
import type { Storage } from '../storage/storage.js';
import { chunks } from '../support/chunks.js';
import type { ManagedTable } from './managed.js';
import { identify } from './spec.js';
import { BATCH_SIZE, hasOwnLocations, isAmong, type PlacedPartition } from './store.js';

const MAX_LOCATION_BYTES = 2048;

/** The part of a normalized path that lies below `root`, or undefined if it does not. */
export function pathBelow(root: string, path: string): string | undefined {
  const start = withSlash(root);
  return path.startsWith(start) ? path.slice(start.length) : undefined;
}

/** The values that a repair would read off a directory below the table, or undefined if it is no partition's. */
export function valuesOfDirectory(scheme: PartitionScheme, directory: string): PartitionValue[] | undefined {
  const segments = directory.split('/');
  if (segments.length !== scheme.keys.length) return undefined;
  const readings = scheme.keys.map((key, i) => readSegment(scheme, key, segments[i] ?? ''));
  return readings.every((reading) => reading.kind === 'value') ? readings.map(({ value }) => value) : undefined;
}

/** Decides where the partitions of one table lie. */
export class Placer {
  /** The table's resolved location. */
  readonly root: string;
  readonly #storage: Storage;
  readonly #boundaries: Boundaries;
  readonly #scheme: PartitionScheme;
  readonly #spelledRoot: string;

  constructor(storage: Storage, boundaries: Boundaries, table: ManagedTable, root: string) {
    this.root = root;
    this.#storage = storage;
    this.#boundaries = boundaries;
    this.#scheme = table.scheme;
    this.#spelledRoot = normalizeLocation(table.location);
  }

  /** A location that is just the partition's directory below the table is not kept as its own. */
  async place(values: readonly PartitionValue[], location?: string): Promise<Omit<PlacedPartition, 'format'>> {
    const usual = { ...identify(this.#scheme, values), location: null, resolved: null };
    if (location === undefined) return usual;
    const isUsual = (directory: string | undefined): directory is string =>
      directory !== undefined &&
      (directory === usual.directory || isDeepStrictEqual(valuesOfDirectory(this.#scheme, directory), values));
    const spelled = pathBelow(this.#spelledRoot, normalizeLocation(location));
    if (isUsual(spelled)) return { ...usual, directory: spelled };
    if (!isPrintable(location) || Buffer.byteLength(location) > MAX_LOCATION_BYTES) {
      throw invalid(`The location of ${usual.name} must be printable text of at most ${MAX_LOCATION_BYTES} bytes`);
    }
    const resolved = await this.#storage.resolve(location);
    const directory = pathBelow(this.root, resolved);
    if (isUsual(directory)) return { ...usual, directory };
    this.#check(resolved);
    return { ...usual, location: location.replace(/(?<=[^/])\/$/, ''), resolved };
  }

  #check(resolved: string): void {
    const { dataDirectory, warehouse, roots = [] } = this.#boundaries;
    checkWithinRoots(this.#boundaries, resolved);
    checkOutsideDataDirectory(this.#boundaries, resolved);
    // Such a partition would need every table's files, and none could be deleted any more.
    const enclosed = [dataDirectory, warehouse, ...roots].some((path) => contains(resolved, path));
    if (enclosed || parentLocation(resolved) === undefined) {
      throw invalid(`A partition cannot have all of ${resolved}. Choose a location below it`);
    }
    if (Buffer.byteLength(resolved) > MAX_LOCATION_BYTES) {
      throw invalid(`The location leads to a path of more than ${MAX_LOCATION_BYTES} bytes`);
    }
  }
}

interface OwnLocation {
  readonly key: string;
  readonly name: string;
  readonly resolved: string;
}

const OWN_LOCATION = sql`sort_key as "key", coalesce(name, directory) as name, resolved`;

/** The partitions whose own location lies below a resolved path, some at a time. */
export async function* ownLocationsBelow(db: Queryable, tableId: number, path: string): AsyncGenerator<OwnLocation[]> {
  // `0` is the byte after `/`.
  const end = `${path}0`;
  for (let last = { resolved: `${path}/`, key: '' }; ; ) {
    const { rows } = await sql<OwnLocation>`select ${OWN_LOCATION} from partitions
      where table_id = ${tableId} and resolved >= ${last.resolved} and resolved < ${end}
        and (resolved > ${last.resolved} or sort_key > ${last.key})
      order by resolved, sort_key limit ${BATCH_SIZE}`.execute(db.sql);
    yield rows;
    const next = rows[BATCH_SIZE - 1];
    if (!next) return;
    last = next;
  }
}

/** The partitions whose own location is one of these resolved paths. */
export async function ownLocationsAt(db: Queryable, tableId: number, paths: readonly string[]): Promise<OwnLocation[]> {
  if (paths.length === 0 || !(await hasOwnLocations(db, tableId))) return [];
  const found: OwnLocation[] = [];
  for (const some of chunks(paths, BATCH_SIZE)) {
    const { rows } = await sql<OwnLocation>`select ${OWN_LOCATION} from partitions
      where table_id = ${tableId} and resolved > '' and ${isAmong(db, 'resolved', some)}`.execute(db.sql);
    for (const row of rows) found.push(row);
  }
  return found;
}

/** After a rename, the directory of the old name is taken. A new partition there would show the same rows again. */
export async function refuseTakenDirectories(
  tx: Queryable,
  table: ManagedTable,
  root: string,
  added: readonly PlacedPartition[],
): Promise<void> {
  const paths = added.flatMap(({ location, directory }) => (location === null ? joinLocation(root, directory) : []));
  const [holder] = await ownLocationsAt(tx, table.id, paths);
  if (!holder) return;
  throw conflict(
    `The directory ${holder.resolved} is the location of the partition ${holder.name}, so a new partition cannot ` +
      `lie there. Give the new one a location, or first move the files of ${holder.name} and set its location`,
  );
}
