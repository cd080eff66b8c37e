import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { createStorage } from '../../src/storage/create-storage.js';
import { approve } from '../../src/storage/s3-signing/approve.js';

const LOCATIONS = ['s3://lake/db/orders', 's3://more/a+b'];
const STORE = { endpoint: 'http://store.test:9000', otherEndpoints: ['https://gate.test/s3/'], pathStyle: true };
const AWS = { endpoint: undefined, otherEndpoints: [], pathStyle: true };
const BUCKET = 'http://store.test:9000/lake';
const FILE = `${BUCKET}/db/orders/f`;

function ask(line, { headers = {}, body = undefined, write = true, store = STORE, region = 'us-east-1' } = {}) {
  const [, method, uri] = /^(\w+) (.*)$/s.exec(line);
  const lists = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, [value].flat()]));
  return approve({ method, uri, region, headers: lists, body }, store, LOCATIONS, write);
}

const deletion = (...keys) => `<Delete>${keys.map((key) => `<Object><Key>${key}</Key></Object>`).join('')}</Delete>`;

test.each([
  `GET ${FILE}`,
  `GET ${FILE}?x-id=GetObject&partNumber=1&response-content-type=text%2Fplain`,
  `GET ${BUCKET}/db/orders/k%3D..%252F..%252Fx/f`,
  `HEAD ${BUCKET}/db/orders`,
  `HEAD ${BUCKET}`,
  `GET ${BUCKET}?location`,
  `GET ${BUCKET}?list-type=2&prefix=db%2Forders%2F&delimiter=%2F&continuation-token=a%3D%3D`,
  `GET ${BUCKET}/?prefix=db/orders/data`,
  'GET http://store.test:9000/more/a%2Bb/f',
  'GET https://gate.test:443/s3/lake/db/orders/f',
])('a reader may %s', (line) => {
  expect(ask(line, { write: false }).method).toBe(line.split(' ')[0]);
});

test.each([
  `PUT ${FILE}`,
  `DELETE ${FILE}`,
  `POST ${FILE}?uploads`,
  `PUT ${FILE}?partNumber=1&uploadId=u`,
  `GET ${FILE}?uploadId=u`,
  `POST ${FILE}?uploadId=u`,
  `DELETE ${FILE}?uploadId=u`,
  `POST ${BUCKET}?delete`,
])('only a writer may %s', (line) => {
  const body = deletion('db/orders/f');
  expect(ask(line, { body }).operation.writes).toBe(true);
  expect(() => ask(line, { body, write: false })).toThrow('needs the role writer');
});

test.each([
  [`GET ${BUCKET}/db/orders_v2/f`, 'lies outside'],
  [`GET ${BUCKET}/db/Orders/f`, 'lies outside'],
  [`GET ${BUCKET}//db/orders/f`, 'lies outside'],
  [`PUT ${BUCKET}/db/orders`, 'lies outside'],
  [`DELETE ${BUCKET}/db/orders`, 'lies outside'],
  ['GET http://store.test:9000/more/a%20b/f', 'lies outside'],
  ['GET http://store.test:9000/more/db/orders/f', 'lies outside'],
  ['GET http://store.test:9000/lake2/db/orders/f', 'no location in the bucket'],
  ['HEAD http://store.test:9000/other', 'no location in the bucket'],
  ['GET http://store.test:9000/', 'no location in the bucket'],
  ...['..', '%2e%2E', '.', '..%20', 'x%2F..%2F..', 'x%5C..%5C..'].map((dots) => [
    `GET ${BUCKET}/db/orders/${dots}/orders_v2/f`,
    'dot segment',
  ]),
  [`GET ${FILE}%00`, 'unprintable'],
  [`GET ${FILE}%c0%ae`, 'not percent-encoded UTF-8'],
  [`GET ${FILE}\ud800`, 'not percent-encoded UTF-8'],
  [`GET ${FILE}#x`, 'not a plain'],
  ['GET http://store.test:9000@other.test/lake/db/orders/f', 'not a plain'],
  [`GET ${FILE}${'x'.repeat(20_000)}`, 'longer than'],
  ...['', '&prefix=', '&prefix=db/', '&prefix=db/orders', '&start-after=db/orders/'].map((prefix) => [
    `GET ${BUCKET}?list-type=2${prefix}`,
    'lies outside',
  ]),
  [`GET ${BUCKET}?prefix=db/orders/../`, 'dot segment'],
  [`GET ${BUCKET}?prefix=db/orders/&%70refix=`, 'given twice'],
  ...['versions', 'uploads', 'policy', 'events=x'].map((name) => [
    `GET ${BUCKET}?prefix=db/orders/&${name}`,
    'not an operation',
  ]),
  ...['acl', '%61cl', 'tagging', 'retention', 'legal-hold', 'versionId=1', 'X-Amz-Expires=9'].flatMap((name) =>
    ['GET', 'PUT', 'DELETE'].map((method) => [`${method} ${FILE}?${name}`, 'not an operation']),
  ),
  ...[`PUT ${BUCKET}`, `DELETE ${BUCKET}/`, `POST ${BUCKET}`, `POST ${FILE}?delete`, `PATCH ${FILE}`].map((line) => [
    line,
    'not an operation',
  ]),
])('refusal %#', (line, reason) => {
  expect(() => ask(line)).toThrow(reason);
});

describe('hosts', () => {
  test.each([
    'lake.s3.amazonaws.com',
    'lake.s3.eu-west-1.amazonaws.com',
    'lake.s3-us-gov-west-1.amazonaws.com',
    'lake.s3.dualstack.cn-north-1.amazonaws.com.cn',
    's3.eu-west-1.amazonaws.com/lake',
  ])('on AWS, %s is the bucket', (place) => {
    expect(ask(`GET https://${place}/db/orders/f`, { store: AWS }).address).toMatchObject({ bucket: 'lake' });
  });

  test.each([
    ['other.s3.amazonaws.com/lake', AWS, 'no location in the bucket'],
    ['lake.s3.other.s3.amazonaws.com', AWS, 'no location in the bucket'],
    ['lake.s3.amazonaws.com.other.test', AWS, 'not an address'],
    ['lake.s3-control.us-east-1.amazonaws.com', AWS, 'not an address'],
    ['lake.s3.amazonaws.com', STORE, 'not an address'],
    ['store.test:9001/lake', STORE, 'not an address'],
    ['gate.test/lake', STORE, 'not an address'],
    // Such a store would serve the key orders/f of the bucket db.
    ['lake.store.test:9000', STORE, 'not an address'],
    ['other.store.test:9000/lake', { ...STORE, pathStyle: false }, 'no location in the bucket'],
  ])('%s is not', (place, store, reason) => {
    expect(() => ask(`GET https://${place}/db/orders/f`, { store })).toThrow(reason);
  });

  test('another store has virtual hosts if its settings say so, and the host of the URI is the one signed', () => {
    const options = { store: { ...STORE, pathStyle: false }, headers: { Host: 'other.store.test:9000' } };
    expect(ask('GET http://LAKE.store.test:9000/db/orders/f', options).headers.host).toBe('lake.store.test:9000');
  });
});

describe('headers', () => {
  const put = (headers, store = STORE) => ask(`PUT ${FILE}`, { headers, store }).headers;

  test('a copy inside the table is signed with its source', () => {
    const source = '/more/a%2Bb/k%3D1/f';
    expect(put({ 'X-Amz-Copy-Source': source })['x-amz-copy-source']).toBe(source);
  });

  test.each([
    ['lake/db/orders_v2/f', 'lies outside'],
    ['//lake/db/orders/f', 'lies outside'],
    ['other/db/orders/f', 'lies outside'],
    ['lake/db/orders/%2E%2E/orders_v2/f', 'dot segment'],
    ['more/a+b/f', 'percent-encoded'],
    ['lake/db/orders/f?versionId=1', 'percent-encoded'],
    ['arn:aws:s3:us-east-1:1:accesspoint/lake/db/orders/f', 'percent-encoded'],
    [['lake/db/orders/f', 'lake/db/orders_v2/f'], 'one value'],
  ])('a copy of %s is refused', (source, reason) => {
    expect(() => put({ 'x-amz-copy-source': source })).toThrow(reason);
  });

  test.each([
    { 'x-amz-acl': 'public-read' },
    { 'x-amz-grant-read': 'id=1' },
    { 'x-amz-object-lock-legal-hold': 'ON' },
    { 'x-amz-tagging': 'a=b' },
    { 'X-Amz-Meta-Snowball-Auto-Extract': 'true' },
    { 'x-amz-copy-source': 'lake/db/orders/f', 'X-AMZ-COPY-SOURCE': 'lake/db/orders/g' },
    { 'x-amz-content-sha256': 'STREAMING-AWS4-HMAC-SHA256-PAYLOAD' },
  ])('%o is refused', (headers) => {
    expect(() => put(headers)).toThrow('Cannot sign this request');
  });

  test('encryption and checksums are signed, and a date or a range is not', () => {
    const kept = { 'x-amz-server-side-encryption': 'aws:kms', 'x-amz-trailer': 'x-amz-checksum-crc32' };
    const headers = { ...kept, 'x-amz-date': '20990101T000000Z', Range: 'bytes=0-1' };
    expect(ask('PUT https://lake.s3.amazonaws.com/db/orders/f', { headers, store: AWS }).headers).toEqual({
      ...kept,
      host: 'lake.s3.amazonaws.com',
      'x-amz-content-sha256': 'STREAMING-UNSIGNED-PAYLOAD-TRAILER',
    });
  });

  test('a region cannot name another service', () => {
    expect(() => ask(`GET ${FILE}`, { region: 'us-east-1/iam' })).toThrow('is not a region');
  });
});

describe('a bulk deletion', () => {
  const remove = (body, headers = {}) => ask(`POST ${BUCKET}?delete`, { body, headers });

  test('is signed with the hash of its body', () => {
    const keys = '<Object><Key>db/orders/a&amp;b&#233;&#x1F600;</Key></Object>\n<Quiet>true</Quiet>';
    const body = `<?xml version="1.0" encoding="UTF-8"?><Delete xmlns="http://s3.amazonaws.com/doc/2006-03-01/">${keys}</Delete>`;
    expect(remove(body).headers['x-amz-content-sha256']).toBe(createHash('sha256').update(body).digest('hex'));
    expect(() => remove(body, { 'x-amz-content-sha256': 'UNSIGNED-PAYLOAD' })).toThrow('hash of the body');
  });

  test('may name 1,000 keys', () => {
    const keys = Array.from({ length: 1000 }, (_, i) => `db/orders/${i}`);
    expect(remove(deletion(...keys).replace('</Delete>', '<Quiet>true</Quiet>$&')).method).toBe('POST');
    expect(() => remove(deletion(...keys, 'db/orders/more'))).toThrow('at most 1000');
  });

  test.each([
    [undefined, 'must come with its body'],
    [deletion('db/orders/a', 'db/orders_v2/a'), 'lies outside'],
    [deletion('db/orders'), 'lies outside'],
    [deletion(''), 'lies outside'],
    [deletion('db/orders/&#46;&#x2e;/orders_v2/a'), 'dot segment'],
    [deletion('db/orders/&up;'), 'unknown entity'],
    [deletion('db/orders/.<!-- -->./x'), 'plain list'],
    [deletion('db/orders/<![CDATA[..]]>/x'), 'plain list'],
    [deletion('db/orders/a</Key><Key>db/orders_v2/a'), 'plain list'],
    ['<Delete><Object><Key>db/orders/a</Key><VersionId>1</VersionId></Object></Delete>', 'plain list'],
    [deletion('db/orders/a') + deletion('db/orders_v2/a'), 'plain list'],
    [`<!DOCTYPE d [<!ENTITY amp "../">]>${deletion('db/orders/&amp;x')}`, 'plain list'],
    [`<?xml version="1.0" encoding="UTF-7"?>${deletion('db/orders/+AC4ALg-/x')}`, 'plain list'],
  ])('of %s is refused', (body, reason) => {
    expect(() => remove(body)).toThrow(reason);
  });
});

test('whatever path is signed lies in the table, whether or not a store resolves it', () => {
  const piece = fc.constantFrom('/', '/', '..', '.', '%2e', '%2F', '%5C', '\\', '%25', '_v2', 'orders', '+', ' ', 'é');
  let signed = 0;
  const property = fc.property(fc.array(piece, { maxLength: 8 }), (pieces) => {
    let address: { uri: string; path: string };
    try {
      address = ask(`PUT ${BUCKET}/db/orders${pieces.join('')}`).address;
    } catch (error) {
      return error.type === 'forbidden';
    }
    signed++;
    return new URL(address.uri).pathname === address.path && address.path.startsWith('/lake/db/orders/');
  });
  fc.assert(property, { seed: 17, numRuns: 2000 });
  expect(signed).toBeGreaterThan(100);
});

describe('on a store without STS, a bulk deletion', () => {
  async function start(checksBodies) {
    const probes = [];
    const server = createServer(async (request, reply) => {
      const body = await text(request);
      const refuse = (code) => reply.writeHead(400).end(`<Error><Code>${code}</Code></Error>`);
      if (!request.url.includes('delete')) return refuse('NotImplemented');
      probes.push(body);
      const isWrong = request.headers['x-amz-content-sha256'] !== createHash('sha256').update(body).digest('hex');
      return checksBodies && isWrong ? refuse('XAmzContentSHA256Mismatch') : reply.end('<DeleteResult/>');
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const endpoint = `http://127.0.0.1:${server.address().port}`;
    const storage = createStorage({
      s3: { endpoint, accessKeyId: 'own', secretAccessKey: 'dummy', remoteSigning: true },
    });
    onTestFinished(() => {
      storage.close();
      server.close().closeAllConnections();
    });
    const request = { method: 'POST', region: 'x', uri: `${endpoint}/lake?delete`, headers: {} };
    const { signing } = storage.stores.at(LOCATIONS[0]);
    return { probes, sign: () => signing.sign({ ...request, body: deletion('db/orders/f') }, LOCATIONS, true) };
  }

  test('is signed if the store checks bodies, which is tried once and inside the table', async () => {
    const { sign, probes } = await start(true);
    for (const { headers } of [await sign(), await sign()]) expect(headers.authorization).toContain('Credential=own/');
    expect(probes).toEqual([expect.stringContaining('<Key>db/orders/.lakewarden-probe-')]);
  });

  test('is refused if it does not', async () => {
    await expect((await start(false)).sign()).rejects.toThrow('neither checks its body nor issues keys');
  });
});
