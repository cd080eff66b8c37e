// A real Trino on loopback. It takes 20 seconds to start, so a test file starts one, and stops it in `afterAll`.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { installed, s3Settings } from './interop.js';

type Settings = Record<string, string | number | boolean>;

const START_LIMIT = 400_000;

const lines = (settings: Settings) =>
  Object.entries(settings)
    .map(([key, value]) => `${key}=${value}\n`)
    .join('');

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await new Promise((closed) => server.close(closed));
  return port;
}

/** What a Hive or Iceberg catalog needs to reach MinIO, and nothing else. */
export function minioForTrino(): Settings {
  const { endpoint, region, accessKeyId, secretAccessKey } = s3Settings();
  return {
    'hive.s3.endpoint': endpoint,
    'hive.s3.region': region,
    'hive.s3.aws-access-key': accessKeyId,
    'hive.s3.aws-secret-key': secretAccessKey,
    'hive.s3.path-style-access': true,
    'hive.s3.ssl.enabled': false,
  };
}

async function query(url: string, statement: string, catalog = 'system', session: Settings = {}): Promise<unknown[][]> {
  const headers = {
    'x-trino-user': 'trino',
    'x-trino-catalog': catalog,
    'x-trino-schema': 'default',
    'x-trino-session': Object.entries(session)
      .map(([key, value]) => `${catalog}.${key}=${value}`)
      .join(),
  };
  const rows = [];
  let response = await fetch(`${url}/v1/statement`, { method: 'POST', body: statement, headers });
  for (;;) {
    if (!response.ok) throw new Error(`Trino answered ${response.status}: ${await response.text()}`);
    const { data = [], error, nextUri } = await response.json();
    if (error) {
      const cause = error.failureInfo?.cause?.message;
      throw new Error(`${error.message}${cause ? ` (${cause})` : ''}\nin: ${statement}`);
    }
    rows.push(...data);
    if (!nextUri) return rows;
    response = await fetch(nextUri, { headers });
  }
}

/** Catalogs are added once it runs, since a test's server has no port before the test. */
export async function startTrino() {
  const home = installed('trino', 'trino');
  const folder = await mkdtemp(join(tmpdir(), 'lakewarden-trino-'));
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const config = {
    'node.environment': 'test',
    'node.bind-ip': '127.0.0.1',
    'node.internal-address': '127.0.0.1',
    'http-server.http.port': port,
    'http-server.log.enabled': false,
    'discovery.uri': url,
    'plugin.dir': join(home, 'plugin'),
    'catalog.management': 'dynamic',
    'catalog.store': 'memory',
    'web-ui.enabled': false,
    'query.max-memory-per-node': '512MB',
  };
  await mkdir(join(folder, 'etc'));
  await writeFile(join(folder, 'etc/config.properties'), lines(config));
  const options = ['-Xmx2g', '-Dconfig=etc/config.properties', '-Djdk.attach.allowAttachSelf=true'];
  const child = spawn('java', [...options, '-cp', join(home, 'lib/*'), 'io.trino.server.TrinoServer'], {
    cwd: folder,
    env: { ...process.env, AWS_EC2_METADATA_DISABLED: 'true' },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output = (output + text).slice(-20_000);
    });
  }
  const exited = once(child, 'exit');
  const stop = async () => {
    child.kill('SIGKILL');
    await exited;
    await rm(folder, { recursive: true, force: true });
  };
  const isReady = () =>
    query(url, 'SELECT count(*) FROM system.runtime.nodes').then(
      ([[nodes]]) => nodes === 1,
      () => false,
    );
  for (const deadline = Date.now() + START_LIMIT; !(await isReady()); await sleep(500)) {
    if (child.exitCode === null && Date.now() < deadline) continue;
    await stop();
    throw new Error(`Trino did not start:\n${output}`);
  }

  let catalogs = 0;
  return {
    stop,
    /** A new catalog of the connector `hive` or `iceberg`. `sql` runs a statement in its schema `default`, with the connector's session properties. */
    async addCatalog(connector: string, settings: Settings) {
      const name = `${connector}${++catalogs}`;
      const properties = Object.entries(settings).map(([key, value]) => `"${key}" = '${value}'`);
      await query(url, `CREATE CATALOG ${name} USING ${connector} WITH (${properties.join(', ')})`);
      const sql = (statement: string, session: Settings = {}) => query(url, statement, name, session);
      return { name, sql };
    },
  };
}
