import type { TableHealth } from '../client/endpoints/maintenance.js';
import { EXPIRY } from '../client/policy-content.js';
import type { Transaction } from '../db/database.js';
import { refuseIfOutdated } from '../iceberg/outdated.js';
import type { Jobs } from '../jobs/jobs.js';
import type { Caller } from '../model/caller.js';
import { blocksDeletion, isTable } from '../model/entity.js';
import { hasType, invalid } from '../model/errors.js';
import { formatName, identifierOf, type Name } from '../model/names.js';
import { nonBlank, type Properties } from '../model/properties.js';
import { Attachments, inForce, policiesOf } from './attachments.js';
import { checkMayDelete, GC_DISABLED, type MaintenanceContext, resolveIceberg, tableKeys } from './context.js';
import { fileSizes, type SizeRange } from './file-sizes.js';
import { tableHealth } from './health.js';
import { Policies } from './policies.js';
import { Scheduler } from './scheduler.js';
import { REWRITE_DATA_FILES, sparkBuiltIns } from './spark-templates.js';
import { forgetStatistics, Statistics } from './statistics.js';
import { EXPIRE_SNAPSHOTS, expireTemplate } from './templates/expire.js';
import { repairTemplate } from './templates/repair.js';
import { updateStatsTemplate } from './templates/update-stats.js';

type Submitted = ReturnType<Jobs['submit']>;

export interface CompactOptions {
  readonly where?: string;
  readonly sortOrder?: string;
  readonly options?: Properties;
  readonly jobConf?: Properties;
}

export interface ExpireOptions {
  readonly olderThan?: string;
  readonly retainLast?: number;
  readonly dryRun?: boolean;
}

/** Keeps tables compact, by policy or on request. */
export class Maintenance {
  readonly policies: Policies;
  readonly attachments: Attachments;
  readonly statistics: Statistics;
  readonly scheduler: Scheduler;
  readonly #context: MaintenanceContext;

  constructor(context: MaintenanceContext) {
    const { db, catalog, jobs, settings } = context;
    const wake = (tx: Transaction): Promise<void> => this.scheduler.wake(tx);
    this.#context = context;
    this.scheduler = new Scheduler(context);
    this.policies = new Policies(db, catalog.entities, wake);
    this.attachments = new Attachments(db, catalog.entities, wake);
    this.statistics = new Statistics(db, catalog.entities);
    catalog.drops.onForget((tableIds) => forgetStatistics(db, tableIds));
    const onSpark = sparkBuiltIns(settings, (...job) => this.#checkSparkJob(...job));
    jobs.addBuiltIns(onSpark.map((each) => ({ ...each, valuesFor: (table) => tableKeys(context, each.name, table) })));
    jobs.addBuiltIns([expireTemplate(context), repairTemplate(context), updateStatsTemplate(context, this.statistics)]);
  }

  health(caller: Caller, table: Name, partitionLimit: number): Promise<TableHealth> {
    return tableHealth(this.#context, caller, table, partitionLimit);
  }

  fileSizes(caller: Caller, table: Name): Promise<SizeRange[]> {
    return fileSizes(this.#context, caller, table);
  }

  async compact(
    caller: Caller,
    table: Name,
    { where = '', sortOrder, options, jobConf = {} }: CompactOptions,
  ): Submitted {
    await resolveIceberg(this.#context, caller, table, 'write');
    const filled = Object.keys(tableKeys(this.#context, REWRITE_DATA_FILES, table)).find((key) => key in jobConf);
    // The run would lock one table and rewrite another.
    if (filled) throw invalid(`The server fills in ${filled}. To choose it, run ${REWRITE_DATA_FILES} as a job`);
    return this.#submit(caller, table, REWRITE_DATA_FILES, {
      where_clause: where,
      ...(nonBlank(sortOrder) && { strategy: 'sort', sort_order: sortOrder }),
      ...(options && { options: JSON.stringify(options) }),
      ...jobConf,
    });
  }

  /** What is not given comes from the table's policy, so that a bare request removes no more than the policy would. */
  async expire(caller: Caller, name: Name, { olderThan, retainLast, dryRun }: ExpireOptions): Submitted {
    const table = await resolveIceberg(this.#context, caller, name, 'write');
    const policy = inForce(await policiesOf(this.#context.db, table), EXPIRY);
    const content = policy?.policyType === EXPIRY ? policy.content : undefined;
    return this.#submit(caller, name, EXPIRE_SNAPSHOTS, {
      older_than: nonBlank(olderThan) ?? content?.olderThan,
      retain_last: (retainLast ?? content?.retainLast)?.toString(),
      dry_run: dryRun ? 'true' : undefined,
    });
  }

  async #checkSparkJob(caller: Caller, names: readonly Name[], deletes: boolean): Promise<void> {
    const { db, catalog } = this.#context;
    if (deletes) await checkMayDelete(db);
    for (const name of names) {
      const table = await catalog.entities.find(caller, name, 'read').catch((error: unknown) => {
        // It may be another server's table. The check runs again, with the server's rights, as the job starts.
        if (!hasType(error, 'forbidden', 'not-in-use')) throw error;
      });
      if (!table || !isTable(table)) continue;
      // Spark deletes files itself, and sees `gc.enabled` only on the table, not on a schema or catalog above it.
      if (deletes && blocksDeletion(table)) throw invalid(`This job cannot run on ${formatName(name)}: ${GC_DISABLED}`);
      await refuseIfOutdated(this.#context, caller, table);
    }
  }

  /** The run waits its turn for the table's lock. */
  async #submit(caller: Caller, table: Name, template: string, values: Record<string, string | undefined>): Submitted {
    const jobConf = { ...tableKeys(this.#context, template, table), ...values };
    return this.#context.jobs.submit(caller, { metalake: identifierOf(table).metalake, template, jobConf, table });
  }
}
