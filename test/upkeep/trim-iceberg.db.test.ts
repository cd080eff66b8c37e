import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { encodeBound } from '../../src/formats/iceberg/files/bounds.js';
import { trim } from '../../src/iceberg/upkeep/trim.js';
import { periodOf } from '../../src/support/period.js';
import { DAY } from '../maintenance/table-builder.js';
import { caller } from '../support/server.js';
import { startUpkeep } from './support.js';

const cutoff = '2026-03-15 12:00:00';
const apply = { column: 'at', keep: cutoff, dryRun: false };
const day = (text) => Date.parse(text) / DAY;
const micros = (text) => Date.parse(`${text}Z`) * 1000;
const between = (lower, upper, nulls = 0) => ({
  lowerBounds: [[2, encodeBound('timestamptz', micros(lower))]],
  upperBounds: [[2, encodeBound('timestamptz', micros(upper))]],
  nullCounts: [[2, nulls]],
});

async function start() {
  const server = await startUpkeep();
  const folder = await server.create('t', { partitionBy: 'day(at)' });
  const first = await server.write('t', [
    { name: 'old', partition: [day('2026-03-14')] },
    { name: 'new', partition: [day('2026-03-16')] },
    { name: 'null', partition: [null] },
  ]);
  return { server, folder, first };
}

test('previews, commits, says what it left, and can be rolled back', async () => {
  const { server, folder } = await start();
  const partition = [day('2026-03-15')];
  const before = await server.write('t', [
    { name: 'morning', partition, ...between('2026-03-15T00:00', '2026-03-15T11:59:59.999') },
    { name: 'till-noon', partition, ...between('2026-03-15T00:00', '2026-03-15T12:00') },
    { name: 'evening', partition, ...between('2026-03-15T12:00', '2026-03-15T23:00') },
    { name: 'no-statistics', partition },
  ]);
  const all = await server.liveFiles('t');
  const command = ['table', 'trim', 't', '--column', 'at', '--keep', cutoff];
  const preview = await server.cli(...command);
  expect(preview.stdout).toMatch(/^Would remove 2 data files with 20 rows: at before 2026-03-15T12:00:00.000Z/);
  expect(preview.stdout).toMatch(
    /newer rows: .*no-statistics\n.*newer rows: .*till-noon\n.*no value in the column: .*null\n/,
  );
  expect(await server.liveFiles('t')).toEqual(all);

  const done = await server.cli(...command, '--apply');
  expect(done.stderr).toContain('files=2 bytes=200 rows=20 filesLeft=3');
  expect(await server.liveFiles('t')).toEqual(['evening', 'new', 'no-statistics', 'null', 'till-noon']);
  expect((await server.metadata('t')).snapshots.at(-1).summary).toMatchObject({
    operation: 'delete',
    'total-records': '50',
  });
  expect((await server.trim('t', apply)).result.files).toBe(0);
  expect((await server.metadata('t')).snapshots).toHaveLength(3);

  await expect(server.undoTrim('t')).rejects.toThrow('table rollback');
  const undo = /To undo this: lakewarden (.*)/.exec(done.stdout)[1].split(' ');
  expect([undo.at(-1), (await server.cli(...undo)).code]).toEqual([before, 0]);
  expect([await server.liveFiles('t'), existsSync(join(folder, 'data/old'))]).toEqual([all, true]);
});

test.each([
  ['timestamptz', 'year(at)', 55, 56],
  ['timestamp', 'month(at)', 56 * 12 + 1, 56 * 12 + 2],
  ['timestamptz', 'hour(at)', day('2026-03-15') * 24 + 11, day('2026-03-15') * 24 + 12],
  ['date', 'at', day('2026-03-14'), day('2026-03-15')],
  ['timestamptz', 'at', micros('2026-03-15T11:59:59.999'), micros('2026-03-15T12:00')],
  ['timestamp(9)', 'at', -1n, BigInt(micros('2026-03-15T12:00')) * 1000n],
  ['string', 'at', '2026-03-14', '2026-03-15'],
  ['int', 'at', 20260314, 20260315],
])(
  'takes the last whole partition before the cutoff, and not the next: %s by %s',
  async (type, partitionBy, old, kept) => {
    const server = await startUpkeep();
    await server.create('t', { columns: `id long, at ${type}`, partitionBy, properties: { 'format-version': '3' } });
    await server.write('t', [
      { name: 'old', partition: [old] },
      { name: 'kept', partition: [kept] },
    ]);
    await server.trim('t', apply);
    expect(await server.liveFiles('t')).toEqual(['kept']);
  },
);

test.each([
  ['2026-02', '2026-02-01', '2026-03-01'],
  ['2026-12', '2026-12-01', '2027-01-01'],
  ['2026-2-3', '2026-02-03', '2026-02-04'],
  ['2026020309', '2026-02-03T09:00Z', '2026-02-03T10:00Z'],
  ['2026-02-03-09', '2026-02-03T09:00Z', '2026-02-03T10:00Z'],
  ['2026-02-03 09:30:00.5+0200', '2026-02-03T07:30:00Z', '2026-02-03T07:30:01Z'],
  ...['2026-02-30', '2026-13', '03.02.2026', '2026', '12345678', '2026-2', '2026-02-03 25', 'latest'].map((text) => [
    text,
  ]),
])('reads the value %s as from %s to %s', (text, from, to) => {
  expect(periodOf(text)).toEqual(from && { start: Date.parse(from), end: Date.parse(to) });
});

test('files from before the table was partitioned go only if their statistics prove that every row is old', async () => {
  const server = await startUpkeep();
  await server.create('t');
  const old = between('2026-01-01T00:00', '2026-02-01T00:00');
  await server.write('t', [
    { name: 'old', ...old },
    { name: 'with-nulls', ...old, nullCounts: [[2, 1]] },
    { name: 'nulls-unknown', ...old, nullCounts: undefined },
    { name: 'spanning', ...between('2026-01-01T00:00', '2026-04-01T00:00') },
    { name: 'unknown' },
    { name: 'global-deletes', content: 'equality-deletes', equalityIds: [1], ...old },
  ]);
  await expect(server.trim('t', apply)).rejects.toThrow('not partitioned by the column at');
  const fields = [{ name: 'at_day', transform: 'day', 'source-id': 2, 'field-id': 1000 }];
  await server.commit(
    't',
    { action: 'add-spec', spec: { 'spec-id': 1, fields } },
    { action: 'set-default-spec', 'spec-id': -1 },
  );
  expect((await server.trim('t', { ...apply, column: 'at_day' })).result).toMatchObject({ files: 1, filesLeft: 4 });
  expect(await server.liveFiles('t')).toEqual(['global-deletes', 'nulls-unknown', 'spanning', 'unknown', 'with-nulls']);
});

test('a large trim takes several commits, and deletes go only with the last data that they apply to', async () => {
  const { server } = await start();
  const [old, recent] = [[day('2026-03-14')], [day('2026-03-16')]];
  const deletes = { content: 'equality-deletes', equalityIds: [1] };
  await server.write('t', [
    ...['old-2', 'old-3'].map((name) => ({ name, partition: old })),
    { name: 'old-deletes', partition: old, ...deletes },
    { name: 'new-deletes', partition: recent, ...deletes },
  ]);
  const options = { column: 'at', cutoff: Date.parse('2026-03-15'), dryRun: false };
  const result = await trim(
    server.services,
    { runId: '', table: (await server.load('t')).entity, caller, options, log() {} },
    2,
  );
  expect([result.files, await server.liveFiles('t')]).toEqual([3, ['new', 'new-deletes', 'null']]);
  const summaries = (await server.metadata('t')).snapshots.slice(2).map(({ summary }) => summary);
  expect(summaries.map((each) => [each['deleted-data-files'], each['removed-delete-files']])).toEqual([
    ['2', undefined],
    ['1', '1'],
  ]);
});

test('an append in between is kept, and a rewrite of an old file makes it plan again', async () => {
  const { server } = await start();
  server.watch.before = async (method, file) => {
    if (method !== 'read' || !file.endsWith('-m0.avro')) return;
    server.watch.before = undefined;
    const files = [
      { name: 'rewritten', partition: [day('2026-03-14')] },
      { name: 'appended', partition: [day('2026-03-17')] },
    ];
    await server.write('t', files, { remove: ['old'] });
  };
  expect(await server.log(await server.trim('t', apply))).toContain('Planning again');
  expect(await server.liveFiles('t')).toEqual(['appended', 'new', 'null']);
});

test('refuses what it cannot judge by', async () => {
  const server = await startUpkeep();
  await server.create('t', { columns: 'id long, price double, region string', partitionBy: 'bucket(4, id), region' });
  await server.write('t', [{ name: 'a', partition: [1, 'eu'] }]);
  const refusals = { nope: 'has no column nope', price: 'holds no dates', id: 'not partitioned by the column id' };
  for (const [column, message] of Object.entries(refusals))
    await expect(server.trim('t', { ...apply, column })).rejects.toThrow(message);
  expect((await server.trim('t', { ...apply, column: 'region' })).reason).toContain('No file of the table has a date');
  await expect(server.trim('t', { ...apply, keep: '90' })).rejects.toThrow('such as 7d');
  for (const keep of ['3M', '6m']) {
    await expect(server.trim('t', { ...apply, keep })).rejects.toThrow('would mean minutes, not months');
    const { stderr } = await server.cli('policy', 'create', 'p', 'retention', 'column=day', `keep=${keep}`);
    expect(stderr).toContain('would mean minutes, not months');
  }
  await expect(server.trim('t', { column: 'region' })).rejects.toThrow('has no retention policy');
});

test('the retention policy trims, and passes over a table that lacks its column', async () => {
  const server = await startUpkeep();
  await server.create('t', { partitionBy: 'day(at)' });
  await server.create('other');
  const today = Math.floor(Date.now() / DAY);
  await server.write(
    't',
    [92, 88].map((age) => ({ name: `${age}d`, partition: [today - age] })),
  );
  await expect(server.client.createPolicy({ name: 'p', type: 'retention', content: { keep: '90d' } })).rejects.toThrow(
    'column',
  );
  await server.govern('quarter', 'retention', { column: 'at', keep: '90d' }, undefined, false);
  expect((await server.plan()).map(({ reason }) => reason)).toEqual([
    'the policy is disabled; 1 data file can be trimmed as older than 90d',
    expect.stringContaining('not partitioned by the column at'),
  ]);
  await server.client.alterPolicy({ name: 'quarter', enabled: true });
  await server.round();
  expect(await server.liveFiles('t')).toEqual(['88d']);
  expect((await server.trim('t')).jobConf).toMatchObject({ column: 'at', keep: '90d', dry_run: 'true' });

  await server.client.createTable({ name: 'plain', format: 'parquet', columns: 'id long, at date', partitionBy: 'at' });
  await server.client.createPolicy({ name: 'typo', type: 'retention', content: { column: 'att', keep: '90d' } });
  for (const name of ['t', 'plain']) {
    const attach = (policy) => server.client.changeAttachments({ kind: 'table', name, attach: [policy] });
    await expect(attach('typo')).rejects.toThrow(/The policy typo cannot trim .*att/);
    await attach('quarter');
  }
});
