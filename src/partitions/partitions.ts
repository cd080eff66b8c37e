import type { Action } from '../access/authorize.js';
import type { TableLocks } from '../catalog/locks/table-locks.js';
import { record } from '../events/record.js';
import { LockLostError } from '../locks/errors.js';
import type { Caller } from '../model/caller.js';
import { LakewardenError } from '../model/errors.js';
import type { Name } from '../model/names.js';
import { chunks } from '../support/chunks.js';
import { pacer } from '../support/pacing.js';
import { DroppedFiles, neededByPartitions } from './dropped-files.js';
import { listPage, toPartition } from './listing.js';
import { type ManagedTable, requireManaged } from './managed.js';
import { Registrar, type RegistrarServices } from './registrar.js';
import { addPartitions, completeValues, dropPartitions, firstNames, markPartitionsDone } from './registration.js';
import { Repair } from './repair/repair.js';
import { scanRows } from './scanning.js';
import { sortKeyOf } from './spec.js';
import { BATCH_SIZE, findPartitions, forgetPartitions, readIdentities, readPartitions } from './store.js';
import type { Partition, PartitionSpec, Partitions } from './types.js';

interface Changed {
  /** The first `MAX_LISTED` names of those that changed. */
  partitions: string[];
  /** The first one as the request gave it. */
  first?: PartitionSpec | string;
}

declare module '../events/record.js' {
  interface EventDetails {
    'partition.add': Changed & { created: number; existed: number };
    'partition.drop': Changed & { dropped: number };
    'partition.alter': Changed & { altered: number };
    'partition.rename': { from: string; to: string };
    'partition.mark-done': Changed & { marked: number };
  }
}

interface PartitionDependencies extends RegistrarServices {
  readonly tableLocks: TableLocks;
}

const LOCK_WAIT = 10_000;
/** One request is one transaction, which other writers wait for. */
const MAX_SPECS = 100_000;

export function createPartitions(services: PartitionDependencies): Partitions {
  const { db, storage, catalog, tableLocks } = services;
  catalog.drops.onForget((tableIds) => forgetPartitions(db, tableIds));
  catalog.deletions.guards.set('partition-drop', ({ table_id }, files) =>
    neededByPartitions(services, table_id ?? 0, files),
  );

  async function resolve(
    caller: Caller,
    name: Name,
    action: Action,
    specs: readonly unknown[] = [],
  ): Promise<ManagedTable> {
    if (specs.length > MAX_SPECS) {
      throw new LakewardenError(
        'too-large',
        `One request may name at most ${MAX_SPECS} partitions, not ${specs.length}`,
      );
    }
    return requireManaged(await catalog.entities.resolveTable(caller, name, action));
  }

  const registrar = async (caller: Caller, name: Name, drafts?: readonly unknown[]): Promise<Registrar> =>
    Registrar.open(services, caller, await resolve(caller, name, 'write', drafts));

  return {
    async list(caller, name, options = {}) {
      return listPage(db, await resolve(caller, name, 'read'), options, caller.signal);
    },

    async *scan(caller, name, options = {}) {
      const table = await resolve(caller, name, 'read');
      for await (const rows of scanRows(db, readPartitions, table, options, caller.signal)) {
        yield rows.map((row) => toPartition(table, row));
      }
    },

    async *scanNames(caller, name, options = {}) {
      const table = await resolve(caller, name, 'read');
      for await (const rows of scanRows(db, readIdentities, table, options, caller.signal)) {
        yield rows.map((row) => row.name);
      }
    },

    async get(caller, name, specs) {
      const table = await resolve(caller, name, 'read', specs);
      const pause = pacer(caller.signal);
      const found: Partition[] = [];
      for (const some of chunks(specs, BATCH_SIZE)) {
        const keys = some.flatMap((spec) => sortKeyOf(table.scheme, completeValues(table, spec)) ?? []);
        const stored = await findPartitions(db, table.id, keys);
        found.push(...keys.flatMap((key) => stored.get(key) ?? []).map((row) => toPartition(table, row)));
        await pause();
      }
      return found;
    },

    async add(caller, name, specs, options = {}) {
      const table = await resolve(caller, name, 'write', specs);
      const root = await storage.resolve(table.location);
      const overQuota = await services.catalog.quotas.refusal(table);
      return db.transaction(async (tx) => {
        const { created, existed } = await addPartitions(tx, table, root, specs, options);
        if (overQuota && created.length > 0) throw overQuota;
        await record(tx, {
          caller,
          action: 'partition.add',
          subject: table,
          detail: {
            created: created.length,
            existed: existed.length,
            first: specs[0],
            partitions: firstNames(table, created),
          },
        });
        return { created, existed };
      });
    },

    register: async (caller, name, drafts, options = {}) =>
      (await registrar(caller, name, drafts)).register(drafts, options),
    registerAll: async (caller, name, batches) => (await registrar(caller, name)).registerAll(batches),
    alter: async (caller, name, drafts) => (await registrar(caller, name, drafts)).alter(drafts),
    rename: async (caller, name, from, to) => (await registrar(caller, name)).rename(from, to),

    async drop(caller, name, specs, options = {}) {
      const table = await resolve(caller, name, 'write', specs);
      const files = options.deleteFiles ? await DroppedFiles.list(services, caller, table, specs) : undefined;
      const outcome = await db.transaction(async (tx) => {
        await files?.queue(tx);
        const { dropped, missing, count, names } = await dropPartitions(tx, table, specs, {
          ...options,
          signal: caller.signal,
        });
        await record(tx, {
          caller,
          action: 'partition.drop',
          subject: table,
          detail: { dropped: count, first: dropped[0], partitions: names },
        });
        return { dropped, missing };
      });
      await files?.wait(caller.signal);
      return outcome;
    },

    async markDone(caller, name, specs) {
      const table = await resolve(caller, name, 'write', specs);
      await db.transaction(async (tx) => {
        await markPartitionsDone(tx, table, specs);
        await record(tx, {
          caller,
          action: 'partition.mark-done',
          subject: table,
          detail: { marked: specs.length, first: specs[0], partitions: firstNames(table, specs) },
        });
      });
    },

    async repair(caller, name, options = {}) {
      const dryRun = options.dryRun ?? true;
      const find = async (): Promise<ManagedTable> =>
        requireManaged(
          await catalog.entities.resolveTable(caller, name, dryRun ? 'read' : 'write', { id: options.id }),
        );
      const table = await find();
      if (dryRun || options.lockHeld) return new Repair(db, storage, caller, table, options).run();
      const hold = { purpose: 'partition repair', waitMs: options.lockWaitMs ?? LOCK_WAIT };
      let repair: Repair | undefined;
      try {
        return await tableLocks.hold(caller, name, hold, async ({ signal, warnings }) => {
          // During the wait, the name may have passed to another table.
          repair = new Repair(db, storage, { ...caller, signal }, await find(), options);
          const result = await repair.run();
          return { ...result, warnings: [...warnings, ...result.warnings] };
        });
      } catch (error) {
        if (!(error instanceof LockLostError && repair?.mayHaveChanged)) throw error;
        // As a conflict, it would say that nothing was changed.
        const message = `${error.message}. Some changes may have been applied. Run the repair again to finish`;
        throw new LakewardenError('unknown-outcome', message, { cause: error });
      }
    },
  };
}
