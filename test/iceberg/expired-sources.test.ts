import { expect, test } from 'vitest';
import { addSnapshot, append, BIG, setRef } from './samples.js';
import { outcome, startLake } from './support.js';

const picked = (id) => ({ summary: { operation: 'append', 'source-snapshot-id': String(id) } });
const expire = (id) => ({ action: 'remove-snapshots', 'snapshot-ids': [id] });

/** A table with snapshot 1 on main, and 2 on no branch. */
async function start() {
  const lake = await startLake();
  await lake.commit('t', append((await lake.create('t')).metadata, 1));
  return { ...lake, metadata: (await lake.update('t', addSnapshot(2, 2, 1))).metadata };
}

test.each([
  ['a cherry-pick', (metadata) => append(metadata, 3, 'main', picked(2))],
  ['a write to a new branch', () => ({ requirements: [], updates: [addSnapshot(3, 3, 2), setRef('audit', 3)] })],
  ['a write that is only staged', () => ({ requirements: [], updates: [addSnapshot(3, 3, 2)] })],
])('%s is a 409 once the snapshot that it builds on has expired', async (_, prepare) => {
  const lake = await start();
  const change = prepare(lake.metadata);
  const before = await lake.update('t', expire(2));
  expect(outcome(await lake.tryCommit('t', change))).toMatch(/^409 CommitFailedException: .* snapshot 2 has expired/);
  expect((await lake.load('t')).metadata).toEqual(before.metadata);
  await (await start()).commit('t', change);
});

test('a commit may build on its own snapshots, and expire those that it builds on', async () => {
  const lake = await start();
  const updates = [addSnapshot(3, 3, 1, picked(2)), addSnapshot(4, 4, 3), setRef('main', 4), expire(1), expire(2)];
  expect((await lake.update('t', ...updates)).metadata.snapshots).toHaveLength(2);
});

test('ids are compared in all their 64 bits', async () => {
  const lake = await start();
  await lake.update('t', addSnapshot(BIG, 3, 1));
  expect((await lake.tryCommit('t', { updates: [addSnapshot(5, 4, 1, picked(BIG - 1n))] })).status).toBe(409);
  await lake.update('t', addSnapshot(5, 4, 1, picked(BIG)));
});

test('a new table may be given a history whose start has expired elsewhere', async () => {
  const lake = await startLake();
  await lake.create('t');
  expect((await lake.update('t', addSnapshot(8, 8, 7), setRef('main', 8))).metadata['current-snapshot-id']).toBe(8);
});
