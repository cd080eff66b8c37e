// The one way to a new table: prepare (check the request, reserve its paths), write its first files, and publish it in
// one transaction. The provider is asked only after the checks, and a failure gives back what it issued.

import { refuseIfMirror } from '../access/authorize.js';
import { entityChanges } from '../events/entity-changes.js';
import { record } from '../events/record.js';
import type { SnapshotChanges } from '../formats/iceberg/snapshot-changes.js';
import type { TableDraft, TableFormat, TableParts } from '../formats/table-format.js';
import {
  earlierLocations,
  liveLocations,
  markAdopted,
  type Reservation,
  readStaged,
  wasEmptied,
} from '../ledger/reservations.js';
import type { Caller } from '../model/caller.js';
import type { TableLayout } from '../model/columns.js';
import { asTable, type Entity, type Table } from '../model/entity.js';
import { alreadyExists, conflict, hasType, LakewardenError } from '../model/errors.js';
import { contains, normalizeLocation } from '../model/location.js';
import { formatName, type Name } from '../model/names.js';
import type { Properties } from '../model/properties.js';
import { stringifyJson } from '../support/json.js';
import type { FileMode } from './drop-plan.js';
import type { Drops } from './drops.js';
import { checkNewName, encodeProperties, insertEntity, updateEntity } from './entity-writes.js';
import { type CatalogServices, runChangeHooks } from './services.js';
import { TablePaths } from './table-paths.js';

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
  /** The paths that the table writes to, reserved in this order. `location` comes first unless it is among them. */
  readonly paths?: readonly string[];
  /** A register: the location is adopted, and nothing is written there. */
  readonly existingData?: boolean;
  /** The files at `location` were written for this table, so it owns the place. A create that fails leaves them. */
  readonly ownsFiles?: boolean;
  /**
   * `keep` answers with the table that has the name, and `replace` drops it in the transaction that creates the new
   * one. Either fails as `fail` does when that table has another format.
   */
  readonly ifExists?: 'fail' | 'keep' | 'replace';
  /** What happens to the files of a replaced table. `auto` unless given. */
  readonly replacedFiles?: FileMode;
}

/** Where a new table is to be. */
export interface Place extends Reservation {
  /** The path to use for `NewTable.location` or one of `NewTable.paths`, which the provider may have replaced. */
  placed(path: string): string;
}

/** For formats that write their own first files. */
export interface CreateSteps {
  /** What `Entities.resolveNew` said, if the caller had to ask before it could describe the table. */
  readonly found?: { readonly schema: Entity; readonly occupant: Table | undefined };
  /** Takes over the paths that an unfinished create of the same name has reserved. */
  readonly takeOver?: boolean;
  /** The UUID of the table, which `CatalogTables.stage` returned if the create was staged. */
  readonly stagedAs?: string;
  /** The client has written the table's files already, so the create is refused if they may have been deleted. */
  readonly clientWrote?: boolean;
  /** Where a registered table has been. If it was dropped from there, it gets back every location that it kept. */
  readonly earlierPaths?: readonly string[];
  /** For a register that replaces a table at another location: whether it is that table, which has moved. */
  isSameTable?(occupant: Table): Promise<boolean>;
  /** Writes the table's first files, in place of the format's `initialize`. */
  write?(place: Place): Promise<TableParts | undefined>;
  /** For the event. It is called after `write`. */
  detail?(): SnapshotChanges | undefined;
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

interface Plan {
  readonly schema: Entity;
  readonly format: TableFormat;
  readonly draft: TableDraft;
  /** The table that has the name, and that the request may keep or replace. */
  readonly occupant: Table | undefined;
  reserve(): Promise<Place>;
}

/** Refuses a request, or returns what is needed to carry it out. No provider is asked until `reserve` is called. */
export async function prepare(
  { db, entities, formats, quotas }: CatalogServices,
  caller: Caller,
  request: NewTable,
  { found, stagedAs, write, takeOver, clientWrote, earlierPaths = [] }: CreateSteps,
  paths: TablePaths,
): Promise<Plan> {
  const { name, location, properties = {}, layout = NO_LAYOUT, data = {}, existingData = false } = request;
  const { schema, occupant: named } = found ?? (await entities.resolveNew(caller, name));
  checkNewName(name);
  const format = formats.get(request.format);
  const given = { properties, layout, data, location, existingData };
  const draft = { ...given, ...format.check?.(given, write !== undefined) };
  encodeProperties(draft.properties);

  // A staged create is found by UUID, since its path may have gone to another after its files were deleted. That
  // happens before the name is checked, so that one which has lost its name ends at once.
  const row = stagedAs === undefined ? undefined : await readStaged(db, stagedAs);
  const staged = paths.inherit(row, name);
  const occupant = checkOccupant(named, request, format.name);
  if (request.ifExists === 'replace') refuseIfMirror(caller, occupant);
  const expired = (): Error =>
    conflict(`The staged create of ${formatName(name)} has expired, or has been used. Create the table again`);
  if (row && !staged) throw expired();
  if (name.kind === 'table' && (!occupant || (request.ifExists === 'replace' && !existingData)))
    await quotas.admit(schema);

  const reserve = async (): Promise<Place> => {
    const own = location ?? staged?.location;
    const earlier = await earlierLocations(db, name, await Promise.all(earlierPaths.map(paths.resolve)));
    // A table may have moved to a folder inside an earlier location, which must then be reserved first.
    const outer = earlier.filter(
      (path) => own !== undefined && contains(normalizeLocation(path), normalizeLocation(own)),
    );
    const further = request.paths ?? [];
    const wanted = [...outer, ...(further.some((path) => path === own) ? [] : [own]), ...further, ...earlier];
    await paths.reserve({ ...draft, name, schema, format: format.name, takeOver }, wanted);
    // This comes last, because no deletion can start in a path once it is reserved.
    if (clientWrote && (await wasEmptied(db, paths.reservations, paths.stagedAt ?? 0))) throw expired();
    const place = await paths.locate(own ?? paths.reservations[0]?.location);
    return { ...place, owned: place.owned && !existingData, placed: paths.placed };
  };
  return { schema, format, draft, occupant, reserve };
}

export async function createTable(
  services: CatalogServices,
  drops: Drops,
  caller: Caller,
  request: NewTable,
  steps: CreateSteps,
): Promise<Table> {
  const { db, allocator } = services;
  const { name, comment = null, existingData, ifExists, replacedFiles: files } = request;
  const paths = new TablePaths(services, caller);
  try {
    const { schema, format, draft, occupant, reserve } = await prepare(services, caller, request, steps, paths);
    if (occupant && ifExists === 'keep') return occupant;
    // A table that is registered over itself keeps its record and all its locations.
    const live = occupant && existingData ? await liveLocations(db, occupant.id) : [];
    const inPlace = live.length > 0 && draft.location && (await paths.holderOf(draft.location, live));
    const same = occupant && (inPlace || (await steps.isSameTable?.(occupant))) ? occupant : undefined;
    if (same) paths.live = live;
    const dropOccupant = occupant && !same ? await drops.prepare(caller, occupant, { files }) : undefined;

    const place = await reserve();
    const parts = await (steps.write ? steps.write(place) : format.initialize?.({ ...draft, ...place }, caller.signal));
    const columns = {
      ...encode({ ...draft, ...parts }),
      format: format.name,
      location: place.location,
      comment,
      origin: originOf(caller, same, parts?.data),
    };
    const { table, dropped } = await db.transaction(async (tx) => {
      const dropped = await dropOccupant?.(tx);
      const saving = same ? updateEntity(tx, caller, same, columns) : insertEntity(tx, caller, schema, name, columns);
      const table = asTable(await saving);
      if (same) await markAdopted(tx, table.id);
      for (const reservation of paths.reservations) {
        const owned = reservation.owned || (request.ownsFiles === true && reservation.id === place.id);
        await allocator.activate(tx, { ...reservation, owned }, table.id);
      }
      await runChangeHooks(services, tx, same, table);
      const action = `${name.kind}.${existingData && !request.ownsFiles ? 'register' : 'create'}` as const;
      const detail = { location: place.location, ...steps.detail?.(), ...entityChanges(same, table) };
      await record(tx, { caller, action, subject: table, detail });
      return { table, dropped };
    });
    if (dropped) await drops.finish(dropped);
    return table;
  } catch (error) {
    const lostName = hasType(error, 'already-exists');
    await paths.abandon({ nameTaken: lostName });
    // Another create took the name in the meantime. Its table is the answer, if it has the right format.
    if (lostName && ifExists === 'keep' && paths.reservations.length > 0) {
      const { occupant } = await prepare(services, caller, request, {}, paths);
      if (occupant) return occupant;
    }
    throw error;
  }
}

/** A register over an imported table chooses its history anew, so later metadata is compared with that file. */
function originOf({ importing }: Caller, same: Table | undefined, data: Table['data'] = {}): string | undefined {
  const origin = importing ?? same?.origin;
  return origin && JSON.stringify({ ...origin, metadataFile: data.metadataLocation });
}

function encode({ properties, layout, data }: TableDraft): { properties: string; layout: string; data: string } {
  return { properties: encodeProperties(properties), layout: stringifyJson(layout), data: stringifyJson(data) };
}
