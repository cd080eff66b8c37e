import { once } from 'node:events';
import { createServer } from 'node:http';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { expect, onTestFinished, test } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { loadConfig } from '../../src/server/load-config.js';
import { startSecuredServer } from '../support/secured.js';

async function start(settings = {}) {
  const { publicKey, privateKey } = await generateKeyPair('ES256');
  const keys = [{ ...(await exportJWK(publicKey)), kid: 'one' }];
  const state = { up: true };
  const provider = createServer(({ url }, response) => {
    response
      .writeHead(state.up ? 200 : 500)
      .end(JSON.stringify(url === '/keys' ? { keys } : { issuer, jwks_uri: `${issuer}/keys` }));
  });
  await once(provider.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void provider.close());
  const issuer = `http://127.0.0.1:${provider.address().port}`;
  const server = await startSecuredServer({
    auth: { oidc: { issuer, audience: 'lakewarden', admins: ['group:platform'], ...settings } },
  });
  const claims = { iss: issuer, aud: 'lakewarden', sub: 'ada', exp: Math.floor(Date.now() / 1000) + 600 };
  const sign = (changes = {}, key = privateKey, alg = 'ES256') =>
    new SignJWT({ ...claims, ...changes }).setProtectedHeader({ alg, kid: 'one' }).sign(key);
  return { ...server, state, claims, keys, sign, as: (token: string) => createClient({ url: server.url, token }) };
}

test('a signed token stands for its user and its groups', async () => {
  const { admin, as, sign } = await start();
  await admin.grantRole({ user: 'group:analysts', role: 'reader', kind: 'catalog', name: 'main' });
  expect((await as(await sign()).listMetalakes({})).items).toEqual([]);
  expect((await as(await sign({ groups: ['analysts'] })).listCatalogs({})).items).toHaveLength(1);
  expect(await as(await sign({ groups: 'platform' })).whoAmI({})).toMatchObject({ user: 'ada', admin: true });
});

test("a schedule runs with the roles that its owner's groups have at the time", async () => {
  const { admin, as, sign } = await start();
  const grant = { user: 'group:analysts', role: 'job-runner', kind: 'metalake', name: 'default' };
  await admin.grantRole(grant);
  await admin.registerTemplate({ template: { jobType: 'shell', name: 't', executable: 'true' } });
  for (const name of ['analysts', 'platform']) {
    await as(await sign({ groups: [name] })).createSchedule({ name, template: 't', cron: '0 0 0 1 1 * 2999' });
    expect((await admin.runSchedule({ name })).run.createdBy).toBe('ada');
  }
  await admin.revokeRole(grant);
  expect((await admin.getSchedule({ name: 'analysts' })).problem).toMatch(/^ada lacks the role/);
});

test('an access token may name its audience in another claim', async () => {
  const { as, sign } = await start({ audienceClaim: 'client_id' });
  expect((await as(await sign({ aud: undefined, client_id: 'lakewarden' })).whoAmI({})).user).toBe('ada');
  await expect(as(await sign({ client_id: 'another' })).whoAmI({})).rejects.toThrow('names another audience');
  await expect(as(await sign()).whoAmI({})).rejects.toThrow("has no claim 'client_id'");
});

test.each([
  ['realm_access.roles', { realm_access: { roles: ['platform'] } }],
  ['resource_access.lake.example.roles', { resource_access: { lake: {}, 'lake.example': { roles: ['platform'] } } }],
  ['https://lake.example/groups', { 'https://lake.example/groups': ['platform'] }],
])('groups are found in %s', async (groupsClaim, claims) => {
  const { as, sign } = await start({ groupsClaim });
  expect(await as(await sign(claims)).whoAmI({})).toMatchObject({ groups: ['platform'], admin: true });
  expect(await as(await sign({ groups: ['platform'], realm_access: null })).whoAmI({})).toMatchObject({ admin: false });
});

test('any other token is refused', async () => {
  const { as, sign, claims, keys } = await start();
  const tokens = [
    await sign({ exp: 1 }),
    await sign({ exp: undefined }),
    await sign({ aud: 'another' }),
    await sign({ aud: ['another'] }),
    await sign({ aud: undefined, client_id: 'lakewarden' }),
    await sign({ iss: 'http://127.0.0.1:1' }),
    await sign({ sub: undefined }),
    await sign({ sub: 'group:platform' }),
    await sign({ sub: 'lakewarden' }),
    await sign({}, (await generateKeyPair('ES256')).privateKey),
    await sign({}, Buffer.from(JSON.stringify(keys[0])), 'HS256'),
    new UnsecuredJWT(claims).encode(),
    'not.a.token',
  ];
  for (const token of tokens) await expect(as(token).whoAmI({})).rejects.toMatchObject({ type: 'unauthenticated' });
});

test("an issuer that is down is not the caller's fault, and is asked again", async () => {
  const { as, sign, state } = await start();
  state.up = false;
  await expect(as(await sign()).whoAmI({})).rejects.toMatchObject({ type: 'unavailable' });
  state.up = true;
  expect((await as(await sign()).whoAmI({})).user).toBe('ada');
});

test.each([
  [{ enabled: true, oidc: { issuer: 'https://id.example' } }, 'both an issuer and an audience'],
  [{ oidc: { issuer: 'https://id.example', audience: 'a' } }, 'unless auth.enabled'],
  [{ enabled: true, oidc: { issuer: 'http://id.example', audience: 'a' } }, 'must be an https URL'],
])('the settings %j are refused', async (auth, cause) => {
  await expect(loadConfig({ overrides: { auth } })).rejects.toThrow(cause);
});
