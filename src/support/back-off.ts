import { setTimeout } from 'node:timers/promises';

/** Sleeps, and wakes early, without an error, when the signal aborts. */
export async function sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await setTimeout(milliseconds, undefined, { signal }).catch(() => {});
}

/**
 * A delay that doubles with each attempt, counted from 0, up to a limit. Up to the share `jitter` of it is taken off
 * at random, so that those who failed together do not try again together.
 */
export function backOff(attempt: number, firstMs: number, longestMs: number, jitter = 0.5): number {
  return Math.min(longestMs, firstMs * 2 ** attempt) * (1 - Math.random() * jitter);
}
