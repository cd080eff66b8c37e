import type { Insertable } from 'kysely';
import type { Transaction } from '../db/database.js';
import { deferred } from '../db/statement.js';
import type { Tables } from '../db/tables.js';
import type { Caller } from '../model/caller.js';
import { type Entity, lineage } from '../model/entity.js';
import { formatName } from '../model/names.js';
import { stringifyJson } from '../support/json.js';
import { positionAtInsert } from './positions.js';
import { claimRequestKey } from './request-keys.js';

/**
 * Each action, as noun.verb, with the detail that it carries, or `undefined` for none. A detail holds no secret, and
 * its size is bounded. A feature adds its own beside its code:
 *
 *     declare module '../events/record.js' {
 *       interface EventDetails {
 *         'role.grant': { principal: string; role: Role };
 *       }
 *     }
 */
// biome-ignore lint/suspicious/noEmptyInterface: features fill it in
export interface EventDetails {}

export type EventAction = keyof EventDetails;

export type Event<Action extends EventAction> = {
  readonly caller: Caller;
  readonly action: Action;
  /** The entity, or the name of something else. */
  readonly subject: (Pick<Entity, 'id' | 'name'> & Partial<Pick<Entity, 'parent'>>) | string;
  /** For a subject that is no entity: the id of the metalake or catalog whose roles decide who sees the event. */
  readonly within?: number;
  readonly detail?: EventDetails[Action];
} & (undefined extends EventDetails[Action] ? unknown : { readonly detail: object });

/** The most names, of partitions or properties, that one event lists. */
export const MAX_LISTED = 100;

const insertRow = deferred((db, row: Insertable<Tables['audit']>) =>
  db.sql.insertInto('audit').values({ ...row, position: positionAtInsert(db) }),
);

/** Records a change in the transaction that makes it, so that there is an event exactly when there was a change. */
export async function record<Action extends EventAction>(tx: Transaction, event: Event<Action>): Promise<void> {
  const { caller, action, subject, within, detail } = event;
  if (caller.requestKey) await claimRequestKey(tx, caller.requestKey);
  const text = detail && stringifyJson(detail);
  const ancestors = typeof subject === 'string' ? [within] : lineage(subject.parent).map(({ id }) => id);
  await insertRow(tx, {
    at: Date.now(),
    principal: caller.principal,
    request_id: caller.requestId,
    action,
    entity_id: typeof subject === 'string' ? null : subject.id,
    name: typeof subject === 'string' ? subject : formatName(subject.name),
    detail: text && text !== '{}' ? text : null,
    ancestors: ancestors.join(',') || null,
  });
}
