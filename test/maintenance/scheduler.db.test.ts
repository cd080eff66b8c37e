import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { setFlag } from '../../src/db/flags.js';
import { caller } from '../support/server.js';
import { MIB, newTable, smallFiles } from './built-table.js';
import { startMaintained, withStandInSpark } from './maintained.js';
import { DAY } from './table-builder.js';

const UNTIL_RELEASED = 'for i in $(seq 1200); do [ -e released ] && exit 0; sleep 0.05; done';
const release = (server) => writeFileSync(join(server.settings.jobs.sparkHome, 'released'), '');
const short = (entries) => entries.map(({ table, policy, action }) => `${table.split('.').at(-1)} ${policy} ${action}`);
const tablesOf = (runs) => runs.map((run) => run.table.name.split('.').at(-1));

function fragmented(size = 1000, options = {}) {
  const table = newTable(options);
  table.commit({ add: smallFiles(5, { size, region: 'eu' }) });
  return table;
}

function aged(...ages) {
  const table = newTable();
  for (const daysAgo of ages) table.commit({ add: smallFiles(1), daysAgo });
  return table;
}

/** The plan or a round as it would be some time from now. */
async function later(milliseconds, look) {
  const now = Date.now;
  const clock = vi.spyOn(Date, 'now').mockImplementation(() => now() + milliseconds);
  onTestFinished(() => clock.mockRestore());
  return look().finally(() => clock.mockRestore());
}

describe('compaction by policy', () => {
  test('nothing runs until a policy is attached, and then with only the keys that it needs', async () => {
    const server = await startMaintained(await withStandInSpark('exit 0'));
    await server.register('t', fragmented(1000, { partitioned: true }));
    await server.client.createPolicy({ name: 'unattached', type: 'compaction' });
    expect([await server.round(), await server.plan(), await server.runs()]).toEqual([[], [], []]);

    await server.govern('compact', 'compaction');
    const [run] = await server.runs();
    expect(run).toMatchObject({ template: 'builtin-iceberg-rewrite-data-files', labels: { policy: 'compact' } });
    expect(run.jobConf).toEqual({
      ...{ catalog_name: 'lakewarden', catalog_type: 'rest', catalog_uri: `${server.url}/iceberg` },
      ...{ warehouse_location: 'default.main', table_identifier: 'default.t', where_clause: "(`region` = 'eu')" },
    });

    await server.round();
    expect(await server.plan()).toMatchObject([
      { action: 'skip', reason: 'an earlier run could not improve these same files' },
    ]);
    await server.client.alterPolicy({ name: 'compact', content: { rewriteOptions: { 'rewrite-all': 'true' } } });
    await expect.poll(server.runs).toMatchObject([{}, { jobConf: { options: '{"rewrite-all":"true"}' } }]);
  });

  test('ranks tables, keeps to its limit, and starts no second run on a table', async () => {
    const server = await startMaintained(await withStandInSpark(UNTIL_RELEASED, { maxCompactions: 2 }));
    for (const [name, size] of [
      ['mild', 90],
      ['worst', 1],
      ['bad', 50],
    ])
      await server.register(name, fragmented(size * MIB));
    await server.register('lone', aged(0));
    await server.govern('compact', 'compaction');
    expect(tablesOf(await server.runs())).toEqual(['worst', 'bad']);

    await server.commit('worst', { action: 'set-properties', updates: { changed: 'yes' } });
    await server.govern('expire', 'expiry', { olderThan: '0' }, ['table', 'worst']);
    await server.client.runMaintenance({});
    const plan = await server.plan();
    expect(short(plan)).toEqual([
      'mild compact wait',
      'worst expire wait',
      'worst compact wait',
      'bad compact wait',
      'lone compact skip',
    ]);
    expect(plan[0]).toMatchObject({ score: `${(38 * MIB) ** 2}`, reason: expect.stringContaining('waits for other') });
    expect(await server.runs()).toHaveLength(2);

    release(server);
    await server.round();
    expect(tablesOf(await server.runs())).toEqual(['worst', 'bad', 'mild']);
  });

  test('backs off after each failure, for twice as long', async () => {
    const server = await startMaintained(await withStandInSpark('exit 3'));
    const table = fragmented();
    await server.register('t', table);
    await server.govern('compact', 'compaction');
    const [first] = await server.round();
    expect(first.reason).toMatch(/^backing off for (5m|4m \d+s) after 1 failure: job-1 failed/);
    expect([first.enabled, Math.round((Date.parse(first.retryAt) - Date.now()) / 300_000)]).toEqual([true, 1]);
    await server.append('t', table.commit({ add: smallFiles(1) }));
    expect(short(await server.round())).toEqual(['t compact wait']);

    expect(short(await later(6 * 60_000, server.round))).toEqual(['t compact run']);
    const [second] = await later(6 * 60_000, server.plan);
    expect(second.reason).toMatch(/^backing off for (10m|9m \d+s) after 2 failures/);
    expect(await server.runs()).toHaveLength(2);
  });

  test('says what is missing when Spark cannot run, and one damaged table holds up no other', async () => {
    const server = await startMaintained();
    const damaged = fragmented();
    await server.register('damaged', damaged);
    await server.register('t', fragmented());
    damaged.write('metadata/manifest-1.avro', 'Obj');
    await server.govern('compact', 'compaction', { engine: 'spark' });
    expect(await server.plan()).toMatchObject([
      { action: 'wait', reason: expect.stringMatching(/^backing off.*manifest-1.avro cannot be read whole/) },
      { action: 'wait', reason: expect.stringMatching(/^5 data files can be compacted; .*maintenance.icebergJars/) },
    ]);
    expect(await server.runs()).toEqual([]);
  });

  test('a run that is refused counts as a failure', async () => {
    const settings = await withStandInSpark('exit 0', { icebergJars: ['/no/such/iceberg.jar'] });
    const server = await startMaintained(settings);
    await server.register('t', fragmented());
    await server.govern('compact', 'compaction');
    expect((await server.plan())[0].reason).toMatch(/^backing off.*\/no\/such\/iceberg.jar/);
    expect(await server.round()).toEqual([]);
  });
});

describe('a round', () => {
  test('reads no storage for a table that has not changed, also after a restart', async () => {
    const first = await startMaintained();
    const tables = { a: aged(0), b: aged(0) };
    for (const [name, table] of Object.entries(tables)) await first.register(name, table);
    await first.govern('compact', 'compaction');
    await first.govern('expire', 'expiry', {}, ['table', 'b']);
    await first.stop();

    const server = await startMaintained(first.settings);
    server.watch.calls.length = 0;
    expect(await server.round()).toEqual([]);
    expect(await server.plan()).toHaveLength(3);
    expect(server.watch.calls).toEqual([]);

    await server.append('b', tables.b.commit({ add: smallFiles(1) }));
    server.watch.calls.length = 0;
    expect(short(await server.round())).toEqual(['b expire skip', 'b compact skip']);
    expect(new Set(server.watch.calls.map(([, file]) => file.startsWith(tables.b.location)))).toEqual(new Set([true]));
  });

  test('comes by itself, and finds a table that was created later', async () => {
    const server = await startMaintained({ maintenance: { interval: '200ms' } });
    await server.govern('expire', 'expiry');
    await server.register('t', aged(9, 8, 0));
    await expect.poll(server.runs).toMatchObject([{ status: 'succeeded', result: { expiredSnapshots: 2 } }]);
    expect((await server.runs())[0].jobConf).toEqual({ table: 'default.main.default.t' });
  });

  test('looks at an unchanged table again once a snapshot is old enough, but not within the interval', async () => {
    const server = await startMaintained();
    await server.register('t', aged(6, 5.99, 0));
    await server.govern('expire', 'expiry', { olderThan: '7d', retainLast: 1, interval: '2h' });
    expect(await later(DAY - 60_000, server.round)).toEqual([]);
    expect(await later(DAY + 60_000, server.round)).toMatchObject([
      { action: 'run', jobConf: { older_than: '7d', retain_last: '1' } },
    ]);
    expect(await later(DAY + 3_600_000, server.round)).toMatchObject([
      { action: 'wait', reason: expect.stringContaining('interval') },
    ]);
    expect(short(await later(DAY + 3 * 3_600_000, server.round))).toEqual(['t expire run']);
    expect((await server.metadata('t')).snapshots).toHaveLength(1);
  });

  test('takes a table’s policies by turns', async () => {
    const server = await startMaintained(await withStandInSpark('exit 0'));
    await server.govern('compact', 'compaction');
    await server.govern('expire', 'expiry');
    await server.register('t', aged(9, 8, 7, 6, 0));
    expect(short(await server.round())).toEqual(['t expire run', 't compact wait']);
    expect(short(await server.round())).toEqual(['t compact run', 't expire wait']);
  });

  test('repairs the partitions of format tables at each interval', async () => {
    const server = await startMaintained();
    const land = (day) => {
      mkdirSync(join(server.lake, `dt=${day}`));
      writeFileSync(join(server.lake, `dt=${day}`, 'part.csv'), '1\n');
    };
    land('a');
    const created = await server.request('POST', '/api/metalakes/default/catalogs/main/schemas/default/tables', {
      name: 'events',
      columns: [
        { name: 'id', type: 'integer' },
        { name: 'dt', type: 'string' },
      ],
      partitioning: [{ strategy: 'identity', fieldName: ['dt'] }],
      properties: { format: 'csv', location: server.lake, external: 'true' },
    });
    expect(created.status, created.text).toBe(200);
    await server.register('iceberg', aged(0));
    await server.govern('sync', 'partition-sync', { mode: 'sync' });
    expect(short(await server.round())).toEqual(['events sync wait']);
    land('b');
    expect(short(await later(2 * 3_600_000, server.round))).toEqual(['events sync run']);
    expect(await server.runs()).toMatchObject([
      { status: 'succeeded', jobConf: { mode: 'SYNC' }, result: { found: 1, added: 1 } },
      { status: 'succeeded', result: { found: 2, added: 1 } },
    ]);
  });
});

describe('which policy is in force', () => {
  test('the nearest, through nested schemas, even when it is disabled', async () => {
    const server = await startMaintained();
    for (const namespace of [['a'], ['a', 'b']])
      await server.request('POST', '/iceberg/v1/main/namespaces', { namespace });
    for (const name of ['top', 'a:b.deep', 'a:b.own']) await server.register(name, aged(20, 10, 0));
    await server.govern('off', 'expiry', { olderThan: '1d' }, ['table', 'a:b.own'], false);
    await server.govern('month', 'expiry', { olderThan: '30d' }, ['schema', 'a']);
    await server.govern('fortnight', 'expiry', { olderThan: '14d' });
    await server.round();
    expect(tablesOf(await server.runs())).toEqual(['top']);
    expect(await server.plan({ kind: 'schema', name: 'a' })).toMatchObject([
      { table: 'default.main.a:b.deep', policy: 'month', action: 'skip' },
      { policy: 'off', enabled: false, action: 'skip', reason: 'the policy is disabled; 2 of 3 snapshots can expire' },
    ]);
    expect(short(await server.plan({ kind: 'table', name: 'a:b.own' }))).toEqual(['own off skip']);

    await server.client.changeAttachments({ kind: 'schema', name: 'a', detach: ['month'] });
    await expect.poll(async () => tablesOf(await server.runs())).toEqual(['top', 'deep']);
  });

  test('none while gc.enabled is false above the table, its catalog is disabled, or deletions are paused', async () => {
    const server = await startMaintained();
    const catalog = '/api/metalakes/default/catalogs/main';
    await server.govern('expire', 'expiry');
    await server.register('t', aged(9, 0));
    await server.request('PUT', catalog, {
      updates: [{ '@type': 'setProperty', property: 'gc.enabled', value: 'false' }],
    });
    expect(await server.round()).toMatchObject([{ action: 'skip', reason: expect.stringContaining('gc.enabled') }]);
    await server.request('PUT', catalog, { updates: [{ '@type': 'removeProperty', property: 'gc.enabled' }] });
    expect(short(await server.plan())).toEqual(['t expire run']);
    await server.request('PATCH', catalog, { inUse: false });
    expect(await server.round()).toEqual([]);
    await server.request('PATCH', catalog, { inUse: true });
    await setFlag(server.services.db, 'deletions-paused', 'test');
    expect(await server.round()).toMatchObject([{ action: 'wait', reason: expect.stringContaining('paused') }]);
    expect(await server.runs()).toEqual([]);
  });

  test('the plan shows a caller only the tables that it may read', async () => {
    const server = await startMaintained();
    const { entity } = await server.register('mine', aged(0));
    await server.register('theirs', aged(0));
    await server.govern('expire', 'expiry');
    const ancestors = new Set([entity.parent.id, entity.parent.parent.id, entity.parent.parent.parent.id]);
    const reader = { ...caller, grants: { roles: new Map([[entity.id, ['reader']]]), ancestors } };
    const { scheduler } = server.services.maintenance;
    const metalake = { kind: 'metalake', path: ['default'] };
    expect(short(await scheduler.plan(reader, metalake))).toEqual(['mine expire skip']);
    await expect(scheduler.runNow(reader, metalake)).rejects.toMatchObject({ type: 'forbidden' });
  });
});
