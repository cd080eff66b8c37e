import type { Catalog } from '../catalog/catalog.js';
import { checkLayout } from '../catalog/layout-rules.js';
import type { NewTable } from '../catalog/table-creation.js';
import type { TableChanges } from '../catalog/tables.js';
import { changesFromHive } from '../formats/hive/changes.js';
import { fromHiveTable, icebergPointerOf, isExternal, isView } from '../formats/hive/from-hive.js';
import { HIVE_FORMATS, toHiveTable } from '../formats/hive/to-hive.js';
import { ICEBERG } from '../formats/iceberg/kinds.js';
import type { Iceberg } from '../iceberg/iceberg.js';
import { LocationTaken } from '../ledger/claims.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { alreadyExists, unsupported } from '../model/errors.js';
import { formatName, leafOf, type Name } from '../model/names.js';
import type { Storage } from '../storage/storage.js';
import type { HiveTable } from '../thrift/structs.js';
import type { DatabaseFolders } from './folders.js';
import { commitThroughHive, type Expectation, modified } from './iceberg-tables.js';
import { mayShareLocation } from './shared-locations.js';

interface TableAlteration {
  readonly sent: HiveTable;
  /** Only in a rename. */
  readonly newName?: Name;
  readonly expected?: Expectation;
}

interface HiveTableServices {
  readonly catalog: Catalog;
  readonly storage: Storage;
  readonly iceberg: Iceberg;
}

const VISIBLE = { formats: HIVE_FORMATS };

/** Creates and changes tables and views as Hive clients describe them. */
export class HiveTables {
  readonly #services: HiveTableServices;
  readonly #folders: DatabaseFolders;

  constructor(services: HiveTableServices, folders: DatabaseFolders) {
    this.#services = services;
    this.#folders = folders;
  }

  async create(caller: Caller, given: Name, sent: HiveTable): Promise<void> {
    const { catalog, storage, iceberg } = this.#services;
    const { schema, occupant } = await catalog.entities.resolveNew(caller, given);
    if (occupant) throw alreadyExists(occupant.name.kind, formatName(occupant.name));
    const name: Name = { kind: isView(sent) ? 'view' : 'table', path: given.path };
    const isDefault = (location: string): boolean => this.#folders.isIssued(schema, location, leafOf(name));
    const mayOwn = async (location: string): Promise<boolean> =>
      isDefault(location) && (await this.#folders.holdsOnlyNewFiles(schema, location, caller.signal));

    const pointer = icebergPointerOf(sent);
    if (pointer) return iceberg.publish(caller, name, pointer, mayOwn);

    const { location, ...record } = fromHiveTable(sent);
    checkLayout(record.layout);
    const create = async (more: Partial<NewTable>): Promise<void> => {
      await catalog.tables.create(caller, { ...record, name, ...more });
    };
    if (location !== undefined && mayShareLocation(sent)) {
      const resolved = await storage.resolve(location);
      return create({ location }).catch((error) => {
        if (!(error instanceof LocationTaken) || error.type !== 'conflict' || error.at !== resolved) throw error;
        return create({ data: { ...record.data, shared: { location, resolved } } });
      });
    }
    if (location === undefined || isExternal(sent) || !isDefault(location)) return create({ location });
    // The client put a managed table where it always does, so it has asked for no location in particular.
    if (await storage.isEmpty(location, caller)) return create({});
    // It wrote the files first, as CREATE TABLE AS SELECT does. The provider may keep the place or refuse it.
    return create({ location, ownsFiles: await mayOwn(location) });
  }

  async alter(caller: Caller, name: Name, { sent, newName, expected }: TableAlteration): Promise<void> {
    const { catalog, iceberg } = this.#services;
    const found = await catalog.entities.resolveTable(caller, name, 'write', VISIBLE);
    if (found.format === ICEBERG && !newName) return commitThroughHive(iceberg, caller, found, sent, expected);

    const change = (table: Table): TableChanges => {
      const value = expected && toHiveTable(table, sent.dbName).parameters?.[expected.key];
      if (expected && value !== expected.value) throw modified(expected.key, value, expected.value);
      // The pointer that comes with a rename is the one that the client last read, and may be old by now.
      if (table.format === ICEBERG) return { name: newName };
      if (icebergPointerOf(sent)) {
        throw unsupported(`${formatName(name)} cannot become an Iceberg table this way. Use: lakewarden table convert`);
      }
      const changes = changesFromHive(table, sent, newName !== undefined);
      if (changes.layout) checkLayout(changes.layout);
      return { ...changes, name: newName };
    };
    await catalog.tables.alter(caller, name, change, VISIBLE);
  }
}
