// Lakewarden against Iceberg's own REST server, PyIceberg's SQL catalog and a bare Node server: same requests, same
// disk, same syncs. docs/benchmarks.md has the variables that choose a part of it.
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import pg from 'pg';
import { compareHistories } from './peers/history.js';
import { applyLoad } from './peers/load.js';
import { countS3Requests } from './peers/s3.js';
import { bareServer, icebergServer, lakewardenServer, pyIcebergServer, securedServer } from './peers/servers.js';
import { call, prepareWorkload } from './peers/workload.js';
import {
  cleanUp,
  median,
  newPostgresDatabase,
  percentile,
  report,
  residentMegabytes,
  startListener,
  time,
} from './support.js';

const OPERATIONS = ['load', 'list', 'create', 'commit'];
const WRITES = ['create', 'commit'];
const STARTS = 3;
const ROUNDS = positive('PEERS_ROUNDS', 7);
const ROUND_MILLISECONDS = 1000;
const WARM_UP_PASSES = 3;
/** For each operation in each pass, so that the compilers have settled. */
const WARM_UP_MILLISECONDS = (positive('PEERS_WARM_UP', 9) * 1000) / WARM_UP_PASSES;
const MILLISECONDS_PER_TICK = 10;

/** The targets hold against Iceberg's server, which is the faster peer. */
const SIDES = {
  iceberg: { name: 'Iceberg', server: icebergServer, hasTargets: true },
  pyiceberg: { name: 'PyIceberg', server: pyIcebergServer },
  bare: { name: 'bare Node', server: bareServer, operations: WRITES },
  auth: { name: 'Lakewarden with authentication', server: securedServer },
};

function positive(variable, otherwise) {
  const value = Number(process.env[variable] ?? otherwise);
  if (!(value > 0)) throw new Error(`${variable} must be a number above 0`);
  return value;
}

function chosen(variable, all) {
  const names = process.env[variable]?.split(',').filter(Boolean) ?? Object.keys(all);
  const unknown = names.find((name) => !Object.hasOwn(all, name));
  if (unknown) throw new Error(`${variable} has '${unknown}'. Choose from: ${Object.keys(all).join(', ')}`);
  return names;
}

const short = (value) => Number(value.toPrecision(3));

async function cpuMilliseconds(pid) {
  const [user, system] = (await readFile(`/proc/${pid}/stat`, 'utf8')).split(') ')[1].split(' ').slice(11);
  return (Number(user) + Number(system)) * MILLISECONDS_PER_TICK;
}

/** Starts a server several times, up to its first answer from the database, and leaves the last one running. */
async function startSide(side, newDatabase) {
  const start = await side.server(newDatabase);
  const startUps = [];
  let server;
  for (let i = 0; i < STARTS; i++) {
    await server?.stop();
    const before = performance.now();
    server = await start();
    await call(`${server.url}${server.root}/namespaces`, undefined, server.token);
    startUps.push(performance.now() - before);
  }
  return { operations: OPERATIONS, ...side, ...server, startUp: median(startUps), failures: [] };
}

async function runRound(side, operation, milliseconds) {
  const before = await cpuMilliseconds(side.pid);
  const round = await applyLoad(side.url, side.users[operation], milliseconds);
  side.failures.push(round.failures);
  return { ...round, cpu: (await cpuMilliseconds(side.pid)) - before };
}

function summarize({ name, hasTargets }, rounds) {
  const latencies = rounds.flatMap((round) => round.latencies);
  if (latencies.length === 0) throw new Error(`Every request to ${name} failed: ${rounds[0].failures[0]}`);
  const rates = rounds.map((round) => round.rate);
  const cpu = rounds.reduce((sum, round) => sum + round.cpu, 0) / latencies.length;
  const text = [
    `${name} ${Math.round(median(rates))}/s (rounds ${rates.map(Math.round).join(', ')})`,
    `median ${short(median(latencies))} ms`,
    `99th percentile ${short(percentile(latencies, 99))} ms`,
    `${short(cpu)} ms of the server's CPU each`,
    `${rounds.flatMap((round) => round.failures).length} failed`,
  ].join(', ');
  return { name, hasTargets, rate: median(rates), slowest: percentile(latencies, 99), text };
}

async function compareRates(label, operation, sides) {
  const rounds = sides.map(() => []);
  // In turns, so that all see the same machine.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [i, side] of sides.entries()) rounds[i].push(await runRound(side, operation, ROUND_MILLISECONDS));
  }
  const [ours, ...peers] = sides.map((side, i) => summarize(side, rounds[i]));
  const writes = WRITES.includes(operation);
  for (const { name, hasTargets, rate, slowest } of peers) {
    report(`${label} rate / ${name}`, ours.rate / rate, hasTargets && { atLeast: writes ? 1.2 : 3 });
    if (hasTargets && writes) report(`${label}, 99th percentile / ${name}`, ours.slowest / slowest, { atMost: 1 });
  }
  for (const { text } of [ours, ...peers]) console.log(`    ${text}`);
}

async function compare(label, newDatabase, wanted) {
  const sides = [await startSide({ name: 'Lakewarden', server: lakewardenServer }, newDatabase)];
  for (const key of chosen('PEERS_SIDES', SIDES))
    if (wanted.includes(key)) sides.push(await startSide(SIDES[key], newDatabase));
  const reportRatios = (what, [ours, ...values], unit, target) => {
    for (const [i, value] of values.entries()) {
      const { name, hasTargets } = sides[i + 1];
      const detail = `${short(ours)} ${unit}, ${short(value)} ${unit}`;
      report(`${label}: ${what} / ${name}`, ours / value, { ...(hasTargets && target), detail });
    }
  };
  const memory = (field) => Promise.all(sides.map(({ pid }) => residentMegabytes(pid, field)));

  const startUps = sides.map(({ startUp }) => startUp);
  reportRatios('start-up', startUps, 'ms');
  reportRatios('memory at start', await memory('VmRSS'), 'MB');
  for (const side of sides) {
    Object.assign(side, await prepareWorkload(side));
    for (let pass = 0; pass < WARM_UP_PASSES; pass++) {
      for (const operation of side.operations) await runRound(side, operation, WARM_UP_MILLISECONDS);
    }
  }
  for (const operation of OPERATIONS) {
    await compareRates(
      `${label}: ${operation}`,
      operation,
      sides.filter((side) => side.operations.includes(operation)),
    );
  }
  reportRatios('memory after the load', await memory('VmRSS'), 'MB', { atMost: 0.35 });
  reportRatios('peak memory', await memory('VmHWM'), 'MB');

  for (const { name, failures, verify, stop } of sides) {
    const all = failures.flat();
    if (all.length > 0) console.log(`  ${name} FAILED ${all.length} requests, warm-up included. The first: ${all[0]}`);
    await verify();
    await stop();
  }
}

/** Returns what makes databases that are reached through the delay. A timer is not exact, so the delay is measured. */
async function startDelay(label) {
  const script = fileURLToPath(new URL('peers/delay.js', import.meta.url));
  const proxy = await startListener(process.execPath, [script, new URL(process.env.TEST_POSTGRES_URL).port]);
  const newDatabase = async () =>
    Object.assign(new URL(await newPostgresDatabase()), { port: new URL(proxy.url).port }).href;
  const client = new pg.Client(await newDatabase());
  await client.connect();
  const trips = [];
  for (let i = 0; i < 200; i++) trips.push(await time(() => client.query('select')));
  await client.end();
  report(`${label}: a round trip`, median(trips), { unit: 'ms' });
  return newDatabase;
}

const PARTS = {
  sqlite: () => compare('SQLite', undefined, ['iceberg', 'pyiceberg', 'bare', 'auth']),
  postgres: () => compare('PostgreSQL', newPostgresDatabase, ['iceberg', 'pyiceberg', 'auth']),
  delayed: async (label = 'PostgreSQL behind 1 ms') => compare(label, await startDelay(label), ['iceberg']),
  async history() {
    await compareHistories('SQLite', await (await lakewardenServer())(), ROUNDS);
    await compareHistories('PostgreSQL', await (await lakewardenServer(newPostgresDatabase))(), ROUNDS);
  },
  s3: () => countS3Requests(ROUNDS),
};

export default async function run() {
  for (const part of chosen('PEERS_PARTS', PARTS)) {
    await PARTS[part]();
    await cleanUp();
  }
}
