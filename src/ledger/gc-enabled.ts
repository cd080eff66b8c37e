import type { Queryable } from '../db/database.js';
import { disablesGc } from '../model/entity.js';
import { conflict } from '../model/errors.js';
import { contextOf, type LedgerRow } from './rows.js';

/** `gc.enabled=false` also protects the tables that were dropped before it was set. */
export async function refuseIfGcDisabled(db: Queryable, row: LedgerRow): Promise<void> {
  const { dropped, ancestors } = contextOf(row);
  const ids = dropped?.ancestors ?? ancestors ?? [row.catalog_id];
  const above = db.sql.selectFrom('entities').select(['kind', 'name', 'properties']).where('id', 'in', ids);
  const protector = (await above.execute()).find(({ properties }) => disablesGc(JSON.parse(properties)));
  if (!protector) return;
  throw conflict(
    `The ${protector.kind} ${protector.name} now has gc.enabled=false. Unset it to go on, or abandon this reclaim`,
  );
}
