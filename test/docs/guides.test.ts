// The guides' commands, as they are written. test/interop/import runs those of docs/moving.md.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { startProgram } from '../support/cli.js';
import { tempFolder } from '../support/database.js';
import { codeBlocks, projectRoot as root } from '../support/markdown.js';
import { startTestServer } from '../support/server.js';
import { attempt, follow, followFirstSteps, stepsOf } from './guides.js';

const HEALTHY = 'docs/healthy-tables.md';
const ON_CALL = 'docs/on-call.md';
const ALLOCATOR = 'docs/allocator.md';

test('a reader takes the first steps, keeps the tables healthy, and is on call for them', async () => {
  const { url, client } = await startTestServer();
  const reader = { root, url, cwd: await tempFolder() };
  await followFirstSteps(reader);

  const upkeep = await follow(reader, HEALTHY, stepsOf(HEALTHY));
  expect(upkeep).toMatch(/sales\.orders .*tidy .*skip .*adopted/);
  expect(upkeep).toMatch(/^ *3 files$/m);
  expect(upkeep).toMatch(/^sales +[\d.]+ KiB/m);

  const name = 'sales.orders';
  const { items } = await client.getTableHistory({ name });
  const SNAPSHOT = items.find(({ operation }) => operation === 'append').snapshotId;
  await client.dropTable({ name });
  const accidents = ['Look first', 'Stop all deletion', 'A table was dropped', 'A write was bad'];
  const mended = await follow(reader, ON_CALL, accidents, { SNAPSHOT });
  expect(mended).toMatch(/Deletions are paused.*Deletions are resumed.*Restored default.main.sales.orders/s);
  expect(mended).toContain(`The table is now at the snapshot ${SNAPSHOT}`);
  await expect(client.dropTable({ name })).rejects.toThrow('protected');
}, 180_000);

test('a reader plugs in the example allocator, and finds a release that is stuck', async () => {
  const cwd = await tempFolder();
  const [start] = codeBlocks(ALLOCATOR, '1. Start the service', 'sh');
  const env = { EXAMPLES: join(root, 'examples') };
  const allocator = startProgram('bash', ['-c', `exec env ${start.trim()} --port 0`], { cwd, env });
  const address = await vi.waitUntil(() => /http:\S+/.exec(allocator.output.stdout)?.[0], 30_000);
  const [settings] = codeBlocks(ALLOCATOR, '2. Name it to the server', 'yaml');
  const { url, client } = await startTestServer(parse(settings.replace('http://127.0.0.1:8091', address)));
  const reader = { root, url, cwd };

  const printed = await follow(reader, ALLOCATOR, stepsOf(ALLOCATOR).slice(1));
  expect(printed).toMatch(/^ok +allocator +central/m);
  expect(printed).toContain(join(cwd, 'sample/allocated/hot/teams/ads/bids-'));

  await client.createTable({ name: 'teams.ads.asks', format: 'parquet', columns: 'id long' });
  await allocator.kill();
  await client.dropTable({ name: 'teams.ads.asks', now: true });
  const stuck = await vi.waitUntil(async () => (await client.listLocations({ stuck: true })).items[0], 30_000);
  expect(await attempt(reader, ON_CALL, ['A deletion is stuck'], { ID: stuck.id })).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/ads\.asks .* release .*Last error: +Allocator central cannot be reached/s),
  });
}, 180_000);

test('the sample lake is not written over files that are there', async () => {
  const folder = await tempFolder();
  const write = (script: string) => startProgram(process.execPath, [join(root, 'examples', script), folder]).ended;
  await write('sample-data.js');
  expect(await write('sample-lake.js')).toMatchObject({ code: 1, stderr: expect.stringContaining('is not empty') });
  expect(readdirSync(folder)).toEqual(['dt=2026-01-01', 'dt=2026-01-02', 'dt=2026-01-03']);
});
