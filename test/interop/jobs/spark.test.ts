import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { startJobs } from '../../jobs/server.js';
import { scratch } from '../../jobs/support.js';
import { startProgram } from '../../support/cli.js';
import { python, runPython, sparkHome } from '../../support/interop.js';

const slowly = { timeout: 300_000, interval: 250 };

async function startWithSpark() {
  const folder = scratch();
  folder.file('spark-defaults.conf', 'spark.ui.enabled false\nspark.master.rest.enabled false\n');
  const env = {
    SPARK_HOME: sparkHome('jobs'),
    SPARK_CONF_DIR: folder.path,
    SPARK_LOCAL_IP: '127.0.0.1',
    PYSPARK_PYTHON: python('jobs'),
  };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const jobs = await startJobs({ passEnvironment: ['JAVA_TOOL_OPTIONS'] }).finally(() => vi.unstubAllEnvs());
  return { ...jobs, env, folder };
}

test("Gravitino's Python client runs a shell job, and SparkPi in local mode with no values", async () => {
  const jobs = await startWithSpark();
  await runPython('jobs', 'client.py', [jobs.url, jobs.folder.file('greet.sh', 'echo "$GREETING, $1"')]);
  const [pi, greeting] = (await jobs.client.listJobs({})).items;
  expect(await jobs.log(greeting.id)).toBe('Hello, Python\n');
  expect(pi.result).toEqual({ pi: expect.closeTo(Math.PI, 1), points: 200_000, master: 'local[*]' });
});

test('the command line runs SparkPi on a standalone master and worker', async () => {
  const { cli, env, folder } = await startWithSpark();
  const daemon = (name, ...args) =>
    startProgram(
      join(env.SPARK_HOME, 'bin', 'spark-class'),
      [`org.apache.spark.deploy.${name}`, '--host', '127.0.0.1', '--port', '0', '--webui-port', '0', ...args],
      // The Spark inside pyspark cannot tell its own Scala version when it starts an executor.
      { env: { ...env, SPARK_DAEMON_MEMORY: '256m', SPARK_SCALA_VERSION: '2.13' }, cwd: folder.path },
    );
  const master = daemon('master.Master');
  const address = /Starting Spark master at (spark:\S+)/;
  await expect.poll(() => master.output.stderr, slowly).toMatch(address);
  const [, url] = address.exec(master.output.stderr);
  const worker = daemon('worker.Worker', '--cores', '1', '--memory', '1g', '--work-dir', folder.at('work'), url);

  const run = await cli(
    'job',
    'run',
    'builtin-sparkpi',
    `spark_master=${url}`,
    'slices=3',
    '--timeout',
    '8m',
    '--wait',
  );
  await worker.kill('SIGTERM');
  expect(run.code, run.stdout + run.stderr).toBe(0);
  expect(Number(/^Pi is roughly (\S+)$/m.exec(run.stdout)[1])).toBeCloseTo(Math.PI, 1);
  expect(run.stderr).toContain(`points=300000 master=${url}`);
  expect(worker.output.stderr).toContain('Asked to launch executor');
});
