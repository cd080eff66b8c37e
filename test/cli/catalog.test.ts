import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { allPages } from '../../src/client/pages.js';
import { put } from '../catalog/fixture.js';
import { runCli } from '../support/cli.js';
import { startTestServer } from '../support/server.js';

async function start() {
  const server = await startTestServer();
  const ok = async (...args: string[]) => {
    const { code, stdout, stderr } = await runCli(args, { env: { LAKEWARDEN_URL: server.url }, cwd: server.lake });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout;
  };
  return { ...server, ok };
}

test("a table's life, from create to reclaim", async () => {
  const { ok, lake } = await start();
  await ok('catalog', 'create', 'sales', '--location', 'relative', '--retention', '2h');
  await ok('schema', 'create', 'sales.eu');
  const location = `${lake}/relative/eu/orders/`;
  const created = await ok(
    'table',
    'create',
    'sales.eu.orders',
    '--columns',
    'id bigint not null, dt date',
    '--partition-by',
    'dt',
  );
  expect(created).toContain(location);
  const file = put(location);
  expect(await ok('table', 'show', 'sales.eu.orders')).toMatch(
    /\(owned\)\nPartitioned by: +dt\n.*\nid +long not null/s,
  );

  expect(await ok('table', 'drop', 'sales.eu.orders')).toMatch(
    /will be deleted at 20.*within 2h\.\n.*table undrop default.sales.eu.orders/,
  );
  expect(await ok('table', 'list', '--dropped')).toMatch(/default.sales.eu.orders +parquet +anonymous +20/);
  expect(await ok('location', 'show', 'relative/eu/orders')).toMatch(
    /State: +restorable.*Phase: +delete.*Next try: +20/s,
  );
  await ok('table', 'undrop', 'sales.eu.orders', '--as', 'back');
  expect(JSON.parse(await ok('--json', 'table', 'list'))).toMatchObject([{ name: 'default.sales.eu.back', location }]);

  expect(await ok('table', 'drop', 'sales.eu.back', '--keep-files')).toContain('are kept, as asked');
  expect(await ok('location', 'check')).toMatch(/kept +\S+ +4 B in 1 file/);
  await ok('location', 'reclaim', 'sales.eu.back');
  await expect.poll(() => existsSync(file)).toBe(false);
});

test('a failure exits 1 and bad usage 2, with advice and no stack', async () => {
  const { cli, stop } = await start();
  for (const [args, code, message] of [
    [['table', 'show', 'missing'], 1, 'error: Table default.main.default.missing does not exist\n'],
    [['catalog', 'drop', 'main'], 1, 'holds the schema default. Add --cascade'],
    [['table', 'create', 'nowhere.t'], 1, 'Create that first, with `lakewarden schema create`'],
    [['table', 'create', 't', '-p', 'external=yes'], 1, "must be true or false, not 'yes'"],
    [['catalog', 'create', 'c', '-p', 'drop_retention=1h'], 1, 'Did you mean drop-retention?'],
    [['table', 'drop'], 2, "missing required argument 'name'"],
    [['table', 'drop', 't', '--purge', '--keep-files'], 2, 'cannot be used with'],
    [['tabel', 'list'], 2, 'Did you mean table?'],
    [['schema', 'create', 's', '-p', 'novalue'], 2, 'must be written key=value'],
  ]) {
    const result = await cli(...args);
    expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(message) });
    expect(result.stderr).not.toMatch(/^\s+at /m);
  }
  await stop();
  expect(await cli('table', 'list')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Start it with `lakewarden serve`'),
  });
});

test("other people's text cannot steer the terminal", async () => {
  const { client, ok } = await start();
  await client.createSchema({ name: 's', comment: 'a\u001b[2Jb' });
  expect(await ok('schema', 'list')).toContain('a\\x1b[2Jb');
});

test('tables are listed in pages across schemas', async () => {
  const { client } = await start();
  await client.createSchema({ name: 'default:inner' });
  const names = ['default.A_b', 'default.axb', 'default.c', 'default:inner.a_B'];
  for (const name of names) await client.createTable({ name, format: 'parquet', columns: 'id long' });
  const all = await allPages((pageToken) => client.listTables({ limit: 1, pageToken }));
  expect(all.map(({ name }) => name)).toEqual(names.map((name) => `default.main.${name}`));
});

test('every list is an array in JSON', async () => {
  const { ok } = await start();
  await ok('table', 'create', 't', '--columns', 'id int, k int', '--partition-by', 'k');
  const nouns = ['catalog', 'table', 'location', 'lock', 'template', 'job', 'policy', 'token', 'role', 'audit'];
  const others = ['partition list t', 'policy plan', 'location check'];
  for (const command of [...nouns.map((noun) => `${noun} list`), ...others]) {
    expect(JSON.parse(await ok(...command.split(' '), '--json')), command).toBeInstanceOf(Array);
  }
});

test('a type in --partition-by is refused, not ignored', async () => {
  const { cli } = await start();
  const { code, stderr } = await cli('table', 'create', 't', '--columns', 'id int, k int', '--partition-by', 'k date');
  expect([code, stderr]).toEqual([1, expect.stringContaining("the partition key 'k' among the columns")]);
});

test('a location is found by the name of a table that looks like an id', async () => {
  const { ok } = await start();
  await ok('table', 'create', '202601', '--columns', 'id int');
  const { id } = JSON.parse(await ok('location', 'show', '202601', '--json'));
  expect(await ok('location', 'show', id.slice(0, 8))).toMatch(/Table: +default.main.default.202601/);
});

test('--since reads a time in UTC, as --older-than does, wherever the user is', async () => {
  const { url, cli, client } = await start();
  await client.createTable({ name: 't', format: 'csv', columns: 'id int' });
  const inHours = (hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(0, 16).replace('T', ' ');
  const env = { LAKEWARDEN_URL: url, TZ: 'Asia/Tokyo' };
  const since = async (time) => (await runCli(['audit', 'list', '--since', time], { env })).stdout;
  expect(await since(inHours(-1))).toContain('table.create');
  expect(await since(inHours(1))).not.toContain('table.create');
  expect((await cli('audit', 'list', '--since', '2026-02-31')).stderr).toContain('or a time such as');
});

test('a full name keeps its metalake beside --metalake', async () => {
  const { ok, client } = await start();
  await client.createMetalake({ name: 'other' });
  await client.createCatalog({ name: 'other.main' });
  for (const metalake of ['default', 'other'])
    await client.createPolicy({ metalake, name: 'p', type: 'expiry', enabled: false });
  const attach = (catalog) => ok('policy', 'attach', 'p', '--metalake', 'other', '--catalog', catalog);
  expect(await attach('main')).toContain('catalog other.main: p');
  expect(await attach('default.main')).toContain('catalog default.main: p');
});
