import type { Transaction } from '../db/database.js';
import { holdAgainstDrop } from '../db/entity-rows.js';
import { record } from '../events/record.js';
import type { Caller } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { LakewardenError, notFound } from '../model/errors.js';
import { formatName, type Name } from '../model/names.js';
import type { Storage } from '../storage/storage.js';
import type { Tasks } from '../tasks/tasks.js';
import { RunAccess } from './access.js';
import { type Admission, admit, type Preview } from './admission.js';
import type { BuiltIn } from './built-in.js';
import type { EnvironmentSource, JobContext, RunHook } from './context.js';
import type { JobExecutorFactory } from './executors/executor.js';
import { Launcher } from './launcher.js';
import { isActive, type JobRun, type RunRequest } from './run.js';
import { RunEvents } from './run-events.js';
import { readLog } from './run-log.js';
import { findRun, listRuns, type RunFilter, rowIdOf, runIdOf, selectActiveRuns, toRun } from './run-store.js';
import { Runner } from './runner.js';
import { sparkPi } from './spark-pi.js';
import { Sweeper } from './sweeper.js';
import { JOBS_LOCK } from './tables.js';
import { Templates } from './templates.js';

declare module '../events/record.js' {
  interface EventDetails {
    'job.run': { run: string; template: string };
    'job.cancel': undefined;
  }
}

interface JobsOptions extends Pick<JobContext, 'db' | 'entities' | 'tableLocks' | 'settings' | 'log'> {
  readonly tasks: Tasks;
  readonly storage: Storage;
  readonly executors: readonly JobExecutorFactory[];
}

interface LogPage {
  readonly text: string;
  /** Where the next page starts. */
  readonly next: number;
  /** More text is stored already. */
  readonly more: boolean;
  /** As it was just before the text was read: if it had ended and there is no more, the log is complete. */
  readonly run: JobRun;
}

/** Templates and their runs. */
export class Jobs {
  readonly templates: Templates;
  readonly #context: JobContext;
  readonly #access: RunAccess;
  readonly #runner: Runner;
  readonly #sweeper: Sweeper;

  constructor({ tasks, storage, executors, ...shared }: JobsOptions) {
    const { db, settings, log } = shared;
    const launcher = new Launcher(settings, storage, executors);
    this.#sweeper = new Sweeper(db, launcher.staging, settings.retention, log);
    this.templates = new Templates(
      db,
      (...args) => this.#access.open(...args),
      () => this.#sweeper.sweep(),
    );
    const { templates } = this;
    this.#context = { ...shared, templates, launcher, events: new RunEvents(), environmentSources: [], endHooks: [] };
    this.#access = new RunAccess(this.#context);
    this.#runner = new Runner(this.#context, tasks);
    this.addBuiltIns([sparkPi]);
  }

  addBuiltIns(builtIns: readonly BuiltIn[]): void {
    for (const builtIn of builtIns) this.templates.addBuiltIn(builtIn);
  }

  /** The source is asked as each process starts. Its variables are masked by name, like any others. */
  addEnvironment(source: EnvironmentSource): void {
    this.#context.environmentSources.push(source);
  }

  /** The hook is called once for each run, in the transaction that ends it. */
  onEnd(hook: RunHook): void {
    this.#context.endHooks.push(hook);
  }

  start(): void {
    this.#sweeper.start();
  }

  /** Call it once the tasks have stopped. */
  async close(): Promise<void> {
    await this.#sweeper.stop();
    await this.#context.launcher.close();
  }

  /** `quick` leaves out a built-in template's own checks, which may read and list the table's files. */
  async dryRun(
    caller: Caller,
    request: RunRequest,
    { quick = false } = {},
  ): Promise<Preview & Pick<JobRun, 'timeoutMs'> & { table?: string }> {
    const metalake = await this.#access.toSubmit(caller, request);
    const { preview, timeoutMs, table } = await admit(this.#context, caller, metalake, request, {
      dryRun: true,
      quick,
    });
    return { ...preview, timeoutMs, table: table && formatName(table.name) };
  }

  /** Checks a run and queues it. `within` is called in the same transaction, and can refuse the run by throwing. */
  async submit(
    caller: Caller,
    request: RunRequest,
    within?: RunHook,
  ): Promise<{ run: JobRun; warnings: readonly string[] }> {
    const { db, log } = this.#context;
    const metalake = await this.#access.toSubmit(caller, request);
    const admission = await admit(this.#context, caller, metalake, request, { dryRun: false });
    const { table, preview } = admission;
    const run = await db.transaction(async (tx) => {
      await holdAgainstDrop(tx, metalake);
      await tx.lock(JOBS_LOCK);
      await this.#checkRoom(tx, request.ifIdle ? table : undefined);
      const row = await tx.sql
        .insertInto('job_runs')
        .values({
          metalake_id: metalake.id,
          template: await this.#currentName(tx, request.template, admission),
          status: 'queued',
          job_conf: JSON.stringify(admission.jobConf),
          labels: JSON.stringify(request.labels ?? {}),
          table_id: table?.id,
          table_name: table && formatName(table.name),
          creator: caller.principal,
          timeout: admission.timeoutMs,
          queued_at: Date.now(),
          work: JSON.stringify(admission.work),
        })
        .returningAll()
        .executeTakeFirstOrThrow();
      const queued = toRun({ ...row, metalake: request.metalake });
      await this.#runner.queue.enqueue(tx, null, { key: queued.id });
      await record(tx, {
        caller,
        action: 'job.run',
        subject: table ?? queued.id,
        within: metalake.id,
        detail: { run: queued.id, template: queued.template },
      });
      await within?.(tx, queued);
      return queued;
    });
    for (const warning of preview.warnings) log.warn({ run: run.id, template: run.template }, warning);
    return { run, warnings: preview.warnings };
  }

  async get(caller: Caller, metalake: string, id: string): Promise<JobRun> {
    return this.#find(await this.#access.toFollow(caller, metalake, id), id);
  }

  /** Returns once the run has ended, or with the run as it is when `until` aborts. */
  async wait(caller: Caller, metalakeName: string, id: string, until = caller.signal): Promise<JobRun> {
    const metalake = await this.#access.toFollow(caller, metalakeName, id);
    return this.#context.events.watch(
      rowIdOf(id),
      until,
      () => this.#find(metalake, id),
      ({ status }) => !isActive(status),
    );
  }

  /** Newest first. */
  async list(
    caller: Caller,
    metalakeName: string,
    { table, ...filter }: RunFilter & { table?: Name },
  ): Promise<JobRun[]> {
    const { db, entities } = this.#context;
    const { metalake, templates } = await this.#access.toList(caller, metalakeName, table, filter.template);
    if (filter.template !== undefined) await this.templates.load(metalake, filter.template);
    const tableId = table && (await entities.resolve(caller, table, 'see')).id;
    return listRuns(db, metalake.id, { tableId, ...filter, templates });
  }

  /** The log after the place `after`. With `until`, it waits for text or for the end of the run until that aborts. */
  async logs(
    caller: Caller,
    metalakeName: string,
    id: string,
    after = 0,
    until = AbortSignal.abort(),
  ): Promise<LogPage> {
    const { db, events } = this.#context;
    const metalake = await this.#access.toFollow(caller, metalakeName, id);
    const look = async (): Promise<LogPage> => ({
      run: await this.#find(metalake, id),
      ...(await readLog(db, rowIdOf(id), after)),
    });
    return events.watch(rowIdOf(id), until, look, ({ text, run }) => text !== '' || !isActive(run.status));
  }

  /** A queued run ends at once, and a started one is told to stop. `changed` is false for any other. */
  async cancel(caller: Caller, metalakeName: string, id: string): Promise<{ run: JobRun; changed: boolean }> {
    const { db, events } = this.#context;
    const metalake = await this.#access.toFollow(caller, metalakeName, id);
    const rowId = rowIdOf(id);
    const result = await db.transaction(async (tx) => {
      const row = await tx.sql
        .updateTable('job_runs')
        .set({ status: 'cancelling', reason: `${caller.principal} asked to cancel it` })
        .where('id', '=', rowId)
        .where('metalake_id', '=', metalake.id)
        .where('status', 'in', ['queued', 'started'])
        .returning('started_at')
        .executeTakeFirst();
      if (row) await record(tx, { caller, action: 'job.cancel', subject: id, within: metalake.id });
      if (row?.started_at === null) {
        await this.#runner.end(tx, rowId, { status: 'cancelled' });
        await this.#runner.queue.cancel(tx, id);
      }
      const run = await findRun(tx, rowId, metalake.id);
      if (!run) throw notFound('job', id);
      return { run, changed: row !== undefined };
    });
    this.#runner.cancelHere(id);
    events.changed(rowId);
    return result;
  }

  /** Every run that names a table and has not ended, for the server's own use. */
  async activeRuns(): Promise<JobRun[]> {
    return (await selectActiveRuns(this.#context.db).where('table_id', 'is not', null).execute()).map(toRun);
  }

  async #find(metalake: Entity, id: string): Promise<JobRun> {
    const run = await findRun(this.#context.db, rowIdOf(id), metalake.id);
    if (!run) throw notFound('job', id);
    return run;
  }

  /** The template may have been renamed or deleted while the run was checked. */
  async #currentName(tx: Transaction, name: string, { templateId }: Admission): Promise<string> {
    if (templateId === undefined) return name;
    const row = await tx.sql.selectFrom('job_templates').select('name').where('id', '=', templateId).executeTakeFirst();
    if (!row) throw notFound('job template', name);
    return row.name;
  }

  async #checkRoom(tx: Transaction, idleTable: Entity | undefined): Promise<void> {
    const busy =
      idleTable && (await selectActiveRuns(tx).where('table_id', '=', idleTable.id).limit(1).executeTakeFirst());
    if (busy) {
      const name = formatName(idleTable.name);
      const message = `The table ${name} already has the run ${runIdOf(busy.id)} of ${busy.template}, which is ${busy.status}`;
      throw new LakewardenError('in-use', message, { subject: { kind: 'table', name } });
    }
    const { maxQueued } = this.#context.settings;
    const last = tx.sql
      .selectFrom('job_runs')
      .select('id')
      .where('status', '=', 'queued')
      .limit(1)
      .offset(maxQueued - 1);
    if (await last.executeTakeFirst()) {
      throw new LakewardenError(
        'throttled',
        `${maxQueued} runs are queued, which is the setting jobs.maxQueued. Try again later`,
      );
    }
  }
}
