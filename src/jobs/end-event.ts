import type { Transaction } from '../db/database.js';
import { readRows, withParents } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import { systemCaller } from '../model/caller.js';
import { maskPatterns } from '../support/secrets.js';
import type { JobRun } from './run.js';
import { rowIdOf } from './run-store.js';

type Ended = Pick<JobRun, 'template' | 'status' | 'exitCode' | 'reason' | 'result'> & {
  run: string;
  metalake: string;
  startedBy: string;
  /** Absent if it never started. */
  durationMs?: number;
};

declare module '../events/record.js' {
  interface EventDetails {
    /** It succeeded or was cancelled. */
    'job.finish': Ended;
    'job.fail': Ended;
  }
}

const MAX_REASON_LENGTH = 500;
const MAX_RESULT_LENGTH = 2000;

/** Call it in the transaction that ends the run. */
export async function recordEnd(tx: Transaction, run: JobRun): Promise<void> {
  const { id, metalake, template, status, exitCode, reason, result, startedAt, finishedAt } = run;
  const tableId = Number(run.table?.id ?? 0);
  const table = run.table && (await withParents(tx, await readRows(tx, [tableId]))).get(tableId);
  const row = tx.sql.selectFrom('job_runs').select('metalake_id').where('id', '=', rowIdOf(id));
  await record(tx, {
    caller: systemCaller(id),
    action: status === 'failed' ? 'job.fail' : 'job.finish',
    subject: table ?? id,
    within: (await row.executeTakeFirstOrThrow()).metalake_id,
    detail: {
      ...{ run: id, metalake, template, status, exitCode, startedBy: run.creator },
      durationMs: startedAt && finishedAt && finishedAt - startedAt,
      reason: reason && maskPatterns(reason).slice(0, MAX_REASON_LENGTH),
      result: JSON.stringify(result ?? {}).length <= MAX_RESULT_LENGTH ? result : undefined,
    },
  });
}
