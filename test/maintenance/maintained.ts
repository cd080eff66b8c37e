import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { parseName } from '../../src/model/names.js';
import { tempFolder } from '../support/database.js';
import { caller, startTestServer } from '../support/server.js';

/** Lets a test watch every storage call, and make one wait or fail. */
export function watchedStorage() {
  const watch = { calls: [], before: undefined, walk: undefined };
  const wrapStorage = (storage) =>
    new Proxy(storage, {
      get: (target, method) =>
        method === 'walk' && watch.walk
          ? (...args) => watch.walk(target.walk(...args))
          : ['read', 'deleteFiles', 'list', 'stat'].includes(method)
            ? async (...args) => {
                watch.calls.push([method, args[0]]);
                await watch.before?.(method, ...args);
                return target[method](...args);
              }
            : target[method],
    });
  return { watch, wrapStorage };
}

/** Settings with a spark-submit that is this shell script, for watching what the scheduler does around a run. */
export async function withStandInSpark(script: string, maintenance = {}) {
  const home = await tempFolder();
  mkdirSync(join(home, 'bin'));
  writeFileSync(join(home, 'bin', 'spark-submit'), `#!/bin/sh\ncd "$(dirname "$0")/.."\n${script}\n`, { mode: 0o755 });
  writeFileSync(join(home, 'iceberg.jar'), '');
  // Every table is past this size, so that its compaction goes to Spark.
  return {
    compaction: { maxSize: 1 },
    jobs: { sparkHome: home },
    maintenance: { icebergJars: [join(home, 'iceberg.jar')], ...maintenance },
  };
}

async function asAdministrator(server) {
  if (!server.settings.auth) return server;
  const { secret: token } = await server.services.tokens.create(caller, { principal: 'root', admin: true });
  const request = (method, path, body) => server.request(method, path, body, { authorization: `Bearer ${token}` });
  return { ...server, token, request, client: createClient({ url: server.url, token }) };
}

export async function startMaintained(settings = {}) {
  const { watch, wrapStorage } = watchedStorage();
  const server = await asAdministrator(await startTestServer(settings, { wrapStorage }));
  const { client, services } = server;
  const tablePath = (name) => `/iceberg/v1/main/namespaces/default/tables/${name}`;
  const ended = (run) => services.jobs.wait(caller, 'default', run.id);
  const runs = async () => (await services.jobs.list(caller, 'default', {})).reverse();

  const helpers = {
    watch,
    ended,
    runs,
    register: (name, table) => services.iceberg.register(caller, parseName('table', name), table.save()),
    metadata: async (name) => (await server.request('GET', tablePath(name))).body.metadata,
    async commit(name, ...updates) {
      const reply = await server.request('POST', tablePath(name), { requirements: [], updates });
      expect(reply.status, reply.text).toBe(200);
    },
    /** Commits a snapshot that the builder has just made. */
    append: (name, snapshot) =>
      helpers.commit(
        name,
        { action: 'add-snapshot', snapshot },
        { action: 'set-snapshot-ref', 'ref-name': 'main', type: 'branch', 'snapshot-id': snapshot['snapshot-id'] },
      ),
    expire: async (name, options = {}) => ended((await client.expireSnapshots({ name, ...options })).run),
    /** Every page, since the end says why a run failed. */
    async log(run, after = 0) {
      const { text, next, more } = await services.jobs.logs(caller, 'default', run.id, after);
      return more ? text + (await helpers.log(run, next)) : text;
    },
    /** Creates a policy, attaches it, and lets the round that this starts go by. */
    async govern(policy, type, content = {}, [kind, name] = ['catalog', 'main'], enabled = true) {
      await client.createPolicy({ name: policy, type, content, enabled });
      await client.changeAttachments({ kind, name, attach: [policy] });
      const round = services.db.sql.selectFrom('tasks').selectAll().where('kind', '=', 'maintenance.round');
      await expect.poll(() => round.executeTakeFirst()).toSatisfy((task) => !task.lease && task.due_at > Date.now());
    },
    /** A round, and the end of every run. */
    async round() {
      await Promise.all((await runs()).map(ended));
      const { items: entries } = await client.runMaintenance({});
      await Promise.all((await runs()).map(ended));
      return entries;
    },
    plan: async (scope = {}) => (await client.planMaintenance(scope)).items,
  };
  return { ...server, ...helpers };
}
