// A table's History and Upkeep tabs, its protection, and the import page.
import { existsSync, mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PutObjectCommand } from '@aws-sdk/client-s3';
import { describe, expect, test } from 'vitest';
import { parquet } from '../../adopt/support.js';
import { DAY, TableBuilder } from '../../maintenance/table-builder.js';
import { newPostgresSchema } from '../../support/database.js';
import { createBucket, s3Client, s3Settings } from '../../support/interop.js';
import { startTestServer } from '../../support/server.js';
import { days, useBrowser, writePartitions } from './browser.js';
import { useServer } from './shared-server.js';

const server = useServer();
const open = useBrowser();
const NARROW = { viewport: { width: 390, height: 844 } };
const LONG = 'clickstream_events_enriched_with_campaign_attribution_and_consent_flags_v2';
const [FIRST, SECOND] = ['8000000000000000001', '8000000000000000002'];

function write(path, content, daysAgo = 0) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  const time = new Date(Date.now() - daysAgo * DAY);
  utimesSync(path, time, time);
  return path;
}

/** An Iceberg table whose file `a` is history and whose file `b` is live. */
async function adoptIceberg(name, folder, client = server.client) {
  const table = new TableBuilder(folder);
  table.commit({ add: ['a'], daysAgo: 30 });
  table.commit({ add: ['b'], remove: ['a'], daysAgo: 1 });
  write(join(folder, 'data/a'), 'x'.repeat(20_000));
  write(join(folder, 'data/b'), 'x'.repeat(50_000));
  await client.addTable({ name, location: table.save() });
}

async function mirrorIceberg(name, folder) {
  const table = new TableBuilder(folder);
  table.commit({ add: ['a'] });
  const definition = { kind: 'table', metadataLocation: table.save() };
  await server.client.importTable({ source: 'thrift://old-metastore:9083', name, definition, apply: true });
}

const succeeds = ({ page, sees }) => sees('succeeded', page.locator('.page-head'));
const buttonsIn = async (within) => (await within.locator('button, .button').allInnerTexts()).filter(Boolean);

describe('history', () => {
  test('says who did what, and a rollback never discards a commit that it did not show', async () => {
    const name = `past.s.${LONG}`;
    await adoptIceberg(name, join(await server.catalog('past'), 't'));
    const tab = await open(await server.user('wes', 'writer catalog past'), `#/tables/${name}/history`);
    const { card, dialog, fill, press, rows, sees, visit, look } = tab;
    const commits = (expected) =>
      rows('Commits').toSatisfy((found) => found.map((row) => row.slice(1, 4).join(' ')).join() === expected.join());
    const before = ['root register ', `not recorded overwrite ${SECOND}current`, `not recorded append ${FIRST}`];
    await commits(before);
    await sees('wes lacks the role admin', card('Audit trail'));
    await press('Roll back…');
    await sees(SECOND, dialog);
    await look('rollback');
    await press('Roll back', dialog);
    await succeeds(tab);
    await visit(`#/tables/${name}/history`);
    await rows('Commits').toSatisfy(([row]) => row?.slice(1, 4).join(' ') === `wes rollback ${FIRST}current`);

    await press('Roll back…');
    await sees(FIRST, dialog);
    const { run } = await server.client.rollBackTable({ name, to: SECOND });
    await server.client.getJob({ id: run.id, waitMs: 30_000 });
    await press('Roll back', dialog);
    await sees('a commit has come in between');

    await visit(`#/tables/${name}/history`);
    await fill('Before', '7d');
    await press('Filter');
    await tab.page.reload();
    await commits([before[2]]);
    await fill('Before', '90d');
    await press('Filter');
    await sees('No commit is that old');

    const admin = await open(server, `#/tables/${name}/history`, NARROW);
    await admin
      .rows('Audit trail')
      .toContainEqual(expect.arrayContaining(['wes', expect.stringMatching(/^table.commit/)]));
    await admin.expectReadable();
    await admin.look('history');
  });

  test('a protected table is offered no drop, and its trail says who lifted that', async () => {
    await server.catalog('guard');
    await server.client.createTable({ name: 'guard.s.t', format: 'csv', columns: 'id long' });
    const { page, dialog, follow, press, rows, sees, look } = await open(server, '#/tables/guard.s.t');
    const head = page.locator('.page-head');
    await press('Protect');
    await sees('Cannot drop: The table default.guard.s.t is protected', head);
    expect(await buttonsIn(head)).toEqual([]);
    await look('protected');
    await press('Unprotect…');
    await press('Unprotect', dialog);
    await expect.poll(() => buttonsIn(head)).toEqual(['Drop…']);
    await follow('History');
    await rows('Audit trail').toSatisfy((found) =>
      found
        .map((row) => row[2])
        .join()
        .startsWith('table.unprotect,table.protect,table.create'),
    );
  });
});

describe('upkeep', () => {
  test("no tab lists a table's data until a button is pressed", async () => {
    const listed = [];
    const wrapStorage = (storage) =>
      new Proxy(storage, {
        get(target, method) {
          if (method === 'walk' || method === 'list') listed.push(method);
          return typeof target[method] === 'function' ? target[method].bind(target) : target[method];
        },
      });
    const own = await startTestServer({ usage: { rate: 0 } }, { wrapStorage });
    await adoptIceberg('events', join(own.lake, 'events'), own.client);
    await own.client.addTable({ name: 'orders', location: writePartitions(join(own.lake, 'orders'), ...days(2)) });
    listed.length = 0;
    const { press, sees, visit, look } = await open(own, '#/tables');
    for (const [hash, text] of [
      ['orders', 'None against drops'],
      ['orders/partitions', '2026-01-02'],
      ['orders/repair', 'Compare the catalog with storage'],
      ['orders/connect', 'Write the query'],
      ['orders/history', 'table.register'],
      ['orders/upkeep', 'No other table is known'],
      ['events', 'None against drops'],
      ['events/snapshots', FIRST],
      ['events/history', SECOND],
      ['events/upkeep', 'No other table is known'],
    ]) {
      await visit(`#/tables/${hash}`);
      await sees(text);
    }
    await look('upkeep-empty');
    expect(listed).toEqual([]);
    // Where maintenance is due, the advice looks in the metadata folder for commits of another catalog.
    await visit('#/tables/events/files');
    await sees('Expiry is due');
    expect(listed).toEqual(['list']);
    await visit('#/tables/events/upkeep');
    await press('List its files');
    await sees('Needed by the current snapshot');
    expect(listed).toContain('walk');
    await visit('#/tables/orders/repair');
    await look('repair-unasked');
    listed.length = 0;
    await press('Compare');
    await expect.poll(() => listed).toContain('list');
  });

  test('bytes are live, history, orphans or borrowed, and a clean deletes what it showed or asks again', async () => {
    const name = `tidy.s.${LONG}`;
    const folder = join(await server.catalog('tidy'), 't');
    await adoptIceberg(name, folder);
    const orphan = write(join(folder, 'data/orphan'), 'x'.repeat(10_240), 10);
    const lent = write(join(folder, 'data/lent'), 'x'.repeat(4096), 10);
    const recent = write(join(folder, 'data/recent'), 'x'.repeat(2048));
    const borrower = new TableBuilder(join(folder, '..', 'copy'));
    borrower.commit({ add: [{ name: 'lent', path: lent }] });
    await server.client.addTable({ name: 'tidy.s.copy', location: borrower.save() });
    const tab = await open(server, `#/tables/${name}/upkeep`, NARROW);
    const { dialog, fill, press, rows, sees, expectReadable, look } = tab;
    await press('Check now');
    await rows('Borrowed by').toEqual([['tidy.s.copy', expect.stringContaining(folder)]]);
    await press('List its files');
    await rows('Bytes').toEqual([
      [expect.stringMatching(/^Live/), expect.any(String), expect.stringMatching(/^5\d(\.\d)? KiB/)],
      [expect.stringMatching(/^History/), expect.any(String), expect.stringMatching(/^2\d(\.\d)? KiB/)],
      [expect.stringMatching(/^Orphans/), '1', '10 KiB'],
      [expect.stringMatching(/^Recent orphans/), '1', '2 KiB'],
      [expect.stringMatching(/^Borrowed/), '1', '4 KiB'],
    ]);
    await expectReadable();
    await look('upkeep');

    await press('Clean…');
    await press('Preview');
    await sees('Cannot delete the orphans: its location', dialog);
    await dialog.getByRole('checkbox').check();
    await press('Preview');
    await sees('data/orphan', dialog);
    await fill('Older than', '5d');
    expect(await buttonsIn(dialog)).toEqual(['Cancel', 'Preview']);
    await press('Preview');
    await sees('Delete the orphans', dialog);
    await look('clean');
    const unseen = write(join(folder, 'data/unseen'), 'x', 10);
    await press('Delete the orphans');
    await sees('has changed since the preview', dialog);
    await sees('data/unseen', dialog);
    expect([orphan, unseen].map(existsSync)).toEqual([true, true]);
    await press('Delete the orphans');
    await succeeds(tab);
    expect([orphan, unseen, lent, recent].map(existsSync)).toEqual([false, false, true, true]);
    // An age would reach further by the time that the run starts.
    const [run] = (await server.client.listJobs({ table: name })).items;
    expect(Date.parse(run.jobConf.older_than)).toBeLessThan(Date.parse(run.queuedAt) - 5 * DAY);
  });

  test('a trim stops for a pause, for another retention, and for another table', async () => {
    const name = 'aged.s.t';
    const folder = await server.catalog('aged', { 'drop-retention': '7d' });
    const adopt = (at) => server.client.addTable({ name, location: writePartitions(join(folder, at), ...days(4)) });
    const count = async (table) => (await server.client.listPartitions({ name: table })).items.length;
    await adopt('first');
    const tab = await open(server, `#/tables/${name}/upkeep`);
    const { page, card, dialog, fill, press, sees, visit, look } = tab;
    await press('Measure');
    await sees('400 B', card('Bytes'));
    const preview = async (keep) => {
      await fill('Column', 'dt');
      await fill('Keep', keep);
      await dialog.getByRole('checkbox').check();
      await press('Preview');
    };
    await press('Trim…');
    await preview('3m');
    await sees('would mean minutes', dialog);
    await preview('2025-01-01');
    await sees('nothing is that old', dialog);
    await server.client.setDeletions({ paused: true });
    await preview('2026-01-03');
    await sees('Cannot remove the data: Deletions are paused', dialog);
    await server.client.setDeletions({ paused: false, force: true });
    await press('Preview');
    await sees('Remove the data', dialog);
    await sees('It can be undone for 7d', dialog);
    await look('trim');

    await server.client.alterCatalog({ name: 'aged', unset: ['drop-retention'] });
    await press('Remove the data');
    await sees('This cannot be undone', dialog);
    await server.client.alterTable({ name, newName: 'old' });
    await adopt('second');
    await press('Remove the data');
    await sees('belongs to another table', dialog);
    expect([await count(name), await count('aged.s.old')]).toEqual([4, 4]);

    await visit('#/tables/aged.s.old/upkeep');
    await page.getByRole('heading', { name: 'old' }).waitFor();
    await press('Trim…');
    await preview('2026-01-03');
    await press('Remove the data');
    await succeeds(tab);
    expect(await count('aged.s.old')).toBe(2);
  });
});

describe('import', () => {
  test('brings in the plan that was shown, with progress, and lists the mirrors', async () => {
    const folder = await server.catalog('moving');
    const lake = join(folder, 'lake');
    for (const path of ['web/clicks', `web/${LONG}`, 'crm/a-b', 'crm/a_b', 'tmp/junk'])
      writePartitions(join(lake, path), ...days(2));
    mkdirSync(join(folder, 'nothing'));
    const names = async () => (await server.client.listTables({ catalog: 'moving' })).items.map(({ name }) => name);
    const tab = await open(server, '#/add', NARROW);
    const { page, card, fill, follow, press, rows, sees, expectReadable, look } = tab;
    await follow('Import a whole lake');
    await page.getByLabel('Catalog', { exact: true }).selectOption('default.moving');
    await sees('No table in moving is a mirror');
    await fill('Location', join(folder, 'missing'));
    await press('Plan');
    await sees('is not a folder');
    await fill('Location', join(folder, 'nothing'));
    await press('Plan');
    await sees('No dataset was found there');
    await look('import-empty');

    await mirrorIceberg('moving.s.mirrored', join(folder, 'mirrored'));
    await fill('Location', lake);
    await fill('Leave out', 'tmp');
    await press('Plan');
    await page.reload();
    await sees('The name is taken by the folder crm/a-b', card('Plan'));
    await rows('Mirrors').toEqual([['moving.s.mirrored', 'iceberg', 'thrift://old-metastore:9083']]);
    await expectReadable();
    await look('import-plan');

    writePartitions(join(lake, 'web/late'), '');
    await press('Import 3 tables');
    await sees('has changed since the plan');
    expect(await names()).toHaveLength(1);

    let release = () => {};
    const held = new Promise((resolve) => {
      release = resolve;
    });
    server.before.list = () => held;
    await press('Import 4 tables');
    await page.getByRole('progressbar').waitFor();
    await look('import-progress');
    release();
    await sees('Imported 4 tables, and 1 failed');
    expect(await names()).toHaveLength(5);
    await card('Result').getByLabel('Show').selectOption('fail');
    await rows('Result').toHaveLength(1);

    await follow('moving.s.mirrored');
    await sees('thrift://old-metastore:9083, which owns it', card('Details'));
    await follow('Upkeep');
    await sees('Cannot compact');
  });
});

test('a reader sees history and bytes, and the reason in place of every change', async () => {
  const folder = await server.catalog('seen');
  await adoptIceberg('seen.s.events', join(folder, 'events'));
  write(join(folder, 'orders/dt=2026-01-01/a.parquet'), parquet());
  await server.client.addTable({ name: 'seen.s.orders', location: join(folder, 'orders') });
  const { page, press, sees, visit, look } = await open(await server.user('ana', 'reader catalog seen'));
  for (const [hash, texts, buttons] of [
    ['tables/seen.s.events', ['Cannot protect: ana lacks the role admin'], []],
    ['tables/seen.s.events/history', [FIRST, 'Cannot roll back: ana lacks the role writer'], ['Filter']],
    ['tables/seen.s.orders/upkeep', ['Cannot measure', 'Cannot trim', 'Cannot convert'], []],
    ['import', ['Cannot import: ana lacks the role admin on default.seen'], []],
    ['tables/seen.s.events/upkeep', ['Cannot compact', 'Cannot clean', 'Cannot show them'], ['List its files']],
  ]) {
    await visit(`#/${hash}`);
    for (const text of texts) await sees(text);
    expect(await buttonsIn(page.getByRole('main'))).toEqual(buttons);
  }
  await press('List its files');
  await sees('Needed by the current snapshot');
  await look('upkeep-reader');
});

async function onS3() {
  const Bucket = await createBucket();
  const put = (path, Body) => s3Client().send(new PutObjectCommand({ Bucket, Key: `lake/${path}`, Body }));
  return { own: await startTestServer({ storage: { s3: s3Settings() } }), lake: `s3://${Bucket}/lake`, put };
}

async function onPostgres() {
  const own = await startTestServer({ database: await newPostgresSchema() });
  const lake = join(own.lake, 'lake');
  return { own, lake, put: (path, content) => write(join(lake, path), content) };
}

test.each([
  ['S3', onS3],
  ['PostgreSQL', onPostgres],
])('on %s, a lake is imported, converted, compacted, trimmed and rolled back', async (where, start) => {
  const { own, lake, put } = await start();
  for (const day of days(2)) for (const n of [1, 2, 3, 4, 5]) await put(`web/orders/${day}/${n}.parquet`, parquet());
  const dataFiles = async () => (await own.client.getTableHealth({ name: 'web.orders' })).total.dataFiles;
  const tab = await open(own, '#/tables');
  const { page, card, dialog, fill, follow, press, rows, sees, visit, look } = tab;
  await follow('Import a whole lake');
  await fill('Location', lake);
  await press('Plan');
  await press('Import 1 table');
  await follow('main.web.orders', card('Result'));
  await follow('Upkeep');
  await press('Convert…');
  await sees('Would convert default.main.web.orders to Iceberg: 10 files', dialog);
  await look(`convert-${where}`);
  await press('Convert', dialog);
  await succeeds(tab);

  await visit('#/tables/web.orders/upkeep');
  await press('Compact…');
  await sees('Small files\n10', dialog);
  await look(`compact-${where}`);
  await press('Start the run');
  await succeeds(tab);
  expect(await dataFiles()).toBe(2);

  await put('web/orders/data/stray.parquet', 'x');
  await visit('#/tables/web.orders/upkeep?list=yes');
  await rows('Bytes').toContainEqual([expect.stringMatching(/^Recent orphans/), '1', '1 B']);
  await press('Clean…');
  await press('Preview');
  await sees('there are none of that age', dialog);
  await press('Cancel');
  await press('Trim…');
  await fill('Column', 'dt');
  await fill('Keep', '2026-01-02');
  await press('Preview');
  await press('Remove the data');
  await succeeds(tab);
  expect(await dataFiles()).toBe(1);

  await visit('#/tables/web.orders/history');
  await page.getByRole('button', { name: 'Roll back…' }).last().click();
  await press('Roll back', dialog);
  await succeeds(tab);
  expect(await dataFiles()).toBe(10);

  await visit('#/tables/web.orders');
  await press('Protect');
  await sees('Cannot drop');
  for (const [hash, text] of [
    ['tables/web.orders/files', 'Compaction is'],
    ['tables/web.orders/snapshots', '3 snapshots'],
    ['storage', 'main.web.orders'],
    ['jobs', 'builtin-table-rollback'],
  ]) {
    await visit(`#/${hash}`);
    await sees(text);
    expect(await page.getByRole('alert').count()).toBe(0);
  }
});
