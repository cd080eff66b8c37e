// Takes deletions from the queue, and brings their files to the gate in batches.

import { readRows } from '../../db/entity-rows.js';
import { readFlag } from '../../db/flags.js';
import { blocksDeletion } from '../../model/entity.js';
import { conflict } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { liesBelow } from '../../storage/file-set.js';
import type { Task, TaskOutcome } from '../../tasks/task.js';
import { DELETE_TASK, type Reclaimer } from '../reclaimer.js';
import { contextOf, hasFilesToDelete, type LedgerContext, type LedgerRow, liveRowsOfTable } from '../rows.js';
import { beginDeleting, finishDeleting, markUncertain, subjectOf } from '../transitions.js';
import { Gate, type GateServices, readLiveTable, type Turn } from './gate.js';
import {
  begin,
  type Deletion,
  deletionOfRow,
  finishBatch,
  listedFiles,
  type QueuedFile,
  readDeletion,
  report,
  type Subject,
} from './queue.js';

/** Holds a dropped table's lock around `work`, or throws an error that says who has it. */
export type ReclaimLock = <T>(
  table: LedgerContext & { readonly allocationId: string; readonly tableId: number | null; readonly location: string },
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
) => Promise<T>;

export interface WorkerServices extends GateServices {
  readonly reclaimer: Reclaimer;
  readonly lock: ReclaimLock;
}

/** How long one deletion runs before it lets waiting ones through. */
const TIME_SLICE = 250;
/** A listing that finds nothing to delete proves that a location is done. Someone may be writing there still. */
const MAX_PASSES = 5;
const WHILE_DROPPED = 10 * 60_000;

/** How many files were spared, or `yielded` if the deletion stopped early to let others through. */
type Progress = number | 'yielded';

export class DeletionWorker {
  readonly #services: WorkerServices;
  readonly #gate: Gate;

  constructor(services: WorkerServices) {
    this.#services = services;
    this.#gate = new Gate(services);
  }

  /** Deletes all of a dropped table's own location, or the files that were proven to be the table's in an adopted one. */
  async reclaim(task: Task<null>, found: LedgerRow): Promise<TaskOutcome> {
    const { db, reclaimer, lock } = this.#services;
    const row = found.state === 'restorable' ? await db.transaction((tx) => beginDeleting(tx, found.id, task)) : found;
    if (row?.state !== 'reclaiming') return undefined;
    if (task.takenOver) await markUncertain(db, row.id);

    if (hasFilesToDelete(row)) {
      const stamp = await this.#waitsFor([row], await readDeletion(db, 'ledger_id', row.id));
      if (stamp.unchanged) return this.#later();
      const context = contextOf(row);
      const work = (signal: AbortSignal): Promise<Progress> => this.#empty({ task, row, signal });
      // An abandoned location never had a table, so nobody can hold its lock.
      const table = context.dropped && {
        ...context,
        allocationId: row.id,
        tableId: row.table_id,
        location: context.dropped.location,
      };
      const spared = await (table ? lock(table, task.signal, work) : work(task.signal));
      if (spared === 'yielded') return { runAgainIn: 0 };
      if (spared > 0) return this.#wait((await deletionOfRow(db, row)).id, subjectOf(row), spared, stamp.now);
    }
    await db.transaction((tx) => finishDeleting(tx, reclaimer, row, task));
    return undefined;
  }

  /** Deletes files that a live table no longer needs. */
  async deleteListed(task: Task<null>): Promise<TaskOutcome> {
    const { db, log } = this.#services;
    const queued = await readDeletion(db, 'id', task.key);
    if (!queued || queued.state === 'ended') return undefined;
    const table = await readLiveTable(db, queued.table_id);
    // While it can be restored its record stays. After that, its files go or stay with its locations.
    if (!table && (await readRows(db, [queued.table_id ?? 0])).length > 0) return { runAgainIn: WHILE_DROPPED };
    const deletion = await begin(db, task.key);
    if (!deletion) return undefined;
    const subject = { table: table ?? 'a dropped table' };
    if (table && blocksDeletion(table)) {
      log.warn(
        { table: formatName(table.name) },
        'gc.enabled=false was set after files were queued for deletion, so they are kept',
      );
    } else if (table) {
      const rows = await liveRowsOfTable(db, table.id);
      const stamp = await this.#waitsFor(rows, deletion);
      if (stamp.unchanged) return this.#later();
      const spared = await this.#inSlices(listedFiles(db, deletion.id), async (files) => {
        let left = files;
        let count = 0;
        for (const row of rows) {
          const isHere = ({ location }: QueuedFile): boolean => liesBelow(row.resolved ?? '', location);
          const here = left.filter(isHere);
          left = left.filter((file) => !isHere(file));
          if (here.length > 0)
            count += await this.#gate.deleteBatch({ task, row, signal: task.signal }, deletion, here);
        }
        const outside = left.map(({ id }) => id);
        if (outside.length > 0)
          await db.transaction((tx) =>
            finishBatch(tx, deletion.id, { files: 0, bytes: 0, kept: outside.length }, outside),
          );
        return count;
      });
      if (spared === 'yielded') return { runAgainIn: 0 };
      if (spared > 0) return this.#wait(deletion.id, subject, spared, stamp.now);
    }
    await db.transaction(async (tx) => {
      await task.confirm(tx);
      await report(tx, deletion.id, subject);
    });
    return undefined;
  }

  async #empty(turn: Turn): Promise<Progress> {
    const { db, storage } = this.#services;
    const { row, signal } = turn;
    const resolved = await this.#gate.check(turn);
    let deletion = row.owned ? undefined : await deletionOfRow(db, row);
    let spared: Progress = 0;
    const send = async (files: readonly QueuedFile[]): Promise<number> => {
      deletion ??= await deletionOfRow(db, row);
      return this.#gate.deleteBatch(turn, deletion, files);
    };
    if (deletion) spared = await this.#inSlices(listedFiles(db, deletion.id), send);
    for (let pass = 1; row.owned; pass++) {
      if (pass > MAX_PASSES) throw conflict(`New files keep appearing in ${resolved}. Stop whatever writes there`);
      let found = 0;
      spared = await this.#inSlices(storage.walk(resolved, { signal }), (files) => {
        found += files.length;
        // All of an owned location goes, so it does not matter when a file was written.
        return send(files.map(({ location, size }) => ({ location, size })));
      });
      if (spared === 'yielded' || spared === found) break;
    }
    if (spared === 0) await this.#gate.removeFolders(turn);
    return spared;
  }

  /**
   * Sends batches until another deletion is due and this one has had its time. That time counts from the first batch
   * that deleted something: borrowed files are listed again at each turn, and could otherwise use up every turn.
   */
  async #inSlices<File>(batches: AsyncIterable<File[]>, send: (files: File[]) => Promise<number>): Promise<Progress> {
    const { db, tasks } = this.#services;
    let spared = 0;
    let since: number | undefined;
    for await (const files of batches) {
      if ((await readFlag(db, 'deletions-paused')) !== undefined) return 'yielded';
      const started = performance.now();
      if (since !== undefined && started - since > TIME_SLICE && (await tasks.queue(DELETE_TASK).hasDue()))
        return 'yielded';
      const count = files.length > 0 ? await send(files) : 0;
      if (count < files.length) since ??= started;
      spared += count;
    }
    return spared;
  }

  /** The borrowers' stamp now, and whether it is the one that the deletion has been waiting with. */
  async #waitsFor(
    rows: readonly LedgerRow[],
    deletion: Deletion | undefined,
  ): Promise<{ now: string | null; unchanged: boolean }> {
    if (!deletion?.result || deletion.forced) return { now: null, unchanged: false };
    const stamps = [];
    for (const { table_id, resolved } of rows) {
      stamps.push(...(await this.#services.references.remainingBorrowers({ table_id, resolved: resolved ?? '' })));
    }
    const now = stamps.length > 0 ? JSON.stringify(stamps) : null;
    return { now, unchanged: now !== null && now === deletion.waits_for };
  }

  /** `stamp` is from before the files were listed, so that a borrower who lets go meanwhile is not missed. */
  async #wait(id: string, subject: Subject, spared: number, stamp: string | null): Promise<TaskOutcome> {
    await this.#services.db.transaction((tx) => report(tx, id, subject, { spared, stamp }));
    return this.#later();
  }

  #later(): TaskOutcome {
    return { runAgainIn: this.#services.tasks.settings.maxBackoff };
  }
}
