import { getEventListeners } from 'node:events';
import { setImmediate as tick } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { backOff } from '../../src/support/back-off.js';
import { KeyedQueue } from '../../src/support/keyed-queue.js';
import { cutPage, decodePageToken, encodePageToken } from '../../src/support/page-token.js';
import { forEachInParallel, popping } from '../../src/support/parallel.js';
import { SharedRun } from '../../src/support/shared-run.js';
import { withAbort, withTimeLimit } from '../../src/support/time-limit.js';

test('a back-off doubles up to its limit, and jitter only shortens it', () => {
  expect([0, 1, 2, 5000].map((attempt) => backOff(attempt, 10, 35, 0))).toEqual([10, 20, 35, 35]);
  const delays = Array.from({ length: 200 }, () => backOff(9, 10, 100));
  expect(delays.filter((delay) => delay < 50 || delay > 100)).toEqual([]);
});

test('a parallel loop starts nothing after a failure, and waits for what is running', async () => {
  const ended: number[] = [];
  const loop = forEachInParallel([1, 2, 3, 4], 2, async (item) => {
    if (item === 1) throw new Error('first');
    await tick();
    ended.push(item);
  });
  await expect(loop).rejects.toThrow('first');
  expect(ended).toEqual([2]);
});

test('a parallel loop over a stack that its work refills reaches its width, and no more', async () => {
  const stack = [0];
  let [running, most, done] = [0, 0, 0];
  await forEachInParallel(popping(stack), 3, async (depth) => {
    most = Math.max(most, ++running);
    await tick();
    if (depth < 3) stack.push(depth + 1, depth + 1);
    running--;
    done++;
  });
  expect([most, done]).toEqual([3, 15]);
});

test('a time limit ends work that hangs, and leaves no listener on the signal that it follows', async () => {
  const [stop, hang, late] = [new AbortController(), () => new Promise(() => {}), () => new Error('late')];
  await expect(withTimeLimit(1, late, hang, stop.signal)).rejects.toThrow('late');
  expect(getEventListeners(stop.signal, 'abort')).toEqual([]);
  const beyondAnyTimer = withTimeLimit(2 ** 40, late, hang, stop.signal);
  setTimeout(() => stop.abort(new Error('stopped')), 10);
  await expect(beyondAnyTimer).rejects.toThrow('stopped');
  expect(await withAbort({ signals: [undefined, stop.signal] }, async (signal) => signal.reason)).toBe(
    stop.signal.reason,
  );
});

test('work on one key takes turns, even after a failure, while other keys go ahead', async () => {
  const [queue, order] = [new KeyedQueue(), [] as string[]];
  await Promise.allSettled([
    queue.run(['a'], () => tick().then(() => Promise.reject(order.push('a')))),
    queue.run(['a', 'b'], async () => order.push('ab')),
    queue.run(['c'], async () => order.push('c')),
  ]);
  expect(order).toEqual(['c', 'a', 'ab']);
});

test('a page has a token only while more remains, and any damage to it is noticed', () => {
  expect(cutPage(['a', 'é'], 2, encodePageToken).nextPageToken).toBeUndefined();
  const { items, nextPageToken = '' } = cutPage(['a', 'é', 'z'], 2, encodePageToken);
  expect([items, decodePageToken(nextPageToken, z.string())]).toEqual([['a', 'é'], 'é']);
  const cut = [...nextPageToken].map((_, i) => nextPageToken.slice(0, i) + nextPageToken.slice(i + 1));
  for (const token of [...cut, '', encodePageToken(1), encodePageToken('a\0')]) {
    expect(() => decodePageToken(token, z.string())).toThrow('The page token is damaged');
  }
});

test('callers who come during a shared run get the next one, also after a failure', async () => {
  let [started, ended] = [0, 0];
  const shared = new SharedRun(async () => {
    const run = ++started;
    await tick();
    await tick();
    if (++ended === 1) throw new Error('first');
    return run;
  });
  const first = shared.next();
  await tick();
  const later = [shared.next(), shared.next()];
  await expect(first).rejects.toThrow('first');
  await shared.idle();
  expect(ended).toBe(2);
  expect(await Promise.all(later)).toEqual([2, 2]);
});
