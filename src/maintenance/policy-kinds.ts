// The types of policy: which tables each governs, what it looks for in them, and which job it asks for.
import { COMPACTION, type ContentOf, EXPIRY, ORPHANS, PARTITION_SYNC, RETENTION } from '../client/policy-content.js';
import { FILE_FORMATS, PARTITIONED_FORMATS } from '../formats/hive/scheme.js';
import { measureTable } from '../formats/iceberg/files/measure.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import { readMetadataOf } from '../iceberg/current-metadata.js';
import type { Table } from '../model/entity.js';
import { parseDuration } from '../support/duration.js';
import { findCompaction } from './compaction-runs.js';
import type { Examined, MaintenanceContext } from './context.js';
import type { Policy } from './policies.js';
import { CLEAN, findOrphans } from './templates/clean.js';
import { COMPACT } from './templates/compact.js';
import { EXPIRE_SNAPSHOTS, findExpiry } from './templates/expire.js';
import { findSync, REPAIR_PARTITIONS } from './templates/repair.js';
import { findRetention, TRIM } from './templates/trim.js';
import type { Finding, Subject } from './verdicts.js';

export type ScheduledPolicy = Exclude<Policy, { readonly policyType: 'custom' }>;

export function isScheduled(policy: Policy): policy is ScheduledPolicy {
  return policy.policyType !== 'custom';
}

interface PolicyKind<Content> {
  readonly formats: readonly string[];
  /** A finding can name another. */
  readonly template: string;
  /** It waits while deletions are paused, and skips a table with `gc.enabled=false`. */
  readonly deletes?: boolean;
  examine(examined: Examined, content: Content): Promise<Finding>;
}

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
    formats: PARTITIONED_FORMATS,
    template: REPAIR_PARTITIONS,
    examine: async ({ table }, content) => findSync(table, content),
  },
  [ORPHANS]: { formats: ['iceberg'], template: CLEAN, deletes: true, examine: findOrphans },
  [RETENTION]: { formats: ['iceberg', ...FILE_FORMATS], template: TRIM, deletes: true, examine: findRetention },
};

export function kindOf({ policyType }: Pick<ScheduledPolicy, 'policyType'>): PolicyKind<ScheduledPolicy['content']> {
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
