import type { Queryable } from '../db/database.js';
import { hasType } from '../model/errors.js';
import { type Reader, select } from './listing.js';
import type { ManagedTable } from './managed.js';
import { parseHiveFilter } from './predicate/hive-filter.js';
import { allOf, type Predicate } from './predicate/predicate.js';
import { hasExactly, type PartialValues, predicateOfValues, valuesOfSpec } from './spec.js';
import type { PlacedPartition } from './store.js';
import type { ScanOptions } from './types.js';

/** No partition has a value that does not fit its key. */
function predicateOfAnyValues({ scheme }: ManagedTable, values: PartialValues): Predicate {
  try {
    return predicateOfValues(scheme, values);
  } catch (error) {
    if (!hasType(error, 'invalid')) throw error;
    return { kind: 'constant', value: false };
  }
}

/** Reads all that match without pages, for clients that have none. Other requests get a turn between the batches. */
export async function* scanRows<Row extends PlacedPartition>(
  db: Queryable,
  reader: Reader<Row>,
  table: ManagedTable,
  { hiveFilter = '', spec = {}, ownOnly, limit = Infinity }: ScanOptions,
  signal: AbortSignal,
): AsyncGenerator<Row[]> {
  const values = valuesOfSpec(table.scheme, spec);
  const parts = [parseHiveFilter(hiveFilter, table.scheme.keys), predicateOfAnyValues(table, values)];
  const predicate = allOf(parts.flatMap((part) => (part.kind === 'and' ? part.parts : [part])));
  const hasValues = values.some((value) => value !== undefined);
  const isWanted = ({ name, location, format }: Row): boolean =>
    (!hasValues || hasExactly(name, values)) && (!ownOnly || location !== null || format !== null);
  let left = limit;
  if (left === 0) return;
  for await (const rows of select(db, reader, { table, predicate, signal }, undefined, limit)) {
    const wanted = rows.filter(isWanted).slice(0, left);
    if (wanted.length > 0) yield wanted;
    left -= wanted.length;
    if (left === 0) return;
  }
}
