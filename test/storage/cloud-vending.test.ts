// No emulator checks a SAS for a directory or the boundary of a Google token, so these tests check what is issued.
import { createHmac } from 'node:crypto';
import { inspect } from 'node:util';
import { describe, expect, it, vi } from 'vitest';
import { createStorage } from '../../src/storage/create-storage.js';
import { mockGoogleTokens } from './google-mock.js';
import { scriptedServer } from './scripted-server.js';

const HOUR = 3_600_000;

describe('Azure', () => {
  const [root, other] = ['c', 'd'].map((container) => `abfss://${container}@lake.dfs.core.windows.net`);
  const accountKey = Buffer.from('dummy').toString('base64');
  const storeWith = (settings, prefix = root) =>
    createStorage({ stores: { a: { prefixes: [prefix], accountKey, ...settings } } }).stores.at(prefix);
  const vend = (scope, locations, write = false) =>
    storeWith({ sas: { scope, lifetime: HOUR } }).vending.vend('ann', locations, write);
  const fieldsOf = ({ properties }) => Object.fromEntries(new URLSearchParams(properties['adls.sas-token']));

  it('vends nothing unless a scope is chosen', () => {
    expect(storeWith({ sas: { lifetime: HOUR } }).vending).toBeUndefined();
  });

  it.each([
    [false, 'rl'],
    [true, 'racwdl'],
  ])("signs a SAS for the table's directory (write: %s)", async (write, sp) => {
    const vended = await vend('directory', [`${root}/a b/t/data`, `${root}/a b/t`], write);
    const { se, sig, ...fields } = fieldsOf(vended);
    expect(fields).toEqual({ sv: '2020-12-06', spr: 'https', sr: 'd', sdd: '2', sp });
    expect(Date.parse(se)).toBe(vended.expiresAt);
    expect(vended.expiresAt - Date.now()).toBeGreaterThan(HOUR - 120_000);
    // The string to sign of a service SAS, from version 2020-12-06 on.
    const signed = [sp, '', se, '/blob/lake/c/a b/t', '', '', 'https', '2020-12-06', 'd', ...Array(7).fill('')];
    expect(sig).toBe(createHmac('sha256', 'dummy').update(signed.join('\n')).digest('base64'));
    expect(vended.properties['adls.sas-token.lake.dfs.core.windows.net']).toBe(vended.properties['adls.sas-token']);
    expect(JSON.stringify(vended)).not.toContain(accountKey);
  });

  it('never widens a SAS to reach a second location', async () => {
    await expect(vend('directory', [`${root}/t`, `${root}/t2`])).rejects.toThrow('No SAS for one directory');
    await expect(vend('directory', [root])).rejects.toThrow('a whole container');
    await expect(vend('container', [`${root}/t`, `${other}/t`])).rejects.toThrow('No SAS for one container');
    expect(fieldsOf(await vend('container', [`${root}/t`, `${root}/t2`]))).toMatchObject({ sr: 'c', sp: 'rl' });
  });

  it('tells clients of an endpoint only when it is not the usual one', async () => {
    expect(await storeWith({}).clientSettings(root)).toEqual({ 'adls.account-name': 'lake' });
    const government = 'abfss://c@lake.dfs.core.usgovcloudapi.net';
    expect(await storeWith({}, government).clientSettings(government)).toMatchObject({
      'adls.account-host': 'lake.blob.core.usgovcloudapi.net',
    });
  });
});

describe('Google', () => {
  async function open(narrow?) {
    const { settings, exchanges } = await mockGoogleTokens(narrow);
    const { endpoint, requests } = await scriptedServer(['{"kind": "storage#objects"}']);
    const storage = createStorage({ stores: { g: { prefixes: ['gs://b', 'gs://c'], endpoint, ...settings } } });
    const vend = (locations, write = false) => storage.stores.at('gs://b').vending.vend('ann', locations, write);
    return { vend, exchanges, requests, endpoint, settings };
  }

  it.each([
    [false, 'objectViewer'],
    [true, 'objectUser'],
  ])("narrows the server's token to the table's prefixes (write: %s)", async (write, role) => {
    const { vend, exchanges, endpoint } = await open();
    const { properties, expiresAt } = await vend(['gs://b/t', 'gs://c/it\'s ") || true'], write);
    expect(properties).toEqual({
      'gcs.service.host': endpoint,
      'gcs.oauth2.token': 'narrowed',
      'gcs.oauth2.token-expires-at': String(expiresAt),
    });
    expect(expiresAt - Date.now()).toBeLessThanOrEqual(3_000_000);
    const rule = (bucket, prefix) => ({
      availableResource: `//storage.googleapis.com/projects/_/buckets/${bucket}`,
      availablePermissions: [`inRole:roles/storage.${role}`],
      availabilityCondition: {
        expression:
          `resource.name.startsWith("projects/_/buckets/${bucket}/objects/${prefix}") || ` +
          `api.getAttribute("storage.googleapis.com/objectListPrefix", "").startsWith("${prefix}")`,
      },
    });
    expect(exchanges.map(({ options }) => JSON.parse(options))).toEqual([
      { accessBoundary: { accessBoundaryRules: [rule('b', 't/'), rule('c', 'it\'s \\") || true/')] } },
    ]);
  });

  it("gives a token with no lifetime of its own that of the server's", async () => {
    const { vend } = await open(() => [200, { access_token: 'narrowed' }]);
    expect((await vend(['gs://b/t'])).expiresAt - Date.now()).toBeGreaterThan(HOUR - 120_000);
  });

  it("vends neither for a whole bucket nor the server's own token", async () => {
    const { vend } = await open(() => [400, { error: 'invalid_request' }]);
    await expect(vend(['gs://b'])).rejects.toThrow('a whole bucket');
    const error = await vend(['gs://b/t']).catch((error) => error);
    expect(error).toMatchObject({ type: 'unavailable', message: 'Cannot get a token for gs://b/t: invalid_request' });
    expect(inspect(error, { depth: 10 })).not.toContain('subject_token');
  });

  it('signs in with Application Default Credentials when it has no key file', async () => {
    const { settings, endpoint, requests } = await open();
    vi.stubEnv('GOOGLE_APPLICATION_CREDENTIALS', settings.keyFile);
    // Without it, the library would ask gcloud for the project.
    vi.stubEnv('GOOGLE_CLOUD_PROJECT', 'tests');
    await createStorage({ stores: { g: { prefixes: ['gs://b'], endpoint } } }).list('gs://b');
    expect(requests.map(({ headers }) => headers.authorization)).toEqual(['Bearer own']);
  });

  it('names a key file that is missing', async () => {
    const { endpoint } = await open();
    const storage = createStorage({ stores: { g: { prefixes: ['gs://b'], endpoint, keyFile: '/no/key.json' } } });
    await expect(storage.list('gs://b')).rejects.toThrow(/^Cannot list gs:\/\/b: .*\/no\/key\.json/);
  });
});
