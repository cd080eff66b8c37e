// Finds the folders that lie where tables are placed, and that no ledger row accounts for.

import type { Queryable } from '../../db/database.js';
import { withLiveParents } from '../../db/entity-rows.js';
import { type LedgerRow, RESERVING_STATES } from '../../ledger/rows.js';
import { pathsIn, searchRows } from '../../ledger/search.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { lineage } from '../../model/entity.js';
import { hasType, messageOf } from '../../model/errors.js';
import { contains, joinLocation, parentLocation, selfAndAncestors } from '../../model/location.js';
import type { Name } from '../../model/names.js';
import type { Pause } from '../../support/pacing.js';
import type { CatalogServices } from '../services.js';

const PAGE_SIZE = 200;

interface Found {
  /** The top folder of each unclaimed tree. */
  readonly unclaimed: string[];
  /** The folders that could not be listed. */
  readonly unreadable: { location: string; detail: string }[];
}

async function containerLocations(db: Queryable, catalog: Entity | undefined): Promise<string[]> {
  const query = db.sql.selectFrom('entities').selectAll().where('base', 'is not', null).where('drop_id', 'is', null);
  const rows = await query.execute();
  const containers = await withLiveParents(db, rows);
  const inScope = (id: number): boolean =>
    lineage(containers.get(id)).some((above) => !catalog || above.id === catalog.id);
  return rows.flatMap(({ id, base }) => (base !== null && inScope(id) ? base : []));
}

/** No setting says where a provider places tables, so these are the parents of the locations that it has ever issued. */
async function providerFolders(db: Queryable, catalog: Entity | undefined, pause: Pause): Promise<Set<string>> {
  const folders = new Set<string>();
  let after: LedgerRow | undefined;
  do {
    const rows = await searchRows(db, { catalogId: catalog?.id, after, limit: PAGE_SIZE });
    for (const { provider, owned, resolved } of rows) {
      const parent = provider !== null && owned && resolved ? parentLocation(resolved) : undefined;
      if (parent) folders.add(parent);
    }
    after = rows[PAGE_SIZE - 1];
    await pause();
  } while (after);
  return folders;
}

/** `claimed` are the ledger's paths. `onTheWay` has those, and every folder above one. */
async function readClaimed(db: Queryable): Promise<{ claimed: Set<string>; onTheWay: Set<string> }> {
  const [claimed, onTheWay] = [new Set<string>(), new Set<string>()];
  for await (const paths of pathsIn(db, [...RESERVING_STATES, 'kept'])) {
    for (const path of paths) claimed.add(path);
    for (const path of paths.flatMap(selfAndAncestors)) onTheWay.add(path);
  }
  return { claimed, onTheWay };
}

/** Descends only where a claim lies below, so that each unclaimed tree is reported once, at its top. */
export async function findUnclaimed(
  { db, entities, storage, boundaries }: CatalogServices,
  caller: Caller,
  catalogName: Name | undefined,
  pause: Pause,
): Promise<Found> {
  const catalog = catalogName && (await entities.resolve(caller, catalogName, 'admin'));
  const folders = new Set([...(await containerLocations(db, catalog)), ...(await providerFolders(db, catalog, pause))]);
  const { claimed, onTheWay } = await readClaimed(db);
  for (const path of [...folders].flatMap(selfAndAncestors)) onTheWay.add(path);
  const isServersOwn = (path: string): boolean =>
    contains(boundaries.dataDirectory, path) && !contains(boundaries.warehouse, path);
  const { unclaimed, unreadable }: Found = { unclaimed: [], unreadable: [] };
  for (const folder of folders) {
    if (selfAndAncestors(folder).some((path) => claimed.has(path))) continue;
    try {
      for (const { name, kind } of await storage.list(folder, caller)) {
        await pause();
        const path = joinLocation(folder, name);
        if (kind !== 'directory' || claimed.has(path) || isServersOwn(path)) continue;
        if (onTheWay.has(path)) folders.add(path);
        else unclaimed.push(path);
      }
    } catch (error) {
      caller.signal.throwIfAborted();
      if (!hasType(error, 'not-found')) unreadable.push({ location: folder, detail: messageOf(error) });
    }
  }
  // Tables may have been created while the folders were listed.
  const claimedSince = (await readClaimed(db)).onTheWay;
  return { unclaimed: unclaimed.filter((path) => !claimedSince.has(path)), unreadable };
}
