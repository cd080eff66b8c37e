// Rolling up usage over many tables, against listing them. BENCH_TABLES sets how many.
import { strictEqual } from 'node:assert';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { median, report, startServer, time } from './support.js';

const TABLES = Number(process.env.BENCH_TABLES ?? 50_000);
const SCHEMAS = 50;
const TEAMS = 12;
/** One table in this many gets a file. A report reads the same rows whatever the tables hold. */
const FILLED = 20;
const ROUNDS = 5;

/** Returns the bytes that it wrote. */
async function fill(client) {
  for (let i = 0; i < SCHEMAS; i++) {
    await client.createSchema({ name: `s${i}`, properties: { team: `team${i % TEAMS}` } });
  }
  let [next, bytes] = [0, 0];
  const work = async () => {
    for (let i = next++; i < TABLES; i = next++) {
      const name = `s${i % SCHEMAS}.t${i}`;
      const { location } = await client.createTable({ name, format: 'parquet', columns: 'id long' });
      if (i % FILLED !== 0) continue;
      const folder = location.replace(/^file:/, '');
      await mkdir(folder, { recursive: true });
      await writeFile(join(folder, 'part-0'), Buffer.alloc(i % 997));
      bytes += i % 997;
    }
  };
  await Promise.all(Array.from({ length: 16 }, work));
  return bytes;
}

export default async function run() {
  // Nothing is measured in the background, which would disturb the timings.
  const { client } = await startServer({ usage: { rate: 0 } });
  const bytes = await fill(client);
  const measuring = await time(async () => {
    for await (const { failed } of client.refreshUsage({})) strictEqual(failed, 0);
  });
  report('measuring with --refresh', (TABLES * 1000) / measuring, { unit: 'locations/s' });

  const list = async () => {
    let [count, pageToken] = [0, undefined];
    do {
      const page = await client.listTables({ pageToken });
      [count, pageToken] = [count + page.items.length, page.nextPageToken];
    } while (pageToken);
    strictEqual(count, TABLES);
  };
  const usage = (question) => async () => {
    const { total } = await client.getUsage(question);
    strictEqual(total.bytes, bytes);
    strictEqual(total.locations - total.unmeasured, TABLES);
  };
  const questions = {
    usage: usage({}),
    'usage --by team --since 30d': usage({ by: 'team', since: '30d' }),
    'usage --by table --since 30d': usage({ by: 'table', since: '30d' }),
  };
  const byDay = async () => strictEqual((await client.getUsageByDay({ by: 'team' })).days.at(-1).bytes, bytes);
  const all = Object.entries({ list, ...questions, 'usage --by team --daily': byDay });
  const times = Object.fromEntries(all.map(([label]) => [label, []]));
  // In turns, so that all see the same machine.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [label, work] of all) times[label].push(await time(work));
  }
  const twice = 2 * median(times.list);
  for (const [label] of all.slice(1)) {
    const ours = median(times[label]);
    report(`${label} / listing ${TABLES.toLocaleString('en')} tables twice`, ours / twice, {
      atMost: label in questions ? 1 : undefined,
      detail: `${ours | 0} ms, ${twice | 0} ms`,
    });
  }
}
