import { visibleProperties } from '../../access/storage-secrets.js';
import type { Catalog } from '../../catalog/catalog.js';
import type { DropResult } from '../../catalog/drops.js';
import type { DropReply, TableReply, TableSize, TableSummary } from '../../client/endpoints/catalog.js';
import type { ContainerReply } from '../../client/endpoints/containers.js';
import { toTime } from '../../client/fields.js';
import type { MeasuredTable } from '../../ledger/usage/store.js';
import type { Caller } from '../../model/caller.js';
import { formatType } from '../../model/column-text.js';
import type { Partitioning } from '../../model/columns.js';
import type { Audit, Entity, Table } from '../../model/entity.js';
import { contains, normalizeLocation } from '../../model/location.js';
import { formatName } from '../../model/names.js';
import { type Properties, without } from '../../model/properties.js';

export function auditToWire(audit: Audit): Pick<ContainerReply, keyof Audit> {
  return { ...audit, createdAt: toTime(audit.createdAt), modifiedAt: toTime(audit.modifiedAt) };
}

function entityFields(caller: Caller, entity: Entity): Omit<ContainerReply, 'inUse'> {
  const { id, name, comment, audit } = entity;
  const properties = visibleProperties(caller, entity);
  return { id: String(id), name: formatName(name), comment, properties, ...auditToWire(audit) };
}

export function containerToWire(caller: Caller, entity: Entity): ContainerReply {
  return { ...entityFields(caller, entity), inUse: entity.inUse };
}

export function summaryToWire(table: Table): TableSummary {
  const { id, name, format, location } = table;
  const kind = name.kind === 'view' ? 'view' : 'table';
  return { id: String(id), name: formatName(name), kind, format, location, protected: table.protected };
}

export function sizeToWire(size: MeasuredTable | undefined): TableSize | undefined {
  if (!size) return undefined;
  const { bytes, files, historyBytes, measuredAt, error } = size;
  if (measuredAt === undefined) return { stale: size.stale > 0, error };
  return { bytes, files, historyBytes, measuredAt: toTime(measuredAt), stale: size.stale > 0, error };
}

export function formatPartitioning(field: Partitioning): string {
  if (field.strategy === 'function') {
    const args = field.funcArgs.map((arg) => (arg.type === 'field' ? arg.fieldName.join('.') : '…'));
    return `${field.funcName}(${args.join(', ')})`;
  }
  const columns = ('fieldNames' in field ? field.fieldNames : [field.fieldName]).map((path) => path.join('.'));
  if (field.strategy === 'identity') return columns.join();
  const size = field.strategy === 'bucket' ? [field.numBuckets] : field.strategy === 'truncate' ? [field.width] : [];
  return `${field.strategy}(${[...size, ...columns].join(', ')})`;
}

export async function tableToWire({ tables }: Catalog, caller: Caller, table: Table): Promise<TableReply> {
  const locations = await tables.locations(table);
  const path = normalizeLocation(table.location);
  const present = locations.findLast(
    ({ location, resolved }) => contains(resolved, path) || contains(normalizeLocation(location ?? resolved), path),
  );
  return {
    ...entityFields(caller, table),
    ...summaryToWire(table),
    columns: table.layout.columns.map(({ name, type, nullable, comment }) => ({
      name,
      type: formatType(type),
      nullable,
      comment,
    })),
    partitionedBy: table.layout.partitioning.map(formatPartitioning),
    owned: present?.owned === true,
    mirrorOf: table.origin?.mirror ? table.origin.source : undefined,
  };
}

export async function dropToWire(
  { drops, borrowers }: Catalog,
  caller: Caller,
  result: DropResult,
): Promise<DropReply> {
  const neededByUnsure = result.locations.length > 0 ? await borrowers.catchUp() : undefined;
  // The drop has committed, so a failure to find the borrowers must not be reported as a failed drop.
  const neededBy = await borrowers.of(caller, result.locations).catch(() => undefined);
  const deleted = await drops.deleted(result);
  const now = Date.now();
  return {
    name: formatName(result.entity.name),
    locations: result.locations.map(({ id, table, location, keptBecause, dueAt }) => {
      const going = deleted.has(id) ? 'deleted' : dueAt > now ? 'scheduled' : 'deleting';
      const restorableUntil = dueAt > now ? toTime(dueAt) : undefined;
      return {
        id,
        table: formatName(table),
        location,
        files: keptBecause ? 'kept' : going,
        keptBecause,
        restorableUntil,
        neededBy: neededBy?.get(id),
      };
    }),
    neededByUnsure: neededBy ? neededByUnsure : 'The database did not answer',
    moreLocations: result.moreLocations || undefined,
    outsideFiles: [...result.outside.examples],
    outsideFileCount: result.outside.count,
  };
}

export function changeProperties(current: Properties, set: Properties = {}, unset: readonly string[] = []): Properties {
  return { ...without(current, ...unset), ...set };
}

/** Ids are text on the wire. */
export function idFromWire(id: string | undefined): number | undefined {
  return id === undefined ? undefined : Number(id);
}
