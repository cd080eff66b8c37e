import { createHash } from 'node:crypto';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createStorage } from '../../src/storage/create-storage.js';
import { scriptedServer } from './scripted-server.js';
import { walked } from './suite.js';

async function faultyStore(answers, timeout = 30_000) {
  const { endpoint, requests } = await scriptedServer(answers);
  const storage = createStorage({ s3: { endpoint, accessKeyId: 'dummy', secretAccessKey: 'dummy', timeout } });
  onTestFinished(() => storage.close());
  return { storage, requests };
}

const object = (key, size = 1) =>
  `<Contents><Key>${key}</Key><Size>${size}</Size><LastModified>2026-01-02T03:04:05Z</LastModified></Contents>`;
const directory = (prefix) => `<CommonPrefixes><Prefix>${prefix}</Prefix></CommonPrefixes>`;
const page = (content, token?) =>
  `<ListBucketResult><IsTruncated>${token !== undefined}</IsTruncated>${
    token ? `<NextContinuationToken>${token}</NextContinuationToken>` : ''
  }${content}</ListBucketResult>`;
const refusal = (status, code) => (response) =>
  response.writeHead(status).end(`<Error><Code>${code}</Code><Message>No</Message></Error>`);
const deleted = (...keys) => keys.map((key) => `<Deleted><Key>${key}</Key></Deleted>`).join('');
const hang = () => {};

describe('a listing is complete, or it throws', () => {
  it.each([
    ['a later page is refused', [page(object('t/', 0), 'next'), refusal(403, 'AccessDenied')]],
    ['a truncated page has no token', [page(object('t/', 0), '')]],
    ['a token comes round again', [page('', 'a'), page('', 'b'), page('', 'a')]],
    ['the body is empty', ['']],
    ['the body is a web page', ['<html><body>Sign in</body></html>']],
    ['the body ends early', [page(object('t/', 0) + object('t/b')).slice(0, -120)]],
    ['the body ends between two keys', [page(object('t/', 0)).replace('</ListBucketResult>', '')]],
    ['keys that were counted are absent', [page('<KeyCount>2</KeyCount>')]],
    ['a key lies elsewhere', [page(object('t2/a'))]],
    ['a key has no date', [page('<Contents><Key>t/a</Key><Size>1</Size></Contents>')]],
    ['a proxy answers 404', [(response) => response.writeHead(404).end()]],
  ])('when %s', async (_name, answers) => {
    const expected = { type: 'unavailable', message: expect.stringMatching(/^Cannot list s3:\/\/lake\/t: .+$/) };
    await expect((await faultyStore(answers)).storage.list('s3://lake/t')).rejects.toMatchObject(expected);
    const used = page(directory('t/'));
    await expect((await faultyStore([used, ...answers])).storage.isEmpty('s3://lake/t')).rejects.toMatchObject(
      expected,
    );
    await expect(walked((await faultyStore(answers)).storage, 's3://lake/t')).rejects.toMatchObject(expected);
  });

  it('finds a place unused in one request, whatever lies beside it', async () => {
    const { storage, requests } = await faultyStore([page(object('t.csv') + directory('t-old/') + directory('t2/'))]);
    expect([await storage.isEmpty('s3://lake/t'), requests.length]).toEqual([true, 1]);
  });

  it.each([
    ['shows the folder', page(directory('t/'))],
    ['shows a file of that name', page(object('t'))],
    ['ignores the delimiter', page(object('t/f'))],
    ['has more pages', page(directory('t-old/'), 'next')],
    ['is denied', refusal(403, 'AccessDenied')],
  ])('looks inside a place when that request %s', async (_name, answer) => {
    expect(await (await faultyStore([answer, page(object('t/f'))])).storage.isEmpty('s3://lake/t')).toBe(false);
  });

  it.each(['', page('<KeyCount>2</KeyCount>')])('takes no broken answer for an unused place', async (answer) => {
    await expect((await faultyStore([answer])).storage.isEmpty('s3://lake/t')).rejects.toThrow('Cannot list');
  });

  it('goes on past empty pages', async () => {
    const answers = [page('', 'a'), page('', 'b'), page(object('t/f'))];
    expect(await (await faultyStore(answers)).storage.isEmpty('s3://lake/t')).toBe(false);
    expect(await (await faultyStore(answers)).storage.directoryExists('s3://lake/t')).toBe(true);
  });

  it('tries again when it is told to slow down', async () => {
    const { storage } = await faultyStore([refusal(503, 'SlowDown'), page(object('t/f'))]);
    expect(await storage.list('s3://lake/t')).toEqual([{ name: 'f', kind: 'file' }]);
  });
});

describe('keys that only some stores allow', () => {
  it('walks and deletes keys with double slashes as they are spelled', async () => {
    const { storage, requests } = await faultyStore([
      page(object('t//a') + object('t/b//c')),
      `<DeleteResult>${deleted('t//a', 't/b//c')}</DeleteResult>`,
    ]);
    const files = await walked(storage, 's3a://lake/t/');
    expect(files).toEqual(['s3://lake/t//a', 's3://lake/t/b//c']);
    await storage.deleteFiles('s3://lake/t', files);
    const { body, headers } = requests[1];
    expect(body).toContain('<Object><Key>t//a</Key></Object><Object><Key>t/b//c</Key></Object>');
    expect(headers['content-md5']).toBe(createHash('md5').update(body).digest('base64'));
  });

  it('lists no name that would lead back or up, and each directory once', async () => {
    const { storage } = await faultyStore([
      page(['t//', 't/./', 't/../', 't/a/'].map(directory).join(''), 'next'),
      page(directory('t/a/')),
    ]);
    expect(await storage.list('s3://lake/t')).toEqual([{ name: 'a', kind: 'directory' }]);
  });

  it('decodes keys only if the store encoded them', async () => {
    const { storage } = await faultyStore([
      page(`<EncodingType>url</EncodingType>${object('t/a+b%2B')}`),
      page(object('t/a+b%2B')),
    ]);
    expect(await walked(storage, 's3://lake/t')).toEqual(['s3://lake/t/a b+']);
    expect(await walked(storage, 's3://lake/t')).toEqual(['s3://lake/t/a+b%2B']);
  });
});

describe('deleting', () => {
  const files = ['s3://lake/t/a', 's3://lake/t/b'];
  const failed = (code) => `<Error><Key>t/b</Key><Code>${code}</Code><Message>No</Message></Error>`;

  it('finds a failure inside a 200', async () => {
    const { storage } = await faultyStore([`<DeleteResult>${deleted('t/a')}${failed('AccessDenied')}</DeleteResult>`]);
    await expect(storage.deleteFiles('s3://lake/t', files)).rejects.toMatchObject({
      type: 'unavailable',
      message: 'Cannot delete files in s3://lake/t: 1 of 2 failed, such as t/b: No (AccessDenied)',
    });
  });

  it('wants every key confirmed, as deleted or as missing', async () => {
    const { storage } = await faultyStore([
      `<DeleteResult>${deleted('t/a')}${failed('NoSuchKey')}</DeleteResult>`,
      `<DeleteResult>${deleted('t/a')}</DeleteResult>`,
    ]);
    await storage.deleteFiles('s3://lake/t', files);
    await expect(storage.deleteFiles('s3://lake/t', files)).rejects.toThrow('confirmed only 1 of 2');
  });

  it('goes one by one where there is no bulk deletion', async () => {
    const { storage, requests } = await faultyStore([refusal(501, 'NotImplemented'), '']);
    await storage.deleteFiles('s3://lake/t', files);
    const single = requests.filter((request) => request.method === 'DELETE');
    expect(single.map((request) => request.url.split('?')[0]).sort()).toEqual(['/lake/t/a', '/lake/t/b']);
  });

  it('sends nothing for a key that is inside in only one reading, or for the bucket', async () => {
    const { storage, requests } = await faultyStore(['']);
    for (const file of ['s3://lake/u/../t/a', 's3://lake//t/a', 's3://lake/t/../u', '/lake/t/a']) {
      await expect(storage.deleteFiles('s3://lake/t', [file])).rejects.toThrow('lies outside');
    }
    await expect(storage.deleteFiles('s3://lake', ['s3://lake/'])).rejects.toThrow('lies outside');
    expect(requests).toEqual([]);
  });
});

describe('reading and writing', () => {
  const half = (response) => response.writeHead(200, { 'content-length': 10 }).write('01234');

  it.each([
    ['never answers', hang],
    ['stalls in the body', half],
  ])('gives up on a store that %s', async (_name, answer) => {
    const { storage } = await faultyStore([answer], 200);
    await expect(storage.read('s3://lake/f')).rejects.toMatchObject({
      type: 'unavailable',
      message: 'Cannot read s3://lake/f: S3 did not answer within 200ms',
    });
  });

  it('stops waiting when it is cancelled', async () => {
    const controller = new AbortController();
    const { storage } = await faultyStore([() => controller.abort(new Error('stopping'))]);
    await expect(storage.list('s3://lake/t', controller)).rejects.toThrow(/^stopping$/);
  });

  it('never returns half a file', async () => {
    const cut = (response) =>
      response.writeHead(200, { 'content-length': 10 }).write('01234', () => response.destroy());
    const { storage } = await faultyStore([cut]);
    await expect(storage.read('s3://lake/f')).rejects.toMatchObject({ type: 'unavailable' });
  });

  it('cuts the range out itself if the store ignores it', async () => {
    const { storage } = await faultyStore(['0123456789']);
    expect(String(await storage.read('s3://lake/f', { start: 2, end: 5 }))).toBe('234');
  });

  it('does not take a refusal for a missing file', async () => {
    const { storage } = await faultyStore([refusal(403, 'AccessDenied')]);
    await expect(storage.stat('s3://lake/f')).rejects.toThrow('Cannot read s3://lake/f: S3 answered with status 403');
  });

  it('knows its own file when the reply to a write was lost', async () => {
    const answers = [(response) => response.destroy(), refusal(412, 'PreconditionFailed'), 'mine'];
    await (await faultyStore(answers)).storage.create('s3://lake/f', 'mine');
    const { storage } = await faultyStore(answers);
    await expect(storage.create('s3://lake/f', 'other')).rejects.toMatchObject({ type: 'already-exists' });
  });
});

it('refuses settings that cannot work', () => {
  expect(() => createStorage({ s3: { accessKeyId: 'dummy' } })).toThrow('both an access key id and a secret');
  expect(() => createStorage({ s3: { endpoint: 'localhost:9000' } })).toThrow('must be an http:// or https:// URL');
});
