// What scripts/interop/setup installed and scripts/interop/run started. Anything missing is an error, never a skip.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { CreateBucketCommand, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';

const root = fileURLToPath(new URL('../..', import.meta.url));

function variable(name: string): string {
  const value = process.env[name];
  if (!value) throw new Error(`${name} is not set. Run this as: scripts/interop/run COMMAND...`);
  return value;
}

export function installed(area: string, part: 'venv' | 'go' | 'jars' | 'node' | 'conda' | 'trino'): string {
  const folder = join(root, '.interop', area, part);
  if (!existsSync(join(folder, '.installed'))) {
    throw new Error(`.interop/${area}/${part} is not installed. Run: scripts/interop/setup ${area}`);
  }
  return realpathSync(folder);
}

export function postgresUrl(): string {
  return variable('TEST_POSTGRES_URL');
}

/** MinIO, as the server's S3 settings. */
export function s3Settings() {
  return {
    endpoint: variable('TEST_S3_ENDPOINT'),
    region: 'us-east-1',
    accessKeyId: variable('TEST_S3_ACCESS_KEY'),
    secretAccessKey: variable('TEST_S3_SECRET_KEY'),
  };
}

let client: S3Client | undefined;

/** A client for checks that must not go through the code under test. It is shared, so do not destroy it. */
export function s3Client(): S3Client {
  const { endpoint, region, ...credentials } = s3Settings();
  client ??= new S3Client({ endpoint, region, credentials, forcePathStyle: true });
  return client;
}

/** Makes an empty bucket, and returns its name. */
export async function createBucket(): Promise<string> {
  const bucket = `test-${randomUUID().slice(0, 13)}`;
  await s3Client().send(new CreateBucketCommand({ Bucket: bucket }));
  return bucket;
}

export async function listKeys(bucket: string, prefix = ''): Promise<string[]> {
  const keys: string[] = [];
  for await (const page of paginateListObjectsV2({ client: s3Client() }, { Bucket: bucket, Prefix: prefix })) {
    keys.push(...(page.Contents ?? []).map((object) => object.Key ?? ''));
  }
  return keys;
}

/** The interpreter that has test/interop/<area>/requirements.txt. */
export function python(area: string): string {
  return join(installed(area, 'venv'), 'bin', 'python');
}

/** The jars of test/interop/<area>/pom.xml. */
export function jars(area: string): string[] {
  const folder = installed(area, 'jars');
  return readdirSync(folder)
    .filter((name) => name.endsWith('.jar'))
    .map((name) => join(folder, name));
}

/** The node_modules folder of test/interop/<area>/package.json. */
export function nodeModules(area: string): string {
  return join(installed(area, 'node'), 'node_modules');
}

/** The Spark inside the area's pyspark, with bin/spark-submit. */
export function sparkHome(area: string): string {
  const lib = join(installed(area, 'venv'), 'lib');
  const home = readdirSync(lib)
    .map((version) => join(lib, version, 'site-packages', 'pyspark'))
    .find((folder) => existsSync(folder));
  if (!home) throw new Error(`Spark is missing. Add pyspark to test/interop/${area}/requirements.txt`);
  return home;
}

/**
 * Runs a script of test/interop/<area>/, or one at an absolute path, and returns its standard output. A failure
 * shows all its output. It never blocks, because the server that the script calls may live in this process.
 */
export function runPython(
  area: string,
  script: string,
  args: readonly string[] = [],
  env: Record<string, string> = {},
): Promise<string> {
  const interpreter = python(area);
  const child = spawn(interpreter, [resolve(root, 'test', 'interop', area, script), ...args], {
    env: { ...process.env, PYSPARK_PYTHON: interpreter, PYTHONUNBUFFERED: '1', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: 590_000,
  });
  let stdout = '';
  let stderr = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    stdout += text;
  });
  child.stderr.setEncoding('utf8').on('data', (text) => {
    stderr += text;
  });
  return new Promise((done, fail) => {
    child.on('error', fail);
    child.on('close', (code, signal) => {
      if (code === 0) done(stdout);
      else fail(new Error(`${script} ended with ${signal ?? `exit code ${code}`}\n${stdout}\n${stderr}`));
    });
  });
}
