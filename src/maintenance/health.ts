import type { FileCounts, TableHealth } from '../client/endpoints/maintenance.js';
import { toTime } from '../client/fields.js';
import { COMPACTION, EXPIRY, type PolicyRules, parsePolicyRules } from '../client/policy-content.js';
import { type FileTally, measureTable } from '../formats/iceberg/files/measure.js';
import { partitionLabel } from '../formats/iceberg/files/partition-values.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import { readMetadataOf } from '../iceberg/current-metadata.js';
import type { Caller } from '../model/caller.js';
import { blocksDeletion } from '../model/entity.js';
import { hasType } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import { inForce, policiesOf } from './attachments.js';
import { GC_DISABLED, type MaintenanceContext, resolveIceberg } from './context.js';
import { findCompaction, findExpiry } from './policy-kinds.js';
import type { Finding } from './verdicts.js';

function countsOf(files: FileTally): FileCounts {
  const { dataFiles, positionDeleteFiles, equalityDeleteFiles, smallFiles, bytes, records } = files;
  return { dataFiles, positionDeleteFiles, equalityDeleteFiles, smallFiles, bytes, rows: records };
}

function snapshotsOf({ snapshots, refs }: TableMetadata): TableHealth['snapshots'] {
  const times = snapshots.map((snapshot) => snapshot['timestamp-ms']).sort((a, b) => a - b);
  const named = (type: string): string[] =>
    Object.keys(refs)
      .filter((name) => refs[name]?.type === type)
      .sort();
  return {
    count: times.length,
    oldestAt: toTime(times[0]),
    newestAt: toTime(times.at(-1)),
    branches: named('branch'),
    tags: named('tag'),
  };
}

/** Measures a table as it is now, and judges it by its policies, or by their defaults where it has none. */
export async function tableHealth(
  context: MaintenanceContext,
  caller: Caller,
  name: Name,
  limit: number,
): Promise<TableHealth> {
  const { storage, db } = context;
  const { signal } = caller;
  const table = await resolveIceberg(context, caller, name, 'read');
  const metadata = await readMetadataOf(storage, table, signal);
  const files = await measureTable(storage, metadata, { signal });
  const policies = await policiesOf(db, table);

  const examine = (rules: PolicyRules): Finding => {
    try {
      if (rules.policyType === COMPACTION) return findCompaction(metadata, files, rules.content);
      if (rules.policyType !== EXPIRY || blocksDeletion(table)) return { reason: GC_DISABLED };
      return findExpiry(metadata, rules.content, Date.now());
    } catch (error) {
      // A mistyped table property is a finding, and the counts are still worth seeing.
      if (hasType(error, 'invalid')) return { reason: error.message };
      throw error;
    }
  };
  const advise = (type: 'compaction' | 'expiry'): TableHealth['advice'][number] => {
    const defaults = parsePolicyRules(type, {});
    const policy = inForce(policies, defaults.policyType);
    const finding = examine(policy ?? defaults);
    return {
      type,
      needed: finding.work !== undefined,
      reason: finding.reason,
      policy: policy?.name,
    };
  };

  const partitions = files.partitions.some(({ values }) => values.length > 0) ? files.partitions : [];
  const fileCount = (tally: FileTally): number => tally.dataFiles + tally.deleteFiles;
  return {
    table: formatName(table.name),
    total: countsOf(files.total),
    manifests: files.manifests,
    partitionCount: partitions.length,
    partitions: partitions
      .toSorted((a, b) => fileCount(b.files) - fileCount(a.files))
      .slice(0, limit)
      .map((each) => ({ partition: partitionLabel(each.values), ...countsOf(each.files) })),
    snapshots: snapshotsOf(metadata),
    advice: [advise('compaction'), advise('expiry')],
  };
}
