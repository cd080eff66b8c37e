// Runs a command for as long as a lock is held, and no longer.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import { signalGroup } from '../jobs/processes/group.js';
import { checkProgram, startWatched } from '../jobs/processes/start.js';
import { isScript } from '../jobs/staging/local-files.js';
import { codeOf, messageOf } from '../model/errors.js';
import { tell } from './output.js';

export interface RunningLock {
  readonly signal: AbortSignal;
  readonly leaseMs: number;
  /** When someone else may take the lock, by `performance.now()`, unless it is renewed first. */
  endsAt(): number;
  check(): void;
}

export const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT'] as const;
const PASSED_SIGNALS = [...ENDING_SIGNALS, 'SIGUSR1', 'SIGUSR2', 'SIGWINCH'] as const;
const LONGEST_GRACE_MS = 5000;

/**
 * A process that is killed or frozen cannot stop its command, so a second one stands by. It reads "+ GROUP" once, and
 * "@ TIME" with times on the system's monotonic clock, and kills that group when the latest time has come.
 */
const WATCHDOG = `
let group, deadline, timer;
const send = (signal) => { try { return process.kill(-group, signal); } catch { process.exit(); } };
require('node:readline').createInterface({ input: process.stdin })
  .on('line', (line) => {
    if (line[0] === '+') group = Number(line.slice(2));
    else deadline = Number(line.slice(2));
    if (!group) return;
    clearTimeout(timer);
    const left = deadline - Number(process.hrtime.bigint()) / 1e6;
    // Later lines may be waiting in the pipe, so even a time that has passed gets a moment.
    timer = setTimeout(() => send('SIGKILL') && process.exit(), Math.max(5, left));
  })
  .on('close', () => group && send('SIGTERM') && setInterval(send, 50, 0));
`;

export function exitCodeOf(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal];
}

/**
 * The command's exit code, as a shell would report it. It runs in a process group of its own, which is stopped whole.
 * `interrupt` has the name of a signal that came before the command started.
 */
export async function runCommand(
  command: readonly string[],
  env: Readonly<Record<string, string>>,
  lock: RunningLock,
  interrupt: AbortSignal,
): Promise<number> {
  const [program = ''] = command;
  const surroundings = { env: { ...process.env, ...env } };
  try {
    await checkProgram(program, surroundings);
  } catch (error) {
    return notStarted(program, error);
  }
  const watchdog = spawn(process.execPath, ['-e', WATCHDOG], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
    env: {},
  });
  watchdog.stdin.on('error', () => {});
  await once(watchdog, 'spawn');
  try {
    lock.check();
    if (interrupt.aborted) return exitCodeOf(interrupt.reason);
    const timeLeft = (): number => lock.endsAt() - lock.leaseMs / 20 - performance.now();
    const report = (): void => void watchdog.stdin.write(`@ ${Number(process.hrtime.bigint()) / 1e6 + timeLeft()}\n`);
    report();
    const child = startWatched(command, surroundings, ['inherit', 'inherit', 'inherit'], watchdog.stdin);
    const exited = once(child, 'exit');
    const group = child.pid;
    if (group === undefined) return await notStarted(program, await exited.catch((thrown) => thrown));

    const pass = (signal: NodeJS.Signals): void => void signalGroup(group, signal);
    const stop = (): void => {
      pass('SIGTERM');
      timers.push(setTimeout(pass, Math.max(0, Math.min(LONGEST_GRACE_MS, timeLeft())), 'SIGKILL'));
    };
    const timers = [setInterval(report, lock.leaseMs / 20)];
    for (const signal of PASSED_SIGNALS) process.on(signal, pass);
    lock.signal.addEventListener('abort', stop);

    const [code, signal] = await exited;
    for (const timer of timers) clearTimeout(timer);
    for (const each of PASSED_SIGNALS) process.off(each, pass);
    lock.signal.removeEventListener('abort', stop);
    if (lock.signal.aborted) pass('SIGKILL');
    return code ?? exitCodeOf(signal);
  } finally {
    watchdog.kill('SIGKILL');
  }
}

async function notStarted(program: string, error: unknown): Promise<number> {
  tell(`error: Cannot run ${program}: ${await whyNotStarted(program, error)}`);
  return codeOf(error) === 'ENOENT' ? 127 : 126;
}

/** The system also says ENOENT for a script whose first line names no interpreter that exists. */
async function whyNotStarted(program: string, error: unknown): Promise<string> {
  if (codeOf(error) === 'EACCES') return 'it is not executable';
  if (codeOf(error) !== 'ENOENT') return messageOf(error);
  return isScript(program).then(
    (script) =>
      script && program.includes('/') ? 'the interpreter on its first line does not exist' : 'no such command',
    (thrown) => (codeOf(thrown) ? 'no such command' : messageOf(thrown)),
  );
}
