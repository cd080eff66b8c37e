import { isDeepStrictEqual } from 'node:util';
import { LostRace } from '../../catalog/entity-writes.js';
import { type NextSnapshot, type SnapshotChange, SnapshotWriter } from '../../formats/iceberg/files/snapshot-writer.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';
import type { TableUpdate } from '../../formats/iceberg/updates.js';
import type { Caller } from '../../model/caller.js';
import { conflict, hasType, messageOf } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { Storage } from '../../storage/storage.js';
import type { Log } from '../../support/log.js';
import type { InTransaction } from '../commits.js';
import type { Iceberg, LoadedTable } from '../iceberg.js';

export interface SnapshotCommitter {
  readonly iceberg: Iceberg;
  readonly storage: Storage;
  readonly log: Log;
}

interface SnapshotCommit extends SnapshotChange {
  /** Refuses the metadata that the snapshot would be added to, by throwing. It is called for each attempt. */
  check?(metadata: TableMetadata): Promise<void>;
  /** For a change that depends on what is in the table: gives the one to make, for each attempt. */
  revise?(metadata: TableMetadata): Promise<SnapshotChange>;
  /** Runs in the transaction that swaps the pointer, and refuses the commit by throwing. */
  readonly inTransaction?: InTransaction;
}

/** Removes files that this run wrote and no commit took up. One that stays is an orphan, and does no harm. */
export async function discard({ storage, log }: SnapshotCommitter, files: readonly string[]): Promise<void> {
  for (const file of files) {
    try {
      await storage.discardUnpublished(file);
    } catch (error) {
      log.warn({ file, error: messageOf(error) }, 'An unused file is left behind');
    }
  }
}

/**
 * Adds a snapshot to the main branch, on top of whatever has been committed since `table` was read. Throws
 * `PlanOutdated` if a file to remove has gone. Any failure but `unknown-outcome` leaves the table as it was.
 */
export async function commitSnapshot(
  context: SnapshotCommitter,
  caller: Caller,
  table: LoadedTable,
  commit: SnapshotCommit,
): Promise<NextSnapshot> {
  const { id, name } = table.entity;
  const writers: { readonly change: SnapshotChange; readonly writer: SnapshotWriter }[] = [];
  const writerOf = (change: SnapshotChange): SnapshotWriter => {
    const last = writers.at(-1);
    if (last && isDeepStrictEqual(last.change, change)) return last.writer;
    const writer = new SnapshotWriter(context.storage, change, { signal: caller.signal });
    writers.push({ change, writer });
    return writer;
  };
  const leftovers = (committed?: NextSnapshot): string[] =>
    writers.flatMap(({ writer }) => writer.leftovers(committed));
  let latest: { base: string; next: NextSnapshot } | undefined;
  const writeOn = async ({ entity, metadata, metadataLocation }: LoadedTable): Promise<NextSnapshot> => {
    caller.signal.throwIfAborted();
    if (entity.id !== id) throw conflict(`${formatName(name)} is now another table`);
    if (latest?.base !== metadataLocation) {
      await commit.check?.(metadata);
      const writer = writerOf((await commit.revise?.(metadata)) ?? commit);
      latest = { base: metadataLocation, next: await writer.write(metadata) };
    }
    return latest.next;
  };
  try {
    // Most manifests are written here, so that other commits wait only for what changes from now on.
    let next = await writeOn(await context.iceberg.tables.load(caller, name, 'write'));
    const plan = async (current: LoadedTable): Promise<readonly TableUpdate[]> => {
      next = await writeOn(current);
      return next.updates;
    };
    for (;;) {
      try {
        await context.iceberg.commitOnNewest(caller, name, plan, commit.inTransaction);
        break;
      } catch (error) {
        if (!(error instanceof LostRace)) throw error;
      }
    }
    await discard(context, leftovers(next));
    return next;
  } catch (error) {
    if (!hasType(error, 'unknown-outcome')) await discard(context, leftovers());
    throw error;
  }
}
