import type { TableHealth } from '../client/endpoints/maintenance.js';
import { COMPACTION, type ContentOf, EXPIRY, ORPHANS, type POLICY_KINDS, RETENTION } from '../client/policy-content.js';
import type { Transaction } from '../db/database.js';
import { measureTable } from '../formats/iceberg/files/measure.js';
import { type Commit, tableHistory } from '../iceberg/history.js';
import { refuseIfOutdated } from '../iceberg/outdated.js';
import { TARGET_OPTION } from '../iceberg/upkeep/compaction/rules.js';
import { type SizeRange, sizeRanges } from '../iceberg/upkeep/measures.js';
import type { Jobs } from '../jobs/jobs.js';
import type { Caller } from '../model/caller.js';
import { blocksDeletion, isTable, type Table } from '../model/entity.js';
import { hasType, invalid } from '../model/errors.js';
import { formatName, identifierOf, type Name } from '../model/names.js';
import { nonBlank } from '../model/properties.js';
import { parseAge } from '../support/duration.js';
import { Attachments, inForce, policiesOf } from './attachments.js';
import { type CompactOptions, requestedRun } from './compaction-runs.js';
import { checkMayDelete, GC_DISABLED, type MaintenanceContext, resolveIceberg, tableKeys } from './context.js';
import { type HealthOptions, tableHealth } from './health.js';
import { Policies } from './policies.js';
import { Scheduler } from './scheduler.js';
import { sparkBuiltIns } from './spark-templates.js';
import { forgetStatistics, Statistics } from './statistics.js';
import { CLEAN, cleanTemplate } from './templates/clean.js';
import { compactTemplate } from './templates/compact.js';
import { CONVERT, convertTemplate } from './templates/convert.js';
import { EXPIRE_SNAPSHOTS, expireTemplate } from './templates/expire.js';
import { healthTemplate } from './templates/health.js';
import { historyTemplate, ROLLBACK, rollbackTemplate } from './templates/history.js';
import { repairTemplate } from './templates/repair.js';
import { TRIM, trimTemplate, UNDO_TRIM, undoTrimTemplate } from './templates/trim.js';
import { updateStatsTemplate } from './templates/update-stats.js';

/** A table's name, and the id of the table that the caller saw under it. */
export interface NamedTable {
  readonly name: Name;
  readonly id?: number;
}

type Submitted = ReturnType<Jobs['submit']>;

interface ExpireOptions {
  readonly olderThan?: string;
  readonly retainLast?: number;
  readonly dryRun?: boolean;
}

export interface CleanOptions {
  readonly olderThan?: string;
  readonly force: boolean;
  readonly includeAdopted: boolean;
  readonly dryRun: boolean;
}

export interface TrimOptions extends Omit<CleanOptions, 'olderThan' | 'force'> {
  readonly column?: string;
  readonly keep?: string;
}

export interface RollbackOptions {
  readonly to: string;
  readonly from?: string;
  readonly dryRun: boolean;
}

/** Keeps tables in order, by policy or on request. */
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
    this.attachments = new Attachments(db, catalog.entities, context.storage, wake);
    this.statistics = new Statistics(db, catalog.entities);
    catalog.drops.onForget((tableIds) => forgetStatistics(db, tableIds));
    const onSpark = sparkBuiltIns(settings, (...job) => this.#checkSparkJob(...job));
    jobs.addBuiltIns(onSpark.map((each) => ({ ...each, valuesFor: (table) => tableKeys(context, each.name, table) })));
    jobs.addBuiltIns([
      compactTemplate(context),
      expireTemplate(context),
      repairTemplate(context),
      cleanTemplate(context),
      trimTemplate(context),
      undoTrimTemplate(context),
      rollbackTemplate(context),
      convertTemplate(context),
      historyTemplate(context),
      healthTemplate(context, this.scheduler),
      updateStatsTemplate(context, this.statistics),
    ]);
  }

  health(caller: Caller, table: Name, options: HealthOptions): Promise<TableHealth> {
    return tableHealth(this.#context, this.scheduler, caller, table, options);
  }

  async fileSizes(caller: Caller, table: Name): Promise<SizeRange[]> {
    const { iceberg, storage } = this.#context;
    const { metadata } = await iceberg.tables.load(caller, table, 'read');
    return sizeRanges((await measureTable(storage, metadata, caller)).total);
  }

  /** `until` is a time or an age. */
  async history(caller: Caller, table: Name, { limit, until }: { limit: number; until?: string }): Promise<Commit[]> {
    const { db, iceberg } = this.#context;
    const now = Date.now();
    await resolveIceberg(this.#context, caller, table, 'read');
    const end = until === undefined ? undefined : now - parseAge(until, 'until', now);
    return tableHistory(db, await iceberg.tables.load(caller, table, 'read'), { limit, until: end });
  }

  /** Without a target size it takes the policy's, so that the next round does not undo what this run did. */
  async compact(caller: Caller, { name, id }: NamedTable, options: CompactOptions): Submitted {
    const table = await resolveIceberg(this.#context, caller, name, 'write');
    const policy = inForce(await policiesOf(this.#context.db, table), COMPACTION);
    const inherits = policy?.policyType === COMPACTION && !options.options?.[TARGET_OPTION];
    const targetSize = options.targetSize ?? (inherits ? policy.content.targetSize : undefined);
    const { template, jobConf, onSpark } = await requestedRun(
      this.#context,
      table,
      { ...options, targetSize },
      caller.signal,
    );
    const { run, warnings } = await this.#submit(caller, { name, id }, template, jobConf);
    return { run, warnings: onSpark ? [...warnings, `This runs on Spark, since ${onSpark}`] : warnings };
  }

  /** What is not given comes from the table's policy, so that a bare request removes no more than the policy would. */
  async expire(caller: Caller, { name, id }: NamedTable, { olderThan, retainLast, dryRun }: ExpireOptions): Submitted {
    const table = await resolveIceberg(this.#context, caller, name, 'write');
    const content = await this.#policyContent(table, EXPIRY);
    return this.#submit(caller, { name, id }, EXPIRE_SNAPSHOTS, {
      older_than: nonBlank(olderThan) ?? content?.olderThan,
      retain_last: (retainLast ?? content?.retainLast)?.toString(),
      dry_run: dryRun ? 'true' : undefined,
    });
  }

  /** Like `expire`, it takes an age that it is not given from the table's policy. */
  async clean(
    caller: Caller,
    { name, id }: NamedTable,
    { olderThan, force, includeAdopted, dryRun }: CleanOptions,
  ): Submitted {
    const content = await this.#policyContent(await resolveIceberg(this.#context, caller, name, 'write'), ORPHANS);
    return this.#submit(caller, { name, id }, CLEAN, {
      older_than: nonBlank(olderThan) ?? content?.olderThan,
      force: String(force),
      include_adopted: String(includeAdopted || content?.includeAdopted === true),
      dry_run: String(dryRun),
    });
  }

  async trim(caller: Caller, { name, id }: NamedTable, { includeAdopted, dryRun, ...given }: TrimOptions): Submitted {
    const table = await this.#context.catalog.entities.resolveTable(caller, name, 'write');
    const content = await this.#policyContent(table, RETENTION);
    const [column, keep] = [nonBlank(given.column) ?? content?.column, nonBlank(given.keep) ?? content?.keep];
    if (column === undefined || keep === undefined) {
      throw invalid(
        `${formatName(name)} has no retention policy, so give both the column and how long to keep, as in --column day --keep 90d`,
      );
    }
    const adopted = String(includeAdopted || content?.includeAdopted === true);
    return this.#submit(caller, { name, id }, TRIM, {
      column,
      keep,
      include_adopted: adopted,
      dry_run: String(dryRun),
    });
  }

  undoTrim(caller: Caller, { name, id }: NamedTable, run: string | undefined): Submitted {
    return this.#submit(caller, { name, id }, UNDO_TRIM, { run });
  }

  rollBack(caller: Caller, { name, id }: NamedTable, { to, from, dryRun }: RollbackOptions): Submitted {
    return this.#submit(caller, { name, id }, ROLLBACK, { to, from, dry_run: String(dryRun) });
  }

  convert(caller: Caller, { name, id }: NamedTable, dryRun: boolean): Submitted {
    return this.#submit(caller, { name, id }, CONVERT, { dry_run: String(dryRun) });
  }

  async #policyContent<Type extends keyof typeof POLICY_KINDS>(
    table: Table,
    type: Type,
  ): Promise<ContentOf<Type> | undefined> {
    return inForce(await policiesOf(this.#context.db, table), type)?.content as ContentOf<Type> | undefined;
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
  async #submit(
    caller: Caller,
    { name: table, id: tableId }: NamedTable,
    template: string,
    values: Record<string, string | undefined>,
  ): Submitted {
    const jobConf = { ...tableKeys(this.#context, template, table), ...values };
    return this.#context.jobs.submit(caller, {
      metalake: identifierOf(table).metalake,
      template,
      jobConf,
      table,
      tableId,
    });
  }
}
