import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { loadConfig } from '../../src/server/load-config.js';
import { encodeMessage, MESSAGE } from '../../src/thrift/encode.js';
import { method, methods } from '../../src/thrift/method.js';
import { seeded } from '../interop/faults/random.js';
import { startTestServer } from '../support/server.js';
import { damage, randomValue } from './random-messages.js';
import { allMethods, connectHive, failure, hiveTable, startHiveServer } from './support.js';

const call = ({ name, args }, values) => Buffer.concat(encodeMessage(MESSAGE.call, name, 1, args, values));
const hex = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const head = call(allMethods.get_all_databases, {}).subarray(0, -1);

/** Sends bytes as they are. `reply` is all that comes back before the server closes the connection. */
function sendRaw(uri: string, bytes: Buffer, { end = false } = {}) {
  const socket = connect({ host: '127.0.0.1', port: Number(new URL(uri).port), allowHalfOpen: end });
  onTestFinished(() => socket.destroy());
  const received = [];
  socket.on('data', (chunk) => received.push(chunk)).on('error', () => {});
  socket[end ? 'end' : 'write'](bytes);
  const reply = new Promise((resolve) => socket.on('close', () => resolve(Buffer.concat(received).toString('latin1'))));
  return { socket, received, reply };
}

test('refuses bad input without waiting for the rest, and goes on serving', async () => {
  const { uri, hive, logs } = await startHiveServer({ limits: { bodySize: '1MB' } });
  const after = (text) => Buffer.concat([head, hex(text)]);
  for (const [bytes, message] of [
    [after('0b0001 00200000'), 'larger than the limit of 1048576 bytes'],
    [after('0f0001 0c 7fffffff'), 'more than 2000000 values'],
    [after('0c0001'.repeat(70)), 'nested more than 64 levels'],
    [hex('80010001 7fffffff'), 'The name of the method is longer'],
    [hex('8221 01'), "not in Thrift's strict binary protocol"],
    [hex('160301'), 'began with TLS'],
    [hex('80010002 00000001 61 00000001 00'), 'not a call'],
    [hex('01 7fffffff'), 'A step of the sign-in is longer'],
  ]) {
    expect(await sendRaw(uri, bytes).reply).toContain(message);
  }
  const overHttp = await fetch(uri.replace('thrift', 'http'));
  expect([overHttp.status, await overHttp.text()]).toEqual([400, expect.stringContaining('Thrift protocol, not HTTP')]);

  const { unheard_of } = methods({ unheard_of: method({}, undefined) });
  expect(await failure(hive.client.call(unheard_of, {}))).toBe("UnknownMethod: Invalid method name: 'unheard_of'");
  expect(await failure(hive.get_table({ dbName: 'default' }))).toBe(
    'Meta: The field tableName is missing from the call get_table',
  );
  expect(await hive.get_all_databases()).toEqual(['default']);
  expect(logs.filter(({ level }) => level >= 50)).toEqual([]);
});

test('a message that is cut short changes nothing, whether its sender leaves or falls silent', async () => {
  const { uri, hive } = await startHiveServer({ hive: { timeout: '500ms' } });
  await hive.getVersion();
  const cut = call(allMethods.create_table, { table: hiveTable('cut') }).subarray(0, -1);
  await Promise.all([sendRaw(uri, cut, { end: true }).reply, sendRaw(uri, cut).reply, sendRaw(uri, hex('')).reply]);
  // This connection has been idle for longer than the timeout, which is no fault.
  expect(await hive.get_all_tables({ dbName: 'default' })).toEqual([]);
});

test('answers calls that arrive together or in pieces, in order', async () => {
  const { uri } = await startHiveServer();
  const calls = Buffer.concat(
    Array.from({ length: 100 }, (_, i) => call(allMethods.get_database, { name: `db${i}x` })),
  );
  const { socket, received } = sendRaw(uri, calls.subarray(0, 3));
  for (let at = 3; at < calls.length; at += 700)
    await new Promise((done) => socket.write(calls.subarray(at, at + 700), done));
  const answered = () =>
    [
      ...Buffer.concat(received)
        .toString()
        .matchAll(/db(\d+)x/g),
    ].map(([, i]) => Number(i));
  await expect.poll(answered).toEqual(Array.from({ length: 100 }, (_, i) => i));
});

test('large messages share a budget, which small ones are not held to', async () => {
  const { uri, hive } = await startHiveServer({ limits: { bodySize: '256KB' } });
  const large = call(allMethods.get_databases, { pattern: 'x'.repeat(250_000) });
  const senders = Array.from({ length: 8 }, () => sendRaw(uri, large.subarray(0, -1)));
  expect(await Promise.race(senders.map(({ reply }) => reply))).toContain('Too many large requests');
  expect(await hive.get_all_databases()).toEqual(['default']);
  for (const { socket } of senders) socket.destroy();
  const tryLarge = async () => failure((await connectHive(uri)).get_databases({ pattern: 'x'.repeat(250_000) }));
  await expect.poll(tryLarge).toBe('Meta: A pattern is limited to 4096 characters');
});

test('no call, however odd or damaged, is an internal error', async () => {
  const { uri, hive, logs } = await startHiveServer();
  const random = seeded(Number(process.env.FUZZ_SEED ?? 1), 'calls');
  const served = Object.values(allMethods).filter(({ name }) => !/^(drop|alter)_database|^lock$/.test(name));
  for (let round = 0; round < Number(process.env.FUZZ_ROUNDS ?? 600); round++) {
    if (round % 50 === 0)
      await failure(hive.create_table({ table: hiveTable('known', { partitionKeys: [{ name: 'k', type: 'int' }] }) }));
    const each = random.pick(served);
    const args = randomValue(random, each.args);
    if (round % 10 === 0) await sendRaw(uri, damage(random, call(each, args)), { end: true }).reply;
    else expect(await failure(hive[each.name](args))).not.toMatch(/internal error|^unavailable/);
  }
  expect(logs.filter(({ level }) => level >= 50)).toEqual([]);
}, 300_000);

test('a stop lets a call finish, closes idle connections, and takes no new ones', async () => {
  let [reached, release] = [];
  const [entered, held] = [
    new Promise((resolve) => (reached = resolve)),
    new Promise((resolve) => (release = resolve)),
  ];
  const { uri, hive, stop, services } = await startHiveServer();
  const { slow } = methods({ slow: method({}, undefined) });
  services.hive.service.handle(slow, () => held.then(reached()));
  const idle = sendRaw(uri, call(allMethods.getVersion, {}));
  await once(idle.socket, 'data');
  const underWay = hive.client.call(slow, {});
  await entered;

  const stopped = stop();
  await idle.reply;
  expect(await failure(connectHive(uri))).toContain('ECONNREFUSED');
  release();
  expect(await failure(underWay)).toBe('no failure');
  await stopped;
});

test('measures each call by method and status', async () => {
  const { hive, request } = await startHiveServer();
  await hive.get_database({ name: 'default' });
  await failure(hive.get_database({ name: 'missing' }));
  const { text } = await request('GET', '/metrics');
  for (const status of [200, 404]) expect(text).toContain(`_count{route="THRIFT get_database",status="${status}"} 1`);
});

test('listens only when asked to, on loopback unless there is authentication, and names a port in use', async () => {
  expect((await startTestServer()).services.hive.uri()).toBeUndefined();
  const load = (hive) => loadConfig({ overrides: { hive: { port: 0, ...hive } } });
  await expect(load({ host: '0.0.0.0' })).rejects.toThrow('listens only on loopback, not on 0.0.0.0');
  await expect(load({ requireTls: true })).rejects.toThrow('hive.requireTls needs tls.certFile');
  const port = Number(new URL((await startHiveServer()).uri).port);
  await expect(startTestServer({ hive: { port } })).rejects.toThrow('is in use. Choose another with --hive-port');
});
