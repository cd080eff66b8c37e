import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tree } from '../../adopt/support.js';
import { TableBuilder } from '../../maintenance/table-builder.js';
import { startTestServer } from '../../support/server.js';
import { inDuckDb } from '../adopt/support.js';
import { days, useBrowser, writePartitions } from './browser.js';

const open = useBrowser();
const inEurope = (folders) => folders.map((folder) => `${folder}/region=eu`);
const firstCells = (rows) => rows.map(([first]) => first);

async function withOrders(partitions, settings = {}, injections = {}) {
  const server = await startTestServer(settings, injections);
  const root = writePartitions(join(server.lake, 'orders'), ...partitions);
  await server.client.addTable({ name: 'orders', location: root });
  const registered = async () => (await server.client.listPartitions({ name: 'orders' })).items.map(({ name }) => name);
  return { ...server, root, registered };
}

test('a new user adopts a folder, and pages and filters its partitions', async () => {
  const server = await startTestServer();
  const root = writePartitions(
    join(server.lake, 'orders'),
    ...days(15).flatMap((day) => [`${day}/region=eu`, `${day}/region=us`]),
  );
  const { page, card, sees, follow, fill, press, rows } = await open(server);
  await sees('There are no tables yet');
  await follow('Adopt a folder');
  await fill('Location', join(root, 'nowhere'));
  await press('Preview');
  await sees('nowhere', page.getByRole('alert'));
  await fill('Location', root);
  await press('Preview');
  await sees('dt, region', card('What was found'));
  expect((await server.client.listTables({})).items).toEqual([]);
  await press('Add table');
  await rows('Columns').toContainEqual(['dt partition key', 'date']);
  await sees(root, card('Details'));

  await follow('Partitions');
  await rows('Partitions').toHaveLength(25);
  await press('Next');
  await rows('Partitions').toHaveLength(5);
  await press('Previous');
  await rows('Partitions').toHaveLength(25);
  const bars = () => expect.poll(() => page.locator('.bar title').allTextContents());
  await press('Measure');
  await bars().toHaveLength(15);
  await card('Size by partition').and(page.locator(':focus')).waitFor();
  await page.getByLabel('Group by').selectOption('region');
  await bars().toEqual(['eu: 1.5 KiB, 15 partitions, 15 files', 'us: 1.5 KiB, 15 partitions, 15 files']);

  await press('Next');
  await fill('Filter partitions', "dt >= '2026-01-14' and region = 'us'");
  await press('Filter');
  await rows('Partitions').toHaveLength(2);
  await page.reload();
  await rows('Partitions').toSatisfy((found) => firstCells(found).join() === '2026-01-14,2026-01-15');
  await bars().toEqual(['us: 200 B, 2 partitions, 2 files']);
  await fill('Filter partitions', 'colour = 1');
  await press('Filter');
  await sees('colour', page.getByRole('alert'));
  await page.goBack();
  await rows('Partitions').toHaveLength(2);

  await follow('Connect');
  await press('Write the query');
  await sees(`${server.url}/paimon`, card('PyPaimon'));
});

test("the Connect tab's DuckDB query gives the values as they were written", async () => {
  const server = await startTestServer();
  const csv = 'zip,d,flag\n01234,01/02/2026,T\n';
  const location = tree({ 'k=01/a.csv': csv, 'k=02/a.csv': csv, 'k=01/README.txt': 'Notes' });
  await server.client.addTable({ name: 'codes', location });
  const { card } = await open(server, '#/tables/codes/connect?list=yes');
  const { shown } = await inDuckDb({ shown: await card('DuckDB').locator('code').innerText() });
  expect(shown.rows).toEqual([1, 2].map((k) => ({ zip: '01234', d: '01/02/2026', flag: 'T', k })));
});

test('an adopted table is dropped without its files, leaves no warning, and is restored from its link', async () => {
  const server = await withOrders(days(1));
  const narrow = { viewport: { width: 390, height: 800 } };
  const { page, card, dialog, press, rows, sees, visit } = await open(server, '#/tables/orders', narrow);
  await press('Drop…');
  await sees('Not possible: the folder was adopted', dialog);
  expect(await dialog.getByLabel('Delete the files').isDisabled()).toBe(true);
  await press('Drop', dialog);
  await sees('Cannot reclaim: It was adopted', card('Ledger'));
  const restore = await page.getByRole('button', { name: 'Restore…' }).boundingBox();
  expect(restore.x + restore.width).toBeLessThan(390);
  expect((await page.getByText('Oldest first').boundingBox()).height).toBeLessThan(30);
  await visit('#/');
  await press('Check unclaimed storage');
  await sees('No folder is left over');
  await sees('These checks found nothing');
  await visit('#/tables/orders');
  await press('Restore…');
  await press('Restore', dialog);
  await rows('Columns').toHaveLength(3);
  await visit('#/');
  await sees('Partitions are not checked here');
});

test('a repair shows its difference, asks before it unregisters, and shows progress', async () => {
  let gate = (_path) => Promise.resolve();
  const wrapStorage = (storage) =>
    new Proxy(storage, {
      get: (target, method) =>
        method === 'list' ? (...args) => gate(args[0]).then(() => target.list(...args)) : target[method].bind(target),
    });
  const server = await withOrders(inEurope(days(2)), {}, { wrapStorage });
  rmSync(join(server.root, 'dt=2026-01-01'), { recursive: true });
  writePartitions(server.root, ...inEurope(['dt=2026-01-03', 'dt=never']));
  const { page, card, dialog, press, rows, sees } = await open(server, '#/tables/orders/repair?list=yes');
  await rows('Difference').toSatisfy((found) => found.length === 3);
  await rows('Difference').toEqual(
    expect.arrayContaining([
      ['− unregister', 'dt=2026-01-01/region=eu', expect.any(String)],
      ['+ register', 'dt=2026-01-03/region=eu', expect.any(String)],
      ['skip', 'dt=never', expect.stringContaining('date')],
    ]),
  );
  await press('Apply 2 changes…');
  await page.keyboard.press('Escape');
  await dialog.waitFor({ state: 'detached' });
  expect(await server.registered()).toEqual(inEurope(days(2)));

  // The server reports progress at most ten times a second, so the first listing is slowed and the last is held.
  let release = () => {};
  const held = new Promise((resolve) => {
    release = resolve;
  });
  gate = (path) => (path.endsWith('-03') ? held : new Promise((resolve) => setTimeout(resolve, 150)));
  await press('Apply 2 changes…');
  await press('Apply', dialog);
  await sees('folders listed', card('Applying')).finally(release);
  await sees('Registered 1 partition and unregistered 1');
  expect(await server.registered()).toEqual(inEurope(days(3).slice(1)));
});

test('a repair whose preview unregistered nothing unregisters nothing', async () => {
  const server = await withOrders(days(2));
  writePartitions(server.root, 'dt=2026-01-03');
  const { page, press, rows, sees } = await open(server, '#/tables/orders/repair?list=yes');
  await rows('Difference').toHaveLength(1);
  rmSync(join(server.root, 'dt=2026-01-01'), { recursive: true });
  await press('Apply 1 change');
  await sees('Registered 1 partition and unregistered 0');
  await page.locator('main:focus').waitFor();
  expect(await server.registered()).toEqual(days(3));
});

test('the SQL box runs scripts, shows errors, and asks before it unregisters', async () => {
  const server = await withOrders(days(2));
  const { page, dialog, fill, press, rows, sees } = await open(server, '#/sql?q=MSCK+REPAIR+TABLE+orders');
  expect(await page.getByLabel('SQL').inputValue()).toBe('MSCK REPAIR TABLE orders');
  await fill('SQL', 'SHOW PARTITIONS orders;\nSHOW PARTITIONS missing');
  await page.keyboard.press('Control+Enter');
  await rows('Result').toEqual([['dt=2026-01-01'], ['dt=2026-01-02']]);
  await sees('missing does not exist', page.getByRole('alert'));

  await fill('SQL', "alter table orders drop partition (dt = '2026-01-01')");
  await press('Run');
  await press('Cancel', dialog);
  expect(await server.registered()).toEqual(days(2));
  await press('Run');
  await press('Run', dialog);
  await expect.poll(server.registered).toEqual(['dt=2026-01-02']);
});

test('an Iceberg table leads from the overview to its files, snapshots and expiry', async () => {
  const server = await startTestServer();
  const table = new TableBuilder(join(server.lake, 'events'), { partitioned: true });
  const first = table.commit({ add: [{ name: 'a', region: 'eu' }], daysAgo: 30 });
  table.commit({ add: [{ name: 'b', region: 'us', size: 200 * 2 ** 20 }], daysAgo: 20 });
  table.commit({ add: [{ name: 'c', region: 'eu' }] });
  await server.client.createSchema({ name: 'web' });
  await server.client.createSchema({ name: 'web:`a b+c`' });
  await server.client.addTable({ name: 'web:`a b+c`.events', location: table.save() });
  const crumbs = new TableBuilder(join(server.lake, 'crumbs'));
  crumbs.commit({ add: Array.from({ length: 50 }, (_, i) => `f${i}`) });
  await server.client.addTable({ name: 'crumbs', location: crumbs.save() });
  await server.client.createPolicy({ name: 'tidy', type: 'compaction', content: { engine: 'spark' } });
  await server.client.changeAttachments({ kind: 'catalog', name: 'main', attach: ['tidy'] });
  const { page, card, dialog, follow, fill, press, rows, sees } = await open(server);
  await rows('Maintenance due').toEqual([
    ['main.default.crumbs', 'compaction', expect.any(String), 'tidy'],
    ['main.web:`a b+c`.events', 'expiry', '2 of 3 snapshots can expire', 'none'],
  ]);
  await follow('main.web:`a b+c`.events', card('Maintenance due'));
  await sees('Expiry is due');
  await expect
    .poll(() => card('File sizes').locator('.bar title').allTextContents())
    .toEqual(expect.arrayContaining(['1M: 2', '256M: 1']));
  await rows('Partitions').toHaveLength(2);
  await fill('Filter partitions', 'US');
  await rows('Partitions').toSatisfy((found) => found.length === 1 && found[0].at(-1) === '200 MiB');

  await follow('Snapshots');
  await rows('Snapshots').toSatisfy(
    (found) => firstCells(found).join() === '8000000000000000003main,8000000000000000002,8000000000000000001',
  );
  await press('Expire…');
  await dialog.getByRole('checkbox').uncheck();
  await press('Expire and delete files');
  await sees('succeeded', page.locator('.page-head'));
  await expect.poll(() => existsSync(first['manifest-list'])).toBe(false);
});

test('tables are browsed and searched by keyboard, and their names stay text', async () => {
  const server = await startTestServer();
  const { client } = server;
  const odd = '<b>a/b?c#d%20&e</b>';
  await client.createSchema({ name: 'sales' });
  await client.createTable({
    name: `sales.\`${odd}\``,
    format: 'parquet',
    columns: '`<i>x</i>` long',
    comment: '<u>c</u>',
  });
  for (let i = 0; i < 52; i++) await client.createTable({ name: `t${i}`, format: 'parquet', columns: 'id long' });
  const { page, dialog, follow, press, rows, sees, visit } = await open(server, '#/locks', { colorScheme: 'dark' });
  const main = page.getByRole('main');
  await sees('No lock is held');
  await page.keyboard.type('gt');
  await rows(main).toHaveLength(50);
  await press('Next');
  await rows(main).toHaveLength(3);
  await follow('sales');
  await rows(main).toHaveLength(1);

  await page.keyboard.type('gj/');
  await page.locator('#search:focus').waitFor();
  await page.keyboard.type('A/B?');
  await page.keyboard.press('Enter');
  await rows('Columns').toEqual([['<i>x</i>', 'long']]);
  await page.reload();
  await sees('<u>c</u>');
  expect(await page.getByRole('heading', { level: 1 }).innerText()).toBe(odd);
  expect(await page.locator('b, i, u').count()).toBe(0);
  await page.keyboard.press('?');
  await sees('Search tables', dialog);
  await page.keyboard.press('Escape');

  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await press('Switch between light and dark');
  await page.reload();
  await sees('<u>c</u>');
  expect([dark, await background()]).toEqual(['rgb(15, 21, 24)', 'rgb(245, 247, 248)']);

  await visit('#/tables?q=zebra');
  await sees('No table has “zebra” in its name');
  await visit('#/tables/gone');
  await sees('does not exist');
  await visit('#/%zz');
  await sees('The console has no such page');
});
