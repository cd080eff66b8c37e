import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test } from 'vitest';
import { allocatorsSchema, createHttpProvider } from '../../src/ledger/providers/http-provider.js';
import { validate } from '../../src/support/validate.js';
import { locationContext, releaseContext } from './provider-context.js';

const catalogProperties = { allocator: 'central' };
const context = locationContext({ catalogProperties });

/** An allocator that gives each request the next of these answers, and repeats the last. */
async function scripted(answers, settings = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await json(request) });
    answers[Math.min(requests.length, answers.length) - 1](response, server);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/v1/`;
  const allocators = allocatorsSchema.parse({ central: { url, token: 's3cret', timeout: '30s', ...settings } });
  const provider = createHttpProvider(allocators);
  return { provider, requests, server, provision: () => provider.provisionTableLocation(context) };
}

const reply = (status, body, headers) => (response) =>
  response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
const hangUp = (response) => response.destroy();
const hang = () => {};

describe('the two calls', () => {
  test('carry the context, the token and an idempotency key', async () => {
    const { provider, provision, requests } = await scripted([
      reply(201, { location: 's3://lake/t', owned: true, extra: 1 }),
      reply(204, ''),
    ]);
    expect(await provision()).toEqual({ location: 's3://lake/t', owned: true });
    await provider.unprovisionTableLocation(releaseContext(context, { location: 's3://lake/t' }));

    const sent = { ...context, signal: undefined };
    expect(requests.map(({ url, body }) => [url, body])).toEqual([
      ['/v1/allocate', sent],
      ['/v1/release', { ...sent, location: 's3://lake/t', purge: true, dataDeleted: true, reason: 'dropped' }],
    ]);
    expect(requests.map(({ headers }) => [headers.authorization, headers['idempotency-key']])).toEqual([
      ['Bearer s3cret', `allocate-${context.allocationId}`],
      ['Bearer s3cret', `release-${context.allocationId}`],
    ]);
  });

  test('a lost reply is asked for again under the same id', async () => {
    const { provision, requests } = await scripted([hangUp, reply(200, '\ufeff{"location":"/lake/t"}')]);
    expect(await provision()).toEqual({ location: '/lake/t', owned: false });
    expect(requests.map(({ body }) => body.allocationId)).toEqual([context.allocationId, context.allocationId]);
  });

  test.each([404, 409, 503])('a release answered with %i has not been made', async (status) => {
    const { provider } = await scripted([reply(status, '')]);
    await expect(provider.unprovisionTableLocation(releaseContext(context))).rejects.toThrow(`HTTP ${status}`);
  });
});

describe('a clean refusal', () => {
  test.each([
    [400, { message: 'No such\ntier' }, 'invalid', 'Allocator central refused (HTTP 400): No such tier'],
    [403, { error: { message: 'Over quota' } }, 'forbidden', 'Over quota'],
    [409, { error: 'Taken' }, 'conflict', 'Taken'],
    [429, '<html>', 'throttled', 'refused (HTTP 429)'],
    [401, { message: 'Bad token s3cret' }, 'unavailable', 'Bad token ***. Check its url and token'],
    [404, '', 'unavailable', 'Check its url and token'],
  ])('HTTP %i %j is %s', async (status, body, type, message) => {
    const { provision } = await scripted([reply(status, body)]);
    await expect(provision()).rejects.toMatchObject({ type, message: expect.stringContaining(message) });
  });

  test('an allocator that is down has allocated nothing, and its address stays private', async () => {
    const { provision, server } = await scripted([]);
    await once(server.close(), 'close');
    await expect(provision()).rejects.toMatchObject({
      type: 'unavailable',
      message: 'Allocator central cannot be reached (ECONNREFUSED)',
    });
  });
});

describe('an unknown outcome', () => {
  const crash = (_, server) => server.close().closeAllConnections();
  const cutShort = (response) => response.writeHead(200).write('{"loca', () => response.destroy());

  test.each([
    ['a 5xx', [reply(503, { message: 'Busy' })], 'failed (HTTP 503): Busy'],
    ['a 408', [reply(408, '')], 'failed (HTTP 408)'],
    ['a redirect', [reply(307, '', { location: '/other' }), reply(200, { location: '/t' })], 'failed (HTTP 307)'],
    ['two lost replies', [hangUp], 'gave no complete reply'],
    ['a reply cut short', [cutShort], 'gave no complete reply'],
    ['a crash', [crash], 'gave no complete reply'],
    ['a lost reply and then a refusal', [hangUp, reply(429, '')], 'HTTP 429'],
    ['a page of HTML', [reply(200, '<html>')], 'did not answer with JSON'],
    ['a blank location', [reply(200, { location: ' ' })], 'did not answer with JSON'],
    ['a mistyped owned', [reply(200, { location: '/t', owned: 'false' })], 'did not answer with JSON'],
    ['a huge reply', [reply(200, { location: '/t', pad: 'x'.repeat(1e6) })], 'did not answer with JSON'],
  ])('follows %s', async (_, answers, message) => {
    const { provision } = await scripted(answers);
    await expect(provision()).rejects.toMatchObject({
      type: 'unknown-outcome',
      message: expect.stringContaining(message),
    });
  });

  test.each([
    ['no reply', hang],
    ['a body that never ends', (response) => response.writeHead(200).write('{')],
  ])('follows %s within the time limit', async (_, answer) => {
    const { provision } = await scripted([answer], { timeout: '100ms' });
    await expect(provision()).rejects.toMatchObject({
      type: 'unknown-outcome',
      message: 'Allocator central did not answer in 100ms',
    });
  });

  test('follows a call that is given up', async () => {
    const controller = new AbortController();
    const { provider } = await scripted([() => controller.abort()]);
    await expect(provider.provisionTableLocation({ ...context, signal: controller.signal })).rejects.toMatchObject({
      type: 'unknown-outcome',
      message: expect.stringContaining('given up'),
    });
  });
});

describe('settings', () => {
  const url = 'http://127.0.0.1:8091';
  const allocators = allocatorsSchema.parse({ plain: { url }, deleting: { url, deletesData: true } });

  test('have defaults', () => {
    expect(allocators.plain).toEqual({ url, timeout: 5000, deletesData: false });
  });

  test.each(['plain', 'deleting'])('the provider deletes data if allocator %s does', (allocator) => {
    const provider = createHttpProvider(allocators);
    provider.initialize({ allocator });
    expect(provider.deletesData).toBe(allocator === 'deleting');
  });

  test.each([
    [{}, "needs the catalog property 'allocator'. The server's setting 'allocators' names deleting, plain"],
    [{ allocator: url }, `There is no allocator '${url}'`],
    [{ allocator: 'constructor' }, "There is no allocator 'constructor'"],
  ])('a catalog with %j is refused', (properties, message) => {
    expect(() => createHttpProvider(allocators).initialize(properties)).toThrow(message);
  });

  test.each([
    [{}, 'a.url is missing'],
    [{ url: 'localhost:8091' }, 'a.url: expected an http or https URL'],
    [{ url: 'http://user:password@127.0.0.1' }, 'a.url: expected an http or https URL with no user'],
    [{ url, token: 'a\nb' }, 'a.token: expected printable ASCII'],
    [{ url, timeout: 5 }, "a.timeout: It must be a duration with a unit, such as 30s, 15m, 24h or 7d, not '5'"],
    [{ url, timeout: '0' }, 'a.timeout: It must be between 1ms and 1h'],
    [{ url, deleteData: true }, 'deleteData'],
  ])('%j is refused', (a, message) => {
    expect(() => validate(allocatorsSchema, { a }, 'allocators')).toThrow(message);
  });
});
