// What each type of policy looks for in a table, and which job it asks for.

import {
  COMPACTION,
  EXPIRY,
  type ExpiryContent,
  ORPHANS,
  PARTITION_SYNC,
  type PartitionSyncContent,
  RETENTION,
} from '../client/policy-content.js';
import { FILE_FORMATS } from '../formats/hive/scheme.js';
import { measureTable } from '../formats/iceberg/files/measure.js';
import { planExpiry } from '../formats/iceberg/files/retention.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import { readMetadataOf } from '../iceberg/current-metadata.js';
import { planTrim } from '../iceberg/upkeep/trim.js';
import type { Table } from '../model/entity.js';
import { disablesGc } from '../model/entity.js';
import { hasType } from '../model/errors.js';
import { whyUnmanaged } from '../partitions/managed.js';
import { parseDuration } from '../support/duration.js';
import { plural } from '../support/plural.js';
import { findCompaction } from './compaction-runs.js';
import { GC_DISABLED, type MaintenanceContext } from './context.js';
import type { Policy } from './policies.js';
import { CLEAN, whyNotClean } from './templates/clean.js';
import { COMPACT } from './templates/compact.js';
import { EXPIRE_SNAPSHOTS } from './templates/expire.js';
import { REPAIR_PARTITIONS } from './templates/repair.js';
import { TRIM } from './templates/trim.js';
import type { Finding, Subject } from './verdicts.js';

export type ScheduledPolicy = Exclude<Policy, { readonly policyType: 'custom' }>;

export function isScheduled(policy: Policy): policy is ScheduledPolicy {
  return policy.policyType !== 'custom';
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

/** One version of a table, as its policies see it. They share one reading of its metadata. */
interface Examined {
  readonly context: MaintenanceContext;
  readonly table: Table;
  readonly now: number;
  readonly signal: AbortSignal;
  /** What the policy's last successful run was given as `tried`. */
  readonly tried?: readonly string[];
  metadata(): Promise<TableMetadata>;
}

/** Orphans appear without a commit, so only the interval holds a run back. */
async function findOrphans({ context, table, now }: Examined, content: ContentOf<typeof ORPHANS>): Promise<Finding> {
  const { olderThan, includeAdopted, interval } = content;
  const refusal = await whyNotClean(context, table, includeAdopted);
  if (refusal) return { reason: refusal, validUntil: now + parseDuration(interval, 'interval') };
  const jobConf = { older_than: olderThan, include_adopted: String(includeAdopted), dry_run: 'false' };
  return { reason: `its locations are due to be searched for orphans older than ${olderThan}`, work: { jobConf } };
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

interface PolicyKind<Content> {
  readonly formats: readonly string[];
  /** A finding can name another. */
  readonly template: string;
  /** It waits while deletions are paused, and skips a table with `gc.enabled=false`. */
  readonly deletes?: boolean;
  examine(examined: Examined, content: Content): Promise<Finding>;
}

export type ContentOf<Type> = Extract<ScheduledPolicy, { readonly policyType: Type }>['content'];

/** A new type of policy needs a row here, and its settings in client/policy-content.ts. */
const KINDS: { readonly [Type in ScheduledPolicy['policyType']]: PolicyKind<ContentOf<Type>> } = {
  [COMPACTION]: {
    formats: ['iceberg'],
    template: COMPACT,
    async examine({ context, metadata: readMetadata, signal, tried }, content) {
      const metadata = await readMetadata();
      return findCompaction(
        context.settings,
        metadata,
        await measureTable(context.storage, metadata, { signal }),
        content,
        tried,
      );
    },
  },
  [EXPIRY]: {
    formats: ['iceberg'],
    template: EXPIRE_SNAPSHOTS,
    deletes: true,
    examine: async ({ metadata, now }, content) => findExpiry(await metadata(), content, now),
  },
  [PARTITION_SYNC]: {
    formats: FILE_FORMATS,
    template: REPAIR_PARTITIONS,
    examine: async ({ table }, content) => findSync(table, content),
  },
  [ORPHANS]: { formats: ['iceberg'], template: CLEAN, deletes: true, examine: findOrphans },
  [RETENTION]: { formats: ['iceberg', ...FILE_FORMATS], template: TRIM, deletes: true, examine: findRetention },
};

export function kindOf({ policyType }: ScheduledPolicy): PolicyKind<ScheduledPolicy['content']> {
  return KINDS[policyType];
}

export function subjectsOf(
  context: MaintenanceContext,
  table: Table,
  now: number,
  signal: AbortSignal,
): (policy: ScheduledPolicy) => Subject {
  let reading: Promise<TableMetadata> | undefined;
  const metadata = (): Promise<TableMetadata> => {
    reading ??= readMetadataOf(context.storage, table, signal);
    return reading;
  };
  return (policy) => ({
    tableVersion: table.version,
    interval: 'interval' in policy.content ? parseDuration(policy.content.interval, 'interval') : 0,
    examine: (tried) => kindOf(policy).examine({ context, table, now, signal, tried, metadata }, policy.content),
  });
}
