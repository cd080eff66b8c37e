import type { Selectable } from 'kysely';
import type { Queryable } from '../db/database.js';
import { idIsAmong } from '../db/entity-rows.js';
import type { Grants, Role } from '../model/caller.js';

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

/** Finds what lies above each granted entity, since a caller must pass through it. */
export async function toGrants(db: Queryable, held: readonly Pick<GrantRow, 'entity_id' | 'role'>[]): Promise<Grants> {
  const roles = new Map<number, Role[]>();
  for (const { entity_id, role } of held) roles.set(entity_id, [...(roles.get(entity_id) ?? []), role]);
  const ancestors = new Set<number>();
  for (let level = [...roles.keys()]; level.length > 0; ) {
    const above = db.sql.selectFrom('entities').select('parent_id').distinct().where(idIsAmong(db, level));
    const rows = await above.where('drop_id', 'is', null).execute();
    level = rows.map((row) => row.parent_id).filter((id) => id !== 0 && !ancestors.has(id));
    for (const id of level) ancestors.add(id);
  }
  return { roles, ancestors };
}

/** What a user holds, with its groups. */
export async function readGrants(db: Queryable, principals: readonly string[]): Promise<Grants> {
  const query = db.sql.selectFrom('grants').select(['entity_id', 'role']).where('principal', 'in', principals);
  return toGrants(db, await query.execute());
}
