// The AWS lock client that Hudi uses, and ours, on one table.
import { spawn } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { acquire, hashKey, LockHeldError, LockLostError, tryAcquire, withLock } from '../../../src/locks/index.js';
import { startDynamo } from '../../locks/dynamo.js';
import { jars } from '../../support/interop.js';

const leaseMs = 3000;
const dynamo = await startDynamo();
const table = dynamo.newTable();
const source = fileURLToPath(new URL('Writer.java', import.meta.url));
const { endpoint, table: name } = table.directSettings;
const java = spawn('java', ['-cp', jars('locks').join(delimiter), source, endpoint, name, `${leaseMs}`], {
  stdio: ['pipe', 'pipe', 'inherit'],
});
const answers = createInterface({ input: java.stdout })[Symbol.asyncIterator]();

async function ask(line: string) {
  java.stdin.write(`${line}\n`);
  return (await answers.next()).value;
}

function target(tableName: string) {
  const basePath = `s3a://lake/${tableName}`;
  return { key: hashKey(basePath), options: { tableName, basePath, hudi: true, leaseMs, dynamodb: table.settings } };
}

beforeAll(async () => {
  await table.provider().prepare();
  expect(await ask('table-exists')).toBe('true');
});

afterAll(async () => {
  java.kill('SIGKILL');
  await dynamo.close();
});

test('it waits in vain for more than a lease while we hold the lock, and gets it afterwards', async () => {
  const { key, options } = target('ours');
  expect(await withLock({ ...options, purpose: 'repair' }, () => ask(`acquire ${key} 1000`))).toBe('refused');
  expect(await ask(`acquire ${key} 1000`)).toBe('acquired');
  expect(await ask('release')).toBe('true');
});

test('we wait in vain for more than a lease while it holds the lock, and get it afterwards', async () => {
  const { key, options } = target('theirs');
  expect(await ask(`acquire ${key} 1000`)).toBe('acquired');
  await expect(acquire({ ...options, waitMs: leaseMs + 1000 })).rejects.toThrow(LockHeldError);
  expect(await ask('release')).toBe('true');
  expect(await (await tryAcquire(options))?.release()).toBe(true);
});

test('its other way to release, and a path with a trailing slash, are understood', async () => {
  const { options } = target('marked');
  expect(await ask(`acquire ${hashKey(`${options.basePath}/`)} 1000`)).toBe('acquired');
  expect(await tryAcquire(options)).toBeUndefined();
  expect(await ask('mark-released')).toBe('true');
  expect(await (await tryAcquire(options))?.release()).toBe(true);
});

test('it takes over when we are cut off, after our signal has aborted', async () => {
  const { key, options } = target('cut-off');
  const lock = await acquire(options);
  table.inject(() => 'lose-request');
  expect(await ask(`acquire ${key} 60000`)).toBe('acquired');
  expect(lock.signal.reason).toBeInstanceOf(LockLostError);
  table.inject();
  expect(await lock.release()).toBe(false);
  expect(await ask('release')).toBe('true');
});

test('we take over when it is frozen, and it cannot release our lock when it wakes', async () => {
  const { key, options } = target('frozen');
  expect(await ask(`acquire ${key} 1000`)).toBe('acquired');
  java.kill('SIGSTOP');
  const start = performance.now();
  const lock = await acquire({ ...options, waitMs: 60_000 }).finally(() => java.kill('SIGCONT'));
  expect(performance.now() - start).toBeGreaterThan(leaseMs);
  expect(await ask('release')).toBe('false');
  expect(await lock.release()).toBe(true);
});

test('neither loses an increment of the other', async () => {
  const { key, options } = target('counter');
  const folder = mkdtempSync(join(tmpdir(), 'lakewarden-locks-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'count');
  writeFileSync(file, '0');
  const increment = async () => {
    const count = Number(readFileSync(file, 'utf8'));
    await sleep(2);
    writeFileSync(file, `${count + 1}`);
  };
  const repeat = async (step) => {
    for (let i = 0; i < 40; i++) await step();
  };
  await Promise.all([
    repeat(async () => expect(await ask(`increment ${key} ${file}`)).toBe('true')),
    repeat(() => withLock({ ...options, waitMs: 120_000 }, increment)),
  ]);
  expect(readFileSync(file, 'utf8')).toBe('80');
});
