import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { clearFlag, setFlag } from '../../src/db/flags.js';
import { unavailable } from '../../src/model/errors.js';
import { parseName } from '../../src/model/names.js';
import { spawnServer } from '../support/cli.js';
import { caller } from '../support/server.js';
import { newTable } from './built-table.js';
import { startMaintained } from './maintained.js';
import { filesBelow } from './table-builder.js';

/** The first snapshot is due, and only it has data/a. */
async function overwritten(options = {}) {
  const server = await startMaintained();
  const table = newTable(options);
  const first = table.commit({ add: ['a'], daysAgo: 9 });
  table.commit({ add: ['b'], remove: ['a'] });
  await server.register('t', table);
  return { server, table, first, a: join(table.location, 'data/a'), before: filesBelow(table.location) };
}

const dataOf = (table) => filesBelow(join(table.location, 'data'));
const snapshotCount = async (server) => (await server.metadata('t')).snapshots.length;
const pendingDeletions = (server) =>
  server.services.db.sql.selectFrom('deletions').selectAll().where('state', '!=', 'ended').execute();

function failDeletions(server) {
  server.watch.before = (method) => {
    if (method === 'deleteFiles') throw unavailable('The disk is away');
  };
}

/** Runs `action` once, while the expiry is reading manifests. */
function duringPlanning(server, action) {
  server.watch.before = async (method, file) => {
    if (method !== 'read' || !file.includes('manifest-')) return;
    server.watch.before = undefined;
    await action();
  };
}

describe('expiry', () => {
  test('keeps every file that a tag, a branch, a delete file or a statistics file needs', async () => {
    const server = await startMaintained();
    const table = newTable();
    const tagged = table.commit({ add: ['tagged'], daysAgo: 30 });
    const oldTag = table.commit({
      add: ['only-old-tag', { name: 'old-deletes', content: 'position' }],
      remove: ['tagged'],
      daysAgo: 29,
    });
    const fork = table.commit({ add: ['shared'], remove: ['only-old-tag', 'old-deletes'], daysAgo: 28 });
    table.commit({ branch: 'audit', parent: fork, add: [{ name: 'audit-deletes', content: 'equality' }], daysAgo: 27 });
    const head = table.commit({ add: ['current'], remove: ['shared'], daysAgo: 26 });
    table.ref('release', tagged);
    table.ref('temporary', oldTag, { type: 'tag', 'max-ref-age-ms': 1000 });
    for (const [snapshot, name] of [
      [tagged, 'tagged'],
      [fork, 'fork'],
      [head, 'head'],
    ])
      table.statistics(snapshot, `${name}.stats`);
    table.write('data/.only-old-tag.crc');
    table.write('data/orphan');
    await server.register('t', table);

    const run = await server.expire('t');
    expect(run).toMatchObject({ status: 'succeeded', template: 'builtin-table-expire-snapshots' });
    expect(run.result).toEqual({
      ...{ expiredSnapshots: 2, expiredRefs: 1, dataFiles: 1, deleteFiles: 1 },
      ...{ manifests: 5, manifestLists: 2, statisticsFiles: 1, filesOutside: 0 },
    });
    expect(dataOf(table)).toEqual(['audit-deletes', 'current', 'orphan', 'shared', 'tagged']);
    expect(filesBelow(table.location).filter((file) => /stats|list-/.test(file))).toEqual(
      ['head.stats', 'list-1.avro', 'list-4.avro', 'list-5.avro', 'tagged.stats'].map((name) => `metadata/${name}`),
    );
    expect(Object.keys((await server.metadata('t')).refs).sort()).toEqual(['audit', 'main', 'release']);
    expect(await pendingDeletions(server)).toEqual([]);
    expect((await server.expire('t')).result).toMatchObject({ expiredSnapshots: 0, manifestLists: 0 });
  });

  test('a dry run names the files, and changes nothing', async () => {
    const { server, table, a, before } = await overwritten();
    const run = await server.expire('t', { dryRun: true });
    expect(run.result).toMatchObject({ expiredSnapshots: 1, dataFiles: 1, dryRun: true });
    expect(await server.log(run)).toContain(`Would delete: ${a}`);
    expect([filesBelow(table.location), await snapshotCount(server)]).toEqual([before, 2]);
  });

  test('takes a duration, a time or a count, and refuses anything else before it is queued', async () => {
    const { server } = await overwritten();
    const due = async (options) => (await server.expire('t', { ...options, dryRun: true })).result.expiredSnapshots;
    const yesterday = new Date(Date.now() - 86_400_000).toISOString();
    const times = ['10d', '8 d', '2020-01-01', yesterday, yesterday.slice(0, 19).replace('T', ' ')];
    expect(await Promise.all([...times.map((olderThan) => due({ olderThan })), due({ retainLast: 2 })])).toEqual([
      0, 1, 0, 1, 1, 0,
    ]);
    for (const olderThan of ['7', '1700000000000', 'yesterday', '2026-02-31', '01/02/2026', '-1d', '3 months']) {
      await expect(server.expire('t', { olderThan })).rejects.toThrow(/^older_than must be a duration/);
    }
  });

  test('a request takes what it leaves out from the table’s policy', async () => {
    const { server, table } = await overwritten();
    await server.govern('year', 'expiry', { olderThan: '365d' });
    expect([(await server.expire('t')).jobConf.older_than, dataOf(table)]).toEqual(['365d', ['a', 'b']]);
    expect((await server.expire('t', { olderThan: '1d' })).result.expiredSnapshots).toBe(1);
  });

  test.each([
    ['an expired manifest', 'manifest-1.avro'],
    ['a retained manifest', 'manifest-3.avro'],
    ['a retained list', 'list-2.avro'],
  ])('stops before any change if %s is cut short or missing', async (_, name) => {
    const { server, table, before } = await overwritten();
    const file = join(table.location, 'metadata', name);
    const bytes = readFileSync(file);
    // Up to the end of the header, which is a valid Avro file with no records.
    writeFileSync(file, bytes.subarray(0, bytes.indexOf(bytes.subarray(-16)) + 16));
    expect(await server.expire('t')).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining(`${name} cannot be read whole`),
    });
    expect(filesBelow(table.location)).toEqual(before);
    rmSync(file);
    expect(await server.expire('t')).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining(`${name} does not exist`),
    });
    expect([dataOf(table), await snapshotCount(server)]).toEqual([['a', 'b'], 2]);
  });

  test('gc.enabled=false refuses it, on the table or above', async () => {
    const { server, table, before } = await overwritten({ properties: { 'gc.enabled': 'false' } });
    await expect(server.expire('t')).rejects.toThrow('gc.enabled=false');
    await server.commit('t', { action: 'set-properties', updates: { 'gc.enabled': 'no' } });
    await expect(server.expire('t')).rejects.toThrow('gc.enabled=false');
    await server.commit('t', { action: 'remove-properties', removals: ['gc.enabled'] });
    const updates = [{ '@type': 'setProperty', property: 'gc.enabled', value: 'false' }];
    await server.request('PUT', '/api/metalakes/default/catalogs/main', { updates });
    await expect(server.expire('t')).rejects.toThrow('gc.enabled=false');
    expect(filesBelow(table.location)).toEqual(expect.arrayContaining(before));
  });

  test('keeps and reports files outside the table’s locations, however they are reached', async () => {
    const server = await startMaintained();
    const table = newTable();
    const outside = ['neighbour', 'dots', 'linked'].map((name) => table.write(`${table.location}_v2/${name}`));
    table.write('data/own');
    symlinkSync(`${table.location}_v2`, join(table.location, 'data/link'));
    const paths = [
      outside[0],
      `${table.location}/../t_v2/dots`,
      `${table.location}/data/link/linked`,
      'hdfs://bucket/x',
    ];
    table.commit({ add: ['own', ...paths.map((path) => ({ name: 'foreign', path }))], daysAgo: 9 });
    table.commit({ remove: ['own', 'foreign'] });
    await server.register('t', table);
    const run = await server.expire('t');
    expect(run.result).toMatchObject({ dataFiles: 1, filesOutside: 4 });
    expect(await server.log(run)).toContain(`outside the table's locations: ${outside[2]}`);
    expect([...outside, join(table.location, 'data/own')].map(existsSync)).toEqual([true, true, true, false]);
  });

  test('waits for the table’s lock, also when it is started as a plain job', async () => {
    const { server, a } = await overwritten();
    const { jobs, tableLocks } = server.services;
    const runs = await tableLocks.hold(
      caller,
      parseName('table', 't'),
      { purpose: 'a writer', waitMs: 0 },
      async () => {
        const request = { metalake: 'default', template: 'builtin-table-expire-snapshots', jobConf: { table: 't' } };
        const queued = [
          (await server.client.expireSnapshots({ name: 't' })).run,
          (await jobs.submit(caller, request)).run,
        ];
        const waiting = { status: 'queued', reason: expect.stringContaining('a writer') };
        await expect.poll(server.runs).toMatchObject([waiting, waiting]);
        expect(existsSync(a)).toBe(true);
        return queued;
      },
    );
    const ended = await Promise.all(runs.map(server.ended));
    expect(ended.map((run) => run.result.expiredSnapshots).sort()).toEqual([0, 1]);
  });
});

describe('a change between the plan and the commit', () => {
  test('a snapshot that is tagged stays, with its files', async () => {
    const { server, table, first } = await overwritten();
    const tag = { action: 'set-snapshot-ref', 'ref-name': 'late', type: 'tag', 'snapshot-id': first['snapshot-id'] };
    duringPlanning(server, () => server.commit('t', tag));
    const run = await server.expire('t');
    expect(run.result.expiredSnapshots).toBe(0);
    expect(await server.log(run)).toContain('Planning again');
    expect([dataOf(table), (await server.metadata('t')).refs.late?.type]).toEqual([['a', 'b'], 'tag']);
  });

  test('a file that is added again stays', async () => {
    const { server, table } = await overwritten();
    duringPlanning(server, () => server.append('t', table.commit({ add: ['a'] })));
    expect((await server.expire('t')).result).toMatchObject({ expiredSnapshots: 1, dataFiles: 1, keptFiles: 1 });
    expect([dataOf(table), await snapshotCount(server)]).toEqual([['a', 'b'], 2]);
  });

  test('gc.enabled=false stops it', async () => {
    const { server, table } = await overwritten();
    duringPlanning(server, () => server.commit('t', { action: 'set-properties', updates: { 'gc.enabled': 'false' } }));
    expect((await server.expire('t')).status).toBe('failed');
    expect([dataOf(table), await snapshotCount(server)]).toEqual([['a', 'b'], 2]);
  });

  test('writers that never pause do not starve it', async () => {
    const { server, table } = await overwritten();
    let ended = false;
    const write = async (writer) => {
      for (let i = 0; !ended && i < 2000; i++)
        await server.commit('t', { action: 'set-properties', updates: { [writer]: `${i}` } });
    };
    const writers = Promise.all(['x', 'y', 'z'].map(write));
    const run = await server.expire('t');
    ended = true;
    await writers;
    expect([run.status, dataOf(table)]).toEqual(['succeeded', ['b']]);
  });
});

test('an age of 3M is refused, since it would be read as minutes', async () => {
  const { server } = await overwritten();
  await expect(server.expire('t', { olderThan: '3M' })).rejects.toThrow('months in days');
  expect(await snapshotCount(server)).toBe(2);
});

describe('the deletion that commits with the swap', () => {
  async function heldUp() {
    const built = await overwritten();
    failDeletions(built.server);
    const run = await built.server.expire('t');
    expect(run).toMatchObject({ status: 'succeeded', result: { deletionPending: true } });
    expect(await built.server.log(run)).toContain('The disk is away');
    return built;
  }

  /** Changes things while the deletion keeps failing, and then lets it through. */
  async function resumeAfter(server, change) {
    const { db } = server.services;
    const task = db.sql.selectFrom('tasks').select('lease').where('kind', '=', 'location.delete');
    await change();
    // An attempt that began before the change must be over.
    const { attempts } = (await task.select('attempts').executeTakeFirst()) ?? {};
    await expect
      .poll(() => task.select('attempts').executeTakeFirst())
      .toSatisfy((row) => !row || row.attempts > attempts);
    server.watch.before = undefined;
  }

  test('goes on after the server is killed', async () => {
    const { server, table, a } = await overwritten();
    await server.stop();
    // A directory in the file's place holds the deletion up.
    rmSync(a);
    mkdirSync(a);
    const doomed = await spawnServer(server.settings);
    const { run } = await doomed.client.expireSnapshots({ name: 't' });
    await expect.poll(() => doomed.client.getJob({ id: run.id })).toMatchObject({ result: { deletionPending: true } });
    await doomed.kill();
    rmSync(a, { recursive: true });
    table.write('data/a');
    const restarted = await startMaintained(server.settings);
    await expect.poll(() => pendingDeletions(restarted)).toEqual([]);
    expect([dataOf(table), await snapshotCount(restarted)]).toEqual([['b'], 1]);
  });

  test('spares a file that the table has taken up again', async () => {
    const { server, table } = await heldUp();
    await resumeAfter(server, () => server.append('t', table.commit({ add: ['a'] })));
    await expect.poll(() => pendingDeletions(server)).toEqual([]);
    expect([dataOf(table), existsSync(join(table.location, 'metadata/list-1.avro'))]).toEqual([['a', 'b'], false]);
  });

  test('is given up once gc.enabled is false', async () => {
    const { server, table } = await heldUp();
    await resumeAfter(server, () =>
      server.commit('t', { action: 'set-properties', updates: { 'gc.enabled': 'false' } }),
    );
    await expect.poll(() => pendingDeletions(server)).toEqual([]);
    expect(dataOf(table)).toEqual(['a', 'b']);
  });

  test('deletes nothing of a table that was dropped with its files kept', async () => {
    const { server, table } = await heldUp();
    await server.request('DELETE', '/iceberg/v1/main/namespaces/default/tables/t');
    const task = server.services.db.sql.selectFrom('tasks').select('due_at').where('kind', '=', 'location.delete');
    await expect.poll(async () => (await task.executeTakeFirst()).due_at).toBeGreaterThan(Date.now() + 60_000);
    expect(dataOf(table)).toEqual(['a', 'b']);
  });

  test('is stuck while the location leads elsewhere', async () => {
    const { server, table } = await heldUp();
    await server.stop();
    renameSync(table.location, `${table.location}-moved`);
    symlinkSync(`${table.location}-moved`, table.location);
    const { services } = await startMaintained(server.settings);
    const task = services.db.sql.selectFrom('tasks').select('last_error').where('kind', '=', 'location.delete');
    await expect.poll(async () => (await task.executeTakeFirst())?.last_error).toContain('now leads to');
    expect(dataOf(table)).toEqual(['a', 'b']);
  });

  test('waits while deletions are paused, and no new expiry starts', async () => {
    const { server, table } = await heldUp();
    await setFlag(server.services.db, 'deletions-paused', 'test');
    await server.stop();
    const restored = await startMaintained(server.settings);
    await expect(restored.expire('t')).rejects.toThrow('deletions are paused');
    expect((await restored.expire('t', { dryRun: true })).status).toBe('succeeded');
    expect(dataOf(table)).toEqual(['a', 'b']);
    await clearFlag(restored.services.db, 'deletions-paused');
    await expect.poll(() => dataOf(table)).toEqual(['b']);
  });
});
