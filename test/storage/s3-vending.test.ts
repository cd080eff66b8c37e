// A server that answers as AWS's documents say that STS and S3 do. MinIO has no KMS actions, role chains or regions.
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { CredentialVendor } from '../../src/access/credentials.js';
import { dataToken } from '../../src/protocols/paimon/storage-options.js';
import { createStorage } from '../../src/storage/create-storage.js';
import { sessionPolicy } from '../../src/storage/sts.js';
import { tempFolder } from '../support/database.js';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const CHAINED = 'The requested DurationSeconds exceeds the 1 hour session limit for roles assumed by role chaining.';
const BUCKETS = { far: [200, 'ap-south-1'], closed: [403, 'eu-west-3'], odd: [200, 'ENAM'], mute: [403] };

async function start({ lifetime = HOUR, refuse = () => undefined, ...s3 } = {}) {
  const [assumed, heads, warnings] = [[], [], []];
  const server = createServer(async (request, reply) => {
    if (request.method === 'HEAD') {
      const bucket = request.url.split('/')[1];
      const [status, region] = BUCKETS[bucket] ?? [200];
      heads.push(bucket);
      return reply.writeHead(status, region ? { 'x-amz-bucket-region': region } : {}).end();
    }
    const form = Object.fromEntries(new URLSearchParams(await text(request)));
    assumed.push(form);
    const [code, message] = refuse(form) ?? [];
    if (code) {
      const error = `<Error><Code>${code}</Code><Message>${message}</Message></Error>`;
      return reply.writeHead(400).end(`<ErrorResponse>${error}</ErrorResponse>`);
    }
    const keys = '<AccessKeyId>a</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>';
    const expiry = `<Expiration>${new Date(Date.now() + form.DurationSeconds * 1000).toISOString()}</Expiration>`;
    const result = `<AssumeRoleResult><Credentials>${keys}${expiry}</Credentials></AssumeRoleResult>`;
    reply.end(`<AssumeRoleResponse>${result}</AssumeRoleResponse>`);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint = `http://127.0.0.1:${server.address().port}`;
  const storage = createStorage({
    s3: { endpoint, region: 'eu-north-1', accessKeyId: 'dummy', secretAccessKey: 'dummy', ...s3 },
    sts: { roleArn: 'arn:aws:iam::123456789012:role/lake', lifetime },
  });
  onTestFinished(() => {
    storage.close();
    server.close().closeAllConnections();
    vi.useRealTimers();
    vi.unstubAllEnvs();
  });
  const vendor = new CredentialVendor(undefined, storage.stores, { warn: (_, message) => warnings.push(message) });
  const vend = async (resolved = 's3://lake/t') =>
    (await vendor.forReservations({ principal: 'ann' }, [{ resolved }]))[0];
  return { vend, assumed, heads, warnings, stores: storage.stores };
}

const kmsOf = (policy) => JSON.parse(policy).Statement.filter(({ Action }) => String(Action).includes('kms:'));

test('a role on AWS may decrypt, and a writer also make keys, but only through S3', async () => {
  const { vend, assumed } = await start();
  await vend();
  const throughS3 = {
    Effect: 'Allow',
    Resource: '*',
    Condition: { StringLike: { 'kms:ViaService': 's3.*.amazonaws.com' } },
  };
  expect(kmsOf(assumed[0].Policy)).toEqual([{ ...throughS3, Action: ['kms:Decrypt', 'kms:GenerateDataKey'] }]);
  expect(kmsOf(sessionPolicy(['s3://lake/t'], false, 'aws', true))).toEqual([
    { ...throughS3, Action: ['kms:Decrypt'] },
  ]);
});

test("five locations of 70 characters fit AWS's limit on a policy", () => {
  const locations = [1, 2, 3, 4, 5].map((i) => `s3://company-lakehouse/${i}`.padEnd(70, 'x'));
  expect(sessionPolicy(locations, true, 'aws', true).length).toBeLessThanOrEqual(2048);
});

test('a chained role gets one hour, the log says why once, and the credentials are not kept for longer', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const refuse = ({ DurationSeconds }) => (DurationSeconds > 3600 ? ['ValidationError', CHAINED] : undefined);
  const { vend, assumed, warnings } = await start({ lifetime: 12 * HOUR, refuse });
  expect((await vend()).expiresAt).toBe(Date.now() + HOUR);
  await passes(16 * MINUTE);
  expect((await vend()).expiresAt).toBe(Date.now() + HOUR);
  expect(assumed.map((form) => form.DurationSeconds)).toEqual(['43200', '3600', '3600']);
  expect(warnings).toEqual([expect.stringMatching(/last 1h, not 12h.*role chaining/)]);
});

test("another refusal keeps its cause, unless that may quote the server's key", async () => {
  const answers = [
    ['PackedPolicyTooLarge', 'Packed size exceeds 100%'],
    ['InvalidClientTokenId', 'The key dummy is unknown'],
  ];
  const { vend } = await start({ lifetime: 2 * HOUR, refuse: () => answers.shift() });
  await expect(vend()).rejects.toThrow('Packed size exceeds 100%');
  await expect(vend()).rejects.toThrow(/: InvalidClientTokenId$/);
});

test("clients are told the bucket's region, which is asked for once", async () => {
  const { vend, stores, heads } = await start();
  const regions = { far: 'ap-south-1', closed: 'eu-west-3', odd: 'eu-north-1', mute: 'eu-north-1' };
  for (const [bucket, region] of Object.entries(regions)) {
    const location = `s3://${bucket}/t`;
    const expected = { 'client.region': region, 's3.region': region };
    expect((await vend(location)).properties).toMatchObject(expected);
    expect(await stores.at(location).clientSettings(location)).toMatchObject(expected);
  }
  expect(heads).toEqual(Object.keys(regions));
});

test("the AWS profile's region is vended where nothing else names one", async () => {
  const config = join(await tempFolder(), 'config');
  await writeFile(config, '[default]\nregion = us-west-2\n[profile lake]\nregion = sa-east-1\n');
  const { vend } = await start({ region: undefined });
  const variables = { AWS_CONFIG_FILE: config, AWS_SHARED_CREDENTIALS_FILE: `${config}-none`, AWS_PROFILE: 'lake' };
  for (const [name, value] of Object.entries({ ...variables, AWS_REGION: '', AWS_DEFAULT_REGION: '' })) {
    vi.stubEnv(name, value);
  }
  expect((await vend()).properties['s3.region']).toBe('sa-east-1');
});

test.each([15, 60, 120, 720])('Paimon renews a token of %i minutes seldom, and before it expires', async (minutes) => {
  vi.useFakeTimers({ toFake: ['Date'] });
  const { vend, assumed } = await start({ lifetime: minutes * MINUTE });
  let [stated, real, calls] = [0, 0, 0];
  // The client's rule, before each of 60 files that it opens over two lifetimes.
  for (let file = 0; file < 60; file++, await passes(minutes * 2000)) {
    if (stated - Date.now() < HOUR) {
      const credentials = await vend();
      [stated, real, calls] = [dataToken(credentials).expiresAtMillis, credentials.expiresAt, calls + 1];
    }
    expect(real - Date.now()).toBeGreaterThanOrEqual(Math.min(HOUR, (minutes * MINUTE) / 2));
  }
  expect(calls).toBeLessThanOrEqual(4);
  expect(assumed).toHaveLength(calls);
});

/** The cache keeps its reading of the clock for a millisecond. */
async function passes(time) {
  vi.setSystemTime(Date.now() + time);
  await new Promise((resolve) => setTimeout(resolve, 2));
}
