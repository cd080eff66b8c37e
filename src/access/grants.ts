import { type RawBuilder, type Selectable, type SqlBool, sql } from 'kysely';
import type { Queryable } from '../db/database.js';
import { statement } from '../db/statement.js';
import type { Grants, Role } from '../model/caller.js';
import { isPrintable } from '../model/names.js';

interface GrantsTable {
  principal: string;
  entity_id: number;
  role: Role;
  created_by: string;
  created_at: number;
}

declare module '../db/tables.js' {
  interface Tables {
    grants: GrantsTable;
  }
}

export type GrantRow = Selectable<GrantsTable>;

/** Marks an entity that a caller must pass through to reach one that it has a role on. */
const ABOVE = 'above';

/** `column in (query)`. PostgreSQL takes an array to be short, and so seeks in an index. */
export function isAmong({ dialect }: Queryable, column: string, query: RawBuilder<unknown>): RawBuilder<SqlBool> {
  return dialect === 'sqlite' ? sql`${sql.ref(column)} in (${query})` : sql`${sql.ref(column)} = any(array(${query}))`;
}

/** One value for `parseGrants`, from a query that gives entity ids and roles. It adds what lies above each entity. */
export function grantsText({ dialect }: Queryable, held: RawBuilder<unknown>): RawBuilder<string | null> {
  const parent = sql`(select parent_id from entities where entities.id = below.id and drop_id is null)`;
  // The array hides the number of rows. PostgreSQL would multiply it for the recursion, and could then find the query
  // costly enough to compile it at every run.
  const granted = dialect === 'sqlite' ? sql`held as below` : sql`unnest(array(select id from held)) as below (id)`;
  return sql`(with recursive held (id, role) as (${held}),
    above (id) as (select ${parent} from ${granted} union select ${parent} from above as below where below.id != 0)
    select string_agg(id || ' ' || role, ',')
    from (select id, role from held union all select id, ${sql.lit(ABOVE)} from above where id != 0) as reached)`;
}

export function parseGrants(text: string | null | undefined): Grants {
  const roles = new Map<number, Role[]>();
  const ancestors = new Set<number>();
  for (const entry of text?.split(',') ?? []) {
    const [digits, role] = entry.split(' ');
    const id = Number(digits);
    if (role === ABOVE) ancestors.add(id);
    else roles.set(id, [...(roles.get(id) ?? []), role as Role]);
  }
  return { roles, ancestors };
}

/** The strings of a JSON list, as a table with the column `value`. */
export function namesIn({ dialect }: Queryable, json: RawBuilder<unknown>): RawBuilder<unknown> {
  return dialect === 'sqlite' ? sql`json_each(${json})` : sql`json_array_elements_text(${json}::json)`;
}

const selectGrants = statement((db, { principals }: { principals: string }) => {
  const theirs = isAmong(db, 'principal', sql`select value from ${namesIn(db, sql`${principals}`)}`);
  const text = grantsText(db, sql`select entity_id, role from grants where ${theirs}`);
  return sql<{ text: string | null }>`select ${text} as text`;
});

/** What a user holds, with its groups. */
export async function readGrants(db: Queryable, principals: readonly string[]): Promise<Grants> {
  // An identity provider may name a group that PostgreSQL cannot read. No role was ever granted to such a name.
  const { rows } = await selectGrants(db, { principals: JSON.stringify(principals.filter(isPrintable)) });
  return parseGrants(rows[0]?.text);
}
