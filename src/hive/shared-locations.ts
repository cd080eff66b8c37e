// Hudi's sync gives one table several names, such as `trips_ro` and `trips_rt`, all at one location. Only the first can
// hold it. Each further one gets an empty location of its own, and a reference to the one that its clients are shown.
import type { Transaction } from '../db/database.js';
import { isExternal } from '../formats/hive/from-hive.js';
import { sharedLocationOf } from '../formats/hive/hive-format.js';
import { addReferences } from '../ledger/references/borrowings.js';
import { type Entity, isTable } from '../model/entity.js';
import type { HiveTable } from '../thrift/structs.js';

export function mayShareLocation(sent: HiveTable): boolean {
  return isExternal(sent) && sent.sd?.inputFormat?.startsWith('org.apache.hudi.') === true;
}

/** Runs in the transaction of every create, change and undrop. */
export async function referToSharedLocation(tx: Transaction, before: Entity | undefined, after: Entity): Promise<void> {
  const shared = !before && isTable(after) ? sharedLocationOf(after) : undefined;
  if (shared) await addReferences(tx, after.id, [{ source: 'location', directory: shared.resolved }]);
}
