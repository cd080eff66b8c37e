import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { hiveHost } from '../../src/server/identify-hive.js';
import { credentialsOf } from '../../src/thrift/token-file.js';
import { runCli } from '../support/cli.js';
import { startSecuredServer } from '../support/secured.js';
import { connectHive, failure, hiveTable, startHiveServer } from './support.js';

async function start(settings = {}) {
  const server = await startSecuredServer({ ...settings, hive: { port: 0, ...settings.hive } });
  const uri = server.services.hive.uri();
  return { ...server, uri, signIn: (token) => connectHive(uri, { credentials: credentialsOf(token) }) };
}

test('a token file signs in on the Hive port and nowhere else, until it is revoked', async () => {
  const { url, root, admin, lake, request, signIn } = await start();
  const file = join(lake, 'etl.token');
  const create = () =>
    runCli(['token', 'create', 'etl', '--hive-file', file], {
      env: { LAKEWARDEN_URL: url, LAKEWARDEN_TOKEN: root.token },
    });
  const { stdout } = await create();
  const [token] = /lw_\w{12}_[\w-]{43}/.exec(readFileSync(file, 'latin1'));
  expect([stdout.includes(file), stdout.includes(token), statSync(file).mode & 0o777]).toEqual([true, false, 0o600]);
  expect((await create()).stderr).toContain('exists already');
  const listed = (await admin.listTokens({})).items.filter(({ user }) => user === 'etl');
  expect(listed).toMatchObject([{ hive: true }]);

  const hive = await signIn(token);
  await hive.set_ugi({ user: 'root' });
  expect(await failure(hive.get_all_databases())).toBe('Meta: etl lacks the role reader on default.main');
  await admin.grantRole({ user: 'etl', role: 'writer', kind: 'schema', name: 'default' });
  await hive.create_table({ table: hiveTable('t') });
  expect((await admin.searchAudit({ table: 't' })).items).toMatchObject([{ user: 'etl' }]);

  expect((await request('GET', '/warden/v1/whoami', undefined, { authorization: `Bearer ${token}` })).status).toBe(401);
  for (const wrong of [root.token, `${token}x`]) expect(await failure(signIn(wrong))).toContain('The token is unknown');
  await admin.revokeToken({ id: listed[0].id });
  expect(await failure(hive.get_all_databases())).toBe('Meta: The token has expired, or has been revoked');
});

test('a token ends with its expiry, also on a connection that is open', async () => {
  const { admin, signIn } = await start();
  const hive = await signIn((await admin.createToken({ user: 'ops', admin: true, hive: true, expiresIn: '1h' })).token);
  expect(await hive.get_all_databases()).toEqual(['default']);
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 3_700_000);
  expect(await failure(hive.get_all_databases())).toContain('The token has expired');
});

test('a client that does not sign in is told how to, and cannot send much', async () => {
  const hive = await connectHive((await start()).uri);
  expect(await failure(hive.get_all_databases())).toMatch(/^Meta: This server needs a sign-in.*--hive-file/);
  expect(await failure(hive.get_databases({ pattern: 'x'.repeat(70_000) }))).toContain('limit of 65536 bytes');
});

test('hive.user lends its roles to clients that cannot sign in, whatever name they claim', async () => {
  const { uri, admin, services, signIn } = await start({ hive: { user: 'trino' } });
  await admin.grantRole({ user: 'trino', role: 'reader', kind: 'catalog', name: 'main' });
  const hive = await connectHive(uri);
  await hive.set_ugi({ user: 'root', groups: ['admins'] });
  expect(await hive.get_all_databases()).toEqual(['default']);
  expect(await failure(hive.create_table({ table: hiveTable('t') }))).toMatch(/^Meta: trino lacks the role writer/);
  const signedIn = await signIn((await admin.createToken({ user: 'ops', admin: true, hive: true })).token);
  await signedIn.create_table({ table: hiveTable('t') });
  expect(hiveHost({ ...services.config, host: '0.0.0.0' })).toBe('127.0.0.1');
});

test("a user's calls are held to the request rate", async () => {
  const hive = await connectHive((await start({ hive: { user: 'trino' }, limits: { requestRate: 2 } })).uri);
  vi.spyOn(performance, 'now').mockReturnValue(1000);
  const outcomes = await Promise.all([1, 2, 3].map(() => failure(hive.get_functions())));
  expect(outcomes).toEqual(['no failure', 'no failure', expect.stringContaining('above the limit of 2 requests')]);
});

test('without authentication, the claimed name serves the audit trail', async () => {
  const { hive, client } = await startHiveServer();
  expect(await hive.set_ugi({ user: 'ana', groups: ['staff'] })).toEqual(['staff']);
  await hive.create_table({ table: hiveTable('t') });
  expect((await client.searchAudit({ table: 't' })).items).toMatchObject([{ user: 'ana' }]);
});
