import { randomUUID } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { sql } from 'kysely';
import type { Transaction } from '../db/database.js';
import { holdAgainstDrop, toEntity } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import { retentionOf } from '../ledger/retention.js';
import { type LedgerRow, rowsOfTable } from '../ledger/rows.js';
import { deletedIn } from '../ledger/search.js';
import { markDropped } from '../ledger/transitions.js';
import type { Caller } from '../model/caller.js';
import { type Entity, enclosing, isTable, type Table } from '../model/entity.js';
import { LakewardenError } from '../model/errors.js';
import { formatName, isRelation, type Name } from '../model/names.js';
import { isTrue } from '../model/properties.js';
import type { TaskQueue } from '../tasks/task-queue.js';
import {
  type FileMode,
  type KeepReason,
  NO_PROOF,
  type OutsideFiles,
  type Proof,
  provePurge,
  reasonToKeep,
} from './drop-plan.js';
import type { Expected } from './entities.js';
import { LostRace, retryLostRaces } from './entity-writes.js';
import { type ForgetHook, forgetDropped } from './forget.js';
import type { CatalogServices } from './services.js';

export interface DropOptions extends Expected {
  /** `auto` unless given. In a cascade, `purge` reaches only owned locations of tables that are not external. */
  readonly files?: FileMode;
  /** Skips the catalog's `drop-retention`. */
  readonly now?: boolean;
  /** Drops a metalake, catalog or schema with all that is in it. With `formats`, other tables refuse the drop. */
  readonly cascade?: boolean;
}

export interface DroppedLocation extends Pick<LedgerRow, 'id' | 'table_id' | 'resolved'> {
  readonly table: Name;
  readonly location: string;
  /** Undefined when the files are to be deleted. */
  readonly keptBecause: KeepReason | undefined;
  /** Until then the table can be restored. */
  readonly dueAt: number;
}

export interface DropResult {
  readonly dropId: string;
  /** As it was. */
  readonly entity: Entity;
  readonly locations: readonly DroppedLocation[];
  readonly outside: OutsideFiles;
}

interface Drop {
  readonly id: string;
  readonly at: number;
  readonly caller: Caller;
  readonly options: DropOptions;
  readonly proof: Proof;
}

/** Takes entities out of the catalog, and schedules the reclaim of their storage in the same transaction. */
export class Drops {
  readonly #services: CatalogServices;
  readonly #forget: TaskQueue<null>;
  readonly #forgetHooks: ForgetHook[] = [];

  constructor(services: CatalogServices) {
    this.#services = services;
    this.#forget = services.tasks.register<null>({
      name: 'entity.forget',
      concurrency: 1,
      deletes: true,
      run: (task) => forgetDropped(services.db, task.key, this.#forgetHooks),
    });
  }

  /** For a feature that keeps too many rows for a table to delete them along with its record. */
  onForget(hook: ForgetHook): void {
    this.#forgetHooks.push(hook);
  }

  /** Drops anything. A missing entity is `not-found`, and one with children is `not-empty` without `cascade`. */
  drop(caller: Caller, name: Name, options: DropOptions = {}): Promise<DropResult> {
    return retryLostRaces(async () => {
      const action = isRelation(name.kind) ? 'write' : 'admin';
      const entity = await this.#services.entities.resolve(caller, name, action, options);
      const dropIn = await this.prepare(caller, entity, options);
      this.#services.db.reserve?.makeRoom();
      const result = await this.#services.db.transaction(dropIn);
      await this.#services.reclaimer.settle(result.dropId);
      return result;
    });
  }

  /** The locations of a drop whose files are gone by now. */
  deleted({ dropId }: DropResult): Promise<Set<string>> {
    return deletedIn(this.#services.db, dropId);
  }

  /** Does the reading that a drop needs, and returns the drop itself, to be run in a transaction. */
  async prepare(
    caller: Caller,
    entity: Entity,
    options: DropOptions,
  ): Promise<(tx: Transaction) => Promise<DropResult>> {
    const purged = options.files === 'purge' && isTable(entity);
    const proof = purged ? await provePurge(this.#services, caller, entity) : NO_PROOF;
    return (tx) => this.#drop(tx, entity, { id: randomUUID(), at: Date.now(), caller, options, proof });
  }

  async #drop(tx: Transaction, entity: Entity, drop: Drop): Promise<DropResult> {
    if (entity.parent) await holdAgainstDrop(tx, entity.parent);
    const mark = tx.sql
      .updateTable('entities')
      .set({ drop_id: drop.id, dropped_by: drop.caller.principal, dropped_at: drop.at, version: sql`version + 1` })
      .where('drop_id', 'is', null)
      .returningAll();
    // What happens to the files was decided on this version.
    if (!(await mark.where('id', '=', entity.id).where('version', '=', entity.version).executeTakeFirst())) {
      throw new LostRace(entity);
    }

    const locations: DroppedLocation[] = [];
    const dropped = [entity];
    for (const [i, next] of dropped.entries()) {
      // SQLite answers without I/O, so a long cascade would otherwise keep even reads waiting.
      if (i % 100 === 99) await setImmediate();
      if (isTable(next)) {
        locations.push(...(await this.#endLocations(tx, next, drop, next !== entity)));
        continue;
      }
      if (!drop.options.cascade) await refuseIfNotEmpty(tx, next);
      for (const row of await mark.where('parent_id', '=', next.id).execute()) {
        if (row.format && drop.options.formats?.includes(row.format) === false)
          throw notEmpty(entity, `the ${row.format} ${row.kind} ${row.name}`);
        dropped.push(toEntity(row, next));
      }
      if (next.name.kind === 'catalog') tx.afterCommit(() => this.#closeProvider(next, drop.id));
      await record(tx, { caller: drop.caller, action: `${next.name.kind}.drop`, subject: next });
    }
    await this.#forget.enqueue(tx, null, { key: drop.id });
    return { dropId: drop.id, entity, locations, outside: drop.proof.outside };
  }

  async #endLocations(tx: Transaction, table: Table, drop: Drop, cascaded: boolean): Promise<DroppedLocation[]> {
    const { caller, options, proof } = drop;
    const catalog = enclosing(table, 'catalog');
    const retention = options.now ? 0 : retentionOf(catalog.properties);
    const dueAt = drop.at + retention;
    await tx.sql.updateTable('entities').set({ restorable_until: dueAt }).where('id', '=', table.id).execute();

    const spared = cascaded && options.files === 'purge' && isTrue(table.properties.external);
    const mode = spared ? 'auto' : (options.files ?? 'auto');
    const keepsFilesOnDrop =
      table.name.kind === 'table' && this.#services.formats.get(table.format).keepsFilesOnDrop === true;
    const locations: DroppedLocation[] = [];
    for (const row of await rowsOfTable(tx, table.id)) {
      const draft = proof.drafts.get(row.id);
      const keptBecause = reasonToKeep(table, row, { mode, keepsFilesOnDrop, proven: draft !== undefined });
      const end = { id: drop.id, at: drop.at, by: caller.principal, retention, keepFiles: keptBecause !== undefined };
      if (!(await markDropped(tx, this.#services.reclaimer, row, table, end))) continue;
      if (!keptBecause) await draft?.attachTo(tx, row.id);
      locations.push({
        id: row.id,
        table: table.name,
        location: row.location ?? '',
        keptBecause,
        dueAt,
        table_id: table.id,
        resolved: row.resolved,
      });
    }
    const detail = { locations: locations.map(({ location, keptBecause }) => ({ location, keptBecause })), dueAt };
    await record(tx, {
      caller,
      action: `${table.name.kind}.${mode === 'purge' ? 'purge' : 'drop'}`,
      subject: table,
      detail,
    });
    return locations;
  }

  /** The instance first delivers the releases that are due at once. */
  #closeProvider(catalog: Entity, dropId: string): void {
    const { reclaimer, providers } = this.#services;
    void reclaimer.settle(dropId).then(() => providers.retire(catalog.id));
  }
}

function notEmpty({ name }: Entity, content: string): LakewardenError {
  const subject = { kind: name.kind, name: formatName(name) };
  return new LakewardenError('not-empty', `The ${name.kind} ${subject.name} is not empty: it holds ${content}`, {
    subject,
  });
}

async function refuseIfNotEmpty(tx: Transaction, container: Entity): Promise<void> {
  const child = await tx.sql
    .selectFrom('entities')
    .select(['kind', 'name'])
    .where('parent_id', '=', container.id)
    .where('drop_id', 'is', null)
    .limit(1)
    .executeTakeFirst();
  if (child) throw notEmpty(container, `the ${child.kind} ${child.name}`);
}
