import { readdirSync, writeFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { api } from '../../src/client/api.js';
import { runCli, spawnServer } from '../support/cli.js';
import { tempFolder } from '../support/database.js';
import { startTestServer } from '../support/server.js';

describe('starting', () => {
  test('the first start makes default.main.default, and no later one does', async () => {
    const first = await startTestServer();
    const { properties } = await first.client.getCatalog({ name: 'main' });
    expect(properties).toEqual({ location: join(first.settings.dataDir, 'warehouse'), 'drop-retention': '24h' });
    await first.client.dropSchema({ name: 'default' });
    await first.stop();
    expect((await (await startTestServer(first.settings)).client.listSchemas({})).items).toEqual([]);
  });

  test('what stops a start is one line that names the cause', async () => {
    const { url, settings } = await startTestServer();
    const dataDir = await tempFolder();
    writeFileSync(join(dataDir, 'file'), '');
    const cases = [
      [['--port', new URL(url).port, '--data-dir', join(dataDir, 'unused')], 'is in use. Choose another with --port'],
      [['--port', '0', '--data-dir', settings.dataDir], 'Another server is using'],
      [['--port', '0', '--data-dir', join(dataDir, 'file')], 'as the data directory'],
      [['--config', join(dataDir, 'missing.yaml')], 'there is no such file'],
    ];
    for (const [args, cause] of cases) {
      const { code, stdout, stderr } = await runCli(['serve', ...args]);
      expect([code, stdout, stderr.trim().split('\n')]).toEqual([1, '', [expect.stringContaining(cause)]]);
    }
    expect(readdirSync(dataDir)).toEqual(['file']);
  });

  test('without authentication, only loopback is served', async () => {
    // An address of the range kept for documentation, which no machine has.
    await expect(startTestServer({ host: '192.0.2.1' })).rejects.toThrow('only on loopback');
  });

  test('SIGTERM ends it cleanly', async () => {
    const server = await spawnServer();
    await server.kill('SIGTERM');
    expect(await server.ended).toMatchObject({ code: 0 });
  });
});

describe('plugins', () => {
  test('are found by file and by folder', async () => {
    const folder = fileURLToPath(new URL('../../examples/plugin', import.meta.url));
    const other = join(await tempFolder(), 'other.mjs');
    const provider = '{ name: "Other", provisionTableLocation() {}, unprovisionTableLocation() {} }';
    writeFileSync(other, `export const locationProviders = [() => (${provider})];`);
    const { client } = await spawnServer({ plugins: [folder, other] });
    const properties = { 'table-location-provider': 'x' };
    await expect(client.createCatalog({ name: 'c', properties })).rejects.toThrow('http, teams, other');
  });

  test.each([
    ['export const locationProvider = [];', 'exports none of locationProviders'],
    ['export const locationProviders = [{}];', 'as an array of functions'],
    ['export const locationProviders = [() => ({ name: "x" })];', 'has no provisionTableLocation method'],
    ['throw new Error("broken");', 'broken'],
  ])('%s is refused', async (source, cause) => {
    const file = join(await tempFolder(), 'plugin.mjs');
    writeFileSync(file, source);
    await expect(startTestServer({ plugins: [file] })).rejects.toThrow(cause);
  });
});

describe('requests', () => {
  test.each([
    [{ host: 'evil.example' }, 403],
    [{ origin: 'https://evil.example' }, 403],
    [{ origin: 'null' }, 403],
    [{ host: 'localhost:1', origin: 'http://localhost:2' }, 403],
    [{ host: 'localhost:1', origin: 'http://localhost:1' }, 200],
  ])('with the headers %j are answered %i', async (headers, status) => {
    const { url } = await startTestServer();
    const answer = new Promise((resolve) => httpRequest(`${url}/warden/v1/catalogs`, { headers }, resolve).end());
    expect((await answer).resume().statusCode).toBe(status);
  });

  test('bad input is a 4xx that names the cause, and changes nothing', async () => {
    const { request, client } = await startTestServer();
    for (const [method, path, body, status, cause] of [
      ['POST', '/schemas', '{"name": "a",}', 400, 'JSON body is malformed'],
      ['POST', '/schemas', '[]', 400, 'must be a JSON object'],
      ['POST', '/schemas', Buffer.from([0x22, 0xff, 0x22]), 400, 'not valid UTF-8'],
      ['POST', '/schemas', {}, 400, 'name is missing'],
      ['POST', '/schemas', { name: 'a', properties: { k: 1 } }, 400, 'properties.k: expected string'],
      ['POST', '/schemas', { name: 'a', properties: { location: 'hdfs://b' } }, 400, "unknown storage scheme 'hdfs'"],
      ['POST', '/schemas', { name: '`a\u0000`' }, 400, 'unprintable'],
      ['POST', '/schemas', { name: 'nowhere.a' }, 404, 'Catalog default.nowhere does not exist'],
      ['DELETE', '/schemas/default?cascde=true', undefined, 400, 'cascde'],
      ['DELETE', '/schemas/default?now=maybe', undefined, 400, 'now: expected boolean'],
      ['GET', '/schemas/%zz', undefined, 400, 'not a valid url'],
      ['GET', '/nothing', undefined, 404, 'There is no route GET /warden/v1/nothing'],
    ]) {
      const reply = await request(method, `/warden/v1${path}`, body);
      expect([reply.status, reply.body.error.message]).toEqual([status, expect.stringContaining(cause)]);
    }
    expect((await client.listSchemas({})).items).toMatchObject([{ name: 'default.main.default' }]);
  });

  test('every warden route is served, and described', async () => {
    const { request, services } = await startTestServer();
    const { paths } = (await request('GET', '/warden/v1/openapi.json')).body;
    const described = Object.values(paths).flatMap((methods) =>
      Object.values(methods).map(({ operationId }) => operationId),
    );
    expect(described.sort()).toEqual(Object.keys(api).sort());
    const served = ({ method, path }) => services.http.app.hasRoute({ method, url: `/warden/v1${path}` });
    expect(Object.values(api).filter((endpoint) => !served(endpoint))).toEqual([]);
  });

  test('every warden list has items, and those with pages take and give a token', () => {
    const lists = Object.entries(api).filter(([name]) => /^(list|search)/.test(name));
    expect(lists.length).toBeGreaterThan(10);
    for (const [name, { input, output }] of lists) {
      expect(output.shape, name).toHaveProperty('items');
      // The feed has no last page, so it has a cursor in place of a token.
      const paged = 'limit' in input.shape && name !== 'listEvents';
      expect(['pageToken' in input.shape, 'nextPageToken' in output.shape], name).toEqual([paged, paged]);
    }
  });
});
