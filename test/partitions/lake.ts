import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parseName } from '../../src/model/names.js';
import { caller, startTestServer } from '../support/server.js';
import { layout } from './tables.js';

/** A server whose storage calls pass through `hooks`, which may wait or throw. */
export async function startLake(settings = {}) {
  const hooks = {};
  const calls = [];
  const wrapStorage = (storage) =>
    new Proxy(storage, {
      get(target, method) {
        const real = target[method]?.bind(target);
        if (method === 'walk') {
          return async function* (location, options) {
            calls.push([method, location]);
            for await (const batch of real(location, options)) {
              yield batch;
              await hooks.walk?.(location);
            }
          };
        }
        if (method !== 'list' && method !== 'read') return real;
        return async (location, options) => {
          calls.push([method, location]);
          const result = await real(location, options);
          await hooks[method]?.(location);
          return result;
        };
      },
    });
  const server = await startTestServer(settings, { wrapStorage });
  const { partitions } = server.services;
  const sql = (statement) => server.client.runSql({ statement });

  /** `paths` are directories, or files where they end in `!`. */
  async function table(keys, paths = [], { name = 't', format = 'parquet', properties = {}, location } = {}) {
    const root = location ?? join(server.lake, name);
    const id = parseName('table', name);
    await server.catalog.tables.create(caller, { name: id, format, layout: layout(keys), properties, location: root });
    const write = async (path, content) => {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await writeFile(join(root, path), content);
    };
    const make = async (...more) => {
      for (const path of more)
        await (path.endsWith('!') ? write(path.slice(0, -1), 'x') : mkdir(join(root, path), { recursive: true }));
    };
    await make(...paths);
    calls.length = 0;
    const list = async (options) => (await partitions.list(caller, id, { limit: 10_000, ...options })).partitions;
    return {
      id,
      root,
      make,
      write,
      list,
      remove: (path) => rm(join(root, path), { recursive: true }),
      names: async (options) => (await list(options)).map(({ name }) => name),
      page: (options) => partitions.list(caller, id, options),
      add: (specs, options) => partitions.add(caller, id, specs, options),
      register: (drafts, options) => partitions.register(caller, id, drafts, options),
      drop: (specs, options) => partitions.drop(caller, id, specs, options),
      repair: (options) => partitions.repair(caller, id, { mode: 'SYNC', dryRun: false, ...options }),
    };
  }
  return { ...server, partitions, hooks, calls, sql, table };
}

export const actions = ({ rows }) => rows.map(({ action, partition }) => `${action} ${partition}`);
export const numbered = (count, make) => Array.from({ length: count }, (_, i) => make(i));
