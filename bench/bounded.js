// What other requests see while a large table is expired or purged, and while a large schema is dropped.
// BOUNDED_SCALE=0.1 runs a tenth of the size, and BOUNDED_PARTS=expiry,purge,cascade,unchanged chooses the parts.
import { equal, ok } from 'node:assert';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { TableBuilder } from '../test/maintenance/table-builder.js';
import { buildLargeTable } from './bounded/large-table.js';
import { beside, call, SCHEMA } from './bounded/others.js';
import { report, startServer, tempFolder, time } from './support.js';

const SCALE = Number(process.env.BOUNDED_SCALE ?? 1);
const [FILES, TABLES, UNCHANGED] = [1_000_000, 50_000, 10_000].map((full) => Math.ceil(full * SCALE));
const count = (n) => n.toLocaleString('en');

const register = ({ url }, name, file) =>
  call(`${url}/iceberg/v1/namespaces/default/register`, { name, 'metadata-location': file });

async function inParallel(total, work) {
  let next = 0;
  const worker = async () => {
    while (next < total) await work(next++);
  };
  await Promise.all(Array.from({ length: 32 }, worker));
}

async function until(what, isDone) {
  for (const deadline = Date.now() + 30 * 60_000; !(await isDone()); await sleep(500)) {
    ok(Date.now() < deadline, `${what} took over half an hour`);
  }
}

const reclaimed = ({ client }, id) =>
  until('A reclaim', async () => (await client.getLocation({ id })).state === 'released');

async function expiry() {
  const location = join(await tempFolder(), 'large');
  const file = buildLargeTable(location, FILES, { overwritten: true });
  const server = await startServer();
  const { client } = server;
  await register(server, 'large', file);
  await beside(server, `expiring ${count(FILES)} files`, async () => {
    let { run } = await client.expireSnapshots({ name: 'large', olderThan: '1d' });
    while (!run.finishedAt) run = await client.getJob({ id: run.id, waitMs: 10_000 });
    equal(run.status, 'succeeded', run.reason);
  });
  const data = join(location, 'data');
  const folders = readdirSync(data).filter((name) => name.startsWith('day='));
  ok(folders.every((name) => readdirSync(join(data, name)).length === 0) && existsSync(join(data, 'last.parquet')));
  await server.stop();
}

async function purge() {
  const location = join(await tempFolder(), 'large');
  const file = buildLargeTable(location, FILES);
  const server = await startServer();
  const { client } = server;
  await register(server, 'large', file);
  await beside(server, `purging ${count(FILES)} files with a retention, and the undrop`, async () => {
    equal((await client.dropTable({ name: 'large', files: 'purge' })).locations[0].files, 'scheduled');
    await client.undropTable({ name: 'large' });
  });
  await beside(server, 'purging them again, to the last file', async () => {
    const [{ id }] = (await client.dropTable({ name: 'large', files: 'purge' })).locations;
    await client.reclaimLocation({ id });
    await reclaimed(server, id);
  });
  ok(!existsSync(location));
  await server.stop();
}

async function cascade() {
  const builder = await startServer();
  await builder.client.createSchema({ name: 'large' });
  const create = (i) => builder.client.createTable({ name: `large.t${i}`, format: 'parquet', columns: 'id long' });
  await inParallel(TABLES, create);
  // A new process, so that the peak is that of the drop.
  await builder.stop();
  const server = await startServer(builder.settings);
  const { client } = server;
  await beside(server, `checking ${count(TABLES)} locations`, () => client.checkLocations({}));
  await beside(server, `dropping ${count(TABLES)} tables by cascade`, () =>
    client.dropSchema({ name: 'large', cascade: true }),
  );
  await beside(server, 'listing them, whole and in pages, and one undrop', async () => {
    // The reply is not parsed, which would hold up this process's other requests.
    equal((await call(`${server.url}/warden/v1/dropped-tables`)).split('"droppedAt"').length - 1, TABLES);
    for (let page = {}, listed = 0; listed < TABLES; listed += page.items.length) {
      page = await client.listDroppedTables({ limit: 1000, pageToken: page.nextPageToken });
    }
    await client.undropTable({ name: 'large.t0' });
  });
  await server.stop();
}

async function unchanged() {
  const lake = await tempFolder();
  const counter = join(lake, 'reads');
  const preload = fileURLToPath(new URL('bounded/count-reads.cjs', import.meta.url));
  const server = await startServer({}, { COUNT_READS: counter, NODE_OPTIONS: `--require ${JSON.stringify(preload)}` });
  await inParallel(UNCHANGED, (i) => {
    const table = new TableBuilder(join(lake, `t${i}`));
    table.commit({ add: ['a.parquet'] });
    return register(server, `t${i}`, table.save());
  });
  const reads = () => statSync(counter, { throwIfNoEntry: false })?.size ?? 0;
  async function drop(name) {
    await call(`${server.url}/iceberg/v1/namespaces/default/tables`, { name, schema: SCHEMA });
    await reclaimed(server, (await server.client.dropTable({ name, files: 'purge', now: true })).locations[0].id);
  }
  await beside(server, `the first drop among ${count(UNCHANGED)} new Iceberg tables, which reads them`, () =>
    drop('first'),
  );
  const before = reads();
  ok(before >= UNCHANGED, 'The count of reads does not work');
  const took = await time(() => drop('second'));
  const detail = `${Math.round(took)} ms, after ${count(before)} for the first`;
  report('manifests and lists that the next drop reads', reads() - before, { unit: 'files', atMost: 0, detail });
  await server.stop();
}

export default async function () {
  const parts = { expiry, purge, cascade, unchanged };
  for (const name of process.env.BOUNDED_PARTS?.split(',') ?? Object.keys(parts)) await parts[name]();
}
