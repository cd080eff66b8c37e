// A benchmark is a file in this folder whose default export measures and reports. Its own helpers go in a subfolder.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createClient } from '../dist/client.js';

export const cliPath = fileURLToPath(new URL('../dist/cli.js', import.meta.url));

const cleanups = [];

/** Runs when the benchmark ends. */
export function defer(cleanup) {
  cleanups.push(cleanup);
}

export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

export async function tempFolder() {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'lakewarden-bench-')));
  defer(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export function median(values) {
  return percentile(values, 50);
}

export function percentile(values, rank) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor((values.length * rank) / 100))];
}

/** Milliseconds that `work` took. */
export async function time(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Prints a figure, and whether it meets its target: `{ atMost }` or `{ atLeast }`, with `unit` and `detail`. */
export function report(label, value, { unit = 'x', atMost, atLeast, detail } = {}) {
  const met = value <= (atMost ?? Infinity) && value >= (atLeast ?? -Infinity);
  const bound = atMost === undefined ? `at least ${atLeast}` : `at most ${atMost}`;
  const verdict = (atMost ?? atLeast) === undefined ? '' : `  [${met ? 'met' : 'MISSED'}: ${bound}]`;
  console.log(`  ${label}: ${Number(value.toPrecision(3))} ${unit}${verdict}${detail ? `  (${detail})` : ''}`);
}

/** Resident megabytes of a process: `VmRSS` now, or `VmHWM` at its peak. Linux only. */
export async function residentMegabytes(pid, field = 'VmRSS') {
  const status = await readFile(`/proc/${pid}/status`, 'utf8');
  return (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1]) * 1024) / 1e6;
}

/** Starts a program that prints its URL when it is ready. */
export async function startListener(command, args, options = {}) {
  const start = performance.now();
  const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'inherit'], ...options });
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill();
    await exited;
  };
  defer(stop);
  const url = await new Promise((resolve, reject) => {
    child.stdout.on('data', (text) => {
      const found = /http:\/\/[\d.:]+/.exec(text);
      if (found) resolve(found[0]);
    });
    exited.then(() => reject(new Error(`${command} ended before it was ready`)));
  });
  return { url, pid: child.pid, stop, startUp: performance.now() - start };
}

/** The built server in a process of its own. `settings` are as in a configuration file. */
export async function startServer(settings = {}, env = {}) {
  const folder = await tempFolder();
  const all = { port: 0, dataDir: join(folder, 'data'), logLevel: 'error', ...settings };
  await writeFile(join(folder, 'config.json'), JSON.stringify(all));
  const server = await startListener(process.execPath, [cliPath, 'serve', '--config', join(folder, 'config.json')], {
    env: { ...process.env, ...env },
  });
  return { ...server, settings: all, client: createClient({ url: server.url }) };
}

/** The `database` setting for a new, empty PostgreSQL schema. */
export async function newPostgresSchema() {
  const { default: pg } = await import('pg');
  const url = new URL(process.env.TEST_POSTGRES_URL);
  const schema = `bench_${randomUUID().replaceAll('-', '')}`;
  const client = new pg.Client(url.href);
  await client.connect();
  await client.query(`create schema ${schema}`);
  await client.end();
  url.searchParams.set('options', `-csearch_path=${schema}`);
  return url.href;
}

/** For a peer that looks for its tables in every schema, and would take an earlier run's for its own. */
export async function newPostgresDatabase() {
  const { default: pg } = await import('pg');
  const url = new URL(process.env.TEST_POSTGRES_URL);
  const client = new pg.Client(url.href);
  url.pathname = `bench_${randomUUID().replaceAll('-', '')}`;
  await client.connect();
  await client.query(`create database ${url.pathname.slice(1)}`);
  await client.end();
  return url.href;
}
