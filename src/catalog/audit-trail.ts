import { requireServerAdmin } from '../access/authorize.js';
import type { Database } from '../db/database.js';
import { type EventFilter, type EventRow, searchEvents } from '../events/trail.js';
import type { Caller } from '../model/caller.js';
import { formatName, type Name } from '../model/names.js';
import type { Entities } from './entities.js';

export interface AuditFilter extends Omit<EventFilter, 'entityId' | 'name'> {
  /** The table that has this name, through its renames. A server administrator also sees those that had it before. */
  readonly table?: Name;
}

/** The events that the caller may see, newest first. */
export async function searchAudit(
  { db, entities }: { readonly db: Database; readonly entities: Entities },
  caller: Caller,
  { table, ...filter }: AuditFilter,
): Promise<EventRow[]> {
  if (!table) {
    requireServerAdmin(caller, 'search the whole audit trail. Name a table');
    return searchEvents(db, filter);
  }
  if (caller.grants !== 'all') {
    return searchEvents(db, { ...filter, entityId: (await entities.resolve(caller, table, 'admin')).id });
  }
  const present = await entities.find(caller, table, 'admin');
  return searchEvents(db, { ...filter, entityId: present?.id, name: formatName(table) });
}
