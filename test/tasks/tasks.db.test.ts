import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Tasks } from '../../src/tasks/tasks.js';
import { openTestDatabase } from '../support/database.js';

const silent = { debug() {}, info() {}, warn() {}, error() {} };

async function startWorker(db, kind, settings = {}) {
  const tasks = new Tasks(db, { lease: 60_000, pollInterval: 20, maxBackoff: 20, ...settings }, silent);
  const queue = tasks.register({ name: 'test', concurrency: 4, ...kind });
  await tasks.start();
  onTestFinished(() => tasks.stop());
  const enqueue = (payload, options = {}) => db.transaction((tx) => queue.enqueue(tx, payload, options));
  return { tasks, queue, enqueue };
}

const stored = (db) => db.sql.selectFrom('tasks').selectAll().execute();
const expireLeases = (db) => db.sql.updateTable('tasks').set({ due_at: 0 }).execute();

test('a task commits with its transaction, or not at all', async () => {
  const { db } = await openTestDatabase();
  const ran = [];
  const { queue, enqueue } = await startWorker(db, { run: async ({ payload }) => void ran.push(payload) });
  const refused = db.transaction(async (tx) => {
    await queue.enqueue(tx, 'lost');
    throw new Error('refused');
  });
  await expect(refused).rejects.toThrow('refused');
  await enqueue({ kept: true });
  await expect.poll(() => stored(db)).toEqual([]);
  expect(ran).toEqual([{ kept: true }]);
});

test('two workers share the tasks, each within its limit, and run none twice', async () => {
  const { db } = await openTestDatabase();
  const ran = [];
  const peaks = [0, 0];
  const workerOf = (i: number) => {
    let running = 0;
    const run = async ({ payload }) => {
      peaks[i] = Math.max(peaks[i], ++running);
      await sleep(2);
      ran.push(payload);
      running--;
    };
    return startWorker(db, { concurrency: 3, run });
  };
  const [{ queue }] = [await workerOf(0), await workerOf(1)];
  const all = Array.from({ length: 150 }, (_, i) => i);
  await db.transaction(async (tx) => {
    for (const i of all) await queue.enqueue(tx, i);
  });
  await expect.poll(() => stored(db)).toEqual([]);
  expect(ran.sort((a, b) => a - b)).toEqual(all);
  expect(Math.max(...peaks)).toBe(3);
});

test('a failure is recorded and retried', async () => {
  const { db } = await openTestDatabase();
  let healthy = false;
  const run = async () => {
    if (!healthy) throw new Error('not yet');
  };
  const { queue, enqueue } = await startWorker(db, { run });
  await enqueue(null, { key: 'k' });
  await expect.poll(async () => (await queue.status(['k'])).get('k').attempts).toBeGreaterThan(2);
  expect((await queue.status(['k'])).get('k').lastError).toBe('not yet');
  healthy = true;
  await expect.poll(() => stored(db)).toEqual([]);
});

test('a task that is enqueued again while it runs, runs once more, and cannot be cancelled meanwhile', async () => {
  const { db } = await openTestDatabase();
  const ran = [];
  const run = async ({ payload }) => {
    if (payload === 'first') {
      await enqueue('second', { key: 'k' });
      ran.push(await db.transaction((tx) => queue.cancel(tx, 'k')));
    }
    ran.push(payload);
  };
  const { queue, enqueue } = await startWorker(db, { run });
  await enqueue('first', { key: 'k' });
  await expect.poll(() => ran).toEqual([false, 'first', 'second']);
});

test('a frozen worker loses its task, and can neither confirm nor end it', async () => {
  const { db } = await openTestDatabase();
  const tasks = [];
  const thaw = new AbortController();
  const hold = (until) => async (task) => {
    tasks.push(task);
    await once(until ?? task.signal, 'abort');
  };
  const frozen = await startWorker(db, { concurrency: 1, run: hold(thaw.signal) });
  await frozen.enqueue(null);
  await expect.poll(() => tasks.length).toBe(1);
  await startWorker(db, { concurrency: 1, run: hold() });
  if (db.dialect === 'postgres') await expireLeases(db);
  await expect.poll(() => tasks.map(({ takenOver }) => takenOver)).toEqual([false, true]);

  await expect(tasks[0].confirm()).rejects.toThrow('taken it over');
  thaw.abort();
  await frozen.tasks.stop();
  await expect(tasks[1].confirm()).resolves.toBeUndefined();
});

test('work that must not start twice is settled, not repeated', async () => {
  const { db } = await openTestDatabase();
  const calls = [];
  const run = async () => {
    calls.push('run');
    throw new Error('crashed');
  };
  const { enqueue } = await startWorker(db, { run, interrupted: async () => void calls.push('interrupted') });
  await enqueue(null);
  await expect.poll(() => stored(db)).toEqual([]);
  expect(calls).toEqual(['run', 'interrupted']);
});

test('a stop hands running tasks back, without a failure or a takeover', async () => {
  const { db } = await openTestDatabase();
  let started = false;
  const run = async ({ signal }) => {
    started = true;
    await sleep(60_000, undefined, { signal });
  };
  const { tasks, enqueue } = await startWorker(db, { run });
  await enqueue(null);
  await expect.poll(() => started).toBe(true);
  await tasks.stop();
  expect(await stored(db)).toMatchObject([{ lease: null, attempts: 0, taken_over: 0 }]);
});

test('a task that is slow to stop keeps its lease, so no other server takes it over meanwhile', async () => {
  const { db } = await openTestDatabase();
  let [started, finish] = [false, () => {}];
  const run = () =>
    new Promise((resolve) => {
      [started, finish] = [true, resolve];
    });
  const { tasks, enqueue } = await startWorker(db, { run }, { lease: 6000 });
  await enqueue(null);
  await expect.poll(() => started).toBe(true);
  const stopping = tasks.stop();
  const [{ due_at }] = await stored(db);
  try {
    await expect.poll(async () => (await stored(db))[0].due_at).toBeGreaterThan(due_at);
  } finally {
    finish();
    await stopping;
  }
});
