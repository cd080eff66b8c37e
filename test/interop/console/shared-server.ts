import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll } from 'vitest';
import { createClient } from '../../../src/client/index.js';
import { loadConfig } from '../../../src/server/load-config.js';
import { startServer } from '../../../src/server/server.js';
import { intercept } from '../../catalog/fixture.js';
import { caller } from '../../support/server.js';

/**
 * One server with authentication for the file. `client` and the browser's tabs are its administrator's, unless a tab
 * gets the `token` of a `user`. Each test works in a catalog of its own.
 */
export function useServer() {
  let running: Awaited<ReturnType<typeof startServer>>;
  let folder: string;
  const signIn = async (principal, admin = false) =>
    (await running.services.tokens.create(caller, { principal, admin })).secret;
  const server = {
    url: '',
    token: '',
    lake: '',
    client: undefined,
    /** Each runs ahead of the storage's method of its name, until the test ends. */
    before: {},
    /** Creates a catalog with a schema `s`, and returns a folder for that test's files. */
    async catalog(name, properties = {}) {
      await server.client.createCatalog({
        name,
        properties: { location: join(server.lake, 'own', name), ...properties },
      });
      await server.client.createSchema({ name: `${name}.s` });
      return join(server.lake, name);
    },
    /** The server as a user with roles such as `'reader catalog main'` sees it. */
    async user(user, ...grants) {
      for (const [role, kind, name] of grants.map((grant) => grant.split(' '))) {
        await server.client.grantRole({ user, role, kind, name });
      }
      return { url: server.url, token: await signIn(user) };
    },
  };
  beforeAll(async () => {
    folder = realpathSync(mkdtempSync(join(tmpdir(), 'lakewarden-')));
    server.lake = join(folder, 'lake');
    mkdirSync(server.lake);
    const overrides = {
      port: 0,
      dataDir: join(folder, 'data'),
      auth: { enabled: true },
      storage: { roots: [server.lake] },
      tasks: { pollInterval: '100ms' },
    };
    const injections = { logDestination: { write() {} }, wrapStorage: intercept(server.before) };
    running = await startServer((await loadConfig({ overrides })).config, injections);
    server.url = running.url;
    server.token = await signIn('root', true);
    server.client = createClient(server);
  });
  afterEach(async () => {
    for (const method of Object.keys(server.before)) delete server.before[method];
    await server.client.setDeletions({ paused: false, force: true });
  });
  afterAll(async () => {
    await running?.stop();
    rmSync(folder, { recursive: true, force: true });
  });
  return server;
}
