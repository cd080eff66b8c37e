import type { ContentOf, RETENTION } from '../../client/policy-content.js';
import { FileAges } from '../../formats/iceberg/files/file-age.js';
import { readMetadataOf } from '../../iceberg/current-metadata.js';
import { planTrim, trim } from '../../iceberg/upkeep/trim.js';
import type { BuiltIn } from '../../jobs/built-in.js';
import type { Table } from '../../model/entity.js';
import { hasType, invalid } from '../../model/errors.js';
import { nonBlank } from '../../model/properties.js';
import { requireManaged } from '../../partitions/managed.js';
import { OldPartitions } from '../../partitions/trim/old-partitions.js';
import { undoTrim } from '../../partitions/trim/undo.js';
import type { Storage } from '../../storage/storage.js';
import { parseDuration, refuseMinutes } from '../../support/duration.js';
import { plural } from '../../support/plural.js';
import { checkMayDelete, type Examined, type MaintenanceContext } from '../context.js';
import type { Finding } from '../verdicts.js';
import { parseCutoff, parseFlag, tableTemplate } from './table-template.js';

export const TRIM = 'builtin-table-trim';
export const UNDO_TRIM = 'builtin-table-undo-trim';

/** Throws `unsupported` unless the table's partitions tell the age of its data by this column. */
export async function checkTrimColumn(
  storage: Storage,
  table: Table,
  column: string,
  signal: AbortSignal,
): Promise<void> {
  if (table.format === 'iceberg') new FileAges(await readMetadataOf(storage, table, signal), column, Date.now());
  else new OldPartitions(requireManaged(table), column, Date.now());
}

export function trimTemplate(context: MaintenanceContext): BuiltIn {
  return tableTemplate(context, {
    name: TRIM,
    comment: 'Lists the data that is past an age, by a date or time partition column. With dry_run=false, removes it',
    parameters: { column: undefined, keep: undefined, include_adopted: 'false', dry_run: 'true' },
    parse: (values) => ({
      column: values.column ?? '',
      cutoff: parseCutoff(refuseMinutes(values.keep ?? '', 'keep'), 'keep'),
      includeAdopted: parseFlag(values, 'include_adopted'),
      dryRun: parseFlag(values, 'dry_run'),
    }),
    deletes: ({ dryRun }) => !dryRun,
    async check(table, { column, dryRun }, { signal }) {
      await checkTrimColumn(context.storage, table, column, signal);
      if (!dryRun) await checkMayDelete(context.db);
    },
    run: (work) => (work.table.format === 'iceberg' ? trim(context, work) : context.trims.trim(work)),
  });
}

export function undoTrimTemplate(context: MaintenanceContext): BuiltIn {
  return tableTemplate(context, {
    name: UNDO_TRIM,
    comment:
      'Registers again the partitions that a trim took from a table of plain files. Without run, those of the last trim',
    parameters: { run: '' },
    parse: (values) => ({ run: nonBlank(values.run) }),
    check(table) {
      if (table.format !== 'iceberg') return void requireManaged(table);
      throw invalid(
        'The trim of an Iceberg table is a commit. Find the snapshot before it with table history, and use table rollback',
      );
    },
    run: (work) => undoTrim(context, work),
  });
}

export async function findRetention(examined: Examined, content: ContentOf<typeof RETENTION>): Promise<Finding> {
  const { context, table, now, signal } = examined;
  const { column, keep, includeAdopted, interval } = content;
  const cutoff = now - parseDuration(keep, 'keep');
  // Data grows old, and partitions are registered, with no new version of the table.
  const validUntil = now + parseDuration(interval, 'interval');
  const isIceberg = table.format === 'iceberg';
  try {
    const count = isIceberg
      ? (await planTrim(context.storage, await examined.metadata(), { column, cutoff }, signal)).files.old.files
      : await context.trims.countOld(table, column, cutoff, signal);
    if (count === 0) return { reason: `nothing can be trimmed as older than ${keep}`, validUntil };
    const jobConf = { column, keep, include_adopted: String(includeAdopted), dry_run: 'false' };
    const reason = `${plural(count, isIceberg ? 'data file' : 'partition')} can be trimmed as older than ${keep}`;
    return { reason, validUntil, work: { jobConf } };
  } catch (error) {
    // A policy on a schema also meets tables that are not partitioned by its column.
    if (hasType(error, 'unsupported')) return { reason: error.message, validUntil };
    throw error;
  }
}
