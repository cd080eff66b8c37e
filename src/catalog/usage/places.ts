// Says where in the tree a location counts, under the names and properties of today.
import type { Queryable } from '../../db/database.js';
import { ENTITY_COLUMNS, IDS_PER_QUERY, ROOT_ID, toEntity } from '../../db/entity-rows.js';
import { readRow } from '../../ledger/rows.js';
import { type FormerOwner, formerOwnerOf } from '../../ledger/usage/owner.js';
import { type ScannedLocation, type ScanOptions, scanLocations } from '../../ledger/usage/scan.js';
import { type Entity, inherited } from '../../model/entity.js';
import type { Properties } from '../../model/properties.js';
import { chunks } from '../../support/chunks.js';
import type { Pause } from '../../support/pacing.js';

/** Every live metalake, catalog and schema, in use or not, by id. */
export type Containers = ReadonlyMap<number, Entity>;

export async function readContainers(db: Queryable, pause: Pause): Promise<Containers> {
  const containers = new Map<number, Entity>();
  const live = db.sql.selectFrom('entities').select(ENTITY_COLUMNS).where('is_relation', '=', 0);
  for (let parents = [ROOT_ID]; parents.length > 0; ) {
    const children: number[] = [];
    for (const some of chunks(parents, IDS_PER_QUERY)) {
      for (const row of await live.where('parent_id', 'in', some).where('drop_id', 'is', null).execute()) {
        containers.set(row.id, toEntity(row, containers.get(row.parent_id)));
        children.push(row.id);
      }
      await pause();
    }
    parents = children;
  }
  return containers;
}

export interface PlacedLocation {
  readonly location: ScannedLocation;
  /** The table's schema or, if that is dropped, the nearest thing above it that is not. */
  readonly container: Entity | undefined;
  /** Unless its table is live. */
  readonly former: FormerOwner | undefined;
}

function nearest(containers: Containers, ids: readonly number[]): Entity | undefined {
  const live = ids.flatMap((id) => containers.get(id) ?? []);
  return live.sort((a, b) => b.name.path.length - a.name.path.length)[0];
}

export async function* placeLocations(
  db: Queryable,
  containers: Containers,
  options: ScanOptions,
  pause: Pause,
): AsyncIterable<PlacedLocation[]> {
  for await (const page of scanLocations(db, options)) {
    const placed: PlacedLocation[] = [];
    for (const location of page) {
      const schema = location.table && containers.get(location.table.schemaId);
      if (schema) {
        placed.push({ location, container: schema, former: undefined });
        continue;
      }
      // A table that looks live is in a schema that is being dropped, or that was made a moment ago.
      const row = location.former ? undefined : await readRow(db, location.id);
      const former = row ? formerOwnerOf(row) : location.former;
      if (former) placed.push({ location, container: nearest(containers, former.ancestors), former });
    }
    yield placed;
    await pause();
  }
}

/** The parts of the name of a location's table. */
export function pathOf({ location, container, former }: PlacedLocation): string[] {
  const above = container?.name.path ?? [];
  return [...above, ...(former ? former.path.slice(above.length) : [location.table?.name ?? ''])];
}

function own(properties: Properties, key: string): string | undefined {
  return Object.hasOwn(properties, key) ? properties[key] : undefined;
}

/** A property of a location's table, or else of the nearest thing above it. What is dropped has those of that moment. */
export function propertyOf({ location, container, former }: PlacedLocation, key: string): string | undefined {
  if (!former)
    return own(JSON.parse(location.table?.properties ?? '{}'), key) ?? (container && inherited(container, key));
  const depth = container?.name.path.length ?? 0;
  return (
    own(former.tableProperties, key) ??
    (depth < former.path.length - 1 ? own(former.schemaProperties, key) : undefined) ??
    (depth < 2 ? own(former.catalogProperties, key) : undefined) ??
    (container && inherited(container, key))
  );
}
