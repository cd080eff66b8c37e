// How a pending ledger row ends when no table takes it: its request has failed, or its create was never finished.
import type { Queryable, Transaction } from '../db/database.js';
import { readFlag } from '../db/flags.js';
import { record } from '../events/record.js';
import { systemCaller } from '../model/caller.js';
import { disablesGc } from '../model/entity.js';
import { normalizeLocation } from '../model/location.js';
import type { Properties } from '../model/properties.js';
import type { Reclaimer } from './reclaimer.js';
import { retentionOf } from './retention.js';
import { contextOf, type LedgerContext, type LedgerRow, transition } from './rows.js';

/** `failed` is the request that reserved it. A create has `expired` if it was not committed in time, or its server died. */
export type Cause = 'failed' | 'expired' | 'name-taken' | 'operator';

declare module '../events/record.js' {
  interface EventDetails {
    /** Without `deleteAt`, the files are kept. */
    'location.unfinished': { id: string; location: string | null; cause: Cause; deleteAt?: number };
  }
}

function ending({ id }: LedgerRow, retention: number): Partial<LedgerRow> {
  const now = Date.now();
  return { reason: 'abandoned', drop_id: id, ended_at: now, due_at: now + retention };
}

/** The request that reserved it has failed. Only the server has written there, so its files go at once. */
export async function endFailed(tx: Transaction, reclaimer: Reclaimer, row: LedgerRow): Promise<void> {
  if (row.provider === null && !row.owned) {
    // There is no file to delete and nothing for a provider to release, so there is no history worth keeping.
    await tx.sql.deleteFrom('ledger').where('id', '=', row.id).execute();
    return;
  }
  const files = row.owned && !contextOf(row).deletionBlocked ? { purge: 1 } : { resolved: null };
  const ended = await transition(tx, row.id, 'pending', { ...ending(row, 0), ...files, state: 'reclaiming' });
  if (ended) await reclaimer.schedule(tx, ended);
}

/**
 * Its staged create was never committed, or its server died. Anyone may have written there since, so the files are
 * treated like a dropped table's: they go after the retention if the location was issued, and stay if it was asked for.
 */
export async function endUnfinished(
  tx: Transaction,
  reclaimer: Reclaimer,
  row: LedgerRow,
  cause: Cause,
): Promise<void> {
  const before = contextOf(row);
  const above = await readContainers(tx, row, before);
  const schemaIsGone = above.length <= before.tableIdentifier.schema.length;
  const deletionBlocked =
    [before.tableProperties, ...above.map(({ properties }) => properties)].some(disablesGc) ||
    (schemaIsGone && before.deletionBlocked);
  const context: LedgerContext = { ...before, deletionBlocked, ancestors: above.map(({ id }) => id) };

  const asked = before.tableProperties.location;
  const explicit = asked !== undefined && normalizeLocation(asked) === normalizeLocation(row.location ?? asked);
  const inDoubt = await isInDoubt(tx, row);
  const keep = explicit || inDoubt || deletionBlocked || !row.owned;
  const retention = retentionOf(above[0]?.properties ?? before.catalogProperties);
  const ended = await transition(tx, row.id, 'pending', {
    ...ending(row, retention),
    state: keep ? 'kept' : retention > 0 ? 'restorable' : 'reclaiming',
    purge: Number(!keep),
    in_doubt: Number(inDoubt),
    context: JSON.stringify(context),
  });
  if (!ended) return;
  await reclaimer.schedule(tx, ended, retention);
  const detail = { id: row.id, location: row.location, cause, deleteAt: keep ? undefined : Number(ended.due_at) };
  await record(tx, {
    caller: systemCaller(row.id),
    action: 'location.unfinished',
    subject: row.table_name,
    within: row.catalog_id,
    detail,
  });
}

/**
 * A catalog that is restored from a backup starts with deletions paused, and cannot know which of its pending creates
 * went on to finish. So any row that was pending during a pause may hold a whole table.
 */
export async function isInDoubt(db: Queryable, row: Pick<LedgerRow, 'in_doubt'>): Promise<boolean> {
  return row.in_doubt === 1 || (await readFlag(db, 'deletions-paused')) !== undefined;
}

/** Marks the pending rows as in doubt. Call it before deletions resume, or `isInDoubt` would turn false for them. */
export async function rememberDoubts(tx: Transaction): Promise<void> {
  if ((await readFlag(tx, 'deletions-paused')) === undefined) return;
  await tx.sql.updateTable('ledger').set({ in_doubt: 1 }).where('state', '=', 'pending').execute();
}

/** The catalog and the schemas that the table was to be in, from the top down, as far as they still exist. */
async function readContainers(
  tx: Transaction,
  row: LedgerRow,
  { tableIdentifier }: LedgerContext,
): Promise<{ id: number; properties: Properties }[]> {
  const containers = tx.sql.selectFrom('entities').select(['id', 'parent_id', 'properties']);
  const found = await containers.where('id', '=', row.catalog_id).execute();
  for (const [level, name] of tableIdentifier.schema.entries()) {
    const parent = found[level];
    if (!parent) break;
    const children = containers.where('parent_id', '=', parent.id).where('is_relation', '=', 0);
    found.push(...(await children.where('name', '=', name).where('drop_id', 'is', null).execute()));
  }
  return found.map(({ id, properties }) => ({ id, properties: JSON.parse(properties) }));
}
