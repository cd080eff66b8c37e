import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { systemCaller } from '../../src/model/caller.js';
import { loadConfig } from '../../src/server/load-config.js';
import { type Injections, startServer } from '../../src/server/server.js';
import { parseJson, stringifyJson } from '../../src/support/json.js';
import { runCli } from './cli.js';
import { tempFolder, testDatabase } from './database.js';

export const caller = systemCaller('test');

/** Quick retries, so that tests need not wait. */
export const quickTasks = { pollInterval: '100ms', maxBackoff: '200ms' };

/** Sends JSON, or a string or bytes as they are. The reply's body is parsed when it is JSON. */
export async function send(url: string, method: string, body?: unknown, headers: Record<string, string> = {}) {
  const raw = body === undefined || typeof body === 'string' || body instanceof Uint8Array;
  const response = await fetch(url, {
    method,
    headers: { 'content-type': 'application/json', ...headers },
    body: raw ? body : stringifyJson(body),
  });
  const text = await response.text();
  const isJson = text !== '' && response.headers.get('content-type')?.startsWith('application/json');
  return { status: response.status, headers: response.headers, text, body: isJson ? parseJson(text) : undefined };
}

/**
 * A server in this process, on a free port, which stops when the test ends. `settings` are as in a configuration file.
 * For a restart, or a second server on PostgreSQL, pass the first one's `settings`.
 */
export async function startTestServer(settings: Record<string, unknown> = {}, injections: Injections = {}) {
  const folder = await tempFolder();
  const overrides = {
    port: 0,
    dataDir: join(folder, 'data'),
    ...settings,
    database: settings.database ?? (await testDatabase()),
    tasks: { ...quickTasks, ...settings.tasks },
  };
  const logs = [];
  const logDestination = {
    write(line) {
      logs.push(JSON.parse(line));
      // Level 50 is a bug in the server.
      if (logs.at(-1).level >= 50) process.stderr.write(line);
    },
  };
  const { config } = await loadConfig({ overrides });
  const server = await startServer(config, { logDestination, ...injections });
  onTestFinished(() => server.stop());
  const { url, services } = server;
  return {
    ...server,
    settings: overrides,
    /** An empty folder outside the data directory, for tables. */
    lake: await tempFolder(),
    warehouse: services.boundaries.warehouse,
    catalog: services.catalog,
    client: createClient({ url }),
    logs,
    request: (method: string, path: string, body?: unknown, headers?: Record<string, string>) =>
      send(url + path, method, body, headers),
    cli: (...args: string[]) => runCli(args, { env: { LAKEWARDEN_URL: url } }),
  };
}
