import type { JobTemplate } from '../client/job-template.js';
import { type Caller, systemCaller } from '../model/caller.js';
import { invalid, LakewardenError, messageOf } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import { formatDuration } from '../support/duration.js';
import { untilAborted } from '../support/time-limit.js';
import type { InProcessBuiltIn } from './built-in.js';
import type { JobContext, Work } from './context.js';
import { Masker, secretsOfEntries, secretsOfJob } from './masking.js';
import type { JobRun, RunResult } from './run.js';
import { POLL_MS } from './run-events.js';
import { RunLog } from './run-log.js';
import { rowIdOf } from './run-store.js';

export interface Outcome {
  readonly status: 'succeeded' | 'failed' | 'cancelled';
  readonly exitCode?: number;
  readonly reason?: string;
  readonly result?: RunResult;
}

/** Set on a run's row while it works. */
export interface Progress {
  command?: string;
  executor?: string;
  handle?: string;
}

/** One run at work on this server, from its start until it has stopped. */
export class Execution {
  log: RunLog | undefined;
  readonly progress: Progress = {};
  readonly #context: JobContext;
  readonly #run: JobRun;
  readonly #rowId: number;
  readonly #stop = new AbortController();
  readonly #hurry = new AbortController();
  readonly #ended = new AbortController();
  #masker = new Masker([]);
  #stoppedAs: Outcome | undefined;
  #savedProgress = '{}';
  #syncing: Promise<void> | undefined;

  constructor(context: JobContext, run: JobRun) {
    this.#context = context;
    this.#run = run;
    this.#rowId = rowIdOf(run.id);
  }

  cancel(): void {
    this.#stoppedAs ??= { status: 'cancelled' };
    this.#stop.abort(invalid('The run was cancelled'));
  }

  /** `withinMs` cuts the usual time between TERM and KILL short. */
  fail(reason: string, withinMs?: number): void {
    this.#stoppedAs ??= { status: 'failed', reason };
    this.#stop.abort(invalid(reason));
    if (withinMs !== undefined) setTimeout(() => this.#hurry.abort(invalid(reason)), withinMs).unref();
  }

  /** Never throws. */
  async execute(work: Work, warnings: readonly string[] = []): Promise<Outcome> {
    const { timeoutMs } = this.#run;
    const overdue = (): void => this.fail(`It did not end within its time limit of ${formatDuration(timeoutMs ?? 0)}`);
    const limit = timeoutMs === undefined ? undefined : setTimeout(overdue, timeoutMs);
    const ticks = setInterval(() => this.#tick(), POLL_MS);
    const outcome = await this.#work(work, warnings).catch((error: unknown) => this.#failure(error));
    const stoppedAs = this.#stoppedAs;
    clearTimeout(limit);
    clearInterval(ticks);
    this.#ended.abort();
    await this.#syncing;
    this.log?.buffer.end();
    // A job that answers a cancel by finishing has succeeded.
    const stands = !stoppedAs || (stoppedAs.status === 'cancelled' && outcome.status === 'succeeded');
    const { reason } = stands ? outcome : stoppedAs;
    const result = outcome.result ?? this.log?.buffer.result;
    return {
      status: stands ? outcome.status : stoppedAs.status,
      exitCode: outcome.exitCode,
      reason: reason && this.#masker.mask(reason),
      result: result && this.#masker.maskValues(result),
    };
  }

  #failure(error: unknown): Outcome {
    if (!(error instanceof LakewardenError) && !this.#stoppedAs) {
      const stack = this.#masker.mask((error instanceof Error && error.stack) || messageOf(error));
      this.#context.log.error({ run: this.#run.id, stack }, 'A job run failed unexpectedly');
    }
    return { status: 'failed', reason: messageOf(error) };
  }

  async #work(work: Work, warnings: readonly string[]): Promise<Outcome> {
    const { templates, launcher, settings, environmentSources } = this.#context;
    const loaded = templates.loadBuiltIn(this.#run.template);
    const resolved = work.job ? { job: work.job, values: work.values } : loaded?.resolver.resolve(work.values);
    if (!resolved) throw invalid(`This release has no template ${this.#run.template}`);
    const { job, values } = resolved;
    const inProcess = loaded?.builtIn?.kind === 'in-process' ? loaded.builtIn : undefined;
    const extra: Record<string, string> = {};
    for (const source of inProcess ? [] : environmentSources)
      Object.assign(extra, await untilAborted(source(this.#run, this.#ended.signal), this.#stop.signal));

    this.#masker = new Masker([
      ...secretsOfJob(job, values),
      ...secretsOfEntries({ ...launcher.environment, ...extra }),
    ]);
    this.log = new RunLog(this.#rowId, this.#masker, settings.maxLogSize);
    for (const warning of warnings) this.#write(`Warning: ${warning}\n`);
    // What held when the run was queued may not hold any more, such as that the server may delete files.
    await loaded?.builtIn?.check?.(values, this.#caller(), this.#run.metalake);
    this.#stop.signal.throwIfAborted();
    return inProcess ? this.#runInProcess(inProcess, values) : this.#launch(job, extra);
  }

  #caller(): Caller {
    return { ...systemCaller(this.#run.id, this.#stop.signal), principal: this.#run.creator };
  }

  #write(text: string): void {
    if (!this.#ended.signal.aborted) this.log?.buffer.write(text);
  }

  async #runInProcess(builtIn: InProcessBuiltIn, values: Properties): Promise<Outcome> {
    const run = this.#run;
    const { signal } = this.#stop;
    const caller = this.#caller();
    const work = builtIn.run({ run, values, caller, signal, log: (line) => this.#write(`${line}\n`) });
    return { status: 'succeeded', result: await untilAborted(work, this.#hurry.signal) };
  }

  async #launch(job: JobTemplate, extra: Properties): Promise<Outcome> {
    const { launcher } = this.#context;
    await launcher.checkExecutor(job);
    const launch = await launcher.prepare(job, this.#run.id, extra);
    this.progress.executor = launch.executor.name;
    this.progress.command = JSON.stringify(launch.command.map((argument) => this.#masker.mask(argument)));
    const { exitCode, signal } = await launcher.run(launch, {
      signal: this.#stop.signal,
      hurry: this.#hurry.signal,
      write: (text) => this.#write(text),
      setHandle: (handle) => {
        this.progress.handle = handle;
      },
    });
    if (exitCode === 0) return { status: 'succeeded', exitCode };
    return {
      status: 'failed',
      exitCode,
      reason: signal ? `It was ended by ${signal}` : `It exited with code ${exitCode}`,
    };
  }

  #tick(): void {
    // What fails here is sent again on the next tick. If the database stays away, the task's lease ends the run.
    this.#syncing ??= this.#sync()
      .catch((error: unknown) =>
        this.#context.log.debug({ run: this.#run.id, error: messageOf(error) }, 'Cannot save a log'),
      )
      .finally(() => {
        this.#syncing = undefined;
      });
  }

  /** Saves what is new, and learns of a cancel that another server took. */
  async #sync(): Promise<void> {
    const { db, events } = this.#context;
    const row = await db.sql.selectFrom('job_runs').select('status').where('id', '=', this.#rowId).executeTakeFirst();
    if (row?.status === 'cancelling') this.cancel();
    else if (row?.status !== 'started') this.fail('Another server has settled the run', 0);

    const pieces = this.log?.unsaved() ?? [];
    const progress = JSON.stringify(this.progress);
    if (pieces.length === 0 && progress === this.#savedProgress) return;
    await db.transaction(async (tx) => {
      const { numUpdatedRows } = await tx.sql
        .updateTable('job_runs')
        .set({ work: null, ...this.progress })
        .where('id', '=', this.#rowId)
        .where('finished_at', 'is', null)
        .executeTakeFirstOrThrow();
      if (numUpdatedRows > 0) await this.log?.save(tx, pieces);
    });
    this.log?.markSaved(pieces);
    this.#savedProgress = progress;
    events.changed(this.#rowId);
  }
}
