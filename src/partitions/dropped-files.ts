// The files of partitions that are dropped with them. The next writer of such a partition uses the same directory, so
// they cannot wait for the catalog's retention.
import type { Catalog } from '../catalog/catalog.js';
import type { Database, Transaction } from '../db/database.js';
import { unescapePart } from '../formats/hive/names.js';
import type { Draft } from '../ledger/gate/deletions.js';
import { type Caller, systemCaller } from '../model/caller.js';
import { asTable, blocksDeletion } from '../model/entity.js';
import { conflict } from '../model/errors.js';
import { hasDirectories, joinLocation, selfAndAncestors } from '../model/location.js';
import { formatName } from '../model/names.js';
import { isTrue } from '../model/properties.js';
import type { Storage } from '../storage/storage.js';
import type { Log } from '../support/log.js';
import { forEachInParallel } from '../support/parallel.js';
import { ownLocationsAt, pathBelow, valuesOfDirectory } from './locations.js';
import { type ManagedTable, requireManaged, whyUnmanaged } from './managed.js';
import { completeValues } from './registration.js';
import { sortKeyOf } from './spec.js';
import { findPartitions, type StoredPartition } from './store.js';
import type { PartitionSpec } from './types.js';
import { PartitionWriter } from './writer.js';

interface Services {
  readonly db: Database;
  readonly storage: Storage;
  readonly catalog: Catalog;
  readonly log: Log;
}

const PARALLEL_LISTINGS = 8;

/** What was listed for one drop. */
export class DroppedFiles {
  readonly #services: Services;
  readonly #table: ManagedTable;
  readonly #draft: Draft;
  readonly #keys: readonly string[];
  readonly #listed: ReadonlyMap<string, StoredPartition>;

  private constructor(
    services: Services,
    table: ManagedTable,
    draft: Draft,
    keys: readonly string[],
    listed: ReadonlyMap<string, StoredPartition>,
  ) {
    this.#services = services;
    this.#table = table;
    this.#draft = draft;
    this.#keys = keys;
    this.#listed = listed;
  }

  /** Lists the files that deletion rule 1 lets go. Undefined if it lets none. */
  static async list(
    services: Services,
    caller: Caller,
    table: ManagedTable,
    specs: readonly (PartitionSpec | string)[],
  ): Promise<DroppedFiles | undefined> {
    const { db, storage, catalog } = services;
    if (isTrue(table.properties.external) || blocksDeletion(table)) return undefined;
    const owned = (await catalog.tables.locations(table)).filter((location) => location.owned);
    if (owned.length === 0) return undefined;
    const keys = specs.flatMap((spec) => sortKeyOf(table.scheme, completeValues(table, spec)) ?? []);
    const listed = await findPartitions(db, table.id, keys);
    const root = await storage.resolve(table.location);
    const draft = catalog.deletions.draft(caller, table, 'partition-drop');
    const folders: string[] = [];
    await forEachInParallel(listed.values(), PARALLEL_LISTINGS, async ({ directory, resolved }) => {
      const folder = resolved ?? joinLocation(root, directory);
      if (!owned.some((location) => pathBelow(location.resolved, folder))) return;
      // A link on the way leads to files that need not be this partition's.
      if ((await storage.resolve(folder)) !== folder) return;
      folders.push(folder);
      for await (const files of storage.walk(folder, { signal: caller.signal })) {
        await draft.add(files.filter(({ location }) => !location.endsWith('/')));
        await draft.addFolders(files.flatMap(({ location }) => (location.endsWith('/') ? location.slice(0, -1) : [])));
      }
    });
    // A repair would register a directory that stayed, and Trino refuses to write a new partition into one.
    await draft.addFolders(folders.filter(hasDirectories));
    return new DroppedFiles(services, table, draft, keys, listed);
  }

  /** Call it in the transaction of the drop, before the partitions are removed. */
  async queue(tx: Transaction): Promise<void> {
    const now = await (await PartitionWriter.open(tx, this.#table)).find(this.#keys);
    for (const key of this.#keys) {
      const [before, after] = [this.#listed.get(key), now.get(key)];
      if (before?.directory === after?.directory && before?.resolved === after?.resolved) continue;
      throw conflict(`The partition ${(before ?? after)?.name} changed while its files were listed. Try again`);
    }
    await this.#draft.queue(tx);
  }

  async wait(signal: AbortSignal): Promise<void> {
    const { heldUp } = await this.#services.catalog.deletions.wait(this.#draft.id, signal);
    if (!heldUp) return;
    const fields = { table: formatName(this.#table.name), reason: heldUp };
    this.#services.log.warn(fields, 'The files of a dropped partition are still queued for deletion');
  }
}

/** Those of some files and folders that lie in a registered partition: one that shares a directory, or is back again. */
export async function neededByPartitions(
  { db, storage, catalog }: Services,
  tableId: number,
  files: readonly string[],
): Promise<Set<string>> {
  const entity = await catalog.entities.byId(systemCaller('partition-drop'), tableId, 'read');
  if (!entity || whyUnmanaged(asTable(entity))) return new Set(files);
  const { scheme, location } = requireManaged(asTable(entity));
  const root = await storage.resolve(location);
  const above = (file: string): string[] => selfAndAncestors(file.replace(/\/$/, ''));
  const folders = [...new Set(files.flatMap(above))];
  const keys = folders.flatMap((folder) => {
    const directory = pathBelow(root, folder) ?? '';
    // A partition that was added by name may have a directory that a repair would pass over, such as `_x`.
    const values = valuesOfDirectory(scheme, directory) ?? directory.split('/').map(unescapePart);
    return values.length === scheme.keys.length ? (sortKeyOf(scheme, values) ?? []) : [];
  });
  const taken = new Set((await ownLocationsAt(db, tableId, folders)).map(({ resolved }) => resolved));
  for (const { directory, resolved } of (await findPartitions(db, tableId, keys)).values()) {
    if (resolved === null) taken.add(joinLocation(root, directory));
  }
  return new Set(files.filter((file) => above(file).some((folder) => taken.has(folder))));
}
