import { readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { gated, sleeper, startJobs } from './server.js';
import { isAlive, scratch, script, serveFiles, shell, spark } from './support.js';

describe('a run', () => {
  test('has its exit code, its result, and its output and errors in order', async () => {
    const jobs = await startJobs();
    const line = 'echo one; echo two > /dev/stderr; echo \'lakewarden-result: {"rows": 3}\'; pwd; exit $1';
    await jobs.register(script('t', line, '{{code:-0}}'));
    const run = await jobs.run('t');
    expect(run).toMatchObject({ status: 'succeeded', exitCode: 0, result: { rows: 3 }, createdBy: 'anonymous' });
    expect(run.log).toBe(`one\ntwo\nlakewarden-result: {"rows": 3}\n${jobs.staging}/${run.id}\n`);
    expect(run.queuedAt <= run.startedAt && run.startedAt <= run.finishedAt).toBe(true);
    expect(await jobs.run('t', { code: '7' })).toMatchObject({
      status: 'failed',
      exitCode: 7,
      reason: 'It exited with code 7',
    });
  });

  test('gets each value unchanged, and runs the command that the dry run showed', async () => {
    const jobs = await startJobs();
    const print = 'console.log(JSON.stringify([...process.argv.slice(1), process.env.V]))';
    const main = scratch().file('main.js', print);
    const fields = { arguments: ['main.js', '{{v}}', '{{empty:-}}'], environments: { V: '{{v}}' }, scripts: [main] };
    await jobs.register(shell({ executable: process.execPath, ...fields }));
    const v = '$1 $(id) `id` \\ {{other}} \'a\' "b"\n; é😀 *';
    const preview = await jobs.client.dryRunJob({ template: 't', jobConf: { v } });
    expect([(await jobs.client.listJobs({})).items, jobs.staged()]).toEqual([[], []]);
    const run = await jobs.run('t', { v, other: 'x' });
    expect(JSON.parse(run.log).slice(1)).toEqual([v, '', v]);
    expect(run.command).toEqual(preview.command);
    const warning = expect.stringContaining("The key 'other' is not used");
    expect(jobs.logs).toContainEqual(expect.objectContaining({ level: 40, run: run.id, msg: warning }));
  });

  test('can be followed while it works', async () => {
    const jobs = await startJobs();
    const folder = scratch();
    await jobs.register(gated);
    const id = await jobs.start('gated', { gate: folder.at('gate') });
    const first = await jobs.client.getJobLog({ id, waitMs: 50_000 });
    expect(first).toMatchObject({ text: expect.stringMatching(/^\d+\n$/), run: { status: 'started' } });
    const second = jobs.client.getJobLog({ id, after: first.next, waitMs: 50_000 });
    folder.file('gate', '');
    expect((await second).text).toBe('through\n');
  });

  test('has a capped log, which comes in pages', async () => {
    const jobs = await startJobs({ maxLogSize: '3MB' });
    await jobs.register(
      script(
        't',
        'echo first; yes 😀😀😀😀😀😀😀abcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyzabcdefghijklmnopqrstuvwxyz | head -n 100000; echo last',
      ),
    );
    const { id, log } = await jobs.run('t');
    const { stdout } = await jobs.cli('job', 'logs', id);
    expect(log.length).toBeLessThan(stdout.length);
    expect(stdout).toMatch(/^first\n.*bytes are left out here.*last\n$/s);
    expect(stdout.split('bytes are left out')[0]).not.toContain('\ufffd');
    expect(Math.abs(Buffer.byteLength(stdout) - 3 * 1024 * 1024)).toBeLessThan(200);
  });

  test('that cannot start says why', async () => {
    const jobs = await startJobs();
    await jobs.register(shell({ executable: scratch().file('job', '#!/no/such/interpreter\n', 0o755) }));
    expect(await jobs.run('t')).toMatchObject({ status: 'failed', reason: expect.stringContaining('the interpreter') });
  });
});

describe('a refused run leaves nothing', () => {
  test('when parameters are missing, not even a fetch', async () => {
    const web = await serveFiles((_, response) => response.writeHead(404).end());
    const jobs = await startJobs({ allowedHosts: ['127.0.0.1'] });
    await jobs.register(shell({ arguments: ['{{b}}', '{{a}}'], scripts: [`${web.url}/lib.sh?token={{token:-}}`] }));
    await expect(jobs.start('t')).rejects.toMatchObject({ status: 400, message: expect.stringContaining('[a, b]') });
    await jobs.client.dryRunJob({ template: 't', jobConf: { a: '', b: '' } });
    expect(web.requests).toEqual([]);
    await expect(jobs.start('t', { a: '', b: '', token: 'hunter2' })).rejects.toThrow(
      "token=[masked]' cannot be used: the answer was HTTP 404",
    );
    await expect(jobs.start('t', { a: 'x'.repeat(200_000), b: '' })).rejects.toThrow('128 KiB');
    await expect(jobs.start('t', { a: '', b: '' }, { timeout: '30d' })).rejects.toThrow('at most 24d');
    expect([(await jobs.client.listJobs({})).items, jobs.staged()]).toEqual([[], []]);
  });

  test('when Spark is missing, though the dry run shows the command', async () => {
    const sparkHome = scratch().path;
    const jobs = await startJobs({ sparkHome });
    await expect(jobs.start('builtin-sparkpi')).rejects.toThrow(/Spark is not installed.*pip install pyspark/);
    const preview = await jobs.client.dryRunJob({ template: 'builtin-sparkpi', jobConf: { spark_driver_memory: '' } });
    const configs = ['master=local[*]', 'executor.instances=1', 'executor.cores=1', 'executor.memory=1g'];
    expect(preview.command).toEqual([
      `${sparkHome}/bin/spark-submit`,
      ...configs.flatMap((config) => ['--conf', `spark.${config}`]),
      `${jobs.staging}/job-ID/pi.py`,
      '2',
    ]);
    expect(preview.warnings).toEqual([expect.stringContaining('A real run would be refused')]);
    await expect(jobs.start('builtin-sparkpi', { slices: 'many' })).rejects.toThrow('slices must be a whole number');
    expect((await jobs.client.listJobs({})).items).toEqual([]);
  });

  test('and a fetch that fails later leaves no directory', async () => {
    const web = await serveFiles((_, response) => response.writeHead(web.requests.length > 1 ? 500 : 200).end());
    const jobs = await startJobs({ allowedHosts: ['127.0.0.1'] });
    await jobs.register(shell({ scripts: [`${web.url}/lib.sh`] }));
    expect(await jobs.run('t')).toMatchObject({ status: 'failed', reason: expect.stringContaining('HTTP 500') });
    expect(jobs.staged()).toEqual([]);
  });
});

test('spark-submit gets its flags in order', async () => {
  const folder = scratch();
  const jobs = await startJobs({ sparkHome: folder.path });
  const [app, a, b, c, d] = ['app.jar', 'a.jar', 'b.jar', 'c.txt', 'd.zip'].map((name) => folder.file(name, ''));
  const fields = {
    className: 'x.Main',
    jars: [a, b],
    files: [c],
    archives: [d],
    configs: { 'spark.master': '{{m}}', e: '' },
  };
  await jobs.register(spark({ executable: app, arguments: ['', '--x'], ...fields }));
  const { command } = await jobs.client.dryRunJob({ template: 't', jobConf: { m: 'yarn' } });
  expect(command.slice(1).join(' ').replaceAll(`${jobs.staging}/job-ID/`, '')).toBe(
    '--class x.Main --jars a.jar,b.jar --files c.txt --archives d.zip --conf spark.master=yarn --conf e= app.jar  --x',
  );
});

describe('stopping', () => {
  test('cancel ends the whole group with TERM', async () => {
    const jobs = await startJobs({ killGrace: '1h' });
    await jobs.register(sleeper);
    const id = await jobs.start('sleeper');
    const pids = await jobs.pids(id);
    expect(pids.map(isAlive)).toEqual([true, true]);
    expect((await jobs.client.cancelJob({ id })).status).toBe('cancelling');
    const run = await jobs.ended(id);
    expect(run).toMatchObject({ status: 'cancelled', exitCode: 143, reason: 'anonymous asked to cancel it' });
    expect(pids.map(isAlive)).toEqual([false, false]);
    expect(await jobs.client.cancelJob({ id })).toMatchObject({ status: 'cancelled', finishedAt: run.finishedAt });
  });

  test('KILL follows for a child that ignores TERM, after its parent has gone', async () => {
    const jobs = await startJobs({ killGrace: '200ms' });
    await jobs.register(script('t', `sh -c 'trap "" TERM; echo $$; sleep 60' & wait`));
    const id = await jobs.start('t');
    const [pid] = await jobs.pids(id);
    await jobs.client.cancelJob({ id });
    expect((await jobs.ended(id)).status).toBe('cancelled');
    expect(isAlive(pid)).toBe(false);
  });

  test('a job that answers a cancel by finishing has succeeded', async () => {
    const jobs = await startJobs();
    await jobs.register(script('t', 'trap "echo done; exit 0" TERM; sleep 60 & echo $$; wait'));
    const id = await jobs.start('t');
    await jobs.pids(id);
    await jobs.client.cancelJob({ id });
    expect(await jobs.ended(id)).toMatchObject({ status: 'succeeded', log: expect.stringContaining('done') });
  });

  test("the time limit is the run's, else the template's, else the server's", async () => {
    const jobs = await startJobs({ timeout: '100ms', killGrace: '200ms', maxRunning: 3 });
    const politely = script('a', 'trap "exit 0" TERM; sleep 60 & wait');
    await jobs.register(politely);
    await jobs.register({ ...politely, name: 'b', customFields: { 'job-timeout': '150ms' } });
    const runs = await Promise.all([jobs.run('a'), jobs.run('b'), jobs.run('b', {}, { timeout: '200ms' })]);
    expect(runs.map(({ status, reason }) => `${status}: ${reason}`)).toEqual(
      [100, 150, 200].map((limit) => `failed: It did not end within its time limit of ${limit}ms`),
    );
  });

  test('what a job leaves in the background ends with it', async () => {
    const jobs = await startJobs();
    await jobs.register(script('t', 'sleep 60 & echo $!'));
    const run = await jobs.run('t');
    expect([run.status, isAlive(Number(run.log))]).toEqual(['succeeded', false]);
  });
});

describe('the queue', () => {
  test('runs as many at once as it may, in order, and refuses more than it holds', async () => {
    const jobs = await startJobs({ maxRunning: 2, maxQueued: 2 });
    const folder = scratch();
    await jobs.register(gated);
    const start = (gate) => jobs.start('gated', { gate: folder.at(gate) });
    const ids = [await start('a'), await start('b')];
    await Promise.all(ids.map(jobs.pids));
    ids.push(await start('b'), await start('b'));
    await expect(start('b')).rejects.toMatchObject({ status: 429, message: expect.stringContaining('jobs.maxQueued') });
    folder.file('a', '');
    await jobs.pids(ids[2]);
    expect(await Promise.all(ids.map(jobs.status))).toEqual(['succeeded', 'started', 'started', 'queued']);
    expect((await jobs.client.cancelJob({ id: ids[3] })).status).toBe('cancelled');
    folder.file('b', '');
    await Promise.all(ids.map(jobs.ended));
    expect(await jobs.ended(ids[3])).not.toHaveProperty('startedAt');
  });

  test('lists in pages, by template and by status', async () => {
    const jobs = await startJobs();
    await jobs.register(shell({ name: 'yes', executable: 'true' }));
    await jobs.register(shell({ name: 'no', executable: 'false' }));
    for (const name of ['yes', 'no', 'yes']) await jobs.run(name);
    const ids = async (input) => (await jobs.client.listJobs(input)).items.map(({ id }) => id);
    const { nextPageToken: pageToken } = await jobs.client.listJobs({ limit: 2 });
    expect([await ids({ limit: 2 }), await ids({ pageToken })]).toEqual([['job-3', 'job-2'], ['job-1']]);
    expect([await ids({ template: 'yes' }), await ids({ status: 'failed' })]).toEqual([['job-3', 'job-1'], ['job-2']]);
  });

  test('a queued run keeps the template that it was accepted with', async () => {
    const jobs = await startJobs({ maxRunning: 1 });
    await jobs.register(sleeper);
    await jobs.register(shell({ arguments: ['old'] }));
    const [blocker, id] = [await jobs.start('sleeper'), await jobs.start('t')];
    await jobs.client.updateTemplate({ name: 't', template: shell({ name: 'u', arguments: ['new'] }) });
    await jobs.client.cancelJob({ id: blocker });
    expect(await jobs.ended(id)).toMatchObject({ template: 'u', log: 'old\n' });
  });
});

describe('staging', () => {
  test('stays in its root whatever the name, and goes with the template after a rename', async () => {
    const jobs = await startJobs();
    await jobs.register(script('../../x', 'pwd'));
    const run = await jobs.run('../../x');
    expect([run.log, jobs.staged()]).toEqual([`${jobs.staging}/${run.id}\n`, [run.id]]);
    await jobs.client.updateTemplate({ name: '../../x', template: script('y', 'pwd') });
    await jobs.client.deleteTemplate({ name: 'y' });
    expect(jobs.staged()).toEqual([]);
    await expect(jobs.status(run.id)).rejects.toMatchObject({ status: 404 });
  });

  test('expires with its run, and takes nothing else', async () => {
    const folder = scratch();
    const jobs = await startJobs({ retention: '100ms', stagingDir: folder.path });
    const [other, linked] = [folder.file('notes', 'mine'), scratch().file('lib.sh', 'theirs')];
    await jobs.register(sleeper);
    await jobs.register(shell({ scripts: [linked] }));
    const active = await jobs.start('sleeper');
    await jobs.pids(active);
    const id = await jobs.start('t');
    await expect.poll(() => jobs.status(id).catch((error) => error.type)).toBe('not-found');
    await expect.poll(() => folder.list()).toEqual([active, 'notes']);
    expect([other, linked].map((file) => readFileSync(file, 'utf8'))).toEqual(['mine', 'theirs']);
  });
});

test("a job gets none of the server's secrets, and its own are neither shown nor kept", async () => {
  vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'of-the-server');
  vi.stubEnv('SHARED_TOKEN', 'passed-on');
  const jobs = await startJobs({ passEnvironment: ['SHARED_TOKEN'] }).finally(() => vi.unstubAllEnvs());
  jobs.services.jobs.addEnvironment(async (run) => ({ LAKEWARDEN_TOKEN: `for-${run.id}` }));
  const out = scratch().at('env');
  await jobs.register(script('t', 'env > "$2"; echo "$1 $SHARED_TOKEN $LAKEWARDEN_TOKEN"', '{{db_password}}', out));
  const jobConf = { db_password: 'hunter2' };
  const preview = await jobs.client.dryRunJob({ template: 't', jobConf });
  const run = await jobs.run('t', jobConf);
  const environment = readFileSync(out, 'utf8');
  expect(environment).not.toContain('of-the-server');
  for (const line of ['SHARED_TOKEN=passed-on', 'LAKEWARDEN_TOKEN=for-job-1', 'LAKEWARDEN_JOB_ID=job-1']) {
    expect(environment.split('\n')).toContain(line);
  }
  expect(run).toMatchObject({ log: '[masked] [masked] [masked]\n', jobConf: { db_password: '[masked]' } });
  const stored = ['job_runs', 'job_logs', 'tasks', 'audit'].map((table) =>
    jobs.services.db.sql.selectFrom(table).selectAll().execute(),
  );
  expect(JSON.stringify([preview, run, jobs.logs, await Promise.all(stored)])).not.toMatch(/hunter2|passed-on|for-job/);
});

test('a file on S3 outside the storage roots is refused', async () => {
  const s3 = await serveFiles((_, response) => response.end());
  const storage = { roots: ['s3://lake'], s3: { endpoint: s3.url, accessKeyId: 'test', secretAccessKey: 'test' } };
  const jobs = await startJobs({}, {}, { storage });
  await jobs.register(shell({ scripts: ['s3://other/lib.sh'] }));
  await expect(jobs.start('t')).rejects.toMatchObject({
    status: 400,
    message: expect.stringContaining('storage.roots'),
  });
  expect(s3.requests).toEqual([]);
});
