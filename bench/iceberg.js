// Loads against a bare server that sends the same bytes, for a young table and for an old one.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { applyLoad } from './peers/load.js';
import { call, firstCommit, newTable } from './peers/workload.js';
import { median, newPostgresSchema, report, startListener, startServer, tempFolder } from './support.js';

const TABLES = '/iceberg/v1/default.main/namespaces/default/tables';
const ROUNDS = 3;
const LOADS = { connections: 32, milliseconds: 800 };
/** The compiler optimizes code after a number of calls, however long those take. */
const WARM_UP = { connections: 32, milliseconds: 10_000, atMost: 10_000 };
const bareServer = fileURLToPath(new URL('iceberg/bare-server.js', import.meta.url));

/** Replies per second. `request(n)` gives the n-th request. */
async function measureRate(url, request, { connections, milliseconds, atMost }) {
  let sent = 0;
  const users = Array(connections).fill({ request: () => request(sent++) });
  const { rate, failures } = await applyLoad(url, users, milliseconds, atMost);
  if (failures.length > 0) throw new Error(`${failures.length} requests failed. The first: ${failures[0]}`);
  return rate;
}

async function createTable(url, name, snapshots) {
  await call(url + TABLES, { ...newTable(name), properties: {} });
  await call(`${url}${TABLES}/${name}`, firstCommit(snapshots));
  return `${TABLES}/${name}`;
}

async function compareLoads(label, url, paths, target) {
  const body = Buffer.from(await (await fetch(url + paths[0])).arrayBuffer());
  const file = join(await tempFolder(), 'reply.json');
  await writeFile(file, body);
  const bare = await startListener(process.execPath, [bareServer, file]);
  const rate = (server, load = LOADS) => measureRate(server, (n) => ({ path: paths[n % paths.length] }), load);
  for (const server of [url, bare.url]) await rate(server, WARM_UP);
  const rates = { ours: [], bare: [] };
  // In turns, so that both see the same machine.
  for (let round = 0; round < ROUNDS; round++) {
    rates.ours.push(await rate(url));
    rates.bare.push(await rate(bare.url));
  }
  await bare.stop();
  const [ours, theirs] = [median(rates.ours), median(rates.bare)];
  const detail = `${ours | 0}/s, ${theirs | 0}/s, ${Math.round(body.length / 1000)} KB`;
  report(`${label} / bare node:http`, ours / theirs, { ...target, detail });
}

async function measure(database, settings, target) {
  const { url, stop } = await startServer(settings);
  for (const [snapshots, size] of [
    [1, '1 snapshot'],
    [1000, '1,000 snapshots'],
  ]) {
    const path = await createTable(url, `t${snapshots}`, snapshots);
    await compareLoads(`${database}: loads at ${size}`, url, [path], target);
  }
  const paths = [];
  for (let i = 0; i < 100; i++) paths.push(await createTable(url, `many${i}`, 1));
  await compareLoads(`${database}: loads spread over 100 tables`, url, paths, target);
  await stop();
}

export default async function run() {
  await measure('SQLite', {}, { atLeast: 0.3 });
  await measure('PostgreSQL', { database: await newPostgresSchema() }, { atLeast: 0.3 });
}
