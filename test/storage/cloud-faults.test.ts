// What the emulators of Azure and Google never do: fail, and answer as a hierarchical account.
import { Readable } from 'node:stream';
import { inspect } from 'node:util';
import { describe, expect, it } from 'vitest';
import { createStorage } from '../../src/storage/create-storage.js';
import { isDenied } from '../../src/storage/denied.js';
import { scriptedServer } from './scripted-server.js';
import { walked } from './suite.js';

const DATE = new Date('2026-01-02T03:04:05Z');
const reply =
  (status, body = '', headers = {}) =>
  (response) =>
    response.writeHead(status, { 'content-length': Buffer.byteLength(body), etag: '"1"', ...headers }).end(body);
const hang = () => {};
const drop = (response) => response.destroy();
const cutOff = (status) => (response) =>
  response.writeHead(status, { 'content-length': 100, etag: '"1"' }).write('abc', () => response.destroy());

const xml = { 'content-type': 'application/xml' };
const blob = (name, { date = true, more = '', size = 1 } = {}) =>
  `<Blob>${name.startsWith('<') ? name : `<Name>${name}</Name>`}<Properties><Content-Length>${size}</Content-Length>${
    date ? `<Last-Modified>${DATE.toUTCString()}</Last-Modified>` : ''
  }</Properties>${more}</Blob>`;
const blobList = (blobs, token = '') =>
  `<EnumerationResults ContainerName="c"><Blobs>${blobs}</Blobs><NextMarker>${token}</NextMarker></EnumerationResults>`;
const azureRefusal = (status, code) =>
  reply(status, `<Error><Code>${code}</Code><Message>No</Message></Error>`, { ...xml, 'x-ms-error-code': code });
const azure = {
  name: 'Azure',
  root: 'abfss://c@lake.dfs.core.windows.net',
  settings: { sasToken: '?sv=2020-12-06&sig=hunter2' },
  body: (keys, token?, date = true) => blobList(keys.map((key) => blob(key, { date })).join(''), token),
  headers: xml,
  denied: azureRefusal(403, 'AuthorizationPermissionMismatch'),
  signedOut: azureRefusal(403, 'AuthenticationFailed'),
  busy: azureRefusal(503, 'ServerBusy'),
  taken: azureRefusal(409, 'BlobAlreadyExists'),
  noBucket: azureRefusal(404, 'ContainerNotFound'),
};

const googleRefusal = (code, reason, message = 'No') =>
  reply(code, JSON.stringify({ error: { code, message, errors: [{ reason }] } }));
const google = {
  name: 'Google',
  root: 'gs://c',
  settings: { anonymous: true },
  body: (keys, nextPageToken?, date = true) =>
    JSON.stringify({
      kind: 'storage#objects',
      items: keys.map((name) => ({ name, size: '1', updated: date ? DATE : undefined })),
      nextPageToken,
    }),
  headers: { 'content-type': 'application/json' },
  denied: googleRefusal(403, 'forbidden'),
  signedOut: googleRefusal(401, 'authError'),
  busy: googleRefusal(429, 'rateLimitExceeded'),
  taken: googleRefusal(412, 'conditionNotMet'),
  noBucket: googleRefusal(404, 'notFound', 'The specified bucket does not exist.'),
};

async function faultyStore({ root, settings }, answers, timeout = 30_000) {
  const { endpoint, requests } = await scriptedServer(answers);
  const storage = createStorage({ stores: { store: { prefixes: [root], endpoint, timeout, ...settings } } });
  return { storage, requests, endpoint };
}

describe.each([azure, google])('$name', (cloud) => {
  const [t, file] = [`${cloud.root}/t`, `${cloud.root}/t/f`];
  const page = (...content) => reply(200, cloud.body(...content), cloud.headers);
  const open = async (...answers) => (await faultyStore(cloud, answers)).storage;

  it.each([
    ['a later page is refused', [page([], 'next'), cloud.denied]],
    ['a token comes round again', [page([], 'a'), page([], 'b'), page([], 'a')]],
    ['the body is empty', [reply(200, '', cloud.headers)]],
    ['the body is a web page', [reply(200, '<html><body>Sign in</body></html>', { 'content-type': 'text/html' })]],
    ['the body is other JSON', [reply(200, '{}', { 'content-type': 'application/json' })]],
    ['the body ends early', [reply(200, cloud.body(['t/a', 't/b']).slice(0, -50), cloud.headers)]],
    ['a key lies elsewhere', [page(['t2/a'])]],
    ['a key has no date', [page(['t/a'], undefined, false)]],
    ['a proxy answers 404', [reply(404)]],
  ])('a listing throws when %s', async (_name, answers) => {
    const expected = { type: 'unavailable', message: expect.stringContaining(`Cannot list ${t}: `) };
    await expect((await open(...answers)).list(t)).rejects.toMatchObject(expected);
    await expect((await open(...answers)).isEmpty(t)).rejects.toMatchObject(expected);
    await expect(walked(await open(...answers), t)).rejects.toMatchObject(expected);
  });

  it('a listing goes on past empty pages, and after being told to slow down', async () => {
    expect(await walked(await open(page([], 'a'), cloud.busy, page([], 'b'), page(['t/f'])), t)).toEqual([file]);
  });

  it('a write whose reply was lost knows its own file from another', async () => {
    await (await open(drop, cloud.taken, reply(200, 'mine'))).create(file, 'mine');
    const other = await open(drop, cloud.taken, reply(200, 'theirs'));
    await expect(other.create(file, 'mine')).rejects.toMatchObject({ type: 'already-exists' });
  });

  it.each([200, 404])('a download with the status %i that breaks off is a failure', async (status) => {
    await expect((await open(cutOff(status))).read(file)).rejects.toThrow(/^Cannot read (?!.*did not answer)/);
  });

  it('a range that is ignored is cut out of the whole file', async () => {
    expect(String(await (await open(reply(200, '0123456789'))).read(file, { start: 2, end: 5 }))).toBe('234');
  });

  it('a 404 from a proxy does not say that a file is gone', async () => {
    const storage = await open(reply(404));
    await expect(storage.stat(file)).rejects.toMatchObject({ type: 'unavailable' });
    await expect(storage.deleteFiles(t, [file])).rejects.toMatchObject({ type: 'unavailable' });
  });

  it('a redirect does not confirm a deletion', async () => {
    const storage = await open(reply(308, '', { location: '/elsewhere' }));
    await expect(storage.deleteFiles(t, [file])).rejects.toMatchObject({ type: 'unavailable' });
  });

  it('a missing bucket is told from a missing file', async () => {
    const storage = await open(cloud.noBucket);
    await expect(storage.read(file)).rejects.toMatchObject({ subject: { kind: 'bucket' } });
    await expect(storage.deleteFiles(t, [file])).rejects.toMatchObject({ subject: { kind: 'bucket' } });
  });

  it('missing rights are told from credentials that have run out, and no error holds a secret', async () => {
    const storage = await open(cloud.denied, cloud.signedOut, drop);
    const errors = [];
    for (let i = 0; i < 3; i++) errors.push(await storage.deleteFiles(t, [file]).catch((error) => error));
    expect(errors.map((error) => [error.type, isDenied(error)])).toEqual(
      [true, false, false].map((denied) => ['unavailable', denied]),
    );
    expect(inspect(errors, { depth: 10 })).not.toContain('hunter2');
  });

  it('a request has a time limit', async () => {
    const { storage } = await faultyStore(cloud, [hang], 100);
    await expect(storage.list(t)).rejects.toThrow(`${cloud.name} did not answer within 100ms`);
  });

  it('a cancelled deletion hangs up, and is not sent again', async () => {
    const [controller, reason] = [new AbortController(), new Error('lease lost')];
    let hungUp = false;
    const cancel = (response) => {
      response.on('close', () => {
        hungUp = true;
      });
      controller.abort(reason);
    };
    const { storage, requests } = await faultyStore(cloud, [cancel]);
    await expect(storage.deleteFiles(t, [file], { signal: controller.signal })).rejects.toBe(reason);
    await expect.poll(() => hungUp).toBe(true);
    expect(requests).toHaveLength(1);
  });

  it('a claim at another endpoint is a change, unless that is another address of the store', async () => {
    const { storage, endpoint } = await faultyStore(cloud, [hang]);
    const claim = {
      resolved: t,
      root: cloud.root,
      identity: await storage.identify(t, cloud.root),
      mayBeRemade: false,
    };
    const moved = (more) =>
      createStorage({
        stores: { store: { prefixes: [cloud.root], endpoint: `${endpoint}/moved`, ...cloud.settings, ...more } },
      });
    expect(await storage.findChange(claim)).toBeUndefined();
    expect(await moved({}).findChange(claim)).toContain('was claimed at 127.0.0.1');
    expect(await moved({ otherEndpoints: [endpoint] }).findChange(claim)).toBeUndefined();
  });

  it('a location that no store serves is refused without a request', async () => {
    await expect(createStorage().list(t)).rejects.toMatchObject({
      type: 'invalid',
      message: expect.stringContaining('storage.stores'),
    });
  });
});

it('Azure: a name that XML cannot carry is decoded', async () => {
  const listing = blobList(blob('<Name Encoded="true">t%2Fbell%07</Name>'));
  const { storage } = await faultyStore(azure, [reply(200, listing, xml)]);
  expect(await walked(storage, `${azure.root}/t`)).toEqual([`${azure.root}/t/bell\u0007`]);
});

it('Azure: a name is never guessed from a character reference', async () => {
  const { storage } = await faultyStore(azure, [reply(200, blobList(blob('t/a&#13;') + blob('t/a&amp;#13;')), xml)]);
  await expect(walked(storage, `${azure.root}/t`)).rejects.toThrow('can be read in two ways');
});

it("Azure: a hierarchical account's directories go deepest first, and stay if a file has come", async () => {
  const more = '<Metadata><hdi_isfolder>true</hdi_isfolder></Metadata>';
  const listing = blobList(['t/a', 't/a/b'].map((name) => blob(name, { more, size: 0 })).join(''));
  const itself = reply(200, '', { 'last-modified': DATE.toUTCString(), 'x-ms-meta-hdi_isfolder': 'true' });
  const answers = [reply(200, listing, xml), itself, reply(202), azureRefusal(409, 'DirectoryIsNotEmpty')];
  const { storage, requests } = await faultyStore(azure, answers);
  await storage.removeEmptyDirectories(`${azure.root}/t`);
  const deleted = requests.filter(({ method }) => method === 'DELETE').map(({ url }) => url.split('?')[0]);
  expect(deleted).toEqual(['/c/t/a/b', '/c/t/a', '/c/t']);
});

it('Google: an upload whose part is not confirmed is called off', async () => {
  const started = (response, { headers }) => reply(200, '', { location: `http://${headers.host}/upload` })(response);
  const { storage, requests } = await faultyStore(google, [
    started,
    reply(308, '', { range: 'bytes=0-99' }),
    reply(499),
  ]);
  const writing = storage.createFrom('gs://c/f', Readable.from([Buffer.alloc(17_000_000)]));
  await expect(writing).rejects.toThrow('did not confirm the first 16777216 bytes');
  expect(requests.map(({ method }) => method)).toEqual(['POST', 'PUT', 'DELETE']);
});

it('Google: no deletion is sent to the bucket itself', async () => {
  const { storage, requests } = await faultyStore(google, [reply(204)]);
  await expect(storage.deleteFiles('gs://c', ['gs://c/..'])).rejects.toMatchObject({ type: 'invalid' });
  expect(requests).toEqual([]);
});
