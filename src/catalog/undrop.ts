import { sql } from 'kysely';
import { authorize, forbidden } from '../access/authorize.js';
import { isUniqueViolation, type Transaction } from '../db/database.js';
import { holdAgainstDrop, notInUse, ROOT_ID, toEntity } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import { checkBase, checkClaim } from '../ledger/claims.js';
import { type LedgerRow, rowsOfTable } from '../ledger/rows.js';
import { markRestored } from '../ledger/transitions.js';
import type { Caller } from '../model/caller.js';
import { asTable, type Entity, lineage, type Table } from '../model/entity.js';
import { conflict, hasType, LakewardenError } from '../model/errors.js';
import { formatName, leafOf, type Name, parentName } from '../model/names.js';
import { dropIsFinished, waitForCascadesAt } from './cascades.js';
import { type DroppedPosition, type DroppedTable, expiryHorizon, restorableTables } from './dropped-list.js';
import { nameHasPassed } from './entities.js';
import { checkNewName, checkSameCatalog } from './entity-writes.js';
import { type CatalogServices, runChangeHooks } from './services.js';

const restored = { drop_id: null, dropped_by: null, dropped_at: null, restorable_until: null } as const;

/** Dropped tables within their retention. */
export class DroppedTables {
  readonly #services: CatalogServices;

  constructor(services: CatalogServices) {
    this.#services = services;
  }

  /** Those at or below a name, which may itself be dropped. The latest drop comes first. */
  list(caller: Caller, within?: Name, after?: DroppedPosition): AsyncIterable<DroppedTable> {
    return restorableTables(this.#services.db, caller, within, after);
  }

  /** Restores the table that was last dropped under a name, or the one with `id`, with its dropped parents. */
  async undrop(caller: Caller, name: Name, options: { readonly as?: Name; readonly id?: number } = {}): Promise<Table> {
    const { db, entities } = this.#services;
    const { table, latest } = await this.#find(caller, name, options.id);
    if (!table) {
      const live = await entities.resolve(caller, name, 'read').catch((error: unknown) => {
        if (hasType(error, 'forbidden')) throw forbidden(caller, 'write', formatName(name));
      });
      const holder = live ?? latest;
      if (holder && options.id !== undefined && holder.id !== options.id) throw nameHasPassed(name, options.id, holder);
      throw notRestorable(name);
    }
    authorize(caller, table, 'unlist');
    const target = { kind: table.name.kind, path: (options.as ?? name).path };
    checkNewName(target);
    const schema = parentName(target);
    const elsewhere = schema && formatName(schema) !== formatName(table.parent.name);
    if (elsewhere) checkSameCatalog(table.name, target);
    const newParent = elsewhere ? await entities.resolve(caller, schema, 'write') : undefined;

    // Files that it kept may lie around what a cascade has yet to let go of.
    for (const { state, resolved } of await rowsOfTable(db, table.id)) {
      if (state === 'kept' && resolved) await waitForCascadesAt(db, caller.signal, resolved);
    }

    return db.transaction(async (tx) => {
      if (newParent) await holdAgainstDrop(tx, newParent);
      const parent = newParent ?? (await this.#restoreParents(tx, caller, table));
      // A role on the table alone is enough to put it back where it was.
      const asItWas = parent?.id === table.parent.id && leafOf(target) === leafOf(table.name);
      if (parent && !asItWas) authorize(caller, parent, 'write');
      const row = await tx.sql
        .updateTable('entities')
        .set({ ...restored, parent_id: parent?.id, name: leafOf(target), unread: 1, version: sql`version + 1` })
        .where('id', '=', table.id)
        .where('version', '=', table.version)
        .where('restorable_until', '>', await expiryHorizon(tx))
        .returningAll()
        .executeTakeFirst()
        .catch((error) => {
          if (!isUniqueViolation(error)) throw error;
          const message = `${formatName(target)} exists again. Restore the dropped one under another name, with --as`;
          throw new LakewardenError('already-exists', message, {
            subject: { kind: 'table', name: formatName(target) },
          });
        });
      if (!row) throw notRestorable(name);
      for (const location of await rowsOfTable(tx, table.id)) await this.#restoreLocation(tx, location, target);
      const entity = asTable(toEntity(row, parent));
      await runChangeHooks(this.#services, tx, table, entity);
      await record(tx, {
        caller,
        action: `${target.kind}.undrop`,
        subject: entity,
        detail: { from: formatName(name) },
      });
      return entity;
    });
  }

  async #find(caller: Caller, name: Name, id: number | undefined): Promise<{ table?: Table; latest?: Table }> {
    let latest: Table | undefined;
    for await (const { table } of this.list(caller, name)) {
      if ((id ?? table.id) === table.id) return { table };
      latest ??= table;
    }
    return { latest };
  }

  /** Where a container of the same name has been made since, the table goes into that one. */
  async #restoreParents(tx: Transaction, caller: Caller, table: Table): Promise<Entity | undefined> {
    let parent: Entity | undefined;
    for (const old of lineage(table.parent).reverse()) {
      const parentId = parent?.id ?? ROOT_ID;
      let row = await tx.sql
        .selectFrom('entities')
        .selectAll()
        .where('parent_id', '=', parentId)
        .where('is_relation', '=', 0)
        .where('name', '=', leafOf(old.name))
        .where('drop_id', 'is', null)
        .$if(tx.dialect === 'postgres', (query) => query.forShare())
        .executeTakeFirst();
      if (!row) {
        authorize(caller, old, 'admin');
        if (parent && parent.id !== old.parent?.id) authorize(caller, parent, 'admin');
        row = await tx.sql
          .updateTable('entities')
          .set({ ...restored, parent_id: parentId, in_use: 1, version: sql`version + 1` })
          .where('id', '=', old.id)
          .where('drop_id', 'is not', null)
          // What a cascade has not reached yet would come back with it.
          .where(dropIsFinished)
          .returningAll()
          .executeTakeFirst()
          .catch((error) => {
            if (!isUniqueViolation(error)) throw error;
            return undefined;
          });
        if (!row)
          throw conflict(`The ${old.name.kind} ${formatName(old.name)} was changed at the same time. Try again`);
        if (row.base) await checkBase(tx, this.#services.boundaries, row.base);
        await record(tx, { caller, action: `${old.name.kind}.undrop`, subject: old });
      }
      parent = toEntity(row, parent);
      if (!parent.inUse) throw notInUse(parent);
    }
    return parent;
  }

  async #restoreLocation(tx: Transaction, row: LedgerRow, name: Name): Promise<void> {
    const { boundaries, reclaimer } = this.#services;
    const refuse = (why: string): Error =>
      conflict(`${row.table_name} cannot be restored: its location ${row.location} ${why}`);
    if (row.state === 'released' && !row.purge) throw refuse('has been given to another table');
    if (
      (row.state !== 'restorable' && row.state !== 'kept') ||
      row.told ||
      (row.due_at ?? 0) <= (await expiryHorizon(tx))
    ) {
      throw refuse('is being reclaimed, or has been');
    }
    if (row.state === 'kept' && row.resolved) await checkClaim(tx, boundaries, row.id, row.resolved);
    if (!(await markRestored(tx, reclaimer, row, name))) throw refuse('is being reclaimed, or has been');
  }
}

function notRestorable(name: Name): LakewardenError {
  const subject = { kind: 'table', name: formatName(name) };
  const message = `No dropped table ${subject.name} can be restored. See those that can with: lakewarden table list --dropped`;
  return new LakewardenError('not-found', message, { subject });
}
