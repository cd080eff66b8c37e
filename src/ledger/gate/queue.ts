// The durable queue of deletions. A deletion has a list of files, or stands for all of a dropped table's own location.
import { randomUUID } from 'node:crypto';
import { type Generated, type Selectable, sql } from 'kysely';
import type { Queryable, Transaction } from '../../db/database.js';
import { record } from '../../events/record.js';
import { systemCaller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import type { LedgerRow } from '../rows.js';

export type DeletionReason =
  'drop' | 'abandoned-create' | 'expiry' | 'old-metadata' | 'orphans' | 'retention' | 'partition-drop';

interface DeletionsTable {
  id: string;
  /** A `draft` is still being listed, and deletes nothing. A `queued` one can be cancelled until it has `begun`. */
  state: 'draft' | 'queued' | 'begun' | 'ended';
  reason: DeletionReason;
  table_id: number | null;
  /** A version of the live table that is known to need none of the files. */
  table_version: number | null;
  /** The location that is being reclaimed. Null for files of a live table, whose task has this row's id as its key. */
  ledger_id: string | null;
  requested_by: string | null;
  /** An administrator has said that other tables' needs do not count. */
  forced: Generated<number>;
  /** Deleted since the last event. */
  files: Generated<number>;
  bytes: Generated<number>;
  /** Taken off the list since the last event, and left in place. */
  kept: Generated<number>;
  /** JSON of the `DeletionResult` up to the last event. */
  result: string | null;
  /** While only borrowed files are left: their borrowers' stamps. Nothing is listed again until one differs. */
  waits_for: string | null;
  changed_at: number;
}

declare module '../../db/tables.js' {
  interface Tables {
    deletions: DeletionsTable;
    deletion_files: {
      id: Generated<number>;
      deletion_id: string;
      location: string;
      size: number | null;
      modified_at: number | null;
    };
  }
}

declare module '../../events/record.js' {
  interface EventDetails {
    /** What went since the deletion's last event. A provider that deletes by itself gives no counts. */
    'files.delete': Partial<DeletionResult> & {
      reason: DeletionReason;
      location?: string;
      requestedBy?: string;
      forced?: true;
      byProvider?: string;
    };
  }
}

export type Deletion = Selectable<DeletionsTable>;

export interface QueuedFile {
  readonly location: string;
  /** Looked up before the deletion, if it is not known. */
  readonly size?: number;
  /** When it was listed. A file of this name that was written later is another file, and is kept. */
  readonly modifiedAt?: number;
}

export interface DeletionResult {
  readonly files: number;
  readonly bytes: number;
  /** Files that other tables need. They stay queued. */
  readonly spared: number;
  /** Files that may not go after all, such as those that the table has taken up again. */
  readonly kept: number;
}

export const NOTHING: DeletionResult = { files: 0, bytes: 0, spared: 0, kept: 0 };
export const FILES_PER_BATCH = 1000;

export function readDeletion(db: Queryable, key: 'id' | 'ledger_id', value: string): Promise<Deletion | undefined> {
  return db.sql.selectFrom('deletions').selectAll().where(key, '=', value).executeTakeFirst();
}

/** The deletion that reclaims a location. That of an owned one is made only now, since most drops never need it. */
export async function deletionOfRow(db: Queryable, row: LedgerRow): Promise<Deletion> {
  const reason = row.reason === 'abandoned' ? 'abandoned-create' : 'drop';
  const link = { ledger_id: row.id, table_id: row.table_id, requested_by: row.ended_by };
  return db.sql
    .insertInto('deletions')
    .values({ id: randomUUID(), state: 'queued', reason, changed_at: Date.now(), ...link })
    .onConflict((clash) =>
      clash.column('ledger_id').where('ledger_id', 'is not', null).doUpdateSet({ changed_at: Date.now() }),
    )
    .returningAll()
    .executeTakeFirstOrThrow();
}

export async function insertFiles(db: Queryable, id: string, files: readonly QueuedFile[]): Promise<void> {
  if (files.length === 0) return;
  // One parameter for all rows: building a statement of 4,000 would cost more than running it.
  const rows = JSON.stringify(files.map(({ location, size, modifiedAt }) => [location, size, modifiedAt]));
  const values =
    db.dialect === 'sqlite'
      ? sql`select ${id}, value ->> 0, value ->> 1, value ->> 2 from json_each(${rows})`
      : sql`select ${id}::text, value ->> 0, (value ->> 1)::bigint, (value ->> 2)::bigint from json_array_elements(${rows}::json)`;
  await sql`insert into deletion_files (deletion_id, location, size, modified_at) ${values}`.execute(db.sql);
}

type ListedFile = QueuedFile & { readonly id: number };

/** A deletion's files in the order in which they were added. */
export async function* listedFiles(db: Queryable, id: string): AsyncIterable<ListedFile[]> {
  const query = db.sql
    .selectFrom('deletion_files')
    .selectAll()
    .where('deletion_id', '=', id)
    .orderBy('id')
    .limit(FILES_PER_BATCH);
  for (let after = 0; ; ) {
    const rows = await query.where('id', '>', after).execute();
    const last = rows.at(-1);
    if (!last) return;
    yield rows.map((row) => ({
      id: row.id,
      location: row.location,
      size: row.size ?? undefined,
      modifiedAt: row.modified_at ?? undefined,
    }));
    after = last.id;
  }
}

/** Counts what a batch did, and takes off the list the files that are dealt with. */
export async function finishBatch(
  tx: Transaction,
  id: string,
  { files, bytes, kept }: Omit<DeletionResult, 'spared'>,
  finished: readonly number[],
): Promise<void> {
  await tx.sql
    .updateTable('deletions')
    .set({ files: sql`files + ${files}`, bytes: sql`bytes + ${bytes}`, kept: sql`kept + ${kept}` })
    .where('id', '=', id)
    .execute();
  if (finished.length > 0) await tx.sql.deleteFrom('deletion_files').where('id', 'in', finished).execute();
}

/** All that a deletion has done so far. */
export function totalsOf({ files, bytes, kept, result }: Deletion): DeletionResult {
  const earlier: DeletionResult = result ? JSON.parse(result) : NOTHING;
  return {
    files: earlier.files + files,
    bytes: earlier.bytes + bytes,
    kept: earlier.kept + kept,
    spared: earlier.spared,
  };
}

/** What the gate's event is about. */
export interface Subject {
  readonly table: Pick<Entity, 'id' | 'name'> | string;
  readonly location?: string;
}

/** Records what has been deleted since the last event. With `waiting`, the deletion stays for the files that it spared. */
export async function report(
  tx: Transaction,
  id: string,
  { table, location }: Subject,
  waiting?: { readonly spared: number; readonly stamp: string | null },
): Promise<void> {
  const deletion = await readDeletion(tx, 'id', id);
  if (!deletion) return;
  const { reason, files, bytes, kept, forced } = deletion;
  const spared = waiting?.spared ?? 0;
  const result: DeletionResult = { ...totalsOf(deletion), spared };
  const state = waiting ? { waits_for: waiting.stamp } : ({ state: 'ended', ledger_id: null } as const);
  const reset = { files: 0, bytes: 0, kept: 0, result: JSON.stringify(result), changed_at: Date.now() };
  await tx.sql
    .updateTable('deletions')
    .set({ ...reset, ...state })
    .where('id', '=', id)
    .execute();
  if (files === 0) return;
  const detail = {
    reason,
    location,
    files,
    bytes,
    kept,
    spared,
    requestedBy: deletion.requested_by ?? undefined,
    forced: forced === 1 || undefined,
  };
  await record(tx, { caller: systemCaller(id), action: 'files.delete', subject: table, detail });
}

/** From here on the deletion cannot be cancelled. Undefined if it has been. */
export function begin(db: Queryable, id: string): Promise<Deletion | undefined> {
  const open = db.sql.updateTable('deletions').where('id', '=', id).where('state', 'in', ['queued', 'begun']);
  return open.set({ state: 'begun' }).returningAll().executeTakeFirst();
}

const DRAFT_LIFETIME = 86_400_000;
/** Whoever asked for a deletion may still come for its result. */
const RESULT_LIFETIME = 3_600_000;

/** Removes some of the deletions that have ended, or were never queued. Returns whether there were any. */
export async function removeEndedDeletions(db: Queryable): Promise<boolean> {
  const now = Date.now();
  const stale = db.sql
    .updateTable('deletions')
    .where('state', '=', 'draft')
    .where('changed_at', '<', now - DRAFT_LIFETIME);
  await stale.set({ state: 'ended' }).execute();
  const ended = db.sql
    .selectFrom('deletions')
    .select('id')
    .where('state', '=', 'ended')
    .where('changed_at', '<', now - RESULT_LIFETIME);
  const ids = (await ended.limit(100).execute()).map(({ id }) => id);
  if (ids.length === 0) return false;
  const some = db.sql.selectFrom('deletion_files').select('id').where('deletion_id', 'in', ids).limit(FILES_PER_BATCH);
  const { numDeletedRows } = await db.sql
    .deleteFrom('deletion_files')
    .where('id', 'in', some)
    .executeTakeFirstOrThrow();
  if (numDeletedRows < FILES_PER_BATCH) await db.sql.deleteFrom('deletions').where('id', 'in', ids).execute();
  return true;
}
