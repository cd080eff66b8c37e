import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/server/load-config.js';
import { createStorage } from '../../src/storage/create-storage.js';
import { tempFolder } from '../support/database.js';

const at = (port, ...prefixes) => ({ prefixes, endpoint: `http://127.0.0.1:${port}` });
const azure = 'abfss://c@lake.dfs.core.windows.net';
const s3 = { endpoint: 'http://127.0.0.1:9000' };

test('a location belongs to the store with the longest prefix that holds it, in any spelling', () => {
  const { stores } = createStorage({ stores: { a: at(9001, 's3://b', 's3://c/x/'), b: at(9002, 's3a://B/team') } });
  const locations = ['s3://b', 's3a://b/team/t', 's3://b/team2', 's3://b/team/../t', 's3n://C/x', 's3://c/xy', '/b'];
  expect(locations.map((location) => stores.at(location).name)).toEqual(['a', 'b', 'a', 'a', 'a', 's3', 'file']);
});

test("a location that holds another store's prefix is not claimed, and one claimed earlier is not deleted", async () => {
  const storage = createStorage({ s3, stores: { team: at(9000, 's3://b/t/team') } });
  const split = "s3://b/t holds s3://b/t/team, which belongs to the store 'team'";
  await expect(storage.identify('s3://b/t', 's3://b')).rejects.toThrow(split);
  for (const identity of ['127.0.0.1:9000', null]) {
    expect(await storage.findChange({ resolved: 's3://b/t', root: 's3://b', identity })).toBe(split);
  }
});

test('a claim of release 0.1.0 was made in the default store', async () => {
  const claim = { resolved: 's3://b/t', root: 's3://b', identity: null };
  const changeUnder = (stores) => createStorage({ s3, stores }).findChange(claim);
  expect(await changeUnder({})).toBeUndefined();
  expect(await changeUnder({ same: at(9000, 's3://b') })).toBeUndefined();
  expect(await changeUnder({ other: at(9001, 's3://b') })).toMatch(/claimed at 127.0.0.1:9000, but .* 127.0.0.1:9001/);
});

test('clients get no default endpoint when it would hide a store on AWS', () => {
  const defaults = (stores) => createStorage({ s3, stores }).stores.clientDefaults['s3.endpoint'];
  expect([defaults({ a: at(9001, 's3://b') }), defaults({ a: { prefixes: ['s3://b'] } })]).toEqual([
    s3.endpoint,
    undefined,
  ]);
});

test.each([
  [{ a: {} }, /a\.prefixes/],
  [{ a: at(1, '/data') }, /local folders need no store/],
  [{ a: at(1, 's3://b', 'gs://b') }, /must have one scheme/],
  [{ a: at(1, 'hdfs://b') }, /unknown storage scheme 'hdfs'/],
  [{ a: at(1, 's3://b/x'), b: at(2, 's3a://b/x/') }, /s3:\/\/b\/x is also a prefix of the store 'a'/],
  [{ s3: at(1, 's3://b') }, /the name is taken/],
  [{ a: { ...at(1, 's3://b'), accessKeyId: 'key' } }, /both an accessKeyId and a secretAccessKey/],
  [{ a: { ...at(1, 'gs://b'), accountKey: 'a2V5' } }, /accountKey is a setting for abfss:\/\/ prefixes/],
  [{ a: { ...at(1, azure), sts: { roleArn: 'arn' } } }, /sts is a setting for s3:\/\/ prefixes/],
  [{ a: at(1, azure, azure.replace('lake', 'pond')) }, /must lie in one Azure account/],
  [{ a: { ...at(1, azure), accountKey: 'not base64!' } }, /in base64/],
  [{ a: { ...at(1, azure), sasToken: 'sig=x', sas: { scope: 'directory' } } }, /a sasToken cannot sign/],
  [{ a: { ...at(1, 'gs://b'), anonymous: true, downscoping: { enabled: true } } }, /an anonymous store/],
  [{ a: { ...at(1, azure), remoteSigning: true } }, /remoteSigning is a setting for s3:/],
  [{ a: { ...at(1, azure), secretAccessKey: 'key' } }, /configuration: storage.stores.a: secretAccessKey is a [^;]*$/],
  [{ a: { ...at(1, 's3://b'), sts: { endpoint: 'http://127.0.0.1:1' } } }, /sts vends nothing without a roleArn/],
  [{ a: at(1, 's3://b/*') }, /no wildcard here/],
  [{ a: { prefixes: ['s3://b'], endpoint: 'localhost:9000' } }, /endpoint: expected a URL that starts with http:/],
  [{ a: { ...at(1, 's3://b'), accessKeyId: 'key', secretAccessKey: 1234 } }, /secretAccessKey: .* in quotes/],
  [{ a: { ...at(1, 's3://b'), accessKeyId: 'key', secretAccessKey: `\${SECRET}` } }, /variables are not expanded/],
])('stores that cannot be right are refused at the start (%#)', async (stores, message) => {
  await expect(loadConfig({ overrides: { storage: { stores } } })).rejects.toThrow(message);
});

test('a root that is no location is refused by the name of its setting', async () => {
  const overrides = { storage: { roots: ['s3://lake', 'lake/tables'] } };
  await expect(loadConfig({ overrides })).rejects.toThrow(/storage\.roots\[1\]: The location 'lake\/tables' must be/);
});

test("a store's keyFile is found beside the configuration, wherever the server starts", async () => {
  const folder = await tempFolder();
  const file = join(folder, 'lakewarden.yaml');
  writeFileSync(file, 'storage: { stores: { g: { prefixes: [gs://b], key-file: key.json } } }');
  expect((await loadConfig({ file })).config.storage.stores.g.keyFile).toBe(join(folder, 'key.json'));
});
