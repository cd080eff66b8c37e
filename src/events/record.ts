import type { Insertable } from 'kysely';
import type { Transaction } from '../db/database.js';
import { statement } from '../db/statement.js';
import type { Tables } from '../db/tables.js';
import type { Caller } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { formatName } from '../model/names.js';
import { stringifyJson } from '../support/json.js';

const insertRow = statement((db, row: Insertable<Tables['audit']>) => db.sql.insertInto('audit').values(row));
const hooks = new WeakMap<Caller, (tx: Transaction) => Promise<void>>();

/** Runs `hook` in the transaction of each change that this caller makes. It refuses the change by throwing. */
export function onAudit(caller: Caller, hook: (tx: Transaction) => Promise<void>): void {
  hooks.set(caller, hook);
}

export interface Event {
  readonly caller: Caller;
  /** noun.verb, such as `table.create`. */
  readonly action: string;
  /** The entity, or the name of something else. */
  readonly subject: Pick<Entity, 'id' | 'name'> | string;
  /** It must hold no secret. */
  readonly detail?: object;
}

/** Records a change in the transaction that makes it. */
export async function record(tx: Transaction, { caller, action, subject, detail }: Event): Promise<void> {
  await hooks.get(caller)?.(tx);
  await insertRow(tx, {
    at: Date.now(),
    principal: caller.principal,
    request_id: caller.requestId,
    action,
    entity_id: typeof subject === 'string' ? null : subject.id,
    name: typeof subject === 'string' ? subject : formatName(subject.name),
    detail: detail ? stringifyJson(detail) : null,
  });
}
