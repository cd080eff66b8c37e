import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DELETE_TASK } from '../../src/ledger/reclaimer.js';
import { parseName } from '../../src/model/names.js';
import { DAY, filesBelow } from '../maintenance/table-builder.js';
import { caller } from '../support/server.js';
import { startUpkeep, writeOld } from './support.js';

const NULL = 'dt=__HIVE_DEFAULT_PARTITION__';
const apply = { column: 'dt', keep: '2026-03-15 12:00:00', dryRun: false };
const name = parseName('table', 't');

async function start({
  retention = '1d',
  type = 'date',
  values = ['2026-03-13', '2026-03-14', '2026-03-15'],
  adopted = false,
} = {}) {
  const server = await startUpkeep();
  const { client, services } = server;
  await client.alterCatalog({ name: 'main', set: { 'drop-retention': retention } });
  const folder = join(server.lake, 't');
  const fill = () =>
    [NULL, ...values.map((value) => `dt=${value}`)].map((directory) =>
      writeOld(join(folder, directory, 'a.csv'), '1\n'),
    );
  if (adopted) fill();
  await client.createTable({
    name: 't',
    format: 'csv',
    columns: `id int, dt ${type}`,
    partitionBy: 'dt',
    location: folder,
  });
  fill();
  const repair = () => services.partitions.repair(caller, name, { mode: 'SYNC', dryRun: false });
  await repair();
  return {
    server,
    folder,
    repair,
    registered: async () =>
      (await services.partitions.list(caller, name, { limit: 10_000 })).partitions.map((each) => each.name),
    /** Lets the drop-retention of the first few deletions run out, and waits for them. */
    async passRetention(count = 10) {
      const { sql } = services.db;
      const waiting = await sql
        .selectFrom('deletions')
        .select('id')
        .where('state', '=', 'queued')
        .orderBy('changed_at')
        .limit(count)
        .execute();
      for (const { id } of waiting) {
        await services.db.transaction((tx) => services.tasks.queue(DELETE_TASK).enqueue(tx, null, { key: id }));
        await services.catalog.deletions.wait(id, caller.signal);
      }
      return waiting.length;
    },
  };
}

test('unregisters at once, keeps a repair off, and deletes the listed files only after the drop-retention', async () => {
  const { server, folder, repair, registered, passRetention } = await start();
  const [partitions, files] = [await registered(), filesBelow(folder)];
  const command = ['table', 'trim', 't', '--column', 'dt', '--keep', apply.keep];
  expect((await server.cli(...command)).stdout).toMatch(
    /^Would trim 2 partitions.*null or not a date: dt=__HIVE.*Would delete 2 files \(4 B\) after 1d/s,
  );
  expect(await registered()).toEqual(partitions);

  expect((await server.cli(...command, '--apply')).stderr).toContain('partitions=2 files=2 bytes=4 partitionsLeft=1');
  expect([await registered(), filesBelow(folder)]).toEqual([[NULL, 'dt=2026-03-15'], files]);
  expect((await repair()).rows).toMatchObject(
    Array(2).fill({ action: 'SKIP', detail: expect.stringContaining('It was trimmed') }),
  );

  writeOld(join(folder, 'dt=2026-03-13/late.csv'));
  writeOld(join(folder, 'dt=2026-03-14/a.csv'), 'written anew', 0);
  await passRetention();
  expect(filesBelow(folder)).toEqual(['dt=2026-03-13/late.csv', ...files.slice(1)]);
  expect((await server.undoTrim('t')).reason).toContain('too late for 2 partitions');
  await repair();
  expect(await registered()).toEqual([NULL, 'dt=2026-03-15']);
});

test('under a partition-sync policy a dropped partition comes back, and a trimmed one does not', async () => {
  const { server, registered } = await start();
  await server.trim('t', apply);
  await server.client.runSql({ statement: "ALTER TABLE t DROP PARTITION (dt = '2026-03-15')" });
  await server.govern('sync', 'partition-sync');
  await server.round();
  expect(await registered()).toEqual([NULL, 'dt=2026-03-15']);
});

test('an undo brings the partitions back as they were, and their files stay', async () => {
  const { server, folder, passRetention } = await start();
  const { partitions } = server.services;
  await partitions.repair(caller, name, { target: 'STATISTICS', dryRun: false });
  const [before, files] = [await partitions.list(caller, name), filesBelow(folder)];
  await expect(server.undoTrim('t')).resolves.toMatchObject({ reason: expect.stringContaining('has no trim to undo') });
  const first = await server.trim('t', { ...apply, keep: '2026-03-14' });
  await server.trim('t', apply);
  expect((await server.cli('table', 'trim', 't', '--undo', first.id)).stdout).toContain('Restored 1 partition');
  expect((await server.cli('table', 'trim', 't', '--undo')).stdout).toContain('Restored 1 partition');
  expect([await partitions.list(caller, name), await passRetention(), filesBelow(folder)]).toEqual([before, 0, files]);
});

test('while deletions are paused, as after a restore, a waiting trim is reported and can be undone past its time', async () => {
  const { server, folder, registered, passRetention } = await start();
  const problems = async () => (await server.client.checkLocations({})).items.map(({ problem }) => problem);
  const [partitions, files] = [await registered(), filesBelow(folder)];
  await server.trim('t', apply);
  expect(await problems()).toEqual([]);
  await server.client.setDeletions({ paused: true });
  await passRetention();
  expect(await problems()).toEqual(['trimmed']);
  expect(await server.cli('location', 'resume')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/add --yes.*trimmed.*default\.main\.default\.t/s),
  });

  await server.undoTrim('t');
  expect(await server.cli('location', 'resume')).toMatchObject({ code: 0 });
  expect([await registered(), await passRetention(), filesBelow(folder)]).toEqual([partitions, 0, files]);
});

test('files stay if their partition is registered again, or another partition has come to lie there', async () => {
  const { server, folder, passRetention } = await start({ values: ['2026-03-12', '2026-03-13', '2026-03-14'] });
  await server.trim('t', apply);
  await server.client.runSql({ statement: "ALTER TABLE t ADD PARTITION (dt = '2026-03-13')" });
  await server.services.partitions.register(caller, name, [
    { spec: { dt: '2026-04-01' }, location: join(folder, 'dt=2026-03-14') },
  ]);
  await passRetention();
  expect(filesBelow(folder)).toEqual(['dt=2026-03-13/a.csv', 'dt=2026-03-14/a.csv', `${NULL}/a.csv`]);
});

test('a partition that is trimmed twice can be brought back until the second trim’s time is up', async () => {
  const { server, folder, registered, passRetention } = await start({ values: ['2026-03-13'] });
  await server.trim('t', apply);
  await server.client.runSql({ statement: "ALTER TABLE t ADD PARTITION (dt = '2026-03-13')" });
  await server.trim('t', apply);
  await passRetention(1);
  await server.undoTrim('t');
  expect([await registered(), filesBelow(folder).length]).toEqual([[NULL, 'dt=2026-03-13'], 2]);
});

test('a partition with a location of its own is unregistered, and its files stay', async () => {
  const { server, folder, registered } = await start({ retention: '0', values: ['2026-03-16'] });
  const shared = writeOld(join(folder, 'archive/a.csv'));
  await server.services.partitions.register(caller, name, [
    { spec: { dt: '2026-01-01' }, location: join(folder, 'archive') },
  ]);
  expect(await server.log(await server.trim('t', apply))).toContain('a location of its own: dt=2026-01-01');
  expect([await registered(), existsSync(shared)]).toEqual([[NULL, 'dt=2026-03-16'], true]);
});

test('in an adopted folder the files stay unless it is told, and then go at once without a drop-retention', async () => {
  const { server, folder, registered } = await start({ adopted: true, retention: '0' });
  const files = filesBelow(folder);
  expect(await server.log(await server.trim('t', apply))).toMatch(/The files stay: .* was adopted.*undo this trim/);
  expect([(await registered()).length, filesBelow(folder)]).toEqual([2, files]);
  await server.undoTrim('t');
  expect(await server.log(await server.trim('t', { ...apply, includeAdopted: true }))).toContain(
    'at once and for good',
  );
  expect(filesBelow(folder)).toEqual(files.slice(2));
});

test('gc.enabled=false keeps the files, and storage that is away changes nothing', async () => {
  const { server, folder, registered } = await start({ retention: '0' });
  renameSync(folder, `${folder}-away`);
  expect([(await server.trim('t', apply)).reason, (await registered()).length]).toEqual([
    expect.stringContaining('is missing'),
    4,
  ]);
  renameSync(`${folder}-away`, folder);
  await server.client.alterTable({ name: 't', set: { 'gc.enabled': 'false' } });
  await server.trim('t', apply);
  expect([(await registered()).length, filesBelow(folder).length]).toEqual([2, 4]);
});

test('text is read as dates, and a value that is none stays', async () => {
  const { server, registered } = await start({
    type: 'string',
    values: ['20260314', '2026-02', '2026-03', 'backfill', '1'],
  });
  await expect(server.trim('t', { ...apply, column: 'id' })).rejects.toThrow('not partitioned by id, but by dt');
  expect((await server.trim('t', apply)).result).toMatchObject({ partitions: 2, partitionsLeft: 3 });
  expect(await registered()).toEqual([NULL, 'dt=1', 'dt=2026-03', 'dt=backfill']);
});

test('the retention policy trims more partitions than one transaction takes, and one undo restores them', async () => {
  const values = Array.from({ length: 1200 }, (_, i) => new Date(Date.now() - i * DAY).toISOString().slice(0, 10));
  const { server, registered } = await start({ values });
  await server.govern('month', 'retention', { column: 'dt', keep: '30d' });
  await server.round();
  expect(await registered()).toEqual([
    NULL,
    ...values
      .slice(0, 31)
      .map((value) => `dt=${value}`)
      .reverse(),
  ]);
  expect((await server.undoTrim('t')).result).toEqual({ partitions: 1169 });
  expect(await registered()).toHaveLength(1201);
});
