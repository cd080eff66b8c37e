// How the rest of the server hands files to the gate.

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Database, Transaction } from '../../db/database.js';
import { readRows } from '../../db/entity-rows.js';
import { readFlag } from '../../db/flags.js';
import type { Caller } from '../../model/caller.js';
import type { Table } from '../../model/entity.js';
import { conflict } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { FileLocator } from '../../storage/file-set.js';
import type { Storage } from '../../storage/storage.js';
import { backOff } from '../../support/back-off.js';
import { chunks } from '../../support/chunks.js';
import { giveWay } from '../../support/pacing.js';
import { plural } from '../../support/plural.js';
import type { TaskQueue } from '../../tasks/task-queue.js';
import type { Tasks } from '../../tasks/tasks.js';
import { isBelow } from '../overlaps.js';
import { DELETE_TASK } from '../reclaimer.js';
import {
  type Deletion,
  type DeletionReason,
  type DeletionResult,
  FILES_PER_BATCH,
  insertFiles,
  NOTHING,
  type QueuedFile,
  readDeletion,
  totalsOf,
} from './queue.js';

interface Services {
  readonly db: Database;
  readonly storage: Storage;
  readonly tasks: Tasks;
}

interface QueueOptions {
  readonly delay?: number;
  /** The same transaction has committed a version of the table that needs none of the files. It saves reading that one. */
  readonly withCommit?: boolean;
}

/** Files that are to go. It deletes nothing until it is queued, and one that never is goes away by itself. */
export class Draft {
  readonly id = randomUUID();
  readonly #db: Database;
  readonly #queue: TaskQueue<null>;
  readonly #locator: FileLocator;
  readonly #table: Table;
  readonly #fields: Pick<Deletion, 'id' | 'reason' | 'table_id' | 'table_version' | 'requested_by'>;
  /** Less than a batch. It is written with the queueing, so that a small deletion costs no transaction of its own. */
  readonly #unwritten: QueuedFile[] = [];
  #stored: Promise<unknown> | undefined;

  constructor({ db, storage, tasks }: Services, caller: Caller, table: Table, reason: DeletionReason) {
    this.#db = db;
    this.#queue = tasks.queue(DELETE_TASK);
    this.#locator = new FileLocator(storage);
    this.#table = table;
    this.#fields = {
      id: this.id,
      reason,
      table_id: table.id,
      table_version: table.version,
      requested_by: caller.principal,
    };
  }

  /** Call it outside any transaction. Files go in this order, and those on a storage that we do not know are left out. */
  async add(files: readonly QueuedFile[]): Promise<void> {
    for (const some of chunks(files, FILES_PER_BATCH)) {
      const located = await this.#locator.locate(some.map(({ location }) => location));
      for (const [i, location] of located.entries()) if (location) this.#unwritten.push({ ...some[i], location });
      await this.#writeFullBatch();
    }
  }

  /** Resolved directories, to add after their files. On local storage, one goes only if it holds no file by then. */
  async addFolders(folders: readonly string[]): Promise<void> {
    for (const some of chunks(folders, FILES_PER_BATCH)) {
      this.#unwritten.push(...some.map((folder) => ({ location: `${folder}/`, size: 0 })));
      await this.#writeFullBatch();
    }
  }

  /** For a live table. Call it in the transaction that makes the files needless. */
  async queue(tx: Transaction, { delay, withCommit }: QueueOptions = {}): Promise<void> {
    const { id, version, name } = this.#table;
    const [row] = await readRows(tx, [id]);
    // A commit goes by name, and another table may have taken that name.
    if (row?.drop_id !== null || (withCommit && row.version === version))
      throw conflict(`${formatName(name)} has been replaced`);
    const table_version = withCommit && row.version === version + 1 ? row.version : version;
    if (await this.#publish(tx, { table_version })) await this.#queue.enqueue(tx, null, { key: this.id, delay });
  }

  /** For a purge: these are the files that the reclaim of an adopted location may delete. */
  async attachTo(tx: Transaction, ledgerRowId: string): Promise<void> {
    await this.#publish(tx, { ledger_id: ledgerRowId });
  }

  async #writeFullBatch(): Promise<void> {
    if (this.#unwritten.length < FILES_PER_BATCH) return;
    const batch = this.#unwritten.splice(0);
    this.#stored ??= this.#db.sql
      .insertInto('deletions')
      .values({ ...this.#fields, state: 'draft', changed_at: Date.now() })
      .execute();
    await this.#stored;
    await insertFiles(this.#db, this.id, batch);
    // SQLite answers without I/O, so a long list would otherwise keep requests waiting.
    await giveWay();
  }

  /** Returns false if there are no files. A transaction may run twice, so this changes nothing in memory. */
  async #publish(tx: Transaction, fields: Partial<Deletion>): Promise<boolean> {
    const queued = { ...fields, state: 'queued', changed_at: Date.now() } as const;
    if (this.#stored) {
      const draft = tx.sql.updateTable('deletions').where('id', '=', this.id).where('state', '=', 'draft');
      if (!(await draft.set(queued).returning('id').executeTakeFirst()))
        throw conflict('Listing the files took over a day. Try again');
    } else {
      if (this.#unwritten.length === 0) return false;
      await tx.sql
        .insertInto('deletions')
        .values({ ...this.#fields, ...queued })
        .execute();
    }
    await insertFiles(tx, this.id, this.#unwritten);
    return true;
  }
}

/** Answers with those of a batch's files that their own table has come to need again. */
type Guard = (deletion: Pick<Deletion, 'id' | 'table_id'>, files: readonly string[]) => Promise<ReadonlySet<string>>;

/** Their files are those of partitions, which may have been added again since. */
type GuardedReason = 'retention' | 'partition-drop';

export class Deletions {
  /** For needs that a table's format cannot tell, such as those of its partitions. The gate asks at each batch. */
  readonly guards = new Map<GuardedReason, Guard>();
  readonly #services: Services;
  readonly #queue: TaskQueue<null>;

  constructor(services: Services) {
    this.#services = services;
    this.#queue = services.tasks.queue(DELETE_TASK);
  }

  /** `table` is the version in which the files were found to be needless. The gate keeps what later ones take up. */
  draft(caller: Caller, table: Table, reason: DeletionReason): Draft {
    return new Draft(this.#services, caller, table, reason);
  }

  /** Returns once a deletion has ended, or with the reason why it is held up. It then goes on by itself. */
  async wait(id: string, signal: AbortSignal): Promise<DeletionResult & { readonly heldUp?: string }> {
    const { db } = this.#services;
    for (let attempt = 0; ; attempt++) {
      await sleep(backOff(attempt / 3, 2, 500, 0), undefined, { signal });
      const deletion = await readDeletion(db, 'id', id);
      if (!deletion) return NOTHING;
      const { result, state } = deletion;
      const outcome = totalsOf(deletion);
      if (state === 'ended') return outcome;
      const heldUp = result ? `other tables need ${plural(outcome.spared, 'file')}` : await this.#obstacle(deletion);
      if (heldUp) return { ...outcome, heldUp };
    }
  }

  /** The first of some resolved directories in which a live table has files that are still to go for this reason. */
  async firstPendingIn(
    tableId: number,
    reason: DeletionReason,
    folders: Iterable<string>,
  ): Promise<string | undefined> {
    const pending = this.#services.db.sql
      .selectFrom('deletions')
      .select('deletions.id')
      .where('table_id', '=', tableId)
      .where('reason', '=', reason)
      .where('state', 'in', ['queued', 'begun'])
      .limit(1);
    if (!(await pending.executeTakeFirst())) return undefined;
    const files = pending.innerJoin('deletion_files', 'deletion_id', 'deletions.id');
    for (const folder of folders) {
      if (await files.where(isBelow('location', folder)).executeTakeFirst()) return folder;
      await giveWay();
    }
    return undefined;
  }

  /** Those of a batch's files that its guard keeps. A guard that was never set up stops the deletion. */
  async guarded(deletion: Deletion, files: readonly string[]): Promise<ReadonlySet<string>> {
    if (deletion.reason !== 'retention' && deletion.reason !== 'partition-drop') return new Set();
    const guard = this.guards.get(deletion.reason);
    if (!guard) throw new Error(`Deletions for ${deletion.reason} have no guard`);
    return guard(deletion, files);
  }

  /** Withdraws a deletion. Returns false if it has begun. */
  async cancel(tx: Transaction, id: string): Promise<boolean> {
    const waiting = tx.sql.updateTable('deletions').where('id', '=', id).where('state', '=', 'queued');
    if (!(await waiting.set({ state: 'ended', changed_at: 0 }).returning('id').executeTakeFirst())) return false;
    await this.#queue.cancel(tx, id);
    return true;
  }

  /** Tries a live table's deletions that have begun again now. With `force`, borrowed files go too. Returns how many. */
  async hurry(tx: Transaction, tableId: number, force: boolean): Promise<number> {
    const begun = await tx.sql
      .updateTable('deletions')
      .set({ waits_for: null, ...(force && { forced: 1 }) })
      .where('table_id', '=', tableId)
      .where('ledger_id', 'is', null)
      .where('state', '=', 'begun')
      .returning('id')
      .execute();
    for (const { id } of begun) await this.#queue.enqueue(tx, null, { key: id });
    return begun.length;
  }

  async #obstacle({ id, table_id }: Deletion): Promise<string | undefined> {
    const { db } = this.#services;
    const status = (await this.#queue.status([id])).get(id);
    if (status?.lastError) return status.lastError;
    if ((await readFlag(db, 'deletions-paused')) !== undefined) return 'deletions are paused';
    const [table] = await readRows(db, [table_id ?? 0]);
    return table?.drop_id === null ? undefined : 'the table has been dropped';
  }
}
