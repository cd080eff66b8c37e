// What each type of policy looks for in a table, and which job it asks for.

import {
  COMPACTION,
  type CompactionContent,
  EXPIRY,
  type ExpiryContent,
  PARTITION_SYNC,
  type PartitionSyncContent,
} from '../client/policy-content.js';
import { FILE_FORMATS } from '../formats/hive/scheme.js';
import { measureTable, type TableFiles } from '../formats/iceberg/files/measure.js';
import { planExpiry } from '../formats/iceberg/files/retention.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import { readMetadataOf } from '../iceberg/current-metadata.js';
import type { Table } from '../model/entity.js';
import { disablesGc } from '../model/entity.js';
import { whyUnmanaged } from '../partitions/managed.js';
import type { Storage } from '../storage/storage.js';
import { parseDuration } from '../support/duration.js';
import { plural } from '../support/plural.js';
import { planCompaction } from './compaction.js';
import type { Policy } from './policies.js';
import { REWRITE_DATA_FILES } from './spark-templates.js';
import type { Finding, Subject } from './verdicts.js';

export const EXPIRE_SNAPSHOTS = 'builtin-table-expire-snapshots';
export const REPAIR_PARTITIONS = 'builtin-table-repair-partitions';
export const GC_DISABLED = 'gc.enabled=false forbids deleting its files';

export const TEMPLATES = {
  [COMPACTION]: REWRITE_DATA_FILES,
  [EXPIRY]: EXPIRE_SNAPSHOTS,
  [PARTITION_SYNC]: REPAIR_PARTITIONS,
} as const;

export type ScheduledPolicy = Exclude<Policy, { readonly policyType: 'custom' }>;

export function isScheduled(policy: Policy): policy is ScheduledPolicy {
  return policy.policyType !== 'custom';
}

export function formatsOf({ policyType }: ScheduledPolicy): readonly string[] {
  return policyType === PARTITION_SYNC ? FILE_FORMATS : ['iceberg'];
}

export function findCompaction(
  metadata: TableMetadata,
  { partitions }: TableFiles,
  content: CompactionContent,
  tried?: readonly string[],
): Finding {
  const plan = planCompaction(partitions, content, metadata.properties, tried);
  if (plan.partitions.length === 0) return { reason: plan.reason };
  const options = Object.keys(content.rewriteOptions).length > 0 && { options: JSON.stringify(content.rewriteOptions) };
  const jobConf = { where_clause: plan.whereClause, ...options };
  return { reason: plan.reason, work: { jobConf, score: plan.score, tried: plan.tried } };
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

/** Files land without the catalog hearing of it, so only the interval holds a repair back. */
function findSync(table: Table, { mode }: PartitionSyncContent): Finding {
  const unmanaged = whyUnmanaged(table);
  if (unmanaged) return { reason: unmanaged };
  return { reason: 'its partitions are due to be compared with storage', work: { jobConf: { mode } } };
}

/** One version of a table under its policies, which share one reading of its metadata. */
export function subjectsOf(
  storage: Storage,
  table: Table,
  now: number,
  signal: AbortSignal,
): (policy: ScheduledPolicy) => Subject {
  let reading: Promise<TableMetadata> | undefined;
  const readMetadata = (): Promise<TableMetadata> => {
    reading ??= readMetadataOf(storage, table, signal);
    return reading;
  };
  return (policy) => ({
    tableVersion: table.version,
    interval: policy.policyType === COMPACTION ? 0 : parseDuration(policy.content.interval, 'interval'),
    async examine(tried) {
      if (policy.policyType === PARTITION_SYNC) return findSync(table, policy.content);
      const metadata = await readMetadata();
      if (policy.policyType === EXPIRY) return findExpiry(metadata, policy.content, now);
      return findCompaction(metadata, await measureTable(storage, metadata, { signal }), policy.content, tried);
    },
  });
}
