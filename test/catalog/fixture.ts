import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseName } from '../../src/model/names.js';
import { caller, startTestServer } from '../support/server.js';

export const table = (text: string) => parseName('table', text);

export function put(folder: string, file = 'data.bin', content = 'rows') {
  const path = join(folder, file);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

export const exists = existsSync;

/** A provider that records its calls. Tests replace `provision` and `release` to make it misbehave. */
export function recorder(extra = {}) {
  const state = {
    root: '',
    issued: [],
    released: [],
    opened: 0,
    closed: 0,
    provision: (context) => context.tableProperties.location ?? join(state.root, context.allocationId),
    release: (_context) => {},
    factory: () => ({
      name: 'Recorder',
      ...extra,
      initialize: () => void state.opened++,
      close: () => void state.closed++,
      async provisionTableLocation(context) {
        const answer = await state.provision(context);
        if (answer) state.issued.push({ ...context, answer });
        return answer;
      },
      async unprovisionTableLocation(context) {
        await state.release(context);
        state.released.push(context);
      },
    }),
  };
  return state;
}

/**
 * A server with two catalogs that have no retention, each with a schema `s`: `lake` on the default chain, and `rec`
 * on a recording provider. The format `plain` proves no files; `listed` owns those in its property `files`.
 */
export async function startCatalog(settings = {}, { provider = recorder(), ...injections } = {}) {
  const server = await startTestServer(settings, { plugin: { locationProviders: [provider.factory] }, ...injections });
  const { client, catalog, lake } = server;
  catalog.formats.add(
    { name: 'plain' },
    {
      name: 'listed',
      ownFiles: async (t, _, visit) => visit(JSON.parse(t.properties.files).map((location) => ({ location }))),
    },
  );
  if (!provider.root) {
    provider.root = join(lake, 'issued');
    await client.createCatalog({ name: 'lake', properties: { location: join(lake, 'chain') } });
    await client.createCatalog({ name: 'rec', properties: { 'table-location-provider': 'recorder' } });
    for (const name of ['lake.s', 'rec.s']) await client.createSchema({ name });
  }
  const create = (name: string, request = {}, steps = {}) =>
    catalog.tables.create(caller, { name: table(name), format: 'plain', ...request }, steps);
  return {
    ...server,
    provider,
    create,
    /** Creates a table and writes a file in it. */
    async createFilled(name: string, request = {}) {
      const created = await create(name, request);
      return { ...created, file: put(created.location) };
    },
    /** The latest ledger row of a table. */
    entry: async (name: string) => (await client.listLocations({ table: name })).items.at(-1),
    ledger: async () => (await client.listLocations({ state: 'all' })).items,
  };
}

/** Wraps a storage so that `before[method]` runs ahead of each call. */
export function intercept(before) {
  return (storage) =>
    new Proxy(storage, {
      get(target, method) {
        const call = target[method].bind(target);
        if (method === 'walk' || method === 'close') return call;
        return async (...args) => {
          await before[method]?.(...args);
          return call(...args);
        };
      },
    });
}
