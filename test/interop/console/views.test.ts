// What a page shows is in its address, is all of one moment, and can be read.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { days, useBrowser, writePartitions } from './browser.js';
import { useServer } from './shared-server.js';

const server = useServer();
const open = useBrowser();

const create = (name, more = {}) => server.client.createTable({ name, format: 'csv', columns: 'id long', ...more });
const createFilled = async (name) => writePartitions((await create(name)).location.replace(/^file:\/*/, '/'), '');
const startsWith = (first) => (rows) => rows[0]?.[0] === first;

async function adoptDays(name, folder, count) {
  const location = writePartitions(join(folder, 'days'), ...days(count));
  await server.client.addTable({ name, location });
  return location;
}

// First, since the examples take the first table of the whole server that they work on.
test('the SQL examples run, past an unpartitioned table and on a name with a hyphen', async () => {
  const folder = await server.catalog('a-sql');
  await create('a-sql.s.a');
  const { page, card, press, sees } = await open(server, '#/sql');
  await sees('There are no examples');
  await adoptDays('a-sql.s.a-b', folder, 2);
  await page.keyboard.press('r');
  for (const [example, statement] of [
    ['Show partitions', 'SHOW'],
    ['List with sizes', 'list_format'],
    ['Preview a repair', 'sync_format'],
    ['Add new partitions', 'MSCK'],
  ]) {
    await press(example);
    await press('Run');
    await sees(statement, card('Result'));
    expect(await page.getByRole('alert').count()).toBe(0);
  }
});

describe('the address', () => {
  test('page 4 of partitions survives a reload, Back and a copied link, and a stale token leads to page 1', async () => {
    await adoptDays('pages.s.t', await server.catalog('pages'), 110);
    const top = (number) => startsWith(days(110)[(number - 1) * 25].slice(3));
    const { page, follow, press, rows, sees } = await open(server, '#/tables/pages.s.t/partitions');
    for (const number of [2, 3, 4]) {
      await press('Next');
      await rows('Partitions').toSatisfy(top(number));
    }
    await page.reload();
    await rows('Partitions').toSatisfy(top(4));
    await follow('Summary');
    await page.goBack();
    await sees('Page 4');

    const copy = await open(server, new URL(page.url()).hash);
    await copy.rows('Partitions').toSatisfy(top(4));
    await copy.press('Previous');
    await copy.rows('Partitions').toSatisfy(top(3));
    await copy.sees('Page 3');

    await server.client.runSql({ statement: `ALTER TABLE pages.s.t DROP PARTITION (dt = '${days(60)[59].slice(3)}')` });
    await page.reload();
    await sees('This is the first page, since page 4 can no longer be shown. The page token is stale');
    await rows('Partitions').toSatisfy(top(1));
    expect(page.url()).not.toContain('after=');
    await press('Next');
    await rows('Partitions').toSatisfy(top(2));
    expect(await page.locator('main').innerText()).not.toContain('can no longer be shown');
  });

  test('so does a page of tables, until the search changes; the exact match is first', async () => {
    await server.catalog('list');
    await server.client.createSchema({ name: 'list.z' });
    const names = Array.from({ length: 52 }, (_, i) => `daily_sales_${String(i).padStart(2, '0')}`);
    await Promise.all([...names.map((name) => create(`list.s.${name}`)), create('list.z.sales')]);
    const { page, fill, press, rows, sees, visit } = await open(server, '#/tables');
    const main = page.getByRole('main');
    await fill('Search tables', 'daily');
    await rows(main).toSatisfy(startsWith('daily_sales_00'));
    await press('Next');
    await page.reload();
    await rows(main).toSatisfy(startsWith('daily_sales_50'));
    await fill('Search tables', 'SALES');
    await rows(main).toSatisfy(startsWith('sales'));
    await page.keyboard.press('Enter');
    await sees('default.list.z.sales');

    await visit('#/tables?q=daily&page=2&after=damaged');
    await sees('page 2 can no longer be shown');
    await rows(main).toHaveLength(50);
  });

  test('it holds a preview, and how much of a long list is shown', async () => {
    const folder = await server.catalog('more');
    const location = writePartitions(join(folder, 't'), ...days(1));
    const { page, fill, press, rows, visit } = await open(server, '#/add?schema=more.s');
    await fill('Location', location);
    await press('Preview');
    await page.reload();
    await press('Add table');
    await rows('Columns').toHaveLength(3);
    writePartitions(location, ...days(61));
    await visit('#/tables/more.s.t/repair?list=yes');
    await press('Show more');
    await page.reload();
    await rows('Difference').toHaveLength(60);
  });
});

describe('a page refreshes as a whole', () => {
  test('Storage left open, and Back after a search for a path', async () => {
    await server.catalog('open', { 'drop-retention': '7d' });
    const folder = await createFilled('open.s.a');
    await createFilled('open.s.b');
    const { page, card, fill, press, rows, sees } = await open(server, '#/storage?catalog=default.open');
    const tile = (state) => page.getByRole('link', { name: new RegExp(`^${state}`) });
    await sees('2 locations', tile('Live'));
    await press('Measure now');
    await sees('200 B', tile('Live'));
    await server.client.dropTable({ name: 'open.s.a' });
    await server.client.setDeletions({ paused: true });
    await sees('restorable', card('Ledger'));
    await sees('open.s.a', card('Dropped tables'));
    await sees('100 B', tile('Restorable'));
    await sees('Deletions are paused');
    await page.getByRole('button', { name: 'Pause deletions' }).waitFor({ state: 'detached' });

    await fill('Find a path', folder);
    await page.keyboard.press('Enter');
    await rows('Ledger').toHaveLength(1);
    await page.goBack();
    await rows('Ledger').toHaveLength(2);
    expect(await page.getByLabel('Find a path').inputValue()).toBe('');
  });

  test('r on Repair compares again', async () => {
    const location = await adoptDays('again.s.t', await server.catalog('again'), 2);
    const { page, rows, sees } = await open(server, '#/tables/again.s.t/repair?list=yes');
    await sees('There is nothing to repair');
    rmSync(join(location, days(1)[0]), { recursive: true });
    await page.keyboard.press('r');
    await rows('Difference').toHaveLength(1);
  });
});

test('an unclaimed folder stays on the overview when the last table beside it is dropped', async () => {
  const area = join(server.lake, 'area');
  await server.catalog('issued', { 'table-location-provider': 'pattern', 'location-pattern': `${area}/{table}` });
  await createFilled('issued.s.last');
  const stray = writePartitions(join(area, 'stray'), '');
  await server.client.dropTable({ name: 'issued.s.last' });
  const { card, press, sees } = await open(server);
  await press('Check unclaimed storage');
  await sees(stray, card('Unclaimed storage'));
});

test('names of 70 characters hide no column, at 1280 px and at 390', async () => {
  await server.catalog('long', { 'drop-retention': '7d' });
  const name = (letter) => `long.s.${`customer_${letter}_`.padEnd(70, 'orders_by_region_')}`;
  for (const letter of 'ab') await createFilled(name(letter));
  await server.client.dropTable({ name: name('a') });
  const lock = await server.client.acquireLock({ table: name('b'), purpose: 'backfill', leaseMs: 300_000 });
  const { page, sees, visit, look, expectReadable } = await open(server);
  for (const [hash, button] of [
    ['storage?catalog=default.long', 'Reclaim…'],
    ['locks', 'Force release…'],
  ]) {
    await visit(`#/${hash}`);
    await sees(button);
    for (const width of [390, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      await expectReadable();
    }
    await look(`long-${hash.slice(0, 5)}`);
  }
  await visit('#/tables?catalog=long');
  await sees('customer_b');
  await expectReadable();
  await look('long-tables');
  await server.client.releaseLock({ id: lock.id });
});

test('the bars of 1,000 equal days are of one height', async () => {
  await adoptDays('chart.s.t', await server.catalog('chart'), 1000);
  await server.client.repairPartitions({ name: 'chart.s.t', target: 'STATISTICS', dryRun: false });
  const { page, sees, look } = await open(server, '#/tables/chart.s.t/partitions');
  await sees('Each bar is the average of several values of dt');
  const heights = await page
    .locator('.bar rect:not(.slot)')
    .evaluateAll((bars) => bars.map((bar) => bar.getAttribute('height')));
  expect([heights.length, new Set(heights).size]).toEqual([112, 1]);
  await look('chart');
});
