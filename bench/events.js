// How soon a waiting reader has an event, and what a webhook costs commits. BENCH_EVENTS_SCALE=0.1 makes a short run.
import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { stringify } from 'lossless-json';
import { applyLoad } from './peers/load.js';
import { call, firstCommit, newTable, nextCommit } from './peers/workload.js';
import { median, newPostgresSchema, percentile, report, startListener, startServer } from './support.js';

const SCALE = Number(process.env.BENCH_EVENTS_SCALE ?? 1);
const TABLES = '/iceberg/v1/default.main/namespaces/default/tables';
const WRITERS = 16;
const SNAPSHOTS = 10;
const SAMPLES = Math.ceil(100 * SCALE);
const ROUNDS = Math.ceil(7 * SCALE);
const ROUND_MS = 1500;
const WARM_UP_MS = 3000 * SCALE;
const receiverFile = fileURLToPath(new URL('events/receiver.js', import.meta.url));

/** One for each of some new tables. */
async function createWriters(url, prefix, count) {
  const writers = [];
  for (let i = 0; i < count; i++) {
    const path = `${TABLES}/${prefix}${i}`;
    await call(url + TABLES, newTable(prefix + i));
    await call(url + path, firstCommit(SNAPSHOTS));
    let last = SNAPSHOTS;
    writers.push({ request: () => ({ path, body: stringify(nextCommit(last, SNAPSHOTS)) }), succeeded: () => last++ });
  }
  return writers;
}

async function commit(url, writers, milliseconds, atMost) {
  const { rate, latencies, failures } = await applyLoad(url, writers, milliseconds, atMost);
  if (failures.length > 0) throw new Error(`${failures.length} commits failed. The first: ${failures[0]}`);
  return { rate, count: latencies.length };
}

/** The milliseconds of CPU that a process has used, in all its threads. Linux only. */
async function cpuTime({ pid }) {
  const fields = (await readFile(`/proc/${pid}/stat`, 'utf8')).split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** Measured from before the commit is sent, so it includes the commit. */
async function measureWait(label, writing, reading) {
  const writers = await createWriters(writing.url, 'followed', 1);
  let { next: after } = await reading.client.listEvents({ after: 'now' });
  const delays = [];
  for (let i = 0; i < SAMPLES; i++) {
    const waiting = reading.client.listEvents({ after, types: ['table.commit'], waitMs: 10_000 });
    const arrival = waiting.then((page) => ({ ...page, at: performance.now() }));
    // The reader is waiting by then, and the commit falls anywhere between two of the server's looks.
    await sleep(5 + Math.random() * 25);
    const sentAt = performance.now();
    await commit(writing.url, writers, 10_000, 1);
    const { items, next, at } = await arrival;
    if (items.length !== 1) throw new Error(`The reader got ${items.length} events for one commit`);
    delays.push(at - sentAt);
    after = next;
  }
  const detail = `median ${median(delays).toFixed(0)} ms`;
  report(`${label}, 95th percentile`, percentile(delays, 95), { unit: 'ms', atMost: 100, detail });
}

/** Returns how many events the webhook was behind by. */
async function catchUp({ client }) {
  const status = async () => (await client.listReceivers({})).items[0];
  const { behind } = await status();
  for (const deadline = Date.now() + 30_000; (await status()).behind > 0; await sleep(20)) {
    if (Date.now() > deadline) throw new Error(`The webhook does not catch up: ${JSON.stringify(await status())}`);
  }
  return behind;
}

async function measureWebhook(label, plain, hooked) {
  const writers = await createWriters(plain.url, 't', WRITERS);
  const hookedWriters = await createWriters(hooked.url, 't', WRITERS);
  const rounds = [];
  // In turns, so that both see the same machine.
  for (const milliseconds of [WARM_UP_MS, ...Array(ROUNDS).fill(ROUND_MS)]) {
    const [plainCpu, hookedCpu] = [await cpuTime(plain), await cpuTime(hooked)];
    const without = await commit(plain.url, writers, milliseconds);
    const beside = await commit(hooked.url, hookedWriters, milliseconds);
    const behind = await catchUp(hooked);
    rounds.push({
      without: without.rate,
      beside: beside.rate,
      behind,
      cpuWithout: ((await cpuTime(plain)) - plainCpu) / without.count,
      cpuBeside: ((await cpuTime(hooked)) - hookedCpu) / beside.count,
    });
  }
  const middle = (read) => median(rounds.slice(1).map(read));
  const [without, beside, behind] = ['without', 'beside', 'behind'].map((key) => middle((round) => round[key]) | 0);
  // A webhook that fell behind would look cheap, so the figure comes with its backlog.
  const detail = `${beside}/s, ${without}/s, ${behind} events behind at the end of a round`;
  report(
    `${label}: commits with a webhook / without`,
    middle((round) => round.beside / round.without),
    { atLeast: 0.9, detail },
  );
  // This includes delivering the backlog, and depends less than the rate on what else the machine does.
  report(
    `${label}: the server's CPU time for a commit, with a webhook / without`,
    middle((round) => round.cpuBeside / round.cpuWithout),
    {
      detail: `${middle((round) => round.cpuBeside).toFixed(2)} ms, ${middle((round) => round.cpuWithout).toFixed(2)} ms`,
    },
  );
}

export default async function run() {
  const { url } = await startListener(process.execPath, [receiverFile]);
  const webhooks = { bench: { url, secret: `whsec_${randomBytes(32).toString('base64')}` } };
  for (const label of ['SQLite', 'PostgreSQL']) {
    const newDatabase = async () => (label === 'SQLite' ? undefined : newPostgresSchema());
    const plain = await startServer({ database: await newDatabase() });
    const hooked = await startServer({ database: await newDatabase(), webhooks });
    await measureWebhook(label, plain, hooked);
    await hooked.stop();
    const { database } = plain.settings;
    const reading = database ? await startServer({ database }) : plain;
    await measureWait(
      `${label}: from a commit to a waiting reader${database ? ' on another server' : ''}`,
      plain,
      reading,
    );
    for (const server of new Set([plain, reading])) await server.stop();
  }
}
