import { setImmediate as nextTurn } from 'node:timers/promises';
import { CompiledQuery } from 'kysely';
import { LRUCache } from 'lru-cache';
import type { Database } from '../db/database.js';
import { readPath, readPaths, shapeOf } from '../db/entity-paths.js';
import type { EntityRow } from '../db/entity-rows.js';
import { prepared } from '../db/prepared.js';
import { ReadCache } from '../db/read-cache.js';
import { type Entity, isTable, lineage } from '../model/entity.js';
import { isRelation, type Name } from '../model/names.js';

type Stamp = Pick<EntityRow, 'id' | 'version'> & { readonly changed_at: number };

interface Question {
  readonly ids: Set<number>;
  readonly answer: Promise<Map<number, Stamp>>;
}

interface Lookup {
  readonly names: [Name, ...Name[]];
  readonly found: Promise<(Entity | undefined)[]>;
}

/** In characters, roughly: some thousands of ordinary tables. */
const MAX_WEIGHT = 16_000_000;
const ROW_WEIGHT = 500;
const COLUMN_WEIGHT = 150;
const READ_STAMPS = prepared(
  'select id, version, coalesce(modified_at, created_at) as changed_at from entities where id = any($1::bigint[])',
);

function weigh(entity: Entity | undefined): number {
  if (!entity) return ROW_WEIGHT;
  const columns = isTable(entity) ? entity.layout.columns.length : 0;
  return ROW_WEIGHT + JSON.stringify(entity.properties).length + columns * COLUMN_WEIGHT + weigh(entity.parent);
}

/**
 * Finds entities by name. Where other servers write too, it still asks the database for every lookup, but for a name
 * that it has seen only whether the rows along it have changed. The requests of one moment share each of these queries.
 */
export class PathReader {
  readonly #db: Database;
  readonly #cache: ReadCache<Entity | undefined>;
  readonly #known = new LRUCache<string, Entity>({ maxSize: MAX_WEIGHT, sizeCalculation: weigh });
  readonly #lookups = new Map<string, Lookup>();
  #question: Question | undefined;

  constructor(db: Database) {
    this.#db = db;
    this.#cache = new ReadCache(db, { limit: MAX_WEIGHT, weigh: (found, key) => weigh(found) + key.length });
  }

  /** As `readPath`. What is about to change is not worth remembering. */
  read(name: Name, aboutToChange: boolean): Promise<Entity | undefined> {
    const key = JSON.stringify([isRelation(name.kind), name.path]);
    if (this.#db.generation !== undefined) return this.#cache.get(key, () => readPath(this.#db, name));
    if (!aboutToChange) return this.#confirmOrRead(key, name);
    this.#known.delete(key);
    return this.#readWithOthers(name);
  }

  /** The query starts after all who share it have asked, so none sees old data. */
  async #readWithOthers(name: Name): Promise<Entity | undefined> {
    const shape = shapeOf(name);
    let lookup = this.#lookups.get(shape);
    if (lookup) lookup.names.push(name);
    else {
      const names: Lookup['names'] = [name];
      const found = nextTurn().then(() => {
        this.#lookups.delete(shape);
        return readPaths(this.#db, names);
      });
      lookup = { names, found };
      this.#lookups.set(shape, lookup);
    }
    const index = lookup.names.length - 1;
    return (await lookup.found)[index];
  }

  async #confirmOrRead(key: string, name: Name): Promise<Entity | undefined> {
    const known = this.#known.get(key);
    if (known && (await this.#isCurrent(known))) return known;
    this.#known.delete(key);
    const found = await this.#readWithOthers(name);
    // Only a name that exists is remembered: creating a missing one changes none of the rows that we would check.
    if (found?.name.path.length === name.path.length) this.#known.set(key, found);
    return found;
  }

  /** Every change raises a row's version. The time is compared too, since a restored backup reuses ids and versions. */
  async #isCurrent(entity: Entity): Promise<boolean> {
    const line = lineage(entity);
    this.#question ??= this.#ask();
    for (const { id } of line) this.#question.ids.add(id);
    const stamps = await this.#question.answer;
    return line.every(({ id, version, audit }) => {
      const stamp = stamps.get(id);
      return stamp?.version === version && stamp.changed_at === (audit.modifiedAt ?? audit.createdAt);
    });
  }

  /** The query starts after all who share it have asked, so none sees old data. */
  #ask(): Question {
    const ids = new Set<number>();
    const answer = nextTurn().then(async () => {
      this.#question = undefined;
      const { rows } = await this.#db.sql.executeQuery<Stamp>(CompiledQuery.raw(READ_STAMPS, [[...ids]]));
      return new Map(rows.map((row) => [row.id, row]));
    });
    return { ids, answer };
  }
}
