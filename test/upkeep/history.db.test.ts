import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { newTable } from '../maintenance/built-table.js';
import { startUpkeep } from './support.js';

/** A time that lies strictly between two commits. */
async function moment() {
  await sleep(3);
  const time = new Date().toISOString();
  await sleep(3);
  return time;
}

async function start() {
  const server = await startUpkeep();
  const folder = await server.create('t');
  const good = await server.write('t', ['a', 'b']);
  const before = await moment();
  const bad = await server.write('t', [{ name: 'bad', records: 1 }], { remove: ['a', 'b'], as: 'etl' });
  const history = async (options) => (await server.client.getTableHistory({ name: 't', ...options })).items;
  return { server, folder, good, before, bad, history };
}

describe('table history', () => {
  test('shows each commit with its user, operation and counts', async () => {
    const { server, good, before, bad, history } = await start();
    await server.client.alterTable({ name: 't', comment: 'Orders' });
    const { stdout } = await server.cli('table', 'history', 't');
    const rows = stdout
      .trim()
      .split('\n')
      .map((line) => line.split(/ +/).slice(1).join(' '));
    expect(rows).toEqual([
      'USER OPERATION SNAPSHOT STATE +ROWS -ROWS +FILES -FILES DELETES',
      expect.stringMatching(/ alter - /),
      `etl overwrite ${bad} current 1 20 1 2 -`,
      `ada append ${good} kept 20 - 2 - -`,
      expect.stringMatching(/ create - /),
    ]);
    expect((await history({ limit: 2 })).map(({ operation }) => operation)).toEqual(['alter', 'overwrite']);
    expect((await history({ until: before })).map(({ operation }) => operation)).toEqual(['append', 'create']);

    await server.expire('t', { olderThan: '0' });
    const after = await history();
    expect([after[0].operation, after[3]]).toMatchObject(['expire', { user: 'ada', state: 'expired', addedRows: 20 }]);
  });

  test('has the snapshots from before a table was registered, and credits nobody with them', async () => {
    const server = await startUpkeep();
    const table = newTable();
    table.commit({ add: ['a'], daysAgo: 2 });
    table.commit({ remove: ['a'], daysAgo: 1 });
    await server.register('t', table);
    const { items } = await server.client.getTableHistory({ name: 't' });
    expect(items.map(({ operation, user, snapshotId }) => [operation, user !== undefined, snapshotId])).toEqual([
      ['register', true, undefined],
      ['overwrite', false, '8000000000000000002'],
      ['append', false, '8000000000000000001'],
    ]);
    const run = await server.ended((await server.client.runJob({ template: 'builtin-table-history', table: 't' })).run);
    expect([run.result, await server.log(run)]).toEqual([
      { commits: 3 },
      expect.stringContaining('8000000000000000002'),
    ]);
  });
});

describe('table rollback', () => {
  test('goes to a time, is undone by the command that it prints, and keeps the branch’s settings', async () => {
    const { server, good, before, bad, history } = await start();
    const { main } = (await server.metadata('t')).refs;
    await server.commit('t', { action: 'set-snapshot-ref', 'ref-name': 'main', ...main, 'min-snapshots-to-keep': 7 });
    expect((await server.rollBack('t', { to: before, dryRun: true })).result.snapshotId).toBe(good);
    expect(await server.liveFiles('t')).toEqual(['bad']);

    const { stdout } = await server.cli('table', 'rollback', 't', '--to', before);
    expect(await server.liveFiles('t')).toEqual(['a', 'b']);
    expect((await history())[0]).toMatchObject({ operation: 'rollback', snapshotId: good, fromSnapshotId: bad });
    const rolledBack = await moment();
    await server.cli(.../To undo this: lakewarden (.*)/.exec(stdout)[1].split(' '));
    expect([await server.liveFiles('t'), (await history())[0].operation]).toEqual([['bad'], 'set-current']);
    expect((await server.metadata('t')).refs.main['min-snapshots-to-keep']).toBe(7);
    // A time means what readers saw then, not the newest snapshot that had been made by then.
    expect((await server.rollBack('t', { to: rolledBack })).result.snapshotId).toBe(good);
  });

  test('refuses a target that the table does not have, or that has lost a file', async () => {
    const { server, folder, good } = await start();
    const refusals = { 12: 'has no snapshot 12', '2020-01-01': 'Its history begins at', yesterday: 'such as 7d' };
    for (const [to, message] of Object.entries(refusals))
      await expect(server.rollBack('t', { to })).rejects.toThrow(message);
    rmSync(join(folder, 'data/b'));
    expect((await server.rollBack('t', { to: good })).reason).toMatch(/nothing was changed.*data\/b is missing/);
    expect(await server.liveFiles('t')).toEqual(['bad']);
  });

  test('leaves a current snapshot that cannot be read', async () => {
    const { server, good } = await start();
    rmSync((await server.metadata('t')).snapshots.at(-1)['manifest-list'].replace(/^file:/, ''));
    await server.rollBack('t', { to: good });
    expect(await server.liveFiles('t')).toEqual(['a', 'b']);
  });

  test('does not discard a commit that came in between', async () => {
    const { server, good, bad } = await start();
    server.watch.before = async (method, file) => {
      if (method !== 'stat' || !file.endsWith('/data/a')) return;
      server.watch.before = undefined;
      await server.write('t', ['late']);
    };
    for (const from of [undefined, bad]) {
      expect((await server.rollBack('t', { to: good, from })).reason).toContain('a commit has come in between');
    }
    expect(await server.liveFiles('t')).toEqual(['bad', 'late']);
  });
});

describe('table create and alter', () => {
  test('create makes an Iceberg table with nested types and partition transforms', async () => {
    const server = await startUpkeep();
    const columns =
      'id bigint not null, at timestamptz, n tinyint, price decimal(9,2), to struct<city varchar(9)>, tags map<string, list<uuid>>';
    const partitionBy = 'days(at), bucket(16, id), truncate(2, to.city), N';
    const options = [
      '--columns',
      columns,
      '--partition-by',
      partitionBy,
      '--comment',
      'Orders',
      '--property',
      'format-version=3',
    ];
    expect((await server.cli('table', 'create', 't', '--format', 'iceberg', ...options)).code).toBe(0);
    const metadata = await server.metadata('t');
    expect(metadata).toMatchObject({ 'format-version': 3, properties: { comment: 'Orders' } });
    expect(metadata.schemas[0].fields).toMatchObject([
      { id: 1, type: 'long', required: true },
      ...['timestamptz', 'int', 'decimal(9, 2)'].map((type) => ({ type, required: false })),
      { type: { fields: [{ id: 7, name: 'city', type: 'string' }] } },
      { type: { key: 'string', value: { element: 'uuid' } } },
    ]);
    expect(metadata['partition-specs'][0].fields.map((each) => [each.name, each.transform, each['source-id']])).toEqual(
      [
        ['at_day', 'day', 2],
        ['id_bucket', 'bucket[16]', 1],
        ['to.city_trunc', 'truncate[2]', 7],
        ['n', 'identity', 3],
      ],
    );
  });

  test('create refuses what Iceberg cannot hold, and leaves no table', async () => {
    const server = await startUpkeep();
    for (const [more, message] of [
      [{ columns: undefined }, 'needs columns'],
      [{ columns: 'n long unsigned' }, 'no type for the column n'],
      [{ partitionBy: 'day(id)' }, 'Invalid source type long'],
      [{ partitionBy: 'week(at)' }, 'one of year, month'],
      [{ partitionBy: 'bucket(id)' }, 'bucket(16, id)'],
      [{ partitionBy: 'nope' }, "'nope' is not a column"],
    ]) {
      await expect(server.create('t', more)).rejects.toThrow(message);
    }
    expect((await server.client.listTables({})).items).toEqual([]);
  });

  test('alter commits properties and the comment, so that engines see them', async () => {
    const server = await startUpkeep();
    await server.create('t', { properties: { old: '1' } });
    const options = ['--set', 'owner=ada', '--set', 'format-version=3', '--unset', 'old', '--comment', 'Orders'];
    expect((await server.cli('table', 'alter', 't', ...options)).stdout).toMatch(/Comment: +Orders/);
    const { properties, ...metadata } = await server.metadata('t');
    expect([properties.owner, properties.comment, properties.old, metadata['format-version']]).toEqual([
      'ada',
      'Orders',
      undefined,
      3,
    ]);
    for (const [change, message] of [
      [{ set: { 'commit.retry.num-retries': 'many' } }, 'whole number'],
      [{ set: { external: 'true' } }, 'immutable'],
      [{ newName: 'u', comment: 'x' }, 'two steps'],
    ]) {
      await expect(server.client.alterTable({ name: 't', ...change })).rejects.toThrow(message);
    }
    expect((await server.client.alterTable({ name: 't', comment: '' })).comment).toBeUndefined();
    expect((await server.client.alterTable({ name: 't', newName: 'u' })).properties.owner).toBe('ada');
  });
});
