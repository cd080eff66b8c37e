import { whyNotOwn } from '../../catalog/drop-plan.js';
import { type ContentOf, LEAST_ORPHAN_AGE, ORPHAN_AGE, type ORPHANS } from '../../client/policy-content.js';
import { cleanOrphans } from '../../iceberg/upkeep/orphans.js';
import type { BuiltIn } from '../../jobs/built-in.js';
import { blocksDeletion, type Table } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import { nonBlank } from '../../model/properties.js';
import { parseDuration } from '../../support/duration.js';
import { checkMayDelete, type Examined, GC_DISABLED, type MaintenanceContext } from '../context.js';
import type { Finding } from '../verdicts.js';
import { parseCutoff, parseFlag, tableTemplate } from './table-template.js';

export const CLEAN = 'builtin-table-clean';

/** Why a table's orphans must not be deleted, if that is so. */
export async function whyNotClean(
  { catalog }: Pick<MaintenanceContext, 'catalog'>,
  table: Table,
  includeAdopted: boolean,
): Promise<string | undefined> {
  if (blocksDeletion(table)) return GC_DISABLED;
  const doubt = includeAdopted ? undefined : whyNotOwn(table, await catalog.tables.locations(table));
  return doubt && `${doubt}, so other files may lie there. If all of it is the table's, say so with include-adopted`;
}

export function cleanTemplate(context: MaintenanceContext): BuiltIn {
  return tableTemplate(context, {
    name: CLEAN,
    comment: "Lists the files in an Iceberg table's locations that nothing reaches. With dry_run=false, deletes them",
    parameters: { older_than: ORPHAN_AGE, force: 'false', include_adopted: 'false', dry_run: 'true' },
    icebergOnly: true,
    parse(values) {
      const cutoff = parseCutoff(nonBlank(values.older_than) ?? ORPHAN_AGE, 'older_than');
      if (!parseFlag(values, 'force') && Date.now() - cutoff < LEAST_ORPHAN_AGE) {
        throw invalid(
          'A file under an hour old may belong to a commit that is under way. If nothing is writing to the table, use --force, or force=true in a job',
        );
      }
      return { cutoff, includeAdopted: parseFlag(values, 'include_adopted'), dryRun: parseFlag(values, 'dry_run') };
    },
    deletes: ({ dryRun }) => !dryRun,
    async check(table, { includeAdopted, dryRun }) {
      if (dryRun) return;
      const refusal = await whyNotClean(context, table, includeAdopted);
      if (refusal) throw invalid(`${formatName(table.name)} cannot be cleaned: ${refusal}`);
      await checkMayDelete(context.db);
    },
    async run(work) {
      const result = await cleanOrphans(context, work);
      const refusal = work.options.dryRun && (await whyNotClean(context, work.table, work.options.includeAdopted));
      if (refusal) work.log(`Deleting them would be refused: ${refusal}`);
      return result;
    },
  });
}

/** Orphans appear without a commit, so only the interval holds a run back. */
export async function findOrphans(
  { context, table, now }: Examined,
  content: ContentOf<typeof ORPHANS>,
): Promise<Finding> {
  const { olderThan, includeAdopted, interval } = content;
  const refusal = await whyNotClean(context, table, includeAdopted);
  if (refusal) return { reason: refusal, validUntil: now + parseDuration(interval, 'interval') };
  const jobConf = { older_than: olderThan, include_adopted: String(includeAdopted), dry_run: 'false' };
  return { reason: `its locations are due to be searched for orphans older than ${olderThan}`, work: { jobConf } };
}
