import { sql } from 'kysely';
import { schemaLocation } from '../catalog/schema-location.js';
import type { Database, Transaction } from '../db/database.js';
import { ReadCache } from '../db/read-cache.js';
import { statement } from '../db/statement.js';
import type { Boundaries } from '../ledger/claims.js';
import { anyRowBelow, hasKeptAround, hasRowBelow, hasStrayTableBelow } from '../ledger/search.js';
import { type Entity, isTable } from '../model/entity.js';
import { conflict, LakewardenError } from '../model/errors.js';
import { contains, isOnDisk, joinLocation, normalizeLocation } from '../model/location.js';
import { formatName } from '../model/names.js';
import type { Storage } from '../storage/storage.js';

declare module '../db/tables.js' {
  interface Tables {
    /** The folder that was last issued for a schema. `base` is resolved. */
    hive_folders: { schema_id: number; base: string; generation: number };
  }
}

interface FolderServices {
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
}

/** The states of a dropped table's location in which it may still hold files. */
const RETIRED = ['restorable', 'reclaiming', 'kept'] as const;
const MAX_MOVES = 1000;
/** How far the storage's clock may be behind the server's. */
const CLOCK_SLACK = 60_000;

/** Hive allows no hyphen in a table's name, so these folders are in no table's way. */
function folderOf(base: string, generation: number): string {
  return generation === 1 ? base : joinLocation(base, `gen-${generation}`);
}

/**
 * The number of the folder that was last issued for a schema, unless a dropped table lies in that folder. This one
 * query answers nearly every `get_database`.
 */
const selectUsable = statement((db, { schemaId, base }: { schemaId: number; base: string }) => {
  const folder = sql`base || case when generation = 1 then '' else '/gen-' || generation end`;
  return db.sql
    .selectFrom('hive_folders')
    .select('generation')
    .where('schema_id', '=', schemaId)
    .where('base', '=', base)
    .where((is) => is.not(anyRowBelow(folder, RETIRED)));
});

/**
 * The locations of databases. Engines put a new table at `<database location>/<name>`, and refuse if files lie there.
 * Since a dropped table keeps its files for a while and a renamed one for good, the location moves on to a subfolder.
 */
export class DatabaseFolders {
  readonly #services: FolderServices;
  readonly #generations: ReadCache<number | undefined>;
  readonly #madeFolders = new WeakMap<Entity, string>();
  readonly #resolvedBases = new WeakMap<Entity, string>();

  constructor(services: FolderServices) {
    this.#services = services;
    this.#generations = new ReadCache(services.db);
  }

  baseOf(schema: Entity): string {
    return schemaLocation(schema, this.#services.boundaries);
  }

  async issue(schema: Entity): Promise<string> {
    const { db, storage } = this.#services;
    const base = this.#resolvedBases.get(schema) ?? (await storage.resolve(this.baseOf(schema)));
    this.#resolvedBases.set(schema, base);
    const stored = async (): Promise<number | undefined> =>
      (await selectUsable(db, { schemaId: schema.id, base })).rows[0]?.generation;
    const generation =
      (await this.#generations.get(`${schema.id} ${base}`, stored)) ?? (await this.#move(schema, base));
    await this.#make(schema, base, folderOf(base, generation));
    return folderOf(this.baseOf(schema), generation);
  }

  /** Whether a location is one that was issued for the schema, now or earlier. `below` is one segment more. */
  isIssued(schema: Entity, location: string, below?: string): boolean {
    const [base, given] = [normalizeLocation(this.baseOf(schema)), normalizeLocation(location)];
    const rest = contains(base, given) ? given.slice(base.length).toLowerCase() : undefined;
    const wanted = below === undefined ? '' : `/${below.toLowerCase()}`;
    return rest === wanted || rest?.replace(/^\/gen-\d+(?=\/|$)/, '') === wanted;
  }

  /**
   * Whether the files at a location can be taken for those that a client has just written. Those of a dropped table
   * cannot, nor any that were there before the schema was: pointing a schema at a folder must not make it deletable.
   */
  async holdsOnlyNewFiles({ audit }: Entity, location: string, signal: AbortSignal): Promise<boolean> {
    const { db, storage } = this.#services;
    const resolved = await storage.resolve(location);
    if (await hasKeptAround(db, resolved)) return false;
    const since = (audit.modifiedAt ?? audit.createdAt) - CLOCK_SLACK;
    for await (const files of storage.walk(resolved, { signal })) {
      if (files.some(({ modifiedAt }) => modifiedAt < since)) return false;
    }
    return true;
  }

  /** A table that changes its name or its location still occupies the old one. Drops show in the ledger by themselves. */
  async onChange(tx: Transaction, before: Entity | undefined, after: Entity): Promise<void> {
    if (!before || !isTable(before) || !isTable(after)) return;
    if (formatName(before.name) === formatName(after.name) && before.location === after.location) return;
    await tx.sql
      .updateTable('hive_folders')
      .set({ generation: sql`generation + 1` })
      .where('schema_id', 'in', [before.parent.id, after.parent.id])
      .execute();
  }

  /** Trino creates no table in a database whose folder is missing. An object store needs none. */
  async #make(schema: Entity, base: string, folder: string): Promise<void> {
    const { db, storage } = this.#services;
    if (!isOnDisk(folder) || this.#madeFolders.get(schema) === folder) return;
    try {
      // A missing base that has had tables is on a volume that is not mounted, and must go on looking so.
      if (
        !(await storage.directoryExists(base)) &&
        (await hasRowBelow(db, base, ['pending', 'live', ...RETIRED, 'released']))
      )
        return;
      await storage.makeDirectory(folder);
    } catch (error) {
      // The tables of a schema on read-only storage can still be read.
      if (!(error instanceof LakewardenError)) throw error;
    }
    this.#madeFolders.set(schema, folder);
  }

  async #move(schema: Entity, base: string): Promise<number> {
    const { db } = this.#services;
    const stored = db.sql.selectFrom('hive_folders').select('generation').where('schema_id', '=', schema.id);
    const first = (await stored.where('base', '=', base).executeTakeFirst())?.generation ?? 1;
    for (let generation = first; generation < first + MAX_MOVES; generation++) {
      if (await this.#isInTheWay(schema, folderOf(base, generation))) continue;
      await db.transaction((tx) =>
        tx.sql
          .insertInto('hive_folders')
          .values({ schema_id: schema.id, base, generation })
          .onConflict((row) => row.column('schema_id').doUpdateSet({ base, generation }))
          .execute(),
      );
      return generation;
    }
    throw conflict(`No free folder was found below ${base}`);
  }

  /** Whether the folder holds anything but the schema's tables under their own names. */
  async #isInTheWay(schema: Entity, folder: string): Promise<boolean> {
    const { db } = this.#services;
    return (await hasRowBelow(db, folder, RETIRED)) || hasStrayTableBelow(db, folder, schema.id);
  }
}
