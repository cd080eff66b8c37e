import { sql } from 'kysely';
import { authorize, forbidden, isAllowed } from '../access/authorize.js';
import { isUniqueViolation, type Transaction } from '../db/database.js';
import { holdAgainstDrop, notInUse, ROOT_ID, readRows, toEntity, withParents } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import { checkBase, checkClaim, foreseeClaim } from '../ledger/claims.js';
import { type LedgerRow, rowsOfTable } from '../ledger/rows.js';
import { searchRows } from '../ledger/search.js';
import { markRestored } from '../ledger/transitions.js';
import { type Caller, systemCaller } from '../model/caller.js';
import { asTable, type Entity, lineage, type Table } from '../model/entity.js';
import { conflict, hasType, LakewardenError } from '../model/errors.js';
import { formatName, leafOf, type Name, parentName } from '../model/names.js';
import { type Offer, offerIf } from '../model/offer.js';
import { dropIsFinished, waitForCascadesAt } from './cascades.js';
import { type DroppedPosition, type DroppedTable, expiryHorizon, restorableTables } from './dropped-list.js';
import { nameHasPassed } from './entities.js';
import { checkNewName, checkSameCatalog } from './entity-writes.js';
import { type CatalogServices, runChangeHooks } from './services.js';

const RECLAIMED = 'is being reclaimed, or has been';
const MOST_ENDED = 20;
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

  /** Whether the caller can restore a table of `list` now, and whether it would need another name. */
  async foresee(caller: Caller, table: Table): Promise<{ actions: { restore: Offer }; nameTaken: boolean }> {
    const { db, entities, boundaries } = this.#services;
    const system = systemCaller(caller.requestId);
    let nameTaken = false;
    const restore = await offerIf(async () => {
      authorize(caller, table, 'unlist');
      const horizon = await expiryHorizon(db);
      for (const row of await rowsOfTable(db, table.id)) {
        const lost = whyLost(row, horizon);
        if (lost) throw conflict(`Its location ${lost}`);
        if (row.state === 'kept' && row.resolved) await foreseeClaim(db, boundaries, row.id, row.resolved);
      }
      const schema = await entities.find(system, table.parent.name, 'see');
      nameTaken = schema !== undefined && (await entities.resolveNew(system, table.name)).occupant !== undefined;
      // A schema that is gone comes back with the table. A role on the table alone only puts it back where it was.
      if (!schema) authorize(caller, table.parent, 'admin');
      else if (nameTaken || schema.id !== table.parent.id) authorize(caller, schema, 'write');
    });
    return { actions: { restore }, nameTaken };
  }

  /** A warning for each dropped table that could no longer be restored once another table has this resolved path. */
  async warnOfClaim(caller: Caller, resolved: string): Promise<string[]> {
    const { db } = this.#services;
    const horizon = await expiryHorizon(db);
    const kept = await searchRows(db, { states: ['kept'], around: resolved, limit: MOST_ENDED });
    const ids = kept.flatMap(({ told, due_at, table_id }) => (!told && (due_at ?? 0) > horizon && table_id) || []);
    const tables = await withParents(db, await readRows(db, ids));
    return [...new Set(ids)].flatMap((id) => {
      const table = tables.get(id);
      if (!table) return [];
      const which = isAllowed(caller, table, 'read')
        ? `the dropped table ${formatName(table.name)}`
        : 'a dropped table';
      return `These files were kept for ${which}. Once they are added, it can no longer be restored`;
    });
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

    // The table claims its kept locations again. They may overlap one that a running cascade is about to give up.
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
    const lost = whyLost(row, await expiryHorizon(tx));
    if (lost) throw locationRefusal(row, lost);
    if (row.state === 'kept' && row.resolved) await checkClaim(tx, boundaries, row.id, row.resolved);
    if (!(await markRestored(tx, reclaimer, row, name))) throw locationRefusal(row, RECLAIMED);
  }
}

function locationRefusal(row: LedgerRow, why: string): LakewardenError {
  return conflict(`${row.table_name} cannot be restored: its location ${row.location} ${why}`);
}

/** What has become of a location that its table can no longer have back. */
function whyLost(row: LedgerRow, horizon: number): string | undefined {
  if (row.state === 'released' && !row.purge) return 'has been given to another table';
  const waits = (row.state === 'restorable' || row.state === 'kept') && !row.told && (row.due_at ?? 0) > horizon;
  return waits ? undefined : RECLAIMED;
}

function notRestorable(name: Name): LakewardenError {
  const subject = { kind: 'table', name: formatName(name) };
  const message = `No dropped table ${subject.name} can be restored. See those that can with: lakewarden table list --dropped`;
  return new LakewardenError('not-found', message, { subject });
}
