import { chmodSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { migrate, readVersion } from '../../src/db/migrate.js';
import { openDatabase } from '../../src/db/open.js';
import { sqliteFile } from '../../src/server/data-directory.js';
import { runDoctorLocally } from '../../src/server/doctor/doctor.js';
import { scriptedServer } from '../storage/scripted-server.js';
import { startAllocator } from '../support/allocator.js';
import { runCli } from '../support/cli.js';
import { tempFolder, testDatabase } from '../support/database.js';
import { startTestServer } from '../support/server.js';

const of = (findings, check) => findings.filter((finding) => finding.check === check);

/** A `spark-submit` that runs a shell command, so that the machine's own Spark plays no part. */
async function sparkThat(command) {
  const sparkHome = await tempFolder();
  mkdirSync(join(sparkHome, 'bin'));
  writeFileSync(join(sparkHome, 'bin/spark-submit'), `#!/bin/sh\n${command}\n`);
  chmodSync(join(sparkHome, 'bin/spark-submit'), 0o755);
  return { sparkHome };
}

const working = () => sparkThat('echo "version 4.0.1" >&2');

test('a sound deployment passes, leaves no file, and a catalog with no undrop window is a warning', async () => {
  const allocator = await startAllocator();
  onTestFinished(() => allocator.close());
  const allocators = { lake: { url: allocator.url, token: allocator.token } };
  const { client, cli, warehouse, lake } = await startTestServer({ allocators, jobs: await working() });
  await client.createCatalog({ name: 'hasty', properties: { location: lake } });
  const { items } = await client.runDoctor({});
  expect(items.filter(({ check }) => check !== 'database')).toMatchObject([
    { check: 'store', subject: warehouse, status: 'ok' },
    { check: 'store', subject: lake, status: 'ok' },
    { check: 'catalog', subject: 'hasty', status: 'warning' },
    { check: 'allocator', subject: 'lake', status: 'ok' },
    { check: 'spark', status: 'ok', detail: 'It starts, as version 4.0.1' },
  ]);
  expect([readdirSync(warehouse), readdirSync(lake), allocator.allocations()]).toEqual([[], [], []]);

  const strict = await cli('doctor', '--strict');
  expect(strict.code).toBe(1);
  const advised = /-> Run: lakewarden (.*)/.exec(strict.stdout)[1];
  expect((await cli(...advised.split(' '))).code).toBe(0);
  expect(of((await client.runDoctor({})).items, 'catalog')).toEqual([]);
});

test('each failure says what to change, and the exit code is 1', async () => {
  const allocator = await startAllocator();
  onTestFinished(() => allocator.close());
  const unmounted = join(await tempFolder(), 'volume');
  const { cli } = await startTestServer({
    allocators: { lake: { url: allocator.url, token: 'wrong' } },
    storage: { roots: [unmounted] },
    jobs: await sparkThat('echo "JAVA_HOME is not set" >&2; exit 1'),
    maintenance: { icebergJars: [join(unmounted, 'iceberg.jar')] },
  });
  const { code, stdout } = await cli('doctor');
  expect(code).toBe(1);
  expect(stdout).toMatch(/^warning +store +\S+volume: The folder does not exist\n +-> Create it, or mount/m);
  expect(stdout).toMatch(/^FAILED +allocator +lake: .*HTTP 401.*\n +-> Check allocators\.lake\.url and token/m);
  expect(stdout).toMatch(/^FAILED +spark .*JAVA_HOME is not set\n +-> Install Java/m);
  expect(stdout).toMatch(/^FAILED +spark +\S+iceberg\.jar: There is no such file/m);
});

test('a store that overwrites, lists nothing and keeps deleted files fails those three checks', async () => {
  const files = new Map();
  const store = createServer(async (request, response) => {
    const [path, query = ''] = request.url.split('?');
    const body = Buffer.concat(await request.toArray());
    if (request.method === 'PUT') files.set(path, body);
    if (query.includes('list-type')) {
      const prefix = new URLSearchParams(query).get('prefix');
      return response.end(
        `<ListBucketResult><Prefix>${prefix}</Prefix><KeyCount>0</KeyCount><IsTruncated>false</IsTruncated></ListBucketResult>`,
      );
    }
    if (query.includes('delete')) return response.end(`<DeleteResult>${'<Deleted/>'.repeat(3)}</DeleteResult>`);
    const content = request.method === 'PUT' ? '' : files.get(path);
    response
      .writeHead(200, { 'last-modified': new Date().toUTCString(), 'content-length': content.length })
      .end(content);
  });
  await new Promise((listening) => store.listen(0, '127.0.0.1', listening));
  onTestFinished(() => void store.close());
  const endpoint = `http://127.0.0.1:${store.address().port}`;
  const stores = { odd: { prefixes: ['s3://odd/lake'], endpoint, accessKeyId: 'dummy', secretAccessKey: 'dummy' } };
  const { client } = await startTestServer({ storage: { stores }, jobs: await working() });
  const { items } = await client.runDoctor({});
  expect(items.filter(({ subject }) => subject === 's3://odd/lake').map(({ detail }) => detail)).toEqual([
    'conditional write: The store let a second write replace the file',
    'listing: The listing lacks a file that was just written',
    expect.stringMatching(/^delete: The store confirmed the deletion, but still has s3:\/\/odd\/lake\/_lakewarden-doc/),
  ]);
  expect(of(items, 'catalog')).toMatchObject([
    { subject: 'main', advice: 'Run: lakewarden catalog alter main --location s3://odd/lake/main' },
  ]);
});

test('with no server, the database of release 0.1.0 is checked and not migrated', async () => {
  const [dataDir, database] = [await tempFolder(), await testDatabase()];
  const db = await openDatabase(database ?? sqliteFile(dataDir), 60_000, { prepare: (opened) => migrate(opened, 7) });
  onTestFinished(() => db.close());
  const findings = await runDoctorLocally({ overrides: { dataDir, database, jobs: await working() } });
  expect(of(findings, 'database')).not.toEqual([]);
  expect(findings.filter(({ status }) => status === 'failed')).toEqual([]);
  expect(await readVersion(db)).toBe(7);
});

test('a database that cannot be reached is a failure that shows no password, and the other checks still run', async () => {
  const root = await tempFolder();
  const env = {
    LAKEWARDEN_DATABASE: 'postgres://user:hunter2@127.0.0.1:1/lake',
    LAKEWARDEN_STORAGE_ROOTS: root,
    LAKEWARDEN_JOBS_SPARK_HOME: (await working()).sparkHome,
  };
  const { code, stdout } = await runCli(['doctor', '--data-dir', await tempFolder(), '--json'], { env });
  expect([code, stdout.includes('hunter2')]).toEqual([1, false]);
  expect(JSON.parse(stdout)).toMatchObject([
    { check: 'database', status: 'failed', detail: expect.stringContaining('ECONNREFUSED') },
    { check: 'store', subject: root, status: 'ok' },
    { check: 'spark', status: 'ok' },
  ]);
});

const dummyKeys = { accessKeyId: 'dummy', secretAccessKey: 'dummy' };

async function checkLocally(settings) {
  return runDoctorLocally({ overrides: { dataDir: await tempFolder(), jobs: await working(), ...settings } });
}

test('each mistake in the settings of a store gets its own advice', async () => {
  const answering = async (status, body) =>
    (await scriptedServer([(response) => response.writeHead(status).end(body)])).endpoint;
  const refusing = (status, code) => answering(status, `<Error><Code>${code}</Code><Message>No</Message></Error>`);
  const mistakes = {
    secret: [await refusing(403, 'SignatureDoesNotMatch'), 'Correct storage.stores.secret.secretAccessKey'],
    key: [await refusing(403, 'InvalidAccessKeyId'), 'Correct storage.stores.key.accessKeyId'],
    policy: [await refusing(403, 'AccessDenied'), 's3:ListBucket'],
    region: [await refusing(400, 'AuthorizationHeaderMalformed'), 'Set storage.stores.region.region'],
    bucket: [await refusing(404, 'NoSuchBucket'), 'Create it'],
    path: [await refusing(404, 'NoSuchKey'), 'the path of storage.stores.path.endpoint'],
    console: [await answering(200, '<html></html>'), 'such as a web console'],
    tls: [(await answering(200, '')).replace('http', 'https'), 'Start storage.stores.tls.endpoint with http://'],
  };
  const stores = Object.fromEntries(
    Object.entries(mistakes).map(([name, [endpoint]]) => [
      name,
      { prefixes: [`s3://${name}`], endpoint, ...dummyKeys },
    ]),
  );
  expect(of(await checkLocally({ storage: { stores } }), 'store').map(({ advice }) => advice)).toEqual(
    Object.values(mistakes).map(([, advice]) => expect.stringContaining(advice)),
  );
});

test('a store that authentication shuts out for lack of roots is not passed, nor touched', async () => {
  const { endpoint, requests } = await scriptedServer(['']);
  const stores = { lake: { prefixes: ['s3://lake'], endpoint, ...dummyKeys } };
  expect(of(await checkLocally({ auth: { enabled: true }, storage: { stores } }), 'store')).toMatchObject([
    { subject: 'storage.stores.lake', status: 'warning', advice: expect.stringContaining('storage.roots') },
  ]);
  expect(requests).toEqual([]);
});

test('a root that no store serves is one failure, and the other checks still run', async () => {
  const folder = await tempFolder();
  expect(of(await checkLocally({ storage: { roots: ['gs://lake/tables', folder] } }), 'store')).toMatchObject([
    { subject: 'gs://lake/tables', status: 'failed', detail: 'No store serves it' },
    { subject: folder, status: 'ok' },
  ]);
});

test('a catalog whose location the roots no longer cover is a failure', async () => {
  const { client, settings, lake } = await startTestServer({ jobs: await working() });
  await client.createCatalog({ name: 'old', properties: { location: lake, 'drop-retention': '1d' } });
  const under = async (root) => of(await checkLocally({ ...settings, storage: { roots: [root] } }), 'catalog');
  expect(await under(lake)).toEqual([]);
  expect(await under(await tempFolder())).toMatchObject([
    { subject: 'old', status: 'failed', detail: expect.stringContaining('outside storage.roots') },
  ]);
});

test('the first catalog is warned of when only a token has been made so far', async () => {
  const dataDir = await tempFolder();
  expect((await runCli(['token', 'create', 'ops', '--admin', '--data-dir', dataDir])).code).toBe(0);
  const { endpoint } = await scriptedServer(['']);
  const findings = await checkLocally({ dataDir, storage: { s3: { endpoint, ...dummyKeys } } });
  expect(of(findings, 'catalog')).toMatchObject([{ subject: 'main', status: 'warning' }]);
});
