import type { Action } from '../../access/authorize.js';
import type { Entities } from '../../catalog/entities.js';
import { HIVE_FORMATS } from '../../formats/hive/to-hive.js';
import type { Spellings } from '../../hive/spellings.js';
import type { Caller } from '../../model/caller.js';
import type { Entity, Table } from '../../model/entity.js';
import { conflict, invalid } from '../../model/errors.js';
import { formatName, MAX_SCHEMA_LEVELS, type Name } from '../../model/names.js';
import { type LikePattern, matchesLike, parseLike } from '../../partitions/predicate/like.js';
import { splitLevels, wireName } from '../levels.js';

export const VISIBLE = { formats: HIVE_FORMATS };
const MAX_PATTERN_LENGTH = 4096;

/** Hive 3 puts its own catalog before a database's name or pattern, as `@hive#sales`. A lone `!` stands for none. */
export function withoutCatalog(text: string): string {
  return text.replace(/^@[^#]*#(!$)?/, '');
}

/** What Hive clients call a schema, a table or a view. */
export function hiveName(name: Name): string {
  return wireName(name).toLowerCase();
}

/** Hive's patterns: alternatives joined by `|`, in which `*` or `.*` is any text and `.` any character. */
export function namePattern(pattern: string | undefined): (name: string) => boolean {
  if (!pattern || pattern === '*') return () => true;
  if (pattern.length > MAX_PATTERN_LENGTH) throw invalid(`A pattern is limited to ${MAX_PATTERN_LENGTH} characters`);
  const toLike = (text: string): LikePattern =>
    parseLike(
      text
        .replace(/[\\%_]/g, '\\$&')
        .replace(/\.?\*/g, '%')
        .replaceAll('.', '_'),
      '\\',
    ) ?? [];
  const choices = pattern.trim().toLowerCase().split('|').map(toLike);
  return (name) => choices.some((choice) => matchesLike(choice, name));
}

/** The way from the names in a call to entities. They match in any letter case. */
export class HiveNames {
  /** The catalog that is served. */
  readonly catalog: Name;
  readonly #entities: Entities;
  readonly #spellings: Spellings;

  constructor(catalog: Name, entities: Entities, spellings: Spellings) {
    this.catalog = catalog;
    this.#entities = entities;
    this.#spellings = spellings;
  }

  /** The schema's name as the catalog spells it, or in lower case if there is none. */
  schemaName(caller: Caller, dbName: string): Promise<Name> {
    return this.#spell(caller, { kind: 'schema', path: this.#pathOf(dbName) });
  }

  /** Likewise for a table. Its kind is `view` if a view has the name. */
  tableName(caller: Caller, dbName: string, tableName: string): Promise<Name> {
    return this.#spell(caller, { kind: 'table', path: [...this.#pathOf(dbName), tableName] });
  }

  async schema(caller: Caller, dbName: string, action: Action): Promise<Entity> {
    return this.#entities.resolve(caller, await this.schemaName(caller, dbName), action);
  }

  /** A table or a view. One that no Hive client can read counts as missing. */
  async table(caller: Caller, dbName: string, tableName: string, action: Action): Promise<Table> {
    return this.#entities.resolveTable(caller, await this.tableName(caller, dbName, tableName), action, VISIBLE);
  }

  /** Every schema that the caller may see, the nested ones too. */
  async schemas(caller: Caller): Promise<Entity[]> {
    const catalog = await this.#entities.resolveInUse(caller, this.catalog, 'see');
    return (await this.#entities.containersBelow(caller, catalog)).slice(1);
  }

  #pathOf(dbName: string): string[] {
    const levels = splitLevels(withoutCatalog(dbName));
    if (levels.length > MAX_SCHEMA_LEVELS) throw invalid(`Schemas can be nested ${MAX_SCHEMA_LEVELS} levels deep`);
    return [...this.catalog.path, ...levels];
  }

  async #spell(caller: Caller, name: Name): Promise<Name> {
    const [first = name, second] = await this.#spellings.of(name);
    if (!second) return first;
    // Only a caller who may see both is told of them.
    for (const each of [first, second]) await this.#entities.find(caller, each, 'see');
    throw conflict(
      `${formatName(first)} and ${formatName(second)} differ only in letter case, which Hive clients ignore. Rename one`,
    );
  }
}
