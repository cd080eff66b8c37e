import { authorize } from '../../access/authorize.js';
import { emptyIcebergTable } from '../../adopt/convert/definition.js';
import type { Catalog } from '../../catalog/catalog.js';
import { refuseIfProtected } from '../../catalog/protected-tables.js';
import type { TableActions } from '../../client/endpoints/catalog.js';
import { ICEBERG } from '../../formats/iceberg/kinds.js';
import { GC_DISABLED } from '../../maintenance/context.js';
import { whyNotClean } from '../../maintenance/templates/clean.js';
import type { Caller } from '../../model/caller.js';
import { blocksDeletion, enclosing, type Table } from '../../model/entity.js';
import { type Offer, offerIf } from '../../model/offer.js';
import { whyUnmanaged } from '../../partitions/managed.js';

/** The first obstacle is the one that the caller would meet. */
function unless(...obstacles: (string | false | undefined)[]): Offer {
  return { obstacle: obstacles.find(Boolean) || undefined };
}

export async function tableActions(catalog: Catalog, caller: Caller, table: Table): Promise<TableActions> {
  const { drops, pause } = catalog;
  const write = await offerIf(() => authorize(caller, table, 'write'));
  const drop = await offerIf(() => {
    authorize(caller, table, 'unlist');
    refuseIfProtected(table);
  });
  const paused = (await pause.reason()) !== undefined;
  const { purge, ...terms } = await drops.foresee(table);
  const gcDisabled = blocksDeletion(table) && GC_DISABLED;
  const pausing = paused && 'Deletions are paused';
  const isIceberg = table.name.kind === 'table' && table.format === ICEBERG;
  const canBeTrimmed = table.layout.partitioning.length > 0 && (isIceberg || !whyUnmanaged(table));
  const checkConvert = (): void => {
    authorize(caller, table, 'write');
    emptyIcebergTable(table);
  };
  return {
    actions: {
      write,
      expire: unless(write.obstacle, gcDisabled),
      deleteData: unless(write.obstacle, gcDisabled, pausing),
      cleanOwn: isIceberg ? unless(write.obstacle, await whyNotClean({ catalog }, table, false)) : undefined,
      trim: canBeTrimmed ? write : undefined,
      applyTrim: canBeTrimmed ? unless(write.obstacle, pausing) : undefined,
      convert: table.format === 'parquet' ? await offerIf(checkConvert) : undefined,
      administer: await offerIf(() => authorize(caller, table, 'admin')),
      seeLocations: await offerIf(() => authorize(caller, enclosing(table, 'catalog'), 'admin')),
      changePartitions: whyUnmanaged(table) ? undefined : write,
      drop,
      dropWithFiles: unless(write.obstacle, drop.obstacle, gcDisabled, purge.obstacle),
    },
    drop: { ...terms, deletesByDefault: terms.deletesByDefault && !write.obstacle, paused },
  };
}
