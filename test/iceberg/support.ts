import { existsSync, readdirSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { caller, startTestServer } from '../support/server.js';
import { SCHEMA, viewVersion } from './samples.js';

export const nameOf = (leaf, kind = 'table') => ({ kind, path: ['default', 'lake', 'db', leaf] });

/** Every file below a folder, which need not exist. */
export function filesIn(folder) {
  if (!existsSync(folder)) return [];
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true });
  return entries
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
}

/** The status, type and message of a reply, in one line. */
export const outcome = ({ status, body }) =>
  body?.error ? `${status} ${body.error.type}: ${body.error.message}` : `${status}`;

/** A client of the namespace `db` in the catalog `lake`. */
export function restClient(server, token = undefined) {
  const signed = token && { authorization: `Bearer ${token}` };
  const rest = (method, path, body, headers) =>
    server.request(method, `/iceberg/v1/default.lake${path}`, body, { ...signed, ...headers });
  const db = (method, path, body, headers) => rest(method, `/namespaces/db${path}`, body, headers);
  const ok = async (pending) => {
    const reply = await pending;
    expect(outcome(reply)).toMatch(/^20[04]$/);
    return reply.body;
  };
  const tryCreate = (name, more = {}, headers = {}) =>
    db('POST', '/tables', { name, schema: SCHEMA, ...more }, headers);
  const tryCommit = (name, change, headers = {}) => db('POST', `/tables/${name}`, change, headers);
  return {
    rest,
    db,
    ok,
    tryCreate,
    tryCommit,
    create: (name, more) => ok(tryCreate(name, more)),
    stage: async (name, more) => (await ok(tryCreate(name, { 'stage-create': true, ...more }))).metadata,
    commit: (name, change) => ok(tryCommit(name, change)),
    update: (name, ...updates) => ok(tryCommit(name, { requirements: [], updates })),
    load: (name) => ok(db('GET', `/tables/${name}`)),
    drop: (name, purge = false) => ok(db('DELETE', `/tables/${name}?purgeRequested=${purge}`)),
    register: (name, file, more = {}) => db('POST', '/register', { name, 'metadata-location': file, ...more }),
    createView: (name, more = {}) =>
      db('POST', '/views', { name, schema: SCHEMA, 'view-version': viewVersion(), ...more }),
    rename: (from, to, kind = 'tables', namespace = ['db']) =>
      rest('POST', `/${kind}/rename`, {
        source: { namespace: ['db'], name: from },
        destination: { namespace, name: to },
      }),
  };
}

/** A server that asks who is calling, with the catalog `lake` at `location` or in the warehouse, and its namespace `db`. */
export async function startGuardedLake(storage = {}, location = undefined) {
  const server = await startTestServer({ auth: { enabled: true }, storage });
  const lake = { kind: 'catalog', path: ['default', 'lake'] };
  await server.catalog.containers.create(caller, {
    name: lake,
    properties: { location: location ?? join(server.warehouse, 'lake') },
  });
  await server.catalog.containers.create(caller, { name: { kind: 'schema', path: [...lake.path, 'db'] } });
  const clientWith = async (role, name = lake) => {
    const principal = `${role} of ${name.path.at(-1)}`;
    await server.catalog.roles.grant(caller, { principal, role, name });
    return restClient(server, (await server.services.tokens.create(caller, { principal })).secret);
  };
  return { ...server, clientWith };
}

/** A server with the catalog `lake`, at `root`, and its namespace `db`. */
export async function startLake({ settings = {}, properties = {}, injections = {} } = {}) {
  const server = await startTestServer(settings, injections);
  const root = join(server.lake, 'root');
  const name = { kind: 'catalog', path: ['default', 'lake'] };
  await server.catalog.containers.create(caller, { name, properties: { location: root, ...properties } });
  const client = restClient(server);
  await client.ok(client.rest('POST', '/namespaces', { namespace: ['db'] }));
  /** The ledger, as `state path` with paths relative to the lake folder. */
  const ledger = async () => {
    const rows = await server.services.db.sql.selectFrom('ledger').selectAll().execute();
    return rows.map((row) => `${row.state} ${row.resolved?.slice(server.lake.length + 1)}`).sort();
  };
  return { ...server, ...client, root, ledger, at: (...parts) => join(server.lake, ...parts) };
}

/** Writes a file with its folders, and returns its path. */
export async function put(path, content = 'rows') {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, content);
  return path;
}

/** Ends the lifetime of every pending ledger row, and has the server look for those now. */
export async function expireReservations({ services, catalog }) {
  await services.db.sql.updateTable('ledger').set({ expires_at: 0 }).execute();
  await catalog.start();
}
