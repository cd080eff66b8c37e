import { messageOf } from '../../model/errors.js';
import { HOUR } from '../../support/duration.js';
import type { Task, TaskOutcome } from '../../tasks/task.js';
import { DEFAULT_PROVIDER } from '../providers/default-chain.js';
import { DELETE_TASK, type Phase, RELEASE_TASK } from '../reclaimer.js';
import { removeEndedBorrowings } from '../references/borrowings.js';
import { retryFailedReads } from '../references/table-reads.js';
import { type LedgerRow, readRow } from '../rows.js';
import { removeEndedDeletions } from './queue.js';
import { release } from './release.js';
import { recordStuck } from './stuck.js';
import { DeletionWorker, type WorkerServices } from './worker.js';

interface Options extends WorkerServices {
  countFailure(phase: Phase, provider: string): void;
}

/** Sets up the tasks that delete. Returns what to call when the server starts. */
export function registerGate(options: Options): () => Promise<void> {
  const { db, tasks, log, countFailure } = options;
  const worker = new DeletionWorker(options);

  /** A task's key is the id of a ledger row, or of a live table's deletion. */
  const logged =
    (phase: Phase, step: (task: Task<null>, row: LedgerRow | undefined) => Promise<TaskOutcome>) =>
    async (task: Task<null>): Promise<TaskOutcome> => {
      const row = await readRow(db, task.key);
      try {
        return await step(task, row);
      } catch (error) {
        const provider = row?.provider ?? DEFAULT_PROVIDER;
        countFailure(phase, provider);
        const about = row
          ? { table: row.table_name, provider, location: row.location, allocationId: row.id }
          : { deletion: task.key };
        const what =
          phase === 'release' ? 'Releasing a location' : `Deleting the files of a ${row ? 'location' : 'table'}`;
        log.warn({ ...about, error: messageOf(error) }, `${what} failed; it will be retried`);
        // The next failure tries again, and the error to report is the first.
        await recordStuck(db, task, phase, row, error).catch(() => {});
        throw error;
      }
    };
  // Two kinds, so that a provider that hangs holds up no deletion.
  const common = { deletes: true, onFailure() {} };
  tasks.register<null>({
    ...common,
    name: DELETE_TASK,
    concurrency: 4,
    run: logged('delete', (task, row) => (row ? worker.reclaim(task, row) : worker.deleteListed(task))),
  });
  tasks.register<null>({
    ...common,
    name: RELEASE_TASK,
    concurrency: 16,
    run: logged('release', async (task, row) => row && release(options, task, row)),
  });

  const sweeps = tasks.register<null>({
    name: 'deletions.sweep',
    concurrency: 1,
    async run() {
      if ((await removeEndedDeletions(db)) || (await removeEndedBorrowings(db))) return { runAgainIn: 0 };
      await retryFailedReads(db);
      return { runAgainIn: HOUR };
    },
  });
  return () => db.transaction((tx) => sweeps.enqueue(tx, null, { key: 'all', delay: HOUR / 60 }));
}
