// Azurite and fake-gcs-server on loopback, each with a client that does not go through the code under test.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { BlobServiceClient, StorageSharedKeyCredential } from '@azure/storage-blob';
import { installed, nodeModules } from '../../support/interop.js';

export const account = 'lake';
export const accountKey = Buffer.from('a key for tests only').toString('base64');

const newName = () => `test-${randomUUID().slice(0, 13)}`;

/** Resolves with the first group of `ready`, once the program has printed that. */
function start(command: string, args: string[], ready: RegExp, env = {}) {
  const child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'exit');
  const stop = async () => void (child.kill('SIGKILL') && (await exited));
  return new Promise<{ found: string; stop: typeof stop }>((resolve, reject) => {
    let output = '';
    const read = (text) => {
      output = (output + text).slice(-4000);
      const match = ready.exec(output);
      if (match) resolve({ found: match[1], stop });
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    exited.then(() => reject(new Error(`${command} ended: ${output}`)), reject);
  });
}

/** With a certificate it serves HTTPS, and takes any Entra ID token whose issuer, audience and dates are right. */
export async function startAzurite(tls?: { certFile: string; keyFile: string }) {
  const args = [
    join(nodeModules('clouds'), 'azurite/dist/src/blob/main.js'),
    ...'--blobHost 127.0.0.1 --blobPort 0 --inMemoryPersistence --disableTelemetry --silent'.split(' '),
    // The SDK speaks a newer version of the API than Azurite knows.
    '--skipApiVersionCheck',
    ...(tls ? ['--oauth', 'basic', '--cert', tls.certFile, '--key', tls.keyFile] : []),
  ];
  const env = { AZURITE_ACCOUNTS: `${account}:${accountKey}` };
  const { found, stop } = await start(process.execPath, args, /listens on (http\S+)\s/, env);
  const endpoint = `${found}/${account}`;
  const service = new BlobServiceClient(endpoint, new StorageSharedKeyCredential(account, accountKey));
  return {
    endpoint,
    stop,
    async newBucket() {
      const container = service.getContainerClient(newName());
      await container.create();
      const root = `abfss://${container.containerName}@${account}.dfs.core.windows.net`;
      return {
        root,
        store: { prefixes: [root], endpoint, accountKey },
        put: (key: string, content: string | Buffer = 'x', metadata?) =>
          container.getBlockBlobClient(key).upload(Buffer.from(content), Buffer.byteLength(content), { metadata }),
        async keys() {
          const keys = [];
          for await (const { name } of container.listBlobsFlat()) keys.push(name);
          return keys;
        },
      };
    },
  };
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

export async function startFakeGcs() {
  // It must be told its own address, for the links in its answers.
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const args = `-scheme http -host 127.0.0.1 -port ${port} -backend memory -public-host 127.0.0.1:${port} -external-url ${endpoint}`;
  const { stop } = await start(join(installed('clouds', 'go'), 'fake-gcs-server'), args.split(' '), /(server started)/);
  const call = async (path: string, body?: string | Buffer) => {
    const response = await fetch(endpoint + path, { method: body === undefined ? 'GET' : 'POST', body });
    if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
    return response.json();
  };
  return {
    endpoint,
    stop,
    async newBucket() {
      const name = newName();
      await call('/storage/v1/b', JSON.stringify({ name }));
      return {
        root: `gs://${name}`,
        store: { prefixes: [`gs://${name}`], endpoint, anonymous: true },
        put: (key: string, content: string | Buffer = 'x') =>
          call(`/upload/storage/v1/b/${name}/o?uploadType=media&name=${encodeURIComponent(key)}`, content),
        keys: async () => ((await call(`/storage/v1/b/${name}/o`)).items ?? []).map((object) => object.name),
      };
    },
  };
}
