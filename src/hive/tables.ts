import type { Catalog } from '../catalog/catalog.js';
import { checkLayout } from '../catalog/layout-rules.js';
import { changesFromHive } from '../formats/hive/changes.js';
import { fromHiveTable, isExternal } from '../formats/hive/from-hive.js';
import { HIVE_FORMATS, toHiveTable } from '../formats/hive/to-hive.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { alreadyExists, conflict } from '../model/errors.js';
import { formatName, leafOf, type Name } from '../model/names.js';
import type { Storage } from '../storage/storage.js';
import type { HiveTable } from '../thrift/structs.js';
import type { DatabaseFolders } from './folders.js';

/** The value that a parameter must still have for a change to go ahead. */
export interface Expectation {
  readonly key: string;
  readonly value: string;
}

export interface TableAlteration {
  readonly sent: HiveTable;
  /** Only in a rename. */
  readonly newName?: Name;
  readonly expected?: Expectation;
}

/** Iceberg's clients know a lost race by these words alone. */
export function modified(key: string, found: string | undefined, expected: string | undefined): Error {
  return conflict(
    `The table has been modified. The parameter value for key '${key}' is '${found}'. The expected was value was '${expected}'`,
  );
}

/** Creates and changes tables as Hive clients describe them. */
export class HiveTables {
  readonly #catalog: Catalog;
  readonly #storage: Storage;
  readonly #folders: DatabaseFolders;

  constructor({ catalog, storage }: { catalog: Catalog; storage: Storage }, folders: DatabaseFolders) {
    this.#catalog = catalog;
    this.#storage = storage;
    this.#folders = folders;
  }

  async create(caller: Caller, given: Name, sent: HiveTable): Promise<Table> {
    const { entities, tables } = this.#catalog;
    const { schema, occupant } = await entities.resolveNew(caller, given);
    if (occupant) throw alreadyExists(occupant.name.kind, formatName(occupant.name));
    const { kind, location, ...record } = fromHiveTable(sent);
    checkLayout(record.layout);
    const request = { ...record, name: { kind, path: given.path } };
    if (location === undefined || isExternal(sent) || !this.#folders.isIssued(schema, location, leafOf(given))) {
      return tables.create(caller, { ...request, location });
    }
    // The client put a managed table where it always does, so it has asked for no location in particular.
    if (await this.#storage.isEmpty(location, caller)) return tables.create(caller, request);

    // It wrote the table's files first, as CREATE TABLE AS SELECT does. The provider may keep the place or refuse it.
    return tables.create(caller, { ...request, location, ownsFiles: !(await this.#folders.holdsKeptFiles(location)) });
  }

  alter(caller: Caller, name: Name, { sent, newName, expected }: TableAlteration): Promise<Table> {
    const change = (table: Table) => {
      const found = expected && toHiveTable(table, sent.dbName).parameters?.[expected.key];
      if (expected && found !== expected.value) throw modified(expected.key, found, expected.value);
      const changes = changesFromHive(table, sent, newName !== undefined);
      if (changes.layout) checkLayout(changes.layout);
      return { ...changes, name: newName };
    };
    return this.#catalog.tables.alter(caller, name, change, { formats: HIVE_FORMATS });
  }
}
