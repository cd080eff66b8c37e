// An action does what was confirmed, to the thing that was shown, and is offered only where the server would do it.
import { copyFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { put } from '../../catalog/fixture.js';
import { TableBuilder } from '../../maintenance/table-builder.js';
import { days, shellTemplate, useBrowser, writePartitions } from './browser.js';
import { useServer } from './shared-server.js';

const server = useServer();
const open = useBrowser();
const NARROW = { viewport: { width: 390, height: 844 } };

async function createFilled(name) {
  const { location } = await server.client.createTable({ name, format: 'csv', columns: 'id long' });
  return writePartitions(location.replace(/^file:\/*/, '/'), '');
}

async function adoptDays(catalog, count) {
  const location = writePartitions(join(await server.catalog(catalog), 'orders'), ...days(count));
  await server.client.addTable({ name: `${catalog}.s.orders`, location });
  return location;
}

async function adoptIceberg(name, folder) {
  const table = new TableBuilder(folder);
  table.commit({ add: ['a'], daysAgo: 30 });
  table.commit({ add: ['b'] });
  await server.client.addTable({ name, location: table.save() });
}

describe('what was confirmed', () => {
  test('a repair unregisters what it showed, in the scope that is shown, or asks again', async () => {
    const root = await adoptDays('repair', 16);
    const count = async () => (await server.client.listPartitions({ name: 'repair.s.orders' })).items.length;
    const remove = (folders) => folders.map((day) => rmSync(join(root, day), { recursive: true }));
    remove(days(1));
    const { page, card, dialog, fill, press, rows, sees, look } = await open(
      server,
      '#/tables/repair.s.orders/repair?list=yes',
    );
    await press('Apply 1 change…');
    await sees('Unregister 1 partition?', dialog);
    remove(days(14).slice(1));
    await press('Apply', dialog);
    await sees('has changed since the preview');
    await rows('Difference').toHaveLength(14);
    expect(await count()).toBe(16);

    await fill('Scope', days(2)[1]);
    await sees('Compare again before you apply', card('Difference'));
    await look('repair');
    expect(await page.getByRole('button', { name: /^Apply/ }).count()).toBe(0);
    await press('Compare again');
    await page.reload();
    await press('Apply 1 change…');
    await sees(`Unregister 1 partition in ${days(2)[1]}?`, dialog);
    await press('Apply', dialog);
    await sees('Registered 0 partitions and unregistered 1');
    expect(await count()).toBe(15);
  });

  test('a drop asks again when its retention has gone since the dialog opened', async () => {
    await server.catalog('terms', { 'drop-retention': '7d' });
    const folder = await createFilled('terms.s.t');
    const { dialog, fill, press, sees } = await open(server, '#/tables/terms.s.t');
    await press('Drop…');
    await fill('Type t to confirm', 't');
    await server.client.alterCatalog({ name: 'terms', unset: ['drop-retention'] });
    await press('Drop and delete files');
    await sees('nothing was dropped', dialog);
    await sees('This cannot be undone', dialog);
    expect(existsSync(folder)).toBe(true);
    await press('Drop and delete files');
    await expect.poll(() => existsSync(folder)).toBe(false);
  });

  test('an expiry is refused when the name has passed to another table', async () => {
    const folder = await server.catalog('passed');
    await adoptIceberg('passed.s.t', join(folder, 'first'));
    const { dialog, press, sees } = await open(server, '#/tables/passed.s.t/snapshots');
    await press('Expire…');
    await dialog.getByRole('checkbox').uncheck();
    await server.client.alterTable({ name: 'passed.s.t', newName: 'old' });
    await adoptIceberg('passed.s.t', join(folder, 'second'));
    await press('Expire and delete files');
    await sees('belongs to another table', dialog);
    expect((await server.client.listJobs({ table: 'passed.s.t' })).items).toEqual([]);
  });

  test('Run again is the same run, or says what differs', async () => {
    const args = ['{{text}}', '{{note:-usual}}', '{{api_key:-public}}'];
    await server.client.registerTemplate({ template: shellTemplate('again', 'true', ...args) });
    const jobConf = { text: 'one\ntwo', note: '', api_key: 'hunter22' };
    const { run } = await server.client.runJob({ template: 'again', jobConf, timeout: '1h30m5s' });
    const { page, dialog, fill, follow, press, sees, look } = await open(server, `#/jobs/${run.id}`);
    const latest = async () => (await server.client.listJobs({ template: 'again' })).items[0];
    await follow('Run again');
    await sees('The value of api_key held a credential');
    await look('run-again');
    await press('Run');
    await sees('or the run takes the default', dialog);
    await press('Cancel');
    await fill('api_key', 'hunter22');
    await page.getByLabel('text', { exact: true }).focus();
    await page.keyboard.press('Control+End');
    await page.keyboard.type('!');
    expect(page.url()).not.toContain('hunter22');
    await press('Run');
    await sees('Queued job-');
    expect(await latest()).toMatchObject({ timeoutMs: run.timeoutMs, jobConf: { ...run.jobConf, text: 'one\ntwo!' } });

    await server.client.updateTemplate({ name: 'again', template: shellTemplate('again', 'true', '{{text}}') });
    await follow('Run again');
    await sees('The template has been changed since');
    await sees('The template no longer takes note, api_key');
  });

  test('a blank required field is named by Preview and by Run, and empty text is a choice', async () => {
    await server.client.registerTemplate({ template: shellTemplate('blank', 'true', '{{who}}') });
    const { page, card, press, sees } = await open(server, '#/jobs/new?template=blank');
    for (const button of ['Preview', 'Run']) {
      await press(button);
      await sees('No value is provided for the parameter(s) [who]', page.getByRole('alert'));
    }
    await page.getByLabel('Empty text for who').check();
    await press('Preview');
    await sees("true sh ''", card('What would run'));
    expect((await server.client.listJobs({ template: 'blank' })).items).toEqual([]);
  });

  test('the server says which runs delete, so that a trim asks first and its preview does not', async () => {
    await server.catalog('trim');
    await server.client.createTable({
      name: 'trim.s.t',
      format: 'csv',
      columns: 'id long, dt date',
      partitionBy: 'dt',
    });
    const { page, dialog, fill, press, sees } = await open(server, '#/jobs/new?template=builtin-table-trim');
    await sees('may delete');
    const values = { table: 'trim.s.t', column: 'dt', keep: '90d', dry_run: 'false' };
    for (const [label, value] of Object.entries(values)) await fill(label, value);
    await press('Run');
    await sees('for good', dialog);
    await press('Cancel');
    await fill('dry_run', 'true');
    await page.keyboard.press('Enter');
    await sees('succeeded', page.locator('.page-head'));
  });
});

describe('what the server offers', () => {
  test('while deletions are paused, a drop, Restore, Reclaim and Retry tell the truth', async () => {
    const { client } = server;
    await server.catalog('paused', { 'drop-retention': '7d' });
    const [kept] = [await createFilled('paused.s.waiting'), await createFilled('paused.s.gone')];
    await createFilled('paused.s.stuck');
    await createFilled('paused.s.late');
    await client.dropTable({ name: 'paused.s.waiting' });
    server.before.deleteFiles = () => Promise.reject(new Error('The disk is read-only'));
    await client.dropTable({ name: 'paused.s.stuck', now: true });
    await client.setDeletions({ paused: true });
    await client.dropTable({ name: 'paused.s.gone', now: true });

    const { card, dialog, fill, press, sees, visit, look } = await open(server, '#/storage?catalog=default.paused');
    const row = (title, name) =>
      card(title)
        .getByRole('row')
        .filter({ hasText: `paused.s.${name}` });
    await sees('Cannot restore', row('Dropped tables', 'gone'));
    await sees('is being reclaimed, or has been', row('Dropped tables', 'gone'));
    expect(await row('Dropped tables', 'gone').getByRole('button').count()).toBe(0);
    await sees('Cannot retry: Deletions are paused', row('Ledger', 'stuck'));
    expect(await card('Ledger').innerText()).not.toContain('read-only');
    await look('paused');

    await press('Reclaim…');
    await sees('Deletions are paused, so the files go when they resume', dialog);
    await fill('Type waiting to confirm', 'waiting');
    await press('Delete the files');
    await sees('Deletions are paused, so the files stay until they resume');
    await sees('Waits until deletions resume', row('Ledger', 'waiting'));
    expect(existsSync(kept)).toBe(true);

    await client.alterCatalog({ name: 'paused', unset: ['drop-retention'] });
    await visit('#/tables/paused.s.late');
    await press('Drop…');
    await fill('Type late to confirm', 'late');
    await press('Drop and delete files');
    await sees('Dropped paused.s.late. Deletions are paused');
  });

  test('a stuck reclaim is readable at 390 px, and a slow retry is trying and then done', async () => {
    await server.catalog('slow');
    const folder = await createFilled('slow.s.t');
    server.before.deleteFiles = () => Promise.reject(new Error('The disk is read-only'));
    await server.client.dropTable({ name: 'slow.s.t' });
    const { page, card, press, sees, look, expectReadable } = await open(
      server,
      '#/storage?catalog=default.slow',
      NARROW,
    );
    await sees('The disk is read-only', card('Ledger'));
    await expectReadable();
    await look('stuck');

    let finish = () => {};
    const slow = new Promise((resolve) => {
      finish = resolve;
    });
    server.before.deleteFiles = () => slow;
    const answered = page.waitForResponse(/\/retry$/);
    await press('Retry');
    expect(await (await answered).json()).toMatchObject({ activity: 'trying', lastError: expect.any(String) });
    await sees('Trying…', card('Ledger'));
    expect(await page.getByRole('status').innerText()).toBe('');
    finish();
    await sees('The files are deleted', page.getByRole('status'));
    expect(existsSync(folder)).toBe(false);
  });

  test('adopting warns that it ends a restore, which is then not offered', async () => {
    const location = writePartitions(join(await server.catalog('taken', { 'drop-retention': '7d' }), 'files'), '');
    await server.client.addTable({ name: 'taken.s.first', location });
    await server.client.dropTable({ name: 'taken.s.first' });
    const { page, card, fill, press, sees, visit } = await open(server, '#/add?schema=taken.s');
    await fill('Location', location);
    await press('Preview');
    await sees('kept for the dropped table default.taken.s.first', card('What was found'));
    put(location, 'part-0.csv', 'id,other\n1,x\n');
    await press('Add table');
    await sees('The folder has changed since the preview');
    await sees('other', card('What was found'));
    await press('Add table');
    await sees('Added taken.s.files');
    await visit('#/tables/taken.s.first');
    await sees('has been given to another table');
    expect(await page.getByRole('button', { name: 'Restore…' }).count()).toBe(0);
  });

  test('a reader is offered no change, and is told why', async () => {
    const root = await adoptDays('read', 1);
    writePartitions(root, ...days(2));
    await adoptIceberg('read.s.events', join(root, '..', 'events'));
    await server.client.alterCatalog({ name: 'read', set: { 'drop-retention': '7d' } });
    await createFilled('read.s.dropped');
    await server.client.dropTable({ name: 'read.s.dropped' });
    const lock = await server.client.acquireLock({ table: 'read.s.events', leaseMs: 300_000 });
    const { page, sees, visit, look } = await open(await server.user('ana', 'reader catalog read'));
    for (const [hash, refusal] of [
      ['tables?schema=read.s', 'Cannot adopt a folder: ana lacks the role writer'],
      ['tables/read.s.orders', 'Cannot attach a policy: ana lacks the role admin'],
      ['tables/read.s.orders/connect?list=yes', 'Cannot drop: ana lacks the role writer'],
      ['tables/read.s.orders/partitions', 'Cannot measure: ana lacks the role writer'],
      ['tables/read.s.orders/repair?list=yes', 'Cannot apply: ana lacks the role writer'],
      ['tables/read.s.events/files', 'Cannot compact: ana lacks the role writer'],
      ['tables/read.s.events/snapshots', 'Cannot expire: ana lacks the role writer'],
      ['storage', 'Cannot restore: ana lacks the role writer'],
      ['locks', 'Cannot release: ana lacks the role admin'],
    ]) {
      await visit(`#/${hash}`);
      await sees(refusal);
      const buttons = await page.getByRole('main').locator('button, .button').allInnerTexts();
      expect(buttons.filter((text) => !['', 'Filter', 'Compare again'].includes(text))).toEqual([]);
      if (hash.endsWith('files')) await look('reader');
    }
    await server.client.releaseLock({ id: lock.id });
  });

  test('Measure names a broken file and a stray one, and counts only data', async () => {
    const root = join(await server.catalog('measure'), 't');
    for (const folder of ['n=1', 'n=2']) {
      mkdirSync(join(root, folder), { recursive: true });
      copyFileSync(
        new URL('../../partitions/fixtures/three-rows.parquet', import.meta.url),
        join(root, folder, 'a.parquet'),
      );
    }
    await server.client.addTable({ name: 'measure.s.t', location: root });
    writeFileSync(join(root, 'n=1', 'notes.txt'), 'Ask before you delete this');
    writeFileSync(join(root, 'n=2', 'cut.parquet'), 'PAR1');
    const { page, card, press, rows, sees, look } = await open(server, '#/tables/measure.s.t/partitions');
    await press('Measure');
    await sees('n=1/notes.txt', card('Size by partition'));
    await sees('n=2/cut.parquet', card('Size by partition'));
    await sees('with warnings', page.locator('.toast .warn'));
    await rows('Partitions').toSatisfy(
      (found) => found.map(([, files, , count]) => `${files} ${count}`).join() === '1 3,2 –',
    );
    await look('measure');
  });

  test('a form has the field that a message names', async () => {
    const folder = join(await server.catalog('flags', { 'drop-retention': '7d' }), 'mixed');
    put(folder, 'a.csv', '2025,2026\n1,2\n');
    put(folder, 'b.json', '{"id": 1}\n');
    const { page, card, dialog, fill, press, rows, sees, visit, look } = await open(server, '#/add?name=flags.s.t');
    const fieldOf = (flag) => page.locator('.field', { hasText: flag }).locator('input[type=text], select, textarea');
    await fill('Location', folder);
    await press('Preview');
    await sees('--format csv', page.getByRole('alert'));
    await look('add');
    await fieldOf('--format').selectOption('csv');
    await press('Preview');
    const [, property] = /--property (\S+=true)/.exec(await page.getByRole('alert').innerText());
    await fieldOf('--property').fill(property);
    await press('Preview');
    await rows(card('What was found')).toHaveLength(2);
    await press('Add table');
    await sees('Added flags.s.t');

    await server.client.dropTable({ name: 'flags.s.t' });
    await visit('#/storage?catalog=default.flags');
    await press('Restore…');
    await createFilled('flags.s.t');
    await press('Restore', dialog);
    await sees('with --as', dialog);
    await fieldOf('--as').fill('earlier');
    await press('Restore', dialog);
    await sees('Restored flags.s.earlier');
  });
});

test('a schema is created, and policies are created, attached and detached, without a terminal', async () => {
  const { client } = server;
  await server.catalog('first');
  const { page, card, dialog, fill, press, rows, sees, visit, look } = await open(server, '#/tables?catalog=first');
  await press('New schema…');
  await fill('Name', 's');
  await press('Create');
  await sees('already exists', dialog);
  await fill('Name', 'sales.eu');
  await look('new-schema');
  await press('Create');
  await sees('Created first.`sales.eu`');

  await press('Attach a policy…');
  await dialog.getByLabel('Policy').selectOption('A new expiry policy');
  await sees('It deletes files for good, without asking again, in every table of this schema', dialog);
  await fill('Older than', 'a week');
  await press('Create and attach');
  await sees('must be a duration', dialog);
  await fill('Older than', '7d');
  await look('attach');
  await press('Create and attach');
  await rows('Policies').toEqual([['expiry', 'expiry', 'older than 7d, interval 1h', 'Detach…']]);
  expect((await client.getPolicy({ name: 'expiry' })).attachedTo).toEqual([
    { kind: 'schema', name: 'default.first.`sales.eu`' },
  ]);
  await look('schema');

  await client.createPolicy({ name: 'sync', type: 'partition-sync' });
  await createFilled('first.`sales.eu`.t');
  await visit('#/tables/first.`sales.eu`.t');
  await press('Attach a policy…');
  await dialog.getByLabel('Policy').selectOption('expiry (expiry)');
  await sees('is for iceberg tables', dialog);
  expect(await dialog.getByRole('button', { name: 'Attach', exact: true }).isDisabled()).toBe(true);
  await dialog.getByLabel('Policy').selectOption('sync (partition-sync)');
  await client.alterPolicy({ name: 'sync', content: { mode: 'SYNC' } });
  await press('Attach', dialog);
  await sees('sync has been changed', dialog);
  await sees('mode SYNC', dialog);
  await press('Attach', dialog);
  await rows('Policies').toSatisfy((found) => found.map(([name]) => name).join() === 'sync,expiry inherited');
  await press('Detach…', card('Policies'));
  await press('Detach', page.getByRole('dialog'));
  await rows('Policies').toHaveLength(1);
  expect((await client.getPolicy({ name: 'sync' })).attachedTo).toEqual([]);
});
