import { authorize } from '../../access/authorize.js';
import type { Catalog } from '../../catalog/catalog.js';
import { refuseIfProtected } from '../../catalog/protected-tables.js';
import type { TableActions } from '../../client/endpoints/catalog.js';
import { GC_DISABLED } from '../../maintenance/context.js';
import type { Caller } from '../../model/caller.js';
import { blocksDeletion, type Table } from '../../model/entity.js';
import { type Offer, offerIf } from '../../model/offer.js';
import { whyUnmanaged } from '../../partitions/managed.js';

/** The first obstacle is the one that the caller would meet. */
function unless(...obstacles: (string | false | undefined)[]): Offer {
  return { obstacle: obstacles.find(Boolean) || undefined };
}

export async function tableActions({ drops, pause }: Catalog, caller: Caller, table: Table): Promise<TableActions> {
  const write = await offerIf(() => authorize(caller, table, 'write'));
  const drop = await offerIf(() => {
    authorize(caller, table, 'unlist');
    refuseIfProtected(table);
  });
  const paused = (await pause.reason()) !== undefined;
  const { purge, ...terms } = await drops.foresee(table);
  const gcDisabled = blocksDeletion(table) && GC_DISABLED;
  return {
    actions: {
      write,
      expire: unless(write.obstacle, gcDisabled),
      deleteData: unless(write.obstacle, gcDisabled, paused && 'Deletions are paused'),
      changePartitions: whyUnmanaged(table) ? undefined : write,
      drop,
      dropWithFiles: unless(write.obstacle, drop.obstacle, gcDisabled, purge.obstacle),
    },
    drop: { ...terms, deletesByDefault: terms.deletesByDefault && !write.obstacle, paused },
  };
}
