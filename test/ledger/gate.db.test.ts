import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { removeEndedDeletions } from '../../src/ledger/gate/queue.js';
import { put, startCatalog } from '../catalog/fixture.js';
import { startMaintained } from '../maintenance/maintained.js';
import { filesBelow, TableBuilder } from '../maintenance/table-builder.js';
import { projectRoot } from '../support/markdown.js';
import { caller } from '../support/server.js';

async function startQueueing() {
  const server = await startCatalog();
  const { catalog, services } = server;
  const table = await server.create('lake.s.t');
  const draft = async (files) => {
    const made = catalog.deletions.draft(caller, table, 'orphans');
    await made.add(files.map((file) => (typeof file === 'string' ? { location: file } : file)));
    return made;
  };
  const queue = async (files, options) => {
    const made = await draft(files);
    await services.db.transaction((tx) => made.queue(tx, options));
    return made.id;
  };
  return { ...server, table, draft, queue, wait: (id) => catalog.deletions.wait(id, caller.signal) };
}

test('a deletion takes only files inside the table that are as they were listed, and leaves an event', async () => {
  const { client, lake, table, queue, wait } = await startQueueing();
  const [plain, same, rewritten] = ['plain', 'same', 'rewritten'].map((name) => put(table.location, name));
  const outside = put(lake, 'outside');
  const listed = (location) => ({ location, modifiedAt: Math.floor(statSync(location).mtimeMs) });
  const files = [
    `file:${plain}`,
    listed(same),
    listed(rewritten),
    outside,
    `${table.location}/../../../outside`,
    `${table.location}/gone`,
  ];
  utimesSync(rewritten, new Date(), new Date(Date.now() + 5000));

  expect(await wait(await queue(files))).toEqual({ files: 2, bytes: 8, kept: 3, spared: 0 });
  expect([plain, same, rewritten, outside].map(existsSync)).toEqual([false, false, true, true]);
  const [event] = (await client.searchAudit({ table: 'lake.s.t' })).items;
  expect([event.action, JSON.parse(event.detail)]).toMatchObject([
    'files.delete',
    { reason: 'orphans', files: 2, bytes: 8 },
  ]);
});

test('a deletion waits out a pause, and can be cancelled until it has begun', async () => {
  const { client, catalog, services, table, queue, wait } = await startQueueing();
  const [first, second] = ['a', 'b'].map((name) => put(table.location, name));
  const cancel = (id) => services.db.transaction((tx) => catalog.deletions.cancel(tx, id));
  await client.setDeletions({ paused: true });
  const [cancelled, done] = [await queue([first]), await queue([second])];
  expect(await wait(done)).toMatchObject({ files: 0, heldUp: 'deletions are paused' });
  expect(await cancel(cancelled)).toBe(true);
  await client.setDeletions({ paused: false });
  expect(await wait(done)).toMatchObject({ files: 1 });
  expect([await cancel(done), existsSync(first), existsSync(second)]).toEqual([false, true, false]);
});

test('a long list that was never queued deletes nothing, and is swept away after a day', async () => {
  const { services, table, draft } = await startQueueing();
  const { db } = services;
  const file = put(table.location);
  const made = await draft(Array(2500).fill(file));
  const stored = async () => (await db.sql.selectFrom('deletion_files').select('id').execute()).length;
  expect([await removeEndedDeletions(db), await stored()]).toEqual([false, 2000]);
  await db.sql
    .updateTable('deletions')
    .set({ changed_at: Date.now() - 25 * 3_600_000 })
    .execute();
  await expect.poll(() => removeEndedDeletions(db)).toBe(false);
  await expect(db.transaction((tx) => made.queue(tx))).rejects.toThrow('took over a day');
  expect([await stored(), existsSync(file)]).toEqual([0, true]);
});

test("the purge of a registered table takes all that its earlier metadata proves, and nothing of another table's", async () => {
  const { client, lake, register } = await startMaintained();
  const table = new TableBuilder(join(lake, 't'));
  const log = (...files) => {
    table.metadata['metadata-log'] = files.map((file) => ({ 'timestamp-ms': 1, 'metadata-file': file }));
  };
  const forget = () => {
    table.metadata.snapshots.shift();
    table.metadata['snapshot-log'].shift();
  };
  const stranger = new TableBuilder(join(lake, 't/stranger'));
  stranger.commit({ add: ['theirs'] });
  table.statistics(table.commit({ add: ['first'] }), 'first.stats');
  log(stranger.save());
  const oldest = table.write('metadata/1.metadata.json', table.text());
  table.commit({ add: ['second'], remove: ['first'] });
  forget();
  table.metadata.statistics = [];
  log(oldest);
  const older = table.write('metadata/2.metadata.json', table.text());
  // This snapshot is in no metadata file, so only the next one's record of the removal names its file.
  rmSync(table.commit({ add: ['third'], remove: ['second'] })['manifest-list']);
  rmSync(join(table.location, 'metadata/manifest-5.avro'));
  table.commit({ add: ['last'], remove: ['third'] });
  rmSync(join(table.location, 'metadata/manifest-4.avro'));
  forget();
  forget();
  log(older, table.write('metadata/3.metadata.json', '{ damaged'));
  table.write('data/.last.crc');
  table.write('notes.txt');
  await register('t', table);

  await client.dropTable({ name: 't', files: 'purge', now: true });
  const theirs = ['data/theirs', 'metadata/list-1.avro', 'metadata/manifest-1.avro'].map((file) => `stranger/${file}`);
  await expect.poll(() => filesBelow(table.location)).toEqual(['notes.txt', ...theirs]);
});

test('only src/ledger has SQL on the ledger', () => {
  const sources = readdirSync(join(projectRoot, 'src'), { recursive: true }).filter((file) => file.endsWith('.ts'));
  const touching = sources.filter((file) =>
    /(From|Table|Into|Join)\('ledger[' ]|\b(from|update|into|join) ledger\b(?! row)|\btransition\(/.test(
      readFileSync(join(projectRoot, 'src', file), 'utf8'),
    ),
  );
  expect(touching).toContain('ledger/rows.ts');
  expect(touching.filter((file) => !/^(ledger|db\/migrations)\//.test(file))).toEqual([]);
});
