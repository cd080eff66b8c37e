import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { median, newPostgresSchema, report, startServer, tempFolder, time } from './support.js';

const shell = (name, executable, ...args) => ({ template: { jobType: 'shell', name, executable, arguments: args } });

async function succeeded(client, id) {
  const { status, reason } = await client.getJob({ id, waitMs: 60_000 });
  if (status !== 'succeeded') throw new Error(`${id} is ${status}: ${reason}`);
}

async function noOp(label, settings) {
  const { client } = await startServer(settings);
  await client.registerTemplate(shell('no-op', 'true'));
  const { command } = await client.dryRunJob({ template: 'no-op' });
  const bare = [];
  const served = [];
  for (let i = 0; i < 150; i++) {
    bare.push(await time(() => once(spawn(command[0], { stdio: 'ignore' }), 'exit')));
    served.push(await time(async () => succeeded(client, (await client.runJob({ template: 'no-op' })).run.id)));
  }
  const detail = `${median(served).toFixed(1)} ms against ${median(bare).toFixed(1)} ms`;
  report(`no-op job, request to succeeded, over a bare spawn, ${label}`, median(served) / median(bare), {
    atMost: 20,
    detail,
  });
}

/** Every slot is kept busy until all the runs are queued. */
async function queue(label, clients) {
  const count = 1000;
  const [first] = clients;
  const folder = await tempFolder();
  const [gate, marks] = [join(folder, 'gate'), join(folder, 'marks')];
  await first.registerTemplate(shell('hold', 'sh', '-c', 'until [ -e "$0" ]; do sleep 0.05; done', gate));
  await first.registerTemplate(shell('mark', 'sh', '-c', 'echo $LAKEWARDEN_JOB_ID >> "$0"', marks));
  for (const client of [...clients, ...clients]) await client.runJob({ template: 'hold' });
  const ids = [];
  while (ids.length < count) {
    const replies = await Promise.all(Array.from({ length: 10 }, () => first.runJob({ template: 'mark' })));
    ids.push(...replies.map(({ run }) => run.id));
  }
  const queued = (await first.listJobs({ template: 'mark', status: 'queued', limit: count })).items.length;
  if (queued !== count) throw new Error(`Only ${queued} runs were queued at once`);

  const took = await time(async () => {
    await writeFile(gate, '');
    for (const id of ids.slice(-20)) await succeeded(first, id);
  });
  for (const id of ids) await succeeded(first, id);
  const lines = (await readFile(marks, 'utf8')).split('\n');
  const exactlyOnce = ids.filter((id) => lines.filter((line) => line === id).length === 1).length;
  const detail = `${Math.round((count / took) * 1000)} runs a second`;
  report(`of 1,000 queued, executed exactly once, ${label}`, exactlyOnce, { unit: 'runs', atLeast: count, detail });
}

async function parsing() {
  // The package does not export the resolver.
  const outfile = join(await tempFolder(), 'resolver.mjs');
  const source = fileURLToPath(new URL('../src/jobs/resolver.ts', import.meta.url));
  await build({ entryPoints: [source], outfile, bundle: true, format: 'esm', platform: 'node' });
  const { Resolver } = await import(pathToFileURL(outfile));
  const shapes = {
    'full of {{': (size) => '{{'.repeat(size / 2),
    'full of unclosed {{a': (size) => '{{a'.repeat(size / 3),
    'full of escapes': (size) => '\\{{'.repeat(size / 3),
    'full of placeholders': (size) => '{{a:-x}} '.repeat(size / 9),
    'one deeply nested default': (size) => `{{a:-${'{'.repeat(size / 2)}${'}'.repeat(size / 2)}}}`,
  };
  for (const [shape, make] of Object.entries(shapes)) {
    const parse = (size, times) => {
      const template = { ...shell('t', 'true', make(size)).template, environments: {}, customFields: {}, scripts: [] };
      return time(() => Array.from({ length: times }, () => new Resolver(template)));
    };
    const [pieces, whole] = [[], []];
    for (let i = 0; i < 9; i++) {
      pieces.push(await parse(62_500, 16));
      whole.push(await parse(1_000_000, 1));
    }
    // Linear time gives 1, and quadratic time 16. The best round of each is the one that no collection interrupted.
    const detail = `${Math.min(...whole).toFixed(1)} ms`;
    report(`parsing 1 MB over 16 sixteenths, ${shape}`, Math.min(...whole) / Math.min(...pieces), {
      atMost: 2,
      detail,
    });
  }
}

export default async function run() {
  await noOp('SQLite', {});
  await noOp('PostgreSQL', { database: await newPostgresSchema() });
  const jobs = { maxRunning: 2 };
  await queue('SQLite', [(await startServer({ jobs })).client]);
  const shared = { jobs, database: await newPostgresSchema() };
  await queue('two servers on PostgreSQL', [(await startServer(shared)).client, (await startServer(shared)).client]);
  await parsing();
}
