import { sql } from 'kysely';
import type { Entities } from '../catalog/entities.js';
import type { Database } from '../db/database.js';
import { ROOT_ID } from '../db/entity-rows.js';
import { ReadCache } from '../db/read-cache.js';
import { statement } from '../db/statement.js';
import { systemCaller } from '../model/caller.js';
import { hasType } from '../model/errors.js';
import { containerName, isRelation, type Name } from '../model/names.js';

type Path = readonly string[];

/** The metalake and the catalog come from the settings, and match exactly. */
const EXACT_LEVELS = 2;
const CACHED_NAMES = 50_000;

function lowered(path: Path): string[] {
  return path.map((part, i) => (i < EXACT_LEVELS ? part : part.toLowerCase()));
}

/** One row for each way to follow the path, with nulls from where it ends. */
const selectSpellings = statement((_db, { containers, relation }: { containers: Path; relation?: string }) => {
  const parts = relation === undefined ? containers : [...containers, relation];
  const at = (level: number, column: string) => sql.ref(`e${level}.${column}`);
  const joins = parts.map((part, i) => {
    const name = i < EXACT_LEVELS ? at(i, 'name') : sql`lower(${at(i, 'name')})`;
    return sql`left join entities as ${sql.ref(`e${i}`)}
      on ${at(i, 'parent_id')} = ${i === 0 ? sql.lit(ROOT_ID) : at(i - 1, 'id')}
      and ${at(i, 'is_relation')} = ${sql.lit(Number(i === containers.length))}
      and ${name} = ${part} and ${at(i, 'drop_id')} is null`;
  });
  const names = parts.map((_, i) => sql`${at(i, 'name')} as ${sql.ref(`name${i}`)}`);
  return sql<Record<string, string | null>>`
    select ${sql.join(names)}, ${at(parts.length - 1, 'kind')} as kind from (select 1) as one ${sql.join(joins, sql` `)}`;
});

/** Finds how the catalog spells a name that is given in any letter case. */
export class Spellings {
  readonly #db: Database;
  readonly #entities: Entities;
  readonly #cache: ReadCache<readonly Name[]>;

  constructor(db: Database, entities: Entities) {
    this.#db = db;
    this.#entities = entities;
    this.#cache = new ReadCache(db, { limit: CACHED_NAMES, weigh: () => 1 });
  }

  /**
   * One name, or several if there is a clash at any level. A level that does not exist is in lower case, and a table
   * that turns out to be a view has that kind.
   */
  of(name: Name): Promise<readonly Name[]> {
    return this.#cache.get(JSON.stringify([name.kind, lowered(name.path)]), () => this.read(name));
  }

  /** The same without the cache, for a name that is asked for once. */
  read({ kind, path: given }: Name): Promise<Name[]> {
    const path = lowered(given);
    // Both databases fold only A to Z.
    const plain = path.slice(EXACT_LEVELS).every((part) => /^[ -~]*$/.test(part));
    return plain ? this.#seek({ kind, path }) : this.#search({ kind, path });
  }

  async #seek({ kind, path }: Name): Promise<Name[]> {
    const parts = isRelation(kind) ? { containers: path.slice(0, -1), relation: path.at(-1) } : { containers: path };
    return (await selectSpellings(this.#db, parts)).rows.map((row) => ({
      kind: row.kind === 'view' ? 'view' : kind,
      path: path.map((part, i) => row[`name${i}`] ?? part),
    }));
  }

  async #search(name: Name): Promise<Name[]> {
    if (name.path.length === EXACT_LEVELS) return [name];
    const wanted = name.path.at(-1) ?? '';
    const found: Name[] = [];
    for (const parent of await this.#search(containerName(name.path.slice(0, -1)))) {
      const before = found.length;
      for (const kind of isRelation(name.kind) ? (['table', 'view'] as const) : [name.kind]) {
        const names = await this.#entities.listNames(systemCaller('hive'), parent, kind).catch((error) => {
          if (hasType(error, 'not-found', 'not-in-use')) return [];
          throw error;
        });
        for (const each of names) if (each.toLowerCase() === wanted) found.push({ kind, path: [...parent.path, each] });
      }
      if (found.length === before) found.push({ kind: name.kind, path: [...parent.path, wanted] });
    }
    return found;
  }
}
