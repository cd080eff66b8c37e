import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '../client/client.js';
import type { RunReply } from '../client/endpoints/jobs.js';
import { hasType } from '../model/errors.js';
import { DEFAULT_METALAKE } from '../model/names.js';
import { formatDuration } from '../support/duration.js';
import { shellWord } from '../support/shell-word.js';
import type { CommonOptions } from './cli.js';
import { output, printable, tell, warn } from './output.js';

type RunName = Pick<RunReply, 'metalake' | 'id'>;

const WAIT_MS = 2000;
/** A queued run survives a restart of the server, and so does the wait for it. */
const PATIENCE_MS = 30_000;

/** A job's output may end lines as Windows does and redraw them, but may not steer the terminal otherwise. */
export function writeLog(stream: NodeJS.WriteStream, text: string): void {
  stream.write(stream.isTTY ? text.split('\r').map(printable).join('\r') : text);
}

/** Passes a run's log to `write` as it grows, and returns the run once it has ended. */
export async function followLog(
  client: Client,
  { metalake, id }: RunName,
  write: (text: string) => void,
): Promise<RunReply> {
  let lastHeard: number | undefined;
  let toldOfWait = false;
  for (let after = 0; ; ) {
    try {
      const { text, next, more, run } = await client.getJobLog({ metalake, id, after, waitMs: WAIT_MS });
      write(text);
      if (run.finishedAt && !more) return run;
      if (run.status === 'queued' && run.reason && !toldOfWait) {
        tell(run.reason);
        toldOfWait = true;
      }
      after = next;
      lastHeard = performance.now();
    } catch (error) {
      if (!hasType(error, 'unavailable') || lastHeard === undefined || performance.now() - lastHeard > PATIENCE_MS)
        throw error;
      await sleep(500);
    }
  }
}

export function formatResult({ result = {} }: RunReply): string {
  return Object.entries(result)
    .map(([key, value]) => `${key}=${value}`)
    .join(' ');
}

export function durationOf({ startedAt, finishedAt }: RunReply): string | undefined {
  return startedAt && formatDuration((finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(startedAt));
}

/**
 * Follows a run to its end, and throws unless it succeeded. The log goes to standard output; with `--json` the run
 * does, and the log goes to standard error.
 */
async function followRun(client: Client, queued: RunReply, options: Pick<CommonOptions, 'json'>): Promise<void> {
  const { id, metalake } = queued;
  const onInterrupt = (): void => {
    tell(
      `\n${id} goes on. To stop it: lakewarden job cancel ${id}${metalake === DEFAULT_METALAKE ? '' : ` --metalake ${shellWord(metalake)}`}`,
    );
    process.exit(130);
  };
  process.once('SIGINT', onInterrupt);
  tell(`Queued ${id}`);
  const run = await followLog(client, queued, (text) => writeLog(options.json ? process.stderr : process.stdout, text));
  process.off('SIGINT', onInterrupt);
  output(options, run, () => undefined);
  if (run.status !== 'succeeded')
    throw new Error(`${id} ${run.status === 'failed' ? 'failed' : 'was cancelled'}: ${run.reason}`);
  tell([`${id} succeeded in ${durationOf(run)}`, formatResult(run)].filter(Boolean).join(': '));
}

/** Prints the id of a run that has just been queued, or with `wait` follows it. */
export async function reportRun(
  client: Client,
  { run, warnings }: { run: RunReply; warnings: readonly string[] },
  options: CommonOptions & { readonly wait?: boolean },
): Promise<void> {
  warn(warnings);
  if (options.wait) await followRun(client, run, options);
  else output(options, run, ({ id }) => id);
}
