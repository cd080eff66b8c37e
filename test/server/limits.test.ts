import { once } from 'node:events';
import { request as httpRequest } from 'node:http';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createClient } from '../../src/client/index.js';
import { addSnapshot, SCHEMA } from '../iceberg/samples.js';
import { put } from '../iceberg/support.js';
import { runCli, spawnServer } from '../support/cli.js';
import { tempFolder } from '../support/database.js';
import { send } from '../support/server.js';

const MIB = 1024 * 1024;
const BODY = 16 * MIB;
const SLOW_MACHINE = 240_000;
const SCHEMAS = '/warden/v1/schemas';
const TABLES = {
  api: '/api/metalakes/default/catalogs/main/schemas/default/tables',
  iceberg: '/iceberg/v1/namespaces/default/tables',
  paimon: '/paimon/v1/default.main/databases/default/tables',
};

const many = <T>(count: number, make: (i: number) => T) => Array.from({ length: count }, (_, i) => make(i));
const list = (item: string, count: number) => `[${`${item},`.repeat(count - 1)}${item}]`;
const keys = (count: number, value: unknown = 'v') => Object.fromEntries(many(count, (i) => [`k${i}`, value]));
const padded = (name: string, size: number) => JSON.stringify({ name }).padEnd(size);

function wideTables(width: number) {
  const columns = many(width, (i) => ({ name: `c${i}`, type: 'string' }));
  const fields = columns.map((column, i) => ({ ...column, id: i + 1, required: false }));
  const schema = { fields: fields.map((field) => ({ ...field, type: 'STRING' })), options: { type: 'format-table' } };
  return [
    [
      'POST /warden/v1/tables',
      { name: 'w', format: 'csv', columns: columns.map(({ name }) => `${name} string`).join() },
    ],
    [`POST ${TABLES.api}`, { name: 'g', columns, properties: { format: 'csv' } }],
    [`POST ${TABLES.iceberg}`, { name: 'i', schema: { type: 'struct', fields } }],
    [`POST ${TABLES.paimon}`, { identifier: { database: 'default', object: 'p' }, schema }],
  ] as const;
}

async function startCapped(settings = {}) {
  const server = await spawnServer(
    { database: undefined, ...settings },
    { env: { NODE_OPTIONS: '--max-old-space-size=256' } },
  );
  /** Checks a reply's status and words, and that the server answers afterwards. */
  const check = async (request: string, body: unknown, status: number, words = '', headers = {}) => {
    const [method, path] = request.split(' ');
    const what = `${request.slice(0, 100)} ${JSON.stringify(body)?.slice(0, 100)}`;
    const reply = await send(server.url + path, method, body, headers).catch((cause) => {
      throw new Error(`${what}: ${server.output.stderr.slice(0, 1000)}`, { cause });
    });
    expect.soft([reply.status, reply.text.slice(0, 1000)], what).toEqual([status, expect.stringContaining(words)]);
    if (status >= 400) expect.soft(reply.text.length, `${what}: the length of the refusal`).toBeLessThan(5000);
    expect((await fetch(`${server.url}/health/ready`)).status).toBe(200);
  };
  return { ...server, check };
}

describe('with 256 MB of heap', { timeout: SLOW_MACHINE }, () => {
  it('serves a request at each limit, and refuses the next larger', async () => {
    const { check } = await startCapped();
    await check(`POST ${SCHEMAS}`, padded('large', BODY), 200);

    await check(`GET ${SCHEMAS}`, undefined, 200, '', { 'x-pad': 'x'.repeat(63 * 1024) });
    await check(`GET ${SCHEMAS}`, undefined, 431, '65536 bytes', { 'x-pad': 'x'.repeat(64 * 1024) });
    await check(`GET /health/live?${'x'.repeat(63 * 1024)}`, undefined, 200);
    await check(`GET /health/live?${'x'.repeat(64 * 1024)}`, undefined, 431, '65536 bytes');

    const describeWith = (extra: string) => ['POST /lance/v1/namespace/main/describe', `{"extra":${extra}}`] as const;
    await check(...describeWith('['.repeat(255) + ']'.repeat(255)), 200);
    await check(...describeWith('['.repeat(256) + ']'.repeat(256)), 400, '256 levels');
    await check(...describeWith(list('0', 100_000)), 200);
    await check(...describeWith(list('0', 100_001)), 400, '100000 items');
    await check(...describeWith(list(list('0', 1000), 999)), 200);
    await check(...describeWith(list(list('0', 999), 1000)), 400, '1000000 values');
    await check(...describeWith('9'.repeat(1000)), 200);
    await check(...describeWith('9'.repeat(1001)), 400, '1000 digits');

    await check(`POST ${SCHEMAS}`, { name: 'é'.repeat(255) }, 200);
    await check(`POST ${SCHEMAS}`, { name: 'é'.repeat(256) }, 400, '255 characters');
    for (let levels = 1; levels <= 17; levels++) {
      const name = many(levels, () => 'n').join(':');
      await check(`POST ${SCHEMAS}`, { name }, levels <= 16 ? 200 : 400, levels <= 16 ? name : '16 levels');
    }

    const folder = await tempFolder();
    const at = (bytes: number) => `${folder}/${`${'d'.repeat(99)}/`.repeat(11)}`.slice(0, bytes - 1).concat('e');
    await check(`POST ${SCHEMAS}`, { name: 'far', properties: { location: at(1024) } }, 200);
    await check(`POST ${SCHEMAS}`, { name: 'farther', properties: { location: at(1025) } }, 400, '1024');

    await check(`POST ${SCHEMAS}`, { name: 'keys', properties: keys(10_000) }, 200);
    await check(`PATCH ${SCHEMAS}/keys`, { set: { more: 'v' } }, 400, '10000 keys');
    await check(`POST ${SCHEMAS}`, { name: 'bytes', properties: { a: 'x'.repeat(4 * MIB - 8) } }, 200);
    await check(`PATCH ${SCHEMAS}/bytes`, { set: { more: 'v' } }, 400, '4 MiB');

    for (const page of ['tables', 'locations', 'audit', 'jobs']) {
      await check(`GET /warden/v1/${page}?limit=10000`, undefined, 200);
      await check(`GET /warden/v1/${page}?limit=10001`, undefined, 400, '10000');
    }
  });

  it('applies the limits of SQL', async () => {
    const { check, client } = await startCapped();
    await client.createTable({ name: 't', format: 'csv', columns: 'id int, k int', partitionBy: 'k' });
    const where = (filter: string) =>
      ['POST /warden/v1/sql', { statement: `CALL sys.list_format_table_partitions('t', '${filter}')` }] as const;
    const nested = (levels: number) => where(`${'('.repeat(levels)}k = 1${')'.repeat(levels)}`);
    await check(...nested(63), 200);
    await check(...nested(65), 400, '64');
    await check(...nested(400_000), 400, '64');
    await check(...where(many(2000, (i) => `k = ${i}`).join(' OR ')), 200);
    await check(...where(many(2001, (i) => `k = ${i}`).join(' OR ')), 400, '2000');
    await check('POST /warden/v1/sql', { statement: 'SHOW PARTITIONS t'.padEnd(1_000_000) }, 200);
    await check('POST /warden/v1/sql', { statement: 'SHOW PARTITIONS t'.padEnd(1_000_001) }, 400, '1000000');
  });

  it('refuses a body that is too large, or one of too many, before it has arrived', async () => {
    const { url, check } = await startCapped();
    const begin = (name: string, size: number, sent: number) => {
      const request = httpRequest(url + SCHEMAS, {
        method: 'POST',
        headers: { 'content-length': size, 'content-type': 'application/json' },
      });
      onTestFinished(() => void request.destroy());
      request.on('error', () => {}).write(padded(name, sent));
      const reply = once(request, 'response').then(async ([response]) => ({
        status: response.statusCode,
        text: (await response.toArray()).join(''),
      }));
      return { request, reply };
    };
    expect(await begin('over', BODY + 1, 100).reply).toEqual({ status: 413, text: expect.stringContaining(`${BODY}`) });

    // Each waits for its last byte, so the first reply is a refusal.
    const held = many(7, (i) => begin(`s${i}`, BODY, BODY - 1));
    const refusal = await Promise.race(held.map(({ reply }) => reply));
    expect(refusal).toEqual({ status: 429, text: expect.stringContaining('Too many large requests') });
    await check(`POST ${SCHEMAS}`, { name: 'small' }, 200);
    await check(`POST ${SCHEMAS}`, padded('medium', MIB), 200);
    for (const { request } of held) request.end(' ');
    const statuses = (await Promise.all(held.map(({ reply }) => reply))).map(({ status }) => status);
    expect(statuses.filter((status) => status === 200).length).toBeGreaterThanOrEqual(5);
    await check(`POST ${SCHEMAS}`, padded('after', BODY), 200);
  });

  it('serves commits while a Lance upload is under way', async () => {
    const { url, check } = await startCapped();
    await check(`POST ${TABLES.iceberg}`, { name: 't', schema: SCHEMA }, 200);
    const upload = httpRequest(`${url}/lance/v1/table/main$default$u/create`, {
      method: 'POST',
      headers: { 'content-length': 100 * MIB, 'content-type': 'application/vnd.apache.arrow.stream' },
    });
    onTestFinished(() => void upload.destroy());
    await new Promise((sent) => upload.on('error', () => {}).write(Buffer.alloc(80 * MIB), sent));
    for (const size of [100_000, 2 * MIB]) {
      await check(`POST ${TABLES.iceberg}/t`, JSON.stringify({ updates: [] }).padEnd(size), 200);
    }
    await check('POST /lance/v1/table/main$default$v/create', Buffer.alloc(MIB), 429, 'Too many large requests');
  });

  it('refuses to register a metadata file that is costly to read', async () => {
    const { check } = await startCapped();
    const folder = await tempFolder();
    for (const [snapshots, words] of [
      [list('{}', 12_000_000), '100000 items'],
      [list(list('{}', 4000), 3000), '1000000 values'],
      [`"${'x'.repeat(64 * MIB)}"`, '64 MiB'],
    ]) {
      const file = await put(`${folder}/0.gz.metadata.json`, gzipSync(`{"snapshots":${snapshots}}`, { level: 1 }));
      for (const route of ['register', 'register-view']) {
        await check(
          `POST /iceberg/v1/namespaces/default/${route}`,
          { name: 't', 'metadata-location': file },
          400,
          words,
        );
      }
    }
  });

  it('refuses a job when the queue is full', async () => {
    const { check, client } = await startCapped({ jobs: { maxRunning: 1, maxQueued: 2, killGrace: '100ms' } });
    const template = { name: 'wait', jobType: 'shell', executable: '/bin/sh', arguments: ['-c', 'sleep 200'] };
    await client.registerTemplate({ template });
    const { run } = await client.runJob({ template: 'wait' });
    await expect.poll(async () => (await client.getJob({ id: run.id })).status).toBe('started');
    for (const status of [200, 200]) await check('POST /warden/v1/jobs', { template: 'wait' }, status);
    await check('POST /warden/v1/jobs', { template: 'wait' }, 429, 'jobs.maxQueued');
    for (const { id } of (await client.listJobs({})).items) await client.cancelJob({ id });
    await client.getJob({ id: run.id, waitMs: 30_000 });
  });

  it('throttles one user, or one stranger, and still serves the others', async () => {
    const { url, settings } = await startCapped({ auth: { enabled: true }, limits: { requestRate: 5 } });
    const made = await runCli(['token', 'create', 'ops', '--admin', '--local', '--data-dir', settings.dataDir]);
    const admin = createClient({ url, token: made.stdout.trim() });
    const { token } = await admin.createToken({ user: 'ada' });
    for (const [headers, served] of [
      [{ authorization: `Bearer ${token}` }, 200],
      [{}, 401],
    ] as const) {
      const ask = () => send(`${url}/warden/v1/whoami`, 'GET', undefined, headers);
      const replies = await Promise.all(many(100, ask));
      expect(replies.filter(({ status }) => status === served).length).toBeGreaterThanOrEqual(5);
      const refused = replies.find(({ status }) => status === 429);
      expect([refused?.text, refused?.headers.get('retry-after')]).toEqual([
        expect.stringContaining('5 requests'),
        '1',
      ]);
      expect((await admin.whoAmI({})).user).toBe('ops');
      await expect.poll(async () => (await ask()).status).toBe(served);
    }
  });

  // Each has a place for a list, a map of text and a name.
  const shapes = {
    'POST /warden/v1/tables': (items, map, name) =>
      `{"name":${name},"format":"csv","columns":"a int","partitionBy":${items},"properties":${map}}`,
    [`POST ${TABLES.api}`]: (items, map, name) => `{"name":${name},"columns":${items},"properties":${map}}`,
    [`POST ${TABLES.iceberg}`]: (items, map, name) =>
      `{"name":${name},"schema":{"type":"struct","fields":${items}},"properties":${map}}`,
    [`POST ${TABLES.paimon}`]: (items, map, name) =>
      `{"identifier":{"database":"default","object":${name}},"schema":{"fields":${items},"options":${map}}}`,
    'POST /lance/v1/table/t/declare': (items, map, name) => `{"id":${items},"location":${name},"properties":${map}}`,
  };

  it.each(Object.keys(shapes))('refuses bodies that are costly to read: %s', async (request) => {
    const { check } = await startCapped();
    const shape = shapes[request];
    await check(request, shape(list(list('[]', 5000), 1000), '{}', '"t"'), 400, '1000000 values');
    await check(request, shape('[]', '{}', '9'.repeat(15 * MIB)), 400, '1000 digits');
    await check(request, shape(list('{}', 100_000), '{}', '"t"'), 400, 'Invalid request');
    await check(request, shape('[]', JSON.stringify(keys(100_000, 1)), '"t"'), 400);
    await check(request, shape(list(list('{}', 499), 1000), '{}', '"t"'), 400, 'Invalid request');
    await check(request, shape('[]', '{"a":9007199254740993}', `"${'x'.repeat(15 * MIB)}"`), 400, 'Invalid request');
    await check(request, shape('[]', '{}', `"${'x'.repeat(15 * MIB)}"`), 400);
  });

  it('creates tables of 50,000 columns', async () => {
    const { check } = await startCapped();
    for (const [request, body] of wideTables(50_000)) await check(request, body, 200);
    const columns = many(1_000_000, (i) => `c${i} int`).join();
    await check('POST /warden/v1/tables', { name: 'u', format: 'csv', columns }, 400, '2000000 characters');
  });

  it('limits the changes in one request', async () => {
    const { check } = await startCapped();
    for (const [request, body] of wideTables(10)) await check(request, body, 200);
    const lists = [
      [`PUT ${TABLES.api}/g`, 'updates', 1000, (i) => ({ '@type': 'addColumn', fieldName: [`n${i}`], type: 'string' })],
      [
        `POST ${TABLES.paimon}/p`,
        'changes',
        1000,
        (i) => ({ action: 'addColumn', fieldNames: [`n${i}`], dataType: 'INT' }),
      ],
      [`POST ${TABLES.iceberg}/i`, 'updates', 5000, (i) => addSnapshot(i + 1, i + 1)],
    ] as const;
    for (const [request, field, limit, make] of lists) {
      await check(request, { [field]: many(limit + 1, make) }, 400, `at most ${limit}`);
      await check(request, { [field]: many(limit, make) }, 200);
    }
    const expiry = many(20_000, (i) => ({ action: 'remove-snapshots', 'snapshot-ids': [i + 1] }));
    await check(`POST ${TABLES.iceberg}/i`, { updates: expiry }, 200);
    await check(`PATCH ${SCHEMAS}/default`, { set: keys(10_000) }, 200);
    await check(`PATCH ${SCHEMAS}/default`, { unset: many(100_000, String) }, 200);
  });
});
