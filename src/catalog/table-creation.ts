import type { Transaction } from '../db/database.js';
import { record } from '../events/record.js';
import type { TableDraft, TableParts } from '../formats/table-format.js';
import type { Reservation } from '../ledger/placement.js';
import type { Caller } from '../model/caller.js';
import type { TableLayout } from '../model/columns.js';
import { asTable, type Table } from '../model/entity.js';
import { alreadyExists, hasType, LakewardenError } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import type { Properties } from '../model/properties.js';
import { stringifyJson } from '../support/json.js';
import type { FileMode } from './drop-plan.js';
import type { Drops } from './drops.js';
import { checkNewName, encodeProperties, insertEntity, updateEntity } from './entity-writes.js';
import { type CatalogServices, runChangeHooks } from './services.js';

export interface NewTable {
  /** Its kind is `table` or `view`. */
  readonly name: Name;
  readonly format: string;
  readonly comment?: string;
  /** Without `location` and `format`. */
  readonly properties?: Properties;
  readonly layout?: TableLayout;
  readonly data?: Table['data'];
  /** What the caller asks for. The provider may keep, replace or refuse it. */
  readonly location?: string;
  /** A register: the location is adopted, and nothing is written there. */
  readonly existingData?: boolean;
  /**
   * `keep` answers with the table that has the name, and `replace` drops it in the transaction that creates the new
   * one. Either fails as `fail` does when that table has another format.
   */
  readonly ifExists?: 'fail' | 'keep' | 'replace';
  /** What happens to the files of a replaced table. `auto` unless given. */
  readonly replacedFiles?: FileMode;
}

export interface CreateSteps {
  /**
   * From `Tables.reserve` or `Tables.findStaged`, with the table's own location first. The provider is then not asked
   * again, and a failed create leaves them pending.
   */
  readonly reservations?: readonly Reservation[];
  /** Writes the table's first files, in place of the format's `initialize`. A failure after it deletes them. */
  prepare?(reservation: Reservation): Promise<TableParts | undefined>;
  inTransaction?(tx: Transaction, table: Table): Promise<void>;
}

const NO_LAYOUT: TableLayout = { columns: [], partitioning: [] };

/** Throws unless the request may keep or replace the table that has its name. */
function checkOccupant(found: Table | undefined, request: NewTable, format: string): Table | undefined {
  const { name, ifExists = 'fail' } = request;
  if (!found) return undefined;
  const error = alreadyExists(found.name.kind, formatName(name));
  if (found.format !== format) {
    throw new LakewardenError(error.type, `${error.message}, in the format ${found.format}`, {
      subject: error.subject,
    });
  }
  if (ifExists === 'fail' || found.name.kind !== name.kind) throw error;
  return found;
}

/** A register that replaces a table at the same place takes over that table's claim, as an adopted location. */
async function isSamePlace({ storage }: CatalogServices, request: NewTable, replaced: Table): Promise<boolean> {
  if (!request.existingData || request.location === undefined) return false;
  return (await storage.resolve(request.location)) === (await storage.resolve(replaced.location));
}

async function registerAgain(
  services: CatalogServices,
  caller: Caller,
  table: Table,
  draft: TableDraft,
  comment: string | undefined,
  steps: CreateSteps,
): Promise<Table> {
  const { db, formats, storage } = services;
  const reservation = {
    id: '',
    location: table.location,
    resolved: await storage.resolve(table.location),
    owned: false,
  };
  const parts = await (steps.prepare
    ? steps.prepare(reservation)
    : formats.get(table.format).initialize?.({ ...draft, ...reservation }, caller.signal));
  return db.transaction(async (tx) => {
    const replaced = asTable(
      await updateEntity(tx, caller, table, { ...encode({ ...draft, ...parts }), comment: comment ?? null }),
    );
    await tx.sql
      .updateTable('ledger')
      .set({ owned: 0 })
      .where('table_id', '=', table.id)
      .where('resolved', '=', reservation.resolved)
      .execute();
    await steps.inTransaction?.(tx, replaced);
    await runChangeHooks(services, tx, table, replaced);
    await record(tx, {
      caller,
      action: `${table.name.kind}.register`,
      subject: replaced,
      detail: { location: table.location },
    });
    return replaced;
  });
}

function encode({ properties, layout, data }: TableDraft): { properties: string; layout: string; data: string } {
  return { properties: encodeProperties(properties), layout: stringifyJson(layout), data: stringifyJson(data) };
}

/** Everything that can be refused is checked before the provider is asked, and what it issued is released on failure. */
export async function createTable(
  services: CatalogServices,
  drops: Drops,
  caller: Caller,
  request: NewTable,
  steps: CreateSteps,
): Promise<Table> {
  const { db, entities, allocator, reclaimer } = services;
  const { name, location, comment, properties = {}, layout = NO_LAYOUT, data = {}, existingData = false } = request;
  const { schema, occupant: found } = await entities.resolveNew(caller, name);
  checkNewName(name);
  const format = services.formats.get(request.format);
  const given = { properties, layout, data, location, existingData };
  const draft = { ...given, ...format.check?.(given) };
  encodeProperties(draft.properties);

  const occupant = checkOccupant(found, request, format.name);
  if (occupant && request.ifExists === 'keep') return occupant;
  if (occupant && (await isSamePlace(services, request, occupant))) {
    return registerAgain(services, caller, occupant, draft, comment, steps);
  }
  const dropOccupant = occupant && (await drops.prepare(caller, occupant, { files: request.replacedFiles }));

  const [staged, ...others] = steps.reservations ?? [];
  const own = staged ?? (await allocator.reserve(caller, schema, { ...draft, name, format: format.name }));
  try {
    const parts = await (steps.prepare ? steps.prepare(own) : format.initialize?.({ ...draft, ...own }, caller.signal));
    const columns = { ...encode({ ...draft, ...parts }), format: format.name, location: own.location, comment };
    const { table, dropped } = await db.transaction(async (tx) => {
      const dropped = await dropOccupant?.(tx);
      const table = asTable(await insertEntity(tx, caller, schema, name, columns));
      for (const reservation of [own, ...others]) await allocator.activate(tx, reservation, table.id);
      await steps.inTransaction?.(tx, table);
      await runChangeHooks(services, tx, undefined, table);
      await record(tx, {
        caller,
        action: `${name.kind}.${existingData ? 'register' : 'create'}`,
        subject: table,
        detail: {
          location: own.location,
        },
      });
      return { table, dropped };
    });
    if (dropped) await reclaimer.settle(dropped.dropId);
    return table;
  } catch (error) {
    if (!staged) await allocator.abandon([own]);
    const winner =
      request.ifExists === 'keep' &&
      hasType(error, 'already-exists') &&
      checkOccupant((await entities.resolveNew(caller, name)).occupant, request, format.name);
    if (winner) return winner;
    throw error;
  }
}
