// A backup, work that it misses, and its restore by the steps in docs/deployment.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { startMember } from './chaos.js';
import { type Client, icebergPath, outcomeOf, type Request, until, WARDEN, type World } from './client.js';
import { commit, register, registerRequest, stage } from './iceberg-operations.js';
import type { Table } from './model.js';
import { LATE_MS } from './proxies.js';
import { beginEnding, create, createSchema, drop, locate, undrop } from './table-operations.js';
import { clean, compact, expire } from './upkeep-operations.js';

/** One client's work across the backup. */
interface Plan {
  /** It is committed to during the backup, and after it. */
  busy?: Table;
  /** It is dropped before the backup, and restored after it. */
  dropped?: Table;
  /** A create is staged before the backup, and this finishes it after. */
  finish?(): Promise<Table | undefined>;
  finished?: Table;
}

async function beforeBackup(client: Client): Promise<Plan> {
  await createSchema(client);
  const busy = client.live.find(({ format }) => format === 'iceberg') ?? (await create(client, 'iceberg'));
  const other =
    client.catalog.retention && (client.live.find((each) => each !== busy) ?? (await create(client, 'parquet')));
  return { busy, dropped: other };
}

async function afterBackup(client: Client, plan: Plan): Promise<void> {
  if (plan.dropped) await undrop(client, plan.dropped, plan.dropped.name);
  plan.finished = await plan.finish?.();
  if (!plan.busy) return;
  await commit(client, plan.busy);
  if (client.random.chance(0.5)) await client.random.pick([expire, clean, compact])(client, plan.busy);
}

/** The catalog will not know the table. Its files must stay like those of one that was dropped and kept. */
async function forget(client: Client, table: Table): Promise<void> {
  await beginEnding(client, table, { deletes: false, notBefore: 0 });
  // Its id will be given out again.
  Object.assign(table, { live: false, id: '0' });
  client.model.count('creates that finished after a backup');
}

/** There are no faults now, but on a slow machine an answer can still be lost. */
async function mustSucceed(client: Client, request: Request, isDone = async () => false): Promise<void> {
  const reply = await client.insist(...request);
  const worked = outcomeOf(reply) === 'acknowledged' || (await isDone());
  client.model.check(7, 'the steps of a restore work', worked, { request, reply });
}

/** Whether the catalog points at an older metadata file than the client last saw. */
async function isOutdated(client: Client, table: Table): Promise<boolean> {
  return (await client.insist('GET', icebergPath(table.name))).body['metadata-location'] !== table.pointer;
}

async function mend(client: Client, { dropped, finished }: Plan): Promise<void> {
  const { model } = client;
  if (dropped?.live) {
    const request: Request = ['POST', `${WARDEN}/dropped-tables/${dropped.name}/undrop`, { id: dropped.id }];
    await mustSucceed(client, request, async () => (await client.idAt(dropped.name)) === dropped.id);
    model.count('undrops repeated after a restore');
  }
  for (const table of client.live.filter(({ format }) => format === 'iceberg')) {
    if (!(await isOutdated(client, table))) continue;
    const { items } = await client.read(`${WARDEN}/location-check?catalog=${client.catalog.name}`);
    const findings = items.filter((finding) => finding.table?.endsWith(table.name));
    const isReported = findings.some(({ problem }) => ['outdated', 'unreadable'].includes(problem));
    model.check(1, 'the check reports a table that the backup left behind', isReported, { findings, table });
    const { status } = await client.insist('PUT', `${WARDEN}/deletions`, { paused: false });
    model.check(1, 'deletions stay paused while a table is outdated', status === 409, { status, table });
    await mustSucceed(client, registerRequest(table.name, table.pointer, true));
    await locate(client, table);
    model.count('outdated tables registered again');
  }
  // Otherwise its reservation runs out with deletions resumed, and its files must still stay.
  if (finished && client.random.chance(0.5)) await register(client, finished, finished.name);
}

export async function backUpAndRestore(
  world: World,
  clients: Client[],
  underFaults: (work: (client: Client) => Promise<void>) => Promise<void>,
): Promise<void> {
  const { cluster, members, model } = world;
  const forAll = (work: (client: Client, plan: Plan) => unknown) =>
    Promise.all(clients.map((client) => work(client, plans.get(client))));
  const plans = new Map(await Promise.all(clients.map(async (client) => [client, await beforeBackup(client)])));
  // These come last, since a reservation and a retention soon run out.
  await forAll(async (client, plan) => {
    plan.finish = await stage(client, `${client.schemaNames[0]}.staged${client.serial()}`);
    if (plan.dropped && !(await drop(client, plan.dropped, { files: 'purge', now: false }))) plan.dropped = undefined;
  });
  const [restore] = await Promise.all([cluster.backUp(), forAll((client, { busy }) => busy && commit(client, busy))]);
  await underFaults((client) => afterBackup(client, plans.get(client)));
  await forAll(async (client, { finished }) => {
    if (finished) await forget(client, finished);
    for (const table of client.live.filter(({ format }) => format === 'iceberg')) {
      await client.load(table);
      // The deletions that were queued since the backup are lost with it.
      table.leaving.clear();
    }
  });

  for (const member of members) await member.process.kill();
  await sleep(LATE_MS);
  await until('the database to be idle', async () => (await cluster.database.openTransactions()).length === 0);
  await restore();
  model.restoredAt = Date.now();
  // Fencing tokens count on from the backup's.
  model.holds.length = 0;
  await Promise.all(members.map((member) => startMember(world, member)));
  await forAll(mend);
  // A commit that a kill cut short has left a newer metadata file too, so some tables may still look outdated.
  model.restoredAt = undefined;
  await mustSucceed(clients[0], ['PUT', `${WARDEN}/deletions`, { paused: false, force: true }]);
  await forAll((client) => client.checkNames());
  model.count('restores');
}
