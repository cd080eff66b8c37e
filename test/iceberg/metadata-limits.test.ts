import { readFile, writeFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { parseTableMetadata } from '../../src/formats/iceberg/parse.js';
import { stringifyTableMetadata } from '../../src/formats/iceberg/serialize.js';
import { countJsonValues } from '../../src/support/json.js';
import { startTestServer } from '../support/server.js';
import { addSnapshot, field, snapshot, struct } from './samples.js';
import { filesIn, outcome, restClient, startLake } from './support.js';

const summaryOf = (keys) => ({
  summary: { operation: 'append', ...Object.fromEntries(Array.from({ length: keys }, (_, i) => [`k${i}`, ''])) },
});

test('a commit that takes gzipped metadata past the size that is read is refused, and the table lives on', async () => {
  const lake = await startLake();
  await lake.create('t', { properties: { 'write.metadata.compression-codec': 'gzip' } });
  const more = { summary: { operation: 'append', note: 'x'.repeat(13 * 2 ** 20) } };
  const commit = (id) => lake.tryCommit('t', { requirements: [], updates: [addSnapshot(id, id, undefined, more)] });
  for (const id of [1, 2, 3, 4]) await lake.ok(commit(id));
  const files = filesIn(lake.root);
  expect(outcome(await commit(5))).toMatch(/^400 .*more than 64 MiB. Expire old snapshots/);
  expect(filesIn(lake.root)).toEqual(files);
  await lake.stop();
  const restarted = restClient(await startTestServer(lake.settings));
  expect((await restarted.load('t')).metadata.snapshots).toHaveLength(4);
});

test('what is written is counted exactly as what is read', async () => {
  const lake = await startLake();
  const table = parseTableMetadata(await readFile((await lake.create('t'))['metadata-location'], 'utf8'));
  const full = Array.from({ length: 10 }, (_, i) => snapshot(i + 2, i + 2, 1, summaryOf(95_000)));
  const write = (keys) =>
    stringifyTableMetadata({ ...table, snapshots: [snapshot(1, 1, 0, summaryOf(keys)), ...full] });
  const room = 1_000_000 - countJsonValues(write(0), 'It');
  expect(countJsonValues(write(room), 'It')).toBe(1_000_000);
  expect(() => write(room + 1)).toThrow('more than 1000000 values');
  const log = Array(100_001).fill({ 'timestamp-ms': 1, 'snapshot-id': 1 });
  expect(() => stringifyTableMetadata({ ...table, 'snapshot-log': log })).toThrow('100000 items');
});

test('a schema that fits a request, but would lie too deep in the file, is refused', async () => {
  const lake = await startLake();
  let type = 'int';
  for (let id = 2; id < 254; id++) type = { type: 'list', 'element-id': id, element: type, 'element-required': false };
  const reply = await lake.tryCreate('t', { schema: struct(field(1, 'deep', type)) });
  expect(outcome(reply)).toMatch(/^400 .*new metadata file is nested more than 256/);
});

test('a table that an earlier release let grow past the limits still loads, and an expiry shrinks it', async () => {
  const lake = await startLake();
  const { metadata, 'metadata-location': file } = await lake.create('t');
  const snapshots = Array.from({ length: 11 }, (_, i) => snapshot(i + 1, i + 1, undefined, summaryOf(95_000)));
  await lake.stop();
  await writeFile(file, JSON.stringify({ ...metadata, snapshots, 'last-sequence-number': 11 }));
  const restarted = restClient(await startTestServer(lake.settings));
  const removed = await restarted.update('t', { action: 'remove-snapshots', 'snapshot-ids': [1, 2, 3, 4, 5, 6, 7] });
  expect(removed.metadata.snapshots).toHaveLength(4);
});
