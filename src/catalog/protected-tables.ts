// A protected table cannot be dropped: by itself, in a cascade, or by a create that would replace it.
import { sql } from 'kysely';
import type { Transaction } from '../db/database.js';
import { holdAgainstDrop, readRows, withParents } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import type { Caller } from '../model/caller.js';
import { asTable, type Entity, type Table } from '../model/entity.js';
import { LakewardenError } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import type { Expected } from './entities.js';
import { retryLostRaces, updateEntity } from './entity-writes.js';
import type { CatalogServices } from './services.js';

const MAX_NAMED = 5;
const REMEDY = 'An admin can lift that with: lakewarden table unprotect';

export function setProtected(
  { db, entities }: CatalogServices,
  caller: Caller,
  name: Name,
  wanted: boolean,
  expected?: Expected,
): Promise<Table> {
  return retryLostRaces(async () => {
    const table = await entities.resolveTable(caller, name, 'admin', expected);
    if (Boolean(table.protected) === wanted) return table;
    return db.transaction(async (tx) => {
      // A cascade looks for protected tables only once, as it begins. It must see this one, or else this must fail.
      await holdAgainstDrop(tx, table.parent);
      const changed = asTable(await updateEntity(tx, caller, table, { is_protected: Number(wanted) }));
      await record(tx, { caller, action: `${name.kind}.${wanted ? 'protect' : 'unprotect'}`, subject: changed });
      return changed;
    });
  });
}

/** A protection that comes after the table was read raises its version, so the drop starts again and sees it. */
export function refuseIfProtected(entity: Entity): void {
  if (!entity.protected) return;
  const name = formatName(entity.name);
  const message = `The ${entity.name.kind} ${name} is protected, so it cannot be dropped or replaced. ${REMEDY} ${name}`;
  throw new LakewardenError('forbidden', message);
}

/** Call it once the top of a cascade is marked, when no table below can be protected or moved in any more. */
export async function refuseIfProtectedBelow(tx: Transaction, top: Entity): Promise<void> {
  const { rows } = await sql<{ id: number }>`
    with recursive containers (id) as (
      select id from entities where id = ${top.id}
      union all
      select child.id from containers
      join entities child on child.parent_id = containers.id and child.is_relation = 0 and child.drop_id is null
    )
    select id from entities where is_protected = 1 and parent_id in (select id from containers) limit ${MAX_NAMED + 1}
  `.execute(tx.sql);
  if (rows.length === 0) return;
  const ids = rows.slice(0, MAX_NAMED).map(({ id }) => id);
  const tables = await withParents(tx, await readRows(tx, ids));
  const names = [...tables.values()].map(({ name }) => formatName(name)).sort();
  const which = `${names.join(', ')}${rows.length > MAX_NAMED ? ' and others' : ''} ${rows.length > 1 ? 'are' : 'is'}`;
  const message = `The ${top.name.kind} ${formatName(top.name)} cannot be dropped, since ${which} protected. Nothing was dropped. ${REMEDY}`;
  throw new LakewardenError('forbidden', message);
}
