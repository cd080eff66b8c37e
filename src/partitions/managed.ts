import {
  FILE_FORMATS,
  isManaged,
  MANAGED_PROPERTY,
  PARTITIONED_FORMATS,
  type PartitionScheme,
  schemeOf,
} from '../formats/hive/scheme.js';
import type { Table } from '../model/entity.js';
import { unsupported } from '../model/errors.js';
import { formatName } from '../model/names.js';

/** A format table whose partitions the catalog keeps. */
export interface ManagedTable extends Table {
  readonly scheme: PartitionScheme;
}

/** Why the catalog keeps no partitions for a table, or undefined if it does. */
export function whyUnmanaged({
  name,
  format,
  layout,
  properties,
}: Pick<Table, 'name' | 'format' | 'layout' | 'properties'>): string | undefined {
  const table = `Table ${formatName(name)}`;
  if (!PARTITIONED_FORMATS.includes(format)) {
    return `${table} has the format ${format}, which tracks its own files. Only ${FILE_FORMATS.join(', ')} tables have partitions in the catalog`;
  }
  if (layout.partitioning.length === 0) return `${table} is not partitioned`;
  if (!isManaged(properties)) {
    return `${table} has ${MANAGED_PROPERTY}=false, so engines find its partitions on storage and the catalog does not manage them`;
  }
  return undefined;
}

export function requireManaged(table: Table): ManagedTable {
  const reason = whyUnmanaged(table);
  if (reason) throw unsupported(reason);
  return { ...table, scheme: schemeOf(table.layout, table.properties) };
}
