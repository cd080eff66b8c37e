import type { PartitionSyncContent } from '../../client/policy-content.js';
import type { BuiltIn } from '../../jobs/built-in.js';
import type { Table } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import { whyUnmanaged } from '../../partitions/managed.js';
import { REPAIR_MODES } from '../../partitions/types.js';
import type { MaintenanceContext } from '../context.js';
import type { Finding } from '../verdicts.js';
import { tableTemplate } from './table-template.js';

export const REPAIR_PARTITIONS = 'builtin-table-repair-partitions';
const MAX_SKIPS_LOGGED = 100;

export function repairTemplate(context: MaintenanceContext): BuiltIn {
  return tableTemplate(context, {
    name: REPAIR_PARTITIONS,
    comment: "Brings a format table's registered partitions into line with its directories",
    parameters: { mode: 'ADD' },
    parse({ mode: text = '' }) {
      const mode = REPAIR_MODES.find((each) => each === text.trim().toUpperCase());
      if (!mode) throw invalid(`mode must be one of ${REPAIR_MODES.join(', ')}, not '${text}'`);
      return { mode };
    },
    deletes: ({ mode }) => mode !== 'ADD',
    async run({ table, options: { mode }, caller, log }) {
      const options = { mode, dryRun: false, lockHeld: true };
      const { totals, rows, warnings } = await context.partitions.repair(caller, table.name, options);
      const skipped = rows.filter(({ action }) => action === 'SKIP').slice(0, MAX_SKIPS_LOGGED);
      for (const { partition, detail } of skipped) log(`Skipped ${partition}: ${detail}`);
      for (const warning of warnings) log(`Warning: ${warning}`);
      return { found: totals.found, added: totals.added, dropped: totals.dropped, skipped: totals.skipped };
    },
  });
}

/** Files land without the catalog hearing of it, so only the interval holds a repair back. */
export function findSync(table: Table, { mode }: PartitionSyncContent): Finding {
  const unmanaged = whyUnmanaged(table);
  if (unmanaged) return { reason: unmanaged };
  return { reason: 'its partitions are due to be compared with storage', work: { jobConf: { mode } } };
}
