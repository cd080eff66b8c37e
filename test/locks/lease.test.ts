import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { lockLease } from '../../src/locks/lease.js';

beforeEach(() => vi.useFakeTimers());
afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

const advance = (ms) => vi.advanceTimersByTimeAsync(ms);
const after = (ms, value) => new Promise((done) => setTimeout(done, ms, value));

function start(renewal) {
  const lost = new AbortController();
  const renew = vi.fn(renewal);
  const lease = lockLease({ what: 't', leaseMs: 3000, startedAt: performance.now(), renew, lost });
  return { lease, renew, signal: lost.signal };
}

test('renews every third of the lease until it is stopped', async () => {
  const { lease, renew, signal } = start(async () => true);
  await advance(10_000);
  await lease.stop();
  await advance(10_000);
  expect(renew).toHaveBeenCalledTimes(10);
  expect(signal.aborted).toBe(false);
});

test.each([
  ['fails', () => Promise.reject(new Error('no route')), 'could not be renewed in time (no route)'],
  ['never answers', () => new Promise(() => {}), 'could not be renewed in time'],
])('aborts with a fifth of the lease left when the renewal %s', async (_, renewal, message) => {
  const { signal, renew } = start(renewal);
  await advance(2399);
  expect(signal.aborted).toBe(false);
  await advance(1);
  expect(signal.reason.message).toBe(`The lock of t was lost: its lease of 3s ${message}`);
  renew.mockClear();
  await advance(10_000);
  expect(renew).not.toHaveBeenCalled();
});

test('survives failures that end within the lease', async () => {
  const recovery = performance.now() + 2000;
  const { signal } = start(async () => performance.now() > recovery || Promise.reject(new Error('no route')));
  await advance(10_000);
  expect(signal.aborted).toBe(false);
});

test('counts a lease from before the renewal was sent', async () => {
  const { signal, renew } = start(() => new Promise(() => {}));
  renew.mockImplementationOnce(() => after(900, true));
  await advance(3399);
  expect(signal.aborted).toBe(false);
  await advance(1);
  expect(signal.aborted).toBe(true);
});

test('a holder that was frozen gives up without sending', async () => {
  const { lease, signal, renew } = start(async () => true);
  vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 5000);
  await lease.renew();
  expect(signal.aborted).toBe(true);
  expect(renew).not.toHaveBeenCalled();
});

test('stopping waits for a renewal that is under way, and its slowness is no loss', async () => {
  const { lease, signal } = start(() => after(1500, true));
  await advance(1100);
  const stopped = vi.fn();
  lease.stop().then(stopped);
  await advance(1399);
  expect(stopped).not.toHaveBeenCalled();
  await advance(1);
  expect(stopped).toHaveBeenCalled();
  expect(signal.aborted).toBe(false);
  expect(vi.getTimerCount()).toBe(0);
});
