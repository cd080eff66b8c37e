// Server processes on one database, one storage and one allocator. Each has proxies or hooks of its own.
import { cp, readdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { stringify } from 'lossless-json';
import { onTestFinished } from 'vitest';
import { startAllocator } from '../../support/allocator.js';
import { startProgram, whenReady } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { s3Settings } from '../../support/interop.js';
import { postgresDatabase, sqliteDatabase } from './database.js';
import { answerHooks, type Interceptor, proxyDatabase, proxyHttp } from './proxies.js';
import { bucketStore, folderStore } from './store.js';

/** PostgreSQL with MinIO, or SQLite with local files. */
export type Setup = 'postgres' | 'sqlite';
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

const HOOKS = fileURLToPath(new URL('local-hooks.cjs', import.meta.url));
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

export async function createCluster(setup: Setup = 'postgres', patch?: Patch) {
  const isLocal = setup === 'sqlite';
  const cli = await copyBuild(await tempFolder(), patch);
  const store = await (isLocal ? folderStore() : bucketStore());
  const database = await (isLocal ? sqliteDatabase() : postgresDatabase());
  const allocator = await startAllocator({ root: `${store.roots[0]}/allocated` });
  onTestFinished(() => allocator.close());
  /** A store is known by its endpoint, and each server has its own. */
  const otherEndpoints: string[] = [];

  async function throughProxies(interceptor: Interceptor, timeout: string) {
    const endpoint = await proxyHttp('storage', s3Settings().endpoint, interceptor);
    otherEndpoints.push(endpoint);
    const s3 = { ...s3Settings(), endpoint, otherEndpoints, timeout };
    return { database: await proxyDatabase(database.url, interceptor), storage: { s3 } };
  }

  /** The time limit is for a call to the database, the storage or the allocator. */
  async function addMember({ timeLimit = '1500ms', lease = '2s', stagedCreateLifetime = '1h', extra = {} } = {}) {
    const folder = await tempFolder();
    const interceptor: Interceptor = { decide: () => undefined };
    const url = await proxyHttp('allocator', allocator.url, interceptor);
    const settings = {
      port: 0,
      dataDir: database.dataDir ?? join(folder, 'data'),
      logLevel: 'error',
      ...(isLocal ? { storage: { roots: [store.roots[0]] } } : await throughProxies(interceptor, timeLimit)),
      databaseTimeout: timeLimit,
      providerTimeout: timeLimit,
      allocators: { example: { ...allocator.settings, url } },
      tasks: { lease, pollInterval: '400ms', maxBackoff: '1s' },
      locks: { lease },
      iceberg: { stagedCreateLifetime },
      ...extra,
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
        await member.process?.kill();
        await writeFile(join(folder, 'config.json'), JSON.stringify(settings));
        const args = [...(isLocal ? ['--require', HOOKS] : []), cli, 'serve', '--config', join(folder, 'config.json')];
        member.process = startProgram(process.execPath, args, { extraPipe: isLocal });
        if (isLocal) answerHooks(member.process.child.stdio[3], interceptor);
        member.url = await whenReady(member.process);
        return member;
      },
    };
    return member;
  }

  async function run(...args: string[]): Promise<void> {
    const { code, stderr } = await startProgram(process.execPath, [cli, ...args]).ended;
    if (code !== 0) throw new Error(`lakewarden ${args[0]} failed: ${stderr}`);
  }

  return {
    setup,
    store,
    database,
    allocator,
    addMember,
    query: database.query,
    /** Returns what puts the backup in the database's place, once every server has stopped. */
    async backUp() {
      const folder = await tempFolder();
      const settings = { dataDir: database.dataDir ?? folder, database: database.url };
      await writeFile(join(folder, 'config.json'), JSON.stringify(settings));
      await run('backup', join(folder, 'backup'), '--config', join(folder, 'config.json'));
      return () => database.restore(join(folder, 'backup'), run);
    },
  };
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
    const response = await fetch(member.url + path, { method, headers, body: stringify(body), signal });
    const text = await response.text();
    member.answered++;
    return { status: response.status, body: text ? JSON.parse(text) : undefined };
  } catch {
    return { status: 0, timedOut: signal.aborted };
  } finally {
    member.inFlight--;
  }
}
