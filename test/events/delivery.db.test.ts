import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { trimEvents } from '../../src/events/trail.js';
import { spawnServer } from '../support/cli.js';
import { tempFolder } from '../support/database.js';
import { projectRoot } from '../support/markdown.js';
import { newSecret, startReceiver } from '../support/receiver.js';
import { startTestServer } from '../support/server.js';

const table = (name: string) => ({ name, format: 'parquet', columns: 'id long' });
const subjects = (events) => events.map(({ subject }) => subject.split('.').at(-1));
const statusOf = async (client, name) => (await client.listReceivers({})).items.find((each) => each.name === name);
const caughtUp = (client, name) => expect.poll(() => statusOf(client, name)).toMatchObject({ status: 'ok', behind: 0 });

test("a webhook gets the feed's events, and the published library verifies them with either secret", async () => {
  const [all, some] = [await startReceiver(), await startReceiver()];
  const other = newSecret();
  const webhooks = {
    all: { ...all.settings, secret: [other, all.settings.secret] },
    some: { ...some.settings, types: ['table.create'] },
    wrong: { ...some.settings, secret: other },
  };
  const { client } = await startTestServer({ webhooks });
  await client.createTable(table('größe'));
  await client.alterTable({ name: 'größe', comment: '😀' });
  await caughtUp(client, 'all');
  await caughtUp(client, 'some');

  expect(all.accepted).toEqual((await client.listEvents({})).items);
  expect(subjects(some.accepted)).toEqual(['größe']);
  const { body, headers, event, path } = all.requests.at(-1);
  expect([path, headers['webhook-id']]).toEqual(['/hook?key=hunter2', event.id]);
  expect(headers).toMatchObject({
    host: new URL(all.settings.url).host,
    'content-length': `${Buffer.byteLength(body)}`,
  });
  expect(headers['content-type']).toMatch(/^application\/cloudevents\+json/);
  expect(new Webhook(other).verify(body, headers)).toEqual(event);
  expect(() => new Webhook(other).verify(body.replace('😀', '🙂'), headers)).toThrow('No matching signature');
  await expect.poll(() => statusOf(client, 'wrong')).toMatchObject({ lastError: expect.stringContaining('HTTP 401') });
});

test('a dead receiver holds up nothing else, is reported, and gets everything after a restart', async () => {
  const [dead, well] = [await startReceiver(), await startReceiver()];
  const types = ['table.*'];
  const first = await startTestServer({
    webhooks: {
      dead: { ...dead.settings, types, timeout: '200ms' },
      stalled: { ...dead.settings, timeout: '1h' },
      well: { ...well.settings, types },
    },
  });
  dead.answer = () => 'hang';
  for (const name of ['a', 'b']) await first.client.createTable(table(name));
  await caughtUp(first.client, 'well');
  expect(subjects(well.accepted).sort()).toEqual(['a', 'b']);

  for (const [answer, error] of [
    ['hang', 'did not answer in 200ms'],
    ['reset', 'socket hang up'],
    [307, 'HTTP 307'],
    [500, 'HTTP 500'],
  ]) {
    dead.answer = ({ type }) => (type.includes('table') ? answer : 'hang');
    await expect.poll(async () => (await statusOf(first.client, 'dead')).lastError).toContain(error);
  }
  const status = await statusOf(first.client, 'dead');
  expect(status).toMatchObject({
    kind: 'webhook',
    status: 'failing',
    behind: 2,
    target: new URL(dead.settings.url).origin,
  });
  expect(status.failures).toBeGreaterThan(3);
  expect(status.failingSince >= status.waitingSince).toBe(true);
  const { text } = await first.request('GET', '/metrics');
  for (const line of [
    'failing{receiver="webhook:dead"} 1',
    'failing{receiver="webhook:well"} 0',
    'behind_events{receiver="webhook:dead"} 2',
    'events_total{receiver="webhook:well"} 2',
  ]) {
    expect(text).toContain(`lakewarden_receiver_${line}\n`);
  }
  const { stdout } = await first.cli('event', 'receivers');
  expect(stdout).toMatch(/^dead +webhook +http\S+ +failing since .* 2 .*was not delivered/m);
  expect(JSON.stringify([stdout, text, first.logs])).not.toContain('hunter2');
  expect(dead.requests.filter(({ path }) => path === '/elsewhere')).toEqual([]);

  await first.stop();
  expect(first.logs.map(({ msg }) => msg)).not.toContain('A part of the server did not stop cleanly');
  // While a server runs without the webhook, its events wait for it.
  const without = await startTestServer({ ...first.settings, webhooks: {} });
  await without.client.createTable(table('c'));
  await without.stop();
  dead.answer = () => 200;
  const late = await startReceiver();
  const webhooks = { dead: { ...dead.settings, types }, well: first.settings.webhooks.well, late: late.settings };
  const { client } = await startTestServer({ ...first.settings, webhooks });
  for (const name of Object.keys(webhooks)) await caughtUp(client, name);
  expect([dead, well, late].map(({ accepted }) => subjects(accepted).sort())).toEqual([
    ['a', 'b', 'c'],
    ['a', 'b', 'c'],
    [],
  ]);
  expect(await statusOf(client, 'dead')).not.toHaveProperty('failingSince');
});

test('tables are delivered side by side, and each in order, through failures, a rename and a reused name', async () => {
  const receiver = await startReceiver();
  const { client } = await startTestServer({ webhooks: { w: receiver.settings } });
  receiver.answer = () => 503;
  await client.createSchema({ name: 's' });
  for (const name of ['s.a', 's.b', 's.c']) await client.createTable(table(name));
  for (const name of ['s.a', 's.b', 's.a', 's.c', 's.b'])
    await client.alterTable({ name, comment: `${Math.random()}` });
  await client.alterTable({ name: 's.a', newName: 'z' });
  await client.createTable(table('s.a'));
  await client.dropSchema({ name: 's', cascade: true });

  let [open, mostOpen] = [0, 0];
  const failed = new Set();
  receiver.answer = async ({ id, type, subject }) => {
    mostOpen = Math.max(mostOpen, ++open);
    await new Promise((resolve) => setTimeout(resolve, subject.endsWith('.z') ? 100 : 20));
    open--;
    return type.endsWith('alter') && subject.endsWith('.a') && !failed.has(id) && failed.add(id) ? 500 : 200;
  };
  await caughtUp(client, 'w');
  const { items } = await client.listEvents({ schema: 's' });
  const got = receiver.accepted.filter(({ subject }) => subject.startsWith('default.main.s'));
  expect([got[0].type, got.findLast(({ type }) => !type.includes('files')).type]).toEqual([
    'lakewarden.schema.create',
    'lakewarden.schema.drop',
  ]);
  for (const key of [({ data }) => data.entityId, ({ data, subject }) => data.detail.from ?? subject]) {
    const of = (events, value) => events.filter((event) => key(event) === value);
    for (const value of new Set(items.map(key))) expect(of(got, value)).toEqual(of(items, value));
  }
  expect([failed.size, mostOpen > 1]).toEqual([2, true]);
});

test('a receiver that falls behind the retention is told of in the log, and goes on', async () => {
  const receiver = await startReceiver();
  const first = await startTestServer({ webhooks: { w: receiver.settings } });
  await caughtUp(first.client, 'w');
  await first.stop();
  const without = await startTestServer({ ...first.settings, webhooks: {} });
  await without.client.createSchema({ name: 'lost' });
  await trimEvents(without.services.db, -1000);
  await without.client.createSchema({ name: 'kept' });
  // Nobody claims the task of a webhook that is no longer set.
  const tasks = without.services.db.sql.selectFrom('tasks').select('kind').where('kind', 'like', 'deliver.%');
  expect(await tasks.execute()).toHaveLength(1);
  await without.services.db.sql.updateTable('tasks').set({ due_at: 0 }).where('kind', '!=', 'audit.trim').execute();
  await expect.poll(() => tasks.execute()).toEqual([]);
  await without.stop();

  const { client, logs, request } = await startTestServer(first.settings);
  await caughtUp(client, 'w');
  expect(subjects(receiver.accepted).slice(-2)).toEqual(['default', 'kept']);
  expect(logs.filter(({ msg }) => msg.startsWith('The retention removed events'))).toHaveLength(1);
  expect((await request('GET', '/metrics')).text).toContain('lakewarden_receiver_gaps_total{receiver="webhook:w"} 1');
});

test('a sink gets its batch again after it throws or hangs, and is closed', async () => {
  const calls = [];
  const faults = [() => Promise.reject(new Error('no broker')), () => new Promise(() => {})];
  const sink = () => ({
    name: 'kafka',
    types: ['table.*'],
    send(events, { signal }) {
      calls.push({ events, signal });
      return faults.shift()?.();
    },
    close: () => void calls.push('closed'),
  });
  const { client, logs, stop } = await startTestServer(
    { providerTimeout: '300ms' },
    { plugin: { eventSinks: [sink] } },
  );
  await client.createTable(table('t'));
  await caughtUp(client, 'kafka');
  expect(calls.map(({ events }) => subjects(events))).toEqual([['t'], ['t'], ['t']]);
  expect(calls[1].signal.aborted).toBe(true);
  expect(logs.filter(({ receiver }) => receiver).map(({ error }) => error)).toEqual([
    'no broker',
    'It did not return in 300ms',
  ]);
  await stop();
  expect(calls.at(-1)).toBe('closed');
});

test('the example sink writes events to its file, once that can be written', async () => {
  const folder = join(await tempFolder(), 'later');
  const env = { EVENTS_FILE: join(folder, 'events.jsonl') };
  const { client } = await spawnServer({ plugins: [join(projectRoot, 'examples/event-sink')] }, { env });
  await client.createTable(table('a'));
  await expect
    .poll(() => statusOf(client, 'file'))
    .toMatchObject({ kind: 'sink', lastError: expect.stringContaining('ENOENT') });
  await mkdir(folder);
  await client.createTable(table('b'));
  await caughtUp(client, 'file');
  const lines = (await readFile(env.EVENTS_FILE, 'utf8')).trim().split('\n');
  expect(lines.map((line) => JSON.parse(line))).toEqual((await client.listEvents({ types: ['table.*'] })).items);
});

test('a webhook or a sink that cannot work stops the start, with a message that names the fault and no secret', async () => {
  const good = { url: 'http://127.0.0.1:1/', secret: newSecret() };
  for (const [webhooks, message] of [
    [{ w: { url: good.url } }, 'webhooks.w.secret is missing'],
    [{ w: { ...good, secret: 'hunter2' } }, 'expected whsec_ and at least 16 bytes in base64'],
    [{ w: { ...good, url: 'http://ada:hunter2@127.0.0.1:1/' } }, 'webhooks.w.url: expected an http or https URL'],
    [{ w: { ...good, types: ['commits'] } }, "'commits' is not an event type"],
    [
      { w: { ...good, types: 'job.*, table.comit' } },
      "webhooks.w.types[1]: There is no event type 'table.comit'. Did you mean 'table.commit'?",
    ],
    [{ w: { ...good, type: 'table.commit' } }, 'Unrecognized key: "type"'],
    [{ w: { ...good, timeout: '0s' } }, 'webhooks.w.timeout'],
    [{ 'a b': good }, 'a name has up to 64 letters'],
  ]) {
    const error = await startTestServer({ webhooks }).catch((thrown) => thrown);
    expect(error.message).toContain(message);
    expect(error.message).not.toContain('hunter2');
  }
  const sink = () => ({ name: 'k', send() {} });
  const start = (...eventSinks) => startTestServer({}, { plugin: { eventSinks } });
  await expect(start(() => ({ ...sink(), types: ['jobs.*'] }))).rejects.toThrow("Did you mean 'job.*'?");
  await expect(start(sink, sink)).rejects.toThrow('Two sinks are named k');
  await expect(start(() => ({ name: 'k' }))).rejects.toThrow('Invalid event sink of a plugin: send is missing');
});
