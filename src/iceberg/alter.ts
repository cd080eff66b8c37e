import { nameHasPassed } from '../catalog/entities.js';
import { toFormatVersion } from '../formats/iceberg/metadata.js';
import type { TableUpdate } from '../formats/iceberg/updates.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { invalid } from '../model/errors.js';
import { isTrue, type Properties } from '../model/properties.js';
import type { Iceberg } from './iceberg.js';

export interface Alteration {
  readonly set?: Properties;
  readonly unset?: readonly string[];
  /** An empty one removes it. */
  readonly comment?: string;
  readonly location?: string;
}

/** Changes an Iceberg table as a person asks, in one commit, so that engines see what the catalog shows. */
export async function alterTable(
  iceberg: Iceberg,
  caller: Caller,
  table: Table,
  { set = {}, unset = [], comment, location }: Alteration,
): Promise<Table> {
  // Engines set the format version as if it were a property, and so may people.
  const { 'format-version': version, ...properties } = set;
  const updates: TableUpdate[] = [
    { action: 'remove-properties', removals: comment === '' ? [...unset, 'comment'] : [...unset] },
    { action: 'set-properties', updates: comment ? { ...properties, comment } : properties },
  ];
  if (version !== undefined)
    updates.push({ action: 'upgrade-format-version', 'format-version': toFormatVersion(version) });
  if (location !== undefined) updates.push({ action: 'set-location', location });
  const external = set.external ?? (unset.includes('external') ? undefined : table.properties.external);
  if (isTrue(external) !== isTrue(table.properties.external)) {
    throw invalid('The property external is immutable, since it decides what a drop deletes');
  }
  const { entity, metadata } = await iceberg.tables.load(caller, table.name, 'write');
  if (entity.id !== table.id) throw nameHasPassed(table.name, table.id, entity);
  const requirements = [{ type: 'assert-table-uuid', uuid: metadata['table-uuid'] } as const];
  await iceberg.commit(caller, table.name, { requirements, updates });
  return (await iceberg.tables.load(caller, table.name, 'write')).entity;
}
