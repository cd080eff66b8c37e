import { existsSync, readFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { hashKey, lockKeys } from '../../src/locks/index.js';
import { runCli, startCli } from '../support/cli.js';
import { tempFolder } from '../support/database.js';
import { dieAtSpawn } from '../support/die-at-spawn.js';
import { closedEndpoint, hudiItem, startDynamo } from './dynamo.js';
import { startLockServer, writeHudiTable } from './server.js';

const dynamo = await startDynamo();
afterAll(() => dynamo.close());
const env = { LAKEWARDEN_URL: await closedEndpoint(), AWS_ACCESS_KEY_ID: 'test', AWS_SECRET_ACCESS_KEY: 'test' };
const offline = (args: string[], more = {}) => runCli(['lock', ...args], { env, ...more });

/** An orphan that nobody reaps stays as a zombie. */
function isRunning(pid: number) {
  try {
    process.kill(pid, 0);
    return !existsSync('/proc/self') || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

async function start() {
  const server = await startLockServer();
  await server.createTable('t');
  const run = (...args: string[]) => startCli(['lock', 'run', ...args], { env: { LAKEWARDEN_URL: server.url } });
  /** Runs a command with a child of its own, neither of which heeds SIGTERM. */
  async function runStubborn() {
    const cli = run('t', '--lease', '2s', '--', 'sh', '-c', 'trap "" TERM; sleep 60 & echo $$ $!; wait');
    await expect.poll(() => cli.output.stdout).toMatch(/\d+ \d+\n/);
    return { ...cli, running: () => cli.output.stdout.split(' ').map(Number).filter(isRunning) };
  }
  return { ...server, run, runStubborn };
}

describe('lock key', () => {
  test('prints the keys with no server', async () => {
    const args = ['key', '--name', 'my_table', '--path', 's3a://my-bucket/my_lake/my_table'];
    expect(await offline(args)).toMatchObject({
      code: 0,
      stdout: 'my_table-C0E15D0CE1AD11CC\nC0E15D0CE1AD11CC\n',
      stderr: '',
    });
    const { stdout } = await offline([...args, '--hudi', '--table-name-key', '--json']);
    expect(JSON.parse(stdout).keys.slice(2)).toEqual(['68C5C8DB07B268FD', 'my_table']);
  });

  test("takes a Hudi table's own name, and makes a relative path absolute", async () => {
    const cwd = await tempFolder();
    await writeHudiTable(join(cwd, 'h'), 'trips');
    const { stdout, stderr } = await offline(['key', '--path', 'h', '--name', 'other'], { cwd });
    expect(stdout.trim().split('\n')).toEqual(lockKeys({ tableName: 'trips', basePath: join(cwd, 'h'), hudi: true }));
    expect(stderr).toContain("The keys use 'trips'");
  });
});

test.for([
  [['key', '--name', '', '--path', 's3://b/t'], 1, 'table name of a lock must not be empty'],
  [['key', '--name', 't', '--path', ''], 1, 'base path of a lock must not be empty'],
  [['key', 't', '--path', '/x'], 2, 'not both'],
  [['release', 't'], 2, 'Add --force'],
  [['run', 't', 'ls'], 2, 'Write the command after --'],
  [['run', 't', '--timeout', '5', '--', 'ls'], 2, 'must be a duration'],
  [['run', 't', '--', 'ls'], 1, 'Cannot reach Lakewarden'],
])('lock %j says what is wrong', async ([args, code, message]) => {
  expect(await offline(args)).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(message) });
});

describe('lock run', () => {
  test('says whom it waits for, runs the command untouched, and passes on its exit code', async () => {
    const { client, run } = await start();
    const first = await client.acquireLock({ table: 't', purpose: 'backfill' });
    const cli = run(
      't',
      '--',
      'sh',
      '-c',
      'echo "$LAKEWARDEN_FENCING_TOKEN" "$@"; exit 7',
      'sh',
      '--json',
      '--',
      '$a b',
    );
    await expect.poll(() => cli.output.stderr).toMatch(/is held by .*backfill.* Waiting for it/);
    expect(cli.output.stdout).toBe('');
    await client.releaseLock({ id: first.id });
    const { code, stdout } = await cli.ended;
    expect(code).toBe(7);
    expect(stdout).toMatch(/^\d+ --json -- \$a b\n$/);
    expect(Number.parseInt(stdout, 10)).toBeGreaterThan(first.fencingToken);
    expect((await client.listLocks({})).items).toEqual([]);
  });

  test('does not run the command after its time limit or an interrupt', async () => {
    const { client, run } = await start();
    await client.acquireLock({ table: 't' });
    const [limited, interrupted] = [run('t', '--timeout', '50ms', '--', 'echo', 'ran'), run('t', '--', 'echo', 'ran')];
    expect(await limited.ended).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/error: .* is held by/),
    });
    await expect.poll(() => interrupted.output.stderr).toContain('Waiting');
    await interrupted.kill('SIGINT');
    expect(await interrupted.ended).toMatchObject({ code: 130, stdout: '' });
  });

  test('is listed while it runs, passes on a signal, and releases the lock', async () => {
    const { cli, client, run } = await start();
    const running = run('t', '--purpose', 'nightly load', '--', 'sh', '-c', 'echo up; exec sleep 60');
    await expect.poll(() => running.output.stdout).toBe('up\n');
    expect((await cli('lock', 'list')).stdout).toMatch(
      /\ndefault.main.default.t +anonymous\/\S+ +\d.*s +database +nightly load\n/,
    );
    await running.kill('SIGTERM');
    expect((await running.ended).code).toBe(143);
    expect((await client.listLocks({})).items).toEqual([]);
  });

  test('reports a missing command as a shell does, and warns about a Hudi table', async () => {
    const { run, client, lake } = await start();
    await writeHudiTable(join(lake, 'h'), 'trips');
    const { code, stderr } = await run('--path', join(lake, 'h'), '--', join(lake, 'missing')).ended;
    expect(code).toBe(127);
    expect(stderr).toMatch(/warning: .*Hudi's writers are not excluded.*\nerror: Cannot run .*no such command/);
    expect((await client.listLocks({})).items).toEqual([]);
  });

  test('stops the command and its children when the lock is released by force', async () => {
    const { cli, runStubborn } = await start();
    const { running, ended } = await runStubborn();
    expect((await cli('lock', 'release', 't', '--force')).stdout).toContain('Released the lock that anonymous/');
    expect(await ended).toMatchObject({ code: 1, stderr: expect.stringContaining('was lost') });
    await expect.poll(running).toEqual([]);
  });

  test.for(['SIGKILL', 'SIGSTOP'])('leaves no command running without the lock after a %s', async (signal) => {
    const { runStubborn } = await start();
    const { running, child } = await runStubborn();
    expect(running()).toHaveLength(2);
    child.kill(signal);
    await expect.poll(running).toEqual([]);
  });

  test('leaves no command running when it is killed just as it starts it', async () => {
    const { url } = await start();
    const { marker, env, pid } = await dieAtSpawn();
    const command = ['sh', '-c', 'trap "" TERM; sleep 45', marker];
    const { child } = startCli(['lock', 'run', 't', '--url', url, '--lease', '2s', '--', ...command], { env });
    await expect.poll(() => child.signalCode).toBe('SIGKILL');
    await expect.poll(() => isRunning(pid())).toBe(false);
  });

  test('passes on variables that no shell could name, and reads no start-up file', async () => {
    const { url, lake } = await start();
    await writeFile(join(lake, 'rc'), 'echo read');
    const env = { 'fs.s3a.key': 'a b', 'BASH_FUNC_f%%': '() { echo f; }', BASH_ENV: join(lake, 'rc') };
    const command = [process.execPath, '-p', 'JSON.stringify(process.env)'];
    const { stdout } = await runCli(['lock', 'run', 't', '--url', url, '--', ...command], { env });
    expect(JSON.parse(stdout)).toMatchObject(env);
  });

  test.for([
    ['#!/bin/sh\necho ran\n', 0o644, 126, 'it is not executable'],
    ['#! /no/such/interpreter -x\n', 0o755, 127, 'the interpreter on its first line does not exist'],
    ['#!/bin/sh\r\necho ran\r\n', 0o755, 127, 'CRLF'],
    ['#! /bin/sh -e\necho ran >&2\n', 0o755, 0, 'ran'],
  ])('runs the script %j, or says why it cannot', async ([text, mode, code, message]) => {
    const { url, lake } = await start();
    await writeFile(join(lake, 'load'), text, { mode });
    const options = { cwd: lake, env: { PATH: '/usr/bin:/bin:.' } };
    const result = await runCli(['lock', 'run', 't', '--url', url, '--', code === 127 ? './load' : 'load'], options);
    expect(result).toMatchObject({ code, stderr: expect.stringContaining(message) });
  });
});

test("with Hudi's settings, locks are run, listed and released with no server", async () => {
  const table = dynamo.newTable();
  const hudiConfig = join(await tempFolder(), 'hudi.conf');
  const lines = [`table=${table.settings.table}`, `endpoint_url=${dynamo.endpoint}`];
  await writeFile(hudiConfig, lines.map((line) => `hoodie.write.lock.dynamodb.${line}\r\n`).join(''));
  const lock = ['--hudi-config', hudiConfig, '--name', 'trips', '--path', 's3a://lake/trips'];
  const key = hashKey('s3://lake/trips/');
  await table.provider().prepare();
  await table.put(hudiItem(key));

  expect((await offline(['list', '--hudi-config', hudiConfig])).stdout).toContain(`${key}  spark-driver-7`);
  const cli = startCli(['lock', 'run', ...lock, '--', 'cat'], { env, input: 'rows' });
  await expect.poll(() => cli.output.stderr).toContain('is held by spark-driver-7. Waiting');
  await table.delete(key);
  expect(await cli.ended).toMatchObject({ code: 0, stdout: 'rows' });
  await table.put(hudiItem(key));
  expect((await offline(['release', ...lock, '--force'])).stdout).toBe('Released the lock that spark-driver-7 held\n');
  expect(await table.keys()).toEqual([]);
});
