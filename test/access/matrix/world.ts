import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { vi } from 'vitest';
import { SCHEMA } from '../../iceberg/samples.js';
import { writeSample } from '../../lance/samples.js';
import { USERS } from './callers.js';

export const VIEW_VERSION = {
  'version-id': 1,
  'timestamp-ms': 1,
  'schema-id': 0,
  summary: {},
  representations: [{ type: 'sql', sql: 'select 1', dialect: 'spark' }],
  'default-namespace': [],
};
export const shell = (name: string) => ({ name, jobType: 'shell', executable: '/bin/sh' });

export const SOURCE = 'thrift://old:9083';
export const mirrorAt = (location: string) => ({
  hive: { sd: { location, cols: [{ name: 'id', type: 'int' }] }, partitionKeys: [{ name: 'k', type: 'string' }] },
});

const SALES = '/iceberg/v1/main/namespaces/sales';
const keyed = (key: string) => ({ 'lance.storage.aws_secret_access_key': key });

/** What `{name}` in a row stands for. Each maker gets an unused name, which is the value unless it returns text. */
export function makers({ admin, root, request, lake, services }) {
  const post = async (path, body) => {
    const reply = await request('POST', path, body, root.headers);
    if (reply.status >= 300) throw new Error(`POST ${path}: ${reply.text}`);
    return reply.body;
  };
  const table = (name, more) => admin.createTable({ name: `sales.${name}`, properties: keyed('table-key'), ...more });
  const iceberg = (name) => post(`${SALES}/tables`, { name, schema: SCHEMA });
  const view = (name) => post(`${SALES}/views`, { name, schema: SCHEMA, 'view-version': VIEW_VERSION });
  const policy = (name) => admin.createPolicy({ name, type: 'expiry' });
  const template = (name) => admin.registerTemplate({ template: shell(name) });
  const drop = (name, more) => admin.dropTable({ name: `sales.${name}`, ...more });
  const files = async (name) => {
    const { location } = await table(name, { format: 'csv', columns: 'id int, k string', partitionBy: 'k' });
    mkdirSync(join(location, 'k=b'), { recursive: true });
    await admin.runSql({ statement: `ALTER TABLE sales.${name} ADD PARTITION (k = 'a')` });
  };
  return {
    new: async () => {},
    async metalake(name) {
      await admin.createMetalake({ name });
      for (const role of ['reader', 'writer', 'admin'])
        await admin.grantRole({ user: role, role, kind: 'metalake', name });
    },
    catalog: (name) => admin.createCatalog({ name }),
    async schema(name) {
      await admin.createSchema({ name });
      await admin.grantRole({ user: 'schemaAdmin', role: 'admin', kind: 'schema', name });
      await admin.grantRole({ user: 'guest', role: 'reader', kind: 'schema', name });
    },
    files,
    iceberg,
    view,
    policy,
    template,
    lance: (name) => table(name, { format: 'lance' }),
    tableId: async (name) => (await table(name, { format: 'csv', columns: 'id int' })).id,
    dropped: (name) => files(name).then(() => drop(name)),
    locked: (name) => files(name).then(() => admin.acquireLock({ table: `sales.${name}`, leaseMs: 3_600_000 })),
    /** Taken by the caller, if the caller may lock. */
    async lock(name, { client }) {
      await files(name);
      const address = { table: `sales.${name}` };
      return (await (client ?? admin).acquireLock(address)).id;
    },
    /** A ledger row whose files wait to be deleted. */
    async reclaiming(name) {
      await files(name);
      return (await drop(name, { now: true })).locations[0].id;
    },
    /** The same server administrator's token, for the exchange. */
    secret: async () => root.token,
    token: async (name) => (await admin.createToken({ user: name })).id,
    async run(name) {
      await template(name);
      return (await admin.runJob({ template: name })).run.id;
    },
    async schedule(name) {
      await template(name);
      await admin.createSchedule({ name, template: name, cron: '0 0 0 1 1 * 2999' });
    },
    /** A schedule of built-in work on a table of the schema. */
    async tableSchedule(name) {
      await iceberg(name);
      const work = { template: 'builtin-table-update-stats', table: `sales.${name}` };
      await admin.createSchedule({ name, ...work, cron: '0 0 0 1 1 * 2999', paused: true });
    },
    /** A built-in run inside the server. */
    async upkeep(name) {
      await this.schema(name);
      await post(`/iceberg/v1/main/namespaces/${name}/tables`, { name, schema: SCHEMA });
      return (await admin.expireSnapshots({ name: `${name}.${name}` })).run.id;
    },
    async folder(name) {
      mkdirSync(join(lake, name));
      writeFileSync(join(lake, name, 'a.csv'), 'id,name\n1,a\n');
      return join(lake, name);
    },
    mirror: (name) =>
      admin.importTable({ source: SOURCE, name: `sales.${name}`, definition: mirrorAt(join(lake, name)), apply: true }),
    async dataset(name) {
      writeSample('types', join(lake, name));
      return join(lake, name);
    },
    async tableFile(name) {
      await iceberg(name);
      return (await post(`${SALES}/tables/${name}/unregister`, {}))['metadata-location'];
    },
    async viewFile(name) {
      const { metadata } = await view(name);
      mkdirSync(join(lake, name));
      const file = join(lake, name, '00000-view.metadata.json');
      writeFileSync(file, JSON.stringify({ ...metadata, location: join(lake, name) }));
      return file;
    },
    async jobToken(name) {
      const { id } = await table(name, { format: 'csv', columns: 'id int', properties: {} });
      // Its renewal would be a change that no request made.
      vi.useFakeTimers({ toFake: ['setInterval'] });
      return services.tokens.forJob('runner', Number(id), new AbortController().signal).finally(vi.useRealTimers);
    },
  };
}

/** Creates what all rows share, and signs every caller in. */
export async function populate(server) {
  const { admin, root } = server;
  const make = makers(server);
  await admin.alterCatalog({ name: 'main', set: { ...keyed('catalog-key'), 'drop-retention': '1d' } });
  await admin.createMetalake({ name: 'far-lake' });
  await admin.createCatalog({ name: 'far-catalog' });
  await admin.createSchema({ name: 'sales', properties: keyed('schema-key') });
  await admin.createSchema({ name: 'other' });
  for (const kind of ['files', 'lance', 'iceberg', 'view', 'dropped', 'locked']) await make[kind](`known_${kind}`);
  await make.policy('nightly');
  await admin.changeAttachments({ kind: 'table', name: 'sales.known_iceberg', attach: ['nightly'] });
  const callers = {
    stranger: { headers: {} },
    job: { headers: { authorization: `Bearer ${await make.jobToken('of_job')}` } },
    root,
  };
  for (const [name, grants] of Object.entries(USERS)) callers[name] = await server.user(name, ...grants);
  return callers;
}
