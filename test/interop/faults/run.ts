import { setTimeout as sleep } from 'node:timers/promises';
import { Chaos, startMember } from './chaos.js';
import { auditLedger, witness } from './checks.js';
import { Client, icebergPath, type Request, until, WARDEN, type World } from './client.js';
import { createCluster, type Patch, type Setup } from './cluster.js';
import { checkDuties, checkEndState } from './end-state.js';
import { ICEBERG_SCHEMA, IcebergFiles } from './iceberg-files.js';
import { liesIn, Model, RETENTION_MS } from './model.js';
import { page } from './partition-operations.js';
import { LATE_MS } from './proxies.js';
import { seeded } from './random.js';
import { backUpAndRestore } from './restore.js';
import * as shared from './shared-operations.js';
import { nextStep, unseenInSteps } from './steps.js';
import * as tables from './table-operations.js';

export interface RunOptions {
  setup: Setup;
  seed: number;
  /** Past these, the run goes on, with fewer kills, only until it has seen everything. */
  kills: number;
  patch?: Patch;
  /** The operations and counts to lean towards. By default, those that the run has not seen. */
  wanted?: string[];
  /** Asked between kills. The run then ends without its last checks, if it has found a violation. */
  endsEarly(model: Model): boolean;
}

const KILLS_PER_RESTORE = 100;
/** If some step has not succeeded by then, the kills slow down until it has. */
const KILLS_TO_SEE_ALL = 20;
const FROM_RESTORES = ['restores', 'outdated tables registered again', 'creates that finished after a backup'];
const CLIENTS = 6;
const CATALOGS = [
  { name: 'chain', allocated: false, retention: 0 },
  { name: 'allocated_retained', allocated: true, retention: RETENTION_MS },
  { name: 'chain_retained', allocated: false, retention: RETENTION_MS },
  { name: 'allocated', allocated: true, retention: 0 },
];

async function setUp(client: Client): Promise<void> {
  const [root] = client.world.cluster.store.roots;
  const requests = CATALOGS.map(({ name, allocated, retention }): Request => {
    const placing = allocated
      ? { 'table-location-provider': 'http', allocator: 'example' }
      : { location: `${root}/${name}` };
    return ['POST', `${WARDEN}/catalogs`, { name, properties: { ...placing, 'drop-retention': `${retention}ms` } }];
  });
  requests.push(
    ['POST', `${WARDEN}/schemas`, { name: shared.SHARED_SCHEMA }],
    ['POST', `${WARDEN}/tables`, { name: shared.LOCKED_TABLE, ...tables.PARQUET }],
    ['POST', icebergPath(shared.SHARED_SCHEMA), { name: 'committed', schema: ICEBERG_SCHEMA }],
  );
  for (const request of requests) {
    await until(`${request[1]} to succeed`, async () => {
      const { status, body } = await client.insist(...request);
      return status === 200 || /already.?exists/i.test(body.error.type);
    });
  }
}

/** What a run must still see before a pass means anything. */
export function unseen(model: Model, setup: Setup): string[] {
  const services = ['storage', 'allocator', ...(setup === 'postgres' ? ['database'] : [])];
  const counts = [...FROM_RESTORES, ...services.map((service) => `faults of the ${service}`), 'freezes'];
  const outcomes = (['refused', 'appliedUnknown'] as const).filter((outcome) => model.total(outcome) === 0);
  const tooFew = model.total('acknowledged') < model.seen('kills') ? ['an acknowledged change for each kill'] : [];
  return [...unseenInSteps(model), ...counts.filter((what) => model.seen(what) === 0), ...outcomes, ...tooFew];
}

async function checkTables(client: Client): Promise<void> {
  await client.checkNames();
  await shared.checkSharedCommits(client);
  for (const table of client.live) {
    await client.checkFiles(table);
    if (table.format === 'parquet') await page(client, table, false);
  }
}

async function dropBorrowers(client: Client): Promise<void> {
  for (const table of client.live.filter(({ format }) => format === 'iceberg')) {
    if ([...(await client.checkFiles(table))].every((key) => liesIn(table, key))) continue;
    await until('a drop', () => tables.drop(client, table, { files: 'keep', now: true }));
  }
}

/** Runs clients against servers under faults, lets all settle, and returns the model with what it found. */
export async function runFaults({ setup, seed, kills, patch, wanted, endsEarly }: RunOptions): Promise<Model> {
  const cluster = await createCluster(setup, patch);
  const model = new Model();
  const members = [];
  while (members.length < (setup === 'postgres' ? 2 : 1)) {
    members.push(await cluster.addMember({ stagedCreateLifetime: '10s' }));
  }
  const world: World = { cluster, model, members, files: await IcebergFiles.open(cluster.store) };
  const report = (error: Error) => model.check(0, 'the run can go on', false, error.stack);
  for (const member of members) member.interceptor.witness = (message) => witness(world, message).catch(report);
  await Promise.all(members.map((member) => startMember(world, member)));
  const clients = Array.from(
    { length: CLIENTS },
    (_, i) => new Client(world, `c${i}`, CATALOGS[i % CATALOGS.length], seeded(seed, `client ${i}`)),
  );
  const forAll = (work: (client: Client) => Promise<void>) =>
    Promise.all(clients.map((client) => work(client).catch(report)));
  await setUp(clients[0]);
  const chaos = new Chaos(world, seed);

  /** The faults stop when all the work is done, or when `isEnough` says so between kills. */
  async function underFaults(work: (client: Client) => Promise<void>, isEnough = () => false): Promise<void> {
    async function disturb(): Promise<void> {
      while (chaos.active && !endsEarly(model) && !isEnough()) {
        const lags = !wanted && model.seen('kills') >= KILLS_TO_SEE_ALL && unseenInSteps(model).length > 0;
        await chaos.round(lags || model.seen('kills') >= kills);
        if (model.seen('freezes') === 0) await chaos.freeze();
      }
    }
    async function audit(): Promise<void> {
      for (; chaos.active; await sleep(250)) await auditLedger(world);
    }
    chaos.active = true;
    const parties = [disturb(), audit(), forAll(work)];
    await Promise.all(
      parties.map((party) => party.catch(report).finally(() => Object.assign(chaos, { active: false }))),
    );
  }

  async function workAtRandom(client: Client): Promise<void> {
    const { random } = client;
    while (chaos.active) {
      if (client.schemas.size === 0 || random.chance(0.6)) await tables.createSchema(client);
      await nextStep(client, wanted ?? unseenInSteps(model))(client);
      // A server that is starting needs the processor more.
      await sleep(random.between(0, members.every(({ url }) => url) ? 20 : 500));
    }
  }

  const isDone = () => model.seen('kills') >= kills && unseen(model, setup).length === 0;
  let restoreAt = Math.min(kills, KILLS_PER_RESTORE) / 2;
  while (!endsEarly(model) && !isDone()) {
    await underFaults(workAtRandom, () => isDone() || model.seen('kills') >= restoreAt);
    if (endsEarly(model) || isDone()) break;
    await backUpAndRestore(world, clients, underFaults).catch(report);
    restoreAt = model.seen('kills') + (FROM_RESTORES.every((what) => model.seen(what)) ? KILLS_PER_RESTORE : 1);
  }

  if (model.violations.length === 0) {
    await sleep(LATE_MS);
    await checkDuties(world).catch(report);
    await forAll(checkTables);
    await forAll(dropBorrowers);
    await checkDuties(world).catch(report);
    await checkEndState(world, [`${shared.SHARED_SCHEMA.replace('.', '/')}/`]).catch(report);
  }
  const [{ count }] = await cluster.query('select count(*) as count from ledger where taken_over = 1');
  model.count('reclaims taken over', Number(count));
  for (const member of members) await member.process.kill();
  await Promise.all(members.map((member) => member.process.ended));
  return model;
}
