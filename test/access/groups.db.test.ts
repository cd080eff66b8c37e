import { expect, test } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { credentialsOf } from '../../src/thrift/token-file.js';
import { connectHive } from '../hive/support.js';
import { runCli } from '../support/cli.js';
import { startSecuredServer } from '../support/secured.js';

test("a token carries its groups' roles, into its sessions and onto the Hive port", async () => {
  const { admin, url, request, services } = await startSecuredServer({ hive: { port: 0 } });
  const grant = { user: 'group:analysts', role: 'reader', kind: 'schema', name: 'default' };
  await admin.grantRole(grant);
  const schemas = async (token) => (await createClient({ url, token }).listMetalakes({})).items.length;
  const { token } = await admin.createToken({ user: 'ada', groups: ['others', 'analysts'] });
  const form = `grant_type=client_credentials&client_id=any&client_secret=${token}`;
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const session = (await request('POST', '/iceberg/v1/oauth/tokens', form, headers)).body.access_token;
  const alone = (await admin.createToken({ user: 'ada' })).token;
  expect([await schemas(token), await schemas(session), await schemas(alone)]).toEqual([1, 1, 0]);
  expect((await createClient({ url, token }).listGrants({})).items).toMatchObject([{ user: 'group:analysts' }]);

  const forHive = await admin.createToken({ user: 'ada', groups: ['analysts'], hive: true });
  const hive = await connectHive(services.hive.uri(), { credentials: credentialsOf(forHive.token) });
  expect(await hive.get_all_databases()).toEqual(['default']);

  await admin.revokeRole(grant);
  expect([await schemas(token), await schemas(session)]).toEqual([0, 0]);
  await expect(hive.get_all_databases()).rejects.toThrow('lacks the role');
});

test("a schedule has a token's groups until no token of its owner names them", async () => {
  const { admin, url } = await startSecuredServer();
  await admin.grantRole({ user: 'group:ops', role: 'job-runner', kind: 'metalake', name: 'default' });
  await admin.registerTemplate({ template: { jobType: 'shell', name: 't', executable: 'true' } });
  const first = await admin.createToken({ user: 'ada', groups: ['ops'] });
  await createClient({ url, token: first.token }).createSchedule({
    name: 's',
    template: 't',
    cron: '0 0 0 1 1 * 2999',
  });
  const problem = async () => (await admin.getSchedule({ name: 's' })).problem;
  const next = await admin.createToken({ user: 'ada', groups: ['ops'] });
  await admin.revokeToken({ id: first.id });
  expect(await problem()).toBeUndefined();
  await admin.createToken({ user: 'ada', groups: ['others'] });
  await admin.revokeToken({ id: next.id });
  expect(await problem()).toMatch(/^ada lacks the role/);
});

test('the command gives a token groups, and shows them', async () => {
  const { url, root } = await startSecuredServer();
  const cli = async (token, line) =>
    (await runCli(line.split(' '), { env: { LAKEWARDEN_URL: url, LAKEWARDEN_TOKEN: token } })).stdout.trim();
  const token = await cli(root.token, 'token create etl --group a --group b --group a');
  expect(await cli(token, 'whoami')).toBe('etl (in group:a, group:b)');
  expect(await cli(root.token, 'token list')).toMatch(/etl .* a,b/);
});

test.each([
  [[' '], 'must not be blank'],
  [['group:a'], "without 'group:'"],
  [Array.from({ length: 101 }, (_, i) => `g${i}`), 'at most 100 groups'],
])('bad groups are refused (%#)', async (groups, cause) => {
  const { admin } = await startSecuredServer();
  await expect(admin.createToken({ user: 'ada', groups })).rejects.toThrow(cause);
});
