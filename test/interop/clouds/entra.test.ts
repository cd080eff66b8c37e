import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { spawnServer } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { send } from '../../support/server.js';
import { account, startAzurite } from './emulators.js';

/** Unsigned, which Azurite does not mind. */
function madeUpToken(expiresAt: number): string {
  const id = '00000000-0000-0000-0000-000000000001';
  const claims = { iss: `https://sts.windows.net/${id}/`, aud: 'https://storage.azure.com', oid: id, tid: id };
  const parts = [{ alg: 'none' }, { ...claims, iat: expiresAt - 7200, nbf: expiresAt - 7200, exp: expiresAt }];
  return `${parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.')}.`;
}

test('with no key, the server signs in through the chain and vends a user delegation SAS', async () => {
  const folder = await tempFolder();
  const command =
    'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem';
  execFileSync('openssl', command.split(' '), { cwd: folder, stdio: 'ignore' });
  const tls = { certFile: join(folder, 'cert.pem'), keyFile: join(folder, 'key.pem') };
  const { endpoint, stop } = await startAzurite(tls);
  onTestFinished(stop);
  const statusOf = async (method: string, path: string, more = {}) => {
    const headers = { 'x-ms-version': '2020-12-06', 'x-ms-blob-type': 'BlockBlob', 'content-length': 0, ...more };
    const [response] = await once(
      request(`${endpoint}/${path}`, { method, headers, ca: readFileSync(tls.certFile) }).end(),
      'response',
    );
    return response.resume().statusCode;
  };
  const expires_on = Math.floor(Date.now() / 1000) + 3600;
  const accessToken = madeUpToken(expires_on);
  for (const container of ['tables', 'other']) {
    expect(await statusOf('PUT', `${container}?restype=container`, { authorization: `Bearer ${accessToken}` })).toBe(
      201,
    );
  }

  // Of the chain, only the link that asks Azure's command line is on, and this script answers in its place.
  writeFileSync(join(folder, 'az'), `#!/bin/sh\necho '${JSON.stringify({ accessToken, expires_on })}'`, {
    mode: 0o755,
  });
  const env = {
    AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential',
    PATH: `${folder}:${process.env.PATH}`,
    NODE_EXTRA_CA_CERTS: tls.certFile,
  };
  const root = `abfss://tables@${account}.dfs.core.windows.net`;
  const stores = { lake: { prefixes: [root], endpoint, sas: { scope: 'container' } } };
  const { url } = await spawnServer({ storage: { stores } }, { env });
  const { body, text } = await send(
    `${url}/iceberg/v1/namespaces/default/tables`,
    'POST',
    { name: 't', location: `${root}/t`, schema: { type: 'struct', fields: [] } },
    { 'x-iceberg-access-delegation': 'vended-credentials' },
  );
  const sas = body.config?.['adls.sas-token'];
  expect(sas, text).toContain('skoid=');
  expect(text).not.toContain(accessToken);
  expect(await statusOf('GET', `tables${body['metadata-location'].slice(root.length)}?${sas}`)).toBe(200);
  expect(await statusOf('PUT', `tables/t/file?${sas}`)).toBe(201);
  expect(await statusOf('PUT', `other/t/file?${sas}`)).toBe(403);
});
