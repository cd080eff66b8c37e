import type { JobTemplate } from '../client/job-template.js';
import { invalid, LakewardenError, messageOf } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import type { Storage } from '../storage/storage.js';
import { untilAborted } from '../support/time-limit.js';
import { baseEnvironment } from './executors/environment.js';
import type { JobExecutor, JobExecutorFactory, StagedJob } from './executors/executor.js';
import { Executors } from './executors/registry.js';
import { endIdentified } from './processes/group.js';
import { type Exit, type ProcessContext, Processes } from './processes/processes.js';
import type { JobSettings } from './settings.js';
import { Fetcher } from './staging/fetcher.js';
import { Staging, type StagingPlan } from './staging/staging.js';

/** How a job would start on this server. */
interface Launch {
  readonly executor: JobExecutor;
  readonly plan: StagingPlan;
  readonly staged: StagedJob;
  readonly command: readonly string[];
}

/** Linux takes no longer argument or variable. */
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

function checkLengths(command: readonly string[], environment: Properties): void {
  const texts = [...command, ...Object.entries(environment).map(([name, value]) => `${name}=${value}`)];
  if (texts.every((text) => Buffer.byteLength(text) <= MAX_ARGUMENT_BYTES)) return;
  throw invalid('An argument or a variable of the job is 128 KiB or longer. Pass such data in a file');
}

/** An executor refuses a job by throwing anything. */
async function asking<T>(question: () => T | Promise<T>): Promise<T> {
  try {
    return await question();
  } catch (error) {
    throw error instanceof LakewardenError ? error : invalid(messageOf(error));
  }
}

/** Takes a resolved job to a running one: its executor, its files, its environment and its processes. */
export class Launcher {
  readonly staging: Staging;
  /** What every job inherits. */
  readonly environment: Properties;
  readonly #executors: Executors;
  readonly #processes: Processes;

  constructor(settings: JobSettings, storage: Storage, plugins: readonly JobExecutorFactory[]) {
    this.staging = new Staging(settings.stagingDir, new Fetcher(storage, settings));
    this.environment = baseEnvironment(process.env, settings);
    this.#executors = new Executors(plugins, settings);
    this.#processes = new Processes(settings.killGrace);
  }

  executorFor(job: JobTemplate): JobExecutor {
    return this.#executors.choose(job);
  }

  async checkExecutor(job: JobTemplate): Promise<void> {
    await asking(() => this.executorFor(job).check?.(job));
  }

  /** Changes nothing, and fetches nothing. */
  async prepare(job: JobTemplate, runId: string, extra: Properties = {}): Promise<Launch> {
    const executor = this.executorFor(job);
    const environment = { ...this.environment, ...job.environments, ...extra, LAKEWARDEN_JOB_ID: runId };
    const plan = await this.staging.plan(job, runId, job.environments.PATH ?? this.environment.PATH);
    const staged = { runId, job: plan.job, directory: plan.directory, environment };
    const command = await asking(() => executor.command(staged));
    if (!executor.run) checkLengths(command, environment);
    return { executor, plan, staged, command };
  }

  async run({ executor, plan, staged, command }: Launch, context: ProcessContext): Promise<Exit> {
    await this.staging.stage(plan, context.signal);
    if (!executor.run) return this.#processes.run(command, staged, context);
    const { signal, write, setHandle } = context;
    const exitCode = await untilAborted(executor.run(staged, { signal, write, setHandle }), context.hurry);
    if (Number.isSafeInteger(exitCode)) return { exitCode };
    throw invalid(`The executor '${executor.name}' returned ${exitCode}, which is no exit code`);
  }

  /** Ends what is left of a run whose server died. */
  async cleanUp(executorName: string, handle: string): Promise<void> {
    const executor = this.#executors.named(executorName);
    await (executor.run ? executor.cleanUp?.(handle) : endIdentified(handle));
  }

  async close(): Promise<void> {
    this.#processes.close();
    await this.#executors.close();
  }
}
