import { once } from 'node:events';
import { createServer } from 'node:net';
import { S3 } from '@aws-sdk/client-s3';
import { expect, onTestFinished, test } from 'vitest';
import { startProgram } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { createBucket, listKeys, s3Settings, sparkHome } from '../../support/interop.js';
import { startTestServer } from '../../support/server.js';

const sts = { roleArn: 'arn:minio:iam:::role/any' };

function connect({ endpoint, region, ...credentials }) {
  const client = new S3({ endpoint, region, credentials, forcePathStyle: true });
  onTestFinished(() => client.destroy());
  return client;
}

/** Another MinIO, with keys of its own. */
async function startMinio() {
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  const address = `127.0.0.1:${listener.address().port}`;
  await new Promise((closed) => listener.close(closed));
  const settings = {
    endpoint: `http://${address}`,
    region: 'us-east-1',
    accessKeyId: 'second',
    secretAccessKey: 'second-secret',
  };
  const env = {
    MINIO_ROOT_USER: settings.accessKeyId,
    MINIO_ROOT_PASSWORD: settings.secretAccessKey,
    ...{ MINIO_UPDATE: 'off', MINIO_BROWSER: 'off', MINIO_CALLHOME_ENABLE: 'off' },
  };
  const folders = ['--certs-dir', await tempFolder(), await tempFolder()];
  startProgram(process.env.TEST_MINIO, ['server', '--quiet', '--address', address, ...folders], { env });
  await expect.poll(async () => (await fetch(`${settings.endpoint}/minio/health/cluster`)).status).toBe(200);
  const client = connect(settings);
  const keys = async (Bucket) => ((await client.listObjectsV2({ Bucket })).Contents ?? []).map(({ Key }) => Key);
  return { settings, client, keys };
}

const table = (name, location, properties = {}) => ({
  name,
  location,
  properties,
  schema: { type: 'struct', fields: [{ id: 1, name: 'id', type: 'long', required: false }] },
});
const TABLES = '/iceberg/v1/namespaces/default/tables';
const VENDED = { 'x-iceberg-access-delegation': 'vended-credentials' };

test('one server serves, vends for and checks two MinIOs with different keys', async () => {
  const [second, first] = [await startMinio(), await createBucket()];
  await second.client.createBucket({ Bucket: 'far' });
  const stores = { far: { prefixes: ['s3://far/lake'], ...second.settings, sts } };
  const storage = { s3: s3Settings(), sts, stores, roots: [`s3://${first}`, 's3://far/lake'] };
  const { request, client } = await startTestServer({ storage, jobs: { sparkHome: sparkHome('jobs') } });

  const { items } = await client.runDoctor({});
  const summary = items.map(({ check, status, subject }) => `${status} ${check} ${subject}`);
  expect(summary.slice(1, 5)).toEqual(storage.roots.flatMap((root) => [`ok store ${root}`, `ok vending ${root}`]));
  expect(items.at(-1)).toMatchObject({ check: 'spark', status: 'ok', detail: expect.stringMatching(/version \d/) });
  expect([await listKeys(first), await second.keys('far')]).toEqual([[], []]);

  const far = await request('POST', TABLES, table('far', 's3://far/lake/t'));
  expect(far.body.config['s3.endpoint']).toBe(second.settings.endpoint);
  const both = table('both', `s3://${first}/both`, { 'write.data.path': 's3://far/lake/data' });
  const credentials = (await request('POST', TABLES, both, VENDED)).body['storage-credentials'];
  expect(credentials.map(({ prefix }) => prefix)).toEqual([`s3://${first}/both`, 's3://far/lake/data']);
  const renewed = await request('GET', `/iceberg/${credentials[1].config['client.refresh-credentials-endpoint']}`);
  const [{ config }, ...others] = renewed.body['storage-credentials'];
  expect(others).toEqual([]);
  const engine = connect({
    endpoint: config['s3.endpoint'],
    region: config['s3.region'],
    accessKeyId: config['s3.access-key-id'],
    secretAccessKey: config['s3.secret-access-key'],
    sessionToken: config['s3.session-token'],
  });
  await engine.putObject({ Bucket: 'far', Key: 'lake/data/part-0', Body: 'x' });
  await expect(engine.putObject({ Bucket: 'far', Key: 'lake/t/part-0', Body: 'x' })).rejects.toThrow('Access Denied');
  expect([(await listKeys(first)).length, (await second.keys('far')).length]).toEqual([1, 2]);

  for (const name of ['far', 'both']) await client.dropTable({ name, files: 'purge', now: true });
  await expect.poll(async () => [await listKeys(first), await second.keys('far')]).toEqual([[], []]);
});

test('when a prefix is pointed from one MinIO to the other, nothing is deleted from the second', async () => {
  const [second, Bucket] = [await startMinio(), await createBucket()];
  await second.client.createBucket({ Bucket });
  const pointedAt = (settings) => ({ stores: { lake: { prefixes: [`s3://${Bucket}`], ...settings } } });
  const before = await startTestServer({ storage: pointedAt(s3Settings()) });
  await before.client.createTable({ name: 't', format: 'parquet', columns: 'id long', location: `s3://${Bucket}/t` });
  for (const client of [connect(s3Settings()), second.client])
    await client.putObject({ Bucket, Key: 't/0', Body: 'x' });
  await before.stop();

  const moved = await startTestServer({ ...before.settings, storage: pointedAt(second.settings) });
  await moved.client.dropTable({ name: 't', now: true });
  const stuck = `but the server now uses ${new URL(second.settings.endpoint).host}`;
  await expect.poll(async () => (await moved.client.listLocations({})).items[0].lastError).toContain(stuck);
  await moved.stop();
  expect([await listKeys(Bucket), await second.keys(Bucket)]).toEqual([['t/0'], ['t/0']]);

  await startTestServer(before.settings);
  await expect.poll(() => listKeys(Bucket)).toEqual([]);
  expect(await second.keys(Bucket)).toEqual(['t/0']);
});

test('the doctor names the settings of a store whose keys or bucket are wrong', async () => {
  const prefixes = [`s3://${await createBucket()}`];
  const stores = {
    keys: { prefixes, ...s3Settings(), secretAccessKey: 'wrong-secret' },
    bucket: { prefixes: ['s3://no-such-bucket'], ...s3Settings() },
  };
  const { items } = await (await startTestServer({ storage: { stores } })).client.runDoctor({});
  expect(items.filter(({ check, status }) => check === 'store' && status === 'failed')).toMatchObject([
    {
      detail: expect.stringContaining('SignatureDoesNotMatch'),
      advice: expect.stringContaining('storage.stores.keys'),
    },
    { detail: expect.stringContaining('no-such-bucket'), advice: expect.stringContaining('storage.stores.bucket') },
  ]);
});
