import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import type { Transaction } from '../db/database.js';
import { conflict, messageOf, unavailable } from '../model/errors.js';
import { untilAborted, withTimeLimit } from '../support/time-limit.js';
import type { Task, TaskOutcome, TaskStatus } from '../tasks/task.js';
import type { TaskQueue } from '../tasks/task-queue.js';
import { deleteFiles } from './delete-files.js';
import { refuseIfProtected } from './protection.js';
import { DEFAULT_PROVIDER } from './providers/default-chain.js';
import { providerContext } from './providers/provider-context.js';
import { contextOf, hasFilesToDelete, type LedgerContext, type LedgerRow, readRow, transition } from './rows.js';
import type { LocationServices } from './services.js';

/** Holds a dropped table's lock around `work`, or throws an error that says who has it. */
export type ReclaimLock = <T>(
  table: LedgerContext & { readonly allocationId: string; readonly tableId: number | null; readonly location: string },
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
) => Promise<T>;

export type Phase = 'delete' | 'release';
type Step = (task: Task<null>, row: LedgerRow) => Promise<TaskOutcome>;

export interface ReclaimerOptions extends LocationServices {
  countFailure(phase: Phase, provider: string): void;
}

export const TASK_KINDS = ['location.delete', 'location.release'];
/** How long one reclaim runs before it lets waiting ones through. */
const TIME_SLICE = 250;

/**
 * The two duties that follow the end of a location: delete its files, then tell its provider. They are separate kinds
 * of task, so that a provider that hangs holds up no deletion. A task's key is the id of its ledger row.
 */
export class Reclaimer {
  lock: ReclaimLock = (_table, signal, work) => work(signal);
  readonly #options: ReclaimerOptions;
  readonly #queues: Record<Phase, TaskQueue<null>>;

  constructor(options: ReclaimerOptions) {
    this.#options = options;
    const register = (phase: Phase, concurrency: number, run: Step): TaskQueue<null> =>
      options.tasks.register<null>({
        name: `location.${phase}`,
        concurrency,
        deletes: true,
        run: (task) => this.#attempt(phase, task, run),
        onFailure() {},
      });
    this.#queues = {
      delete: register('delete', 4, (task, row) => this.#delete(task, row)),
      release: register('release', 16, (task, row) => this.#release(task, row)),
    };
  }

  /** Commits the next duty of a row that has left `pending` or `live`, in the transaction that moved it. */
  async schedule(tx: Transaction, row: LedgerRow, delay = 0): Promise<void> {
    if (row.state === 'restorable' || (row.state === 'reclaiming' && hasFilesToDelete(row))) {
      await this.#queues.delete.enqueue(tx, null, { key: row.id, delay });
    } else if (row.provider !== null && row.told === 0) {
      await this.#queues.release.enqueue(tx, null, { key: row.id, delay });
    } else if (row.state === 'reclaiming') {
      await transition(tx, row.id, 'reclaiming', { state: 'released' });
    }
  }

  /** Makes a row's outstanding duty due at once. */
  async hurry(tx: Transaction, id: string, phase: Phase): Promise<void> {
    await this.#queues[phase].enqueue(tx, null, { key: id });
  }

  /** Withdraws a row's duties. Returns false if one is being carried out. */
  async cancel(tx: Transaction, id: string): Promise<boolean> {
    for (const queue of Object.values(this.#queues)) {
      if (!(await queue.cancel(tx, id)) && (await queue.status([id], tx)).size > 0) return false;
    }
    return true;
  }

  async status(ids: readonly string[]): Promise<Map<string, TaskStatus & { readonly phase: Phase }>> {
    const found = new Map<string, TaskStatus & { readonly phase: Phase }>();
    for (const phase of ['delete', 'release'] as const) {
      for (const [id, status] of await this.#queues[phase].status(ids)) found.set(id, { ...status, phase });
    }
    return found;
  }

  /** Waits, for two seconds at most, until the due duties of a drop or a row have each been tried. It never throws. */
  async settle(id: string, of: 'drop_id' | 'id' = 'drop_id'): Promise<void> {
    const { db } = this.#options;
    const untried = db.sql
      .selectFrom('ledger')
      .innerJoin('tasks', 'tasks.key', 'ledger.id')
      .select('ledger.id')
      .where(`ledger.${of}`, '=', id)
      .where('tasks.kind', 'in', TASK_KINDS)
      .where((is) => is('tasks.lease', 'is not', null).or('tasks.due_at', '<=', db.now))
      .limit(1);
    const signal = AbortSignal.timeout(2000);
    try {
      for (let pause = 1; await untilAborted(untried.executeTakeFirst(), signal); pause = Math.min(pause * 1.5, 50)) {
        await sleep(pause, undefined, { signal });
      }
    } catch {
      // The drop has committed, and its duties will be done whatever went wrong here.
    }
  }

  async #attempt(phase: Phase, task: Task<null>, step: Step): Promise<TaskOutcome> {
    const { db, log, countFailure } = this.#options;
    const row = await readRow(db, task.key);
    try {
      return row && (await step(task, row));
    } catch (error) {
      const provider = row?.provider ?? DEFAULT_PROVIDER;
      countFailure(phase, provider);
      log.warn(
        { table: row?.table_name, provider, location: row?.location, allocationId: task.key, error: messageOf(error) },
        `${phase === 'delete' ? 'Deleting the files of' : 'Releasing'} a location failed; it will be retried`,
      );
      throw error;
    }
  }

  async #delete(task: Task<null>, found: LedgerRow): Promise<TaskOutcome> {
    const { db, storage, boundaries } = this.#options;
    let row: LedgerRow | undefined = found;
    // From here on the table cannot be restored. An undrop that came first has ended this task's lease or its state.
    if (row.state === 'restorable') {
      row = await db.transaction(async (tx) => {
        const moved = await transition(tx, found.id, 'restorable', { state: 'reclaiming' });
        await task.confirm(tx);
        return moved;
      });
    }
    if (row?.state !== 'reclaiming') return undefined;
    const reclaiming = row;
    if (task.takenOver) await transition(db, row.id, 'reclaiming', { taken_over: 1 });

    const deleting = hasFilesToDelete(row);
    if (deleting) {
      const started = performance.now();
      const shouldPause = async (): Promise<boolean> =>
        performance.now() - started > TIME_SLICE && this.#queues.delete.hasDue();
      const confirm = (): Promise<void> => refuseIfProtected(db, reclaiming).then(() => task.confirm());
      const work = (signal: AbortSignal): Promise<boolean> =>
        deleteFiles({ db, storage, boundaries, signal, confirm, shouldPause }, reclaiming);
      const context = contextOf(row);
      // An abandoned location never had a table, so nobody can hold its lock.
      const done = context.dropped
        ? await this.lock(
            { ...context, allocationId: row.id, tableId: row.table_id, location: context.dropped.location },
            task.signal,
            work,
          )
        : await work(task.signal);
      if (!done) return { runAgainIn: 0 };
    }
    await db.transaction(async (tx) => {
      const moved = await transition(tx, reclaiming.id, 'reclaiming', {
        data_deleted: deleting ? 1 : reclaiming.data_deleted,
      });
      if (!moved) throw conflict('The reclaim was given up');
      await task.confirm(tx);
      await this.schedule(tx, moved);
    });
    return undefined;
  }

  async #release(task: Task<null>, row: LedgerRow): Promise<TaskOutcome> {
    const { db, providers } = this.#options;
    if (row.told || row.reason === null || row.state === 'restorable') return undefined;
    if (row.state === 'reclaiming' && hasFilesToDelete(row)) return undefined;
    if (row.deletes_data && row.purge) await refuseIfProtected(db, row);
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
    };
    await providers.use({ id: row.catalog_id, properties, gone: !live }, async (provider) => {
      await task.confirm();
      const timedOut = (): Error => unavailable(`The location provider '${row.provider}' did not answer in time`);
      const call = withTimeLimit(providers.timeout, timedOut, async (signal) =>
        provider.unprovisionTableLocation(providerContext(row.id, context, signal, end)),
      );
      await untilAborted(call, task.signal);
    });
    // If the row has changed meanwhile, the provider has been told old news, and the change enqueued this task again.
    await db.sql
      .updateTable('ledger')
      .set({ told: 1, state: sql`case when state = 'reclaiming' then 'released' else state end` })
      .where('id', '=', row.id)
      .where('purge', '=', row.purge)
      .where('location', row.location === null ? 'is' : '=', row.location)
      .where('state', 'in', ['reclaiming', 'kept', 'released'])
      .execute();
    return undefined;
  }
}
