import { setImmediate, setTimeout as sleep } from 'node:timers/promises';

/** Milliseconds of unbroken work after which other requests get a turn. */
const SLICE = 8;
const SORT_AT_ONCE = 8192;

let lastInLine: Promise<void> = Promise.resolve();

/**
 * For work that only computes or queries SQLite, between pieces of a few milliseconds. A request takes dozens of turns of
 * the event loop, and would wait for a piece of every such work at each. So they go on one at a time, after a short rest.
 */
export function giveWay(): Promise<void> {
  lastInLine = lastInLine.then(() => sleep(1));
  return lastInLine;
}

/** Long work calls this often. It yields to the event loop when a slice is used up, and throws once aborted. */
export type Pause = () => Promise<void>;

/** `rest` is `giveWay` for work that should rather take longer than slow other requests. */
export function pacer(signal: AbortSignal, rest: () => Promise<void> = setImmediate): Pause {
  let resumed = performance.now();
  return async () => {
    if (performance.now() - resumed > SLICE) {
      await rest();
      resumed = performance.now();
    }
    signal.throwIfAborted();
  };
}

/** A merge sort that pauses, since one call of `sort` on a million items would hold up the server for seconds. */
export async function sortPaced<T>(items: T[], order: (a: T, b: T) => number, pause: Pause): Promise<T[]> {
  if (items.length <= SORT_AT_ONCE) return items.sort(order);
  const half = items.length >>> 1;
  const low = await sortPaced(items.slice(0, half), order, pause);
  const high = await sortPaced(items.slice(half), order, pause);
  for (let [i, l, h] = [0, 0, 0]; i < items.length; i++) {
    const [a, b] = [low[l], high[h]];
    if (a !== undefined && (b === undefined || order(a, b) <= 0)) [items[i], l] = [a, l + 1];
    else if (b !== undefined) [items[i], h] = [b, h + 1];
    if (i % SORT_AT_ONCE === 0) await pause();
  }
  return items;
}
