import { type RawBuilder, type SelectQueryBuilder, type SqlBool, sql } from 'kysely';
import { type Action, authorize, forbidden, isAllowed } from '../access/authorize.js';
import type { Database } from '../db/database.js';
import { idIsAmong, notInUse, ROOT_ID, readRows, toEntity, withLiveParents } from '../db/entity-rows.js';
import { ReadCache } from '../db/read-cache.js';
import type { Tables } from '../db/tables.js';
import type { Caller } from '../model/caller.js';
import { asTable, type Entity, isTable, lineage, type Table } from '../model/entity.js';
import { conflict, hasType, type LakewardenError, notFound } from '../model/errors.js';
import { containerName, type EntityKind, formatName, isRelation, MAX_NAME_LENGTH, type Name } from '../model/names.js';
import { giveWay, pacer } from '../support/pacing.js';
import { PathReader } from './path-reader.js';

export interface Visibility {
  /** A table of another format counts as missing. */
  readonly formats?: readonly string[];
}

/** Which entity a name is expected to lead to. */
export interface Expected extends Visibility {
  /** The one that the caller saw. If the name has passed to another since, that is a `conflict`. */
  readonly id?: number;
}

export interface Page extends Visibility {
  /** The last name of the page before. Names sort by their UTF-8 bytes. */
  readonly after?: string;
  readonly limit?: number;
}

export interface Search {
  readonly search?: string;
  /** Only the names that are all of `search`, or if false only the longer ones. */
  readonly whole?: boolean;
}

/** Undefined when the caller may see none. */
type ChildQuery = SelectQueryBuilder<Tables, 'entities', object> | undefined;

const CACHED_NAMES = 50_000;
const TABLES_AT_ONCE = 500;

export function nameHasPassed(name: Name, expected: number, holder: Entity): LakewardenError {
  return conflict(
    `The name ${formatName(name)} belongs to another ${holder.name.kind} (id ${holder.id}, not ${expected}). Nothing was changed`,
  );
}

/** Returns `found`, the deepest entity along a name, if it is the named one and the caller may use it. */
function admit(caller: Caller, name: Name, action: Action, found: Entity | undefined): Entity {
  const depth = found?.name.path.length ?? 0;
  const exists = depth === name.path.length;
  // Whether a name exists is told only to those who could have listed it.
  if (found && exists) authorize(caller, found, action);
  else if (!isAllowed(caller, found, 'read')) throw forbidden(caller, action, formatName(name));
  const disabled = lineage(exists ? found?.parent : found).findLast(({ inUse }) => !inUse);
  if (disabled) throw notInUse(disabled);
  if (found && exists) return found;
  const missing = depth + 1 === name.path.length ? name : containerName(name.path.slice(0, depth + 1));
  throw notFound(missing.kind, formatName(missing));
}

/** Both databases fold only A to Z, so the other letters of the search are folded one by one. */
function nameHolds(search: string): RawBuilder<SqlBool> {
  const fold = (letter: string): string => letter.toLowerCase().replace('ς', 'σ');
  const letters = [...search];
  if (letters.length > MAX_NAME_LENGTH) return sql`1 = 0`;
  const capitals = new Set(letters.flatMap((letter) => [letter, letter.toUpperCase()]));
  const name = [...capitals]
    .filter((letter) => letter > '~' && [...letter].length === 1 && fold(letter) !== letter)
    .reduce((text, letter) => sql`replace(${text}, ${letter}, ${fold(letter)})`, sql`lower(name)`);
  return sql`replace(${name}, ${letters.map(fold).join('')}, '') != ${name}`;
}

/** Reads the tree of metalakes, catalogs, schemas, tables and views. */
export class Entities {
  readonly #db: Database;
  readonly #paths: PathReader;
  readonly #names: ReadCache<readonly string[]>;

  constructor(db: Database) {
    this.#db = db;
    this.#paths = new PathReader(db);
    this.#names = new ReadCache(db, { limit: CACHED_NAMES, weigh: (names, key) => names.length + key.length });
  }

  /** The only way from a name to an entity. `not-found` names the first level that is missing. */
  async resolve(caller: Caller, name: Name, action: Action, { formats, id }: Expected = {}): Promise<Entity> {
    const found = await this.#paths.read(name, action === 'write' && isRelation(name.kind));
    const hidden =
      found && isTable(found) && (found.name.kind !== name.kind || (formats && !formats.includes(found.format)));
    // Engines look for a view before a table, and go on only after `not-found`. A role on the table alone must do.
    if (hidden && isAllowed(caller, found, 'read') && !isAllowed(caller, found.parent, 'read'))
      throw notFound(name.kind, formatName(name));
    const entity = admit(caller, name, action, hidden ? found.parent : found);
    if (id !== undefined && entity.id !== id) throw nameHasPassed(name, id, entity);
    return entity;
  }

  /** Resolves the schema in which a table or view is to be made, and gives whichever of the two has that name now. */
  async resolveNew(caller: Caller, name: Name): Promise<{ schema: Entity; occupant: Table | undefined }> {
    const found = await this.#paths.read(name, true);
    const occupant = found && isTable(found) ? found : undefined;
    return {
      schema: admit(caller, containerName(name.path.slice(0, -1)), 'write', occupant?.parent ?? found),
      occupant,
    };
  }

  /** Resolves a table or a view. */
  async resolveTable(caller: Caller, name: Name, action: Action, expected?: Expected): Promise<Table> {
    return asTable(await this.resolve(caller, name, action, expected));
  }

  /** Resolves a metalake, catalog or schema in order to use what is in it, which a disabled one does not allow. */
  async resolveInUse(caller: Caller, name: Name, action: Action, expected?: Expected): Promise<Entity> {
    const entity = await this.resolve(caller, name, action, expected);
    if (!entity.inUse) throw notInUse(entity);
    return entity;
  }

  /** Like `resolve`, with undefined for `not-found` at any level. */
  async find(caller: Caller, name: Name, action: Action, visibility?: Visibility): Promise<Entity | undefined> {
    try {
      return await this.resolve(caller, name, action, visibility);
    } catch (error) {
      if (hasType(error, 'not-found')) return undefined;
      throw error;
    }
  }

  /** For what remembers an entity across renames. Undefined once it is dropped. */
  async byId(caller: Caller, id: number, action: Action): Promise<Entity | undefined> {
    const entity = (await withLiveParents(this.#db, await readRows(this.#db, [id]))).get(id);
    // The caller gave no name, and must not learn it from the refusal.
    if (entity && !isAllowed(caller, entity, action)) throw forbidden(caller, action, `that ${entity.name.kind}`);
    return entity;
  }

  /** The children of one kind that the caller may see, in order. `parent` is undefined for metalakes. */
  async list(caller: Caller, parent: Name | undefined, kind: EntityKind, page: Page = {}): Promise<Entity[]> {
    const container = parent && (await this.resolveInUse(caller, parent, 'see'));
    const query = this.#ofKind(caller, container, kind, page);
    return ((await query?.selectAll().execute()) ?? []).map((row) => toEntity(row, container));
  }

  /** Like `list`, and much cheaper. */
  async listNames(caller: Caller, parent: Name | undefined, kind: EntityKind, page: Page = {}): Promise<string[]> {
    const container = parent && (await this.resolveInUse(caller, parent, 'see'));
    const read = async (): Promise<string[]> =>
      ((await this.#ofKind(caller, container, kind, page)?.select('name').execute()) ?? []).map((row) => row.name);
    if (!isAllowed(caller, container, 'read')) return read();
    const key = JSON.stringify([container?.id, kind, page.formats, page.after, page.limit]);
    return [...(await this.#names.get(key, read))];
  }

  /** Every table at or below an entity that the caller may read. */
  async tablesBelow(caller: Caller, entity: Entity, { formats }: Visibility = {}): Promise<Table[]> {
    const found: Table[] = isTable(entity) ? [entity] : [];
    const pause = pacer(caller.signal, giveWay);
    for (const schema of await this.containersBelow(caller, entity)) {
      if (schema.name.kind !== 'schema') continue;
      for (let after: string | undefined = ''; after !== undefined; await pause()) {
        const page: Table[] = await this.relationsIn(caller, schema, { formats, after, limit: TABLES_AT_ONCE });
        found.push(...page);
        after = page[TABLES_AT_ONCE - 1]?.name.path.at(-1);
      }
    }
    return found.filter(({ name, format }) => name.kind === 'table' && (!formats || formats.includes(format)));
  }

  /** An entity and the containers below it that the caller may see and use, each before its children. */
  async containersBelow(
    caller: Caller,
    top: Entity | undefined,
    pause = pacer(caller.signal, giveWay),
  ): Promise<Entity[]> {
    if (top && (isTable(top) || !top.inUse)) return [];
    const found = top ? [top] : [];
    for (const row of (await this.#query(caller, top, false, {})?.selectAll().execute()) ?? []) {
      await pause();
      for (const below of await this.containersBelow(caller, toEntity(row, top), pause)) found.push(below);
    }
    return found;
  }

  /** The tables and views of a schema, in order. `search` is text in their names, in any letter case. */
  async relationsIn(caller: Caller, schema: Entity, page: Page & Search): Promise<Table[]> {
    let query = this.#query(caller, schema, true, page);
    if (page.search) query = query?.where(nameHolds(page.search));
    if (page.search && page.whole !== undefined) {
      query = query?.where(sql<number>`length(name)`, page.whole ? '=' : '!=', [...page.search].length);
    }
    return ((await query?.selectAll().execute()) ?? []).map((row) => asTable(toEntity(row, schema)));
  }

  #ofKind(caller: Caller, container: Entity | undefined, kind: EntityKind, page: Page): ChildQuery {
    return this.#query(caller, container, isRelation(kind), page)?.where('kind', '=', kind);
  }

  #query(caller: Caller, container: Entity | undefined, relations: boolean, page: Page): ChildQuery {
    const { formats, after, limit } = page;
    let query = this.#db.sql
      .selectFrom('entities')
      .where('parent_id', '=', container?.id ?? ROOT_ID)
      .where('is_relation', '=', Number(relations))
      .where('drop_id', 'is', null)
      .orderBy('name');
    if (formats) query = query.where('format', 'in', formats);
    if (after !== undefined) query = query.where('name', '>', after);
    if (limit !== undefined) query = query.limit(limit);
    if (caller.grants === 'all' || isAllowed(caller, container, 'read')) return query;
    const visible = [...caller.grants.roles.keys(), ...caller.grants.ancestors];
    return visible.length > 0 ? query.where(idIsAmong(this.#db, visible)) : undefined;
  }
}
