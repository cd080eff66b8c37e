import type { Transaction } from '../../db/database.js';
import { record } from '../../events/record.js';
import { type Caller, systemCaller } from '../../model/caller.js';
import { hasType, LakewardenError } from '../../model/errors.js';
import { formatName, leafOf } from '../../model/names.js';
import { parseDuration } from '../../support/duration.js';
import type { Task, TaskOutcome } from '../../tasks/task.js';
import type { TaskQueue } from '../../tasks/task-queue.js';
import type { JobRun } from '../run.js';
import type { ScheduleContext } from './context.js';
import { type Decision, decide } from './decide.js';
import { activeRunOf, addFiring, hasFired, lastFailure, noteEnd, scheduleIdOf } from './history.js';
import { Dropped, findEntity, formatScheduled, requestFor } from './request.js';
import type { Firing, Plan, Schedule } from './schedule.js';
import { type Changes, holdSchedule, readClock, StaleSchedule, scheduleById, swap } from './store.js';
import { Watcher } from './watcher.js';

declare module '../../events/record.js' {
  interface EventDetails {
    'schedule.refuse': { metalake: string; schedule: string; scheduledTime: string; reason: string };
  }
}

/** How late a run may start, beyond the time that another server needs to take a task over, and not be missed. */
const LATENESS = 60_000;
/** Checking a run can mean asking a slow host for its files, which must not delay other schedules. */
const AT_ONCE = 16;
const AGAIN = { runAgainIn: 0 };

type Step = Exclude<Decision, { action: 'wait' }>;

/**
 * Starts the runs of schedules. Each schedule has one task, which sleeps until there is something to do. A run is
 * queued in the transaction that moves the schedule past its time, so a time is neither lost nor fired twice.
 */
export class Dispatcher {
  readonly #context: ScheduleContext;
  readonly #queue: TaskQueue<null>;
  readonly #watcher: Watcher;
  readonly #startedAt = performance.now();

  constructor(context: ScheduleContext) {
    this.#context = context;
    this.#queue = context.tasks.register<null>({
      name: 'schedule',
      concurrency: AT_ONCE,
      run: (task) => this.#take(task),
    });
    this.#watcher = new Watcher(context, (tx, id) => this.#wake(tx, id));
    context.jobs.onEnd((tx, run) => this.#runEnded(tx, run));
  }

  /** Call it in the transaction that creates or changes a schedule. */
  async changed(tx: Transaction, scheduleId: number, { watched }: Plan): Promise<void> {
    await this.#wake(tx, scheduleId);
    if (watched) await this.#watcher.wake(tx);
  }

  #wake(tx: Transaction, scheduleId: number): Promise<void> {
    return this.#queue.enqueue(tx, null, { key: String(scheduleId) });
  }

  async forget(tx: Transaction, scheduleId: number): Promise<void> {
    await this.#queue.cancel(tx, String(scheduleId));
  }

  /** Why the last try to start a run failed, if it is being tried again. */
  async lastError(scheduleId: number): Promise<string | undefined> {
    return (await this.#queue.status([String(scheduleId)])).get(String(scheduleId))?.lastError;
  }

  /** Queues a run with its owner's roles. The swap fails if another run was started since `schedule` was read. */
  async start(
    { requestId, signal }: Pick<Caller, 'requestId' | 'signal'>,
    schedule: Schedule,
    { firing, changes }: { firing: Firing; changes: Changes },
    within?: (tx: Transaction, run: JobRun) => Promise<void>,
  ): Promise<{ run: JobRun; warnings: readonly string[] }> {
    const context = this.#context;
    const metalake = await findEntity(context, schedule.metalakeId);
    if (!metalake) throw new Dropped('metalake');
    const owner = { ...(await context.owners.identify(schedule.owner)), requestId, signal };
    const request = await requestFor(context, owner, metalake, schedule, firing.scheduledAt);
    const labels = {
      schedule: schedule.name,
      scheduledTime: formatScheduled(firing.scheduledAt),
      cause: firing.cause,
      attempt: String(firing.attempt),
      ...(schedule.watched && { watch: schedule.watched.name }),
    };
    try {
      return await context.jobs.submit(owner, { ...request, labels }, async (tx, run) => {
        if (schedule.table && run.table?.id !== String(schedule.table.id)) throw new StaleSchedule(schedule);
        await swap(tx, schedule, changes);
        await addFiring(tx, schedule.id, firing, { runId: run.id });
        await within?.(tx, run);
      });
    } catch (error) {
      // The request goes by names, so a rename at this very moment must not count as a refusal.
      const table = schedule.table && (await findEntity(context, schedule.table.id));
      const renamed = table && request.table && formatName(table.name) !== formatName(request.table);
      throw renamed ? new StaleSchedule(schedule) : error;
    }
  }

  async #take({ key, signal }: Task<null>): Promise<TaskOutcome> {
    const { db } = this.#context;
    const schedule = await scheduleById(db, Number(key));
    if (!schedule || schedule.paused) return undefined;
    const now = await readClock(db);
    const decision = decide(schedule, {
      now,
      missedBefore: now - this.#allowedLateness(),
      activeRun: await activeRunOf(db, schedule.id),
      failure: schedule.retryAt === undefined ? undefined : await lastFailure(db, schedule.id),
    });
    if (decision.action === 'wait')
      return decision.until === undefined ? undefined : { runAgainIn: decision.until - now };
    try {
      await this.#act(systemCaller(`schedule-${key}`, signal), schedule, decision);
    } catch (error) {
      if (!(error instanceof StaleSchedule)) throw error;
    }
    return AGAIN;
  }

  /** A time from before this server started has been missed, unless another server is just about to see to it. */
  #allowedLateness(): number {
    const { db, tasks } = this.#context;
    const upFor = performance.now() - this.#startedAt;
    const others = db.dialect === 'postgres' ? 2 * tasks.settings.pollInterval : 0;
    return Math.min(Math.max(upFor, others), tasks.settings.lease + tasks.settings.pollInterval + LATENESS);
  }

  async #act(caller: Caller, schedule: Schedule, step: Step): Promise<void> {
    const { db } = this.#context;
    const { firing, changes } = step;
    // After the clock was set back, a resume or a new expression can lead to a time that has had its run.
    if (firing.cause === 'time' && firing.attempt === 1 && (await hasFired(db, schedule.id, firing.scheduledAt))) {
      return db.transaction((tx) => swap(tx, schedule, changes));
    }
    if (step.action === 'skip') return this.#skip(schedule, step, step.reason);
    // An event that the watcher has not seen yet makes the quiet period longer, and so the swap below fail.
    if (firing.cause === 'event' && firing.attempt === 1) await this.#watcher.catchUp(caller.signal);
    try {
      await this.start(caller, schedule, step);
    } catch (error) {
      caller.signal.throwIfAborted();
      if (error instanceof Dropped) return this.#skip(schedule, step, error.message);
      // What may pass by itself leaves the time due, and the task tries again.
      const passing = hasType(error, 'unavailable', 'throttled', 'unknown-outcome', 'internal');
      if (passing || error instanceof StaleSchedule || !(error instanceof LakewardenError)) throw error;
      await this.#refuse(caller, schedule, step, error.message);
    }
  }

  #skip(schedule: Schedule, { firing, changes }: Step, reason: string): Promise<void> {
    return this.#context.db.transaction(async (tx) => {
      await swap(tx, schedule, changes);
      await addFiring(tx, schedule.id, firing, { status: 'skipped', reason });
    });
  }

  async #refuse(caller: Caller, schedule: Schedule, { firing, changes }: Step, reason: string): Promise<void> {
    const { db, log } = this.#context;
    const metalake = await findEntity(this.#context, schedule.metalakeId);
    if (!metalake) throw new StaleSchedule(schedule);
    const detail = {
      metalake: leafOf(metalake.name),
      schedule: schedule.name,
      scheduledTime: formatScheduled(firing.scheduledAt),
      reason: reason.slice(0, 500),
    };
    await db.transaction(async (tx) => {
      await swap(tx, schedule, changes);
      await addFiring(tx, schedule.id, firing, { status: 'refused', reason });
      await record(tx, { caller, action: 'schedule.refuse', subject: schedule.name, within: metalake.id, detail });
    });
    log.warn(detail, 'A schedule could not start its job');
  }

  async #runEnded(tx: Transaction, run: JobRun): Promise<void> {
    const id = run.labels.schedule === undefined ? undefined : await scheduleIdOf(tx, run);
    const schedule = id === undefined ? undefined : await holdSchedule(tx, id);
    if (!schedule) return;
    const { cause, attempt } = await noteEnd(tx, run);
    const retries = run.status === 'failed' && cause !== 'manual' && attempt <= schedule.retries && !schedule.paused;
    const delay = parseDuration(schedule.retryDelay, 'retryDelay');
    if (retries) await swap(tx, schedule, { retry_at: (await readClock(tx)) + delay });
    await this.#wake(tx, schedule.id);
  }
}
