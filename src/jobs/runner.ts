import { setTimeout as sleep } from 'node:timers/promises';
import type { HeldTableLock } from '../catalog/locks/table-locks.js';
import type { Transaction } from '../db/database.js';
import { LockHeldError, LockLostError } from '../locks/errors.js';
import { systemCaller } from '../model/caller.js';
import { hasType, messageOf } from '../model/errors.js';
import { withTimeLimit } from '../support/time-limit.js';
import type { Task, TaskOutcome } from '../tasks/task.js';
import type { TaskQueue } from '../tasks/task-queue.js';
import type { Tasks } from '../tasks/tasks.js';
import type { JobContext, Work } from './context.js';
import { recordEnd } from './end-event.js';
import { Execution, type Outcome, type Progress } from './execution.js';
import type { JobRun } from './run.js';
import { findRun, rowIdOf, runIdOf, selectActiveRuns, selectRuns, toRun } from './run-store.js';

/** How long a job has to end when its server is going away. */
const LAST_GRACE_MS = 2000;
const CLEAN_UP_MS = 30_000;

type RunTask = Task<null>;

/**
 * Executes queued runs as tasks. A task may be handed out again, but a run leaves `queued` only once, so it is never
 * executed twice: a task that finds its run already started knows that the run's server has died.
 */
export class Runner {
  readonly queue: TaskQueue<null>;
  readonly #context: JobContext;
  readonly #executions = new Map<string, Execution>();

  constructor(context: JobContext, tasks: Tasks) {
    this.#context = context;
    this.queue = tasks.register({
      name: 'job',
      concurrency: context.settings.maxRunning,
      run: (task) => this.#take(task),
    });
  }

  /** Spares a run on this server the wait until it next looks at its status. */
  cancelHere(runId: string): void {
    this.#executions.get(runId)?.cancel();
  }

  /** Ends a run that has not ended, whatever state it is in. */
  async end(tx: Transaction, rowId: number, outcome: Outcome, progress?: Progress): Promise<JobRun | undefined> {
    const { status, exitCode = null, reason, result } = outcome;
    const { numUpdatedRows } = await tx.sql
      .updateTable('job_runs')
      .set({
        ...progress,
        status,
        exit_code: exitCode,
        // With no reason of its own, it keeps the note of who cancelled it.
        reason: reason?.replaceAll('\0', '').slice(0, 4000),
        result: result && JSON.stringify(result),
        finished_at: Date.now(),
        handle: null,
        work: null,
      })
      .where('id', '=', rowId)
      .where('finished_at', 'is', null)
      .executeTakeFirstOrThrow();
    const run = numUpdatedRows > 0 ? await findRun(tx, rowId) : undefined;
    if (!run) return undefined;
    for (const hook of this.#context.endHooks) await hook(tx, run);
    if (run.table) await this.#callNext(tx, Number(run.table.id));
    await recordEnd(tx, run);
    tx.afterCommit(() => {
      this.#context.events.changed(rowId);
      const fields = { run: run.id, template: run.template, status, reason: run.reason };
      this.#context.log[status === 'failed' ? 'warn' : 'info'](fields, 'A job run ended');
    });
    return run;
  }

  /** Wakes the oldest run that waits for the table, which would otherwise try again only after its delay. */
  async #callNext(tx: Transaction, tableId: number): Promise<void> {
    const next = await selectActiveRuns(tx).where('table_id', '=', tableId).limit(1).executeTakeFirst();
    if (next?.status === 'queued') await this.queue.enqueue(tx, null, { key: runIdOf(next.id) });
  }

  async #take(task: RunTask): Promise<TaskOutcome> {
    const { db, entities } = this.#context;
    const row = await selectRuns(db)
      .select(['metalake_id', 'executor', 'handle', 'work'])
      .where('id', '=', rowIdOf(task.key))
      .where('finished_at', 'is', null)
      .executeTakeFirst();
    if (!row) return undefined;
    const run = toRun(row);
    if (row.work === null) return this.#settleOrphan(task, run, row.executor, row.handle);
    if (!(await entities.byId(systemCaller(run.id), row.metalake_id, 'see'))) {
      return this.#settle(task, { status: 'failed', reason: 'Its metalake was dropped before it started' });
    }
    const work: Work = JSON.parse(row.work);
    if (run.table && work.lock) return this.#executeLocked(task, run, run.table, work);
    const done = await this.#execute(task, run, work);
    return done && this.#settle(task, done.outcome, done.execution);
  }

  async #executeLocked(
    task: RunTask,
    run: JobRun,
    { id, name }: { id: string; name: string },
    work: Work,
  ): Promise<TaskOutcome> {
    const { entities, tableLocks } = this.#context;
    const table = await entities.byId(systemCaller(run.id), Number(id), 'see');
    if (!table)
      return this.#settle(task, { status: 'failed', reason: `The table ${name} was dropped before it started` });
    // Not the task's signal: the lock must last until the job has really stopped.
    const caller = { ...systemCaller(run.id), principal: run.creator };
    const attempt: { held: boolean; done?: Executed } = { held: false };
    try {
      await tableLocks.hold(
        caller,
        table.name,
        { purpose: `${run.id} of ${run.template}`, waitMs: 0 },
        async (lock) => {
          attempt.held = true;
          attempt.done = await this.#execute(task, run, work, lock);
        },
      );
    } catch (error) {
      if (!attempt.held) return this.#withoutLock(task, run, error);
      if (!attempt.done) throw error;
      if (error instanceof LockLostError) {
        return this.#settle(
          task,
          { ...attempt.done.outcome, status: 'failed', reason: error.message },
          attempt.done.execution,
        );
      }
    }
    // Settled after the release, so that whoever sees the run end finds the lock free.
    return attempt.done && this.#settle(task, attempt.done.outcome, attempt.done.execution);
  }

  async #withoutLock(task: RunTask, run: JobRun, error: unknown): Promise<TaskOutcome> {
    // A table that was renamed or dropped just now is looked up again on the next try.
    if (!(error instanceof LockHeldError) && !hasType(error, 'unavailable', 'throttled', 'not-found', 'conflict')) {
      return this.#settle(task, { status: 'failed', reason: `Its table could not be locked: ${messageOf(error)}` });
    }
    await this.#context.db.sql
      .updateTable('job_runs')
      .set({ reason: `Waiting. ${messageOf(error)}` })
      .where('id', '=', rowIdOf(run.id))
      .where('status', '=', 'queued')
      .execute();
    return { runAgainIn: Math.min(Math.max((Date.now() - run.queuedAt) / 10, 250), 10_000) };
  }

  /** Undefined if the run was cancelled before it could start. */
  async #execute(task: RunTask, queued: JobRun, work: Work, lock?: HeldTableLock): Promise<Executed | undefined> {
    const { db, events } = this.#context;
    const rowId = rowIdOf(queued.id);
    const startedAt = Date.now();
    const started = await db.transaction(async (tx) => {
      task.signal.throwIfAborted();
      const { numUpdatedRows } = await tx.sql
        .updateTable('job_runs')
        .set({ status: 'started', started_at: startedAt, reason: null, work: null })
        .where('id', '=', rowId)
        .where('status', '=', 'queued')
        .executeTakeFirstOrThrow();
      await task.confirm(tx);
      return numUpdatedRows > 0;
    });
    if (!started) return undefined;
    events.changed(rowId);

    const execution = new Execution(this.#context, { ...queued, status: 'started', startedAt, reason: undefined });
    onAbort(task.signal, (reason) => execution.fail(reason.replace(/^The task/, 'It'), LAST_GRACE_MS));
    if (lock) onAbort(lock.signal, (reason) => execution.fail(reason, 0));
    this.#executions.set(queued.id, execution);
    const outcome = await execution.execute(work, lock?.warnings);
    this.#executions.delete(queued.id);
    return { execution, outcome };
  }

  async #settleOrphan(task: RunTask, run: JobRun, executor: string | null, handle: string | null): Promise<undefined> {
    const { launcher, log } = this.#context;
    if (executor !== null && handle !== null) {
      const timedOut = (): Error => new Error('its executor did not answer');
      await withTimeLimit(CLEAN_UP_MS, timedOut, () => launcher.cleanUp(executor, handle)).catch((error: unknown) =>
        log.warn({ run: run.id, executor, handle, error: messageOf(error) }, 'Cannot end the work of a dead run'),
      );
    }
    const reason = 'Its server died, or lost the database, while it ran';
    return this.#settle(task, run.status === 'cancelling' ? { status: 'cancelled' } : { status: 'failed', reason });
  }

  /** Only the holder of the task settles its run. It keeps trying while it holds it, since only it knows the outcome. */
  async #settle(task: RunTask, outcome: Outcome, execution?: Execution): Promise<undefined> {
    const pieces = execution?.log?.unsaved() ?? [];
    for (;;) {
      try {
        await this.#context.db.transaction(async (tx) => {
          if (await this.end(tx, rowIdOf(task.key), outcome, execution?.progress))
            await execution?.log?.save(tx, pieces);
          await task.confirm(tx);
        });
        return undefined;
      } catch (error) {
        if (task.signal.aborted || !hasType(error, 'unavailable', 'unknown-outcome')) throw error;
        await sleep(250);
      }
    }
  }
}

interface Executed {
  readonly execution: Execution;
  readonly outcome: Outcome;
}

function onAbort(signal: AbortSignal, act: (reason: string) => void): void {
  if (signal.aborted) act(messageOf(signal.reason));
  else signal.addEventListener('abort', () => act(messageOf(signal.reason)));
}
