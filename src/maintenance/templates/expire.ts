import type { ExpiryContent } from '../../client/policy-content.js';
import { planExpiry, type Retention } from '../../formats/iceberg/files/retention.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';
import { gcDisabled, SnapshotExpiry } from '../../iceberg/upkeep/expiry.js';
import type { BuiltIn } from '../../jobs/built-in.js';
import { blocksDeletion, disablesGc } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import { nonBlank, type Properties } from '../../model/properties.js';
import { parseAge, parseDuration } from '../../support/duration.js';
import { plural } from '../../support/plural.js';
import { checkMayDelete, GC_DISABLED, type MaintenanceContext } from '../context.js';
import type { Finding } from '../verdicts.js';
import { parseFlag, tableTemplate } from './table-template.js';

export const EXPIRE_SNAPSHOTS = 'builtin-table-expire-snapshots';

function retentionOf({ older_than: olderThan = '', retain_last: retainLast = '' }: Properties, now: number): Retention {
  if (nonBlank(retainLast) && !/^\s*0*[1-9]\d*\s*$/.test(retainLast)) {
    throw invalid(`retain_last must be a whole number, 1 or more, not '${retainLast}'`);
  }
  return {
    maxSnapshotAge: nonBlank(olderThan) ? parseAge(olderThan, 'older_than', now) : undefined,
    retainLast: nonBlank(retainLast) ? Number(retainLast) : undefined,
  };
}

export function expireTemplate(context: MaintenanceContext): BuiltIn {
  return tableTemplate(context, {
    name: EXPIRE_SNAPSHOTS,
    comment: "Expires an Iceberg table's old snapshots inside the server, and deletes their files",
    parameters: { older_than: '', retain_last: '', dry_run: 'false' },
    icebergOnly: true,
    parse(values) {
      const now = Date.now();
      return { now, retention: retentionOf(values, now), dryRun: parseFlag(values, 'dry_run') };
    },
    deletes: ({ dryRun }) => !dryRun,
    async check(table, { dryRun }) {
      if (blocksDeletion(table)) throw gcDisabled(table);
      if (!dryRun) await checkMayDelete(context.db);
    },
    run: ({ table, options, caller, log }) =>
      new SnapshotExpiry(context, caller, {
        table,
        ...options,
        log,
        checkMayDelete: () => checkMayDelete(context.db),
      }).run(),
  });
}

export function findExpiry(metadata: TableMetadata, { olderThan, retainLast }: ExpiryContent, now: number): Finding {
  if (disablesGc(metadata.properties)) return { reason: GC_DISABLED };
  const maxSnapshotAge = olderThan === undefined ? undefined : parseDuration(olderThan, 'olderThan');
  const { snapshots, refs, nextAt } = planExpiry(
    metadata,
    { maxSnapshotAge, retainLast: retainLast === undefined ? undefined : Number(retainLast) },
    now,
  );
  if (snapshots.length + refs.length === 0) {
    const until = nextAt === undefined ? '' : ` before ${new Date(nextAt).toISOString()}`;
    return { reason: `nothing is due to expire${until}`, validUntil: nextAt };
  }
  const jobConf = {
    ...(olderThan !== undefined && { older_than: olderThan }),
    ...(retainLast !== undefined && { retain_last: String(retainLast) }),
  };
  const andRefs = refs.length > 0 ? ` and ${plural(refs.length, 'ref')}` : '';
  return {
    reason: `${snapshots.length} of ${plural(metadata.snapshots.length, 'snapshot')}${andRefs} can expire`,
    work: { jobConf },
  };
}
