// Tells a location's provider that the location has ended. A provider with `deletesData` then deletes all that is there.

import { unavailable } from '../../model/errors.js';
import { untilAborted, withTimeLimit } from '../../support/time-limit.js';
import type { Task, TaskOutcome } from '../../tasks/task.js';
import { refuseIfGcDisabled } from '../gc-enabled.js';
import { providerContext } from '../providers/provider-context.js';
import { contextOf, hasFilesToDelete, type LedgerRow } from '../rows.js';
import { markProviderTold } from '../transitions.js';
import { sizeAtRelease } from '../usage/released.js';
import type { GateServices } from './gate.js';
import { readDeletion } from './queue.js';

/** Such a provider cannot spare single files, so it hears nothing while another table needs any. */
async function isBorrowed({ db, references }: GateServices, task: Task<null>, row: LedgerRow): Promise<boolean> {
  const { id, table_id, resolved } = row;
  if (resolved === null || (await readDeletion(db, 'ledger_id', id))?.forced) return false;
  await references.refresh(task.signal);
  return (await references.borrowers({ table_id, resolved })).length > 0;
}

export async function release(services: GateServices, task: Task<null>, row: LedgerRow): Promise<TaskOutcome> {
  const { db, providers, tasks } = services;
  if (row.told || row.reason === null || row.state === 'restorable') return undefined;
  if (row.state === 'reclaiming' && hasFilesToDelete(row)) return undefined;
  if (row.deletes_data && row.purge) {
    if (await isBorrowed(services, task, row)) return { runAgainIn: tasks.settings.maxBackoff };
    await refuseIfGcDisabled(db, row);
  }
  const context = contextOf(row);
  const live = await db.sql
    .selectFrom('entities')
    .select('properties')
    .where('id', '=', row.catalog_id)
    .where('drop_id', 'is', null)
    .executeTakeFirst();
  const properties = live ? JSON.parse(live.properties) : context.catalogProperties;
  const end = {
    ...(row.location === null ? {} : { location: row.location }),
    purge: row.purge === 1,
    dataDeleted: row.data_deleted === 1,
    reason: row.reason,
    ...(await sizeAtRelease(services, row, task.signal)),
  };
  await providers.use({ id: row.catalog_id, properties, gone: !live }, async (provider) => {
    await task.confirm();
    const timedOut = (): Error => unavailable(`The location provider '${row.provider}' did not answer in time`);
    const call = withTimeLimit(providers.timeout, timedOut, async (signal) =>
      provider.unprovisionTableLocation(providerContext(row.id, context, signal, end)),
    );
    await untilAborted(call, task.signal);
  });
  await db.transaction((tx) => markProviderTold(tx, row));
  return undefined;
}
