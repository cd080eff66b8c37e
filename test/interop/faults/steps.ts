// What a client may do next, and what a run must have seen for a pass to mean anything.
import type { Client } from './client.js';
import * as iceberg from './iceberg-operations.js';
import type { Model, Table } from './model.js';
import { page, repair } from './partition-operations.js';
import * as shared from './shared-operations.js';
import * as tables from './table-operations.js';
import * as upkeep from './upkeep-operations.js';

type Step = (client: Client) => Promise<unknown>;

/** A step for one of the client's live tables. Without such a table, it creates one first. */
function onTable(step: (client: Client, table: Table) => Promise<unknown>, format?: Table['format']): Step {
  return async (client) => {
    const fitting = client.live.filter((each) => (format ?? each.format) === each.format);
    const table = client.random.pick(fitting) ?? (await tables.create(client, format));
    if (table) await step(client, table);
  };
}

async function commit(client: Client, table: Table): Promise<void> {
  await iceberg.commit(client, table, { overwrite: client.random.chance(0.2) });
  await client.checkRows(table);
}

async function dropThenUndrop(client: Client, table: Table): Promise<void> {
  if (await tables.drop(client, table, { cascade: client.random.chance(0.2) })) await tables.undrop(client, table);
}

async function lockThenUse(client: Client, table: Table): Promise<void> {
  await shared.lockOwn(client, table);
  await (table.format === 'parquet' && client.random.chance(0.5) ? repair : tables.drop)(client, table);
}

async function createStaged(client: Client): Promise<void> {
  const finish = await iceberg.stage(client);
  await finish?.();
}

/** Other work comes in between, which may take the name, drop the schema, or outlast the reservation. */
async function stageThenDawdle(client: Client): Promise<void> {
  const finish = await iceberg.stage(client);
  if (!finish) return;
  if (client.random.chance(0.6)) return client.model.count('staged creates left unfinished');
  await client.random.pick(BY_WEIGHT)(client);
  await finish();
}

async function dropThenRegister(client: Client, table: Table): Promise<void> {
  if (client.random.chance(0.3)) await iceberg.move(client, table);
  await tables.drop(client, table, { files: 'keep' });
  const kept = client.tables.filter(
    ({ format, ending, registered }) => format === 'iceberg' && ending?.deletes === false && registered !== 'done',
  );
  const chosen = client.random.pick([table, ...kept.slice(-3)]);
  if (!chosen.live) await iceberg.register(client, chosen);
}

/** The lender then mostly lets go of the files, in one of the ways that would delete them. */
async function borrow(client: Client, table: Table): Promise<void> {
  const { random } = client;
  const others = client.live.filter((each) => each !== table && each.owned && each.files.size + each.rows.length > 0);
  const lender = random.pick(others) ?? (await tables.create(client, 'parquet'));
  if (!lender || !(await iceberg.borrow(client, table, lender))) return;
  // A borrower that is dropped needs the files for as long as it can be restored.
  if (random.chance(0.15)) await tables.drop(client, table);
  if (random.chance(0.6)) await tables.drop(client, lender, { files: 'purge' });
  else if (lender.format === 'parquet') await upkeep.trimPlain(client, lender);
  else if (await iceberg.commit(client, lender, { overwrite: true })) await upkeep.expire(client, lender);
}

/** Each step's weight, and the operations or counts that it is there to produce. */
const STEPS: [number, Step, ...string[]][] = [
  [7, tables.create, 'create'],
  [2, createStaged, 'staged create'],
  [2, stageThenDawdle, 'staged creates left unfinished'],
  [2, onTable(dropThenRegister, 'iceberg'), 'register'],
  [1, onTable(tables.writePlain, 'parquet')],
  [3, onTable(tables.rename), 'rename'],
  [4, onTable(commit, 'iceberg'), 'commit'],
  [2, onTable(iceberg.move, 'iceberg'), 'move'],
  [5, onTable(borrow, 'iceberg'), 'borrow', 'purges that had to spare borrowed files'],
  [2, onTable(upkeep.expire, 'iceberg'), 'expiries that freed files'],
  [2, onTable(upkeep.compact, 'iceberg'), 'compactions that rewrote files'],
  [2, onTable(upkeep.clean, 'iceberg'), 'cleans that deleted orphans'],
  [1, onTable(upkeep.trimIceberg, 'iceberg'), 'trims of Iceberg tables'],
  [1, onTable(upkeep.trimPlain, 'parquet'), 'trims of Parquet tables'],
  [3, onTable(repair, 'parquet'), 'repair', 'checks of promise 4'],
  [2, onTable(page, 'parquet'), 'checks of promise 5'],
  [5, onTable(tables.drop), 'drop auto', 'drop purge', 'files deleted by servers'],
  [1, onTable((client, table) => tables.drop(client, table, { cascade: true }))],
  [2, onTable(dropThenUndrop), 'undrop'],
  [1, tables.undrop],
  [1, onTable(lockThenUse)],
  [3, shared.lockShared, 'lock', 'checks of promise 6'],
  [2, shared.commitShared, 'contended commit'],
  [2, (client) => client.checkNames()],
];
const BY_WEIGHT = STEPS.flatMap(([weight, step]) => Array<Step>(weight).fill(step));

/** What the steps have not yet produced. */
export function unseenInSteps(model: Model): string[] {
  return STEPS.flatMap(([, , ...shows]) => shows).filter((what) => model.seen(what) === 0);
}

/** It leans towards `wanted`, so that a short run or a slow machine gets to everything. */
export function nextStep({ random }: Client, wanted: string[]): Step {
  const useful = STEPS.filter(([, , ...shows]) => shows.some((what) => wanted.includes(what)));
  return useful.length > 0 && random.chance(0.7) ? random.pick(useful)[1] : random.pick(BY_WEIGHT);
}
