import type { TableHealth } from '../client/endpoints/maintenance.js';
import {
  COMPACTION,
  type ContentOf,
  EXPIRY,
  ORPHANS,
  POLICY_KINDS,
  parsePolicyRules,
  RETENTION,
} from '../client/policy-content.js';
import { measureTable } from '../formats/iceberg/files/measure.js';
import { readMetadataOf } from '../iceberg/current-metadata.js';
import { refuseIfOutdated } from '../iceberg/outdated.js';
import { describeFiles } from '../iceberg/upkeep/measures.js';
import { surveyLocations } from '../iceberg/upkeep/survey.js';
import type { Caller } from '../model/caller.js';
import { blocksDeletion } from '../model/entity.js';
import { hasType, messageOf } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import { parseDuration } from '../support/duration.js';
import { inForce, policiesOf } from './attachments.js';
import { findCompaction } from './compaction-runs.js';
import { DELETIONS_PAUSED, deletionsPaused, GC_DISABLED, type MaintenanceContext, resolveIceberg } from './context.js';
import type { Scheduler } from './scheduler.js';
import { missingRuntime, REWRITE_DATA_FILES } from './spark-templates.js';
import { whyNotClean } from './templates/clean.js';
import { findExpiry } from './templates/expire.js';
import { findRetention } from './templates/trim.js';
import type { Finding } from './verdicts.js';

type Advice = TableHealth['advice'][number];
type Advised = typeof COMPACTION | typeof EXPIRY | typeof ORPHANS | typeof RETENTION;

export interface HealthOptions {
  /** How many partitions to show. */
  readonly limit: number;
  /** Also lists the table's locations, and reads every snapshot. */
  readonly storage: boolean;
}

/** Measures a table as it is now, and judges it by its policies, or by their defaults where it has none. */
export async function tableHealth(
  context: MaintenanceContext,
  scheduler: Scheduler,
  caller: Caller,
  name: Name,
  options: HealthOptions,
): Promise<TableHealth> {
  const { storage, db } = context;
  const { signal } = caller;
  const now = Date.now();
  const table = await resolveIceberg(context, caller, name, 'read');
  const metadata = await readMetadataOf(storage, table, signal);
  const files = await measureTable(storage, metadata, { signal });
  const policies = await policiesOf(db, table);
  const paused = (await deletionsPaused(db)) ? DELETIONS_PAUSED : undefined;
  let outdated: Promise<string | undefined> | undefined;
  let plan: ReturnType<Scheduler['plan']> | undefined;

  /** `examine` gives as `refusal` why the command would be refused, if it would. */
  async function advise<Type extends Advised>(
    policyType: Type,
    examine: (content: ContentOf<Type>) => Promise<Finding & { readonly refusal?: string }>,
  ): Promise<Advice> {
    const policy = inForce(policies, policyType);
    const about = { type: POLICY_KINDS[policyType], policy: policy?.name };
    try {
      const { content } = policy ?? parsePolicyRules(policyType, {});
      const { work, reason, refusal } = await examine(content as ContentOf<Type>);
      if (!work) return { ...about, needed: false, reason };
      outdated ??= refuseIfOutdated(context, caller, table).then(() => undefined, messageOf);
      if (!policy || (await outdated)) return { ...about, needed: true, reason, obstacle: (await outdated) ?? refusal };
      // Only the scheduler knows whether a policy will really act.
      plan ??= scheduler.plan(caller, name);
      const entry = (await plan).find((each) => each.policy === policy.name);
      const held = entry?.action === 'run' ? undefined : entry?.reason.replace(`${reason}; `, '');
      return { ...about, needed: true, reason, obstacle: held };
    } catch (error) {
      // A mistyped property or a damaged old snapshot is a finding, and the counts are still worth seeing.
      if (!hasType(error, 'invalid', 'not-found', 'conflict')) throw error;
      return { ...about, needed: false, reason: error.message, obstacle: error.message };
    }
  }

  const advice = [
    await advise(COMPACTION, async (content) => {
      const finding = findCompaction(context.settings, metadata, files, content);
      const onSpark = finding.work?.template === REWRITE_DATA_FILES;
      return { ...finding, refusal: onSpark ? missingRuntime(context.settings) : undefined };
    }),
    await advise(EXPIRY, async (content) =>
      blocksDeletion(table) ? { reason: GC_DISABLED } : { ...findExpiry(metadata, content, now), refusal: paused },
    ),
  ];
  if (inForce(policies, RETENTION)) {
    const examined = { context, table, now, signal, metadata: async () => metadata };
    advice.push(await advise(RETENTION, (content) => findRetention(examined, content)));
  }
  let uses: TableHealth['storage'];
  if (options.storage) {
    const ofOrphans = await advise(ORPHANS, async ({ olderThan, includeAdopted }) => {
      const cutoff = now - parseDuration(olderThan, 'olderThan');
      const found = await surveyLocations(context, table, metadata, { cutoff, signal });
      const sizes = Object.entries(found).map(([use, { files, bytes }]) => [use, { files, bytes }]);
      uses = Object.fromEntries(sizes);
      const { orphans, recentOrphans } = found;
      const recent = `${recentOrphans} that nothing reaches, but written in the last ${olderThan}`;
      if (orphans.files === 0) return { reason: recentOrphans.files > 0 ? `only ${recent}` : 'it has no orphans' };
      const refusal = (await whyNotClean(context, table, includeAdopted)) ?? paused;
      return { reason: `${orphans} that nothing reaches, older than ${olderThan}`, work: { jobConf: {} }, refusal };
    });
    advice.push(ofOrphans);
  }
  return { table: formatName(table.name), ...describeFiles(metadata, files, options.limit), storage: uses, advice };
}
