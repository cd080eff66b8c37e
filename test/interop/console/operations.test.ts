import { copyFileSync, existsSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { startSecuredServer } from '../../support/secured.js';
import { startTestServer } from '../../support/server.js';
import { shellTemplate, useBrowser, writePartitions } from './browser.js';

const open = useBrowser();

async function createFilled(client, name) {
  const { location } = await client.createTable({ name, format: 'csv', columns: 'id long' });
  return writePartitions(location.replace(/^file:\/*/, '/'), '');
}

test('a drop is refused when the name of the open table has passed to another', async () => {
  const server = await startTestServer();
  const first = await createFilled(server.client, 'orders');
  const { dialog, fill, press, sees } = await open(server, '#/tables/orders');
  await sees('Drop…');
  await server.client.alterTable({ name: 'orders', newName: 'orders_old' });
  const second = await createFilled(server.client, 'orders');

  await press('Drop…');
  await fill('Type orders to confirm', 'orders');
  for (const _attempt of ['first', 'after the page may have reloaded']) {
    const refusal = dialog.page().waitForResponse(/\/actions\?id=/);
    await press('Drop and delete files');
    expect((await refusal).status()).toBe(409);
    await sees('belongs to another table', dialog);
  }
  expect((await server.client.listTables({})).items).toHaveLength(2);
  expect([first, second].map((folder) => existsSync(join(folder, 'part-0.csv')))).toEqual([true, true]);
});

test('a table is dropped, restored, dropped again and reclaimed', async () => {
  const server = await startTestServer();
  await server.client.alterCatalog({ name: 'main', set: { 'drop-retention': '7d' } });
  const folder = await createFilled(server.client, 'orders');
  const { page, dialog, fill, press, rows, sees } = await open(server, '#/tables/orders');
  const drop = async () => {
    await press('Drop…');
    await sees('It can be restored for 7d. Then its files are deleted for good', dialog);
    expect(await dialog.getByRole('button', { name: 'Drop and delete files' }).isDisabled()).toBe(true);
    await fill('Type orders to confirm', 'orders');
    await press('Drop and delete files');
    await press('Measure now');
    await rows('Ledger').toEqual([['restorable', 'main.default.orders', expect.any(String), '100 B', 'Reclaim…']]);
  };
  await drop();
  await sees('100 B', page.getByRole('link', { name: /^Restorable/ }));
  await press('Restore…');
  await press('Restore', dialog);
  await rows('Columns').toEqual([['id', 'long']]);

  await drop();
  await press('Reclaim…');
  await sees('100 B in 1 file', dialog);
  await fill('Type orders to confirm', 'order');
  await page.keyboard.press('Enter');
  expect(existsSync(folder)).toBe(true);
  await fill('Type orders to confirm', 'orders');
  await page.keyboard.press('Enter');
  await sees('The ledger is empty');
  await sees('No dropped table can be restored');
  expect(existsSync(folder)).toBe(false);
  await page.getByRole('link', { name: /^Released/ }).click();
  await rows('Released locations').toHaveLength(1);

  await press('Pause deletions');
  await press('Resume…');
  expect((await server.client.getDeletions({})).paused).toBe(true);
  await press('Resume', dialog);
  await expect.poll(async () => (await server.client.getDeletions({})).paused).toBe(false);
});

test('the overview shows stuck reclaims, failed runs and unclaimed storage', async () => {
  let broken = true;
  const wrapStorage = (storage) =>
    new Proxy(storage, {
      get: (target, method) =>
        broken && method.startsWith('delete')
          ? () => Promise.reject(new Error('The disk is read-only'))
          : target[method].bind(target),
    });
  const server = await startTestServer({ tasks: { maxBackoff: '1h' } }, { wrapStorage });
  const { client } = server;
  const folder = await createFilled(client, 'stuck');
  await client.dropTable({ name: 'stuck', now: true });
  const stray = writePartitions(join(server.warehouse, 'stray'), 'a', 'b');
  await client.registerTemplate({ template: shellTemplate('broken', 'echo out of luck; exit 3') });
  const { run } = await client.runJob({ template: 'broken' });
  await client.getJob({ id: run.id, waitMs: 60_000 });

  const schema = { type: 'struct', fields: [{ id: 1, name: 'id', required: false, type: 'long' }] };
  const created = await server.request('POST', '/iceberg/v1/main/namespaces/default/tables', { name: 'old', schema });
  const current = JSON.parse(created.text)['metadata-location'].replace(/^file:\/*/, '/');
  copyFileSync(current, join(dirname(current), '00007-later.metadata.json'));

  const { page, card, dialog, follow, press, rows, sees } = await open(server);
  await press('Check unclaimed storage');
  await sees('00007-later', card('Tables behind their metadata'));
  expect(await card('Missing or unreadable storage').count()).toBe(0);
  await sees('The disk is read-only', card('Stuck reclaims'));
  await rows('Unclaimed storage').toEqual([[stray, 'No table has claimed it', '2', '200 B', 'Adopt']]);
  await follow(run.id, card('Failed runs'));
  await sees('out of luck', page.getByRole('log'));
  await page.goBack();
  await press('Retry');
  await sees('It is still failing', page.getByRole('status'));
  await press('Give up…');
  await press('Give up', dialog);
  await sees('No deletion is failing');
  broken = false;
  await press('Check unclaimed storage');
  await follow('Review');
  await rows('Kept locations').toHaveLength(1);
  expect(existsSync(folder)).toBe(true);
});

test('a run starts from a generated form, shows its log live, and can be cancelled', async () => {
  const server = await startTestServer();
  const flag = join(server.lake, 'go');
  const script = `echo "$1, $2"; for i in $(seq 1200); do [ -e '${flag}' ] && break; sleep 0.1; done; printf '1%%\\r\\033[32mdone\\033[0m\\n'`;
  const { page, card, dialog, fill, follow, press, rows, sees } = await open(server, '#/jobs');
  const head = page.locator('.page-head');
  await sees('Nothing has run yet');
  await follow('New run');
  await sees('lakewarden template register FILE');
  expect(await page.locator('.tree small').allInnerTexts()).toEqual([
    'Built in, run by the server',
    'Built in, need Spark',
  ]);
  await server.client.registerTemplate({ template: shellTemplate('greet', script, '{{greeting:-Hello}}', '{{who}}') });
  await page.keyboard.press('r');
  expect(await page.getByLabel('greeting', { exact: true }).getAttribute('placeholder')).toBe('Hello');
  await fill('who', '<b>you</b>');
  await press('Preview');
  await sees("Hello '<b>you</b>'", card('What would run'));
  await press('Run');
  await sees('Hello, <b>you</b>', page.getByRole('log'));
  await sees('started', head);
  await press('Cancel run…');
  await press('Cancel the run', dialog);
  await sees('cancelled', head);

  await follow('Run again');
  await fill('greeting', 'Hi');
  await press('Run');
  await sees('Hi, <b>you</b>', page.getByRole('log'));
  writeFileSync(flag, '');
  await sees('succeeded', head);
  await expect.poll(() => page.getByRole('log').textContent()).toBe('Hi, <b>you</b>\ndone\n');
  await follow('Jobs', head);
  await rows('Runs').toHaveLength(2);
  await page.getByLabel('Status').selectOption('cancelled');
  await rows('Runs').toSatisfy((found) => found.length === 1 && found[0][1] === 'cancelled');
});

test('locks show their holders, and are released by force only after a question', async () => {
  const server = await startTestServer();
  const { client } = server;
  await createFilled(client, 'orders');
  const { dialog, press, rows, sees } = await open(server, '#/locks');
  await sees('No lock is held');
  const { holder } = await client.acquireLock({ table: 'orders', purpose: 'backfill', leaseMs: 300_000 });
  await rows('Held locks').toSatisfy(([row]) => row?.slice(0, 2).join() === `main.default.orders,backfill ${holder}`);
  await press('Force release…');
  await sees('If “backfill” (anonymous) is still at work', dialog);
  expect((await client.listLocks({})).items).toHaveLength(1);
  await press('Force release', dialog);
  await sees('No lock is held');
});

test('a reader signs in, lands on the link, and sees only what its role covers', async () => {
  const server = await startSecuredServer();
  await server.admin.createSchema({ name: 'hr' });
  await createFilled(server.admin, 'hr.salaries');
  await createFilled(server.admin, 'orders');
  const { token } = await server.user('ana', 'reader schema main.default');
  const { page, fill, follow, press, rows, sees } = await open(server, '#/tables/orders/connect');
  await fill('Token', 'wrong');
  await press('Sign in');
  await page.getByRole('alert').waitFor();
  await fill('Token', ` ${token} `);
  await press('Sign in');
  await sees('os.environ["LAKEWARDEN_TOKEN"]');
  await page.reload();
  await sees('Cannot drop: ana lacks the role writer');
  expect(await page.content()).not.toContain(token);
  expect(await page.evaluate(() => JSON.stringify(localStorage) + document.cookie + location.href)).not.toContain(
    token,
  );

  const sections = page.getByRole('navigation', { name: 'Sections' });
  const main = page.getByRole('main');
  await follow('Tables', sections);
  await rows(main).toSatisfy((found) => found.length === 1 && found[0][0] === 'orders');
  for (const [section, text] of [
    ['Overview', 'No table needs any'],
    ['Storage', 'The ledger needs the role admin'],
    ['Jobs', 'You do not have access to this'],
    ['Locks', 'No lock is held'],
  ]) {
    await follow(section, sections);
    await sees(text, main);
    expect(await page.getByRole('alert').count()).toBe(0);
  }

  const { items } = await server.admin.listTokens({});
  await server.admin.revokeToken({ id: items.find(({ user }) => user === 'ana').id });
  await fill('Token', (await server.user('bo', 'admin catalog main')).token);
  await press('Sign in');
  await follow('Storage', sections);
  await rows('Ledger').toHaveLength(2);
  await press('Sign out');
  await page.getByLabel('Token').waitFor();
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});
