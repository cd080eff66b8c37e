import { toFormatVersion } from '../formats/iceberg/metadata.js';
import type { TableUpdate } from '../formats/iceberg/updates.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { conflict, invalid } from '../model/errors.js';
import { formatName } from '../model/names.js';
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
  { id, name }: Table,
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
  await iceberg.commitOnNewest(caller, name, async ({ entity, metadata: { properties: before } }) => {
    if (entity.id !== id) throw conflict(`${formatName(name)} is now another table`);
    const external = set.external ?? (unset.includes('external') ? undefined : before.external);
    if (isTrue(external) === isTrue(before.external)) return updates;
    throw invalid('The property external is immutable, since it decides what a drop deletes');
  });
  return (await iceberg.tables.load(caller, name, 'write')).entity;
}
