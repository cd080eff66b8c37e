// Which locations a question about usage concerns, and which group each belongs to.
import { isAllowed } from '../../access/authorize.js';
import type { Queryable } from '../../db/database.js';
import type { ScanOptions } from '../../ledger/usage/scan.js';
import type { Caller } from '../../model/caller.js';
import { type Entity, enclosing, isTable, lineage } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { giveWay, pacer } from '../../support/pacing.js';
import { isSecretProperty } from '../../support/secrets.js';
import { type Containers, type PlacedLocation, pathOf, placeLocations, propertyOf, readContainers } from './places.js';

export interface Grouping {
  readonly needsProperties: boolean;
  /** Null where the property is not set. */
  keyOf(placed: PlacedLocation): string | null;
}

function byName(kind: 'catalog' | 'schema' | 'table'): Grouping {
  const nameOf = (path: readonly string[]): string =>
    formatName({ kind, path: path.slice(0, kind === 'catalog' ? 2 : kind === 'schema' ? -1 : undefined) });
  if (kind === 'table') return { needsProperties: false, keyOf: (placed) => nameOf(pathOf(placed)) };
  const ofSchema = new Map<Entity | undefined, string>();
  return {
    needsProperties: false,
    keyOf(placed) {
      if (placed.former) return nameOf(pathOf(placed));
      const key = ofSchema.get(placed.container) ?? nameOf(pathOf(placed));
      ofSchema.set(placed.container, key);
      return key;
    },
  };
}

export function groupingOf(by: string): Grouping {
  if (by === 'catalog' || by === 'schema' || by === 'table') return byName(by);
  const key = by.replace(/^property:/, '');
  if (key.trim() === '') throw invalid(`Usage is grouped by catalog, schema, table or a property, not by '${by}'`);
  if (isSecretProperty(key)) throw invalid(`Usage cannot be grouped by '${key}', which may hold a secret`);
  return { needsProperties: true, keyOf: (placed) => propertyOf(placed, key) ?? null };
}

export function isWithin(entity: Entity | undefined, scope: Entity | undefined): boolean {
  return !scope || lineage(entity).some(({ id }) => id === scope.id);
}

export interface Selection {
  readonly containers: Containers;
  readonly pages: AsyncIterable<PlacedLocation[]>;
}

/** The locations at or below `scope` whose tables the caller may read. */
export async function select(
  db: Queryable,
  caller: Caller,
  scope: Entity | undefined,
  options: Pick<ScanOptions, 'since' | 'withProperties'> = {},
): Promise<Selection> {
  const pause = pacer(caller.signal, giveWay);
  const containers = await readContainers(db, pause);
  const table = scope && isTable(scope) ? scope : undefined;
  const filter = { ...options, catalogId: scope && enclosing(scope, 'catalog').id, tableId: table?.id };

  const verdicts = new Map<Entity | undefined, { within: boolean; readable: boolean }>();
  const isSelected = ({ container, location, former }: PlacedLocation): boolean => {
    let verdict = verdicts.get(container);
    if (!verdict) {
      verdict = { within: !!table || isWithin(container, scope), readable: isAllowed(caller, container, 'read') };
      verdicts.set(container, verdict);
    }
    if (!verdict.within) return false;
    // A role may have been granted on the table alone.
    const live = former ? undefined : location.table;
    return verdict.readable || (!!container && !!live && isAllowed(caller, { ...container, id: live.id }, 'read'));
  };
  async function* pages(): AsyncIterable<PlacedLocation[]> {
    for await (const page of placeLocations(db, containers, filter, pause)) yield page.filter(isSelected);
  }
  return { containers, pages: pages() };
}
