// From a table's name, a path or a ledger row to the keys of its lock.

import { type Action, forbidden } from '../../access/authorize.js';
import type { Database } from '../../db/database.js';
import { completeTarget, type GivenTarget, isStorageLocation } from '../../formats/hudi/lock-target.js';
import { type Boundaries, checkWithinRoots } from '../../ledger/claims.js';
import type { ReclaimLock } from '../../ledger/gate/worker.js';
import { readRow } from '../../ledger/rows.js';
import { tableAt } from '../../ledger/search.js';
import { hashKey, type LockTarget, lockKeys, normalizeBasePath } from '../../locks/keys.js';
import type { Caller } from '../../model/caller.js';
import { asTable, enclosing, type Table } from '../../model/entity.js';
import { hasType } from '../../model/errors.js';
import { selfAndAncestors } from '../../model/location.js';
import { formatName, leafOf, type Name, tableNameOf } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import type { Storage } from '../../storage/storage.js';
import type { Catalog } from '../catalog.js';
import type { LockSpec } from './records.js';
import { type LockStores, lockProperties } from './stores.js';

/** A table, or a path. Where no table lies at the path, `catalog` lends its lock properties. */
export type LockAddress =
  | { readonly table: Name }
  | { readonly path: string; readonly name?: string; readonly hudi?: boolean; readonly catalog: Name };

/** All that the database says about a lock. If any of it changes during a wait, the lock is derived again. */
export interface LockSubject extends Pick<LockSpec, 'name' | 'tableId' | 'catalogId'> {
  readonly resolved: readonly string[];
  readonly properties: Properties;
  readonly targets: readonly GivenTarget[];
  readonly dropped?: boolean;
}

export interface LockPlan extends LockSpec {
  /** Those of `keys` that no other table can have. */
  readonly ownKeys: readonly string[];
  readonly warnings: readonly string[];
}

export interface LockPlanServices {
  readonly db: Database;
  readonly storage: Storage;
  readonly boundaries: Boundaries;
  readonly catalog: Catalog;
  readonly stores: LockStores;
}

function targetOf(name: string, location: string, format: string, properties: Properties): GivenTarget {
  const hudi = format === 'hudi';
  const tableName = (hudi && properties['hoodie.table.name']?.trim()) || name;
  return { tableName, basePath: normalizeBasePath(location), hudi, readFiles: hudi };
}

async function tableSubject({ catalog }: LockPlanServices, table: Table): Promise<LockSubject> {
  const { id: catalogId, properties } = enclosing(table, 'catalog');
  return {
    name: formatName(table.name),
    tableId: table.id,
    catalogId,
    resolved: (await catalog.tables.locations(table)).map(({ resolved }) => resolved),
    properties: lockProperties(properties, table.properties),
    targets: [targetOf(leafOf(table.name), table.location, table.format, table.properties)],
  };
}

/** `action` is what the caller must be allowed to do to the table. */
export async function findSubject(
  services: LockPlanServices,
  caller: Caller,
  address: LockAddress,
  action: Action,
): Promise<LockSubject> {
  const { db, storage, boundaries, catalog } = services;
  if ('table' in address)
    return tableSubject(services, await catalog.entities.resolveTable(caller, address.table, action));

  const path = normalizeBasePath(address.path);
  const resolved = isStorageLocation(path) ? await storage.resolve(path) : path;
  const given = { tableName: address.name, basePath: address.path, hudi: address.hudi };
  const tableId = await tableAt(db, isStorageLocation(path) ? selfAndAncestors(resolved) : [resolved]);
  // The name of a table is none of the business of someone who knows only its path.
  const refuse = (error: unknown): never => {
    throw hasType(error, 'forbidden') ? forbidden(caller, action, `the table at ${address.path}`) : error;
  };
  const table = tableId ? await catalog.entities.byId(caller, tableId, action).catch(refuse) : undefined;
  if (table) {
    const subject = await tableSubject(services, asTable(table));
    const [own] = subject.targets;
    return { ...subject, targets: [...subject.targets, { ...given, tableName: given.tableName ?? own?.tableName }] };
  }
  const { id: catalogId, properties } = await catalog.entities.resolveInUse(caller, address.catalog, action);
  checkWithinRoots(boundaries, resolved);
  const lock = { name: address.path, tableId: undefined, catalogId, resolved: [resolved] };
  return { ...lock, properties: lockProperties(properties), targets: [given] };
}

export async function droppedSubject(
  { db }: LockPlanServices,
  table: Parameters<ReclaimLock>[0],
): Promise<LockSubject> {
  const { tableIdentifier, location, format, tableProperties } = table;
  const row = await readRow(db, table.allocationId);
  return {
    name: formatName(tableNameOf(tableIdentifier)),
    tableId: table.tableId ?? undefined,
    catalogId: row?.catalog_id ?? 0,
    resolved: [row?.resolved ?? location],
    properties: lockProperties(table.dropped?.catalogProperties ?? table.catalogProperties, tableProperties),
    targets: [targetOf(tableIdentifier.table, location, format, tableProperties)],
    dropped: true,
  };
}

export async function planLock(
  services: LockPlanServices,
  subject: LockSubject,
  signal: AbortSignal,
): Promise<LockPlan> {
  const { name, tableId, catalogId } = subject;
  const { store, keyOptions, otherHudiProvider } = services.stores.choose(subject.properties);
  const complete = (given: GivenTarget): Promise<LockTarget> =>
    completeTarget(services.storage, given, { signal }).catch((error) => {
      // Nobody will repair a dropped table's damaged Hudi properties, so failing here would block its reclaim for ever.
      // Current Hudi derives its keys from the path alone, so its writers are still kept out.
      if (subject.dropped && given.tableName && hasType(error, 'invalid'))
        return { ...given, tableName: given.tableName };
      throw error;
    });
  const targets = await Promise.all(subject.targets.map(complete));
  const ownKeys = [...new Set(targets.flatMap(lockKeys))];
  const warnings: string[] = [];
  if (store.provider === 'database' && targets.some(({ hudi }) => hudi)) {
    warnings.push(
      `${name} is a Hudi table, and Hudi's writers are not excluded by the database lock provider. ` +
        'Set lock-provider=dynamodb on the table or its catalog',
    );
  } else if (otherHudiProvider) {
    warnings.push(`Hudi's writers of ${name} lock with ${otherHudiProvider}, and are not excluded`);
  }
  return {
    ...{ name, tableId, catalogId, store, ownKeys, warnings },
    guards: [...(tableId === undefined ? [] : [`table:${tableId}`]), ...new Set(subject.resolved.map(hashKey).sort())],
    keys: [...new Set([...ownKeys, ...targets.flatMap((target) => lockKeys({ ...target, ...keyOptions }))])],
  };
}
