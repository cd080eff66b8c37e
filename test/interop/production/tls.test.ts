import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runCli, spawnServer } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { startReceiver } from '../../support/receiver.js';

async function makeCertificate() {
  const folder = await tempFolder();
  const tls = { certFile: join(folder, 'cert.pem'), keyFile: join(folder, 'key.pem') };
  const subject = ['-subj', '/CN=test', '-addext', 'subjectAltName=IP:127.0.0.1'];
  const files = ['-keyout', tls.keyFile, '-out', tls.certFile];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-days', '2', ...subject, ...files], {
    stdio: 'ignore',
  });
  return tls;
}

test('with a certificate, the server speaks TLS and nothing else', async () => {
  const tls = await makeCertificate();
  const { url } = await spawnServer({ tls });
  expect(url).toMatch(/^https:/);

  const list = (at: string, env = {}) => runCli(['catalog', 'list', '--url', at], { env });
  expect((await list(url, { NODE_EXTRA_CA_CERTS: tls.certFile })).stdout).toContain('default.main');
  expect((await list(url)).stderr).toContain('self-signed certificate');
  expect((await list(url.replace('https', 'http'))).code).toBe(1);
  await expect(spawnServer({ tls: { ...tls, keyFile: tls.certFile } })).rejects.toThrow('Cannot use tls.certFile');
});

test('a webhook at an https URL gets events only if its certificate is trusted', async () => {
  const { certFile, keyFile } = await makeCertificate();
  const receiver = await startReceiver({ tls: { cert: readFileSync(certFile), key: readFileSync(keyFile) } });
  const wary = await spawnServer({ webhooks: { w: receiver.settings } });
  await expect.poll(async () => (await wary.client.listReceivers({})).items[0].lastError).toContain('self-signed');
  expect(receiver.requests).toEqual([]);
  await wary.kill();
  await spawnServer(wary.settings, { env: { NODE_EXTRA_CA_CERTS: certFile } });
  await expect.poll(() => receiver.accepted[0]?.type).toBe('lakewarden.metalake.create');
});
