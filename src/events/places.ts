import type { Queryable } from '../db/database.js';
import { ROOT_ID } from '../db/entity-rows.js';
import type { EventRow } from './trail.js';

/** The ids that an event itself names: its entity's, if it has one, and then those above, nearest first. */
export function recordedPlace({ entity_id, ancestors }: Pick<EventRow, 'entity_id' | 'ancestors'>): number[] {
  return [...(entity_id === null ? [] : [entity_id]), ...(ancestors?.split(',').map(Number) ?? [])];
}

/** Finds where in the entity tree events happened. It remembers what it has read, so make one for each request. */
export class Places {
  readonly #db: Queryable;
  readonly #above = new Map<number, number[]>();

  constructor(db: Queryable) {
    this.#db = db;
  }

  /** Ids up to the metalake, nearest first. Empty for an event of the whole server. */
  async of(event: EventRow): Promise<number[]> {
    const recorded = recordedPlace(event);
    const top = recorded.at(-1);
    return top === undefined ? [] : [...recorded, ...(await this.#idsAbove(top))];
  }

  async #idsAbove(id: number): Promise<number[]> {
    const ids = this.#above.get(id) ?? (await this.#read(id));
    this.#above.set(id, ids);
    return ids;
  }

  async #read(id: number): Promise<number[]> {
    const { sql } = this.#db;
    const row = await sql.selectFrom('entities').select('parent_id').where('id', '=', id).executeTakeFirst();
    if (row) return row.parent_id === ROOT_ID ? [] : [row.parent_id, ...(await this.#idsAbove(row.parent_id))];
    // The entity is gone for good, but its drop is among its last events, and says where it was.
    const last = await sql
      .selectFrom('audit')
      .select('ancestors')
      .where('entity_id', '=', id)
      .orderBy('id', 'desc')
      .limit(100)
      .execute();
    return recordedPlace({ entity_id: null, ancestors: last.find(({ ancestors }) => ancestors)?.ancestors ?? null });
  }
}
