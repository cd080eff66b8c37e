import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { record } from '../../src/events/record.js';
import { trimEvents } from '../../src/events/trail.js';
import { backUp } from '../../src/server/backup.js';
import { moveToPostgres } from '../../src/server/move-database.js';
import { startCli } from '../support/cli.js';
import { onPostgres, tempFolder, testDatabase } from '../support/database.js';
import { startSecuredServer } from '../support/secured.js';
import { caller, startTestServer } from '../support/server.js';

const table = (name: string) => ({ name, format: 'parquet', columns: 'id long' });
const brief = ({ type, subject }) => `${type.replace('lakewarden.', '')} ${subject.replace('default.main.', '')}`;
const read = async (client, query) => (await client.listEvents(query)).items.map(brief);
const now = async (client) => (await client.listEvents({ after: 'now' })).next;

test('changes come as CloudEvents, oldest first, and each id is a cursor', async () => {
  const { client, request } = await startTestServer();
  const after = await now(client);
  const { id } = await client.createTable({ ...table('t'), properties: { owner: 'ada' } });
  await expect(client.createTable(table('t'))).rejects.toThrow('already exists');
  await client.alterTable({ name: 't', newName: 'u' });
  await client.createSchema({ name: 's' });

  const { body } = await request('GET', `/warden/v1/events?after=${after}&limit=2`);
  expect(body).toMatchObject({ next: body.items[1].id, more: true });
  expect(body.items[0]).toEqual({
    specversion: '1.0',
    id: expect.any(String),
    source: expect.stringMatching(/^\/lakewarden\/\w+$/),
    type: 'lakewarden.table.create',
    subject: 'default.main.default.t',
    time: expect.stringMatching(/^\d{4}-.*Z$/),
    sequence: expect.stringMatching(/^\d{16}$/),
    datacontenttype: 'application/json',
    data: {
      user: 'anonymous',
      requestId: expect.any(String),
      entityId: id,
      detail: expect.objectContaining({ properties: { before: {}, after: { owner: 'ada' } } }),
    },
  });
  expect(await read(client, { after: body.items[0].id })).toEqual(['table.rename default.u', 'schema.create s']);
  expect((await read(client, {}))[0]).toBe('metalake.create default');

  expect(await read(client, { after, types: ['lakewarden.table.rename', 'schema.*'] })).toHaveLength(2);
  expect(await read(client, { table: 't' })).toEqual(['table.create default.t', 'table.rename default.u']);
  expect(await read(client, { schema: 's' })).toEqual(['schema.create s']);
  expect(await read(client, { after, catalog: 'main' })).toHaveLength(3);
  expect(await read(client, { catalog: 'mai' })).toEqual([]);
  expect(await read(client, { since: '1h', limit: 1 })).toEqual(['metalake.create default']);
  expect(await read(client, { since: body.items[1].time })).toEqual(['table.rename default.u', 'schema.create s']);
});

test('a request waits for an event that matches, until its time is up or the server stops', async () => {
  const first = await startTestServer();
  const { client } = first;
  const writer = onPostgres ? (await startTestServer(first.settings)).client : client;
  const after = await now(client);
  const waiting = client.listEvents({ after, table: 'wanted', waitMs: 60_000 });
  const inVain = client.listEvents({ after, table: 'never', waitMs: 60_000 });
  await writer.createTable(table('other'));
  await writer.createTable(table('wanted'));
  const { items, next } = await waiting;
  expect(items.map(brief)).toEqual(['table.create default.wanted']);
  expect(await client.listEvents({ after, table: 'never', waitMs: 50 })).toEqual({ items: [], next, more: false });
  await first.stop();
  expect((await inVain).items).toEqual([]);
});

test('a filter finds its way through more events than one read looks at, and large events make short pages', async () => {
  const { client, services } = await startTestServer();
  const after = await now(client);
  const row = { at: Date.now(), principal: 'p', request_id: 'r', action: 'table.commit', name: 'n' };
  for (let i = 0; i < 6; i++) await services.db.sql.insertInto('audit').values(Array(1000).fill(row)).execute();
  await services.feed.end();
  await client.createSchema({ name: 's' });
  expect(await read(client, { after, types: ['schema.create'], waitMs: 60_000 })).toEqual(['schema.create s']);

  const start = await now(client);
  const large = { caller, action: 'table.alter', subject: 'n', detail: { from: 'x'.repeat(1_100_000) } };
  for (let i = 0; i < 3; i++) await services.db.transaction((tx) => record(tx, large));
  const page = await client.listEvents({ after: start });
  expect([page.items.length, page.more]).toEqual([2, true]);
  expect(await read(client, { after: page.next })).toHaveLength(1);
});

test('a cursor that is damaged, foreign, expired or undone by a restore is refused by name', async () => {
  const { client, services, settings, request } = await startTestServer();
  const early = await now(client);
  const backup = await tempFolder();
  await backUp({ overrides: settings }, backup);
  for (const name of ['a', 'b']) await client.createSchema({ name });
  const late = await now(client);

  for (const [query, message] of [
    [{ after: '17' }, "'17' is not a cursor"],
    [{ after: '' }, "'' is not a cursor"],
    [{ after: late.slice(0, -1) }, 'It is damaged'],
    [{ after: `${late.startsWith('0') ? 1 : 0}${late.slice(1)}` }, 'is from another installation'],
    [{ after: late, since: '1h' }, 'Give after or since'],
    [{ since: 'noon' }, 'since must be a duration'],
    [{ types: ['table.*', 'lakewarden.table.comit'] }, "no event type 'table.comit'. Did you mean 'table.commit'?"],
    [{ types: ['partitions.add'] }, "Did you mean 'partition.add'?"],
    [{ types: ['tabel.*'] }, "Did you mean 'table.*'?"],
    [{ types: ['schema.commit'] }, "no event type 'schema.commit'"],
    [{ types: ['commit'] }, "'commit' is not an event type"],
    [{ table: 't', schema: 's' }, 'Give only one of'],
    [{ waitMs: 60_001 }, 'waitMs'],
  ]) {
    await expect(client.listEvents(query)).rejects.toMatchObject({
      type: 'invalid',
      message: expect.stringContaining(message),
    });
  }

  // The restored database gives the same positions to other events.
  const database = await testDatabase();
  if (database) await moveToPostgres({ overrides: { dataDir: backup } }, database);
  const restored = (await startTestServer({ dataDir: backup, database })).client;
  await expect(restored.listEvents({ after: late })).rejects.toThrow('restored from an earlier backup');
  for (const name of ['c', 'd']) await restored.createSchema({ name });
  await expect(restored.listEvents({ after: late })).rejects.toThrow('restored from an earlier backup');
  expect(await read(restored, { after: early, types: ['schema.*'] })).toEqual(['schema.create c', 'schema.create d']);

  await trimEvents(services.db, -1000);
  const { status, body } = await request('GET', `/warden/v1/events?after=${early}`);
  expect([status, body.error.type]).toEqual([410, 'expired']);
  expect(body.error.message).toContain(`The cursor '${early}' has expired`);
  // This one has seen all that was removed.
  await client.createSchema({ name: 'e' });
  expect(await read(client, { after: late })).toEqual(['schema.create e']);
  expect(await read(client, {})).toEqual(['schema.create e']);
});

test('a reader sees the events of what it may read, even once that is gone', async () => {
  const { admin, user, services } = await startSecuredServer();
  for (const name of ['open', 'closed']) await admin.createSchema({ name });
  const [reader, owner, runner, nobody] = [
    await user('reader', 'reader schema open'),
    await user('owner', 'admin schema open'),
    await user('runner', 'job-runner metalake default'),
    await user('nobody'),
  ].map(({ client }) => client);
  const after = await now(admin);
  for (const name of ['closed.t', 'open.t', 'closed.u']) await admin.createTable(table(name));
  const { id, location } = await admin.getTable({ name: 'open.t' });
  await writeFile(join(location.replace('file://', ''), 'part-0'), 'rows');
  await admin.dropTable({ name: 'open.t', now: true });
  await services.db.sql.deleteFrom('entities').where('id', '=', Number(id)).execute();
  await user('guest', 'reader schema open');
  await admin.registerTemplate({ template: { name: 'ok', jobType: 'shell', executable: '/bin/true' } });
  const { run } = await admin.runJob({ template: 'ok' });
  await admin.getJob({ id: run.id, waitMs: 60_000 });

  const ofTable = ['table.create open.t', 'table.drop open.t', 'files.delete open.t'];
  expect(await read(reader, { after })).toEqual(ofTable);
  expect(await read(owner, { after })).toEqual([...ofTable, 'role.grant open']);
  expect(await read(runner, { after })).toEqual(['template.register ok', `job.run ${run.id}`, `job.finish ${run.id}`]);
  expect(await nobody.listEvents({})).toEqual({ items: [], next: await now(admin), more: false });
  const one = await reader.listEvents({ after, limit: 1 });
  expect([one.more, await read(reader, { after: one.next })]).toEqual([true, ofTable.slice(1)]);
});

test("a table's writer sees the server's own runs on it, and only a job-runner sees the others", async () => {
  const { admin, user, request, root } = await startSecuredServer();
  const schema = { type: 'struct', fields: [{ id: 1, name: 'id', type: 'long', required: false }] };
  await request('POST', '/iceberg/v1/main/namespaces/default/tables', { name: 't', schema }, root.headers);
  await admin.registerTemplate({ template: { name: 'ok', jobType: 'shell', executable: '/bin/true' } });
  for (const template of ['ok', 'builtin-table-update-stats']) {
    await admin.getJob({ id: (await admin.runJob({ template, table: 't' })).run.id, waitMs: 60_000 });
  }
  const seenBy = async (role: string, scope = 'schema default') => {
    const { client } = await user(role, `${role} ${scope}`);
    return (await client.listEvents({ types: ['job.finish'] })).items.map(({ data }) => data.detail.template);
  };
  expect(await seenBy('reader')).toEqual([]);
  expect(await seenBy('writer')).toEqual(['builtin-table-update-stats']);
  expect(await seenBy('job-runner', 'metalake default')).toEqual(['ok', 'builtin-table-update-stats']);
});

test('the iterator and the command go on after a restart, with no gap and no repeat', async () => {
  const first = await startTestServer();
  const { client, url } = first;
  const after = await now(client);
  const stop = new AbortController();
  const [seen, retries] = [[], []];
  const iterating = (async () => {
    const options = { signal: stop.signal, onRetry: (error) => retries.push(error.type) };
    for await (const event of client.followEvents({ after, types: ['schema.*'] }, options)) seen.push(event.subject);
  })();
  const file = join(await tempFolder(), 'cursor');
  const follow = () => startCli(['event', 'follow', '--json', '--cursor-file', file, '--url', url]);
  const subjects = ({ output }) =>
    output.stdout
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line).subject);
  const saved = () => readFile(file, 'utf8').then((text) => text.trim());
  const command = follow();
  await expect.poll(saved).toBe(after);

  await client.createSchema({ name: 'a' });
  await expect.poll(() => seen).toHaveLength(1);
  await first.stop();
  await expect.poll(() => retries).toContain('unavailable');
  const second = await startTestServer({ ...first.settings, port: Number(new URL(url).port) });
  await client.createSchema({ name: 'b' });
  await expect.poll(saved).toBe(await now(client));
  await expect.poll(() => subjects(command)).toEqual(['default.main.a', 'default.main.b']);
  await command.kill();
  await client.createSchema({ name: 'c' });
  const again = follow();
  await expect.poll(() => subjects(again)).toEqual(['default.main.c']);
  await expect.poll(() => seen).toEqual(['default.main.a', 'default.main.b', 'default.main.c']);
  stop.abort(new Error('enough'));
  await expect(iterating).rejects.toThrow('enough');
  await expect(client.followEvents({ after: 'x' })[Symbol.asyncIterator]().next()).rejects.toThrow('not a cursor');

  const { stdout, stderr } = await second.cli('event', 'list', '--after', after, '--limit', '2');
  expect(stdout).toMatch(/^TIME .*\n.* schema\.create +default\.main\.a\n.*main\.b\n$/);
  expect(await read(client, { after: /more\. Read on with --after (\S+)/.exec(stderr)[1] })).toEqual([
    'schema.create c',
  ]);
});
