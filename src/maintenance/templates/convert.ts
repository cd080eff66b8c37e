import { Converter } from '../../adopt/convert/converter.js';
import { emptyIcebergTable } from '../../adopt/convert/definition.js';
import { whyNotOwn } from '../../catalog/drop-plan.js';
import { ORPHANS } from '../../client/policy-content.js';
import type { BuiltIn } from '../../jobs/built-in.js';
import { inForce, policiesOf } from '../attachments.js';
import type { MaintenanceContext } from '../context.js';
import { isScheduled, kindOf } from '../policy-kinds.js';
import { parseFlag, tableTemplate } from './table-template.js';

export const CONVERT = 'builtin-table-convert';

export function convertTemplate(context: MaintenanceContext): BuiltIn {
  const converter = new Converter(context);
  const { readsOtherTables } = context.settings.compaction;
  return tableTemplate(context, {
    name: CONVERT,
    comment: 'Makes an Iceberg table of a Parquet table, in place, and rewrites no data file',
    parameters: { dry_run: 'false' },
    parse: (values) => ({ dryRun: parseFlag(values, 'dry_run') }),
    check: (table) => void emptyIcebergTable(table),
    async run(work) {
      const { table, options, log } = work;
      const all = await policiesOf(context.db, table);
      const policies = all.filter((policy) => inForce(all, policy.policyType) === policy);
      const orphans = inForce(all, ORPHANS);
      const adopted = whyNotOwn(table, await context.catalog.tables.locations(table));
      const cleans = orphans?.policyType === ORPHANS && (orphans.content.includeAdopted || !adopted);
      const cleanedBy = cleans ? orphans.name : undefined;
      const result = await converter.convert({ ...work, options: { ...options, readsOtherTables, cleanedBy } });
      for (const policy of policies) {
        const formats = isScheduled(policy) ? kindOf(policy).formats : [];
        const [before, after] = [formats.includes(table.format), formats.includes('iceberg')];
        if (before !== after)
          log(`The policy ${policy.name} ${after ? 'applies' : 'does not apply'} to the Iceberg table`);
      }
      return result;
    },
  });
}
