// Server processes on one PostgreSQL schema, one bucket and one allocator. Each has proxies of its own.
import { cp, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import pg from 'pg';
import { onTestFinished } from 'vitest';
import { startAllocator } from '../../support/allocator.js';
import { startProgram, whenReady } from '../../support/cli.js';
import { newPostgresSchema, tempFolder } from '../../support/database.js';
import { createBucket, s3Client, s3Settings } from '../../support/interop.js';
import { type Interceptor, proxyDatabase, proxyHttp } from './proxies.js';

export type Cluster = Awaited<ReturnType<typeof createCluster>>;
export type Member = Awaited<ReturnType<Cluster['addMember']>>;

/** Text to put in front of the one place in the built code that has the source text `before`. */
export interface Patch {
  before: string;
  insert: string;
}

/** The bundler breaks lines anywhere, and numbers the names that clash. */
function asBundled(source: string): RegExp {
  const tokens = source.match(/\w+|\S/g).map((token) => (/\w/.test(token) ? `${token}\\d*` : `\\${token}`));
  return new RegExp(tokens.join('\\s*'));
}

const root = fileURLToPath(new URL('../../..', import.meta.url));

/** A private copy of the build, which can be patched, and which a rebuild during a long run does not disturb. */
async function copyBuild(folder: string, patch?: Patch): Promise<string> {
  for (const name of ['dist', 'package.json']) await cp(join(root, name), join(folder, name), { recursive: true });
  for (const name of ['node_modules', 'assets']) await symlink(join(root, name), join(folder, name));
  if (patch) {
    const pattern = asBundled(patch.before);
    let places = 0;
    for (const name of await readdir(join(folder, 'dist/chunks'))) {
      const file = join(folder, 'dist/chunks', name);
      const code = await readFile(file, 'utf8');
      places += code.split(pattern).length - 1;
      await writeFile(
        file,
        code.replace(pattern, (found) => patch.insert + found),
      );
    }
    if (places !== 1) throw new Error(`The build has '${patch.before}' in ${places} places, not in one`);
  }
  return join(folder, 'dist/cli.js');
}

export async function createCluster(patch?: Patch) {
  const cli = await copyBuild(await tempFolder(), patch);
  const bucket = await createBucket();
  const database = new URL(await newPostgresSchema());
  const allocator = await startAllocator({ root: `s3://${bucket}/allocated` });
  onTestFinished(() => allocator.close());
  const pool = new pg.Pool({ connectionString: database.href, max: 4 });
  onTestFinished(() => pool.end());
  // It tells the sessions of these servers from those of other tests.
  database.searchParams.set('application_name', bucket);

  /** A store is known by its endpoint, and each server has its own. */
  const otherEndpoints: string[] = [];

  /** The time limit is for a call to the database, the storage or the allocator. */
  async function addMember({ timeLimit = '1500ms', lease = '2s' } = {}) {
    const folder = await tempFolder();
    const interceptor: Interceptor = { decide: () => undefined };
    const endpoint = await proxyHttp('storage', s3Settings().endpoint, interceptor);
    otherEndpoints.push(endpoint);
    const url = await proxyHttp('allocator', allocator.url, interceptor);
    const settings = {
      port: 0,
      dataDir: join(folder, 'data'),
      logLevel: 'error',
      database: await proxyDatabase(database.href, interceptor),
      databaseTimeout: timeLimit,
      providerTimeout: timeLimit,
      storage: { s3: { ...s3Settings(), endpoint, otherEndpoints, timeout: timeLimit } },
      allocators: { example: { ...allocator.settings, url } },
      tasks: { lease, pollInterval: '400ms', maxBackoff: '1s' },
    };
    const member = {
      interceptor,
      /** Set while it serves, frozen or not. */
      url: undefined as string | undefined,
      process: undefined as ReturnType<typeof startProgram> | undefined,
      /** Requests of clients that it has not answered yet, and that it has. */
      inFlight: 0,
      answered: 0,
      async start() {
        await writeFile(join(folder, 'config.json'), JSON.stringify(settings));
        member.process = startProgram(process.execPath, [cli, 'serve', '--config', join(folder, 'config.json')]);
        member.url = await whenReady(member.process);
        return member;
      },
    };
    return member;
  }

  return {
    bucket,
    allocator,
    addMember,
    /** These two go round the proxies and the servers. */
    query: async (text: string, values: unknown[] = []) => (await pool.query(text, values)).rows,
    put: (key: string) => s3Client().send(new PutObjectCommand({ Bucket: bucket, Key: key, Body: 'rows' })),
  };
}

/** A location as a prefix of keys, or a file as a key if the last slash is cut off. */
export function prefixOf(location: string): string {
  return location.replace(/^s3[an]?:\/\/[^/]+\//, '').replace(/\/*$/, '/');
}

export interface Reply {
  /** 0 when there was no whole answer. */
  status: number;
  body?: ReturnType<typeof JSON.parse>;
  timedOut?: boolean;
}

export async function send(member: Member, method: string, path: string, body?: unknown): Promise<Reply> {
  const signal = AbortSignal.timeout(120_000);
  member.inFlight++;
  try {
    const headers = body === undefined ? undefined : { 'content-type': 'application/json' };
    const response = await fetch(member.url + path, { method, headers, body: JSON.stringify(body), signal });
    const text = await response.text();
    member.answered++;
    return { status: response.status, body: text ? JSON.parse(text) : undefined };
  } catch {
    return { status: 0, timedOut: signal.aborted };
  } finally {
    member.inFlight--;
  }
}
