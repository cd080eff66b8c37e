// The jobs that delete or rewrite a table's files: expiry, compaction, cleaning and trimming.
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Client, until, WARDEN } from './client.js';
import { isOld, OLD_DAY } from './iceberg-files.js';
import { commit } from './iceberg-operations.js';
import { liesIn, type Table } from './model.js';
import { partitionOf, registered, repair } from './partition-operations.js';
import { writePlain, writeRow } from './table-operations.js';

/** A file system stamps files with a clock that is a few milliseconds coarse. */
const FILE_CLOCK_MS = 25;

/**
 * Submits a job, at times appends to the table meanwhile, and returns the result if it succeeded. Whatever the answer,
 * no run on the table is left going.
 */
async function runJob(client: Client, table: Table, verb: string, body: object) {
  const { model, random, world } = client;
  const waiting = {};
  model.runs.add(waiting);
  const reply = await client.attempt(`submit ${verb}`, 'POST', `${WARDEN}/tables/${table.name}/${verb}`, body);
  if (table.format === 'iceberg' && random.chance(0.4)) await commit(client, table, { ages: [false] });
  const going = 'select 1 from job_runs where table_id = $1 and finished_at is null';
  await until('a run to end', async () => (await world.cluster.query(going, [Number(table.id)])).length === 0, 100);
  model.runs.delete(waiting);
  // A run can fail while its commit is still on its way.
  await client.outwaitTransactions();
  if (reply.outcome !== 'acknowledged') return undefined;
  const { status, result } = await client.read(`${WARDEN}/jobs/${reply.body.run.id}`);
  model.count(`${verb} runs that ${status}`);
  return status === 'succeeded' ? result : undefined;
}

/** Gives a job something to do. */
async function fill(client: Client, table: Table): Promise<void> {
  if (table.rows.length < 3 || client.random.chance(0.3)) await commit(client, table, { ages: [false, false, true] });
}

export async function expire(client: Client, table: Table): Promise<void> {
  const { model, random } = client;
  await fill(client, table);
  if (random.chance(0.5)) await commit(client, table, { overwrite: true });
  const before = await client.checkFiles(table);
  const body = { olderThan: new Date().toISOString(), retainLast: random.pick([1, 1, 2]) };
  const result = await runJob(client, table, 'expire', body);
  const after = await client.checkFiles(table);
  // Even a run that died has queued them, if its commit is there.
  const freed = [...before].filter((key) => !after.has(key) && liesIn(table, key) && !key.endsWith('.json'));
  for (const key of freed) table.leaving.add(key);
  if (result && freed.length > 0) model.count('expiries that freed files');
}

export async function compact(client: Client, table: Table): Promise<void> {
  await fill(client, table);
  const result = await runJob(client, table, 'compact', { engine: 'server' });
  await client.checkFiles(table);
  if (result?.rewrittenDataFiles > 0) client.model.count('compactions that rewrote files');
}

/** It asks for every orphan up to this moment, which is safe since only this client writes the table. */
export async function clean(client: Client, table: Table): Promise<void> {
  await fill(client, table);
  const orphan = await writeRow(client, `${client.random.pick(table.places).prefix}data/`, false);
  await sleep(FILE_CLOCK_MS);
  const body = { olderThan: new Date().toISOString(), force: true, includeAdopted: true, dryRun: false };
  await sleep(FILE_CLOCK_MS);
  const result = await runJob(client, table, 'clean', body);
  await client.checkFiles(table);
  if (result) table.leaving.add(orphan);
  if (result?.deletedFiles > 0) client.model.count('cleans that deleted orphans');
}

const TRIM = { column: 'day', keep: '90d', dryRun: false };

export async function trimIceberg(client: Client, table: Table): Promise<void> {
  if (!table.rows.some(isOld)) await commit(client, table, { ages: [false, true] });
  const result = await runJob(client, table, 'trim', TRIM);
  const trimmed = table.rows.filter((row) => !isOld(row)).sort();
  // A run that failed has removed all of the old rows, or none.
  if (result || isDeepStrictEqual(await client.readRows(table), trimmed)) table.rows = trimmed;
  await client.checkFiles(table);
  if (result?.files > 0) client.model.count('trims of Iceberg tables');
}

/** From the repairs that follow, the model expects that no trimmed partition comes back. */
export async function trimPlain(client: Client, table: Table): Promise<void> {
  const { model, catalog } = client;
  if (!table.owned || table.external) return;
  await writePlain(client, table, true);
  await repair(client, table, 'ADD');
  const before = table.partitions;
  const old = before.filter((name) => name.includes(OLD_DAY));
  const keys = [...table.files].filter((key) => old.includes(partitionOf(table, key)));
  for (const key of keys) {
    model.removeFile(table, key);
    model.dueAt.set(key, { time: Date.now() + catalog.retention, trimmedFrom: table });
  }
  const result = await runJob(client, table, 'trim', TRIM);

  const found = await registered(client, table);
  const trimmed = before.filter((name) => !old.includes(name));
  const isRight = isDeepStrictEqual(found, trimmed) || (!result && isDeepStrictEqual(found, before));
  model.check(7, 'a trim takes the old partitions, and no other', isRight, { result, before, found });
  table.partitions = found;
  for (const key of keys) {
    if (found.includes(partitionOf(table, key))) {
      model.dueAt.delete(key);
      model.addFile(table, key);
    } else table.leaving.add(key);
  }
  await client.checkFiles(table);
  if (result?.files > 0) model.count('trims of Parquet tables');
}
