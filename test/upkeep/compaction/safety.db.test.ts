import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { SnapshotWriter } from '../../../src/formats/iceberg/files/snapshot-writer.js';
import { currentSnapshot } from '../../../src/formats/iceberg/metadata.js';
import { Iceberg } from '../../../src/iceberg/iceberg.js';
import { DuckDb } from '../../../src/iceberg/upkeep/compaction/duckdb.js';
import { LakewardenError } from '../../../src/model/errors.js';
import { parseName } from '../../../src/model/names.js';
import { filesBelow } from '../../maintenance/table-builder.js';
import { spawnServer } from '../../support/cli.js';
import { tempFolder } from '../../support/database.js';
import { caller } from '../../support/server.js';
import { column, identity, range, realTable } from './real-table.js';

/** Runs `act` each time a run starts to fetch the file, which is after its plan and before its commit. */
function whenFetched(table, { path }, act, times = 1) {
  let left = times;
  table.server.watch.before = async (method, file) => {
    if (method === 'read' && file === path && left-- > 0) await act();
  };
}

async function twoFiles(options = {}) {
  const table = await realTable(options);
  return { table, a: await table.rows(0, 5), b: await table.rows(5, 10) };
}

/** Expects the run to fail, and the table and its folder to stay as they were. */
async function expectRefusal(table, reason, options = {}) {
  const state = async () => [await table.metadata(), filesBelow(join(table.folder, '..'))];
  const before = await state();
  expect(await table.attempt(options)).toMatchObject({ status: 'failed', reason: expect.stringMatching(reason) });
  expect(await state()).toEqual(before);
  const scratch = join(table.server.settings.dataDir, 'scratch');
  expect(existsSync(scratch) ? readdirSync(scratch) : []).toEqual([]);
}

describe('beside other writers', () => {
  it('commits once however many appends come in between, and an equality delete still applies', async () => {
    const { table, a } = await twoFiles();
    whenFetched(table, a, async () => table.add(await table.equalityDeletes([3])));
    let next = 10;
    let running = true;
    const appender = async () => {
      for (; running; ) await table.rows(next++, next);
    };
    const run = await table.server.client.compactTable({ name: 't' });
    const appending = Promise.all([appender(), appender()]);
    const log = await table.server.log(await table.server.ended(run.run));
    running = false;
    await appending;
    expect(log.match(/Committed|Planning again/g)).toEqual(['Committed']);
    expect((await table.files()).filter(({ content }) => content !== 'data')).toHaveLength(1);
    await table.compact();
    expect(await table.ids()).toEqual(range(0, next).filter((id) => id !== 3));
  });

  it('checks again after each swap that another server wins, and sees the delete that came with it', async () => {
    const { table, a } = await twoFiles();
    const { services } = table.server;
    const otherServer = new Iceberg(services, 60_000);
    const swap = services.catalog.tables.commit.bind(services.catalog.tables);
    const rivals = [await table.file("SELECT 10 AS id, 'eu' AS region"), await table.positionDeletes([[a, 1]])];
    let isRival = false;
    vi.spyOn(services.catalog.tables, 'commit').mockImplementation(async (...args) => {
      if (!isRival && rivals.length > 0) {
        isRival = true;
        const writer = new SnapshotWriter(services.storage, { operation: 'overwrite', added: rivals.splice(0, 1) });
        const { updates } = await writer.write(await table.metadata());
        await otherServer.commit(caller, parseName('table', 't'), { requirements: [], updates });
        isRival = false;
      }
      return swap(...args);
    });
    expect(await table.server.log(await table.compact())).toContain('Planning again');
    expect(await table.ids()).toEqual([0, ...range(2, 11)]);
    expect(await table.files()).toHaveLength(1);
  });

  const interruptions = {
    'a position delete': [
      2,
      async (table, a) => table.add(await table.positionDeletes([[a, 1]])),
      [0, ...range(2, 10)],
    ],
    'a deletion vector': [3, (table, a) => table.add(table.vector(a, [1])), [0, ...range(2, 10)]],
    'an overwrite': [
      1,
      async (table, a) =>
        table.change({ removed: new Set([a.path]), added: [await table.file("SELECT 0 AS id, 'eu' AS region")] }),
      [0, ...range(5, 10)],
    ],
  };
  it.each(Object.keys(interruptions))('plans again after %s, and removes the files of its first try', async (name) => {
    const [version, interrupt, ids] = interruptions[name];
    const { table, a } = await twoFiles({ version });
    const before = new Set(readdirSync(table.folder));
    whenFetched(table, a, () => interrupt(table, a));
    expect(await table.server.log(await table.compact())).toContain('Planning again');
    expect(await table.ids()).toEqual(ids);
    expect(await table.files()).toHaveLength(1);
    expect(readdirSync(table.folder).filter((file) => !before.has(file))).toHaveLength(2);
  });

  it('brings back the rows of a delete that is rolled back meanwhile', async () => {
    const { table, a } = await twoFiles();
    const { 'snapshot-id': id } = currentSnapshot(await table.metadata());
    await table.add(await table.equalityDeletes([3]));
    whenFetched(table, a, () =>
      table.update({ action: 'set-snapshot-ref', 'ref-name': 'main', type: 'branch', 'snapshot-id': id }),
    );
    await table.compact();
    expect(await table.ids()).toEqual(range(0, 10));
  });

  it('keeps the row ids that a table gets while it is being compacted', async () => {
    const { table, a } = await twoFiles();
    let given: unknown;
    whenFetched(table, a, async () => {
      await table.update({ action: 'upgrade-format-version', 'format-version': 3 });
      await table.rows(10, 11);
      given = (await table.files()).find(({ path }) => path === a.path).firstRowId;
    });
    await table.compact();
    expect(await table.select('_row_id::INT AS row', 'WHERE id = 2')).toEqual([{ row: given + 2 }]);
  });

  it('gets the other files through while one is deleted from without pause', async () => {
    const table = await realTable({ spec: [identity(2, 'region')] });
    const entry = { partition: ['eu'] };
    const hot = await table.rows(0, 20, entry);
    await table.add(
      ...(await Promise.all(range(20, 35).map((id) => table.file(`SELECT ${id} AS id, 'eu' AS region`, entry)))),
    );
    let position = 0;
    const interrupt = async () =>
      table.add(await table.positionDeletes([[hot, position++]], { ...entry, referencedFile: hot.path }));
    whenFetched(table, hot, interrupt, 20);
    await table.compact();
    expect((await table.files()).filter(({ content }) => content === 'data').length).toBeLessThan(8);
    table.server.watch.before = undefined;
    await table.compact();
    expect(await table.ids()).toEqual(range(position, 35));
  });
});

describe('a run that cannot finish', () => {
  it.each([
    ['the column c has the type fixed\\[4]', { fields: [column(1, 'id', 'int'), column(2, 'c', 'fixed[4]')] }],
    ['the column c has the type variant', { fields: [column(1, 'id', 'int'), column(2, 'c', 'variant')], version: 3 }],
    ['two columns are named id', { fields: [column(1, 'id', 'int'), column(2, 'ID', 'string')] }],
    [
      'it has region as string, where the table has long',
      { fields: [column(1, 'id', 'int'), column(2, 'region', 'long')] },
    ],
    ['over a quarter of compaction.scratchSize', { settings: { compaction: { scratchSize: '1KB' } } }],
  ])('says why: %s', async (reason, options) => {
    const { table, a } = await twoFiles(options);
    await table.add(await table.positionDeletes([[a, 1]]));
    await expectRefusal(table, new RegExp(`cannot compact default.main.default.t: .*${reason}.*--engine spark`));
  });

  it('names a file that is not as its manifest says', async () => {
    const { table, a } = await twoFiles({ version: 3 });
    const vector = table.vector(a, [1]);
    const damaged = readFileSync(vector.path);
    damaged[damaged.length - 6]++;
    writeFileSync(vector.path, damaged);
    const good = await table.file("SELECT 20 AS id, 'eu' AS region");
    for (const [file, reason] of [
      [{ ...good, records: 2 }, /has 1 rows, but its manifest says 2/],
      [{ ...good, size: 10 }, /does not have the 10 bytes/],
      [{ ...good, format: 'ORC' }, /is an ORC file/],
      [{ ...good, path: `${good.path}.gone` }, /gone does not exist/],
      [
        await table.file('SELECT 20 AS id', { ids: null }),
        /has no field ids, and the table has no schema.name-mapping/,
      ],
      [{ ...good, content: 'equality-deletes', equalityIds: [7] }, /lacks the column with the id 7/],
      [vector, /fails its checksum/],
    ]) {
      await table.add(file);
      await expectRefusal(table, reason);
      if (file !== vector) await table.change({ removed: new Set([file.path]) });
    }
  });

  it("does not copy another table's rows for a writer who may not read them", async () => {
    const lake = await tempFolder();
    const { table: secret, a } = await twoFiles({ settings: { auth: { enabled: true }, storage: { roots: [lake] } } });
    const table = await realTable({ server: secret.server });
    await table.rows(10, 11);
    const link = join(table.folder, 'link.parquet');
    symlinkSync(a.path, link);
    for (const path of [a.path, link]) {
      await table.add({ ...a, path });
      expect((await table.attempt()).reason).toContain(`${path} lies in another table's location`);
      await table.change({ removed: new Set([path]) });
    }
    const outside = join(lake, 'outside.parquet');
    copyFileSync(a.path, outside);
    await table.add({ ...a, path: outside });
    await table.compact();
    expect(await table.ids()).toEqual([...range(0, 5), 10]);
  });

  it('throws away files whose rows, values or field ids are wrong', async () => {
    const { table } = await twoFiles();
    const { query } = DuckDb.prototype;
    for (const [from, to, reason] of [
      ['AS kept', 'AS kept WHERE value0 > 0', /have 9 rows, and should have 10/],
      ['value0 AS', 'value0 + 1 AS', /another checksum/],
      ['value1 AS', 'NULL::VARCHAR AS', /column with the id 2 has lost 10 values/],
      ['"region": 2', '"region": 3', /region has the field id 3, and not 2/],
    ]) {
      vi.spyOn(DuckDb.prototype, 'query').mockImplementation(function (sql) {
        return query.call(this, sql.includes('COPY') ? sql.replace(from, to) : sql);
      });
      await expectRefusal(table, reason);
    }
  });

  it('removes what it has uploaded when it is cancelled, or its commit is refused', async () => {
    const { table } = await twoFiles();
    const { server } = table;
    vi.spyOn(server.services.iceberg, 'commitOnNewest').mockRejectedValueOnce(
      new LakewardenError('unavailable', 'No database'),
    );
    await expectRefusal(table, /No database/);

    const before = filesBelow(table.folder);
    server.watch.before = async (method, file) => {
      if (method !== 'stat' || !file.endsWith('.parquet')) return;
      await server.client.cancelJob({ id: (await server.runs()).at(-1).id });
    };
    expect((await table.attempt()).status).toBe('cancelled');
    await expect.poll(() => filesBelow(table.folder)).toEqual(before);
  });

  it('keeps its files when the commit may have landed', async () => {
    const { table } = await twoFiles();
    const { iceberg } = table.server.services;
    const commit = iceberg.commitOnNewest.bind(iceberg);
    vi.spyOn(iceberg, 'commitOnNewest').mockImplementationOnce(async (...args) => {
      await commit(...args);
      throw new LakewardenError('unknown-outcome', 'The reply was lost');
    });
    expect((await table.attempt()).status).toBe('failed');
    expect(await table.files()).toHaveLength(1);
    expect(await table.ids()).toEqual(range(0, 10));
  });

  it('leaves the table as it was when the server is killed, and neither a process nor scratch files', async () => {
    const table = await realTable();
    const big = await table.file('SELECT i::INT AS id, md5(i::VARCHAR) AS region FROM range(300000) t(i)');
    await table.add(big, await table.file("SELECT -1 AS id, 'eu' AS region"));
    const before = await table.metadata();
    await table.server.stop();

    const doomed = await spawnServer(table.server.settings);
    const scratch = join(doomed.settings.dataDir, 'scratch');
    const left = join(
      scratch,
      `compaction.${hostname().replace(/[^\w-]/g, '_')}.${doomed.child.pid}.00000000.00000000`,
    );
    mkdirSync(left, { recursive: true });
    await doomed.client.compactTable({ name: 't' });
    await expect
      .poll(() => readdirSync(scratch).some((name) => existsSync(join(scratch, name, 'group'))), { interval: 5 })
      .toBe(true);
    await doomed.kill();
    // The child removes its folder as it ends.
    await expect.poll(() => readdirSync(scratch)).toEqual([]);

    const next = await spawnServer(doomed.settings);
    expect((await next.client.getTableHealth({ name: 't' })).snapshots.count).toBe(before.snapshots.length);
  });
});
