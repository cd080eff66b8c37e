// Sends to MinIO what the server has signed, as it was shown and as it was not.
import { createHash } from 'node:crypto';
import { GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { expect, test } from 'vitest';
import { finishStaged } from '../../iceberg/samples.js';
import { outcome, startGuardedLake } from '../../iceberg/support.js';
import { createBucket, listKeys, s3Client, s3Settings } from '../../support/interop.js';

const ASK = { 'x-iceberg-access-delegation': 'vended-credentials, remote-signing' };
const THEIRS = 'db/orders_v2/f';

async function start() {
  const bucket = await createBucket();
  const root = `s3://${bucket}`;
  const lake = await startGuardedLake({ s3: { ...s3Settings(), remoteSigning: true }, roots: [root] }, root);
  const [writer, reader] = [await lake.clientWith('writer'), await lake.clientWith('reader')];
  await writer.create('orders');
  await writer.create('orders_v2');
  await s3Client().send(new PutObjectCommand({ Bucket: bucket, Key: THEIRS, Body: 'theirs' }));
  const ask = (client, method, path, { headers = {}, at = '/tables/orders/sign', ...more } = {}) => {
    const lists = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value]]));
    const uri = `${s3Settings().endpoint}/${bucket}${path}`;
    return client.db('POST', at, { method, uri, region: 'us-east-1', headers: lists, ...more });
  };
  /** `changed` is what reaches the store in place of what was signed. */
  const send = async (method, path, request = {}, changed = {}) => {
    const signed = await writer.ok(ask(writer, method, path, request));
    const headers = { ...signed.headers, ...changed.headers };
    const reply = await fetch(signed.uri, { method, headers, body: changed.body ?? request.body });
    return { status: reply.status, text: await reply.text() };
  };
  const read = async (Key) =>
    (await s3Client().send(new GetObjectCommand({ Bucket: bucket, Key }))).Body.transformToString();
  const files = async () => (await listKeys(bucket)).filter((key) => !key.includes('/metadata/'));
  return { ...lake, bucket, writer, reader, ask, send, read, files };
}

const deletion = (key) => `<Delete><Object><Key>${key}</Key></Object></Delete>`;
const md5Of = (text) => createHash('md5').update(text).digest('base64');

test('the store accepts what is signed: odd keys, copies, parts, listings and deletions', async () => {
  const { bucket, send, read, files } = await start();
  const odd = "db/orders/k=a%2Fb/é +'(*)&;";
  const path = `/${encodeURI(odd)}`;
  expect((await send('PUT', path, { body: 'ours' })).status).toBe(200);
  expect(await read(odd)).toBe('ours');
  expect(await send('GET', path, {}, { headers: { range: 'bytes=1-2' } })).toEqual({ status: 206, text: 'ur' });

  const headers = { 'x-amz-copy-source': `${bucket}/${encodeURIComponent(odd)}` };
  await send('PUT', '/db/orders/copy', { headers });
  const [, id] = /<UploadId>(.*)<\/UploadId>/.exec((await send('POST', '/db/orders/parts?uploads')).text);
  const part = await send('PUT', `/db/orders/parts?partNumber=1&uploadId=${id}`, { headers });
  const [tag] = /<ETag>.*<\/ETag>/.exec(part.text);
  const body = `<CompleteMultipartUpload><Part><PartNumber>1</PartNumber>${tag}</Part></CompleteMultipartUpload>`;
  await send('POST', `/db/orders/parts?uploadId=${id}`, { body });
  expect([await read('db/orders/copy'), await read('db/orders/parts')]).toEqual(['ours', 'ours']);
  expect((await send('GET', '?list-type=2&prefix=db/orders/co')).text).toContain('<Key>db/orders/copy</Key>');

  await send('DELETE', path);
  await send('POST', '?delete', {
    body: deletion('db/orders/copy'),
    headers: { 'Content-MD5': md5Of(deletion('db/orders/copy')) },
  });
  expect(await files()).toEqual(['db/orders/parts', THEIRS]);
});

test('a request that is changed after it was signed does not reach the neighbour', async () => {
  const { bucket, send, read, files } = await start();
  const copy = { headers: { 'x-amz-copy-source': `/${bucket}/${THEIRS}` } };
  const [, id] = /<UploadId>(.*)<\/UploadId>/.exec((await send('POST', '/db/orders/parts?uploads')).text);
  const [shown, sent] = [deletion('db/orders/abcd'), deletion(THEIRS)];
  const replies = [
    await send('PUT', '/db/orders/copy', {}, copy),
    await send('PUT', `/db/orders/parts?partNumber=1&uploadId=${id}`, {}, copy),
    await send('PUT', '/db/orders/tar', {}, { headers: { 'x-amz-meta-snowball-auto-extract': 'true' } }),
    await send('POST', '?delete', { body: shown }, { body: sent, headers: { 'content-md5': md5Of(sent) } }),
  ];
  expect(replies.map(({ text }) => /<Code>(\w+)/.exec(text)?.[1])).toEqual([
    'PreconditionFailed',
    'PreconditionFailed',
    'SignatureDoesNotMatch',
    'AccessDenied',
  ]);
  expect([await files(), await read(THEIRS)]).toEqual([[THEIRS], 'theirs']);
});

test("signing follows the caller's role and the table's life, from its staged create to its drop", async () => {
  const { bucket, writer, reader, ask, clientWith } = await start();
  const properties = { 'write.data.path': `s3://${bucket}/data` };
  const staged = await writer.ok(writer.tryCreate('new', { 'stage-create': true, properties }, ASK));
  const at = staged.config['s3.signer.endpoint'].replace('v1/default.lake/namespaces/db', '');
  const statuses = async (client, method, request) => {
    const replies = ['/db/new/f', '/data/f', '/db/orders/f'].map((path) => ask(client, method, path, request));
    return (await Promise.all(replies)).map(({ status }) => status);
  };
  const byProperties = { at: '/tables/new/sign', ...staged['remote-signing-config'] };
  expect(await statuses(writer, 'PUT', { at })).toEqual([200, 200, 403]);
  expect(await statuses(writer, 'PUT', byProperties)).toEqual([200, 200, 403]);
  expect(await statuses(reader, 'GET', { at })).toEqual([403, 403, 403]);
  // The UUID opens nothing under another table's name.
  const narrow = await clientWith('writer', { kind: 'table', path: ['default', 'lake', 'db', 'orders'] });
  expect(await statuses(narrow, 'PUT', { ...byProperties, at: '/tables/orders/sign' })).toEqual([403, 403, 200]);
  expect(await statuses(narrow, 'PUT', { at })).toEqual([403, 403, 403]);

  await writer.commit('new', finishStaged(staged.metadata));
  expect(await statuses(writer, 'PUT', { at })).toEqual([200, 200, 403]);
  expect(await statuses(reader, 'GET', { at })).toEqual([200, 200, 403]);
  expect(outcome(await ask(reader, 'PUT', '/db/new/f', { at }))).toContain('PutObject needs the role writer');
  const signed = [await ask(writer, 'GET', '/db/new/f', { at }), await ask(writer, 'PUT', '/db/new/f', { at })];
  expect(signed.map(({ headers }) => headers.get('cache-control'))).toEqual(['private', 'no-cache']);
  expect(JSON.stringify([staged, signed])).not.toContain(s3Settings().secretAccessKey);
  expect((await writer.load('new')).config).not.toHaveProperty('s3.remote-signing-enabled');

  await writer.drop('new');
  expect(await statuses(writer, 'GET', { at })).toEqual([404, 404, 404]);
});

test('a store signs nothing unless its settings say so', async () => {
  const root = `s3://${await createBucket()}`;
  const writer = await (await startGuardedLake({ s3: s3Settings(), roots: [root] }, root)).clientWith('writer');
  const { config } = await writer.ok(writer.tryCreate('t', {}, ASK));
  expect(config).toEqual({ 'client.region': 'us-east-1', 's3.region': 'us-east-1' });
  const request = { method: 'GET', uri: `${s3Settings().endpoint}/${root.slice(5)}/db/t/f`, region: 'x', headers: {} };
  expect(outcome(await writer.db('POST', '/tables/t/sign', request))).toMatch(/^400 .*remoteSigning/);
});
