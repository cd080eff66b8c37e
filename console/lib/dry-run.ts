import type { RunReply } from '../../src/client/endpoints/jobs.js';
import type { CallOptions } from '../../src/client/index.js';
import { conflict } from '../../src/model/errors.js';
import { parseAge } from '../../src/support/duration.js';
import { client } from './session.js';

const WAIT_MS = 2000;

/** A dry run that has succeeded. */
export interface DryRun {
  readonly run: RunReply;
  readonly log: string;
}

/** Waits for a run's end, and throws its reason unless it succeeded. */
export async function awaitDryRun({ metalake, id }: RunReply, options: CallOptions): Promise<DryRun> {
  let log = '';
  for (let after = 0; ; ) {
    const { run, text, next, more } = await client.getJobLog({ metalake, id, after, waitMs: WAIT_MS }, options);
    log += text;
    after = next;
    if (!run.finishedAt || more) continue;
    if (run.status === 'succeeded') return { run, log };
    throw conflict(run.reason ?? `The preview, ${id}, has ${run.status}`);
  }
}

export function figureOf({ run }: DryRun, key: string): number | undefined {
  const value = run.result?.[key];
  return typeof value === 'number' ? value : undefined;
}

/**
 * The time that an age among the run's values stood for, by the server's clock. Sending the age itself again would
 * also take whatever has grown old since the preview.
 */
export function cutoffOf({ run }: DryRun, key: string): string {
  const queuedAt = Date.parse(run.queuedAt);
  return new Date(queuedAt - parseAge(run.jobConf[key] ?? '', key, queuedAt)).toISOString();
}
