import { record } from '../../events/record.js';
import { conflict, invalid } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { RunResult, TableWork } from '../../model/table-work.js';
import { pacer } from '../../support/pacing.js';
import { plural } from '../../support/plural.js';
import { insertRows } from '../details.js';
import { requireManaged } from '../managed.js';
import type { StoredPartition } from '../store.js';
import { namesForEvent, type TrimServices } from './trimmed.js';

declare module '../../events/record.js' {
  interface EventDetails {
    'partition.untrim': { run: string; restored: number; partitions: string[] };
  }
}

/** Registers again the partitions of a trim, by default the last, whose files have not begun to go. */
export async function undoTrim(
  { db, storage, catalog }: TrimServices,
  { table: given, caller, options, log }: TableWork<{ readonly run?: string }>,
): Promise<RunResult> {
  const table = requireManaged(given);
  const ofTable = db.sql.selectFrom('trimmed_partitions').where('table_id', '=', table.id);
  const last = ofTable.select('run').orderBy('trimmed_at', 'desc').limit(1);
  const run = options.run ?? (await last.executeTakeFirst())?.run ?? '';
  const batches = await ofTable.select('batch').distinct().where('run', '=', run).execute();
  if (batches.length === 0) throw invalid(`${formatName(table.name)} has no trim${run && ` by ${run}`} to undo`);

  const adding = { ifNotExists: true, root: await storage.resolve(table.location), pause: pacer(caller.signal) };
  const totals = { restored: 0, lost: 0 };
  for (const { batch } of batches) {
    const [outcome, count] = await db.transaction(async (tx) => {
      const trimmed = await tx.sql.selectFrom('trimmed_partitions').selectAll().where('batch', '=', batch).execute();
      const deletes = trimmed.some((row) => row.deletes_in !== null);
      if (deletes && !(await catalog.deletions.cancel(tx, batch))) return ['lost', trimmed.length] as const;
      const rows: StoredPartition[] = trimmed.map(({ stored }) => JSON.parse(stored));
      const added = [...(await insertRows(tx, table, rows, adding))];
      await tx.sql.deleteFrom('trimmed_partitions').where('batch', '=', batch).execute();
      const detail = { run, restored: added.length, partitions: namesForEvent(added) };
      await record(tx, { caller, action: 'partition.untrim', subject: table, detail });
      return ['restored', trimmed.length] as const;
    });
    totals[outcome] += count;
  }
  log(`Restored ${plural(totals.restored, 'partition')} of the trim by ${run}`);
  if (totals.lost === 0) return { partitions: totals.restored };
  throw conflict(
    `It is too late for ${plural(totals.lost, 'partition')} of the trim by ${run}: the time to delete their files has come`,
  );
}
