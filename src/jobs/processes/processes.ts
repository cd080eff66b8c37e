import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import { codeOf, invalid, messageOf } from '../../model/errors.js';
import type { ExecutionContext, StagedJob } from '../executors/executor.js';
import { endGroup, identify } from './group.js';
import { Pipes } from './pipes.js';
import { checkProgram, startWatched } from './start.js';
import { Watchdog } from './watchdog.js';

export interface Exit {
  /** For a process that a signal ended, 128 plus the signal's number, as in a shell. */
  readonly exitCode: number;
  readonly signal?: string;
}

export interface ProcessContext extends ExecutionContext {
  /** Aborts when there is no time left for a gentle stop. */
  readonly hurry: AbortSignal;
}

/** How long a process that left the group can keep the log open. */
const DRAIN_MS = 1000;

const startFailures: Record<string, string> = {
  ENOENT: 'it, or the interpreter named on its first line, does not exist',
  EACCES: 'the server may not execute it',
  E2BIG: 'its arguments and environment are longer than the system allows',
};

/** Starts each job as a process group of its own, and sees to it that none of the group outlives the run. */
export class Processes {
  readonly #pipes = new Pipes();
  readonly #watchdog = new Watchdog();
  readonly #graceMs: number;

  constructor(graceMs: number) {
    this.#graceMs = graceMs;
  }

  async run(command: readonly string[], staged: StagedJob, context: ProcessContext): Promise<Exit> {
    const pipe = await this.#pipes.take();
    const output = new Socket({ fd: pipe.read, readable: true, writable: false });
    const drained = new Promise((resolve) => output.on('close', resolve).on('error', resolve));
    output.setEncoding('utf8').on('data', context.write);
    let drainLimit: NodeJS.Timeout | undefined;
    try {
      const exit = await this.#supervise(command, staged, pipe.write, context);
      drainLimit = setTimeout(() => output.destroy(), DRAIN_MS);
      await drained;
      return exit;
    } finally {
      clearTimeout(drainLimit);
      output.destroy();
    }
  }

  close(): void {
    this.#pipes.close();
    this.#watchdog.close();
  }

  async #supervise(
    command: readonly string[],
    staged: StagedJob,
    output: number,
    context: ProcessContext,
  ): Promise<Exit> {
    const [program = ''] = command;
    let child: ChildProcess;
    try {
      const surroundings = { cwd: staged.directory, env: staged.environment };
      await checkProgram(program, surroundings);
      context.signal.throwIfAborted();
      child = startWatched(command, surroundings, ['ignore', output, output], this.#watchdog.input());
      if (child.pid === undefined) await once(child, 'spawn');
    } catch (error) {
      throw invalid(`${program} could not be started: ${startFailures[codeOf(error) ?? ''] ?? messageOf(error)}`);
    } finally {
      closeSync(output);
    }
    const group = child.pid ?? 0;
    this.#watchdog.remember(group);
    let ending: Promise<void> | undefined;
    const end = (): void => {
      ending ??= endGroup(group, this.#graceMs, context.hurry);
    };
    context.signal.addEventListener('abort', end);
    void identify(group).then((identity) => identity && context.setHandle(identity));
    const [code, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals | null];
    // What the job left running in the background would go on without its lock and its time limit.
    end();
    await ending;
    context.signal.removeEventListener('abort', end);
    this.#watchdog.release(group);
    return signal ? { exitCode: 128 + constants.signals[signal], signal } : { exitCode: code ?? 0 };
  }
}
