import type { TableLayout } from './columns.js';
import { type EntityKind, formatName, isRelation, type Name } from './names.js';
import type { Origin } from './origin.js';
import { isTrue, type Properties } from './properties.js';

/** Times are milliseconds since 1970. */
export interface Audit {
  readonly createdBy: string;
  readonly createdAt: number;
  readonly modifiedBy?: string;
  readonly modifiedAt?: number;
}

/** A metalake, catalog, schema, table or view, as it was when it was read. */
export interface Entity {
  /** Never reused, and kept through renames and undrop. */
  readonly id: number;
  readonly name: Name;
  readonly parent: Entity | undefined;
  readonly comment?: string;
  /** A table's `location` and `format` are fields of their own, and not among these. */
  readonly properties: Properties;
  /** Rises with every change. */
  readonly version: number;
  readonly inUse: boolean;
  /** A table or view that cannot be dropped. Not a property, since writers can change those. */
  readonly protected?: boolean;
  readonly audit: Audit;
  readonly origin?: Origin;
}

/** A table or a view. */
export interface Table extends Entity {
  readonly parent: Entity;
  readonly format: string;
  /** As the provider gave it. */
  readonly location: string;
  readonly layout: TableLayout;
  /** JSON that only the table's format reads. */
  readonly data: Readonly<Record<string, unknown>>;
}

export function isTable(entity: Entity): entity is Table {
  return isRelation(entity.name.kind);
}

export function asTable(entity: Entity): Table {
  if (!isTable(entity)) throw new Error(`${formatName(entity.name)} is not a table or a view`);
  return entity;
}

/** The entity and those above it, nearest first. */
export function lineage(entity: Entity | undefined): Entity[] {
  return entity ? [entity, ...lineage(entity.parent)] : [];
}

/** The nearest entity of a kind at or above this one. */
export function enclosing(entity: Entity, kind: EntityKind): Entity {
  const found = lineage(entity).find(({ name }) => name.kind === kind);
  if (!found) throw new Error(`A ${entity.name.kind} lies in no ${kind}`);
  return found;
}

/** A property of the entity, or else of the nearest one above it that has it. */
export function inherited(entity: Entity, key: string): string | undefined {
  return lineage(entity).find(({ properties }) => Object.hasOwn(properties, key))?.properties[key];
}

/** As in Iceberg, any value but `true` turns it off. */
export function disablesGc(properties: Properties): boolean {
  return !isTrue(properties['gc.enabled'] ?? 'true');
}

/** `gc.enabled=false` on a table or on anything above it blocks every deletion of its files. */
export function blocksDeletion(entity: Entity): boolean {
  return lineage(entity).some(({ properties }) => disablesGc(properties));
}

/** Why a table may only be read here, if it is a mirror. */
export function whyMirrored({ name, origin }: Entity): string | undefined {
  if (!origin?.mirror) return undefined;
  return `${formatName(name)} is a mirror of a ${name.kind} in ${origin.source}, and can only be read here. To change it, first run lakewarden import with --take-over`;
}
