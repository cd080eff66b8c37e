// A converted table's registered partitions go in the background. Those that lie elsewhere keep other tables from
// deleting their files, so they stay until the ledger has read the same files in the table's manifests.

import type { Catalog } from '../../catalog/catalog.js';
import type { Database } from '../../db/database.js';
import { hasReferences, removeSomeReferences } from '../../ledger/references/borrowings.js';
import { lastRead } from '../../ledger/references/table-reads.js';
import { forgetPartitions } from '../../partitions/store.js';
import { HOUR } from '../../support/duration.js';
import { giveWay } from '../../support/pacing.js';
import type { TaskKind } from '../../tasks/task.js';

export function forgetOldPartitions(db: Database, catalog: Catalog): TaskKind<{ tableId: number }> {
  return {
    name: 'convert.forget-partitions',
    concurrency: 1,
    async run({ payload: { tableId }, signal }) {
      const inSteps = async (step: () => Promise<boolean>): Promise<void> => {
        while (await step()) {
          signal.throwIfAborted();
          await giveWay();
        }
      };
      await inSteps(() => forgetPartitions(db, [tableId]));
      if (!(await hasReferences(db, tableId))) return undefined;
      await catalog.references.refresh(signal);
      if ((await lastRead(db, tableId)).problem !== undefined) return { runAgainIn: HOUR };
      await inSteps(() => removeSomeReferences(db, tableId));
      return undefined;
    },
  };
}
