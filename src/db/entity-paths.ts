// The queries that follow names down the tree. One has a join for each level, so that a name of any depth costs one query.
import { CompiledQuery } from 'kysely';
import type { Entity } from '../model/entity.js';
import { isPrintable, isRelation, MAX_SCHEMA_LEVELS, type Name } from '../model/names.js';
import type { Queryable } from './database.js';
import { ENTITY_COLUMNS, type EntityColumns, ROOT_ID, toEntity } from './entity-rows.js';
import { prepared } from './prepared.js';

/** Longer names and unprintable ones were never stored. */
function levelsOf({ path }: Name): string[] {
  return path.slice(0, MAX_SCHEMA_LEVELS + 3).map((part) => (isPrintable(part) ? part : ''));
}

/** Names of one shape can share a query. */
export function shapeOf({ kind, path }: Name): string {
  return `${Math.min(path.length, MAX_SCHEMA_LEVELS + 3)} ${isRelation(kind)}`;
}

/** For each level, the condition that the row `e<level>` is the one with that name. */
function conditions(name: Name, given: (level: number) => string): string[] {
  return levelsOf(name).map(
    (_, i, levels) =>
      `e${i}.parent_id = ${i === 0 ? ROOT_ID : `e${i - 1}.id`} and e${i}.drop_id is null ` +
      `and e${i}.is_relation = ${Number(i === levels.length - 1 && isRelation(name.kind))} and e${i}.name = ${given(i)}`,
  );
}

const COLUMNS = ENTITY_COLUMNS.map((column) => `e.${column}`).join(', ');

/** The first level's name is bound last. */
function sqliteText(name: Name): string {
  const steps = conditions(name, () => '?');
  const joins = steps.map((step, i) => `left join entities e${i} on ${step}`).slice(1);
  const ids = steps.map((_, i) => `e${i}.id`);
  return `select ${COLUMNS} from entities e0 ${joins.join(' ')} cross join entities e where e.id in (${ids}) and ${steps[0]}`;
}

/**
 * Each level's names are bound as an array. The subqueries hide its length from PostgreSQL, which would otherwise plan
 * the query anew each time. The limits keep it to its indexes, whatever length it guesses.
 */
function postgresText(name: Name): string {
  const steps = conditions(name, (i) => `n${i}`);
  const list = (item: (level: number) => string): string => steps.map((_, i) => item(i)).join(', ');
  const joins = steps.map(
    (step, i) => `left join lateral (select id from entities e${i} where ${step} limit 1) e${i} on true`,
  );
  const names = `unnest(${list((i) => `(select $${i + 1}::text[])`)}) as names (${list((i) => `n${i}`)})`;
  const ids = `select distinct unnest(array[${list((i) => `e${i}.id`)}]) as id from ${names} ${joins.join(' ')}`;
  return `select ${COLUMNS} from (${ids}) found, lateral (select * from entities where id = found.id limit 1) e`;
}

const texts = new Map<string, string>();

function textOf({ dialect }: Queryable, name: Name): string {
  const key = `${dialect} ${shapeOf(name)}`;
  const text = texts.get(key) ?? prepared((dialect === 'sqlite' ? sqliteText : postgresText)(name));
  texts.set(key, text);
  return text;
}

function follow(rows: readonly EntityColumns[], name: Name): Entity | undefined {
  let entity: Entity | undefined;
  for (const [i, part] of name.path.entries()) {
    const parent = entity?.id ?? ROOT_ID;
    const relation = Number(i === name.path.length - 1 && isRelation(name.kind));
    const row = rows.find((each) => each.parent_id === parent && each.is_relation === relation && each.name === part);
    if (!row) break;
    entity = toEntity(row, entity);
  }
  return entity;
}

/** The deepest live entity along a name: the named one if it exists. For SQLite. */
export async function readPath(db: Queryable, name: Name): Promise<Entity | undefined> {
  const [first, ...rest] = levelsOf(name);
  const { rows } = await db.sql.executeQuery<EntityColumns>(CompiledQuery.raw(textOf(db, name), [...rest, first]));
  return follow(rows, name);
}

/** `readPath` for PostgreSQL, for any number of names of one shape in one round trip. */
export async function readPaths(db: Queryable, names: readonly [Name, ...Name[]]): Promise<(Entity | undefined)[]> {
  const paths = names.map(levelsOf);
  const arrays = levelsOf(names[0]).map((_, i) => paths.map((path) => path[i]));
  const { rows } = await db.sql.executeQuery<EntityColumns>(CompiledQuery.raw(textOf(db, names[0]), arrays));
  return names.map((name) => follow(rows, name));
}
