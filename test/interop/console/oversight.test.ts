// The pages that look across tables: Overview, Usage, Schedules and Activity.
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { createClient } from '../../../src/client/index.js';
import { TableBuilder } from '../../maintenance/table-builder.js';
import { startReceiver } from '../../support/receiver.js';
import { startTestServer } from '../../support/server.js';
import { shellTemplate, useBrowser, writePartitions } from './browser.js';
import { atEveryWidth, longName } from './every-width.js';
import { useServer } from './shared-server.js';

const open = useBrowser();
const shared = useServer();
/** Nothing is measured until a test asks. */
const UNMEASURED = { usage: { rate: 0 } };
const NEVER = '0 0 0 1 1 * 2999';

/** A table of `files` times 100 bytes. */
async function createFilled(client, name, files = 1) {
  const { location } = await client.createTable({ name, format: 'csv', columns: 'id long' });
  writePartitions(location.replace(/^file:\/*/, '/'), ...Array.from({ length: files }, (_, i) => `p${i}`));
}

async function measure(client) {
  for await (const { failed } of client.refreshUsage({})) expect(failed).toBe(0);
}

test('the overview shows a failing webhook, a refused schedule and full quotas, until they are mended', async () => {
  const receiver = await startReceiver();
  receiver.answer = () => 503;
  const server = await startTestServer({ ...UNMEASURED, webhooks: { billing: receiver.settings } });
  const { client } = server;
  const quotas = { over: '150', [longName('near')]: '240', roomy: '1MB' };
  for (const [name, quota] of Object.entries(quotas)) {
    await client.createSchema({ name, properties: { 'quota.bytes': quota } });
    await createFilled(client, `${name}.t`, 2);
  }
  await measure(client);
  await client.registerTemplate({ template: shellTemplate('export', 'true') });
  await client.createSchedule({ name: 'sound', template: 'export', cron: NEVER });
  await createFilled(client, 'gone');
  await client.createSchedule({ name: longName('nightly'), template: 'export', cron: NEVER, table: 'gone' });
  await client.dropTable({ name: 'gone' });

  const tab = await open(server);
  const { page, card, press, rows, sees } = tab;
  await rows('Failing webhooks').toEqual([[expect.stringMatching(/^billing/), expect.stringContaining('503')]]);
  expect(await page.content()).not.toContain('hunter2');
  await rows('Refused schedules').toEqual([[longName('nightly'), 'The table default.main.default.gone was dropped']]);
  await rows('Quotas past 80%').toEqual([
    ['main.overschema', '200 B of 150 B133%, exceeded'],
    [`main.${longName('near')}schema`, '200 B of 240 B83%'],
  ]);
  await atEveryWidth(tab, 'overview');

  receiver.answer = () => 204;
  await client.pauseSchedule({ name: longName('nightly') });
  await client.alterSchema({ name: 'over', set: { 'quota.bytes': '1MB' } });
  await expect.poll(async () => (await client.listReceivers({})).items[0].status).toBe('ok');
  await press('Check again');
  await sees('No delivery is failing');
  await sees('No run was refused');
  await rows('Quotas past 80%').toHaveLength(1);
  expect(await card('Failing webhooks').count()).toBe(0);
});

test('the overview shows a schedule whose owner has lost a role', async () => {
  const { client } = shared;
  await client.registerTemplate({ template: shellTemplate('tick', 'true') });
  const bo = createClient(await shared.user('bo', 'job-runner metalake default'));
  await bo.createSchedule({ name: 'tick', template: 'tick', cron: '* * * * * *' });
  await client.revokeRole({ user: 'bo', role: 'job-runner', kind: 'metalake', name: 'default' });
  await expect.poll(async () => (await client.getSchedule({ name: 'tick' })).lastRun?.status).toBe('refused');
  const { card, follow, page, rows, sees } = await open(shared);
  await rows('Refused schedules').toEqual([['tick', expect.stringContaining('bo ')]]);
  await follow('tick', card('Refused schedules'));
  await sees('It cannot run: bo ', page.getByRole('alert'));
  await client.deleteSchedule({ name: 'tick' });
});

test('usage is shown by catalog, schema, table and any property, and over time', async () => {
  const server = await startTestServer(UNMEASURED);
  const { client, services } = server;
  const tab = await open(server, '#/usage');
  const { page, card, fill, follow, press, rows, sees, visit } = tab;
  await sees('Nothing uses storage here');
  await atEveryWidth(tab, 'usage-empty');

  const team = longName('growth');
  await client.createSchema({ name: 'web', properties: { team, 'quota.bytes': '1000', table: 'a property' } });
  await client.createSchema({ name: 'books', properties: { team: '<b>finance</b>' } });
  await createFilled(client, `web.${longName('clicks')}`, 5);
  await createFilled(client, 'web.visits', 4);
  await createFilled(client, 'books.ledger', 3);
  await createFilled(client, 'loose', 1);
  await page.keyboard.press('r');
  await rows('Largest first').toEqual([['main', 'Not measured', '–']]);
  await sees('The sums leave out 4 locations');
  await press('Measure now');
  await sees('Measured 4 locations', page.getByRole('status'));
  await rows('Quotas').toEqual([['main.webschema', '900 B of 1000 B90%']]);

  // Ten days ago, every table had half its size.
  await sql`insert into usage_days select ledger_id, day - 10, standing, files, bytes / 2, history_bytes from usage_days`.execute(
    services.db.sql,
  );
  await sql`update ledger set created_at = created_at - 20 * 86400000`.execute(services.db.sql);
  await follow('Team');
  await page.getByLabel('Period').selectOption('7d');
  await page.reload();
  await rows('Largest first').toEqual([
    [team, '900 B9 files', '+450 B'],
    ['<b>finance</b>', '300 B3 files', '+150 B'],
    ['No team', '100 B1 file', '+50 B'],
  ]);
  const bars = card('Over time').locator('.bar');
  await expect.poll(() => bars.count()).toBe(8);
  expect(await bars.last().locator('title').textContent()).toContain(
    `${team} 900 B, <b>finance</b> 300 B, No team 100 B`,
  );
  const heights = (bar) => bar.locator('.part').evaluateAll((parts) => parts.map((part) => part.height.baseVal.value));
  const [before, now] = [await heights(bars.first()), await heights(bars.last())];
  expect([now[0] / now[2], now[1] / now[2], now[0] / before[0]].map(Math.round)).toEqual([9, 3, 2]);
  await atEveryWidth(tab, 'usage');

  await fill('Group by a property', 'table');
  await page.keyboard.press('Enter');
  await rows('Largest first').toSatisfy((found) => found.map(([key]) => key).join() === 'a property,No table');
  await fill('Group by a property', 'password');
  await page.keyboard.press('Enter');
  await sees('may hold a secret', page.getByRole('alert'));

  await follow('Catalog');
  await follow('main', card('Largest first'));
  await follow('main.web', card('Largest first'));
  await sees('Usage of main.web');
  await rows('Largest first').toSatisfy((found) => found.length === 2 && found[1][0] === 'main.web.visits');

  await createFilled(client, 'books.new');
  await visit('#/tables?schema=books');
  await rows(page.locator('.browser .card').first()).toSatisfy(
    (found) => found.map((cells) => cells[3]).join() === '300 B,–',
  );
  await visit('#/tables?schema=web');
  await sees('500 B');
  await atEveryWidth(tab, 'tables-sizes');
});

test('a schedule is created, paused, resumed, run and deleted', async () => {
  const { client } = shared;
  const tab = await open(shared, '#/schedules');
  const { page, card, dialog, fill, follow, press, rows, sees } = tab;
  await sees('There are no schedules');
  await atEveryWidth(tab, 'schedules-empty');
  await client.registerTemplate({ template: shellTemplate('greet', 'echo "$1 $2"', '{{who}}', '{{scheduled_date}}') });
  const name = longName('nightly');

  await follow('New schedule');
  await fill('Name', name);
  await page.getByLabel('Template').selectOption('greet');
  await fill('who', 'Ada');
  await fill('Time zone', 'Asia/Tokyo');
  await fill('Cron expression', '61 2 * * *');
  await press('Create');
  await sees('61 2 * * *', page.getByRole('alert'));
  await atEveryWidth(tab, 'schedule-new');
  await fill('Cron expression', '30 2 1 1 *');
  await press('Create');
  await rows('Next runs').toSatisfy((found) => found.length === 5 && found[0][0].endsWith('-01-01 02:30:00'));

  await press('Pause');
  await sees('None while it is paused');
  await press('Run now…');
  await press('Run', dialog);
  await rows('Last runs').toEqual([[expect.any(String), 'succeeded', 'By hand']]);
  await press('Resume');
  await rows('Next runs').toHaveLength(5);
  await atEveryWidth(tab, 'schedule');
  await follow('succeeded');
  await sees('Ada 2', page.getByRole('log'));

  await shared.catalog('watched');
  await createFilled(client, `watched.s.${longName('clicks')}`);
  await follow('Schedules');
  await follow('New schedule');
  await fill('Name', 'new');
  await page.getByLabel('Template').selectOption('greet');
  await fill('who', 'Bo');
  await page.getByLabel('Runs').selectOption('watch');
  await fill('Table to watch', `watched.s.${longName('clicks')}`);
  await press('Create');
  await sees('It waits for a change');
  await follow('Schedules', page.getByRole('main'));
  await rows('Schedules').toSatisfy(
    ([first, second]) => first?.slice(2, 4).join() === 'on a change,none' && second[3].startsWith('succeeded'),
  );
  await atEveryWidth(tab, 'schedules');

  // The list is held as it is, so that the dialog is still that of the schedule which is then replaced.
  const stale = await client.listSchedules({ actions: true });
  await page.route(/\/schedules\?/, (route) => route.fulfill({ json: stale }));
  await press('Delete…', card('Schedules').locator('tbody tr').first());
  await client.deleteSchedule({ name: 'new' });
  await client.createSchedule({ name: 'new', template: 'greet', jobConf: { who: 'Cy' }, cron: NEVER });
  await press('Delete', dialog);
  await sees('has changed since it was shown', dialog);
  await page.unroute(/\/schedules\?/);
  await page.keyboard.press('Escape');
  await follow(name);
  await press('Delete…');
  await press('Delete', dialog);
  await rows('Schedules').toSatisfy((found) => found.length === 1 && found[0][0] === 'newgreet');
  await client.deleteSchedule({ name: 'new' });
});

test('users are offered only what their roles allow', async () => {
  const { client } = shared;
  await shared.catalog('guarded');
  await shared.catalog('hidden');
  await createFilled(client, 'guarded.s.t');
  await createFilled(client, 'hidden.s.t');
  await client.registerTemplate({ template: shellTemplate('load', 'true') });
  await client.createSchedule({ name: 'load', template: 'load', cron: NEVER, table: 'guarded.s.t', paused: true });
  const ana = await shared.user('ana', 'reader catalog guarded');
  const { page, rows, sees, visit } = await open(ana, '#/usage');
  await rows('Largest first').toSatisfy((found) => found.map(([name]) => name).join() === 'guarded');
  await sees('Cannot measure:');
  await visit('#/activity');
  await sees('guarded.s.t');
  expect(await page.getByRole('main').innerText()).not.toContain('hidden');
  await visit('#/');
  await sees('Your roles do not cover this', page.getByRole('button', { name: /^Failing webhooks/ }));
  await visit('#/schedules');
  await sees('Cannot create one here: ana lacks the role job-runner');

  await shared.user('ana', 'job-runner metalake default');
  await page.keyboard.press('r');
  await sees('Cannot resume: ana lacks the role writer');
  await sees('Cannot run now: ana lacks the role writer');
  await expect(createClient(ana).runSchedule({ name: 'load' })).rejects.toThrow('lacks the role writer');
  await client.deleteSchedule({ name: 'load' });
});

test('activity follows changes by itself, under the filters of the address, and through an outage', async () => {
  const { client } = shared;
  const tab = await open(shared, '#/activity?catalog=feed');
  const { page, fill, press, rows, sees } = tab;
  const shows = (...starts) =>
    rows('Events').toEqual(starts.map((start) => [expect.stringContaining('root'), expect.stringContaining(start)]));
  await sees('No event matches');
  await atEveryWidth(tab, 'activity-empty');
  await shared.catalog('feed');
  await shows('schema.create feed.s', 'catalog.create feed');
  await shared.catalog('elsewhere');
  const table = `feed.s.${longName('clicks')}`;
  await createFilled(client, table);
  await client.alterTable({ name: table, set: { note: `<i>${'long '.repeat(40)}</i>` } });
  await shows(`table.alter ${table}`, 'table.create', 'schema.create', 'catalog.create');
  await atEveryWidth(tab, 'activity');

  await page.getByLabel('Type').selectOption('Tables and views');
  await page.reload();
  await shows('table.alter', 'table.create');
  await press('Pause');
  await createFilled(client, 'feed.s.later');
  await shows('table.alter', 'table.create');
  await press('Resume');
  await shows('table.create feed.s.later', 'table.alter', 'table.create');

  await page.getByLabel('Kind of name').selectOption('table');
  await fill('Name', 'feed.s.away');
  await page.keyboard.press('Enter');
  const waiting = page.waitForRequest(/table=feed\.s\.away.*waitMs/);
  await sees('No event matches');
  await waiting;
  await page.route(/\/events\?/, (route) => route.abort());
  await createFilled(client, 'feed.s.away');
  await sees('Reconnecting…');
  await client.dropTable({ name: 'feed.s.away' });
  await page.unroute(/\/events\?/);
  await sees('table.drop feed.s.away');
  await sees(' UTC');
  await sees('Live');

  // The server refuses a type that it does not know, so each choice of the menu is tried.
  const choices = await page.getByLabel('Type').evaluate((menu) => [...menu.options].map(({ value }) => value));
  for (const types of choices.filter(Boolean)) await client.listEvents({ types: types.split(','), after: 'now' });
  await tab.visit('#/activity?types=nonsense');
  await sees("'nonsense' is not an event type", page.getByRole('alert'));
});

/** Copies a table with its ledger row and its measurement, which takes a second where creating takes minutes. */
async function multiply({ services: { db } }, tableId, copies) {
  const copy = async (table, changes, where) => {
    const { rows } = await sql.raw(`select name from pragma_table_info('${table}')`).execute(db.sql);
    const columns = rows.map(({ name }) => name);
    const statement = `with recursive copies (n) as (select 1 union all select n + 1 from copies where n < ${copies})
      insert into ${table} (${columns}) select ${columns.map((column) => changes[column] ?? column)}
      from (select * from ${table} where ${where} limit 1) cross join copies`;
    await sql.raw(statement).execute(db.sql);
  };
  const numbered = (column) => `${column} || '-' || n`;
  await copy('entities', { id: '1000 + n', name: numbered('name') }, `id = ${tableId}`);
  for (const table of ['usage_locations', 'usage_days']) {
    await copy(
      table,
      { ledger_id: numbered('ledger_id') },
      `ledger_id in (select id from ledger where table_id = ${tableId})`,
    );
  }
  await copy(
    'ledger',
    { id: numbered('id'), table_id: '1000 + n', resolved: numbered('resolved') },
    `table_id = ${tableId}`,
  );
}

test('no page lists storage when it opens, with two tables or with 50,000', async () => {
  const listings = [];
  const wrapStorage = (storage) =>
    new Proxy(storage, {
      get(target, method) {
        if (!['list', 'walk', 'isEmpty'].includes(method)) return target[method];
        return (...args) => listings.push(args[0]) && target[method](...args);
      },
    });
  const server = await startTestServer(UNMEASURED, { wrapStorage });
  const { client } = server;
  const iceberg = new TableBuilder(join(server.lake, 'events'));
  iceberg.commit({ add: ['a'] });
  await client.addTable({ name: 'events', location: iceberg.save() });
  await createFilled(client, 'orders');
  await client.registerTemplate({ template: shellTemplate('export', 'true') });
  await client.createSchedule({ name: 'nightly', template: 'export', cron: NEVER, table: 'orders' });
  await client.createSchedule({ name: 'clean', template: 'builtin-table-clean', cron: NEVER, table: 'events' });
  // The overview asks what these would do. They are disabled, so that no run lists storage meanwhile.
  const policies = ['compaction', 'expiry', 'orphans', 'partition-sync'];
  for (const type of policies) await client.createPolicy({ name: type, type, enabled: false });
  await client.changeAttachments({ kind: 'catalog', name: 'main', attach: policies });
  await createFilled(client, 'dropped');
  await client.dropTable({ name: 'dropped' });
  await measure(client);
  const { page, press, sees, visit } = await open(server, '#/sql');

  const openAll = async (pages) => {
    for (const [hash, text] of pages) {
      listings.length = 0;
      await visit(`#/${hash}`);
      await sees(text, page.getByRole('main'));
      await expect.poll(() => page.locator('[aria-busy=true]').count()).toBe(0);
      expect(listings, hash).toEqual([]);
    }
  };
  await openAll([
    ['', 'No table needs any'],
    ['tables/events', 'Columns'],
    ['tables/events/files', 'File sizes'],
    ['storage', 'Reclaim…'],
  ]);
  await visit('#/');
  await press('Check unclaimed storage');
  await sees('No folder is left over');
  expect(listings).not.toEqual([]);

  await visit('#/sql');
  await multiply(server, (await client.getTable({ name: 'orders' })).id, 49_998);
  await openAll([
    ['', 'No quota is nearly full'],
    ['tables', '100 B'],
    ['tables/orders', 'Columns'],
    ['usage?by=table', 'Without the 49,001 smallest'],
    ['storage', '50,000 locations'],
    ['jobs', 'Nothing has run yet'],
    ['schedules', 'nightly'],
    ['schedules/nightly', 'It has not run yet'],
    ['schedules/clean', 'builtin-table-clean'],
    ['activity', 'schedule.create'],
    ['locks', 'No lock is held'],
    ['add', 'Preview'],
    ['', 'Maintenance due\nCheck now'],
  ]);
});
