import { measureTable } from '../formats/iceberg/files/measure.js';
import type { Caller } from '../model/caller.js';
import type { Name } from '../model/names.js';
import type { MaintenanceContext } from './context.js';

/** It ends where the next begins. */
export interface SizeRange {
  readonly fromBytes: number;
  readonly files: number;
}

const RANGE_STARTS = [0, 1, 4, 16, 32, 64, 128, 256, 512, 1024].map((mebibytes) => mebibytes * 1024 * 1024);

/** Counts the data files of an Iceberg table's current snapshot by size. */
export async function fileSizes(
  { iceberg, storage }: MaintenanceContext,
  caller: Caller,
  name: Name,
): Promise<SizeRange[]> {
  const { metadata } = await iceberg.tables.load(caller, name, 'read');
  const { dataFileSizes } = (await measureTable(storage, metadata, caller)).total;
  return RANGE_STARTS.map((fromBytes, i) => {
    const end = RANGE_STARTS[i + 1] ?? Number.POSITIVE_INFINITY;
    return { fromBytes, files: dataFileSizes.filter((size) => size >= fromBytes && size < end).length };
  });
}
