// Eight processes and one lock, on each kind of store.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, describe, expect, test } from 'vitest';
import { startDynamo } from '../../locks/dynamo.js';
import { startLockServer } from '../../locks/server.js';
import { spawnServer, startProgram } from '../../support/cli.js';
import { newPostgresSchema, tempFolder } from '../../support/database.js';

const worker = fileURLToPath(new URL('worker.js', import.meta.url));
const dynamo = await startDynamo();
afterAll(() => dynamo.close());
/** A multiple of eight. LOCK_INCREMENTS=1000 makes a long run. */
const total = Number(process.env.LOCK_INCREMENTS ?? 200);
const patiently = { timeout: 120_000 };

/** Each gives the ways in which workers reach the lock. They take them in turn. */
const stores = {
  async SQLite() {
    const server = await startLockServer();
    await server.createTable('t');
    return [{ url: server.url }];
  },
  async 'PostgreSQL, with two servers'() {
    const database = await newPostgresSchema();
    const server = await startLockServer({ database });
    await server.createTable('t');
    return [{ url: server.url }, { url: (await spawnServer({ database })).url }];
  },
  async 'DynamoDB, with no server'() {
    const { directSettings: dynamodb } = dynamo.newTable();
    const spellings = ['s3://lake/t', 's3a://lake/t', 's3://lake/t/'];
    return spellings.map((basePath) => ({ direct: { tableName: 't', basePath, hudi: true, dynamodb } }));
  },
  async 'DynamoDB, through two servers'() {
    const { requestTimeoutMs, ...dynamodb } = dynamo.newTable().directSettings;
    const settings = { database: await newPostgresSchema(), locks: { dynamodb } };
    const server = await startLockServer(settings);
    await server.createTable('t', { properties: { 'lock-provider': 'dynamodb', 'lock-table-name-key': 'true' } });
    return [{ url: server.url }, { url: (await spawnServer(settings)).url }];
  },
};

describe.each(Object.entries(stores))('on %s', (_store, open) => {
  async function start(leaseMs: number) {
    const ways = await open();
    const file = join(await tempFolder(), 'counter');
    writeFileSync(file, JSON.stringify({ count: 0, token: 0 }));
    let started = 0;
    const spawn = (action: string, times = 0) => {
      const task = { ...ways[started++ % ways.length], action, file, times, leaseMs };
      return startProgram(process.execPath, [worker, JSON.stringify(task)]);
    };
    async function increment(times: number) {
      const results = await Promise.all(Array.from({ length: 8 }, () => spawn('increment', times).ended));
      expect(results.map(({ code, stderr }) => [code, stderr])).toEqual(Array(8).fill([0, '']));
    }
    return { spawn, increment, count: () => JSON.parse(readFileSync(file, 'utf8')).count };
  }

  test(`${total} increments lose none`, async () => {
    const { increment, count } = await start(60_000);
    await increment(total / 8);
    expect(count()).toBe(total);
  });

  test('holders that are killed or frozen lose every key after about one lease, and cannot use them again', async () => {
    const leaseMs = 3000;
    const { spawn, increment, count } = await start(leaseMs);
    const holds = (holder) => expect.poll(() => holder.output.stdout, patiently).toBe('held\n');
    async function takeOver(holder, signal) {
      const next = spawn('hold');
      await expect.poll(() => next.output.stderr, patiently).toBe('waiting\n');
      holder.child.kill(signal);
      const stoppedAt = performance.now();
      await holds(next);
      // The lease began some time before the signal. One lease for each key would be three or more.
      expect((performance.now() - stoppedAt) / leaseMs).toSatisfy((leases) => leases > 0.2 && leases < 1.9);
      return next;
    }
    async function wake({ child, ended }) {
      child.kill('SIGUSR2');
      child.kill('SIGCONT');
      return JSON.parse((await ended).stdout.replace('held\n', ''));
    }

    const killed = spawn('hold');
    await holds(killed);
    const frozen = await takeOver(killed, 'SIGKILL');
    const last = await takeOver(frozen, 'SIGSTOP');
    const increments = increment(5);
    expect(await wake(frozen)).toEqual({ renewed: false, released: false });
    expect(count()).toBe(0);
    // Eight waiters now race to take over from one dead holder.
    last.child.kill('SIGKILL');
    await increments;
    expect(count()).toBe(40);
  });
});
