// Lakewarden against Iceberg's own REST server and PyIceberg's SQL catalog: same requests, same disk, same syncs.
import { readFile } from 'node:fs/promises';
import { applyLoad } from './peers/load.js';
import { icebergServer, lakewardenServer, pyIcebergServer } from './peers/servers.js';
import { call, prepareWorkload } from './peers/workload.js';
import { median, percentile, report, residentMegabytes } from './support.js';

const OPERATIONS = ['load', 'list', 'create', 'commit'];
const STARTS = 3;
const ROUNDS = 7;
const ROUND_MILLISECONDS = 1000;
const WARM_UP_PASSES = 3;
/** For each operation in each pass, so that the compilers have settled. */
const WARM_UP_MILLISECONDS = 3000;
const MILLISECONDS_PER_TICK = 10;

const short = (value) => Number(value.toPrecision(3));

async function cpuMilliseconds(pid) {
  const [user, system] = (await readFile(`/proc/${pid}/stat`, 'utf8')).split(') ')[1].split(' ').slice(11);
  return (Number(user) + Number(system)) * MILLISECONDS_PER_TICK;
}

/** Starts a server several times, up to its first answer from the database, and leaves the last one running. */
async function startSide(name, start) {
  const startUps = [];
  let server;
  for (let i = 0; i < STARTS; i++) {
    await server?.stop();
    const before = performance.now();
    server = await start();
    await call(`${server.url}${server.root}/namespaces`);
    startUps.push(performance.now() - before);
  }
  return { ...server, name, startUp: median(startUps), failures: [] };
}

async function runRound(side, operation, milliseconds) {
  const before = await cpuMilliseconds(side.pid);
  const round = await applyLoad(side.url, side.users[operation], milliseconds);
  side.failures.push(round.failures);
  return { ...round, cpu: (await cpuMilliseconds(side.pid)) - before };
}

function summarize({ name }, rounds) {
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
  return { name, rate: median(rates), text };
}

async function compareRates(label, operation, sides) {
  const rounds = sides.map(() => []);
  // In turns, so that all see the same machine.
  for (let round = 0; round < ROUNDS; round++) {
    for (const [i, side] of sides.entries()) rounds[i].push(await runRound(side, operation, ROUND_MILLISECONDS));
  }
  const [ours, ...peers] = sides.map((side, i) => summarize(side, rounds[i]));
  for (const { name, rate } of peers) report(`${label} / ${name}`, ours.rate / rate, { atLeast: 3 });
  for (const { text } of [ours, ...peers]) console.log(`    ${text}`);
}

async function compare(database) {
  const sides = [
    await startSide('Lakewarden', await lakewardenServer(database)),
    await startSide('Iceberg', await icebergServer(database)),
    await startSide('PyIceberg', await pyIcebergServer(database)),
  ];
  const label = (what) => `${database}: ${what}`;
  /** The target holds against Iceberg's server, which is the faster peer. */
  const reportRatios = (what, [ours, ...peers], unit, target) => {
    for (const [i, peer] of peers.entries()) {
      const detail = `${short(ours)} ${unit}, ${short(peer)} ${unit}`;
      report(`${label(what)} / ${sides[i + 1].name}`, ours / peer, { ...(i === 0 && target), detail });
    }
  };
  const memory = (field) => Promise.all(sides.map(({ pid }) => residentMegabytes(pid, field)));

  const startUps = sides.map(({ startUp }) => startUp);
  reportRatios('start-up', startUps, 'ms');
  reportRatios('memory at start', await memory('VmRSS'), 'MB');
  for (const side of sides) {
    Object.assign(side, await prepareWorkload(side));
    for (let pass = 0; pass < WARM_UP_PASSES; pass++) {
      for (const operation of OPERATIONS) await runRound(side, operation, WARM_UP_MILLISECONDS);
    }
  }
  for (const operation of OPERATIONS) await compareRates(label(`${operation} rate`), operation, sides);
  reportRatios('memory after the load', await memory('VmRSS'), 'MB', { atMost: 0.2 });
  reportRatios('peak memory', await memory('VmHWM'), 'MB');

  for (const { name, failures, verify, stop } of sides) {
    const all = failures.flat();
    if (all.length > 0) console.log(`  ${name} FAILED ${all.length} requests, warm-up included. The first: ${all[0]}`);
    await verify();
    await stop();
  }
}

export default async function run() {
  await compare('SQLite');
  await compare('PostgreSQL');
}
