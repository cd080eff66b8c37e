import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { spawnServer } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { createBucket, python, s3Settings } from '../../support/interop.js';

test('a policy alone brings 1,000 files on S3 down, with no JVM, while four writers append and one deletes', async () => {
  const location = `s3://${await createBucket()}/events`;
  const env = { PATH: await tempFolder(), JAVA_HOME: '', SPARK_HOME: '' };
  const { url, client } = await spawnServer(
    { storage: { s3: s3Settings() }, maintenance: { interval: '1s' } },
    { env },
  );
  const script = fileURLToPath(new URL('busy.py', import.meta.url));
  const writers = spawn(python('iceberg'), [script, `${url}/iceberg`, location], {
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  onTestFinished(() => void writers.kill('SIGKILL'));
  const lines = createInterface({ input: writers.stdout })[Symbol.asyncIterator]();
  expect((await lines.next()).value).toBe('ready');
  const dataFiles = async () => (await client.getTableHealth({ name: 'events' })).total.dataFiles;
  expect(await dataFiles()).toBeGreaterThan(1000);

  await client.createPolicy({ name: 'tidy', type: 'compaction' });
  await client.changeAttachments({ kind: 'catalog', name: 'main', attach: ['tidy'] });
  await expect.poll(dataFiles, { timeout: 400_000, interval: 1000 }).toBeLessThan(30);
  writers.stdin.end();

  const { expected, found, deleted } = JSON.parse((await lines.next()).value);
  expect(found).toEqual(expected);
  expect(deleted).toBeGreaterThan(1);
  const { items: runs } = await client.listJobs({});
  expect(new Set(runs.map(({ template }) => template))).toEqual(new Set(['builtin-table-compact']));
  expect(runs.filter(({ status }) => status === 'failed')).toEqual([]);
});
