// Rolling up usage over many tables, against listing them. BENCH_TABLES sets how many.
import { strictEqual } from 'node:assert';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { median, report, startServer, time } from './support.js';

/** So many are created and measured for real. Their rows are then copied, which takes seconds in place of minutes. */
const ORIGINALS = 1000;
const COPIES = Math.ceil(Number(process.env.BENCH_TABLES ?? 50_000) / ORIGINALS);
const TABLES = ORIGINALS * COPIES;
const SCHEMAS = 50;
const TEAMS = 12;
const ROUNDS = 3;

/** Returns the bytes that it wrote. */
async function fill(client) {
  for (let i = 0; i < SCHEMAS; i++)
    await client.createSchema({ name: `s${i}`, properties: { team: `team${i % TEAMS}` } });
  let [next, bytes] = [0, 0];
  const work = async () => {
    for (let i = next++; i < ORIGINALS; i = next++) {
      const { location } = await client.createTable({
        name: `s${i % SCHEMAS}.t${i}`,
        format: 'parquet',
        columns: 'id long',
      });
      const folder = location.replace(/^file:/, '');
      await mkdir(folder, { recursive: true });
      await writeFile(join(folder, 'part-0'), Buffer.alloc(i));
      bytes += i;
    }
  };
  await Promise.all(Array.from({ length: 16 }, work));
  return bytes;
}

/** Copies every table with its ledger row and its measurement, under other names and ids. */
function multiply(file) {
  const db = new Sqlite(file);
  const copy = (table, changes, where = 'true') => {
    const columns = db.pragma(`table_info(${table})`).map(({ name }) => name);
    db.exec(`with recursive copies (n) as (select 1 union all select n + 1 from copies where n + 1 < ${COPIES})
      insert into ${table} (${columns}) select ${columns.map((column) => changes[column] ?? column)}
      from copies cross join ${table} where n < ${COPIES} and ${where}`);
  };
  const numbered = (column) => `${column} || '-' || n`;
  const shifted = (column) => `${column} + n * ${10 * ORIGINALS}`;
  db.transaction(() => {
    copy('entities', { id: shifted('id'), name: numbered('name') }, 'is_relation = 1');
    copy('ledger', { id: numbered('id'), table_id: shifted('table_id'), resolved: numbered('resolved') });
    for (const table of ['usage_locations', 'usage_days']) copy(table, { ledger_id: numbered('ledger_id') });
  })();
  db.close();
}

/** The requests with which each page of the console opens, as far as they touch tables. */
const PAGES = {
  Overview: (client) => [
    client.getUsage({ limit: 1 }),
    client.listTables({ limit: 1000 }),
    client.listLocations({ stuck: true, actions: true, limit: 100 }),
  ],
  Tables: (client) => [client.listTables({ exactFirst: true, limit: 50 })],
  Usage: (client) => [
    client.getUsage({ by: 'table', since: '30d', limit: 1000, actions: true }),
    client.getUsageByDay({ by: 'table', limit: 6 }),
  ],
  Storage: (client) => [
    client.measureLedger({ stored: true }),
    client.listLocations({ actions: true, sizes: true, limit: 50 }),
    client.listDroppedTables({ actions: true, limit: 10 }),
  ],
};

/** The longest that a small request takes while the others are under way. */
async function longestWait(client, requests) {
  let [longest, done] = [0, false];
  const all = Promise.all(requests).finally(() => {
    done = true;
  });
  const ask = async () => {
    while (!done) longest = Math.max(longest, await time(() => client.whoAmI({})));
  };
  await Promise.all([all, ask()]);
  return longest;
}

export default async function run() {
  // Nothing is measured in the background, which would disturb the timings.
  const first = await startServer({ usage: { rate: 0 } });
  const bytes = COPIES * (await fill(first.client));
  const measuring = await time(async () => {
    for await (const { failed } of first.client.refreshUsage({})) strictEqual(failed, 0);
  });
  report('measuring with --refresh', (ORIGINALS * 1000) / measuring, { unit: 'locations/s' });
  await first.stop();
  multiply(join(first.settings.dataDir, 'lakewarden.db'));
  const { client } = await startServer(first.settings);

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
  const once = median(times.list);
  for (const [page, open] of Object.entries(PAGES)) {
    const waits = [];
    for (let round = 0; round < ROUNDS; round++) waits.push(await longestWait(client, open(client)));
    report(`longest wait while the console opens ${page} / listing the tables`, median(waits) / once, {
      atMost: 0.2,
      detail: `${median(waits) | 0} ms, ${once | 0} ms`,
    });
  }
}
